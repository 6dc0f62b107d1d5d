/* A module's demangled names in the cache: when they are worth mapping, and when worth making. */
#include "index/demangled.h"

#include <unistd.h>

#include "base/demangle.h"
#include "base/report.h"
#include "module/state.h"

/* Fewer than these are demangled in about the time that it takes to map an entry. */
#define FEWEST_MANGLED_BYTES ((uint64_t)256 << 10)
#define FEWEST_LOOKUPS 512

/* A run that looks up an address for every so many bytes is demangling a fair part of them. */
#define MANGLED_BYTES_A_LOOKUP 1024

/* Real names grow about threefold. */
#define MOST_GROWTH 16

static void build(struct module *module, const char *path)
{
    const struct index *index = module->index;
    uint64_t most_bytes = index->image.header.mangled_bytes * MOST_GROWTH;
    uint64_t room = cache_bound(module->cache) / 4;
    struct error ignored;

    /* Names that cannot be kept, or would push their own index out, would be made on every run. */
    if (index->image.bytes.size > room || access(module->cache->directory, W_OK) != 0)
        return;

    module->demangled = demangled_build(index, MIN_OF(most_bytes, room));
    if (module->demangled &&
        cache_store(module->cache, path, buffer_span(&module->demangled->built), &ignored))
        report_note("%s: written", path);
}

void module_prepare_demangled(struct module *module)
{
    const struct index *index = module->index;
    uint64_t mangled_bytes = index->image.header.mangled_bytes;

    /* A run that had to build the index demangles only what it prints. */
    if (!index->entry.bytes.data || mangled_bytes < FEWEST_MANGLED_BYTES ||
        module->since_wait.lookups < FEWEST_LOOKUPS || module->demangled_built ||
        (module->demangled && !module->demangled_is_damaged))
        return;

    struct hash128 key = demangled_key(index);
    AUTO_FREE char *path = cache_path(module->cache, key, CACHE_NAMES);

    if (module->demangled_is_damaged) {
        module->demangled_is_damaged = false;
        module->demangled = NULL;
    } else if ((module->demangled = index_map(path, &key, false))) {
        report_note("%s: demangled names from the cache, %s", module->origin.path, path);
    }

    if (!module->demangled && module->lookups >= mangled_bytes / MANGLED_BYTES_A_LOOKUP) {
        module->demangled_built = true;
        build(module, path);
    }
    if (module->demangled)
        *ARRAY_PUSH(&module->other_indexes) = module->demangled;
}

/* At once, as this may be the run's last batch. */
static void discard(const struct module *module)
{
    AUTO_FREE char *path =
        cache_path(module->cache, module->demangled->image.header.key, CACHE_NAMES);

    report_note("%s: damaged", path);
    unlink(path);
}

struct text module_demangle(struct module *module, struct text name)
{
    struct text stored;

    if (!starts_as_mangled(name))
        return name;
    if (!module || !module->demangled)
        return demangle(name);

    if (demangled_find(module->demangled, module->index, name, &stored))
        return stored.data ? stored : demangle(name);

    if (!atomic_exchange(&module->demangled_is_damaged, true))
        discard(module);
    return demangle(name);
}
