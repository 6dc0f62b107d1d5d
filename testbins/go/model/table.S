/*
 * The least that passes for a Go program: two functions and their table, for a 64-bit target. It is
 * small enough to fuzz, and stands in for the releases of Go that are not installed. It is never run.
 *
 * -DGO=116, 118, 120, 126 or 127 picks the layout, and -DMOVED=N adds N words as a later one might.
 * -DCALL_SITE=8 makes the inlined call its own caller.
 * main.outer has 12 bytes of code: 4 at main.go:10, 4 at main.go:11, and 4 of main.leaf, at
 * leaf.go:3, inlined into line 11. main.next follows after padding, with 4 bytes at main.go:20.
 */
#ifndef CALL_SITE
#define CALL_SITE 4
#endif

.macro code_place label
#if GO == 116
    .quad \label
#else
    .long \label - text
#endif
.endm

.macro list_entry code, record
    code_place \code
#if GO == 116
    .quad \record - records
#else
    .long \record - records
#endif
.endm

.macro record code, name, sizes, files, lines, value_tables, data
    .balign 8
\code\()_record:
    code_place \code
    .long \name - names, 0, 0, \sizes - values, \files - values, \lines - values, \value_tables, 0
#if GO >= 120
    .long 0
#endif
    .byte 0, 0, 0, \data
.endm

.macro slice start, length
    .quad \start, \length, \length
.endm

    .text
text:
outer:  .zero 16
next:   .zero 4
text_end:

    .section .data.rel.ro, "aw"
    .balign 8
header:
#if GO == 116
    .long 0xfffffffa
#elif GO == 118
    .long 0xfffffff0
#else
    .long 0xfffffff1
#endif
    .byte 0, 0, 1, 8
    .quad 2, 2
#if GO >= 118
    .quad 0
#endif
    .quad names - header, units - header, files - header, values - header, records - header

names:
outer_name: .asciz "main.outer"
next_name:  .asciz "main.next"
leaf_name:  .asciz "main.leaf"
units:      .long 0, leaf_file - files
files:      .asciz "main.go"
leaf_file:  .asciz "leaf.go"

/* Pairs of a zigzag change, from -1, and a distance. */
values:        .byte 0
outer_sizes:   .byte 2, 12, 0
outer_files:   .byte 2, 8, 2, 4, 0
outer_lines:   .byte 22, 4, 2, 4, 15, 4, 0
outer_inlines: .byte 0, 8, 2, 4, 0
next_values:   .byte 2, 4, 0
next_lines:    .byte 42, 4, 0

    .balign 8
records:
    list_entry outer, outer_record
    list_entry next, next_record
    list_entry text_end, records

    record outer, outer_name, outer_sizes, outer_files, outer_lines, 3, 4
    .long 0, 0, outer_inlines - values
#if GO == 116
    .balign 8
    .quad 0, 0, 0, tree
#else
    .long -1, -1, -1, 0
#endif
    record next, next_name, next_values, next_values, next_lines, 0, 0

tree:
#if GO >= 120
    .long 0, leaf_name - names, CALL_SITE, 0
#else
    .long -1, 0, 11, leaf_name - names, CALL_SITE
#endif
table_end:

    .balign 8
text_parts: .quad 0, text_end - text, text

    .section .noptrdata, "aw"
    .balign 8
    .quad header
    slice names, units-names
    slice units, 2
    slice files, values-files
    slice values, records-values
    slice records, tree-records
    slice records, 3
    .quad 0, text, text_end, text, text_end
    .zero 8 * 13
#if GO >= 120
    .zero 8 * 2
#endif
#if GO >= 127
    .zero 8 * 3
#endif
#ifdef MOVED
    .zero 8 * MOVED
#endif
#if GO >= 118
    .quad 0, tree
#endif
#if GO >= 126
    .quad table_end
#endif
    slice text_parts, 1
