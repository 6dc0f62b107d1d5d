/* Finds the instruction that copies one register to another, by its form alone. */
#pragma once

#include "arch/arch.h"

/* True when `code` holds one. The registers go by their DWARF numbers. */
bool code_copies_register(uint16_t machine, bool big_endian, struct span code, uint32_t from,
                          uint32_t to);
