#include "elf-stack/threads.h"

#include <inttypes.h>

#include "arch/register_names.h"
#include "cli/output.h"
#include "inspect/system_call.h"
#include "space/live_threads.h"

#define REGISTERS_IN_A_ROW 3

/* What one thread, or every thread of a group, is doing. */
struct activity {
    const char *state; /* or NULL */
    struct system_call call;
    char *call_name;
    int descriptor; /* or -1 */
    char *file;     /* that it is open on */
};

static void activity_deinit(struct activity *activity)
{
    free_pointee(&activity->call_name);
    free_pointee(&activity->file);
}

static const char *state_name(char letter)
{
    switch (letter) {
    case 'R':
        return "running";
    case 'S':
        return "sleeping";
    case 'D':
        return "uninterruptible";
    case 'T':
    case 't':
        return "stopped";
    case 'Z':
    case 'X':
        return "dead";
    case 'I':
        return "idle";
    default:
        return letter ? "waiting" : NULL;
    }
}

static struct activity activity_of(const struct report *report, const struct stack *stack)
{
    const struct stack_list *stacks = &report->survey.stacks;
    const struct live_process *live = space_live(report->space);
    const struct crash *crash = report_crash_of(report, stack);
    struct activity activity = {state_name(stack->thread.state), .descriptor = -1};

    /* The call by which a thread killed itself says nothing. */
    if (stack->is_kernel_worker || (crash && crash->cause != CAUSE_SENT))
        return activity;

    activity.call = survey_call_of(report->space, &stack->thread);
    if (activity.call.is_known)
        activity.call_name = survey_call_name(report->space, stack, &activity.call);
    activity.descriptor = system_call_descriptor(activity.call_name, &activity.call);

    for (size_t at = stack->next_alike; at; at = stacks->items[at].next_alike) {
        const struct thread *other = &stacks->items[at].thread;

        if (other->state != stack->thread.state)
            activity.state = NULL;
        if (activity.descriptor >= 0 &&
            survey_call_of(report->space, other).arguments[0] != activity.call.arguments[0])
            activity.descriptor = -1;
    }

    if (live && activity.descriptor >= 0)
        activity.file = live_descriptor_target(live, stack->thread.id, activity.descriptor);
    return activity;
}

/* Text */

static void add_lock(struct buffer *line, const struct wait *wait)
{
    buffer_add_string(line, wait->kind == WAIT_MUTEX     ? "for the mutex "
                            : wait->kind == WAIT_TO_READ ? "to read-lock the rwlock "
                            : wait->kind == WAIT_LOCK    ? "for the lock "
                                                         : "to write-lock the rwlock ");
    if (wait->name)
        buffer_format(line, "`%s`", wait->name);
    else
        buffer_format(line, "at 0x%" PRIx64, wait->address);
}

static void add_wait(struct buffer *line, const struct wait *wait)
{
    buffer_add_string(line, wait->has_timeout ? "waits, with a timeout, " : "waits ");
    if (wait->kind == WAIT_JOIN) {
        buffer_format(line, "for thread %u to end", wait->holder);
        return;
    }

    add_lock(line, wait);
    if (wait->holder == wait->thread)
        buffer_add_string(line, ", which it holds itself");
    else if (wait->holder)
        buffer_format(line, ", which thread %u holds", wait->holder);
    else if (wait->owner && wait->is_shared)
        buffer_format(line, ", which thread %u of another process holds", wait->owner);
    else if (wait->owner)
        buffer_format(line, ", which was left locked by thread %u, now gone", wait->owner);
    else if (wait->readers)
        buffer_format(line, ", which %u %s", wait->readers,
                      wait->readers == 1 ? "reader holds" : "readers hold");
}

void add_activity(struct buffer *line, const struct report *report, const struct stack *stack)
{
    const struct wait *wait = waits_of(&report->survey.waits, stack->thread.id);
    CLEANUP(activity_deinit) struct activity activity = activity_of(report, stack);

    /* A kernel's task has words of its own. */
    if (!space_core(report->space) && !space_live(report->space))
        return;

    if (wait) {
        buffer_add_string(line, stack->next_alike ? "; each " : " ");
        add_wait(line, wait);
        buffer_add_string(line, wait->deadlock ? ": deadlock" : "");
        return;
    }

    if (activity.state)
        buffer_format(line, ", %s", activity.state);
    if (!activity.call.is_known)
        return;

    buffer_add_string(line, activity.state ? " in " : ", in ");
    if (!activity.call_name)
        buffer_format(line, "system call %ld", activity.call.number);
    else if (activity.descriptor < 0)
        buffer_format(line, "%s()", activity.call_name);
    else
        buffer_format(line, "%s() on descriptor %d", activity.call_name, activity.descriptor);

    if (activity.file)
        buffer_format(line, " (%s)", activity.file);
}

void print_deadlocks(const struct report *report)
{
    const struct wait_list *waits = &report->survey.waits;
    CLEANUP(buffer_deinit) struct buffer line = {0};
    AUTO_FREE bool *is_printed = must_calloc(waits->deadlock_count + 1, sizeof *is_printed);

    for (size_t i = 0; i < waits->count; i++) {
        const struct wait *first = &waits->items[i];

        if (!first->deadlock || is_printed[first->deadlock])
            continue;

        is_printed[first->deadlock] = true;
        for (const struct wait *wait = first; wait;) {
            buffer_format(&line, "%s thread %u ", wait == first ? "Deadlock:" : "         ",
                          wait->thread);
            add_wait(&line, wait);
            print_line(&line, STYLE_ALARM);
            wait = wait->holder == first->thread ? NULL : waits_of(waits, wait->holder);
        }
    }
}

/* Registers */

static struct register_list list_registers(const struct report *report,
                                           const struct registers *registers,
                                           const struct thread *thread)
{
    return registers_name(space_process_header(report->space)->arch, registers,
                          thread ? thread->saved : NULL, thread ? thread->saved_count : 0);
}

static void print_register_list(const char *title, struct register_list list)
{
    struct buffer *out = output_buffer();

    buffer_format(out, "%s:%s\n", title, list.count ? "" : " unknown");
    for (size_t i = 0; i < list.count; i++) {
        bool ends_row = (i + 1) % REGISTERS_IN_A_ROW == 0 || i + 1 == list.count;

        buffer_format(out, "  %-7.*s 0x%-*" PRIx64 "%s", TEXT_ARGS(list.items[i].name),
                      ends_row ? 0 : 16, list.items[i].value, ends_row ? "\n" : "");
    }
}

void print_registers(const struct report *report, const struct stack *stack)
{
    const struct crash *crash = report_crash_of(report, stack);

    print_register_list("Registers",
                        list_registers(report, &stack->thread.registers, &stack->thread));
    if (crash && crash->first_fault.number)
        print_register_list("Registers at the first signal",
                            list_registers(report, &crash->fault_registers, NULL));
}

/* JSON */

void add_registers_key(struct buffer *out, const struct report *report,
                       const struct registers *registers, const struct thread *thread)
{
    struct register_list list = list_registers(report, registers, thread);

    buffer_add_string(out, "\"registers\":{");
    for (size_t i = 0; i < list.count; i++)
        buffer_format(out, "\"%.*s\":\"0x%" PRIx64 "\",", TEXT_ARGS(list.items[i].name),
                      list.items[i].value);
    end_json_object(out);
}

static void add_lock_key(struct buffer *out, const struct wait *wait)
{
    buffer_format(out, "\"waits_for\":{\"address\":\"0x%" PRIx64 "\",", wait->address);
    add_json_text(out, "name", wait->name);
    add_json_number(out, "thread", wait->holder);
    add_json_text(out, "kind",
                  wait->kind == WAIT_MUTEX  ? "mutex"
                  : wait->kind == WAIT_LOCK ? "lock"
                                            : "rwlock");
    if (wait->owner && !wait->holder)
        add_json_number(out, "owner", wait->owner);
    if (wait->readers)
        add_json_number(out, "readers", wait->readers);
    end_json_object(out);
}

void add_activity_keys(struct buffer *out, const struct report *report, const struct stack *stack)
{
    const struct wait *wait = waits_of(&report->survey.waits, stack->thread.id);
    CLEANUP(activity_deinit) struct activity activity = activity_of(report, stack);

    if (activity.state)
        buffer_format(out, "\"state\":\"%c\",", stack->thread.state);
    if (activity.call_name)
        add_json_text(out, "syscall", activity.call_name);
    else if (activity.call.is_known)
        buffer_format(out, "\"syscall\":\"%ld\",", activity.call.number);
    if (activity.descriptor >= 0)
        buffer_format(out, "\"descriptor\":%d,", activity.descriptor);
    if (activity.file)
        add_json_text(out, "file", activity.file);

    if (wait && wait->kind == WAIT_JOIN)
        add_json_number(out, "joins", wait->holder);
    else if (wait)
        add_lock_key(out, wait);
    buffer_format(out, "\"deadlock\":%s,", wait && wait->deadlock ? "true" : "false");
}
