#include "compat/source_context.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/escape.h"
#include "base/mapped_file.h"

/* A binary chooses the file, so of the control characters only tabs get through. */
static void add_line(struct buffer *out, struct text line)
{
    line.size -= text_ends_with(line, "\r");

    for (size_t tab; (tab = text_find(line, "\t")) < line.size; line = text_skip(line, tab + 1)) {
        escape_text(out, text_head(line, tab));
        buffer_add_char(out, '\t');
    }
    escape_text(out, line);
    buffer_add_char(out, '\n');
}

void add_source_context(struct buffer *out, struct text contents, uint64_t line, uint64_t count)
{
    uint64_t first = line > count / 2 ? line - count / 2 : 1;
    uint64_t last = first + count - 1;

    /* As in LLVM, a last number of 10 or 100 sticks out. */
    int width = snprintf(NULL, 0, "%" PRIu64, last - 1);

    for (uint64_t number = 1; number <= last && contents.size; number++) {
        struct text text = text_take_field(&contents, '\n');

        if (number >= first) {
            buffer_format(out, "%*" PRIu64 " %c: ", width, number, number == line ? '>' : ' ');
            add_line(out, text);
        }
    }
}

void add_source_context_of_file(struct buffer *out, struct text path, uint64_t line, uint64_t count)
{
    CLEANUP(mapped_file_deinit) struct mapped_file file = {0};
    AUTO_FREE char *name = text_copy(path);
    struct error ignored;

    if (mapped_file_open(&file, name, &ignored))
        add_source_context(out, (struct text){(const char *)file.bytes.data, file.bytes.size}, line,
                           count);
}
