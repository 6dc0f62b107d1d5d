#include "kernel/entry_points.h"

#include "base/memory.h"

enum entry_point kernel_entry_point(struct text function)
{
    static const struct {
        const char *prefix;
        enum entry_point kind;
    } entries[] = {
        {"asm_sysvec_", ENTRY_INTERRUPT},
        {"asm_exc_", ENTRY_INTERRUPT},
        {"asm_common_interrupt", ENTRY_INTERRUPT},
        {"asm_spurious_interrupt", ENTRY_INTERRUPT},
        {"asm_fred_entrypoint_", ENTRY_INTERRUPT},
        {"el1h_64_", ENTRY_INTERRUPT},
        {"entry_SYS", ENTRY_FROM_USER},
        {"el0t_64_", ENTRY_FROM_USER},
        {"ret_from_fork_asm", ENTRY_FIRST_FRAME},
        {"ret_from_fork", ENTRY_OUTERMOST},
        {"secondary_startup", ENTRY_FIRST_FRAME},
        {"common_startup_64", ENTRY_FIRST_FRAME},
        {"__secondary_switched", ENTRY_FIRST_FRAME},
        {"__primary_switched", ENTRY_FIRST_FRAME},
        {"__x64_sys_", ENTRY_OUTERMOST},
        {"__arm64_sys_", ENTRY_OUTERMOST},
        {"do_syscall_64", ENTRY_OUTERMOST},
    };

    /* arm64's entry code calls a C function of the same name and "_handler". */
    for (size_t i = 0; function.size && i < COUNT_OF(entries); i++) {
        if (function.data[0] == entries[i].prefix[0] &&
            text_starts_with(function, entries[i].prefix))
            return text_ends_with(function, "_handler") ? ENTRY_OUTERMOST : entries[i].kind;
    }
    return ENTRY_NONE;
}
