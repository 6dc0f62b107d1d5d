/* From syscall(2), and each architecture's user_regs_struct. */
#include "inspect/system_call.h"

#include <limits.h>
#include <linux/audit.h>
#include <seccomp.h>
#include <signal.h>

#include "inspect/calls.h"
#include "inspect/peek.h"

#define LOWEST_ERROR (-4095)
#define X32_CALL_BIT 0x40000000
#define NOWHERE 0xff

struct convention {
    uint32_t machine;
    uint32_t audit_id; /* without the bit of the byte order */
    uint32_t instruction_size, instructions[2], mask;

    uint8_t number, arguments[6]; /* DWARF's numbers */

    /* Where `thread.saved` has what the call's result overwrites. */
    uint8_t saved_number, saved_first_argument;
};

#define ORDERLESS(audit_id) ((audit_id) & ~(uint32_t)__AUDIT_ARCH_LE)

/* clang-format off */
static const struct convention conventions[] = {
    {EM_X86_64, ORDERLESS(AUDIT_ARCH_X86_64), 2, {0x050f}, 0xffff,
     NOWHERE, {5, 4, 1, 10, 8, 9}, 15, NOWHERE},
    {EM_386, ORDERLESS(AUDIT_ARCH_I386), 2, {0x80cd}, 0xffff,
     NOWHERE, {3, 1, 2, 6, 7, 5}, 11, NOWHERE},
    {EM_AARCH64, ORDERLESS(AUDIT_ARCH_AARCH64), 4, {0xd4000001}, UINT32_MAX,
     8, {0, 1, 2, 3, 4, 5}, NOWHERE, NOWHERE},
    {EM_ARM, ORDERLESS(AUDIT_ARCH_ARM), 4, {0xef000000}, UINT32_MAX,
     7, {0, 1, 2, 3, 4, 5}, NOWHERE, 17},
    {EM_RISCV, ORDERLESS(AUDIT_ARCH_RISCV64), 4, {0x00000073}, UINT32_MAX,
     17, {10, 11, 12, 13, 14, 15}, NOWHERE, NOWHERE},
    {EM_PPC64, AUDIT_ARCH_PPC64, 4, {0x44000002, 0x44000001}, UINT32_MAX,
     0, {3, 4, 5, 6, 7, 8}, NOWHERE, 34},
    {EM_S390, AUDIT_ARCH_S390X, 2, {0x0a00}, 0xff00,
     1, {2, 3, 4, 5, 6, 7}, NOWHERE, 26},
};

static const struct convention thumb_convention =
    {EM_ARM, ORDERLESS(AUDIT_ARCH_ARM), 2, {0xdf00}, 0xffff, 7, {0, 1, 2, 3, 4, 5}, NOWHERE, 17};
/* clang-format on */

static const struct convention *find_convention(const struct space *space, bool is_thumb)
{
    uint16_t machine = space_process_header(space)->arch->machine;

    for (size_t i = 0; i < COUNT_OF(conventions); i++) {
        if (conventions[i].machine == machine)
            return is_thumb ? &thumb_convention : &conventions[i];
    }
    return NULL;
}

bool thread_is_in_thumb_code(const struct space *space, const struct thread *thread)
{
    return space_process_header(space)->arch->machine == EM_ARM && thread->saved[16] & 0x20;
}

static bool is_call_at(struct space *space, const struct convention *convention, uint64_t address,
                       uint64_t *instruction)
{
    return peek_try(space, address, convention->instruction_size, instruction) && *instruction &&
           ((*instruction & convention->mask) == convention->instructions[0] ||
            *instruction == convention->instructions[1]);
}

static struct system_call read_arguments(const struct convention *convention,
                                         const struct registers *registers)
{
    struct system_call call = {true, -1};

    if (convention->number != NOWHERE)
        call.number = (int32_t)registers->values[convention->number];
    for (size_t i = 0; i < COUNT_OF(call.arguments); i++)
        call.arguments[i] = registers->values[convention->arguments[i]];
    return call;
}

struct system_call system_call_at(struct space *space, const struct registers *registers,
                                  bool is_thumb)
{
    const struct convention *convention = find_convention(space, is_thumb);
    uint64_t pc = registers->values[REGISTER_PC];
    uint64_t instruction;

    /* For a call that is to be restarted, the kernel steps back to the instruction. */
    if (!convention ||
        (!is_call_at(space, convention, pc - convention->instruction_size, &instruction) &&
         !is_call_at(space, convention, pc, &instruction)))
        return (struct system_call){0};

    struct system_call call = read_arguments(convention, registers);

    if (convention->machine == EM_S390 && instruction & 0xff)
        call.number = (long)(instruction & 0xff);
    return call;
}

struct system_call system_call_of(struct space *space, const struct thread *thread)
{
    bool is_thumb = thread_is_in_thumb_code(space, thread);
    const struct convention *convention = find_convention(space, is_thumb);
    const struct registers *registers = &thread->registers;

    if (!convention || !thread->saved_count)
        return (struct system_call){0};

    if (convention->saved_number != NOWHERE) {
        struct system_call call = read_arguments(convention, registers);

        /* It is -1 outside a call, and while one is about to be restarted. qemu-user writes a copy
         * of ax there, in a call or not. */
        call.number = (int32_t)thread->saved[convention->saved_number];
        if (call.number < 0 &&
            is_call_at(space, convention, registers->values[REGISTER_PC], &(uint64_t){0}))
            call.number = (int32_t)registers->values[0];

        call.is_known = call.number >= 0 && (call.number != (int32_t)registers->values[0] ||
                                             system_call_at(space, registers, false).is_known);
        return call;
    }

    struct system_call call = system_call_at(space, registers, is_thumb);
    int64_t first = sign_extend(call.arguments[0], 8 * (unsigned)peek_word_size(space));

    if (first < 0 && first >= LOWEST_ERROR)
        call.arguments[0] = convention->saved_first_argument == NOWHERE
                                ? UINT64_MAX
                                : thread->saved[convention->saved_first_argument];
    return call;
}

/* The call is tgkill(process, thread, signal). */
unsigned system_call_raises(struct space *space, const struct registers *registers, bool is_thumb,
                            uint32_t thread)
{
    struct system_call call = system_call_at(space, registers, is_thumb);
    AUTO_FREE char *name = system_call_name(space, &call);

    if (!call.is_known || (name && strcmp(name, "tgkill") != 0))
        return 0;
    return (uint32_t)call.arguments[1] == thread && call.arguments[2] < NSIG
               ? (unsigned)call.arguments[2]
               : 0;
}

char *system_call_name_in(uint32_t audit_id, uint32_t number)
{
    bool is_x32 = audit_id == AUDIT_ARCH_X86_64 && number & X32_CALL_BIT;

    /* libseccomp takes 0 for this machine's own, and has negative numbers of its own making. */
    return audit_id && number <= INT_MAX
               ? seccomp_syscall_resolve_num_arch(is_x32 ? SCMP_ARCH_X32 : audit_id, (int)number)
               : NULL;
}

char *system_call_name(const struct space *space, const struct system_call *call)
{
    const struct convention *convention = find_convention(space, false);

    if (!convention || !call->is_known)
        return NULL;

    return system_call_name_in(convention->audit_id |
                                   (space_process_header(space)->big_endian ? 0 : __AUDIT_ARCH_LE),
                               (uint32_t)call->number);
}

int system_call_descriptor(const char *name, const struct system_call *call)
{
    static const char on_descriptors[] =
        "read|readv|pread*|write|writev|pwrite*|recv*|send*|accept*|connect|epoll_wait|"
        "epoll_pwait*|fsync|fdatasync|sync_file_range|flock|fcntl*|ioctl|close|getdents*|splice|"
        "io_uring_enter|ftruncate*|fallocate|copy_file_range";
    int32_t descriptor = (int32_t)call->arguments[0];

    return name && descriptor >= 0 && name_is_among(name, on_descriptors) ? descriptor : -1;
}
