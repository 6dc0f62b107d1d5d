/*
 * One column table a command drives its text, -o and JSON.
 *
 * A record is an array of cells, indexed like the command's columns. A zeroed cell is unknown.
 * Cells borrow their text. Writing only appends to a buffer, so threads may share a table.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#include "base/buffer.h"
#include "cli/options.h"

#define TABLE_MOST_COLUMNS 32

enum column_flags {
    COLUMN_OF_FRAME = 1 << 0, /* in JSON inside "frames"; in text each frame is a line */
    COLUMN_OPTIONAL = 1 << 1, /* JSON leaves the key out when the value is unknown */
    COLUMN_OF_MODE = 1 << 2,  /* only a mode that shows it by default, in text or JSON, fills it */
};

struct column {
    const char *name;
    const char *help;
    unsigned flags;
};

enum cell_kind {
    CELL_UNKNOWN,
    CELL_TEXT,
    CELL_HEX,
    CELL_NUMBER,
    CELL_JSON,     /* text that is valid JSON on one line */
    CELL_PLACE,    /* text+0xnumber */
    CELL_LOCATION, /* text:number:column, without the parts that are 0 */
};

struct cell {
    enum cell_kind kind;
    uint32_t column;
    struct text text;
    uint64_t number;
};

/* Every field is named: gcc builds a partial initialiser on the stack, and stalls to copy it. */
static inline struct cell make_cell(bool is_known, enum cell_kind kind, struct text text,
                                    uint64_t number, uint32_t column)
{
    return (struct cell){is_known ? kind : CELL_UNKNOWN, column, {text.data, text.size}, number};
}

static inline struct cell cell_text(struct text text)
{
    return make_cell(text.data, CELL_TEXT, text, 0, 0);
}

static inline struct cell cell_string(const char *string)
{
    return cell_text(text_of(string));
}

static inline struct cell cell_hex_if(bool is_known, uint64_t number)
{
    return make_cell(is_known, CELL_HEX, (struct text){NULL, 0}, number, 0);
}

static inline struct cell cell_hex(uint64_t number)
{
    return cell_hex_if(true, number);
}

static inline struct cell cell_number_if(bool is_known, uint64_t number)
{
    return make_cell(is_known, CELL_NUMBER, (struct text){NULL, 0}, number, 0);
}

static inline struct cell cell_number(uint64_t number)
{
    return cell_number_if(true, number);
}

static inline struct cell cell_json(struct text json)
{
    return make_cell(json.size, CELL_JSON, json, 0, 0);
}

static inline struct cell cell_place(struct text symbol, uint64_t offset)
{
    return make_cell(symbol.data, CELL_PLACE, symbol, offset, 0);
}

static inline struct cell cell_location(struct text source, uint32_t line, uint32_t column)
{
    return make_cell(source.data, CELL_LOCATION, source, line, column);
}

/* A column as it is written. */
struct table_field {
    unsigned column;
    unsigned flags;
    char key[32]; /* "name": */
    size_t key_size;
};

struct table {
    bool json;
    bool has_frames;
    uint32_t shown; /* a bit for each column */
    struct table_field fields[TABLE_MOST_COLUMNS];
    size_t field_count;
    size_t leading_count; /* how many fields come before the first of a frame */
};

/* --json, -o and --header, which table_init obeys. */
extern const struct option_spec table_options[];

/* -z, for a command that prints its records with table_print(). */
extern const struct option_spec table_zero_option[];

bool table_json_wanted(void);

/* True after any of them: a command that copies a log through then prints records instead. */
bool table_wanted(void);

/*
 * `columns` ends with an all-zero entry. The defaults are lists such as "path,build_id", where
 * "frames" stands for function, source, line and column. JSON always keeps a column named "error".
 * Writes the header to standard output, if one was asked for.
 */
void table_init(struct table *table, const struct column *columns, const char *text_default,
                const char *json_default);

/* Warns of each of these columns that -o asked for, since this mode cannot fill it. */
void table_warn_unfilled(const struct table *table, const struct column *columns, const char *list);

/* For a command that has no table_options: JSON, with just these keys. */
void table_init_json(struct table *table, const struct column *columns, const char *keys);

/* Lets a tool skip work for a column that nobody sees. */
static inline bool table_shows(const struct table *table, unsigned column)
{
    return table->shown >> column & 1;
}

/* Writes a record without frames to standard output. */
void table_print(const struct table *table, const struct cell *cells);

/* Fills the COLUMN_OF_FRAME cells for one frame. */
typedef void table_frame_filler(void *context, size_t frame, struct cell *cells);

/* Appends a record and its frames. With no frames, the COLUMN_OF_FRAME cells must be unknown. */
void table_add(const struct table *table, struct buffer *out, struct cell *cells,
               size_t frame_count, table_frame_filler *fill, void *context);
