#include "module/packaged.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/path.h"
#include "base/report.h"
#include "elf/build_id.h"
#include "module/state.h"

/* One build in the record of a name. */
struct namesake {
    struct hash128 key;
    const char *build_id, *path;
};

struct namesakes {
    struct namesake *items;
    size_t count, capacity;
    struct buffer record;
};

static void namesakes_deinit(struct namesakes *namesakes)
{
    free(namesakes->items);
    buffer_deinit(&namesakes->record);
}

static char *record_path(const struct cache *cache, const char *kind, struct text subject)
{
    AUTO_FREE char *name =
        must_format("%u packaged %s %.*s", cache_version, kind, TEXT_ARGS(subject));

    return cache_path(cache, hash128(name, strlen(name)), CACHE_ID_SUFFIX);
}

static bool is_cached(const struct cache *cache, struct hash128 key)
{
    AUTO_FREE char *path = cache_path(cache, key, CACHE_ENTRY_SUFFIX);

    return access(path, R_OK) == 0;
}

char *module_entry_path(const struct module *module)
{
    return cache_path(module->cache, module->index->image.header.key, CACHE_ENTRY_SUFFIX);
}

/* By build ID */

static bool read_lines_record(const struct module *module, struct hash128 *key)
{
    CLEANUP(buffer_deinit) struct buffer payload = {0};
    AUTO_FREE char *path =
        record_path(module->cache, "lines", build_id_unpadded(module_build_id(module)));

    return cache_read_record(path, key, &payload) && is_cached(module->cache, *key);
}

static void remember_lines(const struct module *module)
{
    AUTO_FREE char *path =
        record_path(module->cache, "lines", build_id_unpadded(module_build_id(module)));
    struct hash128 key;

    if (module_is_complete(module) || !read_lines_record(module, &key))
        cache_write_record(module->cache, path, module->index->image.header.key, (struct span){0});
}

/* prelink moves a binary and keeps its ID. */
static bool has_the_same_code(const struct elf_layout *ours, const struct elf_layout *theirs)
{
    const struct elf_section *our_text = layout_find_section(ours, ".text");
    const struct elf_section *their_text = layout_find_section(theirs, ".text");

    return !our_text || !their_text ||
           (our_text->vaddr == their_text->vaddr && our_text->size == their_text->size);
}

struct module *module_with_packaged_lines(struct module *module)
{
    struct hash128 key;

    if (!module || !module->cache || !module_build_id(module) || module_has_lines(module) ||
        module->context->settings.symbols_only || !read_lines_record(module, &key))
        return module;

    AUTO_MODULE struct module *names = module_create(module->context, &module->origin);

    if (!module_map_entry(names, key) ||
        !has_the_same_code(module_layout(module), module_layout(names)))
        return module;

    names->runtime = module;
    return take_pointer(&names);
}

/* By name */

static void read_namesakes(const struct cache *cache, const char *name, struct namesakes *namesakes)
{
    AUTO_FREE char *path = record_path(cache, "name", text_of(name));
    struct hash128 newest;

    if (!cache_read_record(path, &newest, &namesakes->record))
        return;

    for (struct cursor cursor = cursor_over(buffer_span(&namesakes->record), false);
         cursor_left(&cursor);) {
        struct namesake namesake;

        namesake.key.high = cursor_u64(&cursor);
        namesake.key.low = cursor_u64(&cursor);
        namesake.build_id = cursor_string(&cursor).data;
        namesake.path = cursor_string(&cursor).data;
        if (!cursor.failed && is_cached(cache, namesake.key))
            *ARRAY_PUSH(namesakes) = namesake;
    }
}

static void add_namesake(struct buffer *record, const struct namesake *namesake)
{
    uint64_t key[] = {htole64(namesake->key.high), htole64(namesake->key.low)};

    buffer_add(record, key, sizeof key);
    buffer_add(record, namesake->build_id, strlen(namesake->build_id) + 1);
    buffer_add(record, namesake->path, strlen(namesake->path) + 1);
}

static void remember_name(struct cache *cache, const char *name, const struct namesake *added)
{
    CLEANUP(namesakes_deinit) struct namesakes known = {0};
    CLEANUP(buffer_deinit) struct buffer record = {0};
    AUTO_FREE char *path = record_path(cache, "name", text_of(name));

    read_namesakes(cache, name, &known);
    for (size_t i = 0; i < known.count; i++) {
        if (!build_id_matches(known.items[i].build_id, added->build_id))
            add_namesake(&record, &known.items[i]);
    }

    add_namesake(&record, added);
    cache_write_record(cache, path, added->key, buffer_span(&record));
}

void module_remember_packaged(const struct module *module, const char *path, const char *soname)
{
    struct namesake added = {module->index->image.header.key, module_build_id(module), path};

    if (module_has_lines(module))
        remember_lines(module);
    if (path)
        remember_name(module->cache, path_name(path), &added);
    if (path && soname && strcmp(soname, path_name(path)) != 0)
        remember_name(module->cache, soname, &added);
}

/* Since /usr was merged, /usr/lib and /lib are one folder. */
static bool lie_in_one_folder(const char *one, const char *other)
{
    struct text folders[] = {{one, (size_t)(path_name(one) - one)},
                             {other, (size_t)(path_name(other) - other)}};

    text_take_prefix(&folders[0], "/usr");
    text_take_prefix(&folders[1], "/usr");
    return text_equal(folders[0], folders[1]);
}

static void prefer_same_folder(struct namesakes *namesakes, const char *path)
{
    size_t kept = 0;

    for (size_t i = 0; i < namesakes->count; i++) {
        if (lie_in_one_folder(namesakes->items[i].path, path))
            namesakes->items[kept++] = namesakes->items[i];
    }
    if (kept)
        namesakes->count = kept;
}

struct module *module_open_packaged(struct context *context, const char *path, bool needs_offsets,
                                    struct error *error)
{
    CLEANUP(namesakes_deinit) struct namesakes found = {0};
    const struct cache *cache = cache_if_usable(context);

    if (cache)
        read_namesakes(cache, path_name(path), &found);
    prefer_same_folder(&found, path);

    if (found.count > 1)
        error_set(error, EEXIST,
                  "%s: the cache has %zu builds of this name, such as %s and %s; add only the one "
                  "that ran, to another ELFBOX_CACHE",
                  path, found.count, found.items[0].build_id, found.items[1].build_id);
    if (found.count != 1)
        return NULL;

    struct module *module =
        module_open_build_id(context, found.items[0].build_id, needs_offsets, error);

    if (module && !module->name_was_doubted) {
        report_warning("%s: chosen by its name alone; it must be the build that ran",
                       module_path(module));
        module->name_was_doubted = true;
    }
    return module;
}
