/*
 * How a stack begins, where no CFI says so. A return address of 0 is no proof: a stack that was
 * overwritten with zeros has one too.
 */
#include "module/rules.h"
#include "unwind/step.h"

/* How far above a bad return address the frames that it lost are sought. */
#define LOST_FRAMES_REACH 4096

/* How far on each side of a function its callers are sought. */
#define CALLERS_REACH ((uint64_t)4 << 20)

#define ENTRY_FRAME_SIZE 320

/* A thread that has just been born */

bool walk_is_in_newborn(const struct walk *walk)
{
    const struct site *site = &walk->current;
    const struct registers *registers = &walk->registers;

    if (!site->rule.is_exact || !site_has_file_code(site) ||
        !register_is_known(registers, walk->abi->result) || registers->values[walk->abi->result])
        return false;

    if (!walk_is_x86(walk))
        return site_is_in_clone(site);

    struct span code = module_code_from(site->module, site->vaddr - CLONE_CODE_SIZE);

    return x86_code_has_just_cloned(span_part(code, 0, CLONE_CODE_SIZE), walk->register_size == 8);
}

/* A fiber whose first frame was made by hand */

static bool has_direct_caller(const struct walk *walk, struct module *module, uint64_t function)
{
    const struct elf_segment *segment = layout_segment_at(module_layout(module), function);
    uint64_t first = function - (segment ? MIN_OF(function - segment->vaddr, CALLERS_REACH) : 0);
    struct span code = module_code_from(module, first);
    struct frame_target target = walk->start.target;
    size_t step = walk_is_x86(walk) ? 1 : 2;

    code.size = MIN_OF(code.size, 2 * CALLERS_REACH);
    for (size_t end = LONGEST_CALL; end <= code.size; end += step) {
        if (step == 1 && code.data[end - 5] != 0xe8)
            continue;

        struct call call =
            call_before(target.arch->machine, target.big_endian,
                        span_part(code, end - LONGEST_CALL, LONGEST_CALL), first + end);

        if (call.kind == CALL_DIRECT && call.target == function)
            return true;
    }
    return false;
}

static bool has_symbol(struct module *module, const char *name)
{
    struct index_symbol symbol;
    struct error ignored;

    return module_symbol_named(module, text_of(name), 0, &symbol, &ignored) && symbol.name.data;
}

/* A fiber's function is entered by a jump. makecontext gives it a return address that we know. */
static bool may_be_entered_by_hand(const struct walk *walk)
{
    enum { NOT_STUDIED, MAY_BE, IS_NOT };
    const struct site *site = &walk->current;

    if (!site_has_file_code(site))
        return true;

    struct number_map *memo = module_unwind_memo(site->module);
    struct function_range function = site_function(site);
    uint64_t key = memo_key(MEMO_FIBER, function.start);

    if (number_map_get(memo, key) == NOT_STUDIED) {
        bool is_called = has_symbol(site->module, "makecontext") ||
                         has_symbol(site->module, "makecontext@plt") ||
                         (function.start && has_direct_caller(walk, site->module, function.start));

        number_map_put(memo, key, is_called ? IS_NOT : MAY_BE);
    }
    return number_map_get(memo, key) == MAY_BE;
}

/* On ppc64 the entry code jumps on with a link of 0. Its small frame lies just below argc. */
static bool is_below_arguments(struct walk *walk, uint64_t sp)
{
    const struct mapping *stack = space_mapping_at(walk->start.space, sp);
    uint64_t count;
    uint64_t first;

    for (uint64_t at = sp; walk->abi == &unwind_ppc64 && stack && at < sp + ENTRY_FRAME_SIZE;
         at += 8) {
        if (walk_read(walk, at, 8, &count) && walk_read(walk, at + 8, 8, &first) && count &&
            count < stack->limit - at && first > at && first < stack->limit)
            return true;
    }
    return false;
}

/* On ppc64 a context's function returns into makecontext itself. */
static bool is_in_makecontext(const struct site *site)
{
    return !site->rule.is_exact && text_contains(site_symbol(site).name, "makecontext");
}

bool walk_is_at_origin(struct walk *walk, uint64_t return_address, bool was_in_register)
{
    const struct site *site = &walk->current;
    uint64_t sp = walk->last_sp;

    if (!return_address && ((was_in_register && walk->depth == 1) ||
                            (site_has_file_code(site) && site_starts_a_thread(site))))
        return true;

    if (register_is_known(&walk->registers, walk->abi->sp))
        sp = walk->registers.values[walk->abi->sp];

    if (!return_address && (is_below_arguments(walk, sp) || is_in_makecontext(site)))
        return true;

    /* sp may be just past the end of the fiber's stack. */
    const struct mapping *stack = space_mapping_at(walk->start.space, sp - 1);
    uint64_t end = MIN_OF(sp + LOST_FRAMES_REACH, stack ? stack->limit : UINT64_MAX);

    return !space_is_thread_stack(walk->start.space, sp - 1) && may_be_entered_by_hand(walk) &&
           !walk_finds_return_address(walk, sp, end);
}
