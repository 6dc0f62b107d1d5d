/* Indexing a whole object: line programs, debug entries, relocations and compressed sections. */
#include "fuzz.h"
#include "module/module.h"
#include "sites/sites.h"

#define BYTES_TRIED 48

static void find_sites(struct module *module, const char *text, struct resolution *resolution)
{
    CLEANUP(site_list_deinit) struct site_list list = {0};
    struct site_spec spec;
    struct error error;

    FUZZ_REQUIRE(site_spec_parse(text_of(text), &spec, &error));
    FUZZ_REQUIRE(sites_find(module, &spec, &list, &error));

    for (size_t i = 0; i < list.count; i++)
        FUZZ_REQUIRE(site_resolve(module, &list.items[i], resolution, &error));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct resolution resolution;
    CLEANUP(context_deinit)
    struct context context = {
        .settings = {.root = "/nonexistent", .offline = true, .no_cache = true, .whole = true}};
    struct module_origin origin = {.path = "/nonexistent/input", .bytes = {data, size}};
    struct index_symbol symbol;
    struct error error;
    AUTO_MODULE struct module *module = size ? module_load(&context, &origin, &error) : NULL;

    /* However bad the input, an index that was built from it is sound. */
    for (size_t i = 0; module && i < module_symbol_count(module); i++) {
        FUZZ_REQUIRE(module_symbol(module, i, &symbol, &error));

        for (uint64_t at = 0; at < BYTES_TRIED; at += 4)
            FUZZ_REQUIRE(module_symbolize(module, symbol.vaddr + at, &resolution, &error));
    }

    if (module) {
        find_sites(module, "*", &resolution);
        find_sites(module, "chain.h:1", &resolution);
        find_sites(module, "usdt:*:*", &resolution);
    }
    return 0;
}
