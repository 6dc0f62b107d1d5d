elf-sym-filter(7) "elfbox" "elfbox Manual"

# NAME

elf-sym-filter - the logs that elf-sym --filter resolves

# SYNOPSIS

*elf-sym --filter* [*-e* _FILE_] [*--search* _DIR_]... [*-p* _PID_ | *--maps* _FILE_ | *--core* _FILE_] [*--perf-map* _FILE_] [*--json*] [_LOG_...]

# DESCRIPTION

*elf-sym --filter* copies each log, or standard input, to standard output, and
adds the function and source line after each frame that it knows:

```
./app(+0x132d)[0x5652a9dcc32d] in leaf at /src/crash.c:22:5
    (inlined by) outer at /src/crash.c:28:5
```

A frame may stand inside other text, such as a journal's prefix, colour codes or
a JSON string, which stays valid. There its callers stay on the same line. All
other bytes pass unchanged, as does a frame that cannot be resolved, and a line
of over 1 MiB. UTF-16 comes out as UTF-8.

One log may mix a program's frames with the kernel's, which are decoded as
*kaddr*(1) describes. Give the vmlinux with *--debug-dir*, or with *-e*.

*--no-inlines*, *--no-demangle*, *--short-names* and *--symbols-only* apply.

With *--json*, *--output* or *--header* there is one record for each frame, and
the log is not copied. A record has *elf-sym*'s columns for a place, and
*log_line*, *form* and *input*. A frame whose source the log gives already has
one only if it is resolved here as well.

# EVIDENCE

A wrong line is worse than none. A frame is answered only when exactly one
reading of its number fits the file, by all of these that the log allows:

- The build ID.
- The symbol, mangled, demangled or short, and the offset in it.
- The size of the mapping, and the last 12 bits of the address.
- One load address for all of an object's frames in a stack.
- A call instruction before each return address. This needs the file's code,
  which a debug file alone lacks.

One frame that does not fit shows another build, and then no frame of that
object in that run is answered. A profiler's walk goes astray at times, so there
up to a quarter of the places may lack their call, and cost at most their own
stack. The same holds in a file that a build ID has proved, and in any log for
frames that point at data. A rebuild goes unnoticed if it moves no code, or if
the frames are all exact and have no names.

A return address is looked up less one, which gives the line of the call. The
frame below a signal trampoline is exact. If the trampoline's C library is not
here, and the frame may be either, it is left.

## Frames with only an address

The first of these that applies places one:

. The address space of *-p*, *--maps* or *--core*.
. A mapping in the log, above the frame or below: lines of _/proc/PID/maps_,
  gdb's *info proc mappings* and *info sharedlibrary*, *eu-stack -l*, *perf
  script --show-mmap-events*, Envoy's *Address mapping*, or markup.
. In a program that is not position-independent, the address itself.
. Another frame of the same object, which gives both its address and its place.
. The one load address at which the names and the calls fit, if there are too
  many of them for chance. A few frames in a large file are not enough.
. The names in *--perf-map*, or in the perf map of *-p*.

A frame that names no object is tried in the file of *-e*, or else in the program
that gdb or coredumpctl says was run.

## How far ahead it reads

Lines are held back so that later ones can count: 128 KiB and the rest of a
stack, or up to 16 MiB where mappings or a kernel's slide may follow. When a pipe
pauses, what is held is written after 25 ms, or 250 ms for a form that needs its
whole stack, and after 2 s at the latest. A program that waits for each answer
gets them at once from the third on.

# FORMS

The name that starts each entry is its *form*.

*glibc*
	backtrace_symbols: *app(+0x11b4) [0x...]* holds a vaddr, *lib.so(func+0x1c)* a
	place in a symbol, and *app[0x4011b4]* an address. A process title, such as
	Redis's or PostgreSQL's, stands for the program. The frame under *EIP:* is
	exact.

*sanitizer*
	*#3 0x... (/path+0x11b4) (BuildId: ...)* holds a vaddr that is already
	adjusted.

*llvm*
	The crash handler of clang and lld: the same shape with 16 digits and nothing
	taken off, or *3 clang 0x... name + 54*.

*perf*
	A call chain's *11b4 [unknown] (/path)* holds a file offset in perf 6.1, and an
	address in newer releases; the other frames tell which. *-F +dsoff* is read
	too. The line keeps perf's shape: *[unknown]* becomes the symbol, the source
	line is added at the end, and each inlined function gets an *(inlined)* line
	above, unless perf has listed them.

*bpf*
	bpftrace's *name+28* and bcc's *name+0x1c [object]*, in user and kernel stacks.
	A name alone is sought in *-e* or *-p*, and then in the kernel.

*gdb*
	*#1 0x... in ?? () from /path* holds an address. Frame 0 is exact, as is the one
	below *<signal handler called>*.

*eu-stack*
	*#1 0x... func* holds an address. Its *-b*, *-l* and *-m* say which object that
	is in.

*systemd-coredump*
	*#1 0x... n/a (app + 0x11b4)* counts from the object's first page. *Module*
	lines give build IDs, and *Executable:* the program's path.

*glog*
	glog's and Abseil's *@ 0x... name*. The faulting frame and *PC:* are exact.

*boost*, *envoy*, *rust*, *valgrind*
	*1# 0x... in /path*, *#1: name [0x...]*, *1: 0x... - <unknown>* and *by 0x...:
	??? (in /path)* hold addresses. Since 1.86 Boost's may count from the object.

*pytorch*
	*frame #1: name + 0x1c (0x... in /path)*. With no name, the offset counts from
	the object.

*hotspot*
	The JVM's *C [lib.so+0x11b4]* counts from the object's first page. The list of
	libraries in an hs_err file gives the path.

*seastar*
	*/path+0x11b4* holds a vaddr. After *Backtrace:*, so does a number alone, in
	the file of *-e*.

*jemalloc*
	A heap profile's *@ 0x... 0x...*, placed by its *MAPPED_LIBRARIES*.

*go*
	The *pc=* of a signal, and of a frame in C. Go's own frames have their lines
	already, and serve as evidence.

*tombstone*
	Android's *#01 pc 00000000000011b4 /path (BuildId: ...)* holds a vaddr that is
	already adjusted. In an APK, *(offset 0x...)* is where the library starts.

*segfault*
	The kernel's *ip 55e8... sp ... in app[55e8...+1000]*, also after *traps:*,
	holds an exact address and its mapping. Newer kernels put the file offset first.

*kernel*
	The frames of an oops.

*markup*
	LLVM's *{{{bt}}}*, *{{{pc}}}*, *{{{data}}}* and *{{{symbol}}}* are replaced.
	*{{{module}}}*, *{{{mmap}}}* and *{{{reset}}}* are obeyed, and stay. Without
	*:ra* or *:pc*, a *bt* after frame 0 is a return address. No call is asked for.

*address*
	With *-p*, *--maps*, *--core*, *--perf-map* or *-e*, any other *0x* number that
	has a name is resolved too. In a folded stack (*a;b;c 25*), or alone on its line
	as bpftrace prints it, it is replaced by its functions, and all but the
	innermost of a stack are return addresses. Elsewhere it is exact, and gets
	*<function at source>* after it. *--return-addresses* makes all of them return
	addresses. Outside bpftrace's stacks they are taken on trust. One is a vaddr
	of a position-independent *-e* only in a log with no other frames, and in a log
	with some, a number in prose is left if it may be a return address.

# FINDING THE FILE

The first of these that applies is used:

. The file of *-e*, if it has the frame's build ID. For a frame without one, if
  it has the frame's file name, or that name and a suffix such as _.debug_; or if the
  frame has a process title, and the file is a program.
. The object that *-p*, *--maps* or *--core* has at that address, if it has that
  ID or name.
. For a frame with a build ID: the logged path, or any file with that ID, as
  for *elf-sym --frames*. A file with another ID is never used.
. The file of that name under *--search*.
. The logged path, under *--root*. If it is marked *(deleted)*, a name or a call
  must fit the file.
. For a bare name: the working folder, then the system's binary and library
  folders, with a warning. If two different files fit, neither is used.
. Where there is no such file: the one binary of that name in the packages that
  were given to *elf-cache add*, with a warning.

# EXIT STATUS

0 when every frame was resolved; 1 when some frame was not, or a log could not
be read; 2 for bad usage. Each cause is given once. Bare addresses do not count.
A frame that keeps its name and gets no line, for lack of a debug file, brings a
message and leaves the status alone.

# EXAMPLES

Resolve a crash log, here and with the binaries of another machine:

```
$ elf-sym --filter crash.log
$ elf-sym --filter --search builds crash.log
```

Name the addresses in folded stacks, for a flame graph:

```
$ elf-sym --filter -p $pid stacks.folded >named.folded
```

# SEE ALSO

*elf-sym*(1), *elf-prof*(1), *elf-stack*(1), *kaddr*(1), *elfbox-compat*(7)
