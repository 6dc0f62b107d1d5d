/*
 * The kernel's virtual memory in a dump. Pages are found through the kernel's own page tables, and
 * are unpacked on demand, so the cost does not depend on the dump's size.
 */
#pragma once

#include "dump/file.h"

struct page_tables {
    uint64_t root; /* a physical address */
    unsigned page_bits, address_bits;
    uint64_t frame_mask; /* the bits of an entry that are an address */
    bool has_52_bits;    /* arm64: other bits of an entry hold the address's highest */
};

struct dump_memory {
    struct dump_file file;
    struct text info; /* VMCOREINFO */
    struct page_tables tables;

    struct cached_block *cache;
    uint8_t *cached_bytes;
    uint64_t cache_uses;
    uint64_t table_budget; /* how many more bytes dump_read_table() will give */

    /* Of the last read that failed. */
    enum page_state failure;
    uint64_t failed_address;
};

/* After a failure it still needs dump_memory_deinit(). */
bool dump_memory_open(struct dump_memory *memory, const char *path, struct error *error);
void dump_memory_deinit(struct dump_memory *memory);

/* These read all of it or fail. A page that is not in the dump is never taken for zeros. */
bool dump_read(struct dump_memory *memory, uint64_t address, void *bytes, size_t size);
bool dump_read_number(struct dump_memory *memory, uint64_t address, size_t size, uint64_t *value);

/* Replaces `out` with a table whose size comes from the dump, and so may be anything. */
bool dump_read_table(struct dump_memory *memory, uint64_t address, uint64_t size,
                     struct buffer *out);

/* A string of fewer than `size` characters. A longer one is cut. */
bool dump_read_string(struct dump_memory *memory, uint64_t address, char *string, size_t size);

/* Why the last read failed: "the memory at ADDRESS is ...". */
void dump_explain_failure(const struct dump_memory *memory, struct error *error);

/* The same, as "PATH: WHAT cannot be read: the memory at ...". Returns false. */
bool dump_fail_reading(const struct dump_memory *memory, const char *what, struct error *error);
