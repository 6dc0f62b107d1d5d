/* /proc/kallsyms and System.map. */
#include "base/memory.h"
#include "fuzz.h"
#include "kernel/kallsyms.h"

static void check_symbol(struct kallsyms *table, const struct ksym *symbol)
{
    const struct ksym *found = kallsyms_before(table, symbol->address);
    uint64_t distance = kallsyms_distance(table, symbol);

    FUZZ_REQUIRE(found ? found->address == symbol->address
                       : table->hidden || kallsyms_is_per_cpu(table, symbol));
    FUZZ_REQUIRE(!found || !distance ||
                 kallsyms_before(table, symbol->address + distance - 1) == found);

    for (size_t at = 0; (found = kallsyms_named(table, symbol->name, &at)) != symbol;)
        FUZZ_REQUIRE(found);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    CLEANUP(line_reader_deinit) struct line_reader reader;
    CLEANUP(kallsyms_deinit) struct kallsyms table = {0};
    struct error error;

    line_reader_init_memory(&reader, (struct span){data, size}, "input");
    FUZZ_REQUIRE(kallsyms_read(&table, &reader, KALLSYMS_WHOLE, &error) == (table.count > 0));

    for (size_t i = 0; i < MIN_OF(table.count, 64); i++)
        check_symbol(&table, &table.items[i]);
    return 0;
}
