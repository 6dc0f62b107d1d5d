/* elf-sym --pids: lines of a PID and an address, for any number of processes. */
#include <limits.h>

#include "common/lookup_options.h"
#include "elf-sym/queue.h"
#include "elf-sym/settings.h"
#include "space/processes.h"

struct job {
    struct queue queue; /* first, so that it leads to the job */
    struct process_table processes;
};

static bool parse_line(struct text line, uint64_t *pid, uint64_t *address)
{
    if (!text_take_decimal(&line, pid) || *pid > INT_MAX)
        return false;

    struct text rest = text_trim(line);

    text_take_prefix(&rest, ",");
    return rest.size < line.size && text_parse_hex(text_trim(rest), address);
}

static bool ask(struct queue *queue, const struct input_item *item, bool is_return_address,
                struct error *error)
{
    struct process_table *processes = &((struct job *)queue)->processes;
    struct question question = {
        .code.is_return_address = is_return_address, .has_address = true, .has_pid = true};
    uint64_t pid;

    if (item->overlong || !parse_line(item->text, &pid, &question.code.address))
        return input_reject(item, "not a decimal PID, followed by a hexadecimal address", error);

    question.pid = (unsigned)pid;
    question.space = process_table_space(
        processes, question.pid, lookup_byte(question.code.address, is_return_address), error);

    if (question.space) {
        queue_locate_and_add(queue, &question);
    } else {
        question.error = error->message;
        queue_add(queue, &question);
    }
    return true;
}

void resolve_in_processes(struct operands operands)
{
    CLEANUP(input_deinit) struct input input;
    struct job job = {.processes = {&command_context, queue_drain, &job.queue}};

    input_init(&input, operands, stack_input_flags());
    queue_init(&job.queue);
    answer_table_init(&job.queue.table, "pid,address", "pid,address,path,build_id,vaddr");
    queue_run(&job.queue, &input, ask);

    queue_deinit(&job.queue);
    process_table_deinit(&job.processes);
}
