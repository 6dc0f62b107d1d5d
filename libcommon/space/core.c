#include "space/core.h"

#include <signal.h>
#include <stdio.h>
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

/* struct elf_prpsinfo ends alike everywhere: four IDs, the name, and the command. */
#define INFO_IDS_SIZE 16
#define INFO_NAME_SIZE 16
#define INFO_COMMAND_SIZE 80

static void read_thread(const struct elf_file *elf, struct span status, struct thread_list *threads)
{
    struct cursor cursor = elf_cursor(elf, status);
    struct thread thread = {0};

    cursor_seek(&cursor, STATUS_SIGNAL);
    thread.signal = cursor_u16(&cursor);
    cursor_seek(&cursor, elf->is_64 ? STATUS_ID_64 : STATUS_ID_32);
    thread.id = cursor_u32(&cursor);
    cursor_seek(&cursor, elf->is_64 ? STATUS_REGISTERS_64 : STATUS_REGISTERS_32);

    if (thread_read_registers(&thread, elf, NT_PRSTATUS, span_from(status, cursor.position)))
        *ARRAY_PUSH(threads) = thread;
}

/*
 * The kernel writes the killed thread first, and gives its signal to every thread. qemu may do
 * neither. gcore gives every thread SIGSTOP.
 */
static void put_killed_thread_first(struct thread_list *threads)
{
    bool is_found = false;

    for (size_t i = 0; i < threads->count; i++) {
        struct thread thread = threads->items[i];

        threads->items[i].signal = 0;
        if (is_found || !thread.signal || thread.signal == SIGSTOP)
            continue;

        memmove(threads->items + 1, threads->items, i * sizeof thread);
        threads->items[0] = thread;
        is_found = true;
    }
}

static char *copy_padded(struct span bytes)
{
    struct text text = span_padded_string(bytes);

    return text_trim(text).size ? text_copy(text_trim(text)) : NULL;
}

static void read_process(struct core *core, struct span info)
{
    struct cursor cursor =
        elf_cursor(core->file.header,
                   span_from(info, info.size - INFO_IDS_SIZE - INFO_NAME_SIZE - INFO_COMMAND_SIZE));

    if (!cursor.bytes.data || core->pid || core->name || core->command)
        return;

    core->pid = cursor_u32(&cursor);
    cursor_seek(&cursor, INFO_IDS_SIZE);
    core->name = copy_padded(cursor_span(&cursor, INFO_NAME_SIZE));
    core->command = copy_padded(cursor_span(&cursor, INFO_COMMAND_SIZE));
}

static void read_notes(struct core *core, struct span notes, struct thread_list *threads)
{
    const struct elf_file *elf = core->file.header;
    struct note note;

    for (struct cursor cursor = elf_cursor(elf, notes); note_next(&cursor, 4, &note);) {
        if (text_is(note.owner, "LINUX") && threads->count && note.type > NT_FPREGSET)
            thread_read_registers(&threads->items[threads->count - 1], elf, note.type,
                                  note.description);
        if (!text_is(note.owner, "CORE"))
            continue;

        if (note.type == NT_PRSTATUS)
            read_thread(elf, note.description, threads);
        else if (note.type == NT_FPREGSET && threads->count)
            thread_read_registers(&threads->items[threads->count - 1], elf, note.type,
                                  note.description);
        else if (note.type == NT_PRPSINFO)
            read_process(core, note.description);
        else if (note.type == NT_SIGINFO && threads->count <= 1)
            core->signal_info = note.description;
        else if (note.type == NT_AUXV)
            core->auxiliary_vector = note.description;
        else if (note.type == NT_FILE)
            core->mapped_files = note.description;
    }
}

/* Returns true when the core is cut short. */
static bool read_segments(struct core *core, struct thread_list *threads)
{
    uint64_t notes_left = core->file.mapping.bytes.size; /* so that none can repeat another's */
    bool is_cut = false;

    for (size_t i = 0; i < core->file.segments.count; i++) {
        const struct elf_segment *segment = &core->file.segments.items[i];
        uint64_t limit = segment->vaddr + segment->memory_size;
        struct span notes =
            segment->type == PT_NOTE ? core_file_bytes(&core->file, i, 0) : (struct span){0};

        is_cut |= core_file_is_cut(&core->file, i);
        if (segment->type == PT_LOAD && segment->vaddr < limit)
            *ARRAY_PUSH(&core->memory) = (struct dumped_range){
                segment->vaddr, limit,
                MAPPING_HAS_PERMISSIONS | (segment->flags & (PF_R | PF_W | PF_X)), i};

        if (notes.size <= notes_left) {
            notes_left -= notes.size;
            read_notes(core, notes, threads);
        }
    }

    sort_by_key(core->memory.items, core->memory.count, sizeof *core->memory.items);
    return is_cut || core->file.segments.count == 0;
}

uint64_t core_auxiliary_value(const struct core *core, uint64_t type)
{
    const struct elf_file *elf = core->file.header;

    for (struct cursor cursor = elf_cursor(elf, core->auxiliary_vector); cursor_left(&cursor);) {
        uint64_t found = elf_read_word(elf, &cursor);
        uint64_t value = elf_read_word(elf, &cursor);

        if (found == type)
            return value;
    }
    return 0;
}

const struct dumped_range *core_range_at(const struct core *core, uint64_t address)
{
    const struct dumped_range *range =
        last_key_up_to(core->memory.items, core->memory.count, sizeof *range, address);

    return range && address < range->limit ? range : NULL;
}

/* gcore leaves unmodified text out of its segments, so those mappings have no permissions. */
static bool read_files(const struct core *core, struct mapping_table *mappings, struct error *error)
{
    const struct elf_file *elf = core->file.header;
    struct cursor names = elf_cursor(elf, core->mapped_files);
    uint64_t count = elf_read_word(elf, &names);
    uint64_t page_size = elf_read_word(elf, &names);
    struct cursor ranges = names;

    cursor_skip(&names, MIN_OF(count, names.bytes.size) * 3 * elf_word_size(elf));

    for (uint64_t i = 0; i < count; i++) {
        struct mapping mapping = {.name = cursor_string(&names)};

        mapping.start = elf_read_word(elf, &ranges);
        mapping.limit = elf_read_word(elf, &ranges);
        mapping.offset = elf_read_word(elf, &ranges) * page_size;
        if (names.failed || mapping.start >= mapping.limit)
            return FAIL(error, "its list of mapped files is damaged");

        const struct dumped_range *range = core_range_at(core, mapping.start);

        mapping.flags = range ? range->flags : 0;
        if (!mapping_table_add_apart(mappings, mapping, error))
            return false;
    }
    return true;
}

static bool add_anonymous(const struct core *core, struct mapping_table *mappings,
                          struct error *error)
{
    uint64_t vdso = core_auxiliary_value(core, AT_SYSINFO_EHDR);
    CLEANUP(mapping_table_deinit) struct mapping_table files = mapping_table_copy(mappings);

    for (size_t i = 0; i < core->memory.count; i++) {
        const struct dumped_range *range = &core->memory.items[i];
        struct text name = text_of(vdso && range->start == vdso ? VDSO_NAME : "");
        struct mapping mapping = {range->start, range->limit, 0, range->flags, .name = name};

        if (!mapping_table_find(&files, range->start) &&
            !mapping_table_add_apart(mappings, mapping, error))
            return false;
    }
    return true;
}

bool core_open(struct core *core, struct context *context, const char *path, const char *executable,
               struct mapping_table *mappings, struct thread_list *threads, struct error *error)
{
    *core = (struct core){0};
    if (!core_file_open(&core->file, path, error))
        return false;

    const char *name = core->file.header->path;
    bool is_cut = read_segments(core, threads);

    put_killed_thread_first(threads);
    if (is_cut && !core->mapped_files.data && threads->count == 0)
        return FAIL(error, "%s: truncated before its list of mapped files; see ulimit -c", name);
    if (is_cut)
        report_warning("%s: truncated, so some stacks and build IDs may be missing; see ulimit -c",
                       name);

    if ((core->mapped_files.data && !read_files(core, mappings, error)) ||
        !add_anonymous(core, mappings, error)) {
        error_prefix(error, name);
        return false;
    }

    if (!core->mapped_files.data)
        core_add_loaded_objects(core, context, executable, mappings);

    /* The name is the first thread's. */
    for (size_t i = 0; core->name && i < threads->count; i++) {
        if (threads->items[i].id == core->pid)
            snprintf(threads->items[i].name, sizeof threads->items[i].name, "%s", core->name);
    }

    return core->file.is_unpacked || !mapped_file_changed(&core->file.mapping, path) ||
           FAIL(error, "%s: changed while it was being read", name);
}

void core_deinit(struct core *core)
{
    core_file_deinit(&core->file);
    free(core->memory.items);
    free(core->name);
    free(core->command);
    *core = (struct core){0};
}

struct span core_memory_from(struct core *core, uint64_t address)
{
    const struct dumped_range *range = core_range_at(core, address);
    struct span bytes = range ? core_file_bytes(&core->file, range->segment, address - range->start)
                              : (struct span){0};

    bytes.size = range ? MIN_OF(bytes.size, range->limit - address) : 0;
    return bytes;
}
