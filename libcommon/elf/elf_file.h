/*
 * An opened ELF file of either class and byte order, perhaps unpacked first. libelf reads its
 * headers into one plain form; the tables are read from `bytes`, through a cursor.
 *
 * It holds no descriptor and does not change once open, so threads may share it. Every span, text
 * and name drawn from it lasts until it is closed.
 */
#pragma once

#include "arch/arch.h"
#include "base/arena.h"
#include "base/buffer.h"
#include "base/cursor.h"
#include "base/error.h"
#include "base/mapped_file.h"
#include "elf/layout.h"

struct elf_file {
    char *path; /* as it was opened, or a name for messages */
    struct span bytes;
    struct elf_layout layout;
    const struct arch *arch;
    char *build_id; /* lower-case hex, or NULL */

    bool is_64, big_endian;
    uint32_t flags;
    uint64_t entry;

    bool truncated;  /* its headers describe more than is there; what is there still serves */
    bool debug_only; /* its code was left out */

    struct mapped_file mapping; /* empty for a file in memory */
    struct buffer owned_bytes, section_names;
    struct arena ranked_names;
};

/* For a file that is no ELF file at all, these fail with the code ENOEXEC. */
struct elf_file *elf_file_open(const char *path, struct error *error);

/* Opens part of a file, such as a library stored in a zip. A size of 0 means the rest. */
struct elf_file *elf_file_open_part(const char *path, uint64_t offset, uint64_t size,
                                    struct error *error);

/* Takes over the buffer's bytes, even on failure. */
struct elf_file *elf_file_open_buffer(struct buffer *bytes, const char *name, struct error *error);

/* Borrows the bytes, which must outlive the file. */
struct elf_file *elf_file_open_span(struct span bytes, const char *name, struct error *error);

/* False when a file's first bytes show that it is no ELF file. The second is for a tree_visitor. */
bool elf_file_may_start(struct span start);
bool elf_file_may_be(int directory, const char *name);

void elf_file_close(struct elf_file *elf);
void elf_file_close_pointee(struct elf_file **elf);
#define AUTO_ELF CLEANUP(elf_file_close_pointee)

/* Fails when the file was written to since it was opened. Ask before trusting what was read. */
bool elf_file_check_unchanged(const struct elf_file *elf, struct error *error);

/* Bytes as they are in the file. The data is NULL for NOBITS, and for what lies past the end. */
struct span elf_section_bytes(const struct elf_file *elf, const struct elf_section *section);
struct span elf_named_section_bytes(const struct elf_file *elf, const char *name);
struct span elf_segment_bytes(const struct elf_file *elf, const struct elf_segment *segment);

/* From `vaddr` to the end of its segment's bytes, or in an ET_REL file, its section's. */
struct span elf_bytes_from(const struct elf_file *elf, uint64_t vaddr);

/* The value of the first entry with this tag in the dynamic section. */
bool elf_dynamic_value(const struct elf_file *elf, int64_t tag, uint64_t *value);

static inline struct cursor elf_cursor(const struct elf_file *elf, struct span bytes)
{
    return cursor_over(bytes, elf->big_endian);
}

static inline size_t elf_word_size(const struct elf_file *elf)
{
    return elf->is_64 ? 8 : 4;
}

static inline uint64_t elf_read_word(const struct elf_file *elf, struct cursor *cursor)
{
    return elf->is_64 ? cursor_u64(cursor) : cursor_u32(cursor);
}
