#include "index/gsym.h"

#include "base/buffer.h"
#include "elf/build_id.h"

#define MAGIC 0x4753594d
#define VERSION 1
#define UUID_ROOM 20

enum part_type { PART_END, PART_LINES, PART_INLINES };
enum line_operation { LINES_END, LINES_SET_FILE, LINES_ADD_VADDR, LINES_ADD_LINE, LINES_SPECIAL };

struct function {
    uint64_t start;
    struct text name;
    struct span lines, inlines;
};

struct lookup {
    const struct gsym *gsym;
    uint64_t vaddr;
    struct arena *paths;
    struct resolution *resolution; /* while it is filled, the outermost frame is first */
};

bool gsym_init(struct gsym *gsym, struct span bytes, const char *path, const char *build_id,
               struct error *error)
{
    gsym->bytes = bytes;
    gsym->big_endian = span_starts_with(gsym->bytes, "GSYM", 4);

    struct cursor cursor = cursor_over(gsym->bytes, gsym->big_endian);

    if (cursor_u32(&cursor) != MAGIC || cursor_u16(&cursor) != VERSION)
        return FAIL(error, "%s: not a GSYM file of version %d", path, VERSION);

    uint8_t size = gsym->offset_size = cursor_u8(&cursor);
    uint8_t uuid_size = cursor_u8(&cursor);

    gsym->base_vaddr = cursor_u64(&cursor);

    uint64_t count = cursor_u32(&cursor);
    uint32_t strings = cursor_u32(&cursor);

    gsym->strings = span_part(gsym->bytes, strings, cursor_u32(&cursor));

    AUTO_FREE char *uuid =
        build_id_of_bytes(span_part(cursor_span(&cursor, UUID_ROOM), 0, uuid_size));

    gsym->starts = cursor_span(&cursor, count * size);
    cursor_align(&cursor, 4);
    gsym->function_offsets = cursor_span(&cursor, count * 4);
    gsym->files = cursor_span(&cursor, (uint64_t)cursor_u32(&cursor) * 8);

    if (cursor.failed || !gsym->strings.data || size == 0 || size > 8)
        return FAIL(error, "%s: a truncated or malformed GSYM file", path);
    return (!uuid && !build_id) || build_id_matches(uuid, build_id) ||
           FAIL(error, "%s: made from a file with another build ID", path);
}

bool gsym_open(struct gsym *gsym, const char *path, const char *build_id, struct error *error)
{
    *gsym = (struct gsym){0};
    if (mapped_file_open(&gsym->file, path, error) &&
        gsym_init(gsym, gsym->file.bytes, path, build_id, error))
        return true;

    gsym_close(gsym);
    return false;
}

void gsym_close(struct gsym *gsym)
{
    mapped_file_deinit(&gsym->file);
    *gsym = (struct gsym){0};
}

static uint64_t number_in(const struct gsym *gsym, struct span table, uint64_t row, size_t size)
{
    struct cursor cursor = cursor_over(span_from(table, row * size), gsym->big_endian);

    return cursor_uint(&cursor, size);
}

static uint64_t start_of(const struct gsym *gsym, size_t row)
{
    return gsym->base_vaddr + number_in(gsym, gsym->starts, row, gsym->offset_size);
}

static size_t count_starts_up_to(const struct gsym *gsym, uint64_t vaddr)
{
    size_t low = 0;

    for (size_t high = gsym->function_offsets.size / 4; low < high;) {
        size_t middle = low + (high - low) / 2;

        if (start_of(gsym, middle) <= vaddr)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Leaves the name unknown when no function covers `vaddr`. */
static bool find_function(const struct gsym *gsym, uint64_t vaddr, struct function *function)
{
    size_t end = count_starts_up_to(gsym, vaddr);

    if (end == 0)
        return true;
    function->start = start_of(gsym, end - 1);

    /* Of several with one start, the richest is first. */
    for (size_t row = function->start ? count_starts_up_to(gsym, function->start - 1) : 0;
         row < end; row++) {
        struct cursor cursor = cursor_over(gsym->bytes, gsym->big_endian);

        cursor_seek(&cursor, number_in(gsym, gsym->function_offsets, row, 4));
        if (vaddr - function->start >= cursor_u32(&cursor) && !cursor.failed)
            continue;

        function->name = span_string(gsym->strings, cursor_u32(&cursor));

        for (uint32_t type; (type = cursor_u32(&cursor)) != PART_END;) {
            struct span part = cursor_span(&cursor, cursor_u32(&cursor));

            if (type == PART_LINES)
                function->lines = part;
            else if (type == PART_INLINES)
                function->inlines = part;
        }
        return !cursor.failed && function->name.data;
    }
    return true;
}

/* Says where the last frame so far stands. */
static void place_frame(const struct lookup *lookup, uint64_t file, uint64_t line)
{
    const struct gsym *gsym = lookup->gsym;
    struct frame *frame = &lookup->resolution->frames[lookup->resolution->frame_count - 1];
    struct text folder = span_string(gsym->strings, number_in(gsym, gsym->files, 2 * file, 4));
    struct text name = span_string(gsym->strings, number_in(gsym, gsym->files, 2 * file + 1, 4));
    CLEANUP(buffer_deinit) struct buffer path = {0};

    if (name.size == 0)
        return;

    buffer_add_text(&path, text_head(folder, LIMIT_NAME_LENGTH));
    if (folder.size && !text_ends_with(folder, "/"))
        buffer_add_char(&path, '/');
    buffer_add_text(&path, text_head(name, LIMIT_NAME_LENGTH));

    frame->source = arena_copy(lookup->paths, buffer_text(&path));
    frame->line = (uint32_t)line;
}

static bool read_line(const struct lookup *lookup, const struct function *function)
{
    struct cursor cursor = cursor_over(function->lines, lookup->gsym->big_endian);
    uint64_t least_step = (uint64_t)cursor_sleb128(&cursor);
    uint64_t step_count = (uint64_t)cursor_sleb128(&cursor) - least_step + 1;
    struct row {
        uint64_t vaddr, file, line;
    } row = {function->start, 1, cursor_uleb128(&cursor)}, found = {0};

    for (uint8_t operation; step_count && (operation = cursor_u8(&cursor)) != LINES_END;) {
        if (operation == LINES_SET_FILE) {
            row.file = cursor_uleb128(&cursor);
            continue;
        }
        if (operation == LINES_ADD_LINE) {
            row.line += (uint64_t)cursor_sleb128(&cursor);
            continue;
        }

        if (operation == LINES_ADD_VADDR) {
            row.vaddr += cursor_uleb128(&cursor);
        } else {
            row.vaddr += (uint64_t)(operation - LINES_SPECIAL) / step_count;
            row.line += least_step + (uint64_t)(operation - LINES_SPECIAL) % step_count;
        }

        if (row.vaddr > lookup->vaddr)
            break;
        found = row;
    }

    place_frame(lookup, found.file, found.line);
    return !cursor.failed && step_count;
}

/* Reads a list of calls, and adds a frame for each that covers the vaddr. The root is no call. */
static void read_calls(const struct lookup *lookup, struct cursor *cursor, uint64_t base,
                       unsigned depth)
{
    struct resolution *resolution = lookup->resolution;

    if (depth == LIMIT_NESTING)
        cursor_fail(cursor);

    for (uint64_t ranges; (ranges = cursor_uleb128(cursor)) != 0;) {
        uint64_t first = 0;
        bool covers = false;

        for (uint64_t i = 0; i < ranges && !cursor->failed; i++) {
            uint64_t start = base + cursor_uleb128(cursor);

            covers |= lookup->vaddr - start < cursor_uleb128(cursor);
            if (i == 0)
                first = start;
        }

        bool has_children = cursor_u8(cursor);
        struct text name = span_string(lookup->gsym->strings, cursor_u32(cursor));
        uint64_t call_file = cursor_uleb128(cursor);
        uint64_t call_line = cursor_uleb128(cursor);

        if (covers && depth == resolution->frame_count) {
            place_frame(lookup, call_file, call_line);
            *resolution_add_frame(resolution) = (struct frame){name};
        }

        if (has_children)
            read_calls(lookup, cursor, first, depth + 1);
        if (depth == 0)
            break;
    }
}

bool gsym_find_frames(const struct gsym *gsym, uint64_t vaddr, struct arena *paths,
                      struct resolution *resolution)
{
    struct lookup lookup = {gsym, vaddr, paths, resolution};
    struct function function = {0};

    if (!find_function(gsym, vaddr, &function))
        return false;
    if (!function.name.data)
        return true;

    struct cursor calls = cursor_over(function.inlines, gsym->big_endian);

    resolution->has_details = false;
    resolution->frame_count = 0;
    *resolution_add_frame(resolution) = (struct frame){function.name};

    if (function.inlines.size)
        read_calls(&lookup, &calls, function.start, 0);
    if (calls.failed || (function.lines.size && !read_line(&lookup, &function)))
        return false;

    for (size_t low = 0, high = resolution->frame_count - 1; low < high; low++, high--) {
        struct frame outer = resolution->frames[low];

        resolution->frames[low] = resolution->frames[high];
        resolution->frames[high] = outer;
    }
    return !mapped_file_torn(&gsym->file);
}
