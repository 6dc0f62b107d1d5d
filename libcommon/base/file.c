#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/path.h"

static uint64_t nanoseconds(struct timespec time)
{
    return (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

struct file_identity file_identity_of(const struct stat *status)
{
    return (struct file_identity){
        .device = status->st_dev,
        .inode = status->st_ino,
        .size = (uint64_t)status->st_size,
        .modified_ns = nanoseconds(status->st_mtim),
        .changed_ns = nanoseconds(status->st_ctim),
    };
}

struct file_identity file_identity_at(const char *path)
{
    struct stat status;

    return stat(path, &status) == 0 ? file_identity_of(&status) : (struct file_identity){0};
}

bool file_identity_equal(const struct file_identity *a, const struct file_identity *b)
{
    return memcmp(a, b, sizeof *a) == 0;
}

static bool check_regular(const char *path, const struct stat *status, struct error *error)
{
    if (S_ISREG(status->st_mode))
        return true;

    const char *kind = S_ISDIR(status->st_mode)    ? "directory"
                       : S_ISFIFO(status->st_mode) ? "FIFO"
                       : S_ISSOCK(status->st_mode) ? "socket"
                                                   : "device";

    return FAIL(error, "%s: is a %s, not a regular file", path, kind);
}

int file_open_regular(const char *path, struct stat *status, struct error *error)
{
    /* Merely opening a device can act on it, so look first; then look again at what was opened. */
    if (stat(path, status) != 0) {
        error_set_errno(error, path);
        return -1;
    }
    if (!check_regular(path, status, error))
        return -1;

    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);

    if (descriptor < 0 || fstat(descriptor, status) != 0)
        error_set_errno(error, path);
    else if (check_regular(path, status, error))
        return descriptor;

    close_descriptor(&descriptor);
    return -1;
}

bool file_read(const char *path, size_t limit, struct buffer *contents, struct error *error)
{
    struct stat status;
    AUTO_CLOSE int descriptor = file_open_regular(path, &status, error);

    if (descriptor < 0)
        return false;

    for (size_t start = contents->size; contents->size - start <= limit;) {
        char *room = buffer_room(contents, 4096);
        ssize_t got = file_read_some(descriptor, room, contents->capacity - contents->size);

        if (got <= 0)
            return got == 0 || FAIL_ERRNO(error, path);
        contents->size += (size_t)got;
    }
    return FAIL_AS(error, ERROR_LIMIT, "%s: larger than the limit of %zu bytes", path, limit);
}

ssize_t file_read_some(int descriptor, void *out, size_t size)
{
    ssize_t got;

    do
        got = read(descriptor, out, size);
    while (got < 0 && errno == EINTR);
    return got;
}

bool file_write_all(int descriptor, const void *bytes, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t written = write(descriptor, (const char *)bytes + done, size - done);

        if (written >= 0)
            done += (size_t)written;
        else if (errno != EINTR)
            return false;
    }
    return true;
}

bool file_replace_with(const char *path, struct span contents,
                       bool (*finish)(int descriptor, void *argument), void *argument,
                       struct error *error)
{
    AUTO_FREE char *directory = path_directory(path);
    AUTO_FREE char *temporary = path_join(directory, FILE_TEMPORARY_PREFIX "XXXXXX");
    AUTO_CLOSE int descriptor = mkostemp(temporary, O_CLOEXEC);

    if (descriptor < 0)
        return FAIL_ERRNO(error, path);
    flock(descriptor, LOCK_EX | LOCK_NB);

    /* Closing a duplicate reports a late write error, as NFS has, and keeps the lock. */
    if (file_write_all(descriptor, contents.data, contents.size) && finish(descriptor, argument) &&
        close(fcntl(descriptor, F_DUPFD_CLOEXEC, 0)) == 0 && rename(temporary, path) == 0)
        return true;

    error_set_errno(error, path);
    unlink(temporary);
    return false;
}

static bool set_mode(int descriptor, void *mode)
{
    return fchmod(descriptor, *(mode_t *)mode) == 0;
}

bool file_replace(const char *path, struct span contents, mode_t mode, struct error *error)
{
    return file_replace_with(path, contents, set_mode, &mode, error);
}

const char *file_scratch_directory(void)
{
    const char *chosen = getenv("TMPDIR");

    return chosen && *chosen ? chosen : "/var/tmp";
}

int file_open_nameless(const char *directory)
{
    int descriptor = open(directory, O_TMPFILE | O_RDWR | O_EXCL | O_CLOEXEC, 0600);

    if (descriptor >= 0)
        return descriptor;

    AUTO_FREE char *path = path_join(directory, FILE_TEMPORARY_PREFIX "XXXXXX");

    descriptor = mkostemp(path, O_CLOEXEC);
    if (descriptor >= 0)
        unlink(path);
    return descriptor;
}
