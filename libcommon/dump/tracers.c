/* Return addresses that kretprobes and the function graph tracer have replaced. */
#include "dump/step.h"

/* A bound on the calls of one task that are being traced. */
#define MOST_TRACED_CALLS 1024
#define GRAPH_STACK_WORDS 512

/* A task lists its probed calls, each with its frame and its return address. */
static uint64_t address_before_probe(struct kernel_walk *walk, uint64_t key)
{
    struct dump *dump = walk->dump;
    bool has_hooks = dump_offset(dump, "task_struct.rethooks") != NO_MEMBER;
    uint64_t list =
        dump_offset(dump, has_hooks ? "task_struct.rethooks" : "task_struct.kretprobe_instances");
    uint64_t link =
        dump_offset(dump, has_hooks ? "rethook_node.llist" : "kretprobe_instance.llist");
    uint64_t frame = dump_offset(dump, has_hooks ? "rethook_node.frame" : "kretprobe_instance.fp");
    uint64_t saved =
        dump_offset(dump, has_hooks ? "rethook_node.ret_addr" : "kretprobe_instance.ret_addr");
    uint64_t node = dump_member(dump, walk->task->address, list, 8);

    for (size_t i = 0; node && i < MOST_TRACED_CALLS; i++, node = dump_member(dump, node, 0, 8)) {
        uint64_t address = dump_member(dump, node - link, saved, 8);

        if (dump_member(dump, node - link, frame, 8) == key && address != walk->probe_trampoline)
            return address;
    }
    return 0;
}

/* Its entries have had several layouts, but in each the oldest comes first and names its frame. */
static uint64_t address_before_graph(struct kernel_walk *walk, uint64_t key)
{
    struct dump *dump = walk->dump;
    uint64_t entries =
        dump_member(dump, walk->task->address, dump_offset(dump, "task_struct.ret_stack"), 8);
    uint64_t frame = dump_offset(dump, "ftrace_ret_stack.retp");
    uint64_t saved = dump_offset(dump, "ftrace_ret_stack.ret");

    for (uint64_t word = 0; entries && frame != NO_MEMBER && word < GRAPH_STACK_WORDS; word++) {
        uint64_t entry = entries + 8 * word;
        uint64_t address = dump_member(dump, entry, saved, 8);

        if (dump_member(dump, entry, frame, 8) == key && address != walk->graph_trampoline &&
            kernel_site_at(walk, address, false)->is_code)
            return address;
    }
    return 0;
}

uint64_t untraced_return_address(struct kernel_walk *walk, uint64_t address, uint64_t key)
{
    /* Both may trace one call, in either order. */
    for (unsigned turn = 0; turn < 2 && address; turn++) {
        uint64_t saved = address == walk->probe_trampoline   ? address_before_probe(walk, key)
                         : address == walk->graph_trampoline ? address_before_graph(walk, key)
                                                             : 0;

        address = saved ? saved : address;
    }
    return address;
}
