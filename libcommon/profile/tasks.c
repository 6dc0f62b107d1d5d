#include "profile/tasks.h"

#include <linux/perf_event.h>
#include <stdlib.h>

/* On a FORK: perf made it up for a process that was already running, whose mappings follow. */
#define MISC_FORK_IS_MADE_UP (1 << 13)

static void let_go(struct task_process *process)
{
    space_close(process->space);
    space_close(process->before_exec);
    *process = (struct task_process){process->pid};
}

void tasks_deinit(struct tasks *tasks)
{
    for (size_t i = 0; i < tasks->processes.count; i++)
        let_go(&tasks->processes.items[i]);
    for (size_t i = 0; i < tasks->threads.count; i++)
        buffer_deinit(&tasks->threads.items[i].chain);

    free(tasks->processes.items);
    free(tasks->threads.items);
    number_map_deinit(&tasks->process_by_id);
    number_map_deinit(&tasks->thread_by_id);
}

static struct task_process *find_process(struct tasks *tasks, uint32_t pid)
{
    uint64_t position = number_map_get(&tasks->process_by_id, pid);

    return position ? &tasks->processes.items[position - 1] : NULL;
}

static void start_afresh(struct tasks *tasks, struct task_process *process)
{
    tasks->before_change(tasks->argument, process);
    let_go(process);
    process->serial = ++tasks->serials;
    process->space = space_create_beside(tasks->model, process->pid);
    jit_note_recorded(process->space, &tasks->jit);
}

struct task_process *tasks_process(struct tasks *tasks, uint32_t pid)
{
    struct task_process *process = find_process(tasks, pid);

    if (!process) {
        process = ARRAY_PUSH(&tasks->processes);
        *process = (struct task_process){pid};
        number_map_put(&tasks->process_by_id, pid, tasks->processes.count);
    }

    if (!process->space)
        start_afresh(tasks, process);
    return process;
}

static void advance(struct tasks *tasks, struct task_process *process, uint64_t time)
{
    if (process->space && jit_changes_by(process->space, time)) {
        tasks->before_change(tasks->argument, process);
        jit_advance(process->space, time);
    }
}

struct task_process *tasks_process_at(struct tasks *tasks, uint32_t pid, uint64_t time)
{
    struct task_process *process = tasks_process(tasks, pid);

    advance(tasks, process, time);
    return process;
}

void tasks_end_exec(struct tasks *tasks, struct task_process *process)
{
    tasks->before_change(tasks->argument, process);
    space_close(take_pointer(&process->before_exec));
}

struct task_thread *tasks_find_thread(const struct tasks *tasks, uint32_t id)
{
    uint64_t position = number_map_get(&tasks->thread_by_id, id);

    return position ? &tasks->threads.items[position - 1] : NULL;
}

static uint32_t name_of(struct tasks *tasks, uint32_t id)
{
    const struct task_thread *thread = tasks_find_thread(tasks, id);

    if (thread)
        return thread->name;

    /* Nothing names the idle task. */
    return id == 0 ? string_table_add(tasks->names, text_of("swapper")) : TASK_NO_NAME;
}

struct task_thread *tasks_thread(struct tasks *tasks, uint32_t pid, uint32_t id)
{
    struct task_thread *thread = tasks_find_thread(tasks, id);
    struct task_process *process = tasks_process(tasks, pid);

    if (!thread) {
        uint32_t name = name_of(tasks, pid);

        thread = ARRAY_PUSH(&tasks->threads);
        *thread = (struct task_thread){name};
        number_map_put(&tasks->thread_by_id, id, tasks->threads.count);
    }

    if (!thread->has_exited && thread->counted_in != process->serial) {
        thread->pid = pid;
        thread->counted_in = process->serial;
        process->live_threads++;
    }
    return thread;
}

/* Its ID may have been another thread's. */
static void start_thread(struct tasks *tasks, uint32_t pid, uint32_t id, uint32_t name)
{
    struct task_thread *thread = tasks_find_thread(tasks, id);

    if (thread)
        thread->has_exited = false;
    tasks_thread(tasks, pid, id)->name = name;
}

static void follow_fork(struct tasks *tasks, uint32_t pid, uint32_t parent_pid, uint64_t time)
{
    struct task_process *process = tasks_process(tasks, pid);
    struct task_process *parent = find_process(tasks, parent_pid);

    if (parent)
        advance(tasks, parent, time);

    start_afresh(tasks, process);
    jit_note_start(process->space, parent ? parent->space : NULL);
    if (parent)
        space_copy_mappings(process->space, parent->space);
}

static void follow_exec(struct tasks *tasks, uint32_t pid)
{
    struct task_process *process = tasks_process(tasks, pid);
    struct space *before = take_pointer(&process->space);

    start_afresh(tasks, process);
    jit_note_start(process->space, NULL);
    process->before_exec = before;
}

/* The first thread's exit is not its process's. */
static void follow_exit(struct tasks *tasks, uint32_t pid, uint32_t id)
{
    struct task_thread *thread = tasks_thread(tasks, pid, id);
    struct task_process *process = tasks_process(tasks, pid);

    if (thread->has_exited)
        return;

    thread->has_exited = true;
    thread->counted_in = 0;
    if (--process->live_threads || tasks->keeps_exited)
        return;

    size_t slot = tasks->exits++ % TASKS_MOST_EXITED;
    struct task_process *oldest = find_process(tasks, tasks->exited[slot].pid);

    if (oldest && oldest->serial == tasks->exited[slot].serial && oldest->live_threads == 0 &&
        oldest != process) {
        tasks->before_change(tasks->argument, oldest);
        let_go(oldest);
    }

    tasks->exited[slot].pid = pid;
    tasks->exited[slot].serial = process->serial;
}

static bool follow_comm(struct tasks *tasks, bool is_exec, struct cursor body)
{
    uint32_t pid = cursor_u32(&body);
    uint32_t id = cursor_u32(&body);
    struct text name = cursor_string(&body);

    if (body.failed)
        return false;

    if (is_exec)
        follow_exec(tasks, pid);
    start_thread(tasks, pid, id, name.size ? string_table_add(tasks->names, name) : TASK_NO_NAME);
    return true;
}

bool tasks_follow(struct tasks *tasks, const struct perf_record *record, struct cursor body,
                  uint64_t time)
{
    if (record->type == PERF_RECORD_COMM)
        return follow_comm(tasks, record->misc & PERF_RECORD_MISC_COMM_EXEC, body);

    uint32_t pid = cursor_u32(&body);
    uint32_t parent_pid = cursor_u32(&body);
    uint32_t id = cursor_u32(&body);
    uint32_t parent_id = cursor_u32(&body);

    if (body.failed)
        return false;

    if (record->type == PERF_RECORD_EXIT) {
        follow_exit(tasks, pid, id);
    } else {
        if (pid != parent_pid && !(record->misc & MISC_FORK_IS_MADE_UP))
            follow_fork(tasks, pid, parent_pid, time);
        start_thread(tasks, pid, id, name_of(tasks, parent_id));
    }
    return true;
}

void tasks_add_mapping(struct tasks *tasks, uint32_t pid, const struct mapping *mapping)
{
    struct task_process *process = tasks_process(tasks, pid);
    struct space *space = process->space;
    const struct mapping *next = mapping_table_from(space_mappings(space), mapping->start);
    bool is_code = mapping->flags & MAPPING_EXECUTE;

    jit_note_mapping(space, mapping);

    /* Data matters only where it takes the place of code: no record tells of munmap. */
    if (!is_code && (!next || next->start >= mapping->limit))
        return;

    tasks->before_change(tasks->argument, process);
    if (is_code)
        space_add_mapping(space, *mapping);
    else
        space_remove_mappings(space, mapping->start, mapping->limit);
}
