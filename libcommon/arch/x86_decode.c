/* From the opcode maps in volume 2 of Intel's manual. */
#include "arch/x86_decode.h"

#include "base/memory.h"

/*
 * What follows each opcode. A capital letter has a ModRM byte first.
 *   .  nothing     b  one byte     w  two bytes     z  two or four     v  two, four or eight
 *   a  an address  M  ModRM alone  G  an immediate only for `test`     p  a prefix    x  refused
 */
/* clang-format off */
static const char one_byte_forms[] =
    "MMMMbzxxMMMMbzxx" "MMMMbzxxMMMMbzxx" "MMMMbzp.MMMMbzp." "MMMMbzp.MMMMbzp."
    "................" "................" "xxxMppppzZbB...." "bbbbbbbbbbbbbbbb"
    "BZBBMMMMMMMMMMMM" "..........x....." "aaaa....bz......" "bbbbbbbbvvvvvvvv"
    "BBw.xxBZx.xx.b.x" "MMMMbbx.MMMMMMMM" "bbbbbbbbzzxb...." "p.pp..GG......MM";

static const char two_byte_forms[] =
    "MMMMx.....x.xM.B" "MMMMMMMMMMMMMMMM" "MMMMxxxxMMMMMMMM" "......x.xxxxxxxx"
    "MMMMMMMMMMMMMMMM" "MMMMMMMMMMMMMMMM" "MMMMMMMMMMMMMMMM" "BBBBMMM.MMMMMMMM"
    "zzzzzzzzzzzzzzzz" "MMMMMMMMMMMMMMMM" "xx.MBMxxxx.MBMMM" "MMMMMMMMMMBMMMMM"
    "MMBMBBBM........" "MMMMMMMMMMMMMMMM" "MMMMMMMMMMMMMMMM" "MMMMMMMMMMMMMMMM";
/* clang-format on */

enum { REX_B = 1, REX_X = 2, REX_R = 4, REX_W = 8 };

static int64_t read_signed(struct cursor *cursor, size_t size)
{
    return size ? sign_extend(cursor_uint(cursor, size), 8 * (unsigned)size) : 0;
}

/* `first` has been read. Returns the opcode's map. */
static unsigned read_escape(struct cursor *cursor, uint8_t first, bool is_64)
{
    uint8_t next = cursor_left(cursor) ? cursor->bytes.data[cursor->position] : 0;

    if (first == 0x0f) {
        cursor_skip(cursor, next == 0x38 || next == 0x3a);
        return next == 0x38 ? 2 : next == 0x3a ? 3 : 1;
    }

    /* VEX and EVEX. In 32-bit code, these bytes have older meanings too. */
    if ((first != 0xc5 && first != 0xc4 && first != 0x62) || (!is_64 && next < 0xc0))
        return 0;

    cursor_skip(cursor, first == 0xc5 ? 1 : first == 0xc4 ? 2 : 3);
    return first == 0xc5 ? 1 : MAX_OF(next & 7U, 1U);
}

static void read_modrm(struct cursor *cursor, uint8_t rex, struct x86_instruction *instruction)
{
    uint8_t modrm = cursor_u8(cursor);
    unsigned mode = modrm >> 6;
    uint8_t base = modrm & 7;
    bool has_sib = base == X86_SP;
    bool has_index = false;

    instruction->reg = (modrm >> 3 & 7) | (rex & REX_R ? 8 : 0);
    if (mode == 3) {
        instruction->rm = base | instruction->rex_b;
        return;
    }

    instruction->memory.index = X86_NO_REGISTER;
    if (has_sib) {
        uint8_t sib = cursor_u8(cursor);

        base = sib & 7;
        has_index = (sib >> 3 & 7) != X86_SP || rex & REX_X;
        instruction->memory.shift = sib >> 6;
        if (has_index)
            instruction->memory.index = (sib >> 3 & 7) | (rex & REX_X ? 8 : 0);
    }

    bool has_base = mode != 0 || base != X86_BP;

    instruction->displacement = read_signed(cursor, mode == 1 ? 1 : mode == 2 || !has_base ? 4 : 0);
    if (has_base && !has_index)
        instruction->base = base | instruction->rex_b;

    instruction->memory.is_there = true;
    instruction->memory.is_pc_relative = !has_base && !has_sib;
    instruction->memory.base = has_base ? base | instruction->rex_b : X86_NO_REGISTER;
}

bool x86_decode(struct span code, bool is_64, struct x86_instruction *instruction)
{
    struct cursor cursor =
        cursor_over(span_part(code, 0, MIN_OF(code.size, X86_LONGEST_INSTRUCTION)), false);
    bool has_short_operand = false;
    bool has_short_address = false;
    bool has_segment = false;
    uint8_t rex = 0;
    uint8_t byte = cursor_u8(&cursor);

    for (; one_byte_forms[byte] == 'p' || (is_64 && byte >> 4 == 4); byte = cursor_u8(&cursor)) {
        rex = byte >> 4 == 4 ? byte : 0;
        has_short_operand |= byte == 0x66;
        has_short_address |= byte == 0x67;
        has_segment |= byte == 0x64 || byte == 0x65;
    }

    /* The longer VEX prefix and EVEX hold REX's bits inverted. */
    bool is_evex = byte == 0x62;

    if (is_64 && (byte == 0xc4 || is_evex) && cursor_left(&cursor))
        rex = ~cursor.bytes.data[cursor.position] >> 5 & (REX_X | REX_B);

    unsigned map = read_escape(&cursor, byte, is_64);

    byte = map ? cursor_u8(&cursor) : byte;
    *instruction = (struct x86_instruction){0,
                                            (uint16_t)(map << 8 | byte),
                                            rex & REX_B ? 8 : 0,
                                            X86_NO_REGISTER,
                                            X86_NO_REGISTER,
                                            X86_NO_REGISTER};

    int form = map == 0   ? one_byte_forms[byte]
               : map == 1 ? two_byte_forms[byte]
               : map == 3 ? 'B'
                          : 'M';
    size_t operand_size = has_short_operand && !(rex & REX_W) ? 2 : 4;
    size_t size = 0;

    if (form >= 'A' && form <= 'Z')
        read_modrm(&cursor, rex, instruction);
    if (form == 'G' && (instruction->reg & 7) < 2)
        form = byte & 1 ? 'Z' : 'B';

    if (form == 'b' || form == 'B')
        size = 1;
    else if (form == 'w')
        size = 2;
    else if (form == 'z' || form == 'Z' || form == 'v')
        size = form == 'v' && rex & REX_W ? 8 : operand_size;
    else if (form == 'a')
        size = is_64 && !has_short_address ? 8 : 4;

    instruction->immediate = read_signed(&cursor, size);
    instruction->operand_size = rex & REX_W ? 8 : (uint8_t)operand_size;
    instruction->memory.is_pc_relative &= is_64;
    instruction->memory.is_unusual =
        has_segment || has_short_address || (is_evex && instruction->displacement);
    instruction->size = (uint8_t)cursor.position;
    return form != 'x' && !cursor.failed && (is_64 || !has_short_address);
}
