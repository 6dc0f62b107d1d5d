#include "module/site_index.h"

#include "base/report.h"
#include "index/site_builder.h"
#include "locate/proof.h"
#include "module/state.h"

struct elf_file *module_open_own_file(const struct module *module, struct error *error)
{
    if (module->kind) {
        error_set(error, 0, "%s: is not an ELF file", module->origin.path);
        return NULL;
    }

    AUTO_ELF struct elf_file *elf = module_open_origin(&module->origin, error);

    if (elf && !proof_check_build_id(module_build_id(module), elf->build_id, error)) {
        error_prefix(error, module->origin.path);
        return NULL;
    }
    return take_pointer(&elf);
}

static struct index *map_entry(const struct module *module, struct hash128 key)
{
    AUTO_FREE char *path = cache_path(module->cache, key, CACHE_SITES_SUFFIX);

    return index_map(path, key, false);
}

static struct index *build_entry(const struct module *module, struct builder *builder,
                                 bool is_damaged, struct error *error)
{
    struct hash128 key;
    struct error ignored;

    if (!builder_key(builder, &key, error))
        return NULL;

    AUTO_FREE char *path = cache_path(module->cache, key, CACHE_SITES_SUFFIX);
    int lock = cache_lock(module->cache, key);
    struct index *index = is_damaged ? NULL : map_entry(module, key);

    if (!index && (index = builder_index_sites(builder, key, error)) &&
        cache_store(module->cache, path, buffer_span(&index->built), &ignored))
        report_note("%s: written", path);

    cache_unlock(module->cache, key, lock);
    return index;
}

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

    struct index *index = module->cache ? build_entry(module, builder, is_damaged, error)
                                        : builder_index_sites(builder, (struct hash128){0}, error);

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
        index = map_entry(module, module->index->image.header.key);
    if (!index && !(index = build(module, is_damaged, error)))
        return NULL;

    module_report_damage(module, index->damage);

    *ARRAY_PUSH(&module->other_indexes) = index;
    module->sites = index;
    return index;
}
