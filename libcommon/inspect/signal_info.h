/* What the kernel says of a signal: a siginfo_t, from a core's note or from a signal frame. */
#pragma once

#include "space/space.h"

struct signal_info {
    unsigned number;
    bool has_code; /* qemu-user's cores have none, nor does a handler without SA_SIGINFO get one */
    int code;

    bool has_address; /* that the instruction failed to reach */
    uint64_t address;

    uint32_t sender, sender_user;        /* for a signal that was sent */
    uint32_t call_number, call_audit_id; /* for SIGSYS: the call, and its AUDIT_ARCH_ value */
};

/* The number is 0 when there are too few bytes. */
struct signal_info signal_info_parse(const struct elf_file *process, struct span bytes);

/* True when the processor raised it, or seccomp did. */
bool signal_is_fault(const struct signal_info *signal);

/* True when a process sent it, perhaps to itself. */
bool signal_was_sent(const struct signal_info *signal);

/* "SIGSEGV", or for a signal with no name, its number. The caller frees it. */
char *signal_name(unsigned number);
