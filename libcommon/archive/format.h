/* Tells a package by its first bytes. It needs no archive library, so any command may ask. */
#pragma once

#include "base/cursor.h"

/* As much of a file's start as is worth showing to these. */
#define FORMAT_START_SIZE 4096

enum package_format {
    FORMAT_UNKNOWN,
    FORMAT_DEB,
    FORMAT_RPM,
    FORMAT_ZIP,            /* a .conda file too */
    FORMAT_TAR,            /* or cpio; perhaps compressed */
    FORMAT_STATIC_LIBRARY, /* any other ar archive */
};

/* A compressed archive is told only if `start` is enough to unpack its first header. */
enum package_format package_format_of(struct span start);

/* The same for a regular file, however it is compressed. */
enum package_format package_format_at(const char *path);

static inline bool format_is_package(enum package_format format)
{
    return format != FORMAT_UNKNOWN && format != FORMAT_STATIC_LIBRARY;
}

/* The name of an archive or a compression that we know of and do not read, or NULL. */
const char *unsupported_format_name(struct span start);
