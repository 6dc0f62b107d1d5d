/* One record of elf-base, in whichever mode. */
#include "cli/messages.h"
#include "elf-base/settings.h"

#define LONGEST_ECHO 256

const struct column base_columns[] = {
    [BASE_ADDRESS] = {"address", "the run-time address", COLUMN_OF_MODE},
    [BASE_PATH] = {"path", "the object's file", 0},
    [BASE_BUILD_ID] = {"build_id", "the object's build ID", 0},
    [BASE_BIAS] = {"bias", "address - vaddr", COLUMN_OF_MODE},
    [BASE_VADDR] = {"vaddr", "the link-time address", 0},
    [BASE_OFFSET] = {"offset", "the position in the file", 0},
    [BASE_KIND] = {"kind", "code or data", 0},
    [BASE_START] = {"start", "the mapping's first address", COLUMN_OF_MODE},
    [BASE_LIMIT] = {"limit", "the address just past the mapping", COLUMN_OF_MODE},
    [BASE_SECTION] = {"section", "in an ET_REL file: what the vaddr counts from", COLUMN_OPTIONAL},
    [BASE_INPUT] = {"input", "a line that is no address", COLUMN_OPTIONAL},
    [BASE_ERROR] = {"error", "why there is no answer", COLUMN_OPTIONAL},
    {0},
};

void base_table_init(struct table *table, bool lists_mappings)
{
    if (lists_mappings)
        table_init(table, base_columns, "start,limit,offset,bias,kind,path",
                   "start,limit,path,build_id,bias,vaddr,section,offset,kind");
    else
        table_init(table, base_columns, "address,vaddr,offset,bias,kind,path",
                   "input,address,path,build_id,bias,vaddr,section,offset,kind,start,limit");
}

struct cell kind_cell(bool is_code)
{
    return cell_string(is_code ? "code" : "data");
}

void print_record(const struct table *table, struct cell *cells, const struct error *error)
{
    if (error) {
        cells[BASE_ERROR] = cell_string(error->message);
        cli_miss(error);
    }
    table_print(table, cells);
}

void translate_inputs(struct input *input, const struct table *table, translator *translate,
                      void *context)
{
    struct input_item item;
    struct error error;
    uint64_t number;

    while (input_next(input, &item)) {
        struct cell cells[BASE_COLUMN_COUNT] = {0};

        if (input_parse_address(&item, &number, &error)) {
            print_record(table, cells, translate(context, number, cells, &error) ? NULL : &error);
            continue;
        }

        cells[BASE_INPUT] = cell_text(text_head(item.text, LONGEST_ECHO));
        cells[BASE_ERROR] = cell_string(error.message);
        cli_fail(&error);
        table_print(table, cells);
    }
}
