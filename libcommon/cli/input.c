#include "cli/input.h"

#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/escape.h"
#include "base/limits.h"
#include "cli/messages.h"
#include "cli/output.h"

#define QUOTED_LENGTH 80

static bool null_separated;

const struct option_spec input_null_option[] = {
    {"null", '0', NULL, "paths on standard input end in NUL, not newline", .flag = &null_separated},
    {0},
};

static void before_wait(void *context)
{
    const struct input *input = context;

    if (input && input->drain)
        input->drain(input->context);
    output_flush();
}

void input_init(struct input *input, struct operands operands, unsigned flags)
{
    if (operands.count == 0 && isatty(STDIN_FILENO))
        cli_usage_error("no input: give operands, a pipe, or - to type lines");

    *input = (struct input){.operands = operands, .flags = flags, .reading = operands.count == 0};

    line_reader_init(&input->reader, STDIN_FILENO, "standard input");
    input->reader.separator = null_separated ? '\0' : '\n';
    input->reader.before_wait = before_wait;
    input->reader.context = input;
}

void input_deinit(struct input *input)
{
    line_reader_deinit(&input->reader);
}

/* A # inside a word is no comment: demangled names hold "{lambda()#1}". */
static struct text without_comment(struct text line, unsigned flags)
{
    if (line.data[0] == '#')
        return text_head(line, 0);
    if (flags & INPUT_PATHS || !memchr(line.data, '#', line.size))
        return line;

    size_t after_space = text_find(line, " #");
    size_t after_tab = text_find(line, "\t#");

    return text_trim(text_head(line, MIN_OF(after_space, after_tab)));
}

static bool next_line(struct input *input, struct input_item *item)
{
    struct line_reader *reader = &input->reader;
    struct line line;
    struct error error;

    for (size_t previous = reader->number; line_reader_next(reader, &line);
         previous = reader->number) {
        struct text text = null_separated ? line.text : text_trim(line.text);
        bool blank = text.size == 0;

        if (reader->number == previous)
            continue; /* the rest of an overlong line */

        if (!blank && !null_separated)
            text = without_comment(text, input->flags);

        *item = (struct input_item){text, reader->number, line.overlong};
        if (text.size || (blank && (line.overlong || input->flags & INPUT_KEEP_BLANKS)))
            return true;
    }

    if (!line_reader_check(reader, &error)) {
        before_wait(input);
        cli_fatal(&error);
    }
    return false;
}

bool input_next(struct input *input, struct input_item *item)
{
    for (;;) {
        if (input->reading && next_line(input, item))
            return true;
        if (input->operands.count == 0)
            return false;

        struct text operand = text_of(*input->operands.items++);

        input->operands.count--;
        input->reading = text_is(operand, "-");

        if (!input->reading) {
            *item = (struct input_item){.text = input->flags & INPUT_PATHS ? operand
                                                                           : text_trim(operand)};
            return true;
        }
    }
}

bool input_reject(const struct input_item *item, const char *cause, struct error *error)
{
    struct text quoted = text_head(item->text, QUOTED_LENGTH);
    const char *more = quoted.size < item->text.size ? "..." : "";

    if (item->overlong)
        return FAIL(error, "line %zu: longer than the limit of %zu MiB", item->line,
                    LIMIT_LINE_LENGTH >> 20);
    if (item->text.size && memchr(item->text.data, '\0', item->text.size))
        return FAIL(error, "line %zu: holds NUL bytes; is it UTF-16 without a byte-order mark?",
                    item->line);
    if (item->line && item->text.size && memchr(item->text.data, '\r', item->text.size))
        return FAIL(error,
                    "line %zu: holds a CR; if lines end so, convert them with tr '\\r' '\\n'",
                    item->line);
    if (item->line)
        return FAIL(error, "line %zu: '%.*s%s': %s", item->line, TEXT_ARGS(quoted), more, cause);
    return FAIL(error, "'%.*s%s': %s", TEXT_ARGS(quoted), more, cause);
}

bool input_parse_address(const struct input_item *item, uint64_t *address, struct error *error)
{
    if (!item->overlong && text_parse_hex(item->text, address))
        return true;
    if (text_contains(item->text, "\t"))
        return input_reject(
            item, "not a hexadecimal number; it has several columns, so pick one with cut", error);
    return input_reject(item, "not a hexadecimal number of up to 64 bits", error);
}

bool input_split_build_id(const struct input_item *item, struct text *build_id, struct text *path)
{
    *path = item->text;
    *build_id = text_trim(text_take_field(path, '\t'));

    if (!text_is_hex(*build_id) && !text_is(*build_id, "??"))
        return false;
    if (!item->line || !path->size || !build_id->size || build_id->size % 2)
        return false;

    AUTO_FREE char *whole = text_copy(item->text);

    return access(whole, F_OK) != 0;
}

/* Lines that end in CR alone arrive as one. A file may really have a CR in its name, though. */
static bool is_several_lines(const struct input_item *item)
{
    if (!item->line || null_separated || !text_contains(item->text, "\r"))
        return false;

    AUTO_FREE char *whole = text_copy(item->text);

    return access(whole, F_OK) != 0;
}

char *input_copy_path(const struct input_item *item, struct error *error)
{
    if (item->overlong || !item->text.size || memchr(item->text.data, '\0', item->text.size) ||
        is_several_lines(item)) {
        input_reject(item, "not a path", error);
        return NULL;
    }

    struct text build_id;
    struct text path;

    if (!input_split_build_id(item, &build_id, &path))
        return text_copy(item->text);

    /* A backslash is printed as it is, so a path that exists needs no unescaping. */
    AUTO_FREE char *literal = text_copy(path);

    return null_separated || access(literal, F_OK) == 0 ? take_pointer(&literal)
                                                        : unescape_text(path);
}

void input_warn_if_piped(const char *advice)
{
    struct pollfd pipe = {.fd = STDIN_FILENO, .events = POLLIN};
    struct stat status;

    if (fstat(STDIN_FILENO, &status) != 0)
        return;

    /* A pipe that is still open may yet bring something. */
    if (S_ISFIFO(status.st_mode)
            ? poll(&pipe, 1, 0) == 0 || pipe.revents & POLLIN
            : S_ISREG(status.st_mode) && lseek(STDIN_FILENO, 0, SEEK_CUR) < status.st_size)
        cli_say("standard input was not read; %s", advice);
}

void input_open_log(struct line_reader *reader, const char *path)
{
    struct error error;

    if (!line_reader_open(reader, path, &error))
        cli_fatal(&error);
    reader->before_wait = before_wait;
}
