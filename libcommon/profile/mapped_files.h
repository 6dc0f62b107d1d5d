/*
 * What a recording can tell of the file behind a mapping. A build ID settles it. Pipes and -z have
 * none, nor has a file in which no sample fell, and then the inode and the time must do.
 */
#pragma once

#include "profile/perf_input.h"
#include "space/mapping_table.h"

/* Set the first two, which are borrowed, and zero the rest. */
struct mapped_files {
    const struct perf_input *input;
    const char *root;
    char *vdso_id;
};

void mapped_files_deinit(struct mapped_files *files);

/* False when it names another host, or another release of the kernel. */
bool mapped_files_may_be_local(const struct mapped_files *files);

/*
 * Reads an MMAP or MMAP2 record. The mapping gets its build ID, or else its inode. It borrows from
 * the record, the header and `build_id`, which the caller frees. False when the record is
 * malformed.
 */
bool mapped_files_read(struct mapped_files *files, const struct perf_record *record, uint32_t *pid,
                       struct mapping *mapping, char **build_id);
