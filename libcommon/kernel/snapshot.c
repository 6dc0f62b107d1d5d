#include "kernel/snapshot.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/file.h"
#include "base/path.h"
#include "base/report.h"
#include "kernel/kallsyms.h"
#include "kernel/system.h"

void snapshot_write(struct snapshot *snapshot, const char *path, struct span contents)
{
    AUTO_FREE char *target = path_join(snapshot->directory, path);
    AUTO_FREE char *folder = path_directory(target);

    if (snapshot->failure.message[0])
        return;

    if (!path_make_directories(folder))
        error_set_errno(&snapshot->failure, folder);
    else if (file_replace(target, contents, 0600, &snapshot->failure))
        report_note("%s: saved", target);
}

static void copy_file(struct snapshot *snapshot, const char *path)
{
    CLEANUP(buffer_deinit) struct buffer contents = {0};
    struct error error;

    if (system_read(snapshot->root, path, &contents, &error))
        snapshot_write(snapshot, path, buffer_span(&contents));
    else if (error.code == ENOENT || snapshot->refusal.message[0])
        report_note("%s", error.message);
    else
        snapshot->refusal = error;
}

static void copy_module(struct snapshot *snapshot, const char *name)
{
    AUTO_FREE char *notes = must_format(MODULE_NOTES_FORMAT, name);
    AUTO_FREE char *sections = must_format(MODULE_SECTIONS_FORMAT, name);
    AUTO_FREE char *reachable = path_in_root(snapshot->root, sections);
    CLEANUP(string_list_deinit) struct string_list names = {0};

    copy_file(snapshot, notes);
    path_list(reachable, &names);
    for (size_t i = 0; i < names.count; i++) {
        AUTO_FREE char *path = path_join(sections, names.items[i]);

        copy_file(snapshot, path);
    }
}

static void remove_copies(const char *directory)
{
    static const char *const folders[] = {"proc", "sys"};

    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        AUTO_FREE char *folder = path_join(directory, folders[i]);

        path_remove_tree(folder);
    }
}

static bool is_empty(const char *directory)
{
    CLEANUP(string_list_deinit) struct string_list names = {0};

    return path_list(directory, &names) && names.count == 0;
}

/*
 * Files of an earlier boot among ours would give wrong answers. So the folder must be empty, or
 * have the marker of a snapshot that was cut short. Returns the locked marker, or -1.
 */
static int claim_directory(const char *directory, const char *marker, struct error *error)
{
    bool is_new = path_make_directories(directory) && is_empty(directory);
    int descriptor = open(marker, O_RDWR | O_CLOEXEC | O_NOFOLLOW | (is_new ? O_CREAT : 0), 0600);

    if (descriptor < 0 && errno == ENOENT && path_is_directory(directory))
        error_set(error, 0, "%s: not empty; name a new folder", directory);
    else if (descriptor < 0)
        error_set_errno(error, directory);
    else if (flock(descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        error_set(error, 0, "%s: another snapshot is being written there", directory);
    else
        return descriptor;

    close_descriptor(&descriptor);
    return -1;
}

static bool is_hidden(struct span symbols)
{
    CLEANUP(line_reader_deinit) struct line_reader reader;
    CLEANUP(kallsyms_deinit) struct kallsyms table = {0};
    struct error ignored;

    line_reader_init_memory(&reader, symbols, KALLSYMS_PATH);
    return kallsyms_read(&table, &reader, KALLSYMS_TO_ANCHOR, &ignored) && table.hidden;
}

bool snapshot_make(struct snapshot *snapshot,
                   void (*fill)(struct snapshot *snapshot, void *argument), void *argument,
                   struct error *error)
{
    AUTO_FREE char *marker = path_join(snapshot->directory, ".elfbox-unfinished");
    AUTO_CLOSE int claim = claim_directory(snapshot->directory, marker, error);

    if (claim < 0)
        return false;

    remove_copies(snapshot->directory);
    fill(snapshot, argument);
    if (snapshot->failure.message[0])
        remove_copies(snapshot->directory);

    unlink(marker);
    *error = snapshot->failure;
    return !snapshot->failure.message[0];
}

static void copy_system(struct snapshot *snapshot, void *symbols)
{
    static const char *const paths[] = {MODULES_PATH, VERSION_PATH, RELEASE_PATH, KERNEL_NOTES_PATH,
                                        KERNEL_BTF_PATH};
    CLEANUP(loaded_modules_deinit) struct loaded_modules modules = {0};

    for (size_t i = 0; i < COUNT_OF(paths); i++)
        copy_file(snapshot, paths[i]);

    system_modules(snapshot->root, &modules);
    for (size_t i = 0; i < modules.count; i++)
        copy_module(snapshot, modules.items[i].name);

    /* Last, so that a snapshot that was cut short gives no addresses at all. */
    snapshot_write(snapshot, KALLSYMS_PATH, buffer_span(symbols));
}

bool snapshot_save(const char *root, const char *directory, bool *is_complete, struct error *error)
{
    CLEANUP(buffer_deinit) struct buffer symbols = {0};
    struct snapshot snapshot = {root, directory};

    if (!system_read(root, KALLSYMS_PATH, &symbols, error) ||
        !snapshot_make(&snapshot, copy_system, &symbols, error))
        return false;

    if (is_hidden(buffer_span(&symbols)))
        error_set(&snapshot.refusal, 0, "%s: saved without addresses, which %s", directory,
                  KALLSYMS_HIDDEN_CAUSE);

    *is_complete = !snapshot.refusal.message[0];
    *error = snapshot.refusal;
    return true;
}