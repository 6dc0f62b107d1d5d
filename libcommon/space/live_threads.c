#include "space/live_threads.h"

#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "base/path.h"

#define LARGEST_ENTRY ((size_t)1 << 20)
#define YAMA_SCOPE "/proc/sys/kernel/yama/ptrace_scope"

static char *tasks_path(const struct live_process *process)
{
    AUTO_FREE char *proc = path_directory(process->directory);

    return must_format("%s/%u/task", proc, process->pid);
}

/* Empty when it cannot be read. */
static struct text read_task_entry(const struct live_process *process, uint32_t id,
                                   const char *name, struct buffer *contents)
{
    AUTO_FREE char *tasks = tasks_path(process);
    AUTO_FREE char *path = must_format("%s/%u/%s", tasks, id, name);
    struct error ignored;

    return file_read(path, LARGEST_ENTRY, contents, &ignored) ? buffer_text(contents) : text_of("");
}

struct live_threads live_list_threads(const struct live_process *process)
{
    AUTO_FREE char *tasks = tasks_path(process);
    DIR *stream = opendir(tasks);
    struct live_threads ids = {0};
    uint64_t id;

    for (const struct dirent *entry; stream && (entry = readdir(stream));) {
        if (text_parse_decimal(text_of(entry->d_name), &id))
            *ARRAY_PUSH(&ids) = (uint32_t)id;
    }

    if (stream)
        closedir(stream);
    return ids;
}

char live_thread_state(const struct live_process *process, uint32_t id)
{
    CLEANUP(buffer_deinit) struct buffer contents = {0};
    struct text state =
        live_status_field(read_task_entry(process, id, "status", &contents), "State:");

    return (char)(state.size ? state.data[0] : 0);
}

void live_read_thread_name(const struct live_process *process, uint32_t id, char *name, size_t size)
{
    CLEANUP(buffer_deinit) struct buffer contents = {0};
    struct text line = read_task_entry(process, id, "comm", &contents);

    if (line.size)
        snprintf(name, size, "%.*s", TEXT_ARGS(text_head(line, line.size - 1)));
}

/* The line is the system call's number and arguments, then those two. */
void live_read_blocked_registers(const struct live_process *process, uint32_t id, unsigned sp,
                                 struct registers *registers)
{
    CLEANUP(buffer_deinit) struct buffer contents = {0};
    struct text rest = read_task_entry(process, id, "syscall", &contents);
    uint64_t last[2] = {0};

    rest = text_take_field(&rest, '\n');
    for (text_take_word(&rest); rest.size;) {
        last[0] = last[1];
        if (!text_parse_hex(text_take_word(&rest), &last[1]))
            return;
    }

    if (last[0] && last[1]) {
        register_set(registers, sp, last[0]);
        register_set(registers, REGISTER_PC, last[1]);
    }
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
    struct error ignored;
    uint64_t scope = 0;

    if (file_read(YAMA_SCOPE, LARGEST_ENTRY, &contents, &ignored)) {
        struct text rest = buffer_text(&contents);

        text_parse_decimal(text_take_field(&rest, '\n'), &scope);
    }
    return scope;
}

bool live_explain_refusal(const struct live_process *process, uint32_t id, int cause,
                          struct error *error)
{
    CLEANUP(buffer_deinit) struct buffer contents = {0};
    struct text status = read_task_entry(process, id, "status", &contents);
    struct live_facts facts = {0};
    uint64_t tracer = 0;
    uint64_t scope = yama_scope();
    unsigned pid = process->pid;

    text_parse_decimal(live_status_field(status, "TracerPid:"), &tracer);
    live_read_facts(process, &facts);

    if (cause != EPERM)
        return FAIL(error, "process %u: ptrace: %s", pid, strerror(cause));
    if (tracer)
        return FAIL(
            error,
            "process %u: is already traced by process %u, a debugger or strace; only one may", pid,
            (unsigned)tracer);
    if (pid == (unsigned)getpid())
        return FAIL(error, "process %u: is this very command", pid);
    if (scope == 3)
        return FAIL(error, "process %u: Yama lets nobody trace (" YAMA_SCOPE " is 3)", pid);
    if (geteuid() != 0 && (facts.real_user != getuid() || facts.effective_user != getuid()))
        return FAIL(error, "process %u: belongs to another user; run this as that user, or as root",
                    pid);
    if (geteuid() != 0 && scope)
        return FAIL(error,
                    "process %u: Yama does not let us trace it (" YAMA_SCOPE
                    " is %u); run this as root",
                    pid, (unsigned)scope);

    return FAIL(error,
                "process %u: ptrace is not permitted; it takes CAP_SYS_PTRACE, which a container "
                "or a seccomp filter may withhold",
                pid);
}
