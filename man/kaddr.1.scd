kaddr(1) "elfbox" "elfbox Manual"

# NAME

kaddr - turn kernel and module addresses into functions and source lines

# SYNOPSIS

*kaddr* _ADDRESS_|_NAME_|'NAME+0xOFF[/0xSIZE] [[MODULE]]'...

*kaddr --decode* [*--disassemble*] [_LOG_]

*kaddr --sites* 'SPEC [[MODULE]]'...

*kaddr --kaslr*

*kaddr --tpbase* [*--method* btf|dwarf|code]

*kaddr --offsetof* _TYPE_._MEMBER_...

*kaddr --snapshot* _DIR_

# DESCRIPTION

*kaddr* says where a place in a Linux kernel is: its symbol, its module, its
source line and the functions that were inlined there. With no operand, or with
*-*, it reads places from standard input.

A word is an address if it starts with *0x*, or has eight or more hex digits. A
name gives its address, and *NAME+0x1c/0x90 [MODULE]* is a place as the kernel
prints it. Names repeat. The size, which is the distance to the next symbol,
picks among them, and all that it leaves are listed. If it fits none, they are
listed with an error, since the place is from another kernel. With no *0x* and no
size, as in bpftrace's *NAME+28*, the offset is decimal.

Source lines need the vmlinux, or the module, with debug information. Without it
the answer comes from kallsyms, which also names BPF programs and trampolines.
It does not say where those end: an address up to 128 KiB past the start of a
BPF program, and before the next, gets that program's name.

When it has waited for input, *kaddr* reads the modules and kallsyms again, at
most once a second.

Under *kernel.kptr_restrict* an address gets an error, and *NAME+0xOFF* is still
answered. The same holds for a module's _.init.text_, which is freed after loading. A
per-CPU variable of x86-64 has no address; its *vaddr* is its offset.

## Which kernel

[[ *Options*
:< *Addresses are those of*
|  none
:  the running kernel
|  *--root* _DIR_
:  the kernel whose _proc_ and _sys_ are under _DIR_
|  *-e* _FILE_
:  that image, as it was linked
|  *-e* _FILE_ *--root /*
:  the running kernel, with _FILE_ as its image
|  *--kallsyms* _FILE_
:  that list
|  *--slide* _HEX_
:  the same kernel, in a boot with that slide

With *--decode*, what the log says comes first: its release, its build IDs, and
its *Kernel Offset:* unless *--slide* is given. Where modules lay is known only
for the boot that kallsyms or _sys_ is from. A log that gives no release is held
against the vmlinux under *--debug-dir*, if there is just one and the frames fit
it, and otherwise against the running kernel.

An image or a module whose build ID is not the kernel's is refused, and so is an
image whose symbols are not where kallsyms has them.

## Decoding a log

*--decode* copies a log through, line for line, and adds the source position at
the end of each line that holds a frame, the innermost function first:

```
 proc_reg_write+0x56/0xa0 (pde_write at fs/proc/inode.c:340, inlined in proc_reg_write at fs/proc/inode.c:352)
```

Frames are the entries of a call trace, *RIP:*, *pc :* and *lr :* lines, the
headings of WARNING, KASAN, KCSAN and KFENCE reports, addresses such as
*[<ffffffff81000000>]*, and the kernel's frames in the stacks of perf, bpftrace
and bcc. Prefixes from dmesg, journalctl, syslog, a serial console or a mail's
quoting do no harm, nor do colour codes or a JSON string around the line. All
other lines pass byte for byte, except that UTF-16 becomes UTF-8.

A frame that was wrapped is put together, and gets its note where it ends. Where
lines have lost their breaks, each note follows its frame.

A return address is looked up one byte earlier, at its call. Where that is in
another symbol than the log names, or the log names none, the place comes first:

```
 sysrq_reset_seq_param_set+0x0/0xa0 (sysrq_handle_crash+0x20: sysrq_handle_crash at drivers/tty/sysrq.c:155)
```

Namesakes of one size are joined by *or*. _NAME_ also finds ThinLTO's
_NAME_.llvm._NUMBER_. Frames in BPF programs and trampolines are left as they are.

An image of another release than the log's is refused. So is the image, or a
module, once one frame has another size there: those that fit would still get
wrong lines. A build ID in the log outweighs both. A tracer prints no sizes, so
its frames must fit by their addresses, or by the calls before them.

A log may span several boots and releases. A file is scanned for these first. A
pipe is scanned as far as it can be without waiting, so that
*dmesg -w | kaddr --decode* streams. If the log gives no slide, its bare addresses are read with
the running kernel's, and a message says so.

With *--json*, *--output* or *--header* there is one record for each frame, and
the log is not copied.

## Sites

*--sites* gives every place for a kprobe on a function, a glob of functions or
_FILE_:_LINE_, as *elf-sym*(1) does for a program. The *place* column is the
_symbol_+_offset_ that a kprobe takes. Where the symbol has namesakes, use the
*address*.

The kernel and each loaded module are searched. *SPEC [MODULE]* or
*MODULE:FUNCTION* searches one module, which need not be loaded, and *[kernel]*
none. Without debug information, kallsyms gives the entries and the clones, and
a message says that inlined copies are missing. Whether the kernel allows a
probe at a site is not checked.

## Offsets

*--tpbase* prints where in *struct task_struct* a thread's TLS base is kept, on
x86-64 and arm64. It tries these in turn, and takes only a multiple of 8 from 64
to 65528:

*btf*
	_/sys/kernel/btf/vmlinux_, or the BTF in a vmlinux or a vmlinuz.

*dwarf*
	The debug information in vmlinux.

*code*
	The instructions of *x86_fsbase_write_task*, of *aout_dump_debugregs* before
	Linux 4.20, or of arm64's *tls_set*. They come from vmlinux, from
	_/proc/kcore_, or from a vmlinuz together with kallsyms.

*--offsetof* does the same for any member, from BTF or DWARF. A path starts with
a struct, a union or a typedef, and passes through anonymous members, as in C. An
index such as *comm[3]* counts over all of an array's dimensions. It is an error
to pass through a pointer, to end at a bit-field, or to name several types that
disagree. The types of modules are not read.

# OPTIONS

*--decode*, *--sites*, *--kaslr*, *--tpbase*, *--offsetof*
	Choose the job. *--kaslr* prints the slide: what was added to each link
	address, measured at *\_stext* or *\_text*. The link address comes from
	vmlinux, System.map or vmlinuz. With none of them, x86-64's usual one is
	assumed, with a message.

*--snapshot* _DIR_
	Save the files that *--root* _DIR_ reads back. _DIR_ must be new or empty,
	or hold a snapshot that was cut short.

*-e*, *--exe* _FILE_
	The image: a vmlinux, a bzImage, or an arm64 Image, which may be compressed
	or an EFI zboot file. For a stripped one, its vmlinux is looked for.

*--kallsyms* _FILE_
	A saved _/proc/kallsyms_, or a System.map.

*--slide* _HEX_
	The slide. With no image to measure by, a *--kallsyms* list that has no
	modules is taken to be at link addresses.

*--method* btf|dwarf|code
	Take offsets from this alone.

*--return-addresses*
	Look up each typed address and offset less one.

*--full-paths*
	With *--decode*, keep the folder that the kernel was built in. Columns and
	JSON always have it.

*--any-release*
	With *--decode*, answer each frame whose size fits, even in an image of another
	release or build.

*--disassemble*
	With *--decode*, list the instructions below each *Code:* line, and mark the one
	that faulted. It reads x86, arm64, Arm without Thumb, and 64-bit PowerPC.

*--no-inlines*
	Show only the function that really exists.

*--no-demangle*
	Show Rust names as they are stored.

*--short-names*
	Show them without generic arguments, as *elf-sym*(1) does.

These are described in *elfbox*(1): *--debug-dir*, *--search*, *--root*, *--offline*,
*--fetch-timeout*, *--refetch*, *--no-cache*, *--json*, *--output*, *--header*,
*--jobs*, *--verbose*, *--help*, *--version*.

# COLUMNS

A lookup shows *address*, *place*, *module*, *function* and *location*, with a
line for each frame. *--sites* adds *kind*, and has a line for each site. The
other jobs show their one number.

*input*
	What was typed, or the frame as the log spells it.

*address*, *vaddr*, *section*
	The run-time and the link-time address. In a module, the vaddr counts from
	the start of the section.

*module*
	For the kernel itself it is *kernel* in text, and null in JSON.

*symbol*, *symbol_offset*, *place*
	The symbol, the distance from its start, and the two together.

*function*, *source*, *line*, *column*, *location*
	A frame. In JSON the first four are in *frames*, the innermost first.

*log_line*, *reliable*
	With *--decode*: the frame's line in the log, and false if it is marked *?*.

*kind*, *copies*
	With *--sites*: *entry*, *clone*, *inlined* or *line*; and how many calls, or
	runs of the line, one hit stands for.

*slide*
	With *--kaslr*.

*tpbase*, *member*, *offset*, *method*
	With *--tpbase* and *--offsetof*.

*error*
	Why there is no answer, or what is wrong with it.

# FILES

_R_ is the release, and _DEBUG_ is each *--debug-dir*, then _/usr/lib/debug_.
All but a *--debug-dir* are under *--root*. *-v* shows each place that is tried.

vmlinux
	_DEBUG/boot/vmlinux-R_, _DEBUG/lib/modules/R/vmlinux_, _DEBUG/vmlinux-R_,
	_DEBUG/vmlinux_, _/boot/vmlinux-R_ and _/lib/modules/R/build/vmlinux_. Then,
	by build ID, the cache, _DEBUG/.build-id_ and debuginfod. When a log gives
	only a release, the ID comes from _/boot/vmlinuz-R_.

Modules
	_.ko_, _.ko.debug_, _.ko.xz_, _.ko.zst_ and _.ko.gz_ files below
	_DEBUG/lib/modules/R_, beside vmlinux or in the _modules.order_ there, below
	_/lib/modules/R_, and anywhere below a *--debug-dir*. Then by build ID.

Under *--search*, vmlinux and modules are found by build ID. They, _vmlinuz-R_
and _System.map-R_ are also found there by name, and must be of the release.

## Snapshots

A snapshot holds plain copies, under their own names, so an sosreport or a tree
made with *cp* serves as well. Every later release opens it. Any file may be
missing, and others are ignored. Only its owner can read it, since it gives the
slide away.

_proc/kallsyms_
	The names, and the slide.

_proc/modules_
	The loaded modules.

_proc/sys/kernel/osrelease_, _proc/version_
	The release.

_sys/kernel/notes_
	The kernel's build ID.

_sys/kernel/btf/vmlinux_
	Its types.

_sys/module/M/notes/.note.gnu.build-id_
	The build ID of the module _M_.

_sys/module/M/sections/S_
	The address of its section _S_.

It holds no debug files. Give *--debug-dir*, which is not under the root.

# EXIT STATUS

0 when all was answered. 1 when some input was not, when a frame that a log names
got no source line for lack of a file, when the log is of another release, or when
a snapshot lacks addresses. 2 for bad usage, or a kernel or an image that cannot
be used; a log is still copied.

# EXAMPLES

Decode another machine's panic, with its debug package unpacked in _dbg_:

```
$ kaddr --decode --debug-dir dbg/usr/lib/debug panic.log
```

Find one frame, and the thread pointer's offset, in an image:

```
$ kaddr -e vmlinux panic+0x8
$ kaddr -e vmlinuz --kallsyms System.map --tpbase --method code
```

List the places for kprobes on a function:

```
$ kaddr -e vmlinux --sites -o kind,place panic
```

Keep what matters of an sosreport, and ask about that boot later:

```
$ kaddr --root sosreport --snapshot boot-1
$ kaddr --root boot-1 --debug-dir dbg/usr/lib/debug --kaslr
$ kaddr --root boot-1 --debug-dir dbg/usr/lib/debug ffffffffc0001014
$ kaddr --root boot-1 --offsetof task_struct.thread.fsbase
```

# SEE ALSO

*elfbox*(1), *elf-sym*(1), *elf-buildid*(1)
