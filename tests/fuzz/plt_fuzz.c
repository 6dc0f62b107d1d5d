/* PLT stubs and their relocations, for every architecture. */
#include "elf/plt.h"
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    CLEANUP(symbol_set_deinit) struct symbol_set symbols = {0};
    CLEANUP(plt_deinit) struct plt plt = {0};
    struct error error;
    AUTO_ELF struct elf_file *elf = elf_file_open_span((struct span){data, size}, "input", &error);

    if (!elf)
        return 0;

    symbol_set_add_file(&symbols, elf, elf, 0);
    symbol_set_finish(&symbols);
    if (!plt_read(&plt, elf, &symbols, &error))
        return 0;

    for (size_t i = 0; i < plt.count; i++) {
        const struct plt_entry *entry = &plt.items[i];

        FUZZ_REQUIRE(entry->size > 0);
        FUZZ_REQUIRE(i == 0 || entry[-1].vaddr + entry[-1].size <= entry->vaddr);
        FUZZ_REQUIRE(entry->kind != PLT_UNKNOWN || !entry->name.data);
        FUZZ_REQUIRE(entry->kind != PLT_STUB || !entry->name.data ||
                     (entry->relocation && text_ends_with(entry->name, "@plt")));
    }

    plt_add_symbols(&symbols, elf);
    return 0;
}
