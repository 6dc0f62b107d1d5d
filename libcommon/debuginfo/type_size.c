#include "debuginfo/type_size.h"

#include <dwarf.h>

#include "debuginfo/entries.h"

#define LONGEST_TYPE_CHAIN 64

bool subrange_first_index(Dwarf_Die *subrange, uint64_t *first)
{
    Dwarf_Sword usual = 0;
    Dwarf_Die root;

    if (dwarf_hasattr(subrange, DW_AT_lower_bound))
        return die_constant(subrange, DW_AT_lower_bound, first);

    if (dwarf_diecu(subrange, &root, NULL, NULL))
        dwarf_default_lower_bound(dwarf_srclang(&root), &usual);
    *first = (uint64_t)usual;
    return true;
}

bool subrange_count(Dwarf_Die *subrange, uint64_t *count)
{
    uint64_t first;
    uint64_t last;

    if (die_constant(subrange, DW_AT_count, count)) {
        *count = *count == UINT64_MAX ? 0 : *count;
        return true;
    }
    if (!die_constant(subrange, DW_AT_upper_bound, &last) ||
        !subrange_first_index(subrange, &first))
        return false;

    /* An empty array ends at -1, as wide as the target's sizes are. */
    *count = last == UINT32_MAX ? 0 : last + 1 - first;
    return true;
}

bool array_multiply_by_counts(Dwarf_Die *array, uint64_t *elements)
{
    Dwarf_Die child;

    for (int status = dwarf_child(array, &child); status == 0;
         status = dwarf_siblingof(&child, &child)) {
        uint64_t count = 1;

        if (dwarf_tag(&child) == DW_TAG_subrange_type && !subrange_count(&child, &count))
            return false;
        *elements *= count;
    }
    return true;
}

static uint64_t pointer_size(Dwarf_Die pointer)
{
    bool is_to_member = dwarf_tag(&pointer) == DW_TAG_ptr_to_member_type;
    uint8_t size = 0;

    dwarf_cu_info(pointer.cu, NULL, NULL, NULL, NULL, NULL, &size, NULL);

    /* One to a member function comes with an adjustment to `this`. */
    if (is_to_member && die_follow_type(&pointer) && dwarf_tag(&pointer) == DW_TAG_subroutine_type)
        return 2 * (uint64_t)size;
    return size;
}

bool variable_size(Dwarf_Die variable, uint64_t *size)
{
    Dwarf_Die type = variable;
    uint64_t elements = 1;

    /* Typedefs and qualifiers have no size of their own. */
    for (unsigned i = 0; i < LONGEST_TYPE_CHAIN && die_follow_type(&type); i++) {
        int tag = dwarf_tag(&type);
        bool is_pointer = tag == DW_TAG_pointer_type || tag == DW_TAG_ptr_to_member_type ||
                          tag == DW_TAG_reference_type || tag == DW_TAG_rvalue_reference_type;

        *size = is_pointer ? pointer_size(type) : 0;
        if (die_constant(&type, DW_AT_byte_size, size) || is_pointer) {
            *size *= elements;
            return true;
        }

        if (tag == DW_TAG_array_type && !array_multiply_by_counts(&type, &elements))
            return false;
    }
    return false;
}
