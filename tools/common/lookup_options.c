#include "common/lookup_options.h"

#include <sys/stat.h>
#include <unistd.h>

#include "archive/format.h"
#include "archive/zip.h"
#include "base/mapped_file.h"
#include "cli/messages.h"

void refresh_command_context(void)
{
    context_refresh(&command_context);
}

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
    command_context.settings.root = path;
}

static void warn_if_package(const char *option, const char *path)
{
    if (format_is_package(package_format_at(path)))
        cli_say("%s: %s is a package, which is not searched; run `elf-cache add %s` once, with the "
                "other packages of its build",
                option, path, path);
}

static void add_debug_directory(const char *path)
{
    warn_if_package("--debug-dir", path);
    string_list_add(&command_context.settings.debug_dirs, path);
}

/* As an APK has. */
static bool has_searchable_members(const char *path)
{
    CLEANUP(mapped_file_deinit) struct mapped_file file = {0};
    struct zip_reader reader;
    struct zip_member member;
    struct error ignored;

    return mapped_file_open(&file, path, &ignored) && zip_reader_init(&reader, file.bytes) &&
           zip_next_elf(&reader, &member);
}

static void add_search(const char *path)
{
    struct error error;

    if (access(path, R_OK) != 0) {
        error_set_errno(&error, path);
        error_prefix(&error, "--search");
        cli_fatal(&error);
    }
    if (!has_searchable_members(path))
        warn_if_package("--search", path);
    string_list_add(&command_context.settings.search, path);
}

const struct option_spec search_options[] = {
    {"debug-dir", 0, "DIR", "look for debug files here before /usr/lib/debug (repeatable)",
     .action = add_debug_directory},
    {"search", 0, "DIR", "look for binaries and debug files anywhere below here (repeatable)",
     .action = add_search},
    {"root", 0, "DIR", "read /proc, /sys, binaries and debug files under DIR", .action = set_root},
    {"offline", 0, NULL, "ask no debuginfod server", .flag = &command_context.settings.offline},
    {"fetch-timeout", 0, "SECONDS", "how long to wait for a silent server (default: 8)",
     .count = &command_context.settings.fetch_timeout},
    {"refetch", 0, NULL, "ask the servers even if they lately had no such file",
     .flag = &command_context.settings.refetch},
    {0},
};

const struct option_spec cache_options[] = {
    {"no-cache", 0, NULL, "neither read nor write the index cache",
     .flag = &command_context.settings.no_cache},
    {0},
};

const struct option_spec symbols_only_option[] = {
    {"symbols-only", 0, NULL, "read and fetch no DWARF: no lines, and no inlined functions",
     .flag = &command_context.settings.symbols_only},
    {0},
};
