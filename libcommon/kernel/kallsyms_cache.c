#include "kernel/kallsyms_cache.h"

#include "cache/cache.h"
#include "elf/build_id.h"
#include "module/kind.h"

/* The image has this, the rows, and their names. It is in this machine's byte order. */
struct image_header {
    uint64_t sum; /* of all that follows it */
    uint64_t count;
};

/* A row with an empty name only ends the function before it. */
struct function_row {
    uint32_t distance, name;
};

/* The linker's marks, such as _stext, share an address with the first function after them. */
static bool is_section_mark(struct text name)
{
    return text_is(name, "_text") || text_is(name, "_stext") || text_is(name, "_sinittext") ||
           (text_starts_with(name, "_") &&
            (text_ends_with(name, "text_start") || text_ends_with(name, "text_end")));
}

/* The name for the aliases that start at `*next`, which it moves past them. */
static struct text choose_name(const struct kallsyms *list, size_t *next)
{
    uint64_t address = list->items[*next].address;
    struct text name = {0};
    bool ends_code = false;

    for (; *next < list->count && list->items[*next].address == address; ++*next) {
        const struct ksym *alias = &list->items[*next];

        ends_code |= text_is(alias->name, "_etext") || text_is(alias->name, "_einittext");
        if (alias->is_code && !alias->module && (!name.size || is_section_mark(name)))
            name = alias->name;
    }
    return ends_code ? (struct text){0} : name;
}

void kernel_functions_deinit(struct kernel_functions *functions)
{
    buffer_deinit(&functions->built);
    mapped_file_deinit(&functions->entry);
    *functions = (struct kernel_functions){0};
}

static uint64_t sum_of(struct span image)
{
    return hash64(image.data + sizeof(uint64_t), image.size - sizeof(uint64_t), cache_version);
}

static bool open_image(struct kernel_functions *functions, struct span image)
{
    const struct image_header *header = (const void *)image.data;

    if (image.size < sizeof *header || header->sum != sum_of(image) ||
        header->count > (image.size - sizeof *header) / sizeof *functions->rows)
        return false;

    functions->rows = (const void *)(header + 1);
    functions->count = header->count;
    functions->names = span_from(image, sizeof *header + header->count * sizeof *functions->rows);
    return true;
}

void kernel_functions_build(struct kernel_functions *functions, const struct kallsyms *list,
                            uint64_t anchor)
{
    CLEANUP(buffer_deinit) struct buffer names = {0};
    struct buffer *image = &functions->built;
    struct image_header header = {0};
    bool is_in_code = false;

    buffer_add(image, &header, sizeof header);
    for (size_t next = 0; next < list->count && names.size < INT32_MAX;) {
        uint64_t distance = list->items[next].address - anchor;
        struct text name = choose_name(list, &next);
        struct function_row row = {(uint32_t)distance, (uint32_t)names.size};

        if (distance > UINT32_MAX || (!name.size && !is_in_code))
            continue;

        buffer_add(image, &row, sizeof row);
        buffer_add_text(&names, name);
        buffer_add_char(&names, '\0');
        is_in_code = name.size;
        header.count++;
    }

    buffer_add_text(image, buffer_text(&names));
    memcpy(image->data, &header, sizeof header);
    header.sum = sum_of(buffer_span(image));
    memcpy(image->data, &header, sizeof header);
    open_image(functions, buffer_span(image));
}

uint64_t kernel_functions_size(const struct kernel_functions *functions)
{
    if (!functions->count)
        return 0;

    const struct function_row *last = &functions->rows[functions->count - 1];

    return (uint64_t)last->distance + (span_string(functions->names, last->name).size > 0);
}

static void symbolize(void *state, uint64_t distance, struct resolution *resolution)
{
    const struct kernel_functions *functions = state;
    const struct function_row *row = functions->rows;

    if (!functions->count || distance < row->distance)
        return;

    for (size_t count = functions->count; count > 1; count -= count / 2)
        row += row[count / 2].distance <= distance ? count / 2 : 0;

    /* Nothing says where the last one ends. */
    uint64_t size =
        row + 1 < functions->rows + functions->count ? row[1].distance - row->distance : 1;
    struct text name = span_string(functions->names, row->name);

    if (name.size && distance - row->distance < size)
        resolution->symbol = (struct index_symbol){name, .vaddr = row->distance, .size = size,
                                                   .type = SYMBOL_FUNCTION};
}

struct module *kernel_functions_open(struct context *context, const char *name,
                                     struct kernel_functions *functions)
{
    static const struct module_kind kind = {symbolize};

    return module_adopt(context, name, &kind, functions);
}

/* The caller frees it. NULL when there is no cache, or no ID. */
static char *entry_path(struct context *context, const char *build_id, const char *anchor_name)
{
    struct cache *cache = build_id ? cache_if_usable(context) : NULL;

    if (!cache)
        return NULL;

    AUTO_FREE char *name = must_format("kernel function table %.*s %s",
                                       TEXT_ARGS(build_id_unpadded(build_id)), anchor_name);

    return cache_path(cache, hash128(name, strlen(name)), CACHE_KERNEL);
}

bool kallsyms_cache_is_sound(struct span entry)
{
    return open_image(&(struct kernel_functions){0}, entry);
}

bool kallsyms_cache_load(struct kernel_functions *functions, struct context *context,
                         const char *build_id, const char *anchor_name)
{
    AUTO_FREE char *path = entry_path(context, build_id, anchor_name);

    if (path && cache_map(path, true, &functions->entry) &&
        open_image(functions, functions->entry.bytes) && functions->count)
        return true;

    kernel_functions_deinit(functions);
    return false;
}

void kallsyms_cache_store(const struct kernel_functions *functions, struct context *context,
                          const char *build_id, const char *anchor_name)
{
    AUTO_FREE char *path = entry_path(context, build_id, anchor_name);
    struct error ignored;

    if (path)
        cache_store(cache_if_usable(context), path, buffer_span(&functions->built), &ignored);
}
