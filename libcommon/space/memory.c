/* Reading a space's memory, from wherever it has been kept. */
#include <inttypes.h>
#include <unistd.h>

#include "base/sort.h"
#include "space/state.h"

#define MOST_UNCOPIED (1 << 17)
#define READ_SIZE ((size_t)1 << 20)

/* A thread control block lies within this much of the top of its stack. */
#define THREAD_BLOCK_REACH 8192

static size_t copy_start(struct span from, void *bytes, size_t size)
{
    size = MIN_OF(size, from.size);
    if (size)
        memcpy(bytes, from.data, size);
    return size;
}

struct span space_memory_from(struct space *space, uint64_t address)
{
    const struct copied_memory *copies = space->copies.items;
    size_t count = count_keys_up_to(copies, space->copies.count, sizeof *copies, address);
    struct span bytes = {0};

    /* A later copy may lie inside an earlier one. */
    for (size_t i = count; !bytes.size && i > count - MIN_OF(count, 2); i--)
        bytes = span_from(buffer_span(&copies[i - 1].bytes), address - copies[i - 1].address);

    return bytes.size || !space->core ? bytes : core_memory_from(space->core, address);
}

void space_forget_copies(struct space *space)
{
    for (size_t i = 0; i < space->copies.count; i++)
        buffer_deinit(&space->copies.items[i].bytes);
    space->copies.count = 0;

    close_descriptor(&space->snapshot_memory);
    space->snapshot_memory = -1;
}

/* The process has run on since its registers were read, so this may not be what they led to. */
static void note_uncopied(struct space *space, uint64_t address)
{
    const struct mapping *mapping = mapping_table_find(&space->mappings, address);
    uint64_t page = address & -SMALLEST_PAGE;
    size_t count = space->uncopied.count;

    if (space->is_snapshot &&
        (!mapping || (mapping->flags & MAPPING_WRITE && !(mapping->flags & MAPPING_EXECUTE))) &&
        count < MOST_UNCOPIED && (count == 0 || space->uncopied.items[count - 1] != page))
        *ARRAY_PUSH(&space->uncopied) = page;
}

/* Cores and profiles leave out code and constants, which are as the file has them. */
static struct span unwritten_from(struct space *space, uint64_t address)
{
    struct location location;
    struct error ignored;

    if (!space_locate(space, address, &location, &ignored) || !location.has_offset ||
        layout_segment_at(location.object->layout, location.vaddr)->flags & PF_W)
        return (struct span){0};

    const struct elf_file *file = object_runtime_file(location.object);
    struct span bytes = file ? elf_bytes_from(file, location.vaddr) : (struct span){0};

    bytes.size = MIN_OF(bytes.size, location.limit - address);
    return bytes;
}

/* For any source but a core, which may hold only a part. */
static bool read_whole(struct space *space, uint64_t address, void *bytes, size_t size)
{
    if (space->is_snapshot && space->snapshot_memory >= 0)
        return pread(space->snapshot_memory, bytes, size, (off_t)address) == (ssize_t)size;
    if (space->live)
        return live_read_memory(space->live, address, bytes, size);
    return space->source.read && space->source.read(space->source.state, address, bytes, size);
}

static bool read_pieces(struct space *space, uint64_t address, char *bytes, size_t size,
                        bool may_read_files)
{
    for (size_t got; size; address += got, bytes += got, size -= got) {
        got = copy_start(space_memory_from(space, address), bytes, size);

        if (!got && read_whole(space, address, bytes, size)) {
            note_uncopied(space, address);
            return true;
        }
        if (!got && may_read_files)
            got = copy_start(unwritten_from(space, address), bytes, size);
        if (!got)
            return false;
    }
    return true;
}

bool space_read(struct space *space, uint64_t address, void *bytes, size_t size)
{
    return read_pieces(space, address, bytes, size, true);
}

/* A piece at a time, so that a wrong size costs no more memory than the process has. */
bool space_append_source(struct space *space, uint64_t address, uint64_t size, struct buffer *bytes)
{
    for (size_t done = 0, part; done < size; done += part) {
        part = MIN_OF(size - done, READ_SIZE);

        char *room = buffer_room(bytes, done + part) + done;

        if (space->core ? !read_pieces(space, address + done, room, part, false)
                        : !read_whole(space, address + done, room, part))
            return false;
    }

    bytes->size += size;
    return true;
}

bool space_has_guard_below(const struct space *space, const struct mapping *mapping)
{
    const struct mapping *below = mapping_table_find(&space->mappings, mapping->start - 1);

    return below && below->flags & MAPPING_HAS_PERMISSIONS && !(below->flags & MAPPING_READ);
}

bool space_is_thread_stack(struct space *space, uint64_t address)
{
    const struct mapping *mapping = mapping_table_find(&space->mappings, address);
    const struct elf_file *process = space_process_header(space);
    uint8_t top[THREAD_BLOCK_REACH];

    if (!mapping || !process)
        return false;

    /* The kernel puts AT_RANDOM's bytes on the first thread's stack. */
    if (text_is(mapping->name, "[stack]") ||
        (space->core &&
         mapping == space_mapping_at(space, core_auxiliary_value(space->core, AT_RANDOM))))
        return true;

    uint64_t start = mapping->limit - sizeof top;

    if (!space_has_guard_below(space, mapping) || !space_read(space, start, top, sizeof top))
        return false;

    /* A control block has a word that points to itself. */
    for (struct cursor cursor = elf_cursor(process, (struct span){top, sizeof top});
         cursor_left(&cursor);) {
        uint64_t own_address = start + cursor.position;

        if (elf_read_word(process, &cursor) == own_address)
            return true;
    }
    return false;
}

void space_explain_unreadable(struct space *space, uint64_t address, struct error *error)
{
    const struct core *core = space->core;
    const struct dumped_range *range = core ? core_range_at(core, address) : NULL;
    const char *cause = "was not saved";

    if (range && core_file_is_cut(&core->file, range->segment))
        cause = "is past the end of the core, which was cut short; raise ulimit -c, or systemd's "
                "ProcessSizeMax";
    else if ((core || space->live) && !mapping_table_find(&space->mappings, address))
        cause = "is not mapped: the stack is damaged";
    else if (core)
        cause = "was left out of the core; see /proc/PID/coredump_filter";
    else if (space->live)
        cause = "cannot be read";

    error_set(error, 0, "the memory at 0x%" PRIx64 " %s", address, cause);
}
