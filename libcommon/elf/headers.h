/* The part of opening an ELF file that goes through libelf. For elf_file.c alone. */
#pragma once

#include "elf/elf_file.h"

/* Fills in the header fields and the layout from elf->bytes. */
bool elf_read_headers(struct elf_file *elf, struct error *error);
