/* The build IDs that a recording lists for its files. */
#include <linux/perf_event.h>

#include "elf/build_id.h"
#include "profile/perf_header.h"

#define MOST_IDS_OF_PATH 256
#define MISC_BUILD_ID_SIZE (1 << 15)
#define BUILD_ID_ROOM 20
#define BUILD_ID_PATH_OFFSET 28

struct text perf_build_id_path(const struct perf_record *record)
{
    return span_padded_string(span_from(record->body, BUILD_ID_PATH_OFFSET));
}

bool perf_header_add_build_id(struct perf_header *header, const struct perf_record *record)
{
    struct text path = perf_build_id_path(record);
    struct span id = span_part(record->body, sizeof(uint32_t), BUILD_ID_ROOM);
    unsigned mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;

    if (!path.size || !id.data)
        return false;
    if (record->misc & MISC_BUILD_ID_SIZE)
        id.size = MIN_OF(id.data[BUILD_ID_ROOM], id.size);

    AUTO_FREE char *hex = build_id_of_bytes(id);

    if (!hex || !hex[strspn(hex, "0")] || mode == PERF_RECORD_MISC_GUEST_KERNEL ||
        mode == PERF_RECORD_MISC_GUEST_USER)
        return true;

    /* Where perf found a vmlinux, it lists the kernel by that name. */
    if (mode == PERF_RECORD_MISC_KERNEL && path.data[0] == '/' &&
        text_find(path, ".ko") == path.size)
        path = text_of(KERNEL_MAPPING_NAME);

    uint64_t *position = text_map_insert(&header->build_ids_by_path, path);

    if (!*position) {
        *ARRAY_PUSH(&header->build_ids) = (struct string_list){0};
        *position = header->build_ids.count;
    }

    struct string_list *ids = &header->build_ids.items[*position - 1];

    for (size_t i = 0; i < ids->count; i++) {
        if (build_id_matches(ids->items[i], hex))
            return true;
    }

    if (ids->count < MOST_IDS_OF_PATH)
        string_list_add(ids, hex);
    return true;
}

const struct string_list *perf_header_build_ids(const struct perf_header *header, struct text path)
{
    const uint64_t *position = text_map_find(&header->build_ids_by_path, path);

    return position ? &header->build_ids.items[*position - 1] : NULL;
}
