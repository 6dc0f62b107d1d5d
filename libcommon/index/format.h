/*
 * The index: one flat image, read in place, in the byte order of the machine that built it. Every
 * reference is a 32-bit offset from its start, and 0 means "none".
 *
 *   header | segments, sections, symbols | unit owners | one block a unit | page sums
 *
 * Strings are shared, and lie wherever they were first needed. Each is a length (one byte, or 0xff
 * and four more) and the characters. The page sums exist only in a file.
 */
#pragma once

#include <stdint.h>

#include "base/hash.h"

#define INDEX_MAGIC "elfbox\0i"
#define INDEX_PAGE_SIZE 4096
#define INDEX_LONG_STRING 0xff

enum index_flags {
    INDEX_HAS_LINES = 1 << 0,
    INDEX_COMPLETE = 1 << 1, /* it has lines, and no dwz or .dwo file was missing */
    INDEX_HAS_SYMTAB = 1 << 2,
    INDEX_FROM_RUNTIME_FILE = 1 << 3,
    INDEX_OFFSETS_REWRITTEN = 1 << 4,
};

/* A packed table: see packed.h. */
struct table_place {
    uint32_t offset, row_count;
};

struct index_header {
    char magic[8];
    uint32_t builder_version, flags;
    uint64_t variant; /* see context.h */
    struct hash128 key;
    uint64_t salt; /* tells apart two builds of one key, whose blocks may lie in another order */

    uint16_t type, machine;
    uint32_t build_id, path, damage; /* strings */

    uint32_t segments, segment_count; /* struct elf_segment */
    uint32_t sections, section_count; /* struct stored_section */
    struct table_place symbols;       /* by vaddr */
    struct table_place names;         /* by the name's hash; the value is the symbol's row */
    struct table_place owners;        /* by vaddr; the value is the unit's number plus one */
    uint32_t units, unit_count;       /* the offset of each unit's block, or 0 when it has none */
    uint64_t mangled_bytes;           /* of the strings that look mangled: see demangled.h */
};

struct stored_section {
    uint32_t name, type;
    uint64_t flags, vaddr, offset, size;
};

/* It is followed by the offsets of its file names, then of its function names. */
struct unit_block {
    struct table_place rows, scopes, details, tail_calls; /* offsets from the start of the block */
    uint32_t file_count, name_count;
};

struct stored_symbol {
    uint64_t vaddr, size;
    uint32_t sizeless_reach, outer; /* see struct symbol */
    uint32_t name, version;         /* strings */
    uint32_t type;
};

struct hashed_row {
    uint64_t hash;
    uint32_t value;
};

/* The rows of the tables. A stored scope's `parent` is how far back that stands, or 0. */
#define SYMBOL_SHAPE KEYED_SHAPE(struct stored_symbol, type)
#define HASHED_SHAPE KEYED_SHAPE(struct hashed_row, value)
#define OWNER_SHAPE KEYED_SHAPE(struct step, value)
#define ROW_SHAPE KEYED_SHAPE(struct unit_row, scope)
#define TAIL_CALL_SHAPE KEYED_SHAPE(struct unit_tail_call, target_name)
#define SCOPE_SHAPE PLAIN_SHAPE(struct unit_scope, qualifier_size)
#define DETAIL_SHAPE PLAIN_SHAPE(struct scope_detail, call_discriminator)

static inline uint64_t index_name_key(const char *name, size_t size)
{
    return (uint32_t)hash64(name, size, 0);
}

static inline uint64_t index_page_sum(const struct index_header *header, const void *bytes,
                                      size_t size, size_t page)
{
    return hash64(bytes, size, (header->key.low ^ header->salt) + page);
}
