/* elf-sym --frames: lines of a build ID or a path, and a file offset. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#include "elf-sym/queue.h"
#include "elf-sym/settings.h"
#include "process/frame_line.h"

static void ask_run_time_address(struct queue *queue, uint64_t address, uint8_t adjustment)
{
    struct error error;

    if (queue->space) {
        queue_add_address(queue, address, adjustment, NULL);
        return;
    }

    error_set(&error, 0,
              "0x%" PRIx64 ": a zero build ID marks a run-time address; give -p or --maps",
              address);
    queue_add(queue,
              &(struct question){.error = error.message, .address = address, .has_address = true});
}

/* Like other paths that are typed on the command line, an operand is not under --root. */
static struct index *open_object(struct queue *queue, const struct input_item *item,
                                 const struct frame_line *frame, struct error *error)
{
    if (frame->build_id[0]) {
        struct index *index =
            registry_open_build_id(&queue->registry, frame->build_id, true, error);
        size_t length = index ? 0 : strlen(error->message);

        if (!index && error->code == ENOENT)
            snprintf(error->message + length, sizeof error->message - length,
                     "; --search DIR looks in a folder of yours");
        return index;
    }

    AUTO_FREE char *path = text_copy(frame->path);

    if (item->line == 0 && queue->registry.options->search.root)
        return registry_open(&queue->registry, &(struct index_origin){.path = path}, error);
    return registry_open_named(&queue->registry, path, NULL, true, error);
}

static void ask_offset(struct queue *queue, const struct input_item *item,
                       const struct frame_line *frame, uint8_t adjustment)
{
    struct question question = {.offset = frame->number, .has_offset = true};
    struct error error;
    struct index *index = open_object(queue, item, frame, &error);

    if (index) {
        question.path = index_path(index);
        question.build_id = index_build_id(index);
        question.has_vaddr = layout_offset_to_vaddr(index_layout(index), frame->number - adjustment,
                                                    &question.vaddr, &error);
        if (!question.has_vaddr)
            error_prefix(&error, question.path);
    } else if (frame->build_id[0]) {
        question.build_id = queue_keep(queue, text_of(frame->build_id));
    } else {
        question.path = queue_keep(queue, frame->path);
    }

    if (question.has_vaddr) {
        question.index = index;
        question.adjustment = adjustment;
        question.vaddr += adjustment;
    } else {
        question.error = error.message;
    }
    queue_add(queue, &question);
}

static bool ask_frame(struct queue *queue, const struct input_item *item, uint8_t adjustment,
                      struct error *error)
{
    struct frame_line frame;
    const char *fault = item->overlong ? "too long" : frame_line_parse(item->text, &frame);

    if (fault)
        return input_reject(item, fault, error);

    if (frame.is_address)
        ask_run_time_address(queue, frame.number, adjustment);
    else
        ask_offset(queue, item, &frame, adjustment);
    return true;
}

void resolve_frames(struct operands operands)
{
    CLEANUP(input_deinit) struct input input;
    CLEANUP(queue_deinit) struct queue queue;

    input_init(&input, operands, stack_input_flags());
    queue_init(&queue);
    answer_table_init(&queue.table, "build_id,offset",
                      queue.space ? "address,path,build_id,offset,vaddr"
                                  : "path,build_id,offset,vaddr");
    queue_run(&queue, &input, ask_frame);
}
