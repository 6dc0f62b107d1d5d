/* Notes, bare and in a file, and the links to debug files. */
#include "base/json.h"
#include "elf/notes.h"
#include "fuzz.h"

static void require_inside(struct span whole, const void *part, size_t size)
{
    FUZZ_REQUIRE(size == 0 || (size <= whole.size &&
                               (uintptr_t)part - (uintptr_t)whole.data <= whole.size - size));
}

static void read_file(const struct elf_file *elf)
{
    CLEANUP(buffer_deinit) struct buffer package = {0};
    struct text texts[] = {elf_go_build_id(elf), elf_package_note(elf), elf_debuglink(elf).name,
                           elf_altlink(elf).name};
    struct span ids[] = {elf_altlink(elf).build_id, elf_alt_identity(elf)};

    for (size_t i = 0; i < COUNT_OF(texts); i++)
        require_inside(elf->bytes, texts[i].data, texts[i].size);
    for (size_t i = 0; i < COUNT_OF(ids); i++)
        require_inside(elf->bytes, ids[i].data, ids[i].size);

    if (json_add_object(&package, elf_package_note(elf)))
        FUZZ_REQUIRE(!memchr(package.data, '\n', package.size));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct span bytes = {data, size};
    struct error error;

    for (unsigned form = 0; form < 4; form++) {
        struct span id = notes_find(bytes, form & 1, form & 2 ? 8 : 4, "GNU", NT_GNU_BUILD_ID);

        require_inside(bytes, id.data, id.size);
    }

    AUTO_ELF struct elf_file *elf = elf_file_open_span(bytes, "input", &error);

    if (elf)
        read_file(elf);
    return 0;
}
