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
        .names = packed_table_at(image, 0, header.names, NAME_COLUMNS, true),
        .files = packed_table_at(image, 0, header.files, 1, true),
        .entries = packed_table_at(image, 0, header.entries, SITE_COLUMNS, true),
        .statements = packed_table_at(image, 0, header.statements, SITE_COLUMNS, true),
        .scopes = packed_table_at(image, 0, header.scopes, SCOPE_COLUMNS, false),
    };
    return true;
}

bool site_table_rows(const struct packed_table *table, uint64_t key, struct row_range *range)
{
    uint32_t columns[PACKED_MOST_COLUMNS];
    struct packed_match before = {0};
    struct packed_match last;

    if ((key && !packed_find(table, key - 1, &before, columns)) ||
        !packed_find(table, key, &last, columns))
        return false;

    *range = (struct row_range){before.count, last.count};
    return true;
}

bool site_table_collect(const struct packed_table *table, uint64_t key, struct site_list *list)
{
    uint32_t columns[PACKED_MOST_COLUMNS] = {0};
    struct row_range range;

    if (!site_table_rows(table, key, &range))
        return false;

    for (size_t row = range.first; row < range.end; row++) {
        if (!packed_get(table, row, NULL, columns) || columns[SITE_KIND] >= SITE_IS_NONE)
            return false;

        struct site site = {
            .vaddr = (uint64_t)columns[SITE_VADDR_HIGH] << 32 | columns[SITE_VADDR_LOW],
            .kind = columns[SITE_KIND],
            .scope = columns[SITE_SCOPE],
            .written = {.line = columns[SITE_LINE], .column = columns[SITE_COLUMN]},
        };

        if (!image_string(table->image, columns[SITE_FILE], &site.written.source))
            return false;
        *ARRAY_PUSH(list) = site;
    }
    return true;
}
