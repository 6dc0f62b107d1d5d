/* What elf-cache's actions share. */
#pragma once

#include "cache/cache.h"
#include "cli/command.h"
#include "package/store_edit.h"

enum cache_column {
    PATH,
    BUILD_ID,
    CONTENT,
    KEY,
    SIZE,
    USED,
    PLACE,
    FILE_PATH,
    ERROR,
    CACHE_COLUMN_COUNT
};

extern const struct column cache_columns[];

void add_paths(struct operands operands);
void list_entries(const struct cache *cache);
void remove_added(struct operands operands);

/* PACKAGE!/PATH. The caller frees it. */
char *stored_file_name(const struct stored_package *package, const struct stored_file *file);
