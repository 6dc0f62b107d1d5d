/* elf-sym -p, --maps and --core, with addresses or --threads. */
#include "cli/messages.h"
#include "elf-sym/piped.h"
#include "elf-sym/queue.h"
#include "elf-sym/settings.h"

#define SPACE_KEYS "address,path,build_id,vaddr"

static bool ask_address(struct queue *queue, const struct input_item *item, bool is_return_address,
                        struct error *error)
{
    struct piped_record record;

    if (!piped_record_parse(item, &record) && !input_parse_address(item, &record.address, error))
        return false;
    if (record.has_vaddr && !record.has_address)
        return input_reject(item, "has a vaddr, and no run-time address; give -e FILE alone",
                            error);

    queue_add_address(queue, record.address, is_return_address, NULL);
    return true;
}

void resolve_in_space(struct operands operands)
{
    CLEANUP(input_deinit) struct input input;
    CLEANUP(queue_deinit) struct queue queue;

    input_init(&input, operands, stack_input_flags());
    queue_init(&queue);
    answer_table_init(&queue.table, "address", SPACE_KEYS);
    queue_run(&queue, &input, ask_address);
}

void resolve_threads(void)
{
    CLEANUP(queue_deinit) struct queue queue;
    struct error error;

    queue_init(&queue);

    const struct core *core = queue.space ? space_core(queue.space) : NULL;

    if (!core)
        cli_usage_error("--threads: needs --core FILE");

    const struct thread_list *threads = space_threads(queue.space);

    if (threads->count == 0) {
        error_set(&error, 0, "%s: %s", core->file.header->path,
                  core->file.header->arch->machine ? "holds no thread's registers"
                                                   : "the registers of its machine are not known");
        cli_fatal(&error);
    }

    answer_table_init(&queue.table, "thread,address", "thread,signal," SPACE_KEYS);
    for (size_t i = 0; i < threads->count; i++)
        queue_add_address(&queue, threads->items[i].registers.values[REGISTER_PC], 0,
                          &threads->items[i]);
    queue_drain(&queue);
}
