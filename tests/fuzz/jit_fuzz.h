/* What the targets for generated code share: they ask about each function that was read. */
#pragma once

#include "fuzz.h"
#include "module/rules.h"
#include "space/jit_code.h"

#define FUNCTIONS_TRIED 64

static inline void ask_about_functions(const struct jit_code *code)
{
    AUTO_RESOLUTION struct resolution resolution = {0};
    struct frame_row row;
    struct error error;

    for (size_t i = 0; code && i < MIN_OF(code->functions.count, FUNCTIONS_TRIED); i++) {
        const struct jit_function *function = &code->functions.items[i];
        const uint64_t offsets[] = {0, function->size / 2, function->size - 1};

        FUZZ_REQUIRE(i == 0 || function->vaddr > function[-1].vaddr + function[-1].size);
        for (size_t j = 0; j < COUNT_OF(offsets); j++) {
            uint64_t vaddr = function->vaddr + offsets[j];

            FUZZ_REQUIRE(module_symbolize(code->object.module, vaddr, &resolution, &error));
            FUZZ_REQUIRE(!function->name.data || resolution.symbol.vaddr == function->vaddr);
            FUZZ_REQUIRE(!module_find_row(code->object.module, vaddr, &row) ||
                         vaddr - row.start < row.end - row.start);
        }
    }
}
