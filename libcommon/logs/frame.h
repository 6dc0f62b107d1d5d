/* A stack frame as some program printed it. Its texts borrow from the line. */
#pragma once

#include "base/text.h"

enum log_form {
    LOG_GLIBC,
    LOG_SANITIZER,
    LOG_PERF,
    LOG_EU_STACK,
    LOG_EU_STACK_ID, /* the line that -b adds below a frame */
    LOG_SYSTEMD,
    LOG_TOMBSTONE,
    LOG_KERNEL,
    LOG_MARKUP_FRAME,
    LOG_MARKUP_CODE,
    LOG_MARKUP_DATA,
    LOG_MARKUP_SYMBOL,
    LOG_BARE,
};

/* What a frame's number counts from. */
enum log_origin {
    FROM_NOWHERE, /* there is only the run-time address */
    FROM_BIAS,    /* it is a vaddr */
    FROM_FILE_START,
    FROM_FIRST_PAGE, /* of the loaded object */
    FROM_SYMBOL,
    FROM_MAPPING, /* of the object's code */
};

enum log_return {
    RETURN_NEVER,       /* exact, or already less one */
    RETURN_ALWAYS,      /* a return address */
    RETURN_UNLESS_TOP,  /* only the frame above can tell */
    RETURN_UNLESS_TRAP, /* a return address, unless a signal came here */
};

struct log_frame {
    enum log_form form;
    struct text text; /* all of it */

    struct text object, build_id; /* a path or only a name; either may be unknown */
    uint64_t archive_offset;      /* where the object starts inside that file */

    struct text symbol; /* what the log calls the place, if anything */
    bool has_symbol_offset;
    uint64_t symbol_offset;

    enum log_origin origin;
    uint64_t number;
    uint64_t address;      /* or 0 */
    uint64_t mapping_size; /* or 0 */

    enum log_return is_return;
    uint64_t depth;

    bool doubtful; /* it may be other text that looks like a frame, so a failure is not reported */
};
