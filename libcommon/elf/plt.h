/*
 * The stubs through which an object calls other objects and its own IFUNCs. They have no symbols:
 * each is decoded to the GOT slot that it jumps through, and named by that slot's relocation.
 *
 * A list owns its entries and their names, and borrows the rest from the file. All zero is empty.
 */
#pragma once

#include "elf/symbol_set.h"

enum plt_kind {
    PLT_STUB,    /* a call lands here */
    PLT_BINDING, /* the header, and trampolines that only lazy binding runs; named ".plt" */
    PLT_UNKNOWN, /* bytes of a PLT section in a layout that we do not know; it has no name */
};

struct plt_entry {
    uint64_t vaddr, size;
    enum plt_kind kind;
    const char *section; /* NULL in a file without section headers */

    /* "puts@plt", still mangled, or ".plt". The data is NULL when nothing names a stub's target. */
    struct text name;

    /* The rest is for a PLT_STUB, and is 0 or NULL where it does not apply. */
    struct text version;
    uint64_t got;            /* the slot's vaddr */
    const char *relocation;  /* "R_X86_64_JUMP_SLOT" */
    uint64_t resolver;       /* for an IRELATIVE slot, the vaddr of the IFUNC */
    const char *landing_pad; /* "ibt" or "bti", when the stub starts with one */
};

struct plt {
    struct plt_entry *items; /* by vaddr; they do not overlap */
    size_t count, capacity;
    struct arena names;

    size_t slots_without_stub; /* JUMP_SLOT relocations that no stub was found for */
    bool has_cut_names;        /* as in a symbol set */
};

/*
 * Fills an empty list. IFUNCs are named from `symbols`, a finished set, which may be NULL. A file
 * without a PLT gives no entries. It fails, with the file's path in the message, for a debug-only
 * file, and for a PLT of an architecture that we cannot decode.
 */
bool plt_read(struct plt *plt, const struct elf_file *binary, const struct symbol_set *symbols,
              struct error *error);
void plt_deinit(struct plt *plt);

/* Adds the named entries of `binary` to a finished set, as SYMBOL_PLT, and finishes it again. */
void plt_add_symbols(struct symbol_set *symbols, const struct elf_file *binary);
