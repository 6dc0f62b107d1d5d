#include "logs/frame_line.h"

#include "base/digits.h"

/* Fewer hex digits than this may well be a file's name, such as "dd" or "a". */
#define SHORTEST_ID 4

static bool is_separator(char character)
{
    return character == ' ' || character == '\t' || character == ',' || character == '+' ||
           character == '\xa0'; /* the end of a no-break space */
}

/* Only one + is dropped, and only one that stands apart or next to the number: think of g++. */
static struct text without_separator(struct text head)
{
    bool touches_number = text_ends_with(head, "+");

    head = text_trim(head);
    if (touches_number || text_ends_with(head, ",") || text_ends_with(head, " +"))
        head.size--;
    return text_trim(head);
}

/* Copies it in lower case, if it is all hex digits. */
static bool read_build_id(struct text word, struct frame_line *frame)
{
    int bits = 0;

    frame->is_address = false;
    if (word.size > 2 && word.data[0] == '0' && (word.data[1] | 0x20) == 'x')
        word = text_skip(word, 2);
    if (word.size > FRAME_LONGEST_ID)
        return false;

    size_t done = 0;

    for (; done + 8 <= word.size; done += 8) {
        uint64_t eight = load_eight(word.data + done);

        if (non_hex_bytes(eight))
            return false;

        bits |= eight != EACH_BYTE * '0';
        eight = htole64(eight | EACH_BYTE * 0x20);
        memcpy(frame->build_id + done, &eight, sizeof eight);
    }

    for (size_t i = done; i < word.size; i++) {
        bits |= hex_digit_value(word.data[i]);
        frame->build_id[i] = (char)(word.data[i] | 0x20);
    }

    frame->build_id[word.size] = '\0';
    frame->is_address = bits == 0;
    return bits == 0 || (bits > 0 && word.size >= SHORTEST_ID);
}

const char *frame_line_parse(struct text line, struct frame_line *frame)
{
    size_t split = line.size;

    while (split && !is_separator(line.data[split - 1]))
        split--;

    struct text head = without_separator(text_head(line, split));

    if (head.size == 0 || !text_parse_hex(text_skip(line, split), &frame->number))
        return "not a build ID or a path, followed by a hexadecimal offset";

    frame->path = (struct text){0};
    if (read_build_id(head, frame))
        return frame->is_address || head.size % 2 == 0
                   ? NULL
                   : "the build ID has an odd number of digits; for a file, write ./NAME";

    frame->build_id[0] = '\0';
    frame->path = head;

    if (text_is(head, "??"))
        return "its build ID was not known";
    if (memchr(head.data, '\0', head.size) || memchr(head.data, '\r', head.size))
        return "not a path";
    return NULL;
}
