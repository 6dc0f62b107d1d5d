#include "debuginfo/go_frames.h"

#include <stdlib.h>

#include "base/sort.h"

#define FLAG_TOP_FRAME 1
#define FLAG_WRITES_SP 2

struct go_frame {
    uint64_t start;
    uint32_t size; /* plus one; 0 between functions */
    uint32_t role;
};

/* Go 1.16 has no flags, so the outermost functions are named here too. */
static enum go_role role_of(const struct go_function *function)
{
    static const struct {
        const char *name;
        enum go_role role;
    } known[] = {
        {"goexit", GO_OUTERMOST},
        {"mstart", GO_OUTERMOST},
        {"rt0_go", GO_OUTERMOST},
        {"mcall", GO_OUTERMOST}, /* the goroutine that called it may be running elsewhere by now */
        {"sigtramp", GO_PLAIN},  /* marked as outermost, since Go does not read signal frames */
        {"sigpanic", GO_INJECTED},
        {"asyncPreempt", GO_INJECTED},
        {"debugCallV2", GO_INJECTED},
        {"systemstack", GO_SYSTEMSTACK},
        {"morestack", GO_MORESTACK},
        {"asmcgocall", GO_CALL_TO_C},
        {"cgocallback", GO_CALL_FROM_C},
    };
    struct text name = function->name;

    for (size_t i = text_take_prefix(&name, "runtime.") ? 0 : COUNT_OF(known); i < COUNT_OF(known);
         i++) {
        if (text_is(name, known[i].name))
            return known[i].role;
    }

    if (function->flags & FLAG_TOP_FRAME)
        return GO_OUTERMOST;
    return function->flags & FLAG_WRITES_SP ? GO_WRITES_SP : GO_PLAIN;
}

void go_frames_read(const struct go_table *table, struct buffer *frames)
{
    struct step_list sizes = {0};
    struct go_function function;

    for (size_t i = 0; i < go_function_count(table); i++) {
        if (!go_function_get(table, i, &function) ||
            !go_values_read(table, &function, function.stack_sizes, &sizes))
            continue;

        enum go_role role = role_of(&function);

        for (size_t j = 0; j < sizes.count; j++) {
            struct go_frame frame = {sizes.items[j].start, sizes.items[j].value, role};

            buffer_add(frames, &frame, sizeof frame);
        }
    }
    free(sizes.items);
}

bool go_frames_find_row(struct frame_target target, struct span frames, uint64_t vaddr,
                        struct frame_row *row)
{
    const struct go_frame *items = (const void *)frames.data;
    size_t total = frames.size / sizeof *items;
    size_t count = count_keys_up_to(items, total, sizeof *items, vaddr);
    const struct unwind_abi *abi = target.arch->unwind;

    if (!abi || count == 0 || count == total || items[count - 1].size == 0)
        return false;

    const struct go_frame *frame = &items[count - 1];
    int64_t word_size = target.is_64 ? 8 : 4;
    int64_t size = frame->size - 1;
    bool is_pushed = abi->link == NO_REGISTER;

    *row = (struct frame_row){
        .start = frame->start,
        .end = frame[1].start,
        .function_start = frame->start,
        .source = RULES_GO,
        .go_role = frame->role,
        .return_address = is_pushed ? REGISTER_PC : abi->link,
        .cfa = rule_with_offset(RULE_IN_REGISTER, abi->sp,
                                size + (is_pushed ? word_size : abi->cfa_above_sp)),
    };

    /* With a link register, a function that has a frame saves that at the bottom of it. */
    if (frame->role == GO_OUTERMOST)
        row->registers[row->return_address].kind = RULE_UNDEFINED;
    else if (is_pushed || size)
        row->registers[row->return_address] =
            rule_with_offset(RULE_AT_OFFSET, 0, is_pushed ? -word_size : -row->cfa.offset);

    if (abi->go_saves_fp && size)
        row->registers[abi->fp] = rule_with_offset(RULE_AT_OFFSET, 0, -2 * word_size);
    return true;
}

void go_frames_visit(struct span frames, range_visitor *visit, void *argument)
{
    const struct go_frame *items = (const void *)frames.data;

    for (size_t i = 1; i < frames.size / sizeof *items; i++) {
        if (items[i - 1].size && items[i - 1].start < items[i].start)
            visit(argument, items[i - 1].start, items[i].start);
    }
}
