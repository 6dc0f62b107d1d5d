#include "kernel/code_symbols.h"

#include "base/sort.h"
#include "cache/cache.h"
#include "elf/build_id.h"

/* The bytes are a count, that many rows, and the names. A row with no name ends the one before. */
struct row {
    uint64_t distance;
    uint32_t name_start, name_size;
};

void code_symbols_deinit(struct code_symbols *symbols)
{
    buffer_deinit(&symbols->bytes);
}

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

void code_symbols_from_list(struct code_symbols *symbols, const struct kallsyms *list,
                            uint64_t anchor)
{
    CLEANUP(buffer_deinit) struct buffer names = {0};
    uint64_t count = 0;
    bool is_in_code = false;

    symbols->bytes.size = 0;
    buffer_add(&symbols->bytes, &count, sizeof count);

    for (size_t next = 0; next < list->count && names.size < INT32_MAX;) {
        uint64_t address = list->items[next].address;
        struct text name = choose_name(list, &next);
        struct row row = {address - anchor, (uint32_t)names.size, (uint32_t)name.size};

        if (address < anchor || (!name.size && !is_in_code))
            continue;

        buffer_add(&symbols->bytes, &row, sizeof row);
        buffer_add_text(&names, name);
        is_in_code = name.size;
        count++;
    }

    memcpy(symbols->bytes.data, &count, sizeof count);
    buffer_add_text(&symbols->bytes, buffer_text(&names));
}

/* The caller frees it. NULL when there is no cache, or no ID. */
static char *record_path(struct context *context, const char *build_id, const char *anchor_name)
{
    struct cache *cache = build_id ? cache_if_usable(context) : NULL;

    if (!cache)
        return NULL;

    AUTO_FREE char *name =
        must_format("kernel code %.*s %s", TEXT_ARGS(build_id_unpadded(build_id)), anchor_name);

    return cache_path(cache, hash128(name, strlen(name)), CACHE_FILE_SUFFIX);
}

bool code_symbols_load(struct code_symbols *symbols, struct context *context, const char *build_id,
                       const char *anchor_name)
{
    AUTO_FREE char *path = record_path(context, build_id, anchor_name);
    struct hash128 key;

    symbols->bytes.size = 0;
    return path && cache_read_record(path, &key, &symbols->bytes);
}

void code_symbols_store(const struct code_symbols *symbols, struct context *context,
                        const char *build_id, const char *anchor_name)
{
    AUTO_FREE char *path = record_path(context, build_id, anchor_name);

    if (path)
        cache_write_record(cache_if_usable(context), path, (struct hash128){0},
                           buffer_span(&symbols->bytes));
}

bool code_symbols_find(const struct code_symbols *symbols, uint64_t distance,
                       struct index_symbol *symbol)
{
    struct span bytes = buffer_span(&symbols->bytes);
    uint64_t count = 0;

    if (bytes.size >= sizeof count)
        memcpy(&count, bytes.data, sizeof count);
    if (count == 0 || count > (bytes.size - sizeof count) / sizeof(struct row))
        return false;

    const struct row *rows = (const struct row *)(bytes.data + sizeof count);
    size_t next = count_keys_up_to(rows, count, sizeof *rows, distance);

    /* Nothing says where the last one ends. */
    if (next == 0 || next == count)
        return false;

    const struct row *row = &rows[next - 1];
    struct span names = span_from(bytes, sizeof count + count * sizeof *rows);

    *symbol = (struct index_symbol){
        .name = span_padded_string(span_part(names, row->name_start, row->name_size)),
        .vaddr = row->distance,
        .size = rows[next].distance - row->distance,
        .type = SYMBOL_FUNCTION,
    };
    return symbol->name.size > 0;
}
