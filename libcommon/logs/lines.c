#include "logs/lines.h"

#include "logs/words.h"

/* perf right-aligns a number in 16 columns, after a TAB in a call chain and a space or two outside.
 */
#define FIRST_COLUMN_OF_CHAIN 20
#define FIRST_KERNEL_ADDRESS (UINT64_C(1) << 63)

/* Takes "HEX " without a 0x. */
static bool take_perf_number(struct text *text, uint64_t *number)
{
    struct text rest = log_skip_spaces(*text);

    if (text_starts_with(rest, "0x") || !text_take_hex(&rest, number) ||
        (rest.size && rest.data[0] != ' '))
        return false;

    *text = rest;
    return true;
}

static void set_perf_symbol(struct text words, struct log_frame *frame)
{
    size_t plus = log_find_last(words, "+0x");

    frame->has_symbol_offset = text_parse_hex(text_skip(words, plus + 1), &frame->symbol_offset);
    frame->symbol = frame->has_symbol_offset ? text_head(words, plus) : words;
    if (text_is(words, "[unknown]") || words.size == 0)
        frame->symbol = (struct text){0};
}

bool log_parse_perf(struct text line, struct log_frame *frame)
{
    if (!text_ends_with(line, ")"))
        return false;

    size_t open = log_find_last(line, " (/");

    if (open == line.size)
        open = log_find_last(line, " ([");
    if (open == line.size)
        return false;

    struct text object = text_skip(text_head(line, line.size - 1), open + 2);
    struct text words = text_head(line, open);
    size_t after_event = line.data[0] == '\t' ? words.size : log_find_last(words, ": ");
    bool is_sample = after_event < words.size;

    if (is_sample)
        words = text_skip(words, after_event + 1);
    if (text_find(object, "+0x") < object.size || !(is_sample || log_is_indented(line)) ||
        !take_perf_number(&words, &frame->number))
        return false;

    bool in_chain =
        !is_sample && (line.data[0] == '\t' || words.data - line.data >= FIRST_COLUMN_OF_CHAIN);
    bool has_file = object.data[0] == '/' && !text_starts_with(object, "//") &&
                    !text_starts_with(object, "/tmp/perf-") && frame->number < FIRST_KERNEL_ADDRESS;

    frame->form = LOG_PERF;
    frame->text = text_skip(line, (size_t)(words.data - line.data));
    frame->doubtful = !has_file || !in_chain;
    set_perf_symbol(text_trim(words), frame);

    if (in_chain && frame->number < FIRST_KERNEL_ADDRESS)
        frame->is_return = RETURN_UNLESS_TOP;
    if (has_file)
        frame->object = object;

    if (has_file && in_chain)
        frame->origin = FROM_FILE_START;
    else
        frame->address = frame->number;
    if (has_file && !in_chain && frame->has_symbol_offset)
        frame->origin = FROM_SYMBOL;
    return true;
}

bool log_is_perf_inlined(struct text line)
{
    uint64_t number;

    return text_ends_with(line, " (inlined)") && log_is_indented(line) &&
           take_perf_number(&line, &number);
}

bool log_parse_kernel(struct text line, struct log_frame *frame)
{
    struct text rest = line;
    uint64_t start;

    if (!log_take_through(&rest, " ip") ||
        !(text_take_prefix(&rest, " ") || text_take_prefix(&rest, ":")) ||
        !text_take_hex(&rest, &frame->address) || !text_take_prefix(&rest, " sp") ||
        !log_take_through(&rest, " in "))
        return false;

    /* Since 6.10 the file offset comes first. */
    frame->object = text_take_field(&rest, '[');
    if (!frame->object.size || !text_take_hex(&rest, &frame->number))
        return false;

    start = frame->number;
    frame->origin = text_take_prefix(&rest, ",") ? FROM_FILE_START : FROM_MAPPING;

    if ((frame->origin == FROM_FILE_START && !text_take_hex(&rest, &start)) ||
        !text_take_prefix(&rest, "+") || !text_take_hex(&rest, &frame->mapping_size) ||
        !text_take_prefix(&rest, "]") || frame->address - start >= frame->mapping_size)
        return false;

    if (frame->origin == FROM_MAPPING)
        frame->number = frame->address - start;

    /* A breakpoint is reported after its instruction, and a fault at it. */
    frame->is_return = text_find(line, " trap int3 ") < line.size ? RETURN_ALWAYS : RETURN_NEVER;
    frame->form = LOG_KERNEL;
    frame->text = line;
    return true;
}

bool log_parse_eu_stack_id(struct text line, struct log_frame *frame)
{
    struct text rest = text_trim(line);
    uint64_t start;

    if (!text_take_prefix(&rest, "["))
        return false;

    frame->form = LOG_EU_STACK_ID;
    frame->text = line;
    frame->origin = FROM_FIRST_PAGE;
    frame->build_id = log_take_hex_digits(&rest);

    if (!frame->build_id.size || !text_take_prefix(&rest, "]@") || !text_take_hex(&rest, &start) ||
        !text_take_prefix(&rest, "+") || !text_parse_hex(rest, &frame->number))
        return false;

    frame->address = start + frame->number;
    return true;
}
