/* elf-cache list: the files of the added packages, and then the cache's entries. */
#include <time.h>

#include "archive/zip.h"
#include "cache/eviction.h"
#include "cli/messages.h"
#include "elf-cache/actions.h"
#include "index/index.h"

char *stored_file_name(const struct stored_package *package, const struct stored_file *file)
{
    return must_format("%s" ZIP_SEPARATOR "%s", package->name, file->location + 1);
}

static void print_row(const struct table *table, struct cell *cells, uint64_t size,
                      uint64_t time_ns)
{
    time_t seconds = (time_t)(time_ns / 1000000000);
    char used[64] = "";
    struct tm parts;

    if (gmtime_r(&seconds, &parts))
        strftime(used, sizeof used, "%Y-%m-%dT%H:%M:%SZ", &parts);

    cells[SIZE] = table->json ? cell_hex(size) : cell_number(size);
    cells[USED] = cell_string(used);
    table_print(table, cells);
}

static void print_stored(const struct table *table, const struct stored_package *package,
                         const struct stored_file *file)
{
    AUTO_FREE char *name = stored_file_name(package, file);
    struct file_identity identity = file_identity_at(file->path);
    struct cell cells[CACHE_COLUMN_COUNT] = {
        [PATH] = cell_string(name),
        [BUILD_ID] = cell_string(*file->build_id ? file->build_id : NULL),
        [CONTENT] = cell_string(file->role),
        [KEY] = cell_string(package->key),
        [PLACE] = cell_string("store"),
        [FILE_PATH] = cell_string(file->path),
    };

    print_row(table, cells, identity.size, identity.modified_ns);
}

static void print_entry(const struct table *table, const struct cache_file *file)
{
    struct index *index = index_map(file->path, NULL, false);
    const char *content =
        index ? content_name(index_has(index, INDEX_HAS_LINES), index_has(index, INDEX_COMPLETE))
              : "unusable";
    char key[HASH128_HEX_SIZE];

    hash128_hex(file->name, key);

    struct cell cells[CACHE_COLUMN_COUNT] = {
        [PATH] = cell_string(index ? index->path : NULL),
        [BUILD_ID] = cell_string(index ? index->build_id : NULL),
        [CONTENT] = cell_string(content),
        [KEY] = cell_string(key),
        [PLACE] = cell_string("cache"),
        [FILE_PATH] = cell_string(file->path),
    };

    print_row(table, cells, file->size, file->used_ns);
    index_close(index);
}

void list_entries(const struct cache *cache)
{
    CLEANUP(stored_packages_deinit) struct stored_packages packages = {0};
    CLEANUP(cache_listing_deinit) struct cache_listing listing;
    CLEANUP(store_close) struct store store;
    struct table table;
    struct error error;

    table_init(&table, cache_columns, "used,size,content,build_id,path",
               "path,build_id,content,key,size,used,place,file");

    if (store_open(&store, false, &error))
        store_list(&store, &packages);
    else if (store.directory)
        cli_fail(&error);

    for (size_t i = 0; i < packages.count; i++) {
        for (size_t j = 0; j < packages.items[i].count; j++)
            print_stored(&table, &packages.items[i], &packages.items[i].items[j]);
    }

    if (!cache_list(cache, &listing, &error))
        cli_fatal(&error);

    for (size_t i = 0; i < listing.count; i++) {
        if (listing.items[i].kind == CACHE_INDEX)
            print_entry(&table, &listing.items[i]);
    }
}
