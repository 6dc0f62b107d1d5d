#include "kernel/kallsyms.h"

#include <stdlib.h>

#include "base/hash.h"
#include "base/report.h"
#include "base/sort.h"
#include "kernel/system.h"

#define LARGEST_PER_CPU_AREA (UINT64_C(1) << 24)

bool symbol_name_is_mark(struct text name)
{
    /* arm64 puts a prefix before all the names of code that is linked apart. */
    return text_starts_with(name, "$") || text_starts_with(name, ".L") ||
           (text_starts_with(name, "__") &&
            (text_contains(name, "_$") || text_contains(name, "_.L")));
}

bool symbol_name_is_module_hook(struct text name)
{
    return text_is(name, "init_module") || text_is(name, "cleanup_module");
}

struct row {
    uint64_t address;
    char type;
    struct text name, module;
};

/* "ffffffffc03c5010 t dummy_validate	[dummy]" */
static bool parse_row(struct text line, struct row *row)
{
    if (!text_parse_hex(text_take_word(&line), &row->address))
        return false;

    struct text type = text_take_word(&line);

    row->name = text_take_word(&line);
    row->module = text_trim(line);
    if (type.size != 1 || row->name.size == 0)
        return false;

    row->type = type.data[0];
    if (row->module.size == 0)
        return true;
    if (!text_take_prefix(&row->module, "[") || !text_ends_with(row->module, "]"))
        return false;

    row->module.size--;
    return kernel_module_name_is_valid(row->module);
}

/* The kernel gives per-CPU variables the type A too. Those have small values. */
static bool is_wanted(const struct row *row)
{
    if (row->type == 'A' || row->type == 'a')
        return row->address < LARGEST_PER_CPU_AREA && !text_starts_with(row->name, "__crc_");
    return row->type != 'U' && row->type != 'N' && row->type != 'n' &&
           !symbol_name_is_mark(row->name);
}

static const char *intern_module(struct kallsyms *table, struct text_map *modules, struct text name)
{
    if (name.size == 0)
        return NULL;

    /* The position of its first symbol, plus one. */
    uint64_t *first = text_map_insert(modules, name);

    if (*first)
        return table->items[*first - 1].module;

    *first = table->count + 1;
    return arena_copy(&table->names, name).data;
}

void kallsyms_add(struct kallsyms *table, uint64_t address, char type, struct text name,
                  const char *module)
{
    bool is_code = type == 't' || type == 'T' || type == 'w' || type == 'W';

    if (!is_wanted(&(struct row){address, type, name}))
        return;

    *ARRAY_PUSH(table) = (struct ksym){address, arena_copy(&table->names, name), module, is_code};
    table->hidden &= address == 0;
    table->has_modules |= module != NULL;

    if (!module && (text_is(name, "_stext") || (!table->anchor && text_is(name, "_text")))) {
        table->anchor = table->items[table->count - 1].name.data;
        table->anchor_address = address;
    }
}

void kallsyms_finish(struct kallsyms *table)
{
    sort_by_key(table->items, table->count, sizeof *table->items);
}

static bool check_read(const struct kallsyms *table, const struct line_reader *reader,
                       bool is_placeholder, struct error *error)
{
    if (!line_reader_check(reader, error))
        return false;
    if (table->count)
        return true;
    if (is_placeholder)
        return FAIL(error, "%s: only a placeholder; the real one is in the kernel's -dbg package",
                    reader->name);
    return FAIL(error, "%s: holds no lines of the form ADDRESS TYPE NAME", reader->name);
}

bool kallsyms_read(struct kallsyms *table, struct line_reader *reader, enum kallsyms_extent extent,
                   struct error *error)
{
    CLEANUP(text_map_deinit) struct text_map modules = {0};
    size_t bad_line = 0;
    bool is_placeholder = false;
    bool warned = false;
    struct line line;
    struct row row;

    *table = (struct kallsyms){.hidden = true};

    while (line_reader_next(reader, &line)) {
        if (line.overlong || !parse_row(line.text, &row)) {
            struct text text = text_trim(line.text);

            is_placeholder |= text_contains(text, "The real System.map");
            if (table->count && text.size && text.data[0] != '#' && !bad_line)
                bad_line = reader->number;
            continue;
        }

        /* A title above or a prompt below does no harm. A lost line gives its code another name. */
        if (bad_line && !warned)
            report_warning("%s: line %zu is not a symbol; addresses near it may be misnamed",
                           reader->name, bad_line);
        warned = bad_line != 0;

        if (is_wanted(&row))
            kallsyms_add(table, row.address, row.type, row.name,
                         intern_module(table, &modules, row.module));
        if (extent == KALLSYMS_TO_ANCHOR && text_is(row.name, "_stext"))
            break;
    }

    if (!check_read(table, reader, is_placeholder, error)) {
        kallsyms_deinit(table);
        return false;
    }

    kallsyms_finish(table);
    return true;
}

bool kallsyms_read_file(struct kallsyms *table, const char *path, bool is_typed,
                        enum kallsyms_extent extent, struct error *error)
{
    CLEANUP(line_reader_deinit) struct line_reader reader;

    return (is_typed ? line_reader_open : line_reader_open_regular)(&reader, path, error) &&
           kallsyms_read(table, &reader, extent, error);
}

void kallsyms_deinit(struct kallsyms *table)
{
    free(table->items);
    free(table->by_name);
    arena_deinit(&table->names);
    *table = (struct kallsyms){0};
}

/* Short, so that sorting takes few passes, and never 0. */
static uint64_t name_key(struct text name)
{
    return (hash64(name.data, name.size, 0) & UINT32_MAX) | 1;
}

const struct ksym *kallsyms_named(struct kallsyms *table, struct text name, size_t *position)
{
    if (!table->by_name) {
        table->by_name = must_calloc(table->count, sizeof *table->by_name);
        for (size_t i = 0; i < table->count; i++)
            table->by_name[i] = (struct keyed){name_key(table->items[i].name), i};
        sort_by_key(table->by_name, table->count, sizeof *table->by_name);
    }

    uint64_t key = name_key(name);

    if (*position == 0)
        *position = count_keys_up_to(table->by_name, table->count, sizeof *table->by_name, key - 1);

    while (*position < table->count && table->by_name[*position].key == key) {
        const struct ksym *symbol = &table->items[table->by_name[(*position)++].position];

        if (text_equal(symbol->name, name))
            return symbol;
    }
    return NULL;
}

const struct ksym *kallsyms_core_symbol(struct kallsyms *table, const char *name)
{
    const struct ksym *symbol;

    for (size_t at = 0; (symbol = kallsyms_named(table, text_of(name), &at)) && symbol->module;)
        continue;
    return symbol;
}

bool kallsyms_is_per_cpu(const struct kallsyms *table, const struct ksym *symbol)
{
    uint64_t code = table->anchor ? table->anchor_address : table->items[table->count - 1].address;

    return symbol->address < LARGEST_PER_CPU_AREA && code >= LARGEST_PER_CPU_AREA;
}

static size_t count_up_to(const struct kallsyms *table, uint64_t address)
{
    return count_keys_up_to(table->items, table->count, sizeof *table->items, address);
}

const struct ksym *kallsyms_before(const struct kallsyms *table, uint64_t address)
{
    size_t end = count_up_to(table, address);

    if (end == 0 || table->hidden || kallsyms_is_per_cpu(table, &table->items[end - 1]))
        return NULL;

    /* The kernel puts the alias that it prints first. */
    uint64_t start = table->items[end - 1].address;
    size_t best = start ? count_up_to(table, start - 1) : 0;

    while (best + 1 < end && symbol_name_is_module_hook(table->items[best].name))
        best++;
    return &table->items[best];
}

uint64_t kallsyms_distance(const struct kallsyms *table, const struct ksym *symbol)
{
    size_t next = count_up_to(table, symbol->address);

    if (next == table->count || table->items[next].module != symbol->module)
        return 0;
    return table->items[next].address - symbol->address;
}
