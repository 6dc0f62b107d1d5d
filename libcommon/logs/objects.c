#include "logs/objects.h"

#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>

#include "arch/call_site.h"
#include "base/path.h"
#include "base/report.h"
#include "elf/build_id.h"
#include "locate/candidates.h"
#include "logs/vaddr.h"
#include "logs/words.h"
#include "module/packaged.h"

/* Past this many names, an endless log starts its list of them anew. */
#define MOST_NAMES 4096

struct named_files {
    struct string_list paths;
    bool are_users; /* under --search */
};

/* One frame on its way to a place. */
struct placing {
    struct log_objects *objects;
    const struct log_frame *frame;
    unsigned adjustment;
    const char *path, *build_id; /* either may be NULL */
    struct log_place *place;
    struct error *error;
};

static void forget_names(struct log_objects *objects)
{
    for (size_t i = 0; i < objects->files.count; i++)
        string_list_deinit(&objects->files.items[i].paths);

    text_map_deinit(&objects->names);
    objects->names = (struct text_map){0};
    objects->files.count = 0;
}

void log_objects_deinit(struct log_objects *objects)
{
    module_release(objects->last);
    forget_names(objects);
    free(objects->files.items);
    text_map_deinit(&objects->warned);
}

/* A NULL module is one that failed to open, and has set the error. */
static bool place_in(const struct placing *placing, struct module *module)
{
    placing->place->module = module;
    return module && log_frame_vaddr(placing->frame, placing->adjustment, module,
                                     &placing->place->vaddr, placing->error);
}

/* The same, and it takes over the caller's hold. */
static bool place_in_opened(const struct placing *placing, struct module *module)
{
    module_release(placing->objects->last);
    placing->objects->last = module;
    return place_in(placing, module);
}

/* Files by name */

static bool list_candidates(struct context *context, const char *name, enum reach reach,
                            struct string_list *paths)
{
    CLEANUP(search_deinit) struct search search = {context};
    CLEANUP(candidates_deinit) struct candidates candidates = {0};

    candidates_next(&candidates, &search, &(struct request){WANT_EXECUTABLE, reach, .name = name});
    for (size_t i = 0; i < candidates.count; i++)
        string_list_add(paths, candidates.items[i].place.path);
    return candidates.count > 0;
}

static const struct named_files *files_named(struct log_objects *objects, struct text name)
{
    if (objects->names.count > MOST_NAMES || objects->epoch != objects->context->epoch)
        forget_names(objects);
    objects->epoch = objects->context->epoch;

    uint64_t *position = text_map_insert(&objects->names, name);

    if (!*position) {
        AUTO_FREE char *string = text_copy(name);
        struct named_files files = {0};

        files.are_users = list_candidates(objects->context, string, REACH_NAMED, &files.paths);
        if (!files.are_users)
            list_candidates(objects->context, string, REACH_LOCAL, &files.paths);

        *ARRAY_PUSH(&objects->files) = files;
        *position = objects->files.count;
    }
    return &objects->files.items[*position - 1];
}

static bool place_in_path(const struct placing *placing, const char *path)
{
    struct module_origin origin = {.path = path, .offset = placing->frame->archive_offset};

    return place_in_opened(placing,
                           module_open(placing->objects->context, &origin, placing->error));
}

static bool is_same_build(const char *path, const char *build_id, const struct module *other)
{
    struct file_identity one = file_identity_at(path);
    struct file_identity two = file_identity_at(module_path(other));

    return build_id_matches(build_id, module_build_id(other)) || file_identity_equal(&one, &two);
}

/* A name is no proof, so two different files that both fit are as good as none. */
static bool place_in_only_one(const struct placing *placing, const struct string_list *paths)
{
    AUTO_FREE char *chosen_id = NULL;
    const char *chosen = NULL;

    if (paths->count == 0)
        return FAIL(placing->error,
                    "%s: no file of this name was found; give it with -e or --search",
                    placing->path);

    for (size_t i = 0; i < paths->count; i++) {
        if (!place_in_path(placing, paths->items[i]))
            continue;

        const struct module *module = placing->place->module;

        if (chosen && !is_same_build(chosen, chosen_id, module))
            return FAIL(placing->error, "%s: may be %s or %s; choose with -e or --search",
                        placing->path, chosen, paths->items[i]);
        if (!chosen && module_build_id(module))
            chosen_id = must_strdup(module_build_id(module));
        if (!chosen)
            chosen = paths->items[i];
    }
    return chosen && place_in_path(placing, chosen);
}

static bool place_by_name_alone(const struct placing *placing, const struct string_list *paths)
{
    struct log_objects *objects = placing->objects;
    bool needs_offsets = placing->frame->origin == FROM_FILE_START;

    if (!place_in_only_one(placing, paths))
        return paths->count == 0 &&
               place_in_opened(placing, module_open_packaged(objects->context, placing->path,
                                                             needs_offsets, placing->error));

    const char *path = module_path(placing->place->module);

    if ((*text_map_insert(&objects->warned, text_of(path)))++ == 0)
        report_warning("%s: chosen by its name alone; it must be the build that the log is from",
                       path);
    return true;
}

/* Files that the user or the log points to */

/* "app.debug" stands for "app", and "libx.so.1.2" for "libx.so.1". */
static bool is_named_file(const struct placing *placing)
{
    const struct module *file = placing->objects->file;

    if (!file || placing->build_id)
        return file && build_id_matches(placing->build_id, module_build_id(file));

    struct text name = log_file_name(placing->frame->object);
    struct text ours = text_of(path_name(module_path(file)));

    return text_equal(text_head(ours, name.size), name) &&
           (ours.size == name.size || ours.data[name.size] == '.');
}

/* The object that the address space has at the frame's address, if it is the frame's. */
static struct mapped_object *object_in_space(const struct placing *placing)
{
    const struct log_frame *frame = placing->frame;
    struct location location;

    if (!placing->objects->space || !frame->address ||
        !space_locate(placing->objects->space, frame->address - placing->adjustment, &location,
                      placing->error) ||
        !location.object)
        return NULL;

    bool same = placing->build_id ? build_id_matches(placing->build_id, location.object->build_id)
                                  : text_equal(log_file_name(frame->object),
                                               log_file_name(text_of(location.object->path)));

    return same ? location.object : NULL;
}

static bool place_in_logged_path(const struct placing *placing)
{
    struct context *context = placing->objects->context;
    bool has_folder = placing->path && strchr(placing->path, '/');

    if (has_folder && placing->frame->archive_offset) {
        AUTO_FREE char *archive =
            text_copy(text_head(placing->frame->object, text_find(placing->frame->object, "!")));
        AUTO_FREE char *path = path_in_root(context->settings.root, archive);
        struct module_origin origin = {
            .path = path, .offset = placing->frame->archive_offset, .build_id = placing->build_id};
        struct module *module = module_open(context, &origin, placing->error);

        if (module || !placing->build_id)
            return place_in_opened(placing, module);
        has_folder = false;
    }

    return place_in_opened(
        placing, module_open_named(context, has_folder ? placing->path : NULL, placing->build_id,
                                   placing->frame->origin == FROM_FILE_START, placing->error));
}

static bool place_in_object(const struct placing *placing)
{
    struct log_objects *objects = placing->objects;

    if (is_named_file(placing))
        return place_in(placing, objects->file);

    struct mapped_object *mapped = object_in_space(placing);

    if (mapped)
        return place_in(placing, space_module(objects->space, mapped, placing->error));
    if (placing->build_id)
        return place_in_logged_path(placing);

    bool has_folder = strchr(placing->path, '/');

    if (has_folder && objects->context->settings.search.count == 0)
        return place_in_logged_path(placing);

    const struct named_files *files = files_named(objects, log_file_name(placing->frame->object));

    if (files->are_users)
        return place_in_only_one(placing, &files->paths);
    return has_folder ? place_in_logged_path(placing) : place_by_name_alone(placing, &files->paths);
}

/* With only a run-time address, a file serves if it is loaded where it was linked. */
static bool place_address(const struct placing *placing)
{
    struct log_objects *objects = placing->objects;
    uint64_t address = placing->frame->address;
    struct location location;

    if (objects->space &&
        space_locate(objects->space, address - placing->adjustment, &location, placing->error) &&
        location.object) {
        placing->place->vaddr = location.vaddr + placing->adjustment;
        placing->place->module = space_module(objects->space, location.object, placing->error);
        return placing->place->module != NULL;
    }

    if (placing->path)
        return place_in_object(placing) &&
               (module_layout(placing->place->module)->type == ET_EXEC ||
                FAIL(placing->error, "%s: where it was loaded is unknown; give -p or --maps",
                     placing->path));
    if (objects->file && !objects->space)
        return place_in(placing, objects->file);
    return FAIL(placing->error, "0x%" PRIx64 ": in no object that is known", address);
}

bool log_objects_place(struct log_objects *objects, const struct log_frame *frame,
                       unsigned adjustment, struct log_place *place, struct error *error)
{
    struct text object = frame->object;
    bool is_path = object.size && object.size < PATH_MAX && !memchr(object.data, '\0', object.size);
    AUTO_FREE char *path = is_path ? text_copy(object) : NULL;
    AUTO_FREE char *build_id = build_id_parse(frame->build_id);
    struct placing placing = {objects, frame, adjustment, path, build_id, place, error};

    if (frame->build_id.size && !build_id)
        return FAIL(error, "%.*s: not a build ID; is the line cut short?",
                    TEXT_ARGS(text_head(frame->build_id, 80)));
    if (frame->origin == FROM_NOWHERE)
        return place_address(&placing);
    if (!path && !build_id)
        return FAIL(error, "a frame names no file");
    return place_in_object(&placing);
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

/* A stripped libc has no name for it. */
static bool has_trampoline_code(const struct log_place *place)
{
    const struct elf_file *file = module_runtime_file(place->module);

    return file && code_is_sigreturn(file->layout.machine, elf_bytes_from(file, place->vaddr));
}

bool log_frame_is_trampoline(const struct log_frame *frame, const struct log_place *place)
{
    return is_trampoline_name(frame->symbol) || (place && has_trampoline_code(place));
}
