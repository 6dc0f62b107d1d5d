#include "common/lookup_options.h"

#include <sys/stat.h>

#include "cli/messages.h"

struct index_options lookup_settings;

static bool is_directory(const char *path, struct error *error)
{
    struct stat status;

    if (stat(path, &status) != 0)
        return FAIL_ERRNO(error, path);
    return S_ISDIR(status.st_mode) || FAIL(error, "%s: not a directory", path);
}

static void set_root(const char *path)
{
    struct error error;

    if (!is_directory(path, &error)) {
        error_prefix(&error, "--root");
        cli_fatal(&error);
    }
    lookup_settings.search.root = path;
}

const struct option_spec search_options[] = {
    {"debug-dir", 0, "DIR", "look for debug files here before /usr/lib/debug (repeatable)",
     .list = &lookup_settings.search.debug_dirs},
    {"root", 0, "DIR", "read /proc, /sys, binaries and debug files under DIR", .action = set_root},
    {"offline", 0, NULL, "ask no debuginfod server", .flag = &lookup_settings.search.offline},
    {"fetch-timeout", 0, "SECONDS", "how long to wait for a silent server (default: 8)",
     .count = &lookup_settings.search.fetch_timeout},
    {"refetch", 0, NULL, "ask the servers even if they lately had no such file",
     .flag = &lookup_settings.search.refetch},
    {0},
};

const struct option_spec cache_options[] = {
    {"no-cache", 0, NULL, "neither read nor write the index cache",
     .flag = &lookup_settings.no_cache},
    {0},
};
