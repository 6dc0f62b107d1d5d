#include "cli/table.h"

#include <stdio.h>

#include "base/escape.h"
#include "cli/messages.h"
#include "cli/output.h"

static bool json_wanted, header_wanted;
static const char *columns_wanted;

const struct option_spec table_options[] = {
    {"json", 0, NULL, "write JSON Lines", .flag = &json_wanted},
    {"output", 'o', "COLUMNS", "write these columns, separated by commas",
     .string = &columns_wanted},
    {"header", 0, NULL, "start with a line of column names", .flag = &header_wanted},
    {0},
};

bool table_json_wanted(void)
{
    return json_wanted;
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
            cli_usage_error("-o: no column is named '%.*s'", TEXT_ARGS(name));
    } while (rest.size);
}

static void print_header(const struct table *table, const struct column *columns)
{
    for (size_t i = 0; i < table->field_count; i++)
        buffer_format(output_buffer(), "%s%c", columns[table->fields[i].column].name,
                      i + 1 < table->field_count ? '\t' : '\n');
}

void table_init(struct table *table, const struct column *columns, const char *text_default,
                const char *json_default)
{
    const char *fallback = json_wanted ? json_default : text_default;
    int error_column = find_column(columns, text_of("error"));

    *table = (struct table){.json = json_wanted};
    show_columns(table, columns, columns_wanted ? columns_wanted : fallback);

    if (table->json && error_column >= 0)
        show_column(table, columns, (unsigned)error_column);
    if (!table->json)
        output_use_columns();
    if (!table->json && header_wanted)
        print_header(table, columns);
}

static inline void add_text_cell(struct buffer *out, const struct cell *cell)
{
    switch (cell->kind) {
    case CELL_UNKNOWN:
        buffer_add_string(out, "??");
        break;
    case CELL_HEX:
        buffer_add_hex(out, cell->number);
        break;
    case CELL_NUMBER:
        buffer_add_decimal(out, cell->number);
        break;
    case CELL_TEXT:
    case CELL_JSON:
        escape_text(out, cell->text);
        break;
    case CELL_PLACE:
        escape_text(out, cell->text);
        buffer_add_char(out, '+');
        buffer_add_hex(out, cell->number);
        break;
    case CELL_LOCATION:
        escape_text(out, cell->text);
        if (cell->number) {
            buffer_add_char(out, ':');
            buffer_add_decimal(out, cell->number);
        }
        if (cell->number && cell->column) {
            buffer_add_char(out, ':');
            buffer_add_decimal(out, cell->column);
        }
        break;
    }
}

static void add_json_composite(struct buffer *out, const struct cell *cell)
{
    struct cell suffix = *cell;

    suffix.text = text_of("");
    escape_json(out, cell->text);
    out->size--;
    add_text_cell(out, &suffix);
    buffer_add_char(out, '"');
}

static inline void add_json_cell(struct buffer *out, const struct cell *cell)
{
    switch (cell->kind) {
    case CELL_UNKNOWN:
        buffer_add_string(out, "null");
        break;
    case CELL_HEX:
        buffer_add_char(out, '"');
        buffer_add_hex(out, cell->number);
        buffer_add_char(out, '"');
        break;
    case CELL_NUMBER:
        buffer_add_decimal(out, cell->number);
        break;
    case CELL_TEXT:
        escape_json(out, cell->text);
        break;
    case CELL_JSON:
        buffer_add_text(out, cell->text);
        break;
    case CELL_PLACE:
    case CELL_LOCATION:
        add_json_composite(out, cell);
        break;
    }
}

static void add_text_line(const struct table *table, struct buffer *out, const struct cell *cells)
{
    for (size_t i = 0; i < table->field_count; i++) {
        add_text_cell(out, &cells[table->fields[i].column]);
        buffer_add_char(out, '\t');
    }
    out->data[out->size - 1] = '\n';
}

/* Every member is followed by a comma, and close_json takes the last one back. */
static void add_json_members(const struct table *table, struct buffer *out,
                             const struct cell *cells, unsigned of_frame)
{
    buffer_add_char(out, '{');

    for (size_t i = 0; i < table->field_count; i++) {
        const struct table_field *field = &table->fields[i];
        const struct cell *cell = &cells[field->column];

        if ((field->flags & COLUMN_OF_FRAME) != of_frame ||
            (field->flags & COLUMN_OPTIONAL && cell->kind == CELL_UNKNOWN))
            continue;

        memcpy(buffer_room(out, sizeof field->key), field->key, sizeof field->key);
        out->size += field->key_size;
        add_json_cell(out, cell);
        buffer_add_char(out, ',');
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
        for (size_t frame = 0; frame < frame_count; frame++) {
            fill(context, frame, cells);
            add_text_line(table, out, cells);
        }
        if (frame_count == 0)
            add_text_line(table, out, cells);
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

void table_print(const struct table *table, const struct cell *cells)
{
    /* With no frames to fill, the cells are only read. */
    table_add(table, output_buffer(), (struct cell *)cells, 0, NULL, NULL);
    output_end_record();
}
