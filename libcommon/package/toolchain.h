/* Which toolchain made a file, and how its users mend each kind of fault. */
#pragma once

#include "elf/symbol_set.h"

enum toolchain { TOOLCHAIN_C, TOOLCHAIN_GO, TOOLCHAIN_RUST, TOOLCHAIN_COUNT };

enum advice {
    ADVICE_BUILD_ID,
    ADVICE_DEBUG_FILE,
    ADVICE_DWARF,
    ADVICE_LINES,
    ADVICE_UNWIND_RULES,
    ADVICE_FRAME_POINTER,
    ADVICE_PROTECTION, /* NULL for C, where each protection has its own flag */
    ADVICE_COUNT,
};

/* Whatever is neither Go nor Rust counts as C. */
enum toolchain toolchain_of(const struct elf_file *elf, const struct symbol_set *symbols);

/* The end of a finding's message. */
const char *toolchain_advice(enum toolchain toolchain, enum advice advice);

/* For a Rust binary: true for what comes ready built with the compiler, or is an instance of it. */
bool is_rust_library_function(struct text symbol);
