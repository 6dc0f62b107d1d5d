/* Perf maps: whatever comes first, the last entry wins, before and after the entries are sorted. */
#include "fuzz.h"
#include "space/perf_map.h"

#define LAST_ENTRY "1000 10 last\n"
#define ENOUGH_TO_SORT 200

static void add(struct perf_map *map, const void *bytes, size_t size)
{
    CLEANUP(line_reader_deinit) struct line_reader reader;

    line_reader_init_memory(&reader, (struct span){bytes, size}, "input");
    perf_map_add_lines(map, &reader);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    CLEANUP(perf_map_deinit) struct perf_map map = {0};
    struct index_symbol before = {0};
    struct index_symbol symbol = {0};

    add(&map, data, size);

    bool found = perf_map_find(&map, 0x2000, &before);

    FUZZ_REQUIRE(!found || 0x2000 - before.vaddr < before.size);

    for (size_t i = 0; i < ENOUGH_TO_SORT; i++)
        add(&map, LAST_ENTRY, strlen(LAST_ENTRY));

    FUZZ_REQUIRE(perf_map_find(&map, 0x2000, &symbol) == found);
    FUZZ_REQUIRE(symbol.name.data == before.name.data);
    FUZZ_REQUIRE(perf_map_find(&map, 0x100f, &symbol) && text_is(symbol.name, "last"));
    return 0;
}
