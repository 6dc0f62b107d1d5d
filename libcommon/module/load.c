/* Giving a module its index: from the cache where possible, else by building it. */
#include <unistd.h>

#include "base/clock.h"
#include "base/report.h"
#include "locate/proof.h"
#include "module/shortcut.h"
#include "module/state.h"

/* Below this much debug information, building all of it takes a millisecond or two. */
#define SMALL_SOURCE ((uint64_t)256 << 10)

/* Above this much, it takes long enough for a client to give up on us. */
#define SLOW_SOURCE ((uint64_t)32 << 20)

void module_report_damage(struct module *module, const char *damage)
{
    if (!damage || !*damage || module->damage_reported)
        return;

    report_warning("%s: some debug information cannot be read, and is left out: %s",
                   module->origin.path, damage);
    module->damage_reported = true;
}

void module_swap_in(struct module *module, struct index *index)
{
    if (module->index)
        *ARRAY_PUSH(&module->other_indexes) = module->index;
    module->index = index;
    module->round = 0;
    module->demangled = NULL;
    module->demangled_is_damaged = false;

    if (!module->origin.path)
        module->origin.path = module->origin.location = index->path ? index->path : "";
    module_report_damage(module, index->damage);
}

struct index *module_find_entry(const struct module *module, struct hash128 key,
                                enum cache_file_kind kind)
{
    AUTO_FREE char *path = cache_path(module->cache, key, kind);
    struct index *index = index_map(path, &key, module->context->settings.whole);
    const char *name = module->origin.path;

    if (index)
        report_note("%s: from the cache, %s", name ? name : index->path ? index->path : "", path);
    return index;
}

bool module_map_entry(struct module *module, struct hash128 key)
{
    struct index *index = module_find_entry(module, key, CACHE_INDEX);

    if (!index)
        return false;

    module_swap_in(module, index);
    module->not_stored.message[0] = '\0';
    return true;
}

const struct index *module_unit_index(struct module *module, size_t unit, struct error *error)
{
    uint64_t position = number_map_get(&module->unit_indexes, unit);

    if (position)
        return module->other_indexes.items[position - 1];

    struct error damage;
    struct index *index = builder_index_unit(module->builder, unit, &damage, error);

    if (index) {
        *ARRAY_PUSH(&module->other_indexes) = index;
        number_map_put(&module->unit_indexes, unit, module->other_indexes.count);
        module_report_damage(module, damage.message);
        module->since_wait.units++;
    }
    return index;
}

static bool check_build_id(const struct module *module, const char *wanted, const char *found,
                           struct error *error)
{
    if (proof_check_build_id(wanted, found, error))
        return true;

    error_prefix(error, module->origin.location);
    return false;
}

struct elf_file *module_open_own_file(const struct module *module, struct error *error)
{
    const struct module_origin *origin = &module->origin;
    const char *build_id = module->index ? module_build_id(module) : origin->build_id;

    if (module->kind) {
        error_set(error, 0, "%s: is not an ELF file", origin->path);
        return NULL;
    }

    AUTO_ELF struct elf_file *elf =
        origin->bytes.data ? elf_file_open_span(origin->bytes, origin->path, error)
                           : elf_file_open_part(origin->path, origin->offset, origin->size, error);

    return elf && check_build_id(module, build_id, elf->build_id, error) ? take_pointer(&elf)
                                                                         : NULL;
}

static bool start_builder(struct module *module, struct error *error)
{
    const struct module_origin *origin = &module->origin;

    module->started_ns = clock_ns(CLOCK_REALTIME);

    struct elf_file *binary = module_open_own_file(module, error);

    if (!binary)
        return false;

    shortcut_name(module, binary->mapping.identity);
    module->builder =
        builder_create((struct search){module->context, origin->object_root, origin->must_not_wait},
                       binary, origin->location, error);
    return module->builder;
}

/* A copy of a known file has a new identity, but is worth hashing. */
static bool may_be_cached(const struct module *module)
{
    const char *build_id = module->builder->files.binary->build_id;
    struct hash128 key;

    return module->cache && (!build_id || shortcut_read_build_id(module->cache, build_id,
                                                                 module->context->settings.variant,
                                                                 ID_FOR_NAMES, &key));
}

static bool load_by_building(struct module *module, bool seen_before, struct error *error)
{
    if (!start_builder(module, error))
        return false;

    const struct settings *settings = &module->context->settings;
    const struct source_survey *survey = &module->builder->survey;
    bool worth_storing =
        module->cache && (seen_before || survey->compressed || !module->shortcut_path);
    bool may_wait = !settings->replies_early || survey->size <= SLOW_SOURCE;

    if (settings->whole || survey->size <= SMALL_SOURCE || (worth_storing && may_wait))
        return module_complete(module, error);
    if ((may_be_cached(module) || (module->cache && seen_before)) &&
        module_complete_from_cache(module))
        return true;

    /* A file that was just linked may never be asked about again. */
    struct index *outline = builder_index_outline(module->builder, error);

    if (!outline)
        return false;

    module_swap_in(module, outline);
    module_report_damage(module, module->builder->damage.message);
    report_note("%s: indexing only the units that are asked for", module->origin.path);
    shortcut_write(module, module->cache, NULL);
    return !worth_storing || module_complete_soon(module, error);
}

struct module *module_load(struct context *context, const struct module_origin *origin,
                           struct error *error)
{
    AUTO_MODULE struct module *module = module_create(context, origin);
    enum shortcut_state state = shortcut_follow(module);
    bool loaded = state == SHORTCUT_VALID
                      ? check_build_id(module, origin->build_id, module_build_id(module), error)
                      : load_by_building(module, state == SHORTCUT_SEEN, error);

    module->origin.must_not_wait = false;
    return loaded ? take_pointer(&module) : NULL;
}

bool module_repair(struct module *module, struct error *error)
{
    const struct index *damaged = module->index;
    struct hash128 key = damaged->image.header.key;

    if (!damaged->entry.bytes.data)
        return FAIL(error, "%s: its index is inconsistent; please report this",
                    module->origin.path);

    AUTO_FREE char *path = cache_path(module->cache, key, CACHE_INDEX);

    report_note("%s: damaged; building it again", path);
    unlink(path);

    /* A repair that was cancelled has left its builder. */
    if (!module->builder && !start_builder(module, error)) {
        error_prefix(error, "a damaged cache entry cannot be rebuilt");
        return false;
    }

    module->distrusts_entry = true;
    if (!module_complete(module, error))
        return false;

    struct hash128 new_key = module->index->image.header.key;
    bool same_symbols = damaged->image.header.symbols.row_count == module_symbol_count(module);

    return hash128_equal(key, new_key) || (damaged->build_id && same_symbols) ||
           FAIL(error, "%s: changed while it was in use", module->origin.path);
}
