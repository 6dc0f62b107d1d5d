#include "space/process_names.h"

#include <limits.h>
#include <unistd.h>

#include "base/path.h"
#include "space/live.h"

#define MOST_LISTED 12

static bool process_has_name(const char *directory, const char *name)
{
    CLEANUP(buffer_deinit) struct buffer contents = {0};
    AUTO_FREE char *link = path_join(directory, "exe");
    char program[PATH_MAX] = "";

    /* A zombie has no command line, and nothing left to look at. */
    if (!proc_read(directory, "cmdline", &contents).size)
        return false;

    const char *first = buffer_string(&contents);

    if (readlink(link, program, sizeof program - 1) < 0)
        program[0] = '\0';

    if (strcmp(first, name) == 0 || strcmp(path_name(first), name) == 0 ||
        strcmp(program, name) == 0 || strcmp(path_name(program), name) == 0)
        return true;

    struct text comm = proc_read(directory, "comm", &contents);

    return text_is(text_take_field(&comm, '\n'), name);
}

bool process_find_by_name(const char *root, const char *name, unsigned *pid, struct error *error)
{
    AUTO_FREE char *folder = path_in_root(root, "/proc");
    CLEANUP(buffer_deinit) struct buffer listed = {0};
    CLEANUP(string_list_deinit) struct string_list entries = {0};
    size_t count = 0;
    uint64_t id;

    if (!path_list(folder, &entries))
        return FAIL_ERRNO(error, folder);

    for (size_t i = 0; name[0] && i < entries.count; i++) {
        AUTO_FREE char *directory = path_join(folder, entries.items[i]);

        if (!text_parse_decimal(text_of(entries.items[i]), &id) || id == (uint64_t)getpid() ||
            !process_has_name(directory, name))
            continue;

        *pid = (unsigned)id;
        if (count++ < MOST_LISTED)
            buffer_format(&listed, " %u", *pid);
    }

    if (count == 0)
        return FAIL(error, "'%s': no process has this name", name);
    return count == 1 || FAIL(error, "'%s': more than one process has this name; give one of%s%s",
                              name, buffer_string(&listed), count > MOST_LISTED ? " ..." : "");
}
