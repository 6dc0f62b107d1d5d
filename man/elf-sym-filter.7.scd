elf-sym-filter(7) "elfbox" "elfbox Manual"

# NAME

elf-sym-filter - the logs that elf-sym --filter resolves

# SYNOPSIS

*elf-sym --filter* [*-e* _FILE_] [*--search* _DIR_]... [*-p* _PID_ | *--maps* _FILE_ | *--core* _FILE_] [_LOG_...]

# DESCRIPTION

*elf-sym --filter* copies each log, or standard input, to standard output, and
adds the function and source line after each frame that it knows:

```
./app(+0x132d)[0x5652a9dcc32d] in leaf at /src/crash.c:22:5
    (inlined by) outer at /src/crash.c:28:5
```

A frame may stand inside other text, such as a journal's prefix or a JSON
string; if text follows it, its callers stay on the same line. All other bytes
pass unchanged, as does a frame that cannot be resolved, and a line of over
1 MiB. UTF-16 comes out as UTF-8. Output is flushed before any wait for input.

*--no-inlines*, *--no-demangle*, *--short-names* and *--symbols-only* apply. For
a kernel's oops, use *kaddr --decode*.

# FORMS

A return address is looked up less one, which gives the line of the call. The
frame below a signal trampoline is exact.

*glibc's backtrace_symbols*
	*app(+0x11b4) [0x...]* holds a vaddr, *lib.so(func+0x1c)* a place in a
	symbol, and *app[0x4011b4]* an address. All are return addresses.

*Sanitizers*
	*#3 0x... (/path+0x11b4) (BuildId: ...)* holds a vaddr that is already
	adjusted.

*perf script*
	A call chain's *11b4 [unknown] (/path)* holds a file offset. All but the first
	frame in user space are return addresses. The line keeps perf's shape:
	*[unknown]* becomes the symbol, the source line is added at the end, and each
	inlined function gets an *(inlined)* line above. A sample without a call chain
	holds an address, and is resolved by its symbol, or by *-p* or *--maps*.

*eu-stack*
	*#1 0x... func* holds an address; all but frame 0 are return addresses. Run
	eu-stack with *-b* or *-l*, which say where each object was, or give *-p*,
	*--maps* or *--core*. For a program that is not PIE, *-m* or *-e* will do. The
	same goes for gdb's *#1 0x... in ?? ()*.

*systemd-coredump*
	*#1 0x... n/a (app + 0x11b4)* counts from the object's first page; all but
	frame 0 are return addresses. *Module* lines give build IDs, and
	*Executable:* the program's path.

*Android tombstones*
	*#01 pc 00000000000011b4 /path (BuildId: ...)* holds a vaddr that is already
	adjusted. In an APK, *(offset 0x...)* is where the library starts.

*The kernel's segfault and traps lines*
	*ip 55e8... sp ... in app[55e8...+1000]* holds an exact address and its
	mapping. Newer kernels put the file offset first.

*LLVM symbolizer markup*
	*{{{bt}}}*, *{{{pc}}}*, *{{{data}}}* and *{{{symbol}}}* are replaced.
	*{{{module}}}*, *{{{mmap}}}* and *{{{reset}}}* are obeyed, and stay. Without
	*:ra* or *:pc*, a *bt* after frame 0 is a return address.

*Bare addresses*
	With *-p*, *--maps*, *--core* or *-e*, any other *0x* number that has a name is
	resolved too. In a folded stack (*a;b;c 25*), or alone on its line as bpftrace
	prints it, it is replaced by its functions, and all but the innermost of a
	stack are return addresses. Elsewhere it is exact, and gets *<function at
	source>* after it. *--return-addresses* makes all of them return addresses.

# FINDING THE FILE

The first of these that applies is used:

. The file of *-e*, if it has the frame's build ID. For a frame without one, if
  it has the frame's file name, or that name and a suffix such as _.debug_.
. The object that *-p*, *--maps* or *--core* has at that address, if it has that
  ID or name.
. For a frame with a build ID: the logged path, or any file with that ID, as
  for *elf-sym --frames*. A file with another ID is never used.
. The file of that name under *--search*.
. The logged path, under *--root*.
. For a bare name: the working folder, then the system's binary and library
  folders, with a warning. If two different files fit, neither is used.
. Where there is no such file: the one binary of that name in the packages that
  were given to *elf-cache add*, with a warning.

Without a build ID nothing proves that the file is the build that made the log.
A file is refused when the frame is not in its code, when a named symbol is
elsewhere, or when the kernel's mapping has another size. Other rebuilds go
unnoticed.

# EXIT STATUS

0 when every frame was resolved; 1 when some frame was not, or a log could not
be read; 2 for bad usage. Each cause is given once. Bare addresses, and frames
that name no object, do not count.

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

*elf-sym*(1), *kaddr*(1), *elfbox-compat*(7)
