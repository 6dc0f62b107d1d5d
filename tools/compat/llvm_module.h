/* The module that a request to llvm-symbolizer names. */
#pragma once

#include "compat/llvm_request.h"
#include "module/module.h"

/* Where in its file a module lies. Both are 0, except for a member of a static library. */
struct file_part {
    uint64_t offset, size;
};

/*
 * Opens BUILDID:ID, FILE or LIBRARY(MEMBER). The last two may be followed by :ARCHITECTURE. The
 * error gives only a cause, in LLVM's words where it has any.
 */
struct module *llvm_open_module(const struct llvm_request *request, struct file_part *part,
                                struct error *error);
