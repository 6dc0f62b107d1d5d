/*
 * A Go panic's text, or a fatal error's, with no DWARF. It relies on what the runtime's assembly
 * and linker rely on too: the first fields of a goroutine's g, and of a type. The rest is
 * cross-checked.
 */
#include <inttypes.h>
#include <signal.h>

#include "inspect/death.h"
#include "inspect/peek.h"

enum { G_STACK_LOW, G_STACK_HIGH, G_PANIC = 4, G_M = 6, G_WORDS = 64, M_WORDS = 64 };

enum go_kind {
    KIND_BOOL = 1,
    KIND_INT = 2,
    KIND_INT64 = 6,
    KIND_UINTPTR = 12,
    KIND_STRING = 24,
    KIND_MASK = 31,
};

#define MOST_FRAME_WORDS 256
#define LARGEST_STACK ((uint64_t)1 << 32)

struct frame_range {
    uint64_t start, end;
};

static struct frame_range range_of(const struct stack *stack, size_t depth)
{
    const struct stack_frame *frame = &stack->frames.items[depth];

    return (struct frame_range){frame->sp, depth + 1 < stack->frames.count ? frame[1].sp : 0};
}

/* A g starts with the bounds of its stack, which it lies outside of. */
static bool is_goroutine_of(struct space *space, uint64_t g, struct frame_range frame)
{
    uint64_t low = peek_is_writable(space, g) ? peek_word(space, g, G_STACK_LOW) : 0;

    return low && low <= frame.start && frame.start < peek_word(space, g, G_STACK_HIGH) &&
           peek_word(space, g, G_STACK_HIGH) - low <= LARGEST_STACK &&
           peek_is_writable(space, peek_word(space, g, G_M)) &&
           (g < low || g >= peek_word(space, g, G_STACK_HIGH));
}

/* The thread has moved to its system stack's g, whose m points to the goroutine. */
static uint64_t find_goroutine(const struct death *death, struct frame_range frame)
{
    struct space *space = death->space;
    uint8_t holder = space_process_header(space)->arch->unwind->go_register;
    uint64_t m = holder == NO_REGISTER ? 0 : peek_word(space, death->registers.values[holder], G_M);

    for (int64_t i = 0; m && i < M_WORDS; i++) {
        if (is_goroutine_of(space, peek_word(space, m, i), frame))
            return peek_word(space, m, i);
    }

    for (int64_t i = 0; i < MOST_FRAME_WORDS; i++) {
        if (is_goroutine_of(space, peek_word(space, frame.start, i), frame))
            return peek_word(space, frame.start, i);
    }
    return 0;
}

/* Before it dies, the runtime has replaced an error or a Stringer with its text. */
static char *read_value(struct space *space, uint64_t type, uint64_t data)
{
    uint64_t size = peek_word(space, type, 0);
    uint64_t kind = peek_number(space, type + 2 * peek_word_size(space) + 7, 1) & KIND_MASK;
    uint64_t number;

    if (kind == KIND_STRING)
        return peek_text(space, peek_word(space, data, 0), peek_word(space, data, 1),
                         LONGEST_MESSAGE);
    if (kind < KIND_BOOL || kind > KIND_UINTPTR || size < 1 || size > sizeof number ||
        !peek_try(space, data, size, &number))
        return NULL;

    if (kind == KIND_BOOL)
        return must_strdup(number ? "true" : "false");
    return kind <= KIND_INT64 ? must_format("%" PRId64, sign_extend(number, 8 * (unsigned)size))
                              : must_format("%" PRIu64, number);
}

/* The value is a _panic's first field, or in most releases its second, after a stack address. */
static char *read_panic(struct space *space, uint64_t g)
{
    uint64_t panic = peek_word(space, g, G_PANIC);
    int64_t at = peek_is_constant(space, peek_word(space, panic, 0)) ? 0 : 1;

    return panic ? read_value(space, peek_word(space, panic, at), peek_word(space, panic, at + 1))
                 : NULL;
}

/* g has sig, a slice, sigcode0, sigcode1 and sigpc in a row, and the last is the frame's pc. */
static struct signal_info read_fault(struct space *space, uint64_t g, uint64_t pc)
{
    uint64_t word = peek_word_size(space);

    for (int64_t i = G_WORDS; g && i > G_M + 6; i--) {
        if (peek_word(space, g, i) != pc)
            continue;

        uint64_t slice = g + (uint64_t)(i - 5) * word;
        uint64_t number = peek_number(space, slice - 4, 4);
        struct signal_info signal = {(unsigned)(number ? number : peek_number(space, slice - 8, 4)),
                                     true, (int)peek_word(space, g, i - 2), true,
                                     peek_word(space, g, i - 1)};

        signal.has_address = signal.code != SI_KERNEL;
        if (signal_is_fault(&signal))
            return signal;
    }
    return (struct signal_info){0};
}

/* The handler has returned, after making it look as if the faulting code had called sigpanic. */
static void explain_sigpanic(struct crash *crash, const struct death *death, uint64_t g)
{
    const struct call_name *sigpanic = calls_find(&death->calls, "runtime.sigpanic");
    struct death fault = {death->space, death->stack, sigpanic ? sigpanic->depth + 1 : SIZE_MAX};

    if (fault.first >= death->stack->frames.count)
        return;

    const struct stack_frame *frame = &death->stack->frames.items[fault.first];

    fault.signal = read_fault(death->space, g, frame->code.address);
    if (!fault.signal.number)
        return;

    register_set(&fault.registers, REGISTER_PC, frame->code.address);
    register_set(&fault.registers, space_process_header(death->space)->arch->unwind->sp, frame->sp);
    crash->first_fault = fault.signal;
    crash->fault_registers = fault.registers;
    explain_fault(crash, &fault);
}

static void explain_gopanic(struct crash *crash, const struct death *death, size_t depth)
{
    uint64_t g = find_goroutine(death, range_of(death->stack, depth));
    AUTO_FREE char *text = read_panic(death->space, g);

    /* A deferred function may have recovered from the fault, and then panicked by itself. */
    if (!text || text_starts_with(text_of(text), "runtime error: "))
        explain_sigpanic(crash, death, g);

    if (crash->cause && text)
        crash_set_cause(crash, crash->cause, "%s (panic: %s)", crash->text, text);
    else if (text)
        crash_set_cause(crash, CAUSE_PANIC, "panic: %s", text);
    else if (!crash->cause)
        crash_set_cause(crash, CAUSE_PANIC, "a panic, whose value is no text or number");
}

/* Fatal errors */

/* Its argument is a constant, which it keeps in its frame or in its caller's for a closure. */
static void explain_throw(struct crash *crash, const struct death *death, size_t depth)
{
    struct space *space = death->space;
    struct frame_range frame = range_of(death->stack, depth);
    uint64_t word = peek_word_size(space);
    AUTO_FREE char *text = NULL;

    for (uint64_t at = frame.start;
         !text && at < frame.end + 2 * word && at - frame.start < MOST_FRAME_WORDS * word;
         at += word) {
        const struct mapping *mapping = space_mapping_at(space, peek_word(space, at, 0));
        uint64_t size = peek_word(space, at, 1);

        if (mapping && !(mapping->flags & (MAPPING_WRITE | MAPPING_EXECUTE)) && size > 1 &&
            size < LONGEST_MESSAGE)
            text = peek_text(space, peek_word(space, at, 0), size, LONGEST_MESSAGE);
    }

    crash_set_cause(crash,
                    calls_find(&death->calls, "runtime.newstack") &&
                            text_is(text_of(text), "stack overflow")
                        ? CAUSE_STACK_OVERFLOW
                        : CAUSE_PANIC,
                    "fatal error%s%s", text ? ": " : " in Go's runtime", text ? text : "");

    /* A fault at an address that is far from nil is fatal at once. */
    explain_sigpanic(crash, death, find_goroutine(death, frame));
}

bool explain_go_panic(struct crash *crash, const struct death *death)
{
    const struct call_name *call =
        calls_find(&death->calls, "runtime.gopanic|runtime.throw|runtime.fatal");

    if (call && strcmp(call->name, "runtime.gopanic") == 0)
        explain_gopanic(crash, death, call->depth);
    else if (call)
        explain_throw(crash, death, call->depth);
    return call;
}
