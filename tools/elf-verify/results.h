/* Prints the findings and their summary, and sets the exit status. */
#pragma once

#include "cli/table.h"
#include "package/set.h"

extern const struct column result_columns[];

void results_table_init(struct table *table);
void results_print(const struct table *table, const struct package_set *set);

/* Prints each check, with its usual severity and what it finds. */
void results_list_checks(void);
