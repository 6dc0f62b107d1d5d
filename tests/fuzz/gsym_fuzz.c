/* A GSYM file: a lookup near its first functions ends, and gives no more frames than fit. */
#include "fuzz.h"
#include "index/gsym.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct resolution resolution;
    CLEANUP(arena_deinit) struct arena paths = {0};
    struct gsym gsym = {0};
    struct error error;

    if (!gsym_init(&gsym, (struct span){data, size}, "input", NULL, &error))
        return 0;

    for (uint64_t offset = 0; offset < 512; offset += 7) {
        resolution.frame_count = 0;
        gsym_find_frames(&gsym, gsym.base_vaddr + offset, &paths, &resolution);
        FUZZ_REQUIRE(resolution.frame_count <= LIMIT_NESTING);
    }
    return 0;
}
