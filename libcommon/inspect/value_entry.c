/*
 * Entry values. Where a function has lost an argument, its caller's call site may still say what
 * was passed. That holds only if this call is the one that entered the function.
 */
#include <dwarf.h>
#include <stdlib.h>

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

static bool ask_caller(const struct value_frame *frame, struct passed_argument argument,
                       struct operand *result)
{
    const struct value_frame *caller = frame->caller ? frame->caller : find_caller(frame);
    Dwarf_Attribute value;

    return caller && find_argument(caller, argument, &value) &&
           evaluate_at_call(caller, &value, result);
}

/*
 * A recursion may hand an argument down through any number of frames. So each answer is kept, and a
 * question that lies too far out is postponed: it is answered first, and the others are asked
 * again.
 */

#define MOST_NESTED_QUESTIONS 16

struct entry_question {
    struct value_frame frame;
    struct passed_argument argument;
};

struct entry_answer {
    struct operand operand;
    bool is_known, is_later;
};

struct entry_search {
    struct entry_question *items; /* the last is to be answered first */
    size_t count, capacity;
    unsigned nesting;
    bool has_postponed;
};

/* NULL when it, or something that it needs, was postponed. */
static const struct entry_answer *answer(struct entry_search *search,
                                         struct entry_question question)
{
    struct value_reader *reader = question.frame.reader;
    uint64_t numbers[] = {(uintptr_t)question.frame.stack, question.frame.depth,
                          question.argument.column, (uintptr_t)question.argument.parameter,
                          question.argument.is_dereferenced};
    struct text key = {(const char *)numbers, sizeof numbers};
    const uint64_t *position = text_map_find(&reader->entry_positions, key);
    struct entry_answer found = {0};
    bool was_later = reader->is_later;

    if (position)
        return &reader->entry_answers.items[*position];

    if (search->nesting == MOST_NESTED_QUESTIONS && !search->has_postponed) {
        search->has_postponed = true;
        *ARRAY_PUSH(search) = question;
    }
    if (search->has_postponed)
        return NULL;

    search->nesting++;
    reader->is_later = false;
    found.is_known = ask_caller(&question.frame, question.argument, &found.operand);
    found.is_later = reader->is_later;
    reader->is_later = was_later;
    search->nesting--;

    if (search->has_postponed)
        return NULL;

    *text_map_insert(&reader->entry_positions, key) = reader->entry_answers.count;
    *ARRAY_PUSH(&reader->entry_answers) = found;
    return &reader->entry_answers.items[reader->entry_answers.count - 1];
}

static const struct entry_answer *search_outward(struct entry_question question)
{
    struct value_reader *reader = question.frame.reader;
    unsigned evaluations = reader->evaluations;
    const struct entry_answer *last = NULL;
    struct entry_search search = {0};

    reader->entry_search = &search;
    for (*ARRAY_PUSH(&search) = question; search.count; search.count -= last != NULL) {
        search.has_postponed = false;
        reader->evaluations = 0;
        last = answer(&search, search.items[search.count - 1]);
    }

    reader->entry_search = NULL;
    reader->evaluations = evaluations;
    free(search.items);
    return last;
}

bool entry_value(const struct value_frame *frame, struct passed_argument argument,
                 struct operand *result)
{
    struct value_reader *reader = frame->reader;
    struct entry_question question = {*frame, argument};

    if (!frame->has_registers)
        return ask_caller(frame, argument, result) || reader_fail(reader, OPTIMIZED_OUT);

    const struct entry_answer *found =
        reader->entry_search ? answer(reader->entry_search, question) : search_outward(question);

    if (!found || !found->is_known)
        return reader_fail(reader, OPTIMIZED_OUT);

    *result = found->operand;
    reader->is_later |= found->is_later;
    return true;
}
