#include "compat/markup_filter.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/escape.h"
#include "cli/input.h"
#include "cli/messages.h"
#include "cli/output.h"
#include "common/lookup_options.h"
#include "compat/llvm_answer.h"
#include "compat/llvm_options.h"
#include "compat/markup_layout.h"
#include "compat/markup_paint.h"

struct filter {
    struct answerer *answerer;
    struct markup_layout layout;
    struct paint paint;
    const char *line_end;

    /* A module's line stays open for the mappings that follow it. */
    bool in_module_line;
    uint64_t module_id;
    struct {
        struct markup_mapping *items;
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

static void add_unresolved(const struct filter *filter, const struct element *element)
{
    struct text body = text_skip(text_head(element->whole, element->whole.size - 3), 3);
    const char *before = "[[[";

    paint_begin(&filter->paint);
    for (size_t i = 0; i <= element->count; i++, before = ":")
        paint_text(&filter->paint, before, text_take_field(&body, ':'));
    add("]]]");
    paint_end(&filter->paint);
}

/* Elements that name a place */

/* The address may be followed by "ra", for a return address, or by "pc". */
static bool read_code_address(const struct element *element, size_t field, bool is_return,
                              uint64_t *address)
{
    if (!element_address(element, field, address))
        return false;

    if (element->count > field + 1) {
        is_return = text_is(element->fields[field + 1], "ra");
        if (!element_expect(element, field + 1, "PC type",
                            is_return || text_is(element->fields[field + 1], "pc")))
            return false;
    }
    *address -= is_return;
    return true;
}

/* Where it fails, the element is shown unresolved. */
static bool resolve(struct filter *filter, const struct element *element, enum llvm_command command,
                    struct located *place)
{
    const struct markup_mapping *mapping = markup_mapping_at(&filter->layout, place->address);
    struct error error;

    if (mapping) {
        place->module = &mapping->module;
        place->vaddr = place->address - mapping->first + mapping->vaddr;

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
        element_reject(element, element->fields[0], "no mmap covers address");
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

static void present_data(struct filter *filter, const struct element *element)
{
    struct located place;

    if (!element_has_fields(element, 1, 1) || !element_address(element, 0, &place.address) ||
        !resolve(filter, element, LLVM_DATA, &place))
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

static void present_pc(struct filter *filter, const struct element *element)
{
    struct located place;

    if (!element_has_fields(element, 1, 2) ||
        !read_code_address(element, 0, false, &place.address) ||
        !resolve(filter, element, LLVM_CODE, &place))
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

static void present_backtrace(struct filter *filter, const struct element *element)
{
    struct located place;
    uint64_t depth;

    if (!element_has_fields(element, 2, 3) ||
        !element_expect(element, 0, "frame number",
                        text_parse_decimal(element->fields[0], &depth)) ||
        !read_code_address(element, 1, true, &place.address) ||
        !resolve(filter, element, LLVM_CODE, &place))
        return;

    const struct llvm_frame *frames = place.answer->frames.items;
    size_t count = place.answer->frames.count;

    paint_begin(&filter->paint);
    for (size_t i = 0; i + 1 < count; i++) {
        add_frame(&filter->paint, &place, depth, i + 1, &frames[i].frame);
        add(filter->line_end);
    }
    add_frame(&filter->paint, &place, depth, 0,
              count ? &frames[count - 1].frame : &(struct frame){0});
    paint_end(&filter->paint);
}

static bool has_valid_tag(const struct element *element)
{
    for (size_t i = 0; i < element->tag.size; i++) {
        if (element->tag.data[i] < 'a' || element->tag.data[i] > 'z')
            return element_reject(element, element->tag, "tags must be all lowercase characters");
    }
    return true;
}

static void present_symbol(struct filter *filter, const struct element *element)
{
    CLEANUP(arena_deinit) struct arena storage = {0};

    if (element_has_fields(element, 1, 1))
        add_name(filter, llvm_demangle(element->fields[0], &storage));
}

/* Writes a line, or the start of one, that declares nothing. */
static void present(struct filter *filter, struct text line, struct text part)
{
    struct element element;

    for (struct text before; element_take(line, &part, &before, &element);) {
        paint_log_text(&filter->paint, before);

        if (text_is(element.tag, "symbol"))
            present_symbol(filter, &element);
        else if (text_is(element.tag, "data"))
            present_data(filter, &element);
        else if (text_is(element.tag, "pc"))
            present_pc(filter, &element);
        else if (text_is(element.tag, "bt"))
            present_backtrace(filter, &element);
        else if (has_valid_tag(&element))
            buffer_add_text(output_buffer(), element.whole);
    }
    paint_log_text(&filter->paint, part);
}

/* Elements that declare modules and mappings */

static int compare_first_addresses(const void *left, const void *right)
{
    const struct markup_mapping *a = left;
    const struct markup_mapping *b = right;

    return (a->first > b->first) - (a->first < b->first);
}

static void end_module_line(struct filter *filter)
{
    if (!filter->in_module_line)
        return;
    if (filter->listed.count)
        qsort(filter->listed.items, filter->listed.count, sizeof *filter->listed.items,
              compare_first_addresses);

    for (size_t i = 0; i < filter->listed.count; i++) {
        const struct markup_mapping *mapping = &filter->listed.items[i];

        paint_format(&filter->paint, i ? ",[" : " [", "0x%" PRIx64, mapping->first);
        paint_format(&filter->paint, "-", "0x%" PRIx64, mapping->last);
        paint_text(&filter->paint, "](", text_of(mapping->mode));
        add(")");
    }

    add("]]]");
    add(filter->line_end);
    paint_end(&filter->paint);
    filter->in_module_line = false;
    filter->listed.count = 0;
}

/* Of a line that declares something, only what precedes the element is kept. */
static void start_line_of(struct filter *filter, const struct element *element)
{
    end_module_line(filter);
    present(filter, element->line,
            text_head(element->line, (size_t)(element->whole.data - element->line.data)));
}

static void start_module_line(struct filter *filter, const struct element *element,
                              const struct markup_module *module)
{
    start_line_of(filter, element);
    paint_begin(&filter->paint);
    paint_format(&filter->paint, "[[[ELF module", " #0x%" PRIx64 " ", module->id);
    paint_text(&filter->paint, "\"", text_of(module->name));

    filter->in_module_line = true;
    filter->module_id = module->id;
}

static void declare_module(struct filter *filter, const struct element *element)
{
    const struct markup_module *module = markup_add_module(&filter->layout, element);

    if (module) {
        start_module_line(filter, element, module);
        paint_text(&filter->paint, "\"; BuildID=", text_of(module->build_id));
    }
}

static void declare_mapping(struct filter *filter, const struct element *element)
{
    const struct markup_mapping *mapping = markup_add_mapping(&filter->layout, element);

    if (!mapping)
        return;

    if (!filter->in_module_line || filter->module_id != mapping->module.id) {
        start_module_line(filter, element, &mapping->module);
        add("\"; adds");
    }
    *ARRAY_PUSH(&filter->listed) = *mapping;
}

static void reset_layout(struct filter *filter, const struct element *element)
{
    element_has_fields(element, 0, 0);
    if (filter->layout.modules.count == 0)
        return;

    start_line_of(filter, element);
    add_unresolved(filter, element);
    add(filter->line_end);
    markup_layout_deinit(&filter->layout);
}

static bool obey_declaration(struct filter *filter, struct text line)
{
    struct element element;

    for (struct text rest = line, before; element_take(line, &rest, &before, &element);) {
        if (text_is(element.tag, "module"))
            declare_module(filter, &element);
        else if (text_is(element.tag, "mmap"))
            declare_mapping(filter, &element);
        else if (text_is(element.tag, "reset"))
            reset_layout(filter, &element);
        else
            continue;
        return true;
    }
    return false;
}

static void filter_line(struct filter *filter, const struct line *line)
{
    filter->line_end = text_ends_with(line->raw, "\r\n") ? "\r\n" : "\n";
    paint_reset(&filter->paint);

    if (line->overlong) {
        end_module_line(filter);
        buffer_add_text(output_buffer(), line->raw);
    } else if (!obey_declaration(filter, line->text)) {
        end_module_line(filter);
        present(filter, line->text, line->text);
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
