#include "space/jit_code.h"

#include <stdlib.h>

#include "base/sort.h"

#define FIRST_VADDR 0x10000
#define LARGEST_FUNCTION UINT32_MAX

/* The module */

static const struct jit_function *function_at(const struct jit_code *code, uint64_t vaddr)
{
    const struct jit_function *all = code->functions.items;
    size_t count = count_keys_up_to(all, code->functions.count, sizeof *all, vaddr);

    return count && vaddr - all[count - 1].vaddr < all[count - 1].size ? &all[count - 1] : NULL;
}

static void symbolize(void *code, uint64_t vaddr, struct resolution *resolution)
{
    const struct jit_function *function = function_at(code, vaddr);

    if (!function)
        return;

    uint64_t bias = function->address - function->vaddr;

    resolution->symbol = (struct index_symbol){function->name, .vaddr = function->address,
                                               .size = function->size, .type = SYMBOL_FUNCTION};
    if (function->kind)
        function->kind->symbolize(function->details, vaddr + bias, resolution);
    resolution->symbol.vaddr -= bias;
}

static bool find_row(void *code, uint64_t vaddr, struct frame_row *row)
{
    const struct jit_function *function = function_at(code, vaddr);
    uint64_t bias = function ? function->address - function->vaddr : 0;

    if (!function || !function->kind ||
        !function->kind->find_row(function->details, vaddr + bias, row))
        return false;

    row->start -= bias;
    row->end -= bias;
    row->function_start -= bias;
    return true;
}

static void close_code(void *state)
{
    struct jit_code *code = state;

    for (size_t i = 0; i < code->functions.count; i++) {
        if (code->functions.items[i].kind)
            code->functions.items[i].kind->close(code->functions.items[i].details);
    }

    jit_code_clear(code);
    free(code->functions.items);
    arena_deinit(&code->names);
    free(code->object.path);
    free(code);
}

struct jit_code *jit_code_create(struct context *context, const char *path)
{
    static const struct module_kind kind = {symbolize, find_row, close_code};
    struct jit_code *code = must_calloc(1, sizeof *code);

    code->object.path = must_strdup(path);
    code->object.is_generated = code->object.is_verified = true;
    code->object.module = module_adopt(context, path, &kind, code);
    code->object.layout = module_layout(code->object.module);
    return code;
}

void jit_code_release(struct jit_code *code)
{
    if (code)
        module_release(code->object.module);
}

/* The table */

static void place(struct jit_code *code, const struct jit_function *function, uint64_t start)
{
    uint64_t limit = add_or_saturate(start, function->size);

    for (const struct mapping *old = mapping_table_from(&code->placed, start);
         old && old->start < limit; old = mapping_table_from(&code->placed, old->limit)) {
        if (!text_equal(function_at(code, old->offset)->name, function->name))
            mapping_table_add(&code->reused, (struct mapping){MAX_OF(old->start, start),
                                                              MIN_OF(old->limit, limit)});
    }

    mapping_table_add(&code->placed,
                      (struct mapping){start, limit, function->vaddr, .object = &code->object});
}

bool jit_code_add(struct jit_code *code, struct jit_function function)
{
    size_t count = code->functions.count;
    const struct jit_function *last = count ? &code->functions.items[count - 1] : NULL;

    if (function.size > LARGEST_FUNCTION || function.address + function.size <= function.address)
        return false;

    /* The spare byte keeps a return address at the end of one out of the next. */
    function.vaddr = last ? last->vaddr + last->size + 1 : FIRST_VADDR;
    if (function.name.data)
        function.name = arena_copy(&code->names, function.name);

    *ARRAY_PUSH(&code->functions) = function;
    place(code, &function, function.address);
    return true;
}

void jit_code_move(struct jit_code *code, size_t position, uint64_t address)
{
    place(code, &code->functions.items[position], address);
}

void jit_code_clear(struct jit_code *code)
{
    mapping_table_deinit(&code->placed);
    mapping_table_deinit(&code->reused);
}
