/*
 * Numbers, strings and symbols out of a process's memory, in its own word size and byte order. All
 * of that memory is untrusted: what cannot be read gives 0 or NULL. The caller frees each string.
 */
#pragma once

#include "space/symbolize.h"

size_t peek_word_size(const struct space *space);

/* Of 1 to 8 bytes. */
bool peek_try(struct space *space, uint64_t address, size_t size, uint64_t *value);

uint64_t peek_number(struct space *space, uint64_t address, size_t size);

/* The `index`th word from the address on. */
uint64_t peek_word(struct space *space, uint64_t address, int64_t index);

/* Up to its NUL. One that is longer than `longest` is cut there, and ends in "...". */
char *peek_string(struct space *space, uint64_t address, size_t longest);

/* The same for `size` bytes of UTF-8 with no NUL among them. Other bytes give NULL. */
char *peek_text(struct space *space, uint64_t address, uint64_t size, size_t longest);

/* False where the mapping's permissions are not known. */
bool peek_is_writable(const struct space *space, uint64_t address);

/* True in a part of an ELF object that the process cannot write to. */
bool peek_is_constant(struct space *space, uint64_t address);

/* The address of a symbol of the object that `code` lies in, or 0. */
uint64_t peek_symbol(const struct code_address *code, const char *name);

/* The variable or function at an address, as "name" or "name+0x28". */
char *peek_name(struct space *space, uint64_t address);
