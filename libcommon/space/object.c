#include "space/object.h"

#include <errno.h>
#include <stdlib.h>

#include "archive/zip.h"
#include "base/path.h"
#include "base/report.h"
#include "locate/candidates.h"
#include "locate/proof.h"

/* Enough for the program headers and the notes, and for any vDSO. */
#define MOST_HEADER_BYTES ((size_t)128 << 10)

/* How many mappings an object's first may lie before any other of its own. */
#define MOST_STEPS_TO_HEADER 1024

struct opening {
    const struct process_view *view;
    const struct mapping *mapping;
    struct mapped_object *object;

    struct elf_file *headers; /* from the process's memory; NULL when they cannot be read */
    struct error error;       /* why the likeliest file would not do */
};

/* Reads the start of a mapping as an ELF file, which is most often cut short. */
static struct elf_file *read_from_memory(struct opening *opening, const struct mapping *mapping)
{
    const struct process_view *view = opening->view;
    size_t size = MIN_OF(mapping->limit - mapping->start, MOST_HEADER_BYTES);
    CLEANUP(buffer_deinit) struct buffer bytes = {0};
    struct error ignored;

    if (view->core) {
        struct span dumped = core_memory_from(view->core, mapping->start);

        buffer_add(&bytes, dumped.data, MIN_OF(dumped.size, size));
    } else if (view->live &&
               live_read_memory(view->live, mapping->start, buffer_room(&bytes, size), size)) {
        bytes.size = size;
    }

    if (!span_starts_with(buffer_span(&bytes), ELFMAG, SELFMAG)) {
        opening->object->is_not_elf = bytes.size > 0;
        return NULL;
    }

    opening->object->header_address = mapping->start;
    return elf_file_open_buffer(&bytes, opening->object->path, &ignored);
}

static void read_headers(struct opening *opening)
{
    const struct mapping *first = NULL;
    const struct mapping *mapping = opening->mapping;
    size_t steps = MIN_OF((size_t)(mapping - opening->view->mappings->items), MOST_STEPS_TO_HEADER);

    /* A device's memory may act on being read, and no loader shares what it maps. */
    for (const struct mapping *other = mapping - steps; !first && other <= mapping; other++) {
        if (other->offset == 0 && !(other->flags & MAPPING_SHARED) &&
            mapping_same_file(other, mapping))
            first = other;
    }

    if (first)
        opening->headers = read_from_memory(opening, first);
}

static struct elf_file *open_member(struct opening *opening, const char *file, struct error *error)
{
    struct mapped_object *object = opening->object;
    CLEANUP(mapped_file_deinit) struct mapped_file archive;
    uint64_t offset = opening->mapping->offset;
    struct zip_reader reader;
    struct zip_member member;
    struct error ignored;

    if (!mapped_file_open(&archive, file, &ignored) || !zip_reader_init(&reader, archive.bytes))
        return NULL;

    /* For a part that is no library, so that this answer is not taken for the whole file's. */
    object->part_offset = offset;
    object->part_size = 1;

    while (zip_next_elf(&reader, &member)) {
        if (offset - member.offset >= member.size)
            continue;

        AUTO_FREE char *outer = mapping_path(opening->mapping);

        free(object->path);
        object->path = must_format("%s" ZIP_SEPARATOR "%.*s", outer, TEXT_ARGS(member.name));
        object->part_offset = member.offset;
        object->part_size = member.size;
        return elf_file_open_part(file, member.offset, member.size, error);
    }
    return NULL;
}

static struct elf_file *open_file(struct opening *opening, const char *file, struct error *error)
{
    struct elf_file *elf = elf_file_open(file, error);

    return elf || error->code != ENOEXEC || opening->headers ? elf
                                                             : open_member(opening, file, error);
}

static void accept_file(struct opening *opening, const char *file, struct elf_file *elf,
                        bool is_verified)
{
    struct mapped_object *object = opening->object;
    const struct live_process *live = opening->view->live;

    object->file = must_strdup(file);
    object->identity = elf->mapping.identity;
    object->is_verified = is_verified;
    object->is_not_elf = false;
    object->elf = elf;

    if (live) {
        AUTO_FREE char *path = mapping_path(opening->mapping);

        object->location = live_path_inside(live, path);
        object->root = live->root ? must_strdup(live->root) : NULL;
    }

    /* A debug file has the names, and the dumped headers have the offsets. */
    if (elf->debug_only && opening->headers) {
        elf_file_close(elf);
        object->elf = take_pointer(&opening->headers);
    }
    report_note("%s: read from %s", object->path, file);
}

/* For a file that is known to be the one that is mapped. */
static bool take_file(struct opening *opening, const char *file)
{
    struct elf_file *elf = open_file(opening, file, &opening->error);

    if (elf)
        accept_file(opening, file, elf, true);
    else
        opening->object->is_not_elf = opening->error.code == ENOEXEC || opening->error.code == 0;
    return elf || opening->object->is_not_elf;
}

/* With no build ID to compare, only the mapping's line and the times speak. */
static bool check_by_name(const struct opening *opening, const struct elf_file *elf,
                          struct error *error)
{
    const struct mapping *mapping = opening->mapping;
    const struct file_identity *file = &elf->mapping.identity;

    if (mapping_is_deleted(mapping))
        return FAIL(error, "%s: was deleted or replaced while it was mapped", elf->path);

    /* On overlayfs and btrfs, maps and stat give one file two devices. */
    if (opening->view->live)
        return (file->inode == mapping->inode &&
                file->changed_ns <= opening->view->live->seen_ns) ||
               FAIL(error, "%s: is not the file that the process has mapped", elf->path);

    /* A copy of another machine's tree has its own inodes and times. */
    if (opening->view->context->settings.root)
        return true;

    if (mapping->inode && file->inode != mapping->inode)
        report_warning("%s: has another inode than in the maps; if it is not a copy of that file, "
                       "its answers are wrong",
                       elf->path);
    else if (opening->view->saved_ns && file->changed_ns > opening->view->saved_ns)
        report_warning("%s: has changed since the mappings were saved; its answers may be wrong",
                       elf->path);
    return true;
}

static bool try_file(struct opening *opening, const char *file, bool is_named_by_user,
                     struct error *error)
{
    AUTO_ELF struct elf_file *elf = open_file(opening, file, error);
    const struct elf_file *headers = opening->headers;

    if (!elf) {
        opening->object->is_not_elf |=
            !headers && error->code == ENOEXEC && !mapping_is_deleted(opening->mapping);
        return false;
    }

    if (opening->mapping->flags & MAPPING_IS_UNPROVEN)
        return FAIL(error, "%s: does not fit the process's addresses, so it is another build",
                    elf->path);

    if (!proof_check(&(struct request){WANT_EXECUTABLE, .build_id = opening->mapping->build_id,
                                       .headers = headers},
                     elf, error)) {
        error_prefix(error, elf->path);
        return false;
    }

    /* Two builds may well have the same headers. */
    if (!proof_headers_have_id(headers) && !is_named_by_user && !check_by_name(opening, elf, error))
        return false;

    accept_file(opening, file, take_pointer(&elf), headers != NULL);
    return true;
}

/* The user's file stands for the object with its ID, or where no ID is known, with its name. */
static bool try_named_executable(struct opening *opening)
{
    const char *file = opening->view->executable;
    struct error error;

    if (!file)
        return false;

    bool same_name = strcmp(path_name(file), path_name(opening->object->path)) == 0;

    if (!same_name && !proof_headers_have_id(opening->headers))
        return false;
    if (try_file(opening, file, true, &error))
        return true;

    if (same_name)
        report_warning("%s; not used", error.message);
    return false;
}

static bool find_in_live_process(struct opening *opening, const char *outside)
{
    const struct live_process *live = opening->view->live;
    const struct mapping *mapping = opening->mapping;
    AUTO_FREE char *inside = live_path_inside(live, opening->object->path);
    struct error ignored;

    if (opening->view->executable) {
        read_headers(opening);
        if (try_named_executable(opening))
            return true;
    }

    /* A plain path comes first, since it outlasts the process. */
    if ((live_is_mapped_file(live, mapping, outside) && take_file(opening, outside)) ||
        (live_is_mapped_file(live, mapping, inside) && take_file(opening, inside)))
        return true;

    AUTO_FREE char *handle = live_find_handle(live, mapping);

    if (handle && take_file(opening, handle))
        return true;

    if (!opening->headers)
        read_headers(opening);
    return try_file(opening, inside, false, &opening->error) ||
           (strcmp(inside, outside) != 0 && try_file(opening, outside, false, &ignored));
}

/* With no ID to seek it by, the only file of its name under --search stands in. */
static bool try_searched_folders(struct opening *opening)
{
    CLEANUP(search_deinit) struct search search = {opening->view->context};
    CLEANUP(candidates_deinit) struct candidates candidates = {0};
    struct request request = {WANT_EXECUTABLE, REACH_NAMED, .name = opening->object->path};
    struct error error;

    if ((opening->headers && opening->headers->build_id) ||
        !candidates_next(&candidates, &search, &request))
        return false;

    const char *file = candidates.items[0].place.path;

    if (candidates.count > 1)
        report_warning("%s: may be %s or %s; choose with -e or --search", opening->object->path,
                       file, candidates.items[1].place.path);
    else if (try_file(opening, file, true, &error))
        return true;
    else
        report_note("%s; not used", error.message);
    return false;
}

static bool find_file(struct opening *opening)
{
    AUTO_FREE char *file =
        path_in_root(opening->view->context->settings.root, opening->object->path);

    if (opening->view->live)
        return find_in_live_process(opening, file);

    read_headers(opening);
    return try_named_executable(opening) || try_file(opening, file, false, &opening->error) ||
           try_searched_folders(opening);
}

static bool was_saved_here(const struct process_view *view)
{
    for (size_t i = 0; !view->context->settings.root && i < view->mappings->count; i++) {
        const struct mapping *mapping = &view->mappings->items[i];
        struct file_identity file = file_identity_at(mapping->name.data);

        if (mapping->flags & MAPPING_EXECUTE && mapping_has_file(mapping))
            return file.inode && file.inode == mapping->inode && file.device == mapping->device;
    }
    return false;
}

static bool find_vdso(struct opening *opening)
{
    const struct process_view *view = opening->view;
    struct mapped_object *object = opening->object;
    bool is_of_our_class = (opening->mapping->start > UINT32_MAX) == (UINTPTR_MAX > UINT32_MAX);

    object->elf = read_from_memory(opening, opening->mapping);
    object->is_not_elf = false;

    if (!object->elf && !view->core && is_of_our_class && (view->live || was_saved_here(view))) {
        object->elf = elf_file_open_span(own_vdso(), VDSO_NAME, &opening->error);
        object->is_assumed = !view->live;
    }

    object->is_verified = object->is_whole = object->elf != NULL;
    return object->elf ||
           FAIL(&opening->error, VDSO_NAME ": its bytes %s",
                view->live ? "cannot be read" : "were not saved, and it may be another kernel's");
}

static void explain_failure(struct opening *opening)
{
    struct mapped_object *object = opening->object;
    const struct live_process *live = opening->view->live;

    if (object->is_not_elf)
        object->failure = must_format("%s: not an ELF file", object->path);
    else if (!mapping_is_deleted(opening->mapping))
        object->failure = must_strdup(opening->error.message);
    else
        object->failure =
            must_format("%s: was deleted or replaced while it was mapped%s", object->path,
                        !live          ? ""
                        : live->exited ? ", and the process has exited"
                                       : ", and only root can still open it");
}

struct mapped_object *object_open(const struct process_view *view, const struct mapping *mapping)
{
    struct mapped_object *object = must_calloc(1, sizeof *object);
    struct opening opening = {view, mapping, object};

    object->path = mapping_path(mapping);
    if (view->open_object) {
        view->open_object(view->context, mapping, object);
        return object;
    }

    if (!(mapping_is_vdso(mapping) ? find_vdso(&opening) : find_file(&opening)) || !object->elf) {
        explain_failure(&opening);
        object->elf = take_pointer(&opening.headers);
        object->is_verified = object->elf != NULL;
    }

    elf_file_close(opening.headers);
    object->build_id = object->elf ? object->elf->build_id : NULL;
    object->layout = object->elf ? &object->elf->layout : NULL;
    return object;
}

void object_close(struct mapped_object *object)
{
    elf_file_close(object->elf);
    free(object->path);
    free(object->failure);
    free(object->claimed_id);
    module_release(object->module);
    free(object->module_failure);
    free(object->file);
    free(object->location);
    free(object->root);
    free(object);
}

const struct elf_file *object_runtime_file(const struct mapped_object *object)
{
    if (object->elf && !object->elf->debug_only && (object->is_whole || !object->elf->truncated))
        return object->elf;
    return object->module ? module_runtime_file(object->module) : NULL;
}

bool object_covers(const struct mapped_object *object, const struct mapping *mapping)
{
    return object->part_size == 0 || mapping->offset - object->part_offset < object->part_size;
}

bool object_file_changed(const struct mapped_object *object)
{
    if (!object->file)
        return false;

    struct file_identity now = file_identity_at(object->file);

    /* Unlinking it, or a chmod, moves only this time. */
    now.changed_ns = object->identity.changed_ns;
    return !file_identity_equal(&now, &object->identity);
}
