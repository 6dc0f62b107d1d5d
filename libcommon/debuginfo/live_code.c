#include "debuginfo/live_code.h"

#include <stdlib.h>

void live_code_init(struct live_code *code, const struct elf_file *elf,
                    const struct symbol_set *symbols, uint64_t shift)
{
    struct range_list ranges = {0};

    *code = (struct live_code){.symbols = symbols, .shift = shift};

    for (size_t i = 0; i < elf->layout.section_count; i++) {
        const struct elf_section *section = &elf->layout.sections[i];

        /* The kernel links its per-CPU data at 0, and keeps some code in read-only sections. */
        bool may_hold_code =
            section->flags & SHF_EXECINSTR || (section->vaddr >> 63 && section->type != SHT_NOTE);

        if (section->flags & SHF_ALLOC && may_hold_code)
            *ARRAY_PUSH(&ranges) =
                (struct range){section->vaddr, section->vaddr + section->size, 0, 1};
    }

    /* Debug information alone, as its readers' tests have it: no linker can have discarded any. */
    if (layout_has_no_contents(&elf->layout))
        *ARRAY_PUSH(&ranges) = (struct range){0, UINT64_MAX, 0, 1};

    steps_from_ranges(&code->executable, &ranges);
    free(ranges.items);
}

void live_code_deinit(struct live_code *code)
{
    free(code->executable.items);
    *code = (struct live_code){0};
}

bool live_code_holds(const struct live_code *code, uint64_t start, uint64_t end)
{
    if (end <= start || !steps_value_at(&code->executable, start))
        return false;
    if (start > 1 || code->symbols->count == 0)
        return true;

    /* Firmware does have code at 0. There, a live range ends where a symbol does. */
    const struct symbol *last = symbol_set_at(code->symbols, end - 1 + code->shift);

    return last && (last->size == 0 || last->vaddr + last->size == end + code->shift);
}

bool live_code_cuts_symbol(const struct live_code *code, uint64_t vaddr)
{
    const struct symbol *symbol = symbol_set_at(code->symbols, vaddr + code->shift);

    return symbol && symbol->size && symbol->vaddr != vaddr + code->shift;
}
