elfbox-compat(7) "elfbox" "elfbox Manual"

# NAME

elfbox-compat - elf-sym in place of addr2line, llvm-symbolizer and llvm-addr2line

# DESCRIPTION

Run under a name that holds *addr2line*, *llvm-symbolizer* or *llvm-addr2line*,
*elf-sym*(1) takes that tool's flags and speaks its protocol. The three links are
in _PREFIX/libexec/elfbox_, where they shadow nothing. Put that folder first on a
client's *PATH*; jeprof needs *--tools=*_PREFIX_*/libexec/elfbox/,/usr/bin/*
instead. *elfbox* _NAME_ runs them too.

The answers come from elf-sym's index and cache. So, unlike the originals, they
know the functions and lines of stripped Go programs. They fetch debug files from
*DEBUGINFOD_URLS*.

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
	With *auto*, the default, demangle C++, Rust and D names. *gnu-v3*, *rust*,
	*dlang*, *gnat* and *java* each demangle one language, and *none* none.

*-R*, *--recurse-limit*; *-r*, *--no-recurse-limit*
	Leave names of over 1,024 characters mangled; demangle those too.

*-j*, *--section* _NAME_
	Addresses count from the start of this section. Without it, an address in an
	ET_REL file is in the first section of code that is long enough.

*-b*, *--target* _FORMAT_
	Any ELF format will do, since the file says which it has. Others are refused.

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
- *--no-recurse-limit* is the default.

# LLVM-SYMBOLIZER

The options and replies are LLVM 22's. A request is [*CODE*|*DATA*|*FRAME*]
_MODULE_ _NUMBER_.

*CODE*, the default
	The function and source line, and the callers of an inlined function.

*DATA*
	The variable, its start and size, and where it is declared.

*FRAME*
	Each parameter and variable of the function, and of all that is inlined into
	it: the function, the name, where it is declared, and then its offset from the
	frame base, its size and its tag offset. HWASan names a place on the stack by
	these.

The module is a path, which may be quoted or follow *FILE:*, or *BUILDID:*_ID_, or
_LIBRARY_*(*_MEMBER_*)*[*:*_ARCHITECTURE_] for a member of a static library. With
*--obj* or *--build-id* it is left out. The number is decimal unless it starts
with *0x*, *0b*, or for octal *0* or *0o*. _SYMBOL_[*+*_OFFSET_] may take its
place; *CODE* then answers for each symbol of that name.

The words of *LLVM_SYMBOLIZER_OPTS* come before those of the command line. A long
option may start with one dash, and may not be shortened.

## Files

*-e*, *--obj*, *--exe* _FILE_; *--build-id* _ID_
	The module of every request.

*--default-arch* _NAME_
	Choose among a static library's members of one name.

*--debug-file-directory*, *--fallback-debug-path* _DIR_
	Look for debug files here too.

*--debuginfod*; *--no-debuginfod*
	Ask the servers of *DEBUGINFOD_URLS*, which is the default; ask none.

*--dwp* _FILE_
	The package of the split DWARF, in place of _MODULE.dwp_.

*--gsym-file-directory* _DIR_; *--disable-gsym*
	A module without DWARF takes its frames from _MODULE.gsym_, beside it or in
	_DIR_, if that has its build ID; read no such file.

## Addresses

*--adjust-vma* _NUMBER_
	Take this off each address.

*--relative-address*
	Addresses count from the image base. As in LLVM, that of an ELF file is 0,
	whether or not it is PIE.

*--untag-addresses*[=_BOOL_]; *--no-untag-addresses*
	By default, the top byte of a variable's symbol is disregarded, and on AArch64
	that of a request too. HWASan keeps its tags there.

*--skip-line-zero*
	Where the line is 0, give the last line before it in the same sequence of the
	line table, marked *(approximate)*.

## Replies

*--output-style* *LLVM*|*GNU*|*JSON*
	The style of the replies.

*-a*, *--addresses*, *--print-address*; *-p*, *--pretty-print*
	Show the address; put each frame on one line, or indent JSON.

*--verbose*
	Put each fact on its own line. As JSON does, it adds where each function is
	declared and where it starts.

*-s*, *--basenames*; *--relativenames*
	Show source files without their folders; without the compilation directory.

*-f*, *--functions*[=*linkage*|*short*|*none*]
	Show linkage names, names without their scope and parameters, or no names.

*-C*, *--demangle*[=_BOOL_]; *--no-demangle*
	Names are demangled by default.

*-i*, *--inlines*, *--inlining*[=_BOOL_]; *--no-inlines*
	Inline frames are shown by default.

*--print-source-context-lines* _N_
	Show _N_ lines around each frame, from the source that the DWARF embeds or
	else from the file.

*--filter-markup*; *--color*[=*always*|*auto*|*never*]
	Copy standard input through, and put its symbolizer markup into LLVM's words;
	colour those. A faulty element gets a message, and the rest goes on. For other
	kinds of log, see *elf-sym-filter*(7).

*--no-cache*; *-v*, *--version*; *-h*, *--help*
	See *elfbox*(1).

*--cache-size*, *--dia* and *--dsym-hint* change no answer for an ELF file, and
are ignored.

Some options need more than elf-sym's index holds, so each combination of them
has an index of its own in the cache: *--functions=short*, *--relativenames*,
*--skip-line-zero*, and any of *--verbose*, the JSON style, and the GNU style with
inline frames.

## Differences from LLVM's

- A PLT stub is named, and an address that no symbol covers is unknown.
- C++ names are spelled as GCC's runtime spells them, such as *{lambda()#1}*.
  Symbol versions are left off.
- In an ET_REL file, an address is in the first section of code that is long
  enough, or for *DATA* of data. LLVM may name a symbol of any section.
- Some things that LLVM leaves unknown are answered: *FRAME* under split DWARF,
  *DATA* and *FRAME* by a symbol's name, declarations in what gcc writes, and
  source context under *--basenames*.
- The size of a variable-length array is unknown. LLVM gives that of an element.
- DWARF is preferred to a GSYM file, which has no columns.
- Markup's module is also sought at the path that the log names.
- An unknown value of an option is refused.

# LLVM-ADDR2LINE

It is llvm-symbolizer with other defaults: *--output-style=GNU*,
*--functions=none*, *--no-demangle*, *--no-inlines* and *--no-untag-addresses*.
Numbers are hexadecimal, with or without *0x*. Its variable is
*LLVM_ADDR2LINE_OPTS*.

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
*llvm-symbolizer*(1), *llvm-addr2line*(1)
