#include "space/kernel_bias.h"

#include <inttypes.h>

#include "elf/symbol_table.h"
#include "space/bias.h"

#define PPC64_PAGE_OFFSET UINT64_C(0xc000000000000000)

static bool find_symbol(const struct elf_file *elf, struct text name, uint64_t *vaddr)
{
    CLEANUP(symbol_table_deinit) struct symbol_table table;
    struct elf_symbol symbol;

    symbol_table_init_static(&table, elf);

    for (size_t i = 0; symbol_table_get(&table, i, &symbol); i++) {
        if ((symbol.section || symbol.absolute) && text_equal(symbol.name, name)) {
            *vaddr = symbol.value;
            return true;
        }
    }
    return false;
}

bool elf_is_kernel(const struct elf_file *elf)
{
    const struct elf_layout *layout = &elf->layout;
    const struct elf_section *text = layout_find_section(layout, ".text");
    uint64_t vaddr;

    if (layout->type == ET_REL || !text || layout_find_segment(layout, PT_INTERP))
        return false;
    if (layout_find_section(layout, ".init.text") &&
        (layout_find_section(layout, "__param") || layout_find_section(layout, "__ksymtab")))
        return true;

    return find_symbol(elf, text_of("_stext"), &vaddr) &&
           (vaddr >> (elf->is_64 ? 63 : 31) || find_symbol(elf, text_of("linux_banner"), &vaddr) ||
            find_symbol(elf, text_of("start_kernel"), &vaddr));
}

bool kernel_start_vaddr(const struct elf_file *elf, struct text name, uint64_t *vaddr)
{
    const struct elf_section *section = elf ? layout_find_section(&elf->layout, ".text") : NULL;
    const struct elf_section *head = elf ? layout_find_section(&elf->layout, ".head.text") : NULL;

    if (!section || (!text_is(name, "_stext") && !text_is(name, "_text")))
        return false;

    *vaddr = head && text_is(name, "_text") ? MIN_OF(head->vaddr, section->vaddr) : section->vaddr;
    return true;
}

static struct text name_of_start(const struct mapping *mapping, const char *symbol)
{
    struct text name = mapping->name;

    if (symbol)
        return text_of(symbol);
    return text_take_prefix(&name, "[kernel.kallsyms]") && name.size ? name : text_of("_stext");
}

bool bias_of_kernel_mapping(const struct elf_file *elf, const struct mapping *mapping,
                            const char *symbol, uint64_t *bias, struct error *error)
{
    const struct elf_section *text = layout_find_section(&elf->layout, ".text");
    const struct elf_segment *segment = text ? layout_segment_at(&elf->layout, text->vaddr) : NULL;
    struct text name = name_of_start(mapping, symbol);
    uint64_t start = mapping->start;
    uint64_t offset = mapping->offset;
    uint64_t vaddr;

    *bias = 0;
    if (bias_is_already_applied(mapping))
        return true;
    if (!segment)
        return FAIL(error, "has no .text in a load segment, so it cannot be placed as a kernel");
    if (!find_symbol(elf, name, &vaddr) && !kernel_start_vaddr(elf, name, &vaddr))
        return FAIL(error, "has no symbol %.*s for the mapping to start at", TEXT_ARGS(name));

    /* These are pprof's rules, in its order. A start of 0 is a profile remapped for privacy. */
    if (segment->vaddr == start - offset)
        *bias = offset;
    else if (start == 0 || start % SMALLEST_PAGE == vaddr % SMALLEST_PAGE)
        *bias = start - vaddr;
    else if (offset == 0 || offset == start || offset == PPC64_PAGE_OFFSET)
        *bias = start - segment->vaddr;
    else
        return FAIL(error, "a kernel's mapping has offset 0 or its own start, not 0x%" PRIx64,
                    offset);
    return true;
}
