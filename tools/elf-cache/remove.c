/* elf-cache remove: takes packages, or the files of a build ID, out of the store. */
#include <stdlib.h>

#include "base/path.h"
#include "cli/input.h"
#include "cli/messages.h"
#include "elf-cache/actions.h"
#include "elf/build_id.h"
#include "module/shortcut.h"

struct removal {
    struct table table;
    struct store store;
    struct stored_packages packages;
    const struct cache *cache; /* or NULL */
};

static void removal_deinit(struct removal *removal)
{
    stored_packages_deinit(&removal->packages);
    store_close(&removal->store);
}

/* Its index goes too, or the ID would still be answered from the cache. */
static void finish_file(const struct removal *removal, const struct stored_package *package,
                        const struct stored_file *file)
{
    AUTO_FREE char *name = stored_file_name(package, file);
    struct cell cells[CACHE_COLUMN_COUNT] = {
        [PATH] = cell_string(name),
        [BUILD_ID] = cell_string(*file->build_id ? file->build_id : NULL),
        [CONTENT] = cell_string(file->role),
        [KEY] = cell_string(package->key),
    };

    if (removal->cache && *file->build_id)
        shortcut_forget_build_id(removal->cache, file->build_id);
    table_print(&removal->table, cells);
}

static bool remove_package(struct removal *removal, const struct stored_package *package,
                           struct error *error)
{
    if (!store_remove_package(&removal->store, package, error))
        return false;

    for (size_t i = 0; i < package->count; i++)
        finish_file(removal, package, &package->items[i]);
    return true;
}

static bool remove_build_id(struct removal *removal, const char *word, struct error *error)
{
    AUTO_FREE char *build_id = build_id_parse(text_of(word));
    size_t removed = 0;

    for (size_t i = 0; build_id && i < removal->packages.count; i++) {
        const struct stored_package *package = &removal->packages.items[i];

        for (size_t j = 0; j < package->count; j++) {
            const struct stored_file *file = &package->items[j];

            if (!*file->build_id || !build_id_matches(build_id, file->build_id))
                continue;
            if (!store_remove_file(&removal->store, package, file, error))
                return false;
            finish_file(removal, package, file);
            removed++;
        }
    }
    return removed ||
           FAIL(error,
                "%s: no added package or file has this name or build ID; see 'elf-cache list'",
                word);
}

/* From the weakest to the strongest. */
enum likeness { UNLIKE, SAME_FILE_NAME, SAME_PATH, SAME_KEY };

static enum likeness likeness_of(const struct stored_package *package, const char *word,
                                 const char *key)
{
    if (strcmp(package->key, key) == 0)
        return SAME_KEY;
    if (key != word)
        return UNLIKE; /* the file is at hand, and is another build */
    if (strcmp(package->name, word) == 0)
        return SAME_PATH;
    return strcmp(path_name(package->name), path_name(word)) == 0 ? SAME_FILE_NAME : UNLIKE;
}

static bool remove_one(struct removal *removal, const char *word, struct error *error)
{
    const struct stored_package *chosen = NULL;
    const struct stored_package *rival = NULL;
    enum likeness best = UNLIKE;
    char of_contents[17];
    const char *key = store_key_of(word, of_contents, error) ? of_contents : word;

    for (size_t i = 0; i < removal->packages.count; i++) {
        const struct stored_package *package = &removal->packages.items[i];
        enum likeness likeness = likeness_of(package, word, key);

        if (likeness > best) {
            best = likeness;
            chosen = package;
            rival = NULL;
        } else if (likeness == best && chosen) {
            rival = package;
        }
    }

    if (rival)
        return FAIL(error,
                    "%s: several added packages have this name, such as %s and %s; give one's key, "
                    "from 'elf-cache list -o key,path'",
                    word, chosen->key, rival->key);
    if (chosen)
        return remove_package(removal, chosen, error);
    if (key != word)
        return FAIL(error,
                    "%s: this file was not added; for another of its name, give the key from "
                    "'elf-cache list -o key,path'",
                    word);
    return remove_build_id(removal, word, error);
}

void remove_added(struct operands operands)
{
    CLEANUP(input_deinit) struct input input;
    CLEANUP(removal_deinit) struct removal removal = {.cache = cache_if_usable(&command_context)};
    struct input_item item;
    struct error error;

    input_init(&input, operands, INPUT_PATHS);
    table_init(&removal.table, cache_columns, "build_id,content,path", "path,build_id,content,key");

    while (input_next(&input, &item)) {
        AUTO_FREE char *word = input_copy_path(&item, &error);

        /* Not before: the input may come from a command that reads the store. */
        if (word && !removal.store.directory) {
            if (!store_open(&removal.store, true, &error))
                cli_fatal(&error);
            store_list(&removal.store, &removal.packages);
        }
        if (!word || !remove_one(&removal, word, &error))
            cli_fail(&error);
    }
}
