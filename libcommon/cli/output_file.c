#include "cli/output_file.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/decompress.h"
#include "base/extended_status.h"
#include "base/map.h"
#include "base/mapped_file.h"
#include "base/path.h"
#include "cli/messages.h"
#include "cli/output.h"

#define MOST_LINKS 40
#define SAMPLE_SIZE ((size_t)64 << 10)

enum use { UNUSED, USED_AS_INPUT, USED_AS_OUTPUT };

/* By device and inode. For a file that is yet to be made, those of its folder, and its name. */
static struct text_map uses;

/* What the inputs allow others. A group may read only if it is the group of each that is not
 * public. */
static bool has_private_input, has_several_groups;
static gid_t reading_group = (gid_t)-1;

static uint64_t *use_of(const struct stat *status, const char *name)
{
    AUTO_FREE char *key =
        must_format("%jx %jx %s", (uintmax_t)status->st_dev, (uintmax_t)status->st_ino, name);

    return text_map_insert(&uses, text_of(key));
}

void output_files_add_input(const char *path)
{
    struct stat status;

    if (!path || (strcmp(path, "-") == 0 ? fstat(STDIN_FILENO, &status) : stat(path, &status)) != 0)
        return;

    *use_of(&status, "") = USED_AS_INPUT;
    if (status.st_mode & S_IROTH)
        return;

    has_several_groups |=
        !(status.st_mode & S_IRGRP) || (has_private_input && status.st_gid != reading_group);
    has_private_input = true;
    reading_group = status.st_gid;
}

/* Where it goes */

struct target {
    char *path; /* with no link as its last part */
    bool exists, is_direct;
    struct stat status;
};

static void target_deinit(struct target *target)
{
    free(target->path);
}

/* /dev/stdout and /dev/fd/3 lead through /proc to something that the shell has opened for us. */
static bool is_open_descriptor(const char *folder)
{
    struct statfs system;

    return statfs(folder, &system) == 0 && system.f_type == PROC_SUPER_MAGIC;
}

static bool find_target(const char *path, struct target *target, struct error *error)
{
    char link[PATH_MAX];
    ssize_t size;

    *target = (struct target){must_strdup(path)};
    target->exists = stat(path, &target->status) == 0;
    if (!target->exists && (errno != ENOENT || !*path))
        return FAIL_ERRNO(error, path);
    if (target->exists && S_ISDIR(target->status.st_mode))
        return FAIL(error, "%s: is a directory", path);
    target->is_direct = target->exists && !S_ISREG(target->status.st_mode);

    for (int i = 0; !target->is_direct && i < MOST_LINKS &&
                    (size = readlink(target->path, link, sizeof link - 1)) > 0;
         i++) {
        AUTO_FREE char *folder = path_directory(target->path);

        link[size] = '\0';
        target->is_direct = is_open_descriptor(folder);
        free(target->path);
        target->path = link[0] == '/' ? must_strdup(link) : path_join(folder, link);
    }
    return true;
}

static bool is_stream(const struct stat *status, int descriptor)
{
    struct stat stream;

    return fstat(descriptor, &stream) == 0 && stream.st_dev == status->st_dev &&
           stream.st_ino == status->st_ino;
}

/* Checks */

/* It has no magic number. It is a protocol buffer, in which each field has a known type. */
static bool is_pprof(struct span start)
{
    size_t fields = 0;

    for (struct cursor cursor = cursor_over(start, false); cursor_left(&cursor); fields++) {
        uint8_t tag = cursor_u8(&cursor);
        unsigned field = tag >> 3;
        uint64_t value = cursor_uleb128(&cursor);

        if ((tag & 7) == 2 && ((field >= 1 && field <= 6) || field == 11 || field == 13))
            cursor_skip(&cursor, value);
        else if ((tag & 7) != 0 || field < 7 || field > 15)
            return false;
    }
    return fields >= 3;
}

/* We write only text and pprof profiles. Any other file may be a recording, a core or a binary. */
static bool check_contents(const char *path, struct error *error)
{
    CLEANUP(mapped_file_deinit) struct mapped_file file;
    CLEANUP(buffer_deinit) struct buffer unpacked = {0};

    if (!mapped_file_open(&file, path, error))
        return false;

    enum compression compression = compression_detect(file.bytes);

    if (compression == COMPRESSION_GZIP)
        decompress_start(file.bytes, SAMPLE_SIZE, &unpacked, error);

    return is_pprof(buffer_span(&unpacked)) ||
           (compression == COMPRESSION_NONE && !span_starts_with(file.bytes, "!<", 2) &&
            !memchr(file.bytes.data, '\0', MIN_OF(file.bytes.size, SAMPLE_SIZE))) ||
           FAIL(error,
                "%s: may be a recording, a core, a binary or a package, so it is not overwritten; "
                "name another file to write",
                path);
}

static bool check_unclaimed(const char *path, uint64_t *use, struct error *error)
{
    if (*use)
        return FAIL(error, "%s: is %s of this command too, so it is not overwritten", path,
                    *use == USED_AS_INPUT ? "an input" : "another output");

    *use = USED_AS_OUTPUT;
    return true;
}

/* Only trying tells whether a file can be made: root passes access(), and /proc takes no files. */
static bool check_folder(const char *path, const struct target *target, struct stat *folder_status,
                         struct error *error)
{
    AUTO_FREE char *folder = path_directory(target->path);
    AUTO_CLOSE int trial = file_open_nameless(folder);

    if (trial < 0 || stat(folder, folder_status) != 0) {
        error_set(error, errno, "%s: cannot create a file in %s: %m", path, folder);
        return false;
    }
    return !text_ends_with(text_of(target->path), "/") ||
           FAIL(error, "%s: names a directory", path);
}

static bool check_replaceable(const char *path, const struct target *target,
                              const struct stat *folder, struct error *error)
{
    const struct stat *status = &target->status;
    uid_t user = geteuid();

    if (is_stream(status, STDOUT_FILENO) || is_stream(status, STDERR_FILENO))
        return FAIL(error, "%s: the shell has opened it for this command's output too", path);
    if (path_is_mount_point(path))
        return FAIL(
            error, "%s: is a mount point, which cannot be replaced safely; mount its folder", path);
    if (folder->st_mode & S_ISVTX && user && user != status->st_uid && user != folder->st_uid)
        return FAIL(error, "%s: belongs to another user", path);
    return true;
}

static bool check(struct output_file *file, struct error *error)
{
    const char *path = file->path;
    CLEANUP(target_deinit) struct target target;
    struct stat folder;

    if (!find_target(path, &target, error))
        return false;
    if (target.is_direct && is_stream(&target.status, STDOUT_FILENO) &&
        *use_of(&target.status, "") != USED_AS_INPUT)
        return true;
    if (target.exists && faccessat(AT_FDCWD, path, W_OK, AT_EACCESS) != 0)
        return FAIL_ERRNO(error, path);

    /* Any number may go to /dev/null or a terminal. */
    if (target.exists && !S_ISCHR(target.status.st_mode) &&
        !check_unclaimed(path, use_of(&target.status, ""), error))
        return false;
    if (target.exists && S_ISREG(target.status.st_mode) && target.status.st_size &&
        !check_contents(path, error))
        return false;
    if (target.is_direct)
        return true;

    file->has_earlier = target.exists && target.status.st_size;
    return check_folder(path, &target, &folder, error) &&
           (target.exists ? check_replaceable(path, &target, &folder, error)
                          : check_unclaimed(path, use_of(&folder, path_name(target.path)), error));
}

void output_file_prepare(struct output_file *file, const char *option, const char *path)
{
    struct error error;

    *file = (struct output_file){option, path};
    if (path && strcmp(path, "-") != 0 && !check(file, &error)) {
        error_prefix(&error, option);
        cli_fatal(&error);
    }
}

/* Writing */

static mode_t usual_mode(void)
{
    mode_t mask = umask(0);

    umask(mask);
    return 0666 & ~mask;
}

/* An earlier file's owner and mode are kept, as far as we may and the inputs allow. */
static bool set_access(int descriptor, void *argument)
{
    const struct target *target = argument;
    mode_t mode = target->exists ? target->status.st_mode & 0777 : usual_mode();
    struct stat status;

    if (target->exists && fchown(descriptor, target->status.st_uid, target->status.st_gid) != 0 &&
        fchown(descriptor, (uid_t)-1, target->status.st_gid) != 0 && !(mode & S_IROTH))
        mode &= S_IRWXU;

    if (has_private_input && fstat(descriptor, &status) == 0)
        mode &= S_IRWXU | (!has_several_groups && status.st_gid == reading_group ? S_IRWXG : 0);

    /* FAT and some shared folders keep no modes. */
    return (fchmod(descriptor, mode) == 0 || errno == EPERM) &&
           (fsync(descriptor) == 0 || errno == EINVAL);
}

static bool write_directly(const char *path, struct span contents, struct error *error)
{
    int descriptor = open(path, O_WRONLY | O_APPEND | O_CLOEXEC | O_NOCTTY);
    bool is_written = descriptor >= 0 && file_write_all(descriptor, contents.data, contents.size);

    if (!is_written)
        error_set_errno(error, path);
    return descriptor >= 0 && (close(descriptor) == 0 || FAIL_ERRNO(error, path)) && is_written;
}

static bool write_to(const char *path, struct span contents, struct error *error)
{
    CLEANUP(target_deinit) struct target target = {0};
    bool is_standard = strcmp(path, "-") == 0;

    if (!is_standard && !find_target(path, &target, error))
        return false;

    if (is_standard || (target.is_direct && is_stream(&target.status, STDOUT_FILENO))) {
        output_add_pieces(&(struct text){(const char *)contents.data, contents.size}, 1);
        output_flush();
        return true;
    }
    return target.is_direct ? write_directly(path, contents, error)
                            : file_replace_with(target.path, contents, set_access, &target, error);
}

static void fail(const struct output_file *file, struct error *error)
{
    error_prefix(error, file->option);
    cli_fail(error);
    cli_raise_status(STATUS_UNUSABLE);
}

void output_file_write(const struct output_file *file, struct span contents)
{
    struct error error;

    if (!write_to(file->path, contents, &error))
        fail(file, &error);
}

void output_file_write_partial(const struct output_file *file, struct span contents)
{
    AUTO_FREE char *path = must_format("%s.partial", file->path);
    struct output_file beside = {file->option, path};
    struct error error;

    if (!file->has_earlier)
        output_file_write(file, contents);
    else if (check(&beside, &error) && write_to(path, contents, &error))
        cli_say("%s: left as it was, since the input broke off; what came is in %s", file->path,
                path);
    else
        fail(file, &error);
}
