/* elf-sym --frames: lines of a build ID or a path, and a file offset or a vaddr. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#include "common/lookup_options.h"
#include "common/section_vaddr.h"
#include "elf-sym/piped.h"
#include "elf-sym/queue.h"
#include "elf-sym/settings.h"
#include "logs/frame_line.h"

static void ask_run_time_address(struct queue *queue, uint64_t address, bool is_return_address)
{
    struct error error;

    if (queue->space) {
        queue_add_address(queue, address, is_return_address, NULL);
        return;
    }

    error_set(&error, 0,
              "0x%" PRIx64 ": a zero build ID marks a run-time address; give -p or --maps",
              address);
    queue_add(queue, &(struct question){
                         .error = error.message, .code.address = address, .has_address = true});
}

/* Like other paths that are typed on the command line, an operand is not under --root. */
static struct module *open_module(const struct question *question, struct error *error)
{
    struct context *context = &command_context;
    unsigned flags = OPEN_NO_WAIT | (sym_settings.vaddrs ? 0 : OPEN_NEEDS_OFFSETS);

    if (question->build_id) {
        struct module *module = module_open_build_id(context, question->build_id, flags, error);
        size_t length = module ? 0 : strlen(error->message);

        if (!module && error->code == ENOENT)
            snprintf(error->message + length, sizeof error->message - length,
                     "; --search DIR looks in a folder of yours");
        return module;
    }

    if (question->is_typed && context->settings.root)
        return module_open(context, &(struct module_origin){question->path, .must_not_wait = true},
                           error);
    return module_open_named(context, question->path, NULL, flags, error);
}

static bool place_vaddr(struct code_address *code, const struct elf_layout *layout,
                        struct error *error)
{
    const struct elf_section *base =
        layout->type == ET_REL ? layout_find_section(layout, ".text") : NULL;
    uint64_t typed = lookup_byte(code->vaddr, code->is_return_address);
    uint64_t vaddr;

    if (!vaddr_from_user(base, typed, &vaddr, error))
        return false;

    code->vaddr += vaddr - typed;
    code_find_offset(code, layout);
    return true;
}

static struct module *find_framed_module(struct queue *queue, struct question *question,
                                         struct error *error)
{
    struct module *module = open_module(question, error);

    /* The ID was borrowed from the line. */
    if (!module) {
        question->build_id = queue_keep(queue, text_of(question->build_id));
        return NULL;
    }

    question->path = module_path(module);
    question->build_id = module_build_id(module);

    if ((sym_settings.vaddrs ? place_vaddr : code_find_vaddr)(&question->code,
                                                              module_layout(module), error))
        question->code.module = module;
    else
        error_prefix(error, question->path);
    return module;
}

static void ask_place(struct queue *queue, const struct input_item *item,
                      const struct frame_line *frame, bool is_return_address)
{
    struct question question = {
        .find_module = find_framed_module,
        .code.offset = frame->number,
        .code.has_offset = !sym_settings.vaddrs,
        .code.vaddr = sym_settings.vaddrs ? frame->number : 0,
        .code.has_vaddr = sym_settings.vaddrs,
        .is_typed = item->line == 0,
        .code.is_return_address = is_return_address,
    };

    if (frame->build_id[0])
        question.build_id = frame->build_id;
    else
        question.path = queue_keep(queue, frame->path);
    queue_add(queue, &question);
}

static const char *parse_frame(const struct input_item *item, struct frame_line *frame)
{
    struct piped_record record;

    if (item->overlong)
        return "too long";

    /* Another command's record ends in a path or a name, so it is never taken for a frame. */
    const char *fault = frame_line_parse(item->text, frame);

    if (!fault || !piped_record_parse(item, &record) || !record.path.size)
        return fault;
    if (!(sym_settings.vaddrs ? record.has_vaddr : record.has_offset))
        return record.has_vaddr ? "has a vaddr, and no file offset; give --vaddr" : fault;

    *frame = (struct frame_line){.path = record.path,
                                 .number = sym_settings.vaddrs ? record.vaddr : record.offset};
    return NULL;
}

static bool ask_frame(struct queue *queue, const struct input_item *item, bool is_return_address,
                      struct error *error)
{
    struct frame_line frame;
    const char *fault = parse_frame(item, &frame);

    if (fault)
        return input_reject(item, fault, error);

    if (frame.is_address)
        ask_run_time_address(queue, frame.number, is_return_address);
    else
        ask_place(queue, item, &frame, is_return_address);
    return true;
}

void resolve_frames(struct operands operands)
{
    CLEANUP(input_deinit) struct input input;
    CLEANUP(queue_deinit) struct queue queue;

    input_init(&input, operands, stack_input_flags());
    queue_init(&queue);
    answer_table_init(&queue.table, sym_settings.vaddrs ? "build_id,vaddr" : "build_id,offset",
                      queue.space ? "address,path,build_id,offset,vaddr"
                                  : "path,build_id,offset,vaddr");
    queue_run(&queue, &input, ask_frame);
}
