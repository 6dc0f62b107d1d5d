#include "logs/write.h"

#include <inttypes.h>

#include "base/demangle.h"
#include "base/escape.h"
#include "base/short_name.h"
#include "logs/words.h"

struct writer {
    struct buffer *out;
    const struct log_answer *answer;
    const struct frame *frames; /* those to show, the innermost first */
    size_t count;
};

struct text log_shown_name(struct log_naming naming, struct text name)
{
    if (naming.no_demangle)
        return name;
    return naming.short_names ? demangle_short(name) : demangle(name);
}

static void add_name(const struct writer *writer, struct text name)
{
    escape_text(writer->out,
                name.size ? log_shown_name(writer->answer->naming, name) : text_of("??"));
}

/* `number` may be past the last frame, as it is when there is only a symbol. */
static void add_function(const struct writer *writer, size_t number)
{
    struct text name = number < writer->count ? writer->frames[number].function : (struct text){0};

    add_name(writer, name.data || number + 1 < writer->count
                         ? name
                         : writer->answer->resolution->symbol.name);
}

static void add_symbol_place(const struct writer *writer)
{
    const struct index_symbol *symbol = &writer->answer->resolution->symbol;

    add_name(writer, symbol->name);
    if (writer->answer->vaddr != symbol->vaddr) {
        buffer_add_char(writer->out, '+');
        buffer_add_hex(writer->out, writer->answer->vaddr - symbol->vaddr);
    }
}

static void add_location(const struct writer *writer, size_t number)
{
    if (number >= writer->count || !writer->frames[number].source.data)
        return;

    const struct frame *frame = &writer->frames[number];

    buffer_add_string(writer->out, " at ");
    escape_text(writer->out, frame->source);

    if (frame->line) {
        buffer_add_char(writer->out, ':');
        buffer_add_decimal(writer->out, frame->line);
    }
    if (frame->line && frame->column) {
        buffer_add_char(writer->out, ':');
        buffer_add_decimal(writer->out, frame->column);
    }
}

static void start_line(const struct writer *writer)
{
    buffer_add_text(writer->out, writer->answer->newline);
    buffer_add_text(writer->out, writer->answer->indentation);
}

/* "leaf at a.h:5:3 (inlined by) outer at a.c:9:3". Callers get lines if the frame ends its own. */
static void add_chain(const struct writer *writer, bool may_add_lines)
{
    const struct log_answer *answer = writer->answer;
    const struct text *text = &answer->frame->text;
    bool ends_line = text->data + text->size == answer->line.data + answer->line.size;

    if (writer->count == 0)
        add_symbol_place(writer);

    for (size_t i = 0; i < writer->count; i++) {
        if (i > 0 && may_add_lines && answer->may_add_lines && ends_line) {
            start_line(writer);
            buffer_add_string(writer->out, "   ");
        }
        if (i > 0)
            buffer_add_string(writer->out, " (inlined by) ");

        add_function(writer, i);
        add_location(writer, i);
    }
}

static void append_source(const struct writer *writer)
{
    if (writer->count || !writer->answer->frame->symbol.data) {
        buffer_add_string(writer->out, " in ");
        add_chain(writer, true);
    }
}

/* bpftrace repeats the address where perf says "[unknown]". */
static bool take_no_name(struct text *text)
{
    return text_take_prefix(text, " [unknown]") ||
           (text_take_prefix(text, " 0x") && log_take_hex_digits(text).data);
}

/* In perf's own shape, so that what reads its output still can. The text follows the number. */
static void add_perf_frame(const struct writer *writer)
{
    const struct log_frame *frame = writer->answer->frame;
    struct text rest = frame->text;
    size_t outermost = writer->count ? writer->count - 1 : 0;

    for (size_t i = 0; !frame->needs_no_call && i < outermost; i++) {
        buffer_add_char(writer->out, ' ');
        add_function(writer, i);
        buffer_add_string(writer->out, " (inlined)");
        add_location(writer, i);
        start_line(writer);
        buffer_add_text(writer->out, log_up_to(writer->answer->line, frame->text));
    }

    if (take_no_name(&rest)) {
        buffer_add_char(writer->out, ' ');
        if (writer->answer->resolution->symbol.name.data)
            add_symbol_place(writer);
        else
            add_function(writer, outermost);
    }

    buffer_add_text(writer->out, rest);
    add_location(writer, outermost);
}

/* The outermost first. A ";" in a name, as in Rust's [u8; 4], would split the frame. */
static void add_folded(const struct writer *writer)
{
    struct buffer *out = writer->out;

    for (size_t i = MAX_OF(writer->count, 1); i-- > 0;) {
        size_t start = out->size;

        add_function(writer, i);
        for (; start < out->size; start++) {
            if (out->data[start] == ';')
                out->data[start] = ':';
        }
        if (i > 0)
            buffer_add_char(out, ';');
    }
}

static void add_names(const struct writer *writer)
{
    for (size_t i = 0; i < MAX_OF(writer->count, 1); i++) {
        if (i > 0)
            start_line(writer);
        add_function(writer, i);
    }
}

static void add_in_brackets(const struct writer *writer)
{
    buffer_add_text(writer->out, writer->answer->frame->text);
    buffer_add_string(writer->out, " <");
    add_chain(writer, false);
    buffer_add_char(writer->out, '>');
}

void log_write_answer(struct buffer *out, const struct log_answer *answer)
{
    const struct log_frame *frame = answer->frame;
    const struct resolution *resolution = answer->resolution;
    size_t count =
        answer->naming.no_inlines ? MIN_OF(resolution->frame_count, 1) : resolution->frame_count;
    struct writer writer = {out, answer, resolution->frames + (resolution->frame_count - count),
                            count};

    if (answer->only_frame && answer->only_frame <= resolution->frame_count)
        writer = (struct writer){out, answer, resolution->frames + answer->only_frame - 1, 1};

    switch (frame->style) {
    case STYLE_PERF:
        add_perf_frame(&writer);
        break;
    case STYLE_BRACKETS:
        add_in_brackets(&writer);
        break;
    case STYLE_NAMES:
        add_names(&writer);
        break;
    case STYLE_FOLDED:
        add_folded(&writer);
        break;
    case STYLE_MARKUP_SYMBOL:
        add_name(&writer, frame->symbol);
        break;
    case STYLE_MARKUP_DATA:
        add_symbol_place(&writer);
        break;
    case STYLE_MARKUP_CODE:
        add_chain(&writer, false);
        break;
    case STYLE_MARKUP_FRAME:
        buffer_format(out, "#%" PRIu64 " 0x%" PRIx64, frame->depth, frame->address);
        append_source(&writer);
        break;
    default:
        buffer_add_text(out, frame->text);
        append_source(&writer);
    }
}
