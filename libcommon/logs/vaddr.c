#include "logs/vaddr.h"

#include <inttypes.h>

#include "base/memory.h"

#define SMALLEST_PAGE 4096
#define LARGEST_PAGE 65536
#define OTHER_BUILD "; is the log from another build?"

/* An object is loaded by whole pages, so a vaddr ends as its address does. */
static bool fits_address(const struct log_frame *frame, uint64_t vaddr)
{
    return !frame->address || (frame->address - vaddr) % SMALLEST_PAGE == 0;
}

struct symbol_choice {
    const struct log_frame *frame;
    uint64_t vaddr;
    size_t count;
};

static void consider_symbol(void *context, const struct index_symbol *symbol)
{
    struct symbol_choice *choice = context;
    uint64_t offset = choice->frame->symbol_offset;
    uint64_t vaddr = symbol->vaddr + offset;

    if ((offset <= symbol->size || symbol->size == 0) && fits_address(choice->frame, vaddr) &&
        (choice->count == 0 || vaddr != choice->vaddr)) {
        choice->vaddr = vaddr;
        choice->count++;
    }
}

static bool from_symbol(const struct log_frame *frame, struct module *module, uint64_t *vaddr,
                        struct error *error)
{
    struct symbol_choice choice = {frame};
    size_t matches;

    if (!module_find_symbols(module, frame->symbol, consider_symbol, &choice, &matches, error))
        return false;

    *vaddr = choice.vaddr;
    return choice.count == 1 || FAIL(error, "%s %.*s+0x%" PRIx64 "%s",
                                     choice.count ? "several symbols fit" : "no symbol fits",
                                     TEXT_ARGS(text_head(frame->symbol, 200)), frame->symbol_offset,
                                     choice.count ? "" : OTHER_BUILD);
}

/* perf names the symbol too. One that the file has, but only elsewhere, shows a rebuilt file. */
static bool check_symbol(const struct log_frame *frame, struct module *module, uint64_t vaddr,
                         struct error *error)
{
    struct index_symbol symbol;

    for (size_t i = 0; module_symbol_named(module, frame->symbol, i, &symbol, error); i++) {
        /* perf's own names for PLT stubs are often wrong. */
        if (!symbol.name.data)
            return i == 0 || FAIL(error, "%.*s is not where the log has it" OTHER_BUILD,
                                  TEXT_ARGS(text_head(frame->symbol, 200)));
        if (symbol.vaddr + frame->symbol_offset == vaddr || symbol.type == SYMBOL_PLT)
            return true;
    }
    return false;
}

/* The kernel gives the size of the mapping, which tells the segment, and often the build. */
static bool find_mapped_code(const struct elf_layout *layout, uint64_t size, uint64_t *start,
                             struct error *error)
{
    for (uint64_t page = SMALLEST_PAGE; page <= LARGEST_PAGE; page *= 4) {
        for (size_t i = 0; i < layout->segment_count; i++) {
            const struct elf_segment *segment = &layout->segments[i];
            uint64_t limit = (segment->vaddr + segment->memory_size + page - 1) & -page;

            *start = segment->vaddr & -page;
            if (segment->type == PT_LOAD && segment->flags & PF_X && limit - *start == size)
                return true;
        }
    }
    return FAIL(error, "has no code of the mapping's size, 0x%" PRIx64 OTHER_BUILD, size);
}

static uint64_t first_page(const struct elf_layout *layout)
{
    const struct elf_segment *first = layout_find_segment(layout, PT_LOAD);

    return first ? first->vaddr & -(uint64_t)SMALLEST_PAGE : 0;
}

static bool translate(const struct log_frame *frame, unsigned adjustment, struct module *module,
                      uint64_t *vaddr, struct error *error)
{
    const struct elf_layout *layout = module_layout(module);
    uint64_t mapping_start = 0;

    if (frame->mapping_size &&
        !find_mapped_code(layout, frame->mapping_size, &mapping_start, error))
        return false;

    switch (frame->origin) {
    case FROM_NOWHERE:
        *vaddr = frame->address;
        return true;
    case FROM_BIAS:
        *vaddr = frame->number;
        return true;
    case FROM_FIRST_PAGE:
        *vaddr = first_page(layout) + frame->number;
        return true;
    case FROM_MAPPING:
        *vaddr = mapping_start + frame->number;
        return true;
    case FROM_SYMBOL:
        return from_symbol(frame, module, vaddr, error);
    case FROM_FILE_START:
        break;
    }

    if (!layout_offset_to_vaddr(layout, frame->number - adjustment, vaddr, error))
        return false;

    *vaddr += adjustment;
    return !frame->has_symbol_offset || check_symbol(frame, module, *vaddr, error);
}

bool log_frame_vaddr(const struct log_frame *frame, unsigned adjustment, struct module *module,
                     uint64_t *vaddr, struct error *error)
{
    if (translate(frame, adjustment, module, vaddr, error)) {
        const struct elf_segment *segment =
            layout_segment_at(module_layout(module), *vaddr - adjustment);
        bool may_be_data = frame->form == LOG_MARKUP_DATA || frame->form == LOG_BARE ||
                           frame->form == LOG_SANITIZER;

        if (segment && (segment->flags & PF_X || may_be_data))
            return true;
        error_set(error, 0, "has no code at vaddr 0x%" PRIx64 OTHER_BUILD, *vaddr);
    }

    error_prefix(error, module_path(module));
    return false;
}
