/* Messages that follow one another merge, so each element is packed as a profile of its own. */
#include "profile/pprof.h"

#include <libdeflate.h>
#include <pprof.pb-c.h>
#include <stdlib.h>

#include "base/escape.h"
#include "base/report.h"
#include "space/symbolize.h"

#define GZIP_LEVEL 3

struct named_frame {
    struct frame frame;
    uint32_t start_line; /* of its function, or 0 */
};

struct writer {
    const struct profile *profile;
    const struct naming *naming;
    struct buffer packed, scratch;
    struct string_table strings;
    struct resolution resolution;

    struct text_map function_ids;
    struct number_map mapping_ids; /* by file and segment */
    struct {
        Pprof__Mapping *items;
        size_t count, capacity;
    } mappings;
};

static void add_part(struct writer *writer, const Pprof__Profile *part)
{
    char *room = buffer_room(&writer->packed, pprof__profile__get_packed_size(part));

    writer->packed.size += pprof__profile__pack(part, (uint8_t *)room);
}

#define ADD_ELEMENT(writer, field, element)                                                        \
    do {                                                                                           \
        Pprof__Profile part = PPROF__PROFILE__INIT;                                                \
        __typeof__(element) pointer = element;                                                     \
                                                                                                   \
        part.n_##field = 1;                                                                        \
        part.field = &pointer;                                                                     \
        add_part(writer, &part);                                                                   \
    } while (0)

/* The format wants UTF-8, and pprof prints names to terminals. */
static int64_t add_string(struct writer *writer, struct text text)
{
    writer->scratch.size = 0;
    escape_text(&writer->scratch, text);
    return string_table_add(&writer->strings, buffer_text(&writer->scratch));
}

static int64_t as_value(uint64_t value)
{
    return (int64_t)MIN_OF(value, INT64_MAX);
}

static uint64_t add_function(struct writer *writer, const struct code_file *file,
                             const struct named_frame *named)
{
    Pprof__Function function = PPROF__FUNCTION__INIT;

    function.system_name = add_string(writer, named->frame.function);
    function.filename = add_string(writer, named->frame.source);
    function.start_line = named->start_line;

    int64_t key[] = {function.system_name, function.filename, function.start_line};
    uint64_t *id = text_map_insert(&writer->function_ids, (struct text){(char *)key, sizeof key});

    if (*id == 0) {
        function.id = *id = writer->function_ids.count;
        function.name =
            add_string(writer, shown_function(writer->naming, file, named->frame.function));
        ADD_ELEMENT(writer, function, &function);
    }
    return *id;
}

/* One mapping serves every process: a location's address is its vaddr, or else what stands for it.
 */
static uint64_t add_mapping(struct writer *writer, const struct code_location *location)
{
    const struct code_file *file = &writer->profile->locations.files.items[location->file];
    const struct elf_layout *layout = file->module ? module_layout(file->module) : NULL;
    uint64_t address = location->number - !location->is_exact;
    const struct elf_segment *segment =
        layout && location->is_vaddr ? layout_segment_at(layout, address) : NULL;
    uint64_t key =
        (uint64_t)location->file << 32 | (segment ? (uint64_t)(segment - layout->segments) + 1 : 0);

    if (!number_map_get(&writer->mapping_ids, key)) {
        Pprof__Mapping *added = ARRAY_PUSH(&writer->mappings);

        pprof__mapping__init(added);
        added->id = writer->mappings.count;
        added->filename = add_string(writer, text_of(file->path ? file->path : file->stand_in));
        added->build_id = add_string(writer, text_of(file->build_id));
        added->has_functions = true;

        added->memory_start = segment ? segment->vaddr : location->is_offset ? 0 : address;
        added->memory_limit = segment ? segment->vaddr + segment->memory_size : 0;
        added->file_offset = segment ? segment->offset : 0;
        number_map_put(&writer->mapping_ids, key, added->id);
    }

    Pprof__Mapping *mapping =
        &writer->mappings.items[number_map_get(&writer->mapping_ids, key) - 1];

    mapping->memory_start = MIN_OF(mapping->memory_start, address);
    mapping->memory_limit = MAX_OF(mapping->memory_limit, address + 1);
    if (location->frame_count) {
        mapping->has_filenames = mapping->has_line_numbers = true;
        mapping->has_inline_frames = !writer->naming->no_inlines;
    }
    return mapping->id;
}

static void add_location(struct writer *writer, Pprof__Location location,
                         const struct code_file *file, const struct named_frame *frames,
                         size_t count)
{
    AUTO_FREE Pprof__Line *lines = must_calloc(count, sizeof *lines);
    AUTO_FREE Pprof__Line **pointers = must_calloc(count, sizeof(Pprof__Line *));

    for (size_t i = 0; i < count; i++) {
        pprof__line__init(&lines[i]);
        lines[i].function_id = add_function(writer, file, &frames[i]);
        lines[i].line = frames[i].frame.line;
        lines[i].column = frames[i].frame.column;
        pointers[i] = &lines[i];
    }

    location.n_line = count;
    location.line = pointers;
    ADD_ELEMENT(writer, location, &location);
}

/* Go's profile-guided optimisation places each call by its distance from its function's start. */
static void find_start_lines(struct writer *writer, const struct code_location *location,
                             struct named_frame *frames, size_t count)
{
    struct resolution *found = &writer->resolution;
    struct code_address code = {.module =
                                    writer->profile->locations.files.items[location->file].module,
                                .vaddr = location->number,
                                .is_return_address = !location->is_exact};
    struct error ignored; /* it was told when the location was named */

    if (!location->is_vaddr || !location->frame_count || !code_symbolize(&code, found, &ignored))
        return;

    for (size_t depth = 0; found->has_details && depth < MIN_OF(count, found->frame_count); depth++)
        frames[count - 1 - depth].start_line =
            found->details[found->frame_count - 1 - depth].start_line;

    /* With no declaration to go by, the line of its first instruction serves. */
    struct index_symbol symbol = location_symbol(&writer->profile->locations, location);

    if (frames[count - 1].start_line || !symbol.name.data)
        return;

    code = (struct code_address){.module = code.module, .vaddr = symbol.vaddr};
    if (code_symbolize(&code, found, &ignored) && found->frame_count)
        frames[count - 1].start_line = found->frames[found->frame_count - 1].line;
}

/* A location's ID is its number plus two. The first is the root of the stacks that were cut. */
#define TRUNCATED_ID 1
#define FIRST_LOCATION_ID 2

static void add_locations(struct writer *writer)
{
    const struct locations *locations = &writer->profile->locations;
    Pprof__Location message = PPROF__LOCATION__INIT;
    struct named_frame frames[LIMIT_NESTING];

    message.id = TRUNCATED_ID;
    add_location(writer, message, &(struct code_file){0},
                 &(struct named_frame){{text_of(TRUNCATED_FRAME)}}, 1);

    for (size_t i = 0; i < locations->count; i++) {
        const struct code_location *location = &locations->items[i];
        size_t count = location_function_count(location, writer->naming);

        if (!location->uses)
            continue;

        for (size_t depth = 0; depth < count; depth++)
            frames[count - 1 - depth] =
                (struct named_frame){location_function(locations, location, depth)};
        find_start_lines(writer, location, frames, count);

        message.id = i + FIRST_LOCATION_ID;
        message.mapping_id = add_mapping(writer, location);
        message.address = location->number - !location->is_exact;
        add_location(writer, message, &locations->files.items[location->file], frames, count);
    }
}

static bool is_program(struct text path)
{
    return text_starts_with(path, "/") && !text_contains(path, ".so") &&
           !text_contains(path, ".ko");
}

/* pprof takes the first for the program. */
static void add_mappings(struct writer *writer)
{
    for (int wants_programs = true; wants_programs >= 0; wants_programs--) {
        for (size_t i = 0; i < writer->mappings.count; i++) {
            Pprof__Mapping *mapping = &writer->mappings.items[i];

            if (is_program(writer->strings.items[mapping->filename]) == wants_programs)
                ADD_ELEMENT(writer, mapping, mapping);
        }
    }
}

static void add_sample(struct writer *writer, const struct counted_stack *stack)
{
    const uint32_t *locations = writer->profile->stacks.locations.items + stack->first;
    AUTO_FREE uint64_t *ids = must_calloc(stack->size + 1, sizeof *ids);
    int64_t values[] = {as_value(stack->samples), as_value(stack->period)};
    Pprof__Sample sample = PPROF__SAMPLE__INIT;
    Pprof__Label label = PPROF__LABEL__INIT;
    Pprof__Label *labels[] = {&label};

    for (size_t i = 0; i < stack->size; i++)
        ids[i] = locations[i] + FIRST_LOCATION_ID;
    ids[stack->size] = TRUNCATED_ID;

    label.key = add_string(writer, text_of("comm"));
    label.str = add_string(writer, profile_thread_name(writer->profile, stack->name));

    sample.n_location_id = stack->size + stack->is_cut;
    sample.location_id = ids;
    sample.n_value = COUNT_OF(values);
    sample.value = values;
    sample.n_label = label.str != 0;
    sample.label = labels;
    ADD_ELEMENT(writer, sample, &sample);
}

/* It comes last, since it has the strings. */
static void add_description(struct writer *writer, bool periods, uint64_t total_period)
{
    const struct profile *profile = writer->profile;
    Pprof__Profile part = PPROF__PROFILE__INIT;
    Pprof__ValueType count = PPROF__VALUE_TYPE__INIT;
    Pprof__ValueType period = PPROF__VALUE_TYPE__INIT;
    Pprof__ValueType *types[] = {&count, &period};

    count.type = add_string(writer, text_of("samples"));
    count.unit = add_string(writer, text_of("count"));
    period.type = add_string(writer, text_of(profile->event ? profile->event : "events"));
    period.unit = add_string(writer, text_of(profile->counts_time ? "nanoseconds" : "count"));

    part.n_sample_type = COUNT_OF(types);
    part.sample_type = types;
    part.default_sample_type = periods ? period.type : count.type;
    part.period_type = &period;
    part.period = as_value(total_period / MAX_OF(profile->samples, 1));
    part.duration_nanos = as_value(profile->last_ns - profile->first_ns);

    AUTO_FREE char **strings = must_calloc(writer->strings.count, sizeof(char *));

    for (size_t i = 0; i < writer->strings.count; i++)
        strings[i] = (char *)writer->strings.items[i].data;
    part.n_string_table = writer->strings.count;
    part.string_table = strings;
    add_part(writer, &part);
}

static void add_gzipped(struct buffer *out, const struct buffer *bytes)
{
    struct libdeflate_compressor *compressor = libdeflate_alloc_compressor(GZIP_LEVEL);

    if (!compressor)
        report_out_of_memory();

    size_t bound = libdeflate_gzip_compress_bound(compressor, bytes->size);
    char *room = buffer_room(out, bound);

    out->size += libdeflate_gzip_compress(compressor, bytes->data, bytes->size, room, bound);
    libdeflate_free_compressor(compressor);
}

void pprof_write(const struct profile *profile, const struct naming *naming, bool periods,
                 struct buffer *out)
{
    struct writer writer = {profile, naming};
    uint64_t total_period = 0;

    add_string(&writer, text_of(""));
    add_locations(&writer);
    add_mappings(&writer);

    for (size_t i = 0; i < profile->stacks.count; i++) {
        add_sample(&writer, &profile->stacks.items[i]);
        total_period = add_or_saturate(total_period, profile->stacks.items[i].period);
    }

    add_description(&writer, periods, total_period);
    add_gzipped(out, &writer.packed);

    buffer_deinit(&writer.packed);
    buffer_deinit(&writer.scratch);
    string_table_deinit(&writer.strings);
    resolution_deinit(&writer.resolution);
    text_map_deinit(&writer.function_ids);
    number_map_deinit(&writer.mapping_ids);
    free(writer.mappings.items);
}
