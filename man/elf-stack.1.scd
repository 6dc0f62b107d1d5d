elf-stack(1) "elfbox" "elfbox Manual"

# NAME

elf-stack - print every thread's stack, from a core dump or a running process

# SYNOPSIS

*elf-stack --core* _FILE_ [*-e* _FILE_] [_OPTION_...]

*elf-stack -p* _PID_ [_OPTION_...]

# DESCRIPTION

*elf-stack* says what happened, and then prints each thread's frames, innermost
first, with inlined functions and source lines. The thread that got the signal
comes first. Recursion that repeats ten times or more is folded, in this text
only.

It never guesses a frame. Where a stack is smashed, memory or a file is missing,
or the frames lead in a loop, that thread's walk ends, and a message says why and
what would help. The other threads are not affected.

It walks x86-64, i386, x32, AArch64, ARM, ppc64, s390x and RISC-V 64, in either
byte order, on any host.

## Cores

A core may be the kernel's, gcore's or qemu-user's, and may be cut short. Each
file is checked against the build ID in the core, and sought by that ID when it is
gone or is another build: see *elfbox*(1). Unwind rules are cached with a file's
index, so a core can still be walked when its binaries have been removed.

A core that lists no files, such as qemu-user's, is read by its auxiliary vector
and the loader's list. Give the program with *-e*, and the libraries' tree with
*--root*. Where such a core has no build IDs either, a file is only checked to fit
the addresses, and each return address to follow a call.

A compressed core, or one from a pipe, is unpacked into a sparse temporary file in
*$TMPDIR*, or else _/var/tmp_. From a file, segments over 16 MiB are unpacked only
if a stack lies in them.

## Running processes

The process is stopped only while its registers and stacks are copied; *-v* says
for how long. Files and names are found after it runs again. When a walk needs more
memory, such as the stack below a signal handler's, it is stopped again, up to three
times. No signal is lost, a stopped process stays stopped, and any other runs on
even if *elf-stack* is killed. Some system calls, such as *epoll_wait*(2), may fail
with EINTR.

A thread in an uninterruptible sleep (state D) is given up after 0.2 seconds, and
any other after 2. It is walked from what the kernel tells without a stop, and is
not complete.

# OPTIONS

*--core* _FILE_
	A core dump, plain or compressed. *-* is standard input.

*-p*, *--pid* _PID_
	A running process, by PID or name. It takes the right to *ptrace*(2) it.

*-e*, *--exe* _FILE_
	The program, or a library, when it is not where it was.

*--crashed*
	Only the thread that caused the crash.

*--thread* _TID_
	Only the thread with this ID or name. It may be repeated, or be a list with commas.

*--max-frames* _N_
	Cut each stack after _N_ frames. Such a stack is not complete, and no failure.

*--group*
	Print identical stacks once, with their threads.

These are described in *elf-sym*(1): *--no-inlines*, *--no-demangle*,
*--short-names*, *--symbols-only*.

These are described in *elfbox*(1): *--perf-map*, *--debug-dir*, *--search*, *--root*,
*--offline*, *--fetch-timeout*, *--refetch*, *--no-cache*, *--json*, *-o*,
*--output*, *--header*, *-j*, *--jobs*, *-v*, *--verbose*, *-h*, *--help*,
*--version*.

# OUTPUT

*--json* gives one object a thread, with these keys:

*thread*, *name*
	Its ID and name. A core has only the first thread's name.

*threads*
	With *--group*: the IDs of all that have this stack.

*signal*
	The number of the signal that killed it, or null. With a signal come
	*signal_name*, and where the core has them, *command*, *fault_address* and glibc's
	*abort_message*.

*complete*
	True only when the walk reached a frame that is marked as the outermost.
	Otherwise, unless *--max-frames* cut it, *error* says why not.

*stack*
	One object for each machine frame, innermost first. *-o* picks their keys.

With *-o* or *--header* and without *--json*, each frame is a line of these columns:

*thread*, *name*, *depth*
	The thread, and the frame's number from 0.

*address*
	The program counter or the return address, without a signature or a mode bit.
	The names are those of the call before it, except in the first frame and in one
	that a signal interrupted.

*path*, *build_id*, *vaddr*, *offset*
	Where that is.

*symbol*, *symbol_offset*, *place*, *function*, *source*, *line*, *column*, *location*
	As in *elf-sym*(1).

*method*
	How the frame was reached from the one before it.

[[ *method*
:[ *By*
|  registers
:  The thread's own registers.
|  eh_frame, debug_frame, exidx, go
:  The rules in that table. Go's are followed across its stack switches and cgo.
|  signal
:  The registers that the kernel saved for a signal handler.
|  frame_pointer
:  A frame record, in code with no rules, if it leads to just after a call.
|  call
:  The return address where the call left it, if the callee had made no frame. On ARM and RISC-V, in code with no rules, also where its prologue stored it.

# EXIT STATUS

*0* when every stack is complete or was cut by *--max-frames*, *1* when some walk
stopped early, and *2* for bad usage or a core or process that cannot be read.

# LIMITS

A stack has up to 4 million frames, on up to 64 separate stacks. A function that
ended in a tail call has left no frame, and is not shown. Goroutines that are not
running on a thread are not shown, nor are the frames of C below a panic in Go,
which overwrites them. On i386 a Go stack ends at a stack switch.

# EXAMPLES

```
$ elf-stack --core core
$ zstd -q core && elf-stack --core core.zst --group --max-frames 20
$ elf-stack --core core -o function,location --no-inlines
$ elf-stack --core core --json | jq -r 'select(.signal) | .stack[0].symbol'
```

# SEE ALSO

*elfbox*(1), *elf-sym*(1), *elf-prof*(1), *core*(5), *coredumpctl*(1)
