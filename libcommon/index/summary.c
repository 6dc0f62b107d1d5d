#include "index/summary.h"

#include <stdlib.h>

#include "cache/cache.h"
#include "index/image.h"

const char *content_name(bool has_lines, bool is_complete)
{
    return is_complete ? "lines" : has_lines ? "partial" : "symbols";
}

void entry_summary_init(struct entry_summary *summary, const char *entry_path)
{
    CLEANUP(mapped_file_deinit) struct mapped_file file;
    CLEANUP(image_deinit) struct image image = {0};
    struct text path;
    struct text build_id;

    *summary = (struct entry_summary){.content = "unusable"};

    if (!cache_map(entry_path, false, &file) || !image_init_checked(&image, file.bytes) ||
        !image_string(&image, image.header.path, &path) ||
        !image_string(&image, image.header.build_id, &build_id))
        return;

    summary->path = path.data ? text_copy(path) : NULL;
    summary->build_id = build_id.data ? text_copy(build_id) : NULL;
    summary->content =
        content_name(image.header.flags & INDEX_HAS_LINES, image.header.flags & INDEX_COMPLETE);
}

void entry_summary_deinit(struct entry_summary *summary)
{
    free(summary->path);
    free(summary->build_id);
    *summary = (struct entry_summary){0};
}
