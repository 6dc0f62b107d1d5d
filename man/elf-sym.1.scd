elf-sym(1) "elfbox" "elfbox Manual"

# NAME

elf-sym - turn addresses into functions, source lines and inline frames

# SYNOPSIS

*elf-sym -e* _FILE_ _VADDR_...

*elf-sym -e* _FILE_ *--offset* _OFFSET_...

*elf-sym* *-p* _PID_ | *--maps* _FILE_ | *--core* _FILE_ _ADDRESS_...

*elf-sym --pids* ['_PID ADDRESS_'...]

*elf-sym --frames* [*--vaddr*] [*--search* _DIR_]... [_FRAME_...]

*elf-sym --core* _FILE_ *--threads*

*elf-sym -e* _FILE_ *--lookup* _NAME_...

*elf-sym -e* _FILE_ *--sites* _SPEC_...

*elf-sym -e* _FILE_ *--list*

*elf-sym --filter* [_LOG_...]

# DESCRIPTION

For each input, *elf-sym* gives the symbol that covers it, and from the debug
information its frames: the function and line there, then each function that
this was inlined into. In text each frame is a line. Names are demangled.

Symbols come from the file's own tables, its debug file's, its MiniDebugInfo and
its PLT stubs. Frames come from DWARF, or from a Go program's own table. What is
read once is kept in the cache: see *elf-cache*(1).

Run as *addr2line*, *llvm-symbolizer* or *llvm-addr2line*, it stands in for that
tool: see *elfbox-compat*(7).

## Debug information

DWARF 2 to 5 is read: compressed, shared by *dwz*(1) with or without *-5*, or
split into .dwo files, a .dwp file of any size, or the object files themselves.
Where it has only a function's bare name, or none, as with line tables only, the
name comes from the symbols. The nops that *-fpatchable-function-entry* puts at
the start of a function have its first line. A debug file or MiniDebugInfo from
before *prelink*(8) moved the binary still serves.

Go's table, of Go 1.16 to 1.27, serves for the code that no DWARF covers. A table
in another layout is reported and not used.

Object files and kernel modules are relocated first, from REL, RELA or CREL
tables, for x86, ARM, AArch64, RISC-V, s390x, PowerPC, MIPS, LoongArch, SPARC,
Alpha, PA-RISC, IA-64, m68k, SuperH, ARC and BPF. A relocation that is not known
is named in a warning, and the symbols still serve.

## Processes, maps and cores

The inputs are run-time addresses. *elf-base*(1) says how they become vaddrs.
A process is neither stopped nor attached to.

With *-p*, each object is read from the very file that is mapped, even when that
was deleted or replaced, or is in another mount namespace or a chroot. Debug
files are sought in the process's tree as well as in ours. Only root can open a
deleted library that the process no longer has open. For other users its build
ID is read from memory and the file is sought by that; failing which, its
exported symbols are read from memory.

As a co-process, *elf-sym* follows libraries that are loaded and unloaded. When
the process exits it says so, and goes on with the mappings that it last saw.

Code outside any ELF object is named from _/tmp/perf-PID.map_, as the process
sees that path and its own PID. Later entries win, and the name is the *symbol*.
The map must belong to the process's user, to us or to root, must be no symbolic
link, and must have been written to since the process started.

A core holds the build ID of each object. A file with another ID is refused, and
the right one is sought by ID. Where the ID was not dumped, and always with
*--maps*, the file at the path is used if its segments fit the mappings. A
warning says when it is newer than the saved file, or has another inode. A
mapping that is marked as deleted needs *-e*.

## Many processes

With *--pids*, an input is a decimal PID, as our _/proc_ numbers it, and a
hexadecimal address, with spaces, a TAB or a comma between. Each process is read
as with *-p*, when it is first named. One that cannot be read costs only its own
lines.

Mappings are read again after a wait for input, after a miss, and otherwise once
a second. That is when an *exec*, an exit or a reused PID is seen. A line that
was sent before one of those, and read after it, gets the new program's answer:
where that matters, send frames.

Processes share their binaries' indexes. Up to 8192 are kept open, or half the
limit on descriptors, and the least recently used are closed. The last 128 that
have exited still answer, from the mappings that they last had.

## Frames

A _FRAME_ is a build ID and a file offset, as *BPF_F_USER_BUILD_ID* gives them,
with spaces, a TAB, a comma or *+* between. The ID may be padded with zeros to 20
bytes. A path may stand in its place, also as _base.apk!/lib/x.so_. An ID of all
zeros marks a run-time address, which needs *-p*, *--maps* or *--core*.

A binary is sought by its ID in this order:

. under each *--search*;
. in the cache, when it holds all of the binary's debug information;
. as the running kernel's vDSO;
. in perf's _~/.debug_;
. in the system's folders of programs and libraries, under _/usr_ and
  _/usr/local_, whose IDs are remembered in the cache;
. by its _.build-id_ link;
. in the cache, even when the file is gone, or else from debuginfod;
. as a debug file.

*objcopy --only-keep-debug* rewrites file offsets, so such a debug file cannot
translate one, and a message says that the executable is needed. *eu-strip -f*
keeps them. With *--vaddr* the number is a vaddr, and any debug file will do.

A stream may name any number of binaries. At most 4096 are open at once.

## Sites

*--sites* gives every place where some code is, with the file offset that a
uprobe takes. A _SPEC_ is one of these:

_FUNCTION_
	Its entry, its clones (_.constprop_, _.isra_, _.part_) and the entry of each
	inlined copy. A _.cold_ part, a PLT stub and an IFUNC's resolver are no
	entries. The name is mangled, demangled, or as short as _ns::f_, which stands
	for every overload and instance. Where nothing has that name, it is sought in
	every namespace and class, with a message.

_GLOB_
	The same for each function whose short name matches, as in *fnmatch*(3). One
	that starts as a mangled name does, or has a bracket, is also tried on those.

_FILE_:_LINE_
	One place in each copy of that statement. _FILE_ is any ending of the path, in
	whole components. Where no statement starts on the line, the next that has one
	is used, with a message.

*usdt:*_PROVIDER_:_NAME_
	USDT probes, also in a stripped or a prelinked file. Each part may be a glob.

An entry is the function's first instruction, where its arguments are still as
the ABI passes them. A clone or an inlined copy may have them anywhere. On
ppc64le it is the global entry, which calls from within the file may skip.

To count calls, multiply the hits at each site by its *copies*. That is above 1
where several inlined copies start at one instruction. It is 0 for a _.part_,
which is the rest of a call that began at another site. gcc marks the start of
each inlined copy. clang does not, so there the start is inferred, and a copy in
a loop that was unrolled has only one site. gcc may copy a virtual function into
its thunk and not record that, so a message names the thunk.

Inlined copies and lines need debug information; a message says when it is
missing. The first run builds an index of sites, which is kept in the cache.

# OPTIONS

*-e*, *--exe* _FILE_
	The ELF file that the inputs are in. With an address space: a file to use for
	the object that has its build ID, or where no ID is known, its name.

*--build-id* _ID_
	Find the file by its ID, as for a frame. With *-e*, check it.

*--offset*
	The inputs are file offsets.

*--section* _NAME_
	In an ET_REL file, vaddrs count from this section. The default is _.text_.
	Where several have one name, the first that is not empty keeps it, and the
	others are _NAME_*#2*, _NAME_*#3* and so on.

*-p*, *--pid* _PID_
	The inputs are addresses in a running process.

*--maps* _FILE_
	They are in a saved copy of _/proc/PID/maps_, or of _smaps_.

*--core* _FILE_
	They are in a core dump, by the kernel or by *gcore*(1). It may be compressed.

*--threads*
	With *--core*: print where each thread stood, the faulting one first. For
	whole stacks, use *elf-stack*(1).

*--frames*
	The inputs are frames.

*--vaddr*
	With *--frames*: their numbers are vaddrs, not file offsets.

*--pids*
	The inputs are PIDs with addresses.

*--lookup*
	The inputs are names: print where each symbol of that name is. A name may be as
	stored, _name@VERSION_, or demangled, with or without its return type and its
	parameters. Failing those, it is taken as a short name.

*--sites*
	The inputs are functions, lines or probes: print every place where each is. In
	text a site is one line, with its innermost frame. JSON has all its frames.

*--list*
	Print the merged symbol table, by vaddr.

*--filter*
	Copy each _LOG_ through, and resolve the frames in it. See *elf-sym-filter*(7).

*--perf-map* _FILE_
	Name generated code from this copy of _/tmp/perf-PID.map_. It goes with *-p*,
	*--maps*, *--core* or *--filter*. See GENERATED CODE in *elfbox*(1).

*--any-release*
	With *--filter*: as in *kaddr*(1), for a log's kernel frames.

*--return-addresses*
	Look up each input less one, so that the answer is the call and not what
	follows it. The numbers that are printed stay those of the input.

*--stacks*
	A blank line ends a stack, and is echoed. The first input of a stack is exact,
	and the rest are return addresses.

*--no-inlines*
	Give only the function that really exists: one line an input.

*--no-demangle*
	Show C++, Rust and D names as they are stored. This overrides *--short-names*.

*--short-names*
	Show C++, Rust, D and Go names without return type, parameters, template
	arguments, ABI tags or Rust hash: _std::vector::push_back_,
	_main::{lambda#1}::operator()_, _<Vec as Drop>::drop_. What tells one symbol
	from another stays: _@plt_ and _[clone .cold]_.

*--symbols-only*
	Give no frames. No DWARF is read or fetched.

These are described in *elfbox*(1): *--debug-dir*, *--search*, *--root*, *--offline*,
*--fetch-timeout*, *--refetch*, *--no-cache*, *--json*, *--output*, *--header*,
*--jobs*, *--verbose*, *--help*, *--version*.

# COLUMNS

*address*, *vaddr*, *offset*
	The place at run time, at link time, and in the file.

*path*, *build_id*
	The object.

*section*
	In an ET_REL file: what the vaddr counts from.

*symbol*, *symbol_offset*, *place*
	The name from the symbol tables, without a version; the distance from its
	start; and the two as _symbol_+_offset_.

*function*, *source*, *line*, *column*, *location*
	One frame, the innermost first. The function is the linkage name where there is
	one, and the location is _source_:_line_:_column_. JSON has them in a list,
	*frames*, which is empty without debug information. A part such as _main.cold_
	keeps that name as its *symbol*, and its function is _main_.

*size*, *type*, *version*
	With *--lookup* and *--list*. The type is *func*, *ifunc*, *object*, *plt* or
	*notype*.

*thread*, *signal*
	With *--threads*: the thread's ID, and the number of the signal that killed it.

*pid*
	With *--pids*.

*kind*, *copies*
	With *--sites*: *entry*, *clone*, *inlined*, *line* or *usdt*; and how many
	calls, or runs of the line, one hit stands for.

*provider*, *probe*, *arguments*, *semaphore*
	Of a USDT probe. The arguments are as its note spells them. The semaphore is a
	file offset, or null where there is none.

*log_line*, *form*
	With *--filter*: the frame's line in the log, and what printed it.

*input*, *error*
	The name that was looked up, a log's frame, or a line that was not understood;
	and why there is no answer.

By default text has the input's numbers, then *place*, *function* and
*location*.

# EXIT STATUS

0 when all was answered, 1 when some input was not, and 2 for bad usage or a
file or process that cannot be used.

# EXAMPLES

Find a function, and ask what is there:

```
$ elf-sym -e ./app --lookup main
$ elf-sym -e ./app --lookup -o vaddr main | elf-sym -e ./app --json
```

List the places to probe, for a function and for a line:

```
$ elf-sym -e ./app --sites -o kind,offset,place main resident.c:100
```

See where a crashed program's threads stood:

```
$ elf-sym --core core --threads || echo 'some have no name'
```

Resolve stacks that a profiler saved on another machine:

```
$ elf-sym --frames --stacks --search ./release <frames.txt
```

# SEE ALSO

*elfbox*(1), *elf-base*(1), *elf-buildid*(1), *elf-cache*(1), *elf-prof*(1),
*elf-stack*(1), *kaddr*(1), *elf-sym-filter*(7), *elfbox-compat*(7)
