#include "debuginfo/skimmer.h"

#include <dwarf.h>
#include <stdlib.h>

#include "base/memory.h"

/* Units may share one large table, so each reads no more of it than its own size and this. */
#define SPARE_TABLE_BYTES 4096

/* A size of a value that is not fixed. */
enum { SIZE_LEB128 = -1, SIZE_STRING = -2, SIZE_BLOCK = -3, SIZE_BLOCK1 = -4, SIZE_UNKNOWN = -5 };

/* An attribute that is wanted, is a sibling, or must be read to be stepped over. */
struct skim_step {
    uint32_t gap; /* the bytes since the last step */
    uint16_t code, form;
    int8_t size;
    bool is_wanted;
    const uint8_t *constant; /* for DW_FORM_implicit_const, the value in the table */
};

struct skim_plan {
    uint32_t first_step, step_count, last_gap;
    uint16_t tag; /* DW_TAG_invalid for one that is left to libdw */
    bool has_children, has_tail_call_flag;
};

struct unit_format {
    Dwarf_Half version;
    uint8_t address_size, offset_size;
};

void skimmer_deinit(struct skimmer *skimmer)
{
    free(skimmer->plans.items);
    free(skimmer->steps.items);
    *skimmer = (struct skimmer){0};
}

/* Planning */

static int size_of_form(uint64_t form, struct unit_format format)
{
    switch (form) {
    case DW_FORM_flag_present:
    case DW_FORM_implicit_const:
        return 0;
    case DW_FORM_flag:
    case DW_FORM_data1:
    case DW_FORM_ref1:
    case DW_FORM_strx1:
    case DW_FORM_addrx1:
        return 1;
    case DW_FORM_data2:
    case DW_FORM_ref2:
    case DW_FORM_strx2:
    case DW_FORM_addrx2:
        return 2;
    case DW_FORM_strx3:
    case DW_FORM_addrx3:
        return 3;
    case DW_FORM_data4:
    case DW_FORM_ref4:
    case DW_FORM_strx4:
    case DW_FORM_addrx4:
        return 4;
    case DW_FORM_data8:
    case DW_FORM_ref8:
    case DW_FORM_ref_sig8:
        return 8;
    case DW_FORM_addr:
        return format.address_size;
    case DW_FORM_ref_addr:
        return format.version == 2 ? format.address_size : format.offset_size;
    case DW_FORM_strp:
    case DW_FORM_line_strp:
    case DW_FORM_sec_offset:
    case DW_FORM_GNU_ref_alt:
    case DW_FORM_GNU_strp_alt:
        return format.offset_size;
    case DW_FORM_sdata:
    case DW_FORM_udata:
    case DW_FORM_ref_udata:
    case DW_FORM_strx:
    case DW_FORM_addrx:
    case DW_FORM_loclistx:
    case DW_FORM_rnglistx:
        return SIZE_LEB128;
    case DW_FORM_string:
        return SIZE_STRING;
    case DW_FORM_block:
    case DW_FORM_exprloc:
        return SIZE_BLOCK;
    case DW_FORM_block1:
        return SIZE_BLOCK1;
    default:
        return SIZE_UNKNOWN;
    }
}

static bool is_function(uint64_t tag)
{
    return tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine;
}

static struct skim_plan read_plan(struct skimmer *skimmer, struct cursor *table,
                                  struct unit_format format, bool (*wants)(unsigned code))
{
    uint64_t tag = cursor_uleb128(table);
    uint8_t children = cursor_u8(table);
    struct skim_plan plan = {.first_step = (uint32_t)skimmer->steps.count,
                             .has_children = children == DW_CHILDREN_yes};
    bool is_usual = tag <= UINT16_MAX && children <= DW_CHILDREN_yes;

    for (;;) {
        uint64_t code = cursor_uleb128(table);
        uint64_t form = cursor_uleb128(table);
        const uint8_t *constant = table->bytes.data + table->position;

        if (code == 0 && form == 0)
            break;
        if (form == DW_FORM_implicit_const)
            cursor_sleb128(table);

        int size = size_of_form(form, format);
        bool is_wanted = is_function(tag) && wants((unsigned)code);

        plan.has_tail_call_flag |= code == DW_AT_call_tail_call || code == DW_AT_GNU_tail_call;
        is_usual &= size != SIZE_UNKNOWN && code && code <= UINT16_MAX &&
                    (code != DW_AT_sibling || form == DW_FORM_ref4) && plan.last_gap < UINT16_MAX;

        if (size >= 0 && !is_wanted && code != DW_AT_sibling) {
            plan.last_gap += (uint32_t)size;
            continue;
        }

        *ARRAY_PUSH(&skimmer->steps) = (struct skim_step){
            plan.last_gap, (uint16_t)code, (uint16_t)form,
            (int8_t)size,  is_wanted,      form == DW_FORM_implicit_const ? constant : NULL};
        plan.step_count++;
        plan.last_gap = 0;
    }

    plan.tag = is_usual && !table->failed ? (uint16_t)tag : DW_TAG_invalid;
    return plan;
}

void skimmer_start(struct skimmer *skimmer, Dwarf_Die *root, const struct debug_sections *sections,
                   bool (*wants)(unsigned code))
{
    Dwarf_Off start = dwarf_dieoffset(root) - dwarf_cuoffset(root);
    struct unit_format format;
    Dwarf_Off table_start;
    Dwarf_Off end;

    skimmer->cu = root->cu;
    skimmer->big_endian = sections->big_endian;
    skimmer->bytes = (struct span){0};
    skimmer->plans.count = skimmer->steps.count = 0;

    if (dwarf_next_unit(dwarf_cu_getdwarf(root->cu), start, &end, NULL, &format.version,
                        &table_start, &format.address_size, &format.offset_size, NULL, NULL) != 0 ||
        (format.address_size != 4 && format.address_size != 8))
        return;

    skimmer->bytes = span_part(sections->bytes[DEBUG_INFO], start, end - start);

    struct span table = span_from(sections->bytes[DEBUG_ABBREV], table_start);

    table.size = MIN_OF(table.size, MIN_OF(skimmer->bytes.size, INT32_MAX) + SPARE_TABLE_BYTES);

    /* Compilers number them in order. */
    for (struct cursor cursor = cursor_over(table, sections->big_endian);
         table.data && cursor_uleb128(&cursor) == skimmer->plans.count + 1;) {
        struct skim_plan plan = read_plan(skimmer, &cursor, format, wants);

        *ARRAY_PUSH(&skimmer->plans) = plan;
    }
}

/* Skimming */

static inline bool seek_entry(const struct skimmer *skimmer, const Dwarf_Die *die,
                              struct cursor *cursor)
{
    if (!skimmer || die->cu != skimmer->cu)
        return false;

    *cursor = cursor_over(skimmer->bytes, skimmer->big_endian);
    cursor_seek(cursor, (uintptr_t)die->addr - (uintptr_t)skimmer->bytes.data);
    return cursor_left(cursor) > 0;
}

static inline const struct skim_plan *take_plan(const struct skimmer *skimmer,
                                                struct cursor *cursor)
{
    uint64_t number = cursor_uleb128(cursor) - 1;

    return number < skimmer->plans.count && skimmer->plans.items[number].tag != DW_TAG_invalid
               ? &skimmer->plans.items[number]
               : NULL;
}

/* Leaves the cursor at the entry's attributes. */
static inline const struct skim_plan *plan_of(const struct skimmer *skimmer, const Dwarf_Die *die,
                                              struct cursor *cursor)
{
    return seek_entry(skimmer, die, cursor) ? take_plan(skimmer, cursor) : NULL;
}

static inline void skip_value(struct cursor *cursor, int size)
{
    if (size >= 0)
        cursor_skip(cursor, (uint64_t)size);
    else if (size == SIZE_LEB128)
        cursor_uleb128(cursor);
    else if (size == SIZE_STRING)
        cursor_string(cursor);
    else
        cursor_skip(cursor, size == SIZE_BLOCK ? cursor_uleb128(cursor) : cursor_u8(cursor));
}

/* With `to_sibling`, it goes there if the entry names one, and then returns true. */
static inline bool skip_attributes(const struct skimmer *skimmer, const struct skim_plan *plan,
                                   struct cursor *cursor, bool to_sibling)
{
    for (uint32_t i = 0; i < plan->step_count; i++) {
        const struct skim_step *step = &skimmer->steps.items[plan->first_step + i];

        cursor_skip(cursor, step->gap);
        if (to_sibling && step->code == DW_AT_sibling) {
            uint32_t sibling = cursor_u32(cursor);

            cursor_seek(cursor, sibling < cursor->position ? UINT64_MAX : sibling);
            return true;
        }
        skip_value(cursor, step->size);
    }

    cursor_skip(cursor, plan->last_gap);
    return false;
}

/* The end of a unit is left to libdw too. */
static inline const uint8_t *place_of(const struct cursor *cursor)
{
    return cursor_left(cursor) ? cursor->bytes.data + cursor->position : NULL;
}

int skimmer_tag(const struct skimmer *skimmer, Dwarf_Die *die)
{
    struct cursor cursor;
    const struct skim_plan *plan = plan_of(skimmer, die, &cursor);

    return plan ? plan->tag : dwarf_tag(die);
}

bool skimmer_may_be_tail_call(const struct skimmer *skimmer, const Dwarf_Die *die)
{
    struct cursor cursor;
    const struct skim_plan *plan = plan_of(skimmer, die, &cursor);

    return !plan || plan->has_tail_call_flag;
}

const uint8_t *skimmer_visit(const struct skimmer *skimmer, const Dwarf_Die *die,
                             int (*visit)(Dwarf_Attribute *attribute, void *context), void *context)
{
    struct cursor cursor;
    const struct skim_plan *plan = plan_of(skimmer, die, &cursor);

    if (!plan || !is_function(plan->tag))
        return NULL;

    for (uint32_t i = 0; i < plan->step_count; i++) {
        const struct skim_step *step = &skimmer->steps.items[plan->first_step + i];

        cursor_skip(&cursor, step->gap);

        const uint8_t *value = step->constant ? step->constant : place_of(&cursor);

        skip_value(&cursor, step->size);
        if (step->is_wanted)
            visit(&(Dwarf_Attribute){step->code, step->form, (uint8_t *)value, skimmer->cu},
                  context);
    }

    cursor_skip(&cursor, plan->last_gap);
    return place_of(&cursor);
}

int skimmer_child(const struct skimmer *skimmer, Dwarf_Die *die, Dwarf_Die *child)
{
    struct cursor cursor;
    const struct skim_plan *plan = plan_of(skimmer, die, &cursor);

    if (!plan)
        return dwarf_haschildren(die) > 0 ? dwarf_child(die, child) : 1;
    if (!plan->has_children)
        return 1;

    skip_attributes(skimmer, plan, &cursor, false);

    const uint8_t *first = place_of(&cursor);

    /* 0x80 may start a null entry that is spelled at length. */
    if (!first || *first == 0x80)
        return dwarf_child(die, child);

    *child = (Dwarf_Die){.addr = (void *)first, .cu = die->cu};
    return *first == 0;
}

const uint8_t *skimmer_skip(const struct skimmer *skimmer, const Dwarf_Die *die)
{
    struct cursor cursor;
    size_t depth = 0;

    if (!seek_entry(skimmer, die, &cursor))
        return NULL;

    do {
        const struct skim_plan *plan = take_plan(skimmer, &cursor);

        if (!plan)
            return NULL;
        if (!skip_attributes(skimmer, plan, &cursor, true))
            depth += plan->has_children;

        for (; depth && place_of(&cursor) && *place_of(&cursor) == 0; depth--)
            cursor_skip(&cursor, 1);
    } while (depth);

    /* Jumps from sibling to sibling defeat the processor's own prefetching. */
    for (size_t ahead = 256; ahead <= 1024; ahead += 256)
        __builtin_prefetch(cursor.bytes.data + MIN_OF(cursor.position + ahead, cursor.bytes.size));
    return place_of(&cursor);
}
