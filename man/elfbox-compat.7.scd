elfbox-compat(7) "elfbox" "elfbox Manual"

# NAME

elfbox-compat - elf-sym in place of addr2line and llvm-symbolizer

# DESCRIPTION

Run under a name that holds *addr2line* or *llvm-symbolizer*, *elf-sym*(1) takes
that tool's flags and speaks its protocol. Both links are in
_PREFIX/libexec/elfbox_, where they shadow nothing. Put that folder first on a
client's *PATH*.

The answers come from the same index and cache as elf-sym's. So, unlike the
originals, both know the functions and lines of stripped Go programs. Both fetch
debug files from *DEBUGINFOD_URLS*.

Each operand, or with none each line of standard input, gets exactly one reply,
which is written before the next line is waited for. _@FILE_ stands for the
options in that file.

# ADDR2LINE

A request is a hexadecimal vaddr, or _SYMBOL_[*+*_OFFSET_] with a mangled or
demangled name. Anything else, such as the comma that perf sends, gets *??* and
*??:0*.

*-e*, *--exe* _FILE_
	The ELF file. The default is _a.out_.

*-a*, *--addresses*; *-f*, *--functions*; *-i*, *--inlines*
	Show the address, the function, and the callers of an inlined function.

*-p*, *--pretty-print*; *-s*, *--basenames*
	Put each frame on one line; show source files without their folders.

*-C*, *--demangle*[=_STYLE_]
	Demangle C++, Rust and D names, whose style is told from each name. The style
	*gnat* demangles Ada names instead, and *none* turns it off.

*-j*, *--section* _NAME_
	Addresses count from the start of this section. Without it, an address in an
	ET_REL file is in the first section of code that is long enough.

*-b*, *--target* _FORMAT_; *-R*, *--recurse-limit*; *-r*, *--no-recurse-limit*
	Accepted and ignored.

*-v*, *--version*
	Show the version.

These are described in *elfbox*(1): *--debug-dir*, *--search*, *--root*, *--offline*,
*--fetch-timeout*, *--refetch*, *--no-cache*, *--verbose*, *--help*.

## Differences from GNU's

- Where a DWARF 5 line table starts in a header, binutils 2.40 gives the
  header's line with the name of the file that includes it. This names the header.
- Code without debug information is at *??:?*. For a static function GNU gives
  the file that the symbol table names, which may be empty.
- In a stripped file, an address that no symbol covers is unknown. GNU gives the
  nearest name before it.
- A variable gets its name and *??:?*. GNU gives *??* and its declaration.

# LLVM-SYMBOLIZER

A request is [*CODE*|*DATA*|*FRAME*] _MODULE_ _NUMBER_. The module is a path,
which may be quoted, or *BUILDID:*_ID_; with *--obj* or *--build-id* it is left
out. The number is decimal unless it starts with *0x*, or for octal, *0*.
_SYMBOL_[*+*_OFFSET_] may take its place.

*-e*, *--obj*, *--exe* _FILE_; *--build-id* _ID_
	The module of every request.

*--output-style* *LLVM*|*GNU*|*JSON*
	The style of the replies.

*-a*, *--addresses*; *-p*, *--pretty-print*; *-s*, *--basenames*; *--verbose*
	Show the address; put each frame on one line; show source files without their
	folders; put each fact on its own line.

*-f*, *--functions*[=*linkage*|*short*|*none*]
	With *none*, show no function names. The other two both give the linkage name.

*-C*, *--demangle*[=_BOOL_]; *--no-demangle*
	Names are demangled by default.

*-i*, *--inlines*, *--inlining*[=_BOOL_]; *--no-inlines*
	Inline frames are shown by default.

*--adjust-vma* _NUMBER_
	Take this off each address.

*--debug-file-directory*, *--fallback-debug-path* _DIR_; *--no-debuginfod*
	Look for debug files here too; ask no server.

*--filter-markup*
	Copy standard input through, as described in *elf-sym-filter*(7).

*--no-cache*; *-v*, *--version*; *--help*
	See *elfbox*(1).

A long option may start with one dash. These are accepted and ignored:
*--cache-size*, *--color*, *--debuginfod*, *--default-arch*, *--dia*,
*--dsym-hint*, *--no-untag-addresses*, *--relative-address*, *--relativenames*,
*--use-symbol-table*. *--dwp* and *--print-source-context-lines* are refused.

## Differences from LLVM's

- *FRAME* lists no local variables.
- The line where a function is declared is not known: *StartLine* is 0,
  *StartFileName* is empty, and *--verbose* leaves them out.
- A name that several symbols share is answered for the first.
- A PLT stub is named, and an address that no symbol covers is unknown.
- JSON stays on one line under *--pretty-print*.
- C++ names are spelled as GCC's runtime spells them, such as *{lambda()#1}*.
  Symbol versions are left off.

# EXIT STATUS

As with the originals, an address without an answer leaves the status 0. It is 1
when the file on the command line cannot be used, and 2 for bad usage.

# EXAMPLES

With elfbox installed under _$prefix_, sort a profile by source line:

```
$ PATH=$prefix/libexec/elfbox:$PATH perf report --stdio --sort srcline
```

Have AddressSanitizer use it:

```
$ export ASAN_SYMBOLIZER_PATH=$prefix/libexec/elfbox/llvm-symbolizer
$ ./app-asan
```

Ask directly:

```
$ $prefix/libexec/elfbox/addr2line -fip -e app main+0x10
```

# SEE ALSO

*elfbox*(1), *elf-sym*(1), *elf-sym-filter*(7), *addr2line*(1),
*llvm-symbolizer*(1)
