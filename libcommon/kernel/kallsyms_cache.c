#include "kernel/kallsyms_cache.h"

#include <endian.h>

#include "cache/cache.h"
#include "elf/build_id.h"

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

/* A row with no name ends the function before it. The anchor is at 0. */
static void add_function(struct kallsyms *functions, uint64_t distance, struct text name)
{
    functions->anchor = "";
    *ARRAY_PUSH(functions) = (struct ksym){distance, name, .is_code = name.size > 0};
}

void kallsyms_take_functions(struct kallsyms *functions, const struct kallsyms *list,
                             uint64_t anchor)
{
    bool is_in_code = false;

    for (size_t next = 0; next < list->count;) {
        uint64_t address = list->items[next].address;
        struct text name = choose_name(list, &next);

        if (address >= anchor && (name.size || is_in_code)) {
            add_function(functions, address - anchor, name);
            is_in_code = name.size;
        }
    }
}

/* The caller frees it. NULL when there is no cache, or no ID. */
static char *record_path(struct context *context, const char *build_id, const char *anchor_name)
{
    struct cache *cache = build_id ? cache_if_usable(context) : NULL;

    if (!cache)
        return NULL;

    AUTO_FREE char *name = must_format("kernel functions %.*s %s",
                                       TEXT_ARGS(build_id_unpadded(build_id)), anchor_name);

    return cache_path(cache, hash128(name, strlen(name)), CACHE_FILE_SUFFIX);
}

/* The record has each function's distance, and then its name with a NUL. */
bool kallsyms_cache_load(struct kallsyms *functions, struct context *context, const char *build_id,
                         const char *anchor_name)
{
    AUTO_FREE char *path = record_path(context, build_id, anchor_name);
    struct hash128 key;

    if (!path || !cache_read_record(path, &key, &functions->record))
        return false;

    struct cursor rows = cursor_over(buffer_span(&functions->record), BYTE_ORDER == BIG_ENDIAN);

    while (cursor_left(&rows) && !rows.failed) {
        uint64_t distance = cursor_u64(&rows);

        add_function(functions, distance, cursor_string(&rows));
    }
    return functions->count > 0;
}

void kallsyms_cache_store(const struct kallsyms *functions, struct context *context,
                          const char *build_id, const char *anchor_name)
{
    AUTO_FREE char *path = record_path(context, build_id, anchor_name);
    CLEANUP(buffer_deinit) struct buffer rows = {0};

    for (size_t i = 0; path && i < functions->count; i++) {
        buffer_add(&rows, &functions->items[i].address, sizeof(uint64_t));
        buffer_add_text(&rows, functions->items[i].name);
        buffer_add_char(&rows, '\0');
    }
    if (path)
        cache_write_record(cache_if_usable(context), path, (struct hash128){0}, buffer_span(&rows));
}
