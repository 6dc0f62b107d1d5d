#include "module/rules.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/report.h"
#include "debuginfo/frame_rules.h"
#include "elf/build_id.h"
#include "elf/debug_sections.h"
#include "locate/locate.h"
#include "module/kind.h"
#include "module/state.h"

/* The disk blocks of the folder, the records and the rounding. */
#define SMALL_FILES ((size_t)8 * CACHE_BLOCK_SIZE)

struct module_rules {
    struct object_files files; /* the run-time file, and its debug file once that was needed */
    struct frame_rules *read;  /* from those; or NULL */
    bool has_sought_debug_frame;
    bool was_cancelled; /* the search for those files was cut short */

    struct mapped_file entry;
    struct frame_rules *cached; /* or NULL */
    bool has_sought_entry;

    struct number_map memo;
};

static void rules_close(struct module_rules *rules)
{
    frame_rules_close(rules->read);
    frame_rules_close(rules->cached);
    mapped_file_deinit(&rules->entry);
    object_files_deinit(&rules->files);
    number_map_deinit(&rules->memo);
    free(rules);
}

/* The cache */

/* One that was made without the debug file may lack .debug_frame, so it has a name of its own. */
static char *entry_path(const struct module *module, bool has_debug_file)
{
    const struct elf_segment *first = layout_find_segment(module_layout(module), PT_LOAD);

    if (!module->cache || !module_build_id(module))
        return NULL;

    /* prelink moves a binary and keeps its ID. */
    AUTO_FREE char *name = must_format("%u %d %llx %.*s", cache_version, has_debug_file,
                                       first ? (unsigned long long)first->vaddr : 0,
                                       TEXT_ARGS(build_id_unpadded(module_build_id(module))));

    return cache_path(module->cache, hash128(name, strlen(name)), CACHE_RULES);
}

static struct frame_rules *cached_rules(const struct module *module, struct module_rules *rules)
{
    if (rules->has_sought_entry)
        return rules->cached;

    for (int has_debug_file = 1; has_debug_file >= 0 && !rules->cached; has_debug_file--) {
        AUTO_FREE char *path = entry_path(module, has_debug_file);

        if (!path || !cache_map(path, true, &rules->entry))
            continue;

        rules->cached = frame_rules_load(rules->entry.bytes);
        report_note("%s: %s", path, rules->cached ? "unwind rules from the cache" : "damaged");
        if (!rules->cached) {
            mapped_file_deinit(&rules->entry);
            unlink(path);
        }
    }

    rules->has_sought_entry = true;
    return rules->cached;
}

/* The files */

static struct elf_file *open_binary(struct module *module, struct module_rules *rules)
{
    const struct module *runtime = module->runtime ? module->runtime : module;
    CLEANUP(search_deinit) struct search search = {module->context, runtime->origin.object_root};
    struct request request = {WANT_EXECUTABLE, REACH_SERVERS, module_build_id(module)};
    struct error ignored;

    if (module_runtime_file(module))
        return module_open_own_file(runtime, &ignored);
    if (!request.build_id || cached_rules(module, rules))
        return NULL;

    /* A module that was opened for its names may be only a debug file. */
    struct elf_file *found = locate_file(&search, &request);

    return found ? found : module_open_own_file(runtime, &ignored);
}

static struct module_rules *rules_of(struct module *module)
{
    if (module->rules && (!module->rules->was_cancelled || runtime_is_cancelled()))
        return module->rules;
    if (module->rules)
        rules_close(module->rules);

    struct module_rules *rules = must_calloc(1, sizeof *rules);
    struct object_files *files = &rules->files;

    module->rules = rules;
    module->close_rules = rules_close;
    files->binary = open_binary(module, rules);
    if (files->binary)
        rules->read = frame_rules_open(files->binary);
    rules->was_cancelled = runtime_is_cancelled();
    return rules;
}

/* Most binaries never need it. True when this was the first time. */
static bool seek_debug_frame(const struct module *module, struct module_rules *rules)
{
    const struct module_origin *origin = &module->origin;
    CLEANUP(search_deinit)
    struct search search = {module->context, origin->object_root, .is_repeat = true};
    struct object_files *files = &rules->files;
    struct error error;

    if (!rules->read || rules->has_sought_debug_frame)
        return false;
    rules->has_sought_debug_frame = true;

    place_list_add_file(&files->places, module->context, origin->object_root, origin->location);
    if (!elf_debug_section(files->binary, DEBUG_FRAME))
        object_files_find_debug_file(files, &search, !module->context->settings.symbols_only);

    /* A profile's helper threads may be reading it. */
    if (runtime_is_cancelled())
        rules->was_cancelled = true;

    const struct elf_file *holder = files->debug ? files->debug : files->binary;

    if (!frame_rules_add_debug_frame(rules->read, holder, files->debug_shift, &error))
        report_warning("%s: %s; not used", holder->path, error.message);
    return true;
}

static bool has_runtime_file(const struct module_rules *rules)
{
    return rules->files.binary && !rules->files.binary->debug_only;
}

bool module_find_row(struct module *module, uint64_t vaddr, struct frame_row *row)
{
    if (module->kind)
        return module->kind->find_row && module->kind->find_row(module->state, vaddr, row);

    struct module_rules *rules = rules_of(module);
    bool found = rules->read && frame_rules_find(rules->read, vaddr, row);

    /* .debug_frame is right in a prologue too, and .ARM.exidx is not. */
    if ((!found || row->source == RULES_EXIDX) && seek_debug_frame(module, rules))
        found = frame_rules_find(rules->read, vaddr, row);

    if (!found && cached_rules(module, rules))
        return frame_rules_find(rules->cached, vaddr, row) && !mapped_file_torn(&rules->entry);
    return found && !mapped_file_torn(&rules->files.binary->mapping);
}

bool module_try_find_row(const struct module *module, uint64_t vaddr, struct frame_row *row)
{
    const struct module_rules *rules = module->rules;

    return rules && rules->read && frame_rules_try_find(rules->read, vaddr, row) &&
           !mapped_file_torn(&rules->files.binary->mapping);
}

bool module_has_rules(struct module *module)
{
    struct module_rules *rules = rules_of(module);

    return module->kind || has_runtime_file(rules) || cached_rules(module, rules);
}

uint64_t module_entry(struct module *module)
{
    struct module_rules *rules = rules_of(module);
    const struct frame_rules *any = rules->read ? rules->read : rules->cached;

    return any ? frame_rules_entry(any) : 0;
}

struct span module_code_from(struct module *module, uint64_t vaddr)
{
    const struct elf_file *binary = rules_of(module)->files.binary;

    return binary ? elf_bytes_from(binary, vaddr) : (struct span){0};
}

struct number_map *module_unwind_memo(struct module *module)
{
    return &rules_of(module)->memo;
}

/* They are of no use without the index, so they must not push that out. */
static bool check_room(const struct module *module, size_t size, struct error *error)
{
    size_t index_size = MAX_OF(module->index->built.size, module->index->entry.bytes.size);

    return index_size + size + SMALL_FILES <= cache_bound(module->cache) / 10 * 9 ||
           FAIL(error, "they do not fit beside its index; raise ELFBOX_CACHE_SIZE");
}

bool module_store_rules(struct module *module, struct error *error)
{
    AUTO_FREE char *path = entry_path(module, module_has_lines(module));
    CLEANUP(buffer_deinit) struct buffer saved = {0};

    if (!module_check_stored(module, error))
        return false;
    if (!path || access(path, F_OK) == 0)
        return true;

    struct module_rules *rules = rules_of(module);

    if (!has_runtime_file(rules))
        return true;

    seek_debug_frame(module, rules);
    frame_rules_save(rules->read, &saved);
    if (object_files_check_unchanged(&rules->files, error) &&
        check_room(module, saved.size, error) &&
        cache_store(module->cache, path, buffer_span(&saved), error))
        return true;

    error_prefix(error, "its unwind rules are not cached");
    error_prefix(error, module_path(module));
    return false;
}

static void store_if_used(struct module *module)
{
    struct error ignored;

    if (module->rules)
        module_store_rules(module, &ignored);
}

void module_store_all_rules(struct context *context)
{
    module_table_visit(context, store_if_used);
}
