#include "index/cache.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/path.h"
#include "base/report.h"
#include "index/eviction.h"
#include "index/format.h"

#define LONGEST_LOCK_WAIT 15.0
#define LOCK_POLL_US 5000
#define LARGEST_RECORD ((size_t)64 << 20)
#define PRIVATE_MODE 0600

struct record_header {
    uint64_t sum; /* of all that follows */
    uint64_t builder_version;
    struct hash128 key;
};

static char *choose_directory(void)
{
    const char *chosen = getenv("ELFBOX_CACHE");
    const char *cache_home = getenv("XDG_CACHE_HOME");
    const char *home = getenv("HOME");

    if (chosen && *chosen)
        return must_strdup(chosen);
    if (cache_home && *cache_home == '/')
        return path_join(cache_home, "elfbox");
    return home && *home ? path_join(home, ".cache/elfbox") : NULL;
}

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

const char *cache_directory(struct error *error)
{
    static char *directory;
    static struct error refusal;

    if (!directory && !refusal.message[0]) {
        directory = choose_directory();

        if (!directory)
            error_set(&refusal, ENOENT,
                      "no cache: none of ELFBOX_CACHE, XDG_CACHE_HOME and HOME is set");
        else if (!check_owner(directory, &refusal))
            free(take_pointer(&directory));
    }

    if (!directory)
        *error = refusal;
    return directory;
}

char *cache_path(struct hash128 name, const char *suffix)
{
    struct error ignored;
    char hex[HASH128_HEX_SIZE];

    hash128_hex(name, hex);
    return must_format("%s/%s%s", cache_directory(&ignored), hex, suffix);
}

static int open_trusted(const char *path, int flags, struct stat *status)
{
    int descriptor =
        open(path, flags | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY, PRIVATE_MODE);

    if (descriptor < 0 ||
        (fstat(descriptor, status) == 0 && S_ISREG(status->st_mode) && is_trusted(status)))
        return descriptor;

    close(descriptor);
    return -1;
}

bool cache_map(const char *path, bool mark_used, struct mapped_file *file)
{
    struct stat status;
    struct error ignored;
    AUTO_CLOSE int descriptor = open_trusted(path, O_RDONLY, &status);

    *file = (struct mapped_file){0};
    if (descriptor < 0)
        return false;

    /* Access times are often not kept, so the time of modification records use. */
    if (mark_used) {
        struct timespec times[2] = {{.tv_nsec = UTIME_OMIT}};

        clock_gettime(CLOCK_REALTIME, &times[1]);
        futimens(descriptor, times);
    }
    return mapped_file_init(file, descriptor, &status, path, &ignored);
}

static bool make_directory(struct error *error)
{
    const char *directory = cache_directory(error);

    return directory && (path_make_directories(directory) || FAIL_ERRNO(error, directory));
}

static bool store(const char *path, struct span contents, struct error *error)
{
    if (make_directory(error) && eviction_make_room(contents.size, error) &&
        file_replace(path, contents, PRIVATE_MODE, error))
        return true;

    report_note("not cached: %s", error->message);
    return false;
}

bool cache_store_entry(struct hash128 key, struct span contents, struct error *error)
{
    AUTO_FREE char *path = cache_path(key, CACHE_ENTRY_SUFFIX);

    if (!store(path, contents, error))
        return false;

    report_note("%s: written", path);
    return true;
}

static uint64_t record_sum(const struct buffer *record)
{
    return hash64(record->data + sizeof(uint64_t), record->size - sizeof(uint64_t), 0);
}

bool cache_read_record(const char *path, struct hash128 *key, struct buffer *payload)
{
    CLEANUP(buffer_deinit) struct buffer record = {0};
    struct record_header header;
    struct stat status;
    AUTO_CLOSE int descriptor = open_trusted(path, O_RDONLY, &status);

    if (descriptor < 0 || (size_t)status.st_size < sizeof header ||
        (uint64_t)status.st_size > LARGEST_RECORD ||
        read(descriptor, buffer_room(&record, (size_t)status.st_size), (size_t)status.st_size) !=
            status.st_size)
        return false;

    record.size = (size_t)status.st_size;
    memcpy(&header, record.data, sizeof header);
    if (header.sum != record_sum(&record) || header.builder_version != index_builder_version)
        return false;

    *key = header.key;
    buffer_add_text(payload, text_skip(buffer_text(&record), sizeof header));
    return true;
}

void cache_write_record(const char *path, struct hash128 key, struct span payload)
{
    CLEANUP(buffer_deinit) struct buffer record = {0};
    struct record_header header = {0, index_builder_version, key};
    struct error ignored;

    buffer_add(&record, &header, sizeof header);
    buffer_add(&record, payload.data, payload.size);
    header.sum = record_sum(&record);
    memcpy(record.data, &header, sizeof header);

    store(path, buffer_span(&record), &ignored);
}

int cache_lock(struct hash128 key)
{
    AUTO_FREE char *path = cache_path(key, CACHE_LOCK_SUFFIX);
    double deadline = clock_seconds() + LONGEST_LOCK_WAIT;
    struct error ignored;
    struct stat status;
    int lock = make_directory(&ignored) ? open_trusted(path, O_RDWR | O_CREAT, &status) : -1;

    while (lock >= 0 && flock(lock, LOCK_EX | LOCK_NB) != 0) {
        if (errno != EWOULDBLOCK || clock_seconds() > deadline) {
            close(lock);
            lock = -1;
        } else {
            report_progress("waiting for another process to index it", 0, 0);
            usleep(LOCK_POLL_US);
        }
    }

    report_progress_end();
    return lock;
}

void cache_unlock(struct hash128 key, int lock)
{
    AUTO_FREE char *path = cache_path(key, CACHE_LOCK_SUFFIX);

    if (lock >= 0) {
        unlink(path);
        close(lock);
    }
}
