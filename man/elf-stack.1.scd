elf-stack(1) "elfbox" "elfbox Manual"

# NAME

elf-stack - say why a program died or hangs, and print every thread's stack

# SYNOPSIS

*elf-stack* [_OPTION_...] [_PROGRAM_] _CORE_

*elf-stack* [_OPTION_...] _PID_

*elf-stack* [_OPTION_...] [_VMLINUX_] _VMCORE_

*elf-stack --summary* _CORE_...

# DESCRIPTION

*elf-stack* reads a core dump or a running process. It says what went wrong, and
then prints each thread's stack with inlined functions and source lines. It needs
no debugger.

## Why it crashed

Give it the core. The program and its libraries are found from the core.

```
$ elf-stack core
billing (process 4711) was killed by SIGABRT (Aborted)
Cause: uncaught std::out_of_range: no such key: tls_cert
Signature: exception Config::get < start < main (std::out_of_range)
Command: ./billing

Thread 4711 (billing), which got the signal
...
#7  0x5601a0da574e  Config::get(std::string const&) const  /src/billing.cc:13:58  <-- here
#8  0x5601a0da53bf  start(Config const&)                   /src/billing.cc:25:52
#9  0x5601a0da55bb  main                                   /src/billing.cc:57:17
...
```

The thread that caused the crash comes first. *<-- here* marks the culprit: the
first frame that is not part of the C library or of a language's runtime. Each
thread of a deadlock has one too.

## What its variables held

*--args* shows each frame's arguments, and *--locals* its local variables too. They
need the program's DWARF. They may hold secrets, so they are shown only on request.

```
$ elf-stack --args core
...
#7  0x562636ddc74e  Config::get(std::string const&) const  /src/billing.cc:13:58  <-- here
    this = 0x7ffd0a6c2100
    key = @0x7ffd0a6c2070: "tls_cert"
#8  0x562636ddc3bf  start(Config const&)                   /src/billing.cc:25:52
    config = @0x7ffd0a6c2100: {values = std::map with 0 elements}
...
```

*--print* shows one value:

```
$ elf-stack --print key --print 'key[0]' core
key = @0x7ffd0a6c2070: "tls_cert"
key[0] = 116 't'
```

## Why it hangs

Give it the PID. The process is stopped for a moment, and then runs on.

```
$ elf-stack 4711
billing (process 4711), 2 threads
Deadlock: thread 4711 waits for the mutex `journal`, which thread 4712 holds
          thread 4712 waits for the mutex `ledger`, which thread 4711 holds
Signature: deadlock flush, pay < main
Command: ./billing --pay

Thread 4711 (billing) waits for the mutex `journal`, which thread 4712 holds: deadlock
...
#2  0x55a1d6ede4f2  pay()         /src/billing.cc:46:23  <-- here
#3  0x55a1d6ede593  main          /src/billing.cc:56:12
...

Thread 4712 (flush) waits for the mutex `ledger`, which thread 4711 holds: deadlock
...
#2  0x55a1d6ede480  flush(void*)  /src/billing.cc:34:23  <-- here
...
```

Each thread's title gives its state and its system call, or the lock that it waits
for. A core shows the locks too.

## Which bugs a pile of cores holds

The cores of one bug have one signature, even when they come from different builds.

```
$ elf-stack --summary cores/*
3  null_pointer total < main                                 cores/1
1  exception Config::get < start < main (std::out_of_range)  cores/2
```

The columns are the count, the signature and the first core that has it.

## What Python was doing

Python's frames appear under the C frame that runs them. No debug file is needed.

```
$ elf-stack python.core
python3 (process 4711) was killed by SIGSEGV (Segmentation fault) at address 0x8
Cause: a null pointer was dereferenced, at offset 0x8
...
    Python  read_header  /src/serve.py:5
    Python  handle       /src/serve.py:9
    Python  <module>     /src/serve.py:12
...
```

## Why the kernel crashed

Give it the kernel's crash dump. Each task is shown as a thread, with its kernel
stack. The kernel's debug package is usually needed only for source lines and variables.
*kaddr --log* _VMCORE_ prints the log. See *elfbox-dumps*(7).

# OPTIONS

An operand is recognised by what it is. A number is a PID, unless a file has that
name. An ELF program is taken as *-e*. Anything else is a core.

*--core* _FILE_
	A core dump, plain or compressed. *-* is standard input.

*-p*, *--pid* _PID_
	A running process, by PID or name. You need the right to *ptrace*(2) it.

*-e*, *--exe* _FILE_
	The program, or a library, when it is not where it was.

*--crashed*
	Show only the thread that caused the crash.

*--thread* _TID_
	Show only this thread. Repeat the option, or list IDs with commas. A name shows
	every thread that has it. A core keeps only the first thread's name.

*--max-frames* _N_
	Cut each stack after _N_ frames. The cause and the signature stay the same.

*--group*
	Print identical stacks once, with their threads. Threads that wait for different
	locks, or run different Python code, stay apart.

*--registers*
	Show each thread's general registers. After a crash handler, also show those of
	the first fault.

*--args*
	Show the arguments of each frame.

*--locals*
	Show the arguments, and then the local variables from the innermost block outward.

*--print* _EXPR_
	Print this value in place of the stacks. _EXPR_ is a name, with *\**, *.*, *->*,
	*[*_N_*]* and parentheses. Functions cannot be called. The option may be repeated.

*--frame* _N_
	Make *--print* look in frame *#*_N_ of the first thread shown, and then among the
	globals.

*--string* _SYMBOL_
	Print the text that a global array holds, or that a global pointer leads to. It
	needs a symbol table, and no DWARF. The option may be repeated.

*--summary*
	Count many cores by signature, the commonest first. A core that cannot be read
	gets a message, and the rest are still counted.

These are described in *elf-sym*(1): *--no-inlines*, *--no-demangle*,
*--short-names*, *--symbols-only*.

These are described in *elfbox*(1): *--perf-map*, *--debug-dir*, *--search*, *--root*,
*--offline*, *--fetch-timeout*, *--refetch*, *--no-cache*, *--json*, *-o*,
*--output*, *--header*, *-j*, *--jobs*, *-v*, *--verbose*, *-h*, *--help*,
*--version*.

# CAUSES

The cause comes from the signal's code, the mappings, the stack pointer and the
instruction. When they do not show it, the text says "unknown" and the key is null.

[[ *cause*
:[ *Meaning*
|  null_pointer
:  An access or a call through a null pointer, or through a member of one.
|  bad_address
:  An address where nothing is mapped, that allows no access, or that is not valid.
|  stack_overflow
:  The thread ran past the end of its stack.
|  read_only
:  A write to read-only memory.
|  not_executable
:  A jump into data.
|  past_end_of_file
:  An access to a mapped file beyond its end. A full or failing disk looks the same.
|  misaligned
:  An address that is not aligned as the instruction needs.
|  general_protection
:  Any other general protection fault of x86.
|  hardware_error
:  The memory itself failed.
|  division_by_zero
:  A division by zero.
|  arithmetic
:  Any other arithmetic fault, such as INT\_MIN / -1.
|  illegal_instruction
:  An instruction that the processor lacks, or a trap that uses one.
|  trap
:  A breakpoint or a trap instruction.
|  seccomp
:  A system call that a seccomp filter forbids. The call is named.
|  resource_limit
:  The limit of CPU time or of a file's size.
|  sent
:  A signal from another process, whose PID is given, or from the terminal.
|  raised
:  A signal other than SIGABRT that the process sent to itself.
|  assertion
:  A failed assertion.
|  heap_corruption
:  glibc's malloc found its own data damaged, as after a double free.
|  stack_smashing
:  The stack protector found a local buffer overflowed.
|  buffer_overflow
:  \_FORTIFY\_SOURCE stopped an overflow.
|  exception
:  An uncaught C++ exception, with its type and message.
|  panic
:  A panic of Rust or Go, or a fatal error of Go, with its text.
|  abort
:  Any other call of *abort*(3).

A crash handler often ends the process with a second signal. The JVM, Redis, Go and
Python's faulthandler all do. The cause is then that of the first signal, which is
read from the handler's frame. Its thread comes first, whichever thread died last.

## Signatures

A signature is the cause and the three innermost functions of the program, from the
culprit on. It adds an exception's type, or an assertion's expression. It has no
line or address, and leaves out the runtime's frames.

- A stack overflow is named by the functions of its recursion, in sorted order.
- Under Python, the culprit is followed by the innermost Python functions.
- A deadlock is named by its threads' functions. That is the signature when the
  process is still alive, or was killed from outside.
- A frame with no name counts by its file and vaddr, which change in a rebuild.
- Inlined functions count only when their debug file is found.

So give the debug files before you compare signatures.

Signatures may change between releases of elfbox.

# VALUES

Values are written as gdb writes them. That covers C's types, C++ classes and
references, Rust's enums, slices, *String* and *Vec*, and Go's strings. Of the C++
library it covers strings, *vector*, *optional* and the smart pointers. With
libstdc++ it also covers the maps, the sets, *list* and *deque*.

A value that is not certain is missing, and the reason stands in its place:

[[ *Reason*
:[ *Meaning*
|  optimized out
:  The compiler kept no copy here. An argument is still shown if its caller's call site gives it.
|  its register was not saved
:  A call has since used the register, or the core lacks it. gdb may show a stale value here.
|  the function has not stored it yet
:  The thread stopped in the function's prologue, as in a stack overflow.
|  it is not constructed, or is damaged
:  A container's own pointers and sizes disagree.
|  error: Cannot access memory...
:  The memory is not mapped, or is not in the core.

A variable that has not been assigned yet shows whatever its memory held.

In a running process, registers and stacks are all of one moment. Other writable
memory is read after the process has run on. A value that needs it is marked
*(read later)*.

With *--group*, the values are those of the group's first thread.

Without *--frame*, *--print* takes a name from the innermost frame of the first thread
that has it. A member of *this* counts. Then it tries the globals, and then the other
threads. *::*_NAME_ means a global. *.* and *->* both follow a pointer or a smart
pointer, and *[*_N_*]* also indexes a vector, a string or a slice.

# OUTPUT

The text is for people, and its layout may change. It shortens names such as
*std::string*, and folds recursion. A long recursion with no pattern keeps both
ends, and its middle is summed up. JSON and *-o* have every frame, by its exact name.

When frames lack names or lines, one message lists the missing debug files.

## JSON

*--json* prints one object for each thread:

```
$ elf-stack --json --crashed core | jq '{cause, exception, culprit}'
{
  "cause": "exception",
  "exception": {
    "type": "std::out_of_range",
    "message": "no such key: tls_cert"
  },
  "culprit": 7
}
```

*thread*, *name*
	The thread's ID and name.

*threads*
	With *--group*: the IDs of all that have this stack.

*signal*
	The number of the signal that killed the process. It is null on all but the
	thread that caused the crash.

*state*
	The letter that *ps*(1) shows. A core has none.

*cpu*
	In a kernel's dump: the processor that the task ran on.

*syscall*, *descriptor*, *file*
	The system call that the thread is in, and the descriptor that it works on. In a
	running process, *file* is what that descriptor is open on.

*waits_for*
	The lock that it waits for: its *address*, its variable's *name*, its *kind*, and
	the *thread* that holds it or null. *readers* counts those that hold an rwlock.
	*owner* is the holder's ID when that is no thread of this process.

*joins*
	The thread whose end it waits for.

*deadlock*
	True for each thread in a cycle of waits, and for no other.

*registers*
	With *--registers*: each register's name, and its value in hex.

*complete*, *error*
	Whether the stack is whole, and why its walk stopped early.

*stack*
	One entry for each machine frame, innermost first. An entry has the columns
	below, and *-o* picks among them.

*tail_calls*
	On an entry: the functions that its call passed through, and that left no frame.
	They are entries with a null *address*, innermost first.

*arguments*, *locals*
	With *--args* or *--locals*, on each of an entry's *frames* that DWARF describes.
	Each variable has a *name*, a *type* and a *value*. A missing value is null, and
	has a *reason*. *later* is true for one that was read later.

*script*
	On an entry: the Python frames that it runs, innermost first. Each has *language*,
	*function*, *qualified_name*, *source* and *line*. On a thread: those that lie
	beyond the point where its walk stopped.

The thread that caused a crash has these too, where they apply:

*cause*, *cause_text*
	A word from the table above, and the sentence that the text shows.

*culprit*
	The index in *stack* of the frame that is to blame.

*signature*, *command*
	The bug's signature, and the whole command line. One that could not be read whole
	ends in "...". Without a crash, the first thread has these two.

*signal_name*, *fault_address*, *abort_message*
	The last signal's name and address, and glibc's message.

*first_fault*
	The *signal*, *signal_name* and *address* that a handler was called for.

*signalled_thread*
	The thread that got the last signal, when that is another one.

*exception*
	An uncaught exception's *type* and *message*.

*--print* and *--string* with *--json* print *input*, *type* and *value* for each, with
*reason* and *later* as above.

*--summary --json* prints *signature*, *count*, *cause* and *cores* for each bug. With
*-o*, there is also *core*, the first of them.

## Columns

With *-o* or *--header*, and without *--json*, each frame is a line of these columns:

*thread*, *name*, *depth*
	The thread, and the frame's number from 0.

*address*
	The program counter or the return address, without a pointer signature or a mode
	bit. For a return address, the names are those of the call before it.

*path*, *build_id*, *vaddr*, *offset*
	The file that holds the address, and the place in it.

*symbol*, *symbol_offset*, *place*, *function*, *source*, *line*, *column*, *location*
	As in *elf-sym*(1).

*gap*
	True when a frame may be missing between this one and the one before it.

*method*
	How the frame was reached from the one before it.

[[ *method*
:[ *By*
|  registers
:  The thread's own registers.
|  eh_frame, debug_frame, exidx, go
:  The unwind rules in that table. Go's are followed across its stack switches and cgo.
|  orc
:  The x86-64 kernel's own unwind rules.
|  signal
:  The registers that the kernel saved for a signal handler.
|  frame_pointer
:  A frame record, in code with no CFI or in a missing file, if it leads to just after a call.
|  call
:  Where the call or the function's own instructions left the return address, in code with no CFI.

# DETAILS

## Complete stacks and gaps

A stack is *complete* when the walk reached the start of its thread or fiber, and
skipped nothing. A return address of 0 is no proof of a start, since a stack that
was overwritten with zeros has one too.

A walk stops where the stack is smashed, where memory or a file is missing, or where
the frames lead in a loop. A message says why, and what would help. The other
threads are not affected.

A *gap* means that a frame may be missing at that point. It happens when a frame
pointer leads through generated code or a missing library, or when a call cannot
have led to the frame below it. A gap alone does not change the exit status,
unless giving a missing file would close it.

The kernel's own workers, such as io_uring's, never run the process's code. They
have no frames, and are complete.

## Tail calls

An optimised function may end by jumping to another, and then leaves no frame. Such
a function is shown as *(tail call)*, with the number of the frame whose call led to it.

This needs the call sites that gcc and clang put in the DWARF of optimised code. A
chain is shown only when it is the one way from the call to the next frame. So
nothing is shown past a jump through a pointer, or where two chains are possible. A
function with several jumps to the next one has no line. *-o* without *--json* lists
only real frames.

## Cores

A core may come from the kernel, from *gcore* or from qemu-user, and may be cut short.
It may be of x86-64, i386, x32, AArch64, ARM, ppc64, s390x or RISC-V 64, whatever
the host is.

Each file is checked against the build ID in the core. A file that is gone, or is
another build, is sought by that ID: see *elfbox*(1). Unwind rules are cached, so a
core that was read once can still be walked after its binaries are removed.

A core by qemu-user lists no files. Give the program as an operand, and the tree of
its libraries with *--root*. Such a core may have no build IDs. A file is then only
checked to fit the addresses, and each return address to follow a call. The core
has no fault address either, so that is worked out from the instruction.

A compressed core, or one from a pipe, is unpacked into a sparse temporary file in
*$TMPDIR*, or else _/var/tmp_. From a file, segments over 16 MiB are unpacked only
when something in them is read.

## Running processes

The process is stopped only while its registers, stacks and mappings are copied.
*-v* says for how long. Names are looked up after it runs again. If a walk needs
more memory, the process is stopped again, up to three times in all. Locks and
Python's frames are read in the same stop as the stacks. If the thread of *--thread*
waits for a lock, all threads are then stopped, to find its holder.

The process comes to no harm. No signal is lost, and a stopped process stays
stopped. A system call that the stop interrupts is restarted. If reading the
process blocks, it is let go after 2 seconds.

A stop would disturb some calls, such as *epoll_wait*(2) with a timeout. A thread
that sleeps in one is read without being stopped, so its deadline holds. Only its
stack pointer and program counter are then known, and so some of its values are not.
In such a process, a sleeping thread that has children is read in the same way. The
stop may first wait up to 0.1 seconds for a moment when no thread is in *fork*(2).

On x86, an interrupted call can always be restarted. AArch64 and RISC-V have two
short races. A call such as *epoll_wait*(2) fails with EINTR if it begins just as its
thread is stopped. A signal that arrives just as the thread is let go runs its
handler, but does not interrupt the call. On other processors, sleeping threads are
read without being stopped.

A thread in an uninterruptible sleep (state D) is given up after 0.2 seconds. Its
stack is not complete.

# EXIT STATUS

*0* when no walk stopped early, whatever killed the program. *1* when one did, or when
a thread or one of several cores could not be read, or *--print* or *--string* has no
value. *2* for bad usage, or a core or
process that cannot be read.

# LIMITS

A stack has up to 4 million frames, on up to 64 separate stacks. The cause and the
signature come from the innermost 4,096.

A value shows up to 200 elements or characters of each array, 20 levels of nesting
and 64 KiB of text. *...* marks a cut. *--string* reads up to 1 MiB. A library's
thread-local variables are read only under glibc 2.34 or later, and not if *dlopen*(3)
loaded it. A core by qemu-user has no floating-point registers. With both
*-gsplit-dwarf* and *-fdebug-types-section*, a struct's type may not be known.

An ignored signal that arrives during the stop can wake a thread's timed wait. The
wait then starts again or, rarely, fails with EINTR. *elf-stack* avoids this for
SIGCHLD by choosing when to stop. That fails if the parent thread never sleeps. It
also fails if the parent blocks SIGCHLD, as *system*(3) and glibc 2.41's *fork*(2) do.

Holders are known for glibc's mutexes and rwlocks, and so for *std::mutex*. Readers
of an rwlock, Rust's locks, malloc's, and musl's plain mutexes record no holder. A
deadlock through one of those shows as waits, and not as a cycle.

An exception's message is read when it derives from a standard error, or when its
*what()* only returns a literal or a member's text. Rust and Go dump a core only
under *panic=abort* and *GOTRACEBACK=crash*.

Python's frames are read for CPython 3.10 to 3.14 on 64-bit, little-endian machines,
with or without the GIL. Any other version gets a message.

Goroutines that are not running on a thread are not shown. Nor are the frames of C
below a panic in Go, which overwrites them. On i386, a Go stack ends at a stack
switch.

# SEE ALSO

*elfbox*(1), *elfbox-dumps*(7), *elf-sym*(1), *elf-prof*(1), *core*(5), *coredumpctl*(1)
