#include "elf-stack/frame_memo.h"

#define LARGEST_MEMO ((size_t)64 << 20)

/* Tail calls depend on the callee, and a signal trampoline is known by its caller. */
struct frame_key {
    uint64_t address, callee;
    uint8_t method, caller_method, has_gap, is_return_address, callee_is_return_address, unused[3];
};

static struct frame_key key_of(const struct stack *stack, size_t depth)
{
    const struct stack_frame *frame = &stack->frames.items[depth];

    return (struct frame_key){
        frame->code.address,
        depth ? frame[-1].code.address : 0,
        frame->method,
        depth + 1 < stack->frames.count ? frame[1].method : METHOD_REGISTERS,
        frame->has_gap,
        frame->code.is_return_address,
        depth && frame[-1].code.is_return_address,
    };
}

void frame_memo_deinit(struct frame_memo *memo)
{
    text_map_deinit(&memo->places);
    buffer_deinit(&memo->words);
}

struct text frame_memo_find(const struct frame_memo *memo, const struct stack *stack, size_t depth)
{
    struct frame_key key = key_of(stack, depth);
    const uint64_t *place = text_map_find(&memo->places, (struct text){(char *)&key, sizeof key});

    return place ? (struct text){memo->words.data + (*place >> 32), (uint32_t)*place}
                 : (struct text){0};
}

void frame_memo_keep(struct frame_memo *memo, const struct stack *stack, size_t depth,
                     struct text words)
{
    struct frame_key key = key_of(stack, depth);

    if (memo->words.size + words.size > LARGEST_MEMO)
        return;

    *text_map_insert(&memo->places, (struct text){(char *)&key, sizeof key}) =
        (uint64_t)memo->words.size << 32 | words.size;
    buffer_add_text(&memo->words, words);
}
