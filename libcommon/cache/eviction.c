#include "cache/eviction.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/path.h"
#include "base/report.h"
#include "base/sort.h"
#include "cache/cache.h"
#include "index/image.h"

#define DEFAULT_BOUND (UINT64_C(2) << 30)
#define DAY_NS (UINT64_C(86400) * 1000000000)
#define SHORTCUT_LIFE_NS (30 * DAY_NS)

static bool classify(const char *name, struct cache_file *file)
{
    struct text text = text_of(name);
    struct text suffix = text_skip(text, HASH128_HEX_SIZE - 1);

    file->kind = CACHE_LEFTOVER;
    if (text_starts_with(text, FILE_TEMPORARY_PREFIX))
        return true;
    if (!text_parse_hex(text_head(text, 16), &file->name.high) ||
        !text_parse_hex(text_head(text_skip(text, 16), 16), &file->name.low))
        return false;

    if (text_is(suffix, CACHE_ENTRY_SUFFIX))
        file->kind = CACHE_ENTRY;
    else if (text_is(suffix, CACHE_FILE_SUFFIX) || text_is(suffix, CACHE_ID_SUFFIX))
        file->kind = CACHE_RECORD;
    return file->kind != CACHE_LEFTOVER || text_is(suffix, CACHE_LOCK_SUFFIX);
}

bool cache_list(const struct cache *cache, struct cache_listing *listing, struct error *error)
{
    const char *directory = cache->directory;
    DIR *stream = opendir(directory);

    *listing = (struct cache_listing){0};
    if (!stream)
        return errno == ENOENT || FAIL_ERRNO(error, directory);

    for (const struct dirent *entry; (entry = readdir(stream));) {
        struct cache_file file = {0};
        struct stat status;

        if (!classify(entry->d_name, &file) ||
            fstatat(dirfd(stream), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) != 0 ||
            !S_ISREG(status.st_mode))
            continue;

        file.used_ns = file_identity_of(&status).modified_ns;
        file.size = (uint64_t)status.st_size;
        file.path = path_join(directory, entry->d_name);
        *ARRAY_PUSH(listing) = file;
    }

    closedir(stream);
    sort_by_key(listing->items, listing->count, sizeof *listing->items);
    return true;
}

void cache_listing_deinit(struct cache_listing *listing)
{
    for (size_t i = 0; i < listing->count; i++)
        free(listing->items[i].path);
    free(listing->items);
    *listing = (struct cache_listing){0};
}

uint64_t cache_bound(void)
{
    static bool warned;
    const char *setting = getenv("ELFBOX_CACHE_SIZE");
    uint64_t bound;

    if (setting && text_parse_size(text_trim(text_of(setting)), &bound))
        return bound;

    if (setting && *setting && !warned)
        report_warning("ELFBOX_CACHE_SIZE: '%s' is not a size such as 500M; using 2G", setting);
    warned = true;
    return DEFAULT_BOUND;
}

/* A lock or a temporary file is in use for as long as some process has it locked. */
static bool is_abandoned(const struct cache_file *file)
{
    AUTO_CLOSE int descriptor = open(file->path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);

    return descriptor >= 0 && flock(descriptor, LOCK_EX | LOCK_NB) == 0;
}

static bool is_unreadable_entry(const struct cache_file *file)
{
    CLEANUP(mapped_file_deinit) struct mapped_file mapping;
    CLEANUP(image_deinit) struct image image = {0};

    return !cache_map(file->path, false, &mapping) || !image_init_checked(&image, mapping.bytes);
}

static bool leads_nowhere(const struct cache *cache, const struct cache_file *file)
{
    CLEANUP(buffer_deinit) struct buffer payload = {0};
    struct hash128 key;

    if (!cache_read_record(file->path, &key, &payload))
        return true;

    AUTO_FREE char *entry = cache_path(cache, key, CACHE_ENTRY_SUFFIX);

    /* A record with no key only says that a file was seen. */
    return !hash128_equal(key, (struct hash128){0}) && access(entry, F_OK) != 0;
}

static bool is_old_shortcut(const struct cache_file *file)
{
    return text_ends_with(text_of(file->path), CACHE_FILE_SUFFIX) &&
           file->used_ns + SHORTCUT_LIFE_NS < (uint64_t)time(NULL) * 1000000000;
}

struct sweep {
    const struct cache *cache;
    struct cache_listing listing;
    uint64_t total;
    struct eviction_totals removed;
    int failure;
};

static void remove_file(struct sweep *sweep, struct cache_file *file)
{
    if (unlink(file->path) == 0) {
        sweep->removed.entries += file->kind == CACHE_ENTRY;
        sweep->removed.bytes += file->size;
    } else if (errno != ENOENT) {
        sweep->failure = errno;
        return;
    }

    sweep->total -= file->size;
    free(take_pointer(&file->path));
}

/* Opening every file is slow in a large cache, so it is done only when `thorough`, or evicting. */
static bool run_sweep(struct sweep *sweep, uint64_t bound, bool thorough, struct error *error)
{
    struct cache_listing *listing = &sweep->listing;

    if (!cache_list(sweep->cache, listing, error))
        return false;

    struct cache_file *end = listing->items + listing->count;

    for (struct cache_file *file = listing->items; file < end; file++) {
        sweep->total += file->size;

        if (file->kind == CACHE_LEFTOVER ? is_abandoned(file)
            : file->kind == CACHE_RECORD ? is_old_shortcut(file)
                                         : thorough && is_unreadable_entry(file))
            remove_file(sweep, file);
    }

    for (struct cache_file *file = listing->items; file < end && sweep->total > bound; file++) {
        if (file->path && file->kind == CACHE_ENTRY)
            remove_file(sweep, file);
    }

    for (struct cache_file *file = listing->items; file < end; file++) {
        if (file->path && file->kind == CACHE_RECORD &&
            (((thorough || sweep->removed.entries) && leads_nowhere(sweep->cache, file)) ||
             sweep->total > bound))
            remove_file(sweep, file);
    }

    cache_listing_deinit(listing);
    return true;
}

bool eviction_make_room(struct cache *cache, uint64_t size, struct error *error)
{
    /* A run that writes thousands of entries lists the folder only when it may be full. */
    static uint64_t estimate;
    static bool estimated;
    uint64_t bound = cache_bound();

    if (size > bound)
        return FAIL(error, "%" PRIu64 " bytes do not fit ELFBOX_CACHE_SIZE", size);

    if (!estimated || estimate > bound - size) {
        struct sweep sweep = {cache};

        if (!run_sweep(&sweep, bound - size, false, error))
            return false;

        estimate = sweep.total;
        estimated = true;
    }

    estimate += size;
    return true;
}

bool cache_prune(struct cache *cache, uint64_t bound, struct eviction_totals *removed,
                 struct error *error)
{
    struct sweep sweep = {cache};

    if (!run_sweep(&sweep, bound, true, error))
        return false;

    *removed = sweep.removed;
    errno = sweep.failure;
    return sweep.failure == 0 || FAIL_ERRNO(error, cache->directory);
}
