/* Lists the code around a fault. Only a command that calls this links capstone. */
#pragma once

#include "base/buffer.h"

/*
 * Appends a line for each instruction, each after `newline`, and marks the one at offset `fault`.
 * False for a machine whose instructions we cannot read.
 */
bool disassemble_fault(uint16_t machine, struct span code, size_t fault, struct text newline,
                       struct buffer *out);
