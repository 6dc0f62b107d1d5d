#include "inspect/value_location.h"

#include <dwarf.h>

#include "inspect/value_run.h"

/* Expressions lead to others: of the frame base, of a caller, or of another variable. */
#define DEEPEST_EVALUATION 64
#define MOST_EVALUATIONS 1024

static bool read_register(void *state, uint64_t column, uint64_t *value)
{
    struct location_run *run = state;

    if (!note(run, run->frame ? frame_register(run->frame, column, run->spares_scratch, value)
                              : reader_fail(run->reader, MALFORMED_DWARF)))
        *value = 0;
    return true;
}

bool run_read_memory(void *state, uint64_t address, size_t size, uint64_t *value)
{
    struct location_run *run = state;

    if (run->failure || !note(run, reader_read_number(run->reader, address, size, value)))
        *value = 0;
    return true;
}

/* Pieces */

static void add_implicit_pointer(struct location_run *run)
{
    struct implicit_pointer *pointer = arena_new(&run->reader->scratch, 1, sizeof *pointer);

    *pointer = run->pointer;
    pointer->position = run->bits_done / 8;
    pointer->frame = run->frame;
    pointer->next = run->contents->pointers;
    run->contents->pointers = pointer;
}

/* In a register or an operand, `offset` counts from the least significant bit. */
static void fill_piece(struct evaluator *evaluator, uint64_t bits, uint64_t offset)
{
    struct location_run *run = evaluator->state;
    struct value_reader *reader = run->reader;
    size_t size = MIN_OF(add_or_saturate(bits, offset + 7) / 8, run->contents->size + 8);
    AUTO_FREE uint8_t *bytes = must_calloc(1, MAX_OF(size, LARGEST_REGISTER));
    struct operand top = evaluator->count ? evaluator_pop(evaluator) : (struct operand){0};

    if (run->place == IMPLICIT_POINTER) {
        add_implicit_pointer(run);
        return;
    }

    if (run->place == IN_THE_DWARF) {
        contents_add_bits(reader, run->contents, run->bits_done, run->bytes, offset, bits);
        return;
    }

    if (run->place == IN_REGISTER) {
        note(run, frame_register_bytes(run->frame, run->column, run->spares_scratch, bytes, &size));
    } else if (top.size == 0) {
        run->failure = OPTIMIZED_OUT;
    } else if (run->place == ON_THE_STACK) {
        size = MIN_OF(size, top.size);
        reader_encode(reader, top.bits, bytes, size);
    } else {
        note(run, reader_read(reader, top.bits, bytes, size));
    }

    if (reader->big_endian && run->place != IN_MEMORY)
        offset = 8 * size - bits - offset;
    if (!run->failure)
        contents_add_bits(reader, run->contents, run->bits_done, (struct span){bytes, size}, offset,
                          bits);
}

static void end_piece(struct evaluator *evaluator, uint64_t bits, uint64_t offset)
{
    struct location_run *run = evaluator->state;

    if (!run->contents)
        run->contents = contents_new(run->reader, run->size);
    if (!run->failure && run->bits_done / 8 < run->contents->size && bits)
        fill_piece(evaluator, bits, offset);
    if (run->failure)
        run->contents->reason = run->failure;

    run->bits_done = add_or_saturate(run->bits_done, bits);
    run->failure = NULL;
    run->place = IN_MEMORY;
    evaluator->count = 0;
}

/* Addresses */

static bool is_tls_next(struct cursor code)
{
    return standard_opcode(cursor_u8(&code)) == DW_OP_form_tls_address;
}

static void push_address(struct evaluator *evaluator, uint8_t opcode)
{
    struct location_run *run = evaluator->state;
    const struct value_frame *frame = run->frame;
    struct cursor *code = &evaluator->code;
    struct operand base = {0};
    uint64_t address = 0;

    if (opcode == DW_OP_call_frame_cfa) {
        note(run, frame_cfa(frame, &address));
    } else if (opcode == DW_OP_fbreg) {
        note(run, frame->scopes ? evaluate_number(frame, frame->scopes->frame_base, &base)
                                : reader_fail(run->reader, OPTIMIZED_OUT));
        address = base.bits + (uint64_t)cursor_sleb128(code);
    } else if (opcode == DW_OP_form_tls_address) {
        note(run, frame_tls_address(frame, evaluator_pop(evaluator).bits, &address));
    } else {
        address = opcode == DW_OP_addr ? cursor_uint(code, evaluator->address_size)
                                       : unit_locations_read_indexed(&run->unit->locations, code);
        if (opcode != DW_OP_constx && !is_tls_next(*code))
            note(run, frame_address_of(frame, address, &address));
    }
    evaluator_push(evaluator, address);
}

static enum operation_result run_operation(struct evaluator *evaluator, uint8_t opcode)
{
    struct location_run *run = evaluator->state;
    struct cursor *code = &evaluator->code;
    uint64_t bits;

    if (opcode == DW_OP_regx || (opcode >= DW_OP_reg0 && opcode <= DW_OP_reg31)) {
        run->place = IN_REGISTER;
        run->column = opcode == DW_OP_regx ? cursor_uleb128(code) : (uint64_t)opcode - DW_OP_reg0;
        return OPERATION_DONE;
    }

    switch (opcode = standard_opcode(opcode)) {
    case DW_OP_stack_value:
        run->place = ON_THE_STACK;
        break;
    case DW_OP_implicit_value:
        run->place = IN_THE_DWARF;
        run->bytes = cursor_span(code, cursor_uleb128(code));
        break;
    case DW_OP_implicit_pointer:
        run->place = IMPLICIT_POINTER;
        read_entry_reference(evaluator, &run->pointer.target);
        run->pointer.offset = (uint64_t)cursor_sleb128(code);
        break;
    case DW_OP_piece:
        end_piece(evaluator, 8 * cursor_uleb128(code), 0);
        break;
    case DW_OP_bit_piece:
        bits = cursor_uleb128(code);
        end_piece(evaluator, bits, cursor_uleb128(code));
        break;
    case DW_OP_deref_size:
        /* clang spills a double with all of its register, and then asks for 16 bytes' value. */
        if (!span_starts_with(span_from(code->bytes, code->position), "\x10\x9f", 2))
            return OPERATION_NOT_MINE;
        cursor_skip(code, 2);
        break;
    case DW_OP_GNU_uninit:
        break;
    case DW_OP_addr:
    case DW_OP_addrx:
    case DW_OP_constx:
    case DW_OP_fbreg:
    case DW_OP_call_frame_cfa:
    case DW_OP_form_tls_address:
        push_address(evaluator, opcode);
        break;
    case DW_OP_const_type:
    case DW_OP_regval_type:
    case DW_OP_deref_type:
    case DW_OP_convert:
    case DW_OP_reinterpret:
        evaluator_push_typed(evaluator, run_typed(evaluator, opcode));
        break;
    case DW_OP_entry_value:
    case DW_OP_GNU_parameter_ref:
        push_entry_value(evaluator, opcode);
        break;
    case DW_OP_GNU_variable_value:
        push_variable_value(evaluator);
        break;
    default:
        return OPERATION_NOT_MINE;
    }
    return OPERATION_DONE;
}

/* Whole expressions */

static bool run_expression(struct location_run *run, struct evaluator *evaluator, struct span code)
{
    static const struct evaluator_hooks hooks = {read_register, run_read_memory, run_operation};
    struct value_reader *reader = run->reader;

    evaluator->hooks = &hooks;
    evaluator->state = run;
    evaluator->code = cursor_over(code, reader->big_endian);
    evaluator->address_size = reader->word_size;
    evaluator->count = 0;

    if (code.size == 0 || reader->nesting == DEEPEST_EVALUATION ||
        ++reader->evaluations > MOST_EVALUATIONS)
        return reader_fail(reader, OPTIMIZED_OUT);

    reader->nesting++;

    bool has_run = evaluator_run(evaluator);

    reader->nesting--;
    if (run->failure)
        return reader_fail(reader, run->failure);
    return has_run || reader_fail(reader, MALFORMED_DWARF);
}

/*
 * Where gcc tracks variables, it ends a location just inside a call that destroys its register. So
 * one that holds during the call vouches for the register. clang's run on to the call's end.
 */
static struct location_run start_run(const struct value_frame *frame, struct expression expression)
{
    bool is_tracked = expression.is_from_list || (frame->scopes && frame->scopes->lists_calls);

    return (struct location_run){frame->reader, frame, expression.unit,
                                 is_tracked && expression.unit && expression.unit->is_by_gcc};
}

bool evaluate_number(const struct value_frame *frame, struct expression expression,
                     struct operand *result)
{
    struct location_run run = start_run(frame, expression);
    struct evaluator evaluator;
    uint64_t value;

    if (!run_expression(&run, &evaluator, expression.code))
        return false;

    if (run.place == IN_REGISTER) {
        if (!frame_register(frame, run.column, run.spares_scratch, &value))
            return false;
        evaluator_push(&evaluator, value);
    }

    *result = evaluator_pop(&evaluator);
    return !evaluator.code.failed || reader_fail(frame->reader, MALFORMED_DWARF);
}

/* For a call, gcc names only registers that outlast it. */
bool evaluate_at_call(const struct value_frame *frame, Dwarf_Attribute *attribute,
                      struct operand *result)
{
    struct expression expression = expression_at(frame->object, attribute, frame->scopes->vaddr);

    expression.is_from_list = true;
    return evaluate_number(frame, expression, result);
}

bool locate_virtual_base(struct value_reader *reader, struct span code, uint64_t object,
                         uint64_t *address)
{
    static const struct evaluator_hooks hooks = {read_register, run_read_memory};
    struct location_run run = {reader};
    struct evaluator evaluator = {&hooks, &run, cursor_over(code, reader->big_endian),
                                  reader->word_size};

    evaluator_push(&evaluator, object);
    evaluator_run(&evaluator);
    *address = evaluator_pop(&evaluator).bits;

    if (run.failure)
        return reader_fail(reader, run.failure);
    return !evaluator.code.failed || reader_fail(reader, MALFORMED_DWARF);
}

struct value value_by_location(const struct value_frame *frame, struct expression location,
                               struct type *type)
{
    struct location_run run = start_run(frame, location);
    struct evaluator evaluator;

    run.size = type->size;
    if (!run_expression(&run, &evaluator, location.code))
        return value_missing(type, frame->reader->reason);
    if (!run.contents && run.place == IN_MEMORY && evaluator.count)
        return value_at(type, evaluator_pop(&evaluator).bits);

    if (!run.contents)
        end_piece(&evaluator, 8 * type->size, 0);
    return (struct value){type, run.contents};
}
