/* elf-base -p, --maps and --core. */
#include "common/lookup_options.h"
#include "common/space_options.h"
#include "elf-base/settings.h"
#include "space/bias.h"

static void fill_cells(const struct location *location, bool is_located, struct cell *cells)
{
    if (location->object) {
        cells[BASE_PATH] = cell_string(location->object->path);
        cells[BASE_BUILD_ID] = cell_string(location->object->build_id);
    }

    if (location->limit) {
        cells[BASE_START] = cell_hex(location->start);
        cells[BASE_LIMIT] = cell_hex(location->limit);
    }

    if (is_located) {
        cells[BASE_BIAS] = cell_hex(location->bias);
        cells[BASE_VADDR] = cell_hex(location->vaddr);
        cells[BASE_KIND] = kind_cell(location->is_code);
    }

    if (is_located && location->has_offset)
        cells[BASE_OFFSET] = cell_hex(location->offset);
}

static void print_mapping(void *table, const struct location *location, const struct error *error)
{
    struct cell cells[BASE_COLUMN_COUNT] = {0};

    fill_cells(location, !error, cells);
    print_record(table, cells, error);
}

static bool translate(void *space, uint64_t address, struct cell *cells, struct error *error)
{
    struct location location;
    bool is_located = space_locate(space, address, &location, error);

    if (is_located)
        location.is_code = vaddr_is_code(location.object->layout, location.vaddr);

    cells[BASE_ADDRESS] = cell_hex(address);
    fill_cells(&location, is_located, cells);
    return is_located;
}

void translate_in_space(struct operands operands)
{
    struct table table;

    AUTO_SPACE struct space *space = open_named_space(base_settings.file);

    base_table_init(&table, operands.count == 0);

    if (operands.count == 0) {
        space_visit(space, print_mapping, &table);
        return;
    }

    CLEANUP(input_deinit) struct input input;

    input_init(&input, operands, 0);
    input.reader.after_wait = refresh_command_context;
    translate_inputs(&input, &table, translate, space);
}
