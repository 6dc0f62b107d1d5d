/* Kernel crash dumps: their forms, page tables, symbols, types, tasks, stacks and log. */
#include <sys/mman.h>

#include "dump/dump.h"
#include "fuzz.h"
#include "unwind/stacks.h"

#define WINDOW 16

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t most_size) __attribute__((weak));
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most_size, unsigned seed);

static size_t choose_used_place(const uint8_t *data, size_t size, unsigned *seed)
{
    size_t place = 0;

    for (unsigned tries = 0; tries < 1000 && (tries == 0 || data[place] == 0); tries++)
        place = (size_t)rand_r(seed) % (size - WINDOW);
    return place & ~(size_t)7;
}

/* Memory is mostly zeros, and moving it breaks every page. So this changes used words in place. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most_size, unsigned seed)
{
    if (size <= WINDOW || rand_r(&seed) % 16 == 0)
        return LLVMFuzzerMutate(data, size, most_size);

    uint8_t *word = data + choose_used_place(data, size, &seed);

    if (rand_r(&seed) % 2)
        memmove(word, data + choose_used_place(data, size, &seed), 8);
    else
        LLVMFuzzerMutate(word, WINDOW, WINDOW);
    return size;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    CLEANUP(context_deinit)
    struct context context = {
        .settings = {.root = "/nonexistent", .offline = true, .no_cache = true}};
    AUTO_CLOSE int descriptor = memfd_create("input", 0);
    AUTO_FREE char *path = must_format("/proc/self/fd/%d", descriptor);
    struct error error;

    FUZZ_REQUIRE(file_write_all(descriptor, data, size));
    dump_recognise(path);

    AUTO_SPACE struct space *space = dump_open_space(&context, path, NULL, &error);
    AUTO_RESOLUTION struct resolution resolution = {0};
    CLEANUP(stacks_deinit) struct stack_list stacks = {0};

    if (!space ||
        !stacks_read(&stacks, space, (struct stop_request){.keeps_registers = true}, 0, &error))
        return 0;

    for (size_t i = 0; i < stacks.count; i++) {
        const struct stack *stack = &stacks.items[i];

        FUZZ_REQUIRE(!stack->is_complete || !stack->error);

        /* Every return address that is given is in named code. */
        for (size_t j = 0; j < stack->frames.count; j++) {
            const struct code_address *code = &stack->frames.items[j].code;

            FUZZ_REQUIRE(code_symbolize(code, &resolution, &error));
            FUZZ_REQUIRE(!code->is_return_address || resolution.symbol.name.data);
        }
    }
    return 0;
}
