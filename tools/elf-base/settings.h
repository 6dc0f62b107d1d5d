/* What elf-base was asked to do, its columns, and the entry point of each of its jobs. */
#pragma once

#include "cli/input.h"
#include "cli/table.h"

struct base_settings {
    const char *file, *mapping, *reloc_symbol, *section;
    bool offsets;
};

extern struct base_settings base_settings;

enum base_column {
    BASE_ADDRESS,
    BASE_PATH,
    BASE_BUILD_ID,
    BASE_BIAS,
    BASE_VADDR,
    BASE_OFFSET,
    BASE_KIND,
    BASE_START,
    BASE_LIMIT,
    BASE_SECTION,
    BASE_INPUT,
    BASE_ERROR,
    BASE_COLUMN_COUNT,
};

extern const struct column base_columns[];

/* The table for run-time addresses, or for a list of mappings. */
void base_table_init(struct table *table, bool lists_mappings);

struct cell kind_cell(bool is_code);

/* Prints a record, with the message for `error` if that is not NULL. */
void print_record(const struct table *table, struct cell *cells, const struct error *error);

/* Fills in the cells for one typed number. */
typedef bool translator(void *context, uint64_t number, struct cell *cells, struct error *error);

/* Prints a record for each input. */
void translate_inputs(struct input *input, const struct table *table, translator *translate,
                      void *context);

/* Each job prints its answers, and leaves the exit status to cli/messages. */
void translate_in_file(struct operands operands);
void translate_in_mapping(struct operands operands);
void translate_in_space(struct operands operands);
