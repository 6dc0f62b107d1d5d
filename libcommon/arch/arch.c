#include "arch/arch.h"

#include <fnmatch.h>

#include "arch/elf_names.h"
#include "arch/plt_decoder.h"
#include "base/memory.h"

static const struct arch known[] = {
    {"x86-64", &unwind_x86_64, &plt_decoder_x86_64, EM_X86_64},
    {"i386", &unwind_i386, &plt_decoder_i386, EM_386},
    {"AArch64", &unwind_aarch64, &plt_decoder_aarch64, EM_AARCH64, .mapping_symbols = true},
    {"ARM", &unwind_arm, &plt_decoder_arm, EM_ARM, .thumb_bit = true, .mapping_symbols = true},
    {"RISC-V", &unwind_riscv, &plt_decoder_riscv, EM_RISCV, .mapping_symbols = true},
    {"s390", &unwind_s390, &plt_decoder_s390, EM_S390},
    {"ppc64", &unwind_ppc64, &plt_decoder_ppc64, EM_PPC64},
};

static const struct {
    uint16_t machine;
    struct arch arch;
} others[] = {
    {EM_MIPS, {"MIPS"}},   {EM_LOONGARCH, {"LoongArch"}}, {EM_PPC, {"PowerPC"}},
    {EM_SPARC, {"SPARC"}}, {EM_SPARC32PLUS, {"SPARC"}},   {EM_SPARCV9, {"SPARC"}},
    {EM_ALPHA, {"Alpha"}}, {EM_PARISC, {"PA-RISC"}},      {EM_IA_64, {"IA-64"}},
    {EM_68K, {"m68k"}},    {EM_SH, {"SuperH"}},           {EM_ARCV2, {"ARC"}},
    {EM_BPF, {"BPF"}},
};

const struct arch *arch_for_machine(uint16_t machine)
{
    static const struct arch unknown = {"an unknown architecture"};

    for (size_t i = 0; i < COUNT_OF(known); i++) {
        if (known[i].machine == machine)
            return &known[i];
    }
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        if (others[i].machine == machine)
            return &others[i].arch;
    }
    return &unknown;
}

const struct arch *arch_for_uname(const char *name, bool *is_64)
{
    static const struct {
        const char *pattern;
        uint16_t machine;
        bool is_64;
    } names[] = {
        {"x86_64", EM_X86_64, true}, {"i?86", EM_386, false},    {"aarch64*", EM_AARCH64, true},
        {"arm64", EM_AARCH64, true}, {"arm*", EM_ARM, false},    {"riscv64", EM_RISCV, true},
        {"s390x", EM_S390, true},    {"ppc64*", EM_PPC64, true}, {"*", EM_NONE, true},
    };
    size_t i = 0;

    while (i + 1 < COUNT_OF(names) && fnmatch(names[i].pattern, name, 0) != 0)
        i++;

    *is_64 = names[i].is_64;
    return arch_for_machine(names[i].machine);
}

const struct arch *arch_of_32_bit_processes(const struct arch *arch)
{
    if (arch->machine == EM_X86_64)
        return arch_for_machine(EM_386);
    if (arch->machine == EM_AARCH64)
        return arch_for_machine(EM_ARM);
    return arch->machine == EM_PPC64 ? arch_for_machine(EM_PPC) : arch;
}
