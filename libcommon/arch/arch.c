#include "arch/arch.h"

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
