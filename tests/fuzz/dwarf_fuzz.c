/* Indexing a whole object: line programs, debug entries, relocations and compressed sections. */
#include "fuzz.h"
#include "index/index.h"

#define BYTES_TRIED 48

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct resolution resolution;
    static const struct index_options options = {
        .search = {.root = "/nonexistent", .offline = true}, .no_cache = true, .whole = true};
    struct index_origin origin = {.path = "/nonexistent/input", .bytes = {data, size}};
    struct index_symbol symbol;
    struct error error;
    AUTO_INDEX struct index *index = size ? index_open(&origin, &options, &error) : NULL;

    /* However bad the input, an index that was built from it is sound. */
    for (size_t i = 0; index && i < index_symbol_count(index); i++) {
        FUZZ_REQUIRE(index_symbol(index, i, &symbol, &error));

        for (uint64_t at = 0; at < BYTES_TRIED; at += 4)
            FUZZ_REQUIRE(index_resolve(index, symbol.vaddr + at, &resolution, &error));
    }
    return 0;
}
