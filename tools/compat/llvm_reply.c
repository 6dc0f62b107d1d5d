#include "compat/llvm_reply.h"

#include <inttypes.h>

#include "compat/compat.h"
#include "compat/llvm_options.h"

static void add_verbose_place(struct buffer *out, const struct llvm_frame *shown)
{
    const struct frame *frame = &shown->frame;
    const struct frame_detail *detail = &shown->detail;

    buffer_add_string(out, "  Filename: ");
    add_or_unknown(out, frame->source);
    buffer_add_char(out, '\n');

    if (detail->start_line) {
        buffer_add_string(out, "  Function start filename: ");
        add_or_unknown(out, detail->start_source);
        buffer_format(out, "\n  Function start line: %" PRIu32 "\n", detail->start_line);
    }
    if (detail->has_start_vaddr && llvm_settings.style == STYLE_LLVM)
        buffer_format(out, "  Function start address: 0x%" PRIx64 "\n", detail->start_vaddr);

    buffer_format(out, "  Line: %" PRIu32 "\n  Column: %" PRIu32 "\n", frame->line, frame->column);
    if (frame->discriminator)
        buffer_format(out, "  Discriminator: %" PRIu32 "\n", frame->discriminator);
    if (shown->is_approximate)
        buffer_add_string(out, "  Approximate: true\n");
}

static void add_file_and_line(struct buffer *out, struct text source, uint32_t line)
{
    add_or_unknown(out, source);
    buffer_add_char(out, ':');
    buffer_add_decimal(out, line);
}

static void add_place(struct buffer *out, const struct llvm_frame *shown)
{
    const struct frame *frame = &shown->frame;

    add_file_and_line(out, frame->source, frame->line);

    if (llvm_settings.style == STYLE_LLVM) {
        buffer_add_char(out, ':');
        buffer_add_decimal(out, frame->column);
    }
    if (shown->is_approximate)
        buffer_add_string(out, " (approximate)");
    if (llvm_settings.style == STYLE_GNU && frame->discriminator)
        buffer_format(out, " (discriminator %" PRIu32 ")", frame->discriminator);

    buffer_add_char(out, '\n');
    buffer_add_text(out, shown->context);
}

static void add_frame(struct buffer *out, const struct llvm_frame *shown, bool is_caller)
{
    if (llvm_settings.functions != FUNCTIONS_NONE) {
        if (is_caller && llvm_settings.pretty)
            buffer_add_string(out, " (inlined by) ");
        add_or_unknown(out, shown->frame.function);
        buffer_add_string(out, llvm_settings.pretty ? " at " : "\n");
    }

    if (llvm_settings.verbose)
        add_verbose_place(out, shown);
    else
        add_place(out, shown);
}

static void add_code(struct buffer *out, const struct llvm_request *request,
                     const struct llvm_answer *answer)
{
    if (answer->frames.count == 0)
        add_frame(out, &(struct llvm_frame){0}, false);

    for (size_t i = 0; i < answer->frames.count; i++)
        add_frame(out, &answer->frames.items[i], i > 0 && request->has_address);
}

static void add_data(struct buffer *out, const struct llvm_answer *answer)
{
    const struct index_symbol *variable = &answer->variable;

    add_or_unknown(out, variable->name);
    buffer_format(out, "\n%" PRIu64 " %" PRIu64 "\n", variable->vaddr, variable->size);

    if (answer->declaration.source.data)
        add_file_and_line(out, answer->declaration.source, answer->declaration.line);
    else
        buffer_add_string(out, "??:?");
    buffer_add_char(out, '\n');
}

static void add_number_or_unknown(struct buffer *out, bool is_known, uint64_t number, char after)
{
    if (is_known)
        buffer_add_decimal(out, number);
    else
        buffer_add_string(out, "??");
    buffer_add_char(out, after);
}

static void add_local(struct buffer *out, const struct local *local)
{
    add_or_unknown(out, local->function);
    buffer_add_char(out, '\n');
    add_or_unknown(out, local->name);
    buffer_add_char(out, '\n');
    add_file_and_line(out, local->source, local->line);

    if (local->has_frame_offset)
        buffer_format(out, "\n%" PRId64 " ", local->frame_offset);
    else
        buffer_add_string(out, "\n?? ");
    add_number_or_unknown(out, local->has_size, local->size, ' ');
    add_number_or_unknown(out, local->has_tag_offset, local->tag_offset, '\n');
}

static void add_locals(struct buffer *out, const struct local_list *locals)
{
    if (locals->count == 0)
        buffer_add_string(out, "??\n");

    for (size_t i = 0; i < locals->count; i++)
        add_local(out, &locals->items[i]);
}

void llvm_add_text(struct buffer *out, const struct llvm_request *request,
                   const struct llvm_answer *answer)
{
    if (llvm_settings.addresses && request->has_address) {
        buffer_add_hex(out, request->address);
        buffer_add_string(out, llvm_settings.pretty ? ": " : "\n");
    }

    if (request->command == LLVM_CODE)
        add_code(out, request, answer);
    else if (request->command == LLVM_DATA)
        add_data(out, answer);
    else
        add_locals(out, &answer->locals);

    if (llvm_settings.style == STYLE_LLVM)
        buffer_add_char(out, '\n');
}
