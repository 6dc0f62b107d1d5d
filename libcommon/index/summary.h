/* What a cache entry is of, for listing. Reading that does not count as a use of it. */
#pragma once

#include <stdbool.h>

/* "lines", "partial" or "symbols". */
const char *content_name(bool has_lines, bool is_complete);

struct entry_summary {
    char *path, *build_id; /* either may be NULL */
    const char *content;   /* a content_name(), or "unusable" */
};

void entry_summary_init(struct entry_summary *summary, const char *entry_path);
void entry_summary_deinit(struct entry_summary *summary);
