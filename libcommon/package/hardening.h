/* Whether a linked file claims the control-flow protections that it should, and keeps its claims.
 */
#pragma once

#include "arch/branch_protection.h"
#include "elf/plt.h"
#include "package/facts.h"

/* The protections in the file's GNU property note, a bit for each. */
unsigned protections_claimed(const struct elf_file *elf);

/*
 * Those of the `required` protections that belong to another machine are passed over. It notes the
 * places that lack a landing pad in the facts.
 */
void hardening_check(struct facts *facts, const struct elf_file *elf, const struct plt *plt,
                     unsigned required, struct findings *findings);

/* The symbols that tell which of those places are functions may be in `debug`, which may be NULL.
 */
void hardening_check_pads(const struct facts *binary, const struct facts *debug, unsigned required,
                          struct findings *findings);
