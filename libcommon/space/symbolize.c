#include "space/symbolize.h"

#include <stdlib.h>

#include "space/jit.h"

bool space_place(struct space *space, uint64_t address, bool is_return_address,
                 struct code_address *code, struct error *error)
{
    uint64_t byte = lookup_byte(address, is_return_address);
    struct location location;
    bool is_placed = space_locate(space, byte, &location, error);

    if (!is_placed && !(location.object && location.object->layout))
        is_placed = jit_locate(space, byte, &location);

    *code = (struct code_address){address, location.object, .is_return_address = is_return_address};
    if (!is_placed)
        return false;

    code->vaddr = location.vaddr + is_return_address;
    code->offset = location.offset + is_return_address;
    code->has_vaddr = !location.object->is_generated && !location.object->has_made_up_vaddrs;
    code->has_offset = location.has_offset;
    code->is_code = location.is_code;
    return true;
}

bool space_resolve(struct space *space, uint64_t address, bool is_return_address,
                   struct code_address *code, struct error *error)
{
    if (space_place(space, address, is_return_address, code, error))
        code->module = space_module(space, code->object, error);
    return code->module;
}

bool code_find_vaddr(struct code_address *code, const struct elf_layout *layout,
                     struct error *error)
{
    uint64_t byte = lookup_byte(code->offset, code->is_return_address);

    code->has_vaddr = layout_offset_to_vaddr(layout, byte, &code->vaddr, error);
    code->vaddr += code->is_return_address;
    return code->has_vaddr;
}

void code_find_offset(struct code_address *code, const struct elf_layout *layout)
{
    uint64_t byte = lookup_byte(code->vaddr, code->is_return_address);
    struct error ignored;

    code->has_offset =
        !layout->offsets_rewritten && layout_vaddr_to_offset(layout, byte, &code->offset, &ignored);
    code->offset += code->is_return_address;
}

bool code_symbolize(const struct code_address *code, struct resolution *resolution,
                    struct error *error)
{
    resolution->symbol = (struct index_symbol){0};
    resolution->frame_count = 0;

    if (!code->module)
        return true;
    if (!module_symbolize(code->module, lookup_byte(code->vaddr, code->is_return_address),
                          resolution, error))
        return false;

    if (code->object && code->object->choose_symbol)
        code->object->choose_symbol(code->object->chooser, code, &resolution->symbol);
    return true;
}

bool space_symbolize(struct space *space, uint64_t address, bool is_return_address,
                     struct code_address *code, struct resolution *resolution, struct error *error)
{
    return space_resolve(space, address, is_return_address, code, error) &&
           code_symbolize(code, resolution, error);
}

/* Batches */

void code_batch_deinit(struct code_batch *batch)
{
    for (size_t i = 0; i < batch->count; i++)
        module_release(batch->items[i].module);

    free(batch->items);
    number_map_deinit(&batch->by_module);
    *batch = (struct code_batch){0};
}

size_t code_batch_add(struct code_batch *batch, struct module *module)
{
    if (!module)
        return 0;

    bool is_newest = batch->count && batch->items[batch->count - 1].module == module;
    size_t number = is_newest ? batch->count : number_map_get(&batch->by_module, (uintptr_t)module);

    if (!number) {
        *ARRAY_PUSH(batch) = (struct module_use){module_hold(module), 0};
        number = batch->count;
        number_map_put(&batch->by_module, (uintptr_t)module, number);
    }

    batch->items[number - 1].count++;
    return number;
}

void code_batch_prepare(const struct code_batch *batch)
{
    struct error ignored; /* each lookup in that module fails the same way */

    for (size_t i = 0; i < batch->count; i++)
        module_prepare(batch->items[i].module, batch->items[i].count, &ignored);
}
