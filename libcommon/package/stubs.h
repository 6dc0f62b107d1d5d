/*
 * PLT stubs that cannot be named. A stub for a local IFUNC is named by a symbol that stripping
 * takes away, so the verdict waits until the binary is paired with its debug file.
 */
#pragma once

#include "elf/plt.h"
#include "package/facts.h"

/* Notes the binary's nameless stubs. */
void stubs_note_nameless(struct facts *facts, const struct elf_file *elf, const struct plt *plt);

/* Notes the vaddrs by which a debug file's symbols name such stubs. */
void stubs_note_ifuncs(struct facts *facts, const struct elf_file *elf,
                       const struct symbol_set *symbols);

/* `debug` is NULL when there is no debug file: then an IFUNC's stub is not held against it. */
void stubs_check(const struct facts *binary, const struct facts *debug, struct findings *findings);
