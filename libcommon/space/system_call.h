/*
 * What a ptrace stop does to a system call that is in progress. The kernel restarts most calls
 * afterwards, with their deadlines. Some fail with EINTR, and some return early with part of their
 * work done: see "Interruption of system calls" in signal(7).
 */
#pragma once

#include "space/live.h"
#include "space/thread.h"

/*
 * True when a thread that sleeps in this call will not notice a stop, given call_restart().
 * Telling whether a socket has a timeout takes a copy of its descriptor, which is made only if
 * `may_ask_socket`.
 */
bool call_survives_stop(const struct live_process *process, const struct elf_file *program,
                        const struct system_call *call, bool may_ask_socket);

/*
 * Call this just before a thread is interrupted. Outside x86, EINTR overwrites the call's first
 * argument, so it notes the call that the thread is in at this last moment.
 */
void call_prepare_restart(const struct live_process *process, const struct elf_file *program,
                          struct thread *thread);

/*
 * `status` is the NT_PRSTATUS register set of a thread that has stopped, and `before` is that
 * thread as it was seen asleep. If the stop made its call fail with EINTR, this changes the set so
 * that the call runs again, and returns true.
 */
bool call_restart(const struct elf_file *program, const struct thread *before, uint8_t *status,
                  size_t size);

/*
 * A signal handler must still make a restarted call fail, or the program would sleep on. Where the
 * kernel does not see to that, this undoes call_restart() if a handler is due, and returns true.
 */
bool call_yield_to_handler(const struct live_process *process, const struct elf_file *program,
                           uint32_t id, int signal, uint8_t *status);
