#include "index/by_id.h"

#include <errno.h>

#include "debuginfo/fetch.h"
#include "debuginfo/find.h"
#include "index/shortcut.h"
#include "index/state.h"

static struct index *open_cached(const char *build_id, enum id_purpose purpose,
                                 const struct index_options *options)
{
    AUTO_INDEX struct index *index = index_create(&(struct index_origin){0}, options);
    struct hash128 key;

    if (!index->uses_cache || !shortcut_read_build_id(build_id, purpose, &key) ||
        !index_map_entry(index, key))
        return NULL;
    return take_pointer(&index);
}

static struct index *open_path(const char *path, const char *build_id,
                               const struct index_options *options)
{
    struct error ignored;

    return index_open(&(struct index_origin){.path = path, .build_id = build_id}, options,
                      &ignored);
}

static struct index *open_found(struct elf_file *found, const struct index_options *options)
{
    struct index *index = found ? open_path(found->path, found->build_id, options) : NULL;

    elf_file_close(found);
    return index;
}

static bool serves_offsets(const struct index *index)
{
    return index && !index_layout(index)->offsets_rewritten;
}

static struct index *open_executable(const struct id_request *request, const struct index *cached,
                                     struct finder *finder, const struct index_options *options)
{
    struct index *index = NULL;

    if (request->open_executable)
        index = request->open_executable(request->context, request->build_id);
    if (!index && serves_offsets(cached))
        index = open_path(index_path(cached), request->build_id, options);
    if (!index)
        index = open_found(find_executable_by_id(finder, request->build_id, false), options);
    return index;
}

/* The best names that the debug file or the cache has, with the offsets of `runtime` if need be. */
static struct index *open_without_executable(const struct id_request *request, struct index **names,
                                             struct index **runtime, struct finder *finder,
                                             const struct index_options *options)
{
    AUTO_INDEX struct index *best = NULL;

    if (!*names || !index_is_complete(*names))
        best = open_found(find_debug_file_by_id(finder, request->build_id, !options->symbols_only),
                          options);
    if (!best || (*names && index_has_lines(*names) && !index_has_lines(best))) {
        index_close(best);
        best = take_pointer(names);
    }

    if (!best)
        return take_pointer(runtime);
    if (!(best->image.header.flags & INDEX_FROM_RUNTIME_FILE))
        best->companion = take_pointer(runtime);
    return take_pointer(&best);
}

struct index *index_open_build_id(const struct id_request *request,
                                  const struct index_options *options, struct error *error)
{
    const char *build_id = request->build_id;
    AUTO_INDEX struct index *runtime = open_cached(build_id, ID_FOR_OFFSETS, options);

    if (runtime && index_is_complete(runtime) &&
        runtime->image.header.flags & INDEX_FROM_RUNTIME_FILE)
        return take_pointer(&runtime);

    CLEANUP(finder_deinit) struct finder finder = {.settings = &options->search};
    AUTO_INDEX struct index *names = open_cached(build_id, ID_FOR_NAMES, options);
    AUTO_INDEX struct index *index = open_executable(request, runtime, &finder, options);

    /* The debug file may be gone from the disk and still be in the cache. */
    if (index && names && index_has_lines(names) && !index_has_lines(index) &&
        !options->symbols_only) {
        names->companion = take_pointer(&index);
        return take_pointer(&names);
    }

    if (!index && !runtime && request->needs_offsets)
        index = open_found(find_executable_by_id(&finder, build_id, true), options);
    if (!index)
        index = open_without_executable(request, &names, &runtime, &finder, options);
    if (!index && !request->needs_offsets)
        index = open_found(find_executable_by_id(&finder, build_id, true), options);

    if (!index)
        error_set(error, ENOENT, "%s: no file with this build ID was found; %s", build_id,
                  fetch_is_enabled(&options->search)
                      ? "-v shows where it was looked for"
                      : "install its debug package, or set DEBUGINFOD_URLS");
    return take_pointer(&index);
}
