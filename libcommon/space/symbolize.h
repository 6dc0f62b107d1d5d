/*
 * The one road from an address to a name, whatever fed the space, and whether the code lies in a
 * file or was generated.
 *
 * A return address stands after its call, perhaps in the next line, function or mapping. So it is
 * looked up one byte earlier. Only this module does that: every number that it gives is as the
 * address was given.
 */
#pragma once

#include "base/map.h"
#include "space/space.h"

/* An address, with what its space knows of it. The space holds the object and the module. */
struct code_address {
    uint64_t address;
    struct mapped_object *object; /* or NULL */
    struct module *module;        /* or NULL */

    /* Symbols' offsets count up to `vaddr`. Generated code has one too, but it is not shown. */
    uint64_t vaddr, offset;
    bool has_vaddr, has_offset;
    bool is_return_address, is_code;
};

/* The byte by which an address, a vaddr or a file offset is looked up. */
static inline uint64_t lookup_byte(uint64_t number, bool is_return_address)
{
    return number - is_return_address;
}

/* Finds its object and vaddr, but opens no module. On failure, `code` has whatever is known. */
bool space_place(struct space *space, uint64_t address, bool is_return_address,
                 struct code_address *code, struct error *error);

/* The same, and opens the module. */
bool space_resolve(struct space *space, uint64_t address, bool is_return_address,
                   struct code_address *code, struct error *error);

/* For a profiler's frame, which has only one of the two numbers: these fill in the other. */
bool code_find_vaddr(struct code_address *code, const struct elf_layout *layout,
                     struct error *error);
void code_find_offset(struct code_address *code, const struct elf_layout *layout);

/* With no module, or no name there, it succeeds: see resolution_is_known(). */
bool code_symbolize(const struct code_address *code, struct resolution *resolution,
                    struct error *error);

/* space_resolve(), and then code_symbolize(). */
bool space_symbolize(struct space *space, uint64_t address, bool is_return_address,
                     struct code_address *code, struct resolution *resolution, struct error *error);

/*
 * The batch form. Add each resolved address, prepare once, and then symbolize them in any order. A
 * module that knows how many lookups are coming builds no unit twice. All zero is an empty batch.
 */
struct code_batch {
    struct module_use {
        struct module *module; /* the batch holds it */
        size_t count;
    } * items;
    size_t count, capacity;
    struct number_map by_module; /* positions plus one */
};

void code_batch_deinit(struct code_batch *batch);

/* Returns the module's number in the batch, from 1, or 0 when there is no module. */
size_t code_batch_add(struct code_batch *batch, struct module *module);
void code_batch_prepare(const struct code_batch *batch);

/* In a prepared batch, any thread may call this. False leaves the answer to code_symbolize(). */
static inline bool code_try_symbolize(const struct code_address *code, struct lookup_hint *hint,
                                      struct resolution *resolution)
{
    return code->module && !(code->object && code->object->choose_symbol) &&
           module_try_symbolize(code->module, hint,
                                lookup_byte(code->vaddr, code->is_return_address), resolution);
}
