#include "common/space_options.h"

#include "cli/messages.h"
#include "common/lookup_options.h"
#include "space/jit.h"

static struct space_request request;

const char *given_perf_map;

const struct option_spec perf_map_option[] = {
    {"perf-map", 0, "FILE", "name generated code from this copy of /tmp/perf-PID.map",
     .string = &given_perf_map},
    {0},
};

const struct option_spec space_options[] = {
    {"pid", 'p', "PID", "the address space of a running process", .count = &request.pid},
    {"maps", 0, "FILE", "the address space in a saved copy of /proc/PID/maps",
     .string = &request.maps},
    {"core", 0, "FILE", "the address space in a core dump", .string = &request.core},
    {0},
};

bool space_is_named(void)
{
    int named = (request.pid != 0) + (request.maps != NULL) + (request.core != NULL);

    if (named > 1)
        cli_usage_error("give only one of -p, --maps and --core");
    return named;
}

struct space *open_named_space(const char *executable)
{
    struct error error;

    if (!space_is_named())
        return NULL;

    request.executable = executable;
    request.perf_map = given_perf_map;

    struct space *space = space_open(&command_context, &request, &error);

    if (!space)
        cli_fatal(&error);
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
