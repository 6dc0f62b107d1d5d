/* The source files that an object's line tables name. It needs no libdw. */
#pragma once

#include "base/map.h"
#include "elf/elf_file.h"

/* Adds each path as a key. The error gives only a cause. */
bool source_files_read(struct text_map *paths, const struct elf_file *dwarf, struct error *error);

bool source_files_have(const struct text_map *paths, struct text path);
