#include "debuginfo/frame_rules.h"

#include <stdlib.h>

#include "cache/cache.h"
#include "debuginfo/cfi.h"
#include "debuginfo/exidx.h"
#include "debuginfo/go_frames.h"
#include "debuginfo/sections.h"

#define TABLE_COUNT 6

struct frame_rules {
    struct frame_target target;
    uint64_t entry;

    struct frame_table go;
    struct cfi eh_frame, debug_frame;
    struct exidx exidx;

    struct buffer go_frames;
    struct debug_sections sections;
};

static struct frame_rules *create(struct frame_target target)
{
    struct frame_rules *rules = must_calloc(1, sizeof *rules);

    rules->target = rules->exidx.target = target;
    rules->eh_frame = (struct cfi){target, RULES_EH_FRAME};
    rules->debug_frame = (struct cfi){target, RULES_DEBUG_FRAME};
    return rules;
}

void frame_rules_close(struct frame_rules *rules)
{
    if (!rules)
        return;

    cfi_deinit(&rules->eh_frame);
    cfi_deinit(&rules->debug_frame);
    buffer_deinit(&rules->go_frames);
    debug_sections_deinit(&rules->sections);
    free(rules);
}

/* Finding the tables */

static struct frame_table segment_table(const struct elf_file *elf,
                                        const struct elf_segment *segment)
{
    return (struct frame_table){segment ? segment->vaddr : 0, elf_segment_bytes(elf, segment)};
}

/* By its section, or else by its segment, when it has a kind of its own. */
static struct frame_table find_table(const struct elf_file *elf, const char *name, uint32_t type)
{
    const struct elf_section *section = layout_find_section(&elf->layout, name);

    if (section)
        return (struct frame_table){section->vaddr, elf_section_bytes(elf, section)};
    return segment_table(elf, type ? layout_find_segment(&elf->layout, type) : NULL);
}

static void find_eh_frame(struct cfi *cfi, const struct elf_file *binary)
{
    const struct elf_layout *layout = &binary->layout;

    cfi->header = find_table(binary, ".eh_frame_hdr", PT_GNU_EH_FRAME);
    cfi->table = find_table(binary, ".eh_frame", PT_NULL);

    uint64_t vaddr = cfi_table_vaddr(cfi->target, cfi->header);

    if (vaddr && vaddr != cfi->table.vaddr)
        cfi->table = (struct frame_table){vaddr, elf_bytes_from(binary, vaddr)};

    /* gcc links a static program without the header. */
    for (size_t i = layout->section_count ? 0 : layout->segment_count;
         i-- > 0 && !cfi->table.vaddr;) {
        if (layout->segments[i].type == PT_LOAD)
            cfi->table = cfi_find_table(cfi->target, segment_table(binary, &layout->segments[i]));
    }
}

static void find_exidx(struct exidx *exidx, const struct elf_file *binary)
{
    const struct elf_layout *layout = &binary->layout;

    exidx->index = find_table(binary, ".ARM.exidx", PT_ARM_EXIDX);
    exidx->extra = layout->section_count
                       ? find_table(binary, ".ARM.extab", PT_NULL)
                       : segment_table(binary, layout_segment_at(layout, exidx->index.vaddr));

    for (size_t i = 0; i < layout->segment_count; i++) {
        const struct elf_segment *segment = &layout->segments[i];

        if (segment->type == PT_LOAD && segment->flags & PF_X)
            exidx->code_end = MAX_OF(exidx->code_end, segment->vaddr + segment->memory_size);
    }
}

struct frame_rules *frame_rules_open(const struct elf_file *binary)
{
    struct frame_rules *rules =
        create((struct frame_target){binary->arch, binary->is_64, binary->big_endian});
    struct error ignored; /* the index has said it */

    rules->entry = binary->arch->thumb_bit ? binary->entry & ~UINT64_C(1) : binary->entry;
    if (binary->debug_only || binary->layout.type == ET_REL)
        return rules;

    find_eh_frame(&rules->eh_frame, binary);
    if (binary->layout.machine == EM_ARM)
        find_exidx(&rules->exidx, binary);

    struct go_table *go = go_table_open(binary, &ignored);

    if (go)
        go_frames_read(go, &rules->go_frames);
    rules->go.bytes = buffer_span(&rules->go_frames);
    go_table_close(go);
    return rules;
}

bool frame_rules_add_debug_frame(struct frame_rules *rules, const struct elf_file *elf,
                                 uint64_t shift, struct error *error)
{
    if (rules->debug_frame.table.bytes.size || !elf_debug_section(elf, DEBUG_FRAME))
        return true;
    if (!debug_sections_load(&rules->sections, elf, 1U << DEBUG_FRAME, error))
        return false;

    rules->debug_frame.table.bytes = rules->sections.bytes[DEBUG_FRAME];
    rules->debug_frame.is_indexed = false;
    rules->debug_frame.shift = shift;
    return true;
}

/* Lookups */

bool frame_rules_find(struct frame_rules *rules, uint64_t vaddr, struct frame_row *row)
{
    return go_frames_find_row(rules->target, rules->go.bytes, vaddr, row) ||
           cfi_find_row(&rules->eh_frame, vaddr, row) ||
           cfi_find_row(&rules->debug_frame, vaddr, row) ||
           exidx_find_row(&rules->exidx, vaddr, row);
}

bool frame_rules_try_find(struct frame_rules *rules, uint64_t vaddr, struct frame_row *row)
{
    return !rules->go.bytes.size && cfi_is_searchable(&rules->eh_frame) &&
           cfi_find_row(&rules->eh_frame, vaddr, row);
}

void frame_rules_visit(struct frame_rules *rules, range_visitor *visit, void *argument)
{
    go_frames_visit(rules->go.bytes, visit, argument);
    cfi_visit(&rules->eh_frame, visit, argument);
    cfi_visit(&rules->debug_frame, visit, argument);
    exidx_visit(&rules->exidx, visit, argument);
}

uint64_t frame_rules_entry(const struct frame_rules *rules)
{
    return rules->entry;
}

/* Saving */

/* The tables follow, each padded to 8 bytes. */
struct saved_header {
    uint64_t sum; /* of all that follows */
    uint32_t version;
    uint16_t machine;
    uint8_t is_64, big_endian;
    uint64_t entry, debug_shift, code_end;
    uint64_t vaddrs[TABLE_COUNT], sizes[TABLE_COUNT];
};

static struct frame_table *table_of(struct frame_rules *rules, size_t number)
{
    struct frame_table *tables[TABLE_COUNT] = {
        &rules->go,
        &rules->eh_frame.table,
        &rules->eh_frame.header,
        &rules->debug_frame.table,
        &rules->exidx.index,
        &rules->exidx.extra,
    };

    return tables[number];
}

static uint64_t sum_of(struct span saved)
{
    return hash64(saved.data + sizeof(uint64_t), saved.size - sizeof(uint64_t), 0);
}

void frame_rules_save(const struct frame_rules *rules, struct buffer *out)
{
    struct frame_rules copy = *rules;
    struct saved_header header = {
        .version = cache_version,
        .machine = rules->target.arch->machine,
        .is_64 = rules->target.is_64,
        .big_endian = rules->target.big_endian,
        .entry = rules->entry,
        .debug_shift = rules->debug_frame.shift,
        .code_end = rules->exidx.code_end,
    };

    buffer_add(out, &header, sizeof header);
    for (size_t i = 0; i < TABLE_COUNT; i++) {
        const struct frame_table *table = table_of(&copy, i);

        header.vaddrs[i] = table->vaddr;
        header.sizes[i] = table->bytes.size;
        buffer_add(out, table->bytes.data, table->bytes.size);
        buffer_add(out, &(uint64_t){0}, -out->size % 8);
    }

    memcpy(out->data, &header, sizeof header);
    header.sum = sum_of(buffer_span(out));
    memcpy(out->data, &header, sizeof header);
}

struct frame_rules *frame_rules_load(struct span saved)
{
    struct cursor cursor = cursor_over(saved, false);
    struct saved_header header;

    if (!cursor_span(&cursor, sizeof header).data)
        return NULL;

    memcpy(&header, saved.data, sizeof header);
    if (header.version != cache_version || header.sum != sum_of(saved))
        return NULL;

    struct frame_rules *rules = create(
        (struct frame_target){arch_for_machine(header.machine), header.is_64, header.big_endian});

    rules->entry = header.entry;
    rules->debug_frame.shift = header.debug_shift;
    rules->exidx.code_end = header.code_end;

    for (size_t i = 0; i < TABLE_COUNT; i++) {
        *table_of(rules, i) =
            (struct frame_table){header.vaddrs[i], cursor_span(&cursor, header.sizes[i])};
        cursor_align(&cursor, 8);
    }
    return rules;
}
