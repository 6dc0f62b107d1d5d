#include "process/log_objects.h"

#include <glob.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>

#include "base/path.h"
#include "base/report.h"
#include "base/tree.h"
#include "elf/build_id.h"
#include "process/log_vaddr.h"
#include "process/log_words.h"

/* Past this many names, an endless log starts the list of the system's files anew. */
#define MOST_SYSTEM_NAMES 4096

struct object_notes {
    struct name_search names;
    struct elf_file *elf;
    bool elf_was_sought;
};

/* One frame on its way to a place. */
struct quest {
    struct log_objects *objects;
    const struct log_frame *frame;
    unsigned adjustment;
    const char *path, *build_id; /* either may be NULL */
    struct log_place *place;
    struct error *error;
};

static void forget_notes(struct log_objects *objects)
{
    for (size_t i = 0; i < objects->notes.count; i++) {
        name_search_deinit(&objects->notes.items[i].names);
        elf_file_close(objects->notes.items[i].elf);
    }
    objects->notes.count = 0;
    number_map_deinit(&objects->notes_by_index);
    objects->notes_by_index = (struct number_map){0};
}

static void forget_paths(struct log_objects *objects)
{
    for (size_t i = 0; i < objects->path_lists.count; i++)
        string_list_deinit(&objects->path_lists.items[i]);

    text_map_deinit(&objects->searched_names);
    text_map_deinit(&objects->system_names);
    objects->searched_names = objects->system_names = (struct text_map){0};
    objects->path_lists.count = 0;
    objects->search_was_read = false;
}

void log_objects_deinit(struct log_objects *objects)
{
    forget_notes(objects);
    forget_paths(objects);
    free(objects->notes.items);
    free(objects->path_lists.items);
    text_map_deinit(&objects->warned);
}

static struct object_notes *notes_of(struct log_objects *objects, const struct index *index)
{
    if (objects->generation != objects->registry->generation)
        forget_notes(objects);
    objects->generation = objects->registry->generation;

    uint64_t position = number_map_get(&objects->notes_by_index, (uintptr_t)index);

    if (!position) {
        *ARRAY_PUSH(&objects->notes) = (struct object_notes){0};
        position = objects->notes.count;
        number_map_put(&objects->notes_by_index, (uintptr_t)index, position);
    }
    return &objects->notes.items[position - 1];
}

/* A NULL index is one that failed to open, and has set the error. */
static bool place_in(const struct quest *quest, struct index *index)
{
    quest->place->index = index;
    return index && log_frame_vaddr(quest->frame, quest->adjustment, index,
                                    &notes_of(quest->objects, index)->names, &quest->place->vaddr,
                                    quest->error);
}

/* Files by name */

static struct string_list *list_for(struct log_objects *objects, struct text_map *names,
                                    const char *name)
{
    uint64_t *position = text_map_insert(names, text_of(name));

    if (!*position) {
        *ARRAY_PUSH(&objects->path_lists) = (struct string_list){0};
        *position = objects->path_lists.count;
    }
    return &objects->path_lists.items[*position - 1];
}

static void add_searched_file(void *context, const char *path)
{
    struct log_objects *objects = context;

    string_list_add(list_for(objects, &objects->searched_names, path_name(path)), path);
}

/* The files of this name under --search, or NULL. */
static const struct string_list *searched_files(struct log_objects *objects, struct text name)
{
    const struct string_list *search = objects->registry->catalog.search;
    struct tree_visitor visitor = {objects, add_searched_file, add_searched_file};

    for (size_t i = 0; search && !objects->search_was_read && i < search->count; i++) {
        if (path_is_directory(search->items[i]))
            tree_walk(search->items[i], &visitor);
        else
            add_searched_file(objects, search->items[i]);
    }
    objects->search_was_read = true;

    const uint64_t *position = text_map_find(&objects->searched_names, name);

    return position ? &objects->path_lists.items[*position - 1] : NULL;
}

static void add_if_there(struct string_list *paths, const char *root, const char *folder,
                         const char *name)
{
    AUTO_FREE char *joined = path_join(folder, name);
    AUTO_FREE char *path = path_in_root(root, joined);
    struct stat status;

    if (stat(path, &status) == 0 && S_ISREG(status.st_mode))
        string_list_add(paths, path);
}

/* The files of this name in the working folder, or failing that where the system keeps them. */
static const struct string_list *system_files(struct log_objects *objects, const char *name)
{
    static const char *const folders[] = {"/usr/local/bin",  "/usr/local/sbin", "/usr/local/lib",
                                          "/usr/bin",        "/usr/sbin",       "/usr/libexec",
                                          "/usr/lib64",      "/usr/lib",        "/bin",
                                          "/sbin",           "/lib64",          "/lib",
                                          "/usr/lib/systemd"};
    const char *root = objects->registry->options->search.root;
    bool known = text_map_find(&objects->system_names, text_of(name));
    struct string_list *paths = list_for(objects, &objects->system_names, name);

    if (!known && !root)
        add_if_there(paths, NULL, ".", name);
    if (known || paths->count)
        return paths;

    AUTO_FREE char *libraries = path_in_root(root, "/usr/lib");
    AUTO_FREE char *pattern = path_join(libraries, "*-linux-*");
    glob_t found = {0};

    for (size_t i = 0; i < COUNT_OF(folders); i++)
        add_if_there(paths, root, folders[i], name);

    glob(pattern, 0, NULL, &found);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        AUTO_FREE char *folder = path_join("/usr/lib", path_name(found.gl_pathv[i]));

        add_if_there(paths, root, folder, name);
    }
    globfree(&found);
    return paths;
}

static bool place_in_path(const struct quest *quest, const char *path)
{
    struct index_origin origin = {.path = path, .offset = quest->frame->archive_offset};

    return place_in(quest, registry_open(quest->objects->registry, &origin, quest->error));
}

static bool is_same_build(const char *path, const char *build_id, const struct index *other)
{
    struct file_identity one = file_identity_at(path);
    struct file_identity two = file_identity_at(index_path(other));

    return build_id_matches(build_id, index_build_id(other)) || file_identity_equal(&one, &two);
}

/* A name is no proof, so two different files that both fit are as good as none. */
static bool place_in_only_one(const struct quest *quest, const struct string_list *paths)
{
    AUTO_FREE char *chosen_id = NULL;
    const char *chosen = NULL;

    if (paths->count == 0)
        return FAIL(quest->error, "%s: no file of this name was found; give it with -e or --search",
                    quest->path);

    for (size_t i = 0; i < paths->count; i++) {
        if (!place_in_path(quest, paths->items[i]))
            continue;

        const struct index *index = quest->place->index;

        if (chosen && !is_same_build(chosen, chosen_id, index))
            return FAIL(quest->error, "%s: may be %s or %s; choose with -e or --search",
                        quest->path, chosen, paths->items[i]);
        if (!chosen && index_build_id(index))
            chosen_id = must_strdup(index_build_id(index));
        if (!chosen)
            chosen = paths->items[i];
    }
    return chosen && place_in_path(quest, chosen);
}

static bool place_by_name_alone(const struct quest *quest)
{
    struct log_objects *objects = quest->objects;

    if (!place_in_only_one(quest, system_files(objects, quest->path)))
        return false;

    const char *path = index_path(quest->place->index);

    if ((*text_map_insert(&objects->warned, text_of(path)))++ == 0)
        report_warning("%s: chosen by its name alone; it must be the build that the log is from",
                       path);
    return true;
}

/* Files that the user or the log points to */

/* "app.debug" stands for "app", and "libx.so.1.2" for "libx.so.1". */
static bool is_named_file(const struct quest *quest)
{
    const struct index *file = quest->objects->file;

    if (!file || quest->build_id)
        return file && build_id_matches(quest->build_id, index_build_id(file));

    struct text name = log_file_name(quest->frame->object);
    struct text ours = text_of(path_name(index_path(file)));

    return text_equal(text_head(ours, name.size), name) &&
           (ours.size == name.size || ours.data[name.size] == '.');
}

/* The object that the address space has at the frame's address, if it is the frame's. */
static struct mapped_object *object_in_space(const struct quest *quest)
{
    const struct log_frame *frame = quest->frame;
    struct location location;

    if (!quest->objects->space || !frame->address ||
        !space_locate(quest->objects->space, frame->address - quest->adjustment, &location,
                      quest->error) ||
        !location.object)
        return NULL;

    bool same = quest->build_id ? build_id_matches(quest->build_id, location.object->build_id)
                                : text_equal(log_file_name(frame->object),
                                             log_file_name(text_of(location.object->path)));

    return same ? location.object : NULL;
}

static bool place_in_logged_path(const struct quest *quest)
{
    struct registry *registry = quest->objects->registry;
    bool has_folder = quest->path && strchr(quest->path, '/');

    if (has_folder && quest->frame->archive_offset) {
        AUTO_FREE char *archive =
            text_copy(text_head(quest->frame->object, text_find(quest->frame->object, "!")));
        AUTO_FREE char *path = path_in_root(registry->options->search.root, archive);
        struct index_origin origin = {
            .path = path, .offset = quest->frame->archive_offset, .build_id = quest->build_id};
        struct index *index = registry_open(registry, &origin, quest->error);

        if (index || !quest->build_id)
            return place_in(quest, index);
        has_folder = false;
    }

    return place_in(quest,
                    registry_open_named(registry, has_folder ? quest->path : NULL, quest->build_id,
                                        quest->frame->origin == FROM_FILE_START, quest->error));
}

static bool place_in_object(const struct quest *quest)
{
    struct log_objects *objects = quest->objects;

    if (is_named_file(quest))
        return place_in(quest, objects->file);

    struct mapped_object *mapped = object_in_space(quest);

    if (mapped)
        return place_in(quest, space_index(objects->space, mapped, quest->error));
    if (quest->build_id)
        return place_in_logged_path(quest);

    if (objects->system_names.count > MOST_SYSTEM_NAMES)
        forget_paths(objects);

    const struct string_list *searched =
        searched_files(objects, log_file_name(quest->frame->object));

    if (searched)
        return place_in_only_one(quest, searched);
    return strchr(quest->path, '/') ? place_in_logged_path(quest) : place_by_name_alone(quest);
}

/* With only a run-time address, a file serves if it is loaded where it was linked. */
static bool place_address(const struct quest *quest)
{
    struct log_objects *objects = quest->objects;
    uint64_t address = quest->frame->address;
    struct location location;

    if (objects->space &&
        space_locate(objects->space, address - quest->adjustment, &location, quest->error) &&
        location.object) {
        quest->place->vaddr = location.vaddr + quest->adjustment;
        quest->place->index = space_index(objects->space, location.object, quest->error);
        return quest->place->index != NULL;
    }

    if (quest->path)
        return place_in_object(quest) &&
               (index_layout(quest->place->index)->type == ET_EXEC ||
                FAIL(quest->error, "%s: where it was loaded is unknown; give -p or --maps",
                     quest->path));
    if (objects->file && !objects->space)
        return place_in(quest, objects->file);
    return FAIL(quest->error, "0x%" PRIx64 ": in no object that is known", address);
}

bool log_objects_place(struct log_objects *objects, const struct log_frame *frame,
                       unsigned adjustment, struct log_place *place, struct error *error)
{
    struct text object = frame->object;
    bool is_path = object.size && object.size < PATH_MAX && !memchr(object.data, '\0', object.size);
    AUTO_FREE char *path = is_path ? text_copy(object) : NULL;
    AUTO_FREE char *build_id = build_id_parse(frame->build_id);
    struct quest quest = {objects, frame, adjustment, path, build_id, place, error};

    if (frame->build_id.size && !build_id)
        return FAIL(error, "%.*s: not a build ID; is the line cut short?",
                    TEXT_ARGS(text_head(frame->build_id, 80)));
    if (frame->origin == FROM_NOWHERE)
        return place_address(&quest);
    if (!path && !build_id)
        return FAIL(error, "a frame names no file");
    return place_in_object(&quest);
}

/* Signal trampolines */

static bool is_trampoline_name(struct text name)
{
    static const char *const names[] = {"__restore_rt",
                                        "__restore",
                                        "__kernel_rt_sigreturn",
                                        "__kernel_sigreturn",
                                        "__vdso_rt_sigreturn",
                                        "__kernel_sigtramp_rt64",
                                        "__default_rt_sa_restorer",
                                        "__default_sa_restorer"};

    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (text_is(name, names[i]))
            return true;
    }
    return false;
}

/* A stripped libc has no name for it: mov $SYS_rt_sigreturn, %rax; syscall. */
static bool has_trampoline_code(struct log_objects *objects, const struct log_place *place)
{
    static const char code[] = "\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05";
    struct object_notes *notes = notes_of(objects, place->index);
    struct error ignored;

    if (!notes->elf_was_sought && index_layout(place->index)->machine == EM_X86_64)
        notes->elf = elf_file_open(index_path(place->index), &ignored);
    notes->elf_was_sought = true;

    return notes->elf &&
           span_starts_with(elf_bytes_from(notes->elf, place->vaddr), code, sizeof code - 1);
}

bool log_objects_is_trampoline(struct log_objects *objects, const struct log_frame *frame,
                               const struct log_place *place)
{
    return is_trampoline_name(frame->symbol) || (place && has_trampoline_code(objects, place));
}
