/* elf-cache: fills, lists and empties the index cache. */
#include <errno.h>
#include <stdlib.h>

#include "base/path.h"
#include "base/tree.h"
#include "cache/cache.h"
#include "cache/eviction.h"
#include "cli/command.h"
#include "cli/input.h"
#include "cli/messages.h"
#include "cli/output.h"
#include "commands.h"
#include "common/lookup_options.h"
#include "common/package_options.h"
#include "debuginfo/frame_rules.h"
#include "index/image.h"
#include "index/summary.h"
#include "module/rules.h"
#include "package/indexing.h"

enum { PATH, BUILD_ID, CONTENT, KEY, SIZE, USED, ERROR, COLUMN_COUNT };

static const struct column columns[] = {
    [PATH] = {"path", "the file that the entry was made from", 0},
    [BUILD_ID] = {"build_id", "its build ID", 0},
    [CONTENT] = {"content", "lines, partial (a dwz or .dwo file was missing), symbols or unusable",
                 0},
    [KEY] = {"key", "list: the entry's name in the cache", 0},
    [SIZE] = {"size", "list: the entry's size in bytes", 0},
    [USED] = {"used", "list: when it was last used, in UTC", 0},
    [ERROR] = {"error", "add: why the file was not indexed", COLUMN_OPTIONAL},
    {0},
};

static const struct command command = {
    .name = "elf-cache",
    .summary = "Fill, list and empty the index cache.",
    .usage =
        (const char *const[]){
            "add PATH...        index files, folders and packages ahead of time",
            "list               show the entries, the least recently used first",
            "prune              remove leftovers, and entries beyond the bound",
            "clear              remove everything",
            "dir                print the cache's folder",
            NULL,
        },
    .options =
        (const struct option_spec *const[]){search_options, max_unpacked_option, table_options,
                                            input_null_option, jobs_option, NULL},
    .columns = columns,
};

struct adding {
    struct table table;
    struct spool spool;
    char *first_package;
    size_t rows;
};

static void adding_deinit(struct adding *adding)
{
    spool_deinit(&adding->spool);
    free(adding->first_package);
}

static void print_added(void *argument, const char *path, const struct module *module,
                        const struct error *error)
{
    struct adding *adding = argument;
    struct cell cells[COLUMN_COUNT] = {[PATH] = cell_string(path)};

    if (module) {
        cells[BUILD_ID] = cell_string(module_build_id(module));
        cells[CONTENT] =
            cell_string(content_name(module_has_lines(module), module_is_complete(module)));
    } else {
        cells[ERROR] = cell_string(error->message);
        cli_fail(error);
    }

    table_print(&adding->table, cells);
    output_flush();
    adding->rows++;
}

/* False, with nothing printed, when it is no ELF file. */
static bool add_file(struct adding *adding, const char *path, struct error *error)
{
    AUTO_MODULE struct module *module =
        module_load(&command_context, &(struct module_origin){.path = path}, error);

    if (!module && error->code == ENOEXEC)
        return false;

    bool is_stored = module && module_check_stored(module, error);

    if (is_stored && !module_store_rules(module, error))
        cli_say("%s", error->message);
    print_added(adding, path, is_stored ? module : NULL, error);
    return true;
}

static void add_tree_file(void *adding, const char *path)
{
    struct error ignored;

    add_file(adding, path, &ignored);
}

static void add_file_or_package(struct adding *adding, const char *path)
{
    struct error as_file;
    struct error as_package;

    if (add_file(adding, path, &as_file))
        return;

    if (!spool_add_package(&adding->spool, path, max_unpacked, &as_package))
        print_added(adding, path, NULL, as_package.code == ENOEXEC ? &as_file : &as_package);
    else if (!adding->first_package)
        adding->first_package = must_strdup(path);
}

/* They come last, since any of them may hold another's debug files. */
static void index_packages(struct adding *adding)
{
    struct error error;

    if (!spool_finish(&adding->spool, &error)) {
        print_added(adding, adding->first_package, NULL, &error);
    } else if (index_spooled(&command_context, &adding->spool, print_added, adding) == 0) {
        error_set(&error, 0, "%s: holds no binary or debug file%s", adding->first_package,
                  adding->spool.packages > 1 ? ", nor do the other packages" : "");
        print_added(adding, adding->first_package, NULL, &error);
    }
}

static void report_unreadable(void *context, const struct error *error)
{
    (void)context;
    cli_fail(error);
}

static void add_tree(struct adding *adding, const char *path)
{
    size_t rows = adding->rows;

    tree_walk(path, &(struct tree_visitor){adding, add_tree_file, NULL, report_unreadable,
                                           elf_file_may_be});
    if (adding->rows == rows)
        cli_say("%s: holds no ELF file; packages in a folder are not opened, so name them", path);
}

static void add(struct operands operands)
{
    CLEANUP(input_deinit) struct input input;
    CLEANUP(adding_deinit) struct adding adding = {0};
    struct input_item item;
    struct error error;

    spool_init(&adding.spool);
    input_init(&input, operands, INPUT_PATHS);
    input.reader.after_wait = refresh_command_context;
    table_init(&adding.table, columns, "build_id,content,path", "path,build_id,content");
    command_context.settings.whole = true;

    while (input_next(&input, &item)) {
        AUTO_FREE char *path = input_copy_path(&item, &error);

        if (!path)
            print_added(&adding, NULL, NULL, &error);
        else if (path_is_directory(path))
            add_tree(&adding, path);
        else
            add_file_or_package(&adding, path);
    }

    if (adding.first_package)
        index_packages(&adding);
}

static void print_entry(const struct table *table, const struct cache_file *file)
{
    CLEANUP(entry_summary_deinit) struct entry_summary summary;
    time_t seconds = (time_t)(file->used_ns / 1000000000);
    char key[HASH128_HEX_SIZE];
    char used[64] = "";
    struct tm parts;

    entry_summary_init(&summary, file->path);
    hash128_hex(file->name, key);
    if (gmtime_r(&seconds, &parts))
        strftime(used, sizeof used, "%Y-%m-%dT%H:%M:%SZ", &parts);

    struct cell cells[COLUMN_COUNT] = {
        [PATH] = cell_string(summary.path),
        [BUILD_ID] = cell_string(summary.build_id),
        [CONTENT] = cell_string(summary.content),
        [KEY] = cell_string(key),
        [SIZE] = table->json ? cell_hex(file->size) : cell_number(file->size),
        [USED] = cell_string(used),
    };

    table_print(table, cells);
}

static void list(const struct cache *cache)
{
    CLEANUP(cache_listing_deinit) struct cache_listing listing;
    struct table table;
    struct error error;

    if (!cache_list(cache, &listing, &error))
        cli_fatal(&error);

    table_init(&table, columns, "used,size,content,build_id,path",
               "path,build_id,content,key,size,used");

    for (size_t i = 0; i < listing.count; i++) {
        if (listing.items[i].kind == CACHE_INDEX)
            print_entry(&table, &listing.items[i]);
    }
}

static bool is_usable(enum cache_file_kind kind, struct span contents)
{
    CLEANUP(image_deinit) struct image image = {0};

    if (kind != CACHE_RULES)
        return image_init_checked(&image, contents);

    struct frame_rules *rules = frame_rules_load(contents);
    bool is_sound = rules != NULL;

    frame_rules_close(rules);
    return is_sound;
}

static void prune(struct cache *cache, uint64_t bound)
{
    struct eviction_totals removed;
    struct error error;

    if (!cache_prune(cache, bound, is_usable, &removed, &error))
        cli_fatal(&error);

    cli_say("removed %zu %s, %.1f MiB", removed.entries, removed.entries == 1 ? "entry" : "entries",
            (double)removed.bytes / (1 << 20));
}

static void print_directory(const char *directory)
{
    struct table table;

    table_init(&table, columns, "path", "path");
    table_print(&table, (struct cell[COLUMN_COUNT]){[PATH] = cell_string(directory)});
}

int elf_cache_main(int argc, char **argv)
{
    struct operands operands = command_start(&command, argc, argv);
    struct error error;

    if (operands.count == 0)
        cli_usage_error("give one of add, list, prune, clear and dir");

    struct text action = text_of(operands.items[0]);
    struct operands rest = {operands.items + 1, operands.count - 1};
    struct cache *cache = cache_open(&command_context, &error);

    if (!cache)
        cli_fatal(&error);

    if (text_is(action, "add"))
        add(rest);
    else if (text_is(action, "list") && rest.count == 0)
        list(cache);
    else if (text_is(action, "prune") && rest.count == 0)
        prune(cache, cache_bound(cache));
    else if (text_is(action, "clear") && rest.count == 0)
        prune(cache, 0);
    else if (text_is(action, "dir") && rest.count == 0)
        print_directory(cache->directory);
    else
        cli_usage_error("%s: give add with its files, or list, prune, clear or dir alone",
                        action.data);

    return command_finish();
}
