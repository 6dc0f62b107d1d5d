elfbox(1) "elfbox" "elfbox Manual"

# NAME

elfbox - turn addresses, cores and profiles into named stacks, and prove that a binary can be debugged

# SYNOPSIS

*elfbox* _COMMAND_ [_ARGUMENT_...]

# DESCRIPTION

*elfbox* is all of the commands below in one executable. It runs the one that it
is named as, or else the one that its first argument names. Each is also an
executable of its own, which starts faster. This page has what they share.

*elf-stack*(1)
	Print every thread's stack, from a core dump or a running process.

*elf-prof*(1)
	Turn a recording by perf into a flame graph, folded stacks or a pprof profile.

*elf-sym*(1)
	Turn addresses, also those in logs, into functions, source lines and inline
	frames.

*kaddr*(1)
	Do the same for the kernel and its modules.

*elf-buildid*(1)
	Print build IDs, and find debug files.

*elf-base*(1)
	Translate between run-time addresses, vaddrs and file offsets.

*elf-plt*(1)
	Name the stubs through which a file calls other files.

*elf-verify*(1)
	Prove that a package can be debugged.

*elf-cache*(1)
	Fill, list and empty the index cache.

Three kinds of number have the same name everywhere. An *address* is a run-time
address. A *vaddr* is a link-time address, as *nm*(1) prints it. An *offset* is
a position in the file. The *bias* is address minus vaddr, modulo 2^64.

# INPUT

Addresses, names and paths are given as operands. With none, or with *-*, they
are the lines of standard input. Numbers are hexadecimal, with or without *0x*, in either case. CRLF, a
byte-order mark, UTF-16, blank lines, *#* comments and surrounding spaces change
nothing. A bad line gets a message, and costs that line only.

Answers come in input order. Output is flushed before a command waits for more
input, so each works as a co-process.

*-0*, *--null*
	Paths on standard input end with NUL, not with a newline.

# OUTPUT

Text is one record a line, with a TAB between columns, and *??* for unknown.
Control characters in names and paths are escaped. On a terminal the columns are
aligned and coloured. Stacks, profiles and filtered logs have forms of their own.

*-o*, *--output* _COLUMN_,...
	Pick the columns. *--help* lists a command's own.

*--header*
	Start with a line of column names.

*--json*
	Print one JSON object a line, always valid UTF-8. Addresses, offsets and sizes
	are strings such as *"0x11b4"*; lines, columns and counts are numbers; unknown
	is *null*. An input without an answer still gets its object, with *"error"*
	naming the cause.

# OUTPUT FILES

A file that you name with an option such as *--svg* or *--junit* is checked before
the work starts. It is written beside its place and then renamed, so a failure
leaves the earlier file as it was. Symbolic links are followed. A device or a pipe
is written directly.

An output replaces only text or a pprof profile, so a slip cannot cost you a
recording, a core, a binary or a package. It never replaces an input or another
output of the same command.

An output is no more readable than its inputs. Only you can read a recording by
perf, or a pipe, so only you can read its flame graph. Run *chmod* to share it.

If a recording that comes through a pipe has no samples, an earlier output stays.
If the recording breaks off, the earlier output stays too, and the new one is
written to _FILE.partial_.

# FINDING DEBUG FILES

A file's debug information is sought in this order:

. in the file itself;
. by build ID, in the _.build-id_ folder of each *--debug-dir* and of
  _/usr/lib/debug_;
. among the packages that were given to *elf-cache add*;
. by its debuglink: beside it, in _.debug_, and under those folders; for a
  symbolic link, both where it leads and where it is;
. without a debuglink, at its own path under those folders;
. under each *--search*;
. in perf's _~/.debug_;
. in the debuginfod client's cache;
. on the servers in *DEBUGINFOD_URLS*.

A dwz file is sought the same way. A .dwo file is sought where the compiler left
it, beside the binary and from the working folder, and a .dwp file beside the
binary or its debug file; both also under each *--debug-dir* and *--search*. A
file with another build ID is never used, and a message says so. Without a build
ID, the debuglink's CRC must match.

Other programs share the debuginfod client's cache. A file there is removed only
when it has another build ID than it is filed under, or is broken as it arrives
or under *--refetch*.

Up to 16 files are fetched at a time, and fewer from a server that says it is
busy. A server that does not answer is given up for the rest of the run. One
that is silent about a file but answers a second request is taken to be
unpacking it, and is waited for, up to 15 minutes. So is a download, until it
stalls for 30 seconds.

A refusal such as 401 or 403, a server error, a TLS failure and a redirect loop
are reported once for each server. A miss is remembered, for ten minutes by
default, only when every server has said that it lacks the file.

*--debug-dir* _DIR_
	Look here before _/usr/lib/debug_. It may be repeated. Neither this nor
	*--search* opens a package: give that to *elf-cache add*.

*--search* _DIR_
	Look for binaries and debug files anywhere below _DIR_, and among the
	uncompressed members of zips: by build ID whatever their names, and without
	an ID by name. It may be a single file, and may be repeated.

*--root* _DIR_
	Read _/proc_, _/sys_, binaries and debug files under _DIR_: another machine's
	or a container's tree. No link leads out of it. Paths that are typed on the
	command line are not under it. A debug file in this machine's _/usr/lib/debug_
	is still used if it has the right build ID.

*--offline*
	Ask no server.

*--fetch-timeout* _SECONDS_
	How long to wait for a silent server. The default is 8.

*--refetch*
	Ask the servers even if they lately had no such file. A broken file in the
	debuginfod client's cache is fetched again.

*--no-cache*
	Neither read nor write the index cache. See *elf-cache*(1).

# GENERATED CODE

A JIT compiler's code lies in no file, so the compiler must describe it. That works
alike for a running process, a core and a recording.

A *perf map*, _/tmp/perf-PID.map_, has a line of "START SIZE NAME" for each function.
*node --perf-basic-prof* and *python -X perf* write one. It is sought under
*--search*, and then in the process's own _/tmp_. In a container that still runs, it
is found by the PID that the process has there.

Anyone may write in _/tmp_, and PIDs are reused. So a map there must belong to you,
to root or to the running process's user. It must be no symbolic link, and no older
than the process. A core does not say when its process began: there the map must be
newer than the program, and than the boot.

A map has no times. Where its entries overlap, the last one is used. For a recording
or a log that may be wrong, and you get a warning.

*--perf-map* _FILE_
	Use this map, whatever its name, owner and age. In a recording it serves the
	process that it is named for, and any process that has no map of its own.

# OTHER OPTIONS

*-j*, *--jobs* _N_
	Use _N_ threads. The default is one a processor.

*-v*, *--verbose*
	Say where each file was looked for, and which was used.

*-h*, *--help*
	Show the options and the columns.

*--version*
	Show the version.

# ENVIRONMENT

*DEBUGINFOD_URLS*
	The servers, separated by spaces. Unless it is set, no network is touched. The
	other variables of *debuginfod-client-config*(7) apply too.

*ELFBOX_CACHE*, *ELFBOX_CACHE_SIZE*
	The index cache's folder and bound. See *elf-cache*(1).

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

Every byte of a binary, core, profile, package, log or cache is untrusted. Past
one of these limits, a message names the file and the cause, and the rest is
still answered.

- A line of input: 1 MiB. A filter copies a longer one through unread.
- A compressed file or section, unpacked: 16 GiB.
- Debug entries inside one another, and so inline frames at one address: 1024.
- One stack: 4 million frames.
- A name or a path: 1 MiB. A longer symbol is cut to 200 bytes and *...*, and a
  longer path is unknown. A mangled name over 16 KiB is not demangled.
- The index of one file: 4 GiB.
- The mappings of one process: 4 million. A perf map: 2 GiB.
- One package, unpacked: 64 GiB. See *elf-verify*(1).

# EXAMPLES

Find *malloc* in the C library, and ask what is there:

```
$ libc=$(ldd /bin/sh | awk '/libc.so/ { print $3 }')
$ elfbox elf-sym -e "$libc" --lookup -o vaddr malloc | elfbox elf-sym -e "$libc"
```

# SEE ALSO

*elf-sym-filter*(7) for the logs that are read, *elfbox-compat*(7) for the
stand-ins for addr2line and llvm-symbolizer, and *debuginfod*(8)
