elf-sym(1) "elfbox" "elfbox Manual"

# NAME

elf-sym - turn addresses into functions, source lines and inline frames

# SYNOPSIS

*elf-sym* _FILE_ _VADDR_|_NAME_...

*elf-sym* *-p* _PID_ | *--maps* _FILE_ | *--core* _FILE_ _ADDRESS_...

*elf-sym --filter* [_LOG_...]

*elf-sym -e* _FILE_ [*--offset* | *--lookup* | *--sites* | *--list*] [_INPUT_...]

*elf-sym* *--frames* | *--pids* [_INPUT_...]

# DESCRIPTION

*elf-sym* tells you which function and source line an address belongs to. It does
the job of *addr2line*(1), and also reads processes, cores and crash logs. The
first run on a file builds an index, so later runs are faster.

Give it a file and an address in that file, as *objdump* or *nm* prints it:

```
$ elf-sym ./app 0x1179
0x1179  total+0x0  tax    /src/app.c:12:20
0x1179  total+0x0  total  /src/app.c:17:20
```

The columns are the address, the symbol, the function and its source line. There
are two lines here because *tax* was inlined into *total*. The innermost function
comes first.

Give it a name, and it says where that function is. The columns are the vaddr, file
offset, size, type, name, symbol version and source line:

```
$ elf-sym ./app main
0x11c5  0x11c5  0x76  func  main  ??  /src/app.c:28:1
```

For a run-time address, name the process or the core dump. The process is not
stopped.

```
$ elf-sym -p 4711 0x55d0c0a01179
0x55d0c0a01179  total+0x0  tax    /src/app.c:12:20
0x55d0c0a01179  total+0x0  total  /src/app.c:17:20
```

To resolve a whole backtrace, pipe the log through *--filter*:

```
$ ./app 2>&1 | elf-sym --filter
./app(+0x11b0)[0x560e7d53c1b0] in report at /src/app.c:24:5
./app(+0x11d5)[0x560e7d53c1d5] in main at /src/app.c:29:5
107
```

To place a uprobe, list every copy of a function or a line, with its file offset:

```
$ elf-sym ./app --sites -o kind,offset,place tax app.c:34
inlined  0x1179  total+0x0
line     0x120d  main+0x48
```

With no inputs on the command line, they are read from standard input. The output
of *elf-base*(1), *elf-plt*(1) and *--list* can be piped in as it is:

```
$ elf-plt ./app | grep pause | elf-sym ./app -o vaddr,symbol
0x1070  pause@plt
```

For a script, pick columns with *-o*, or use *--json*:

```
$ elf-sym ./app --json 0x1179 | jq -c '.frames[] | [.function, .line]'
["tax",12]
["total",17]
```

# OPTIONS

## Where the addresses are

*-e*, *--exe* _FILE_
	The inputs are link-time addresses (vaddrs) in this file. With *-p*, *--maps*
	or *--core*, the file is used for the mapped object that has its build ID, or
	else its name.

*--build-id* _ID_
	Find the file by its build ID. With *-e*, check that the file has this ID.

*-p*, *--pid* _PID_
	The inputs are addresses in a running process. Give its PID or its name.

*--maps* _FILE_
	The inputs are addresses in a saved copy of _/proc/PID/maps_ or _smaps_.

*--core* _FILE_
	The inputs are addresses in a core dump, which may be compressed.

*--perf-map* _FILE_
	Name JIT code from this copy of _/tmp/perf-PID.map_. It goes with *-p*,
	*--maps*, *--core* or *--filter*. See GENERATED CODE in *elfbox*(1).

## What the inputs are

*--offset*
	File offsets, not vaddrs.

*--lookup*
	Symbol names. Print the address, size and type of each. A name may be mangled,
	demangled, short (_ns::f_) or versioned (_name@VERSION_).

*--sites*
	Functions, source lines or USDT probes. Print every place where the code of
	each is. See SITES.

*--list*
	There are no inputs. Print all symbols, in address order.

*--filter*
	Logs. Copy each one, and add functions and lines to its stack frames. See
	*elf-sym-filter*(7).

*--frames*
	Lines of a build ID and a file offset, as BPF profilers record them. See
	FRAMES FROM A PROFILER.

*--vaddr*
	With *--frames*: the numbers are vaddrs, not file offsets.

*--pids*
	Lines of a PID and an address, for any number of running processes.

*--threads*
	With *--core*: there are no inputs. Print the PC of each thread, the crashed
	one first. For whole stacks, use *elf-stack*(1).

*--return-addresses*
	The inputs are return addresses. Each is looked up one byte earlier, so the
	answer is the line of the call. The printed address stays as you gave it.

*--stacks*
	The inputs are stacks, with a blank line after each. The first address of a
	stack is exact, and the others are return addresses.

*--section* _NAME_
	In an object file or a kernel module, vaddrs count from the start of this
	section. The default is _.text_.

*--any-release*
	With *--filter*: use a kernel of another release than the log's. See *kaddr*(1).

## How names are shown

*--no-inlines*
	Show only the outermost function, so that each input gives one line.

*--short-names*
	Leave out return types, parameters, template arguments, ABI tags and Rust
	hashes: _std::vector::push_back_. Suffixes such as _@plt_ and _[clone .cold]_
	stay.

*--no-demangle*
	Show C++, Rust and D names as they are stored. This overrides *--short-names*.

*--symbols-only*
	Use only the symbol tables. No DWARF is read or fetched, so there are no lines.

These are described in *elfbox*(1): *--debug-dir*, *--search*, *--root*, *--offline*,
*--fetch-timeout*, *--refetch*, *--no-cache*, *--json*, *--output*, *--header*,
*--jobs*, *--verbose*, *--help*, *--version*.

# COLUMNS

By default, text has the input's numbers, then *place*, *function* and *location*.

*address*, *vaddr*, *offset*
	The run-time address, the link-time address, and the position in the file.

*path*, *build_id*
	The file that the address is in.

*section*
	In an object file: the section that the vaddr counts from.

*symbol*, *symbol_offset*, *place*
	The name in the symbol table, the distance from its start, and both together.

*function*, *source*, *line*, *column*, *location*
	One frame, from the debug information. In JSON they are in the list *frames*,
	innermost first. The list is empty when there is no debug information.

*size*, *type*, *version*
	With *--lookup* and *--list*. The type is *func*, *ifunc*, *object*, *plt* or
	*notype*.

*thread*, *signal*
	With *--threads*: the thread's ID, and the number of the signal that killed it.

*pid*
	With *--pids*: the process.

*kind*, *copies*
	With *--sites*. The kind is *entry*, *clone*, *inlined*, *line* or *usdt*. See
	SITES for *copies*.

*provider*, *probe*, *arguments*, *semaphore*
	For a USDT probe. The arguments are as its note spells them. The semaphore is a
	file offset, or null.

*log_line*, *form*
	With *--filter*: the frame's line in the log, and the tool that printed it.

*input*, *error*
	The name or line that was given, and why it has no answer.

# EXIT STATUS

0 when every input was answered, and 1 when some input was not. 2 for bad usage, or
for a file or process that cannot be used.

# OPERANDS WITHOUT -e

When the file is the first operand, each later operand may be one of these:

- A vaddr. _FILE_*+0x*_VADDR_ gives both in one word.
- A symbol's name. It is answered as by *--lookup*, with its source line.
- _NAME_*+*_OFFSET_, or _NAME_*+*_OFFSET_*/*_SIZE_ as the kernel prints it.

A word such as _add_ could be a name or a hexadecimal number. Here it is a name, if
the file has such a symbol. Write *0x* for the number. After *-e*, and on standard
input, it is always a number.

addr2line's *-a*, *-C*, *-f* and *-i* are accepted, and change nothing. So is its
*-p*, when *-e* or another option follows it directly.

# SITES

Each input of *--sites* is one of these:

_FUNCTION_
	Its entry, the entries of its clones (_.constprop_, _.isra_, _.part_), and the
	start of each inlined copy. A short name such as _ns::f_ stands for every
	overload and template instance. If nothing has the name, it is sought in every
	namespace and class.

_GLOB_
	The same for each function whose short name matches, as in *fnmatch*(3). A glob
	that starts like a mangled name, or has a bracket, is also tried on the mangled
	or full names.

_FILE_:_LINE_
	One place in each copy of that statement. _FILE_ is the end of the source path,
	in whole components. If the line has no code, the next line with code is used.

*usdt:*_PROVIDER_:_NAME_
	USDT probes, even in a stripped or prelinked file. Each part may be a glob.

At an *entry*, the arguments are still where the ABI passes them. A clone or an
inlined copy may keep them anywhere. A _.cold_ part, a PLT stub and an IFUNC's
resolver are not entries. On ppc64le the entry is the global one, which calls from
inside the file may skip.

To count calls, multiply the hits at each site by its *copies*. That is above 1
where several inlined copies start at one instruction. It is 0 for a _.part_, which
continues a call that began at another site.

gcc records where each inlined copy starts. clang does not, so the start is
inferred, and a copy in an unrolled loop gets only one site. gcc may copy a virtual
function into its thunk without recording it. A message then names the thunk.

Inlined copies and lines need debug information. In text, a site shows only its
innermost frame. JSON has all of them.

# FRAMES FROM A PROFILER

With *--frames*, an input is a build ID and a file offset, as *BPF_F_USER_BUILD_ID*
gives them. Such a frame can be resolved later, on another machine:

```
$ elf-base -p 4711 -o build_id,offset 0x55d0c0a01179 >frames.txt
$ elf-sym --frames --search ./release -o function,location <frames.txt
tax    /src/app.c:12:20
total  /src/app.c:17:20
```

Spaces, a TAB, a comma or *+* separate the two fields. The ID may be padded with
zeros to 20 bytes. A path may take its place, even one such as
_base.apk!/lib/x.so_. An ID of all zeros marks a run-time address, which needs *-p*,
*--maps* or *--core*.

The binary is sought by its ID in this order:

. under each *--search*, and among the packages given to *elf-cache add*;
. in the cache, if that holds all of its debug information;
. as the running kernel's vDSO;
. in perf's _~/.debug_;
. among the programs and libraries under _/usr_ and _/usr/local_;
. by its _.build-id_ link;
. in the cache, even if the file is gone, or else from debuginfod;
. as a debug file.

*objcopy --only-keep-debug* changes a file's offsets. Such a debug file cannot
translate an offset, so keep the executable too, or record vaddrs and give
*--vaddr*. *eu-strip -f* keeps the offsets.

A stream may name any number of binaries. At most 4096 are open at once.

# PROCESSES AND CORES

With *-p*, each object is read from the very file that is mapped. That holds even if
the file was deleted or replaced, or is in a container or a chroot. Debug files are
sought both in the process's file system and in yours.

Only root can open a deleted library that the process no longer has open. For other
users, the file is sought by the build ID in memory. Failing that, its exported
symbols are read from memory.

While it waits for input, *elf-sym* follows libraries that are loaded and unloaded.
If the process exits, it says so and goes on with the last mappings.

A core holds the build ID of each object, and a file with another ID is refused. A
saved maps file holds no IDs. There, the file at the mapped path is used if its
segments fit. You get a warning if it is newer than the maps file, or has another
inode. For a mapping that is marked as deleted, give the file with *-e* or
*--search*.

## Many processes

With *--pids*, an input is a decimal PID and a hexadecimal address. Spaces, a TAB or
a comma separate them. A process that cannot be read costs only its own lines.

Mappings are read again after a wait for input, after a miss, and once a second. So
a line that was sent just before an *exec*, or before its PID was reused, may get
the new program's answer. Where that matters, use *--frames*.

Up to 8192 processes are kept open, or half the limit on file descriptors. The last
128 that have exited still answer from their last mappings.

# WHAT IS READ

Symbols come from the file, its debug file, its MiniDebugInfo and its PLT stubs. A
part such as _main.cold_ keeps that name as its *symbol*, and its *function* is
_main_.

Lines come from DWARF 2 to 5. It may be compressed, shared by *dwz*(1), or split into
.dwo or .dwp files. A debug file from before *prelink*(8) moved the binary still
works. For Go 1.16 to 1.27, the program's own line table covers code without DWARF.

DWARF gives some functions only a bare name. Their full name is taken from the symbol
table, or for an inlined C++ function, built from its namespaces and classes. The
nops of *-fpatchable-function-entry* get the function's first line.

Object files and kernel modules are relocated first, from REL, RELA or CREL tables.
That works for x86, ARM, AArch64, RISC-V, s390x, PowerPC, MIPS, LoongArch, SPARC,
Alpha, PA-RISC, IA-64, m68k, SuperH, ARC and BPF. An unknown relocation brings a
warning, and the symbols still work. If several sections have one name, the first
that is not empty keeps it, and the others are _NAME_*#2*, _NAME_*#3* and so on.

# SEE ALSO

*elfbox*(1), *elf-base*(1), *elf-stack*(1), *kaddr*(1), *elf-sym-filter*(7), and
*elfbox-compat*(7) for running it as addr2line or llvm-symbolizer
