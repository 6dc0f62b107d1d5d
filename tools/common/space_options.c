#include "common/space_options.h"

#include "cli/messages.h"
#include "common/lookup_options.h"

static struct space_request request;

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

    struct space *space = space_open(&command_context, &request, &error);

    if (!space)
        cli_fatal(&error);
    return space;
}
