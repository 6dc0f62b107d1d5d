/* The forms whose frames are numbered: "#3 ...". */
#include <ctype.h>
#include <limits.h>

#include "logs/parsers.h"

#define FULL_ADDRESS_DIGITS 16
#define FEWEST_ADDRESS_DIGITS 8

/* One frame is no longer than this, so a line of many is not read over and over. */
#define LONGEST_FRAME 8192

static bool take_depth(struct log_scanner *scanner, struct text *rest, struct log_frame *frame)
{
    if (!text_take_prefix(rest, "#") || !text_take_decimal(rest, &frame->depth))
        return false;

    text_take_prefix(rest, ":");
    if (!log_is_indented(*rest))
        return false;

    *rest = text_head(log_skip_spaces(*rest), LONGEST_FRAME);
    scanner->is_numbered = frame->has_depth = true;
    scanner->depth = frame->depth;
    return true;
}

/* "#3 0x55e8...". Returns how many digits the address has, or 0. */
static size_t take_address(struct log_scanner *scanner, struct text *rest, struct log_frame *frame)
{
    if (!take_depth(scanner, rest, frame))
        return 0;

    size_t size = rest->size;

    if (!log_take_0x_word(rest, &frame->address))
        return 0;

    return size - rest->size - strlen("0x");
}

/* Android: "#01 pc VADDR  PATH (offset 0x1000) (symbol+12) (BuildId: ...)" */
bool parse_tombstone(struct log_scanner *scanner, struct text *rest, struct log_frame *frame)
{
    struct text note;

    if (!take_depth(scanner, rest, frame) || !text_take_prefix(rest, "pc ") ||
        !text_take_hex(rest, &frame->number) || !log_is_indented(*rest))
        return false;

    frame->number_kinds = NUMBER_IS_VADDR;
    frame->object = text_take_word(rest);
    frame->may_be_prose = !text_starts_with(frame->object, "/");

    for (struct text more = *rest; text_take_prefix(&more, " "); *rest = more) {
        take_build_id(rest, frame);
        if (frame->build_id.size || !take_parenthesized(&more, &note))
            break;

        if (text_is(note, "deleted"))
            frame->is_deleted = true;
        else if (!text_take_prefix(&note, "offset "))
            set_symbol(frame, note);
        else if (text_contains(frame->object, ".apk"))
            text_parse_hex(note, &frame->archive_offset);
    }

    /* Versions differ on whether the offset is that of the adjusted pc. */
    frame->has_symbol_offset = false;
    return frame->object.size > 0;
}

/* "#1  0x55e8... symbol (NAME + 0x11b4)" */
bool parse_systemd(struct log_scanner *scanner, struct text *rest, struct log_frame *frame)
{
    struct text place;
    struct text object;

    if (!take_address(scanner, rest, frame))
        return false;

    struct text symbol = text_take_word(rest);

    if (!text_take_prefix(rest, " ") || !take_parenthesized(rest, &place) ||
        !split_offset(place, " + 0x", &object, &frame->number))
        return false;

    set_symbol(frame, symbol);
    if (!text_is(object, "n/a")) {
        set_object(frame, object);
        frame->number_kinds = NUMBER_FROM_FIRST_PAGE;
    }
    return true;
}

/* "frame #1: NAME + 0x1c (0x7f... in PATH)". With no name, it counts from the object. */
bool parse_pytorch(struct log_scanner *scanner, struct text *rest, struct log_frame *frame)
{
    struct text inside;
    struct text name;

    if (!text_ends_with(line_before(scanner), "frame ") || !take_depth(scanner, rest, frame))
        return false;

    struct text place = text_head(*rest, text_find(*rest, " (0x"));

    *rest = text_skip(*rest, place.size + 1);
    if (!take_parenthesized(rest, &inside) || !log_take_0x(&inside, &frame->address) ||
        !text_take_prefix(&inside, " in ") || !split_offset(place, " + ", &name, &frame->number))
        return false;

    set_symbol(frame, place);
    set_object(frame, inside);
    frame->number_kinds =
        frame->symbol.size ? NUMBER_FROM_SYMBOL : NUMBER_IS_VADDR | NUMBER_FROM_FIRST_PAGE;
    return true;
}

/* " 1# 0x000055E8... in PATH". Since 1.86 the number may count from the object. */
bool parse_boost(struct log_scanner *scanner, struct text *rest, struct log_frame *frame)
{
    size_t start = scanner->at;

    while (start > scanner->frame_end && isdigit((unsigned char)scanner->line.data[start - 1]))
        start--;

    if (!text_parse_decimal(text_skip(line_before(scanner), start), &frame->depth) ||
        !text_take_prefix(rest, "# ") || !log_take_0x(rest, &frame->number) ||
        !(rest->size == 0 || text_take_prefix(rest, " in ")))
        return false;

    frame->text = text_skip(scanner->line, start);
    frame->has_depth = true;
    set_object(frame, *rest);

    if (frame->number <= UINT32_MAX && frame->object.size)
        frame->number_kinds |= NUMBER_FROM_FIRST_PAGE;
    else
        frame->address = frame->number;
    return take_all(rest);
}

/* "#1: NAME [0x55e8...]", or "#1: [0x55e8...]" */
bool parse_envoy(struct log_scanner *scanner, struct text *rest, struct log_frame *frame)
{
    /* PyTorch's "frame #1: python() [0x4fd907]" is a line of backtrace_symbols. */
    if (text_ends_with(line_before(scanner), "frame ") || !take_depth(scanner, rest, frame))
        return false;

    struct text name = text_head(*rest, text_find(*rest, "[0x"));

    /* A program may number the lines of backtrace_symbols. */
    if ((name.size && !text_ends_with(name, " ")) || text_contains(name, "+0x") ||
        text_contains(name, "/") || text_starts_with(name, "0x"))
        return false;

    *rest = text_skip(*rest, name.size);
    set_symbol(frame, text_trim(name));
    return take_bracketed_address(rest, &frame->address);
}

/* "[in] [NAME] (PATH+0xVADDR) [(BuildId: ...)]" */
static bool take_module_place(struct text *rest, struct log_frame *frame)
{
    size_t plus = text_find(*rest, "+0x");
    struct text words = text_head(*rest, plus);

    if (plus == rest->size)
        return false;

    log_drop_suffix(&words, " (deleted)");
    words = text_head(words, log_find_last(words, " ("));
    *rest = text_skip(*rest, words.size + 1);
    if (!take_object_and_vaddr(rest, frame))
        return false;

    words = text_trim(words);
    text_take_prefix(&words, "in ");
    frame->has_source = ends_with_source_line(words);

    /* A source file with no line may follow the name. */
    if (!frame->has_source && (!text_contains(words, " ") || text_ends_with(words, ")")))
        set_symbol(frame, words);
    return true;
}

/* LLVM's crash handler has the sanitizers' shape, but pads its addresses, and takes nothing off. */
bool parse_llvm(struct log_scanner *scanner, struct text *rest, struct log_frame *frame)
{
    if (take_address(scanner, rest, frame) != FULL_ADDRESS_DIGITS ||
        text_starts_with(*rest, " in "))
        return false;

    frame->may_be_exact = frame->depth == 0;
    if (!ends_with_source_line(*rest))
        return take_module_place(rest, frame);

    frame->has_source = true;
    frame->number_kinds = 0;
    return take_all(rest);
}

bool parse_sanitizer(struct log_scanner *scanner, struct text *rest, struct log_frame *frame)
{
    return take_address(scanner, rest, frame) && take_module_place(rest, frame);
}

/* " in NAME (ARGUMENTS) [at FILE:LINE | from PATH]". A narrow terminal puts the last below. */
static bool take_gdb_place(const struct log_scanner *scanner, struct text *rest,
                           struct log_frame *frame)
{
    if (!text_take_prefix(rest, " in "))
        return false;

    struct text words = *rest;
    struct text below = text_trim(scanner->below);
    size_t from = log_find_last(words, ") from ");

    if (from < words.size) {
        set_object(frame, text_skip(words, from + strlen(") from ")));
        words = text_head(words, from + 1);
    } else if (log_is_indented(scanner->below) && text_take_prefix(&below, "from ")) {
        set_object(frame, below);
    }
    text_take_prefix(&frame->object, "target:");

    /* Only debug information gives arguments. */
    if (log_drop_suffix(&words, " ()") && !text_starts_with(below, "at ")) {
        set_symbol(frame, words);
    } else {
        frame->has_source = frame->may_be_exact = true;
        frame->number_kinds = 0;
    }
    return take_all(rest);
}

/* "#1  0x55e8... in ..." */
bool parse_gdb(struct log_scanner *scanner, struct text *rest, struct log_frame *frame)
{
    return take_address(scanner, rest, frame) && take_gdb_place(scanner, rest, frame);
}

/* "0x000055e8... in ...", where the program has stopped */
bool parse_gdb_stop(struct log_scanner *scanner, struct text *rest, struct log_frame *frame)
{
    frame->needs_no_call = true;
    return log_take_0x(rest, &frame->address) && text_contains(*rest, " (") &&
           take_gdb_place(scanner, rest, frame);
}

/* "#1  0x55e8... - 1 symbol - PATH", where all after the address is optional */
bool parse_eu_stack(struct log_scanner *scanner, struct text *rest, struct log_frame *frame)
{
    size_t digits = take_address(scanner, rest, frame);
    struct text words = text_trim(*rest);

    if (!digits)
        return false;

    /* Another form follows, and this address is no bare one. */
    if (text_contains(text_head(words, PATH_MAX), "+0x")) {
        scanner->at = (size_t)(rest->data - scanner->line.data) - 1;
        return false;
    }

    if (text_is(words, "- 1") || text_starts_with(words, "- 1 "))
        words = text_trim(text_skip(words, 3));
    else if (frame->depth == 0)
        frame->pc_kind = PC_EXACT;

    size_t dash = text_find(words, "- /");

    if (dash < words.size)
        set_object(frame, text_skip(words, dash + 2));
    set_symbol(frame, text_trim(text_head(words, dash)));

    frame->may_be_prose = digits < FEWEST_ADDRESS_DIGITS;
    return take_all(rest);
}

/* "    [BUILD_ID]@0x400000+0x11b4", which -b adds below a frame */
bool parse_eu_stack_id(struct log_scanner *scanner, struct text *rest, struct log_frame *frame)
{
    uint64_t start;

    *rest = log_skip_spaces(*rest);
    if (!text_take_prefix(rest, "["))
        return false;

    frame->number_kinds = NUMBER_FROM_FIRST_PAGE;
    frame->build_id = log_take_hex_digits(rest);

    if (!frame->build_id.size || !text_take_prefix(rest, "]@") || !text_take_hex(rest, &start) ||
        !text_take_prefix(rest, "+") || !text_parse_hex(*rest, &frame->number))
        return false;

    frame->address = start + frame->number;
    if (frame->address + 1 == scanner->last.address) {
        frame->pc_kind = PC_DECREMENTED;
        frame->may_be_exact = true;
    }
    return take_all(rest);
}
