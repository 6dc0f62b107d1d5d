#include "space/system_call.h"

#include <stdlib.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "space/live_threads.h"

/* The kernel's own code: run the call again, unless a signal handler runs first. */
#define ERESTARTNOHAND 514

/* Positions in the NT_PRSTATUS register set. */
static const struct restart_abi {
    uint16_t machine;
    uint8_t result, number;

    /* x86 decides on a restart after the stop, so it only needs that code. close must not rerun. */
    uint8_t close_call;

    /* The others have decided already: the pc is put back, and so is the first argument. */
    uint8_t pc, call_size;
} restart_abis[] = {
    {EM_X86_64, 10, 15, .close_call = 3},
    {EM_386, 6, 11, .close_call = 6},
    {EM_AARCH64, 0, 8, .pc = 32, .call_size = 4},
    {EM_RISCV, 10, 17, .pc = 0, .call_size = 4},
};

/* These are restarted by the kernel, or are not interrupted at all. */
static const long lasting_calls[] = {
    SYS_futex,         SYS_restart_syscall, SYS_nanosleep, SYS_clock_nanosleep,
    SYS_ppoll,         SYS_pselect6,        SYS_wait4,     SYS_waitid,
    SYS_rt_sigsuspend, SYS_clone,           SYS_clone3,    SYS_execve,
    SYS_openat,        SYS_flock,           SYS_fcntl,     SYS_msgrcv,
#ifdef SYS_poll /* newer architectures have none of these */
    SYS_poll,          SYS_pause,           SYS_vfork,
#endif
#ifdef SYS_select
    SYS_select,
#endif
};

static const struct restart_abi *restart_abi_of(const struct elf_file *program)
{
    for (size_t i = 0; i < COUNT_OF(restart_abis); i++) {
        if (restart_abis[i].machine == program->layout.machine)
            return &restart_abis[i];
    }
    return NULL;
}

/* Which calls survive */

/* A 32-bit process on a 64-bit kernel numbers its calls in another way than we do. */
static bool has_our_numbers(const struct elf_file *program)
{
    struct utsname kernel = {0};
    bool is_64;

    uname(&kernel);
    return arch_for_uname(kernel.machine, &is_64) == program->arch && is_64 == program->is_64 &&
           is_64 == (UINTPTR_MAX > UINT32_MAX);
}

static bool is_socket(const struct live_process *process, uint64_t descriptor)
{
    AUTO_FREE char *path = must_format("%s/fd/%d", process->directory, (int)descriptor);
    char target[sizeof "socket:"] = "";

    return readlink(path, target, sizeof target - 1) < 0 || strcmp(target, "socket:") == 0;
}

static bool socket_waits_for_ever(const struct live_process *process, uint64_t descriptor)
{
    AUTO_CLOSE int handle = (int)syscall(SYS_pidfd_open, process->pid, 0);
    AUTO_CLOSE int copy = (int)syscall(SYS_pidfd_getfd, handle, (int)descriptor, 0);
    struct timeval timeout;
    socklen_t size = sizeof timeout;

    return getsockopt(copy, SOL_SOCKET, SO_RCVTIMEO, &timeout, &size) == 0 && !timeout.tv_sec &&
           !timeout.tv_usec;
}

/* These fail with EINTR. To restart one that has a timeout would start that afresh. */
static bool fails_but_has_no_timeout(const struct system_call *call)
{
    switch (call->number) {
#ifdef SYS_epoll_wait
    case SYS_epoll_wait:
#endif
    case SYS_epoll_pwait:
        return (int)call->arguments[3] < 0;
    case SYS_rt_sigtimedwait:
        return call->arguments[2] == 0;
    case SYS_epoll_pwait2:
        return call->arguments[3] == 0;
    default:
        return false;
    }
}

/* MSG_WAITALL may have received a part. */
static bool receives_from_socket(const struct system_call *call)
{
    switch (call->number) {
    case SYS_recvfrom:
        return !(call->arguments[3] & MSG_WAITALL);
    case SYS_recvmsg:
        return !(call->arguments[2] & MSG_WAITALL);
#ifdef SYS_accept
    case SYS_accept:
#endif
    case SYS_accept4:
    case SYS_read:
    case SYS_readv:
        return true;
    default:
        return false;
    }
}

bool call_survives_stop(const struct live_process *process, const struct elf_file *program,
                        const struct system_call *call, bool may_ask_socket)
{
    if (!has_our_numbers(program))
        return false;

    for (size_t i = 0; i < COUNT_OF(lasting_calls); i++) {
        if (call->number == lasting_calls[i])
            return true;
    }

    if (!receives_from_socket(call))
        return fails_but_has_no_timeout(call) && restart_abi_of(program);
    return !is_socket(process, call->arguments[0]) ||
           (may_ask_socket && socket_waits_for_ever(process, call->arguments[0]));
}

/* Restarting. Each of these machines is little-endian here, and so a slot starts with its low
 * bytes. */

static int64_t get_slot(const uint8_t *status, size_t word, size_t slot)
{
    struct cursor cursor = cursor_over((struct span){status + slot * word, word}, false);

    return sign_extend(cursor_uint(&cursor, word), 8 * (unsigned)word);
}

static void set_slot(uint8_t *status, size_t word, size_t slot, int64_t value)
{
    uint64_t bytes = htole64((uint64_t)value);

    memcpy(status + slot * word, &bytes, word);
}

void call_prepare_restart(const struct live_process *process, const struct elf_file *program,
                          struct thread *thread)
{
    const struct restart_abi *abi = restart_abi_of(program);
    struct thread now = {thread->id};

    if (!abi || abi->close_call)
        return;

    live_read_sleep(process, program, &now);

    /* One that has stopped by itself shows its pc, but no longer its call. */
    if (now.call.is_known || !now.registers.values[REGISTER_PC]) {
        thread->call = now.call;
        thread->registers = now.registers;
    }
}

bool call_restart(const struct elf_file *program, const struct thread *before, uint8_t *status,
                  size_t size)
{
    const struct restart_abi *abi = restart_abi_of(program);
    size_t word = program->layout.machine == EM_X86_64 ? 8 : elf_word_size(program);

    if (!abi || program->big_endian || size / word <= MAX_OF(abi->number, abi->pc) ||
        get_slot(status, word, abi->result) != -EINTR)
        return false;

    int64_t number = get_slot(status, word, abi->number);
    int64_t pc = get_slot(status, word, abi->pc);

    if (abi->close_call && number >= 0 && number != abi->close_call) {
        set_slot(status, word, abi->result, -ERESTARTNOHAND);
        return true;
    }

    if (abi->close_call || !before->call.is_known || number != before->call.number ||
        number == SYS_close || (uint64_t)pc != before->registers.values[REGISTER_PC])
        return false;

    set_slot(status, word, abi->result, (int64_t)before->call.arguments[0]);
    set_slot(status, word, abi->pc, pc - abi->call_size);
    return true;
}

bool call_yield_to_handler(const struct live_process *process, const struct elf_file *program,
                           uint32_t id, int signal, uint8_t *status)
{
    const struct restart_abi *abi = restart_abi_of(program);
    size_t word = elf_word_size(program);

    if (abi->close_call || !live_handler_is_due(process, id, signal))
        return false;

    set_slot(status, word, abi->result, -EINTR);
    set_slot(status, word, abi->pc, get_slot(status, word, abi->pc) + abi->call_size);
    return true;
}
