#include "common/stack_cells.h"

#include "base/escape.h"

void set_stack_cells(struct cell *cells, const struct stack_frame *frame)
{
    const struct code_address *code = &frame->code;

    cells[STACK_ADDRESS] = cell_hex(code->address);
    cells[STACK_PATH] = cell_string(code->object ? code->object->path : NULL);
    cells[STACK_BUILD_ID] = cell_string(code->object ? code->object->build_id : NULL);
    cells[STACK_VADDR] = cell_hex_if(code->has_vaddr, code->vaddr);
    cells[STACK_OFFSET] = cell_hex_if(code->has_offset, code->offset);
    cells[STACK_METHOD] = cell_string(frame_method_name(frame->method));
    cells[STACK_GAP] = cell_json(text_of(frame->has_gap ? "true" : "false"));
}

void add_json_key(struct buffer *out, const char *key)
{
    buffer_add_char(out, '"');
    buffer_add_string(out, key);
    buffer_add_string(out, "\":");
}

void add_json_text(struct buffer *out, const char *key, const char *text)
{
    add_json_key(out, key);
    if (text)
        escape_json(out, text_of(text));
    else
        buffer_add_string(out, "null");
    buffer_add_char(out, ',');
}

void add_json_element(const struct table *table, struct buffer *out, struct cell *cells,
                      const struct resolution *resolution, uint64_t vaddr)
{
    add_resolved_record(table, out, cells, resolution, vaddr);
    out->data[out->size - 1] = ',';
}

void end_json_stack(struct buffer *out)
{
    out->size -= out->data[out->size - 1] == ',';
    buffer_add_string(out, "]}\n");
}
