/*
 * GDB's JIT interface: a compiler links an ELF image for each piece of its code into a list in its
 * own memory, which starts at the symbol __jit_debug_descriptor. See "JIT Interface" in gdb's
 * manual.
 */
#pragma once

#include "space/jit_code.h"

#define JIT_LIST_NAME "[jit]"

/* Set the space, which is borrowed, and zero the rest. */
struct jit_list {
    struct space *space;

    struct jit_code *code; /* NULL until there is an image; the list owns it */

    /* The functions that each image gave, by a hash of it: a range of positions in `code`. */
    struct number_map functions_by_image;
    uint64_t bytes_read;
    bool has_warned;
};

void jit_list_deinit(struct jit_list *list);

/* The vaddr of the descriptor in a file that defines one, or 0. */
uint64_t jit_list_descriptor(const struct elf_file *elf);

/* Before the lists are read again: code that is no longer on one has been freed. */
void jit_list_clear(struct jit_list *list);

/* Places the code of each image on the list. `owner` is the file that has the descriptor. */
void jit_list_read(struct jit_list *list, const struct elf_file *owner, uint64_t descriptor);
