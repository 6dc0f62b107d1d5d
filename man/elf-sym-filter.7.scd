elf-sym-filter(7) "elfbox" "elfbox Manual"

# NAME

elf-sym-filter - the logs that elf-sym --filter resolves

# SYNOPSIS

*elf-sym --filter* [*-e* _FILE_] [*--search* _DIR_]... [*-p* _PID_ | *--maps* _FILE_ | *--core* _FILE_] [*--perf-map* _FILE_] [*--json*] [_LOG_...]

# DESCRIPTION

*elf-sym --filter* makes the stack traces in a log readable. It copies each log, or
standard input, and adds the function and source line to each frame:

```
$ cat crash.log
./app(+0x11b0)[0x55fb9348d1b0]
./app(+0x11d5)[0x55fb9348d1d5]
$ elf-sym --filter crash.log
./app(+0x11b0)[0x55fb9348d1b0] in report at /src/app.c:24:5
./app(+0x11d5)[0x55fb9348d1d5] in main at /src/app.c:29:5
```

It knows the traces of glibc, the sanitizers, gdb, perf, Android and many more: see
FORMS. If the log is from another machine, say where its binaries are:

```
$ elf-sym --filter --search ./release remote.log
/opt/shop/app(+0x11b0)[0x55fb9348d1b0] in report at /src/app.c:24:5
/opt/shop/app(+0x11d5)[0x55fb9348d1d5] in main at /src/app.c:29:5
```

If the log has only bare addresses, name the process or its core:

```
$ echo '0x55d0c0a01179 25' | elf-sym --filter -p 4711
total;tax 25
```

A frame that cannot be resolved stays as it was, and the cause goes to standard
error. All other text is copied unchanged, except that UTF-16 becomes UTF-8.

A frame may stand inside other text, such as a journal's prefix, colour codes or a
JSON string. The JSON stays valid. Inline frames then stay on the same line.

A log may also hold a kernel oops, which is decoded as *kaddr*(1) describes. Give the
vmlinux with *--debug-dir* or *-e*.

*--no-inlines*, *--no-demangle*, *--short-names* and *--symbols-only* apply.

With *--json*, *--output* or *--header*, you get one record for each frame, and not
the log:

```
$ elf-sym --filter -o log_line,form,function,line crash.log
1  glibc  report  24
2  glibc  main    29
```

# FORMS

Each entry starts with the name that the column *form* shows. A vaddr is a link-time
address, and an address is a run-time one. A frame that already has its source line
in the log is left as it is. It gets a record only if it is resolved here too.

*glibc*
	backtrace_symbols: *app(+0x11b4) [0x...]* holds a vaddr, *lib.so(func+0x1c)* a
	place in a symbol, and *app[0x4011b4]* an address. A process title, such as
	Redis's or PostgreSQL's, stands for the program. The frame under *EIP:* is
	exact.

*sanitizer*
	*#3 0x... (/path+0x11b4) (BuildId: ...)* holds a vaddr. The
	sanitizer has already subtracted 1 from a return address.

*llvm*
	The crash handler of clang and lld: the same shape with 16 digits and plain
	return addresses, or *3 clang 0x... name + 54*.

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
	Android's *#01 pc 00000000000011b4 /path (BuildId: ...)* holds a vaddr inside
	the call. In an APK, *(offset 0x...)* is where the library starts.

*segfault*
	The kernel's *ip 55e8... sp ... in app[55e8...+1000]*, also after *traps:*,
	holds an exact address and its mapping. Newer kernels put the file offset first.

*kernel*
	The frames of an oops.

*markup*
	LLVM's *{{{bt}}}*, *{{{pc}}}*, *{{{data}}}* and *{{{symbol}}}* are replaced.
	*{{{module}}}*, *{{{mmap}}}* and *{{{reset}}}* are obeyed, and stay. Without
	*:ra* or *:pc*, a *bt* after frame 0 is a return address. No call is needed before it.

*address*
	Any other *0x* number that has a name, when you give *-p*, *--maps*, *--core*,
	*--perf-map* or *-e*.

	In a folded stack (*a;b;c 25*), or alone on its line, it is replaced by its
	functions. All but the innermost of a stack are return addresses. Elsewhere it is
	exact, and *<function at source>* is added. *--return-addresses* makes all of
	them return addresses. They are checked against the file only in bpftrace's stacks.

	In a log with no other frames, a number may be a vaddr in the file of *-e*. In a
	log with other frames, a number in prose stays as it is if it may be a return address.

# FINDING THE FILE

For each frame, the first of these that applies is used:

. The file of *-e*, if it has the frame's build ID. Without an ID, it must have the
  frame's file name, perhaps with a suffix such as _.debug_. A program also matches
  a frame that has a process title.
. The object that *-p*, *--maps* or *--core* has at that address, if it has the
  frame's ID or name.
. For a frame with a build ID: any file with that ID, as for *elf-sym --frames*.
. A file of the frame's name under *--search*.
. The logged path, under *--root*. You get a warning if that file has changed since
  the log was written. If the path is marked *(deleted)*, a name or a call in the
  log must match the file.
. For a bare name: the working folder and the system's folders, with a warning.
. The one binary of that name among the packages given to *elf-cache add*.

If several files have the name, the frames are checked against each. If two
different files match, neither is used, and a message names both.

# CHECKING THE FILE

A log often has no build IDs, so the file that was found may be another build. To
catch that, each frame is checked against the file, by all of these that the log
allows:

- The build ID.
- The symbol, and the offset in it.
- The size of the mapping, and the last 12 bits of the address.
- One load address for all of a file's frames in a stack.
- A call instruction before each return address. This needs the file's code, which
  a debug file lacks.

If one frame fails, no frame of that file in that process is answered. So paste the
whole stack: one frame alone may match by chance. A rebuild goes unnoticed if it
moved no code, or if the log has only exact addresses and no names.

A profiler sometimes unwinds wrongly. In its logs, up to a quarter of the frames may
lack their call, and cost only their own stack. The same holds for a file that a
build ID has proved, and for frames that point at data.

A return address is looked up one byte earlier, which gives the line of the call.
The frame below a signal trampoline is exact. If the log's C library is missing, a
frame may be either kind. It is then left, unless both give the same line.

# FRAMES WITH ONLY AN ADDRESS

The file's load address is taken from the first of these that applies:

. The process of *-p*, *--maps* or *--core*.
. A list of mappings in the log, above or below the frame. That may be
  _/proc/PID/maps_, gdb's *info proc mappings* or *info sharedlibrary*, *eu-stack -l*,
  *perf script --show-mmap-events*, Envoy's *Address mapping*, or markup.
. A program that is not position-independent is always at the same address.
. Another frame of the same file, which gives both an address and an offset.
. Inference: the one load address at which all names and calls match. A few frames
  in a large file are not enough for that.

What is left is tried as JIT code, with *--perf-map* or the process's own map.

A frame that names no file is tried in the file of *-e*. Without *-e*, it is tried
in the program that gdb or coredumpctl names in the log.

# DELAY

Later lines may help to resolve earlier ones, so some input is held back. That is
128 KiB and the rest of a stack, or up to 16 MiB where mappings or a kernel's slide
may follow. A line of over 1 MiB is copied unread.

When a pipe pauses, the held lines are written after 25 ms. For a form that needs
its whole stack, that is 250 ms. No line is held for more than 2 s. If a program
waits for each answer before it sends more, only its first two answers are delayed.

# EXIT STATUS

0 when every frame was resolved. 1 when some frame was not, or a log could not be
read. 2 for bad usage. Each cause is reported once.

Bare addresses do not count. Nor does a frame that has a name, and gets no line only
because its debug file is missing.

# SEE ALSO

*elf-sym*(1), *elf-prof*(1), *elf-stack*(1), *kaddr*(1), *elfbox-compat*(7)
