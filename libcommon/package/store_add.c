/* store_add(): a package is unpacked in the transit folder, linked from the index, and then
 * renamed. */
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "archive/format.h"
#include "archive/reader.h"
#include "base/parallel.h"
#include "base/path.h"
#include "base/report.h"
#include "elf/build_id.h"
#include "elf/debug_sections.h"
#include "elf/notes.h"
#include "locate/store.h"
#include "package/examine.h"
#include "package/store_edit.h"

struct arrival {
    const struct store *store;
    const char *package;
    char key[17];
    char *folder;
    mode_t mode; /* of its files, which are no more readable than the package */

    struct text_map folder_numbers; /* by the folder where a file installs */
    uint64_t last_folder;
    struct string_list files; /* each as NUMBER/NAME */
    struct buffer manifest;
    uint64_t bytes_read, size;
};

static void arrival_deinit(struct arrival *arrival)
{
    free(arrival->folder);
    text_map_deinit(&arrival->folder_numbers);
    string_list_deinit(&arrival->files);
    buffer_deinit(&arrival->manifest);
}

static bool make_parent(const char *path, mode_t mode)
{
    AUTO_FREE char *parent = path_directory(path);

    return mkdir(parent, mode) == 0 || errno == EEXIST ||
           (errno == ENOENT && make_parent(parent, 0777) && mkdir(parent, mode) == 0);
}

static mode_t folder_mode(const struct arrival *arrival)
{
    return arrival->mode | (arrival->mode & 0444) >> 2;
}

/* Links */

/* It takes over the key. The file is the last of `files`. */
static bool add_link(const struct arrival *arrival, char *key)
{
    AUTO_FREE char *prefix = store_link_prefix(key);
    AUTO_FREE char *link = must_format("%s/%s%s.%zu", arrival->store->directory, prefix,
                                       arrival->key, arrival->files.count);
    AUTO_FREE char *target = must_format("../../packages/%s/%s", arrival->key,
                                         arrival->files.items[arrival->files.count - 1]);

    free(key);
    return symlink(target, link) == 0 || errno == EEXIST ||
           (make_parent(link, 0777) && symlink(target, link) == 0);
}

static bool link_binary(const struct arrival *arrival, const struct elf_file *elf,
                        const char *location)
{
    AUTO_FREE char *soname = text_copy(soname_of(elf));
    bool has_names = elf_has_dwarf(elf) || layout_find_section(&elf->layout, ".symtab");

    return add_link(arrival, store_path_key(location)) &&
           add_link(arrival, store_name_key("binary", location)) &&
           (!*soname || add_link(arrival, store_name_key("binary", soname))) &&
           (!elf->build_id || add_link(arrival, store_id_key("binary", elf->build_id))) &&
           (!elf->build_id || !has_names ||
            add_link(arrival, store_id_key("debug", elf->build_id)));
}

static bool link_units(const struct arrival *arrival, const char *path, const char *role)
{
    struct member *member = member_create(NULL, path, path);
    bool is_linked = true;

    examine_path(member, path, &(struct verify_settings){.max_unpacked = UINT64_MAX});
    for (size_t i = 0; is_linked && i < member->facts.held_unit_list.count; i++)
        is_linked = add_link(arrival, store_unit_key(role, member->facts.held_unit_list.items[i]));
    member_destroy(member);
    return is_linked;
}

/* Files */

static void add_field(struct arrival *arrival, const char *field)
{
    buffer_add_text(&arrival->manifest, text_of(field));
    buffer_add_char(&arrival->manifest, '\0');
}

static const char *role_name(enum role role, const struct elf_file *elf)
{
    if (role == ROLE_SPLIT)
        return layout_find_section(&elf->layout, ".debug_cu_index") ? "dwp" : "dwo";
    return role == ROLE_BINARY ? "binary" : role == ROLE_DEBUG ? "debug" : "dwz";
}

static bool keep_if_useful(struct arrival *arrival, const char *inside, const char *path,
                           const char *location, struct error *error)
{
    AUTO_ELF struct elf_file *elf = elf_file_open(path, error);
    bool among_debug_files =
        member_is_among_debug_files(&(struct member){.location = (char *)location});
    enum role role = elf ? role_of(elf, among_debug_files) : ROLE_NONE;

    if (!elf && error->kind == ERROR_SYSTEM)
        return false;
    if (role == ROLE_NONE) {
        if (!elf && error->code != ENOEXEC)
            report_warning("%s!%s: cannot be read, and is left out", arrival->package, location);
        return unlink(path) == 0 || FAIL_ERRNO(error, path);
    }

    AUTO_FREE char *id = build_id_of_bytes(elf_alt_identity(elf));

    string_list_add(&arrival->files, inside);
    add_field(arrival, inside);
    add_field(arrival, role_name(role, elf));
    add_field(arrival, id);
    add_field(arrival, location);

    bool is_linked = role == ROLE_BINARY  ? link_binary(arrival, elf, location)
                     : role == ROLE_SPLIT ? link_units(arrival, path, role_name(role, elf))
                     : id                 ? add_link(arrival, store_id_key("debug", id))
                                          : add_link(arrival, store_name_key("debug", location));

    return is_linked || FAIL_ERRNO(error, arrival->store->directory);
}

/* Files that install side by side stay so. No path from the package is followed. */
static char *choose_place(struct arrival *arrival, const char *location, bool needs_new_folder)
{
    const char *name = path_name(location);
    uint64_t *number = text_map_insert(&arrival->folder_numbers,
                                       (struct text){location, (size_t)(name - location)});

    if (!*number || needs_new_folder)
        *number = ++arrival->last_folder;
    return must_format("%ju/%.*s", (uintmax_t)*number, NAME_MAX,
                       *name && strspn(name, ".") < strlen(name) ? name : "_");
}

static bool add_file(struct arrival *arrival, struct package_reader *reader, const char *location,
                     bool is_namesake, struct error *error)
{
    AUTO_FREE char *inside = choose_place(arrival, location, is_namesake);
    AUTO_FREE char *path = path_join(arrival->folder, inside);
    AUTO_CLOSE int descriptor =
        make_parent(path, folder_mode(arrival))
            ? open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, arrival->mode)
            : -1;

    if (descriptor < 0 && errno == EEXIST && !is_namesake)
        return add_file(arrival, reader, location, true, error);
    if (descriptor < 0)
        return FAIL_ERRNO(error, path);

    return package_extract_into(reader, descriptor, arrival->store->directory, "ELFBOX_STORE",
                                error) &&
           keep_if_useful(arrival, inside, path, location, error);
}

static void show_progress(void *context, uint64_t bytes)
{
    struct arrival *arrival = context;

    arrival->bytes_read = MIN_OF(arrival->bytes_read + bytes, arrival->size);
    report_progress("unpacking", arrival->bytes_read, arrival->size);
}

static bool add_files(struct arrival *arrival, struct package_reader *reader, struct error *error)
{
    struct package_entry entry;

    while (package_next(reader, &entry, error)) {
        if (entry.kind == ENTRY_END)
            return true;
        if (entry.kind != ENTRY_FILE || !elf_file_may_start(entry.start))
            continue;

        AUTO_FREE char *location = path_normalize(entry.name);

        if (!add_file(arrival, reader, location, false, error))
            return false;
    }
    return false;
}

/* Making it part of the store */

/* For a package that is there already, some of whose files may be gone or damaged. */
static bool renew_files(struct arrival *arrival, const char *home)
{
    string_list_add(&arrival->files, "manifest");

    for (size_t i = 0; i < arrival->files.count; i++) {
        AUTO_FREE char *from = path_join(arrival->folder, arrival->files.items[i]);
        AUTO_FREE char *to = path_join(home, arrival->files.items[i]);

        if (!make_parent(to, folder_mode(arrival)) || rename(from, to) != 0)
            return false;
    }
    return true;
}

/* The user may delete the package next, so its files must be on the disk by then. */
static bool commit(struct arrival *arrival, struct error *error)
{
    AUTO_FREE char *manifest = path_join(arrival->folder, "manifest");
    AUTO_FREE char *home = must_format("%s/packages/%s", arrival->store->directory, arrival->key);
    AUTO_FREE char *packages = path_directory(home);

    if (!file_replace(manifest, buffer_span(&arrival->manifest), arrival->mode, error))
        return false;

    AUTO_CLOSE int parent =
        make_parent(home, 0777) ? open(packages, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;

    return (parent >= 0 && syncfs(parent) == 0 &&
            (rename(arrival->folder, home) == 0 || renew_files(arrival, home)) &&
            fsync(parent) == 0) ||
           FAIL_ERRNO(error, home);
}

static bool unpack(struct arrival *arrival, int descriptor, uint64_t max_unpacked,
                   struct error *error)
{
    struct package_options options = {
        max_unpacked, {parallel_jobs(), UNPACKING_MEMORY}, show_progress, arrival};
    struct package_reader *reader = package_open(descriptor, &options, error);
    bool is_whole = reader && add_files(arrival, reader, error);

    package_close(reader);
    report_progress_end();
    return is_whole;
}

bool store_add(struct store *store, const char *path, uint64_t max_unpacked,
               struct stored_packages *added, struct error *error)
{
    struct stat status;
    AUTO_CLOSE int descriptor = file_open_regular(path, &status, error);
    CLEANUP(arrival_deinit) struct arrival arrival = {store, path};

    if (descriptor < 0 || !store_key_of(path, arrival.key, error))
        return false;
    if (package_format_at(path) == FORMAT_STATIC_LIBRARY) {
        error_set(error, ENOEXEC, "%s: a static library, which has no addresses yet", path);
        return false;
    }

    arrival.folder = must_format("%s/" STORE_TRANSIT "/%s", store->directory, arrival.key);
    arrival.mode = 0600 | (status.st_mode & 0044);
    arrival.size = (uint64_t)status.st_size;
    add_field(&arrival, path);

    bool is_added = unpack(&arrival, descriptor, max_unpacked, error) &&
                    (arrival.files.count == 0 || commit(&arrival, error));

    AUTO_FREE char *transit = path_directory(arrival.folder);

    /* While the transit folder is there, links may lead nowhere, and store_close() sweeps them. */
    path_remove_tree(arrival.folder);
    if (!is_added) {
        store->has_leftovers |= arrival.files.count > 0;
        error_prefix(error, path);
    }
    if (!store->has_leftovers)
        rmdir(transit);
    return is_added && (arrival.files.count == 0 ||
                        store_read_manifest(store, arrival.key, ARRAY_PUSH(added), error));
}
