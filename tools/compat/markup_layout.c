#include "compat/markup_layout.h"

#include <ctype.h>
#include <inttypes.h>
#include <search.h>
#include <stdlib.h>

#include "base/memory.h"
#include "compat/llvm_request.h"

void markup_layout_deinit(struct markup_layout *layout)
{
    for (size_t i = 0; i < layout->modules.count; i++) {
        free(layout->modules.items[i].name);
        free(layout->modules.items[i].build_id);
    }
    free(layout->modules.items);
    number_map_deinit(&layout->module_numbers);
    tdestroy(layout->mappings, free);
    *layout = (struct markup_layout){0};
}

/* The third field is a type, which says how many there are. */
static bool has_type(const struct element *element, const char *type, size_t field_count)
{
    if (element->count < 3)
        return element_has_fields(element, 3, SIZE_MAX);
    if (!text_is(element->fields[2], type))
        return element_reject(element, element->fields[2], "unknown %.*s type",
                              TEXT_ARGS(element->tag));
    return element_has_fields(element, field_count, field_count);
}

const struct markup_module *markup_add_module(struct markup_layout *layout,
                                              const struct element *element)
{
    struct text digits = element->fields[3];
    uint64_t id;

    if (!has_type(element, "elf", 4) || !element_number(element, 0, "module ID", &id) ||
        !element_expect(element, 3, "build ID", llvm_is_build_id(digits)))
        return NULL;

    if (number_map_get(&layout->module_numbers, id)) {
        element_reject(element, element->fields[0], "duplicate module ID");
        return NULL;
    }

    struct markup_module *module = ARRAY_PUSH(&layout->modules);

    *module = (struct markup_module){
        id, text_copy(element->fields[1]),
        must_format("%s%.*s", digits.size % 2 ? "0" : "", TEXT_ARGS(digits))};
    for (char *digit = module->build_id; *digit; digit++)
        *digit = (char)tolower((unsigned char)*digit);

    number_map_put(&layout->module_numbers, id, layout->modules.count);
    return module;
}

/* Two that overlap are equal. */
static int compare_mappings(const void *left, const void *right)
{
    const struct markup_mapping *a = left;
    const struct markup_mapping *b = right;

    return a->last < b->first ? -1 : a->first > b->last;
}

static const struct markup_mapping *find_overlap(const struct markup_layout *layout,
                                                 const struct markup_mapping *mapping)
{
    struct markup_mapping *const *found = tfind(mapping, &layout->mappings, compare_mappings);

    return found ? *found : NULL;
}

const struct markup_mapping *markup_mapping_at(const struct markup_layout *layout, uint64_t address)
{
    return find_overlap(layout, &(struct markup_mapping){address, address});
}

static bool parse_mode(struct text text, char *mode)
{
    size_t size = 0;

    for (const char *right = "rwx"; *right; right++) {
        if (size < text.size && tolower((unsigned char)text.data[size]) == *right)
            mode[size++] = *right;
    }
    return size && size == text.size;
}

static bool parse_mapping(const struct markup_layout *layout, const struct element *element,
                          struct markup_mapping *mapping)
{
    uint64_t size;
    uint64_t id;

    if (!has_type(element, "load", 6) || !element_address(element, 0, &mapping->first) ||
        !element_number(element, 1, "size", &size) ||
        !element_number(element, 3, "module ID", &id) ||
        !element_expect(element, 4, "mode", parse_mode(element->fields[4], mapping->mode)))
        return false;

    uint64_t number = number_map_get(&layout->module_numbers, id);

    if (!number)
        return element_reject(element, element->fields[3], "unknown module ID");

    mapping->module = layout->modules.items[number - 1];
    mapping->last = mapping->first + size - 1;
    return element_address(element, 5, &mapping->vaddr) &&
           element_expect(element, 1, "size", size && mapping->last >= mapping->first);
}

const struct markup_mapping *markup_add_mapping(struct markup_layout *layout,
                                                const struct element *element)
{
    AUTO_FREE struct markup_mapping *mapping = must_calloc(1, sizeof *mapping);

    if (!parse_mapping(layout, element, mapping))
        return NULL;

    const struct markup_mapping *other = find_overlap(layout, mapping);

    if (other) {
        element_reject(element, element->fields[0],
                       "overlapping mmap: #0x%" PRIx64 " [0x%" PRIx64 "-0x%" PRIx64 "]",
                       other->module.id, other->first, other->last);
        return NULL;
    }

    if (tsearch(mapping, &layout->mappings, compare_mappings))
        return take_pointer(&mapping);

    element_reject(element, element->fields[0], "out of memory");
    return NULL;
}
