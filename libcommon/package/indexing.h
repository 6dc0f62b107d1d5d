/* Pairs the binaries of some packages with their debug files, and puts them into the cache. */
#pragma once

#include "module/module.h"
#include "package/spool.h"

/* Told of each binary, with a module or an error. All is borrowed. An error of the run has no name.
 */
typedef void indexed_visitor(void *argument, const char *name, const struct module *module,
                             const struct error *error);

/* A debug file whose binary is in none of them is indexed by itself. Returns how many it visited.
 */
size_t index_spooled(struct context *context, const struct spool *spool, indexed_visitor *visit,
                     void *argument);
