/*
 * Generated code as a module. Functions are only ever added, and each gets a made-up range of
 * vaddrs that no other has. So what is remembered by module and vaddr stays right when a compiler
 * puts new code in the place of old. A table of mappings says which function is at an address now.
 */
#pragma once

#include "base/map.h"
#include "module/kind.h"
#include "space/mapping_table.h"
#include "space/object.h"

struct jit_function {
    uint64_t vaddr; /* set when it is added */
    uint64_t address, size;
    struct text name; /* may be unknown */

    /* Optional: what knows its lines and unwind rules. It is asked by address, not by vaddr. */
    const struct module_kind *kind;
    void *details;
};

/* It is its module's state, and lasts as long as that is held. */
struct jit_code {
    struct mapped_object object;
    struct mapping_table placed; /* each offset is a vaddr */
    struct mapping_table reused; /* where a function took the place of one with another name */

    struct {
        struct jit_function *items;
        size_t count, capacity;
    } functions;
    struct arena names;
};

/* `path` names the file that describes the code. The caller releases it. */
struct jit_code *jit_code_create(struct context *context, const char *path);

/* NULL is allowed. */
void jit_code_release(struct jit_code *code);

/*
 * Copies the name, takes over the details, and places the function over whatever was there. False,
 * with nothing taken over, when its range is empty or absurd.
 */
bool jit_code_add(struct jit_code *code, struct jit_function function);

/* Places a function that was added before, by its position, at another address. */
void jit_code_move(struct jit_code *code, size_t position, uint64_t address);

/* Nothing is placed afterwards, but the vaddrs keep their names. */
void jit_code_clear(struct jit_code *code);
