/*
 * The headers of an .rpm file, and the digests that they hold. libarchive skips both, so it passes
 * a package that rpm refuses, and cannot read a payload that leaves its files' names to the header.
 * Errors give only a cause.
 */
#pragma once

#include <nettle/md5.h>
#include <nettle/sha2.h>

#include "base/cursor.h"
#include "base/error.h"

enum rpm_type { RPM_INT16 = 3, RPM_INT32, RPM_INT64, RPM_STRING, RPM_BINARY, RPM_STRINGS };

/* The values of one tag. One that is absent, or of another type, has none. */
struct rpm_values {
    struct cursor cursor;
    uint32_t count;
};

/* It borrows the file's bytes. */
struct rpm {
    struct span signature, header;
    size_t payload_offset;
    struct md5_ctx md5;
    struct sha256_ctx sha256;
};

/* Finds the headers, and checks their digests. */
bool rpm_init(struct rpm *rpm, struct span bytes, struct error *error);

/* Looks in either header, and borrows from it. */
struct rpm_values rpm_find(struct span header, uint32_t tag, enum rpm_type type);

/* In hex, for the caller to free. */
char *sha256_of(struct span bytes);

/* Show it every byte after the headers, and then ask. */
void rpm_digest_payload(struct rpm *rpm, struct span piece);
bool rpm_check_payload(struct rpm *rpm, struct error *error);
