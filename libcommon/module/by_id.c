/*
 * Loading a module that is known only by its build ID. In order: a run-time file that the user
 * named; a complete entry in the cache; any other run-time file; the debug file; any entry.
 */
#include <errno.h>

#include "locate/locate.h"
#include "module/shortcut.h"
#include "module/state.h"

struct id_search {
    struct search search;
    const char *build_id;
    unsigned variant;
    struct module *runtime; /* what the cache has with the run-time file's offsets */
};

static void id_search_deinit(struct id_search *by_id)
{
    module_release(by_id->runtime);
    search_deinit(&by_id->search);
}

static struct module *load_cached(const struct id_search *by_id, enum id_purpose purpose)
{
    AUTO_MODULE struct module *module =
        module_create(by_id->search.context, &(struct module_origin){0});
    struct hash128 key;

    if (!module->cache ||
        !shortcut_read_build_id(module->cache, by_id->build_id, by_id->variant, purpose, &key) ||
        !module_map_entry(module, key))
        return NULL;
    return take_pointer(&module);
}

static struct module *load_located(struct id_search *by_id, enum wanted wanted, enum reach reach)
{
    const struct module *cached = by_id->runtime;
    struct request request = {wanted, reach, by_id->build_id};
    struct error error;

    if (cached && !module_layout(cached)->offsets_rewritten)
        request.path = module_path(cached);

    AUTO_ELF struct elf_file *found = locate_file(&by_id->search, &request);

    if (!found || by_id->search.is_pending)
        return NULL;

    struct module_origin origin = {.path = found->path,
                                   .build_id = found->build_id,
                                   .must_not_wait = by_id->search.must_not_wait};
    struct span file = found->mapping.bytes;

    if (!file.data) {
        origin.bytes = found->bytes;
    } else if (!found->owned_bytes.size && found->bytes.size != file.size) {
        origin.offset = (uint64_t)(found->bytes.data - file.data);
        origin.size = found->bytes.size;
    }

    /* A debug file's module may get a run-time file, so it is nobody else's. */
    struct module *module = (wanted == WANT_EXECUTABLE ? module_open : module_load)(
        by_id->search.context, &origin, &error);

    by_id->search.is_pending = !module && error.kind == ERROR_PENDING;
    return module;
}

/* The debug file may be gone from the disk and still be in the cache. */
static struct module *with_cached_names(struct id_search *by_id, struct module *executable)
{
    if (module_has_lines(executable) || by_id->search.context->settings.symbols_only)
        return executable;

    AUTO_MODULE struct module *names = load_cached(by_id, ID_FOR_NAMES);

    if (!names || !module_has_lines(names))
        return executable;

    names->runtime = executable;
    return take_pointer(&names);
}

/* The best names that the debug file or the cache has, with the cached offsets if need be. */
static struct module *load_without_executable(struct id_search *by_id)
{
    bool symbols_only = by_id->search.context->settings.symbols_only;
    AUTO_MODULE struct module *cached = load_cached(by_id, ID_FOR_NAMES);
    struct module *best = NULL;

    /* Sites and values need the file itself, which may have moved since it was indexed. */
    if (!cached || !module_is_complete(cached))
        best = load_located(by_id, WANT_DEBUG_FILE, symbols_only ? REACH_LOCAL : REACH_SERVERS);
    else if (!file_identity_at(module_path(cached)).inode)
        best = load_located(by_id, WANT_DEBUG_FILE, REACH_NAMED);

    if (!best || (cached && module_has_lines(cached) && !module_has_lines(best))) {
        module_release(best);
        best = take_pointer(&cached);
    }

    if (!best)
        return take_pointer(&by_id->runtime);
    if (!index_has(best->index, INDEX_FROM_RUNTIME_FILE))
        best->runtime = take_pointer(&by_id->runtime);
    return best;
}

static struct module *explain_if_missing(const struct id_search *by_id, struct module *module,
                                         struct error *error)
{
    if (by_id->search.is_pending) {
        module_release(take_pointer(&module));
        error_set(error, EINPROGRESS, "%s: waits for a download", by_id->build_id);
    } else if (!module) {
        locate_explain_miss(by_id->search.context, by_id->build_id, "file with this build ID",
                            error);
    }
    return module;
}

struct module *module_load_build_id(struct context *context, const char *build_id, unsigned flags,
                                    struct error *error)
{
    bool needs_offsets = flags & OPEN_NEEDS_OFFSETS;
    CLEANUP(id_search_deinit)
    struct id_search by_id = {
        {context, .must_not_wait = flags & OPEN_NO_WAIT}, build_id, context->settings.variant};

    if (flags & OPEN_IS_KERNEL)
        return explain_if_missing(&by_id, load_without_executable(&by_id), error);

    /* patchelf keeps the ID and moves the offsets, so the cache may remember another file. */
    struct module *module = load_located(&by_id, WANT_EXECUTABLE, REACH_NAMED);

    if (module)
        return with_cached_names(&by_id, module);

    by_id.runtime = load_cached(&by_id, ID_FOR_OFFSETS);
    if (!by_id.search.is_pending && by_id.runtime && module_is_complete(by_id.runtime) &&
        index_has(by_id.runtime->index, INDEX_FROM_RUNTIME_FILE))
        return take_pointer(&by_id.runtime);

    bool must_fetch = needs_offsets && !by_id.runtime;

    module = load_located(&by_id, WANT_EXECUTABLE, must_fetch ? REACH_SERVERS : REACH_LOCAL);
    if (module)
        return with_cached_names(&by_id, module);

    module = load_without_executable(&by_id);
    if (!module && !needs_offsets && fetch_is_enabled(context))
        module = load_located(&by_id, WANT_EXECUTABLE, REACH_SERVERS);

    /* With the files gone, frames without their details are better than none. */
    if (!module && by_id.variant == VARIANT_DETAILS) {
        by_id.variant = 0;
        module = load_cached(&by_id, ID_FOR_NAMES);
    }
    return explain_if_missing(&by_id, module, error);
}
