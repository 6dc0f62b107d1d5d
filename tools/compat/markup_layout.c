#include "compat/markup_layout.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>

#include "base/memory.h"

void markup_layout_deinit(struct markup_layout *layout)
{
    for (size_t i = 0; i < layout->modules.count; i++) {
        free(layout->modules.items[i].name);
        free(layout->modules.items[i].build_id);
    }
    free(layout->modules.items);
    number_map_deinit(&layout->by_id);
    mapping_table_deinit(&layout->mappings);
    *layout = (struct markup_layout){0};
}

static bool add_module(struct markup_layout *layout, struct markup_element *element,
                       struct error *error)
{
    struct text digits = element->fields[3];

    element->bad_part = element->fields[0];
    if (number_map_get(&layout->by_id, element->module_id))
        return FAIL(error, "duplicate module ID");

    char *build_id = must_format("%s%.*s", digits.size % 2 ? "0" : "", TEXT_ARGS(digits));

    for (char *digit = build_id; *digit; digit++)
        *digit = (char)tolower((unsigned char)*digit);

    *ARRAY_PUSH(&layout->modules) =
        (struct markup_module){element->module_id, text_copy(element->fields[1]), build_id};
    number_map_put(&layout->by_id, element->module_id, layout->modules.count);
    return true;
}

static bool add_mapping(struct markup_layout *layout, struct markup_element *element,
                        struct error *error)
{
    uint64_t number = number_map_get(&layout->by_id, element->module_id);
    struct mapping mapping = {element->address, element->address + element->size, element->vaddr,
                              .tag = (uint32_t)number - 1};
    const struct mapping *next = mapping_table_from(&layout->mappings, mapping.start);

    element->bad_part = element->fields[3];
    if (!number)
        return FAIL(error, "unknown module ID");

    element->bad_part = element->fields[1];
    if (mapping.limit <= mapping.start)
        return FAIL(error, "expected size; found '%.*s'", TEXT_ARGS(element->bad_part));

    element->bad_part = element->fields[0];
    if (next && next->start < mapping.limit)
        return FAIL(error, "overlapping mmap: #0x%" PRIx64 " [0x%" PRIx64 "-0x%" PRIx64 "]",
                    layout->modules.items[next->tag].id, next->start, next->limit - 1);

    mapping_table_add(&layout->mappings, mapping);
    return true;
}

const struct markup_module *markup_declare(struct markup_layout *layout,
                                           struct markup_element *element, struct error *error)
{
    if (element->kind == MARKUP_MODULE ? !add_module(layout, element, error)
                                       : !add_mapping(layout, element, error))
        return NULL;
    return &layout->modules.items[number_map_get(&layout->by_id, element->module_id) - 1];
}
