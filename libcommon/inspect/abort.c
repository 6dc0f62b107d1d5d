/* Why abort() was called: the C library's own message, or the function that called it. */
#include "inspect/death.h"
#include "inspect/peek.h"

#define MOST_MAPPINGS_TRIED 4096

static const char heap_messages[] =
    "free(*|malloc(*|realloc(*|calloc(*|munmap_chunk(*|mremap_chunk(*|malloc_*|double free*|"
    "corrupted *|tcache*|invalid fastbin*|invalid chunk*|unaligned *|int_mallinfo*|break adjusted*|"
    "Fatal glibc error: malloc*";

static const struct {
    enum cause cause;
    const char *text, *functions;
} ways[] = {
    {CAUSE_STACK_SMASHING, "stack smashing: a function's local buffer overflowed",
     "__stack_chk_fail*"},
    {CAUSE_BUFFER_OVERFLOW, "_FORTIFY_SOURCE stopped a buffer overflow", "__chk_fail"},
    {CAUSE_ASSERTION, "an assertion failed",
     "__assert_fail|__assert_perror_fail|__assert|std::__glibcxx_assert_fail|"
     "std::__replacement_assert|g_assertion_message*|_serverAssert*|ExceptionalCondition|"
     "node::Assert|qt_assert*"},
    {CAUSE_HEAP_CORRUPTION, "heap corruption", "malloc_printerr|__malloc_assert"},
    {CAUSE_ABORT, "a pure virtual function was called", "__cxa_pure_virtual"},
    {CAUSE_ABORT, "a fatal error of Python's", "Py_FatalError|_Py_FatalError*"},
    {CAUSE_ABORT, "a sanitizer found an error, and printed its report", "__sanitizer::Die"},
};

/* The message has a mapping of its own, which starts with its 32-bit size. */
static char *read_message_at(struct space *space, uint64_t address)
{
    char *message = address ? peek_string(space, address + 4, LONGEST_MESSAGE) : NULL;

    for (size_t size = text_of(message).size; size && message[size - 1] == '\n';)
        message[--size] = '\0';
    return message;
}

static char *read_message(const struct death *death, const struct code_address *in_library)
{
    return read_message_at(death->space,
                           peek_word(death->space, peek_symbol(in_library, "__abort_msg"), 0));
}

/* An abort that was caught leaves its message behind, so it counts only if libc called this one. */
static bool library_called_abort(const struct death *death, const struct call_name *abort)
{
    const struct stack_frame *frame = &death->stack->frames.items[abort->depth];

    if (abort->depth + 1 == death->stack->frames.count)
        return true;
    if (code_is_in_runtime_library(&frame->code))
        return frame[1].code.object == frame->code.object;
    return calls_find(&death->calls, "__libc_message*|__assert*|__libc_fatal|malloc_printerr");
}

static enum cause cause_of_message(const char *message)
{
    if (name_is_among(message, heap_messages) || strstr(message, ": malloc.c:"))
        return CAUSE_HEAP_CORRUPTION;
    if (strstr(message, "*** stack smashing detected"))
        return CAUSE_STACK_SMASHING;
    if (strstr(message, "*** buffer overflow detected"))
        return CAUSE_BUFFER_OVERFLOW;
    if (strstr(message, "ssertion ") || strstr(message, "Unexpected error: "))
        return CAUSE_ASSERTION;

    /* The rest of that sentence may be translated, but "program: file:line: " is not. */
    const char *line = strstr(message, ": ");

    line = line ? strchr(line + 1, ':') : NULL;
    return line && line[1] >= '1' && line[1] <= '9' ? CAUSE_ASSERTION : CAUSE_ABORT;
}

/* With no symbols, that mapping is sought. It is the newest, so it starts a range of the core. */
static char *seek_message(struct space *space)
{
    const struct mapping_table *mappings = space_mappings(space);
    uint64_t page_size = core_auxiliary_value(space_core(space), AT_PAGESZ);
    size_t tried = 0;

    for (const struct mapping *at = mapping_table_from(mappings, 0);
         at && page_size && tried++ < MOST_MAPPINGS_TRIED;
         at = mapping_table_from(mappings, at->limit)) {
        if (at->name.size || !(at->flags & MAPPING_WRITE) ||
            peek_number(space, at->start, 4) != page_size)
            continue;

        AUTO_FREE char *message = read_message_at(space, at->start);

        if (message && cause_of_message(message) != CAUSE_ABORT)
            return take_pointer(&message);
    }
    return NULL;
}

static char *find_message(const struct death *death)
{
    const struct call_name *abort = calls_find(&death->calls, "abort");
    const struct stack_frame *frames = death->stack->frames.items;

    if (abort)
        return library_called_abort(death, abort) ? read_message(death, &frames[abort->depth].code)
                                                  : NULL;

    /* The stack was cut short, or has no names. */
    for (size_t i = 0; i < death->calls.count; i++) {
        char *message = read_message(death, &frames[death->calls.items[i].depth].code);

        if (message)
            return message;
    }
    return death->calls.count && !*death->calls.items->name ? seek_message(death->space) : NULL;
}

bool explain_abort(struct crash *crash, const struct death *death)
{
    const char *message = crash->abort_message = find_message(death);
    enum cause cause = message ? cause_of_message(message) : CAUSE_UNKNOWN;

    if (cause == CAUSE_HEAP_CORRUPTION || cause == CAUSE_ASSERTION || cause == CAUSE_ABORT) {
        crash_set_cause(crash, cause, "%s%s",
                        cause == CAUSE_HEAP_CORRUPTION ? "heap corruption: " : "", message);
        return true;
    }

    for (size_t i = 0; i < COUNT_OF(ways); i++) {
        if (cause ? cause == ways[i].cause : !!calls_find(&death->calls, ways[i].functions)) {
            crash_set_cause(crash, ways[i].cause, "%s", ways[i].text);
            return true;
        }
    }
    return false;
}
