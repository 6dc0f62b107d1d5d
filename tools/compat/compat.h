/* elf-sym under other tools' names: the entry points, and what the front ends share. */
#pragma once

#include "cli/command.h"
#include "module/module.h"

int run_as_addr2line(int argc, char **argv);
int run_as_llvm_symbolizer(int argc, char **argv);
int run_as_llvm_addr2line(int argc, char **argv);

/* Replaces each @FILE with the words in that file. The result lasts as long as the process. */
void expand_option_files(int *argc, char ***argv);

/* These tools print their version for -v, which our own commands take for --verbose. */
_Noreturn void show_version(const struct command *command);

/*
 * Calls `answer` for each operand, or with none, for each line of standard input. Unlike in our own
 * commands, a blank line or a comment is a request too: clients count on one reply a line. `drain`
 * may be NULL, and is called before a wait for input and at the end.
 */
void serve_requests(struct operands operands, void (*answer)(void *context, struct text request),
                    void (*drain)(void *context), void *context);

/*
 * The vaddr of a number that counts from `section`. Without one, the number is a vaddr, or in an
 * ET_REL file counts from the first section of code that is long enough.
 */
bool locate_number(const struct elf_layout *layout, const struct elf_section *section,
                   uint64_t number, uint64_t *vaddr);

/* The vaddr of NAME or NAME+OFFSET, by the first symbol of that name. */
bool find_named_place(struct module *module, struct text place, uint64_t *vaddr);

/* Appends the text, escaped, or ?? when it is unknown. */
void add_or_unknown(struct buffer *out, struct text text);

/* The originals do not add the namespaces and classes that DWARF leaves out of a name. */
static inline struct text name_in_dwarf(const struct frame *frame)
{
    return text_skip(frame->function, frame->qualifier_size);
}

struct text source_basename(struct text source);
