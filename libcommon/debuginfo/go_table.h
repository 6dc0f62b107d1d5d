/*
 * The table that the Go runtime keeps for its own tracebacks (pclntab), as Go 1.16 and later write
 * it. Stripping leaves it in. It borrows from the file, and threads may share it.
 */
#pragma once

#include "base/steps.h"
#include "elf/symbol_set.h"

struct go_table;

struct go_function {
    uint64_t vaddr, size;
    struct text name;
    uint32_t start_line; /* 0 before Go 1.20 */
    uint8_t flags;       /* the runtime's FuncFlag; 0 before Go 1.17 */

    /* For the calls below: where its value tables, its file numbers and its inlined calls are. */
    uint32_t stack_sizes, files, lines, inlines, first_file;
    struct span inline_tree;
};

struct go_inlined_call {
    struct text name;
    uint64_t call_site;  /* a vaddr whose line and frames are the caller's */
    uint32_t start_line; /* as a function's */
};

/* NULL with an empty message for a file that is no Go program. The error gives only a cause. */
struct go_table *go_table_open(const struct elf_file *binary, struct error *error);

/* NULL is allowed. */
void go_table_close(struct go_table *table);

size_t go_function_count(const struct go_table *table);

/* They rise with `number`, which may be the count: that gives the end of the last function. */
uint64_t go_function_start(const struct go_table *table, size_t number);

/* These are false, or unknown, where the table is damaged. */
bool go_function_get(const struct go_table *table, size_t number, struct go_function *function);
bool go_inlined_call_get(const struct go_table *table, const struct go_function *function,
                         uint32_t number, struct go_inlined_call *call);
struct text go_file_name(const struct go_table *table, const struct go_function *function,
                         uint32_t number);

/*
 * Replaces `steps` with one of a function's value tables, such as `lines`. Each value
 * is stored plus one, so that Go's -1 becomes "nothing here". The last step ends the function.
 */
bool go_values_read(const struct go_table *table, const struct go_function *function,
                    uint32_t values, struct step_list *steps);

/* Whether tracebacks show the type arguments in a name as [...]. */
bool go_table_has_generics(const struct go_table *table);

/* Adds the functions that a finished set lacks, and finishes it again. */
void go_table_add_symbols(const struct go_table *table, struct symbol_set *symbols);
