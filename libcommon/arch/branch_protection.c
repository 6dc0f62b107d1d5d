#include "arch/branch_protection.h"

#include "arch/elf_names.h"
#include "arch/x86_decode.h"

#define X86_FEATURES 0xc0000002
#define AARCH64_FEATURES 0xc0000000

#define X86_ENDBR64 0xfa1e0ff3
#define X86_ENDBR32 0xfb1e0ff3
#define AARCH64_BTI_C 0xd503245f
#define AARCH64_BTI_JC 0xd50324df
#define AARCH64_PACIASP 0xd503233f
#define AARCH64_PACIBSP 0xd503237f

const struct protection_facts *protection_facts(enum protection protection)
{
    static const struct protection_facts facts[PROTECTION_COUNT] = {
        [PROTECTION_IBT] = {"ibt", "-fcf-protection", X86_FEATURES, 1, "endbr", true},
        [PROTECTION_SHSTK] = {"shstk", "-fcf-protection", X86_FEATURES, 2},
        [PROTECTION_BTI] = {"bti", "-mbranch-protection=standard", AARCH64_FEATURES, 1, "bti"},
        [PROTECTION_PAC] = {"pac", "-mbranch-protection=standard", AARCH64_FEATURES, 2},
        [PROTECTION_GCS] = {"gcs", "-mbranch-protection=standard (gcc 15, clang 18)",
                            AARCH64_FEATURES, 4},
    };

    return &facts[protection];
}

unsigned protections_of_machine(uint16_t machine)
{
    if (machine == EM_X86_64 || machine == EM_386)
        return 1U << PROTECTION_IBT | 1U << PROTECTION_SHSTK;
    return machine == EM_AARCH64
               ? 1U << PROTECTION_BTI | 1U << PROTECTION_PAC | 1U << PROTECTION_GCS
               : 0;
}

bool starts_with_landing_pad(uint16_t machine, struct span code)
{
    /* AArch64 instructions are little-endian even where data is not. */
    struct cursor cursor = cursor_over(code, false);
    uint32_t word = cursor_u32(&cursor);

    if (machine == EM_AARCH64)
        return word == AARCH64_BTI_C || word == AARCH64_BTI_JC || word == AARCH64_PACIASP ||
               word == AARCH64_PACIBSP;
    return word == (machine == EM_386 ? X86_ENDBR32 : X86_ENDBR64);
}

bool is_relative_relocation(uint16_t machine, uint32_t type)
{
    if (machine == EM_AARCH64)
        return type == R_AARCH64_RELATIVE || type == R_AARCH64_IRELATIVE;
    if (machine == EM_386)
        return type == R_386_RELATIVE || type == R_386_IRELATIVE;
    return type == R_X86_64_RELATIVE || type == R_X86_64_IRELATIVE;
}

static void scan_x86(const struct code_scan *scan, struct span code, uint64_t vaddr)
{
    bool is_64 = scan->machine == EM_X86_64;
    struct x86_instruction x86;

    for (size_t at = 0; at + 5 <= code.size; at++) {
        uint8_t opcode = code.data[at];
        uint8_t modrm = code.data[at + 1];

        /* lea f(%rip), or lea f@GOTOFF(%ebx) */
        bool is_lea =
            opcode == 0x8d && (is_64 ? (modrm & 0xc7) == 0x05 : modrm >> 6 == 2 && !scan->is_fixed);

        /* mov $f, operand; mov $f, register; push $f */
        bool has_immediate = scan->is_fixed && ((opcode == 0xc7 && (modrm & 0x38) == 0) ||
                                                (opcode & 0xf8) == 0xb8 || opcode == 0x68);

        if (!(is_lea || has_immediate) || !x86_decode(span_from(code, at), is_64, &x86))
            continue;

        uint64_t base = is_64 ? vaddr + at + x86.size : scan->got;
        uint64_t target = is_lea ? base + (uint64_t)x86.displacement : (uint64_t)x86.immediate;

        scan->visit(scan->context, is_64 ? target : (uint32_t)target);
    }
}

/* An address is one adr, or an adrp for its page and later an add to that register. */
static void scan_aarch64(const struct code_scan *scan, struct span code, uint64_t vaddr)
{
    struct cursor cursor = cursor_over(code, false);
    uint64_t pages[32] = {0};
    uint32_t holds_page = 0; /* a bit for each register */

    for (; cursor_left(&cursor) >= 4; vaddr += 4) {
        uint32_t word = cursor_u32(&cursor);
        uint64_t distance =
            (uint64_t)sign_extend((word >> 5 & 0x7ffff) << 2 | (word >> 29 & 3), 21);
        unsigned target = word & 31;
        unsigned source = word >> 5 & 31;

        if ((word & 0x9f000000) == 0x10000000) {
            scan->visit(scan->context, vaddr + distance);
        } else if ((word & 0x9f000000) == 0x90000000) {
            pages[target] = (vaddr & ~UINT64_C(0xfff)) + (distance << 12);
            holds_page |= 1U << target;
            continue;
        } else if ((word & 0xffc00000) == 0x91000000 && holds_page >> source & 1) {
            scan->visit(scan->context, pages[source] + (word >> 10 & 0xfff));
        }

        /* Arithmetic and loads overwrite the register; stores and branches do not. */
        if ((word & 0x1c000000) == 0x10000000 || (word & 0x0e000000) == 0x0a000000 ||
            (word & 0x0e400000) == 0x08400000)
            holds_page &= ~(1U << target);
    }
}

void scan_code_for_addresses(const struct code_scan *scan, struct span code, uint64_t vaddr)
{
    if (scan->machine == EM_AARCH64)
        scan_aarch64(scan, code, vaddr);
    else
        scan_x86(scan, code, vaddr);
}
