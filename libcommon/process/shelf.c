#include "process/shelf.h"

#include <errno.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/line_reader.h"
#include "base/path.h"
#include "base/report.h"
#include "base/tree.h"
#include "debuginfo/search.h"
#include "debuginfo/sections.h"
#include "elf/build_id.h"
#include "index/cache.h"
#include "process/zip.h"

/* A co-process reads a folder again for an ID that it lacks, but spends little of its time so. */
#define FRESH_SECONDS 1.0
#define FRESH_TIMES_THE_COST 20

/* Part of a record's name: change it with the record's layout. */
#define RECORD_FORMAT "shelf 1"

struct scan {
    const struct shelf *shelf;
    struct text_map first_by_path; /* in the shelf's old contents: positions plus one */
    struct shelf_contents found;
    size_t opened;
};

static void contents_deinit(struct shelf_contents *contents)
{
    free(contents->items);
    text_map_deinit(&contents->last_by_id);
    arena_deinit(&contents->strings);
    *contents = (struct shelf_contents){0};
}

void shelf_deinit(struct shelf *shelf)
{
    contents_deinit(&shelf->contents);
    free(shelf->folder);
}

static void add_file(struct shelf_contents *contents, struct shelved_file file)
{
    file.path = arena_copy(&contents->strings, text_of(file.path)).data;
    file.build_id = arena_copy(&contents->strings, text_of(file.build_id)).data;
    file.same_id = 0;

    if (file.kind != SHELVED_OTHER) {
        uint64_t *last = text_map_insert(&contents->last_by_id, build_id_unpadded(file.build_id));

        file.same_id = *last;
        *last = contents->count + 1;
    }
    *ARRAY_PUSH(contents) = file;
}

const struct shelved_file *shelf_find(const struct shelf *shelf, const char *build_id,
                                      const struct shelved_file *previous)
{
    const uint64_t *last = text_map_find(&shelf->contents.last_by_id, build_id_unpadded(build_id));
    size_t position = previous ? previous->same_id : last ? *last : 0;

    return position ? &shelf->contents.items[position - 1] : NULL;
}

/* NULL when there is no cache. */
static char *record_path(const struct shelf *shelf)
{
    struct error ignored;

    if (!shelf->uses_cache || !cache_directory(&ignored))
        return NULL;

    AUTO_FREE char *real = realpath(shelf->folder, NULL);
    AUTO_FREE char *name =
        must_format(RECORD_FORMAT " %d %s %s", shelf->is_system, shelf->folder, real ? real : "");

    return cache_path(hash128(name, strlen(name)), CACHE_FILE_SUFFIX);
}

static void remember(const struct shelf *shelf)
{
    AUTO_FREE char *path = record_path(shelf);
    CLEANUP(buffer_deinit) struct buffer record = {0};

    for (size_t i = 0; path && i < shelf->contents.count; i++) {
        const struct shelved_file *file = &shelf->contents.items[i];
        uint64_t numbers[] = {htole64(file->offset), htole64(file->size), htole64(file->kind)};

        buffer_add(&record, file->path, strlen(file->path) + 1);
        buffer_add(&record, file->build_id, strlen(file->build_id) + 1);
        buffer_add(&record, numbers, sizeof numbers);
        buffer_add(&record, &file->identity, sizeof file->identity);
    }

    if (path)
        cache_write_record(path, (struct hash128){0}, buffer_span(&record));
}

void shelf_recall(struct shelf *shelf)
{
    AUTO_FREE char *path = shelf->recalled ? NULL : record_path(shelf);
    CLEANUP(buffer_deinit) struct buffer record = {0};
    struct hash128 no_key;

    shelf->recalled = true;
    if (!path || !cache_read_record(path, &no_key, &record))
        return;

    for (struct cursor cursor = cursor_over(buffer_span(&record), false); cursor_left(&cursor);) {
        struct shelved_file file = {.path = cursor_string(&cursor).data};

        file.build_id = cursor_string(&cursor).data;
        file.offset = cursor_u64(&cursor);
        file.size = cursor_u64(&cursor);
        file.kind = (enum shelved_kind)cursor_u64(&cursor);

        struct span identity = cursor_span(&cursor, sizeof file.identity);

        if (identity.data && !cursor.failed) {
            memcpy(&file.identity, identity.data, sizeof file.identity);
            add_file(&shelf->contents, file);
        }
    }
}

static enum shelved_kind kind_of(const struct elf_file *elf)
{
    if (!elf->build_id || elf->truncated || elf->layout.type == ET_CORE)
        return SHELVED_OTHER;
    if (elf->debug_only)
        return SHELVED_DEBUG_FILE;
    if (elf_has_dwarf(elf))
        return SHELVED_DWARF;
    return layout_find_section(&elf->layout, ".symtab") ? SHELVED_SYMBOLS : SHELVED_STRIPPED;
}

static void add_elf(struct scan *scan, struct shelved_file file, const struct elf_file *elf)
{
    file.kind = elf ? kind_of(elf) : SHELVED_OTHER;
    file.build_id = file.kind == SHELVED_OTHER ? "" : elf->build_id;
    add_file(&scan->found, file);
}

static void add_zip_members(struct scan *scan, struct shelved_file file)
{
    CLEANUP(mapped_file_deinit) struct mapped_file archive;
    struct zip_reader reader;
    struct zip_member member;
    struct error ignored;

    if (!mapped_file_open(&archive, file.path, &ignored) ||
        !span_starts_with(archive.bytes, "PK", 2) || !zip_reader_init(&reader, archive.bytes))
        return;

    while (zip_next_elf(&reader, &member)) {
        AUTO_ELF struct elf_file *elf = elf_file_open_span(
            span_part(archive.bytes, member.offset, member.size), file.path, &ignored);

        file.offset = member.offset;
        file.size = member.size;
        add_elf(scan, file, elf);
    }
}

static bool copy_if_unchanged(struct scan *scan, const struct shelved_file *file)
{
    const struct shelf_contents *old = &scan->shelf->contents;
    const uint64_t *first = text_map_find(&scan->first_by_path, text_of(file->path));

    if (!first || !file_identity_equal(&old->items[*first - 1].identity, &file->identity))
        return false;

    for (size_t i = *first - 1; i < old->count && strcmp(old->items[i].path, file->path) == 0; i++)
        add_file(&scan->found, old->items[i]);
    return true;
}

/* These are most of the files under /usr/lib, and passing them by name saves a stat each. */
static bool is_never_mapped(const char *path)
{
    static const char *const endings[] = {".py", ".pyc", ".pm", ".rb", ".js",   ".json", ".yaml",
                                          ".h",  ".go",  ".a",  ".o",  ".html", ".txt",  ".gz"};
    const char *ending = strrchr(path_name(path), '.');

    for (size_t i = 0; ending && i < COUNT_OF(endings); i++) {
        if (strcmp(ending, endings[i]) == 0)
            return true;
    }
    return strstr(path, SYSTEM_DEBUG_DIRECTORY "/");
}

static void visit_file(void *context, const char *path)
{
    struct scan *scan = context;
    bool is_system = scan->shelf->is_system;
    struct stat status;
    struct error error;

    if ((is_system && is_never_mapped(path)) || stat(path, &status) != 0 ||
        !S_ISREG(status.st_mode) ||
        (is_system && !(status.st_mode & S_IXUSR) && !strstr(path_name(path), ".so")))
        return;

    struct shelved_file file = {.path = path, .identity = file_identity_of(&status)};

    if (copy_if_unchanged(scan, &file))
        return;

    AUTO_ELF struct elf_file *elf = elf_file_open(path, &error);

    report_progress("looking for build IDs; files read:", ++scan->opened, 0);

    /* One that cannot be read now may be readable next time. */
    if (elf || error.code == ENOEXEC)
        add_elf(scan, file, elf);
    else
        report_note("%s", error.message);

    if (!elf && error.code == ENOEXEC && !is_system)
        add_zip_members(scan, file);
}

static void note_unreadable(void *context, const struct error *error)
{
    const struct scan *scan = context;

    if (scan->shelf->is_system)
        report_note("%s", error->message);
    else
        report_warning("%s", error->message);
}

bool shelf_refresh(struct shelf *shelf)
{
    if (shelf->fresh_until > 0 &&
        (shelf->waits_seen == line_reader_waits() || clock_seconds() < shelf->fresh_until))
        return false;

    double started = clock_seconds();
    struct scan scan = {.shelf = shelf};
    struct tree_visitor visitor = {&scan, visit_file, shelf->is_system ? NULL : visit_file,
                                   note_unreadable};

    shelf_recall(shelf);
    for (size_t i = shelf->contents.count; i > 0; i--)
        *text_map_insert(&scan.first_by_path, text_of(shelf->contents.items[i - 1].path)) = i;

    if (path_is_directory(shelf->folder))
        tree_walk(shelf->folder, &visitor);
    else
        visit_file(&scan, shelf->folder);

    bool changed = scan.opened || scan.found.count != shelf->contents.count;

    report_progress_end();
    report_note("%s: searched; %zu files were new", shelf->folder, scan.opened);
    text_map_deinit(&scan.first_by_path);
    contents_deinit(&shelf->contents);
    shelf->contents = scan.found;
    if (changed)
        remember(shelf);

    double now = clock_seconds();

    shelf->fresh_until = now + MAX_OF(FRESH_SECONDS, FRESH_TIMES_THE_COST * (now - started));
    shelf->waits_seen = line_reader_waits();
    return true;
}
