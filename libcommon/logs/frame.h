/* A stack frame as one line of a log gives it. Its texts borrow from the line. */
#pragma once

#include "base/text.h"

#define LOG_PAGE 4096 /* the smallest page size of any target */

/* What a frame's number is. A form that cannot tell sets several bits, and each is tried. */
enum number_kind {
    NUMBER_IS_ADDRESS = 1 << 0, /* at run time: `address` if it is set, and otherwise `number` */
    NUMBER_IS_VADDR = 1 << 1,
    NUMBER_IS_FILE_OFFSET = 1 << 2,
    NUMBER_FROM_FIRST_PAGE = 1 << 3, /* an offset from where the object was loaded */
    NUMBER_FROM_MAPPING = 1 << 4,    /* an offset into the mapping of its code */
    NUMBER_FROM_TEXT = 1 << 5,       /* an offset into its .text section */
    NUMBER_FROM_SYMBOL = 1 << 6,     /* there is only `symbol` and `symbol_offset` */
};

enum pc_kind {
    PC_EXACT,
    PC_RETURN,            /* a return address, which points just after its call */
    PC_DECREMENTED,       /* a return address that the logger has moved back into its call */
    PC_MAYBE_DECREMENTED, /* either of those two */
};

/* How the answer is written into the line. */
enum log_style {
    STYLE_APPEND,   /* " in f at a.c:1" after the frame */
    STYLE_BRACKETS, /* " <f at a.c:1>" after the frame, in the middle of other text */
    STYLE_PERF,
    STYLE_NAMES, /* the frame is replaced by its functions, one a line */
    STYLE_FOLDED,
    STYLE_MARKUP_FRAME,
    STYLE_MARKUP_CODE,
    STYLE_MARKUP_DATA,
    STYLE_MARKUP_SYMBOL,
};

enum log_trait {
    FORM_SAMPLED = 1 << 0,         /* from a profiler: it mixes processes, and has bad frames */
    FORM_DECREMENTS_ALL = 1 << 1,  /* even the exact PC of a signal is printed minus one */
    FORM_SKIPS_FAULT = 1 << 2,     /* the faulting frame may be missing below a signal frame */
    FORM_LISTS_MODULES = 1 << 3,   /* earlier lines give its objects' build IDs */
    FORM_CONTINUES_FRAME = 1 << 4, /* it adds to the frame on the previous line */
    FORM_LOADS_LOW = 1 << 5,       /* the tool loads the program itself, at a low address */
    FORM_REPEATS_INLINED = 1 << 6, /* an address is repeated for each function inlined there */
    FORM_STARTS_EXACT = 1 << 7,    /* frame 0 is an exact PC */
};

struct log_scanner;
struct log_frame;

/* Takes one frame from the front of `rest`. It starts as a run-time address. */
typedef bool log_parser(struct log_scanner *scanner, struct text *rest, struct log_frame *frame);

/* One tool's way to print a frame. */
struct log_form {
    const char *name;
    char first;        /* the character at which to try the parser; 0 for a whole line */
    unsigned keywords; /* the parser runs only on a line with one of these */
    log_parser *parse;
    enum pc_kind pc_kind; /* the default */
    unsigned traits;
};

struct log_frame {
    const struct log_form *form;
    struct text text; /* the whole frame */

    struct text object, build_id; /* a path or a bare name, and an ID; either may be empty */
    struct text title;            /* the words before the object, which may be a process title */
    uint64_t archive_offset;      /* where the object starts inside an APK */

    struct text symbol; /* the function that the log names, if any */
    uint64_t symbol_offset;

    uint64_t number;
    uint64_t address;      /* or 0 */
    uint64_t mapping_size; /* or 0 */
    uint64_t depth;
    uint32_t line;  /* in the source, or 0 */
    uint32_t stack; /* the same for all frames of one stack */

    uint8_t number_kinds; /* enum number_kind; 0 when there is nothing to resolve */
    uint8_t pc_kind;      /* enum pc_kind */
    uint8_t style;        /* enum log_style */

    bool has_symbol_offset : 1, has_depth : 1;
    bool is_kernel : 1, is_deleted : 1;
    bool may_be_data : 1;
    bool may_be_exact : 1;       /* although pc_kind says that it is a return address */
    bool may_be_trampoline : 1;  /* it looks like the code that a signal handler returns to */
    bool in_signal_stack : 1;    /* the log says that a signal handler took this stack */
    bool fault_is_known : 1;     /* an earlier line gave the faulting PC */
    bool needs_no_call : 1;      /* it may be no part of a stack, so no call need precede it */
    bool has_source : 1;         /* the log gives its line: it serves only to check the file */
    bool is_inlined : 1;         /* perf says so */
    bool shares_number_kind : 1; /* all such frames of one log have the same kind of number */
    bool is_bare : 1;            /* a number that belongs to no other form */
    bool may_be_prose : 1;       /* it may only look like a frame, so no failure is reported */
};
