#include "logs/scan.h"

#include <ctype.h>
#include <limits.h>

#include "base/memory.h"
#include "logs/lines.h"
#include "logs/markup.h"
#include "logs/words.h"

/* Giving up at this depth keeps a line of many "(" from being read over and over. */
#define DEEPEST_PARENTHESES 12

/* Each take_ function is given the rest of the line, and leaves what follows the frame. */

static bool take_parenthesized(struct text *text, struct text *inside)
{
    size_t depth = 0;

    for (size_t at = 0; at < text->size && depth < DEEPEST_PARENTHESES; at++) {
        depth += text->data[at] == '(';
        if (depth == 0)
            break;

        if (text->data[at] == ')' && --depth == 0) {
            *inside = text_skip(text_head(*text, at), 1);
            *text = text_skip(*text, at + 1);
            return true;
        }
    }
    return false;
}

/* Splits "name+0x1c" at `sign`, which is "+0x" or the like. */
static bool split_offset(struct text place, const char *sign, struct text *name, uint64_t *offset)
{
    size_t at = log_find_last(place, sign);

    *name = text_head(place, at);
    return at < place.size && text_parse_hex(text_skip(place, at + strlen(sign)), offset);
}

static void take_build_id(struct text *text, struct log_frame *frame)
{
    struct text rest = log_skip_spaces(*text);

    if (!text_take_prefix(&rest, "(BuildId: "))
        return;

    struct text build_id = log_take_hex_digits(&rest);

    if (build_id.size && text_take_prefix(&rest, ")")) {
        frame->build_id = build_id;
        *text = rest;
    }
}

/* glibc: "PATH(SYMBOL+0x1c) [0x55e8...]", "PATH(+0xVADDR) [...]", "PATH() [...]", "PATH[...]" */

static bool is_path_character(char character)
{
    return (unsigned char)character > ' ' && !strchr("\"'`()[]<>{}|,;:=\\", character);
}

/* A word may start with the tail of a colour code, or of a "\n" in a quoted string. */
static size_t skip_escape(struct text text, size_t start)
{
    size_t at = start;

    if (start > 0 && start < text.size && text.data[start - 1] == '\\')
        return start + 1;

    while (at > 0 && (isdigit((unsigned char)text.data[at - 1]) || text.data[at - 1] == ';'))
        at--;
    if (!text_ends_with(text_head(text, at), "\033["))
        return start;
    return MIN_OF(start + text_find(text_skip(text, start), "m") + 1, text.size);
}

static struct text path_before(const struct log_scanner *scanner)
{
    struct text before = text_head(scanner->line, scanner->at);
    size_t start = before.size;

    while (start > scanner->frame_end && is_path_character(before.data[start - 1]))
        start--;

    start = skip_escape(before, start);

    struct text path = text_skip(before, start);

    /* Only a path that starts its line can be told to hold spaces. */
    if (path.size && path.data[0] != '/' && path.data[0] != '.' && scanner->frame_end == 0 &&
        before.size < PATH_MAX && (before.data[0] == '/' || text_starts_with(before, "./")) &&
        !memchr(before.data, ':', before.size))
        return before;
    return path;
}

static bool take_bracketed_address(struct text *text, uint64_t *address)
{
    struct text rest = log_skip_spaces(*text);

    if (!text_take_prefix(&rest, "[") || !log_take_0x(&rest, address) ||
        !text_take_prefix(&rest, "]")) {
        *address = 0;
        return false;
    }

    *text = rest;
    return true;
}

static bool take_glibc(struct text *text, struct text path, struct log_frame *frame)
{
    struct text place = {0};
    struct text symbol = {0};

    if (text->data[0] == '(' && !take_parenthesized(text, &place))
        return false;
    if (place.size && !split_offset(place, "+0x", &symbol, &frame->number))
        return false;
    if (!take_bracketed_address(text, &frame->address) && !place.size)
        return false;

    frame->form = LOG_GLIBC;
    frame->object = path;
    frame->is_return = RETURN_UNLESS_TRAP;
    frame->origin = symbol.size ? FROM_SYMBOL : place.size ? FROM_BIAS : FROM_NOWHERE;
    frame->doubtful = !(place.size && frame->address) && !memchr(path.data, '/', path.size);

    if (symbol.size) {
        frame->symbol = symbol;
        frame->has_symbol_offset = true;
        frame->symbol_offset = frame->number;
    }
    return true;
}

/* Sanitizers: "(PATH+0xVADDR) (BuildId: ...)" */

/* ThreadSanitizer gives the module after a source line as well. */
static bool follows_source_line(const struct log_scanner *scanner)
{
    const char *line = scanner->line.data;
    size_t at = scanner->at ? scanner->at - 1 : 0;

    while (at > 0 && isdigit((unsigned char)line[at - 1]))
        at--;
    return at > 0 && at + 1 < scanner->at && line[at - 1] == ':';
}

static bool take_sanitizer(struct text *text, const struct log_scanner *scanner,
                           struct log_frame *frame)
{
    struct text place;

    if (!take_parenthesized(text, &place) ||
        !split_offset(place, "+0x", &frame->object, &frame->number) || !frame->object.size)
        return false;

    take_build_id(text, frame);
    frame->form = LOG_SANITIZER;
    frame->origin = FROM_BIAS;

    if (scanner->is_numbered)
        return !follows_source_line(scanner);
    return frame->build_id.size || frame->object.data[0] == '/';
}

/* Android: "#01 pc VADDR  PATH (offset 0x1000) (symbol+12) (BuildId: ...)" */

static bool take_tombstone(struct text *text, struct log_frame *frame)
{
    struct text note;

    if (!text_take_hex(text, &frame->number) || !log_is_indented(*text))
        return false;

    frame->form = LOG_TOMBSTONE;
    frame->origin = FROM_BIAS;
    frame->object = text_take_word(text);
    frame->doubtful = !text_starts_with(frame->object, "/");

    bool in_archive = text_find(frame->object, ".apk") < frame->object.size;

    for (struct text rest = *text; text_take_prefix(&rest, " "); *text = rest) {
        take_build_id(text, frame);
        if (frame->build_id.size || !take_parenthesized(&rest, &note))
            break;

        if (!text_take_prefix(&note, "offset "))
            frame->symbol = text_is(note, "deleted") ? frame->symbol : note;
        else if (in_archive)
            text_parse_hex(note, &frame->archive_offset);
    }
    return frame->object.size > 0;
}

/* systemd-coredump: "#1  0x55e8... symbol (NAME + 0x11b4)" */

static bool take_systemd(struct text *text, struct log_frame *frame)
{
    struct text rest = *text;
    struct text symbol = text_take_word(&rest);
    struct text place;
    struct text object;

    if (!text_take_prefix(&rest, " ") || !take_parenthesized(&rest, &place) ||
        !split_offset(place, " + 0x", &object, &frame->number))
        return false;

    frame->form = LOG_SYSTEMD;
    frame->doubtful = text_is(object, "n/a");
    frame->origin = frame->doubtful ? FROM_NOWHERE : FROM_FIRST_PAGE;
    frame->object = frame->doubtful ? (struct text){0} : object;
    frame->symbol = text_is(symbol, "n/a") ? (struct text){0} : symbol;
    *text = rest;
    return true;
}

/* eu-stack: "#1  0x55e8... - 1 symbol - PATH", where all after the address is optional */

static bool take_eu_stack(struct text *text, struct log_frame *frame)
{
    struct text words = text_trim(*text);
    struct text near = text_head(words, PATH_MAX);

    /* Those are a sanitizer's or a debugger's frame, which is resolved later or has been. */
    if ((text->size && !log_is_indented(*text)) || text_find(near, "+0x") < near.size ||
        (text_starts_with(words, "in ") && !text_starts_with(words, "in ?? ")))
        return false;

    if (text_is(words, "- 1") || text_starts_with(words, "- 1 ")) {
        frame->is_return = RETURN_ALWAYS;
        words = text_trim(text_skip(words, 3));
    }

    size_t dash = text_find(words, "- /");

    if (dash < words.size)
        frame->object = text_skip(words, dash + 2);
    if (dash > 0 && !text_starts_with(words, "in ?? "))
        frame->symbol = text_trim(text_head(words, dash));

    frame->form = LOG_EU_STACK;
    frame->doubtful = true;
    *text = text_skip(*text, text->size);
    return true;
}

static bool take_numbered(struct text *text, struct log_scanner *scanner, struct log_frame *frame)
{
    if (!text_take_prefix(text, "#") || !text_take_decimal(text, &frame->depth) ||
        !log_is_indented(*text))
        return false;

    scanner->is_numbered = true;
    *text = log_skip_spaces(*text);

    if (text_take_prefix(text, "pc "))
        return take_tombstone(text, frame);
    if (!log_take_0x(text, &frame->address))
        return false;

    /* Whatever follows, this address is no bare one. */
    scanner->at = (size_t)(text->data - scanner->line.data) - 1;
    frame->is_return = frame->depth ? RETURN_UNLESS_TRAP : RETURN_NEVER;
    return take_systemd(text, frame) || take_eu_stack(text, frame);
}

/* Bare addresses */

static bool is_word_character(char character)
{
    return isalnum((unsigned char)character) || character == '_' || character == '/';
}

static bool take_bare(struct text *text, char before, struct log_frame *frame)
{
    frame->form = LOG_BARE;
    frame->doubtful = true;

    return !is_word_character(before) && before != '+' && before != '-' &&
           log_take_0x(text, &frame->address) && !(text->size && is_word_character(text->data[0]));
}

static bool take_frame(struct text *text, struct log_scanner *scanner, struct log_frame *frame)
{
    struct markup_element element;
    char before = (char)(scanner->at ? text->data[-1] : ' ');

    if (text->data[0] == '#')
        return take_numbered(text, scanner, frame);
    if (text->data[0] == '{')
        return markup_take(text, &element) && markup_to_frame(&element, frame);
    if (text->data[0] == '0')
        return take_bare(text, before, frame);
    if (log_is_space(before))
        return text->data[0] == '(' && take_sanitizer(text, scanner, frame);

    struct text path = path_before(scanner);

    frame->text = path;
    return path.size && take_glibc(text, path, frame);
}

static bool parse_whole_line(struct text line, struct log_frame *frame)
{
    static bool (*const parsers[])(struct text, struct log_frame *) = {
        log_parse_perf, log_parse_kernel, log_parse_eu_stack_id};

    for (size_t i = 0; i < COUNT_OF(parsers); i++) {
        *frame = (struct log_frame){0};
        if (parsers[i](line, frame))
            return true;
    }
    return false;
}

struct log_scanner log_scan_start(struct text line, bool wants_bare)
{
    struct text words = text_trim(line);

    line.size = words.size ? log_up_to(line, words).size + words.size : 0;
    return (struct log_scanner){line, wants_bare};
}

bool log_scan_next(struct log_scanner *scanner, struct log_frame *frame)
{
    struct text line = scanner->line;

    if (scanner->at == 0 && line.size && parse_whole_line(line, frame)) {
        scanner->at = line.size;
        return true;
    }

    for (; scanner->at < line.size; scanner->at++) {
        struct text start = text_skip(line, scanner->at);
        struct text rest = start;
        char first = start.data[0];

        if (first != '#' && first != '(' && first != '[' && first != '{' &&
            !(first == '0' && scanner->wants_bare))
            continue;

        *frame = (struct log_frame){.text = start};
        if (take_frame(&rest, scanner, frame)) {
            frame->text.size = (size_t)(rest.data - frame->text.data);
            scanner->at = scanner->frame_end = (size_t)(rest.data - line.data);
            return true;
        }
    }
    return false;
}
