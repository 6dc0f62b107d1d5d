/* Core dumps: their notes, the headers of the objects in them, and their stacks. */
#include "space_fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fuzz_space(data, size, true);
    return 0;
}
