/* The command line of llvm-symbolizer, and of llvm-addr2line, which only has other defaults. */
#pragma once

#include "base/memory.h"
#include "cli/options.h"

enum reply_style { STYLE_LLVM, STYLE_GNU, STYLE_JSON };
enum function_kind { FUNCTIONS_LINKAGE, FUNCTIONS_SHORT, FUNCTIONS_NONE };
enum path_kind { PATHS_WHOLE, PATHS_RELATIVE, PATHS_BASENAMES };

struct llvm_settings {
    bool is_addr2line;
    const char *file, *build_id, *architecture;
    uint64_t adjustment; /* --adjust-vma */
    bool untag, use_symbol_table, skip_line_zero;

    bool disable_gsym;
    struct string_list gsym_directories;

    enum reply_style style;
    enum function_kind functions;
    enum path_kind paths;
    bool addresses, demangle, inlines, pretty, verbose;
    uint64_t context_lines;

    bool filter_markup, color;
};

extern struct llvm_settings llvm_settings;

/* Fills in these settings and the context's, as command_start() does. */
struct operands llvm_start(bool is_addr2line, int argc, char **argv);
