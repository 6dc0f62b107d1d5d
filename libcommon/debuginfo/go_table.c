#include "debuginfo/go_table.h"

#include <stdlib.h>

#include "base/limits.h"
#include "debuginfo/go_module.h"

#define PCDATA_INLINE_INDEX 2
#define FUNCDATA_INLINE_TREE 3
#define NO_OFFSET UINT32_MAX

#define SAMPLED_FUNCTIONS 128
#define SAMPLED_CALLS 64

struct go_table {
    struct go_module module;
    uint64_t *starts; /* one more than there are functions */
};

/* An entry of the function list is two of these: where its code is, and where its record is. */
static size_t entry_field_size(const struct go_module *module)
{
    return module->format == GO_1_16 ? elf_word_size(module->binary) : sizeof(uint32_t);
}

static uint64_t entry_field(const struct go_module *module, size_t position)
{
    size_t size = entry_field_size(module);
    struct cursor cursor =
        elf_cursor(module->binary, span_from(module->functions, position * size));

    return cursor_uint(&cursor, size);
}

/* The runtime makes the same checks when it starts. */
static bool read_starts(struct go_table *table)
{
    const struct go_module *module = &table->module;
    size_t entry_size = 2 * entry_field_size(module);
    size_t count = module->function_count;

    if (count >= module->functions.size / entry_size ||
        module->end_vaddr - module->first_vaddr > module->binary->bytes.size)
        return false;

    table->starts = must_calloc(count + 1, sizeof *table->starts);

    for (size_t i = 0; i <= count; i++) {
        table->starts[i] = module->format == GO_1_16
                               ? go_module_word(module, module->functions_vaddr + i * entry_size)
                               : go_module_code_vaddr(module, (uint32_t)entry_field(module, 2 * i));
        if (i && table->starts[i] < table->starts[i - 1])
            return false;
    }
    return table->starts[0] == module->first_vaddr && table->starts[count] == module->end_vaddr;
}

static bool inline_trees_fit(const struct go_table *table);

struct go_table *go_table_open(const struct elf_file *binary, struct error *error)
{
    struct go_table *table = must_calloc(1, sizeof *table);

    if (go_module_init(&table->module, binary, error) &&
        (read_starts(table) || FAIL(error, "its Go table's list of functions is damaged")) &&
        (inline_trees_fit(table) ||
         FAIL(error, "its Go table's inlined calls are damaged, or of a new format")))
        return table;

    go_table_close(table);
    return NULL;
}

void go_table_close(struct go_table *table)
{
    if (!table)
        return;

    go_module_deinit(&table->module);
    free(table->starts);
    free(table);
}

size_t go_function_count(const struct go_table *table)
{
    return table->module.function_count;
}

uint64_t go_function_start(const struct go_table *table, size_t number)
{
    return table->starts[number];
}

bool go_table_has_generics(const struct go_table *table)
{
    return table->module.format >= GO_1_18;
}

static struct text string_at(struct span strings, uint32_t offset)
{
    struct span rest = span_from(strings, offset);

    return span_string(span_part(rest, 0, MIN_OF(rest.size, LIMIT_NAME_LENGTH)), 0);
}

/* Value tables: pairs of a change of value, and the distance for which the new value holds. */

struct value_reader {
    struct cursor cursor;
    unsigned quantum;
    uint64_t start, end; /* of the last run, from the function's start */
    uint32_t value;      /* plus one */
    size_t count;
};

static struct value_reader values_at(const struct go_module *module, uint32_t offset)
{
    return (struct value_reader){
        .cursor = elf_cursor(module->binary, span_from(module->values, offset)),
        .quantum = module->quantum,
    };
}

/* A table that runs past `size`, or has more runs than could fit, fails the cursor. */
static bool next_value(struct value_reader *reader, uint64_t size)
{
    uint32_t change = (uint32_t)cursor_uleb128(&reader->cursor);

    if (change == 0 && reader->count > 0)
        return false;

    reader->value += -(change & 1) ^ change >> 1;
    reader->start = reader->end;
    reader->end += (uint32_t)cursor_uleb128(&reader->cursor) * (uint64_t)reader->quantum;

    if (reader->end > size || reader->count++ > size)
        cursor_fail(&reader->cursor);
    return !reader->cursor.failed;
}

bool go_values_read(const struct go_table *table, const struct go_function *function,
                    uint32_t values, struct step_list *steps)
{
    struct value_reader reader = values_at(&table->module, values);

    steps->count = 0;
    while (values && next_value(&reader, function->size)) {
        if (reader.end > reader.start)
            *ARRAY_PUSH(steps) = (struct step){function->vaddr + reader.start, reader.value};
    }

    *ARRAY_PUSH(steps) = (struct step){function->vaddr + reader.end, 0};
    return !reader.cursor.failed;
}

/* The next function starts after some padding. The stack sizes are given for the code alone. */
static bool trim_padding(const struct go_module *module, struct go_function *function)
{
    struct value_reader reader = values_at(module, function->stack_sizes);

    if (!function->stack_sizes)
        return true;

    while (next_value(&reader, function->size))
        continue;
    function->size = reader.end;
    return !reader.cursor.failed;
}

/* `record` is at the list of function data, in the record that lies `offset` into the records. */
static struct span read_inline_tree(const struct go_module *module, struct cursor *record,
                                    uint64_t offset)
{
    size_t word_size = elf_word_size(module->binary);
    uint64_t vaddr;

    if (module->format == GO_1_16) {
        cursor_align(record, word_size);
        vaddr = go_module_word(module, module->records_vaddr + offset + record->position +
                                           FUNCDATA_INLINE_TREE * word_size);
    } else {
        cursor_skip(record, FUNCDATA_INLINE_TREE * sizeof(uint32_t));

        uint32_t distance = cursor_u32(record);

        vaddr = distance == NO_OFFSET ? 0 : module->function_data + distance;
    }
    return vaddr ? elf_bytes_from(module->binary, vaddr) : (struct span){0};
}

bool go_function_get(const struct go_table *table, size_t number, struct go_function *function)
{
    const struct go_module *module = &table->module;
    uint64_t offset = entry_field(module, 2 * number + 1);
    struct cursor record = elf_cursor(module->binary, span_from(module->records, offset));

    *function = (struct go_function){
        .vaddr = table->starts[number],
        .size = table->starts[number + 1] - table->starts[number],
    };

    cursor_skip(&record, entry_field_size(module));
    function->name = string_at(module->function_names, cursor_u32(&record));
    cursor_skip(&record, 8); /* the size of its arguments, and where it runs deferred calls */

    function->stack_sizes = cursor_u32(&record);
    function->files = cursor_u32(&record);
    function->lines = cursor_u32(&record);

    uint32_t value_table_count = cursor_u32(&record);

    function->first_file = cursor_u32(&record);
    function->start_line = module->format == GO_1_20 ? cursor_u32(&record) : 0;
    cursor_skip(&record, 1); /* its kind */
    function->flags = cursor_u8(&record);
    cursor_skip(&record, 1);

    uint8_t data_count = cursor_u8(&record);
    struct span value_tables = cursor_span(&record, (uint64_t)value_table_count * sizeof(uint32_t));

    if (value_table_count > PCDATA_INLINE_INDEX && data_count > FUNCDATA_INLINE_TREE) {
        struct cursor index = elf_cursor(
            module->binary, span_from(value_tables, PCDATA_INLINE_INDEX * sizeof(uint32_t)));

        function->inlines = cursor_u32(&index);
        function->inline_tree = read_inline_tree(module, &record, offset);
    }

    return !record.failed && function->name.data && trim_padding(module, function);
}

bool go_inlined_call_get(const struct go_table *table, const struct go_function *function,
                         uint32_t number, struct go_inlined_call *call)
{
    const struct go_module *module = &table->module;
    uint64_t size = module->format == GO_1_20 ? 16 : 20;
    struct cursor cursor =
        elf_cursor(module->binary, span_part(function->inline_tree, number * size, size));

    cursor_skip(&cursor, module->format == GO_1_20 ? 4 : 12);

    uint32_t name = cursor_u32(&cursor);
    uint32_t distance = cursor_u32(&cursor);

    call->name = string_at(module->function_names, name);
    call->call_site = function->vaddr + distance;
    call->start_line = module->format == GO_1_20 ? cursor_u32(&cursor) : 0;
    return !cursor.failed && call->name.size && distance < function->size &&
           (name == 0 || module->function_names.data[name - 1] == '\0');
}

/* Each call must be whole, and be made from the function itself or from a call before it. */
static bool inline_tree_fits(const struct go_table *table, const struct go_function *function,
                             const struct step_list *inlines)
{
    struct go_inlined_call call;

    for (size_t i = 0; i < inlines->count && i < SAMPLED_CALLS; i++) {
        uint32_t value = inlines->items[i].value;

        /* Zeros would pass for a call of the first name. */
        if (value && !(go_inlined_call_get(table, function, value - 1, &call) &&
                       (const uint8_t *)call.name.data != table->module.function_names.data &&
                       steps_value_at(inlines, call.call_site) < value))
            return false;
    }
    return true;
}

/*
 * A release may move the trees or reshape them, and keep the magic number. Then few of those
 * sampled make sense. Damage to one tree costs only its function.
 */
static bool inline_trees_fit(const struct go_table *table)
{
    size_t count = go_function_count(table);
    struct step_list inlines = {0};
    size_t sampled = 0;
    size_t misfits = 0;

    for (size_t i = 0; i < count; i += 1 + count / SAMPLED_FUNCTIONS) {
        struct go_function function;
        bool is_whole = go_function_get(table, i, &function) &&
                        go_values_read(table, &function, function.inlines, &inlines);

        sampled += !is_whole || function.inlines;
        misfits += !is_whole || !inline_tree_fits(table, &function, &inlines);
    }

    free(inlines.items);
    return misfits <= 1 + sampled / 8;
}

struct text go_file_name(const struct go_table *table, const struct go_function *function,
                         uint32_t number)
{
    const struct go_module *module = &table->module;
    uint64_t position = ((uint64_t)function->first_file + number) * sizeof(uint32_t);
    struct cursor cursor = elf_cursor(module->binary, span_from(module->unit_files, position));
    uint32_t offset = cursor_u32(&cursor);

    return cursor.failed ? (struct text){0} : string_at(module->file_names, offset);
}

void go_table_add_symbols(const struct go_table *table, struct symbol_set *symbols)
{
    size_t known_count = symbols->count;

    for (size_t i = 0; i < go_function_count(table); i++) {
        struct symbol_set known = {.items = symbols->items, .count = known_count};
        const struct symbol *twin = symbol_set_at(&known, table->starts[i]);
        struct go_function function;

        if ((twin && twin->size) || !go_function_get(table, i, &function) || function.size == 0 ||
            function.name.size == 0)
            continue;

        *ARRAY_PUSH(symbols) = (struct symbol){
            .vaddr = function.vaddr,
            .size = function.size,
            .name = function.name,
            .type = SYMBOL_FUNCTION,
        };
    }

    symbol_set_finish(symbols);
}
