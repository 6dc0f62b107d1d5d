#include "package/spool.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "archive/format.h"
#include "archive/zip.h"
#include "base/file.h"
#include "base/parallel.h"
#include "base/path.h"
#include "base/report.h"
#include "package/set.h"

/* An ELF file that is aligned is read in place. */
#define ALIGNMENT 64

struct progress {
    uint64_t done, total;
};

void spool_init(struct spool *spool)
{
    *spool = (struct spool){.descriptor = -1};
}

static void keep_first(struct spool *spool, size_t count)
{
    for (; spool->members.count > count; spool->members.count--) {
        free(spool->members.items[spool->members.count - 1].name);
        free(spool->members.items[spool->members.count - 1].location);
    }
}

void spool_deinit(struct spool *spool)
{
    keep_first(spool, 0);
    free(spool->members.items);
    mapped_file_deinit(&spool->mapping);
    close_descriptor(&spool->descriptor);
}

static void add_progress(void *context, uint64_t bytes)
{
    struct progress *progress = context;

    progress->done = MIN_OF(progress->done + bytes, progress->total);
    report_progress("unpacking", progress->done, progress->total);
}

static bool add_member(struct spool *spool, struct package_reader *reader, const char *package,
                       const char *name, struct error *error)
{
    const struct spooled_member *last =
        spool->members.count ? &spool->members.items[spool->members.count - 1] : NULL;
    uint64_t offset =
        last ? (last->offset + last->size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT : 0;
    struct spooled_member *member = ARRAY_PUSH(&spool->members);

    *member = (struct spooled_member){.location = location_normalize(name), .offset = offset};
    member->name = must_format("%s" ZIP_SEPARATOR "%s", package, member->location + 1);
    return package_extract_into(reader, &spool->descriptor, offset, &member->size, error);
}

static bool add_members(struct spool *spool, struct package_reader *reader, const char *package,
                        struct error *error)
{
    struct package_entry entry;

    while (package_next(reader, &entry, error)) {
        if (entry.kind == ENTRY_END)
            return true;
        if (entry.kind == ENTRY_FILE && elf_file_may_start(entry.start) &&
            !add_member(spool, reader, package, entry.name, error))
            return false;
    }
    return false;
}

bool spool_add_package(struct spool *spool, const char *path, uint64_t max_unpacked,
                       struct error *error)
{
    struct stat status;
    AUTO_CLOSE int descriptor = file_open_regular(path, &status, error);
    size_t before = spool->members.count;

    if (descriptor < 0)
        return false;
    if (package_format_at(path) == FORMAT_STATIC_LIBRARY) {
        error_set(error, ENOEXEC, "%s: a static library, which has no addresses yet", path);
        return false;
    }

    struct progress progress = {0, (uint64_t)status.st_size};
    struct package_options options = {max_unpacked, parallel_jobs(), UNPACKING_MEMORY, add_progress,
                                      &progress};
    struct package_reader *reader = package_open(descriptor, &options, error);
    bool is_whole = reader && add_members(spool, reader, path, error);

    package_close(reader);
    report_progress_end();
    spool->packages += is_whole;

    if (!is_whole) {
        keep_first(spool, before);
        error_prefix(error, path);
    }
    return is_whole;
}

bool spool_finish(struct spool *spool, struct error *error)
{
    struct stat status;

    if (spool->members.count == 0)
        return true;
    if (fstat(spool->descriptor, &status) != 0)
        return FAIL_ERRNO(error, file_scratch_directory());
    return mapped_file_init(&spool->mapping, spool->descriptor, &status, file_scratch_directory(),
                            error);
}

struct span spool_bytes(const struct spool *spool, const struct spooled_member *member)
{
    return span_part(spool->mapping.bytes, member->offset, member->size);
}
