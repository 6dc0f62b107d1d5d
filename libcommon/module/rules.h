/*
 * A module's unwind rules. They are read from its files, and a copy goes into the cache, so that a
 * stack can be walked after the binary is gone. The module owns them.
 */
#pragma once

#include "base/map.h"
#include "debuginfo/frame_row.h"
#include "module/module.h"

/* False when no rule covers the vaddr. The row lasts as long as the module is held. */
bool module_find_row(struct module *module, uint64_t vaddr, struct frame_row *row);

/* After a call of that, any thread may use this and module_code_from(). False leaves it to that. */
bool module_try_find_row(const struct module *module, uint64_t vaddr, struct frame_row *row);

/* False when only its debug file could be had, so that most of its rules are missing. */
bool module_has_rules(struct module *module);

/* Where the kernel starts it, or 0. */
uint64_t module_entry(struct module *module);

/* Its code from `vaddr` on. Empty when the run-time file is gone. */
struct span module_code_from(struct module *module, uint64_t vaddr);

/* For the walker to remember what it made of each vaddr. */
struct number_map *module_unwind_memo(struct module *module);

/* Caches the rules beside the index. It does nothing without a build ID and a run-time file. */
bool module_store_rules(struct module *module, struct error *error);

/* The same for each open module whose rules were asked for. */
void module_store_all_rules(struct context *context);
