/* elf-stack's operands, which are told apart by what they are: a core, a program or a PID. */
#pragma once

#include "cli/options.h"
#include "space/space.h"

/* Puts a program or a PID into the request, and adds each core to the list. Bad usage is fatal. */
void sort_operands(struct operands operands, struct space_request *request,
                   struct string_list *cores);
