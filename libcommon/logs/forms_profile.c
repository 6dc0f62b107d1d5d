/* The forms of profilers and tracers, and addresses that stand alone. */
#include <ctype.h>
#include <limits.h>

#include "base/memory.h"
#include "kernel/query.h"
#include "logs/parsers.h"

/* perf right-aligns a number in 16 columns: after a TAB in a chain, or else a space or two. */
#define FIRST_COLUMN_OF_CHAIN 20
#define FIRST_KERNEL_ADDRESS (UINT64_C(1) << 63)
#define LOWEST_ADDRESS 0x10000
#define LOWEST_LIBRARY 0x10000000
#define LONGEST_COUNT 24

/* perf */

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

/* Where " (/path)", " ([name])" or " (inlined)" starts. */
static size_t find_perf_object(struct text line)
{
    if (text_ends_with(line, " (inlined)"))
        return line.size - strlen(" (inlined)");

    for (size_t at = line.size - 1; at > 1; at--) {
        if (line.data[at - 1] == '(' && line.data[at - 2] == ' ' &&
            (line.data[at] == '/' || line.data[at] == '['))
            return at - 2;
    }
    return line.size;
}

static void set_perf_kernel(struct text object, struct log_frame *frame)
{
    frame->is_kernel = true;
    frame->address = frame->number;
    frame->has_source = kernel_name_is_generated(frame->symbol);

    if (text_starts_with(object, "[kernel.") || text_is(object, "[unknown]"))
        return;
    if (text_take_prefix(&object, "["))
        log_drop_suffix(&object, "]");
    frame->object = object;
}

/* Old releases print file offsets in a call chain, and new ones addresses, in the same shape. */
static void set_perf_object(struct text object, bool in_chain, struct log_frame *frame)
{
    uint64_t offset;
    bool has_offset = split_offset(object, "+0x", &object, &offset);

    if (frame->number >= FIRST_KERNEL_ADDRESS || text_starts_with(object, "[kernel.")) {
        set_perf_kernel(object, frame);
        return;
    }

    bool has_file = object.data[0] == '/' && !text_starts_with(object, "//") &&
                    !text_starts_with(object, "/tmp/perf-");

    if (!has_file || !in_chain || frame->number > UINT32_MAX ||
        (has_offset && offset != frame->number))
        frame->address = frame->number;
    frame->number_kinds =
        frame->address ? NUMBER_IS_ADDRESS : NUMBER_IS_ADDRESS | NUMBER_IS_FILE_OFFSET;

    if (!has_file) {
        /* Generated code has nothing but its name. */
        frame->has_source = frame->symbol.size > 0;
        frame->number_kinds =
            frame->has_source || text_starts_with(object, "[vdso") ? 0 : NUMBER_IS_ADDRESS;
        return;
    }

    set_object(frame, object);
    frame->shares_number_kind = in_chain && !has_offset;

    if (has_offset)
        frame->number = offset;
    if (has_offset || (!frame->address && frame->number < LOWEST_LIBRARY &&
                       (frame->number < LOWEST_ADDRESS || log_names_library(frame->object))))
        frame->number_kinds = NUMBER_IS_FILE_OFFSET;
}

/* "\t  11b4 outer+0x44 (/path[+0x11b4])" in a call chain, or a sample's line that ends so */
bool parse_perf(struct log_scanner *scanner, struct text *rest, struct log_frame *frame)
{
    struct text line = *rest;
    size_t open = text_ends_with(line, ")") ? find_perf_object(line) : line.size;

    if (open == line.size)
        return false;

    struct text object = text_skip(text_head(line, line.size - 1), open + 2);
    struct text words = text_head(line, open);
    size_t after_event = line.data[0] == '\t' ? words.size : log_find_last(words, ": ");
    bool is_sample = after_event < words.size;

    if (is_sample)
        words = text_skip(words, after_event + 1);
    if (!(is_sample || log_is_indented(line)) || !take_perf_number(&words, &frame->number))
        return false;

    bool in_chain =
        !is_sample && (line.data[0] == '\t' || words.data - line.data >= FIRST_COLUMN_OF_CHAIN);

    frame->text = text_skip(line, log_up_to(line, words).size);
    frame->style = STYLE_PERF;
    set_symbol(frame, text_trim(words));

    /* "exit: 1 file (/etc/x)" has the shape of a sample. */
    frame->may_be_prose = !in_chain && !frame->has_symbol_offset && frame->symbol.size;
    frame->needs_no_call = !in_chain;
    scanner->stack_is_open &= in_chain;
    if (!scanner->stack_is_open || !(scanner->last.form->traits & FORM_SAMPLED))
        frame->pc_kind = PC_EXACT;

    if (text_is(object, "inlined")) {
        frame->is_inlined = frame->has_source = true;
        frame->number_kinds = 0;
        frame->address = frame->number;
        frame->is_kernel = frame->number >= FIRST_KERNEL_ADDRESS;
    } else {
        set_perf_object(object, in_chain, frame);
    }
    return take_all(rest);
}

/* bpftrace and bcc */

static bool is_word_character(char character)
{
    return isalnum((unsigned char)character) || character == '_' || character == '/';
}

static bool is_symbol_like(struct text name)
{
    if (text_contains(name, "::") || (text_ends_with(name, ")") && !text_contains(name, " (")))
        return !text_contains(name, "=") || text_contains(name, "operator");

    for (size_t i = 0; i < name.size; i++) {
        if (!is_word_character(name.data[i]) && !strchr(".$@(*)", name.data[i]))
            return false;
    }
    return name.size && (isalpha((unsigned char)name.data[0]) || name.data[0] == '_') &&
           !text_contains(name, ".so");
}

static bool ends_with_offset(struct text line)
{
    struct log_frame frame = {0};

    set_symbol(&frame, text_trim(line));
    return frame.has_symbol_offset && log_is_indented(line);
}

static bool is_in_bpf_stack(const struct log_scanner *scanner)
{
    return scanner->list == LIST_BPF_MAP ||
           (scanner->is_indented &&
            (ends_with_offset(scanner->above) || ends_with_offset(scanner->below)));
}

/* The first of a stack is exact. Below a line that is no frame, either may come. */
static void set_list_position(const struct log_scanner *scanner, struct log_frame *frame)
{
    frame->pc_kind = scanner->follows_entry ? PC_RETURN : PC_EXACT;
    frame->may_be_exact = !scanner->above_had_frame;
}

/* "    [ADDRESS] NAME+28", or "NAME+0x1c [OBJECT]" */
bool parse_bpf(struct log_scanner *scanner, struct text *rest, struct log_frame *frame)
{
    struct text words = log_skip_spaces(*rest);
    struct text after_address = words;

    if (!log_is_indented(*rest))
        return false;

    frame->text = words;
    if (text_take_hex(&after_address, &frame->address) && log_is_indented(after_address) &&
        frame->address >= LOWEST_ADDRESS)
        words = log_skip_spaces(after_address);
    else
        frame->address = 0;

    /* Some of bcc's tools print Python's bytes. */
    if (text_take_prefix(&words, "b'"))
        log_drop_suffix(&words, "'");

    size_t open = text_ends_with(words, "]") ? log_find_last(words, " [") : words.size;

    if (open < words.size)
        frame->object = text_skip(text_head(words, words.size - 1), open + 2);
    set_symbol(frame, text_head(words, open));

    bool is_nameless = frame->address && frame->object.size && text_starts_with(words, "[unknown]");

    if (!is_nameless && (!frame->has_symbol_offset || !is_symbol_like(frame->symbol)))
        return false;

    frame->is_kernel = text_is(frame->object, "kernel") || frame->address >= FIRST_KERNEL_ADDRESS;
    if (text_is(frame->object, "kernel") || text_is(frame->object, "unknown"))
        frame->object = (struct text){0};

    frame->is_inlined = text_is(frame->object, "inlined");
    frame->has_source = frame->is_inlined || kernel_name_is_generated(frame->symbol);
    frame->number_kinds = frame->is_inlined ? 0
                          : is_nameless     ? NUMBER_IS_ADDRESS
                                            : NUMBER_FROM_SYMBOL;
    frame->may_be_prose = open == words.size && !frame->address && !is_in_bpf_stack(scanner);
    set_list_position(scanner, frame);
    return take_all(rest);
}

/* Addresses alone */

static bool take_whole_number(const struct log_scanner *scanner, struct text *rest,
                              struct log_frame *frame)
{
    char before = (char)(scanner->at ? rest->data[-1] : ' ');

    frame->style = STYLE_BRACKETS;
    return !is_word_character(before) && before != '+' && before != '-' &&
           log_take_0x(rest, &frame->number) && !(rest->size && is_word_character(rest->data[0]));
}

/* jemalloc, gperftools and Go: "@ 0x55e8... 0x55e8..." */
bool parse_heap_profile(struct log_scanner *scanner, struct text *rest, struct log_frame *frame)
{
    struct text gap = gap_before(scanner);
    bool is_first = text_is(gap, "@ ") || text_ends_with(gap, " @ ");

    if (!(is_first || (scanner->lists_addresses && text_is(gap, " "))) ||
        !take_whole_number(scanner, rest, frame) || (is_first && !text_starts_with(*rest, " 0x")))
        return false;

    scanner->stack_is_open = !is_first;
    scanner->lists_addresses = true;
    frame->address = frame->number;
    return frame->address >= LOWEST_ADDRESS;
}

/* After "Backtrace:" or "at:", Seastar prints the program's own frames as vaddrs, with no file. */
bool parse_backtrace_list(struct log_scanner *scanner, struct text *rest, struct log_frame *frame)
{
    struct text gap = text_trim(gap_before(scanner));
    bool goes_on =
        gap.size == 0 && scanner->frame_end && scanner->last.form->traits & FORM_DECREMENTS_ALL;
    bool is_listed =
        scanner->list == LIST_BACKTRACE &&
        (gap.size == 0 || text_ends_with(gap, "Backtrace:") || text_ends_with(gap, "]:"));
    bool follows_at = text_ends_with(gap, " at:");

    if (!(goes_on || is_listed || follows_at) || !take_whole_number(scanner, rest, frame) ||
        (rest->size && !log_is_indented(*rest)) || (follows_at && !text_starts_with(*rest, " 0x")))
        return false;

    if (follows_at || text_ends_with(gap, "Backtrace:"))
        scanner->stack_is_open = false;
    if (!rest->size && !scanner->frame_end)
        frame->style = STYLE_APPEND;
    frame->number_kinds |= NUMBER_IS_VADDR;
    return true;
}

/* "main;0x11b4;0x1139 25": frames from the root, and a count. */
static bool is_folded(struct text line)
{
    struct text end = text_skip(line, line.size - MIN_OF(line.size, LONGEST_COUNT));
    uint64_t count;

    return text_parse_decimal(text_skip(end, log_find_last(end, " ") + 1), &count);
}

static void set_folded(struct text before, struct text after, struct text line,
                       struct log_frame *frame)
{
    uint64_t count;
    bool is_caller = text_starts_with(after, ";") && is_folded(line);
    bool is_leaf = text_starts_with(after, " ") && text_parse_decimal(text_skip(after, 1), &count);

    if (!(is_caller || is_leaf) || (before.size && !text_ends_with(before, ";")))
        return;

    frame->style = STYLE_FOLDED;

    /* In bcc's stacks a "-" comes between the last user frame and the kernel's. */
    if (is_caller && !text_starts_with(after, ";-;"))
        frame->pc_kind = PC_RETURN;
}

bool parse_bare(struct log_scanner *scanner, struct text *rest, struct log_frame *frame)
{
    struct text before = text_skip(line_before(scanner), scanner->indentation);

    if (!take_whole_number(scanner, rest, frame))
        return false;

    frame->number_kinds |= NUMBER_IS_VADDR;
    frame->is_bare = frame->may_be_prose = frame->needs_no_call = true;

    if (before.size == 0 && rest->size == 0) {
        frame->style = STYLE_NAMES;
        frame->may_be_prose = frame->needs_no_call = !is_in_bpf_stack(scanner);
        frame->is_kernel = !frame->may_be_prose && frame->number >= FIRST_KERNEL_ADDRESS;
        frame->address = frame->is_kernel ? frame->number : 0;
        set_list_position(scanner, frame);
    } else {
        set_folded(before, *rest, scanner->line, frame);
    }

    if (scanner->return_addresses && frame->pc_kind == PC_EXACT) {
        frame->pc_kind = PC_RETURN;
        frame->needs_no_call = true;
    }

    frame->may_be_data = frame->needs_no_call || frame->pc_kind == PC_EXACT;

    /* Go's arguments are no places. */
    return (scanner->wants_bare || !frame->may_be_prose) &&
           !(text_ends_with(scanner->line, ")") &&
             (scanner->list == LIST_GOROUTINE ||
              text_contains(text_head(scanner->below, PATH_MAX), ".go:")));
}
