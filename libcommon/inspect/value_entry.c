/*
 * Entry values. Where a function has lost an argument, its caller's call site may still say what
 * was passed. That holds only if this call is the one that entered the function.
 */
#include <dwarf.h>

#include "debuginfo/call_sites.h"
#include "inspect/value_location.h"

static bool describes(Dwarf_Die *entry, struct passed_argument argument)
{
    Dwarf_Attribute attribute;
    Dwarf_Die parameter;

    if (argument.parameter)
        return attribute_target(dwarf_attr(entry, DW_AT_call_parameter, &attribute)
                                    ? &attribute
                                    : dwarf_attr(entry, DW_AT_abstract_origin, &attribute),
                                &parameter) &&
               parameter.addr == argument.parameter;

    struct cursor code =
        cursor_over(attribute_expression(dwarf_attr(entry, DW_AT_location, &attribute)), false);
    uint8_t opcode = cursor_u8(&code);

    if (opcode == DW_OP_regx)
        return cursor_uleb128(&code) == argument.column && !cursor_left(&code);
    return opcode >= DW_OP_reg0 && opcode <= DW_OP_reg31 &&
           (uint64_t)opcode - DW_OP_reg0 == argument.column && !cursor_left(&code);
}

/* Finds how the call at the caller's own code describes the argument. */
static bool find_argument(const struct value_frame *caller, struct passed_argument argument,
                          Dwarf_Attribute *value)
{
    Dwarf_Die *site = scope_call_site(caller->scopes);
    bool is_data = argument.is_dereferenced;
    Dwarf_Die entry;

    for (int status = site ? dwarf_child(site, &entry) : 1; status == 0;
         status = dwarf_siblingof(&entry, &entry)) {
        if (describes(&entry, argument))
            return dwarf_attr(&entry, is_data ? DW_AT_call_data_value : DW_AT_call_value, value) ||
                   dwarf_attr(&entry,
                              is_data ? DW_AT_GNU_call_site_data_value : DW_AT_GNU_call_site_value,
                              value);
    }
    return false;
}

/* The code knows best. The DWARF serves for an indirect call, and when the code is gone. */
static bool find_target(const struct value_frame *caller, const struct code_address *callee,
                        uint64_t *address)
{
    struct call_targets *targets = &caller->reader->calls->targets;
    Dwarf_Die *die = scope_call_site(caller->scopes);
    struct operand computed;
    struct call_site site;
    struct entry entry;
    Dwarf_Die origin;
    bool is_linkage_name;

    if (!die || !call_site_read(die, &site))
        return false;
    if (call_target_before(targets, &caller->code, callee, address) == TARGET_FOUND)
        return true;

    if (site.target.code && evaluate_at_call(caller, &site.target, &computed)) {
        *address = computed.bits & ~(uint64_t)caller->reader->arch->thumb_bit;
        return call_target_at(targets, callee, address) == TARGET_FOUND;
    }

    if (!attribute_target(&site.origin, &origin) || dwarf_tag(&origin) != DW_TAG_subprogram ||
        !entry_read(&origin, &entry))
        return false;

    const struct entry_unit *unit = &caller->scopes->unit->entries;
    uint64_t start = function_entry_vaddr(unit, &origin, &entry);
    struct text name = entry_function_name(unit, &entry, &is_linkage_name);

    if (start)
        return frame_address_of(caller, start, address);
    return name.data &&
           call_target_named(targets, &caller->code, name, callee, address) == TARGET_FOUND;
}

/* The function that called or jumped to the frame's, with its own caller, and so on. Or NULL. */
static const struct value_frame *find_caller(const struct value_frame *frame)
{
    struct value_reader *reader = frame->reader;
    const struct stack *stack = frame->stack;
    size_t depth = frame->depth + 1;
    struct value_frame *caller = arena_new(&reader->scratch, 1, sizeof *caller);
    struct tail_chain chain = {0};
    uint64_t target;

    if (!frame->has_registers || depth == stack->frames.count ||
        !stack->frames.items[depth].code.is_return_address || stack->frames.items[depth].has_gap ||
        !frame_init(caller, reader, stack, depth) || !find_target(caller, &frame->code, &target) ||
        !tail_calls_prove_entry(reader->calls, target, &frame->code, &chain))
        return NULL;

    AUTO_FREE struct tail_frame *jumps = chain.items;

    for (size_t i = chain.count; i-- > 0;) {
        struct value_frame *jumper = arena_new(&reader->scratch, 1, sizeof *jumper);

        *jumper = (struct value_frame){reader, stack, depth, jumps[i].code, .caller = caller};
        jumper->scopes = jumps[i].has_site ? scopes_at(reader, &jumper->code) : NULL;
        if (!jumper->scopes)
            return NULL;

        jumper->object = jumper->scopes->object;
        caller = jumper;
    }
    return caller;
}

bool entry_value(const struct value_frame *frame, struct passed_argument argument,
                 struct operand *result)
{
    const struct value_frame *caller = frame->caller ? frame->caller : find_caller(frame);
    Dwarf_Attribute value;

    return (caller && find_argument(caller, argument, &value) &&
            evaluate_at_call(caller, &value, result)) ||
           reader_fail(frame->reader, OPTIMIZED_OUT);
}
