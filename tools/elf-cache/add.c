/* elf-cache add: indexes files and folders into the cache, and keeps packages in the store. */
#include <stdlib.h>

#include "base/map.h"
#include "base/path.h"
#include "base/tree.h"
#include "cli/input.h"
#include "cli/messages.h"
#include "cli/output.h"
#include "common/lookup_options.h"
#include "common/package_options.h"
#include "elf-cache/actions.h"
#include "index/index.h"
#include "module/rules.h"

struct adding {
    struct table table;
    size_t rows;

    struct store store; /* opened for the first package */
    struct stored_packages added;
    char *first_package;
    size_t packages;
};

static void adding_deinit(struct adding *adding)
{
    store_close(&adding->store);
    stored_packages_deinit(&adding->added);
    free(adding->first_package);
}

/* `stored` is NULL for a file that is in no package. */
static void print_added(struct adding *adding, const char *path, const char *stored,
                        const struct module *module, const struct error *error)
{
    struct cell cells[CACHE_COLUMN_COUNT] = {
        [PATH] = cell_string(path), [FILE_PATH] = cell_string(stored)};

    if (module) {
        cells[BUILD_ID] = cell_string(module_build_id(module));
        cells[CONTENT] =
            cell_string(content_name(module_has_lines(module), module_is_complete(module)));
        cells[PLACE] = cell_string(stored ? "store" : "cache");
    } else {
        cells[ERROR] = cell_string(error->message);
        cli_fail(error);
    }

    table_print(&adding->table, cells);
    output_flush();
    adding->rows++;
}

/* Files */

/* False, with nothing printed, when it is no ELF file. */
static bool add_file(struct adding *adding, const char *path, struct error *error)
{
    AUTO_MODULE struct module *module =
        module_load(&command_context, &(struct module_origin){.path = path}, error);
    struct error refusal;

    if (!module && error->code == ENOEXEC)
        return false;
    if (!cache_open(&command_context, &refusal))
        cli_fatal(&refusal);

    bool is_stored = module && module_check_stored(module, error);

    if (is_stored && !module_store_rules(module, error))
        cli_say("%s", error->message);
    print_added(adding, path, NULL, is_stored ? module : NULL, error);
    return true;
}

static void add_tree_file(void *adding, const char *path)
{
    struct error ignored;

    add_file(adding, path, &ignored);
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

/* Packages */

static void add_file_or_package(struct adding *adding, const char *path)
{
    struct error as_file;
    struct error error;

    if (add_file(adding, path, &as_file))
        return;
    if (!adding->store.directory && !store_open(&adding->store, true, &error))
        cli_fatal(&error);

    if (!store_add(&adding->store, path, max_unpacked, &adding->added, &error))
        print_added(adding, path, NULL, NULL, error.code == ENOEXEC ? &as_file : &error);
    else if (adding->packages++ == 0)
        adding->first_package = must_strdup(path);
}

static bool has_role(const struct stored_file *file, const char *role)
{
    return strcmp(file->role, role) == 0;
}

static void index_stored_file(struct adding *adding, const struct stored_package *package,
                              const struct stored_file *file)
{
    AUTO_FREE char *name = stored_file_name(package, file);
    struct error error;
    AUTO_MODULE struct module *module =
        module_load(&command_context, &(struct module_origin){file->path}, &error);

    if (!module)
        error_prefix(&error, name);
    print_added(adding, name, file->path, module, &error);
}

/* This comes last, since any package may hold another's debug files. It shows what each binary has.
 */
static void index_packages(struct adding *adding)
{
    CLEANUP(text_map_deinit) struct text_map binary_ids = {0};
    const struct stored_packages *added = &adding->added;
    size_t rows = adding->rows;
    struct error error;

    for (size_t number = 0; number < added->count; number++) {
        const struct stored_package *package = &added->items[number];

        for (size_t i = 0; i < package->count; i++) {
            if (has_role(&package->items[i], "binary"))
                text_map_insert(&binary_ids, text_of(package->items[i].build_id));
        }
    }

    for (size_t number = 0; number < added->count; number++) {
        const struct stored_package *package = &added->items[number];

        for (size_t i = 0; i < package->count; i++) {
            const struct stored_file *file = &package->items[i];

            if (has_role(file, "binary") ||
                (has_role(file, "debug") && !text_map_find(&binary_ids, text_of(file->build_id))))
                index_stored_file(adding, package, file);
        }
    }

    if (added->count == 0) {
        error_set(&error, 0, "%s: holds no binary or debug file%s", adding->first_package,
                  adding->packages > 1 ? ", nor do the other packages" : "");
        print_added(adding, adding->first_package, NULL, NULL, &error);
    } else if (adding->rows == rows) {
        cli_say(
            "%s: holds only dwz, .dwo or .dwp files; they are kept for the binaries that name them",
            added->items->name);
    }
}

void add_paths(struct operands operands)
{
    CLEANUP(input_deinit) struct input input;
    CLEANUP(adding_deinit) struct adding adding = {0};
    struct input_item item;
    struct error error;

    input_init(&input, operands, INPUT_PATHS);
    input.reader.after_wait = refresh_command_context;
    table_init(&adding.table, cache_columns, "build_id,content,path",
               "path,build_id,content,place,file");
    command_context.settings.whole = true;

    while (input_next(&input, &item)) {
        AUTO_FREE char *path = input_copy_path(&item, &error);

        if (!path)
            print_added(&adding, NULL, NULL, NULL, &error);
        else if (path_is_directory(path))
            add_tree(&adding, path);
        else
            add_file_or_package(&adding, path);
    }

    store_close(&adding.store);
    if (adding.packages)
        index_packages(&adding);
}
