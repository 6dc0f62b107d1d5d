/*
 * Tells live code from code that the linker discarded. The ranges and line sequences of discarded
 * code stay in the DWARF, at 0, 1, -1 or -2, and can be long enough to overlap live code.
 */
#pragma once

#include "base/steps.h"
#include "elf/symbol_set.h"

struct live_code {
    struct step_list executable;
    const struct symbol_set *symbols; /* borrowed */
    uint64_t shift;                   /* from the DWARF's vaddrs to the symbols' */
};

/* `elf` is the file that holds the DWARF. */
void live_code_init(struct live_code *code, const struct elf_file *elf,
                    const struct symbol_set *symbols, uint64_t shift);
void live_code_deinit(struct live_code *code);

/* These take the DWARF's own vaddrs. */
bool live_code_holds(const struct live_code *code, uint64_t start, uint64_t end);

/* True when a range that starts or ends here would hold only part of a symbol. */
bool live_code_cuts_symbol(const struct live_code *code, uint64_t vaddr);
