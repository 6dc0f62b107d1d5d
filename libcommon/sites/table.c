#include "sites/table.h"

bool site_tables_open(struct site_tables *tables, const struct index *index)
{
    const struct image *image = &index->image;
    struct site_header header;

    if (!image_copy(image, SITE_HEADER_OFFSET, &header, sizeof header))
        return false;

    *tables = (struct site_tables){
        .image = image,
        .has_lines = index_has(index, INDEX_HAS_LINES),
        .names = packed_table_at(image, 0, header.names, NAME_SHAPE),
        .files = packed_table_at(image, 0, header.files, HASHED_SHAPE),
        .entries = packed_table_at(image, 0, header.entries, SITE_SHAPE),
        .statements = packed_table_at(image, 0, header.statements, SITE_SHAPE),
        .scopes = packed_table_at(image, 0, header.scopes, SCOPE_SHAPE),
    };
    return true;
}

bool site_table_rows(const struct packed_table *table, uint64_t key, struct row_range *range)
{
    struct stored_site largest_row;
    struct packed_match before = {0};
    struct packed_match last;

    if ((key && !packed_find(table, key - 1, &before, &largest_row)) ||
        !packed_find(table, key, &last, &largest_row))
        return false;

    *range = (struct row_range){before.count, last.count};
    return true;
}

bool site_table_collect(const struct packed_table *table, uint64_t key, struct site_list *list)
{
    struct stored_site stored = {0};
    struct row_range range;

    if (!site_table_rows(table, key, &range))
        return false;

    for (size_t row = range.first; row < range.end; row++) {
        if (!packed_get(table, row, &stored) || stored.kind >= SITE_IS_NONE)
            return false;

        struct site site = {
            .vaddr = stored.vaddr,
            .kind = stored.kind,
            .scope = stored.scope,
            .written = {.line = stored.line, .column = stored.column},
        };

        if (!image_string(table->image, stored.file, &site.written.source))
            return false;
        *ARRAY_PUSH(list) = site;
    }
    return true;
}
