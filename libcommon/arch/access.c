/* From each architecture's manual. */
#include "arch/access.h"

#include <elf.h>

#include "arch/x86_decode.h"
#include "base/memory.h"

static uint32_t bits(uint32_t word, unsigned high, unsigned low)
{
    return word >> low & (UINT32_MAX >> (31 - high + low));
}

static void add_address(struct access *access, const struct access_site *site, unsigned base,
                        uint64_t index, int64_t displacement)
{
    bool has_base = base != NO_REGISTER;
    uint64_t value = has_base ? site->registers->values[base] : 0;
    uint64_t address = value + index + (uint64_t)displacement;

    if (has_base && !register_is_known(site->registers, base))
        return;

    if (access->address_count == 0)
        access->has_null_base = has_base && !value && !index;
    access->addresses[access->address_count++] = site->is_64 ? address : (uint32_t)address;
}

/* x86 */

/* The DWARF number of a register that an instruction names. */
static unsigned x86_dwarf_register(bool is_64, unsigned number)
{
    static const uint8_t first_eight[] = {0, 2, 1, 3, 7, 6, 4, 5};

    return is_64 && number < COUNT_OF(first_eight) ? first_eight[number] : number;
}

enum { X86_SI = 6, X86_DI = 7 };

static enum instruction_kind x86_kind(const struct x86_instruction *x86)
{
    unsigned extension = x86->reg & 7;

    switch (x86->opcode) {
    case 0xf6:
    case 0xf7:
        return extension >= 6 ? INSTRUCTION_DIVIDE : INSTRUCTION_OTHER;
    case 0xff:
        return extension == 2 || extension == 4 ? INSTRUCTION_JUMP : INSTRUCTION_OTHER;
    case 0xc2:
    case 0xc3:
        return INSTRUCTION_RETURN;
    case 0xf4:
        return INSTRUCTION_HALT;
    case 0x10b: /* ud2 */
    case 0x1b9: /* ud1 */
        return INSTRUCTION_TRAP;
    default:
        return INSTRUCTION_OTHER;
    }
}

static void x86_access(struct access *access, const struct access_site *site)
{
    bool is_64 = site->arch->machine == EM_X86_64;
    const uint64_t *values = site->registers->values;
    unsigned sp = x86_dwarf_register(is_64, X86_SP);
    struct x86_instruction x86;

    if (!x86_decode(site->code, is_64, &x86))
        return;

    unsigned opcode = x86.opcode;
    bool is_string = (opcode >= 0xa4 && opcode <= 0xa7) || (opcode >= 0xaa && opcode <= 0xaf);
    bool only_computes = opcode == 0x8d || (opcode >= 0x118 && opcode <= 0x11f);

    access->kind = x86_kind(&x86);
    access->operand_size = opcode == 0xf6 ? 1 : x86.operand_size;
    if (access->kind == INSTRUCTION_JUMP || access->kind == INSTRUCTION_RETURN)
        access->operand_size = is_64 ? 8 : 4;

    /* Without REX, the byte registers from 4 on are others. */
    access->has_operand = x86.rm != X86_NO_REGISTER && (opcode != 0xf6 || x86.rm < 4);
    if (access->has_operand)
        access->operand = values[x86_dwarf_register(is_64, x86.rm)] &
                          UINT64_MAX >> (64 - 8 * access->operand_size);

    if (x86.memory.is_there && !x86.memory.is_unusual && !only_computes) {
        uint64_t index = x86.memory.index == X86_NO_REGISTER
                             ? 0
                             : values[x86_dwarf_register(is_64, x86.memory.index)];

        if (x86.memory.is_pc_relative)
            add_address(access, site, REGISTER_PC, x86.size, x86.displacement);
        else
            add_address(access, site, x86_dwarf_register(is_64, x86.memory.base),
                        index << x86.memory.shift, x86.displacement);
    }

    if (opcode >= 0xa0 && opcode <= 0xa3 && !x86.memory.is_unusual)
        add_address(access, site, NO_REGISTER, 0, x86.immediate);
    if (is_string && (opcode <= 0xa7 || (opcode | 1) == 0xad))
        add_address(access, site, x86_dwarf_register(is_64, X86_SI), 0, 0);
    if (is_string && (opcode | 1) != 0xad)
        add_address(access, site, x86_dwarf_register(is_64, X86_DI), 0, 0);

    if (access->kind == INSTRUCTION_RETURN)
        add_address(access, site, sp, 0, 0);
    if ((opcode >= 0x50 && opcode <= 0x57) || opcode == 0x68 || opcode == 0x6a || opcode == 0xe8 ||
        (opcode == 0xff && ((x86.reg & 7) == 2 || (x86.reg & 7) == 6)))
        add_address(access, site, sp, 0, is_64 ? -8 : -4);

    bool is_jump = (opcode >= 0x70 && opcode <= 0x7f) || opcode >> 4 == 0x18 || opcode == 0xe9 ||
                   opcode == 0xeb || opcode == 0x90;

    access->reaches_no_memory =
        is_jump || only_computes || (x86.rm != X86_NO_REGISTER && !access->address_count);
}

/* AArch64 */

static uint64_t aarch64_index(uint32_t word, unsigned scale, const struct registers *registers)
{
    uint64_t index = bits(word, 20, 16) == 31 ? 0 : registers->values[bits(word, 20, 16)];

    if (!bits(word, 13, 13))
        index = bits(word, 15, 15) ? (uint64_t)sign_extend(index, 32) : (uint32_t)index;
    return index << (bits(word, 12, 12) ? scale : 0);
}

static void aarch64_access(struct access *access, const struct access_site *site, uint32_t word)
{
    unsigned base = bits(word, 9, 5);
    bool is_vector = bits(word, 26, 26);
    unsigned scale = is_vector && bits(word, 23, 23) ? 4 : bits(word, 31, 30);
    unsigned pair_scale = 2 + bits(word, 31, is_vector ? 30 : 31);

    if ((word & 0xffe0001f) == 0xd4200000) /* brk */
        access->kind = INSTRUCTION_TRAP;
    else if ((word & 0x3b000000) == 0x39000000) /* an unsigned offset */
        add_address(access, site, base, 0, (int64_t)bits(word, 21, 10) << scale);
    else if ((word & 0x3b200000) == 0x38000000) /* a signed one, unless it is added afterwards */
        add_address(access, site, base, 0,
                    bits(word, 11, 10) == 1 ? 0 : sign_extend(bits(word, 20, 12), 9));
    else if ((word & 0x3b200c00) == 0x38200800) /* a register */
        add_address(access, site, base, aarch64_index(word, scale, site->registers), 0);
    else if ((word & 0x3a000000) == 0x28000000) /* a pair */
        add_address(
            access, site, base, 0,
            bits(word, 24, 23) == 1 ? 0 : sign_extend(bits(word, 21, 15), 7) * (1 << pair_scale));
    else if ((word & 0x3b200c00) == 0x38200000 || (word & 0x3f000000) == 0x08000000 ||
             (word & 0xbe000000) == 0x0c000000) /* atomic, exclusive, and of several vectors */
        add_address(access, site, base, 0, 0);
}

/* ARM */

enum { ARM_SP = 13, ARM_PC = 15 };

static void add_arm_address(struct access *access, const struct access_site *site, unsigned base,
                            uint64_t offset, bool is_before, bool is_up)
{
    if (base != ARM_PC)
        add_address(access, site, base, 0,
                    !is_before ? 0
                    : is_up    ? (int64_t)offset
                               : -(int64_t)offset);
}

static void arm_access(struct access *access, const struct access_site *site, uint32_t word)
{
    uint64_t index = site->registers->values[bits(word, 3, 0)];
    unsigned form = bits(word, 27, 25);
    uint64_t offset;

    if ((word & 0xfff000f0) == 0xe7f000f0) /* udf */
        access->kind = INSTRUCTION_TRAP;

    if (form == 2)
        offset = bits(word, 11, 0);
    else if (form == 3 && bits(word, 6, 4) == 0)
        offset = index << bits(word, 11, 7);
    else if (form == 4) /* several registers */
        offset = bits(word, 23, 23) ? 4 : 4 * (uint64_t)__builtin_popcount(bits(word, 15, 0));
    else if (form == 0 && (word & 0x90) == 0x90 && bits(word, 6, 5)) /* halves and doubles */
        offset = bits(word, 22, 22) ? bits(word, 11, 8) << 4 | bits(word, 3, 0) : index;
    else
        return;

    if (bits(word, 31, 28) != 15)
        add_arm_address(access, site, bits(word, 19, 16), offset, bits(word, 24, 24),
                        bits(word, 23, 23));
}

static void thumb_access(struct access *access, const struct access_site *site, uint32_t first,
                         uint32_t second)
{
    static const uint8_t scales[] = {2, 0, 1}; /* of words, bytes and halves */
    const uint64_t *values = site->registers->values;
    unsigned form = first >> 12;
    unsigned wide_base = bits(first, 3, 0);

    if (first >> 8 == 0xde) /* udf */
        access->kind = INSTRUCTION_TRAP;
    else if (form == 5)
        add_address(access, site, bits(first, 5, 3), values[bits(first, 8, 6)], 0);
    else if (form >= 6 && form <= 8)
        add_address(access, site, bits(first, 5, 3), 0, bits(first, 10, 6) << scales[form - 6]);
    else if (form == 9)
        add_address(access, site, ARM_SP, 0, bits(first, 7, 0) << 2);
    else if (first >> 9 == 0x5a) /* push */
        add_address(access, site, ARM_SP, 0, -4 * (int64_t)__builtin_popcount(bits(first, 8, 0)));
    else if (first == 0xe92d) /* push.w */
        add_address(access, site, ARM_SP, 0, -4 * (int64_t)__builtin_popcount(second));
    else if ((first & 0xfe40) == 0xe840 && first & 0x120) /* doubles */
        add_arm_address(access, site, wide_base, bits(second, 7, 0) << 2, bits(first, 8, 8),
                        bits(first, 7, 7));
    else if (first >> 9 == 0x7c && (first & 0x110) != 0x100) {
        if (bits(first, 7, 7))
            add_arm_address(access, site, wide_base, bits(second, 11, 0), true, true);
        else if (bits(second, 11, 11))
            add_arm_address(access, site, wide_base, bits(second, 7, 0), bits(second, 10, 10),
                            bits(second, 9, 9));
        else
            add_arm_address(access, site, wide_base,
                            values[bits(second, 3, 0)] << bits(second, 5, 4), true, true);
    }
}

/* RISC-V */

enum { RISCV_SP = 2 };

/* Register 0 reads as 0, and no core stores it. */
static void riscv_access(struct access *access, const struct access_site *site, uint32_t word)
{
    unsigned base = bits(word, 19, 15) ? bits(word, 19, 15) : NO_REGISTER;
    unsigned function = bits(word, 15, 13);
    bool is_word = (function & 3) == 2;

    if (word == 0x00100073 || (uint16_t)word == 0x9002) /* ebreak */
        access->kind = INSTRUCTION_TRAP;
    else if ((word & 0x7b) == 0x03) /* loads */
        add_address(access, site, base, 0, sign_extend(word >> 20, 12));
    else if ((word & 0x7b) == 0x23) /* stores */
        add_address(access, site, base, 0,
                    sign_extend(bits(word, 31, 25) << 5 | bits(word, 11, 7), 12));
    else if ((word & 0x7f) == 0x2f) /* atomics */
        add_address(access, site, base, 0, 0);
    else if ((word & 3) == 0 && function & 3) /* compressed */
        add_address(
            access, site, 8 + bits(word, 9, 7), 0,
            bits(word, 12, 10) << 3 |
                (is_word ? bits(word, 6, 6) << 2 | bits(word, 5, 5) << 6 : bits(word, 6, 5) << 6));
    else if ((word & 3) == 2 && function > 4) /* compressed stores to the stack */
        add_address(access, site, RISCV_SP, 0,
                    is_word ? bits(word, 12, 9) << 2 | bits(word, 8, 7) << 6
                            : bits(word, 12, 10) << 3 | bits(word, 9, 7) << 6);
}

/* ppc64 and s390x, where register 0 as a base means none */

static void ppc64_access(struct access *access, const struct access_site *site, uint32_t word)
{
    unsigned opcode = word >> 26;
    unsigned base = bits(word, 20, 16) ? bits(word, 20, 16) : NO_REGISTER;
    unsigned family = bits(word, 5, 1);

    if (word == 0x7fe00008) /* trap */
        access->kind = INSTRUCTION_TRAP;
    else if (opcode >= 32 && opcode <= 55)
        add_address(access, site, base, 0, sign_extend(word, 16));
    else if (opcode == 58 || opcode == 62)
        add_address(access, site, base, 0, sign_extend(word & ~3U, 16));
    else if (opcode == 31 && (family == 7 || family == 12 || family == 21 || family == 23))
        add_address(access, site, base, site->registers->values[bits(word, 15, 11)], 0);
}

static void s390_access(struct access *access, const struct access_site *site, uint32_t word,
                        uint32_t rest)
{
    unsigned opcode = word >> 24;
    unsigned last = bits(rest, 7, 0);
    unsigned base = bits(word, 15, 12) ? bits(word, 15, 12) : NO_REGISTER;
    uint64_t index = bits(word, 19, 16) ? site->registers->values[bits(word, 19, 16)] : 0;
    int64_t displacement = bits(word, 11, 0);
    int64_t long_displacement = sign_extend(bits(rest, 15, 8) << 12 | bits(word, 11, 0), 20);
    bool has_two = opcode == 0xd2 || opcode == 0xd5 || opcode == 0xd7; /* mvc, clc and xc */

    if (opcode >= 0x40 && opcode <= 0x7f && opcode != 0x41 && opcode != 0x4d &&
        (opcode < 0x44 || opcode > 0x47)) /* RX, but for la and the branches */
        add_address(access, site, base, index, displacement);
    else if (opcode == 0xe3 && last != 0x71) /* RXY, but for lay */
        add_address(access, site, base, index, long_displacement);
    else if (opcode == 0xeb && (last == 0x04 || last == 0x24 || last == 0x52)) /* lmg, stmg, mviy */
        add_address(access, site, base, 0, long_displacement);
    else if (opcode == 0xe5 || has_two || (opcode >= 0x90 && opcode <= 0x98))
        add_address(access, site, base, 0, displacement);

    if (has_two && bits(rest, 15, 12))
        add_address(access, site, bits(rest, 15, 12), 0, bits(rest, 11, 0));
}

struct access instruction_access(const struct access_site *site)
{
    uint16_t machine = site->arch->machine;
    struct cursor code =
        cursor_over(site->code, site->big_endian && (machine == EM_PPC64 || machine == EM_S390));
    struct access access = {0};

    if (machine == EM_X86_64 || machine == EM_386) {
        x86_access(&access, site);
        return access;
    }

    uint32_t word = cursor_u32(&code);

    if (code.failed)
        return access;

    if (machine == EM_AARCH64)
        aarch64_access(&access, site, word);
    else if (machine == EM_ARM && site->is_thumb)
        thumb_access(&access, site, word & 0xffff, word >> 16);
    else if (machine == EM_ARM)
        arm_access(&access, site, word);
    else if (machine == EM_RISCV)
        riscv_access(&access, site, word);
    else if (machine == EM_PPC64)
        ppc64_access(&access, site, word);
    else if (machine == EM_S390)
        s390_access(&access, site, word, cursor_u16(&code));
    return access;
}
