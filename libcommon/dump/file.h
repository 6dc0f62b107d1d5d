/*
 * A dump as physical memory and notes, from the ELF form or the kdump-compressed one.
 *
 * libkdumpfile would be the library for this. Debian 12's 0.5.1 refuses the flattened form, and
 * cannot translate a kernel address in QEMU's compressed dumps, on x86-64 or on arm64.
 */
#pragma once

#include "dump/stream.h"

enum page_state {
    PAGE_READ,
    PAGE_UNMAPPED, /* by the kernel's page tables */
    PAGE_LEFT_OUT,
    PAGE_CUT_OFF, /* the file ends too soon */
    PAGE_DAMAGED,
    PAGE_NO_CODEC,
};

struct dump_file {
    struct dump_stream stream;
    uint16_t machine;
    struct buffer notes;
    struct buffer vmcoreinfo; /* its text; empty when the dump has none */

    size_t block_size; /* pages are read in blocks of this size */
    uint64_t block_count;

    struct mapping_table segments; /* ELF: by physical address */
    struct kdump *kdump;           /* or NULL */
};

/* After a failure it still needs dump_file_deinit(). */
bool dump_file_open(struct dump_file *file, const char *path, struct error *error);
void dump_file_deinit(struct dump_file *file);

enum page_state dump_file_read_block(struct dump_file *file, uint64_t number, uint8_t *bytes);

/* The first block from this one on that the dump may hold; `block_count` after the last. */
uint64_t dump_file_next_block(struct dump_file *file, uint64_t number);
