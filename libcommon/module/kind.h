/*
 * A module that is no ELF file, such as generated code or kallsyms. Its kind answers by vaddr.
 *
 * Every module_* call is safe on one. It has no build ID, no segments or sections, no file and no
 * cache entry, and its symbols cannot be listed or found by name.
 */
#pragma once

#include "debuginfo/frame_row.h"
#include "module/module.h"

/* These are called on the context's thread. The texts and rows must last as long as the state. */
struct module_kind {
    /* The resolution starts out unknown: fill in the symbol, and use resolution_add_frame(). */
    void (*symbolize)(void *state, uint64_t vaddr, struct resolution *resolution);

    /* Optional. False when no rule covers the vaddr. */
    bool (*find_row)(void *state, uint64_t vaddr, struct frame_row *row);

    /* Optional. It is called when the last holder releases the module. */
    void (*close)(void *state);
};

/* Takes over the state. The name is copied, and is its module_path(). The caller holds it. */
struct module *module_adopt(struct context *context, const char *name,
                            const struct module_kind *kind, void *state);

/* The state of a module of this kind. NULL for any other module, and for NULL. */
void *module_state(const struct module *module, const struct module_kind *kind);

/* Sets the machine in an adopted module's layout, which starts as EM_NONE. */
void module_set_machine(struct module *module, uint16_t machine);
