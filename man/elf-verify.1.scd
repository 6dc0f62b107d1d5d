elf-verify(1) "elfbox" "elfbox Manual"

# NAME

elf-verify - prove that a package can be debugged before it ships

# SYNOPSIS

*elf-verify* [_OPTION_...] _PATH_...

*elf-verify --record* _FILE_ > _KNOWN_

*elf-verify --expect* _KNOWN_ _FILE_

# DESCRIPTION

*elf-verify* checks that each binary's debug file is there, is the right one,
and resolves its addresses. It prints a line for each finding, which says what
is wrong and how to fix it, in the terms of C, Go or Rust, and a summary on
standard error.

A _PATH_ is an ELF file, a static library, a kernel image, a tree (a DESTDIR, an
unpacked image), or a package: .deb, .ddeb, .rpm (version 6 too), .conda,
.pkg.tar.zst, .apk, or any tar, cpio or zip archive. Packages inside a tree or
another package are not opened. The summary counts the files that were passed
over, and *-v* lists them.

All operands form one set, as if they were installed together, so a package and
its debug package are given side by side. Links resolve inside the set. Debug
files are sought in the set, in each *--debug-dir*, and with *--fetch* through
debuginfod, but never in this machine's own _/usr/lib/debug_ unasked.

A *binary* is an executable, a library, a kernel module, or an x86 or arm64
kernel image. Any may be compressed with gzip, xz, zstd, bzip2 or lz4, and a
kernel may be inside a UKI or another PE file. A static library counts as one
binary, whose members need DWARF and the marks of *--require*, but no build ID.
A binary is *stripped* when it has no DWARF, even if it keeps its symbol table.
A *debug file* is one whose code was left out, one named _\*.debug_, or any
under _usr/lib/debug_ or _.debug_. It must lie where the other commands will
look for it once the set is installed: *elf-verify* goes down the same list of
places, which *elfbox*(1) gives. So must dwz, .dwo and .dwp files. Only where
nothing tells the place is a file paired wherever it lies: when it or its binary
is an operand by itself, or they are in two operands of which one has neither
_usr_ nor _opt_ at its top.

Nothing from a package is executed, or written under a name. A file over 8 MiB
is unpacked into a nameless temporary file, which goes away however the command
ends.

# CHECKS

## Errors

*corrupt*
	An ELF file, its DWARF, or a package is truncated or malformed. DWARF is read
	as *elf-sym*(1) reads it. A package is read to its end, with every checksum of
	its compression, of a zip's members, and of an .rpm's header and payload;
	signatures are not checked. Build or download it again; look for a full disk,
	or a tool that rewrote it. When a package cannot be read to its end, whatever
	seems absent from the set gets a warning in place of an error.

*unreadable*
	A file cannot be opened, changed while it was read, or is over a limit.

*no-build-id*
	A binary has no GNU build ID, so no debugger or profiler can ask for its debug
	file. Link with *-Wl,--build-id*.

*duplicate-build-id*
	Two binaries have one ID, but different code or data, so a debugger may load
	the wrong debug file. Do not give the linker a fixed ID, or patch a binary
	after linking. Hard links, copies, and a stripped and unstripped pair are fine.

*no-debug-file*
	A stripped binary has no debug file in the set, or has it where no debugger
	looks. Add the debug package of the same build, or move the file as told. When
	the set holds no debug files at all, and neither *--debug-dir* nor *--fetch*
	is given, there is one warning instead.

*debug-mismatch*
	The file at a binary's _.build-id_ path or debuglink name has another ID, or
	its debug file has other section addresses. Ship both from one build, and split
	them after the last step that moves code.

*debuglink-crc*
	The debug file's CRC is not the one in the binary's debuglink. Where the build
	IDs match, the file is still found by ID, and this is a warning. Add the
	debuglink after *dwz*(1) and compression have changed the debug file.

*no-dwarf*
	A debug file has no line table. Build with *-g*, and let nothing strip the
	binary before the debug file is made (*install -s*, *ld -s*), or the debug file
	afterwards. A library of data alone needs no line table. For the members of a
	static library, which distributions strip, this is a warning.

*missing-altfile*
	The dwz file, or a .dwo file, that holds part of the DWARF is absent, is of
	another build, or lies where no debugger looks. Ship it in the debug package; a
	.dwp file serves for the .dwo files that it was made from.

*dangling-link*
	A link in a _.build-id_ folder leads to nothing in the set. Add the package
	that has its target, or make the links after the last file is moved. A link
	that holds the build root's own path leads nowhere once installed.

*missing-property*
	A protection in *--require* is not in the binary's GNU property note. Build
	every object with *-fcf-protection* or *-mbranch-protection=standard*: one
	unmarked object, such as assembly or a start file, clears the mark. With
	*frame-pointer*: less than *--min-coverage* of the bytes of the functions that
	set up a frame keep a frame pointer, as their unwind rules show.

*offset-mismatch*
	With *--expect*: the build ID, or a symbol's or stub's vaddr, offset or size,
	is not as recorded, or the name is gone. Use the recorded build, or record
	again.

## Warnings

*low-line-coverage*
	Less than *--min-coverage* of the functions' bytes resolve to a source line.
	The message gives the figure and the largest gaps: build those with *-g*, in
	assembly and static libraries too. A file with no sized functions is passed
	over. What the toolchain links in does not count against this or any other
	coverage: start files, libgcc, and a static libc or libstdc++. That is told by
	its names, and by coming after the program's own code without lines. Rust's
	standard library counts neither way.

*low-unwind-coverage*
	Less than *--min-coverage* of the functions' bytes have unwind rules that
	*elf-stack*(1) can use, in the binary or its debug file, so stacks end there or
	are guessed. The message gives the figure and the largest gaps: most often
	they are assembly without *.cfi* directives. A function with no size is taken
	to run up to the next. Kernels, modules, and binaries whose debug file is
	missing are not measured.

*unsupported*
	Something was not checked, because elfbox does not read its architecture, its
	compression or its version of DWARF. It may well be sound.

*nothing-checked*
	The operands hold no binary, so the run proves nothing.

*unused-override*
	A line of an *--overrides* file matched no finding.

*unstripped*
	A binary still holds its DWARF. Split it off into a debug package.

*orphan-debug-file*
	A debug file belongs to no binary in the set. Add that binary's package, or
	leave the file out. The message names the binary where the file's place, a link
	or a soname tells, and otherwise a source file. A kernel's vDSOs are not
	orphans.

*plt-unresolved*
	A PLT stub cannot be named, even with the debug file, so profiles show a bare
	address. *elf-plt*(1) lists the stubs. Look for a tool that rewrote the file
	after linking.

*missing-landing-pad*
	A binary is marked IBT or BTI, yet an exported function, an init or fini entry
	or a PLT stub does not start with *endbr* or *bti*, and will fault where that
	is enforced. Add the instruction to assembly, and do not force the mark when
	linking. It is an error when that protection is in *--require*. On AArch64, a
	stub needs a pad only where it stands for its function's address.

# OPTIONS

*--require* _LIST_
	Binaries must be marked with these protections: *ibt* and *shstk* on x86, and
	*bti*, *pac* and *gcs* on AArch64. Those of another architecture are passed
	over, so one list serves for all. *frame-pointer* asks for frame pointers, on
	any architecture. Kernels and modules are not checked for any of these.

*--min-coverage* _PERCENT_
	The least coverage that passes, by lines, by unwind rules and by frame
	pointers. The default is 80.

*--ignore* _CHECK_[:_GLOB_]
	Drop the findings of a check, or of several with commas between them. With
	_GLOB_, drop only those whose path, last component, or _PACKAGE_/_PATH_
	matches; *\** also matches a slash. A binary's path stands for its debug files
	too. It may be repeated.

*--overrides* _FILE_
	The same, for each line of a file that is kept beside the packaging. A *#* at
	the start of a line or after a blank starts a comment. A line that matches
	nothing gets a warning. It may be repeated.

*--strict*
	Fail on warnings too.

*--junit* _FILE_
	Also write a JUnit XML report, with a test case for each finding and for each
	binary without one. What fails the command is a failure there, and what is
	ignored is skipped.

*--debug-dir* _DIR_
	Also look here for the debug files that the set lacks. _DIR_ is laid out as
	_/usr/lib/debug_, or holds files under their debuglink names. What is found is
	checked like the rest. It may be repeated.

*--fetch*
	Also ask the servers in *DEBUGINFOD_URLS* for them.

*--max-unpacked* _SIZE_
	Refuse a package that unpacks to more than this. The default is *64G*.

*--record*
	Print a record of one binary: see RECORDS.

*--expect* _KNOWN_
	Check one binary against the record in _KNOWN_, and run no other check.

These are described in *elfbox*(1): *--offline*, *--fetch-timeout*, *--refetch*,
*--json*, *--output*, *--header*, *--null*, *--jobs*, *--verbose*, *--help*,
*--version*.

# COLUMNS

Text has the first five, with *severity* first.

*check*, *severity*
	The check's name, and *error* or *warning*.

*package*
	The package or tree as it was typed. It is unknown for a file by itself.

*path*
	The file inside that, or as it was typed. It is unknown when the finding is
	about a whole package.

*message*
	What is wrong, and how to fix it. Its wording may change.

*build_id*
	The file's build ID.

*binary*
	For a debug file, the path of the binary that it belongs to, or for an orphan,
	that it says it was made from.

*error*
	With *unreadable*: the cause.

# RECORDS

A record holds a binary's build ID, and where the symbols of its own tables and
its PLT stubs lie. Every later release reads it. It is UTF-8 text, with its
lines in byte order and a TAB between fields:

```
# elf-verify record 1
build-id  1e14a0c3d5b2f6e8
plt       puts@plt  0x1030  0x1030  0x10
symbol    counter   0x401c  -       0x4
symbol    main      0x1139  0x1139  0x1a
```

The first line gives the format's version. After a name come its vaddr, offset
and size. A *-* stands for no build ID, or for no place in the file. In a
relocatable file, a vaddr is relative to its section. Names are mangled, and end
in *@@*_VERSION_ or *@*_VERSION_ where they have one. Blanks, control characters
and invalid UTF-8 in a name are escaped, and only its first 64 KiB count.

*--expect* holds the binary to each line, and allows names that the record
lacks. So a record may be cut down to the symbols that matter, and without its
*build-id* line it passes any build that leaves those in place. Lines may be in
any order, and those that start with *#* are comments.

# ENVIRONMENT

*TMPDIR*
	Where large files are unpacked. It needs room for a package's largest file,
	once for each thread. The default is _/var/tmp_.

# EXIT STATUS

0 when there is no error; 1 when there is one, or with *--strict* a warning; 2
for bad usage, or when the record or the binary of *--record* or *--expect*
cannot be used.

# LIMITS

Besides those in *elfbox*(1): a package may unpack to 64 GiB, where each entry
counts for about 4 KiB more than its size; a compressed file, to 1 GiB. Of
files with one build ID or one name, the first 64 are compared.

libarchive reads an entry's name whole before its length can be checked, so a
crafted cpio or rpm can take several GiB of memory. Under *ulimit -v* such a
package is reported as corrupt.

# EXAMPLES

Check a package with its debug package:

```
$ elf-verify app.deb app-dbgsym.deb
```

Check a staged install in CI, failing on any warning but one:

```
$ elf-verify --strict --ignore 'low-line-coverage:*/libasm.so' --junit report.xml destdir
```

Hold a binary to the offsets that a uprobe was written for:

```
$ elf-verify --record app > app.known
$ elf-verify --expect app.known app
```

# SEE ALSO

*elfbox*(1), *elf-buildid*(1), *elf-cache*(1), *elf-plt*(1), *dh_strip*(1)
