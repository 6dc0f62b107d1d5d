/*
 * The bytes of a core dump, and its segments. A plain file is mapped, so its size costs nothing.
 *
 * A compressed one, or a pipe, is unpacked into a sparse temporary file that has no name. From a
 * file, the large segments are left out until something in them is read: they are nearly always
 * heap, and most of the core.
 */
#pragma once

#include "elf/elf_file.h"

/* All zero is an empty one. */
struct core_file {
    struct elf_file *header; /* its name, class, byte order and machine; no segments */
    struct {
        struct elf_segment *items;
        size_t count, capacity;
    } segments;
    struct mapped_file mapping;

    /* For one that is unpacked. */
    bool is_unpacked;
    int source, scratch;
    bool *is_left_out; /* for each segment: all but its start */
    unsigned passes;
};

/* "-" is standard input. After a failure it still needs core_file_deinit(). */
bool core_file_open(struct core_file *file, const char *path, struct error *error);
void core_file_deinit(struct core_file *file);

/* Some of what was dumped of a segment from `offset` on. Empty at the end of that. */
struct span core_file_bytes(struct core_file *file, size_t segment, uint64_t offset);

/* True when the file ends before the segment does. */
bool core_file_is_cut(const struct core_file *file, size_t segment);

#define KDUMP_MAGIC "KDUMP   "
#define FLAT_DUMP_MAGIC "makedumpfile"

/* Tells a kernel's crash dump from a process's core, by up to this many of its first bytes. */
#define KERNEL_DUMP_START_SIZE 8192
bool starts_kernel_dump(struct span start);
