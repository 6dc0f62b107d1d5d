/* The memory of a made-up kernel that has crashed in an interrupt. Each stack lists its callers. */
#include "types.h"

#ifdef ARM64
#define L_entry L_el0t_64_sync
#define L_interrupt L_el1h_64_irq
#define L_switch_stacks L_call_on_irq_stack
#define USER_REGS {.pc = 0x401000}
#define RECORD_IN(regs) &(regs).stackframe
#else
#define L_entry L_entry_SYSCALL_64
#define L_interrupt L_asm_common_interrupt
#define L_switch_stacks L_common_interrupt
#define USER_REGS {.ip = 0x401000, .cs = 0x33}
#define RECORD_IN(regs) ((char *)&(regs) + 1)
#endif

extern char L_entry[], L_interrupt[], L_switch_stacks[], L_ret_from_fork[], L___schedule[], L_schedule[], L_do_idle[],
    L_do_nanosleep[], L_vfs_read[], L_vfs_write[], L_handle_irq[], L_panic[], L___crash_kexec[], L_demo_wait[], L_bpf_program[];
extern char ret_from_fork[], copy_page[], demo_wait[], bpf_program[], L_module_orc[], L_module_orc_ip[];

struct every_type every_type;
const char linux_banner[] = "Linux version " RELEASE " (nobody@nowhere) #1";
char init_uts_ns[6][65] = {"Linux", "box", RELEASE};

/* Stacks. Each is in pages of its own, so that a test can leave one out. */

struct frame {
    word locals[2];
    void *next, *returns_to;
};

#define PAGED __attribute__((aligned(16384), section(".stacks")))
#define FROM(stack, depth, function) {{0}, &(stack).frames[(depth) + 1].next, L_##function}
#define FROM_ENTRY(stack, function) {{0}, RECORD_IN((stack).regs), L_##function}

#define ASLEEP(name, count, ...) \
    struct { \
        struct inactive_task_frame saved; \
        struct frame frames[count]; \
        struct pt_regs regs; \
    } name PAGED = {{.bp = (word)&name.frames[0].next, .ret_addr = (word)L___schedule}, {__VA_ARGS__}, USER_REGS}

#define IN_NANOSLEEP(name) ASLEEP(name, 3, FROM(name, 0, schedule), FROM(name, 1, do_nanosleep), FROM_ENTRY(name, entry))
#define IDLE(name) ASLEEP(name, 2, FROM(name, 0, do_idle), FROM_ENTRY(name, ret_from_fork))

IDLE(idle_stack_0);
IDLE(idle_stack_1);
IN_NANOSLEEP(sleep_stack);
IN_NANOSLEEP(server_stack);
IN_NANOSLEEP(worker_stack);
ASLEEP(stat_stack, 4, FROM(stat_stack, 0, schedule), FROM(stat_stack, 1, demo_wait), FROM(stat_stack, 2, vfs_read), FROM_ENTRY(stat_stack, entry));
ASLEEP(traced_stack, 3, FROM(traced_stack, 0, bpf_program), FROM(traced_stack, 1, vfs_read), FROM_ENTRY(traced_stack, entry));

struct {
    struct inactive_task_frame saved;
    struct frame frames[1];
} new_stack PAGED = {{.ret_addr = (word)ret_from_fork}};

/* vfs_write() has just called copy_page(), which is interrupted at its first instruction. */
struct {
    struct frame interrupt;
    struct pt_regs interrupted;
    void *returns_to;
    struct frame frames[1];
    struct pt_regs regs;
} init_stack PAGED = {
    {{0}, RECORD_IN(init_stack.interrupted), L_interrupt},
#ifdef ARM64
    {.regs = {[29] = (word)&init_stack.frames[0].next, (word)L_vfs_write}, .pc = (word)copy_page, .pstate = 5,
#ifdef NEW
     .stackframe = {0, 0, 2}},
#else
     .stackframe = {(word)&init_stack.frames[0].next, (word)copy_page}},
#endif
#else
    {.bp = (word)&init_stack.frames[0].next, .ip = (word)copy_page, .cs = 0x10, .sp = (word)&init_stack.returns_to},
#endif
    L_vfs_write,
    {FROM_ENTRY(init_stack, entry)},
    USER_REGS,
};

struct {
    struct frame frames[3];
    void *task_sp;
} irq_stack PAGED = {
    {FROM(irq_stack, 0, panic), FROM(irq_stack, 1, handle_irq), {{0}, &init_stack.interrupt.next, L_switch_stacks}},
    &init_stack.interrupt,
};

char spin_stack[8] PAGED;

struct pt_regs saved_registers[2] = {
#ifdef ARM64
    {.regs = {[29] = (word)&irq_stack.frames[0].next, (word)L___crash_kexec}, (word)&irq_stack, (word)L___crash_kexec, 5},
#else
    {.bp = (word)&irq_stack.frames[0].next, .ip = (word)L___crash_kexec, .cs = 0x10, .sp = (word)&irq_stack},
#endif
    USER_REGS,
};

/* Tasks */

extern struct task_struct init_task, init, sleeper, server, worker, stat, traced, newborn, zombie, spinner;

#define SAVED(name) \
    .stack = &name, .thread = {(word)&name.saved, {.fp = (word)&name.frames[0].next, .sp = (word)name.frames, .pc = (word)L___schedule}}

#define PROCESS(name, before, after, ...) \
    struct signal_struct name##_signal = {1, {&name.thread_node, &name.thread_node}}; \
    struct task_struct name = {.tasks = {&after.tasks, &before.tasks}, \
                               .thread_node = {&name##_signal.thread_head, &name##_signal.thread_head}, \
                               .signal = &name##_signal, __VA_ARGS__}

PROCESS(init_task, spinner, init, .comm = "swapper/0", SAVED(idle_stack_0));
PROCESS(init, init_task, sleeper, .pid = 1, .comm = "init", .stack = &init_stack);
PROCESS(sleeper, init, server, .pid = 20, .comm = "sleep", .__state = 1, SAVED(sleep_stack));
PROCESS(stat, server, traced, .pid = 40, .comm = "stat", .__state = 2, .thread_info.cpu = 1, SAVED(stat_stack));
PROCESS(traced, stat, newborn, .pid = 50, .comm = "\033[2Jtraced", .__state = 0x402, SAVED(traced_stack));
PROCESS(newborn, traced, zombie, .pid = 60, .comm = "new", .stack = &new_stack, .thread = {(word)&new_stack, {.pc = (word)ret_from_fork}});
PROCESS(zombie, newborn, spinner, .pid = 70, .comm = "zombie", .__state = 0x80, .exit_state = 0x20);
PROCESS(spinner, zombie, init_task, .pid = 80, .comm = "spin", .thread_info.cpu = 1, .stack = spin_stack);

struct signal_struct server_signal = {2, {&server.thread_node, &worker.thread_node}};
struct task_struct server = {.tasks = {&stat.tasks, &sleeper.tasks}, .thread_node = {&worker.thread_node, &server_signal.thread_head},
                             .signal = &server_signal, .pid = 30, .comm = "server", .__state = 1, SAVED(server_stack)};
struct task_struct worker = {.thread_node = {&server_signal.thread_head, &server.thread_node},
                             .signal = &server_signal, .pid = 31, .comm = "worker", .__state = 1, SAVED(worker_stack)};
struct task_struct idle_1 = {.comm = "swapper/1", .thread_info.cpu = 1, SAVED(idle_stack_1)};

struct rq runqueues[2] = {{1, &init, &init_task}, {1, &spinner, &idle_1}};
word __per_cpu_offset[2] = {0, sizeof(struct rq)};
unsigned nr_cpu_ids = 2;
int panic_cpu = 0;

/* A module, and a BPF program */

static const struct {
    unsigned sizes[3];
    char bytes[4 + 20];
} notes[2] = {{{4, 20, 7}, "GNU"}, {{4, 20, 3}, "GNU\0demo-module-build-id"}};

extern struct module_notes_attrs demo_notes;
extern struct module demo;
extern struct bpf_ksym program;

struct bin_attribute *demo_note_list[] = {demo_notes.attrs, demo_notes.attrs + 1, 0};
struct module_notes_attrs demo_notes = {
#ifdef NEW
    {demo_note_list},
#else
    2,
#endif
    {{sizeof notes[0], notes}, {sizeof notes[0], notes + 1}}};

struct elf_symbol demo_table[] = {{0}, {1, .section = 1, .value = (word)demo_wait}};
struct mod_kallsyms demo_symbols = {demo_table, 2, "\0demo_wait"};
struct list_head modules = {&demo.list, &demo.list};
struct module demo = {0, {&modules, &modules}, "demo",
#ifdef NEW
                      .mem = {{demo_wait, 4096}},
#else
                      .core_layout = {demo_wait, 4096},
#endif
                      .arch = {ORC ? 2 : 0, L_module_orc_ip, L_module_orc}, &demo_symbols, &demo_notes};

struct list_head bpf_kallsyms = {&program.lnode, &program.lnode};
struct bpf_ksym program = {(word)bpf_program, (word)bpf_program + 32, "bpf_prog_0123456789abcdef_hook", {&bpf_kallsyms, &bpf_kallsyms}};
