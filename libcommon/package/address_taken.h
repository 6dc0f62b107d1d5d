/*
 * The places in a binary's code whose addresses are taken: by a relocation, by a pointer in its
 * data, or by an instruction. Instructions are known by their bytes alone, so a stray match is
 * possible: the caller keeps only what is the start of a function.
 */
#pragma once

#include "elf/elf_file.h"

typedef void address_visitor(void *context, uint64_t vaddr);

/* For x86 and AArch64. An address may be visited many times, and may lie outside the code. */
void visit_taken_addresses(const struct elf_file *elf, address_visitor *visit, void *context);
