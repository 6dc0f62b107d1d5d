#include "common/space_options.h"

#include <unistd.h>

#include "cli/messages.h"
#include "common/lookup_options.h"

static struct space_request request;
static struct string_list search;

static void add_search(const char *path)
{
    struct error error;

    if (access(path, R_OK) != 0) {
        error_set_errno(&error, path);
        error_prefix(&error, "--search");
        cli_fatal(&error);
    }
    string_list_add(&search, path);
}

const struct option_spec space_options[] = {
    {"pid", 'p', "PID", "the address space of a running process", .count = &request.pid},
    {"maps", 0, "FILE", "the address space in a saved copy of /proc/PID/maps",
     .string = &request.maps},
    {"core", 0, "FILE", "the address space in a core dump", .string = &request.core},
    {0},
};

const struct option_spec binary_search_options[] = {
    {"search", 0, "DIR", "look for binaries here by build ID (repeatable)", .action = add_search},
    {0},
};

const struct string_list *binary_search_folders(void)
{
    return &search;
}

bool space_is_named(void)
{
    int named = (request.pid != 0) + (request.maps != NULL) + (request.core != NULL);

    if (named > 1)
        cli_usage_error("give only one of -p, --maps and --core");
    return named;
}

void start_registry(struct registry *registry)
{
    registry_init(registry, &lookup_settings, &search);
}

struct space *open_named_space(struct registry *registry, const char *executable)
{
    struct error error;

    if (!space_is_named())
        return NULL;

    request.executable = executable;

    struct space *space = space_open(&request, registry, &error);

    if (!space)
        cli_fatal(&error);
    return space;
}
