#include "inspect/python_layout.h"

#include <unistr.h>

#include "inspect/peek.h"

#define OLDEST_MINOR 10
#define NEWEST_MINOR 14
#define LONGEST_TEXT 4096
#define LARGEST_OFFSET (1 << 20)

/* From the headers of each release, for 64 bits. */
/* clang-format off */
static const struct python_layout fixed_layouts[] = {
    {10, .interpreters_head = 32, .threads_head = 8, .thread_next = 8, .cframe = 48,
     .current_frame = 24, .previous = 24, .executable = 32, .instruction = 96,
     .filename = 104, .name = 112, .qualname = 112, .firstlineno = 40, .linetable = 120,
     .ascii_data = 48, .compact_data = 72},
    {11, .interpreters_head = 40, .threads_head = 16, .thread_next = 8, .cframe = 56,
     .current_frame = 8, .previous = 48, .executable = 32, .instruction = 56, .owner = 68,
     .filename = 112, .name = 120, .qualname = 128, .firstlineno = 72, .linetable = 136,
     .bytecode = 184, .ascii_data = 48, .compact_data = 72},
    {12, .interpreters_head = 40, .threads_head = 72, .thread_next = 8, .cframe = 56,
     .current_frame = 0, .previous = 8, .executable = 0, .instruction = 56, .owner = 70,
     .filename = 112, .name = 120, .qualname = 128, .firstlineno = 68, .linetable = 136,
     .bytecode = 192, .ascii_data = 40, .compact_data = 56},
};
/* clang-format on */

static struct python_layout fixed_layout(unsigned minor)
{
    struct python_layout layout = fixed_layouts[minor - OLDEST_MINOR];

    layout.ob_type = 8;
    layout.bytes_size = layout.text_length = 16;
    layout.bytes_data = layout.text_state = 32;
    return layout;
}

/* From 3.13 on, _PyRuntime starts with a table of offsets. These are its groups' first words. */
struct offset_groups {
    unsigned runtime, interpreter, thread, frame, code, object, bytes, text;
};

static const struct offset_groups groups_3_13 = {3, 6, 19, 28, 34, 44, 64, 67};
static const struct offset_groups groups_3_14 = {3, 6, 22, 31, 39, 50, 74, 77};

#define OFFSET_WORDS 81

static bool read_debug_offsets(struct python_layout *layout, struct space *space, uint64_t runtime,
                               unsigned minor)
{
    const struct offset_groups *at = minor == 13 ? &groups_3_13 : &groups_3_14;
    uint8_t bytes[OFFSET_WORDS * sizeof(uint64_t)];
    struct cursor cursor = cursor_over((struct span){bytes, sizeof bytes}, false);
    uint32_t words[OFFSET_WORDS];

    if (!space_read(space, runtime, bytes, sizeof bytes) || memcmp(bytes, "xdebugpy", 8) != 0)
        return false;

    for (size_t i = 0; i < OFFSET_WORDS; i++)
        words[i] = (uint32_t)cursor_u64(&cursor);

    *layout = (struct python_layout){
        .minor = minor,
        .is_free_threaded = words[2],
        .interpreters_head = words[at->runtime + 2],
        .interpreter_next = words[at->interpreter + 2],
        .threads_head = words[at->interpreter + 3],
        .thread_next = words[at->thread + 2],
        .current_frame = words[at->thread + 4],
        .previous = words[at->frame + 1],
        .executable = words[at->frame + 2],
        .instruction = words[at->frame + 3],
        .owner = words[at->frame + 5],
        .tlbc_index = minor >= 14 ? words[at->frame + 7] : 0,
        .filename = words[at->code + 1],
        .name = words[at->code + 2],
        .qualname = words[at->code + 3],
        .linetable = words[at->code + 4],
        .firstlineno = words[at->code + 5],
        .bytecode = words[at->code + 9],
        .tlbc = minor >= 14 ? words[at->code + 10] : 0,
        .ob_type = words[at->object + 1],
        .bytes_size = words[at->bytes + 1],
        .bytes_data = words[at->bytes + 2],
        .text_state = words[at->text + 1],
        .text_length = words[at->text + 2],
        .ascii_data = words[at->text + 3],
        .compact_data = words[at->text + 3] + 16,
    };

    /* Each group starts with its struct's size. A table of another shape fails this. */
    return layout->owner < words[at->frame] && layout->bytecode < words[at->code] &&
           layout->ob_type + 8 == words[at->object] && layout->bytes_data < words[at->bytes] &&
           layout->compact_data < words[at->text] && words[at->text] < LARGEST_OFFSET;
}

bool python_layout_of(struct python_layout *layout, struct space *space, uint64_t runtime,
                      unsigned minor)
{
    if (minor - OLDEST_MINOR >= COUNT_OF(fixed_layouts))
        return read_debug_offsets(layout, space, runtime, minor);

    *layout = fixed_layout(minor);
    return true;
}

/* Py_Version is there from 3.11, and Py_NewRef from 3.10. */
static uint64_t read_version(struct space *space, const struct code_address *code)
{
    uint64_t address = peek_symbol(code, "Py_Version");

    if (address)
        return peek_word(space, address, 0) >> 16;
    return peek_symbol(code, "Py_NewRef") ? 3 << 8 | OLDEST_MINOR : 0;
}

bool python_layout_read(struct python_layout *layout, struct space *space,
                        const struct code_address *code, uint64_t runtime, struct error *error)
{
    const struct elf_file *process = space_process_header(space);
    uint64_t version = read_version(space, code);
    unsigned minor = version & 0xff;

    if (!version)
        return FAIL(error, "this Python is older than 3.%d", OLDEST_MINOR);
    if (version >> 8 != 3 || minor < OLDEST_MINOR || minor > NEWEST_MINOR)
        return FAIL(error, "Python %u.%u is unknown; 3.%d to 3.%d are known",
                    (unsigned)(version >> 8), minor, OLDEST_MINOR, NEWEST_MINOR);
    if (!process->is_64 || process->big_endian)
        return FAIL(error, "only a 64-bit, little-endian Python is known");
    return python_layout_of(layout, space, runtime, minor) ||
           FAIL(error, "its table of offsets is unreadable, or of an unknown build");
}

/* Strings */

bool python_read_text(const struct python_layout *layout, struct space *space, uint64_t address,
                      struct buffer *out)
{
    uint64_t length = peek_number(space, address + layout->text_length, 8);
    uint64_t state = peek_number(space, address + layout->text_state, 4) >>
                     (layout->is_free_threaded && layout->minor >= 14 ? 8 : 2);
    size_t width = state & 7;
    bool is_compact = state & 8;
    bool is_ascii = state & 16;
    uint8_t bytes[4 * LONGEST_TEXT];
    struct cursor cursor = cursor_over((struct span){bytes, length * width}, false);

    if (!is_compact || (width != 1 && width != 2 && width != 4) || length > LONGEST_TEXT ||
        !space_read(space, address + (is_ascii ? layout->ascii_data : layout->compact_data), bytes,
                    cursor.bytes.size))
        return false;

    while (cursor_left(&cursor)) {
        uint32_t character = (uint32_t)cursor_uint(&cursor, width);
        int size = character ? u8_uctomb((uint8_t *)buffer_room(out, 4), character, 4) : -1;

        if (size > 0)
            out->size += (size_t)size;
        else
            buffer_add_string(out, "\xef\xbf\xbd");
    }
    return true;
}

/* Lines */

/* Each pair is a range's length in bytes, and its line's change. */
static int64_t find_line_3_10(struct cursor table, int64_t line, int64_t instruction)
{
    for (int64_t end = 0; cursor_left(&table) >= 2;) {
        end += cursor_u8(&table);

        int64_t change = sign_extend(cursor_u8(&table), 8);

        line += change == INT8_MIN ? 0 : change;
        if (instruction * 2 < end)
            return change == INT8_MIN ? 0 : line;
    }
    return 0;
}

/* Six bits a byte, and the sign in the lowest. */
static int64_t read_change(struct cursor *table)
{
    uint64_t value = 0;
    uint8_t byte = 0x40;

    for (unsigned shift = 0; byte & 0x40 && shift < 32; shift += 6) {
        byte = cursor_u8(table);
        value |= (uint64_t)(byte & 0x3f) << shift;
    }
    return value & 1 ? -(int64_t)(value >> 1) : (int64_t)(value >> 1);
}

enum { FORM_SAME_LINE = 10, FORM_NO_COLUMNS = 13, FORM_LONG = 14, FORM_NO_LINE = 15 };

/* Only an entry's first byte has its top bit set. The columns that follow it are skipped. */
static int64_t find_line_3_11(struct cursor table, int64_t line, int64_t instruction)
{
    for (int64_t end = 0; cursor_left(&table);) {
        uint8_t first = cursor_u8(&table);
        unsigned form = first >> 3 & 15;

        if (!(first & 0x80))
            continue;

        if (form == FORM_NO_COLUMNS || form == FORM_LONG)
            line += read_change(&table);
        else if (form >= FORM_SAME_LINE && form < FORM_NO_COLUMNS)
            line += form - FORM_SAME_LINE;

        end += (first & 7) + 1;
        if (instruction < end)
            return form == FORM_NO_LINE ? 0 : line;
    }
    return 0;
}

uint32_t python_find_line(const struct python_layout *layout, struct span table,
                          uint32_t first_line, int64_t instruction)
{
    if (instruction < -1 || instruction > INT32_MAX)
        return 0;

    /* A frame that has run nothing yet stands at its `def`. */
    int64_t line = instruction < 0 ? first_line
                                   : (layout->minor == 10 ? find_line_3_10 : find_line_3_11)(
                                         cursor_over(table, false), first_line, instruction);

    return line > 0 && line <= INT32_MAX ? (uint32_t)line : 0;
}
