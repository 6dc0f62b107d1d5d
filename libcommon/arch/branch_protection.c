#include "arch/branch_protection.h"

#include <elf.h>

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
    /* i386 gives it the same number as x86-64. */
    return type == (machine == EM_AARCH64 ? R_AARCH64_RELATIVE : R_X86_64_RELATIVE);
}
