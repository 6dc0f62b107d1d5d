#include "package/store_edit.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/hash.h"
#include "base/mapped_file.h"
#include "base/path.h"
#include "base/report.h"
#include "base/tree.h"
#include "locate/store.h"

#define LARGEST_MANIFEST ((size_t)1 << 30)

static void stored_package_deinit(struct stored_package *package)
{
    for (size_t i = 0; i < package->count; i++) {
        free(package->items[i].path);
        free(package->items[i].location);
        free(package->items[i].build_id);
        free(package->items[i].role);
    }
    free(package->items);
    free(package->name);
}

void stored_packages_deinit(struct stored_packages *packages)
{
    for (size_t i = 0; i < packages->count; i++)
        stored_package_deinit(&packages->items[i]);
    free(packages->items);
}

static void remove_if_dangling(void *context, const char *link)
{
    (void)context;
    if (access(link, F_OK) != 0 && errno == ENOENT)
        unlink(link);
}

/* The folder goes last: while it is there, the next writer knows to sweep again. */
static void sweep(struct store *store)
{
    AUTO_FREE char *index = path_join(store->directory, "index");
    AUTO_FREE char *transit = path_join(store->directory, STORE_TRANSIT);

    if (access(transit, F_OK) != 0)
        return;

    tree_walk(index, &(struct tree_visitor){.symbolic_link = remove_if_dangling});
    path_remove_tree(transit);
}

static bool lock_and_create(struct store *store, struct error *error)
{
    AUTO_FREE char *format = path_join(store->directory, "format");
    AUTO_FREE char *lock = path_join(store->directory, "lock");

    if (!path_make_directories(store->directory) ||
        (store->lock = open(lock, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0666)) < 0)
        return FAIL_ERRNO(error, store->directory);

    if (flock(store->lock, LOCK_EX | LOCK_NB) != 0) {
        report_warning("%s: waiting for another command that is changing it", store->directory);
        if (flock(store->lock, LOCK_EX) != 0)
            return FAIL_ERRNO(error, lock);
    }

    sweep(store);
    return access(format, F_OK) == 0 ||
           file_replace(format, (struct span){(const uint8_t *)STORE_FORMAT, strlen(STORE_FORMAT)},
                        0644, error);
}

bool store_open(struct store *store, bool to_change, struct error *error)
{
    *store = (struct store){store_directory(), -1};

    if (!store->directory)
        return FAIL(error, "no store: none of ELFBOX_STORE, XDG_DATA_HOME and HOME is set");
    if (!store_check(store->directory, error) && error->code != ENOENT)
        return false;
    return !to_change || lock_and_create(store, error);
}

void store_close(struct store *store)
{
    if (store->directory && store->lock >= 0) {
        sweep(store);
        close(store->lock);
    }
    free(take_pointer(&store->directory));
}

bool store_key_of(const char *path, char key[17], struct error *error)
{
    CLEANUP(mapped_file_deinit) struct mapped_file file;

    if (!mapped_file_open(&file, path, error))
        return false;

    snprintf(key, 17, "%016" PRIx64, hash64(file.bytes.data, file.bytes.size, 0));
    return true;
}

/* Listing */

/* A manifest must not make us delete a file elsewhere. */
static bool is_inside_package(struct text path)
{
    uint64_t folder;

    return text_take_decimal(&path, &folder) && text_take_prefix(&path, "/") &&
           text_find(path, "/") == path.size;
}

bool store_read_manifest(const struct store *store, const char *key, struct stored_package *package,
                         struct error *error)
{
    AUTO_FREE char *path = must_format("%s/packages/%s/manifest", store->directory, key);
    CLEANUP(buffer_deinit) struct buffer manifest = {0};
    bool was_read = file_read(path, LARGEST_MANIFEST, &manifest, error);
    struct cursor fields = cursor_over(buffer_span(&manifest), false);

    *package = (struct stored_package){.name = text_copy(cursor_string(&fields))};
    snprintf(package->key, sizeof package->key, "%s", key);

    while (cursor_left(&fields)) {
        struct text inside = cursor_string(&fields);
        struct text role = cursor_string(&fields);
        struct text build_id = cursor_string(&fields);
        struct text location = cursor_string(&fields);
        AUTO_FREE char *file =
            must_format("%s/packages/%s/%.*s", store->directory, key, TEXT_ARGS(inside));

        if (!is_inside_package(inside) || !text_starts_with(location, "/"))
            cursor_fail(&fields);
        else if (access(file, F_OK) == 0)
            *ARRAY_PUSH(package) = (struct stored_file){take_pointer(&file), text_copy(location),
                                                        text_copy(build_id), text_copy(role)};
    }
    return was_read && (!fields.failed || FAIL(error, "%s: damaged", path));
}

static int is_key(const struct dirent *entry)
{
    return strlen(entry->d_name) == 16 && strspn(entry->d_name, "0123456789abcdef") == 16;
}

void store_list(const struct store *store, struct stored_packages *packages)
{
    AUTO_FREE char *folder = path_join(store->directory, "packages");
    AUTO_FREE struct dirent **keys = NULL;
    int count = scandir(folder, &keys, is_key, alphasort);
    struct error error;

    for (int i = 0; i < count; i++) {
        if (!store_read_manifest(store, keys[i]->d_name, ARRAY_PUSH(packages), &error))
            report_warning("%s; add package %s again, or remove it", error.message,
                           keys[i]->d_name);
        free(keys[i]);
    }
}

/* Removing */

bool store_remove_package(struct store *store, const struct stored_package *package,
                          struct error *error)
{
    AUTO_FREE char *folder = must_format("%s/packages/%s", store->directory, package->key);
    AUTO_FREE char *transit = path_join(store->directory, STORE_TRANSIT);
    AUTO_FREE char *aside = path_join(transit, package->key);

    return (path_make_directories(transit) && (rename(folder, aside) == 0 || errno == ENOENT)) ||
           FAIL_ERRNO(error, folder);
}

/* True for a binary or a debug file: the others only serve those. */
static bool stored_file_has_code(const struct stored_file *file)
{
    return strcmp(file->role, "binary") == 0 || strcmp(file->role, "debug") == 0;
}

bool store_remove_file(struct store *store, const struct stored_package *package,
                       const struct stored_file *file, struct error *error)
{
    AUTO_FREE char *transit = path_join(store->directory, STORE_TRANSIT);

    if (!path_make_directories(transit) || (unlink(file->path) != 0 && errno != ENOENT))
        return FAIL_ERRNO(error, file->path);

    for (size_t i = package->count; i-- > 0;) {
        if (stored_file_has_code(&package->items[i]) && access(package->items[i].path, F_OK) == 0)
            return true;
    }
    return store_remove_package(store, package, error);
}
