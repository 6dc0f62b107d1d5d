#include "common/space_options.h"

#include "base/path.h"
#include "cli/messages.h"
#include "common/id_options.h"
#include "common/lookup_options.h"
#include "elf/build_id.h"
#include "space/jit.h"

static struct space_request request;
static const char *process;

const char *given_perf_map;

const struct option_spec perf_map_option[] = {
    {"perf-map", 0, "FILE", "name generated code from this copy of /tmp/perf-PID.map",
     .string = &given_perf_map},
    {0},
};

const struct option_spec space_options[] = {
    {"pid", 'p', "PID", "the address space of a running process, by PID or name",
     .string = &process},
    {"maps", 0, "FILE", "the address space in a saved copy of /proc/PID/maps",
     .string = &request.maps},
    {"core", 0, "FILE", "the address space in a core dump", .string = &request.core},
    {0},
};

bool space_is_named(void)
{
    int named = (process != NULL) + (request.maps != NULL) + (request.core != NULL);

    if (named > 1)
        cli_usage_error("give only one of -p, --maps and --core");
    return named;
}

const char *named_core(void)
{
    return request.core;
}

struct file_search {
    const char *path, *build_id;
    bool is_mapped;
};

static void compare_object(void *context, const struct location *location,
                           const struct error *error)
{
    struct file_search *search = context;
    const struct mapped_object *object = location->object;

    /* A file of the right name and the wrong build has had its own warning. */
    (void)error;
    search->is_mapped |= object && ((object->file && strcmp(object->file, search->path) == 0) ||
                                    build_id_matches(object->build_id, search->build_id) ||
                                    strcmp(path_name(object->path), path_name(search->path)) == 0);
}

void warn_if_not_mapped(struct space *space, const char *executable)
{
    struct error ignored;
    AUTO_ELF struct elf_file *elf = executable ? elf_file_open(executable, &ignored) : NULL;

    if (!elf)
        return;

    struct file_search search = {executable, elf->build_id};

    space_visit(space, compare_object, &search);
    if (!search.is_mapped)
        cli_say("-e %s: not used, since no mapped file has its build ID or its name", executable);
}

struct space *open_named_space(const char *executable)
{
    struct error error;

    if (!space_is_named())
        return NULL;

    request.pid = process ? choose_process(process) : 0;
    request.executable = executable;
    request.perf_map = given_perf_map;

    struct space *space = space_open(&command_context, &request, &error);

    if (!space)
        cli_fatal(&error);

    warn_if_not_mapped(space, executable);
    return space;
}

struct space *open_perf_map_alone(void)
{
    struct space *space = given_perf_map ? space_create(&command_context, given_perf_map) : NULL;
    struct error error;

    if (space && !jit_use_perf_map(space, given_perf_map, &error))
        cli_fatal(&error);
    return space;
}
