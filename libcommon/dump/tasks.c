#include "dump/tasks.h"

#include <stdlib.h>

#include "base/report.h"
#include "dump/printk.h"
#include "dump/processors.h"
#include "dump/vmcoreinfo.h"

#define TASK_COMM_LEN 16
#define SMALLEST_STACK 16384

/* From include/linux/sched.h. The low bits have been in this order since Linux 4.14. */
#define STATE_LETTERS "SDTtXZP"
#define TASK_REPORT 0x7f
#define TASK_IDLE 0x402
#define TASK_WAITS_UNREPORTED 0x9000 /* for a sleeping lock, or frozen: shown as D */

/* A register that the scheduler saves, by its DWARF number. */
struct saved_register {
    uint8_t number;
    const char *member;
};

#define MOST_SAVED 13

static const struct saved_register x86_saved[MOST_SAVED] = {
    {REGISTER_PC, "ret_addr"},
    {3, "bx"},
    {6, "bp"},
    {12, "r12"},
    {13, "r13"},
    {14, "r14"},
    {15, "r15"},
};
static const struct saved_register arm64_saved[MOST_SAVED] = {
    {REGISTER_PC, "pc"}, {29, "fp"},  {31, "sp"},  {19, "x19"}, {20, "x20"},
    {21, "x21"},         {22, "x22"}, {23, "x23"}, {24, "x24"}, {25, "x25"},
    {26, "x26"},         {27, "x27"}, {28, "x28"},
};

struct task_reader {
    struct dump *dump;
    struct task_list *tasks;
    struct number_map by_address; /* positions plus one */
    struct processor_list processors;
    bool is_x86, has_broken_list;

    /* Offsets. */
    uint64_t link, signal, thread_head, thread_link;
    uint64_t pid, comm, state, exit_state, stack, cpu, saved_sp;
    uint64_t current, idle;
    uint64_t saved[MOST_SAVED];
};

static void task_reader_deinit(struct task_reader *reader)
{
    number_map_deinit(&reader->by_address);
    free(reader->processors.items);
}

static uint64_t either_offset(struct dump *dump, const char *newer, const char *older)
{
    uint64_t offset = dump_offset(dump, newer);

    return offset == NO_MEMBER ? dump_offset(dump, older) : offset;
}

static bool find_offsets(struct task_reader *reader, struct error *error)
{
    const struct saved_register *saved = reader->is_x86 ? x86_saved : arm64_saved;
    struct dump *dump = reader->dump;

    error->message[0] = '\0';
    reader->link = dump_required_offset(dump, "task_struct.tasks", error);
    reader->signal = dump_required_offset(dump, "task_struct.signal", error);
    reader->thread_head = dump_required_offset(dump, "signal_struct.thread_head", error);
    reader->thread_link = dump_required_offset(dump, "task_struct.thread_node", error);
    reader->pid = dump_required_offset(dump, "task_struct.pid", error);
    reader->comm = dump_required_offset(dump, "task_struct.comm", error);
    reader->stack = dump_required_offset(dump, "task_struct.stack", error);
    reader->current = dump_required_offset(dump, "rq.curr", error);
    reader->idle = dump_required_offset(dump, "rq.idle", error);
    reader->state = either_offset(dump, "task_struct.__state", "task_struct.state");
    reader->exit_state = dump_offset(dump, "task_struct.exit_state");
    reader->cpu = either_offset(dump, "task_struct.thread_info.cpu", "task_struct.cpu");

    if (reader->is_x86)
        reader->saved_sp = dump_required_offset(dump, "task_struct.thread.sp", error);

    for (size_t i = 0; i < MOST_SAVED && saved[i].member; i++) {
        AUTO_FREE char *path = must_format(
            "%s.%s", reader->is_x86 ? "inactive_task_frame" : "task_struct.thread.cpu_context",
            saved[i].member);

        reader->saved[i] = dump_required_offset(dump, path, error);
    }
    return !error->message[0];
}

/* As task_state_to_char() has it. */
static char state_letter(uint64_t state, uint64_t exit_state)
{
    uint64_t reported = (state | exit_state) & TASK_REPORT;

    if ((state & TASK_IDLE) == TASK_IDLE)
        return 'I';
    if (reported)
        return STATE_LETTERS[63 - __builtin_clzll(reported)];
    return state & TASK_WAITS_UNREPORTED ? 'D' : 'R';
}

/* x86-64 pushes the registers on the task's stack, and arm64 keeps them in the task_struct. */
static enum task_start read_switch_frame(const struct task_reader *reader, struct task *task)
{
    const struct saved_register *saved = reader->is_x86 ? x86_saved : arm64_saved;
    struct dump_memory *memory = &reader->dump->memory;
    struct registers *registers = &task->thread.registers;
    uint64_t base = task->address;
    uint64_t value;

    if (!dump_read_number(memory, task->address + reader->stack, 8, &value))
        return START_UNREADABLE;
    if (value == 0)
        return START_NONE;
    if (reader->is_x86 && !dump_read_number(memory, task->address + reader->saved_sp, 8, &base))
        return START_UNREADABLE;

    for (size_t i = 0; i < MOST_SAVED && saved[i].member; i++) {
        if (!dump_read_number(memory, base + reader->saved[i], 8, &value))
            return START_UNREADABLE;
        register_set(registers, saved[i].number, value);
    }

    if (reader->is_x86)
        register_set(registers, unwind_x86_64.sp, base + reader->saved[0] + 8);
    return START_SWITCH;
}

/* Finds or adds one. NULL when it cannot be read. It lasts until the next call. */
static struct task *add_task(struct task_reader *reader, uint64_t address)
{
    struct dump *dump = reader->dump;
    uint64_t position = number_map_get(&reader->by_address, address);
    struct task task = {address};
    uint64_t pid;

    if (position)
        return &reader->tasks->items[position - 1];
    if (!dump_read_number(&dump->memory, address + reader->pid, 4, &pid) ||
        !dump_read_string(&dump->memory, address + reader->comm, task.thread.name,
                          TASK_COMM_LEN + 1)) {
        reader->has_broken_list = true;
        return NULL;
    }

    task.thread.id = (uint32_t)pid;
    task.thread.state = state_letter(dump_member(dump, address, reader->state, 4),
                                     dump_member(dump, address, reader->exit_state, 4));
    task.thread.cpu = (uint32_t)dump_member(dump, address, reader->cpu, 4);
    task.thread.has_cpu = true;
    task.start = read_switch_frame(reader, &task);

    if (task.start == START_UNREADABLE) {
        task.failure = dump->memory.failure;
        task.failed_address = dump->memory.failed_address;
    }

    *ARRAY_PUSH(reader->tasks) = task;
    number_map_put(&reader->by_address, address, reader->tasks->count);
    return &reader->tasks->items[reader->tasks->count - 1];
}

static void add_listed_tasks(struct task_reader *reader, uint64_t init_task)
{
    struct dump *dump = reader->dump;
    struct address_list leaders = {0};
    struct address_list threads = {0};

    reader->has_broken_list |= !dump_read_list(dump, init_task + reader->link, &leaders);

    for (size_t i = 0; i < leaders.count; i++) {
        uint64_t leader = leaders.items[i] - reader->link;
        size_t first = threads.count;

        add_task(reader, leader);
        reader->has_broken_list |= !dump_read_list(
            dump, dump_member(dump, leader, reader->signal, 8) + reader->thread_head, &threads);

        for (size_t j = first; j < threads.count; j++)
            add_task(reader, threads.items[j] - reader->thread_link);
    }

    free(leaders.items);
    free(threads.items);
}

/* Running tasks */

static void start_from_processor(struct task *task, const struct processor *processor)
{
    task->thread.registers =
        processor->is_in_user_mode ? (struct registers){0} : processor->registers;
    task->thread.cpu = processor->number;
    task->thread.has_cpu = processor->has_number;
    task->thread.is_running = true;
    task->start = !processor->has_registers    ? START_NOT_SAVED
                  : processor->is_in_user_mode ? START_NONE
                                               : START_CPU;
}

/* The scheduler names the next task before it has left the stack of the one before. */
static struct task *task_being_left(const struct task_reader *reader,
                                    const struct processor *processor)
{
    uint64_t sp =
        processor->registers.values[reader->is_x86 ? unwind_x86_64.sp : unwind_aarch64.sp];

    for (size_t i = 0; processor->has_registers && i < reader->tasks->count; i++) {
        struct task *task = &reader->tasks->items[i];

        if (task->thread.cpu == processor->number &&
            sp - dump_member(reader->dump, task->address, reader->stack, 8) < SMALLEST_STACK)
            return task;
    }
    return NULL;
}

static uint64_t queued_task(const struct task_reader *reader, uint64_t runqueues,
                            const struct processor *processor, uint64_t member)
{
    return dump_member(reader->dump, runqueues + processor->per_cpu_offset, member, 8);
}

static bool list_tasks(struct task_reader *reader, struct error *error)
{
    struct processor_list *processors = &reader->processors;
    uint64_t init_task;
    uint64_t runqueues;
    size_t kept = 0;

    if (!dump_symbol(reader->dump, "init_task", &init_task, error) ||
        !dump_symbol(reader->dump, "runqueues", &runqueues, error) || !find_offsets(reader, error))
        return false;

    dump_read_processors(reader->dump, processors);

    /* The idle tasks are in no list. An offline processor's has nothing to show. */
    for (size_t i = 0; i < processors->count; i++) {
        const struct processor *processor = &processors->items[i];
        uint64_t idle = queued_task(reader, runqueues, processor, reader->idle);

        if (processor->is_online || processor->has_registers ||
            idle != queued_task(reader, runqueues, processor, reader->current)) {
            add_task(reader, idle);
            processors->items[kept++] = *processor;
        }
    }

    processors->count = kept;
    add_listed_tasks(reader, init_task);

    for (size_t i = 0; i < processors->count; i++) {
        const struct processor *processor = &processors->items[i];
        struct task *current =
            add_task(reader, queued_task(reader, runqueues, processor, reader->current));
        struct task *left = task_being_left(reader, processor);

        if (left || current)
            start_from_processor(left ? left : current, processor);
    }

    if (reader->tasks->count == 0)
        return dump_fail_reading(&reader->dump->memory, "the list of tasks", error);
    return !reader->has_broken_list ||
           FAIL(error,
                "%s: a list of tasks is damaged, or is not all in the dump, so some may be missing",
                reader->dump->path);
}

/* With no task_struct to read, only the log can name a task: the one that crashed. */
static void list_processors(struct task_reader *reader, const struct crash_words *words)
{
    reader->processors.count = 0;
    dump_read_saved_processors(reader->dump, &reader->processors);

    for (size_t i = 0; i < reader->processors.count; i++) {
        struct processor *processor = &reader->processors.items[i];
        struct task *task = ARRAY_PUSH(reader->tasks);
        struct text comm = text_head(words->comm, TASK_COMM_LEN);
        bool has_crashed =
            words->has_task && (processor->has_number || words->pid == 0
                                    ? processor->number == words->cpu && !processor->note_pid
                                    : processor->note_pid == words->pid);

        *task =
            (struct task){.thread.id = has_crashed ? (uint32_t)words->pid : processor->note_pid};
        if (has_crashed) {
            processor->number = (uint32_t)words->cpu;
            processor->has_number = true;
            memcpy(task->thread.name, comm.data, comm.size);
        }
        start_from_processor(task, processor);
    }
}

/* The crash */

static void put_first(struct task_list *tasks, size_t position)
{
    struct task task = tasks->items[position];

    memmove(tasks->items + 1, tasks->items, position * sizeof task);
    tasks->items[0] = task;
}

static void report_crash(struct dump *dump, struct task_list *tasks,
                         const struct crash_words *words)
{
    struct dump_report *report = &dump->report;
    uint64_t variable = dump_optional_symbol(dump, "panic_cpu");
    uint64_t cpu = UINT32_MAX;
    bool is_known =
        variable && dump_read_number(&dump->memory, variable, 4, &cpu) && cpu != UINT32_MAX;

    /* An oops alone need not stop the kernel. */
    report->has_crashed =
        is_known || words->panic.data || vmcoreinfo_text(dump->memory.info, "CRASHTIME").data;
    if (!report->has_crashed)
        return;

    report->is_oops = words->oops.data != NULL;
    if (words->oops.data || words->panic.data)
        report->message =
            must_format("%.*s%s%.*s", TEXT_ARGS(words->oops),
                        words->oops.data && words->panic.data ? "; " : "", TEXT_ARGS(words->panic));

    for (size_t i = 0; (is_known || words->has_task) && !report->has_culprit && i < tasks->count;
         i++) {
        const struct thread *thread = &tasks->items[i].thread;

        report->has_culprit =
            thread->is_running && thread->has_cpu && thread->cpu == (is_known ? cpu : words->cpu);
        if (report->has_culprit)
            put_first(tasks, i);
    }
}

void dump_read_tasks(struct dump *dump, struct task_list *tasks)
{
    CLEANUP(task_reader_deinit)
    struct task_reader reader = {dump, tasks, .is_x86 = dump->memory.file.machine == EM_X86_64};
    CLEANUP(buffer_deinit) struct buffer log = {0};
    struct error error;

    free(dump->report.message);
    free(dump->report.shortfall);
    dump->report = (struct dump_report){dump->report.release};

    if (!dump_read_log(&dump->memory, &log, &error))
        report_warning("%s", error.message);

    struct crash_words words = find_crash_words(buffer_text(&log));

    if (!list_tasks(&reader, &error))
        dump->report.shortfall = must_format(
            "%s%s", error.message, tasks->count ? "" : "; only the running tasks are shown");
    if (tasks->count == 0)
        list_processors(&reader, &words);

    report_crash(dump, tasks, &words);
}
