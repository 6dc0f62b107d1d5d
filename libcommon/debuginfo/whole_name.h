/*
 * DWARF may have only a function's bare name: gcc gives no other to what is local to a unit, and
 * clang and rustc give none with line tables only. The symbol table has the whole one.
 */
#pragma once

#include "elf/symbol_set.h"

/* The mangled name of the function that starts at `vaddr`, or else `bare`, which may be unknown. */
struct text whole_function_name(const struct symbol_set *symbols, uint64_t vaddr, struct text bare);
