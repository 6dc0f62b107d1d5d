/* A module's lifetime, and what it says of itself. */
#include <stdlib.h>

#include "module/kind.h"
#include "module/state.h"

static const char *keep(struct module *module, struct text text)
{
    return text.data ? arena_copy(&module->storage, text).data : NULL;
}

struct module *module_create(struct context *context, const struct module_origin *origin)
{
    struct module *module = must_calloc(1, sizeof *module);
    struct module_origin *copy = &module->origin;

    *copy = *origin;
    copy->path = keep(module, text_of(origin->path));
    copy->location = origin->location ? keep(module, text_of(origin->location)) : copy->path;
    copy->object_root = keep(module, text_of(origin->object_root));
    copy->build_id = keep(module, text_of(origin->build_id));
    copy->bytes.data = (const uint8_t *)keep(
        module, (struct text){(const char *)origin->bytes.data, origin->bytes.size});

    module->context = context;
    module->holders = 1;
    module->epoch = context->epoch;
    module->cache = cache_if_usable(context);

    error_set(&module->not_stored, 0, "not cached");
    cache_open(context, &module->not_stored);
    return module;
}

struct module *module_hold(struct module *module)
{
    module->holders++;
    return module;
}

void module_release(struct module *module)
{
    if (!module || --module->holders)
        return;

    module_drop_completion(module);
    if (module->kind && module->kind->close)
        module->kind->close(module->state);
    resolution_deinit(&module->scratch);

    for (size_t i = 0; i < module->other_indexes.count; i++)
        index_close(module->other_indexes.items[i]);
    free(module->other_indexes.items);
    index_close(module->index);

    while (module->spellings) {
        AUTO_FREE struct spellings *spellings = module->spellings;

        module->spellings = spellings->next;
        text_map_deinit(&spellings->last_link);
        free(spellings->links.items);
    }

    if (module->rules)
        module->close_rules(module->rules);

    builder_destroy(module->builder);
    number_map_deinit(&module->unit_indexes);
    module_release(module->runtime);
    elf_file_close(module->runtime_file);
    arena_deinit(&module->storage);
    free(module->shortcut_path);
    free(module);
}

void module_release_pointee(struct module **module)
{
    module_release(take_pointer(module));
}

const struct elf_layout *module_layout(const struct module *module)
{
    return &(module->runtime ? module->runtime : module)->index->layout;
}

const char *module_build_id(const struct module *module)
{
    return module->index->build_id;
}

const char *module_path(const struct module *module)
{
    return (module->runtime ? module->runtime : module)->origin.path;
}

bool module_has_lines(const struct module *module)
{
    return index_has(module->index, INDEX_HAS_LINES);
}

bool module_is_complete(const struct module *module)
{
    return index_has(module->index, INDEX_COMPLETE);
}

size_t module_symbol_count(const struct module *module)
{
    return module->index->image.header.symbols.row_count;
}

size_t module_footprint(const struct module *module)
{
    /* An index that is still being built grows in step with its debug information. */
    return sizeof *module + module->storage.total + module->index->built.capacity +
           (module->builder ? module->builder->survey.size : 0) +
           (module->runtime ? module_footprint(module->runtime) : 0);
}

bool module_check_stored(const struct module *module, struct error *error)
{
    return !module->not_stored.message[0] ||
           FAIL(error, "%s: not cached: %s", module->origin.path, module->not_stored.message);
}

static bool is_the_indexed_file(const struct index *index, const struct elf_file *elf)
{
    const struct elf_layout *layout = &index->layout;

    return !elf->debug_only && (index->build_id || !elf->build_id) &&
           layout->segment_count == elf->layout.segment_count &&
           (layout->segment_count == 0 ||
            memcmp(layout->segments, elf->layout.segments,
                   layout->segment_count * sizeof *layout->segments) == 0);
}

const struct elf_file *module_runtime_file(struct module *module)
{
    struct error ignored;

    if (module->runtime)
        return module_runtime_file(module->runtime);

    if (!module->runtime_file_sought) {
        module->runtime_file_sought = true;
        module->runtime_file = module_open_own_file(module, &ignored);
        if (module->runtime_file && !is_the_indexed_file(module->index, module->runtime_file))
            elf_file_close_pointee(&module->runtime_file);
    }
    return module->runtime_file;
}
