/* Variables and tail calls: the input is an object with DWARF, and also its process's memory. */
#include <stdlib.h>

#include "fuzz.h"
#include "inspect/values.h"

#define BIAS UINT64_C(0x10000)
#define SYMBOLS_TRIED 24
#define BYTES_TRIED 96
#define FRAME_COUNT 3

/* Every address below 4 GiB holds some part of the input. */
static bool read_input(void *state, uint64_t address, void *bytes, size_t size)
{
    const struct span *input = state;

    for (size_t i = 0; i < size; i++)
        ((uint8_t *)bytes)[i] = input->data[(address - BIAS + i) % input->size];
    return address <= UINT32_MAX;
}

static void read_frames(struct value_reader *reader, struct tail_call_finder *calls,
                        struct stack *stack)
{
    struct shown_values values = {0};

    for (size_t depth = 0; depth < stack->frames.count; depth++) {
        tail_calls_of(calls, stack, depth);

        for (size_t level = 0; values_of_function(reader, stack, depth, level, true, &values);
             level++) {
            for (size_t i = 0; i < values.count; i++)
                FUZZ_REQUIRE(!values.items[i].value.data != !values.items[i].reason);
        }
    }
    free(values.items);
}

static void ask(struct value_reader *reader, struct stack *stack)
{
    static const char *const expressions[] = {"*ring.next->next", "grid[1][2]", "*this",
                                              "sizes[1]"};
    struct stack_list stacks = {stack, 1};
    struct shown_value value;
    struct error error;

    for (size_t i = 0; i < COUNT_OF(expressions); i++)
        value_of_expression(reader, &stacks, ANY_DEPTH, expressions[i], &value, &error);
    value_of_string(reader, "motto", &value, &error);
}

/* Each place that is tried becomes the innermost frame, and the last ones its callers. */
static void try_places(struct space *space, struct module *module, struct mapped_object *object)
{
    CLEANUP(tail_call_finder_deinit) struct tail_call_finder calls = {{space}};
    struct value_reader *reader = value_reader_open(&calls);
    struct stack_frame frames[FRAME_COUNT] = {0};
    struct registers registers[FRAME_COUNT] = {0};
    struct stack stack = {
        {.floats_size = LARGEST_FLOAT_NOTE, .thread_pointer = BIAS}, {frames}, registers};
    struct index_symbol symbol;
    struct error error;

    for (unsigned i = 0; i < FRAME_COUNT * REGISTER_COUNT; i++)
        register_set(&registers[i / REGISTER_COUNT], i % REGISTER_COUNT, BIAS + 64 * (uint64_t)i);

    for (size_t i = 0; i < MIN_OF(module_symbol_count(module), SYMBOLS_TRIED); i++) {
        FUZZ_REQUIRE(module_symbol(module, i, &symbol, &error));

        for (uint64_t at = 0; at < MIN_OF(symbol.size, BYTES_TRIED); at += 13) {
            uint64_t vaddr = symbol.vaddr + at;

            memmove(frames + 1, frames, sizeof frames - sizeof *frames);
            frames[1].code.is_return_address = true;
            frames[0] = (struct stack_frame){{BIAS + vaddr, object, module, vaddr}, .sp = BIAS};
            stack.frames.count += stack.frames.count < FRAME_COUNT;
            read_frames(reader, &calls, &stack);
        }
    }

    ask(reader, &stack);
    value_reader_close(reader);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    CLEANUP(context_deinit)
    struct context context = {
        .settings = {.root = "/nonexistent", .offline = true, .no_cache = true, .whole = true}};
    struct module_origin origin = {.path = "/nonexistent/input", .bytes = {data, size}};
    struct error error;
    AUTO_MODULE struct module *module = size ? module_load(&context, &origin, &error) : NULL;

    if (!module || !arch_for_machine(module_layout(module)->machine)->unwind)
        return 0;

    AUTO_SPACE struct space *space = space_create(&context, "input");

    space_set_machine(space, module_layout(module)->machine);
    space_set_source(space, (struct space_source){&origin.bytes, read_input});
    try_places(space, module, space_add_module(space, BIAS, 2 * BIAS, "input", module, BIAS));
    return 0;
}
