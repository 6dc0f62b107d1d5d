elfbox-compat(7) "elfbox" "elfbox Manual"

# NAME

elfbox-compat - elf-sym in place of addr2line, llvm-symbolizer and llvm-addr2line

# DESCRIPTION

Many tools run *addr2line* or *llvm-symbolizer* to name their addresses. elfbox has
stand-ins for them, with the same options and the same output. The stand-ins answer
from the cached index of *elf-sym*(1). They also know stripped Go programs, and
fetch debug files from *DEBUGINFOD_URLS*.

They are installed in _/usr/local/libexec/elfbox_, or by the Debian package in
_/usr/libexec/elfbox_. They replace nothing until you put that folder first on
a tool's *PATH*:

```
$ PATH=/usr/local/libexec/elfbox:$PATH
$ addr2line -fip -e ./app 0x1179
tax at /src/app.c:12
 (inlined by) total at /src/app.c:17
$ llvm-symbolizer -e ./app 0x1179
tax
/src/app.c:12:20
total
/src/app.c:17:20

```

perf then uses them too:

```
$ perf report --stdio --sort srcline
...
```

A sanitizer of clang takes the path from a variable:

```
$ export ASAN_SYMBOLIZER_PATH=/usr/local/libexec/elfbox/llvm-symbolizer
```

jeprof ignores *PATH*, and needs *--tools=/usr/local/libexec/elfbox/,/usr/bin/*.

Each stand-in is a link to *elf-sym*, which acts by the name that it is run under.
The name may have a target before it, or a version after it. *elfbox addr2line*
works too.

A request is an operand or, with no operands, a line of standard input. Each request
gets exactly one reply, before the next line is read. _@FILE_ stands for the options
in that file.

# ADDR2LINE

A request is a hexadecimal link-time address, or _SYMBOL_[*+*_OFFSET_]. The symbol may
be mangled or demangled. Anything else gets *??* and *??:0*.

*-e*, *--exe* _FILE_
	The ELF file. The default is _a.out_.

*-a*, *--addresses*
	Show each address before its answer.

*-f*, *--functions*
	Show function names.

*-i*, *--inlines*
	Show the callers of an inlined function too.

*-p*, *--pretty-print*
	Put each frame on one line.

*-s*, *--basenames*
	Show source files without their folders.

*-C*, *--demangle*[=_STYLE_]
	With *auto*, the default, demangle C++, Rust and D names. *gnu-v3*, *rust*,
	*dlang*, *gnat* and *java* each demangle one language, and *none* none.

*-R*, *--recurse-limit*; *-r*, *--no-recurse-limit*
	*-R* leaves names of over 1,024 characters mangled. *-r* demangles them.

*-j*, *--section* _NAME_
	Addresses count from the start of this section. Without it, an address in an
	object file is in the first section of code that is long enough.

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
	The parameters and variables of the function, including inlined ones. Each has
	its function, name, declaration, frame offset, size and tag offset. HWASan uses
	these to name an address on the stack.

_MODULE_ is a path, which may be quoted or may follow *FILE:*. It may also be
*BUILDID:*_ID_, or _LIBRARY_*(*_MEMBER_*)*[*:*_ARCHITECTURE_] for a member of a
static library. Leave it out when you give *--obj* or *--build-id*.

_NUMBER_ is decimal, unless it starts with *0x*, *0b*, *0o* or *0*.
_SYMBOL_[*+*_OFFSET_] may take its place. *CODE* then answers for each symbol of
that name.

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
	Ask the servers of *DEBUGINFOD_URLS*, or do not. The default is to ask.

*--dwp* _FILE_
	Read split DWARF from this file, not from _MODULE.dwp_.

*--gsym-file-directory* _DIR_; *--disable-gsym*
	A module without DWARF uses _MODULE.gsym_, if that has its build ID. The file is
	sought beside the module and in _DIR_. *--disable-gsym* turns this off.

## Addresses

*--adjust-vma* _NUMBER_
	Subtract this from each address.

*--relative-address*
	Addresses count from the image base. As in LLVM, that of an ELF file is 0,
	whether or not it is PIE.

*--untag-addresses*[=_BOOL_]; *--no-untag-addresses*
	HWASan keeps a tag in an address's top byte. By default that byte is ignored in
	the symbols of variables, and on AArch64 in requests too.

*--skip-line-zero*
	Where the line is 0, give the last line before it in the same sequence of the
	line table, marked *(approximate)*.

## Replies

*--output-style* *LLVM*|*GNU*|*JSON*
	The style of the replies.

*-a*, *--addresses*, *--print-address*
	Show each address before its answer.

*-p*, *--pretty-print*
	Put each frame on one line. In the JSON style, indent.

*--verbose*
	Put each fact on its own line. As JSON does, it adds where each function is
	declared and where it starts.

*-s*, *--basenames*
	Show source files without their folders.

*--relativenames*
	Show source files without the compilation directory.

*-f*, *--functions*[=*linkage*|*short*|*none*]
	Show linkage names, names without their scope and parameters, or no names.

*-C*, *--demangle*[=_BOOL_]; *--no-demangle*
	Names are demangled by default.

*-i*, *--inlines*, *--inlining*[=_BOOL_]; *--no-inlines*
	Inline frames are shown by default.

*--print-source-context-lines* _N_
	Show _N_ lines around each frame, from the source that the DWARF embeds or
	else from the file.

*--filter-markup*
	Copy standard input, and replace its symbolizer markup with names. A faulty
	element gets a message. For other kinds of log, see *elf-sym-filter*(7).

*--color*[=*always*|*auto*|*never*]
	Colour the output of *--filter-markup*.

*--no-cache*; *-v*, *--version*; *-h*, *--help*
	See *elfbox*(1).

*--cache-size*, *--dia* and *--dsym-hint* change no answer for an ELF file, and
are ignored.

Some options need facts that the usual index lacks. Each combination of them builds
its own index in the cache. They are *--functions=short*, *--relativenames*,
*--skip-line-zero*, and any of *--verbose*, the JSON style, and the GNU style with
inline frames.

## Differences from LLVM's

- A PLT stub is named, and an address that no symbol covers is unknown.
- C++ names are spelled as GCC's runtime spells them, such as *{lambda()#1}*.
  Symbol versions are left off.
- In an object file, an address is in the first section of code that is long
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

# SEE ALSO

*elfbox*(1), *elf-sym*(1), *elf-sym-filter*(7), *addr2line*(1),
*llvm-symbolizer*(1), *llvm-addr2line*(1)
