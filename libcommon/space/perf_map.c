#include "space/perf_map.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/path.h"
#include "base/report.h"

/* The newest entries are searched one by one, so that a growing map is not sorted again each time.
 */
#define MOST_UNSORTED 128

#define LARGEST_MAP (UINT64_C(2) << 30)
#define CLOCK_SLACK_NS UINT64_C(2000000000)

struct perf_map_entry {
    uint64_t start, size;
    struct text name;
};

static void forget_entries(struct perf_map *map)
{
    free(map->entries.items);
    free(map->steps.items);
    arena_deinit(&map->names);
    *map = (struct perf_map){.path = map->path, .facts = map->facts, .refused = map->refused};
}

void perf_map_deinit(struct perf_map *map)
{
    forget_entries(map);
    free(take_pointer(&map->path));
}

static void sort_entries(struct perf_map *map)
{
    struct range_list ranges = {0};

    for (size_t i = 0; i < map->entries.count; i++) {
        const struct perf_map_entry *entry = &map->entries.items[i];

        *ARRAY_PUSH(&ranges) =
            (struct range){entry->start, entry->start + entry->size, i, (uint32_t)i + 1};
    }

    steps_from_ranges(&map->steps, &ranges);
    map->entries_in_steps = map->entries.count;
    free(ranges.items);
}

static void add_line(struct perf_map *map, struct text line)
{
    struct perf_map_entry entry;

    if (!text_parse_hex(text_take_word(&line), &entry.start) ||
        !text_parse_hex(text_take_word(&line), &entry.size) ||
        entry.start + entry.size <= entry.start || text_trim(line).size == 0)
        return;

    entry.name = arena_copy(&map->names, text_trim(line));
    *ARRAY_PUSH(&map->entries) = entry;
}

bool perf_map_read_saved(struct perf_map *map, struct line_reader *reader, struct error *error)
{
    struct line line;

    while (line_reader_next(reader, &line)) {
        if (!line.overlong)
            add_line(map, line.text);
    }

    sort_entries(map);
    return line_reader_check(reader, error) &&
           (map->entries.count || FAIL(error, "%s: has no line of START SIZE NAME", reader->name));
}

uint64_t perf_map_add_lines(struct perf_map *map, struct line_reader *reader)
{
    uint64_t size = 0;
    struct line line;

    while (size < LARGEST_MAP && line_reader_next(reader, &line) &&
           (line.overlong || text_ends_with(line.raw, "\n"))) {
        size += line.raw.size;
        if (!line.overlong)
            add_line(map, line.text);
    }

    if (map->entries.count - map->entries_in_steps > MOST_UNSORTED)
        sort_entries(map);
    return size;
}

/* Anyone may write in /tmp, and so could give a process's code any names. */
static bool check_trust(const struct perf_map *map, const char *path, const struct stat *status,
                        struct error *error)
{
    unsigned owner = status->st_uid;
    struct stat link;

    if (lstat(path, &link) != 0 || link.st_ino != status->st_ino || S_ISLNK(link.st_mode))
        return FAIL(error, "%s: is a symbolic link", path);
    if (owner != 0 && owner != geteuid() && owner != map->facts.real_user &&
        owner != map->facts.effective_user)
        return map->facts.own_pid
                   ? FAIL(error, "%s: belongs to user %u, but the process to user %u", path, owner,
                          map->facts.effective_user)
                   : FAIL(error, "%s: belongs to another user", path);
    if (file_identity_of(status).modified_ns + CLOCK_SLACK_NS < map->facts.started_ns)
        return FAIL(error, "%s: is older than the process", path);
    if ((uint64_t)status->st_size > LARGEST_MAP)
        return FAIL(error, "%s: larger than the limit of 2 GiB", path);
    return true;
}

static bool read_additions(struct perf_map *map, const char *path, struct error *error)
{
    struct stat status;
    AUTO_CLOSE int descriptor = file_open_regular(path, &status, error);

    if (descriptor < 0)
        return error->code == ENOENT;
    if (!check_trust(map, path, &status, error))
        return false;

    if (status.st_ino != map->inode || (uint64_t)status.st_size < map->bytes_read)
        forget_entries(map);
    map->inode = status.st_ino;

    CLEANUP(line_reader_deinit) struct line_reader reader;

    line_reader_init(&reader, descriptor, path);
    reader.encoding = ENCODING_BYTES;
    lseek(descriptor, (off_t)map->bytes_read, SEEK_SET);
    map->bytes_read += perf_map_add_lines(map, &reader);
    return line_reader_check(&reader, error);
}

void perf_map_note_process(struct perf_map *map, const struct live_process *process)
{
    if (live_read_facts(process, &map->facts) && !map->path)
        map->path = must_format("/tmp/perf-%u.map", map->facts.own_pid);
}

void perf_map_follow(struct perf_map *map, const struct live_process *process)
{
    struct error error;

    /* It may have changed its user since. */
    perf_map_note_process(map, process);
    if (!map->path)
        return;

    AUTO_FREE char *folder = path_in_root(process->root, "/tmp");
    AUTO_FREE char *path = path_join(folder, path_name(map->path));

    if (read_additions(map, path, &error))
        return;

    if (!map->refused)
        report_warning("%s; not used", error.message);
    map->refused = true;
    forget_entries(map);
}

static bool read_named(struct perf_map *map, const char *given)
{
    const char *name = path_name(map->path);
    AUTO_FREE char *path = path_is_directory(given) ? path_join(given, name) : must_strdup(given);
    CLEANUP(line_reader_deinit) struct line_reader reader;
    struct error error;

    if (!line_reader_open_regular(&reader, path, &error) || strcmp(path_name(path), name) != 0)
        return false;
    if (!perf_map_read_saved(map, &reader, &error))
        report_warning("%s", error.message);
    return true;
}

void perf_map_read_left_by(struct perf_map *map, const struct settings *settings, uint32_t pid)
{
    struct error error;

    map->path = must_format("/tmp/perf-%u.map", pid);
    for (size_t i = 0; i < settings->search.count; i++) {
        if (read_named(map, settings->search.items[i]))
            return;
    }

    AUTO_FREE char *folder = path_in_root(settings->root, "/tmp");
    AUTO_FREE char *path = path_join(folder, path_name(map->path));

    if (!read_additions(map, path, &error)) {
        report_warning("%s; not used, unless it is given by --search", error.message);
        forget_entries(map);
    }
}

bool perf_map_find(const struct perf_map *map, uint64_t address, struct index_symbol *symbol)
{
    const struct perf_map_entry *entries = map->entries.items;
    size_t number = map->entries.count;

    while (number > map->entries_in_steps &&
           address - entries[number - 1].start >= entries[number - 1].size)
        number--;

    if (number == map->entries_in_steps)
        number = steps_value_at(&map->steps, address);
    if (number == 0)
        return false;

    const struct perf_map_entry *entry = &entries[number - 1];

    *symbol = (struct index_symbol){
        .name = entry->name, .vaddr = entry->start, .size = entry->size, .type = SYMBOL_FUNCTION};
    return true;
}
