/* Reads the thread pointer's offset in task_struct from the code of a function that touches it. */
#pragma once

#include "base/cursor.h"
#include "base/error.h"

/* More than any build's function needs to reach the access. */
#define TPBASE_MOST_CODE 512

/* The errors give only a cause. Whether the offset is plausible is for the caller to judge. */

/* x86_fsbase_write_task(task, fsbase) stores its second argument through its first. */
bool tpbase_from_x86_64(struct span code, uint64_t *offset, struct error *error);

/* Before Linux 4.20: aout_dump_debugregs(dump) starts by loading current->thread.ptrace_bps[0]. */
bool tpbase_from_old_x86_64(struct span code, uint64_t *offset, struct error *error);

/* tls_set(task, ...) starts by loading the old value through its first argument. */
bool tpbase_from_arm64(struct span code, uint64_t *offset, struct error *error);
