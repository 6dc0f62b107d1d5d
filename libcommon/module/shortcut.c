#include "module/shortcut.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/report.h"
#include "elf/build_id.h"
#include "locate/store.h"
#include "module/state.h"

static void add_string(struct buffer *out, const char *string)
{
    buffer_add_text(out, text_of(string));
    buffer_add_char(out, '\0');
}

void shortcut_name(struct module *module, struct file_identity identity)
{
    free(take_pointer(&module->shortcut_path));
    if (!module->cache || identity.size == 0)
        return;

    const struct module_origin *origin = &module->origin;
    const struct settings *settings = &module->context->settings;
    CLEANUP(buffer_deinit) struct buffer all = {0};
    CLEANUP(place_list_deinit) struct place_list places = {0};
    AUTO_FREE char *store = store_directory();
    AUTO_FREE char *downloads = fetch_cache_directory();

    place_list_add_file(&places, module->context, origin->object_root, origin->location);

    uint64_t numbers[] = {cache_version,
                          origin->offset,
                          origin->size,
                          settings->symbols_only,
                          settings->variant,
                          places.count,
                          settings->debug_dirs.count};
    const char *paths[] = {origin->object_root, settings->root, settings->dwp,
                           downloads,           store,          getenv("HOME")};

    buffer_add(&all, &identity, sizeof identity);
    buffer_add(&all, numbers, sizeof numbers);
    for (size_t i = 0; i < COUNT_OF(paths); i++)
        add_string(&all, paths[i]);
    for (size_t i = 0; i < places.count; i++) {
        add_string(&all, places.items[i].root);
        add_string(&all, places.items[i].path);
    }
    for (size_t i = 0; i < settings->debug_dirs.count; i++)
        add_string(&all, settings->debug_dirs.items[i]);
    for (size_t i = 0; i < settings->search.count; i++)
        add_string(&all, settings->search.items[i]);
    module->shortcut_path =
        cache_path(module->cache, hash128(all.data, all.size), CACHE_FILE_RECORD);
}

enum shortcut_state shortcut_follow(struct module *module)
{
    CLEANUP(search_deinit)
    struct search search = {module->context, .must_not_wait = module->origin.must_not_wait};
    CLEANUP(buffer_deinit) struct buffer steps = {0};
    struct hash128 key;

    if (!module->context->settings.whole && !module->origin.bytes.data)
        shortcut_name(module, file_identity_at(module->origin.path));
    if (!module->shortcut_path || !cache_read_record(module->shortcut_path, &key, &steps))
        return SHORTCUT_NONE;
    if (hash128_equal(key, (struct hash128){0}) ||
        !search_log_still_holds(&search, buffer_span(&steps)) || !module_map_entry(module, key))
        return SHORTCUT_SEEN;

    for (size_t i = 0; i < search.log.warnings.count; i++)
        report_warning("%s", search.log.warnings.items[i]);
    return SHORTCUT_VALID;
}

void shortcut_write(const struct module *module, struct cache *cache, const struct hash128 *key)
{
    struct search_log *log = &module->builder->search.log;

    if (!module->shortcut_path)
        return;

    search_log_depend_on(log, &module->builder->files.binary->mapping.identity);
    if (key && !log->unrepeatable && log->settled_ns <= module->started_ns)
        cache_write_record(cache, module->shortcut_path, *key, buffer_span(&log->steps));
    else
        cache_write_record(cache, module->shortcut_path, (struct hash128){0}, (struct span){0});
}

static char *id_record_path(const struct cache *cache, const char *build_id, uint64_t variant,
                            enum id_purpose purpose)
{
    AUTO_FREE char *name = must_format("%u %u %u %.*s", cache_version, (unsigned)variant, purpose,
                                       TEXT_ARGS(build_id_unpadded(build_id)));

    return cache_path(cache, hash128(name, strlen(name)), CACHE_ID_RECORD);
}

/* How rich the entry is that a record leads to, or 0 when it leads to none. */
static unsigned read_id_record(const struct cache *cache, const char *path, struct hash128 *key)
{
    CLEANUP(buffer_deinit) struct buffer payload = {0};

    if (!cache_read_record(path, key, &payload) || payload.size != 1)
        return 0;

    AUTO_FREE char *entry = cache_path(cache, *key, CACHE_INDEX);

    return access(entry, R_OK) == 0 ? (uint8_t)payload.data[0] : 0;
}

bool shortcut_read_build_id(const struct cache *cache, const char *build_id, uint64_t variant,
                            enum id_purpose purpose, struct hash128 *key)
{
    AUTO_FREE char *path = id_record_path(cache, build_id, variant, purpose);

    return read_id_record(cache, path, key) != 0;
}

static uint8_t richness(uint32_t flags)
{
    return (uint8_t)(1 | (flags & INDEX_FROM_RUNTIME_FILE ? 2 : 0) |
                     (flags & INDEX_HAS_SYMTAB ? 4 : 0) | (flags & INDEX_COMPLETE ? 8 : 0) |
                     (flags & INDEX_HAS_LINES ? 16 : 0));
}

static void offer(struct cache *cache, const char *build_id, enum id_purpose purpose,
                  const struct index_header *header)
{
    AUTO_FREE char *path = id_record_path(cache, build_id, header->variant, purpose);
    uint8_t offered = richness(header->flags);
    struct hash128 key;
    unsigned held = read_id_record(cache, path, &key);

    if (offered > held || (offered == held && !hash128_equal(key, header->key)))
        cache_write_record(cache, path, header->key, (struct span){&offered, 1});
}

void shortcut_offer_build_id(struct cache *cache, const char *build_id,
                             const struct index_header *header)
{
    offer(cache, build_id, ID_FOR_NAMES, header);
    if (!(header->flags & INDEX_OFFSETS_REWRITTEN))
        offer(cache, build_id, ID_FOR_OFFSETS, header);
}

void shortcut_forget_build_id(const struct cache *cache, const char *build_id)
{
    for (unsigned variant = 0; variant < VARIANT_SETS; variant++) {
        for (enum id_purpose purpose = ID_FOR_NAMES; purpose <= ID_FOR_OFFSETS; purpose++) {
            AUTO_FREE char *path = id_record_path(cache, build_id, variant, purpose);
            struct hash128 key;
            AUTO_FREE char *entry =
                read_id_record(cache, path, &key) ? cache_path(cache, key, CACHE_INDEX) : NULL;

            if (entry)
                unlink(entry);
        }
    }
}
