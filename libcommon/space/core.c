#include "space/core.h"

#include <signal.h>
#include <stdlib.h>

#include "base/report.h"
#include "base/sort.h"
#include "elf/notes.h"

/* Places in struct elf_prstatus. */
#define STATUS_SIGNAL 12
#define STATUS_ID_32 24
#define STATUS_ID_64 32
#define STATUS_REGISTERS_32 72
#define STATUS_REGISTERS_64 112

struct dumped_range {
    uint64_t start, limit;
    unsigned flags;
    struct span bytes;
};

static void read_thread(const struct elf_file *elf, struct span status, struct thread_list *threads)
{
    struct cursor cursor = elf_cursor(elf, status);
    struct thread thread = {0};

    /* x32 has 64-bit registers in a 32-bit file. */
    size_t register_size = elf->layout.machine == EM_X86_64 ? 8 : elf_word_size(elf);

    cursor_seek(&cursor, STATUS_SIGNAL);
    thread.signal = cursor_u16(&cursor);
    cursor_seek(&cursor, elf->is_64 ? STATUS_ID_64 : STATUS_ID_32);
    thread.id = cursor_u32(&cursor);
    cursor_seek(&cursor, elf->is_64 ? STATUS_REGISTERS_64 : STATUS_REGISTERS_32);

    /* The killed thread is written first, and its signal is copied to all. gcore stops them. */
    if (threads->count || thread.signal == SIGSTOP)
        thread.signal = 0;
    if (elf->arch->machine &&
        registers_read(&thread.registers, elf->arch->core_registers, cursor, register_size))
        *ARRAY_PUSH(threads) = thread;
}

static uint64_t find_vdso(const struct elf_file *elf)
{
    struct cursor cursor = elf_cursor(elf, elf_find_note(elf, "CORE", NT_AUXV));

    while (cursor_left(&cursor)) {
        uint64_t type = elf_read_word(elf, &cursor);
        uint64_t value = elf_read_word(elf, &cursor);

        if (type == AT_SYSINFO_EHDR)
            return value;
    }
    return 0;
}

static void read_segments(struct core *core, struct thread_list *threads)
{
    const struct elf_file *elf = core->elf;
    uint64_t notes_left = elf->bytes.size; /* so that segments cannot repeat one another's */
    bool cut_short = false;

    for (size_t i = 0; i < elf->layout.segment_count; i++) {
        const struct elf_segment *segment = &elf->layout.segments[i];
        struct span bytes = span_from(elf->bytes, segment->offset);
        uint64_t limit = segment->vaddr + segment->memory_size;
        struct note note;

        cut_short |= bytes.size < segment->file_size;
        bytes.size = MIN_OF(bytes.size, segment->file_size);

        if (segment->type == PT_LOAD && segment->vaddr < limit)
            *ARRAY_PUSH(&core->memory) = (struct dumped_range){
                segment->vaddr, limit,
                MAPPING_HAS_PERMISSIONS | (segment->flags & (PF_R | PF_W | PF_X)), bytes};

        if (segment->type != PT_NOTE || bytes.size > notes_left)
            continue;

        notes_left -= bytes.size;
        for (struct cursor cursor = elf_cursor(elf, bytes); note_next(&cursor, 4, &note);) {
            if (note.type == NT_PRSTATUS && text_is(note.owner, "CORE"))
                read_thread(elf, note.description, threads);
        }
    }

    sort_by_key(core->memory.items, core->memory.count, sizeof *core->memory.items);
    if (cut_short)
        report_warning("%s: truncated, so some build IDs may be missing; see ulimit -c", elf->path);
}

static const struct dumped_range *range_at(const struct core *core, uint64_t address)
{
    const struct dumped_range *ranges = core->memory.items;
    size_t count = count_keys_up_to(ranges, core->memory.count, sizeof *ranges, address);

    return count && address < ranges[count - 1].limit ? &ranges[count - 1] : NULL;
}

/* gcore leaves unmodified text out of its segments, so those mappings have no permissions. */
static bool read_files(const struct core *core, struct mapping_list *mappings, struct error *error)
{
    const struct elf_file *elf = core->elf;
    struct cursor names = elf_cursor(elf, elf_find_note(elf, "CORE", NT_FILE));
    uint64_t count = elf_read_word(elf, &names);
    uint64_t page_size = elf_read_word(elf, &names);
    struct cursor ranges = names;

    if (!names.bytes.data)
        return FAIL(error, "%s",
                    elf->truncated ? "truncated before its list of mapped files"
                                   : "has no list of mapped files (NT_FILE)");

    cursor_skip(&names, MIN_OF(count, names.bytes.size) * 3 * elf_word_size(elf));

    for (uint64_t i = 0; i < count; i++) {
        struct mapping mapping = {.name = cursor_string(&names)};

        mapping.start = elf_read_word(elf, &ranges);
        mapping.limit = elf_read_word(elf, &ranges);
        mapping.offset = elf_read_word(elf, &ranges) * page_size;
        if (names.failed || mapping.start >= mapping.limit)
            return FAIL(error, "its list of mapped files is damaged");

        const struct dumped_range *range = range_at(core, mapping.start);

        mapping.flags = range ? range->flags : 0;
        mapping_list_add(mappings, mapping);
    }
    return mapping_list_sort(mappings, error);
}

static bool add_anonymous(const struct core *core, struct mapping_list *mappings,
                          struct error *error)
{
    uint64_t vdso = find_vdso(core->elf);
    size_t file_count = mappings->count;

    for (size_t i = 0; i < core->memory.count; i++) {
        const struct dumped_range *range = &core->memory.items[i];
        struct mapping_list files = {mappings->items, file_count};
        struct text name = text_of(vdso && range->start == vdso ? VDSO_NAME : "");

        if (!mapping_list_find(&files, range->start))
            mapping_list_add(mappings, (struct mapping){range->start, range->limit, 0, range->flags,
                                                        .name = name});
    }
    return mapping_list_sort(mappings, error);
}

bool core_init(struct core *core, struct elf_file *elf, struct mapping_list *mappings,
               struct thread_list *threads, struct error *error)
{
    *core = (struct core){.elf = elf};

    if (elf->layout.type != ET_CORE)
        return FAIL(error, "%s: not a core dump", elf->path);

    read_segments(core, threads);
    if (read_files(core, mappings, error) && add_anonymous(core, mappings, error))
        return elf_file_check_unchanged(elf, error);

    error_prefix(error, elf->path);
    return false;
}

void core_deinit(struct core *core)
{
    elf_file_close(core->elf);
    free(core->memory.items);
    *core = (struct core){0};
}

struct span core_memory_from(const struct core *core, uint64_t address)
{
    const struct dumped_range *range = range_at(core, address);

    return range ? span_from(range->bytes, address - range->start) : (struct span){0};
}
