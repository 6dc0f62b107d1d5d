/* Perf maps: whatever comes first, the last entry wins, and what it replaced keeps its name. */
#include "fuzz.h"
#include "space/perf_map.h"

#define LAST_ENTRY "1000 10 last\n"

static void add(struct jit_code *code, const void *bytes, size_t size)
{
    CLEANUP(line_reader_deinit) struct line_reader reader;

    line_reader_init_memory(&reader, (struct span){bytes, size}, "input");
    perf_map_add_lines(code, &reader, true);
}

static uint64_t vaddr_of(const struct jit_code *code, uint64_t address)
{
    const struct mapping *mapping = mapping_table_find(&code->placed, address);

    return mapping ? address - mapping->start + mapping->offset : 0;
}

static struct text name_at(const struct jit_code *code, uint64_t vaddr)
{
    struct index_symbol symbol;
    struct error error;

    FUZZ_REQUIRE(module_symbol_at(code->object.module, vaddr, &symbol, &error));
    FUZZ_REQUIRE(!vaddr || (symbol.name.size && vaddr - symbol.vaddr < symbol.size));
    return symbol.name;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    CLEANUP(context_deinit) struct context context = {0};
    struct jit_code *code = jit_code_create(&context, "input");

    add(code, data, size);

    uint64_t replaced = vaddr_of(code, 0x100f);
    uint64_t beside = vaddr_of(code, 0x1010);
    struct text name = name_at(code, replaced);

    add(code, LAST_ENTRY, strlen(LAST_ENTRY));
    FUZZ_REQUIRE(text_is(name_at(code, vaddr_of(code, 0x100f)), "last"));
    FUZZ_REQUIRE(name_at(code, replaced).data == name.data && vaddr_of(code, 0x1010) == beside);

    jit_code_release(code);
    return 0;
}
