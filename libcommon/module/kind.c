#include "module/kind.h"

#include "module/state.h"

struct module *module_adopt(struct context *context, const char *name,
                            const struct module_kind *kind, void *state)
{
    struct module *module = must_calloc(1, sizeof *module);

    module->context = context;
    module->holders = 1;
    module->kind = kind;
    module->state = state;
    module->origin.path = module->origin.location =
        arena_copy(&module->storage, text_of(name)).data;
    module->runtime_file_sought = true;
    error_set(&module->not_stored, 0, "it is not an ELF file");

    /* An empty index gives the layout, and the right answer to every question about the file. */
    module->index = must_calloc(1, sizeof *module->index);
    module->index->layout.type = ET_EXEC;
    return module;
}

void *module_state(const struct module *module, const struct module_kind *kind)
{
    return module && module->kind == kind ? module->state : NULL;
}

void module_set_machine(struct module *module, uint16_t machine)
{
    module->index->layout.machine = machine;
}
