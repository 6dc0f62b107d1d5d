#include "inspect/command_line.h"

#include "base/path.h"
#include "inspect/peek.h"
#include "space/live.h"

#define NOTE_SIZE 79
#define LONGEST_COMMAND ((size_t)8 << 20)
#define MOST_WORDS_SOUGHT ((uint64_t)1 << 20)

static char *join_arguments(struct buffer *bytes)
{
    for (size_t i = 0; i < bytes->size; i++) {
        if (bytes->data[i] == '\0')
            bytes->data[i] = ' ';
    }

    struct text text = text_trim(buffer_text(bytes));

    return text.size ? text_copy(text) : NULL;
}

/* From the lowest argument to the end of the highest: getopt() may have reordered them. */
static char *read_arguments(struct space *space, uint64_t lowest, uint64_t highest)
{
    CLEANUP(buffer_deinit) struct buffer bytes = {0};
    AUTO_FREE char *last = peek_string(space, highest, LONGEST_COMMAND);
    size_t size = highest - lowest + text_of(last).size;

    if (!last || size > LONGEST_COMMAND ||
        !space_read(space, lowest, buffer_room(&bytes, size + 1), size))
        return NULL;

    bytes.size = size;
    return join_arguments(&bytes);
}

/*
 * The first stack has argc, argv, a null, the environment and the auxiliary vector. Then come
 * AT_RANDOM's bytes, and the strings. So going down, argc follows a row of that many pointers.
 */
static char *find_on_stack(struct space *space, const struct core *core)
{
    uint64_t word = peek_word_size(space);
    uint64_t strings = core_auxiliary_value(core, AT_RANDOM);
    const struct mapping *stack = space_mapping_at(space, strings);
    uint64_t count = 0;
    uint64_t lowest = UINT64_MAX;
    uint64_t highest = 0;
    uint64_t after = 1; /* the word after the row */
    uint64_t value;

    for (uint64_t i = 1; stack && i < MOST_WORDS_SOUGHT && i * word <= strings - stack->start &&
                         peek_try(space, (strings & -word) - i * word, word, &value);
         i++) {
        if (value >= strings && value < stack->limit) {
            count++;
            lowest = MIN_OF(lowest, value);
            highest = MAX_OF(highest, value);
            continue;
        }

        if (count && value == count && after == 0)
            return read_arguments(space, lowest, highest);

        after = value;
        count = highest = 0;
        lowest = UINT64_MAX;
    }
    return NULL;
}

char *command_line_of(struct space *space)
{
    const struct live_process *live = space_live(space);
    const struct core *core = space_core(space);

    if (live) {
        CLEANUP(buffer_deinit) struct buffer bytes = {0};
        AUTO_FREE char *path = path_join(live->directory, "cmdline");
        struct error ignored;

        return file_read(path, LONGEST_COMMAND, &bytes, &ignored) ? join_arguments(&bytes) : NULL;
    }

    if (!core || !core->command)
        return NULL;

    /* A program may have written over its arguments, so the stack must agree with the note. */
    AUTO_FREE char *whole = find_on_stack(space, core);

    if (text_starts_with(text_of(whole), core->command))
        return take_pointer(&whole);

    /* A space at the cut has been trimmed. */
    return must_format("%s%s", core->command, strlen(core->command) + 1 >= NOTE_SIZE ? "..." : "");
}
