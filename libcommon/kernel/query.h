/* A place in a kernel, as people type it and as the kernel prints it. The texts are borrowed. */
#pragma once

#include "base/error.h"
#include "base/text.h"

#define KERNEL_BUILD_ID_DIGITS 40

struct kernel_query {
    struct text name; /* unknown for a bare address */
    struct text module, module_build_id;
    uint64_t address, offset, size;
    bool has_address, has_offset, has_size;

    bool is_return; /* the call is just before it */
    bool is_logged; /* the kernel printed it, so with no module it is the kernel's own */
};

bool is_symbol_character(char character);

/* True for a name of BPF's code. The kernel prints these with no module, and no image has them. */
bool kernel_name_is_generated(struct text name);

/* Takes NAME, NAME+DECIMAL or NAME+0xOFF[/0xSIZE], and then any [MODULE] or [MODULE BUILD_ID]. */
bool query_take_symbol(struct text *text, struct kernel_query *query);

/* Takes [<ffffffff81000000>]. */
bool query_take_bracketed_address(struct text *text, uint64_t *address);

/* A whole typed input. The error gives only a cause. */
bool query_parse(struct text text, struct kernel_query *query, struct error *error);
