/* elf-cache: looks after the index cache, and the store of added packages. */
#include "cache/eviction.h"
#include "cli/input.h"
#include "cli/messages.h"
#include "commands.h"
#include "common/lookup_options.h"
#include "common/package_options.h"
#include "debuginfo/frame_rules.h"
#include "elf-cache/actions.h"
#include "index/image.h"
#include "kernel/kallsyms_cache.h"

const struct column cache_columns[] = {
    [PATH] = {"path", "the file; in a package, PACKAGE!/PATH", 0},
    [BUILD_ID] = {"build_id", "its build ID", 0},
    [CONTENT] = {"content", "lines, partial, symbols or unusable; in the store, the kind of file",
                 0},
    [KEY] = {"key", "list: the entry's name in the cache, or the package's in the store", 0},
    [SIZE] = {"size", "list: its size in bytes", 0},
    [USED] = {"used", "list: when it was last used, or was added to the store, in UTC", 0},
    [PLACE] = {"place", "cache or store", 0},
    [FILE_PATH] = {"file", "where it is kept", 0},
    [ERROR] = {"error", "add: why the file was not indexed", COLUMN_OPTIONAL},
    {0},
};

static const struct command command = {
    .name = "elf-cache",
    .summary = "Keep packages for later lookups, and look after the index cache.",
    .usage =
        (const char *const[]){
            "add PACKAGE...        keep the binaries and debug files of packages",
            "add FILE|DIR...       index files ahead of time",
            "list                  show the added files, and the cache's entries",
            "remove ID|PACKAGE...  take added files out of the store",
            "prune                 shrink the cache to its size limit",
            "clear                 empty the cache; added packages stay",
            "dir                   print the cache's folder",
            NULL,
        },
    .examples =
        (const struct command_example[]){{"Resolve a build's cores and logs from its packages",
                                          "elf-cache add app.deb app-dbgsym.deb"},
                                         {"See what is kept", "elf-cache list"},
                                         {"Take a package out", "elf-cache remove app.deb"},
                                         {0}},
    .options =
        (const struct option_spec *const[]){search_options, max_unpacked_option, table_options,
                                            input_null_option, jobs_option, NULL},
    .columns = cache_columns,
};

static bool is_usable(enum cache_file_kind kind, struct span contents)
{
    CLEANUP(image_deinit) struct image image = {0};

    if (kind == CACHE_KERNEL)
        return kallsyms_cache_is_sound(contents);
    if (kind != CACHE_RULES)
        return image_init_checked(&image, contents);

    struct frame_rules *rules = frame_rules_load(contents);
    bool is_sound = rules != NULL;

    frame_rules_close(rules);
    return is_sound;
}

static void say_what_stays(void)
{
    CLEANUP(stored_packages_deinit) struct stored_packages packages = {0};
    CLEANUP(store_close) struct store store;
    struct error ignored;

    if (store_open(&store, false, &ignored))
        store_list(&store, &packages);
    if (packages.count)
        cli_say("kept %zu added %s in the store, %s; 'elf-cache remove' takes a package out",
                packages.count, packages.count == 1 ? "package" : "packages", store.directory);
}

static void prune(struct cache *cache, uint64_t bound)
{
    struct eviction_totals removed;
    struct error error;

    if (!cache_prune(cache, bound, is_usable, &removed, &error))
        cli_fatal(&error);

    cli_say("removed %zu %s, %.1f MiB", removed.entries, removed.entries == 1 ? "entry" : "entries",
            (double)removed.bytes / (1 << 20));
    say_what_stays();
}

static void print_directory(const char *directory)
{
    struct table table;

    table_init(&table, cache_columns, "path", "path");
    table_print(&table, (struct cell[CACHE_COLUMN_COUNT]){[PATH] = cell_string(directory)});
}

static struct cache *open_cache(void)
{
    struct error error;
    struct cache *cache = cache_open(&command_context, &error);

    if (!cache)
        cli_fatal(&error);
    return cache;
}

int elf_cache_main(int argc, char **argv)
{
    struct operands operands = command_start(&command, argc, argv);

    if (operands.count == 0)
        cli_usage_error("give one of add, list, remove, prune, clear and dir");

    struct text action = text_of(operands.items[0]);
    struct operands rest = {operands.items + 1, operands.count - 1};

    if (text_is(action, "add"))
        add_paths(rest);
    else if (text_is(action, "remove"))
        remove_added(rest);
    else if (text_is(action, "list") && rest.count == 0)
        list_entries(open_cache());
    else if (text_is(action, "prune") && rest.count == 0)
        prune(open_cache(), cache_bound(open_cache()));
    else if (text_is(action, "clear") && rest.count == 0)
        prune(open_cache(), 0);
    else if (text_is(action, "dir") && rest.count == 0)
        print_directory(open_cache()->directory);
    else
        cli_usage_error(
            "%s: give add or remove with what they take, or list, prune, clear or dir alone",
            action.data);

    return command_finish();
}
