#include "compat/markup_filter.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/escape.h"
#include "base/sort.h"
#include "cli/input.h"
#include "cli/messages.h"
#include "cli/output.h"
#include "common/lookup_options.h"
#include "compat/llvm_answer.h"
#include "compat/llvm_options.h"
#include "compat/markup_layout.h"
#include "compat/markup_paint.h"
#include "space/symbolize.h"

/* A longer line is not quoted, or one with many faults would fill the disk. */
#define LONGEST_QUOTED_LINE 1024

struct filter {
    struct answerer *answerer;
    struct markup_layout layout;
    struct paint paint;
    struct text line;
    const char *line_end;

    /* A module's line stays open for the mappings that follow it. */
    bool in_module_line;
    uint64_t module_id;
    struct {
        struct mapping *items;
        size_t count, capacity;
    } listed;
};

/* What an element that names an address has come to. */
struct located {
    uint64_t address, vaddr;
    const struct markup_module *module;
    const struct llvm_answer *answer;
};

static void add(const char *string)
{
    buffer_add_string(output_buffer(), string);
}

static struct text or_unknown(struct text text)
{
    return text.size ? text : text_of("??");
}

static void add_unresolved(const struct filter *filter, const struct markup_element *element)
{
    struct text body = text_skip(text_head(element->whole, element->whole.size - 3), 3);
    const char *before = "[[[";

    paint_begin(&filter->paint);
    for (size_t i = 0; i <= element->count; i++, before = ":")
        paint_text(&filter->paint, before, text_take_field(&body, ':'));
    add("]]]");
    paint_end(&filter->paint);
}

/* Reading elements */

/* Takes the text up to the next element, and that element. False when there is none. */
static bool next_element(struct text *rest, struct text *before, struct markup_element *element)
{
    struct text ahead = *rest;

    do {
        ahead = text_skip(ahead, text_find(ahead, "{{{"));
        if (!markup_take(&ahead, element))
            return false;
    } while (!element->tag.size);

    *before = text_head(*rest, (size_t)(element->whole.data - rest->data));
    *rest = ahead;
    return true;
}

/* Prints the message, and then the line with a caret under `part`. */
static void complain(const struct filter *filter, const char *severity, const char *message,
                     struct text part)
{
    CLEANUP(buffer_deinit) struct buffer quoted = {0};
    size_t column = (size_t)(part.data - filter->line.data);

    cli_say("%s: %s", severity, message);
    if (filter->line.size > LONGEST_QUOTED_LINE)
        return;

    escape_text(&quoted, text_head(filter->line, column));

    int indent = (int)quoted.size;

    escape_text(&quoted, text_skip(filter->line, column));
    fprintf(stderr, "%s\n%*s^\n", buffer_string(&quoted), indent, "");
}

static bool parse(const struct filter *filter, struct markup_element *element)
{
    struct error error;
    bool is_valid = markup_parse(element, true, &error);

    if (element->extra.message[0])
        complain(filter, "warning", element->extra.message,
                 text_skip(element->tag, element->tag.size));
    if (!is_valid)
        complain(filter, "error", error.message, element->bad_part);
    return is_valid;
}

/* Elements that name an address */

/* Where it fails, the element is shown unresolved. */
static bool resolve(struct filter *filter, const struct markup_element *element,
                    enum llvm_command command, struct located *place)
{
    bool is_return = element->says_ra || (element->kind == MARKUP_BT && !element->says_pc);
    struct error error;

    place->address = lookup_byte(element->address, is_return);

    const struct mapping *mapping = mapping_table_find(&filter->layout.mappings, place->address);

    if (mapping) {
        place->module = &filter->layout.modules.items[mapping->tag];
        place->vaddr = place->address - mapping->start + mapping->offset;

        struct llvm_request request = {
            .command = command,
            .module = text_of(place->module->build_id),
            .by_build_id = true,
            .likely_path = place->module->name,
            .has_address = true,
            .address = place->vaddr,
        };

        if (answerer_run(filter->answerer, &request, &place->answer, &error))
            return true;
        cli_say("error: %s '%s'", error.message, place->module->build_id);
    } else {
        complain(filter, "error", "no mmap covers address", element->fields[0]);
    }

    add_unresolved(filter, element);
    return false;
}

static void add_name(const struct filter *filter, struct text name)
{
    paint_begin(&filter->paint);
    escape_text(output_buffer(), name);
    paint_end(&filter->paint);
}

static void present_data(struct filter *filter, const struct markup_element *element)
{
    struct located place;

    if (!resolve(filter, element, LLVM_DATA, &place))
        return;

    if (place.answer->variable.name.size)
        add_name(filter, place.answer->variable.name);
    else
        add_unresolved(filter, element);
}

static bool is_known(const struct frame *frame)
{
    return frame->function.size || frame->source.size;
}

static void present_pc(struct filter *filter, const struct markup_element *element)
{
    struct located place;

    if (!resolve(filter, element, LLVM_CODE, &place))
        return;

    const struct llvm_frame *frames = place.answer->frames.items;
    size_t count = place.answer->frames.count;

    if (count == 0 || !is_known(&frames[count - 1].frame)) {
        add_unresolved(filter, element);
        return;
    }

    paint_begin(&filter->paint);
    paint_text(&filter->paint, "", or_unknown(frames[count - 1].frame.function));
    paint_text(&filter->paint, "[", or_unknown(frames->frame.source));
    paint_format(&filter->paint, ":", "%" PRIu32, frames->frame.line);
    add("]");
    paint_end(&filter->paint);
}

/* `inlined` counts the inlined calls of one frame from 1, and is 0 for the function around them. */
static void add_frame(const struct paint *paint, const struct located *place, uint64_t depth,
                      size_t inlined, const struct frame *frame)
{
    buffer_format(output_buffer(), "%*s", MAX_OF(6 - snprintf(NULL, 0, "%" PRIu64, depth), 1), "#");
    paint_format(paint, "", "%" PRIu64, depth);

    if (inlined)
        paint_format(paint, ".", "%-2zu", inlined);
    paint_format(paint, inlined ? "" : "   ", " 0x%016" PRIx64 " ", place->address);

    if (is_known(frame)) {
        paint_text(paint, "", or_unknown(frame->function));
        paint_text(paint, " ", or_unknown(frame->source));
        paint_format(paint, ":", "%" PRIu32, frame->line);
        paint_format(paint, ":", "%" PRIu32, frame->column);
        add(" ");
    }

    paint_text(paint, "(", text_of(place->module->name));
    paint_format(paint, "+", "0x%" PRIx64, place->vaddr);
    add(")");
}

static void present_backtrace(struct filter *filter, const struct markup_element *element)
{
    struct located place;

    if (!resolve(filter, element, LLVM_CODE, &place))
        return;

    const struct llvm_frame *frames = place.answer->frames.items;
    size_t count = place.answer->frames.count;

    paint_begin(&filter->paint);
    for (size_t i = 0; i + 1 < count; i++) {
        add_frame(&filter->paint, &place, element->depth, i + 1, &frames[i].frame);
        add(filter->line_end);
    }
    add_frame(&filter->paint, &place, element->depth, 0,
              count ? &frames[count - 1].frame : &(struct frame){0});
    paint_end(&filter->paint);
}

static void present_unknown(const struct filter *filter, const struct markup_element *element)
{
    for (size_t i = 0; i < element->tag.size; i++) {
        if (element->tag.data[i] < 'a' || element->tag.data[i] > 'z') {
            complain(filter, "error", "tags must be all lowercase characters", element->tag);
            return;
        }
    }
    buffer_add_text(output_buffer(), element->whole);
}

/* Writes a line, or the start of one, that declares nothing. */
static void present(struct filter *filter, struct text part)
{
    CLEANUP(arena_deinit) struct arena names = {0};
    struct markup_element element;

    for (struct text before; next_element(&part, &before, &element);) {
        paint_log_text(&filter->paint, before);
        if (!parse(filter, &element))
            continue;

        if (element.kind == MARKUP_SYMBOL)
            add_name(filter, llvm_demangle(element.fields[0], &names));
        else if (element.kind == MARKUP_DATA)
            present_data(filter, &element);
        else if (element.kind == MARKUP_PC)
            present_pc(filter, &element);
        else if (element.kind == MARKUP_BT)
            present_backtrace(filter, &element);
        else
            present_unknown(filter, &element);
    }
    paint_log_text(&filter->paint, part);
}

/* Elements that declare modules and mappings */

static void end_module_line(struct filter *filter)
{
    if (!filter->in_module_line)
        return;

    sort_by_key(filter->listed.items, filter->listed.count, sizeof *filter->listed.items);
    for (size_t i = 0; i < filter->listed.count; i++) {
        const struct mapping *mapping = &filter->listed.items[i];

        paint_format(&filter->paint, i ? ",[" : " [", "0x%" PRIx64, mapping->start);
        paint_format(&filter->paint, "-", "0x%" PRIx64, mapping->limit - 1);
        paint_format(&filter->paint, "](", "%s%s%s", mapping->flags & MAPPING_READ ? "r" : "",
                     mapping->flags & MAPPING_WRITE ? "w" : "",
                     mapping->flags & MAPPING_EXECUTE ? "x" : "");
        add(")");
    }

    add("]]]");
    add(filter->line_end);
    paint_end(&filter->paint);
    filter->in_module_line = false;
    filter->listed.count = 0;
}

/* Of a line that declares something, only what precedes the element is kept. */
static void start_line_of(struct filter *filter, const struct markup_element *element)
{
    end_module_line(filter);
    present(filter, text_head(filter->line, (size_t)(element->whole.data - filter->line.data)));
}

static void start_module_line(struct filter *filter, const struct markup_element *element,
                              const struct markup_module *module)
{
    start_line_of(filter, element);
    paint_begin(&filter->paint);
    paint_format(&filter->paint, "[[[ELF module", " #0x%" PRIx64 " ", module->id);
    paint_text(&filter->paint, "\"", text_of(module->name));

    filter->in_module_line = true;
    filter->module_id = module->id;
}

static void declare(struct filter *filter, struct markup_element *element)
{
    struct error error;
    const struct markup_module *module = markup_declare(&filter->layout, element, &error);

    if (!module) {
        complain(filter, "error", error.message, element->bad_part);
    } else if (element->kind == MARKUP_MODULE) {
        start_module_line(filter, element, module);
        paint_text(&filter->paint, "\"; BuildID=", text_of(module->build_id));
    } else {
        if (!filter->in_module_line || filter->module_id != module->id) {
            start_module_line(filter, element, module);
            add("\"; adds");
        }
        *ARRAY_PUSH(&filter->listed) = (struct mapping){
            element->address, element->address + element->size, .flags = element->permissions};
    }
}

static void reset_layout(struct filter *filter, const struct markup_element *element)
{
    if (filter->layout.modules.count == 0)
        return;

    start_line_of(filter, element);
    add_unresolved(filter, element);
    add(filter->line_end);
    markup_layout_deinit(&filter->layout);
}

static bool obey_declaration(struct filter *filter)
{
    struct markup_element element;

    for (struct text rest = filter->line, before; next_element(&rest, &before, &element);) {
        if (element.kind > MARKUP_MMAP)
            continue;
        if (!parse(filter, &element))
            return true;

        if (element.kind == MARKUP_RESET)
            reset_layout(filter, &element);
        else
            declare(filter, &element);
        return true;
    }
    return false;
}

static void filter_line(struct filter *filter, const struct line *line)
{
    filter->line = line->text;
    filter->line_end = text_ends_with(line->raw, "\r\n") ? "\r\n" : "\n";
    paint_reset(&filter->paint);

    if (line->overlong) {
        end_module_line(filter);
        buffer_add_text(output_buffer(), line->raw);
    } else if (!obey_declaration(filter)) {
        end_module_line(filter);
        present(filter, line->text);
        add(filter->line_end);
    }
}

void filter_markup(void)
{
    struct filter filter = {answerer_create(), .paint.enabled = llvm_settings.color};
    CLEANUP(line_reader_deinit) struct line_reader reader;
    struct error error;

    input_open_log(&reader, "-");
    reader.after_wait = refresh_command_context;

    for (struct line line; line_reader_next(&reader, &line); output_end_record())
        filter_line(&filter, &line);

    end_module_line(&filter);
    paint_reset(&filter.paint);

    free(filter.listed.items);
    markup_layout_deinit(&filter.layout);
    answerer_destroy(filter.answerer);
    if (!line_reader_check(&reader, &error))
        cli_fatal(&error);
}
