#include "index/index.h"

#include <stdlib.h>

#include "base/report.h"
#include "cache/cache.h"
#include "index/reader.h"

static bool copy_string(struct index *index, uint32_t offset, const char **copy)
{
    struct text string;

    if (!image_string(&index->image, offset, &string))
        return false;

    *copy = string.data ? arena_copy(&index->strings, string).data : NULL;
    return true;
}

static bool read_facts(struct index *index)
{
    const struct index_header *header = &index->image.header;

    return copy_string(index, header->build_id, &index->build_id) &&
           copy_string(index, header->path, &index->path) &&
           copy_string(index, header->damage, &index->damage) &&
           reader_layout(&index->image, &index->layout, &index->strings);
}

struct index *index_adopt(struct buffer *image)
{
    struct index *index = must_calloc(1, sizeof *index);

    index->built = *image;
    *image = (struct buffer){0};
    image_init_trusted(&index->image, buffer_span(&index->built));
    read_facts(index);
    return index;
}

struct index *index_map(const char *path, const struct hash128 *key, bool check_all)
{
    struct index *index = must_calloc(1, sizeof *index);

    if (cache_map(path, key != NULL, &index->entry)) {
        if (image_init_checked(&index->image, index->entry.bytes) &&
            (!key || hash128_equal(index->image.header.key, *key)) &&
            (!check_all || image_check_all(&index->image)) && read_facts(index))
            return index;
        report_note("%s: damaged", path);
    }

    index_close(index);
    return NULL;
}

const char *content_name(bool has_lines, bool is_complete)
{
    return is_complete ? "lines" : has_lines ? "partial" : "symbols";
}

void index_close(struct index *index)
{
    if (!index)
        return;

    image_deinit(&index->image);
    mapped_file_deinit(&index->entry);
    buffer_deinit(&index->built);
    free(index->layout.segments);
    free(index->layout.sections);
    arena_deinit(&index->strings);
    free(index);
}
