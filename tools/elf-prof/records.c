/* elf-prof --json. */
#include "cli/output.h"
#include "common/stack_cells.h"
#include "elf-prof/report.h"

static struct table table;

void start_json(void)
{
    static const struct column columns[] = {STACK_COLUMNS, {0}};

    table_init_json(&table, columns, STACK_KEYS);
}

static void add_frame(struct buffer *out, struct locations *locations,
                      const struct sample_frame *frame)
{
    static struct resolution resolution;
    const struct code_location *location = locations_named(locations, frame->location);
    const struct code_file *file = &locations->files.items[location->file];
    struct code_address code = {.vaddr = location->number,
                                .offset = location->number,
                                .has_offset = location->is_offset,
                                .is_return_address = !location->is_exact};
    struct cell cells[STACK_COLUMN_COUNT];

    if (location->is_vaddr && file->module)
        code_find_offset(&code, module_layout(file->module));

    resolution.symbol = location_symbol(locations, location);
    resolution.frame_count = 0;
    for (size_t i = 0; i < location->frame_count; i++)
        *resolution_add_frame(&resolution) = location_frames(locations, location)[i];

    cells[STACK_ADDRESS] = cell_hex(frame->address);
    cells[STACK_PATH] = cell_string(file->path);
    cells[STACK_BUILD_ID] = cell_string(file->build_id);
    cells[STACK_VADDR] = cell_hex_if(location->is_vaddr, location->number);
    cells[STACK_OFFSET] = cell_hex_if(code.has_offset, code.offset);
    cells[STACK_METHOD] = cell_string(frame_method_name((enum frame_method)frame->method));
    cells[STACK_GAP] = cell_json(text_of(frame->follows_gap ? "true" : "false"));

    add_json_element(&table, out, cells, &resolution, location->number);
}

/* A task that is all but gone has no ID, and most recordings leave out the processor. */
static void add_id(struct buffer *out, const char *key, uint32_t id)
{
    if (id == SAMPLE_UNKNOWN)
        add_json_text(out, key, NULL);
    else
        buffer_format(out, "\"%s\":%u,", key, id);
}

void print_sample(struct profile *profile, const struct sample *sample)
{
    struct buffer *out = output_buffer();

    buffer_add_char(out, '{');
    add_id(out, "pid", sample->pid);
    add_id(out, "thread", sample->thread);
    add_id(out, "cpu", sample->cpu);
    add_json_text(out, "name", profile_thread_name(profile, sample->name).data);
    add_json_text(out, "event", profile->event);
    add_json_text(out, "cut", stack_fault_name(sample->cut));
    buffer_format(out, "\"time\":%llu,\"period\":%llu,\"complete\":%s,\"stack\":[",
                  (unsigned long long)sample->time, (unsigned long long)sample->period,
                  sample_is_complete(sample) ? "true" : "false");

    for (size_t i = 0; i < sample->frame_count; i++)
        add_frame(out, &profile->locations, &sample->frames[i]);

    end_json_stack(out);
    output_end_record();
}
