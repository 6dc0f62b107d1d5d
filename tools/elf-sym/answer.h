/* One record of elf-sym, in whichever mode, and the rule for return addresses. */
#pragma once

#include "cli/input.h"
#include "common/frame_cells.h"
#include "module/module.h"

enum answer_column {
    COLUMN_ADDRESS = FRAME_COLUMN_COUNT,
    COLUMN_PATH,
    COLUMN_BUILD_ID,
    COLUMN_VADDR,
    COLUMN_OFFSET,
    COLUMN_SECTION,
    COLUMN_SIZE,
    COLUMN_TYPE,
    COLUMN_VERSION,
    COLUMN_THREAD,
    COLUMN_SIGNAL,
    COLUMN_PID,
    COLUMN_KIND,
    COLUMN_COPIES,
    COLUMN_PROVIDER,
    COLUMN_PROBE,
    COLUMN_ARGUMENTS,
    COLUMN_SEMAPHORE,
    COLUMN_LOG_LINE,
    COLUMN_FORM,
    COLUMN_INPUT,
    COLUMN_ERROR,
    ANSWER_COLUMN_COUNT,
};

extern const struct column answer_columns[];

/*
 * `numbers` lists the mode's own columns, and `number` is the one that text starts with. Under
 * --symbols-only, text has no frame columns.
 */
void answer_table_init(struct table *table, const char *number, const char *numbers);

/* What one thread needs to answer with. */
struct answer_worker {
    struct cell cells[ANSWER_COLUMN_COUNT];
    struct lookup_hint hint;
    struct resolution resolution;
    char apart[64]; /* from the next one's cache line */
};

/* One for each of parallel_jobs(). */
struct answer_worker *answer_workers_create(void);
void answer_workers_destroy(struct answer_worker *workers);

/* Fills in the path and the build ID. */
void answer_set_module(struct cell *cells, const struct module *module);

/* Fills in the vaddr, and where they are shown, the section and the offset. */
void answer_set_vaddr(const struct table *table, struct cell *cells, const struct module *module,
                      uint64_t vaddr);

/* Words the error for a vaddr that nothing names. */
void answer_explain_miss(const struct module *module, const char *path, uint64_t vaddr,
                         struct error *error);

/* Prints the record and the message for an input that cannot be understood. */
void answer_reject(const struct table *table, struct cell *cells, const struct input_item *item,
                   const struct error *error);

/* Tells which inputs are return addresses, under --return-addresses and --stacks. */
struct stack_position {
    size_t depth;
};

/* For input_init(). */
unsigned stack_input_flags(void);

/* Moves on to the next address of a stack. */
bool stack_next_is_return_address(struct stack_position *position);

/* Under --stacks, a blank line ends the stack. The caller echoes it. */
bool stack_ends_at(struct stack_position *position, const struct input_item *item);
