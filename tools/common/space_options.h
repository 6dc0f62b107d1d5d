/* The options that name an address space, and those that say where binaries are. */
#pragma once

#include "cli/options.h"
#include "process/space.h"

/* -p, --maps and --core. */
extern const struct option_spec space_options[];

/* --search. */
extern const struct option_spec binary_search_options[];
const struct string_list *binary_search_folders(void);

/* True when an address space was named. Naming several is fatal. */
bool space_is_named(void);

/* Starts a registry that obeys --search and the lookup options. */
void start_registry(struct registry *registry);

/* The named address space, or NULL when none is. `executable` may be NULL. Failure is fatal. */
struct space *open_named_space(struct registry *registry, const char *executable);
