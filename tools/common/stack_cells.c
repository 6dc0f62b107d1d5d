#include "common/stack_cells.h"

#include "base/escape.h"

/* A return address may stand just past the end of its segment, so it is translated less one. */
struct cell offset_cell(const struct elf_layout *layout, uint64_t vaddr, bool is_exact)
{
    struct error ignored;
    uint64_t offset = 0;
    bool is_known = layout && layout_vaddr_to_offset(layout, vaddr - !is_exact, &offset, &ignored);

    return cell_hex_if(is_known, offset + !is_exact);
}

void set_stack_cells(struct cell *cells, const struct stack_frame *frame)
{
    const struct mapped_object *object = frame->object;

    cells[STACK_ADDRESS] = cell_hex(frame->address);
    cells[STACK_PATH] = cell_string(object ? object->path : NULL);
    cells[STACK_BUILD_ID] = cell_string(object ? object->build_id : NULL);
    cells[STACK_VADDR] = cell_hex_if(frame->has_vaddr, frame->vaddr);
    cells[STACK_OFFSET] = offset_cell(object && frame->has_vaddr ? object->layout : NULL,
                                      frame->vaddr, frame->is_exact);
    cells[STACK_METHOD] = cell_string(frame_method_name(frame->method));
}

void add_json_text(struct buffer *out, const char *key, const char *text)
{
    buffer_format(out, "\"%s\":", key);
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
