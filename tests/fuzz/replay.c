/* Runs a fuzz target on the kept inputs, and on seeded mutations of each. It prints TAP. */
#include "base/file.h"
#include "fuzz.h"

#define MUTATIONS 200
#define LARGEST_INPUT ((size_t)4 << 20)

static uint64_t next_random(uint64_t *state)
{
    *state = *state * UINT64_C(6364136223846793005) + UINT64_C(1442695040888963407);
    return *state >> 33;
}

/* A copy of exactly its size lets the sanitizer see a read past the end. */
static void run_mutated(struct span input, uint64_t seed, unsigned changes)
{
    size_t size = changes == 4 ? next_random(&seed) % (input.size + 1) : input.size;
    AUTO_FREE uint8_t *copy = must_alloc(size);

    if (size)
        memcpy(copy, input.data, size);
    for (unsigned i = 0; size && i < changes; i++) {
        size_t at = next_random(&seed) % size;

        copy[at] = (uint8_t)next_random(&seed);
    }

    LLVMFuzzerTestOneInput(copy, size);
}

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        CLEANUP(buffer_deinit) struct buffer input = {0};
        struct error error;

        if (!file_read(argv[i], LARGEST_INPUT, &input, &error)) {
            printf("not ok %d %s\n", i, error.message);
            return 1;
        }

        for (unsigned round = 0; round <= MUTATIONS; round++)
            run_mutated(buffer_span(&input), round, round ? 1 + round % 8 : 0);

        printf("ok %d %s\n", i, argv[i]);
        fflush(stdout);
    }
    return argc > 1 ? 0 : 1;
}
