/* The step for a function that has no rules, on a machine whose prologues can be read. */
#include "module/rules.h"
#include "unwind/step.h"

/* How far back a function with no symbol may start. */
#define LONGEST_FUNCTION 8192
#define MOST_BEFORE_PROLOGUE 256

static struct span code_between(const struct site *site, uint64_t start)
{
    return span_part(module_code_from(site->module, start), 0, site->vaddr - start);
}

static bool step_from_start(struct walk *walk, uint64_t start, bool by_frame_pointer,
                            struct caller *caller)
{
    const struct unwind_abi *abi = walk->abi;
    struct frame_row row = {.return_address = abi->link};
    struct prologue prologue = {0};

    abi->prologues->read(code_between(&walk->current, start), walk->mode, &prologue);
    if ((by_frame_pointer ? !prologue.frame_pointer : prologue.is_size_unknown) ||
        (!prologue.saved[abi->link] && !walk->current.rule.is_exact))
        return false;

    row.cfa = by_frame_pointer ? rule_with_offset(RULE_IN_REGISTER, prologue.frame_pointer,
                                                  prologue.size_above_frame_pointer)
                               : rule_with_offset(RULE_IN_REGISTER, abi->sp, prologue.size);

    for (unsigned i = 0; i < COUNT_OF(prologue.saved); i++) {
        if (prologue.saved[i] && i != abi->sp)
            row.registers[i] = rule_with_offset(RULE_AT_OFFSET, 0, -(int64_t)prologue.saved[i]);
    }

    if (!step_by_row(walk, &row, caller))
        return false;

    const struct site *from = walk_site(walk, caller->registers.values[REGISTER_PC], false);

    caller->method = METHOD_CALL;
    return from->rule.kind != SITE_NOT_CODE && from->rule.kind != SITE_NO_FILE &&
           from->rule.call != CALL_NONE;
}

/* The register may only look like a frame pointer, and sp may have been moved since by alloca. */
static bool step_either_way(struct walk *walk, uint64_t start, struct caller *caller)
{
    return step_from_start(walk, start, true, caller) ||
           step_from_start(walk, start, false, caller);
}

static bool find_start(const struct walk *walk, uint64_t *start)
{
    const struct site *site = &walk->current;
    const struct elf_segment *segment =
        layout_segment_at(module_layout(site->module), site_lookup_vaddr(site));
    uint64_t first =
        site->vaddr - (segment ? MIN_OF(site->vaddr - segment->vaddr, LONGEST_FUNCTION) : 0);
    size_t offset = 0;
    bool found = walk->abi->prologues->find(code_between(site, first), walk->mode, &offset);

    *start = first + offset;
    return found;
}

/* The prologue that was found may be that of the function before, unless the call leads to it. */
static bool call_may_lead_to(struct walk *walk, const struct caller *caller, uint64_t start)
{
    struct site from = *walk_site(walk, caller->registers.values[REGISTER_PC], false);
    struct call call = site_call(&from, walk->start.target);

    if (call.kind != CALL_DIRECT || from.module != walk->current.module)
        return true;

    from.vaddr = call.target + 1;
    return start - call.target <= MOST_BEFORE_PROLOGUE || site_symbol(&from).type == SYMBOL_PLT;
}

bool step_by_prologue(struct walk *walk, struct caller *caller)
{
    const struct site *site = &walk->current;
    uint64_t start;

    if (!walk->abi->prologues || !site->module)
        return false;

    struct function_range function = site_function(site);

    if (function.size && function.is_entry)
        return step_either_way(walk, function.start, caller);

    /* A function that has made no call may have pushed nothing, and the last push is another's. */
    return !site->rule.is_exact && find_start(walk, &start) &&
           step_either_way(walk, start, caller) && call_may_lead_to(walk, caller, start);
}
