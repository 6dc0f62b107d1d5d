/* ELF headers and symbol tables, and the translation between offsets and vaddrs. */
#include "elf/symbol_set.h"
#include "fuzz.h"

static void check_symbol(const struct symbol_set *set, const struct elf_layout *layout,
                         uint64_t vaddr)
{
    const struct symbol *found = symbol_set_at(set, vaddr);
    struct error error;
    uint64_t offset;
    uint64_t back;

    FUZZ_REQUIRE(!found || (found->name.size && vaddr - found->vaddr < found->reach));

    if (layout_vaddr_to_offset(layout, vaddr, &offset, &error))
        (void)layout_offset_to_vaddr(layout, offset, &back, &error);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    CLEANUP(symbol_set_deinit) struct symbol_set set = {0};
    struct error error;
    AUTO_ELF struct elf_file *elf = elf_file_open_span((struct span){data, size}, "input", &error);

    if (!elf)
        return 0;

    symbol_set_add_file(&set, elf, elf, 0);
    symbol_set_finish(&set);

    for (size_t i = 0; i < set.count; i++) {
        FUZZ_REQUIRE(i == 0 || set.items[i - 1].vaddr <= set.items[i].vaddr);
        check_symbol(&set, &elf->layout, set.items[i].vaddr);
        check_symbol(&set, &elf->layout, set.items[i].vaddr + set.items[i].size);
    }
    return 0;
}
