#include "index/shortcut.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/path.h"
#include "debuginfo/fetch.h"
#include "elf/build_id.h"
#include "index/cache.h"

/* A file written again within one tick of its file system's clock keeps its times. */
#define FINE_TICK_NS UINT64_C(20000000)
#define COARSE_TICK_NS UINT64_C(2000000000)

static void add_number(struct buffer *out, uint64_t number)
{
    number = htole64(number);
    buffer_add(out, &number, sizeof number);
}

static void add_string(struct buffer *out, const char *string)
{
    buffer_add_text(out, text_of(string));
    buffer_add_char(out, '\0');
}

struct hash128 shortcut_name(const struct shortcut_subject *subject)
{
    const struct search_settings *settings = subject->settings;
    CLEANUP(buffer_deinit) struct buffer all = {0};
    AUTO_FREE char *real_location = realpath(subject->location, NULL);
    AUTO_FREE char *downloads = fetch_cache_directory();

    add_number(&all, index_builder_version);
    buffer_add(&all, &subject->identity, sizeof subject->identity);
    add_number(&all, subject->part_offset);
    add_number(&all, subject->part_size);
    add_number(&all, subject->symbols_only);
    add_string(&all, real_location ? real_location : subject->location);
    add_string(&all, subject->object_root);
    add_string(&all, settings->root);
    add_string(&all, downloads);

    for (size_t i = 0; i < settings->debug_dirs.count; i++)
        add_string(&all, settings->debug_dirs.items[i]);
    return hash128(all.data, all.size);
}

static bool probe_still_holds(struct cursor *cursor)
{
    struct text root = cursor_string(cursor);
    struct text name = cursor_string(cursor);
    struct span recorded = cursor_span(cursor, sizeof(struct file_identity));

    if (cursor->failed)
        return false;

    AUTO_FREE char *path = path_in_root(root.size ? root.data : NULL, name.data);
    struct file_identity now = file_identity_at(path);

    return memcmp(&now, recorded.data, sizeof now) == 0;
}

enum shortcut_state shortcut_read(struct hash128 name, const struct search_settings *settings,
                                  struct hash128 *key, struct string_list *warnings)
{
    AUTO_FREE char *path = cache_path(name, CACHE_FILE_SUFFIX);
    CLEANUP(buffer_deinit) struct buffer payload = {0};

    if (!cache_read_record(path, key, &payload))
        return SHORTCUT_NONE;

    struct cursor cursor = cursor_over(buffer_span(&payload), false);
    bool wanted_fetch = cursor_u64(&cursor);

    if (cursor.failed || (wanted_fetch && fetch_is_enabled(settings)))
        return SHORTCUT_SEEN;

    for (uint64_t left = cursor_u64(&cursor); left; left--) {
        if (!probe_still_holds(&cursor))
            return SHORTCUT_SEEN;
    }

    for (struct text warning; (warning = cursor_string(&cursor)).data;)
        string_list_add(warnings, warning.data);
    return SHORTCUT_VALID;
}

static bool is_settled(const struct file_identity *identity, uint64_t started_ns)
{
    uint64_t tick = identity->changed_ns % 1000000000 ? FINE_TICK_NS : COARSE_TICK_NS;

    return identity->changed_ns + tick <= started_ns;
}

void shortcut_write(struct hash128 name, struct hash128 key, const struct finder *finder,
                    const struct file_identity *identity, uint64_t started_ns)
{
    AUTO_FREE char *path = cache_path(name, CACHE_FILE_SUFFIX);
    CLEANUP(buffer_deinit) struct buffer payload = {0};
    bool reliable = is_settled(identity, started_ns) && !finder->unrepeatable;

    add_number(&payload, finder->wanted_fetch);
    add_number(&payload, finder->probes.count);

    for (size_t i = 0; i < finder->probes.count; i++) {
        const struct probe *probe = &finder->probes.items[i];

        add_string(&payload, probe->place.root);
        add_string(&payload, probe->place.path);
        buffer_add(&payload, &probe->found, sizeof probe->found);
        reliable &= probe->found.size == 0 || is_settled(&probe->found, started_ns);
    }

    for (size_t i = 0; i < finder->warnings.count; i++)
        add_string(&payload, finder->warnings.items[i]);

    if (reliable)
        cache_write_record(path, key, buffer_span(&payload));
    else
        shortcut_write_seen(name);
}

void shortcut_write_seen(struct hash128 name)
{
    AUTO_FREE char *path = cache_path(name, CACHE_FILE_SUFFIX);

    cache_write_record(path, (struct hash128){0}, (struct span){0});
}

static char *id_record_path(const char *build_id, enum id_purpose purpose)
{
    AUTO_FREE char *name = must_format("%u %u %.*s", index_builder_version, purpose,
                                       TEXT_ARGS(build_id_unpadded(build_id)));

    return cache_path(hash128(name, strlen(name)), CACHE_ID_SUFFIX);
}

/* How rich the entry is that a record leads to, or 0 when it leads to none. */
static unsigned read_id_record(const char *path, struct hash128 *key)
{
    CLEANUP(buffer_deinit) struct buffer payload = {0};

    if (!cache_read_record(path, key, &payload) || payload.size != 1)
        return 0;

    AUTO_FREE char *entry = cache_path(*key, CACHE_ENTRY_SUFFIX);

    return access(entry, R_OK) == 0 ? (uint8_t)payload.data[0] : 0;
}

bool shortcut_read_build_id(const char *build_id, enum id_purpose purpose, struct hash128 *key)
{
    AUTO_FREE char *path = id_record_path(build_id, purpose);

    return read_id_record(path, key) != 0;
}

static uint8_t richness(uint32_t flags)
{
    return (uint8_t)(1 | (flags & INDEX_FROM_RUNTIME_FILE ? 2 : 0) |
                     (flags & INDEX_HAS_SYMTAB ? 4 : 0) | (flags & INDEX_COMPLETE ? 8 : 0) |
                     (flags & INDEX_HAS_LINES ? 16 : 0));
}

static void offer(const char *build_id, enum id_purpose purpose, const struct index_header *header)
{
    AUTO_FREE char *path = id_record_path(build_id, purpose);
    uint8_t offered = richness(header->flags);
    struct hash128 key;
    unsigned held = read_id_record(path, &key);

    if (offered > held || (offered == held && !hash128_equal(key, header->key)))
        cache_write_record(path, header->key, (struct span){&offered, 1});
}

void shortcut_offer_build_id(const char *build_id, const struct index_header *header)
{
    offer(build_id, ID_FOR_NAMES, header);
    if (!(header->flags & INDEX_OFFSETS_REWRITTEN))
        offer(build_id, ID_FOR_OFFSETS, header);
}
