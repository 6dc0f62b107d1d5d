#include "cache/cache.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/path.h"
#include "base/report.h"
#include "cache/eviction.h"

#define DEFAULT_BOUND (UINT64_C(2) << 30)
#define LONGEST_LOCK_WAIT 15.0
#define LOCK_POLL_US 5000
#define LARGEST_RECORD ((size_t)64 << 20)
#define WRITE_ATTEMPTS 3
#define PRIVATE_MODE 0600

const char *const cache_suffixes[] = {
    [CACHE_INDEX] = ".index",  [CACHE_RULES] = ".rules",   [CACHE_SITES] = ".sites",
    [CACHE_NAMES] = ".names",  [CACHE_KERNEL] = ".kernel", [CACHE_FILE_RECORD] = ".file",
    [CACHE_ID_RECORD] = ".id", [CACHE_LOCK] = ".lock",
};

/* It follows a record's payload. */
struct record_end {
    struct hash128 key;
    uint64_t sum; /* of the version, the key and the payload */
};

static bool is_trusted(const struct stat *status)
{
    return status->st_uid == geteuid() || status->st_uid == 0;
}

/* Whoever owns the folder, or the place where it will be made, could plant answers in it. */
static bool check_owner(const char *path, struct error *error)
{
    struct stat status;

    if (stat(path, &status) == 0)
        return is_trusted(&status) ||
               FAIL(error, "%s: belongs to user %u; set ELFBOX_CACHE to a folder of your own", path,
                    (unsigned)status.st_uid);

    AUTO_FREE char *parent = path_directory(path);

    return strcmp(parent, path) == 0 || check_owner(parent, error);
}

static void cache_deinit(void *state)
{
    struct cache *cache = state;

    free(cache->directory);
}

static struct cache *cache_of(struct context *context)
{
    struct cache *cache = context_part(context, PART_CACHE, sizeof *cache, cache_deinit);
    const char *chosen = context->settings.cache_directory;

    if (cache->directory || cache->refusal.message[0])
        return cache;

    if (context->settings.no_cache)
        error_set(&cache->refusal, ENOENT, "the cache is turned off");
    else if (!(cache->directory =
                   chosen ? must_strdup(chosen)
                          : path_of_user_folder("ELFBOX_CACHE", "XDG_CACHE_HOME", ".cache")))
        error_set(&cache->refusal, ENOENT,
                  "no cache: none of ELFBOX_CACHE, XDG_CACHE_HOME and HOME is set");
    else if (!check_owner(cache->directory, &cache->refusal))
        free(take_pointer(&cache->directory));
    return cache;
}

struct cache *cache_open(struct context *context, struct error *error)
{
    struct cache *cache = cache_of(context);

    if (cache->directory)
        return cache;
    *error = cache->refusal;
    return NULL;
}

struct cache *cache_if_usable(struct context *context)
{
    struct cache *cache = cache_of(context);

    if (cache->directory)
        return cache;
    if (!cache->refusal_reported && cache->refusal.code != ENOENT)
        report_warning("%s", cache->refusal.message);
    cache->refusal_reported = true;
    return NULL;
}

uint64_t cache_bound(struct cache *cache)
{
    const char *setting = getenv("ELFBOX_CACHE_SIZE");

    if (!cache->knows_bound && !text_parse_size(text_trim(text_of(setting)), &cache->bound)) {
        if (setting && *setting)
            report_warning("ELFBOX_CACHE_SIZE: '%s' is not a size such as 500M; using 2G", setting);
        cache->bound = DEFAULT_BOUND;
    }

    cache->knows_bound = true;
    return cache->bound;
}

struct cache cache_for_background(struct cache *cache)
{
    cache_bound(cache);

    struct cache copy = *cache;

    copy.is_quiet = true;
    return copy;
}

char *cache_path(const struct cache *cache, struct hash128 name, enum cache_file_kind kind)
{
    char hex[HASH128_HEX_SIZE];

    hash128_hex(name, hex);
    return must_format("%s/%s%s", cache->directory, hex, cache_suffixes[kind]);
}

int cache_open_trusted(const char *path, int flags, struct stat *status)
{
    int descriptor =
        open(path, flags | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY, PRIVATE_MODE);

    if (descriptor < 0 ||
        (fstat(descriptor, status) == 0 && S_ISREG(status->st_mode) && is_trusted(status)))
        return descriptor;

    close(descriptor);
    return -1;
}

/*
 * Access times are often not kept, so the time of modification records use. The file system's own
 * clock is too coarse to keep the order of files.
 */
static void record_use(const char *path)
{
    struct timespec times[2] = {{.tv_nsec = UTIME_OMIT}};

    clock_gettime(CLOCK_REALTIME, &times[1]);
    utimensat(AT_FDCWD, path, times, AT_SYMLINK_NOFOLLOW);
}

bool cache_map(const char *path, bool mark_used, struct mapped_file *file)
{
    struct stat status;
    struct error ignored;
    AUTO_CLOSE int descriptor = cache_open_trusted(path, O_RDONLY, &status);

    *file = (struct mapped_file){0};
    if (descriptor < 0)
        return false;

    if (mark_used)
        record_use(path);
    return mapped_file_init(file, descriptor, path, &ignored);
}

static bool make_directory(const struct cache *cache, struct error *error)
{
    return path_make_directories(cache->directory) || FAIL_ERRNO(error, cache->directory);
}

static bool check_fits(struct cache *cache, uint64_t size, struct error *error)
{
    uint64_t blocks = (size + CACHE_BLOCK_SIZE - 1) / CACHE_BLOCK_SIZE;

    return blocks <= cache_bound(cache) / CACHE_BLOCK_SIZE ||
           FAIL(error, "%" PRIu64 " bytes do not fit ELFBOX_CACHE_SIZE", blocks * CACHE_BLOCK_SIZE);
}

/* Another process's sweep takes a temporary file for a leftover until it has been locked. */
static bool write_whole(const char *path, struct span contents, struct error *error)
{
    for (unsigned attempt = 1; !file_replace(path, contents, PRIVATE_MODE, error); attempt++) {
        if (error->code != ENOENT || attempt == WRITE_ATTEMPTS)
            return false;
    }
    return true;
}

bool cache_store(struct cache *cache, const char *path, struct span contents, struct error *error)
{
    if (check_fits(cache, contents.size, error) && make_directory(cache, error) &&
        write_whole(path, contents, error)) {
        record_use(path);
        eviction_count_file(cache, path);
        return true;
    }

    report_note("not cached: %s", error->message);
    return false;
}

static uint64_t record_sum(struct hash128 key, struct span payload)
{
    return hash64(payload.data, payload.size, hash64(&key, sizeof key, cache_version));
}

bool cache_read_record(const char *path, struct hash128 *key, struct buffer *payload)
{
    struct record_end end;
    struct stat status;
    AUTO_CLOSE int descriptor = cache_open_trusted(path, O_RDONLY, &status);
    size_t size = descriptor < 0 ? 0 : (size_t)status.st_size;

    if (size < sizeof end || size > LARGEST_RECORD ||
        read(descriptor, buffer_room(payload, size), size) != status.st_size)
        return false;

    payload->size = size - sizeof end;
    memcpy(&end, payload->data + payload->size, sizeof end);
    *key = end.key;
    return end.sum == record_sum(end.key, buffer_span(payload));
}

void cache_write_record(struct cache *cache, const char *path, struct hash128 key,
                        struct span payload)
{
    CLEANUP(buffer_deinit) struct buffer record = {0};
    struct record_end end = {key, record_sum(key, payload)};
    struct error ignored;

    buffer_add(&record, payload.data, payload.size);
    buffer_add(&record, &end, sizeof end);
    cache_store(cache, path, buffer_span(&record), &ignored);
}

int cache_lock(const struct cache *cache, struct hash128 key)
{
    AUTO_FREE char *path = cache_path(cache, key, CACHE_LOCK);
    double deadline = clock_seconds() + LONGEST_LOCK_WAIT;
    struct error ignored;
    struct stat status;
    bool was_there = access(path, F_OK) == 0;
    int lock =
        make_directory(cache, &ignored) ? cache_open_trusted(path, O_RDWR | O_CREAT, &status) : -1;

    while (lock >= 0 && flock(lock, LOCK_EX | LOCK_NB) != 0) {
        if (errno != EWOULDBLOCK || clock_seconds() > deadline || runtime_is_cancelled()) {
            close(lock);
            lock = -1;
        } else {
            if (!cache->is_quiet)
                report_progress("waiting for another process to index it", 0, 0);
            usleep(LOCK_POLL_US);
        }
    }

    /* A holder removes the file before it lets go, unless it was killed. */
    if (was_there && lock >= 0 && fstat(lock, &status) == 0 && status.st_nlink > 0)
        eviction_forget_usage(cache);

    if (!cache->is_quiet)
        report_progress_end();
    return lock;
}

void cache_unlock(const struct cache *cache, struct hash128 key, int lock)
{
    AUTO_FREE char *path = cache_path(cache, key, CACHE_LOCK);

    unlink(path);
    close(lock);
}
