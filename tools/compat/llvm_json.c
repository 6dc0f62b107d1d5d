/* The JSON style. Its keys are in LLVM's order, which is alphabetical. */
#include <inttypes.h>

#include "base/escape.h"
#include "compat/llvm_reply.h"

static inline void add_string(struct buffer *out, const char *before, struct text text)
{
    buffer_add_string(out, before);
    escape_json(out, text.data ? text : text_of(""));
}

/* Newlines and tabs get their short escapes. */
static void add_lines(struct buffer *out, const char *before, struct text lines)
{
    CLEANUP(buffer_deinit) struct buffer piece = {0};

    buffer_format(out, "%s\"", before);

    while (lines.size) {
        struct text line = text_take_field(&lines, '\n');

        for (bool has_tab = true; has_tab;) {
            has_tab = text_find(line, "\t") < line.size;
            piece.size = 0;
            add_string(&piece, "", text_take_field(&line, '\t'));
            buffer_add(out, piece.data + 1, piece.size - 2);
            buffer_add_string(out, has_tab ? "\\t" : "\\n");
        }
    }
    buffer_add_char(out, '"');
}

static inline void add_number(struct buffer *out, const char *before, uint64_t number)
{
    buffer_add_string(out, before);
    buffer_add_decimal(out, number);
}

static inline void add_hex(struct buffer *out, const char *before, bool is_known, uint64_t number)
{
    buffer_add_string(out, before);
    buffer_add_char(out, '"');
    if (is_known)
        buffer_add_hex(out, number);
    buffer_add_char(out, '"');
}

static void add_frame(struct buffer *out, const struct llvm_frame *shown, bool with_context)
{
    const struct frame *frame = &shown->frame;
    const struct frame_detail *detail = &shown->detail;

    buffer_add_string(out, shown->is_approximate ? "{\"Approximate\":true," : "{");
    add_number(out, "\"Column\":", frame->column);
    add_number(out, ",\"Discriminator\":", frame->discriminator);
    add_string(out, ",\"FileName\":", frame->source);
    add_string(out, ",\"FunctionName\":", frame->function);
    add_number(out, ",\"Line\":", frame->line);
    if (with_context && shown->context.size)
        add_lines(out, ",\"Source\":", shown->context);
    add_hex(out, ",\"StartAddress\":", detail->has_start_vaddr, detail->start_vaddr);
    add_string(out, ",\"StartFileName\":", detail->start_source);
    add_number(out, ",\"StartLine\":", detail->start_line);
    buffer_add_char(out, '}');
}

static void add_frames(struct buffer *out, const struct llvm_answer *answer, bool with_context)
{
    for (size_t i = 0; i < answer->frames.count; i++) {
        if (i > 0)
            buffer_add_char(out, ',');
        add_frame(out, &answer->frames.items[i], with_context);
    }
}

static void add_local(struct buffer *out, const struct local *local)
{
    add_string(out, "{\"DeclFile\":", local->source);
    add_number(out, ",\"DeclLine\":", local->line);
    if (local->has_frame_offset)
        buffer_format(out, ",\"FrameOffset\":%" PRId64, local->frame_offset);
    add_string(out, ",\"FunctionName\":", local->function);
    add_string(out, ",\"Name\":", local->name);
    add_hex(out, ",\"Size\":", local->has_size, local->size);
    add_hex(out, ",\"TagOffset\":", local->has_tag_offset, local->tag_offset);
    buffer_add_char(out, '}');
}

/* The member that stands between "Address" and "ModuleName", if there is one. */
static void add_early_member(struct buffer *out, const struct llvm_request *request,
                             const struct llvm_answer *answer, const char *failure)
{
    if (failure) {
        add_string(out, "\"Error\":{\"Message\":", text_of(failure));
        buffer_add_string(out, "},");
    } else if (request->command == LLVM_DATA) {
        add_string(out, "\"Data\":{\"Name\":", answer->variable.name);
        add_hex(out, ",\"Size\":", true, answer->variable.size);
        add_hex(out, ",\"Start\":", true, answer->variable.vaddr);
        buffer_add_string(out, "},");
    } else if (request->command == LLVM_FRAME) {
        buffer_add_string(out, "\"Frame\":[");
        for (size_t i = 0; i < answer->locals.count; i++) {
            if (i > 0)
                buffer_add_char(out, ',');
            add_local(out, &answer->locals.items[i]);
        }
        buffer_add_string(out, "],");
    } else if (request->symbol.data) {
        buffer_add_string(out, "\"Loc\":[");
        add_frames(out, answer, false);
        buffer_add_string(out, "],");
    }
}

void llvm_add_json(struct buffer *out, const struct llvm_request *request,
                   const struct llvm_answer *answer, const char *failure)
{
    buffer_add_char(out, '{');
    if (request->has_address) {
        add_hex(out, "\"Address\":", true, request->address);
        buffer_add_char(out, ',');
    }

    add_early_member(out, request, answer, failure);
    add_string(out, "\"ModuleName\":", request->module);

    if (request->symbol.data) {
        add_string(out, ",\"SymName\":", request->symbol);
    } else if (!failure && request->command == LLVM_CODE) {
        buffer_add_string(out, ",\"Symbol\":[");
        if (answer->frames.count == 0)
            add_frame(out, &(struct llvm_frame){0}, false);
        add_frames(out, answer, true);
        buffer_add_char(out, ']');
    }
    buffer_add_char(out, '}');
}

static size_t token_size(struct text json)
{
    size_t size = 1;

    if (json.data[0] != '"')
        return text_starts_with(json, "[]") ? 2 : 1;

    while (size < json.size && json.data[size] != '"')
        size += json.data[size] == '\\' ? 2 : 1;
    return size + 1;
}

void add_indented_json(struct buffer *out, struct text json)
{
    for (int depth = 0; json.size;) {
        struct text token = text_head(json, token_size(json));
        bool opens = text_is(token, "{") || text_is(token, "[");

        if (text_is(token, "}") || text_is(token, "]"))
            buffer_format(out, "\n%*s", 2 * --depth, "");

        buffer_add_text(out, token);
        depth += opens;

        if (opens || text_is(token, ","))
            buffer_format(out, "\n%*s", 2 * depth, "");
        else if (text_is(token, ":"))
            buffer_add_char(out, ' ');
        json = text_skip(json, token.size);
    }
}
