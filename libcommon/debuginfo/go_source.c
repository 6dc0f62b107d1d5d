#include "debuginfo/go_source.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/limits.h"
#include "base/map.h"
#include "context/context.h"
#include "debuginfo/unit_sites.h"

#define FUNCTIONS_IN_A_UNIT 128

struct conversion {
    const struct go_table *table;
    struct unit *unit;
    bool has_details;
    struct number_map file_numbers; /* the unit's, by the function's first file and number */

    struct go_function function;
    struct step_list files, lines, inlines;
    uint32_t function_scope;
    struct number_map calls; /* by an inlined call's number plus one: its depth and its scope */
};

static void conversion_deinit(struct conversion *conversion)
{
    number_map_deinit(&conversion->file_numbers);
    number_map_deinit(&conversion->calls);
    free(conversion->files.items);
    free(conversion->lines.items);
    free(conversion->inlines.items);
}

/* As a traceback shows it: main.Map[go.shape.int] is main.Map[...]. */
static uint32_t add_name(struct conversion *conversion, struct text name)
{
    struct unit *unit = conversion->unit;
    const char *open =
        go_table_has_generics(conversion->table) ? memchr(name.data, '[', name.size) : NULL;
    const char *close = open ? memrchr(name.data, ']', name.size) : NULL;

    if (close && close > open) {
        struct text head = text_head(name, (size_t)(open - name.data));
        struct text tail = text_skip(name, (size_t)(close - name.data) + 1);
        AUTO_FREE char *shown = must_format("%.*s[...]%.*s", TEXT_ARGS(head), TEXT_ARGS(tail));

        name = arena_copy(&unit->storage, text_of(shown));
    }
    return unit_add_text(&unit->names, name);
}

/* Takes a value of the `files` steps, and gives the unit's number for that file, or 0. */
static uint32_t add_file(struct conversion *conversion, uint32_t value)
{
    uint64_t key = (uint64_t)conversion->function.first_file + value;
    uint32_t number = value ? (uint32_t)number_map_get(&conversion->file_numbers, key) : 0;

    if (!value || number)
        return number;

    struct text name = go_file_name(conversion->table, &conversion->function, value - 1);

    if (name.size) {
        number = unit_add_text(&conversion->unit->files, name);
        number_map_put(&conversion->file_numbers, key, number);
    }
    return number;
}

static uint32_t line_of(uint32_t value)
{
    return value > 0 && value <= INT32_MAX ? value - 1 : 0;
}

static uint32_t add_scope(struct conversion *conversion, struct unit_scope scope,
                          uint32_t start_line)
{
    struct unit *unit = conversion->unit;

    if (conversion->has_details)
        *ARRAY_PUSH(&unit->details) = (struct scope_detail){.start_line = start_line};

    *ARRAY_PUSH(&unit->scopes) = scope;
    return (uint32_t)unit->scopes.count;
}

/* Takes a value of the `inlines` steps. Gives depth << 32 | scope, or 0 when the tree is damaged.
 */
static uint64_t add_inlined_call(struct conversion *conversion, uint32_t value,
                                 unsigned inner_count)
{
    uint64_t known = value ? number_map_get(&conversion->calls, value) : conversion->function_scope;
    struct go_inlined_call call;

    if (known)
        return known;
    if (inner_count >= LIMIT_NESTING ||
        !go_inlined_call_get(conversion->table, &conversion->function, value - 1, &call))
        return 0;

    uint64_t parent = add_inlined_call(
        conversion, steps_value_at(&conversion->inlines, call.call_site), inner_count + 1);
    uint64_t depth = (parent >> 32) + 1;

    if (!parent || depth >= LIMIT_NESTING)
        return 0;

    struct unit_scope scope = {
        .name = add_name(conversion, call.name),
        .parent = (uint32_t)parent,
        .call_file = add_file(conversion, steps_value_at(&conversion->files, call.call_site)),
        .call_line = line_of(steps_value_at(&conversion->lines, call.call_site)),
    };

    known = depth << 32 | add_scope(conversion, scope, call.start_line);
    number_map_put(&conversion->calls, value, known);
    return known;
}

struct step_walk {
    const struct step_list *steps;
    size_t next;
};

/* The value at `vaddr`, which only rises. Lowers `until` to where that value ends. */
static uint32_t walk_to(struct step_walk *walk, uint64_t vaddr, uint64_t *until)
{
    const struct step_list *steps = walk->steps;

    while (walk->next < steps->count && steps->items[walk->next].start <= vaddr)
        walk->next++;

    if (walk->next < steps->count)
        *until = MIN_OF(*until, steps->items[walk->next].start);
    return walk->next ? steps->items[walk->next - 1].value : 0;
}

static bool add_rows(struct conversion *conversion)
{
    const struct go_function *function = &conversion->function;
    struct step_walk files = {&conversion->files, 0};
    struct step_walk lines = {&conversion->lines, 0};
    struct step_walk inlines = {&conversion->inlines, 0};
    uint64_t end = function->vaddr + function->size;
    struct unit *unit = conversion->unit;
    uint64_t vaddr = function->vaddr;

    /* Without padding, the row that ended the last function is in the way. */
    if (unit->rows.count && unit->rows.items[unit->rows.count - 1].vaddr == vaddr)
        unit->rows.count--;

    while (vaddr < end) {
        struct unit_row row = {.vaddr = vaddr};
        uint64_t until = end;

        row.file = add_file(conversion, walk_to(&files, vaddr, &until));
        row.line = line_of(walk_to(&lines, vaddr, &until));
        row.scope = (uint32_t)add_inlined_call(conversion, walk_to(&inlines, vaddr, &until), 0);
        if (!row.scope)
            break;

        unit_add_row(unit, row);
        vaddr = until;
    }

    unit_add_row(unit, (struct unit_row){.vaddr = vaddr});
    return vaddr == end;
}

static bool add_function(struct conversion *conversion, size_t number)
{
    const struct go_table *table = conversion->table;
    struct go_function *function = &conversion->function;

    if (!go_function_get(table, number, function))
        return false;

    /* What the linker made or took from C has a name, and nothing more. */
    if (function->size == 0 || !function->lines)
        return true;

    if (!go_values_read(table, function, function->files, &conversion->files) ||
        !go_values_read(table, function, function->lines, &conversion->lines) ||
        !go_values_read(table, function, function->inlines, &conversion->inlines))
        return false;

    number_map_clear(&conversion->calls);
    conversion->function_scope =
        add_scope(conversion, (struct unit_scope){.name = add_name(conversion, function->name)},
                  function->start_line);
    return add_rows(conversion);
}

static bool is_left_to_go(const struct unit_source *source, size_t function)
{
    uint32_t owner = steps_value_at(&source->owners, go_function_start(source->go, function));

    return owner == 0 || owner > source->units.count;
}

bool go_source_read(const struct unit_source *source, size_t number, struct unit *unit,
                    struct error *error)
{
    const struct go_table *table = source->go;
    CLEANUP(conversion_deinit)
    struct conversion conversion = {table, unit, source->variant & VARIANT_DETAILS};
    size_t first = (number - source->units.count) * FUNCTIONS_IN_A_UNIT;
    size_t end = MIN_OF(first + FUNCTIONS_IN_A_UNIT, go_function_count(table));
    bool sound = true;

    for (size_t i = first; i < end; i++) {
        if (is_left_to_go(source, i) && !add_function(&conversion, i) && sound)
            sound = FAIL(error, "the Go table is damaged for the function at 0x%" PRIx64,
                         go_function_start(table, i));
    }

    if (unit->wants_sites)
        unit_sites_from_rows(unit);
    return sound;
}

void go_source_add(struct unit_source *source, const struct go_table *table)
{
    const struct step_list *owners = &source->owners;
    size_t count = go_function_count(table);
    struct range_list ranges = {0};

    source->go = table;

    for (size_t i = 0; i + 1 < owners->count; i++) {
        const struct step *step = &owners->items[i];

        if (step->value)
            *ARRAY_PUSH(&ranges) = (struct range){step->start, step[1].start, 1, step->value};
    }

    for (size_t i = 0; i < count; i++) {
        if (is_left_to_go(source, i))
            *ARRAY_PUSH(&ranges) = (struct range){
                .start = go_function_start(table, i),
                .end = go_function_start(table, i + 1),
                .value = (uint32_t)(source->unit_count + i / FUNCTIONS_IN_A_UNIT + 1),
            };
    }

    source->unit_count += (count + FUNCTIONS_IN_A_UNIT - 1) / FUNCTIONS_IN_A_UNIT;
    steps_from_ranges(&source->owners, &ranges);
    free(ranges.items);
}
