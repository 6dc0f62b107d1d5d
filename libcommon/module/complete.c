/* Making a module's whole index and storing it: at once, or on a thread while lookups go on. */
#include <stdlib.h>

#include "base/background.h"
#include "base/report.h"
#include "module/shortcut.h"
#include "module/state.h"

/* Until it is adopted, the work changes nothing but this, and the builder. */
struct completion {
    struct entry_job job;
    struct index *index; /* NULL after a failure */
    struct error error;

    struct background background;
    struct cache own_cache;
};

static struct completion completion_of(const struct module *module)
{
    return (struct completion){{module, module->builder, builder_index_whole, CACHE_INDEX,
                                module->cache, module->distrusts_entry, module->not_stored}};
}

static struct index *build_entry(struct entry_job *job, struct hash128 key, struct error *error)
{
    struct index *index = job->build(job->builder, key, error);

    if (index)
        report_note("%s: indexed", job->module->origin.path);
    if (!index || !job->cache)
        return index;

    /* At once, since clients kill their co-processes. */
    AUTO_FREE char *path = cache_path(job->cache, key, job->kind);

    if (cache_store(job->cache, path, buffer_span(&index->built), &job->not_stored)) {
        job->not_stored.message[0] = '\0';
        report_note("%s: written", path);
    }
    return index;
}

struct index *module_make_entry(struct entry_job *job, struct error *error)
{
    struct hash128 key = {0};

    if (job->cache && !builder_key(job->builder, &key, error))
        return NULL;
    if (!job->cache || job->distrusts_entry)
        return build_entry(job, key, error);

    struct index *index = module_find_entry(job->module, key, job->kind);
    int lock = index ? -1 : cache_lock(job->cache, key);

    /* The process that held the lock may have stored it. */
    if (index || (index = module_find_entry(job->module, key, job->kind)))
        job->not_stored.message[0] = '\0';
    else
        index = build_entry(job, key, error);

    if (lock >= 0)
        cache_unlock(job->cache, key, lock);
    return index;
}

/* The ways back to a stored entry. */
static void leave_records(const struct module *module, struct cache *cache,
                          const struct index *index)
{
    shortcut_write(module, cache, &index->image.header.key);
    if (index->build_id)
        shortcut_offer_build_id(cache, index->build_id, &index->image.header);
}

static void complete(void *context)
{
    struct completion *completion = context;
    struct entry_job *job = &completion->job;

    completion->index = module_make_entry(job, &completion->error);
    if (completion->index && !job->not_stored.message[0])
        leave_records(job->module, job->cache, completion->index);
}

static bool adopt(struct module *module, const struct completion *completion, struct error *error)
{
    if (!completion->index) {
        *error = completion->error;
        return false;
    }

    module_swap_in(module, completion->index);
    module->not_stored = completion->job.not_stored;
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

bool module_complete_soon(struct module *module, struct error *error)
{
    if (module->completion)
        return !background_is_done(&module->completion->background) ||
               module_complete(module, error);

    AUTO_FREE struct completion *completion = must_alloc(sizeof *completion);

    *completion = completion_of(module);
    if (module->cache) {
        completion->own_cache = cache_for_background(module->cache);
        completion->job.cache = &completion->own_cache;
    }

    module->builder->is_shared = true;
    if (!background_start(&completion->background, complete, completion))
        return module_complete(module, error);

    module->completion = take_pointer(&completion);
    return true;
}

void module_drop_completion(struct module *module)
{
    AUTO_FREE struct completion *started = take_pointer(&module->completion);

    if (started) {
        background_wait(&started->background);
        index_close(started->index);
    }
}
