/* The sites of a function or a line in a kernel and its modules: see sites/sites.h. */
#pragma once

#include "kernel/lookup.h"
#include "sites/sites.h"

struct kernel_site_visitor {
    void (*visit)(void *context, const struct site *site, const struct kernel_answer *answer);
    void *context;
};

/*
 * `text` is a spec, perhaps followed by [MODULE]; without that, the kernel and each loaded module
 * are searched. When there is no site, the error gives the cause. Otherwise it is a remark, or
 * empty.
 */
bool kernel_find_sites(struct kernel *kernel, struct text text,
                       const struct kernel_site_visitor *visitor, struct error *error);
