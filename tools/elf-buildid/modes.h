/* The jobs of elf-buildid. Each prints its records, and leaves the exit status to cli/messages. */
#pragma once

#include "cli/options.h"

void identify_files(struct operands operands, bool recursive);
void find_files(struct operands operands, bool wants_executable); /* or else the debug file */
void find_source_files(struct operands operands);
void identify_mapped_objects(void);
