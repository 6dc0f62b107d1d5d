#include "locate/listing.h"

#include <errno.h>
#include <stdlib.h>

#include "archive/zip.h"
#include "base/clock.h"
#include "base/path.h"
#include "base/report.h"
#include "base/tree.h"
#include "cache/cache.h"
#include "elf/build_id.h"
#include "elf/debug_sections.h"
#include "elf/notes.h"
#include "locate/place.h"

/* A co-process reads a folder again for an ID that it lacks, but spends little of its time so. */
#define FRESH_SECONDS 1.0
#define FRESH_TIMES_THE_COST 20

#define SAVED_SIZE (offsetof(struct listed_file, kind) + sizeof(enum listed_kind))

struct scan {
    const struct listing *listing;
    struct text_map first_by_path; /* in the listing's old contents: positions plus one */
    struct listing_contents found;
    size_t opened;
};

static void contents_deinit(struct listing_contents *contents)
{
    free(contents->items);
    text_map_deinit(&contents->last_by_id);
    text_map_deinit(&contents->first_by_name);
    arena_deinit(&contents->strings);
    *contents = (struct listing_contents){0};
}

void listing_deinit(struct listing *listing)
{
    contents_deinit(&listing->contents);
    free(listing->folder);
}

static void add_file(struct listing_contents *contents, struct listed_file file)
{
    file.path = arena_copy(&contents->strings, text_of(file.path)).data;
    file.build_id = arena_copy(&contents->strings, text_of(file.build_id)).data;
    file.same_id = file.same_name = 0;

    if (file.build_id[0]) {
        uint64_t *last = text_map_insert(&contents->last_by_id, build_id_unpadded(file.build_id));

        file.same_id = *last;
        *last = contents->count + 1;
    }
    *ARRAY_PUSH(contents) = file;
}

/* Only a folder of the user's is asked for names. A zip's members go by their IDs. */
static void link_names(struct listing_contents *contents)
{
    for (size_t i = contents->count; i-- > 0;) {
        struct listed_file *file = &contents->items[i];

        if (!file->size) {
            uint64_t *first =
                text_map_insert(&contents->first_by_name, text_of(path_name(file->path)));

            file->same_name = *first;
            *first = i + 1;
        }
    }
}

void listing_matches_deinit(struct listing_matches *files)
{
    free(files->items);
}

void listing_find(const struct listing *listing, const char *build_id, const char *name,
                  struct listing_matches *files)
{
    const struct listing_contents *all = &listing->contents;
    const uint64_t *by_id =
        build_id ? text_map_find(&all->last_by_id, build_id_unpadded(build_id)) : NULL;
    const uint64_t *by_name = name ? text_map_find(&all->first_by_name, text_of(name)) : NULL;

    for (size_t next = by_id ? *by_id : 0; next; next = all->items[next - 1].same_id)
        *ARRAY_PUSH(files) = &all->items[next - 1];

    for (size_t next = by_name ? *by_name : 0; next; next = all->items[next - 1].same_name) {
        if (!build_id || !all->items[next - 1].build_id[0])
            *ARRAY_PUSH(files) = &all->items[next - 1];
    }
}

/* NULL when there is no cache. */
static char *record_path(const struct listing *listing)
{
    const struct cache *cache = cache_if_usable(listing->context);

    if (!cache)
        return NULL;

    AUTO_FREE char *real = realpath(listing->folder, NULL);
    AUTO_FREE char *name =
        must_format("listing %d %s %s", listing->is_system, listing->folder, real ? real : "");

    return cache_path(cache, hash128(name, strlen(name)), CACHE_FILE_RECORD);
}

static void remember(const struct listing *listing)
{
    AUTO_FREE char *path = record_path(listing);
    CLEANUP(buffer_deinit) struct buffer record = {0};

    for (size_t i = 0; path && i < listing->contents.count; i++) {
        const struct listed_file *file = &listing->contents.items[i];

        buffer_add(&record, file, SAVED_SIZE);
        buffer_add(&record, file->path, strlen(file->path) + 1);
        buffer_add(&record, file->build_id, strlen(file->build_id) + 1);
    }

    if (path)
        cache_write_record(cache_if_usable(listing->context), path, (struct hash128){0},
                           buffer_span(&record));
}

void listing_recall(struct listing *listing)
{
    AUTO_FREE char *path = listing->recalled ? NULL : record_path(listing);
    CLEANUP(buffer_deinit) struct buffer record = {0};
    struct hash128 no_key;

    listing->recalled = true;
    if (!path || !cache_read_record(path, &no_key, &record))
        return;

    for (struct cursor cursor = cursor_over(buffer_span(&record), false); cursor_left(&cursor);) {
        struct span saved = cursor_span(&cursor, SAVED_SIZE);
        struct listed_file file = {.path = cursor_string(&cursor).data};

        file.build_id = cursor_string(&cursor).data;
        if (saved.data && !cursor.failed) {
            memcpy(&file, saved.data, SAVED_SIZE);
            add_file(&listing->contents, file);
        }
    }
}

static enum listed_kind kind_of(const struct elf_file *elf)
{
    if (elf->truncated || elf->layout.type == ET_CORE)
        return LISTED_OTHER;
    if (elf->debug_only)
        return LISTED_DEBUG_FILE;
    if (elf_has_dwarf(elf))
        return LISTED_DWARF;
    return layout_find_section(&elf->layout, ".symtab") ? LISTED_SYMBOLS : LISTED_STRIPPED;
}

static uint64_t code_shift_of(const struct elf_layout *layout)
{
    for (size_t i = 0; i < layout->segment_count; i++) {
        if (layout->segments[i].type == PT_LOAD && layout->segments[i].flags & PF_X)
            return layout->segments[i].vaddr - layout->segments[i].offset;
    }
    return 0;
}

static void add_elf(struct scan *scan, struct listed_file file, const struct elf_file *elf)
{
    file.kind = elf ? kind_of(elf) : LISTED_OTHER;

    /* What an altlink would carry is the build ID, but for DWARF 5's supplementary files. */
    AUTO_FREE char *id =
        file.kind == LISTED_OTHER ? NULL : build_id_of_bytes(elf_alt_identity(elf));

    file.build_id = id ? id : "";
    file.code_shift = elf ? code_shift_of(&elf->layout) : 0;
    add_file(&scan->found, file);
}

static void add_zip_members(struct scan *scan, struct listed_file file)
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

static bool copy_if_unchanged(struct scan *scan, const struct listed_file *file)
{
    const struct listing_contents *old = &scan->listing->contents;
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
    static const char *const endings[] = {".py",   ".pyc",  ".pm",  ".rb", ".js",
                                          ".json", ".yaml", ".h",   ".go", ".a",
                                          ".o",    ".html", ".txt", ".gz", NULL};

    return text_ends_with_any(text_of(path), endings) || strstr(path, SYSTEM_DEBUG_DIRECTORY "/");
}

static void visit_file(void *context, const char *path)
{
    struct scan *scan = context;
    bool is_system = scan->listing->is_system;
    struct stat status;
    struct error error;

    if ((is_system && is_never_mapped(path)) || stat(path, &status) != 0 ||
        !S_ISREG(status.st_mode) ||
        (is_system && !(status.st_mode & S_IXUSR) && !strstr(path_name(path), ".so")))
        return;

    struct listed_file file = {.path = path, .identity = file_identity_of(&status)};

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

    if (scan->listing->is_system)
        report_note("%s", error->message);
    else
        report_warning("%s", error->message);
}

void listing_refresh(struct listing *listing)
{
    if (listing->fresh_until > 0 &&
        (listing->epoch == listing->context->epoch || clock_seconds() < listing->fresh_until))
        return;

    double started = clock_seconds();
    struct scan scan = {.listing = listing};
    struct tree_visitor visitor = {&scan, visit_file, listing->is_system ? NULL : visit_file,
                                   note_unreadable};

    listing_recall(listing);
    for (size_t i = listing->contents.count; i > 0; i--)
        *text_map_insert(&scan.first_by_path, text_of(listing->contents.items[i - 1].path)) = i;

    if (path_is_directory(listing->folder))
        tree_walk(listing->folder, &visitor);
    else
        visit_file(&scan, listing->folder);

    bool changed = scan.opened || scan.found.count != listing->contents.count;

    report_progress_end();
    report_note("%s: searched; %zu files were new", listing->folder, scan.opened);
    text_map_deinit(&scan.first_by_path);
    contents_deinit(&listing->contents);
    listing->contents = scan.found;
    if (!listing->is_system)
        link_names(&listing->contents);
    if (changed)
        remember(listing);

    double now = clock_seconds();

    listing->fresh_until = now + MAX_OF(FRESH_SECONDS, FRESH_TIMES_THE_COST * (now - started));
    listing->epoch = listing->context->epoch;
}
