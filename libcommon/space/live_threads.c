#include "space/live_threads.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/path.h"

#define LONGEST_LINE 1024
#define YAMA_SCOPE "/proc/sys/kernel/yama/ptrace_scope"

/* Empty when it cannot be read. */
static struct text read_task_entry(const struct live_process *process, uint32_t id,
                                   const char *name, struct buffer *contents)
{
    AUTO_FREE char *entry = must_format("%u/%s", id, name);

    return proc_read(process->tasks, entry, contents);
}

/* The same for an entry of one line, which is read for every thread: it takes half the calls. */
static struct text read_task_line(const struct live_process *process, uint32_t id, const char *name,
                                  char line[static LONGEST_LINE])
{
    snprintf(line, LONGEST_LINE, "task/%u/%s", id, name);

    AUTO_CLOSE int descriptor = openat(process->descriptor, line, O_RDONLY | O_CLOEXEC);
    ssize_t got = descriptor < 0 ? 0 : file_read_some(descriptor, line, LONGEST_LINE);

    return (struct text){line, got > 0 ? (size_t)got : 0};
}

struct live_threads live_list_threads(const struct live_process *process)
{
    CLEANUP(string_list_deinit) struct string_list names = {0};
    struct live_threads ids = {0};
    uint64_t id;

    path_list(process->tasks, &names);
    for (size_t i = 0; i < names.count; i++) {
        if (text_parse_decimal(text_of(names.items[i]), &id))
            *ARRAY_PUSH(&ids) = (uint32_t)id;
    }
    return ids;
}

/* The name stands in parentheses, and may hold anything. The state comes next. */
void live_read_name_and_state(const struct live_process *process, struct thread *thread)
{
    char contents[LONGEST_LINE];
    struct text line = read_task_line(process, thread->id, "stat", contents);
    const char *start = memchr(line.data, '(', line.size);
    const char *end = memrchr(line.data, ')', line.size);

    if (start && end > start && end + 2 < line.data + line.size) {
        snprintf(thread->name, sizeof thread->name, "%.*s", (int)(end - start - 1), start + 1);
        thread->state = end[2];
    }
}

char live_thread_state(const struct live_process *process, uint32_t id)
{
    struct thread thread = {id};

    live_read_name_and_state(process, &thread);
    return thread.state;
}

/* The line is "running", or -1, or a call's number and its arguments; and then those two. */
void live_read_sleep(const struct live_process *process, const struct elf_file *program,
                     struct thread *thread)
{
    char contents[LONGEST_LINE];
    struct text rest = read_task_line(process, thread->id, "syscall", contents);
    struct text line = text_take_field(&rest, '\n');
    struct system_call *call = &thread->call;
    uint64_t number = 0;
    uint64_t sp;
    uint64_t pc;

    call->is_known = text_parse_decimal(text_take_word(&line), &number);
    call->number = (long)number;
    for (size_t i = 0; call->is_known && i < COUNT_OF(call->arguments); i++)
        call->is_known = text_parse_hex(text_take_word(&line), &call->arguments[i]);

    thread->registers = (struct registers){0};
    if (text_parse_hex(text_take_word(&line), &sp) && text_parse_hex(text_take_word(&line), &pc)) {
        register_set(&thread->registers, program->arch->unwind->sp, sp);
        register_set(&thread->registers, REGISTER_PC, pc);
    }

    /* A thread that has ended reads as zeros, and so does one of the kernel's own. */
    if (!thread->registers.values[REGISTER_PC])
        call->is_known = false;
}

uint64_t live_count_switches(const struct live_process *process, uint32_t id)
{
    CLEANUP(buffer_deinit) struct buffer contents = {0};
    struct text status = read_task_entry(process, id, "status", &contents);

    return live_status_number(status, "voluntary_ctxt_switches:") +
           live_status_number(status, "nonvoluntary_ctxt_switches:");
}

static uint64_t signal_set(struct text status, const char *label)
{
    uint64_t set = 0;

    text_parse_hex(live_status_field(status, label), &set);
    return set;
}

bool live_handler_is_due(const struct live_process *process, uint32_t id, int signal)
{
    CLEANUP(buffer_deinit) struct buffer contents = {0};
    struct text status = read_task_entry(process, id, "status", &contents);
    uint64_t pending = signal_set(status, "SigPnd:") | signal_set(status, "ShdPnd:");
    uint64_t due = pending & ~signal_set(status, "SigBlk:");

    if (signal > 0 && signal <= 64)
        due |= UINT64_C(1) << (signal - 1);
    return due & signal_set(status, "SigCgt:");
}

bool live_runs_with_signal_blocked(const struct live_process *process, uint32_t id, int signal)
{
    CLEANUP(buffer_deinit) struct buffer contents = {0};
    struct text status = read_task_entry(process, id, "status", &contents);
    struct text state = live_status_field(status, "State:");

    return (text_starts_with(state, "R") || text_starts_with(state, "D")) &&
           signal_set(status, "SigBlk:") >> (signal - 1) & 1;
}

uint32_t live_thread_own_id(const struct live_process *process, uint32_t id)
{
    CLEANUP(buffer_deinit) struct buffer contents = {0};
    uint64_t own_id =
        live_status_number(read_task_entry(process, id, "status", &contents), "NSpid:");

    return own_id ? (uint32_t)own_id : id;
}

char *live_descriptor_target(const struct live_process *process, uint32_t id, int descriptor)
{
    AUTO_FREE char *path = must_format("%s/%u/fd/%d", process->tasks, id, descriptor);
    char target[PATH_MAX];
    ssize_t size = readlink(path, target, sizeof target);

    return size > 0 ? text_copy((struct text){target, (size_t)size}) : NULL;
}

uint64_t live_run_time_ns(const struct live_process *process, uint32_t id)
{
    char contents[LONGEST_LINE];
    struct text line = read_task_line(process, id, "schedstat", contents);
    uint64_t time_ns = 0;

    text_parse_decimal(text_take_word(&line), &time_ns);
    return time_ns;
}

size_t live_count_children(const struct live_process *process, uint32_t id)
{
    CLEANUP(buffer_deinit) struct buffer contents = {0};
    size_t count = 0;

    for (struct text ids = read_task_entry(process, id, "children", &contents);
         text_take_word(&ids).size;)
        count++;
    return count;
}

/* glibc registers each thread's list of robust mutexes, whose head lies in the control block. */
uint64_t live_thread_block(uint32_t id)
{
    uintptr_t head = 0;
    size_t size;

    return syscall(SYS_get_robust_list, id, &head, &size) == 0 ? head : 0;
}

int live_open_memory(const struct live_process *process, uint32_t id)
{
    AUTO_FREE char *path = must_format("%s/%u/mem", process->tasks, id);

    return open(path, O_RDONLY | O_CLOEXEC);
}

struct elf_file *live_open_program(const struct live_process *process, struct error *error)
{
    AUTO_FREE char *path = path_join(process->directory, "exe");
    struct elf_file *program = elf_file_open(path, error);

    /* One that may be run and not read is most likely of our own kind. */
    return program ? program : elf_file_open("/proc/self/exe", error);
}

static uint64_t yama_scope(void)
{
    CLEANUP(buffer_deinit) struct buffer contents = {0};
    uint64_t scope = 0;

    text_parse_decimal(text_trim(proc_read("/", YAMA_SCOPE, &contents)), &scope);
    return scope;
}

bool live_explain_refusal(const struct live_process *process, uint32_t id, int cause,
                          struct error *error)
{
    CLEANUP(buffer_deinit) struct buffer contents = {0};
    struct text status = read_task_entry(process, id, "status", &contents);
    struct live_facts facts = {0};
    uint64_t tracer = live_status_number(status, "TracerPid:");
    uint64_t scope = yama_scope();
    unsigned pid = process->pid;

    live_read_facts(process, &facts);

    if (cause != EPERM)
        return FAIL(error, "process %u: ptrace: %s", pid, strerror(cause));
    if (tracer)
        return FAIL_AS(
            error, ERROR_DENIED,
            "process %u: is already traced by process %u, a debugger or strace; only one may", pid,
            (unsigned)tracer);
    if (pid == (unsigned)getpid())
        return FAIL_AS(error, ERROR_DENIED, "process %u: is this very command", pid);
    if (scope == 3)
        return FAIL_AS(error, ERROR_DENIED,
                       "process %u: Yama lets nobody trace (" YAMA_SCOPE " is 3)", pid);
    if (geteuid() != 0 && (facts.real_user != getuid() || facts.effective_user != getuid()))
        return FAIL_AS(error, ERROR_DENIED,
                       "process %u: belongs to another user; run this as that user, or as root",
                       pid);
    if (geteuid() != 0 && scope)
        return FAIL_AS(error, ERROR_DENIED,
                       "process %u: Yama does not let us trace it (" YAMA_SCOPE
                       " is %u); run this as root",
                       pid, (unsigned)scope);

    return FAIL_AS(
        error, ERROR_DENIED,
        "process %u: ptrace is not permitted; it takes CAP_SYS_PTRACE, which a container "
        "or a seccomp filter may withhold",
        pid);
}
