/* The options that name an address space. */
#pragma once

#include "cli/options.h"
#include "space/space.h"

/* -p, --maps and --core. */
extern const struct option_spec space_options[];

/* --perf-map, and its file or NULL. */
extern const struct option_spec perf_map_option[];
extern const char *given_perf_map;

/* True when an address space was named. Naming several is fatal. */
bool space_is_named(void);

/* The file of --core, or NULL. */
const char *named_core(void);

/* The named address space, or NULL when none is. `executable` may be NULL. Failure is fatal. */
struct space *open_named_space(const char *executable);

/* Says so when the file of -e, which may be NULL, stands for nothing in the space. */
void warn_if_not_mapped(struct space *space, const char *executable);

/* A space with no mappings that has only the code of --perf-map, or NULL without that option. */
struct space *open_perf_map_alone(void);
