/* The table of a Go program, and the units that are made from it. */
#include "context/context.h"
#include "debuginfo/go_source.h"
#include "fuzz.h"

static void check_unit(const struct unit *unit)
{
    for (size_t i = 0; i < unit->rows.count; i++) {
        const struct unit_row *row = &unit->rows.items[i];

        FUZZ_REQUIRE(i == 0 || row[-1].vaddr < row->vaddr);
        FUZZ_REQUIRE(row->file <= unit->files.count && row->scope <= unit->scopes.count);
    }

    for (size_t i = 0; i < unit->scopes.count; i++) {
        const struct unit_scope *scope = &unit->scopes.items[i];

        FUZZ_REQUIRE(scope->parent <= i);
        FUZZ_REQUIRE(scope->name <= unit->names.count && scope->call_file <= unit->files.count);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    CLEANUP(symbol_set_deinit) struct symbol_set symbols = {0};
    CLEANUP(unit_deinit) struct unit unit = {0};
    struct error error;
    AUTO_ELF struct elf_file *elf = elf_file_open_span((struct span){data, size}, "input", &error);
    struct go_table *table = elf ? go_table_open(elf, &error) : NULL;

    if (!table)
        return 0;

    struct unit_source *source = must_calloc(1, sizeof *source);

    source->variant = VARIANT_DETAILS;
    go_source_add(source, table);

    for (size_t i = 0; i < source->unit_count; i++) {
        unit_clear(&unit);
        (void)source_read(source, i, 0, &unit, &error);
        check_unit(&unit);
    }

    go_table_add_symbols(table, &symbols);
    source_close(source);
    go_table_close(table);
    return 0;
}
