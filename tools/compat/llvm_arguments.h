/* LLVM's ways to spell a command line, turned into those that options_parse() reads. */
#pragma once

#include "cli/options.h"

/*
 * Puts the words of the environment's `variable` first, and expands each @FILE. An option that is
 * in none of the tables ends the process. The result lasts as long as the process.
 */
void llvm_respell(const struct option_spec *const *tables, const char *variable, int *argc,
                  char ***argv);
