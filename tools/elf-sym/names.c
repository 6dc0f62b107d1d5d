/* elf-sym --lookup and --list: from names to places. */
#include "cli/messages.h"
#include "cli/output.h"
#include "common/lookup_options.h"
#include "elf-sym/answer.h"
#include "elf-sym/settings.h"

#define SYMBOL_KEYS "path,build_id,symbol,vaddr,section,offset,size,type,version"

struct listing {
    struct module *module;
    struct table table;
    struct text input;
    struct resolution resolution;
};

static void listing_init(struct listing *listing, bool shows_source)
{
    *listing = (struct listing){.module = open_named_module()};

    AUTO_FREE char *text = must_format("%s%s",
                                       module_layout(listing->module)->type == ET_REL
                                           ? "section,vaddr,offset,size,type,symbol"
                                           : "vaddr,offset,size,type,symbol,version",
                                       shows_source ? ",location" : "");

    table_init(&listing->table, answer_columns, text,
               shows_source ? "input," SYMBOL_KEYS ",frames" : "input," SYMBOL_KEYS);
}

static void listing_deinit(struct listing *listing)
{
    resolution_deinit(&listing->resolution);
    module_release(listing->module);
}

static void print_symbol(struct listing *listing, const struct index_symbol *symbol)
{
    struct cell cells[ANSWER_COLUMN_COUNT] = {
        [COLUMN_INPUT] = cell_text(listing->input),
        [COLUMN_SIZE] = cell_hex(symbol->size),
        [COLUMN_TYPE] = cell_string(symbol_type_name(symbol->type)),
        [COLUMN_VERSION] = cell_text(symbol->version),
    };

    answer_set_module(cells, listing->module);
    answer_set_vaddr(&listing->table, cells, listing->module, symbol->vaddr);

    struct resolution *resolution = &listing->resolution;
    struct error error;

    resolution->frame_count = 0;
    if (listing->table.has_frames &&
        !module_symbolize(listing->module, symbol->vaddr, resolution, &error))
        cli_fatal(&error);

    /* What is inlined at a function's first byte is not where the function is. */
    if (resolution->frame_count > 1) {
        resolution->frames[0] = resolution->frames[resolution->frame_count - 1];
        resolution->frame_count = 1;
    }

    resolution->symbol = *symbol;
    add_resolved_record(&listing->table, output_buffer(), cells, resolution, symbol->vaddr);
    output_end_record();
}

void list_symbols(void)
{
    CLEANUP(listing_deinit) struct listing listing;
    struct index_symbol symbol;
    struct error error;

    listing_init(&listing, false);

    for (size_t i = 0; i < module_symbol_count(listing.module); i++) {
        if (!module_symbol(listing.module, i, &symbol, &error))
            cli_fatal(&error);
        print_symbol(&listing, &symbol);
    }
}

void look_up_names(struct operands operands, bool shows_source)
{
    CLEANUP(input_deinit) struct input input;
    CLEANUP(listing_deinit) struct listing listing;
    struct input_item item;
    struct error error;

    input_init(&input, operands, 0);
    input.reader.after_wait = refresh_command_context;
    listing_init(&listing, shows_source);

    while (input_next(&input, &item)) {
        struct cell cells[ANSWER_COLUMN_COUNT] = {0};
        CLEANUP(symbol_matches_deinit) struct symbol_matches matches = {0};

        listing.input = item.text;
        if (!item.overlong &&
            !module_find_symbols_loosely(listing.module, item.text, &matches, &error))
            cli_fatal(&error);

        for (size_t i = 0; i < matches.count; i++)
            print_symbol(&listing, &matches.items[i]);
        if (matches.count)
            continue;

        input_reject(&item,
                     shows_source
                         ? "no such symbol; --sites finds inlined functions and source lines"
                         : "no such symbol",
                     &error);
        error_prefix(&error, module_path(listing.module));
        answer_set_module(cells, listing.module);
        answer_reject(&listing.table, cells, &item, &error);
    }
}
