#include "space/perf_map.h"

#include "base/limits.h"

static void add_entry(struct jit_code *code, struct text line)
{
    struct jit_function function = {0};

    if (text_parse_hex(text_take_word(&line), &function.address) &&
        text_parse_hex(text_take_word(&line), &function.size) &&
        (function.name = text_trim(line)).size)
        jit_code_add(code, function);
}

/* The reader splits at LF, so a map whose lines end in CR alone comes as one line, in pieces. */
uint64_t perf_map_add_lines(struct jit_code *code, struct line_reader *reader, bool is_growing)
{
    CLEANUP(buffer_deinit) struct buffer entry = {0};
    uint64_t size = 0;
    struct line line;

    while (size < LARGEST_PERF_MAP && line_reader_next(reader, &line)) {
        bool has_ending = text_ends_with(line.raw, "\n") || text_ends_with(line.raw, "\r");

        size += line.raw.size;
        do {
            struct text part = text_take_field(&line.text, '\r');

            if (entry.size < LIMIT_LINE_LENGTH)
                buffer_add_text(&entry, part);
            if (line.text.size || has_ending) {
                add_entry(code, buffer_text(&entry));
                entry.size = 0;
            }
        } while (line.text.size);
    }

    if (!is_growing)
        add_entry(code, buffer_text(&entry));
    return size - entry.size;
}

struct jit_code *perf_map_read(struct context *context, const char *path, struct error *error)
{
    CLEANUP(line_reader_deinit) struct line_reader reader;

    if (!line_reader_open(&reader, path, error))
        return NULL;

    struct jit_code *code = jit_code_create(context, path);
    uint64_t size = perf_map_add_lines(code, &reader, false);

    if (line_reader_check(&reader, error) &&
        (size < LARGEST_PERF_MAP ||
         FAIL_AS(error, ERROR_LIMIT, "%s: larger than the limit of 2 GiB", path)) &&
        (code->functions.count || FAIL(error, "%s: has no line of START SIZE NAME", reader.name)))
        return code;

    jit_code_release(code);
    return NULL;
}
