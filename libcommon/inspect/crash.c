#include "inspect/crash.h"

#include <signal.h>
#include <stdlib.h>

#include "inspect/peek.h"

#define LONGEST_MESSAGE 4096

const char *cause_name(enum cause cause)
{
    static const char *const names[] = {
        [CAUSE_NULL_POINTER] = "null_pointer",
        [CAUSE_BAD_ADDRESS] = "bad_address",
        [CAUSE_STACK_OVERFLOW] = "stack_overflow",
        [CAUSE_READ_ONLY] = "read_only",
        [CAUSE_NOT_EXECUTABLE] = "not_executable",
        [CAUSE_PAST_END_OF_FILE] = "past_end_of_file",
        [CAUSE_MISALIGNED] = "misaligned",
        [CAUSE_GENERAL_PROTECTION] = "general_protection",
        [CAUSE_HARDWARE_ERROR] = "hardware_error",
        [CAUSE_DIVISION_BY_ZERO] = "division_by_zero",
        [CAUSE_ARITHMETIC] = "arithmetic",
        [CAUSE_ILLEGAL_INSTRUCTION] = "illegal_instruction",
        [CAUSE_TRAP] = "trap",
        [CAUSE_SECCOMP] = "seccomp",
        [CAUSE_RESOURCE_LIMIT] = "resource_limit",
        [CAUSE_SENT] = "sent",
        [CAUSE_RAISED] = "raised",
        [CAUSE_ASSERTION] = "assertion",
        [CAUSE_HEAP_CORRUPTION] = "heap_corruption",
        [CAUSE_STACK_SMASHING] = "stack_smashing",
        [CAUSE_BUFFER_OVERFLOW] = "buffer_overflow",
        [CAUSE_EXCEPTION] = "exception",
        [CAUSE_PANIC] = "panic",
        [CAUSE_ABORT] = "abort",
    };

    return names[cause];
}

void crash_deinit(struct crash *crash)
{
    free(crash->text);
    free(crash->abort_message);
    free(crash->exception_type);
    free(crash->exception_message);
    free(crash->signature);
    *crash = (struct crash){0};
}

/* __abort_msg points to a 32-bit size, which is the mapping's, and then the text. */
static char *read_abort_message(struct space *space, const struct stack *stack)
{
    uint64_t address = 0;

    for (size_t i = 0; !address && i < stack->frames.count; i++)
        address = peek_word(space, peek_symbol(&stack->frames.items[i].code, "__abort_msg"), 0);

    char *message = address ? peek_string(space, address + 4, LONGEST_MESSAGE) : NULL;

    if (message && text_ends_with(text_of(message), "\n"))
        message[strlen(message) - 1] = '\0';
    return message;
}

void crash_explain(struct crash *crash, struct space *space, const struct stack_list *whole)
{
    const struct core *core = space_core(space);
    const struct thread_list *threads = space_threads(space);
    CLEANUP(stacks_deinit) struct stack_list own = {0};
    struct error ignored;

    if (!core || !threads->count || !threads->items->signal)
        return;

    crash->thread = crash->signalled_thread = threads->items->id;
    crash->signal = signal_info_parse(core->file.header, core->signal_info);
    if (crash->signal.number != threads->items->signal)
        crash->signal = (struct signal_info){threads->items->signal};

    if (!whole && stacks_read(&own, space, (struct stop_request){&crash->thread, 1}, 64, &ignored))
        whole = &own;
    if (whole && crash->signal.number == SIGABRT)
        crash->abort_message = read_abort_message(space, whole->items);
}

void crash_sign(struct crash *crash, const struct stack *stack, size_t first)
{
    crash->has_culprit = first < stack->frames.count;
    crash->culprit = first;
}
