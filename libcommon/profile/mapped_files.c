#include "profile/mapped_files.h"

#include <linux/perf_event.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/sysmacros.h>
#include <sys/utsname.h>

#include "elf/build_id.h"

#define MISC_MMAP_BUILD_ID (1 << 14)
#define BUILD_ID_ROOM 20

void mapped_files_deinit(struct mapped_files *files)
{
    free(files->vdso_id);
}

bool mapped_files_may_be_local(const struct mapped_files *files)
{
    const struct perf_header *header = &files->input->header;
    struct utsname own;

    return uname(&own) == 0 && (!header->host || strcmp(header->host, own.nodename) == 0) &&
           (!header->release || strcmp(header->release, own.release) == 0);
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

static void identify(struct mapped_files *files, struct mapping *mapping)
{
    const struct string_list *ids = perf_header_build_ids(&files->input->header, mapping->name);

    if (mapping_is_vdso(mapping))
        mapping->build_id = vdso_build_id(files, mapping);
    else if (ids && ids->count == 1)
        mapping->build_id = ids->items[0];
    else if (ids && files->root)
        mapping->flags |= MAPPING_FILE_UNKNOWN;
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
    uint32_t protection = 0;
    uint32_t flags = 0;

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
        mapping->generation = (uint32_t)cursor_u64(&body);
    }

    if (record->type == PERF_RECORD_MMAP2) {
        protection = cursor_u32(&body);
        flags = cursor_u32(&body);
    }

    /* perf inject --jit writes the file's mode as the protection, and 1 as the generation. */
    bool is_injected = protection & S_IFREG;

    if (is_injected)
        mapping->generation = 0;

    /* The first kind of record has no protection, and old perfs made theirs up with none. */
    if (protection == 0 || is_injected)
        protection = record->misc & PERF_RECORD_MISC_MMAP_DATA ? PROT_READ : PROT_READ | PROT_EXEC;

    mapping->flags = flags_of(protection, flags);
    mapping->name = cursor_string(&body);
    mapping->build_id = *build_id;

    /* simpleperf's chains also lead through bytecode, and through made-up files of JIT code. */
    const struct simpleperf_file *listed =
        simpleperf_files_find(&files->input->header.listed, mapping->name);

    if (listed && !(mapping->flags & MAPPING_EXECUTE) && simpleperf_file_is_never_loaded(listed))
        mapping->flags |= MAPPING_EXECUTE;
    if (listed && simpleperf_file_is_generated(listed))
        mapping->offset = mapping->start;

    if (!body.failed && !mapping->build_id && mapping->flags & MAPPING_EXECUTE)
        identify(files, mapping);
    return !body.failed;
}
