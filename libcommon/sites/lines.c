/* The sites of a line, in each file whose path ends as the user wrote. */
#include <inttypes.h>
#include <stdlib.h>

#include "sites/table.h"

/* Takes the last component that counts, going by the text alone: "a/./b/../c" is "a/c". */
static struct text take_last_component(struct text *path)
{
    for (size_t skipped = 0; path->size;) {
        const char *slash = memrchr(path->data, '/', path->size);
        size_t start = slash ? (size_t)(slash - path->data) + 1 : 0;
        struct text component = text_skip(*path, start);

        *path = text_head(*path, slash ? start - 1 : 0);
        if (text_is(component, ".."))
            skipped++;
        else if (component.size && !text_is(component, ".") && skipped-- == 0)
            return component;
    }
    return (struct text){0};
}

static bool path_ends_with(struct text path, struct text ending)
{
    bool is_absolute = text_starts_with(ending, "/");

    for (struct text wanted; (wanted = take_last_component(&ending)).size;)
        if (!text_equal(wanted, take_last_component(&path)))
            return false;
    return !is_absolute || !take_last_component(&path).size;
}

/* The first line from `line` on that has code in this file, or 0. */
static bool find_next_line(const struct site_tables *tables, uint32_t file, uint32_t line,
                           uint32_t *next)
{
    struct stored_site site = {0};
    struct row_range range;

    *next = 0;
    if (!site_table_rows(&tables->statements, (uint64_t)file << 32 | line, &range))
        return false;
    if (range.first == tables->statements.row_count)
        return true;
    if (!packed_get(&tables->statements, range.first, &site))
        return false;

    if (site.file == file)
        *next = site.line;
    return true;
}

static void explain(const struct site_tables *tables, bool has_file, uint32_t line, uint32_t found,
                    struct error *remark)
{
    if (!tables->has_lines)
        error_set(remark, 0, "lines need debug information, and none was found");
    else if (!has_file)
        error_set(remark, 0, "no code comes from such a source file");
    else if (!found)
        error_set(remark, 0, "no code comes from that line, or from any after it");
    else if (found != line)
        error_set(remark, 0, "that line has no code; using the next that has, line %" PRIu32,
                  found);
}

bool find_line_sites(const struct site_tables *tables, struct text file, uint32_t line,
                     struct site_list *list)
{
    struct row_range range;
    uint32_t nearest = 0;
    bool has_file = false;

    if (!site_table_rows(&tables->files, site_file_key(file), &range))
        return false;

    for (size_t row = range.first; row < range.end; row++) {
        struct hashed_row listed = {0};
        struct text path;
        uint32_t next;

        if (!packed_get(&tables->files, row, &listed) ||
            !image_string(tables->image, listed.value, &path) ||
            !find_next_line(tables, listed.value, line, &next))
            return false;
        if (!path_ends_with(path, file))
            continue;

        has_file = true;
        if (!next || (nearest && next > nearest))
            continue;

        if (next != nearest)
            list->count = 0;
        nearest = next;
        if (!site_table_collect(&tables->statements, (uint64_t)listed.value << 32 | next, list))
            return false;
    }

    list->distance = nearest ? nearest - line : UINT32_MAX - has_file;
    explain(tables, has_file, line, nearest, &list->remark);
    return true;
}
