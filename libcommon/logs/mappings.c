#include "logs/mappings.h"

#include <stdlib.h>

#include "base/hash.h"
#include "base/memory.h"
#include "logs/keywords.h"
#include "logs/parsers.h"

/* The kernel's usual limit on one process's mappings. It bounds our memory in an endless log. */
#define MOST_RANGES 65536
#define MOST_STRING_BYTES ((size_t)16 << 20)

void log_mappings_deinit(struct log_mappings *mappings)
{
    free(mappings->ranges.items);
    mapping_table_deinit(&mappings->above.table);
    number_map_deinit(&mappings->code_by_name);
    number_map_deinit(&mappings->module_by_id);
    number_map_deinit(&mappings->module_by_name);
    arena_deinit(&mappings->strings);
    *mappings = (struct log_mappings){.process = mappings->process + 1};
}

static struct text keep(struct log_mappings *mappings, struct text text)
{
    return text.size ? arena_copy(&mappings->strings, text) : (struct text){0};
}

struct log_range *log_range_at(const struct log_mappings *mappings, uint32_t process, size_t number)
{
    struct log_range *range = number ? &mappings->ranges.items[number - 1] : NULL;

    return range && range->process == process ? range : NULL;
}

static struct log_range *last_range(const struct log_mappings *mappings)
{
    return log_range_at(mappings, mappings->process, mappings->ranges.count);
}

void log_mappings_trim(struct log_mappings *mappings)
{
    size_t count = mappings->ranges.count;

    if ((!count || last_range(mappings)) && count < MOST_RANGES &&
        mappings->strings.total < MOST_STRING_BYTES)
        return;

    AUTO_FREE char *executable = text_copy(mappings->executable);

    log_mappings_deinit(mappings);
    mappings->executable = keep(mappings, text_of(executable));
}

/* Its texts must be kept ones. Returns its position, plus one. */
static uint32_t add_range(struct log_mappings *mappings, struct log_range range)
{
    range.process = mappings->process;
    *ARRAY_PUSH(&mappings->ranges) = range;
    return (uint32_t)mappings->ranges.count;
}

static uint32_t add_module(struct log_mappings *mappings, struct text name, struct text build_id)
{
    return add_range(mappings, (struct log_range){.name = keep(mappings, name),
                                                  .build_id = keep(mappings, build_id)});
}

static uint64_t name_key(uint32_t process, struct text path)
{
    struct text name = log_file_name(path);

    return hash64(name.data, name.size, process);
}

/* Lists of modules */

static void apply_element(struct log_mappings *mappings, const struct markup_element *element)
{
    const struct log_range *module = log_range_at(
        mappings, mappings->process, number_map_get(&mappings->module_by_id, element->module_id));

    if (element->kind == MARKUP_RESET) {
        mappings->process++;
    } else if (element->kind == MARKUP_MODULE) {
        number_map_put(&mappings->module_by_id, element->module_id,
                       add_module(mappings, element->fields[1], element->fields[3]));
    } else if (element->kind == MARKUP_MMAP && module) {
        struct log_range range = {element->address,     element->size,
                                  element->vaddr,       NUMBER_IS_VADDR,
                                  .name = module->name, .build_id = module->build_id};

        add_range(mappings, range);
    }
}

static void read_markup(struct log_mappings *mappings, struct text line)
{
    while ((line = text_skip(line, text_find(line, "{{{"))).size) {
        struct markup_element element;

        if (take_markup(&line, &element))
            apply_element(mappings, &element);
        else
            line = text_skip(line, 1);
    }
}

/* "Module NAME with build-id ID", or "Module NAME from PACKAGE, build-id=ID". */
static void read_systemd(struct log_mappings *mappings, struct text line)
{
    while (log_take_through(&line, "Module ")) {
        struct text entry = text_head(line, text_find(line, "Module "));
        struct text name = text_take_word(&entry);

        if (log_take_through(&entry, " build-id") &&
            (text_take_prefix(&entry, " ") || text_take_prefix(&entry, "="))) {
            number_map_put(&mappings->module_by_name, name_key(mappings->process, name),
                           add_module(mappings, name, log_take_hex_digits(&entry)));
        }
    }
}

/* "0xSTART-0xLIMIT NAME", and below it "  [BUILD_ID]" and "  PATH". */
static void read_table_line(struct log_mappings *mappings, struct text line)
{
    struct log_range range = {.number_kinds = NUMBER_FROM_FIRST_PAGE};
    struct log_range *module = last_range(mappings);
    struct text rest = text_trim(line);
    uint64_t limit;

    if (log_take_0x(&rest, &range.start) && text_take_prefix(&rest, "-") &&
        log_take_0x(&rest, &limit) && limit > range.start) {
        range.size = limit - range.start;
        range.name = keep(mappings, text_trim(rest));
        add_range(mappings, range);
    } else if (log_is_indented(line) && module) {
        if (!module->build_id.size && text_take_prefix(&rest, "["))
            module->build_id = keep(mappings, log_take_hex_digits(&rest));
        else if (text_starts_with(rest, "/") && !text_starts_with(module->name, "/"))
            module->name = keep(mappings, rest);
    } else {
        mappings->inside_table = false;
    }
}

static void read_eu_stack(struct log_mappings *mappings, struct text line)
{
    struct text rest = line;
    uint64_t pid;

    if (text_take_prefix(&rest, "PID ") && text_take_decimal(&rest, &pid) &&
        text_take_prefix(&rest, " - ")) {
        bool starts_table = text_ends_with(text_trim(rest), " module memory map");

        if (starts_table || pid != mappings->table_pid)
            mappings->process++;
        mappings->table_pid = pid;
        mappings->inside_table = starts_table;
    } else if (mappings->inside_table) {
        read_table_line(mappings, line);
    }
}

/* Lists of mappings. Each reader returns true when the line is one of its kind. */

static bool add_mapping(struct log_mappings *mappings, struct log_range range, struct text path,
                        bool is_code)
{
    struct log_range *last = last_range(mappings);

    path = text_trim(path);
    if (!text_starts_with(path, "/") || text_starts_with(path, "//"))
        return true;

    /* Code that was mapped in pieces has no size to go by. */
    range.size_is_known = true;
    if (is_code && last && last->start + last->size == range.start &&
        last->number + last->size == range.number && text_equal(last->name, path))
        last->size_is_known = range.size_is_known = false;

    uint64_t key = name_key(mappings->process, path);

    range.older_of_name = (uint32_t)number_map_get(&mappings->code_by_name, key);
    range.name = keep(mappings, path);
    add_range(mappings, range);
    if (is_code)
        number_map_put(&mappings->code_by_name, key, mappings->ranges.count);
    return true;
}

/*
 * info proc mappings: "0xSTART 0xLIMIT 0xSIZE 0xOFFSET [PERMS] PATH"
 * info sharedlibrary: "0xSTART 0xLIMIT Yes [(*)] PATH", for .text or, since gdb 17, for all of it
 */
static bool read_gdb(struct log_mappings *mappings, struct text line)
{
    struct log_range range = {.number_kinds = NUMBER_IS_FILE_OFFSET};
    uint64_t limit;

    if (!log_take_0x_word(&line, &range.start) || !log_take_0x_word(&line, &limit) ||
        limit <= range.start)
        return false;

    struct text path = text_skip(line, text_find(line, "/"));

    if (log_take_0x_word(&line, &range.size)) {
        bool is_code = text_contains(log_up_to(line, path), "xp");

        if (range.size != limit - range.start || !log_take_0x_word(&line, &range.number))
            return false;
        return (!is_code && text_contains(log_up_to(line, path), "-p")) ||
               add_mapping(mappings, range, path, is_code);
    }

    struct text is_read = text_take_word(&line);

    range.size = limit - range.start;
    range.number_kinds = NUMBER_FROM_TEXT | NUMBER_FROM_FIRST_PAGE;
    return (text_is(is_read, "Yes") || text_is(is_read, "No")) &&
           add_mapping(mappings, range, path, false);
}

/* A line of /proc/PID/maps, after any prefix. Only code is of use. */
static bool read_maps(struct log_mappings *mappings, struct text line)
{
    size_t at = MIN_OF(text_find(line, " r-xp "), text_find(line, " rwxp "));
    struct mapping mapping;

    if (at == line.size)
        return false;
    while (at > 0 && !log_is_space(line.data[at - 1]))
        at--;

    return mapping_parse(text_skip(line, at), &mapping) &&
           add_mapping(mappings,
                       (struct log_range){mapping.start, mapping.limit - mapping.start,
                                          mapping.offset, NUMBER_IS_FILE_OFFSET},
                       mapping.name, true);
}

/* "PERF_RECORD_MMAP2 7/7: [0xSTART(0xSIZE) @ 0xOFFSET ...]: r-xp PATH" */
static bool read_perf(struct log_mappings *mappings, struct text line)
{
    struct log_range range = {.number_kinds = NUMBER_IS_FILE_OFFSET};

    return log_take_through(&line, "PERF_RECORD_MMAP") && log_take_through(&line, ": [") &&
           text_take_hex(&line, &range.start) && text_take_prefix(&line, "(") &&
           text_take_hex(&line, &range.size) && text_take_prefix(&line, ") @ ") &&
           text_take_hex(&line, &range.number) && log_take_through(&line, "xp ") &&
           add_mapping(mappings, range, line, true);
}

/* "Address mapping: START-LIMIT PATH" */
static bool read_envoy(struct log_mappings *mappings, struct text line)
{
    struct log_range range = {.number_kinds = NUMBER_FROM_MAPPING};
    uint64_t limit;

    if (!log_take_through(&line, "Address mapping: ") || !text_take_hex(&line, &range.start) ||
        !text_take_prefix(&line, "-") || !text_take_hex(&line, &limit) || limit <= range.start)
        return false;

    range.size = limit - range.start;
    return add_mapping(mappings, range, line, false);
}

/* coredumpctl names the executable before the message that starts a process, so that stays. */
static void start_process(struct log_mappings *mappings, struct text line)
{
    struct text path = text_trim(line);

    mappings->process++;
    if (text_take_prefix(&path, "Executable: "))
        mappings->executable = keep(mappings, path);
    else if (log_take_through(&path, "Starting program: "))
        mappings->executable = keep(mappings, text_take_word(&path));
    else if (!text_contains(line, " dumped core."))
        mappings->executable = (struct text){0};
}

bool log_mappings_read_line(struct log_mappings *mappings, struct text line, unsigned keywords)
{
    if (keywords & KEYWORD_NEW_PROCESS)
        start_process(mappings, line);
    if (keywords & KEYWORD_MODULES || mappings->inside_table)
        read_eu_stack(mappings, line);
    if (mappings->inside_table || (keywords & KEYWORD_HEX && read_gdb(mappings, line)))
        return true;
    if (!(keywords & KEYWORD_MODULES))
        return false;

    read_markup(mappings, line);
    read_systemd(mappings, line);
    return read_perf(mappings, line) || read_maps(mappings, line) || read_envoy(mappings, line);
}

const struct log_range *log_code_named(const struct log_mappings *mappings, uint32_t process,
                                       struct text path)
{
    return log_range_at(mappings, process,
                        number_map_get(&mappings->code_by_name, name_key(process, path)));
}

void log_mappings_name(const struct log_mappings *mappings, struct log_frame *frame)
{
    if (!frame->object.size || !(frame->form->traits & FORM_LISTS_MODULES))
        return;

    const struct log_range *module = log_range_at(
        mappings, mappings->process,
        number_map_get(&mappings->module_by_name, name_key(mappings->process, frame->object)));

    if (module)
        frame->build_id = module->build_id;
    if (text_equal(frame->object, log_file_name(mappings->executable)))
        frame->object = mappings->executable;
}
