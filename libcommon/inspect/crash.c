#include "inspect/crash.h"

#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "inspect/death.h"
#include "inspect/system_call.h"

/* The longest way of dying: a runtime's hooks and handlers, and then the C library. */
#define DYING_FRAMES 48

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

void crash_set_cause(struct crash *crash, enum cause cause, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    char *text = must_vformat(format, arguments);
    va_end(arguments);

    free(crash->text);
    crash->text = text;
    crash->cause = cause;
}

/* One thread */

static bool is_own_signal(const struct space *space, const struct signal_info *signal)
{
    return signal_was_sent(signal) && signal->sender == space_core(space)->pid;
}

static bool explain_last_words(struct crash *crash, const struct death *death)
{
    return explain_go_panic(crash, death) || explain_abort(crash, death) ||
           explain_exception(crash, death) || explain_rust_panic(crash, death);
}

static void explain_sent_signal(struct crash *crash, const struct death *death)
{
    const struct signal_info *signal = &death->signal;
    AUTO_FREE char *name = signal_name(signal->number);

    if (signal->number == SIGXCPU && signal->code == SI_KERNEL)
        crash_set_cause(crash, CAUSE_RESOURCE_LIMIT, "it passed its limit of CPU time (ulimit -t)");
    else if (signal->number == SIGXFSZ && is_own_signal(death->space, signal))
        crash_set_cause(crash, CAUSE_RESOURCE_LIMIT, "a file passed its limit of size (ulimit -f)");
    else if (signal->number == SIGQUIT && signal->code == SI_KERNEL)
        crash_set_cause(crash, CAUSE_SENT, "SIGQUIT was sent from the terminal (Ctrl-\\)");
    else if (!signal_was_sent(signal))
        return;
    else if (!signal->sender)
        crash_set_cause(crash, CAUSE_SENT, "%s was sent from outside the process's PID namespace",
                        name);
    else if (!is_own_signal(death->space, signal))
        crash_set_cause(crash, CAUSE_SENT, "%s was sent by process %u, of user %u", name,
                        signal->sender, signal->sender_user);
    else if (signal->number != SIGABRT)
        crash_set_cause(crash, CAUSE_RAISED, "the process sent %s to itself", name);
    else if (!explain_last_words(crash, death))
        crash_set_cause(crash, CAUSE_ABORT, "%s",
                        calls_find(&death->calls, "abort") ? "abort() was called"
                                                           : "the process sent SIGABRT to itself");
}

/* For a core with no siginfo, as qemu-user writes them. */
static void infer_signal(struct death *death)
{
    const struct thread *thread = &death->stack->thread;
    struct signal_info *signal = &death->signal;

    if (system_call_raises(death->space, &death->registers, death->is_thumb, thread->id) ||
        (signal->number == SIGABRT && calls_find(&death->calls, "abort|runtime.raise")))
        *signal = (struct signal_info){signal->number, true, SI_TKILL,
                                       .sender = space_core(death->space)->pid};
    else
        death_infer_fault(death);
}

static void explain_death(struct crash *crash, struct death *death)
{
    if (!death->signal.has_code)
        infer_signal(death);

    if (signal_is_fault(&death->signal) ||
        (!death->signal.has_code &&
         !system_call_at(death->space, &death->registers, death->is_thumb).is_known))
        explain_fault(crash, death);
    else
        explain_sent_signal(crash, death);

    /* Some runtimes die by a trap. So does abort() in a container's process 1, which is immune to
     * the signals that it sends itself. */
    if ((crash->cause == CAUSE_TRAP || crash->cause == CAUSE_ILLEGAL_INSTRUCTION) &&
        !explain_last_words(crash, death) && calls_find(&death->calls, "abort"))
        crash_set_cause(crash, CAUSE_ABORT, "abort() was called");
}

static struct death death_of(struct space *space, const struct stack *stack)
{
    return (struct death){space, stack, .registers = stack->thread.registers,
                          .is_thumb = thread_is_in_thumb_code(space, &stack->thread)};
}

/* A handler that raises its own signal again, while that is blocked, and returns leaves no frame.
 * But the signal then strikes at the very instruction that faulted. */
static bool infer_fault_after_handler(struct death *death)
{
    return is_own_signal(death->space, &death->signal) &&
           !system_call_at(death->space, &death->registers, death->is_thumb).is_known &&
           death_infer_fault(death);
}

static void blame(struct crash *crash, struct death *death)
{
    bool had_handler = death->first || infer_fault_after_handler(death);

    crash->thread = death->stack->thread.id;
    calls_add_frames(&death->calls, death->stack, death->first, DYING_FRAMES);
    explain_death(crash, death);

    bool is_go_panic = calls_find(&death->calls, "runtime.dieFromSignal");

    calls_deinit(&death->calls);

    /* Go handles the SIGABRT of its own panic, and its explanation has set any real fault. */
    if (had_handler && !crash->first_fault.number && !is_go_panic) {
        crash->first_fault = death->signal;
        crash->fault_registers = death->registers;
    }
    if (!had_handler && signal_is_fault(&death->signal))
        crash->signal = death->signal;

    if (!crash->text)
        crash_set_cause(crash, CAUSE_UNKNOWN, "unknown: %s",
                        death->signal.has_code
                            ? "the signal's code does not tell"
                            : "the core does not say where the signal came from");
}

/* The process */

/* A handler may signal the whole process, or wake a thread that reports the crash and aborts. */
static bool may_be_passed_on(const struct crash *crash, const struct death *death)
{
    return crash->cause == CAUSE_RAISED || crash->cause == CAUSE_UNKNOWN ||
           (crash->cause == CAUSE_ABORT && !crash->abort_message && !death->first) ||
           (crash->cause == CAUSE_ABORT && death->signal.code != SI_TKILL);
}

static bool find_in_other_threads(struct death *found, const struct death *killed,
                                  const struct stack_list *stacks)
{
    bool is_found = false;

    for (size_t i = 0; i < stacks->count; i++) {
        struct death other = death_of(killed->space, &stacks->items[i]);

        if (other.stack->thread.id == killed->stack->thread.id ||
            !death_find_handled_signal(&other))
            continue;

        /* Go relays a SIGQUIT to each of its threads. */
        if (is_own_signal(other.space, &other.signal) && other.signal.number != SIGABRT)
            continue;

        *found = other;
        is_found = true;
        if (signal_is_fault(&other.signal))
            break;
    }
    return is_found;
}

static const struct stack *read_one(struct stack_list *stacks, struct space *space, uint32_t id)
{
    struct error ignored; /* the caller's own walk meets it again */

    return stacks_read(stacks, space, (struct stop_request){&id, 1}, CRASH_FRAMES, &ignored) &&
                   stacks->count
               ? stacks->items
               : NULL;
}

void crash_explain(struct crash *crash, struct space *space, const struct stack_list *whole,
                   struct python *python)
{
    const struct core *core = space_core(space);
    const struct thread_list *threads = space_threads(space);
    CLEANUP(stacks_deinit) struct stack_list one = {0};
    CLEANUP(stacks_deinit) struct stack_list all = {0};
    struct error ignored;

    if (!core || !threads->count || !threads->items->signal)
        return;

    const struct thread *killed = threads->items;
    const struct stack *stack = whole ? whole->items : read_one(&one, space, killed->id);
    struct signal_info signal = signal_info_parse(core->file.header, core->signal_info);
    struct death other;

    if (!stack)
        return;

    struct death death = death_of(space, stack);

    death.signal = signal.number == killed->signal ? signal : (struct signal_info){killed->signal};
    *crash = (struct crash){.signal = death.signal, .signalled_thread = killed->id};
    death_find_handled_signal(&death);
    blame(crash, &death);

    if (threads->count > 1 && may_be_passed_on(crash, &death) &&
        (whole || stacks_read(&all, space, (struct stop_request){0}, CRASH_FRAMES, &ignored)) &&
        find_in_other_threads(&other, &death, whole ? whole : &all)) {
        signal = crash->signal;
        crash_deinit(crash);
        *crash = (struct crash){.signal = signal, .signalled_thread = killed->id};
        death = other;
        blame(crash, &death);
    }

    CLEANUP(script_deinit) struct script script = {0};

    python_find(python, space, death.stack);
    python_frames_of(python, death.stack, &script);
    crash_sign_with_script(crash, space, death.stack, death.first, &script);
}
