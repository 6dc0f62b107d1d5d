/* What elf-sym was asked to do, and the entry point of each of its jobs. */
#pragma once

#include "cli/options.h"
#include "module/module.h"

struct sym_settings {
    const char *file, *build_id, *section;
    bool offsets, vaddrs, lookup, sites, list, frames, pids, threads, filter;
    bool return_addresses, stacks;
};

extern struct sym_settings sym_settings;

int run_as_elf_sym(int argc, char **argv);

/* The module that -e or --build-id names. Failure is fatal. */
struct module *open_named_module(void);

/* Turns addr2line's -p, as in -Cfpe, into a flag that changes nothing. */
void drop_pretty_print_flags(int argc, char **argv);

/* Takes FILE or FILE+0xVADDR from the operands, in place of -e. False when it sets no file. */
bool take_file_operand(struct operands *operands);

/* Each job prints its answers, and leaves the exit status to cli/messages. */
void resolve_in_file(struct operands operands);
void resolve_in_space(struct operands operands);
void resolve_in_processes(struct operands operands);
void resolve_frames(struct operands operands);
void resolve_threads(void);
void resolve_operands(struct operands operands); /* vaddrs and names, mixed */
void look_up_names(struct operands operands, bool shows_source);
void find_sites(struct operands operands);
void list_symbols(void);
