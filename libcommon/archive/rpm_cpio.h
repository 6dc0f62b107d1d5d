/*
 * The payload of every version 6 .rpm, and of an older one with a file of 4 GiB or more. It is cpio
 * with each header cut down to a number, by which the package's header gives all the rest.
 */
#pragma once

#include <archive.h>

#include "archive/rpm.h"

bool rpm_has_stripped_cpio(const struct rpm *rpm);

/* `payload` is open, and has the unpacked bytes as its one entry. Both must outlive the result. */
struct rpm_cpio *rpm_cpio_open(const struct rpm *rpm, struct archive *payload);
void rpm_cpio_close(struct rpm_cpio *cpio);

/* As libarchive's, but each entry must be read to its end. `payload` has the cause of a failure. */
int rpm_cpio_next_header(struct rpm_cpio *cpio, struct archive_entry **header);
la_ssize_t rpm_cpio_read(struct rpm_cpio *cpio, void *out, size_t size);
