#include "inspect/value_scope.h"

#include <dwarf.h>
#include <stdlib.h>

#include "base/limits.h"
#include "debuginfo/call_sites.h"

struct expression expression_at(struct debug_object *object, Dwarf_Attribute *attribute,
                                uint64_t vaddr)
{
    if (!attribute || !attribute->code)
        return (struct expression){0};

    Dwarf_Die root;

    if (!dwarf_cu_die(attribute->cu, &root, NULL, NULL, NULL, NULL, NULL, NULL))
        return (struct expression){0};

    struct expression found = {attribute_expression(attribute),
                               study_unit_of_entry(object->study, &root)};

    if (found.code.data)
        return found;

    found.is_from_list = true;
    for (struct location_list list = location_list_open(&found.unit->locations, *attribute);
         location_list_next(&list);) {
        bool holds = list.start <= vaddr && vaddr < list.end;

        if (holds || list.is_default)
            found = (struct expression){list.expression, found.unit, true, list.start, list.end};
        if (holds)
            break;
    }
    return found;
}

struct variable variable_at(struct value_reader *reader, struct debug_object *object,
                            enum language language, Dwarf_Die *die, uint64_t vaddr)
{
    Dwarf_Attribute location;

    return (struct variable){
        .name = die_inherited_string(*die, DW_AT_name),
        .type_name = type_name_of_entry(reader, object, language, die),
        .die = *die,
        .type = type_of_entry(reader, object, language, die),
        .location = expression_at(object, die_inherited(die, DW_AT_location, &location), vaddr),
        .is_argument = dwarf_tag(die) == DW_TAG_formal_parameter,
    };
}

/* Functions */

static struct code_scopes *read_scopes(struct value_reader *reader, struct debug_object *object,
                                       uint64_t module_vaddr)
{
    struct code_scopes *scopes = arena_new(&reader->lasting, 1, sizeof *scopes);
    struct open_unit *unit = study_unit_at(object->study, module_vaddr);
    Dwarf_Attribute base;

    *scopes = (struct code_scopes){object, unit, module_vaddr - object->study->shift};

    uint32_t innermost = unit ? steps_value_at(&unit->innermost, scopes->vaddr) : 0;

    if (!innermost)
        return scopes;

    for (uint32_t at = innermost; at; at = unit->scopes[at - 1].parent)
        scopes->function_count++;

    size_t level = scopes->function_count;

    scopes->functions = arena_new(&reader->lasting, level, sizeof *scopes->functions);
    for (uint32_t at = innermost; at; at = unit->scopes[at - 1].parent)
        scopes->functions[--level].die = unit->scopes[at - 1].die;

    scopes->frame_base = expression_at(
        object, dwarf_attr(&scopes->functions->die, DW_AT_frame_base, &base), scopes->vaddr);
    scopes->lists_calls = dwarf_hasattr(&scopes->functions->die, DW_AT_call_all_calls) ||
                          dwarf_hasattr(&scopes->functions->die, DW_AT_GNU_all_call_sites);
    return scopes;
}

struct code_scopes *scopes_at(struct value_reader *reader, const struct code_address *code)
{
    struct debug_object *object = reader_object(reader, code->module);
    uint64_t vaddr = lookup_byte(code->vaddr, code->is_return_address);

    if (!object)
        return NULL;

    struct code_scopes *scopes = pointer_map_get(&object->scopes_by_vaddr, vaddr);

    if (!scopes) {
        scopes = read_scopes(reader, object, vaddr);
        number_map_put(&object->scopes_by_vaddr, vaddr, (uintptr_t)scopes);
    }
    return scopes->function_count ? scopes : NULL;
}

/* Variables */

struct entry_list {
    Dwarf_Die *items;
    size_t count, capacity;
};

static void entry_list_deinit(struct entry_list *list)
{
    free(list->items);
}

static bool is_block(int tag)
{
    return tag == DW_TAG_lexical_block || tag == DW_TAG_try_block || tag == DW_TAG_catch_block;
}

static bool abstract_origin(Dwarf_Die *die, Dwarf_Die *origin)
{
    Dwarf_Attribute attribute;

    return attribute_target(dwarf_attr(die, DW_AT_abstract_origin, &attribute), origin);
}

static void add_declared(Dwarf_Die *parent, struct entry_list *list, bool looks_into_packs)
{
    Dwarf_Die die;

    for (int status = dwarf_child(parent, &die); status == 0;
         status = dwarf_siblingof(&die, &die)) {
        int tag = dwarf_tag(&die);

        if (tag == DW_TAG_GNU_formal_parameter_pack && looks_into_packs)
            add_declared(&die, list, false);
        else if (tag == DW_TAG_formal_parameter || tag == DW_TAG_variable)
            *ARRAY_PUSH(list) = die;
    }
}

/*
 * A copy of a function or a block may list its variables in any order, and leave out those that
 * are static or gone. Its abstract origin has them all, in the order of the source.
 */
static void add_block_variables(Dwarf_Die *block, struct entry_list *list)
{
    CLEANUP(entry_list_deinit) struct entry_list own = {0};
    CLEANUP(number_map_deinit) struct number_map positions = {0};
    size_t first = list->count;
    Dwarf_Die origin;

    if (abstract_origin(block, &origin))
        add_declared(&origin, list, true);
    for (size_t i = first; i < list->count; i++) {
        number_map_put(&positions, (uintptr_t)list->items[i].addr, i + 1);
        if (abstract_origin(&list->items[i], &origin))
            number_map_put(&positions, (uintptr_t)origin.addr, i + 1);
    }

    add_declared(block, &own, true);
    for (size_t i = 0; i < own.count; i++) {
        uint64_t position = abstract_origin(&own.items[i], &origin)
                                ? number_map_get(&positions, (uintptr_t)origin.addr)
                                : 0;

        if (position && position <= list->count)
            list->items[position - 1] = own.items[i];
        else
            *ARRAY_PUSH(list) = own.items[i];
    }
}

enum coverage { COVERS_NOT, COVERS, HAS_NO_RANGES };

static enum coverage coverage_of(const struct code_scopes *scopes, Dwarf_Die *block)
{
    struct range_list ranges = {0};
    struct entry entry;
    bool covers = false;

    if (!entry_read(block, &entry))
        return COVERS_NOT;
    if (!entry.ranges.code && !entry.low_pc.code)
        return HAS_NO_RANGES;

    entry_add_ranges(&scopes->unit->entries, block, &entry, &ranges);
    for (size_t i = 0; i < ranges.count; i++)
        covers |= ranges.items[i].start <= scopes->vaddr && scopes->vaddr < ranges.items[i].end;

    free(ranges.items);
    return covers ? COVERS : COVERS_NOT;
}

/* True when some block within this one covers the vaddr. */
static bool add_inner_blocks(const struct code_scopes *scopes, Dwarf_Die *parent, unsigned depth,
                             struct entry_list *list)
{
    bool is_found = false;
    Dwarf_Die die;

    for (int status = depth < LIMIT_NESTING ? dwarf_child(parent, &die) : 1; status == 0;
         status = dwarf_siblingof(&die, &die)) {
        enum coverage coverage = is_block(dwarf_tag(&die)) ? coverage_of(scopes, &die) : COVERS_NOT;

        if (coverage != COVERS_NOT &&
            (add_inner_blocks(scopes, &die, depth + 1, list) || coverage == COVERS)) {
            add_block_variables(&die, list);
            is_found = true;
        }
    }
    return is_found;
}

/* `extern int x;` in a function declares a global. */
static bool is_shown(Dwarf_Die *die)
{
    Dwarf_Attribute attribute;

    return die_inherited_string(*die, DW_AT_name).data &&
           !(die_inherited(die, DW_AT_declaration, &attribute) &&
             !die_inherited(die, DW_AT_location, &attribute));
}

void scope_list_variables(struct value_reader *reader, struct code_scopes *scopes,
                          struct function_scope *function)
{
    CLEANUP(entry_list_deinit) struct entry_list entries = {0};
    enum language language = language_of(scopes->unit->language);

    if (function->is_listed)
        return;

    function->is_listed = true;
    add_inner_blocks(scopes, &function->die, 0, &entries);
    add_block_variables(&function->die, &entries);
    function->variables = arena_new(&reader->lasting, entries.count, sizeof *function->variables);

    for (size_t i = 0; i < 2 * entries.count; i++) {
        Dwarf_Die *die = &entries.items[i % entries.count];

        if ((dwarf_tag(die) == DW_TAG_formal_parameter) == (i < entries.count) && is_shown(die))
            function->variables[function->variable_count++] =
                variable_at(reader, scopes->object, language, die, scopes->vaddr);
    }
}

/* Call sites */

/* gcc may put a site's entry in a block whose ranges do not hold it, so all are searched. */
static bool find_call_site(Dwarf_Die *parent, uint64_t vaddr, unsigned depth, Dwarf_Die *found)
{
    struct call_site site;
    Dwarf_Die die;

    for (int status = depth < LIMIT_NESTING ? dwarf_child(parent, &die) : 1; status == 0;
         status = dwarf_siblingof(&die, &die)) {
        int tag = dwarf_tag(&die);

        if (tag_is_call_site(tag) && call_site_read(&die, &site) && site.vaddr == vaddr) {
            *found = die;
            return true;
        }
        if ((is_block(tag) || tag == DW_TAG_inlined_subroutine) &&
            find_call_site(&die, vaddr, depth + 1, found))
            return true;
    }
    return false;
}

Dwarf_Die *scope_call_site(struct code_scopes *scopes)
{
    if (!scopes->has_sought_call_site)
        find_call_site(&scopes->functions->die, scopes->vaddr, 0, &scopes->call_site);

    scopes->has_sought_call_site = true;
    return scopes->call_site.addr ? &scopes->call_site : NULL;
}
