elfbox(1) "elfbox" "elfbox Manual"

# NAME

elfbox - turn addresses, cores and profiles into named stacks, and prove that a binary can be debugged

# SYNOPSIS

*elfbox* _COMMAND_ [_ARGUMENT_...]

*elfbox help* [_COMMAND_]

# DESCRIPTION

elfbox is a set of small commands for ELF binaries and their debug information. This
page lists them, and describes what they share.

You can run each command by its own name, such as *elf-sym*. *elfbox* holds them all
in one executable, where the _elf-_ may be left out. A link to *elfbox* runs the
command that it is named after.

```
$ elfbox sym ./app 0x1179
0x1179  total+0x0  tax    /src/app.c:12:20
0x1179  total+0x0  total  /src/app.c:17:20
$ elfbox buildid ./app
56e30fc40d5e0b6ebfc161b7553383adf0e9c2e2  ./app
```

*elf-stack*(1)
	Say why a program crashed or hangs, and print every thread's stack, from a core
	dump, a running process or a kernel's dump.

*elf-prof*(1)
	Turn a recording by perf into a table, a flame graph, folded stacks or a pprof
	profile.

*elf-sym*(1)
	Turn addresses into functions and source lines, one by one or in a crash log.

*kaddr*(1)
	Do the same for the kernel and its modules.

*elf-buildid*(1)
	Print build IDs, and find the debug files, binaries and sources that match.

*elf-base*(1)
	Translate between run-time addresses, vaddrs and file offsets.

*elf-plt*(1)
	Name the stubs through which a file calls other files.

*elf-verify*(1)
	Prove that a package can be debugged.

*elf-cache*(1)
	Manage the cache of indexes, and the store of packages that you add.

All pages use the same three words. An *address* is a run-time address. A *vaddr* is
a link-time address, as *nm*(1) prints it. An *offset* is a position in the file.

An answer that is not known is printed as *??*, with the cause on standard error. A
file is verified by its build ID wherever there is one. Some answers have to be
inferred, such as a frame without unwind rules, or a file without a build ID. Each
command's page says which.

# INPUT

Give addresses, names and paths as operands. With no operands, or for *-*, they are
read from standard input, one a line.

Addresses are hexadecimal, with or without *0x*. Blank lines, *#* comments and
surrounding spaces are ignored. CRLF, a byte-order mark and UTF-16 are accepted. A
bad line gets a message, and the other lines are still answered.

Answers come in the order of the inputs. Output is flushed before a command waits for
more input, so a program can keep one running and ask it questions.

*-p* takes a PID or a name. The name may be that of the process, of its program, or
its argv[0]. If several processes have it, their PIDs are listed.

If you repeat an option that takes one value, the last is used, with a warning.

*-0*, *--null*
	Paths on standard input end with NUL, not with a newline.

## Pipelines

These take another command's default output as it is:

[[ From
:[ Into
|  elf-buildid
:  elf-buildid --find-debug or --find-executable, elf-plt, elf-cache add
|  elf-plt, elf-sym --list
:  elf-sym FILE
|  elf-base
:  elf-sym, with FILE, -p, --maps, --core or --frames

# OUTPUT

Text has one record a line, with a TAB between columns. On a terminal, the columns
are aligned and coloured. Control characters in names and paths are escaped. Stacks,
profiles and filtered logs have their own layouts.

*-o*, *--output* _COLUMN_,...
	Pick the columns. Each command's *--help* lists them.

*--header*
	Start with a line of column names.

*--json*
	Print one JSON object a line, always in valid UTF-8. Addresses, offsets and sizes
	are strings, such as *"0x11b4"*. Lines and counts are numbers, and unknown is
	*null*. An input without an answer gets an object with *"error"*.

```
$ elf-sym ./app --header -o function,line 0x1179
function  line
tax       12
total     17
$ elf-sym ./app --json -o symbol,symbol_offset 0x1179
{"symbol":"total","symbol_offset":"0x0"}
```

# OUTPUT FILES

A file that you name with an option such as *--svg* or *--junit* is checked before
the work starts. It is written beside its place and then renamed, so a failure
leaves the earlier file as it was. Symbolic links are followed. A device or a pipe
is written directly.

An output replaces only text or a pprof profile, so a slip cannot cost you a
recording, a core, a binary or a package. It never replaces an input or another
output of the same command.

An output is no more readable than its inputs. perf makes its recordings readable only
by you, and a pipe counts as private too. So only you can read a flame graph that is
made from either. Run *chmod* to share it.

If a recording that comes through a pipe has no samples, an earlier output stays.
If the recording breaks off, the earlier output stays too, and the new one is
written to _FILE.partial_.

# FINDING DEBUG FILES

A stripped binary keeps its source lines in a separate debug file. Install the
distribution's debug package, or set *DEBUGINFOD_URLS*, and it is found. For your own
builds, give *--search* or use *elf-cache add*. *-v* shows each place that was tried.

*--search* _DIR_
	Look for binaries and debug files anywhere below _DIR_, and in the zips there.
	Files are matched by build ID, whatever their names. Without a build ID, a file
	is matched by name, and cannot be verified. _DIR_ may be a single file. The
	option may be repeated.

*--debug-dir* _DIR_
	Look here before _/usr/lib/debug_. The folder has the same layout. The option may
	be repeated.

*--root* _DIR_
	Read _/proc_, _/sys_, binaries and debug files under _DIR_, which is a copy of
	another machine's or a container's tree. Symbolic links do not lead out of it.
	Paths on the command line are not affected. This machine's _/usr/lib/debug_ is
	still searched by build ID.

*--offline*
	Ask no debuginfod server.

*--fetch-timeout* _SECONDS_
	How long to wait for a server that does not answer. The default is 8.

*--refetch*
	Ask the servers again for a file that they lacked, or whose download is broken.

*--no-cache*
	Neither read nor write the cache of indexes. See *elf-cache*(1).

Neither *--search* nor *--debug-dir* opens a .deb or an .rpm. Give those to
*elf-cache add*. In a zip, only uncompressed members are seen.

## The order of the search

. The file itself.
. By build ID, in the _.build-id_ folder of each *--debug-dir* and of
  _/usr/lib/debug_.
. Among the packages that were given to *elf-cache add*.
. By the name in its debuglink: beside the file, in _.debug_, and under those
  folders. For a symbolic link, both its folder and its target's are tried.
. Without a debuglink, at the file's own path under those folders.
. Under each *--search*.
. In perf's _~/.debug_.
. In the debuginfod client's cache.
. On the servers in *DEBUGINFOD_URLS*.

A file with another build ID is never used, and a message says so. Without a build
ID, the CRC in the debuglink must match.

A dwz file is sought in the same way. A .dwo file is sought where the compiler left
it, beside the binary, and from the working folder. A .dwp file is sought beside the
binary and its debug file. Both are also sought under *--debug-dir* and *--search*.

## Downloads

Downloads go into the debuginfod client's cache, which gdb and other programs share.
A file there is removed only if it has the wrong build ID, or is broken.

Up to 16 files are fetched at once, and fewer from a server that says it is busy. A
server that does not answer is not asked again in that run. If it is slow with one
file but answers other requests, it may be unpacking that file, and gets up to 15
minutes. A download is given up when it stalls for 30 seconds.

HTTP errors, TLS failures and redirect loops are reported once for each server. When
every server lacks a file, that is remembered, for ten minutes by default.

# GENERATED CODE

A JIT compiler's code lies in no file, so the compiler must describe it. There are
three ways to do that, and they are tried in this order.

*GDB's JIT list* is in the process's memory, so it serves for a running process and for
a core. It gives names, lines and unwind rules. LLVM keeps one. The path of such code
is shown as *[jit]*. The file that defines *\_\_jit_debug_descriptor* must be at hand,
with that symbol.

A *jitdump*, _jit-PID.dump_, has names and times, and may have lines and unwind rules.
*node --perf-prof* and *python -X perf_jit* write one. The compiler maps the file, so
a process, its core and its recording all lead to it. You need not run
*perf inject --jit*, though its files are read too. Record with *perf record -k mono*:
then each sample is named by the code that lay there at its time. Record to a file,
not to a pipe: a compiler may write its jitdump long after a pipe has brought the samples.

A *perf map*, _/tmp/perf-PID.map_, has a line of "START SIZE NAME" for each function.
*node --perf-basic-prof* and *python -X perf* write one. It has no times. Where its
entries overlap, the last one is used. A recording or a log may be from before that
entry, so you then get a warning.

A jitdump or a map is sought by its name under *--search*, then where the process put
it, and then beside the recording. In a container that still runs, it is found by the
PID that the process has there. In a recording, a child process also gets the names
of its parent's code.

Anyone may write in _/tmp_, and PIDs are reused. So a file that you did not give must
belong to you, to root or to the running process's user. It must be no symbolic link,
and no older than the process. A core does not say when its process began. So for a
core, the file must be newer than both the program and the last boot.

Code with no unwind rules is walked by its frame pointer.

*--perf-map* _FILE_
	Use this map, whatever its name, owner and age. In a recording it serves the
	process that it is named for, and any process that has no map of its own.

# OTHER OPTIONS

*-j*, *--jobs* _N_
	Use _N_ threads. The default is one for each processor.

*-v*, *--verbose*
	Say where each file was looked for, and which was used.

*-h*, *--help*
	Show examples, the options and the columns.

*-V*, *--version*
	Show the version.

*--list*
	For *elfbox* itself: print the commands, one a line.

# ENVIRONMENT

*DEBUGINFOD_URLS*
	The servers, separated by spaces. Unless it is set, no network is touched. The
	other variables of *debuginfod-client-config*(7) apply too.

*ELFBOX_CACHE*, *ELFBOX_CACHE_SIZE*
	The cache's folder, and its greatest size. See *elf-cache*(1).

*ELFBOX_STORE*
	The folder that keeps added packages. See *elf-cache*(1).

*NO_COLOR*
	Use no colour on a terminal.

*TMPDIR*
	Where large inputs are unpacked. The default is _/var/tmp_.

# EXIT STATUS

*0*
	Every input was answered.

*1*
	Some input was not, or *elf-verify* found an error. The rest was answered.

*2*
	Bad usage, or the target cannot be used.

# LIMITS

Any input may be damaged or hostile, so each has limits. Past one, a message names
the file and the cause, and the other inputs are still answered.

- A line of input: 1 MiB. A filter copies a longer one through unread.
- A compressed file or section, unpacked: 16 GiB.
- The nesting of DWARF entries, and so of inline frames: 1024.
- One stack: 4 million frames.
- A name or a path: 1 MiB. A longer symbol is cut to 200 bytes and *...*, and a
  longer path is unknown. A mangled name over 16 KiB is not demangled.
- The index of one file: 4 GiB.
- The mappings of one process: 4 million. A perf map: 2 GiB.
- The jitdumps of one process: 16. Its JIT list: a million images, and 4 GiB.
- One package, unpacked: 64 GiB. See *elf-verify*(1).

# SEE ALSO

*elf-sym-filter*(7) for the logs that are read, *elfbox-compat*(7) for the
stand-ins for addr2line and llvm-symbolizer, *elfbox-dumps*(7) for kernel crash
dumps, *elfbox-store*(5) for added packages, *libelfbox*(3) for the C library, and
*debuginfod*(8)
