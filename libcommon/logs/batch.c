#include "logs/batch.h"

#include <stdlib.h>

#define DEEPEST_QUOTING 3

void log_batch_deinit(struct log_batch *batch)
{
    buffer_deinit(&batch->bytes);
    arena_deinit(&batch->decoded);
    free(batch->lines.items);
    free(batch->pieces.items);
}

void log_batch_add(struct log_batch *batch, const struct line *line, uint64_t number,
                   unsigned keywords)
{
    size_t start = batch->bytes.size + (size_t)(line->text.data - line->raw.data);

    *ARRAY_PUSH(&batch->lines) =
        (struct log_line){start, line->overlong ? 0 : line->text.size, number, keywords};
    buffer_add_text(&batch->bytes, line->raw);
    batch->keywords |= keywords;
}

/* Taking lines apart */

static size_t origin_of(const struct log_batch *batch, const struct log_piece *piece, size_t at)
{
    if (piece->origins)
        return piece->origins[at];
    return (size_t)(piece->text.data + at - batch->bytes.data) - piece->line->start;
}

static struct log_piece part_of(struct log_piece piece, size_t start, size_t end)
{
    piece.ends_line &= end == piece.text.size;
    piece.text = text_skip(text_head(piece.text, end), start);
    if (piece.origins)
        piece.origins += start;
    return piece;
}

/* Takes one unit from the front of a text, and appends the character that it stands for, if any. */
typedef void unit_reader(struct text *text, char *decoded, size_t *size);

static struct log_piece decode(struct log_batch *batch, struct log_piece piece, unit_reader *read)
{
    size_t count = piece.text.size + 1;
    char *room = arena_alloc(&batch->decoded, (count + 1) * sizeof(uint32_t) + count);
    uint32_t *origins = (void *)(room + -(uintptr_t)room % sizeof(uint32_t));
    char *decoded = (char *)(origins + count);
    size_t size = 0;

    for (struct text rest = piece.text; rest.size;) {
        origins[size] = (uint32_t)origin_of(batch, &piece, piece.text.size - rest.size);
        read(&rest, decoded, &size);
    }

    origins[size] = (uint32_t)origin_of(batch, &piece, piece.text.size);
    piece.text = (struct text){decoded, size};
    piece.origins = origins;
    return piece;
}

static void read_without_codes(struct text *text, char *decoded, size_t *size)
{
    size_t code = terminal_code_size(*text);

    if (!code)
        decoded[(*size)++] = text->data[0];
    *text = text_skip(*text, MAX_OF(code, 1));
}

/* No frame's syntax is outside ASCII, so other \u escapes stay as they are. */
static void read_unescaped(struct text *text, char *decoded, size_t *size)
{
    static const char letters[] = "ntr\"\\/";
    static const char decoded_letters[] = "\n\t\r\"\\/";
    const char *letter = text->size > 1 && text->data[0] == '\\' && text->data[1]
                             ? strchr(letters, text->data[1])
                             : NULL;
    uint64_t code;

    if (letter) {
        decoded[(*size)++] = decoded_letters[letter - letters];
        *text = text_skip(*text, 2);
    } else if (text->size >= 6 && text_starts_with(*text, "\\u00") &&
               text_parse_hex(text_skip(text_head(*text, 6), 4), &code) && code < 0x80) {
        decoded[(*size)++] = (char)code;
        *text = text_skip(*text, 6);
    } else {
        decoded[(*size)++] = text->data[0];
        *text = text_skip(*text, 1);
    }
}

static size_t next_quote(struct text text, size_t at)
{
    for (; at < text.size && text.data[at] != '"'; at++)
        at += text.data[at] == '\\';
    return MIN_OF(at, text.size);
}

/* True for JSON and for key="value", but not for a name such as operator""_km. */
static bool has_strings(struct text text)
{
    size_t first = next_quote(text, 0);
    struct text before = text_trim(text_head(text, first));

    return first < text.size && next_quote(text, first + 1) < text.size &&
           (before.size == 0 || strchr("{[=:,", before.data[before.size - 1]));
}

static void add_plain(struct log_batch *batch, struct log_piece piece)
{
    if (piece.text.size != piece.line->size)
        piece.keywords = log_find_keywords(&batch->finder, piece.text);
    *ARRAY_PUSH(&batch->pieces) = piece;
}

/* syslog writes a newline as #012. */
static size_t break_size(struct text text)
{
    if (text_starts_with(text, "\r\n"))
        return 2;
    if (text.data[0] == '\n' || (text.data[0] == '\r' && text.size > 1))
        return 1;
    return text_starts_with(text, "#012") && !text_starts_with(text, "#012 pc ") ? 4 : 0;
}

static bool has(struct text text, char character)
{
    return text.size && memchr(text.data, character, text.size);
}

static void add_piece(struct log_batch *batch, struct log_piece piece);

/* NOLINTNEXTLINE(misc-no-recursion): it goes DEEPEST_QUOTING deep */
static void add_strings(struct log_batch *batch, struct log_piece piece)
{
    size_t start = 0;

    for (;;) {
        size_t open = next_quote(piece.text, start);
        size_t close = next_quote(piece.text, open + 1);

        if (close == piece.text.size)
            break;

        struct log_piece string = part_of(piece, open + 1, close);

        /* Keys and punctuation do not come between the frames of a stack. */
        if (log_find_keywords(&batch->finder, text_skip(text_head(piece.text, open), start)))
            add_plain(batch, part_of(piece, start, open));

        string.quoting++;
        if (has(string.text, '\\'))
            add_piece(batch, decode(batch, string, read_unescaped));
        else if (log_find_keywords(&batch->finder, string.text))
            add_piece(batch, string);
        start = close + 1;
    }

    if (log_find_keywords(&batch->finder, text_skip(piece.text, start)))
        add_plain(batch, part_of(piece, start, piece.text.size));
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static void add_piece(struct log_batch *batch, struct log_piece piece)
{
    size_t start = 0;

    if (has(piece.text, '\033'))
        piece = decode(batch, piece, read_without_codes);

    if (piece.quoting < DEEPEST_QUOTING && has(piece.text, '"') && !has(piece.text, '\n') &&
        has_strings(piece.text)) {
        add_strings(batch, piece);
        return;
    }

    bool may_break = (piece.quoting && has(piece.text, '\n')) || has(piece.text, '\r') ||
                     text_contains(piece.text, "#012");

    for (size_t at = 0; may_break && at < piece.text.size; at++) {
        size_t size = break_size(text_skip(piece.text, at));

        if (size) {
            add_plain(batch, part_of(piece, start, at));
            start = at + size;
            at = start - 1;
        }
    }

    /* A container's log has one string for each line, with its newline. */
    if (start == 0 || start < piece.text.size)
        add_plain(batch, part_of(piece, start, piece.text.size));
}

void log_batch_split(struct log_batch *batch)
{
    for (size_t i = 0; i < batch->lines.count; i++) {
        const struct log_line *line = &batch->lines.items[i];
        struct log_piece piece = {.text = {batch->bytes.data + line->start, line->size},
                                  .line = line,
                                  .keywords = line->keywords,
                                  .ends_line = true};

        if (line->keywords || has(piece.text, '\033'))
            add_piece(batch, piece);
        else
            *ARRAY_PUSH(&batch->pieces) = piece;
    }
}

/* Putting them together */

static void add_quoted(struct buffer *out, struct text text, unsigned quoting)
{
    for (size_t i = 0; i < text.size; i++) {
        char character = text.data[i];
        bool is_control = character == '\t' || character == '\n' || character == '\r';
        size_t backslashes = character == '"' || character == '\\' ? (1U << quoting) - 1
                             : is_control                          ? 1U << (quoting - 1)
                                                                   : 0;

        while (backslashes--)
            buffer_add_char(out, '\\');
        if (is_control)
            buffer_add_string(out, character == '\t' ? "t" : character == '\n' ? "n" : "r");
        else
            buffer_add_char(out, character);
    }
}

static struct text take_bytes(struct log_batch *batch, size_t end)
{
    struct text bytes = text_skip(text_head(buffer_text(&batch->bytes), end), batch->copied);

    batch->copied += bytes.size;
    return bytes;
}

void log_batch_replace(struct log_batch *batch, const struct log_piece *piece, struct text old,
                       struct text new, struct buffer *out)
{
    size_t at = (size_t)(old.data - piece->text.data);
    size_t start = piece->line->start;

    /* What stays keeps its own bytes, with their codes and escapes. */
    if (piece->origins && text_equal(text_head(new, old.size), old)) {
        at += old.size;
        new = text_skip(new, old.size);
        old.size = 0;
    }

    buffer_add_text(out, take_bytes(batch, start + origin_of(batch, piece, at)));
    if (piece->quoting)
        add_quoted(out, new, piece->quoting);
    else
        buffer_add_text(out, new);

    struct text gone = take_bytes(batch, start + origin_of(batch, piece, at + old.size));

    /* A colour that began before it must still end. */
    for (size_t size; piece->origins && gone.size; gone = text_skip(gone, MAX_OF(size, 1))) {
        size = terminal_code_size(gone);
        buffer_add_text(out, text_head(gone, size));
    }
}

struct text log_batch_newline(const struct log_batch *batch, const struct log_piece *piece)
{
    struct text ending =
        text_skip(buffer_text(&batch->bytes), piece->line->start + piece->line->size);

    return text_of(text_starts_with(ending, "\r\n") ? "\r\n" : "\n");
}

void log_batch_finish(struct log_batch *batch, struct buffer *out)
{
    if (out)
        buffer_add_text(out, take_bytes(batch, batch->bytes.size));

    arena_deinit(&batch->decoded);
    batch->bytes.size = batch->lines.count = batch->pieces.count = batch->copied = 0;
    batch->keywords = 0;
}
