elfbox-dumps(7) "elfbox" "elfbox Manual"

# NAME

elfbox-dumps - kernel crash dumps in elf-stack, kaddr and elf-buildid

# DESCRIPTION

When Linux panics, kdump saves its memory as a _vmcore_. A hypervisor can dump a
guest's memory too. Three commands read these files:

*elf-stack* [_VMLINUX_] _VMCORE_
	Why the kernel crashed, and the kernel stack of every task.

*kaddr --dump* _VMCORE_
	The log, with *--log*; or any other answer of *kaddr*(1), for that boot.

*elf-buildid --core* _VMCORE_
	The build IDs of the kernel and its modules.

They usually need no debug package. With one, they add source lines and inlined
functions, and *elf-stack --args* and *--print* work.

```
$ elf-stack --group vmcore | head -n 24
Linux 6.1.0-test crashed on CPU 0, in task 1 (init)
Cause: Kernel panic - not syncing: sysrq triggered crash
Signature: panic handle_irq < common_interrupt < asm_common_interrupt

Thread 1 (init), state R, running on CPU 0, which crashed
#0  0xffffffff9f0000ea  __crash_kexec+0xa         [kernel]
#1  0xffffffff9f0000da  panic+0xa                 [kernel]
#2  0xffffffff9f0000ca  handle_irq+0xa            [kernel]  <-- here
#3  0xffffffff9f00003a  common_interrupt+0xa      [kernel]
#4  0xffffffff9f000022  asm_common_interrupt+0x2  [kernel]
#5  0xffffffff9f0000b0  copy_page+0x0             [kernel]
#6  0xffffffff9f0000aa  vfs_write+0xa             [kernel]
#7  0xffffffff9f000012  entry_SYSCALL_64+0x2      [kernel]

2 threads: 0 (swapper/0), 0 (swapper/1), state R
#0  0xffffffff9f00005a  __schedule+0xa            [kernel]
#1  0xffffffff9f00007a  do_idle+0xa               [kernel]
#2  0xffffffff9f000042  ret_from_fork+0x2         [kernel]

3 threads: 20 (sleep), 30 (server), 31 (worker), state S
#0  0xffffffff9f00005a  __schedule+0xa            [kernel]
#1  0xffffffff9f00006a  schedule+0xa              [kernel]
#2  0xffffffff9f00008a  do_nanosleep+0xa          [kernel]
#3  0xffffffff9f000012  entry_SYSCALL_64+0x2      [kernel]
```

# TASKS

*elf-stack* shows each task as a thread. The task that crashed is first. The idle
tasks, which all have the ID 0, come next. *--crashed*, *--thread*, *--group*,
*--max-frames* and *--summary* work as they do for a core.

A stack is walked through interrupts, exceptions, modules, BPF code, and calls that
kretprobes or ftrace are tracing. It ends where the task entered the kernel. User-mode
frames are not shown. So a task that was running in user mode has no frames, and neither
has one that has exited.

The JSON is that of a core, with these values:

*thread*, *name*
	The task's PID and comm.

*state*
	The letter that *ps*(1) shows.

*cpu*
	The processor that it was running on, or last ran on.

*cause*, *cause_text*
	For the task that crashed: *panic*, and the kernel's own message. After an
	oops, the message starts with the oops's first line.

*path*
	*[kernel]*, or a module's name in brackets.

*method*
	*registers* for the first frame. Then *orc*, *frame_pointer*, or *call* where
	the function had no rule or no frame, and its code was read instead.

# FORMATS

The kernel must be for x86-64 or little-endian arm64, and Linux 4.14 or later. The
oldest that is tested is 5.10.

- ELF, as _/proc/vmcore_, *makedumpfile -E* and QEMU write it.
- kdump-compressed, with zlib, LZO, snappy or zstd. LZO needs _liblzo2.so.2_, and
  snappy needs _libsnappy.so.1_.
- Either of these flattened, as *makedumpfile -F* and QEMU write them.
- Any of these compressed as a whole. It is first unpacked into *$TMPDIR*.

The dump must be a file, not a pipe. Join the parts of a split dump with
*makedumpfile --reassemble*.

Only the pages that are needed are read, so a large dump takes little longer than a
small one. There are two exceptions. A flattened dump needs one pass over its record
headers. A hypervisor's dump with no VMCOREINFO note is searched for that text.

A dump may be filtered, damaged or cut short. A missing page is reported as "not in
the dump", and is never read as zeros. It costs only the stacks that need it. A broken
list of tasks is followed from both ends. In all these cases the exit status is 1.

# WHEN VMLINUX IS NEEDED

The dump's own kallsyms, BTF and ORC tables are used first. For what is missing, the
vmlinux with debug information stands in. It is found by build ID or by release, as
*kaddr*(1) describes under FILES.

[[ *The kernel*
:< *Without its vmlinux, you get*
|  is 6.0 or later, with CONFIG_KALLSYMS_ALL and CONFIG_DEBUG_INFO_BTF
:  everything but source lines and values
|  lacks one of those options
:  the log, and the stacks of the running tasks
|  is older than 6.0
:  the log, the cause, and the name of the task that crashed

Debian 12's arm64 kernel lacks CONFIG_KALLSYMS_ALL.

# LIMITS

A stack has at most 8192 frames. One table in the dump, such as its BTF, may be up to
256 MiB. Up to 8192 processors and 10000 modules are read.

# SEE ALSO

*elf-stack*(1), *kaddr*(1), *elf-buildid*(1), *makedumpfile*(8), *crash*(8)
