#include "process/registry.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/line_reader.h"
#include "base/mapped_file.h"
#include "base/path.h"
#include "elf/build_id.h"
#include "process/zip.h"

/* An index holds a mapping or two and no descriptor; the kernel allows 65,530 mappings. */
#define MOST_OPEN 4096
#define MOST_FOOTPRINT ((size_t)512 << 20)
#define MOST_ENTRIES 50000

/* A co-process looks again for what it did not find, but not for each line. */
#define FAILURE_SECONDS 2.0

struct registry_entry {
    struct index *index;
    char *failure; /* when there is no index */
    int failure_code;
    double failed_at;

    char *path; /* NULL when it was opened by ID */
    struct file_identity identity;
    unsigned waits_seen;
};

void registry_init(struct registry *registry, const struct index_options *options,
                   const struct string_list *search)
{
    *registry = (struct registry){
        .options = options,
        .catalog = {.options = options, .search = search},
    };
}

static void close_all(struct registry *registry)
{
    for (size_t i = 0; registry->entries.items && i < registry->entries.count; i++) {
        index_close(registry->entries.items[i].index);
        free(registry->entries.items[i].failure);
        free(registry->entries.items[i].path);
    }

    text_map_deinit(&registry->positions);
    registry->positions = (struct text_map){0};
    registry->entries.count = registry->open_count = registry->footprint = 0;
    registry->generation++;
}

void registry_deinit(struct registry *registry)
{
    close_all(registry);
    free(registry->entries.items);
    catalog_deinit(&registry->catalog);
    buffer_deinit(&registry->key);
}

static void start_again(struct registry *registry)
{
    if (registry->before_closing)
        registry->before_closing(registry->context);
    close_all(registry);
}

static bool is_out_of_date(struct registry_entry *entry)
{
    if (entry->waits_seen == line_reader_waits())
        return false;
    entry->waits_seen = line_reader_waits();

    if (!entry->path)
        return entry->failure && clock_seconds() > entry->failed_at + FAILURE_SECONDS;

    struct file_identity now = file_identity_at(entry->path);

    return now.inode && !file_identity_equal(&now, &entry->identity);
}

/* The entry for registry->key. One that has neither an index nor a failure is to be filled. */
static struct registry_entry *find_entry(struct registry *registry)
{
    const uint64_t *position = text_map_find(&registry->positions, buffer_text(&registry->key));
    struct registry_entry *entry = position ? &registry->entries.items[*position] : NULL;

    if (entry && !is_out_of_date(entry))
        return entry;

    if ((entry && entry->index) || registry->open_count >= MOST_OPEN ||
        registry->footprint >= MOST_FOOTPRINT || registry->entries.count >= MOST_ENTRIES) {
        start_again(registry);
        entry = NULL;
    }

    if (entry) {
        free(entry->failure);
        free(entry->path);
    } else {
        *text_map_insert(&registry->positions, buffer_text(&registry->key)) =
            registry->entries.count;
        entry = ARRAY_PUSH(&registry->entries);
    }

    *entry = (struct registry_entry){.waits_seen = line_reader_waits()};
    return entry;
}

static bool is_new(const struct registry_entry *entry)
{
    return !entry->index && !entry->failure;
}

static void watch_file(struct registry_entry *entry, const char *path)
{
    entry->path = must_strdup(path);
    entry->identity = file_identity_at(path);
}

static void fill(struct registry *registry, struct registry_entry *entry, struct index *index,
                 const struct error *error)
{
    entry->index = index;
    registry->open_count += index != NULL;
    registry->footprint += index_footprint(index);

    if (!index) {
        entry->failure = must_strdup(error->message);
        entry->failure_code = error->code;
        entry->failed_at = clock_seconds();
        registry->footprint += strlen(error->message) + registry->key.size;
    }
}

static struct index *outcome(const struct registry_entry *entry, bool needs_offsets,
                             struct error *error)
{
    if (!entry->index) {
        error_set(error, entry->failure_code, "%s", entry->failure);
        return NULL;
    }

    if (!needs_offsets || layout_check_offsets(index_layout(entry->index), error))
        return entry->index;

    error_prefix(error, index_path(entry->index));
    return NULL;
}

static void start_key(struct registry *registry, char kind, const char *build_id, const char *path)
{
    registry->key.size = 0;
    buffer_add_char(&registry->key, kind);
    buffer_add_text(&registry->key, build_id_unpadded(build_id));
    buffer_add_char(&registry->key, ' ');
    buffer_add_text(&registry->key, text_of(path));
}

struct index *registry_open(struct registry *registry, const struct index_origin *origin,
                            struct error *error)
{
    start_key(registry, 'o', origin->build_id, origin->path);
    buffer_add(&registry->key, &origin->offset, sizeof origin->offset);
    buffer_add(&registry->key, &origin->bytes.size, sizeof origin->bytes.size);
    buffer_add_text(&registry->key, text_of(origin->location));

    struct registry_entry *entry = find_entry(registry);

    if (is_new(entry)) {
        if (!origin->bytes.data)
            watch_file(entry, origin->path);
        fill(registry, entry, index_open(origin, registry->options, error), error);
    }
    return outcome(entry, false, error);
}

struct index *registry_open_build_id(struct registry *registry, const char *build_id,
                                     bool needs_offsets, struct error *error)
{
    start_key(registry, needs_offsets ? 'I' : 'i', build_id, NULL);

    struct registry_entry *entry = find_entry(registry);

    if (is_new(entry))
        fill(registry, entry, catalog_open(&registry->catalog, build_id, needs_offsets, error),
             error);
    return outcome(entry, needs_offsets, error);
}

static bool find_member(struct index_origin *origin, struct text name, struct error *error)
{
    CLEANUP(mapped_file_deinit) struct mapped_file archive;
    struct zip_reader reader;
    struct zip_member member;

    if (!mapped_file_open(&archive, origin->path, error))
        return false;
    if (!zip_reader_init(&reader, archive.bytes))
        return FAIL(error, "%s: not a zip file", origin->path);

    while (zip_next_elf(&reader, &member)) {
        if (text_equal(member.name, name)) {
            origin->offset = member.offset;
            origin->size = member.size;
            return true;
        }
    }
    return FAIL(error, "%s: holds no uncompressed ELF file %.*s", origin->path, TEXT_ARGS(name));
}

static struct index *open_path(struct registry *registry, struct registry_entry *entry,
                               const char *path, const char *build_id, struct error *error)
{
    const char *root = registry->options->search.root;
    AUTO_FREE char *whole = path_in_root(root, path);
    struct text name = text_of(path);
    bool in_zip = text_find(name, ZIP_SEPARATOR) < name.size && !file_identity_at(whole).inode;
    AUTO_FREE char *outer = text_copy(text_head(name, text_find(name, ZIP_SEPARATOR)));
    AUTO_FREE char *archive = in_zip ? path_in_root(root, outer) : NULL;
    struct index_origin origin = {.path = in_zip ? archive : whole, .build_id = build_id};

    watch_file(entry, origin.path);
    if (in_zip &&
        !find_member(&origin, text_skip(name, strlen(outer) + strlen(ZIP_SEPARATOR)), error))
        return NULL;
    return index_open(&origin, registry->options, error);
}

struct index *registry_open_named(struct registry *registry, const char *path, const char *build_id,
                                  bool needs_offsets, struct error *error)
{
    if (!path)
        return registry_open_build_id(registry, build_id, needs_offsets, error);

    start_key(registry, 'p', build_id, path);

    struct registry_entry *entry = find_entry(registry);

    if (is_new(entry))
        fill(registry, entry, open_path(registry, entry, path, build_id, error), error);

    struct index *index = outcome(entry, needs_offsets, error);

    if (index || !build_id)
        return index;

    struct error by_id = {0};

    index = registry_open_build_id(registry, build_id, needs_offsets, &by_id);
    if (!index)
        registry_explain_both(error, &by_id);
    return index;
}

void registry_explain_both(struct error *by_path, const struct error *by_id)
{
    struct error first = *by_path;

    error_set(by_path, by_id->code, "%s; %s", first.message, by_id->message);
}
