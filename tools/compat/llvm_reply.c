#include "compat/llvm_reply.h"

#include <inttypes.h>

#include "base/demangle.h"
#include "base/escape.h"
#include "compat/compat.h"

struct reply {
    struct buffer *out;
    const struct reply_format *format;
    const struct llvm_request *request;
    const struct resolution *resolution;
};

static struct text shown(const struct reply *reply, struct text name)
{
    return reply->format->no_demangle ? name : demangle(name);
}

/* There is always one, even if all of it is unknown. */
static size_t frame_count(const struct reply *reply)
{
    return reply->format->no_inlines ? 1 : MAX_OF(reply->resolution->frame_count, 1);
}

/* The last frame shown is named by the symbol table, so it may be "f.cold" or "f.isra.0". */
static struct frame frame_at(const struct reply *reply, size_t number)
{
    const struct resolution *resolution = reply->resolution;
    struct frame frame = resolution->frame_count ? resolution->frames[number] : (struct frame){0};

    /* As addr2line does, the GNU style without inlines names the innermost function. */
    bool is_inlined = reply->format->style == STYLE_GNU ? number + 1 < resolution->frame_count
                                                        : number + 1 < frame_count(reply);

    if (!is_inlined && resolution->symbol.name.data)
        frame.function = resolution->symbol.name;

    frame.function = reply->format->no_functions ? (struct text){0} : shown(reply, frame.function);
    if (reply->format->basenames)
        frame.source = source_basename(frame.source);
    return frame;
}

/* Text */

static void add_verbose_place(struct buffer *out, const struct frame *frame)
{
    buffer_add_string(out, "  Filename: ");
    add_or_unknown(out, frame->source);
    buffer_format(out, "\n  Line: %" PRIu32 "\n  Column: %" PRIu32 "\n", frame->line,
                  frame->column);
    if (frame->discriminator)
        buffer_format(out, "  Discriminator: %" PRIu32 "\n", frame->discriminator);
}

static void add_place(struct buffer *out, enum reply_style style, const struct frame *frame)
{
    add_or_unknown(out, frame->source);
    buffer_add_char(out, ':');
    buffer_add_decimal(out, frame->line);

    if (style == STYLE_LLVM) {
        buffer_add_char(out, ':');
        buffer_add_decimal(out, frame->column);
    } else if (frame->discriminator) {
        buffer_format(out, " (discriminator %" PRIu32 ")", frame->discriminator);
    }
    buffer_add_char(out, '\n');
}

static void add_code_text(const struct reply *reply)
{
    const struct reply_format *format = reply->format;

    for (size_t i = 0; i < frame_count(reply); i++) {
        struct frame frame = frame_at(reply, i);

        if (!format->no_functions) {
            if (i > 0 && format->pretty)
                buffer_add_string(reply->out, " (inlined by) ");
            add_or_unknown(reply->out, frame.function);
            buffer_add_string(reply->out, format->pretty ? " at " : "\n");
        }

        if (format->verbose)
            add_verbose_place(reply->out, &frame);
        else
            add_place(reply->out, format->style, &frame);
    }
}

static void add_data_text(const struct reply *reply)
{
    const struct resolution *resolution = reply->resolution;
    const struct index_symbol *symbol = &resolution->symbol;

    add_or_unknown(reply->out, shown(reply, symbol->name));
    buffer_format(reply->out, "\n%" PRIu64 " %" PRIu64 "\n", symbol->vaddr, symbol->size);

    if (resolution->frame_count)
        add_place(reply->out, STYLE_GNU, resolution->frames);
    else
        buffer_add_string(reply->out, "??:?\n");
}

static void add_text(const struct reply *reply)
{
    const struct llvm_request *request = reply->request;

    if (reply->format->addresses && !request->symbol.data) {
        buffer_add_hex(reply->out, request->address);
        buffer_add_string(reply->out, reply->format->pretty ? ": " : "\n");
    }

    if (request->command == LLVM_CODE)
        add_code_text(reply);
    else if (request->command == LLVM_DATA)
        add_data_text(reply);
    else
        buffer_add_string(reply->out, "??\n");

    if (reply->format->style == STYLE_LLVM)
        buffer_add_char(reply->out, '\n');
}

/* JSON, with its keys in LLVM's order, which is alphabetical */

static void add_string(struct buffer *out, const char *before, struct text text)
{
    buffer_add_string(out, before);
    escape_json(out, text.data ? text : text_of(""));
}

static void add_number(struct buffer *out, const char *before, uint64_t number)
{
    buffer_add_string(out, before);
    buffer_add_decimal(out, number);
}

static void add_frames_json(const struct reply *reply)
{
    const struct index_symbol *symbol = &reply->resolution->symbol;
    struct buffer *out = reply->out;

    for (size_t i = 0; i < frame_count(reply); i++) {
        struct frame frame = frame_at(reply, i);

        add_number(out, i ? ",{\"Column\":" : "{\"Column\":", frame.column);
        add_number(out, ",\"Discriminator\":", frame.discriminator);
        add_string(out, ",\"FileName\":", frame.source);
        add_string(out, ",\"FunctionName\":", frame.function);
        add_number(out, ",\"Line\":", frame.line);

        buffer_add_string(out, ",\"StartAddress\":\"");
        if (i + 1 == frame_count(reply) && symbol->name.data)
            buffer_add_hex(out, symbol->vaddr);
        buffer_add_string(out, "\",\"StartFileName\":\"\",\"StartLine\":0}");
    }
}

static void add_json(const struct reply *reply, const struct error *failure)
{
    const struct llvm_request *request = reply->request;
    const struct index_symbol *symbol = &reply->resolution->symbol;
    struct buffer *out = reply->out;

    buffer_add_char(out, '{');
    if (!request->symbol.data)
        buffer_format(out, "\"Address\":\"0x%" PRIx64 "\",", request->address);

    if (failure) {
        add_string(out, "\"Error\":{\"Message\":", text_of(failure->message));
        buffer_add_string(out, "},");
    } else if (request->command == LLVM_DATA) {
        add_string(out, "\"Data\":{\"Name\":", shown(reply, symbol->name));
        buffer_format(out, ",\"Size\":\"0x%" PRIx64 "\",\"Start\":\"0x%" PRIx64 "\"},",
                      symbol->size, symbol->vaddr);
    } else if (request->command == LLVM_FRAME) {
        buffer_add_string(out, "\"Frame\":[],");
    } else if (request->symbol.data) {
        buffer_add_string(out, "\"Loc\":[");
        if (resolution_is_known(reply->resolution))
            add_frames_json(reply);
        buffer_add_string(out, "],");
    }

    add_string(out, "\"ModuleName\":", request->module);

    if (request->symbol.data) {
        add_string(out, ",\"SymName\":", request->symbol);
    } else if (!failure && request->command == LLVM_CODE) {
        buffer_add_string(out, ",\"Symbol\":[");
        add_frames_json(reply);
        buffer_add_char(out, ']');
    }
    buffer_add_char(out, '}');
}

void llvm_add_reply(struct buffer *out, const struct reply_format *format,
                    const struct llvm_request *request, const struct resolution *resolution,
                    const struct error *failure)
{
    struct reply reply = {out, format, request, resolution};

    if (format->style == STYLE_JSON)
        add_json(&reply, failure);
    else
        add_text(&reply);
}
