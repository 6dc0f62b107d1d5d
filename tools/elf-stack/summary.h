/* elf-stack --summary: many cores, counted by their signatures. */
#pragma once

#include "elf-stack/report.h"

/* A core that cannot be read gets a message, and costs only itself. */
void print_signatures(const struct string_list *cores, struct report_request request);
