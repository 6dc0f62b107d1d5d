/* How a symbol and its frames become cells, for each command that prints them. */
#pragma once

#include "cli/table.h"
#include "module/module.h"

/* These come first among a command's columns, so its own count from FRAME_COLUMN_COUNT. */
enum frame_column {
    COLUMN_SYMBOL,
    COLUMN_SYMBOL_OFFSET,
    COLUMN_PLACE,
    COLUMN_FUNCTION,
    COLUMN_SOURCE,
    COLUMN_LINE,
    COLUMN_COLUMN,
    COLUMN_LOCATION,
    FRAME_COLUMN_COUNT,
};

/* clang-format off */
#define FRAME_COLUMNS                                                                              \
    {"symbol", "the name from the symbol tables", 0},                                              \
    {"symbol_offset", "the distance from that symbol's start", 0},                                 \
    {"place", "symbol+symbol_offset", 0},                                                          \
    {"function", "a frame's function, from the debug information", COLUMN_OF_FRAME},               \
    {"source", "a frame's source file", COLUMN_OF_FRAME},                                          \
    {"line", "a frame's line", COLUMN_OF_FRAME},                                                   \
    {"column", "a frame's column", COLUMN_OF_FRAME},                                               \
    {"location", "source:line:column", COLUMN_OF_FRAME}
/* clang-format on */

struct frame_settings {
    bool no_inlines, no_demangle, short_names;
};

extern struct frame_settings frame_settings;

/* --no-inlines, --no-demangle and --short-names. */
extern const struct option_spec frame_options[];

/* The name as the user wants to see it. */
struct text shown_name(struct text name);

/* The frames that the user wants to see: under --no-inlines, only the outermost. */
const struct frame *shown_frames(const struct resolution *resolution, size_t *count);

/*
 * Appends a record. It fills in the frame columns of `cells`; the caller has filled in the others.
 * `resolution` may be NULL. The symbol's offset is counted up to `vaddr`.
 */
void add_resolved_record(const struct table *table, struct buffer *out, struct cell *cells,
                         const struct resolution *resolution, uint64_t vaddr);

/* The same for a batch of lookups in a module, which may have their names demangled already. */
void prepare_shown_names(struct module *module);
void add_batched_record(const struct table *table, struct buffer *out, struct cell *cells,
                        struct module *module, const struct resolution *resolution, uint64_t vaddr);

/* For a command's own columns of a frame. */
struct more_frame_cells {
    table_frame_filler *fill;
    void *context;
};

void add_extended_record(const struct table *table, struct buffer *out, struct cell *cells,
                         const struct resolution *resolution, uint64_t vaddr,
                         struct more_frame_cells more);
