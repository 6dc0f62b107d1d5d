/* As Arm's "Exception Handling ABI for the Arm Architecture" has it. */
#include "debuginfo/exidx.h"

#define ENTRY_SIZE 8
#define CANNOT_UNWIND 1
#define COMPACT_MODEL 0x80000000U
#define FINISH 0xb0

enum { SP = 13, LR = 14, PC = 15 };

static uint32_t word_at(const struct exidx *exidx, struct frame_table table, uint64_t vaddr)
{
    struct cursor cursor =
        cursor_over(span_from(table.bytes, vaddr - table.vaddr), exidx->target.big_endian);

    return cursor_u32(&cursor);
}

/* Where the 31-bit distance at `vaddr` leads. */
static uint64_t follow(const struct exidx *exidx, uint64_t vaddr)
{
    return (uint32_t)(vaddr + (uint64_t)sign_extend(word_at(exidx, exidx->index, vaddr), 31));
}

static size_t entry_count(const struct exidx *exidx)
{
    return exidx->index.bytes.size / ENTRY_SIZE;
}

static uint64_t entry_vaddr(const struct exidx *exidx, size_t number)
{
    return exidx->index.vaddr + number * ENTRY_SIZE;
}

static uint64_t function_start(const struct exidx *exidx, size_t number)
{
    return number < entry_count(exidx) ? follow(exidx, entry_vaddr(exidx, number)) & ~UINT64_C(1)
                                       : exidx->code_end;
}

/* The instructions are bytes, packed into words from the top down. */
struct program {
    const struct exidx *exidx;
    uint32_t word;
    unsigned bytes_left, words_left;
    uint64_t vaddr; /* of `word`, in the extra table */
};

static bool open_program(const struct exidx *exidx, size_t number, struct program *program)
{
    uint64_t place = entry_vaddr(exidx, number) + 4;

    *program = (struct program){exidx, word_at(exidx, exidx->index, place), 3};
    if (program->word == CANNOT_UNWIND)
        return false;

    if (!(program->word & COMPACT_MODEL)) {
        program->vaddr = follow(exidx, place);
        if (!span_part(exidx->extra.bytes, program->vaddr - exidx->extra.vaddr, 8).data &&
            !(word_at(exidx, exidx->extra, program->vaddr) & COMPACT_MODEL))
            return false;
        program->word = word_at(exidx, exidx->extra, program->vaddr);
    }

    /* The personality routines of gcc and clang are followed by a count of words, and the same. */
    if (!(program->word & COMPACT_MODEL)) {
        program->vaddr += 4;
        program->word = word_at(exidx, exidx->extra, program->vaddr);
        program->words_left = program->word >> 24;
        return true;
    }

    unsigned personality = program->word >> 24 & 0xf;

    if (personality) {
        program->bytes_left = 2;
        program->words_left = program->word >> 16 & 0xff;
    }
    return personality <= 2;
}

static uint8_t next_byte(struct program *program)
{
    if (!program->bytes_left && program->words_left) {
        program->vaddr += 4;
        program->word = word_at(program->exidx, program->exidx->extra, program->vaddr);
        program->bytes_left = 4;
        program->words_left--;
    }
    return program->bytes_left ? (uint8_t)(program->word >> 8 * --program->bytes_left) : FINISH;
}

/* While it runs, the CFA is the virtual sp, and the offsets count from that rule's register. */
static void pop(struct frame_row *row, unsigned mask)
{
    for (unsigned number = 0; mask >> number; number++) {
        if (mask >> number & 1) {
            row->registers[number == PC ? REGISTER_PC : number] =
                rule_with_offset(RULE_AT_OFFSET, 0, row->cfa.offset);
            row->cfa.offset += 4;
        }
    }
}

static bool has_popped(const struct frame_row *row)
{
    for (size_t i = 0; i < REGISTER_COUNT; i++) {
        if (row->registers[i].kind != RULE_SAME)
            return true;
    }
    return false;
}

static uint32_t read_uleb128(struct program *program)
{
    uint32_t value = 0;
    uint8_t byte = 0x80;

    for (unsigned shift = 0; byte & 0x80 && shift < 28; shift += 7) {
        byte = next_byte(program);
        value |= (uint32_t)(byte & 0x7f) << shift;
    }
    return value;
}

/* How far an instruction that pops only coprocessor registers moves sp, or -1. */
static int coprocessor_size(struct program *program, uint8_t opcode)
{
    if (opcode == 0xb3)
        return 8 * ((next_byte(program) & 0xf) + 1) + 4;
    if (opcode == 0xc6 || opcode == 0xc8 || opcode == 0xc9)
        return 8 * ((next_byte(program) & 0xf) + 1);
    if (opcode == 0xc7)
        return 4 * __builtin_popcount(next_byte(program));
    if ((opcode & 0xf8) == 0xb8)
        return 8 * ((opcode & 7) + 1) + 4;
    return (opcode & 0xf8) == 0xc0 || (opcode & 0xf8) == 0xd0 ? 8 * ((opcode & 7) + 1) : -1;
}

static bool run_instruction(struct program *program, uint8_t opcode, struct frame_row *row)
{
    if (opcode < 0x80) {
        row->cfa.offset += (int64_t)(opcode & 0x40 ? -4 : 4) * ((opcode & 0x3f) + 1);
    } else if (opcode < 0x90) {
        unsigned mask = (opcode & 0xfU) << 12 | (unsigned)next_byte(program) << 4;

        pop(row, mask);
        return mask != 0;
    } else if (opcode < 0xa0) {
        row->cfa = rule_with_offset(RULE_IN_REGISTER, opcode & 0xf, 0);
        return row->cfa.base != SP && row->cfa.base != PC && !has_popped(row);
    } else if (opcode < 0xb0) {
        pop(row, ((2U << (opcode & 7)) - 1) << 4 | (opcode & 8 ? 1U << LR : 0));
    } else if (opcode == 0xb1) {
        pop(row, next_byte(program) & 0xfU);
    } else if (opcode == 0xb2) {
        row->cfa.offset += 0x204 + 4 * (int64_t)read_uleb128(program);
    } else {
        int size = coprocessor_size(program, opcode);

        row->cfa.offset += size;
        return size >= 0;
    }
    return true;
}

bool exidx_find_row(const struct exidx *exidx, uint64_t vaddr, struct frame_row *row)
{
    size_t number = 0;
    struct program program;

    for (size_t left = entry_count(exidx); left > 1; left -= left / 2)
        number += function_start(exidx, number + left / 2) <= vaddr ? left / 2 : 0;

    if (entry_count(exidx) == 0 || vaddr < function_start(exidx, number) ||
        vaddr >= function_start(exidx, number + 1) || !open_program(exidx, number, &program))
        return false;

    *row = (struct frame_row){
        .start = function_start(exidx, number),
        .end = function_start(exidx, number + 1),
        .function_start = function_start(exidx, number),
        .source = RULES_EXIDX,
        .cfa = rule_with_offset(RULE_IN_REGISTER, SP, 0),
    };

    for (uint8_t opcode; (opcode = next_byte(&program)) != FINISH;) {
        if (!run_instruction(&program, opcode, row))
            return false;
    }

    for (size_t i = 0; i < REGISTER_COUNT; i++)
        row->registers[i].offset -= row->cfa.offset;

    row->return_address = row->registers[REGISTER_PC].kind == RULE_SAME ? LR : REGISTER_PC;
    row->is_signal_frame =
        row->return_address == REGISTER_PC && row->registers[SP].kind != RULE_SAME;
    return true;
}

void exidx_visit(const struct exidx *exidx, range_visitor *visit, void *argument)
{
    struct program program;

    for (size_t i = 0; i < entry_count(exidx); i++) {
        if (function_start(exidx, i) < function_start(exidx, i + 1) &&
            open_program(exidx, i, &program))
            visit(argument, function_start(exidx, i), function_start(exidx, i + 1));
    }
}
