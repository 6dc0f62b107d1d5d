#include "profile/locations.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/path.h"
#include "base/report.h"
#include "space/symbolize.h"

void locations_deinit(struct locations *locations)
{
    for (size_t i = 0; i < locations->files.count; i++) {
        module_release(locations->files.items[i].module);
        number_map_deinit(&locations->files.items[i].locations);
        number_map_deinit(&locations->files.items[i].names);
    }

    free(locations->items);
    free(locations->files.items);
    free(locations->frames.items);
    free(locations->names.items);
    text_map_deinit(&locations->file_numbers);
    string_table_deinit(&locations->strings);
    buffer_deinit(&locations->scratch);
    resolution_deinit(&locations->resolution);
}

struct text locations_keep(struct locations *locations, struct text text)
{
    if (!text.data)
        return text;

    uint32_t number = string_table_add(&locations->strings, text);

    return locations->strings.items[number];
}

static const char *stand_in_for(struct locations *locations, const struct code_file *file)
{
    if (!file->path || file->kind == CODE_JIT)
        return "[unknown]";
    if (file->path[0] == '[')
        return file->path;

    AUTO_FREE char *name = must_format("[%s]", path_name(file->path));

    return locations_keep(locations, text_of(name)).data;
}

uint32_t locations_add_file(struct locations *locations, struct code_file file, uint64_t serial)
{
    AUTO_FREE char *key =
        must_format("%d %d %u %" PRIx64 " %.*s %.*s", file.kind, file.is_refused,
                    file.kind == CODE_KERNEL ? locations->recording : 0, serial,
                    TEXT_ARGS(text_of(file.build_id)), TEXT_ARGS(text_of(file.path)));
    uint64_t *number = text_map_insert(&locations->file_numbers, text_of(key));

    if (*number == 0) {
        file.path = locations_keep(locations, text_of(file.path)).data;
        file.build_id = locations_keep(locations, text_of(file.build_id)).data;
        file.failure = locations_keep(locations, text_of(file.failure)).data;
        file.stand_in = stand_in_for(locations, &file);
        file.module = file.module ? module_hold(file.module) : NULL;

        *ARRAY_PUSH(&locations->files) = file;
        *number = locations->files.count;
    }
    return (uint32_t)*number - 1;
}

uint32_t locations_add(struct locations *locations, uint32_t file, uint64_t key, bool is_exact,
                       bool *is_new)
{
    struct number_map *known = &locations->files.items[file].locations;
    uint64_t number = number_map_get(known, key << 1 | is_exact);

    *is_new = number == 0;
    if (*is_new) {
        *ARRAY_PUSH(locations) = (struct code_location){file, .number = key, .is_exact = is_exact};
        number = locations->count;
        number_map_put(known, key << 1 | is_exact, number);
    }
    return (uint32_t)number - 1;
}

uint32_t locations_unknown(struct locations *locations)
{
    bool is_new;

    return locations_add(locations, locations_add_file(locations, (struct code_file){0}, 0), 0,
                         true, &is_new);
}

uint32_t locations_gap(struct locations *locations)
{
    bool is_new;

    if (!locations->gap) {
        uint32_t file = locations_add_file(locations, (struct code_file){0}, UINT64_MAX);

        locations->files.items[file].stand_in = "[gap]";
        locations->gap = locations_add(locations, file, 0, true, &is_new) + 1;
    }
    return locations->gap - 1;
}

uint32_t locations_whole_function(struct locations *locations, uint32_t entry)
{
    struct code_location model = locations->items[entry];
    bool is_new;
    uint32_t number =
        locations_add(locations, model.file, model.number | UINT64_C(1) << 61, true, &is_new);

    if (is_new)
        locations->items[number] = (struct code_location){model.file,
                                                          .number = model.number,
                                                          .is_vaddr = model.is_vaddr,
                                                          .is_offset = model.is_offset,
                                                          .is_exact = true,
                                                          .is_whole_function = true,
                                                          .function_start = model.function_start};
    return number;
}

bool locations_share_function(struct locations *locations, uint32_t first, uint32_t second)
{
    const struct code_location *a = &locations->items[first];
    const struct code_location *b = &locations->items[second];

    if (first == second || a->file != b->file)
        return first == second;
    if (a->function_start && b->function_start)
        return a->function_start == b->function_start;

    struct index_symbol a_symbol = location_symbol(locations, locations_named(locations, first));
    struct index_symbol b_symbol = location_symbol(locations, locations_named(locations, second));

    return a_symbol.name.data && b_symbol.name.data && a_symbol.vaddr == b_symbol.vaddr;
}

/* Naming */

static struct text make_stand_in(struct locations *locations, const struct code_location *location)
{
    struct text name = text_of(locations->files.items[location->file].stand_in);
    struct buffer *scratch = &locations->scratch;

    scratch->size = 0;
    buffer_add_text(scratch, text_head(name, name.size - 1));
    buffer_add_char(scratch, '+');
    buffer_add_hex(scratch, location->function_start);
    buffer_add_char(scratch, ']');
    return locations_keep(locations, buffer_text(scratch));
}

static uint32_t find_or_add_name(struct locations *locations, const struct code_location *location,
                                 struct index_symbol symbol)
{
    if (!symbol.name.size && !(location->function_start && location->is_vaddr))
        return 0;

    struct number_map *known = &locations->files.items[location->file].names;
    uint64_t start = symbol.name.size ? symbol.vaddr : location->function_start;
    uint64_t position = number_map_get(known, start);

    if (position && text_equal(locations->names.items[position - 1].symbol.name, symbol.name))
        return (uint32_t)position;

    *ARRAY_PUSH(&locations->names) = (struct function_name){
        symbol, symbol.name.size ? (struct text){0} : make_stand_in(locations, location)};
    number_map_put(known, start, locations->names.count);
    return (uint32_t)locations->names.count;
}

static void take_name(struct locations *locations, struct code_location *location,
                      const struct resolution *resolution)
{
    location->is_named = true;
    location->name = find_or_add_name(locations, location, resolution->symbol);
    location->first_frame = (uint32_t)locations->frames.count;
    location->frame_count = (uint32_t)resolution->frame_count;

    for (size_t i = 0; i < resolution->frame_count; i++)
        *ARRAY_PUSH(&locations->frames) = resolution->frames[i];

    if (location->is_whole_function && location->frame_count) {
        struct frame *outermost = &locations->frames.items[locations->frames.count - 1];

        *outermost = (struct frame){outermost->function, outermost->source};
        location->first_frame = (uint32_t)locations->frames.count - 1;
        location->frame_count = 1;
    }
}

void locations_set_name(struct locations *locations, uint32_t number,
                        const struct resolution *resolution)
{
    struct code_location *location = &locations->items[number];
    size_t known_names = locations->names.count;

    take_name(locations, location, resolution);

    for (size_t i = known_names; i < locations->names.count; i++) {
        struct index_symbol *symbol = &locations->names.items[i].symbol;

        symbol->name = locations_keep(locations, symbol->name);
        symbol->version = (struct text){0};
    }

    for (size_t i = location->first_frame; i < locations->frames.count; i++) {
        struct frame *frame = &locations->frames.items[i];

        frame->function = locations_keep(locations, frame->function);
        frame->source = locations_keep(locations, frame->source);
    }
}

const struct code_location *locations_named(struct locations *locations, uint32_t number)
{
    struct code_location *location = &locations->items[number];
    struct code_file *file = &locations->files.items[location->file];
    struct code_address code = {.module = file->module,
                                .vaddr = location->number,
                                .is_return_address = !location->is_exact};
    struct error error;

    if (location->is_named || !file->module || location->is_offset)
        return location;

    location->is_named = true;
    if (code_symbolize(&code, &locations->resolution, &error)) {
        take_name(locations, location, &locations->resolution);
    } else if (!file->failure) {
        file->failure = locations_keep(locations, text_of(error.message)).data;
        file->is_refused = true;
    }
    return location;
}

void locations_name_all(struct locations *locations)
{
    AUTO_FREE size_t *counts = must_calloc(locations->files.count + 1, sizeof *counts);
    struct error ignored; /* each lookup in that module fails the same way */

    for (size_t i = 0; i < locations->count; i++) {
        const struct code_location *location = &locations->items[i];

        counts[location->file] += location->uses && !location->is_named;
        locations->files.items[location->file].uses += location->uses;
    }

    for (size_t i = 0; i < locations->files.count; i++) {
        report_progress("naming the frames", i, locations->files.count);
        if (counts[i] && locations->files.items[i].module)
            module_prepare(locations->files.items[i].module, counts[i], &ignored);
    }
    report_progress_end();

    for (uint32_t i = 0; i < locations->count; i++) {
        if (locations->items[i].uses)
            locations_named(locations, i);
    }
}

struct frame location_function(const struct locations *locations,
                               const struct code_location *location, size_t depth)
{
    struct frame frame = {0};

    if (location->frame_count)
        frame = location_frames(locations, location)[location->frame_count - 1 - depth];

    if (!frame.function.size && depth == 0)
        frame.function = location_symbol(locations, location).name;
    if (!frame.function.size && location->name)
        frame.function = locations->names.items[location->name - 1].stand_in;
    if (!frame.function.size)
        frame.function = text_of(locations->files.items[location->file].stand_in);
    return frame;
}
