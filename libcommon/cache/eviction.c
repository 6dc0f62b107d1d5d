#include "cache/eviction.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/map.h"
#include "base/path.h"
#include "base/sort.h"

#define DAY UINT64_C(86400)
#define NS_PER_SECOND 1000000000
#define FILE_RECORD_LIFE (30 * DAY)
#define LONGEST_USAGE_WAIT 5.0
#define USAGE_POLL_US 500

static bool is_entry(const struct cache_file *file)
{
    return file->kind < CACHE_FILE_RECORD;
}

static bool is_leftover(const struct cache_file *file)
{
    return file->kind >= CACHE_LOCK;
}

static bool classify(const char *name, struct cache_file *file)
{
    struct text text = text_of(name);
    struct text suffix = text_skip(text, HASH128_HEX_SIZE - 1);

    file->kind = CACHE_TEMPORARY;
    if (text_starts_with(text, FILE_TEMPORARY_PREFIX))
        return true;
    if (!text_parse_hex(text_head(text, 16), &file->name.high) ||
        !text_parse_hex(text_head(text_skip(text, 16), 16), &file->name.low))
        return false;

    for (file->kind = 0; file->kind < CACHE_TEMPORARY; file->kind++) {
        if (text_is(suffix, cache_suffixes[file->kind]))
            return true;
    }
    return false;
}

/* Some file systems count a new file's blocks only when they have written it out. */
static uint64_t size_on_disk(const struct stat *status)
{
    return MAX_OF((uint64_t)status->st_blocks * 512, (uint64_t)status->st_size);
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
        file.size_on_disk = size_on_disk(&status);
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

/* Sweeping */

/* A lock or a temporary file is in use for as long as some process has it locked. */
static bool is_abandoned(const struct cache_file *file)
{
    AUTO_CLOSE int descriptor = open(file->path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK);

    return descriptor >= 0 && flock(descriptor, LOCK_EX | LOCK_NB) == 0;
}

static bool is_usable_entry(const struct cache_file *file, cache_entry_test *is_usable)
{
    CLEANUP(mapped_file_deinit) struct mapped_file mapping;

    return cache_map(file->path, false, &mapping) && is_usable(file->kind, mapping.bytes);
}

static bool is_rubbish(const struct cache_file *file, cache_entry_test *is_usable)
{
    if (is_leftover(file))
        return is_abandoned(file);
    if (is_entry(file))
        return is_usable && !is_usable_entry(file, is_usable);
    return file->kind == CACHE_FILE_RECORD &&
           file->used_ns / NS_PER_SECOND + FILE_RECORD_LIFE < (uint64_t)time(NULL);
}

struct sweep {
    uint64_t bound;
    uint64_t goal;               /* at most the bound */
    cache_entry_test *is_usable; /* NULL to take every entry on trust */

    uint64_t total;
    struct eviction_totals removed;
    int failure;
};

static void remove_file(struct sweep *sweep, struct cache_file *file)
{
    if (unlink(file->path) == 0) {
        sweep->removed.entries += is_entry(file);
        sweep->removed.bytes += file->size_on_disk;
    } else if (errno != ENOENT) {
        sweep->failure = errno;
        return;
    }

    sweep->total -= file->size_on_disk;
    free(take_pointer(&file->path));
}

/* Chains each entry to the records that lead to it. There is one for each file of a listing. */
struct link {
    size_t next; /* a place in the listing, from 1; or 0 */
    bool follows_entry;
};

/* Removes the records that lead nowhere. One with no key stands alone. */
static void link_records(struct sweep *sweep, struct cache_listing *listing, struct link *links)
{
    CLEANUP(number_map_deinit) struct number_map entries = {0};

    for (size_t i = 0; i < listing->count; i++) {
        if (listing->items[i].path && is_entry(&listing->items[i]))
            number_map_put(&entries, listing->items[i].name.low, i + 1);
    }

    for (size_t i = 0; i < listing->count; i++) {
        struct cache_file *file = &listing->items[i];
        CLEANUP(buffer_deinit) struct buffer payload = {0};
        struct hash128 key;

        if (!file->path || is_entry(file) || is_leftover(file))
            continue;

        bool readable = cache_read_record(file->path, &key, &payload);

        if (readable && hash128_equal(key, (struct hash128){0}))
            continue;

        size_t entry = readable ? number_map_get(&entries, key.low) : 0;

        if (entry) {
            links[i] = (struct link){links[entry - 1].next, true};
            links[entry - 1].next = i + 1;
        } else {
            remove_file(sweep, file);
        }
    }
}

static void evict(struct sweep *sweep, struct cache_listing *listing)
{
    AUTO_FREE struct link *links = must_calloc(listing->count + 1, sizeof *links);
    size_t newest_entry = 0;

    link_records(sweep, listing, links);

    for (size_t i = 0; i < listing->count; i++) {
        if (is_entry(&listing->items[i]))
            newest_entry = i;
    }

    for (size_t i = 0; i < listing->count; i++) {
        const struct cache_file *file = &listing->items[i];

        /* An entry that nearly fills the cache must outlast its own writing. */
        if (sweep->total <= (i < newest_entry ? sweep->goal : sweep->bound))
            break;
        if (!file->path || links[i].follows_entry || is_leftover(file))
            continue;

        for (size_t place = i + 1; place; place = links[place - 1].next)
            remove_file(sweep, &listing->items[place - 1]);
    }
}

static bool run_sweep(const struct cache *cache, struct sweep *sweep, struct error *error)
{
    CLEANUP(cache_listing_deinit) struct cache_listing listing;

    if (!cache_list(cache, &listing, error))
        return false;

    for (size_t i = 0; i < listing.count; i++) {
        sweep->total += listing.items[i].size_on_disk;
        if (is_rubbish(&listing.items[i], sweep->is_usable))
            remove_file(sweep, &listing.items[i]);
    }

    /* This opens every record, which is slow in a large cache. */
    if (sweep->is_usable || sweep->total > sweep->goal)
        evict(sweep, &listing);
    return true;
}

/* The running total */

static uint64_t usage_sum(const struct cache_usage *usage)
{
    return hash64(usage, offsetof(struct cache_usage, sum), 0);
}

void eviction_forget_usage(const struct cache *cache)
{
    AUTO_FREE char *path = path_join(cache->directory, CACHE_USAGE_NAME);

    unlink(path);
}

/* Opens and locks the usage file, or returns -1. */
static int lock_usage(const struct cache *cache)
{
    AUTO_FREE char *path = path_join(cache->directory, CACHE_USAGE_NAME);
    double deadline = clock_seconds() + LONGEST_USAGE_WAIT;
    struct stat status;

    for (;;) {
        int descriptor = cache_open_trusted(path, O_RDWR | O_CREAT, &status);

        if (descriptor < 0)
            return -1;

        bool held = flock(descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;

        if (!held && fstat(descriptor, &status) == 0 && status.st_nlink > 0)
            return descriptor;
        close(descriptor);

        /* Its holder may have been stopped. What we wrote is counted by the next listing. */
        if (clock_seconds() > deadline) {
            unlink(path);
            return -1;
        }
        usleep(USAGE_POLL_US);
    }
}

static void save_usage(const struct cache *cache, int descriptor, struct cache_usage usage)
{
    usage.sum = usage_sum(&usage);
    if (descriptor >= 0 && pwrite(descriptor, &usage, sizeof usage, 0) != sizeof usage)
        eviction_forget_usage(cache);
}

/* The folder and the usage file take blocks too. A folder may never shrink, so it gets half at
 * most. */
static uint64_t room_for_files(const struct cache *cache, uint64_t bound)
{
    struct stat status;

    if (stat(cache->directory, &status) != 0)
        return bound;
    return bound - MIN_OF((uint64_t)status.st_blocks * 512 + CACHE_BLOCK_SIZE, bound / 2);
}

/*
 * A file is counted after it has appeared. A listing by another process may count it too, but none
 * can lose it, so the total errs only on the high side.
 */
void eviction_count_file(struct cache *cache, const char *path)
{
    AUTO_CLOSE int descriptor = lock_usage(cache);
    struct cache_usage *usage = &cache->usage;
    uint64_t now = (uint64_t)time(NULL);
    uint64_t bound = room_for_files(cache, cache_bound(cache));
    struct error ignored;
    struct stat status;

    if (descriptor >= 0 && (pread(descriptor, usage, sizeof *usage, 0) != sizeof *usage ||
                            usage->sum != usage_sum(usage)))
        *usage = (struct cache_usage){0};

    if (stat(path, &status) == 0)
        usage->bytes += size_on_disk(&status);

    if (usage->bytes > bound || now - usage->listed >= DAY) {
        uint64_t goal = usage->bytes > bound ? bound - bound / 10 : bound;
        struct sweep sweep = {.bound = bound, .goal = goal};

        if (run_sweep(cache, &sweep, &ignored))
            *usage = (struct cache_usage){.bytes = sweep.total, .listed = now};
    }

    save_usage(cache, descriptor, *usage);
}

bool cache_prune(struct cache *cache, uint64_t bound, cache_entry_test *is_usable,
                 struct eviction_totals *removed, struct error *error)
{
    AUTO_CLOSE int descriptor = lock_usage(cache);
    uint64_t room = room_for_files(cache, bound);
    struct sweep sweep = {.bound = room, .goal = room, .is_usable = is_usable};

    if (!run_sweep(cache, &sweep, error))
        return false;

    cache->usage = (struct cache_usage){.bytes = sweep.total, .listed = (uint64_t)time(NULL)};
    if (sweep.total)
        save_usage(cache, descriptor, cache->usage);
    else
        eviction_forget_usage(cache);

    *removed = sweep.removed;
    errno = sweep.failure;
    return sweep.failure == 0 || FAIL_ERRNO(error, cache->directory);
}
