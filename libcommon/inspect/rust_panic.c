/*
 * A Rust panic's text. The standard library hands its hook a PanicHookInfo, which is still on the
 * stack when the process aborts: a `&dyn Any` for the text, beside a `&Location`. Rust fixes no
 * order of fields and a stripped program has no names, so the two are known by their shape.
 */
#include "inspect/death.h"
#include "inspect/peek.h"

#define MOST_WORDS_SOUGHT 2048
#define FRAMES_SOUGHT_WITHOUT_NAMES 12
#define LONGEST_PATH 1024

static const char panickers[] = "rust_panic|__rustc::rust_panic|std::panicking::rust_panic*|"
                                "std::panicking::panic_with_hook|rust_begin_unwind|"
                                "__rustc::rust_begin_unwind|core::panicking::*";

/* A &str and two 32-bit numbers, among the constants. Returns "file:line:column", or NULL. */
static char *read_location(struct space *space, uint64_t address)
{
    uint64_t numbers = address + 2 * peek_word_size(space);

    if (address % 4 || !peek_is_constant(space, address) ||
        !peek_is_constant(space, peek_word(space, address, 0)))
        return NULL;

    AUTO_FREE char *file =
        peek_text(space, peek_word(space, address, 0), peek_word(space, address, 1), LONGEST_PATH);

    return text_ends_with(text_of(file), ".rs")
               ? must_format("%s:%u:%u", file, (unsigned)peek_number(space, numbers, 4),
                             (unsigned)peek_number(space, numbers + 4, 4))
               : NULL;
}

/* A vtable starts with drop, the size and the alignment: two words are a &str, three a String. */
static char *read_payload(struct space *space, uint64_t data, uint64_t vtable)
{
    uint64_t word = peek_word_size(space);

    if (!peek_is_writable(space, data) || !peek_is_constant(space, vtable) ||
        peek_word(space, vtable, 2) != word)
        return NULL;

    uint64_t drop = peek_word(space, vtable, 0);
    uint64_t size = peek_word(space, vtable, 1);
    uint64_t first = peek_word(space, data, 0);
    uint64_t second = peek_word(space, data, 1);
    uint64_t length = peek_word(space, data, 2);

    /* A &str has no drop, or in older releases one that does nothing. */
    if (size == 2 * word && (!drop || peek_is_constant(space, drop)) &&
        peek_is_constant(space, first))
        return peek_text(space, first, second, LONGEST_MESSAGE);

    /* The pointer and the capacity have changed places between releases. */
    if (size == 3 * word && length && length <= MIN_OF(first, second))
        return peek_text(space, MAX_OF(first, second), length, LONGEST_MESSAGE);
    return NULL;
}

static bool explain_from_hook_info(struct crash *crash, struct space *space, uint64_t start,
                                   uint64_t end)
{
    uint64_t word = peek_word_size(space);

    for (uint64_t at = start; at < end && at - start < MOST_WORDS_SOUGHT * word; at += word) {
        AUTO_FREE char *text =
            read_payload(space, peek_word(space, at, 0), peek_word(space, at, 1));

        for (int64_t beside = 3; text && beside >= -2; beside--) {
            AUTO_FREE char *location = read_location(space, peek_word(space, at, beside));

            if (location) {
                crash_set_cause(crash, CAUSE_PANIC, "a panic at %s: %s", location, text);
                return true;
            }
        }
    }
    return false;
}

bool explain_rust_panic(struct crash *crash, const struct death *death)
{
    const struct call_name *panicker = calls_find(&death->calls, panickers);
    const struct call_name *abort = calls_find(&death->calls, "abort");
    const struct stack *stack = death->stack;

    /* Only where abort()'s caller has no name might it be Rust's all the same. */
    if (!panicker && abort && abort + 1 < death->calls.items + death->calls.count && *abort[1].name)
        return false;

    size_t first = panicker ? panicker->depth : abort ? abort->depth + 1 : death->first;
    size_t end = MIN_OF(first + FRAMES_SOUGHT_WITHOUT_NAMES, stack->frames.count - 1);

    if (first < end && explain_from_hook_info(crash, death->space, stack->frames.items[first].sp,
                                              stack->frames.items[end].sp))
        return true;

    if (panicker)
        crash_set_cause(crash, CAUSE_PANIC, "a panic, whose text was not found");
    return panicker;
}
