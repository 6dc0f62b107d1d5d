/* The code that the thread pointer's offset is read from. */
#include "arch/tpbase_code.h"
#include "base/memory.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    bool (*const readers[])(struct span, uint64_t *, struct error *) = {
        tpbase_from_x86_64, tpbase_from_old_x86_64, tpbase_from_arm64};

    for (size_t i = 0; i < COUNT_OF(readers); i++) {
        struct error error;
        uint64_t early;
        uint64_t offset;
        bool found = readers[i]((struct span){data, size}, &offset, &error);

        /* What follows the access changes nothing. */
        if (readers[i]((struct span){data, size / 2}, &early, &error))
            FUZZ_REQUIRE(found && offset == early);
    }
    return 0;
}
