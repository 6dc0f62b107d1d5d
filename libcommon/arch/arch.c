#include "arch/arch.h"

#include <elf.h>
#include <fnmatch.h>

#include "base/memory.h"

const struct arch *arch_for_machine(uint16_t machine)
{
    static const struct arch *const known[] = {
        &arch_x86_64, &arch_i386, &arch_aarch64, &arch_arm, &arch_riscv, &arch_s390, &arch_ppc64,
    };

    for (size_t i = 0; i < COUNT_OF(known); i++) {
        if (known[i]->machine == machine)
            return known[i];
    }
    return arch_among_others(machine);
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
    if (arch == &arch_x86_64)
        return &arch_i386;
    if (arch == &arch_aarch64)
        return &arch_arm;
    return arch == &arch_ppc64 ? arch_for_machine(EM_PPC) : arch;
}
