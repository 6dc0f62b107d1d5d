#include "elf-prof/tables.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/escape.h"
#include "cli/messages.h"
#include "cli/output.h"
#include "cli/suggest.h"
#include "profile/hot_rows.h"

#define USUAL_HOTTEST 25
#define USUAL_STEPS 50

/* Of a longer path, the text shows only the end. */
#define LONGEST_SOURCE 44

static const struct {
    const char *name, *heading;
} keys[KEY_COUNT] = {
    {"command", "Command"}, {"pid", "PID"},           {"thread", "Thread"}, {"cpu", "CPU"},
    {"module", "Module"},   {"function", "Function"}, {"line", "Line"},     {"address", "Address"},
};

static size_t position_of(enum call_key key)
{
    return (size_t)__builtin_ctz(key);
}

void add_table_column(struct table_request *request, enum call_key key)
{
    size_t count = request->column_count;

    for (size_t i = 0; i < count; i++) {
        if (request->columns[i] == key)
            return;
    }

    /* An address means nothing without its module. */
    if (key == BY_ADDRESS) {
        add_table_column(request, BY_MODULE);
        count = request->column_count;
    }

    /* The function stays last, since names are long. */
    bool goes_before_last = count && request->columns[count - 1] == BY_FUNCTION;

    request->columns[count] = BY_FUNCTION;
    request->columns[count - goes_before_last] = key;
    request->column_count++;
}

void parse_table_columns(struct table_request *request, const char *list)
{
    struct text rest = text_of(list);

    do {
        struct suggestion suggestion = {text_trim(text_take_field(&rest, ','))};
        size_t i = 0;

        for (; i < KEY_COUNT && !text_is(suggestion.typed, keys[i].name); i++)
            suggestion_offer(&suggestion, keys[i].name);

        if (i == KEY_COUNT)
            cli_usage_error("--by: '%.*s' is not command, pid, thread, cpu, module, function, line "
                            "or address%s",
                            TEXT_ARGS(suggestion.typed), suggestion_text(&suggestion, ""));
        add_table_column(request, 1U << i);
    } while (rest.size);
}

/* Rows */

/* A step of a call path is a row too, with a depth and no self. */
struct printer {
    const struct call_tree *tree;
    const struct table_request *request;
    bool has_self;
    size_t widths[KEY_COUNT];
    struct buffer cell;
};

static const struct label_key *key_of(const struct printer *printer, const struct hot_row *row,
                                      enum call_key key)
{
    static const struct label_key no_frame = {NO_ADDRESS};

    if (key & BY_FRAME && !row->frame)
        return &no_frame;
    return &printer->tree->labels.items[key & BY_FRAME ? row->frame : row->task].key;
}

static uint32_t id_of(const struct label_key *label, enum call_key key)
{
    return key == BY_PID ? label->pid : key == BY_THREAD ? label->thread : label->cpu;
}

static struct text name_of(const struct printer *printer, const struct label_key *label,
                           enum call_key key)
{
    return call_tree_text(printer->tree, key == BY_MODULE ? label->module : label->name);
}

/* The weights that the rows are sorted and compared by. */
static const uint64_t *sorted_weights(const struct printer *printer, const struct hot_row *row)
{
    return printer->request->sorts_by_total || !printer->has_self ? row->weights.total
                                                                  : row->weights.self;
}

/* Text */

static void add_source(struct buffer *out, struct text source)
{
    size_t cut = source.size > LONGEST_SOURCE ? source.size - LONGEST_SOURCE : 0;
    const char *slash = cut ? memchr(source.data + cut, '/', LONGEST_SOURCE) : NULL;

    buffer_add_string(out, slash ? "..." : "");
    escape_text(out, slash ? text_skip(source, (size_t)(slash - source.data)) : source);
}

static struct text cell_of(struct printer *printer, const struct hot_row *row, enum call_key key,
                           bool adds_line)
{
    const struct label_key *label = key_of(printer, row, key);
    struct buffer *cell = &printer->cell;

    cell->size = 0;
    if (key & (BY_COMMAND | BY_MODULE | BY_FUNCTION))
        escape_text(cell, name_of(printer, label, key));
    else if (key == BY_LINE)
        add_source(cell, call_tree_text(printer->tree, label->source));
    else if (key == BY_ADDRESS && label->address != NO_ADDRESS)
        buffer_add_hex(cell, label->address);
    else if (key != BY_ADDRESS && id_of(label, key) != UINT32_MAX)
        buffer_add_decimal(cell, id_of(label, key));

    if (label->line && (key == BY_LINE || (key == BY_FUNCTION && adds_line)))
        buffer_format(cell, ":%" PRIu32, label->line);
    return cell->size ? buffer_text(cell)
                      : text_of(label->kind == FRAME_MISSING ? "" : "[unknown]");
}

static void measure_row(struct printer *printer, const struct hot_row *row)
{
    for (size_t i = 0; i + 1 < printer->request->column_count; i++) {
        size_t width = cell_of(printer, row, printer->request->columns[i], false).size;

        printer->widths[i] = MAX_OF(printer->widths[i], width);
    }
}

static void print_headings(struct printer *printer)
{
    const struct table_request *request = printer->request;
    struct buffer *out = output_buffer();

    buffer_add_string(out, output_has_colour() ? "\033[1m" : "");
    buffer_add_string(out, printer->has_self ? "   Self    Total" : "  Total");
    buffer_add_string(out, call_tree_compares(printer->tree) ? "   Before   Change" : "");

    for (size_t i = 0; i < request->column_count; i++) {
        const char *heading = keys[position_of(request->columns[i])].heading;

        printer->widths[i] = MAX_OF(printer->widths[i], strlen(heading));
        buffer_format(out, "  %-*s", (int)printer->widths[i], heading);
    }
    buffer_add_string(out, output_has_colour() ? "\033[0m\n" : "\n");
}

static void add_change(struct buffer *out, const struct call_tree *tree, const uint64_t *weights)
{
    double before = 100 * call_tree_share(tree, BEFORE, weights[BEFORE]);
    double change = 100 * call_tree_share(tree, AFTER, weights[AFTER]) - before;

    buffer_format(out, "  %6.2f%%  ", before);
    if (output_has_colour() && change != 0)
        buffer_format(out, "\033[%dm%+7.2f\033[0m", change > 0 ? 31 : 34, change);
    else
        buffer_format(out, "%+7.2f", change);
}

static void print_text_row(struct printer *printer, const struct hot_row *row, uint32_t depth)
{
    const struct table_request *request = printer->request;
    const struct call_tree *tree = printer->tree;
    struct buffer *out = output_buffer();

    if (printer->has_self)
        buffer_format(out, "%6.2f%%  ",
                      100 * call_tree_share(tree, AFTER, row->weights.self[AFTER]));
    buffer_format(out, "%6.2f%%", 100 * call_tree_share(tree, AFTER, row->weights.total[AFTER]));
    if (call_tree_compares(tree))
        add_change(out, tree, sorted_weights(printer, row));

    for (size_t i = 0; i < request->column_count; i++) {
        bool is_last = i + 1 == request->column_count;
        bool adds_line = request->adds_lines && (printer->has_self || depth);
        struct text cell = cell_of(printer, row, request->columns[i], adds_line);

        buffer_format(out, "  %*s%-*.*s", is_last ? 2 * (int)depth : 0, "",
                      is_last ? 0 : (int)printer->widths[i], TEXT_ARGS(cell));
    }
    buffer_add_char(out, '\n');
    output_end_record();
}

static void print_footing(const struct printer *printer, size_t left_out)
{
    const struct profile_set *set = printer->tree->set;
    CLEANUP(buffer_deinit) struct buffer line = {0};
    struct buffer *out = output_buffer();

    buffer_add_string(&line, "Shares are of ");
    profile_set_describe(set, AFTER, &line);
    if (set->profiles[BEFORE]) {
        buffer_format(&line, ". Before is %s, of ",
                      printer->has_self && !printer->request->sorts_by_total ? "Self" : "Total");
        profile_set_describe(set, BEFORE, &line);
    }

    buffer_add_char(out, '\n');
    escape_text(out, buffer_text(&line));
    buffer_add_string(out, ".\n");
    if (left_out)
        buffer_format(out, "%zu more %s left out; -n all shows them.\n", left_out,
                      left_out == 1 ? "row is" : "rows are");
    output_end_record();
}

/* JSON */

static void add_json_name(struct buffer *out, struct text name)
{
    if (name.data)
        escape_json(out, name);
    else
        buffer_add_string(out, "null");
}

static void add_json_key(const struct printer *printer, const struct hot_row *row,
                         enum call_key key)
{
    const struct label_key *label = key_of(printer, row, key);
    struct buffer *out = output_buffer();

    if (key == BY_LINE) {
        buffer_add_string(out, "\"source\":");
        add_json_name(out, call_tree_text(printer->tree, label->source));
        buffer_add_char(out, ',');
    }

    buffer_format(out, "\"%s\":", keys[position_of(key)].name);
    if (key & (BY_COMMAND | BY_MODULE | BY_FUNCTION))
        add_json_name(out, name_of(printer, label, key));
    else if (key == BY_LINE && label->line)
        buffer_add_decimal(out, label->line);
    else if (key == BY_ADDRESS && label->address != NO_ADDRESS)
        buffer_format(out, "\"0x%" PRIx64 "\"", label->address);
    else if (!(key & BY_FRAME) && id_of(label, key) != UINT32_MAX)
        buffer_add_decimal(out, id_of(label, key));
    else
        buffer_add_string(out, "null");
    buffer_add_char(out, ',');
}

static void add_json_share(const struct printer *printer, const char *key, enum side side,
                           const uint64_t *weights)
{
    buffer_format(output_buffer(), "\"%s\":%.9g,", key,
                  call_tree_share(printer->tree, side, weights[side]));
}

/* The caller has opened the object. */
static void finish_json_row(const struct printer *printer, const struct hot_row *row)
{
    const uint64_t *sorted = sorted_weights(printer, row);
    struct buffer *out = output_buffer();

    if (printer->has_self) {
        buffer_format(out, "\"samples\":%" PRIu64 ",", row->samples);
        add_json_share(printer, "self", AFTER, row->weights.self);
    }
    add_json_share(printer, "total", AFTER, row->weights.total);

    if (call_tree_compares(printer->tree)) {
        add_json_share(printer, "before", BEFORE, sorted);
        add_json_share(printer, "after", AFTER, sorted);
    }

    buffer_format(out, "\"weight\":%" PRIu64 ",\"unit\":", sorted[AFTER]);
    escape_json(out, text_of(printer->tree->set->unit));
    buffer_add_string(out, "}\n");
    output_end_record();
}

/* The tables */

static size_t row_limit(const struct table_request *request, size_t usual)
{
    return request->most_rows ? request->most_rows : request->json ? ALL_ROWS : usual;
}

/* Unless more are asked for, the text leaves out the rows that have no share to sort by. */
static size_t count_shown(const struct printer *printer, const struct hot_rows *rows)
{
    const struct table_request *request = printer->request;
    size_t count = MIN_OF(rows->count, row_limit(request, USUAL_HOTTEST));

    while (count && !request->most_rows && !request->json &&
           !sorted_weights(printer, &rows->items[count - 1])[AFTER] &&
           !sorted_weights(printer, &rows->items[count - 1])[BEFORE])
        count--;
    return count;
}

void print_hottest(const struct call_tree *tree, const struct table_request *request)
{
    CLEANUP(hot_rows_deinit) struct hot_rows rows = {0};
    struct printer printer = {tree, request, .has_self = true};

    hot_rows_by_task(&rows, tree, request->sorts_by_total);

    size_t count = count_shown(&printer, &rows);

    for (size_t i = 0; i < count && request->json; i++) {
        buffer_add_char(output_buffer(), '{');
        for (size_t j = 0; j < request->column_count; j++)
            add_json_key(&printer, &rows.items[i], request->columns[j]);
        finish_json_row(&printer, &rows.items[i]);
    }

    if (request->json || count == 0)
        return;

    for (size_t i = 0; i < count; i++)
        measure_row(&printer, &rows.items[i]);
    print_headings(&printer);
    for (size_t i = 0; i < count; i++)
        print_text_row(&printer, &rows.items[i], 0);

    print_footing(&printer, count == row_limit(request, USUAL_HOTTEST) ? rows.count - count : 0);
    buffer_deinit(&printer.cell);
}

static struct hot_row row_of_step(const struct call_step *step)
{
    return (struct hot_row){.frame = step->label,
                            .weights.total = {step->total[AFTER], step->total[BEFORE]}};
}

static void print_json_steps(const struct printer *printer, const struct call_paths *paths)
{
    AUTO_FREE uint32_t *path = must_calloc(paths->count, sizeof *path);
    struct buffer *out = output_buffer();

    for (size_t i = 0; i < paths->count; i++) {
        const struct call_step *step = &paths->items[i];
        struct hot_row row = row_of_step(step);

        path[step->depth] = step->label;
        for (uint32_t depth = 0; depth <= step->depth; depth++) {
            buffer_add_string(out, depth ? "," : "{\"functions\":[");
            escape_json(out, call_tree_name(printer->tree, path[depth]));
        }
        buffer_add_string(out, "],");

        add_json_key(printer, &row, BY_MODULE);
        if (printer->request->adds_lines && step->depth)
            add_json_key(printer, &row, BY_LINE);
        finish_json_row(printer, &row);
    }
}

void print_call_paths(const struct call_tree *tree, const struct table_request *request,
                      const char *name, enum call_direction direction)
{
    CLEANUP(call_paths_deinit) struct call_paths paths = {0};
    struct printer printer = {tree, request};
    struct error error;

    if (!call_paths_find(&paths, tree, text_of(name), direction, &error)) {
        cli_fail(&error);
        return;
    }

    size_t found = paths.count;

    call_paths_trim(&paths, tree, row_limit(request, USUAL_STEPS));
    if (request->json) {
        print_json_steps(&printer, &paths);
        return;
    }

    for (size_t i = 0; i < paths.count; i++)
        measure_row(&printer, &(struct hot_row){.frame = paths.items[i].label});
    print_headings(&printer);

    for (size_t i = 0; i < paths.count; i++) {
        struct hot_row row = row_of_step(&paths.items[i]);

        print_text_row(&printer, &row, paths.items[i].depth);
    }
    print_footing(&printer, found - paths.count);
    buffer_deinit(&printer.cell);
}
