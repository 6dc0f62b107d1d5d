/* The part of a file's facts that comes from its DWARF. For facts.c alone. */
#pragma once

#include "elf/symbol_set.h"
#include "package/facts.h"

/* Needs facts->role. The error gives only a cause. Its code is ENOTSUP for what we do not read. */
bool dwarf_facts_read(struct facts *facts, const struct elf_file *elf,
                      const struct symbol_set *symbols, const struct verify_settings *settings,
                      struct error *error);
