#include "profile/mapped_files.h"

#include <inttypes.h>
#include <linux/fs.h>
#include <linux/perf_event.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/sysmacros.h>
#include <sys/utsname.h>

#include "base/path.h"
#include "elf/build_id.h"

#define MISC_MMAP_BUILD_ID (1 << 14)
#define BUILD_ID_ROOM 20

enum verdict { FILE_UNJUDGED, FILE_IS_SAME, FILE_MAY_BE_SAME, FILE_IS_ANOTHER };

void mapped_files_deinit(struct mapped_files *files)
{
    text_map_deinit(&files->verdicts);
    free(files->vdso_id);
}

bool mapped_files_may_be_local(const struct mapped_files *files)
{
    const struct perf_header *header = &files->input->header;
    struct utsname own;

    return uname(&own) == 0 && (!header->host || strcmp(header->host, own.nodename) == 0) &&
           (!header->release || strcmp(header->release, own.release) == 0);
}

/* An inode's number is soon reused, but not with its generation. */
static bool has_other_generation(int descriptor, uint64_t generation)
{
    long now = 0;

    return generation && ioctl(descriptor, FS_IOC_GETVERSION, &now) == 0 && now &&
           (uint32_t)now != (uint32_t)generation;
}

static enum verdict judge(const struct mapped_files *files, const struct mapping *mapping,
                          uint64_t generation)
{
    AUTO_FREE char *path = mapping_path(mapping);
    struct stat status;
    struct error ignored;
    AUTO_CLOSE int descriptor = file_open_regular(path, &status, &ignored);

    if (descriptor < 0)
        return FILE_MAY_BE_SAME;
    if (files->input->saved_ns && file_identity_of(&status).modified_ns > files->input->saved_ns)
        return FILE_IS_ANOTHER;
    if (mapping->inode == 0)
        return FILE_MAY_BE_SAME;

    /* Overlays and btrfs give stat other numbers than the kernel records. */
    if (status.st_dev != mapping->device)
        return status.st_ino == mapping->inode || mapped_files_may_be_local(files)
                   ? FILE_MAY_BE_SAME
                   : FILE_IS_ANOTHER;

    return status.st_ino != mapping->inode || has_other_generation(descriptor, generation)
               ? FILE_IS_ANOTHER
               : FILE_IS_SAME;
}

static void judge_by_inode(struct mapped_files *files, struct mapping *mapping, uint64_t generation)
{
    AUTO_FREE char *key = must_format("%" PRIx64 " %" PRIx64 " %" PRIx64 " %s", mapping->device,
                                      mapping->inode, generation, mapping->name.data);
    uint64_t *verdict = text_map_insert(&files->verdicts, text_of(key));

    if (*verdict == FILE_UNJUDGED)
        *verdict = judge(files, mapping, generation);
    if (*verdict != FILE_MAY_BE_SAME)
        mapping->flags |= *verdict == FILE_IS_SAME ? MAPPING_IS_PROVEN : MAPPING_IS_UNPROVEN;
}

/* A 32-bit process has another vDSO than the kernel's own, under the same name. */
static const char *vdso_build_id(struct mapped_files *files, const struct mapping *mapping)
{
    const struct perf_header *header = &files->input->header;
    bool is_low = mapping->start <= UINT32_MAX;
    const struct string_list *ids =
        is_low ? perf_header_build_ids(header, text_of("[vdso32]")) : NULL;
    bool is_native = !is_low || (header->machine && !strstr(header->machine, "64"));
    struct error ignored;

    if (!ids && is_native)
        ids = perf_header_build_ids(header, mapping->name);
    if (ids)
        return ids->items[0];
    if (!is_native || !own_vdso().data || !mapped_files_may_be_local(files))
        return NULL;

    if (!files->vdso_id) {
        AUTO_ELF struct elf_file *own = elf_file_open_span(own_vdso(), VDSO_NAME, &ignored);

        files->vdso_id = own ? build_id_of_file(own) : NULL;
    }
    return files->vdso_id;
}

static void identify(struct mapped_files *files, struct mapping *mapping, uint64_t generation,
                     bool is_kernel)
{
    const struct string_list *ids = perf_header_build_ids(&files->input->header, mapping->name);

    if (mapping_is_vdso(mapping))
        mapping->build_id = vdso_build_id(files, mapping);
    else if (ids && ids->count == 1)
        mapping->build_id = ids->items[0];
    else if (ids && files->root)
        mapping->flags |= MAPPING_IS_UNPROVEN;
    else if (!is_kernel && !files->root && mapping_has_file(mapping))
        judge_by_inode(files, mapping, generation);
}

static unsigned flags_of(uint32_t protection, uint32_t flags)
{
    return MAPPING_HAS_PERMISSIONS | (protection & PROT_READ ? MAPPING_READ : 0) |
           (protection & PROT_WRITE ? MAPPING_WRITE : 0) |
           (protection & PROT_EXEC ? MAPPING_EXECUTE : 0) |
           (flags & MAP_SHARED ? MAPPING_SHARED : 0);
}

bool mapped_files_read(struct mapped_files *files, const struct perf_record *record, uint32_t *pid,
                       struct mapping *mapping, char **build_id)
{
    struct cursor body = cursor_over(record->body, files->input->header.big_endian);
    bool is_kernel = (record->misc & PERF_RECORD_MISC_CPUMODE_MASK) == PERF_RECORD_MISC_KERNEL;
    uint32_t protection = 0;
    uint32_t flags = 0;
    uint64_t generation = 0;

    *pid = cursor_u32(&body);
    cursor_skip(&body, sizeof(uint32_t));
    *mapping = (struct mapping){cursor_u64(&body)};

    uint64_t size = cursor_u64(&body);

    mapping->limit = mapping->start + MIN_OF(size, ~mapping->start);
    mapping->offset = cursor_u64(&body);

    if (record->type == PERF_RECORD_MMAP2 && record->misc & MISC_MMAP_BUILD_ID) {
        size_t id_size = cursor_u8(&body);

        cursor_skip(&body, 3);
        *build_id = build_id_of_bytes(span_part(cursor_span(&body, BUILD_ID_ROOM), 0, id_size));
    } else if (record->type == PERF_RECORD_MMAP2) {
        uint32_t major_number = cursor_u32(&body);

        mapping->device = makedev(major_number, cursor_u32(&body));
        mapping->inode = cursor_u64(&body);
        generation = cursor_u64(&body);
    }

    if (record->type == PERF_RECORD_MMAP2) {
        protection = cursor_u32(&body);
        flags = cursor_u32(&body);
    }

    /* The first kind of record has no protection, and old perfs made theirs up with none. */
    if (protection == 0)
        protection = record->misc & PERF_RECORD_MISC_MMAP_DATA ? PROT_READ : PROT_READ | PROT_EXEC;

    mapping->flags = flags_of(protection, flags);
    mapping->name = cursor_string(&body);
    mapping->build_id = *build_id;

    if (!body.failed && !mapping->build_id && mapping->flags & MAPPING_EXECUTE)
        identify(files, mapping, generation, is_kernel);
    return !body.failed;
}
