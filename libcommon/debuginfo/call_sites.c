#include "debuginfo/call_sites.h"

#include <dwarf.h>
#include <stdlib.h>

bool tag_is_call_site(int tag)
{
    return tag == DW_TAG_call_site || tag == DW_TAG_GNU_call_site;
}

struct site_attributes {
    Dwarf_Attribute return_pc, call_pc, tail_call, origin, target;
};

static int keep_attribute(Dwarf_Attribute *attribute, void *context)
{
    struct site_attributes *kept = context;
    unsigned code = attribute->code;

    if (code == DW_AT_call_return_pc || code == DW_AT_low_pc)
        kept->return_pc = *attribute;
    else if (code == DW_AT_call_pc)
        kept->call_pc = *attribute;
    else if (code == DW_AT_call_tail_call || code == DW_AT_GNU_tail_call)
        kept->tail_call = *attribute;
    else if (code == DW_AT_call_origin || code == DW_AT_abstract_origin)
        kept->origin = *attribute;
    else if (code == DW_AT_call_target || code == DW_AT_GNU_call_site_target)
        kept->target = *attribute;
    return DWARF_CB_OK;
}

bool call_site_read(Dwarf_Die *die, struct call_site *site)
{
    struct site_attributes kept = {0};
    Dwarf_Addr vaddr;

    *site = (struct call_site){0};
    if (dwarf_getattrs(die, keep_attribute, &kept, 0) != 1)
        return false;

    site->origin = kept.origin;
    site->target = kept.target;
    if (kept.tail_call.code)
        dwarf_formflag(&kept.tail_call, &site->is_tail_call);

    if (kept.return_pc.code && dwarf_formaddr(&kept.return_pc, &vaddr) == 0)
        site->vaddr = vaddr - 1;
    else if (kept.call_pc.code && dwarf_formaddr(&kept.call_pc, &vaddr) == 0)
        site->vaddr = vaddr;
    return true;
}

/* Of a function in several parts, compilers list the one with the entry first. */
uint64_t function_entry_vaddr(const struct entry_unit *unit, Dwarf_Die *die, struct entry *entry)
{
    struct range_list ranges = {0};
    bool is_read = entry_add_ranges(unit, die, entry, &ranges);
    uint64_t vaddr = is_read && ranges.count ? ranges.items[0].start : 0;

    free(ranges.items);
    return vaddr;
}
