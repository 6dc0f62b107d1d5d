#include "inspect/value_frame.h"

#include <dwarf.h>

#include "arch/call_site.h"
#include "debuginfo/cfi.h"
#include "inspect/value_float.h"
#include "module/rules.h"

#define NOT_SAVED "its register was not saved"

/* ARM numbers each of d0 to d15 twice: as itself, and as a pair of the older s0 to s31. */
#define ARM_S0 64
#define ARM_D0 256

bool frame_init(struct value_frame *frame, struct value_reader *reader, const struct stack *stack,
                size_t depth)
{
    *frame = (struct value_frame){reader, stack, depth, stack->frames.items[depth].code,
                                  .has_registers = stack->registers != NULL};
    frame->scopes = scopes_at(reader, &frame->code);
    frame->object = frame->scopes ? frame->scopes->object : NULL;
    return frame->scopes != NULL;
}

/* True for the innermost frame, and for one that a signal or an interrupt stopped. */
static bool was_interrupted(const struct stack *stack, size_t depth)
{
    return !stack->frames.items[depth].code.is_return_address;
}

/* General registers */

static bool survives_calls(const struct value_frame *frame, unsigned number)
{
    /* Go's functions preserve none. */
    if (frame->scopes && frame->scopes->unit->language == DW_LANG_Go)
        return number == frame->reader->arch->unwind->sp;
    return number == REGISTER_PC || frame->reader->abi->callee_saved >> number & 1 ||
           (number == REGISTER_EXTRA && frame->reader->arch->unwind->vector_length_note);
}

bool frame_preserves(const struct value_frame *frame, uint64_t column)
{
    const struct float_run *run = value_abi_float(frame->reader->abi, column);
    unsigned number = unwind_register(frame->reader->arch->unwind, column);

    return run ? run->saved_size : number != NO_REGISTER && survives_calls(frame, number);
}

bool frame_register(const struct value_frame *frame, uint64_t column, bool spares_scratch,
                    uint64_t *value)
{
    unsigned number = unwind_register(frame->reader->arch->unwind, column);

    if (!frame->has_registers)
        return reader_fail(frame->reader, OPTIMIZED_OUT);

    const struct registers *registers = &frame->stack->registers[frame->depth];

    if (!register_is_known(registers, number) || !(was_interrupted(frame->stack, frame->depth) ||
                                                   spares_scratch || survives_calls(frame, number)))
        return reader_fail(frame->reader,
                           frame->stack->thread.was_left_asleep
                               ? "the thread was not stopped, to spare its system call"
                               : NOT_SAVED);

    *value = registers->values[number];
    return true;
}

static bool find_row(const struct stack *stack, size_t depth, struct frame_row *row)
{
    const struct code_address *code = &stack->frames.items[depth].code;

    return code->module &&
           module_find_row(code->module, lookup_byte(code->vaddr, code->is_return_address), row);
}

/* The caller's sp tells it, unless the caller was found by a guess, or lies on another stack. */
static bool find_cfa(const struct value_reader *reader, const struct stack *stack, size_t depth,
                     uint64_t *cfa)
{
    const struct registers *registers = &stack->registers[depth];
    const struct stack_frame *caller = &stack->frames.items[depth + 1];
    bool has_sp = depth + 1 < stack->frames.count && caller->sp && !caller->has_gap &&
                  caller->method != METHOD_SIGNAL;
    struct frame_row row;

    *cfa = has_sp ? caller->sp + reader->arch->unwind->cfa_above_sp : 0;
    if (has_sp && (caller->method == METHOD_EH_FRAME || caller->method == METHOD_DEBUG_FRAME))
        return true;

    if (!find_row(stack, depth, &row) || row.cfa.kind != RULE_IN_REGISTER ||
        !register_is_known(registers, row.cfa.base))
        return has_sp;

    *cfa = registers->values[row.cfa.base] + (uint64_t)row.cfa.offset;
    return true;
}

bool frame_cfa(const struct value_frame *frame, uint64_t *cfa)
{
    return (frame->has_registers && find_cfa(frame->reader, frame->stack, frame->depth, cfa)) ||
           reader_fail(frame->reader, "the address of its frame is not known");
}

/* Floating-point registers. The walker does not follow these, so each is sought on request. */

struct float_register {
    const struct float_run *run;
    uint64_t column;
    uint8_t bytes[LARGEST_REGISTER];
    size_t size;
};

static uint64_t offset_in_note(const struct float_register *wanted)
{
    return wanted->run->offset + (wanted->column - wanted->run->first) * wanted->run->stride;
}

static bool read_from_thread(const struct thread *thread, struct float_register *wanted)
{
    struct span bytes = span_part((struct span){thread->floats, thread->floats_size},
                                  offset_in_note(wanted), wanted->size);

    if (bytes.data)
        memcpy(wanted->bytes, bytes.data, bytes.size);
    return bytes.data != NULL;
}

/* `trampoline` is the frame that the handler returns to. */
static bool read_from_signal_frame(struct value_reader *reader,
                                   const struct stack_frame *trampoline,
                                   struct float_register *wanted)
{
    const struct value_abi *abi = reader->abi;
    uint8_t code[LONGEST_SIGRETURN];
    uint64_t magic;

    if (!abi->signal_floats || !trampoline->sp ||
        !space_read(reader->space, trampoline->code.address, code, sizeof code))
        return false;

    const struct sigreturn *form =
        find_sigreturn(reader->arch, reader->word_size == 8, (struct span){code, sizeof code});
    uint64_t note = form ? trampoline->sp + form->context_offset + abi->signal_floats : 0;

    if (!form || (abi->signal_floats_are_apart && !reader_read_number(reader, note, 8, &note)))
        return false;
    if (abi->signal_floats_magic &&
        (!reader_read_number(reader, note - 16, 4, &magic) || magic != abi->signal_floats_magic))
        return false;
    return reader_read(reader, note + offset_in_note(wanted), wanted->bytes, wanted->size);
}

/* `part` is where the register lies within what the rule saved. */
static bool find_float_rule(const struct value_reader *reader, const struct frame_row *row,
                            uint64_t column, struct rule *rule, uint64_t *part)
{
    *part = 0;
    if ((row->source != RULES_EH_FRAME && row->source != RULES_DEBUG_FRAME) ||
        !cfi_find_rule(row->cfi, row->cfi_vaddr, column, rule))
        return false;
    if (rule->kind != RULE_SAME || reader->arch->machine != EM_ARM)
        return true;

    bool is_double = column >= ARM_D0;

    *part = is_double ? 0 : 4 * (column % 2);
    return cfi_find_rule(
        row->cfi, row->cfi_vaddr,
        is_double ? ARM_S0 + 2 * (column - ARM_D0) : ARM_D0 + (column - ARM_S0) / 2, rule);
}

/* Goes inward, to the first function that saved it, or to where the machine's state was kept. */
static bool read_float(const struct value_frame *frame, bool spares_scratch,
                       struct float_register *wanted)
{
    struct value_reader *reader = frame->reader;
    const struct stack *stack = frame->stack;
    size_t depth = frame->depth;
    struct frame_row row;
    struct rule rule;
    uint64_t part;
    uint64_t cfa;

    for (; depth && !was_interrupted(stack, depth); depth--) {
        if ((!wanted->run->saved_size && !spares_scratch) || stack->frames.items[depth].has_gap ||
            !find_row(stack, depth - 1, &row) ||
            !find_float_rule(reader, &row, wanted->column, &rule, &part))
            return false;
        if (rule.kind == RULE_SAME)
            continue;

        wanted->size = wanted->run->saved_size;
        return rule.kind == RULE_AT_OFFSET && wanted->size &&
               find_cfa(reader, stack, depth - 1, &cfa) &&
               reader_read(reader, cfa + (uint64_t)rule.offset + part, wanted->bytes, wanted->size);
    }

    return depth ? read_from_signal_frame(reader, &stack->frames.items[depth - 1], wanted)
                 : read_from_thread(&stack->thread, wanted);
}

static void take_float(const struct value_reader *reader, const struct float_register *from,
                       uint8_t *bytes, size_t size)
{
    enum float_storage storage = from->run->storage;
    bool is_at_end = storage == FLOAT_IN_LOW_BYTES && reader->big_endian;

    if ((storage == FLOAT_AS_DOUBLE && size == 4) ||
        (storage == FLOAT_AS_EXTENDED && (size == 4 || size == 8)))
        float_narrow(reader, (struct span){from->bytes, from->size}, bytes, size);
    else
        memcpy(bytes, from->bytes + (is_at_end ? from->size - size : 0), size);
}

bool frame_register_bytes(const struct value_frame *frame, uint64_t column, bool spares_scratch,
                          uint8_t *bytes, size_t *size)
{
    struct value_reader *reader = frame->reader;
    struct float_register wanted = {value_abi_float(reader->abi, column), column};
    uint8_t general_size = reader->arch->unwind->register_size;
    uint64_t value;

    if (!wanted.run || !frame->has_registers) {
        *size = MIN_OF(*size, general_size ? general_size : reader->word_size);
        if (!frame_register(frame, column, spares_scratch, &value))
            return false;

        reader_encode(reader, value, bytes, *size);
        return true;
    }

    wanted.size = wanted.run->size;
    if (!read_float(frame, spares_scratch, &wanted))
        return reader_fail(reader, NOT_SAVED);

    *size = MIN_OF(*size, wanted.size);
    take_float(reader, &wanted, bytes, *size);
    return true;
}

/* Addresses */

bool frame_address_of(const struct value_frame *frame, uint64_t vaddr, uint64_t *address)
{
    const struct elf_layout *layout = module_layout(frame->code.module);
    const struct elf_section *per_cpu = layout_find_section(layout, ".data..percpu");
    uint64_t module_vaddr = vaddr + frame->object->study->shift;

    if (per_cpu && module_vaddr - per_cpu->vaddr < per_cpu->size)
        return reader_fail(frame->reader, "each CPU has its own");

    /* The linker gives 0 or -1 to what it discarded. */
    return (vaddr && vaddr != UINT64_MAX && vaddr != UINT32_MAX &&
            address_beside(frame->reader->space, &frame->code, module_vaddr, address)) ||
           reader_fail(frame->reader, OPTIMIZED_OUT);
}

/* Prologues */

static bool same_position(struct module *module, uint64_t a, uint64_t b)
{
    AUTO_RESOLUTION struct resolution at_a = {0};
    AUTO_RESOLUTION struct resolution at_b = {0};
    struct error ignored;

    return module_symbolize(module, a, &at_a, &ignored) && at_a.frame_count == 1 &&
           module_symbolize(module, b, &at_b, &ignored) && at_b.frame_count == 1 &&
           at_a.frames->line == at_b.frames->line && at_a.frames->column == at_b.frames->column;
}

/* A prologue has the position of the function's opening brace. A macro's function has only one. */
bool frame_is_in_prologue(const struct value_frame *frame)
{
    struct module *module = frame->code.module;
    struct index_symbol symbol;
    struct error ignored;

    return frame->has_registers && was_interrupted(frame->stack, frame->depth) &&
           module_symbol_at(module, frame->code.vaddr, &symbol, &ignored) && symbol.size &&
           !text_contains(symbol.name, ".cold") &&
           same_position(module, symbol.vaddr, frame->code.vaddr) &&
           !same_position(module, symbol.vaddr, symbol.vaddr + symbol.size - 1);
}
