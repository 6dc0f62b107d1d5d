/* Whether a linked file claims the control-flow protections that it should, and keeps its claims.
 */
#pragma once

#include "arch/branch_protection.h"
#include "elf/plt.h"
#include "package/findings.h"
#include "package/toolchain.h"

/* The protections in the description of a GNU property note, a bit for each. */
unsigned protections_in_note(struct span properties, uint16_t machine, bool is_64, bool big_endian);

/* Those in the file's own note. */
unsigned protections_claimed(const struct elf_file *elf);

/* Those of the `required` protections that belong to another machine are passed over. */
void hardening_check(const struct elf_file *elf, const struct plt *plt, unsigned required,
                     enum toolchain toolchain, struct findings *findings);
