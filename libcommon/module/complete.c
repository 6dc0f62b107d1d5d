/* Making a module's whole index and storing it: at once, or on a thread while lookups go on. */
#include <stdlib.h>

#include "base/background.h"
#include "base/report.h"
#include "module/shortcut.h"
#include "module/state.h"

/* Until it is adopted, the work changes nothing but this, and the builder. */
struct completion {
    const struct module *module;
    struct cache *cache; /* or NULL */

    struct index *index; /* NULL after a failure */
    struct error error, not_stored;

    struct background background;
    struct cache own_cache;
};

static struct completion completion_of(const struct module *module)
{
    return (struct completion){module, module->cache, .not_stored = module->not_stored};
}

static bool map_entry(struct completion *completion, struct hash128 key)
{
    if (!completion->cache || completion->module->distrusts_entry)
        return false;

    completion->index = module_find_entry(completion->module, key);
    if (completion->index)
        completion->not_stored.message[0] = '\0';
    return completion->index != NULL;
}

static void build_entry(struct completion *completion, struct hash128 key)
{
    const struct module *module = completion->module;

    completion->index = builder_index_whole(module->builder, key, &completion->error);
    if (!completion->index)
        return;

    report_note("%s: indexed", module->origin.path);
    if (!completion->cache)
        return;

    /* At once, since clients kill their co-processes. */
    AUTO_FREE char *path = cache_path(completion->cache, key, CACHE_ENTRY_SUFFIX);

    if (cache_store(completion->cache, path, buffer_span(&completion->index->built),
                    &completion->not_stored)) {
        completion->not_stored.message[0] = '\0';
        report_note("%s: written", path);
    }
}

/* The ways back to a stored entry. */
static void leave_records(const struct module *module, struct cache *cache,
                          const struct index *index)
{
    struct builder *builder = module->builder;

    search_log_depend_on(&builder->search.log, &builder->files.binary->mapping.identity);
    if (module->has_shortcut)
        shortcut_write(cache, module->shortcut, index->image.header.key, &builder->search.log,
                       module->started_ns);
    if (index->build_id)
        shortcut_offer_build_id(cache, index->build_id, &index->image.header);
}

static void complete(void *context)
{
    struct completion *completion = context;
    struct cache *cache = completion->cache;
    struct hash128 key = {0};

    if (cache && !builder_key(completion->module->builder, &key, &completion->error))
        return;

    if (!map_entry(completion, key)) {
        int lock = cache && !completion->module->distrusts_entry ? cache_lock(cache, key) : -1;

        if (lock < 0 || !map_entry(completion, key))
            build_entry(completion, key);
        if (lock >= 0)
            cache_unlock(cache, key, lock);
    }

    if (completion->index && !completion->not_stored.message[0])
        leave_records(completion->module, cache, completion->index);
}

static bool adopt(struct module *module, const struct completion *completion, struct error *error)
{
    if (!completion->index) {
        *error = completion->error;
        return false;
    }

    module_swap_in(module, completion->index);
    module->not_stored = completion->not_stored;
    builder_destroy(take_pointer(&module->builder));
    return true;
}

bool module_complete(struct module *module, struct error *error)
{
    AUTO_FREE struct completion *started = take_pointer(&module->completion);

    if (started)
        background_wait(&started->background);

    /* A build that was cancelled goes on from where it stopped. */
    if (started && (started->index || started->error.kind != ERROR_CANCELLED))
        return adopt(module, started, error);

    struct completion completion = completion_of(module);

    complete(&completion);
    return adopt(module, &completion, error);
}

bool module_complete_from_cache(struct module *module)
{
    struct hash128 key;
    struct error ignored; /* building meets it again */

    if (!builder_key(module->builder, &key, &ignored) || !module_map_entry(module, key))
        return false;

    leave_records(module, module->cache, module->index);
    builder_destroy(take_pointer(&module->builder));
    return true;
}

static bool start_in_background(struct module *module)
{
    struct completion *completion = must_alloc(sizeof *completion);

    *completion = completion_of(module);
    if (module->cache) {
        completion->own_cache = cache_for_background(module->cache);
        completion->cache = &completion->own_cache;
    }

    module->builder->is_shared = true;
    if (background_start(&completion->background, complete, completion))
        module->completion = completion;
    else
        free(completion);
    return module->completion != NULL;
}

bool module_complete_soon(struct module *module, struct error *error)
{
    bool is_under_way = module->completion ? !background_is_done(&module->completion->background)
                                           : start_in_background(module);

    return is_under_way || module_complete(module, error);
}

void module_drop_completion(struct module *module)
{
    AUTO_FREE struct completion *started = take_pointer(&module->completion);

    if (started) {
        background_wait(&started->background);
        index_close(started->index);
    }
}
