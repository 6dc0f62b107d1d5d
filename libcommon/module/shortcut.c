#include "module/shortcut.h"

#include <stdlib.h>
#include <unistd.h>

#include "elf/build_id.h"
#include "locate/store.h"

static void add_string(struct buffer *out, const char *string)
{
    buffer_add_text(out, text_of(string));
    buffer_add_char(out, '\0');
}

struct hash128 shortcut_name(const struct context *context, const struct module_origin *origin,
                             struct file_identity identity)
{
    const struct settings *settings = &context->settings;
    CLEANUP(buffer_deinit) struct buffer all = {0};
    CLEANUP(place_list_deinit) struct place_list places = {0};
    AUTO_FREE char *store = store_directory();
    AUTO_FREE char *downloads = fetch_cache_directory();

    place_list_add_file(&places, context, origin->object_root, origin->location);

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
    return hash128(all.data, all.size);
}

enum shortcut_state shortcut_read(struct search *search, const struct cache *cache,
                                  struct hash128 name, struct hash128 *key)
{
    AUTO_FREE char *path = cache_path(cache, name, CACHE_FILE_SUFFIX);
    CLEANUP(buffer_deinit) struct buffer payload = {0};

    if (!cache_read_record(path, key, &payload))
        return SHORTCUT_NONE;

    return !hash128_equal(*key, (struct hash128){0}) &&
                   search_log_still_holds(search, buffer_span(&payload))
               ? SHORTCUT_VALID
               : SHORTCUT_SEEN;
}

void shortcut_write(struct cache *cache, struct hash128 name, struct hash128 key,
                    const struct search_log *log, uint64_t started_ns)
{
    AUTO_FREE char *path = cache_path(cache, name, CACHE_FILE_SUFFIX);

    if (log && !log->unrepeatable && log->settled_ns <= started_ns)
        cache_write_record(cache, path, key, buffer_span(&log->steps));
    else
        cache_write_record(cache, path, (struct hash128){0}, (struct span){0});
}

static char *id_record_path(const struct cache *cache, const char *build_id, uint64_t variant,
                            enum id_purpose purpose)
{
    AUTO_FREE char *name = must_format("%u %u %u %.*s", cache_version, (unsigned)variant, purpose,
                                       TEXT_ARGS(build_id_unpadded(build_id)));

    return cache_path(cache, hash128(name, strlen(name)), CACHE_ID_SUFFIX);
}

/* How rich the entry is that a record leads to, or 0 when it leads to none. */
static unsigned read_id_record(const struct cache *cache, const char *path, struct hash128 *key)
{
    CLEANUP(buffer_deinit) struct buffer payload = {0};

    if (!cache_read_record(path, key, &payload) || payload.size != 1)
        return 0;

    AUTO_FREE char *entry = cache_path(cache, *key, CACHE_ENTRY_SUFFIX);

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
            AUTO_FREE char *entry = read_id_record(cache, path, &key)
                                        ? cache_path(cache, key, CACHE_ENTRY_SUFFIX)
                                        : NULL;

            if (entry)
                unlink(entry);
        }
    }
}
