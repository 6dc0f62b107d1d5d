/* llvm-symbolizer's replies, in its three styles. */
#pragma once

#include "base/error.h"
#include "index/answer.h"

enum reply_style { STYLE_LLVM, STYLE_GNU, STYLE_JSON };

struct reply_format {
    enum reply_style style;
    bool addresses, basenames, pretty, verbose;
    bool no_demangle, no_functions, no_inlines;
};

enum llvm_command { LLVM_CODE, LLVM_DATA, LLVM_FRAME };

struct llvm_request {
    enum llvm_command command;
    struct text module; /* a path, or a build ID */
    bool by_build_id;
    struct text symbol; /* NAME[+OFFSET], given in place of an address; otherwise unknown */
    uint64_t address;
};

/*
 * Appends the reply; in JSON, without a newline. Only JSON shows `failure`, which is NULL when the
 * module was asked. For DATA, a frame in the resolution is the variable's declaration.
 */
void llvm_add_reply(struct buffer *out, const struct reply_format *format,
                    const struct llvm_request *request, const struct resolution *resolution,
                    const struct error *failure);
