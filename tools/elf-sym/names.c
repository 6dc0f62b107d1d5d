/* elf-sym --lookup and --list: from names to places. */
#include "cli/messages.h"
#include "common/lookup_options.h"
#include "elf-sym/answer.h"
#include "elf-sym/settings.h"

#define SYMBOL_KEYS "path,build_id,symbol,vaddr,section,offset,size,type,version"

struct listing {
    struct module *module;
    struct table table;
    struct text input;
};

static void listing_init(struct listing *listing)
{
    *listing = (struct listing){.module = open_named_module()};

    const char *text = module_layout(listing->module)->type == ET_REL
                           ? "section,vaddr,offset,size,type,symbol"
                           : "vaddr,offset,size,type,symbol,version";

    table_init(&listing->table, answer_columns, text, "input," SYMBOL_KEYS);
}

static void listing_deinit(struct listing *listing)
{
    module_release(listing->module);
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

    answer_set_module(cells, listing->module);
    answer_set_vaddr(&listing->table, cells, listing->module, symbol->vaddr);
    table_print(&listing->table, cells);
}

void list_symbols(void)
{
    CLEANUP(listing_deinit) struct listing listing;
    struct index_symbol symbol;
    struct error error;

    listing_init(&listing);

    for (size_t i = 0; i < module_symbol_count(listing.module); i++) {
        if (!module_symbol(listing.module, i, &symbol, &error))
            cli_fatal(&error);
        print_symbol(&listing, &symbol);
    }
}

void look_up_names(struct operands operands)
{
    CLEANUP(input_deinit) struct input input;
    CLEANUP(listing_deinit) struct listing listing;
    struct input_item item;
    struct error error;

    input_init(&input, operands, 0);
    input.reader.after_wait = refresh_command_context;
    listing_init(&listing);

    while (input_next(&input, &item)) {
        struct cell cells[ANSWER_COLUMN_COUNT] = {0};
        size_t matches = 0;

        listing.input = item.text;
        if (!item.overlong && !module_find_symbols(listing.module, item.text, print_symbol,
                                                   &listing, &matches, &error))
            cli_fatal(&error);
        if (!item.overlong && !matches &&
            !module_find_by_short_name(listing.module, item.text, print_symbol, &listing, &matches,
                                       &error))
            cli_fatal(&error);
        if (matches)
            continue;

        input_reject(&item, "no such symbol", &error);
        error_prefix(&error, module_path(listing.module));
        answer_set_module(cells, listing.module);
        answer_reject(&listing.table, cells, &item, &error);
    }
}
