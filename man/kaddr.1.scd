kaddr(1) "elfbox" "elfbox Manual"

# NAME

kaddr - turn kernel and module addresses into functions and source lines

# SYNOPSIS

*kaddr* [_VMLINUX_] _ADDRESS_|_NAME_|'NAME+0xOFF[/0xSIZE] [[MODULE]]'...

*kaddr --decode* [*--disassemble*] [_VMLINUX_] [_LOG_]

*kaddr --dump* _VMCORE_ *--log*

*kaddr --sites* 'SPEC [[MODULE]]'...

*kaddr --kaslr*

*kaddr --tpbase* [*--method* btf|dwarf|code]

*kaddr --offsetof* _TYPE_._MEMBER_...

*kaddr --snapshot* _DIR_

# DESCRIPTION

*kaddr* finds the function and the source line of an address in the Linux kernel.
It also adds source lines to an oops or a panic. It does the work of the kernel's
_faddr2line_ and _decode_stacktrace.sh_ scripts.

It answers for the running kernel, unless you name another. Source lines need the
kernel's debug package. Without that, you get function names from kallsyms.

Add source lines to a panic. Here the debug package is unpacked in _dbg_:

```
$ kaddr --decode --debug-dir dbg/usr/lib/debug panic.log
[    2.000000] CPU: 0 PID: 1 Comm: init Not tainted 6.1.0-test #1
[    2.000001] RIP: 0010:report+0x0/0x10 (report at init/main.c:20)
[    2.000002] Call Trace:
[    2.000003]  <TASK>
[    2.000004]  panic+0x17/0x20 (panic at init/main.c:25)
[    2.000005]  handle_crash+0x6/0x10 (handle_crash at drivers/crash.c:14)
[    2.000006]  write_trigger+0xb/0x18 (check_key at drivers/crash.c:22, inlined in write_trigger at drivers/crash.c:27)
[    2.000007]  demo_xmit+0xb/0x7f0 [demo_net] (demo_xmit at drivers/module.c:15)
...
[    2.000011] Kernel Offset: 0x1e000000 from 0xffffffff81000000
```

Find one frame in an image:

```
$ kaddr vmlinux panic+0x8
0xffffffff81000038  panic+0x8  kernel  panic  ./linux/init/main.c:23
```

Print the log in a crash dump. For its stacks, use *elf-stack*(1).

```
$ kaddr --dump vmcore --log --debug-dir dbg/usr/lib/debug
...
[    4.500000] Kernel panic - not syncing: sysrq triggered crash
[    6.000000] CPU: 0 PID: 1 Comm: init Not tainted 6.1.0-test #1
[    7.500000] Call Trace:
[    9.000000]  panic+0x4/0x10 (panic at ./kernel/code.S:116)
[   10.500000]  demo_wait+0x4/0x1000 [demo] (demo_wait at ./kernel/code.S:91)
```

List the places where a kprobe would catch a function:

```
$ kaddr vmlinux --sites -o kind,place panic
entry  panic+0x0
```

Save what identifies a boot, and look up its addresses later:

```
$ kaddr --root sosreport --snapshot boot-1
$ kaddr --root boot-1 --debug-dir dbg/usr/lib/debug ffffffffc0001014
0xffffffffc0001014  demo_xmit+0x4  demo_net  demo_xmit  ./linux/drivers/module.c:15:5
$ kaddr --root boot-1 --debug-dir dbg/usr/lib/debug --kaslr
0x1e000000
```

Find the offset of a struct's member:

```
$ kaddr --root boot-1 --offsetof task_struct.thread.fsbase
0xbf8
$ kaddr vmlinuz --kallsyms System.map --tpbase --method code
0xbf8
```

# INPUT

With no operand, or with *-*, *kaddr* reads one input a line from standard input.

_ADDRESS_
	A word that starts with *0x*, or has eight or more hex digits.

_NAME_
	A symbol. You get its address. If several have that name, all are listed.

*NAME+0x1c/0x90 [MODULE]*
	A frame as the kernel prints it. The size and the module are optional. The
	size picks among symbols of the same name. If it matches none, the frame is
	from another build: the candidates are listed with an error.

*NAME+28*
	A decimal offset, as bpftrace prints it.

An operand that is a kernel image means *-e* with that file. One that is a crash
dump means *--dump*. The file's contents decide this, not its name.

# OPTIONS

## Which kernel

*-e*, *--exe* _FILE_
	Use this vmlinux, bzImage or arm64 Image. It may be compressed, or wrapped
	for EFI. If it is stripped, *kaddr* looks for its vmlinux. On its own, *-e*
	means the addresses that the image was linked at. Add *--root /* for the
	running kernel's addresses.

*--dump* _VMCORE_
	Use the kernel in this crash dump. It works with every job. See
	*elfbox-dumps*(7) for the formats.

*--root* _DIR_
	Use the kernel whose _proc_ and _sys_ files are under _DIR_, such as a
	snapshot or an sosreport.

*--kallsyms* _FILE_
	Use this saved copy of _/proc/kallsyms_, or this System.map.

*--slide* _HEX_
	Use this KASLR slide: the number after *Kernel Offset:* in a panic. It places
	the kernel itself, but not its modules.

## Jobs

*--decode*
	Copy a kernel log, and add the source line of each frame. See *LOGS*.

*--log*
	Print the log of a crash dump, with source lines. Give the dump as an operand
	or with *--dump*.

*--sites*
	List every place where a function, a glob or _FILE_:_LINE_ was compiled,
	with inlined copies. See *SITES*.

*--kaslr*
	Print the slide: what KASLR added to each link-time address.

*--offsetof*
	Print the offset of each _TYPE_._MEMBER_, from BTF or DWARF. See *OFFSETS*.

*--tpbase*
	Print where *struct task_struct* keeps a thread's TLS base, on x86-64 and
	arm64. eBPF profilers need this number.

*--snapshot* _DIR_
	Save the files that *--root* _DIR_ reads back. _DIR_ must be new or empty,
	or hold a snapshot that was cut short.

## Details

*--return-addresses*
	Treat each address and offset as a return address. The answer is then the
	line of the call, one byte earlier.

*--disassemble*
	In a log, list the instructions below each *Code:* line, and mark the one
	that faulted. It reads x86, arm64, Arm without Thumb, and 64-bit PowerPC.

*--full-paths*
	In a log, keep the folder that the kernel was built in. Columns and JSON
	always have it.

*--any-release*
	In a log, use an image even though it is another release or build. Only
	frames whose sizes match are answered, and their lines may be wrong.

*--method* btf|dwarf|code
	Take offsets from this source only.

*--no-inlines*
	Leave out inlined functions.

*--no-demangle*
	Show Rust names as they are stored.

*--short-names*
	Show Rust names without generic arguments.

These are described in *elfbox*(1): *--debug-dir*, *--search*, *--offline*,
*--fetch-timeout*, *--refetch*, *--no-cache*, *--json*, *--output*, *--header*,
*--jobs*, *--verbose*, *--help*, *--version*.

# COLUMNS

A lookup shows *address*, *place*, *module*, *function* and *location*. Each
inlined function gets a line. *--sites* adds *kind*, and prints one line a site.
The other jobs print one number.

*input*
	What you typed, or the frame as the log has it.

*address*, *vaddr*, *section*
	The run-time address and the link-time address. In a module, *vaddr* counts
	from the start of *section*.

*module*
	The module. For the kernel itself it is *kernel* in text, and null in JSON.

*symbol*, *symbol_offset*, *place*
	The symbol, the distance from its start, and the two together.

*function*, *source*, *line*, *column*, *location*
	The source position. In JSON the first four are in *frames*, with the
	innermost function first.

*log_line*, *reliable*
	In a log: the frame's line number, and false if the kernel marked it *?*.

*kind*, *copies*
	With *--sites*: *entry*, *clone*, *inlined* or *line*; and how many calls, or
	runs of the line, one hit stands for.

*slide*
	With *--kaslr*.

*tpbase*, *member*, *offset*, *method*
	With *--tpbase* and *--offsetof*.

*error*
	Why there is no answer, or what is wrong with the answer.

# LOGS

*--decode* adds a note at the end of each line that has a frame. Other lines pass
through unchanged, except that UTF-16 becomes UTF-8. With *--json*, *--output* or
*--header*, you get one record a frame, and the log is not copied.

It finds these frames:

- The entries of a call trace, and *RIP:*, *pc :* and *lr :* lines.
- The headings of WARNING, KASAN, KCSAN and KFENCE reports.
- Addresses such as *[<ffffffff81000000>]*.
- Kernel frames in the stacks of perf, bpftrace and bcc.

A log needs no cleaning. It may have the prefixes of dmesg, journalctl, syslog or a
serial console. It may have a mail's quoting, colour codes, or a JSON string around
each line. A wrapped frame gets its note where it ends. If the newlines were lost,
each note follows its frame.

A return address is looked up at its call. If the call is in another function than
the log names, the note starts with the right one:

```
 sysrq_reset_seq_param_set+0x0/0xa0 (sysrq_handle_crash+0x20: sysrq_handle_crash at drivers/tty/sysrq.c:155)
```

Functions with the same name and size are joined by *or*. Frames in BPF programs
and trampolines are left as they are.

## Which kernel a log is from

The log's own release, build IDs and *Kernel Offset:* choose the kernel. *--slide*
overrides the offset. A log may span several boots, each with its own kernel.

If the log names no release, *kaddr* tries the vmlinux under *--debug-dir*, if there
is only one. If the frames do not match it, the running kernel is used.

An image of another release is refused. An image or a module is also refused when
any frame has another size there, since the other frames' lines would be wrong. A
matching build ID in the log overrides both checks. Tracers print no sizes, so their
frames are checked by their addresses, or by the calls before them.

A panic prints its offset last, so a file is scanned before it is decoded. A pipe is
scanned only as far as it can be without waiting, so *dmesg -w | kaddr --decode*
streams. If the log has no offset, bare addresses get the running kernel's slide,
with a warning.

# SITES

The *place* column is the _symbol_+_offset_ that a kprobe takes. If several symbols
have that name, use the *address* column. *kaddr* does not check whether the kernel
allows a probe there. *elf-sym*(1) describes the forms of _SPEC_.

The kernel and all loaded modules are searched. *SPEC [MODULE]* or *MODULE:FUNCTION*
searches one module, which need not be loaded. *SPEC [kernel]* searches no module.
Without debug information, inlined copies are missing, and a warning says so.

# OFFSETS

A path for *--offsetof* starts with a struct, a union or a typedef. It passes through
anonymous members, as in C. An index such as *comm[3]* counts over all of an array's
dimensions. A path cannot pass through a pointer, or end at a bit-field. Types of the
same name must agree. The types of modules are not read.

*--tpbase* tries three methods in turn. It accepts a multiple of 8 from 64 to 65528.

*btf*
	_/sys/kernel/btf/vmlinux_, or the BTF in a vmlinux, a vmlinuz or a dump.

*dwarf*
	The debug information in vmlinux.

*code*
	The instructions of *x86_fsbase_write_task*, of *aout_dump_debugregs* before
	Linux 4.20, or of arm64's *tls_set*. They are read from vmlinux,
	_/proc/kcore_, a dump, or a vmlinuz together with kallsyms.

# FILES

_R_ is the kernel's release. _DEBUG_ is each *--debug-dir*, and then _/usr/lib/debug_.
All paths but a *--debug-dir* are under *--root*. *-v* shows each path that is tried.

vmlinux
	_DEBUG/boot/vmlinux-R_, _DEBUG/lib/modules/R/vmlinux_, _DEBUG/vmlinux-R_,
	_DEBUG/vmlinux_, _/boot/vmlinux-R_ and _/lib/modules/R/build/vmlinux_. Then
	it is sought by build ID in the cache, _DEBUG/.build-id_ and debuginfod. If a
	log gives only a release, the ID is read from _/boot/vmlinuz-R_.

Modules
	_.ko_, _.ko.debug_, _.ko.xz_, _.ko.zst_ and _.ko.gz_ files. They are sought
	below _DEBUG/lib/modules/R_, beside vmlinux or in the _modules.order_ there,
	below _/lib/modules/R_, and anywhere below a *--debug-dir*. Then they are
	sought by build ID.

Under *--search*, vmlinux and modules are found by build ID or by name, and
_vmlinuz-R_ and _System.map-R_ by name. A file that is found by name must be of the
right release.

A file with the wrong build ID is refused. So is an image whose symbols are not where
kallsyms has them.

## Snapshots

A snapshot is plain copies of these files. So an sosreport, or a tree made with *cp*,
works as well. Any file may be missing, and other files are ignored. Later releases of
*kaddr* will open it. Only its owner can read it, since it reveals the slide.

_proc/kallsyms_
	The names, and the slide.

_proc/modules_
	The loaded modules.

_proc/sys/kernel/osrelease_, _proc/version_
	The release.

_sys/kernel/notes_
	The kernel's build ID.

_sys/kernel/btf/vmlinux_
	The kernel's types.

_sys/module/M/notes/.note.gnu.build-id_
	The build ID of the module _M_.

_sys/module/M/sections/S_
	The address of its section _S_.

A snapshot has no debug files. Give those with *--debug-dir*.

# EXIT STATUS

0
	Everything was answered.

1
	Some input was not answered, a frame in a log got no source line because a
	file was missing, the log is of another release, or a snapshot lacks addresses.

2
	Bad usage, or a kernel or an image that cannot be used. A log is still copied.

# NOTES

With *kernel.kptr_restrict*, addresses are hidden and cannot be looked up.
*NAME+0xOFF* still works. The same is true of a module's _.init.text_, which is freed
after loading.

A per-CPU variable on x86-64 has no address. Its *vaddr* is its offset in each CPU's area.

kallsyms does not say where a BPF program ends. An address gets the name of the program
before it, if that starts less than 128 KiB earlier.

_NAME_ also finds _NAME_.llvm._NUMBER_, as clang's ThinLTO renames static functions.

Modules are placed only for the boot that kallsyms, _sys_ or the dump is from.

The slide is measured at *\_stext* or *\_text*. Their link-time addresses come from
vmlinux, System.map or vmlinuz. With none of those, x86-64's usual address is assumed,
with a warning. With *--slide* and no image, a *--kallsyms* list that has no modules is
taken to be at link-time addresses.

After waiting for input, *kaddr* reads the modules and kallsyms again, at most once a second.

# SEE ALSO

*elfbox*(1), *elfbox-dumps*(7), *elf-stack*(1), *elf-sym*(1), *elf-buildid*(1)
