#include "base/line_reader.h"

#include <errno.h>
#include <fcntl.h>
#include <iconv.h>
#include <poll.h>
#include <unistd.h>

#include "base/digits.h"
#include "base/file.h"
#include "base/limits.h"

#define LONGEST_HEX_LINE 19 /* 0x, sixteen digits and the separator */
#define READ_SIZE ((size_t)64 << 10)
#define UTF8_BOM "\xef\xbb\xbf"
#define REPLACEMENT_CHARACTER "\xef\xbf\xbd"

void line_reader_init(struct line_reader *reader, int descriptor, const char *name)
{
    *reader = (struct line_reader){.name = name, .separator = '\n', .descriptor = descriptor};
}

void line_reader_init_memory(struct line_reader *reader, struct span bytes, const char *name)
{
    line_reader_init(reader, -1, name);
    buffer_add(&reader->undecoded, bytes.data, bytes.size);
}

bool line_reader_open(struct line_reader *reader, const char *path, struct error *error)
{
    if (strcmp(path, "-") == 0) {
        line_reader_init(reader, STDIN_FILENO, "standard input");
        return true;
    }

    line_reader_init(reader, open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY), path);
    reader->owns_descriptor = true;
    return reader->descriptor >= 0 || FAIL_ERRNO(error, path);
}

bool line_reader_open_regular(struct line_reader *reader, const char *path, struct error *error)
{
    struct stat status;

    line_reader_init(reader, file_open_regular(path, &status, error), path);
    reader->owns_descriptor = true;
    return reader->descriptor >= 0;
}

void line_reader_deinit(struct line_reader *reader)
{
    if (reader->owns_descriptor)
        close_descriptor(&reader->descriptor);
    buffer_deinit(&reader->decoded);
    buffer_deinit(&reader->undecoded);
    reader->owns_descriptor = false;
}

/* Returns how many bytes it used: a character that the read cut in two waits for its rest. */
static size_t decode_utf16(struct line_reader *reader)
{
    iconv_t converter =
        iconv_open("UTF-8", reader->encoding == ENCODING_UTF16_BE ? "UTF-16BE" : "UTF-16LE");
    char *in = reader->undecoded.data;
    size_t left = reader->undecoded.size;

    if ((intptr_t)converter == -1) {
        reader->read_errno = errno;
        reader->at_end = true;
        return 0;
    }

    while (left >= 2) {
        size_t room = 2 * left;
        char *out = buffer_room(&reader->decoded, room);
        bool stopped = iconv(converter, &in, &left, &out, &room) == (size_t)-1;

        buffer_end_at(&reader->decoded, out);
        if (!stopped || left < 2 || (errno == EINVAL && !reader->at_end))
            break;

        /* Half of a surrogate pair costs only itself. */
        buffer_add_string(&reader->decoded, REPLACEMENT_CHARACTER);
        in += 2;
        left -= 2;
    }

    iconv_close(converter);
    return reader->undecoded.size - left;
}

static enum text_encoding detect_encoding(const struct line_reader *reader)
{
    struct span start = buffer_span(&reader->undecoded);

    if (reader->separator != '\n')
        return ENCODING_BYTES;
    if (span_starts_with(start, "\xff\xfe", 2))
        return ENCODING_UTF16_LE;
    if (span_starts_with(start, "\xfe\xff", 2))
        return ENCODING_UTF16_BE;
    if (start.size == 1 && start.data[0] >= 0xfe && !reader->at_end)
        return ENCODING_UNDECIDED;
    return ENCODING_BYTES;
}

static void drop_front(struct buffer *buffer, size_t size)
{
    if (size) {
        buffer->size -= size;
        memmove(buffer->data, buffer->data + size, buffer->size);
    }
}

static void decode(struct line_reader *reader)
{
    if (reader->encoding == ENCODING_UNDECIDED)
        reader->encoding = detect_encoding(reader);

    if (reader->encoding == ENCODING_BYTES) {
        buffer_add_text(&reader->decoded, buffer_text(&reader->undecoded));
        reader->undecoded.size = 0;
    } else if (reader->encoding != ENCODING_UNDECIDED) {
        drop_front(&reader->undecoded, decode_utf16(reader));
    }
}

static void wait_for_input(struct line_reader *reader)
{
    struct pollfd input = {.fd = reader->descriptor, .events = POLLIN};

    if (poll(&input, 1, 0) > 0)
        return;

    if (reader->before_wait)
        reader->before_wait(reader->context);
    poll(&input, 1, -1);
    if (reader->after_wait)
        reader->after_wait();
}

static void read_more(struct line_reader *reader, struct buffer *target)
{
    ssize_t got = 0;

    if (reader->descriptor >= 0) {
        do {
            wait_for_input(reader);
            got = read(reader->descriptor, buffer_room(target, READ_SIZE), READ_SIZE);
        } while (got < 0 && (errno == EINTR || errno == EAGAIN));
    }

    if (got < 0)
        reader->read_errno = errno;
    if (got > 0)
        target->size += (size_t)got;
    reader->at_end = got <= 0;
}

static void fill(struct line_reader *reader)
{
    drop_front(&reader->decoded, reader->position);
    reader->position = 0;
    read_more(reader, reader->encoding == ENCODING_BYTES ? &reader->decoded : &reader->undecoded);
    decode(reader);
}

/* The size of the next line with its separator, or of a piece of one, or 0 at the end. */
static size_t find_line(struct line_reader *reader, bool *whole)
{
    for (;;) {
        struct text rest = text_skip(buffer_text(&reader->decoded), reader->position);
        struct text fresh = text_skip(text_head(rest, LIMIT_LINE_LENGTH), reader->scanned);
        const char *end = fresh.size ? memchr(fresh.data, reader->separator, fresh.size) : NULL;

        *whole = end || rest.size < LIMIT_LINE_LENGTH;
        if (end)
            return (size_t)(end - rest.data) + 1;
        if (!*whole || reader->at_end)
            return MIN_OF(rest.size, LIMIT_LINE_LENGTH);

        reader->scanned = rest.size;
        fill(reader);
    }
}

bool line_reader_next(struct line_reader *reader, struct line *line)
{
    bool whole;
    size_t size = find_line(reader, &whole);

    if (size == 0)
        return false;

    struct text text = {reader->decoded.data + reader->position, size};

    line->raw = text;
    line->overlong = !whole || reader->inside_overlong;

    reader->number += !reader->inside_overlong;
    reader->inside_overlong = !whole;
    reader->position += size;
    reader->scanned = 0;

    if (text.data[text.size - 1] == reader->separator)
        text.size--;

    if (reader->separator == '\n') {
        while (whole && text.size && text.data[text.size - 1] == '\r')
            text.size--;

        /* Not only on the first line: saved files get concatenated. */
        if (text_starts_with(text, UTF8_BOM))
            text = text_skip(text, strlen(UTF8_BOM));
    }

    line->text = text;
    return true;
}

static inline unsigned leading_hex_digits(uint64_t eight)
{
    uint64_t others = non_hex_bytes(eight);

    return others ? (unsigned)__builtin_ctzll(others) / 8 : 8;
}

bool line_reader_take_hex(struct line_reader *reader, uint64_t *number)
{
    if (reader->inside_overlong || reader->decoded.size - reader->position < LONGEST_HEX_LINE)
        return false;

    const char *digits = reader->decoded.data + reader->position;

    digits += digits[0] == '0' && digits[1] == 'x' ? 2 : 0;

    uint64_t high = load_eight(digits);
    uint64_t value = (uint64_t)eight_hex_digits_value(high) << 32;
    unsigned count = leading_hex_digits(high);

    if (count == 8) {
        uint64_t low = load_eight(digits + 8);

        value |= eight_hex_digits_value(low);
        count += leading_hex_digits(low);
    }
    if (count == 0 || digits[count] != reader->separator)
        return false;

    *number = value >> (64 - 4 * count);
    reader->position = (size_t)(digits - reader->decoded.data) + count + 1;
    reader->number++;
    return true;
}

bool line_reader_check(const struct line_reader *reader, struct error *error)
{
    errno = reader->read_errno;
    return reader->read_errno == 0 || FAIL_ERRNO(error, reader->name);
}
