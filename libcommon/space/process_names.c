#include "space/process_names.h"

#include <dirent.h>
#include <limits.h>
#include <unistd.h>

#include "base/file.h"
#include "base/path.h"

#define COMM_LENGTH 15 /* the kernel cuts a name to this */
#define LARGEST_FILE ((size_t)4 << 20)
#define MOST_LISTED 12

typedef bool name_test(const char *directory, const char *name);

/* Empty when it cannot be read. The text lasts as long as `contents` is left alone. */
static struct text read_entry(const char *directory, const char *name, struct buffer *contents)
{
    AUTO_FREE char *path = path_join(directory, name);
    struct error ignored;

    contents->size = 0;
    file_read(path, LARGEST_FILE, contents, &ignored);
    return buffer_text(contents);
}

static bool thread_has_name(const char *directory, const char *name)
{
    CLEANUP(buffer_deinit) struct buffer contents = {0};
    struct text comm = read_entry(directory, "comm", &contents);

    return comm.size &&
           text_equal(text_head(comm, comm.size - 1), text_head(text_of(name), COMM_LENGTH));
}

static bool process_has_name(const char *directory, const char *name)
{
    CLEANUP(buffer_deinit) struct buffer contents = {0};
    AUTO_FREE char *link = path_join(directory, "exe");
    char program[PATH_MAX] = "";

    /* A zombie has no command line, and nothing left to look at. */
    if (!read_entry(directory, "cmdline", &contents).size)
        return false;

    const char *first = buffer_string(&contents);

    if (readlink(link, program, sizeof program - 1) < 0)
        program[0] = '\0';

    /* A name that the kernel has cut may be another program's. */
    return strcmp(first, name) == 0 || strcmp(path_name(first), name) == 0 ||
           strcmp(program, name) == 0 || strcmp(path_name(program), name) == 0 ||
           (strlen(name) <= COMM_LENGTH && thread_has_name(directory, name));
}

static bool find_only(const char *folder, name_test *has_name, const char *name, const char *noun,
                      unsigned *found, struct error *error)
{
    CLEANUP(buffer_deinit) struct buffer listed = {0};
    DIR *entries = opendir(folder);
    size_t count = 0;
    uint64_t id;

    if (!entries)
        return FAIL_ERRNO(error, folder);

    for (const struct dirent *entry; name[0] && (entry = readdir(entries));) {
        AUTO_FREE char *directory = path_join(folder, entry->d_name);

        if (!text_parse_decimal(text_of(entry->d_name), &id) || id == (uint64_t)getpid() ||
            !has_name(directory, name))
            continue;

        *found = (unsigned)id;
        if (count++ < MOST_LISTED)
            buffer_format(&listed, " %u", *found);
    }
    closedir(entries);

    if (count == 0)
        return FAIL(error, "'%s': no %s has this name", name, noun);
    return count == 1 || FAIL(error, "'%s': more than one %s has this name; give one of%s%s", name,
                              noun, buffer_string(&listed), count > MOST_LISTED ? " ..." : "");
}

bool process_find_by_name(const char *root, const char *name, unsigned *pid, struct error *error)
{
    AUTO_FREE char *folder = path_in_root(root, "/proc");

    return find_only(folder, process_has_name, name, "process", pid, error);
}

bool thread_find_by_name(const char *root, unsigned pid, const char *name, unsigned *thread,
                         struct error *error)
{
    AUTO_FREE char *tasks = must_format("/proc/%u/task", pid);
    AUTO_FREE char *folder = path_in_root(root, tasks);

    return find_only(folder, thread_has_name, name, "thread", thread, error);
}
