#include "debuginfo/search.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/path.h"
#include "base/report.h"
#include "elf/build_id.h"

static char *copy_or_null(const char *string)
{
    return string ? must_strdup(string) : NULL;
}

void place_deinit(struct place *place)
{
    free(place->root);
    free(place->path);
    *place = (struct place){0};
}

void place_list_add(struct place_list *list, const char *root, char *path)
{
    struct place *place = ARRAY_PUSH(list);

    place->root = copy_or_null(root);
    place->path = path;
}

void place_list_deinit(struct place_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        place_deinit(&list->items[i]);
    free(list->items);
    *list = (struct place_list){0};
}

void finder_deinit(struct finder *finder)
{
    for (size_t i = 0; i < finder->probes.count; i++)
        place_deinit(&finder->probes.items[i].place);
    free(finder->probes.items);
    string_list_deinit(&finder->warnings);
    *finder = (struct finder){0};
}

/* The part of `path` below `root`, or NULL. */
static const char *below(const char *root, const char *path)
{
    size_t length = root ? strlen(root) : 0;

    while (length && root[length - 1] == '/')
        length--;
    return root && strncmp(path, root, length) == 0 && path[length] == '/' ? path + length : NULL;
}

struct place finder_locate(const struct finder *finder, const char *path)
{
    const char *root = finder->settings->root;
    const char *inside = below(finder->object_root, path);

    /* realpath would turn /proc/PID/root into our own root. */
    if (inside)
        return (struct place){must_strdup(finder->object_root), must_strdup(inside)};

    AUTO_FREE char *real_path = realpath(path, NULL);
    AUTO_FREE char *real_root = root ? realpath(root, NULL) : NULL;
    const char *best = real_path ? real_path : path;

    inside = below(real_root, best);
    return (struct place){inside ? must_strdup(root) : NULL, must_strdup(inside ? inside : best)};
}

void finder_debug_directories(const struct finder *finder, struct place_list *directories)
{
    const struct search_settings *settings = finder->settings;

    for (size_t i = 0; i < settings->debug_dirs.count; i++)
        place_list_add(directories, NULL, must_strdup(settings->debug_dirs.items[i]));

    if (finder->object_root)
        place_list_add(directories, finder->object_root, must_strdup(SYSTEM_DEBUG_DIRECTORY));
    place_list_add(directories, settings->root, must_strdup(SYSTEM_DEBUG_DIRECTORY));
}

void finder_add_build_id_places(const struct finder *finder, const char *build_id,
                                const char *suffix, struct place_list *places)
{
    CLEANUP(place_list_deinit) struct place_list directories = {0};
    CLEANUP(string_list_deinit) struct string_list spellings = {0};

    finder_debug_directories(finder, &directories);
    build_id_add_spellings(build_id, &spellings);

    for (size_t i = 0; i < directories.count; i++) {
        for (size_t j = 0; j < spellings.count; j++) {
            const char *id = spellings.items[j];

            place_list_add(places, directories.items[i].root,
                           must_format("%s/.build-id/%.2s/%s%s", directories.items[i].path, id,
                                       id + 2, suffix));
        }
    }
}

void finder_add_named_place(const struct finder *finder, const struct place *referrer,
                            const char *name, struct place_list *places)
{
    const char *root = referrer->root ? referrer->root : finder->settings->root;
    AUTO_FREE char *directory = path_directory(referrer->path);

    if (name[0] == '/')
        place_list_add(places, root, must_strdup(name));
    else if (root && !referrer->root)
        place_list_add(places, directory, must_strdup(name)); /* a typed file outside the root */
    else
        place_list_add(places, root, path_join(directory, name));
}

void finder_warn(struct finder *finder, const char *format, ...)
{
    char message[8192];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);

    for (size_t i = 0; i < finder->warnings.count; i++) {
        if (strcmp(finder->warnings.items[i], message) == 0)
            return;
    }

    string_list_add(&finder->warnings, message);
    report_warning("%s", message);
}

struct elf_file *finder_try(struct finder *finder, const struct place *place)
{
    AUTO_FREE char *path = path_in_root(place->root, place->path);
    struct file_identity found = file_identity_at(path);
    struct error error;

    *ARRAY_PUSH(&finder->probes) =
        (struct probe){{copy_or_null(place->root), must_strdup(place->path)}, found};

    if (found.inode == 0) {
        report_note("%s: not there", path);
        return NULL;
    }

    AUTO_ELF struct elf_file *elf = elf_file_open(path, &error);

    if (!elf) {
        finder->unrepeatable |= error.code != 0 && error.code != ENOEXEC;
        finder_warn(finder, "%s; not used", error.message);
    } else if (elf->truncated) {
        finder_warn(finder, "%s: truncated; not used", path);
    } else {
        return take_pointer(&elf);
    }
    return NULL;
}
