#include "logs/objects.h"

#include <stdlib.h>

#include "kernel/symbols.h"
#include "logs/words.h"

/* Past these limits the memos are dropped, so an endless log takes bounded memory. */
#define MOST_NAMES 16384
#define MOST_OPEN 1024

static void forget_names(struct log_objects *objects)
{
    for (size_t i = 0; i < objects->found.count; i++) {
        free(objects->found.items[i]->failure);
        free(objects->found.items[i]);
    }

    text_map_deinit(&objects->by_name);
    objects->found.count = 0;
}

static void close_object(struct log_object *object)
{
    for (size_t i = 0; i < LOG_MOST_REASONS; i++)
        free(object->reasons[i]);

    free(object->found.items);
    module_release(object->stripped);
    module_release(object->module);
    free(object);
}

void log_objects_deinit(struct log_objects *objects)
{
    forget_names(objects);
    for (size_t i = 0; i < objects->open.count; i++)
        close_object(objects->open.items[i]);

    free(objects->open.items);
    free(objects->found.items);
    number_map_deinit(&objects->by_module);
    buffer_deinit(&objects->key);
    *objects = (struct log_objects){objects->context, objects->space, objects->file,
                                    objects->log_written_ns};
}

bool log_objects_trim(struct log_objects *objects)
{
    bool keeps = objects->open.count < MOST_OPEN &&
                 !(objects->open.count && module_too_many_are_held(objects->context));

    if (!keeps)
        log_objects_deinit(objects);
    else if (objects->found.count > MOST_NAMES || objects->epoch != objects->context->epoch)
        forget_names(objects);

    objects->epoch = objects->context->epoch;
    return keeps;
}

static void measure_segments(struct log_object *object)
{
    const struct elf_layout *layout = object->layout;

    object->first_page = object->code_start = UINT64_MAX;
    for (size_t i = 0; i < layout->segment_count; i++) {
        const struct elf_segment *segment = &layout->segments[i];
        uint64_t limit = segment->vaddr + segment->memory_size;

        if (segment->type != PT_LOAD)
            continue;

        object->first_page = MIN_OF(object->first_page, segment->vaddr & -(uint64_t)LOG_PAGE);
        object->limit = MAX_OF(object->limit, limit);
        if (segment->flags & PF_X) {
            object->code_start = MIN_OF(object->code_start, segment->vaddr);
            object->code_limit = MAX_OF(object->code_limit, limit);
        }
    }

    object->first_page = MIN_OF(object->first_page, object->limit);
    object->code_start = MIN_OF(object->code_start, object->code_limit);
}

struct log_object *log_object_of(struct log_objects *objects, struct module *module)
{
    size_t position = number_map_get(&objects->by_module, (uintptr_t)module);

    if (position)
        return objects->open.items[position - 1];

    struct log_object *object = must_calloc(1, sizeof *object);
    const struct elf_layout *layout = module_layout(module);
    uint64_t stext;

    object->module = module_hold(module);
    object->layout = layout;
    measure_segments(object);

    object->is_kernel =
        object->code_limit > INT32_MAX && image_symbol_vaddr(module, text_of("_stext"), &stext);
    object->is_program = !object->is_kernel && !log_names_library(text_of(module_path(module))) &&
                         (layout->type == ET_EXEC || layout_find_segment(layout, PT_INTERP));

    *ARRAY_PUSH(&objects->open) = object;
    number_map_put(&objects->by_module, (uintptr_t)module, objects->open.count);
    return object;
}

const struct elf_file *log_object_code(const struct log_object *object)
{
    return module_runtime_file(object->stripped ? object->stripped : object->module);
}
