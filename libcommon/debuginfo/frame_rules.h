/*
 * All of one binary's unwind rules, from whichever tables it has: Go's, .eh_frame, .debug_frame and
 * .ARM.exidx, which are asked in that order. Opening reads none of the DWARF tables.
 *
 * The rules borrow from the files, or from the saved bytes, which must outlive them. A lookup may
 * build an index, so they serve one thread.
 */
#pragma once

#include "base/buffer.h"
#include "debuginfo/frame_row.h"
#include "elf/elf_file.h"

struct frame_rules;

/* Never NULL. A debug file, or an ET_REL one, gives rules with no tables. */
struct frame_rules *frame_rules_open(const struct elf_file *binary);

/* NULL is allowed. */
void frame_rules_close(struct frame_rules *rules);

/*
 * Adds the .debug_frame of the binary or its debug file, if it has one. `shift` is added to that
 * file's vaddrs. The error gives only a cause.
 */
bool frame_rules_add_debug_frame(struct frame_rules *rules, const struct elf_file *elf,
                                 uint64_t shift, struct error *error);

/* False when no rule covers the vaddr. */
bool frame_rules_find(struct frame_rules *rules, uint64_t vaddr, struct frame_row *row);

/* The same for any thread. It asks only .eh_frame, and only where that is asked first and has an
 * index. */
bool frame_rules_try_find(struct frame_rules *rules, uint64_t vaddr, struct frame_row *row);

/* Visits the ranges of vaddrs that have rules, table by table, so they may overlap. */
void frame_rules_visit(struct frame_rules *rules, range_visitor *visit, void *argument);

/* Where the kernel starts the binary, or 0. */
uint64_t frame_rules_entry(const struct frame_rules *rules);

/* For the cache: the tables alone, with a version and a sum. */
void frame_rules_save(const struct frame_rules *rules, struct buffer *out);

/* NULL when the bytes are damaged, or of another version. They are aligned as malloc would. */
struct frame_rules *frame_rules_load(struct span saved);
