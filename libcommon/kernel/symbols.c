#include "kernel/symbols.h"

/* A module's last function may be followed by this much padding, or by code without symbols. */
#define LARGEST_OPEN_END ((uint64_t)2 << 20)

/* What scripts/kallsyms.c has left out in one version or another. */
static bool kallsyms_may_omit(struct text name)
{
    static const char *const prefixes[] = {
        "__efistub_",          "__kcfi_typeid_",      "__AArch64ADRPThunk_",
        "__ARMV5PILongThunk_", "__ARMV7PILongThunk_", "__ThumbV7PILongThunk_",
        "kallsyms_offsets",    "kallsyms_addresses",  NULL,
    };

    return text_starts_with_any(name, prefixes) || symbol_name_is_mark(name) ||
           text_ends_with(name, "_veneer") || text_ends_with(name, "_from_arm") ||
           text_ends_with(name, "_from_thumb") || text_contains(name, ".long_branch.") ||
           text_contains(name, ".plt_branch.");
}

static bool count_up_to(struct module *binary, uint64_t vaddr, size_t *count, struct error *error)
{
    size_t low = 0;
    size_t high = module_symbol_count(binary);
    struct index_symbol symbol;

    while (low < high) {
        size_t middle = low + (high - low) / 2;

        if (!module_symbol(binary, middle, &symbol, error))
            return false;
        if (symbol.vaddr <= vaddr)
            low = middle + 1;
        else
            high = middle;
    }

    *count = low;
    return true;
}

/* The index has the best alias last. */
static bool symbol_before(struct module *binary, uint64_t vaddr, struct index_symbol *symbol,
                          struct error *error)
{
    struct index_symbol alias;
    size_t count;

    if (!count_up_to(binary, vaddr, &count, error))
        return false;

    do {
        *symbol = (struct index_symbol){0};
        if (count == 0)
            return true;
        if (!module_symbol(binary, --count, symbol, error))
            return false;
    } while (symbol_name_is_mark(symbol->name));

    if (count == 0 || !symbol_name_is_module_hook(symbol->name))
        return true;
    if (!module_symbol(binary, count - 1, &alias, error))
        return false;
    return module_symbol(binary, count - (alias.vaddr == symbol->vaddr), symbol, error);
}

struct kernel_symbol kernel_symbol_of_row(const struct ksym *row, uint64_t size)
{
    if (!row)
        return (struct kernel_symbol){0};
    return (struct kernel_symbol){{row->name, .vaddr = row->address, size}, row->is_code, row};
}

bool kernel_symbol_at(struct module *binary, uint64_t vaddr, struct kernel_symbol *symbol,
                      struct error *error)
{
    const struct elf_section *section = layout_section_at(module_layout(binary), vaddr);
    struct index_symbol *entry = &symbol->entry;

    if (listing_of(binary)) {
        const struct ksym *row = listing_symbol_at(listing_of(binary), vaddr, &entry->size);

        *symbol = kernel_symbol_of_row(row, entry->size);
        return true;
    }

    *symbol = (struct kernel_symbol){.is_code = section && section->flags & SHF_EXECINSTR};
    if (!symbol_before(binary, vaddr, entry, error))
        return false;

    /* String literals have no symbols, and are no part of the variable before them. */
    bool reaches = section && entry->vaddr >= section->vaddr &&
                   (symbol->is_code || entry->size == 0 || vaddr - entry->vaddr < entry->size);

    if (!reaches && entry->vaddr != vaddr)
        *symbol = (struct kernel_symbol){0};
    return true;
}

bool kernel_symbol_named(struct module *binary, const char *owner, struct text name,
                         size_t *position, struct kernel_symbol *symbol, struct error *error)
{
    const struct listing *listing = listing_of(binary);
    const struct ksym *row = NULL;

    *symbol = (struct kernel_symbol){0};
    if (!listing)
        return module_symbol_named(binary, name, (*position)++, &symbol->entry, error);

    /* Without their addresses, namesakes cannot be told apart. */
    if (!listing->table || (listing->table->hidden && *position))
        return true;

    do
        row = kallsyms_named(listing->table, name, position);
    while (row && !text_equal(text_of(row->module), text_of(owner)));

    *symbol = kernel_symbol_of_row(row, 0);
    return true;
}

bool kernel_symbol_extent(struct module *binary, const struct kernel_symbol *symbol,
                          uint64_t asked_size, struct symbol_extent *extent, struct error *error)
{
    if (symbol->listed) {
        extent->size = listing_symbol_size(listing_of(binary), symbol->listed, &extent->is_open);
        extent->has_boundary = extent->is_open || extent->size == asked_size;
        return true;
    }

    uint64_t start = symbol->entry.vaddr;
    const struct elf_layout *layout = module_layout(binary);
    const struct elf_section *section = layout_section_at(layout, start);
    uint64_t rest = section ? section->size - (start - section->vaddr) : 0;
    struct index_symbol next;
    size_t number;

    *extent = (struct symbol_extent){.size = rest, .is_open = true};
    if (!count_up_to(binary, start, &number, error))
        return false;

    for (; number < module_symbol_count(binary); number++) {
        if (!module_symbol(binary, number, &next, error))
            return false;

        uint64_t distance = next.vaddr - start;

        if (layout->type == ET_REL && distance > rest)
            break;

        extent->has_boundary |= distance == asked_size;
        if (!kallsyms_may_omit(next.name)) {
            extent->size = distance;
            extent->is_open = false;
            break;
        }
    }

    extent->has_boundary |= extent->is_open && asked_size - extent->size < LARGEST_OPEN_END;
    return true;
}

bool image_symbol_vaddr(struct module *binary, struct text name, uint64_t *vaddr)
{
    struct index_symbol symbol;
    struct error ignored;

    if (!module_symbol_named(binary, name, 0, &symbol, &ignored) || !symbol.name.data)
        return false;

    *vaddr = symbol.vaddr;
    return module_symbol_named(binary, name, 1, &symbol, &ignored) && !symbol.name.data;
}

bool section_is_per_cpu(const struct elf_layout *layout, const struct elf_section *section)
{
    return section && (layout->type == ET_REL ? strcmp(section->name, ".data..percpu") == 0
                                              : section->vaddr == 0);
}
