#include "kernel/promoted.h"

#include <stdlib.h>

void promoted_table_deinit(struct promoted_table *table)
{
    for (size_t i = 0; i < table->lists.count; i++)
        string_list_deinit(&table->lists.items[i]);

    free(table->lists.items);
    text_map_deinit(&table->by_name);
    *table = (struct promoted_table){0};
}

static char *key_of(const struct module *binary, struct text name)
{
    return must_format("%p %.*s", (const void *)binary, TEXT_ARGS(name));
}

static void read_binary(struct promoted_table *table, struct module *binary)
{
    struct index_symbol symbol;
    struct error ignored;

    for (size_t i = 0; i < module_symbol_count(binary); i++) {
        if (!module_symbol(binary, i, &symbol, &ignored))
            return;

        size_t suffix = text_find(symbol.name, ".llvm.");

        if (suffix == symbol.name.size)
            continue;

        AUTO_FREE char *key = key_of(binary, text_head(symbol.name, suffix));
        AUTO_FREE char *name = text_copy(symbol.name);
        uint64_t *position = text_map_insert(&table->by_name, text_of(key));

        if (!*position) {
            *ARRAY_PUSH(&table->lists) = (struct string_list){0};
            *position = table->lists.count;
        }
        string_list_add(&table->lists.items[*position - 1], name);
    }
}

const struct string_list *promoted_names(struct promoted_table *table, struct module *binary,
                                         struct text name)
{
    AUTO_FREE char *mark = must_format("%p", (void *)binary);
    AUTO_FREE char *key = key_of(binary, name);

    if ((*text_map_insert(&table->by_name, text_of(mark)))++ == 0)
        read_binary(table, binary);

    const uint64_t *position = text_map_find(&table->by_name, text_of(key));

    return position ? &table->lists.items[*position - 1] : NULL;
}
