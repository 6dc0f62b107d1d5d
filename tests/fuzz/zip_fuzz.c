/* The directory of a zip: each member that it gives is an ELF file inside the archive. */
#include <elf.h>

#include "archive/zip.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct span bytes = {data, size};
    struct zip_reader reader;
    struct zip_member member;

    if (!zip_reader_init(&reader, bytes))
        return 0;

    while (zip_next_elf(&reader, &member)) {
        FUZZ_REQUIRE(
            span_starts_with(span_part(bytes, member.offset, member.size), ELFMAG, SELFMAG));
        FUZZ_REQUIRE((const uint8_t *)member.name.data + member.name.size <= data + size);
    }
    return 0;
}
