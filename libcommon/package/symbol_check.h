/* Whether a file's symbol tables can be read: .symtab, and the one in its MiniDebugInfo. */
#pragma once

#include "elf/elf_file.h"

/* Sets *has_names when .symtab names some code. The error gives only a cause. */
bool symbols_check(const struct elf_file *elf, bool *has_names, struct error *error);
