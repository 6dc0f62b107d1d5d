/* Jitdumps: one that is read in steps, while it grows, gives what it gives when read at once. */
#include "jit_fuzz.h"
#include "space/jitdump.h"

#define STEPS 4

static size_t count_functions(struct context *context, struct span file, size_t steps)
{
    CLEANUP(jitdump_deinit) struct jitdump dump = {jit_code_create(context, "input")};
    bool is_sound = true;
    struct error error;
    uint64_t time = 0;

    if (jitdump_read_header(&dump, file, &error)) {
        for (size_t step = 1; is_sound && step <= steps; step++)
            is_sound = jitdump_read_until(&dump, span_part(file, 0, file.size * step / steps),
                                          step == steps ? UINT64_MAX : time, &time, &error);
    }

    size_t count = dump.code->functions.count;

    ask_about_functions(dump.code);
    jit_code_release(dump.code);
    return count;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    CLEANUP(context_deinit) struct context context = {0};
    struct span file = {data, size};

    FUZZ_REQUIRE(count_functions(&context, file, 1) == count_functions(&context, file, STEPS));
    return 0;
}
