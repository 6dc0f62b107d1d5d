#include "logs/modules.h"

#include <stdlib.h>

#include "base/memory.h"
#include "logs/markup.h"
#include "logs/words.h"

/* The kernel's usual limit on one process's mappings. It bounds our memory in an endless log. */
#define MOST_ENTRIES 65536

struct log_module {
    struct text name, build_id;
};

struct log_range {
    uint64_t start, size;
    size_t module;
    enum log_origin origin;
    uint64_t number; /* of its start */
};

/* coredumpctl names the executable before the message that starts a process, so that stays. */
static void forget_process(struct log_modules *modules)
{
    free(modules->modules.items);
    free(modules->ranges.items);
    number_map_deinit(&modules->by_number);
    text_map_deinit(&modules->by_name);
    arena_deinit(&modules->strings);
    *modules = (struct log_modules){.executable = modules->executable};
}

void log_modules_deinit(struct log_modules *modules)
{
    free(take_pointer(&modules->executable));
    forget_process(modules);
}

static struct text keep(struct log_modules *modules, struct text text)
{
    return text.size ? arena_copy(&modules->strings, text) : (struct text){0};
}

static void add_module(struct log_modules *modules, struct text name, struct text build_id)
{
    if (modules->modules.count == MOST_ENTRIES)
        forget_process(modules);

    *ARRAY_PUSH(&modules->modules) =
        (struct log_module){keep(modules, name), keep(modules, build_id)};
}

static void add_range(struct log_modules *modules, struct log_range range)
{
    if (modules->ranges.count == MOST_ENTRIES)
        forget_process(modules);
    else
        *ARRAY_PUSH(&modules->ranges) = range;
}

static void read_element(struct log_modules *modules, const struct text *fields)
{
    struct log_range range = {.origin = FROM_BIAS};
    uint64_t number;

    if (text_is(fields[0], "reset")) {
        forget_process(modules);
    } else if (text_is(fields[0], "module") && text_parse_c_number(fields[1], &number) &&
               text_is(fields[3], "elf")) {
        add_module(modules, fields[2], fields[4]);
        number_map_put(&modules->by_number, number, modules->modules.count);
    } else if (text_is(fields[0], "mmap") && text_parse_hex(fields[1], &range.start) &&
               text_parse_c_number(fields[2], &range.size) && text_is(fields[3], "load") &&
               text_parse_c_number(fields[4], &number) &&
               text_parse_hex(fields[6], &range.number) &&
               number_map_get(&modules->by_number, number)) {
        range.module = number_map_get(&modules->by_number, number) - 1;
        add_range(modules, range);
    }
}

static void read_markup(struct log_modules *modules, struct text line)
{
    struct markup_element element;

    while ((line = text_skip(line, text_find(line, "{{{"))).size) {
        if (markup_take(&line, &element))
            read_element(modules, element.fields);
        else
            line = text_skip(line, 1);
    }
}

/* "Module NAME with build-id ID", or "Module NAME from PACKAGE, build-id=ID". */
static void read_systemd(struct log_modules *modules, struct text line)
{
    struct text path = text_trim(line);

    if (text_take_prefix(&path, "Executable: ")) {
        free(modules->executable);
        modules->executable = text_copy(path);
    }
    if (text_find(line, " dumped core.") < line.size)
        forget_process(modules);

    /* syslog puts the whole message on one line. */
    while (log_take_through(&line, "Module ")) {
        struct text entry = text_head(line, text_find(line, "Module "));
        struct text name = text_take_word(&entry);

        if (log_take_through(&entry, " build-id") &&
            (text_take_prefix(&entry, " ") || text_take_prefix(&entry, "="))) {
            add_module(modules, name, log_take_hex_digits(&entry));
            *text_map_insert(&modules->by_name, log_file_name(name)) = modules->modules.count;
        }
    }
}

/* "0xSTART-0xLIMIT NAME", and below it "  [BUILD_ID]" and "  PATH". */
static void read_table_line(struct log_modules *modules, struct text line)
{
    struct log_range range = {.origin = FROM_FIRST_PAGE};
    struct text rest = text_trim(line);
    uint64_t limit;

    if (log_take_0x(&rest, &range.start) && text_take_prefix(&rest, "-") &&
        log_take_0x(&rest, &limit) && limit > range.start) {
        add_module(modules, text_trim(rest), (struct text){0});
        range.size = limit - range.start;
        range.module = modules->modules.count - 1;
        add_range(modules, range);
    } else if (log_is_indented(line) && modules->modules.count) {
        struct log_module *module = &modules->modules.items[modules->modules.count - 1];

        if (!module->build_id.size && text_take_prefix(&rest, "["))
            module->build_id = keep(modules, log_take_hex_digits(&rest));
        else if (text_starts_with(rest, "/") && !text_starts_with(module->name, "/"))
            module->name = keep(modules, rest);
    } else {
        modules->inside_table = false;
    }
}

static void read_eu_stack(struct log_modules *modules, struct text line)
{
    struct text rest = line;
    uint64_t pid;

    if (text_take_prefix(&rest, "PID ") && text_take_decimal(&rest, &pid) &&
        text_take_prefix(&rest, " - ")) {
        bool starts_table = text_ends_with(text_trim(rest), " module memory map");

        if (starts_table || pid != modules->table_pid)
            forget_process(modules);
        modules->table_pid = pid;
        modules->inside_table = starts_table;
    } else if (modules->inside_table) {
        read_table_line(modules, line);
    }
}

void log_modules_read_line(struct log_modules *modules, struct text line)
{
    read_markup(modules, line);
    read_systemd(modules, line);
    read_eu_stack(modules, line);
}

static void complete_by_address(const struct log_modules *modules, struct log_frame *frame)
{
    /* A return address may stand just past the end of its range. */
    uint64_t inside = frame->address - (frame->is_return == RETURN_ALWAYS);

    for (size_t i = modules->ranges.count; i-- > 0;) {
        const struct log_range *range = &modules->ranges.items[i];
        const struct log_module *module = &modules->modules.items[range->module];

        if (inside - range->start < range->size) {
            frame->object = module->name;
            frame->build_id = module->build_id;
            frame->origin = range->origin;
            frame->number = frame->address - range->start + range->number;
            frame->doubtful = false;
            return;
        }
    }
}

void log_modules_complete(const struct log_modules *modules, struct log_frame *frame)
{
    bool is_markup = frame->form >= LOG_MARKUP_FRAME && frame->form <= LOG_MARKUP_DATA;

    if (is_markup || frame->form == LOG_EU_STACK)
        complete_by_address(modules, frame);
    if (frame->form != LOG_SYSTEMD || !frame->object.size)
        return;

    const uint64_t *position = text_map_find(&modules->by_name, log_file_name(frame->object));

    if (position)
        frame->build_id = modules->modules.items[*position - 1].build_id;
    if (text_equal(frame->object, log_file_name(text_of(modules->executable))))
        frame->object = text_of(modules->executable);
}
