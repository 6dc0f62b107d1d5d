/* The forms of crash handlers and checkers that have no "#3" before a frame. */
#include <ctype.h>
#include <limits.h>

#include "base/memory.h"
#include "logs/parsers.h"

#define LONGEST_TITLE 256

/* glibc: "PATH(SYMBOL+0x1c) [0x55e8...]", "PATH(+0xVADDR) [...]", "PATH() [...]", "PATH[...]" */

static bool is_path_character(char character)
{
    return (unsigned char)character > ' ' && !strchr("\"'`()[]<>{}|,;:=\\", character);
}

static struct text word_before(const struct log_scanner *scanner)
{
    struct text before = line_before(scanner);
    size_t start = before.size;

    while (start > scanner->frame_end && before.size - start < PATH_MAX &&
           is_path_character(before.data[start - 1]))
        start--;

    /* It may start with the tail of a "\n". */
    if (start > 0 && start < before.size && before.data[start - 1] == '\\')
        start++;
    return text_skip(before, start);
}

static bool is_path(struct text word)
{
    return text_starts_with(word, "/") || text_starts_with(word, "./") ||
           text_starts_with(word, "../");
}

/* glibc names the main program by argv[0], which may have spaces, or be overwritten by a title. */
static void set_program(const struct log_scanner *scanner, struct log_frame *frame)
{
    struct text before = gap_before(scanner);
    struct text word = word_before(scanner);
    struct text lead = log_up_to(before, word);

    frame->text = frame->object = word;
    if (lead.size == 0 || (is_path(word) && !text_ends_with(lead, ":")))
        return;

    if (is_path(before) && before.size < PATH_MAX && !text_contains(before, ":"))
        frame->text = frame->object = before;

    /* A journal's prefix is no part of it. */
    lead = text_skip(lead, lead.size - MIN_OF(lead.size, LONGEST_TITLE));
    log_take_through(&lead, "]: ");
    if (!log_names_library(word) && text_trim(lead).size)
        frame->title = text_trim(lead);
}

bool parse_glibc(struct log_scanner *scanner, struct text *rest, struct log_frame *frame)
{
    bool has_place = rest->data[0] == '(';
    struct text place = {0};
    struct text symbol = {0};

    if (has_place && !take_parenthesized(rest, &place))
        return false;
    if (place.size && !split_offset(place, "+0x", &symbol, &frame->number)) {
        symbol = place;
        if (!log_drop_suffix(&symbol, "+0"))
            return false;
    }
    if (!take_bracketed_address(rest, &frame->address) && !place.size)
        return false;

    set_program(scanner, frame);
    if (!frame->object.size && !(frame->title.size && has_place && frame->address))
        return false;

    frame->number_kinds = symbol.size  ? NUMBER_FROM_SYMBOL
                          : place.size ? NUMBER_IS_VADDR
                                       : NUMBER_IS_ADDRESS;
    frame->may_be_prose = !(has_place && frame->address) && !text_contains(frame->object, "/");

    if (symbol.size) {
        frame->symbol = symbol;
        frame->has_symbol_offset = true;
        frame->symbol_offset = frame->number;
    }
    return true;
}

/* A sanitizer's "(PATH+0xVADDR) (BuildId: ...)", with no address before it */
bool parse_sanitizer_place(struct log_scanner *scanner, struct text *rest, struct log_frame *frame)
{
    struct text before = line_before(scanner);

    if ((before.size && !log_is_space(before.data[before.size - 1])) ||
        !take_object_and_vaddr(rest, frame))
        return false;

    frame->has_depth = scanner->is_numbered;
    frame->depth = scanner->is_numbered ? scanner->depth : 0;

    frame->may_be_data = !scanner->is_numbered;

    /* ThreadSanitizer gives the module after a source line as well. */
    frame->has_source = scanner->is_numbered && ends_with_source_line(text_trim(before));
    return scanner->is_numbered || frame->build_id.size || frame->object.data[0] == '/';
}

/* Seastar and others: "/path/lib.so+0xVADDR" */
bool parse_path_offset(struct log_scanner *scanner, struct text *rest, struct log_frame *frame)
{
    if (!text_take_prefix(rest, "+") || !log_take_0x(rest, &frame->number) ||
        (rest->size && !log_is_indented(*rest) && rest->data[0] != ','))
        return false;

    frame->text = frame->object = word_before(scanner);
    frame->number_kinds = NUMBER_IS_VADDR;
    take_build_id(rest, frame);

    if (text_trim(*rest).size)
        frame->style = STYLE_BRACKETS;
    return is_path(frame->object) || log_names_library(frame->object) || frame->build_id.size;
}

/* The kernel's "segfault at 8 ip 55e8... sp ... in app[11b4,55e8...+1000]", and its traps. */
bool parse_segfault(struct log_scanner *scanner, struct text *rest, struct log_frame *frame)
{
    bool has_registers = false;
    uint64_t start;

    while (!has_registers && log_take_through(rest, " ip"))
        has_registers = (text_take_prefix(rest, " ") || text_take_prefix(rest, ":")) &&
                        text_take_hex(rest, &frame->address) && text_take_prefix(rest, " sp");

    if (!has_registers || !log_take_through(rest, " in "))
        return false;

    /* Since 6.10 the file offset comes first. */
    set_object(frame, text_take_field(rest, '['));
    if (!frame->object.size || !text_take_hex(rest, &frame->number))
        return false;

    bool has_offset = text_take_prefix(rest, ",");

    start = frame->number;
    if ((has_offset && !text_take_hex(rest, &start)) || !text_take_prefix(rest, "+") ||
        !text_take_hex(rest, &frame->mapping_size) || !text_take_prefix(rest, "]") ||
        frame->address - start >= frame->mapping_size)
        return false;

    frame->number_kinds = has_offset ? NUMBER_IS_FILE_OFFSET : NUMBER_FROM_MAPPING;
    if (!has_offset)
        frame->number = frame->address - start;

    /* A breakpoint is reported after its instruction, and a fault at it. */
    frame->needs_no_call = true;
    if (text_contains(scanner->line, " trap int3 "))
        frame->pc_kind = PC_RETURN;
    return take_all(rest);
}

/* glog and Abseil: "[PC:] @     0x55e8... [FRAME_SIZE] NAME", and "(PATH+0x11b4)" for no name */
bool parse_glog(struct log_scanner *scanner, struct text *rest, struct log_frame *frame)
{
    struct text before = line_before(scanner);
    bool is_padded = text_starts_with(*rest, "@  ");
    struct text inside;
    struct text path;
    uint64_t size;

    *rest = text_skip(*rest, 1);
    if ((before.size && !text_ends_with(before, " ")) || !log_take_0x_word(rest, &frame->address))
        return false;

    struct text words = text_trim(*rest);
    struct text after_size = words;

    if (text_starts_with(words, "0x") || (!is_padded && text_trim(before).size))
        return false;
    if ((text_take_decimal(&after_size, &size) || text_take_prefix(&after_size, "(unknown)")) &&
        log_is_indented(after_size))
        words = text_trim(after_size);

    frame->may_be_prose = frame->address < LOG_PAGE;
    frame->has_source = ends_with_source_line(words);
    scanner->next_is_exact |= text_ends_with(before, "PC: ");
    if (scanner->next_is_exact)
        scanner->fault_address = 0;

    struct text place = words;

    if (take_parenthesized(&place, &inside) && split_offset(inside, "+0x", &path, &frame->number)) {
        /* That is the offset of the address that it looked up, which may be less one. */
        frame->number += (frame->address - frame->number) % LOG_PAGE == 1;
        frame->number_kinds = NUMBER_IS_VADDR | NUMBER_FROM_FIRST_PAGE;
        set_object(frame, path);
    } else if (!frame->has_source) {
        set_symbol(frame, words);
    }
    return take_all(rest);
}

/* The JVM's hs_err: "C  [libx.so+0x11b4]  symbol+0x1c", or "C  0x7f..." */
bool parse_hotspot(struct log_scanner *scanner, struct text *rest, struct log_frame *frame)
{
    struct text name;

    *rest = log_skip_spaces(*rest);
    while (text_take_prefix(rest, "#") || text_take_prefix(rest, ">"))
        *rest = log_skip_spaces(*rest);

    frame->text = *rest;
    if (!text_take_prefix(rest, "C ") && !text_take_prefix(rest, "V "))
        return false;

    *rest = log_skip_spaces(*rest);
    if (log_take_0x(rest, &frame->address))
        return rest->size == 0;

    if (!text_take_prefix(rest, "[") ||
        !split_offset(text_take_field(rest, ']'), "+0x", &name, &frame->number))
        return false;

    struct text words = text_trim(*rest);

    /* Since JDK 20 it may add "(file.cpp:12)". */
    frame->has_source =
        text_ends_with(words, ")") && ends_with_source_line(text_head(words, words.size - 1));
    if (!frame->has_source)
        set_symbol(frame, words);

    /* Its own errors come by a call, not by a signal. Java's frames do not end the stack. */
    scanner->next_is_exact &= !text_starts_with(words, "VMError::");
    scanner->stack_is_open = true;
    frame->object = name;
    frame->number_kinds = NUMBER_FROM_FIRST_PAGE;
    return take_all(rest);
}

/* RUST_BACKTRACE=full: "  3:     0x55e8... - NAME", with "at FILE:LINE" below it if it knows */
bool parse_rust(struct log_scanner *scanner, struct text *rest, struct log_frame *frame)
{
    struct text before = text_head(*rest, text_find(*rest, " - "));

    if (before.size == rest->size)
        return false;

    struct text name = text_skip(*rest, before.size + strlen(" - "));
    size_t colon = log_find_last(before, ": ");
    size_t start = colon;

    while (start > 0 && isdigit((unsigned char)before.data[start - 1]))
        start--;

    frame->text = text_skip(*rest, start);
    if (colon == before.size || (start > 0 && before.data[start - 1] != ' ') ||
        !text_parse_decimal(text_skip(text_head(before, colon), start), &frame->depth))
        return false;

    before = text_trim(text_skip(before, colon + 1));
    if (!log_take_0x(&before, &frame->address) || before.size)
        return false;

    set_symbol(frame, name);
    frame->has_depth = true;
    frame->may_be_prose = frame->address < LOG_PAGE;
    frame->has_source =
        text_contains(scanner->below, "  at ") && ends_with_source_line(text_trim(scanner->below));
    return take_all(rest);
}

/* LLVM without a symbolizer: "3  clang   0x000055e8... [NAME + 54]" */
bool parse_llvm_dump(struct log_scanner *scanner, struct text *rest, struct log_frame *frame)
{
    (void)scanner;

    /* A journal's prefix may come first. */
    log_take_through(rest, "]: ");
    frame->text = *rest = log_skip_spaces(*rest);
    frame->has_depth = true;
    if (!text_take_decimal(rest, &frame->depth) || !text_take_prefix(rest, " "))
        return false;

    frame->object = text_take_word(rest);

    struct text address = text_take_word(rest);

    if (address.size != strlen("0x0000000000000000") || !log_take_0x(&address, &frame->address) ||
        address.size || text_starts_with(frame->object, "0x"))
        return false;

    set_symbol(frame, text_trim(*rest));
    return (frame->has_symbol_offset || !rest->size) && take_all(rest);
}

/* "==12==    by 0x10B7D3: NAME (in PATH)", or "NAME (FILE:LINE)" when it knows */
bool parse_valgrind(struct log_scanner *scanner, struct text *rest, struct log_frame *frame)
{
    if (!log_take_through(rest, "== "))
        return false;

    frame->text = *rest = log_skip_spaces(*rest);

    bool is_first = text_take_prefix(rest, "at ");

    if (!(is_first || text_take_prefix(rest, "by ")) || !log_take_0x(rest, &frame->address) ||
        !text_take_prefix(rest, ": "))
        return false;

    struct text words = *rest;
    size_t in = log_find_last(words, " (in ");

    if (is_first) {
        frame->pc_kind = PC_EXACT;
        scanner->stack_is_open = false;
    }

    if (in < words.size && log_drop_suffix(&words, ")")) {
        set_object(frame, text_skip(words, in + strlen(" (in ")));
        set_symbol(frame, text_head(words, in));
    } else if (!text_is(words, "???")) {
        frame->has_source = true;
    }

    /* Its stand-ins for malloc and the like have other names than it prints. */
    if (frame->has_source || text_starts_with(log_file_name(frame->object), "vgpreload_")) {
        frame->has_source = true;
        frame->number_kinds = 0;
    }
    return take_all(rest);
}

/* Go */

/* "\tFILE:LINE +0x54 [fp=... pc=0x...]", below "main.f(ARGUMENTS)". Go has said it all. */
static bool take_go_source(const struct log_scanner *scanner, struct text place,
                           struct log_frame *frame)
{
    struct text function = text_trim(scanner->above);
    struct text source =
        text_head(place, MIN_OF(text_find(place, " +0x"), text_find(place, " fp=0x")));
    uint64_t line;

    place = text_skip(place, source.size);
    if (!place.size || !(text_contains(source, ".go:") || text_contains(source, ".s:")) ||
        !text_parse_decimal(text_skip(source, log_find_last(source, ":") + 1), &line))
        return false;

    if (text_take_prefix(&place, " +"))
        log_take_0x(&place, &frame->symbol_offset);
    if (log_take_through(&place, " pc="))
        log_take_0x(&place, &frame->address);

    frame->has_source = frame->may_be_exact = true;
    frame->number_kinds = 0;
    if (text_ends_with(function, ")") && text_contains(function, ".") &&
        !text_contains(function, "[")) {
        frame->symbol = text_head(function, log_find_last(function, "("));
        frame->has_symbol_offset = true;
        frame->number_kinds = NUMBER_FROM_SYMBOL;
        frame->line = (uint32_t)line;
    }
    return true;
}

bool parse_go(struct log_scanner *scanner, struct text *rest, struct log_frame *frame)
{
    struct text words = log_skip_spaces(*rest);

    frame->text = words;
    if (log_is_indented(*rest) && take_go_source(scanner, words, frame))
        return take_all(rest);

    /* "[signal SIGSEGV: ... pc=0x...]", "PC=0x... m=0", and "pc=0x..." for a frame in C */
    bool is_fault = text_take_prefix(&words, "PC=") ||
                    (text_starts_with(words, "[signal ") && log_take_through(&words, " pc="));

    if (!(is_fault || (scanner->list == LIST_GOROUTINE && text_take_prefix(&words, "pc="))) ||
        !log_take_0x(&words, &frame->address))
        return false;

    if (is_fault)
        frame->pc_kind = PC_EXACT;
    frame->may_be_exact = true;
    frame->style = STYLE_BRACKETS;
    frame->may_be_prose = frame->address < LOG_PAGE;
    *rest = words;
    return true;
}
