#include "module/site_index.h"

#include "index/site_builder.h"
#include "module/state.h"

static struct index *build(const struct module *module, bool is_damaged, struct error *error)
{
    const struct module_origin *origin = &module->origin;
    struct builder *builder = module->builder;

    if (!builder) {
        struct elf_file *binary = module_open_own_file(module, error);

        if (!binary) {
            error_prefix(error, "finding sites takes the file itself");
            return NULL;
        }
        builder = builder_create((struct search){module->context, origin->object_root}, binary,
                                 origin->location, error);
    }
    if (!builder)
        return NULL;

    struct entry_job job = {module,      builder,       builder_index_sites,
                            CACHE_SITES, module->cache, is_damaged};
    struct index *index = module_make_entry(&job, error);

    if (builder != module->builder)
        builder_destroy(builder);
    return index;
}

const struct index *module_site_index(struct module *module, bool is_damaged, struct error *error)
{
    struct index *index = NULL;

    if (module->sites && !is_damaged)
        return module->sites;

    /* The thread that completes the index has the builder's workers. */
    if (module->completion && !module_complete(module, error)) {
        if (error->kind != ERROR_CANCELLED)
            module->broken = *error;
        return NULL;
    }

    /* While there is a builder, the index has no key yet. */
    if (module->cache && !module->builder && !is_damaged)
        index = module_find_entry(module, module->index->image.header.key, CACHE_SITES);
    if (!index && !(index = build(module, is_damaged, error)))
        return NULL;

    module_report_damage(module, index->damage);

    *ARRAY_PUSH(&module->other_indexes) = index;
    module->sites = index;
    return index;
}
