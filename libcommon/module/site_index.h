/* A module's site index, from the cache or else built and stored: see index/site_format.h. */
#pragma once

#include "index/index.h"
#include "module/module.h"

/* It lasts as long as the module is held. With `is_damaged`, the last one is built again. */
const struct index *module_site_index(struct module *module, bool is_damaged, struct error *error);
