/* One request to llvm-symbolizer. Its texts borrow from the line and from the command line. */
#pragma once

#include "base/text.h"

enum llvm_command { LLVM_CODE, LLVM_DATA, LLVM_FRAME };

struct llvm_request {
    enum llvm_command command;
    struct text module; /* a path, or a build ID */
    bool by_build_id;
    const char *likely_path; /* of the file with that ID, or NULL */

    /* One of these is known, unless the request is malformed. */
    bool has_address;
    uint64_t address;
    struct text symbol; /* the first word of `place`, without its offset */

    struct text place; /* all that follows the module */
    uint64_t offset;
};

/* Returns what is wrong with the line, in LLVM's words, or NULL. */
const char *llvm_parse_request(struct text line, struct llvm_request *request);

bool llvm_is_build_id(struct text text);
