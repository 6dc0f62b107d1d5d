/*
 * DWARF call-frame information: .eh_frame and .debug_frame.
 *
 * It is read here and not by libdw, which needs an ELF file around the tables, allocates for each
 * row, keeps every entry that it has passed in a tree, and cannot be shared between threads. Its
 * default rules for x86-64 also leave out rbx.
 */
#pragma once

#include "debuginfo/frame_row.h"

/* Set the first five, of which the tables are borrowed, and zero the rest. */
struct cfi {
    struct frame_target target;
    enum rule_source source;
    struct frame_table table;
    struct frame_table header; /* .eh_frame_hdr; may be empty */
    uint64_t shift;            /* added to each vaddr, for a debug file made before prelinking */

    /* For a table without a usable header, made on first need. */
    bool is_indexed;
    struct {
        struct cfi_range *items;
        size_t count, capacity;
    } ranges;
};

void cfi_deinit(struct cfi *cfi);

/* Where .eh_frame is, by its header, or 0. */
uint64_t cfi_table_vaddr(struct frame_target target, struct frame_table header);

/* Finds .eh_frame in a segment by its contents, for a file with no header of any kind. */
struct frame_table cfi_find_table(struct frame_target target, struct frame_table segment);

/* False when no entry covers the vaddr, or the one that does is damaged. */
bool cfi_find_row(struct cfi *cfi, uint64_t vaddr, struct frame_row *row);

/* The rule of one register, by its DWARF number: of one that a row does not keep too. */
bool cfi_find_rule(struct cfi *cfi, uint64_t vaddr, uint64_t column, struct rule *rule);

/* True when it has a search table. A lookup then changes nothing, so any thread may make one. */
bool cfi_is_searchable(const struct cfi *cfi);

void cfi_visit(struct cfi *cfi, range_visitor *visit, void *argument);

/* A function's entry with what its CIE adds, for cfi_program.c. */
struct cfi_entry {
    const struct cfi *cfi;
    uint64_t start, end;
    uint64_t code_alignment, return_column;
    int64_t data_alignment;
    uint8_t encoding, address_size;
    bool is_signal_frame;
    struct span initial_instructions, instructions;
    uint64_t extra_column; /* unless it is 0, the register whose rule goes to REGISTER_EXTRA */
};

/* Reads a vaddr as the entry encodes them. The cursor is over some part of the table. */
uint64_t cfi_read_vaddr(const struct cfi_entry *entry, struct cursor *cursor);

/* Runs the entry's program as far as the row that holds `vaddr`. */
bool cfi_run_program(const struct cfi_entry *entry, uint64_t vaddr, struct frame_row *row);
