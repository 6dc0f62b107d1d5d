/* Steps for code that has no rules. Each takes only a caller that the code itself bears out. */
#include "module/rules.h"
#include "unwind/step.h"

/* Without a symbol, a call this near before the pc is taken to have entered its function. */
#define USUAL_FUNCTION_SIZE 4096

#define X86_RET "\xc3"
#define LONGEST_PROLOGUE 4096
#define LARGEST_SEARCHED_FRAME (64 << 10)

/* Lazy binding pushes up to two words on its way through the PLT. */
#define MOST_PLT_WORDS 2

bool step_by_sigreturn(struct walk *walk, struct caller *caller)
{
    const struct sigreturn *form =
        site_sigreturn(&walk->current, walk->start.space, walk->start.target);
    uint64_t context;

    if (!form)
        return walk_fail(walk, WALK_NO_RULE, 0);
    if (!walk_register(walk, walk->abi->sp, &context))
        return false;

    *caller = (struct caller){.method = METHOD_SIGNAL, .is_exact = true};
    context += form->context_offset;

    for (const struct register_run *run = form->registers; run->count; run++) {
        for (unsigned i = 0; i < run->count; i++) {
            uint64_t value;

            if (!walk_read(walk, context + (run->position + i) * walk->register_size,
                           walk->register_size, &value))
                return false;
            register_set(&caller->registers, run->first + i, value);
        }
    }
    return true;
}

/* A copy, since the next lookup may take its place. */
static bool find_return_site(struct walk *walk, uint64_t address, struct site *site)
{
    *site = *walk_site(walk, address, false);
    return site->rule.kind != SITE_NOT_CODE && site->rule.call != CALL_NONE;
}

/* Generated code has no file, but a core or a process has its bytes. */
bool walk_follows_call(struct walk *walk, uint64_t address)
{
    struct frame_target target = walk->start.target;
    uint8_t code[LONGEST_CALL];
    struct site site;

    if (!find_return_site(walk, address, &site))
        return false;
    return site.rule.call != CALL_UNKNOWN || site.rule.is_exact || site.rule.source == RULES_GO ||
           !space_read(walk->start.space, site.address - sizeof code, code, sizeof code) ||
           call_before(target.arch->machine, target.big_endian, (struct span){code, sizeof code},
                       site.address)
                   .kind != CALL_NONE;
}

bool walk_finds_return_address(struct walk *walk, uint64_t start, uint64_t end)
{
    enum walk_end before = walk->end;
    size_t size = walk->register_size;
    bool is_found = false;
    uint64_t word;

    for (uint64_t at = start; !is_found && at < end && walk_read(walk, at, size, &word);
         at += size) {
        const struct mapping *mapping = space_mapping_at(walk->start.space, word & walk->code_mask);

        is_found = mapping && mapping_may_execute(mapping) && walk_follows_call(walk, word);
    }

    walk->end = before;
    return is_found;
}

/* The current function from its start up to the pc. Its data is NULL when that is not known. */
static struct span code_so_far(const struct site *site, struct index_symbol symbol)
{
    if (!symbol.name.data || !site_has_file_code(site) || text_contains(symbol.name, ".cold"))
        return (struct span){0};
    return span_part(module_code_from(site->module, symbol.vaddr), 0,
                     MIN_OF(site->vaddr - symbol.vaddr, LONGEST_PROLOGUE));
}

bool walk_was_called_from(const struct walk *walk, const struct site *from)
{
    struct call call = site_call(from, walk->start.target);

    return call.kind == CALL_DIRECT && from->module == walk->current.module &&
           call.target == site_function(&walk->current).start;
}

/* Frame pointers */

/*
 * The record may be an older frame's, if the current function made none. A caller that it skips has
 * left its return address on the stack below the record, or still has it in the link register.
 */
static bool may_skip_a_frame(struct walk *walk, uint64_t record, uint64_t pc)
{
    const struct unwind_abi *abi = walk->abi;
    const struct registers *registers = &walk->registers;
    uint64_t start = register_is_known(registers, abi->sp) ? registers->values[abi->sp]
                                                           : walk->last_sp + walk->register_size;

    if (register_is_known(registers, abi->link) &&
        (registers->values[abi->link] ^ pc) & walk->code_mask) {
        struct index_symbol symbol = site_symbol(&walk->current);
        const struct site *linked = walk_site(walk, registers->values[abi->link], false);

        if (linked->module != walk->current.module ||
            linked->vaddr - 1 - symbol.vaddr >= symbol.size)
            return true;
    }

    return record > start && (record - start > LARGEST_SEARCHED_FRAME ||
                              walk_finds_return_address(walk, start, record));
}

static bool follow_record(struct walk *walk, const struct frame_record *record, bool is_own,
                          struct caller *caller)
{
    const struct unwind_abi *abi = walk->abi;
    size_t size = walk->register_size;
    uint64_t pointer;
    uint64_t saved;
    uint64_t pc;
    struct site site;

    if (!walk_register(walk, record->pointer, &pointer))
        return false;
    if (pointer % 4 || pointer < walk->last_sp)
        return walk_fail(walk, WALK_NO_RULE, 0);

    if (!walk_read(walk, pointer + (uint64_t)record->saved_pointer, size, &saved) ||
        !walk_read(walk,
                   (record->is_back_chain ? saved : pointer) + (uint64_t)record->return_address,
                   size, &pc) ||
        !find_return_site(walk, pc, &site) || (record->caller_sp == SP_UNKNOWN && saved == pointer))
        return walk_fail(walk, WALK_NO_RULE, 0);

    *caller = (struct caller){.method = METHOD_FRAME_POINTER};
    caller->has_gap = !is_own && !record->is_back_chain && !walk_was_called_from(walk, &site) &&
                      may_skip_a_frame(walk, pointer + (uint64_t)record->saved_pointer, pc);

    if (record->caller_sp == SP_UNKNOWN)
        walk->last_sp = pointer + size;
    else
        register_set(&caller->registers, abi->sp, pointer + (uint64_t)record->caller_sp);

    register_set(&caller->registers, record->pointer, saved);
    register_set(&caller->registers, REGISTER_PC, pc);
    return true;
}

bool step_by_frame_pointer(struct walk *walk, struct caller *caller)
{
    const struct site *site = &walk->current;
    struct span code = code_so_far(site, site_symbol(site));

    /* The register would still be an older frame's, and those in between would be lost. */
    if (code.data && !code_may_set_frame_pointer(walk->start.target.arch->machine, code))
        return walk_fail(walk, WALK_NO_RULE, 0);

    for (size_t i = 0; i < walk->abi->frame_record_count; i++) {
        if (follow_record(walk, &walk->abi->frame_records[i], code.data, caller))
            return true;
        if (walk->end == WALK_NO_REGISTER && walk->has_forgotten)
            return false;
    }
    return walk_fail(walk, WALK_NO_RULE, 0);
}

/* Calls */

/* True when the call before `from` went to the start of the current function. */
static bool called_here(const struct walk *walk, const struct site *from,
                        struct index_symbol symbol)
{
    const struct site *site = &walk->current;
    struct call call = site_call(from, walk->start.target);

    if (call.kind != CALL_DIRECT || from->module != site->module)
        return false;
    if (symbol.name.data)
        return call.target == symbol.vaddr;

    /* One that lies between its target and the pc was made by this very function. */
    return site->vaddr - call.target < USUAL_FUNCTION_SIZE &&
           from->vaddr - call.target > site->vaddr - call.target;
}

static bool return_to(struct walk *walk, uint64_t pc, size_t popped, struct caller *caller)
{
    *caller = (struct caller){walk->registers, METHOD_CALL};
    caller->registers.values[walk->abi->sp] += popped;
    register_forget(&caller->registers, walk->abi->link);
    register_set(&caller->registers, REGISTER_PC, pc);
    return true;
}

/* Only on x86 does a call push its return address. */
static bool step_by_top_of_stack(struct walk *walk, struct index_symbol symbol, bool is_untouched,
                                 struct caller *caller)
{
    const struct site *site = &walk->current;
    struct span code = code_so_far(site, symbol);
    size_t size = walk->register_size;
    uint64_t sp;
    uint64_t word;
    struct site from;

    is_untouched |=
        (code.data && !x86_code_may_move_sp(code)) ||
        (site->module && span_starts_with(module_code_from(site->module, site->vaddr), X86_RET, 1));
    if (!walk_register(walk, walk->abi->sp, &sp))
        return false;

    for (size_t words = 0; walk_read(walk, sp + words * size, size, &word); words++) {
        if (find_return_site(walk, word, &from) &&
            (is_untouched || called_here(walk, &from, symbol)))
            return return_to(walk, word, (words + 1) * size, caller);

        /* A prologue's first push leaves the frame pointer on top. */
        bool is_frame_pointer =
            words == 0 && site->module && word == walk->registers.values[walk->abi->fp];

        if (!is_frame_pointer && !(symbol.type == SYMBOL_PLT && words < MOST_PLT_WORDS))
            break;
    }
    return walk_fail(walk, WALK_NO_RULE, 0);
}

static bool step_by_link_register(struct walk *walk, struct index_symbol symbol, bool is_untouched,
                                  struct caller *caller)
{
    const struct site *site = &walk->current;
    uint64_t link;
    struct site from;

    if (!walk_register(walk, walk->abi->link, &link) || !find_return_site(walk, link, &from))
        return walk_fail(walk, WALK_NO_RULE, 0);
    if (is_untouched)
        return return_to(walk, link, 0, caller);

    /* Once the function has called another, the register leads back into itself. */
    bool is_elsewhere = symbol.size && (from.module != site->module ||
                                        from.vaddr - 1 - symbol.vaddr >= symbol.size);

    if (!is_elsewhere && (symbol.name.data || !called_here(walk, &from, symbol)))
        return walk_fail(walk, WALK_NO_RULE, 0);

    uint64_t last_sp = walk->last_sp;

    if (step_by_frame_pointer(walk, caller) &&
        !((caller->registers.values[REGISTER_PC] ^ link) & walk->code_mask)) {
        caller->has_gap = false;
        return true;
    }

    /* It has made no record, but may have made room. */
    walk->last_sp = last_sp;
    return_to(walk, link, 0, caller);
    if (!walk->abi->frame_records->is_back_chain)
        register_forget(&caller->registers, walk->abi->sp);
    return true;
}

bool step_by_call(struct walk *walk, struct caller *caller)
{
    const struct site *site = &walk->current;
    struct index_symbol symbol = site_symbol(site);
    bool is_untouched =
        site->rule.kind == SITE_NOT_CODE ||
        (symbol.name.data && (symbol.type == SYMBOL_PLT || symbol.vaddr == site->vaddr));

    if (walk->abi->link == NO_REGISTER)
        return step_by_top_of_stack(walk, symbol, is_untouched, caller);
    return step_by_link_register(walk, symbol, is_untouched, caller);
}
