/* kaddr's columns, and how an answer becomes a record. */
#pragma once

#include "common/frame_cells.h"
#include "kernel/lookup.h"

enum kaddr_column {
    KADDR_INPUT = FRAME_COLUMN_COUNT,
    KADDR_ADDRESS,
    KADDR_VADDR,
    KADDR_MODULE,
    KADDR_SECTION,
    KADDR_LOG_LINE,
    KADDR_RELIABLE,
    KADDR_SLIDE,
    KADDR_TPBASE,
    KADDR_METHOD,
    KADDR_MEMBER,
    KADDR_OFFSET,
    KADDR_KIND,
    KADDR_COPIES,
    KADDR_ERROR,
    KADDR_COLUMN_COUNT,
};

#define PLACE_KEYS "input,address,vaddr,module,section,symbol,symbol_offset,frames"
#define LONGEST_ECHO 256

extern const struct column kaddr_columns[];

/* These fill in the rest of `cells`, and write the record to standard output. */
void print_answer(const struct table *table, struct cell *cells,
                  const struct kernel_answer *answer);
void print_unanswered(const struct table *table, struct cell *cells,
                      const struct kernel_query *query, const char *cause);
