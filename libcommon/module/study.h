/* A module's debug entries themselves, for what its index does not hold. */
#pragma once

#include "debuginfo/study.h"
#include "module/module.h"

/* Opens the files again. The caller closes the study, which has a source. */
struct study *module_open_study(struct module *module, struct error *error);
