/* An ar archive: the walk ends, and each member lies inside it. */
#include "archive/static_library.h"
#include "fuzz.h"

static void check_member(void *context, const char *name, struct span bytes)
{
    const struct span *library = context;

    FUZZ_REQUIRE(name && bytes.data >= library->data &&
                 bytes.data + bytes.size <= library->data + library->size);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct span library = {data, size};
    struct error error;

    static_library_visit(library, check_member, &library, &error);
    return 0;
}
