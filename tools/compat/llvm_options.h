/* llvm-symbolizer's command line. */
#pragma once

#include "cli/options.h"
#include "compat/llvm_reply.h"

struct llvm_settings {
    struct reply_format format;
    const char *file, *build_id;
    uint64_t adjustment; /* --adjust-vma */
    bool filter_markup;
};

extern struct llvm_settings llvm_settings;

/* Fills in the settings, as command_start() does. */
struct operands llvm_start(int argc, char **argv);
