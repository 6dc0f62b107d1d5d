/* The step for x86 code that has no CFI, or whose CFI needs a frame pointer that is not known. */
#include "arch/x86_decode.h"
#include "arch/x86_frame.h"
#include "base/path.h"
#include "module/rules.h"
#include "unwind/step.h"

/* Generated code has no symbol to bound it, so a few pages from the pc on are read. */
#define GENERATED_PAGES 3

_Static_assert(sizeof(struct x86_frame) == sizeof(uint64_t), "a module's memo holds one word");

bool walk_is_x86(const struct walk *walk)
{
    return walk->abi == &unwind_x86_64 || walk->abi == &unwind_i386;
}

static struct x86_code code_of(const struct walk *walk, struct span bytes, size_t pc)
{
    return (struct x86_code){bytes, pc, walk->register_size == 8, !walk->current.rule.is_exact};
}

/* As much as can be had around a vaddr. */
static struct x86_code code_around(const struct walk *walk, struct module *module, uint64_t vaddr)
{
    const struct elf_segment *segment = layout_segment_at(module_layout(module), vaddr);
    size_t before = segment ? MIN_OF(vaddr - segment->vaddr, X86_FLOW_REACH / 2) : 0;

    return code_of(walk, module_code_from(module, vaddr - before), before);
}

/* gcc moves what seldom runs, such as a failed assertion, to NAME.cold. NAME jumps there. */
static struct x86_frame study_cold_part(const struct walk *walk)
{
    const struct site *site = &walk->current;
    struct index_symbol part = site_symbol(site);
    struct text name = text_head(part.name, text_find(part.name, ".cold"));
    struct index_symbol hot;
    struct error ignored;

    if (name.size == part.name.size ||
        !module_symbol_named(site->module, name, 0, &hot, &ignored) || !hot.name.data)
        return (struct x86_frame){0};

    uint64_t first = MIN_OF(part.vaddr, hot.vaddr);
    struct x86_code code =
        code_of(walk, module_code_from(site->module, first), site->vaddr - first);

    code.entry = hot.vaddr - first;
    code.is_padded = true;
    return x86_frame_by_prologue(code);
}

static struct x86_frame study_in_module(const struct walk *walk)
{
    const struct site *site = &walk->current;
    struct function_range function = site_function(site);
    struct x86_frame frame = function.is_entry ? (struct x86_frame){0} : study_cold_part(walk);

    if (function.is_entry) {
        struct span bytes = module_code_from(site->module, function.start);

        bytes.size = function.size ? MIN_OF(bytes.size, function.size) : bytes.size;

        struct x86_code code = code_of(walk, bytes, site->vaddr - function.start);

        frame = x86_frame_by_prologue(code);
        if (function.size)
            return frame.cfa_offset ? frame : x86_frame_by_epilogue(code);
    }

    struct x86_code code = code_around(walk, site->module, site->vaddr);

    code.is_padded = true;
    frame = frame.cfa_offset ? frame : x86_frame_by_epilogue(code);
    return frame.cfa_offset ? frame : x86_frame_by_likely_prologue(code);
}

static struct x86_frame study_in_memory(const struct walk *walk)
{
    uint64_t pc = walk->current.address;
    uint64_t start = pc & -SMALLEST_PAGE;
    uint8_t bytes[GENERATED_PAGES * SMALLEST_PAGE];
    size_t size = 0;

    while (size < sizeof bytes &&
           space_read(walk->start.space, start + size, bytes + size, SMALLEST_PAGE))
        size += SMALLEST_PAGE;
    return x86_frame_by_epilogue(code_of(walk, (struct span){bytes, size}, pc - start));
}

static struct x86_frame find_frame(const struct walk *walk)
{
    const struct site *site = &walk->current;
    union {
        struct x86_frame frame;
        uint64_t word;
    } known = {.word = 0};

    if (!site_has_file_code(site))
        return study_in_memory(walk);

    struct number_map *memo = module_unwind_memo(site->module);
    uint64_t key = memo_key(MEMO_X86_FRAME, site->vaddr << 1 | site->rule.is_exact);

    known.word = number_map_get(memo, key);
    if (!known.word) {
        known.frame = study_in_module(walk);
        known.frame.has_lost_fp |= !known.frame.cfa_offset; /* so that the word is not 0 */
        number_map_put(memo, key, known.word);
    }
    return known.frame;
}

bool step_by_flow(struct walk *walk, struct caller *caller)
{
    const struct unwind_abi *abi = walk->abi;
    struct x86_frame frame = walk_is_x86(walk) ? find_frame(walk) : (struct x86_frame){0};
    struct frame_row row = {.return_address = REGISTER_PC};

    if (!frame.cfa_offset)
        return walk_fail(walk, WALK_NO_RULE, 0);

    /* The flow tells nothing of the other registers. */
    for (unsigned i = 0; i < abi->numbered; i++)
        row.registers[i].kind =
            i == abi->sp || (i == abi->fp && !frame.has_lost_fp) ? RULE_SAME : RULE_UNDEFINED;

    row.cfa = rule_with_offset(RULE_IN_REGISTER, frame.cfa_is_from_fp ? abi->fp : abi->sp,
                               frame.cfa_offset);
    row.registers[REGISTER_PC] = rule_with_offset(RULE_AT_OFFSET, 0, -(int64_t)walk->register_size);
    if (frame.saved_fp)
        row.registers[abi->fp] = rule_with_offset(RULE_AT_OFFSET, 0, frame.saved_fp);

    if (!step_by_row(walk, &row, caller))
        return false;

    caller->method = frame.has_record ? METHOD_FRAME_POINTER : METHOD_CALL;
    return walk_follows_call(walk, caller->registers.values[REGISTER_PC]) ||
           walk_fail(walk, WALK_NO_RULE, 0);
}

/* Where a PLT stub leads, by its GOT slot. Only a core has that as it was when the call was made.
 */
static void follow_stub(const struct walk *walk, struct code_address *target)
{
    struct span code = module_code_from(target->module, target->vaddr);
    size_t at = span_starts_with(code, "\xf3\x0f\x1e\xfa", 4) ? 4 : 0; /* endbr64 */
    struct space *space = walk->start.space;
    struct x86_instruction jump;
    struct code_address found;
    struct error ignored;
    uint64_t address;

    /* jmp *SLOT(%rip) */
    if (space_core(space) && walk->start.target.is_64 &&
        span_starts_with(span_from(code, at), "\xff\x25", 2) &&
        x86_decode(span_from(code, at), true, &jump) &&
        space_read(space, target->address + at + jump.size + (uint64_t)jump.displacement, &address,
                   sizeof address) &&
        space_resolve(space, le64toh(address), false, &found, &ignored) && found.has_vaddr)
        *target = found;
}

/* Before lazy binding, a GOT slot leads back into the PLT, to a push of the relocation index. */
static bool is_unbound_stub(const struct code_address *target)
{
    struct span code = module_code_from(target->module, target->vaddr);
    struct index_symbol symbol;
    struct error ignored;

    code = span_from(code, span_starts_with(code, "\xf3\x0f\x1e\xfa", 4) ? 4 : 0);
    return span_starts_with(code, "\x68", 1) &&
           module_symbol_at(target->module, target->vaddr, &symbol, &ignored) && symbol.name.data &&
           symbol.type == SYMBOL_PLT;
}

/* False for the loader too: during lazy binding it runs in place of the called function. */
static bool is_plain_callee(const struct site *callee)
{
    return site_has_file_code(callee) && callee->rule.kind != SITE_SIGRETURN &&
           !text_starts_with(text_of(path_name(callee->object->path)), "ld-");
}

bool walk_call_may_lead_to(const struct walk *walk, const struct site *callee)
{
    const struct site *site = &walk->current;
    bool is_wild = callee->rule.kind == SITE_NOT_CODE;
    bool leaves_module = site->module != callee->module && !is_wild;

    if (!walk_is_x86(walk) || site->rule.call != CALL_DIRECT || !site_has_file_code(site) ||
        (leaves_module && !is_plain_callee(callee)))
        return true;

    struct function_range function = site_function(callee);
    uint64_t vaddr = site_call(site, walk->start.target).target;
    struct code_address target = {site->address - site->vaddr + vaddr, site->object, site->module,
                                  vaddr};

    if (!is_wild && (!function.is_entry || (!leaves_module && vaddr == function.start)))
        return true;

    follow_stub(walk, &target);
    if (leaves_module && target.module == site->module && target.vaddr != vaddr &&
        is_unbound_stub(&target))
        return false;

    struct x86_code code = code_around(walk, target.module, target.vaddr);

    return x86_may_jump_to(code, code.pc + (size_t)(function.start - target.vaddr),
                           target.module == callee->module ? callee->vaddr - function.start + 1
                                                           : 0);
}
