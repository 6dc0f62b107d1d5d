#include "logs/mappings.h"

#include <stdlib.h>

#include "base/hash.h"
#include "base/memory.h"
#include "logs/keywords.h"
#include "logs/markup.h"
#include "logs/words.h"
#include "space/mapping.h"

/* The kernel's usual limit on one process's mappings. It bounds our memory in an endless log. */
#define MOST_ENTRIES 65536
#define MOST_STRING_BYTES ((size_t)16 << 20)

/* A mapping is filed under each region that it touches. */
#define REGION_BITS 28
#define MOST_REGIONS 16

struct log_module {
    struct text name, build_id;
    uint32_t process;
};

struct log_range {
    uint64_t start, size;
    uint64_t number; /* of its start, in one of these number_kinds */
    uint8_t number_kinds;
    bool all_inside; /* so its size tells one build from another */
    size_t module;
    uint64_t line_number;
};

struct range_link {
    size_t range, older;
};

void log_mappings_deinit(struct log_mappings *modules)
{
    free(modules->modules.items);
    free(modules->ranges.items);
    free(modules->links.items);
    number_map_deinit(&modules->by_region);
    number_map_deinit(&modules->by_number);
    number_map_deinit(&modules->code_by_name);
    text_map_deinit(&modules->by_name);
    arena_deinit(&modules->strings);
    *modules = (struct log_mappings){.process = modules->process + 1};
}

static struct text keep(struct log_mappings *modules, struct text text)
{
    return text.size ? arena_copy(&modules->strings, text) : (struct text){0};
}

void log_mappings_trim(struct log_mappings *modules)
{
    size_t count = modules->modules.count;
    bool is_stale = count && modules->modules.items[count - 1].process != modules->process;

    if (!is_stale && count < MOST_ENTRIES && modules->ranges.count < MOST_ENTRIES &&
        modules->strings.total < MOST_STRING_BYTES)
        return;

    AUTO_FREE char *executable = text_copy(modules->executable);

    log_mappings_deinit(modules);
    modules->executable = keep(modules, text_of(executable));
}

/* Returns its position. */
static size_t add_module(struct log_mappings *modules, struct text name, struct text build_id)
{
    *ARRAY_PUSH(&modules->modules) =
        (struct log_module){keep(modules, name), keep(modules, build_id), modules->process};
    return modules->modules.count - 1;
}

/* Takes a position plus one, or 0. */
static const struct log_module *current_module(const struct log_mappings *modules, size_t position)
{
    const struct log_module *module = position ? &modules->modules.items[position - 1] : NULL;

    return module && module->process == modules->process ? module : NULL;
}

static uint64_t region_key(uint32_t process, uint64_t region)
{
    return (uint64_t)process << (64 - REGION_BITS) ^ region;
}

static void add_range(struct log_mappings *modules, struct log_range range)
{
    uint64_t first = range.start >> REGION_BITS;
    uint64_t count = ((range.start + range.size) >> REGION_BITS) - first + 1;

    if (modules->ranges.count == MOST_ENTRIES)
        return;

    range.line_number = modules->line_number;
    *ARRAY_PUSH(&modules->ranges) = range;

    for (uint64_t i = 0; i < MIN_OF(count, MOST_REGIONS); i++) {
        uint64_t key = region_key(modules->process, first + i);

        *ARRAY_PUSH(&modules->links) = (struct range_link){
            modules->ranges.count - 1, number_map_get(&modules->by_region, key)};
        number_map_put(&modules->by_region, key, modules->links.count);
    }
}

/* Markup */

static void read_element(struct log_mappings *modules, const struct text *fields)
{
    struct log_range range = {.number_kinds = NUMBER_IS_VADDR};
    uint64_t number;

    if (text_is(fields[0], "reset")) {
        modules->process++;
    } else if (text_is(fields[0], "module") && text_parse_c_number(fields[1], &number) &&
               text_is(fields[3], "elf")) {
        add_module(modules, fields[2], fields[4]);
        number_map_put(&modules->by_number, number, modules->modules.count);
    } else if (text_is(fields[0], "mmap") && text_parse_hex(fields[1], &range.start) &&
               text_parse_c_number(fields[2], &range.size) && text_is(fields[3], "load") &&
               text_parse_c_number(fields[4], &number) &&
               text_parse_hex(fields[6], &range.number) &&
               current_module(modules, number_map_get(&modules->by_number, number))) {
        range.module = number_map_get(&modules->by_number, number) - 1;
        add_range(modules, range);
    }
}

static void read_markup(struct log_mappings *modules, struct text line)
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
static void read_systemd(struct log_mappings *modules, struct text line)
{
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
static void read_table_line(struct log_mappings *modules, struct text line)
{
    struct log_range range = {.number_kinds = NUMBER_FROM_FIRST_PAGE};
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

static void read_eu_stack(struct log_mappings *modules, struct text line)
{
    struct text rest = line;
    uint64_t pid;

    if (text_take_prefix(&rest, "PID ") && text_take_decimal(&rest, &pid) &&
        text_take_prefix(&rest, " - ")) {
        bool starts_table = text_ends_with(text_trim(rest), " module memory map");

        if (starts_table || pid != modules->table_pid)
            modules->process++;
        modules->table_pid = pid;
        modules->inside_table = starts_table;
    } else if (modules->inside_table) {
        read_table_line(modules, line);
    }
}

/* Mappings */

/* Code that was mapped in pieces has no size to go by. */
static bool extends_last(struct log_mappings *modules, const struct log_range *range,
                         struct text path)
{
    struct log_range *last =
        modules->ranges.count ? &modules->ranges.items[modules->ranges.count - 1] : NULL;

    if (!last || last->start + last->size != range->start ||
        last->number + last->size != range->number ||
        !text_equal(modules->modules.items[last->module].name, path))
        return false;

    last->all_inside = false;
    return true;
}

static uint64_t name_key(uint32_t process, struct text path)
{
    struct text name = log_file_name(path);

    return hash64(name.data, name.size, process);
}

static bool add_mapping(struct log_mappings *modules, struct log_range range, struct text path,
                        bool is_code)
{
    path = text_trim(path);
    if (!text_starts_with(path, "/") || text_starts_with(path, "//"))
        return true;

    range.all_inside = !(is_code && extends_last(modules, &range, path));
    range.module = add_module(modules, path, (struct text){0});
    add_range(modules, range);

    if (is_code)
        number_map_put(&modules->code_by_name, name_key(modules->process, path),
                       modules->ranges.count);
    return true;
}

static bool take_0x_word(struct text *text, uint64_t *number)
{
    *text = log_skip_spaces(*text);
    return log_take_0x(text, number) && (!text->size || log_is_indented(*text));
}

/*
 * info proc mappings: "0xSTART 0xLIMIT 0xSIZE 0xOFFSET [PERMS] PATH"
 * info sharedlibrary: "0xSTART 0xLIMIT Yes [(*)] PATH", for .text or, since gdb 17, for all of it
 */
static bool read_gdb(struct log_mappings *modules, struct text line)
{
    struct log_range range = {.number_kinds = NUMBER_IS_FILE_OFFSET};
    uint64_t limit;

    if (!take_0x_word(&line, &range.start) || !take_0x_word(&line, &limit) || limit <= range.start)
        return false;

    struct text path = text_skip(line, text_find(line, "/"));

    if (take_0x_word(&line, &range.size)) {
        bool is_code = log_contains(log_up_to(line, path), "xp");

        if (range.size != limit - range.start || !take_0x_word(&line, &range.number))
            return false;
        return (!is_code && log_contains(log_up_to(line, path), "-p")) ||
               add_mapping(modules, range, path, is_code);
    }

    struct text is_read = text_take_word(&line);

    range.size = limit - range.start;
    range.number_kinds = NUMBER_FROM_TEXT | NUMBER_FROM_FIRST_PAGE;
    return (text_is(is_read, "Yes") || text_is(is_read, "No")) &&
           add_mapping(modules, range, path, false);
}

/* A line of /proc/PID/maps, after any prefix. Only code is of use. */
static bool read_maps(struct log_mappings *modules, struct text line)
{
    size_t at = MIN_OF(text_find(line, " r-xp "), text_find(line, " rwxp "));
    struct mapping mapping;

    if (at == line.size)
        return false;
    while (at > 0 && !log_is_space(line.data[at - 1]))
        at--;

    return mapping_parse(text_skip(line, at), &mapping) &&
           add_mapping(modules,
                       (struct log_range){mapping.start, mapping.limit - mapping.start,
                                          mapping.offset, NUMBER_IS_FILE_OFFSET},
                       mapping.name, true);
}

/* "PERF_RECORD_MMAP2 7/7: [0xSTART(0xSIZE) @ 0xOFFSET ...]: r-xp PATH" */
static bool read_perf(struct log_mappings *modules, struct text line)
{
    struct log_range range = {.number_kinds = NUMBER_IS_FILE_OFFSET};

    return log_take_through(&line, "PERF_RECORD_MMAP") && log_take_through(&line, ": [") &&
           text_take_hex(&line, &range.start) && text_take_prefix(&line, "(") &&
           text_take_hex(&line, &range.size) && text_take_prefix(&line, ") @ ") &&
           text_take_hex(&line, &range.number) && log_take_through(&line, "xp ") &&
           add_mapping(modules, range, line, true);
}

/* "Address mapping: START-LIMIT PATH" */
static bool read_envoy(struct log_mappings *modules, struct text line)
{
    struct log_range range = {.number_kinds = NUMBER_FROM_MAPPING};
    uint64_t limit;

    if (!log_take_through(&line, "Address mapping: ") || !text_take_hex(&line, &range.start) ||
        !text_take_prefix(&line, "-") || !text_take_hex(&line, &limit) || limit <= range.start)
        return false;

    range.size = limit - range.start;
    return add_mapping(modules, range, line, false);
}

/* coredumpctl names the executable before the message that starts a process, so that stays. */
static void start_process(struct log_mappings *modules, struct text line)
{
    struct text path = text_trim(line);

    modules->process++;
    if (text_take_prefix(&path, "Executable: "))
        modules->executable = keep(modules, path);
    else if (log_take_through(&path, "Starting program: "))
        modules->executable = keep(modules, text_take_word(&path));
    else if (!log_contains(line, " dumped core."))
        modules->executable = (struct text){0};
}

bool log_mappings_read_line(struct log_mappings *modules, struct text line, unsigned keywords,
                            uint64_t number)
{
    modules->line_number = number;

    if (keywords & KEYWORD_NEW_PROCESS)
        start_process(modules, line);
    if (keywords & KEYWORD_MODULES || modules->inside_table)
        read_eu_stack(modules, line);
    if (modules->inside_table || (keywords & KEYWORD_HEX && read_gdb(modules, line)))
        return true;
    if (!(keywords & KEYWORD_MODULES))
        return false;

    read_markup(modules, line);
    read_systemd(modules, line);
    return read_perf(modules, line) || read_maps(modules, line) || read_envoy(modules, line);
}

/* Frames */

void log_mappings_name(const struct log_mappings *modules, struct log_frame *frame)
{
    if (!frame->object.size || !(frame->form->traits & FORM_LISTS_MODULES))
        return;

    const uint64_t *position = text_map_find(&modules->by_name, log_file_name(frame->object));
    const struct log_module *module = current_module(modules, position ? *position : 0);

    if (module)
        frame->build_id = module->build_id;
    if (text_equal(frame->object, log_file_name(modules->executable)))
        frame->object = modules->executable;
}

/* A table has a library's real name, and a frame may have that of a link to it. */
static bool may_be_same_file(struct text path, struct text name)
{
    struct text real = log_file_name(path);

    name = log_file_name(name);
    return text_equal(text_head(real, text_find(name, ".so")),
                      text_head(name, text_find(name, ".so")));
}

static const struct log_range *find_range(const struct log_mappings *modules, uint32_t process,
                                          uint64_t line_number, const struct log_frame *frame)
{
    /* A return address may stand just past the end of its range. */
    uint64_t inside = frame->address - (frame->pc_kind == PC_RETURN);
    size_t link = number_map_get(&modules->by_region, region_key(process, inside >> REGION_BITS));
    const struct log_range *found = NULL;

    for (; link; link = modules->links.items[link - 1].older) {
        const struct log_range *range =
            &modules->ranges.items[modules->links.items[link - 1].range];

        if (inside - range->start >= range->size ||
            (frame->form->traits & FORM_SAMPLED &&
             !may_be_same_file(modules->modules.items[range->module].name, frame->object)))
            continue;

        if (range->line_number <= line_number)
            return range;
        found = range;
    }
    return found;
}

/* The JVM gives a frame only its library's name, and lists the paths further down. */
static void complete_name(const struct log_mappings *modules, uint32_t process,
                          struct log_frame *frame)
{
    size_t position = number_map_get(&modules->code_by_name, name_key(process, frame->object));
    const struct log_range *range = position ? &modules->ranges.items[position - 1] : NULL;
    struct text path = range ? modules->modules.items[range->module].name : (struct text){0};

    if (range && text_equal(log_file_name(path), frame->object)) {
        frame->object = path;
        frame->mapping_size = range->all_inside ? range->size : 0;
    }
}

void log_mappings_place(const struct log_mappings *modules, uint32_t process, uint64_t line_number,
                        struct log_frame *frame)
{
    const struct log_range *range =
        modules->ranges.count && frame->number_kinds == NUMBER_IS_ADDRESS && frame->address
            ? find_range(modules, process, line_number, frame)
            : NULL;

    if (frame->number_kinds == NUMBER_FROM_FIRST_PAGE && frame->object.size &&
        modules->ranges.count)
        complete_name(modules, process, frame);
    if (!range)
        return;

    const struct log_module *module = &modules->modules.items[range->module];

    frame->object = module->name;
    frame->is_deleted = log_drop_suffix(&frame->object, " (deleted)");
    frame->title = (struct text){0};
    frame->build_id = module->build_id;
    frame->number_kinds = range->number_kinds;
    frame->number = frame->address - range->start + range->number;
    frame->mapping_size = range->all_inside ? range->size : 0;
    frame->may_be_prose = false;
}
