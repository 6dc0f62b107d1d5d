#include "process/object.h"

#include <errno.h>
#include <stdlib.h>

#include "base/path.h"
#include "base/report.h"
#include "elf/build_id.h"
#include "elf/notes.h"
#include "process/vdso.h"
#include "process/zip.h"

/* Enough for the program headers and the notes, and for any vDSO. */
#define MOST_HEADER_BYTES ((size_t)128 << 10)

/* How many mappings an object's first may lie before any other of its own. */
#define MOST_STEPS_TO_HEADER 1024

struct search {
    const struct process_view *view;
    const struct mapping *mapping;
    struct mapped_object *object;

    struct elf_file *headers; /* from the process's memory; NULL when they cannot be read */
    struct error error;       /* why the likeliest file would not do */
};

/* Reads the start of a mapping as an ELF file, which is most often cut short. */
static struct elf_file *read_from_memory(struct search *search, const struct mapping *mapping)
{
    const struct process_view *view = search->view;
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
        search->object->is_not_elf = bytes.size > 0;
        return NULL;
    }

    search->object->header_address = mapping->start;
    return elf_file_open_buffer(&bytes, search->object->path, &ignored);
}

static void read_headers(struct search *search)
{
    const struct mapping *first = NULL;
    const struct mapping *mapping = search->mapping;
    size_t steps = MIN_OF((size_t)(mapping - search->view->mappings->items), MOST_STEPS_TO_HEADER);

    /* A device's memory may act on being read, and no loader shares what it maps. */
    for (const struct mapping *other = mapping - steps; !first && other <= mapping; other++) {
        if (other->offset == 0 && !(other->flags & MAPPING_SHARED) &&
            mapping_same_file(other, mapping))
            first = other;
    }

    if (first)
        search->headers = read_from_memory(search, first);
}

static struct elf_file *open_member(struct search *search, const char *file, struct error *error)
{
    struct mapped_object *object = search->object;
    CLEANUP(mapped_file_deinit) struct mapped_file archive;
    uint64_t offset = search->mapping->offset;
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

        AUTO_FREE char *outer = mapping_path(search->mapping);

        free(object->path);
        object->path = must_format("%s" ZIP_SEPARATOR "%.*s", outer, TEXT_ARGS(member.name));
        object->part_offset = member.offset;
        object->part_size = member.size;
        return elf_file_open_part(file, member.offset, member.size, error);
    }
    return NULL;
}

static struct elf_file *open_file(struct search *search, const char *file, struct error *error)
{
    struct elf_file *elf = elf_file_open(file, error);

    return elf || error->code != ENOEXEC || search->headers ? elf
                                                            : open_member(search, file, error);
}

static void accept_file(struct search *search, const char *file, struct elf_file *elf,
                        bool is_verified)
{
    struct mapped_object *object = search->object;
    const struct live_process *live = search->view->live;

    object->file = must_strdup(file);
    object->identity = elf->mapping.identity;
    object->is_verified = is_verified;
    object->is_not_elf = false;
    object->elf = elf;

    if (live) {
        AUTO_FREE char *path = mapping_path(search->mapping);

        object->location = live_path_inside(live, path);
        object->root = live->root ? must_strdup(live->root) : NULL;
    }

    /* A debug file has the names, and the dumped headers have the offsets. */
    if (elf->debug_only && search->headers) {
        elf_file_close(elf);
        object->elf = take_pointer(&search->headers);
    }
    report_note("%s: read from %s", object->path, file);
}

/* For a file that is known to be the one that is mapped. */
static bool take_file(struct search *search, const char *file)
{
    struct elf_file *elf = open_file(search, file, &search->error);

    if (elf)
        accept_file(search, file, elf, true);
    else
        search->object->is_not_elf = search->error.code == ENOEXEC || search->error.code == 0;
    return elf || search->object->is_not_elf;
}

static bool has_some_id(const struct elf_file *headers)
{
    return headers && (headers->build_id || elf_go_build_id(headers).size);
}

static bool same_headers(const struct elf_file *a, const struct elf_file *b)
{
    size_t size = a->is_64 ? sizeof(Elf64_Ehdr) : sizeof(Elf32_Ehdr);

    return span_starts_with(b->bytes, a->bytes.data, size) &&
           a->layout.segment_count == b->layout.segment_count &&
           memcmp(a->layout.segments, b->layout.segments,
                  a->layout.segment_count * sizeof *a->layout.segments) == 0;
}

static bool check_against_memory(const struct elf_file *headers, const struct elf_file *elf,
                                 struct error *error)
{
    if (headers->build_id)
        return build_id_matches(headers->build_id, elf->build_id) ||
               FAIL(error, "%s: has build ID %s, but the process had %s", elf->path,
                    elf->build_id ? elf->build_id : "(none)", headers->build_id);

    if (elf_go_build_id(headers).size)
        return text_equal(elf_go_build_id(headers), elf_go_build_id(elf)) ||
               FAIL(error, "%s: has another Go build ID than the process had", elf->path);

    return same_headers(headers, elf) ||
           FAIL(error, "%s: its headers are not those that the process had", elf->path);
}

/* With no build ID to compare, only the mapping's line and the times speak. */
static bool check_by_name(const struct search *search, const struct elf_file *elf,
                          struct error *error)
{
    const struct mapping *mapping = search->mapping;
    const struct file_identity *file = &elf->mapping.identity;

    if (mapping_is_deleted(mapping))
        return FAIL(error, "%s: was deleted or replaced while it was mapped", elf->path);

    /* On overlayfs and btrfs, maps and stat give one file two devices. */
    if (search->view->live)
        return (file->inode == mapping->inode && file->changed_ns <= search->view->live->seen_ns) ||
               FAIL(error, "%s: is not the file that the process has mapped", elf->path);

    /* A copy of another machine's tree has its own inodes and times. */
    if (search->view->root)
        return true;

    if (mapping->inode && file->inode != mapping->inode)
        report_warning("%s: has another inode than in the maps; if it is not a copy of that file, "
                       "its answers are wrong",
                       elf->path);
    else if (search->view->saved_ns && file->changed_ns > search->view->saved_ns)
        report_warning("%s: has changed since the mappings were saved; its answers may be wrong",
                       elf->path);
    return true;
}

static bool try_file(struct search *search, const char *file, bool is_named_by_user,
                     struct error *error)
{
    AUTO_ELF struct elf_file *elf = open_file(search, file, error);
    const struct elf_file *headers = search->headers;

    if (!elf) {
        search->object->is_not_elf |=
            !headers && error->code == ENOEXEC && !mapping_is_deleted(search->mapping);
        return false;
    }

    if (headers && !check_against_memory(headers, elf, error))
        return false;

    /* Two builds may well have the same headers. */
    if (!has_some_id(headers) && !is_named_by_user && !check_by_name(search, elf, error))
        return false;

    accept_file(search, file, take_pointer(&elf), headers != NULL);
    return true;
}

/* The user's file stands for the object with its ID, or where no ID is known, with its name. */
static bool try_named_executable(struct search *search)
{
    const char *file = search->view->executable;
    struct error error;

    if (!file)
        return false;

    bool same_name = strcmp(path_name(file), path_name(search->object->path)) == 0;

    if (!same_name && !has_some_id(search->headers))
        return false;
    if (try_file(search, file, true, &error))
        return true;

    if (same_name)
        report_warning("%s; not used", error.message);
    return false;
}

static bool find_in_live_process(struct search *search, const char *outside)
{
    const struct live_process *live = search->view->live;
    const struct mapping *mapping = search->mapping;
    AUTO_FREE char *inside = live_path_inside(live, search->object->path);
    struct error ignored;

    if (search->view->executable) {
        read_headers(search);
        if (try_named_executable(search))
            return true;
    }

    /* A plain path comes first, since it outlasts the process. */
    if ((live_is_mapped_file(live, mapping, outside) && take_file(search, outside)) ||
        (live_is_mapped_file(live, mapping, inside) && take_file(search, inside)))
        return true;

    AUTO_FREE char *handle = live_find_handle(live, mapping);

    if (handle && take_file(search, handle))
        return true;

    if (!search->headers)
        read_headers(search);
    return try_file(search, inside, false, &search->error) ||
           (strcmp(inside, outside) != 0 && try_file(search, outside, false, &ignored));
}

static bool find_file(struct search *search)
{
    AUTO_FREE char *file = path_in_root(search->view->root, search->object->path);

    if (search->view->live)
        return find_in_live_process(search, file);

    read_headers(search);
    return try_named_executable(search) || try_file(search, file, false, &search->error);
}

static bool was_saved_here(const struct process_view *view)
{
    for (size_t i = 0; !view->root && i < view->mappings->count; i++) {
        const struct mapping *mapping = &view->mappings->items[i];
        struct file_identity file = file_identity_at(mapping->name.data);

        if (mapping->flags & MAPPING_EXECUTE && mapping_has_file(mapping))
            return file.inode && file.inode == mapping->inode && file.device == mapping->device;
    }
    return false;
}

static bool find_vdso(struct search *search)
{
    const struct process_view *view = search->view;
    struct mapped_object *object = search->object;
    bool is_of_our_class = (search->mapping->start > UINT32_MAX) == (UINTPTR_MAX > UINT32_MAX);

    object->elf = read_from_memory(search, search->mapping);
    object->is_not_elf = false;

    if (!object->elf && !view->core && is_of_our_class && (view->live || was_saved_here(view))) {
        object->elf = elf_file_open_span(own_vdso(), VDSO_NAME, &search->error);
        object->is_assumed = !view->live;
    }

    object->is_verified = object->is_whole = object->elf != NULL;
    return object->elf ||
           FAIL(&search->error, VDSO_NAME ": its bytes %s",
                view->live ? "cannot be read" : "were not saved, and it may be another kernel's");
}

static void explain_failure(struct search *search)
{
    struct mapped_object *object = search->object;
    const struct live_process *live = search->view->live;

    if (object->is_not_elf)
        object->failure = must_format("%s: not an ELF file", object->path);
    else if (!mapping_is_deleted(search->mapping))
        object->failure = must_strdup(search->error.message);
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
    struct search search = {view, mapping, object};

    object->path = mapping_path(mapping);

    if (!(mapping_is_vdso(mapping) ? find_vdso(&search) : find_file(&search)) || !object->elf) {
        explain_failure(&search);
        object->elf = take_pointer(&search.headers);
        object->is_verified = object->elf != NULL;
    }

    elf_file_close(search.headers);
    object->build_id = object->elf ? object->elf->build_id : NULL;
    return object;
}

void object_close(struct mapped_object *object)
{
    elf_file_close(object->elf);
    free(object->path);
    free(object->failure);
    free(object->index_failure);
    free(object->file);
    free(object->location);
    free(object->root);
    free(object);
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
