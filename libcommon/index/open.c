/* Opening an index: from the cache where possible, else by building it. */
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/line_reader.h"
#include "base/path.h"
#include "base/report.h"
#include "elf/build_id.h"
#include "index/cache.h"
#include "index/reader.h"
#include "index/shortcut.h"
#include "index/state.h"

/* Below this much debug information, building all of it takes a millisecond or two. */
#define SMALL_SOURCE ((uint64_t)256 << 10)

static const char *keep(struct index *index, struct text text)
{
    return text.data ? arena_copy(&index->storage, text).data : NULL;
}

static bool cache_is_usable(struct error *error)
{
    static bool warned;

    if (cache_directory(error))
        return true;

    if (!warned && error->code != ENOENT)
        report_warning("%s", error->message);
    warned = true;
    return false;
}

struct index *index_create(const struct index_origin *origin, const struct index_options *options)
{
    struct index *index = must_calloc(1, sizeof *index);
    struct index_origin *copy = &index->origin;

    *copy = *origin;
    copy->path = keep(index, text_of(origin->path));
    copy->location = origin->location ? keep(index, text_of(origin->location)) : copy->path;
    copy->object_root = keep(index, text_of(origin->object_root));
    copy->build_id = keep(index, text_of(origin->build_id));
    copy->bytes.data = (const uint8_t *)keep(
        index, (struct text){(const char *)origin->bytes.data, origin->bytes.size});

    index->options = options;
    index->waits_seen = line_reader_waits();

    error_set(&index->not_stored, 0, "not cached");
    index->uses_cache = !options->no_cache && cache_is_usable(&index->not_stored);
    return index;
}

static void drop_image(struct index *index)
{
    image_deinit(&index->image);
    mapped_file_deinit(&index->entry);
    buffer_deinit(&index->built);
}

void index_close(struct index *index)
{
    if (!index)
        return;

    drop_image(index);
    builder_destroy(index->builder);
    index_close(index->companion);
    free(index->layout.segments);
    free(index->layout.sections);
    arena_deinit(&index->storage);
    free(index);
}

void index_close_pointee(struct index **index)
{
    index_close(take_pointer(index));
}

static void report_damage(struct index *index, struct text damage)
{
    if (damage.size && !index->damage_reported)
        report_warning("%s: some debug information cannot be read, and is left out: %.*s",
                       index->origin.path, TEXT_ARGS(damage));
    index->damage_reported |= damage.size > 0;
}

/* Copies out what callers may hold on to. That is done once, so that it outlasts a repair. */
static bool read_facts(struct index *index, const struct image *image)
{
    struct elf_layout layout;
    struct text build_id;
    struct text path;
    struct text damage;

    if (!image_string(image, image->header.build_id, &build_id) ||
        !image_string(image, image->header.path, &path) ||
        !image_string(image, image->header.damage, &damage))
        return false;

    if (!index->layout.sections) {
        if (!reader_layout(image, &layout, &index->storage)) {
            free(layout.segments);
            free(layout.sections);
            return false;
        }

        index->layout = layout;
        index->build_id = keep(index, build_id);
        if (!index->origin.path)
            index->origin.path = index->origin.location =
                keep(index, path.data ? path : text_of(""));
    }

    report_damage(index, damage);
    return true;
}

bool index_map_entry(struct index *index, struct hash128 key)
{
    AUTO_FREE char *path = cache_path(key, CACHE_ENTRY_SUFFIX);
    struct mapped_file entry;
    struct image image;

    if (!cache_map(path, true, &entry))
        return false;

    if (!image_init_checked(&image, entry.bytes) || !hash128_equal(image.header.key, key) ||
        (index->options->whole && !image_check_all(&image)) || !read_facts(index, &image)) {
        report_note("%s: damaged", path);
        image_deinit(&image);
        mapped_file_deinit(&entry);
        return false;
    }

    drop_image(index);
    index->entry = entry;
    index->image = image;
    index->not_stored.message[0] = '\0';
    report_note("%s: from the cache, %s", index->origin.path, path);
    return true;
}

void index_follow_builder(struct index *index)
{
    image_init_trusted(&index->image, writer_image(&index->builder->writer));
    read_facts(index, &index->image);
    report_damage(index, text_of(index->builder->damage.message));
}

/* The builder's work is done: leaves the ways back to the entry, and lets the files go. */
static void retire_builder(struct index *index)
{
    const struct builder *builder = index->builder;
    const struct index_header *header = &index->image.header;

    if (!index->not_stored.message[0]) {
        if (index->has_shortcut)
            shortcut_write(index->shortcut, header->key, &builder->finder,
                           &builder->files.binary->mapping.identity, index->started_ns);
        if (index->build_id)
            shortcut_offer_build_id(index->build_id, header);
    }

    builder_destroy(take_pointer(&index->builder));
}

static bool build_whole(struct index *index, struct hash128 key, struct error *error)
{
    struct builder *builder = index->builder;
    const struct place *location = &builder->files.location;
    AUTO_FREE char *path = path_in_root(location->root, location->path);

    if (!builder_add_all_units(builder, error))
        return false;

    drop_image(index);
    writer_seal(&builder->writer, key, path, builder->damage.message, &index->built);
    image_init_trusted(&index->image, buffer_span(&index->built));
    read_facts(index, &index->image);
    report_note("%s: indexed", index->origin.path);

    /* At once, since clients kill their co-processes. */
    if (index->uses_cache && cache_store_entry(key, buffer_span(&index->built), &index->not_stored))
        index->not_stored.message[0] = '\0';
    return true;
}

bool index_complete(struct index *index, struct error *error)
{
    struct hash128 key = {0};

    if (index->uses_cache && !builder_key(index->builder, &key, error))
        return false;

    bool done = index->uses_cache && index_map_entry(index, key);

    if (!done) {
        int lock = index->uses_cache ? cache_lock(key) : -1;

        done = (lock >= 0 && index_map_entry(index, key)) || build_whole(index, key, error);
        if (lock >= 0)
            cache_unlock(key, lock);
    }

    if (done)
        retire_builder(index);
    return done;
}

static bool check_build_id(const struct index_origin *origin, const char *found,
                           struct error *error)
{
    return !origin->build_id || build_id_matches(origin->build_id, found) ||
           FAIL(error, "%s: has build ID %s, not %s", origin->location, found ? found : "(none)",
                origin->build_id);
}

static void name_shortcut(struct index *index, struct file_identity identity)
{
    const struct index_origin *origin = &index->origin;
    struct shortcut_subject subject = {
        .settings = &index->options->search,
        .object_root = origin->object_root,
        .location = origin->location,
        .identity = identity,
        .part_offset = origin->offset,
        .part_size = origin->size,
        .symbols_only = index->options->symbols_only,
    };

    index->has_shortcut = index->uses_cache && !origin->bytes.data && identity.size > 0;
    if (index->has_shortcut)
        index->shortcut = shortcut_name(&subject);
}

static bool start_builder(struct index *index, struct error *error)
{
    const struct index_origin *origin = &index->origin;
    struct timespec now;

    clock_gettime(CLOCK_REALTIME, &now);
    index->started_ns = (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;

    AUTO_ELF struct elf_file *binary =
        origin->bytes.data ? elf_file_open_span(origin->bytes, origin->path, error)
                           : elf_file_open_part(origin->path, origin->offset, origin->size, error);

    if (!binary || !check_build_id(origin, binary->build_id, error))
        return false;

    name_shortcut(index, binary->mapping.identity);
    index->builder =
        builder_create(take_pointer(&binary), origin->location, &index->options->search,
                       origin->object_root, index->options->symbols_only, error);
    return index->builder != NULL;
}

/* A copy of a known file has a new identity, but is worth hashing. */
static bool may_be_cached(const struct index *index)
{
    const char *build_id = index->builder->files.binary->build_id;
    struct hash128 key;

    return index->uses_cache && (!build_id || shortcut_read_build_id(build_id, ID_FOR_NAMES, &key));
}

static bool open_by_building(struct index *index, bool seen_before, struct error *error)
{
    if (!start_builder(index, error))
        return false;

    const struct source_survey *survey = &index->builder->survey;
    bool worth_storing = seen_before || survey->compressed || !index->has_shortcut;
    struct hash128 key;

    if (index->options->whole || survey->size <= SMALL_SOURCE ||
        (index->uses_cache && worth_storing))
        return index_complete(index, error);

    if (may_be_cached(index) && builder_key(index->builder, &key, error) &&
        index_map_entry(index, key)) {
        retire_builder(index);
        return true;
    }

    /* A file that was just linked may never be asked about again. */
    if (!builder_open_units(index->builder, error))
        return false;

    index_follow_builder(index);
    report_note("%s: indexing only the units that are asked for", index->origin.path);
    if (index->has_shortcut)
        shortcut_write_seen(index->shortcut);
    return true;
}

static enum shortcut_state open_by_shortcut(struct index *index)
{
    CLEANUP(string_list_deinit) struct string_list warnings = {0};
    struct hash128 key;

    if (!index->uses_cache || index->origin.bytes.data || index->options->whole)
        return SHORTCUT_NONE;

    name_shortcut(index, file_identity_at(index->origin.path));
    if (!index->has_shortcut)
        return SHORTCUT_NONE;

    enum shortcut_state state =
        shortcut_read(index->shortcut, &index->options->search, &key, &warnings);

    if (state == SHORTCUT_VALID && !index_map_entry(index, key))
        return SHORTCUT_SEEN;

    for (size_t i = 0; i < warnings.count; i++)
        report_warning("%s", warnings.items[i]);
    return state;
}

struct index *index_open(const struct index_origin *origin, const struct index_options *options,
                         struct error *error)
{
    AUTO_INDEX struct index *index = index_create(origin, options);
    enum shortcut_state state = open_by_shortcut(index);
    bool opened = state == SHORTCUT_VALID ? check_build_id(&index->origin, index->build_id, error)
                                          : open_by_building(index, state == SHORTCUT_SEEN, error);

    return opened ? take_pointer(&index) : NULL;
}

bool index_repair(struct index *index, struct error *error)
{
    struct hash128 key = index->image.header.key;
    size_t symbol_count = index_symbol_count(index);

    if (!index->entry.bytes.data)
        return FAIL(error, "%s: its index is inconsistent; please report this", index->origin.path);

    AUTO_FREE char *path = cache_path(key, CACHE_ENTRY_SUFFIX);

    report_note("%s: damaged; building it again", path);
    unlink(path);
    index->origin.build_id = index->build_id;

    if (!start_builder(index, error)) {
        error_prefix(error, "a damaged cache entry cannot be rebuilt");
        return false;
    }

    /* Where the entry could not be removed, it must not pass for whole again. */
    struct hash128 new_key;

    if (!builder_key(index->builder, &new_key, error) || !build_whole(index, new_key, error))
        return false;

    retire_builder(index);

    bool same_object = hash128_equal(key, new_key) ||
                       (index->build_id && symbol_count == index_symbol_count(index));

    return same_object || FAIL(error, "%s: changed while it was in use", index->origin.path);
}
