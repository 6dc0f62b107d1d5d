/* elf-sym --lookup and --list: from names to places. */
#include "cli/messages.h"
#include "elf-sym/answer.h"
#include "elf-sym/settings.h"
#include "index/name_search.h"

#define SYMBOL_KEYS "path,build_id,symbol,vaddr,section,offset,size,type,version"

struct listing {
    struct index *index;
    struct table table;
    struct text input;
};

static void listing_init(struct listing *listing)
{
    *listing = (struct listing){.index = open_named_object()};

    const char *text = index_layout(listing->index)->type == ET_REL
                           ? "section,vaddr,offset,size,type,symbol"
                           : "vaddr,offset,size,type,symbol,version";

    table_init(&listing->table, answer_columns, text, "input," SYMBOL_KEYS);
}

static void listing_deinit(struct listing *listing)
{
    index_close(listing->index);
}

static void print_symbol(void *context, const struct index_symbol *symbol)
{
    struct listing *listing = context;
    struct cell cells[ANSWER_COLUMN_COUNT] = {
        [COLUMN_INPUT] = cell_text(listing->input),
        [COLUMN_SYMBOL] = cell_text(shown_name(symbol->name)),
        [COLUMN_SIZE] = cell_hex(symbol->size),
        [COLUMN_TYPE] = cell_string(symbol_type_name(symbol->type)),
        [COLUMN_VERSION] = cell_text(symbol->version),
    };

    answer_set_object(cells, listing->index);
    answer_set_vaddr(&listing->table, cells, listing->index, symbol->vaddr);
    table_print(&listing->table, cells);
}

void list_symbols(void)
{
    CLEANUP(listing_deinit) struct listing listing;
    struct index_symbol symbol;
    struct error error;

    listing_init(&listing);

    for (size_t i = 0; i < index_symbol_count(listing.index); i++) {
        if (!index_symbol(listing.index, i, &symbol, &error))
            cli_fatal(&error);
        print_symbol(&listing, &symbol);
    }
}

void look_up_names(struct operands operands)
{
    CLEANUP(input_deinit) struct input input;
    CLEANUP(listing_deinit) struct listing listing;
    CLEANUP(name_search_deinit) struct name_search search = {0};
    struct input_item item;
    struct error error;

    input_init(&input, operands, 0);
    listing_init(&listing);

    while (input_next(&input, &item)) {
        struct cell cells[ANSWER_COLUMN_COUNT] = {0};
        size_t matches = 0;

        listing.input = item.text;
        if (!item.overlong && !name_search_run(&search, listing.index, item.text, print_symbol,
                                               &listing, &matches, &error))
            cli_fatal(&error);
        if (matches)
            continue;

        input_reject(&item, "no such symbol", &error);
        error_prefix(&error, index_path(listing.index));
        answer_set_object(cells, listing.index);
        answer_reject(&listing.table, cells, &item, &error);
    }
}
