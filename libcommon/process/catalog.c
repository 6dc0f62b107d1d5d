#include "process/catalog.h"

#include <glob.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/path.h"
#include "base/report.h"
#include "elf/build_id.h"
#include "index/by_id.h"
#include "process/mapping.h"
#include "process/vdso.h"

/* The likeliest and smallest come first, since the search stops at the first that has the ID. */
static const char *const system_folders[] = {
    "/usr/lib/*-linux-*",
    "/lib/*-linux-*",
    "/usr/lib64",
    "/lib64",
    "/usr/bin",
    "/bin",
    "/usr/sbin",
    "/sbin",
    "/usr/libexec",
    "/usr/local/bin",
    "/usr/local/sbin",
    "/usr/lib32",
    "/usr/local/lib64",
    "/usr/local/libexec",
    "/usr/local/lib",
    "/usr/lib",
    "/lib",
};

static void shelf_list_deinit(struct shelf_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        shelf_deinit(&list->items[i]);
    free(list->items);
    *list = (struct shelf_list){0};
}

void catalog_deinit(struct catalog *catalog)
{
    shelf_list_deinit(&catalog->searched);
    shelf_list_deinit(&catalog->system);
}

static void add_shelf(struct catalog *catalog, struct shelf_list *list, const char *folder)
{
    struct file_identity wanted = file_identity_at(folder);

    for (size_t i = 0; i < list->count; i++) {
        struct file_identity known = file_identity_at(list->items[i].folder);

        if (known.device == wanted.device && known.inode == wanted.inode)
            return;
    }

    if (wanted.inode)
        *ARRAY_PUSH(list) = (struct shelf){must_strdup(folder), list == &catalog->system,
                                           !catalog->options->no_cache};
}

static void add_system_shelves(struct catalog *catalog, const char *pattern)
{
    const char *root = catalog->options->search.root;
    AUTO_FREE char *rooted = path_in_root(root, pattern);
    glob_t matches;

    if (!strchr(pattern, '*')) {
        add_shelf(catalog, &catalog->system, rooted);
        return;
    }

    if (glob(rooted, GLOB_ONLYDIR, NULL, &matches) != 0)
        return;

    for (size_t i = 0; i < matches.gl_pathc; i++) {
        AUTO_FREE char *parent = path_directory(pattern);
        AUTO_FREE char *inside = path_join(parent, path_name(matches.gl_pathv[i]));
        AUTO_FREE char *folder = path_in_root(root, inside);

        add_shelf(catalog, &catalog->system, folder);
    }
    globfree(&matches);
}

static void make_shelves(struct catalog *catalog)
{
    if (catalog->has_shelves)
        return;
    catalog->has_shelves = true;

    for (size_t i = 0; catalog->search && i < catalog->search->count; i++)
        add_shelf(catalog, &catalog->searched, catalog->search->items[i]);
    for (size_t i = 0; i < COUNT_OF(system_folders); i++)
        add_system_shelves(catalog, system_folders[i]);
}

static struct index *open_file(const struct index_options *options, const struct shelved_file *file)
{
    struct index_origin origin = {file->path, file->offset, file->size, .build_id = file->build_id};
    struct error error;
    struct index *index = index_open(&origin, options, &error);

    if (!index)
        report_note("%s", error.message);
    return index;
}

/* The first that opens, of the files of one kind. */
static struct index *open_kind(const struct index_options *options, const struct shelf *shelves,
                               size_t count, const char *build_id, enum shelved_kind kind)
{
    struct index *index = NULL;

    for (size_t i = 0; !index && i < count; i++) {
        const struct shelved_file *file = NULL;

        while (!index && (file = shelf_find(&shelves[i], build_id, file)))
            index = file->kind == kind ? open_file(options, file) : NULL;
    }
    return index;
}

static struct index *open_best(const struct catalog *catalog, const struct shelf *shelves,
                               size_t count, const char *build_id)
{
    struct index *index = NULL;

    for (enum shelved_kind kind = SHELVED_DWARF; !index && kind >= SHELVED_STRIPPED; kind--)
        index = open_kind(catalog->options, shelves, count, build_id, kind);
    return index;
}

static struct index *open_searched(struct catalog *catalog, const char *build_id)
{
    for (size_t i = 0; i < catalog->searched.count; i++)
        shelf_refresh(&catalog->searched.items[i]);
    return open_best(catalog, catalog->searched.items, catalog->searched.count, build_id);
}

/* Each link leads to a folder with the file in it, or for an old perf, to the file. */
static struct index *open_from_perf(const struct catalog *catalog, const char *build_id)
{
    static const char *const endings[] = {"/elf", "/vdso", ""};
    CLEANUP(string_list_deinit) struct string_list spellings = {0};
    const char *home = getenv("HOME");
    struct index *index = NULL;
    struct stat status;

    if (home && *home)
        build_id_add_spellings(build_id, &spellings);

    for (size_t i = 0; !index && i < spellings.count * COUNT_OF(endings); i++) {
        const char *id = spellings.items[i / COUNT_OF(endings)];
        AUTO_FREE char *path = must_format("%s/.debug/.build-id/%.2s/%s%s", home, id, id + 2,
                                           endings[i % COUNT_OF(endings)]);

        /* Under sudo, HOME may be someone else's. */
        if (stat(path, &status) == 0 && S_ISREG(status.st_mode) &&
            (status.st_uid == geteuid() || status.st_uid == 0))
            index = open_file(catalog->options, &(struct shelved_file){path, build_id});
    }
    return index;
}

static struct index *open_vdso(const struct catalog *catalog, const char *build_id)
{
    struct index_origin origin = {VDSO_NAME, .bytes = own_vdso(), .build_id = build_id};
    struct error ignored;

    return origin.bytes.data ? index_open(&origin, catalog->options, &ignored) : NULL;
}

static struct index *open_installed(struct catalog *catalog, const char *build_id)
{
    struct shelf *shelves = catalog->system.items;
    struct index *index = NULL;

    for (size_t i = 0; !index && i < catalog->system.count; i++) {
        shelf_recall(&shelves[i]);
        index = open_best(catalog, &shelves[i], 1, build_id);
    }

    for (size_t i = 0; !index && i < catalog->system.count; i++) {
        if (shelf_refresh(&shelves[i]))
            index = open_best(catalog, &shelves[i], 1, build_id);
    }
    return index;
}

static struct index *open_executable(void *context, const char *build_id)
{
    struct catalog *catalog = context;

    make_shelves(catalog);

    struct index *index = open_searched(catalog, build_id);

    if (!index)
        index = open_vdso(catalog, build_id);
    if (!index)
        index = open_from_perf(catalog, build_id);
    return index ? index : open_installed(catalog, build_id);
}

static struct index *open_debug_file(const struct catalog *catalog,
                                     const struct index_options *options, const char *build_id)
{
    return open_kind(options, catalog->searched.items, catalog->searched.count, build_id,
                     SHELVED_DEBUG_FILE);
}

struct index *catalog_open(struct catalog *catalog, const char *build_id, bool needs_offsets,
                           struct error *error)
{
    const struct index_options *options = catalog->options;
    struct id_request request = {build_id, needs_offsets, open_executable, catalog};
    struct index *index = index_open_build_id(&request, options, error);

    if (!index)
        return open_debug_file(catalog, options, build_id);
    if (index_has_lines(index) || options->symbols_only || options->no_cache)
        return index;

    /* A debug file under --search that no debuglink leads to meets its binary in the cache. */
    struct index_options whole = *options;

    whole.whole = true;

    AUTO_INDEX struct index *debug = open_debug_file(catalog, &whole, build_id);

    if (!debug)
        return index;

    index_close(index);
    return index_open_build_id(&request, options, error);
}
