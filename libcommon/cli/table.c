#include "cli/table.h"

#include <stdio.h>

#include "base/digits.h"
#include "base/escape.h"
#include "base/plain.h"
#include "cli/messages.h"
#include "cli/output.h"
#include "cli/suggest.h"

static bool json_wanted, header_wanted, zero_wanted;
static const char *columns_wanted;

const struct option_spec table_options[] = {
    {"json", 0, NULL, "write JSON Lines", .flag = &json_wanted},
    {"output", 'o', "COLUMNS", "write these columns, separated by commas",
     .string = &columns_wanted},
    {"header", 0, NULL, "start with a line of column names", .flag = &header_wanted},
    {0},
};

const struct option_spec table_zero_option[] = {
    {"zero", 'z', NULL, "end each record with NUL, and leave paths unescaped, for xargs -0",
     .flag = &zero_wanted},
    {0},
};

bool table_json_wanted(void)
{
    return json_wanted;
}

bool table_wanted(void)
{
    return json_wanted || header_wanted || columns_wanted;
}

static int find_column(const struct column *columns, struct text name)
{
    for (int i = 0; columns[i].name; i++) {
        if (text_is(name, columns[i].name))
            return i;
    }
    return -1;
}

static void show_column(struct table *table, const struct column *columns, unsigned column)
{
    if (table->json && table_shows(table, column))
        return;
    if (table->field_count == TABLE_MOST_COLUMNS)
        cli_usage_error("-o: more than %d columns", TABLE_MOST_COLUMNS);

    struct table_field *field = &table->fields[table->field_count++];

    field->column = column;
    field->flags = columns[column].flags;
    snprintf(field->key, sizeof field->key, "\"%s\":", columns[column].name);
    field->key_size = strlen(field->key);

    table->shown |= 1U << column;
    table->has_frames |= (field->flags & COLUMN_OF_FRAME) != 0;
    table->leading_count += !table->has_frames;
}

static _Noreturn void reject_column(const struct column *columns, struct text name)
{
    struct suggestion suggestion = {name};

    for (; columns->name; columns++)
        suggestion_offer(&suggestion, columns->name);
    cli_usage_error("-o: no column is named '%.*s'%s", TEXT_ARGS(name),
                    suggestion_text(&suggestion, ""));
}

static void show_columns(struct table *table, const struct column *columns, const char *list)
{
    struct text rest = text_of(list);

    do {
        struct text name = text_trim(text_take_field(&rest, ','));
        int column = find_column(columns, name);

        if (column >= 0)
            show_column(table, columns, (unsigned)column);
        else if (text_is(name, "frames") && find_column(columns, text_of("function")) >= 0)
            show_columns(table, columns, "function,source,line,column");
        else
            reject_column(columns, name);
    } while (rest.size);
}

static void print_header(const struct table *table, const struct column *columns)
{
    for (size_t i = 0; i < table->field_count; i++)
        buffer_format(output_buffer(), "%s%c", columns[table->fields[i].column].name,
                      i + 1 < table->field_count ? '\t'
                      : zero_wanted              ? '\0'
                                                 : '\n');
}

static bool is_listed(const char *list, const char *name)
{
    for (struct text rest = text_of(list); rest.size;) {
        if (text_is(text_take_field(&rest, ','), name))
            return true;
    }
    return false;
}

void table_warn_unfilled(const struct table *table, const struct column *columns, const char *list)
{
    for (size_t i = 0; columns_wanted && i < table->field_count; i++) {
        const char *name = columns[table->fields[i].column].name;

        if (is_listed(list, name))
            cli_say("-o: this mode cannot fill the column '%s'", name);
    }
}

void table_init(struct table *table, const struct column *columns, const char *text_default,
                const char *json_default)
{
    const char *fallback = json_wanted ? json_default : text_default;
    int error_column = find_column(columns, text_of("error"));

    *table = (struct table){.json = json_wanted};
    show_columns(table, columns, columns_wanted ? columns_wanted : fallback);

    for (const struct column *column = columns; column->name; column++) {
        if (column->flags & COLUMN_OF_MODE && !is_listed(text_default, column->name) &&
            !is_listed(json_default, column->name))
            table_warn_unfilled(table, columns, column->name);
    }

    if (zero_wanted && table->json)
        cli_usage_error("give only one of -z and --json");
    if (table->json && error_column >= 0)
        show_column(table, columns, (unsigned)error_column);
    if (!table->json && !zero_wanted)
        output_use_columns();
    if (!table->json && header_wanted)
        print_header(table, columns);
}

void table_init_json(struct table *table, const struct column *columns, const char *keys)
{
    *table = (struct table){.json = true};
    show_columns(table, columns, keys);
}

/* Room for all that a field adds besides its text: a key, numbers, quotes and separators. */
#define FIELD_ROOM (sizeof(((struct table_field *)NULL)->key) + (size_t)3 * DIGITS_ROOM)

/* The slow way, for a text that needs escapes. It leaves a JSON string open. */
static char *put_escaped(struct buffer *out, const char *at, struct text text, bool json)
{
    buffer_end_at(out, at - json);
    if (json)
        escape_json(out, text);
    else
        escape_text(out, text);

    out->size -= json;
    return buffer_room(out, FIELD_ROOM);
}

static inline char *put_literal(char *at, const char *literal, size_t size)
{
    memcpy(at, literal, size);
    return at + size;
}

static inline char *put_suffix(char *at, const struct cell *cell)
{
    if (cell->kind == CELL_PLACE) {
        *at++ = '+';
        return put_hex(at, cell->number);
    }

    if (cell->kind == CELL_LOCATION && cell->number) {
        *at++ = ':';
        at = put_decimal(at, cell->number);
        if (cell->column) {
            *at++ = ':';
            at = put_decimal(at, cell->column);
        }
    }
    return at;
}

/* Inlined, so that text and JSON each get their own code. */
static inline __attribute__((always_inline)) void
add_field(struct buffer *out, const struct table_field *field, const struct cell *cell, bool json)
{
    enum cell_kind kind = cell->kind;
    bool has_text = kind != CELL_UNKNOWN && kind != CELL_HEX && kind != CELL_NUMBER;
    struct text text = has_text ? cell->text : (struct text){0};
    char *at = buffer_room(out, FIELD_ROOM + text.size);

    if (json)
        at = put_literal(at, field->key, sizeof field->key) - sizeof field->key + field->key_size;

    if (kind == CELL_UNKNOWN) {
        at = json ? put_literal(at, "null", 4) : put_literal(at, "??", 2);
    } else if (kind == CELL_NUMBER) {
        at = put_decimal(at, cell->number);
    } else if (kind == CELL_JSON && json) {
        at = put_literal(at, text.data, text.size);
    } else {
        if (json)
            *at++ = '"';

        if (kind == CELL_HEX)
            at = put_hex(at, cell->number);
        else if (copy_if_plain(at, text))
            at = put_suffix(at + text.size, cell);
        else
            at = put_suffix(put_escaped(out, at, text, json), cell);

        if (json)
            *at++ = '"';
    }

    *at++ = json ? ',' : '\t';
    buffer_end_at(out, at);
}

static void add_text_fields(const struct table *table, struct buffer *out, const struct cell *cells,
                            size_t first, size_t end)
{
    for (size_t i = first; i < end; i++)
        add_field(out, &table->fields[i], &cells[table->fields[i].column], false);
}

/* The columns before the first frame column are the same on every line, and are made once. */
static void add_text_lines(const struct table *table, struct buffer *out, struct cell *cells,
                           size_t frame_count, table_frame_filler *fill, void *context)
{
    size_t start = out->size;

    add_text_fields(table, out, cells, 0, table->leading_count);

    size_t leading_size = out->size - start;

    for (size_t frame = 0; frame == 0 || frame < frame_count; frame++) {
        if (frame > 0) {
            char *room = buffer_room(out, leading_size);

            buffer_end_at(out, put_literal(room, out->data + start, leading_size));
        }
        if (frame_count)
            fill(context, frame, cells);

        add_text_fields(table, out, cells, table->leading_count, table->field_count);
        out->data[out->size - 1] = '\n';
    }
}

/* Every member is followed by a comma, and close_json takes the last one back. */
static void add_json_members(const struct table *table, struct buffer *out,
                             const struct cell *cells, unsigned of_frame)
{
    buffer_add_char(out, '{');

    for (size_t i = 0; i < table->field_count; i++) {
        const struct table_field *field = &table->fields[i];
        const struct cell *cell = &cells[field->column];

        if ((field->flags & COLUMN_OF_FRAME) == of_frame &&
            !(field->flags & COLUMN_OPTIONAL && cell->kind == CELL_UNKNOWN))
            add_field(out, field, cell, true);
    }
}

static void close_json(struct buffer *out, char closer, char follower)
{
    out->size -= out->data[out->size - 1] == ',';
    buffer_add_char(out, closer);
    buffer_add_char(out, follower);
}

void table_add(const struct table *table, struct buffer *out, struct cell *cells,
               size_t frame_count, table_frame_filler *fill, void *context)
{
    if (!table->has_frames)
        frame_count = 0;

    if (!table->json) {
        add_text_lines(table, out, cells, frame_count, fill, context);
        return;
    }

    add_json_members(table, out, cells, 0);

    if (table->has_frames) {
        buffer_add_string(out, "\"frames\":[");
        for (size_t frame = 0; frame < frame_count; frame++) {
            fill(context, frame, cells);
            add_json_members(table, out, cells, COLUMN_OF_FRAME);
            close_json(out, '}', ',');
        }
        close_json(out, ']', ',');
    }
    close_json(out, '}', '\n');
}

static void add_unescaped(const struct table *table, struct buffer *out, const struct cell *cells)
{
    for (size_t i = 0; i < table->field_count; i++) {
        const struct cell *cell = &cells[table->fields[i].column];

        if (cell->kind == CELL_TEXT) {
            buffer_add_text(out, cell->text);
            buffer_add_char(out, '\t');
        } else {
            add_text_fields(table, out, cells, i, i + 1);
        }
    }
    out->data[out->size - 1] = '\0';
}

void table_print(const struct table *table, const struct cell *cells)
{
    /* With no frames to fill, the cells are only read. */
    if (zero_wanted)
        add_unescaped(table, output_buffer(), cells);
    else
        table_add(table, output_buffer(), (struct cell *)cells, 0, NULL, NULL);
    output_end_record();
}
