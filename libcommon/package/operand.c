#include "package/operand.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/path.h"
#include "base/report.h"
#include "base/tree.h"
#include "package/changes.h"
#include "package/examine.h"

/* `name` is a path inside the operand, or NULL for the operand itself. */
static struct member *add_member(struct operand *operand, const char *name)
{
    AUTO_FREE char *location = name ? path_normalize(name) : NULL;
    struct member *member = member_create(operand->name, name ? location + 1 : NULL, location);

    *ARRAY_PUSH(&operand->members) = member;
    return member;
}

static void add_private_folder(struct operand *operand, const char *name)
{
    struct member *folder = add_member(operand, name);

    folder->is_folder = folder->is_private = true;
}

bool operand_is_root(const struct operand *operand)
{
    for (size_t i = 0; !operand->is_for_root && i < operand->members.count; i++) {
        const struct member *member = operand->members.items[i];
        struct text path = text_of(member->package ? member->path : NULL);

        /* Arch's and Alpine's packages start with the last. */
        if (text_starts_with(path, "usr/") || text_starts_with(path, "opt/") ||
            text_is(path, ".PKGINFO"))
            return true;
    }
    return operand->is_for_root;
}

/* Trees */

struct listing {
    struct operand *operand;
    char *host_root;         /* or NULL */
    struct text_map folders; /* whose modes were looked at */
};

static struct member *add_tree_member(const struct listing *listing, const char *path)
{
    struct member *member = add_member(listing->operand, path + strlen(listing->operand->name));

    if (listing->host_root)
        member->host_location = path_join(listing->host_root, member->path);
    return member;
}

static void note_folders_above(struct listing *listing, const char *path)
{
    size_t top = strlen(listing->operand->name);
    AUTO_FREE char *folder = must_strdup(path);
    struct stat status;

    for (char *slash; (slash = strrchr(folder, '/')) && (size_t)(slash - folder) > top;) {
        *slash = '\0';
        if ((*text_map_insert(&listing->folders, text_of(folder)))++)
            return;
        if (stat(folder, &status) == 0 && !(status.st_mode & S_IXOTH))
            add_private_folder(listing->operand, folder + top);
    }
}

static void list_file(void *context, const char *path)
{
    struct listing *listing = context;
    struct member *member = add_tree_member(listing, path);
    struct stat status;

    note_folders_above(listing, path);
    if (stat(path, &status) == 0) {
        member->is_private = !(status.st_mode & S_IROTH);
        listing->operand->size += (uint64_t)status.st_size;
    }
    report_progress("listing files", listing->operand->members.count, 0);
}

static void list_link(void *listing, const char *path)
{
    char target[PATH_MAX];
    ssize_t size = readlink(path, target, sizeof target);

    note_folders_above(listing, path);
    add_tree_member(listing, path)->target =
        text_copy((struct text){target, (size_t)MAX_OF(size, 0)});
}

static void list_unreadable(void *context, const struct error *error)
{
    const struct listing *listing = context;

    member_unreadable(add_member(listing->operand, NULL), error->message);
    listing->operand->incomplete = true;
}

static void list_tree(struct operand *operand)
{
    /* A tree with a usr folder is a root, where a link to the tree's own place is a fault. */
    AUTO_FREE char *usr = path_join(operand->name, "usr");
    AUTO_FREE char *host_root = file_identity_at(usr).inode ? NULL : realpath(operand->name, NULL);
    struct listing listing = {operand, host_root};

    tree_walk(operand->name,
              &(struct tree_visitor){&listing, list_file, list_link, list_unreadable});
    text_map_deinit(&listing.folders);
}

/* Those of a root that lie below its top are data that it ships. */
static void move_out_packages(struct operand *operand, struct string_list *packages)
{
    bool is_root = operand_is_root(operand);
    size_t kept = 0;

    for (size_t i = 0; i < operand->members.count; i++) {
        struct member *member = operand->members.items[i];

        if (!member_has_package_name(member) || (is_root && strchr(member->path, '/'))) {
            operand->members.items[kept++] = member;
            continue;
        }

        char *path = path_join(operand->name, member->path);

        *ARRAY_PUSH(packages) = path;
        operand->package_count++;
        operand->size -= member->target ? 0 : MIN_OF(file_identity_at(path).size, operand->size);
        member_destroy(member);
    }
    operand->members.count = kept;
}

static bool take_from_tree(struct operand *operand, const struct package_options *options,
                           struct taken_file *file)
{
    while (operand->next_member < operand->members.count) {
        file->member = operand->members.items[operand->next_member++];

        if (file->member->path && !file->member->target && !file->member->is_folder) {
            file->path = path_join(operand->name, file->member->path);
            options->progress(options->context, file_identity_at(file->path).size);
            return true;
        }
    }
    return false;
}

/* Packages */

static void close_package(struct operand *operand)
{
    package_close(take_pointer(&operand->reader));
    close_descriptor(&operand->descriptor);
    operand->descriptor = -1;
}

static void blame_package(struct operand *operand, const struct error *error)
{
    struct member *member = add_member(operand, NULL);

    operand->incomplete = error->code != ENOEXEC;

    if (error->code == ENOTSUP)
        findings_add_unsupported(&member->findings, error->message);
    else if (error->code && error->code != ENOEXEC)
        member_unreadable(member, error->message);
    else
        findings_add(&member->findings, CHECK_CORRUPT, SEVERITY_ERROR, "%s; %s", error->message,
                     error->code == ENOEXEC
                         ? "give a binary, a package, a .changes file or a folder"
                         : "build or download it again");
}

/* A file that is no package is examined here and now. */
static void open_file(struct operand *operand, const struct package_options *options,
                      const struct verify_settings *settings)
{
    AUTO_FREE char *directory = path_directory(operand->name);
    AUTO_FREE char *real_directory = realpath(directory, NULL);
    AUTO_FREE char *location =
        path_join(real_directory ? real_directory : "/", path_name(operand->name));
    struct member *member = member_create(NULL, operand->name, location);
    struct error error;

    operand->descriptor = member_open(member, operand->name);

    if (operand->descriptor < 0 ||
        examine_descriptor(member, operand->descriptor, operand->name, settings)) {
        *ARRAY_PUSH(&operand->members) = member;
        options->progress(options->context, operand->size);
        return;
    }

    member_destroy(member);
    operand->reader = package_open(operand->descriptor, options, &error);
    if (operand->reader)
        operand->is_for_root = package_is_for_root(operand->reader);
    else
        blame_package(operand, &error);
}

/* Sets file->member, unless the package has ended. */
static bool take_from_package(struct operand *operand, struct taken_file *file, struct error *error)
{
    struct package_entry entry;

    while (package_next(operand->reader, &entry, error)) {
        if (entry.kind == ENTRY_END)
            return true;

        if (entry.kind == ENTRY_FOLDER) {
            if (entry.is_private)
                add_private_folder(operand, entry.name);
            continue;
        }

        struct member *member = add_member(operand, entry.name);

        member->is_private = entry.is_private;
        if (entry.other_name)
            add_member(operand, entry.other_name)->target = must_strdup(member->location);

        if (entry.kind == ENTRY_LINK) {
            member->target = must_strdup(entry.target);
        } else if (is_worth_examining(member, entry.start)) {
            if (!package_extract(operand->reader, &file->contents, error)) {
                member->facts.role = ROLE_CORRUPT; /* the finding is the package's */
                return false;
            }

            file->member = member;
            return true;
        } else {
            member_pass_over(member, entry.start);
        }
    }
    return false;
}

void operand_init(struct operand *operand, const char *name, struct string_list *packages)
{
    struct stat status;

    *operand = (struct operand){.name = name, .descriptor = -1};
    if (stat(name, &status) != 0)
        return;

    operand->is_tree = S_ISDIR(status.st_mode);
    operand->is_changes = S_ISREG(status.st_mode) && has_changes_name(name);

    if (operand->is_tree) {
        list_tree(operand);
        move_out_packages(operand, packages);
    } else if (operand->is_changes) {
        changes_read(name, packages, &add_member(operand, NULL)->findings);
    } else {
        operand->size = (uint64_t)status.st_size;
    }
}

void operand_deinit(struct operand *operand)
{
    close_package(operand);
    member_list_deinit(&operand->members);
}

bool operand_take(struct operand *operand, const struct package_options *options,
                  const struct verify_settings *settings, struct taken_file *file)
{
    struct error error;

    *file = (struct taken_file){.contents.descriptor = -1};

    if (operand->is_changes)
        return false;
    if (operand->is_tree)
        return take_from_tree(operand, options, file);
    if (!operand->reader)
        open_file(operand, options, settings);
    if (operand->reader && !take_from_package(operand, file, &error))
        blame_package(operand, &error);
    if (file->member)
        return true;

    extracted_deinit(&file->contents);
    close_package(operand);
    return false;
}

void taken_file_examine(struct taken_file *file, const struct verify_settings *settings)
{
    if (file->path)
        examine_path(file->member, file->path, settings);
    else if (file->contents.descriptor >= 0)
        examine_descriptor(file->member, file->contents.descriptor, "", settings);
    else
        examine_bytes(file->member, buffer_span(&file->contents.bytes), settings);

    free(file->path);
    extracted_deinit(&file->contents);
}
