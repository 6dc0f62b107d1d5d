elf-verify(1) "elfbox" "elfbox Manual"

# NAME

elf-verify - check that a package can be debugged before it ships

# SYNOPSIS

*elf-verify* [_OPTION_...] _PATH_...

*elf-verify --list-checks*

*elf-verify --record* _FILE_ > _KNOWN_

*elf-verify --expect* _KNOWN_ _FILE_

# DESCRIPTION

*elf-verify* checks that every binary in a package has its debug file, that the
file is the right one, and that a debugger will find it and can read it. If
*elf-verify --strict* passes, gdb will load the debug files for an ordinary user
once the packages are installed.

Give it all the packages of one build. A sound build prints only a summary:

```
$ elf-verify app.deb app-dbgsym.deb
elf-verify: 2 binaries, 3 debug files: 0 errors, 0 warnings
```

Each problem is one line, which says what is wrong and how to fix it. An error
makes the exit status 1. Here the debug file of one program was left out:

```
$ elf-verify destdir
error  no-debug-file  destdir  usr/bin/tool  is stripped, and its debug file ...
elf-verify: 3 binaries, 3 debug files: 1 error, 0 warnings
```

To gate a project that has old problems, save them once. Later runs then report
only what is new:

```
$ elf-verify --json destdir > baseline.json
$ elf-verify --strict --baseline baseline.json destdir
elf-verify: 3 binaries, 3 debug files: 0 errors, 0 warnings, 1 in the baseline
```

To make sure that a uprobe's offsets still hold, record a binary and check it
later:

```
$ elf-verify --record app > app.known
$ elf-verify --expect app.known app
elf-verify: 1 binary, 0 debug files: 0 errors, 0 warnings
```

# INPUT

A _PATH_ is one of these:

- A package: .deb, .ddeb, .rpm (version 6 too), .conda, .pkg.tar.zst, .apk, or
  any tar, cpio or zip archive.
- A Debian _.changes_ or _.buildinfo_ file. It stands for the .deb and .ddeb
  files that it lists, and their SHA-256 sums are checked.
- A folder, such as a DESTDIR or an unpacked image. The packages in it are opened
  too, except source RPMs. If it has _usr_ or _opt_, only the packages at its top
  are opened.
- An ELF file, a static library or a kernel image.

All paths form one set, as if they were installed together. Links resolve inside
the set. This machine's own _/usr/lib/debug_ is never used unless you name it with
*--debug-dir*. Nothing from a package is run, or left on the disk.

A *binary* is an executable, a library, a kernel module, or an x86 or arm64
kernel image. It is *stripped* when it has no DWARF, even if it keeps its symbol
table. A *debug file* is an ELF file without its code, a file named _\*.debug_, or
any ELF file under _usr/lib/debug_ or _.debug_. The summary counts all other files
as passed over, and *-v* lists them.

# OPTIONS

## What fails the run

*--strict*
	Fail on warnings too.

*--ignore* _CHECK_[:_GLOB_], *--warn* _CHECK_[:_GLOB_], *--error* _CHECK_[:_GLOB_]
	Drop the findings of a check, or report them as warnings or as errors. With
	_GLOB_, this applies only to files that match. See RULES.

*--overrides* _FILE_
	Read such rules from a file that you keep beside the packaging. It may be
	repeated.

*--baseline* _FILE_
	Report only what is new or worse than in _FILE_, which is the output of an
	earlier run with *--json*. See BASELINES.

*--list-checks*
	Print each check with its usual severity and what it finds, in the columns
	*check*, *severity* and *message*.

## What is checked

*--require* _LIST_
	Require these protections of every binary: *ibt* and *shstk* on x86; *bti*,
	*pac* and *gcs* on AArch64; *frame-pointer* on any architecture. Those of another
	architecture are skipped, so one list serves for all. Kernels and their modules
	are exempt.

*--min-coverage* _PERCENT_
	How much of the code must have source lines, unwind rules and, if required,
	frame pointers. The default is 80.

*--debug-dir* _DIR_
	Also look here for debug files that the set lacks, and check them too. _DIR_ is
	laid out as _/usr/lib/debug_, or holds files under their debuglink names. It may
	be repeated.

*--fetch*
	Also ask the servers in *DEBUGINFOD_URLS* for them.

*--max-unpacked* _SIZE_
	Refuse a package that unpacks to more than this. The default is *64G*.

## Reports and records

*--junit* _FILE_
	Also write a JUnit XML report. Each finding is a test case, and so is each binary
	without one. A finding that is ignored, or in the baseline, is a skipped case.

*--record*
	Print a binary's build ID, and where its symbols and PLT stubs lie. See RECORDS.

*--expect* _KNOWN_
	Check one binary against the record in _KNOWN_, and run no other check.

*elfbox*(1) describes *--offline*, *--fetch-timeout*, *--refetch*, *--json*,
*--output*, *--header*, *--null*, *--jobs*, *--verbose*, *--help* and *--version*.

# CHECKS

## Errors

*no-debug-file*
	A stripped binary has no debug file in the set, or has it where no debugger looks.
	Add the debug package of the same build, or move the file as the message says.

	It is a warning in two cases. One is a set with no debug files at all, unless
	*--debug-dir* or *--fetch* is given. The other is a debug file that elfbox would
	load and gdb would not: see WHERE DEBUG FILES MUST LIE.

*no-dwarf*
	A debug file has no line table. Build with *-g*. Make sure that nothing strips the
	binary before its debug file is made, as *install -s* and *ld -s* do. A library of
	data alone needs no line table.

	Distributions strip static libraries on purpose, so those are reported only if you
	ask, as with *--warn 'no-dwarf:\*.a'*.

*no-build-id*
	A binary has no GNU build ID, so no debugger or profiler can ask for its debug
	file. Link with *-Wl,--build-id*.

*duplicate-build-id*
	Two binaries have one build ID but different code or data, so a debugger may load
	the wrong debug file. Do not give the linker a fixed ID, or patch a binary after
	linking. Hard links, copies, and a stripped and an unstripped twin are fine.

*debug-mismatch*
	The file in a debug file's place has another build ID, or other section addresses.
	Ship the binary and its debug file from one build, and split them after the last
	step that moves code.

*debuglink-crc*
	The debug file changed after the debuglink was added, so its CRC is wrong. Add the
	debuglink after *dwz*(1) and compression. It is a warning if the file can still be
	found by its build ID.

*missing-altfile*
	Part of the DWARF is in a dwz, .dwo or .dwp file that is absent, is of another
	build, or lies where no debugger looks. Ship it in the debug package. It is a
	warning if elfbox would load the file and gdb would not.

*dangling-link*
	A link in a _.build-id_ folder leads to nothing in the set. Add the package that has
	its target, or make the links after the last file is moved.

*corrupt*
	An ELF file, its DWARF or a package is truncated or malformed. Build or download it
	again, and look for a full disk or a tool that rewrote it. See WHAT IS READ.

*unreadable*
	A file cannot be opened, changed while it was read, or is over a limit. Or it was
	named by itself, and is a PE file or a boot image with no Linux kernel in it.

*unopened-archive*
	The binaries lie in an archive inside an operand, which is not opened. For a
	container image from *docker save* or in OCI form, give the tar from *docker export*
	instead. For an archive of packages, unpack it and give the folder.

	A tar or a zip in a folder that also has binaries or packages is a warning. Debian's
	source archives, source RPMs, .udeb and .jar files are passed over.

*missing-property*
	A protection in *--require* is not in the binary's GNU property note. Build every
	object with *-fcf-protection* or *-mbranch-protection=standard*. One unmarked
	object, such as assembly or a start file, clears the mark.

	With *frame-pointer*, too few of the functions that set up a frame keep a frame
	pointer, as their unwind rules show.

*offset-mismatch*
	With *--expect*: the build ID, or a symbol's or stub's address, offset or size, is
	not as recorded. Use the recorded build, or record again.

## Warnings

*private-debug-file*
	The mode of a debug file, or of a folder above it, keeps ordinary users out. Use
	0644 for files and 0755 for folders.

*low-line-coverage*
	Too few of the functions' bytes have a source line. The message names the largest
	gaps. Build those with *-g*, including assembly and static libraries.

*low-unwind-coverage*
	Too few of the functions' bytes have unwind rules, so stacks end there or must be
	guessed. The usual cause is assembly without *.cfi* directives.

*no-symbol-table*
	Neither a binary nor its debug file has a symbol table. Its line coverage cannot be
	measured, and profilers may lack names. With *--expect*, the binary is
	stripped, so its functions were not compared.

*missing-landing-pad*
	A binary is marked IBT or BTI, but a function that is called indirectly does not
	start with *endbr* or *bti*. It will fault where that is enforced. This covers
	exported functions, the entry point, init and fini entries, PLT stubs, and every
	function whose address is taken. Add the instruction to assembly, and do not force
	the mark when linking. It is an error when that protection is in *--require*.

*plt-unresolved*
	A PLT stub cannot be named, so profiles show a bare address. *elf-plt*(1) lists the
	stubs. Look for a tool that rewrote the file after linking.

*unstripped*
	A binary still holds its DWARF. Split that off into a debug package.

*orphan-debug-file*
	A debug file belongs to no binary in the set. Add that binary's package, or leave
	the file out.

*unsupported*
	Something was not checked, because elfbox does not read its architecture, its
	compression or its version of DWARF. It may well be sound.

*nothing-checked*
	The operands hold no binary, so the run proves nothing.

*unused-override*
	A line of an *--overrides* file ignores nothing.

## Off by default

Turn these on with *--warn* or *--error*.

*build-path*
	A source path in the line tables is absolute, and is not below _/usr_ or _/lib_. It
	shows where the package was built, and leads nowhere on a user's machine. Compile
	with *-ffile-prefix-map*.

*missing-source*
	A source file that holds code should be below _/usr/src_, but is not in the set. Add
	the debugsource package, and keep generated sources until it is made. Relative paths
	are not checked, nor are the source folders of other packages.

# RULES

A rule names one check, or several with commas between them. A _GLOB_ matches a
file's path, its last component, or _PACKAGE_/_PATH_. In it, *\** also matches a
slash.

A binary's path stands for its debug files too. If a file serves several binaries,
a rule must cover all of them to excuse it.

A rule with a glob beats one without. Otherwise the later rule wins.

In an overrides file, each line is a rule. It acts as *--ignore*, unless it starts
with *warn* or *error*. A *#* at the start of a line or after a blank starts a comment.

```
error build-path
warn no-debug-file:usr/lib/firmware/*
low-unwind-coverage:libgmp.so*  # upstream's assembly has no CFI
```

# BASELINES

A finding is in the baseline if the baseline has one of the same check for the same
binary, and it has not grown from a warning into an error. A binary is known by its
path inside the package. Package names, build IDs and messages are not compared, so
a new version of a package matches the old one.

A finding without a binary goes by its own file's path. Each line of the baseline
excuses one finding. Make a new baseline without *--baseline*, since what is excused
is not printed.

# WHERE DEBUG FILES MUST LIE

gdb looks for the debug file of _/usr/bin/app_ in these places:

. _/usr/lib/debug/.build-id/ab/cdef.debug_, by its build ID.
. If the binary has a debuglink, under that name in _/usr/bin_, _/usr/bin/.debug_ and
  _/usr/lib/debug/usr/bin_. There the file's CRC must be right.

gdb reads compressed sections, but not a file that is compressed as a whole. The
other elfbox commands try more places, which *elfbox*(1) lists. A file in one of
those gets a warning, and a file anywhere else an error. The same goes for dwz, .dwo
and .dwp files. gdb is given a kernel's debug files by hand, so only elfbox's places
count for those.

A .deb or an .rpm always says where its files will lie. So does a folder or an
archive with _usr_, _opt_ or _.PKGINFO_ at its top. Other operands do not. A debug file
in one of those, or one that you name directly, is matched by build ID, and its
location is not checked.

# WHAT IS READ

A package is read to its end. The checksums of its compression, of a zip's members
and of an .rpm's header and payload are verified, and the two headers of a zip's
member must agree. Signatures are not checked. If a package is corrupt, files that
seem absent may be in it, so they get warnings in place of errors.

In an ELF file, every DWARF entry and line table is read. Each reference to a
string, an address or a list must lie inside its section, in the dwz file too. The
symbol table, MiniDebugInfo, _.debug_aranges_ and _.gdb_index_ are checked as well.
Damage that leaves the DWARF well formed, such as a changed line number, shows only
through the debuglink's CRC.

A binary may be compressed with gzip, xz, zstd, bzip2 or lz4. A kernel may be inside
a UKI or another PE file. A multiboot image, such as Xen, counts as a kernel. The
modules of Syslinux are passed over. A static library counts as one binary: its
members need the marks of *--require*, but no build ID.

Coverage leaves out what the toolchain links in: start files, libgcc, libiberty, a
static libc or libstdc++, and Rust's standard library. For unwind rules, a function without a
size is taken to run up to the next one. The unwind rules of kernels and modules are
not measured, nor those of a binary whose debug file is missing.

# COLUMNS

Text has the first five, with *severity* first.

*check*, *severity*
	The check's name, and *error* or *warning*.

*package*
	The package or folder as it was typed. It is unknown for a file named directly.

*path*
	The file inside that, or as it was typed. It is unknown when the finding is about a
	whole package.

*message*
	What is wrong, and how to fix it. Its wording may change.

*build_id*
	The file's build ID.

*binary*
	For a debug file, the path of its binary. For an orphan, the binary that its place,
	a link or its soname points to.

*error*
	With *unreadable*: the cause.

# RECORDS

A record holds a binary's build ID, and where its symbols and PLT stubs lie. Every
later release reads it. It is UTF-8 text, with its lines in byte order and a TAB
between fields:

```
# elf-verify record 1
build-id  1e14a0c3d5b2f6e8
plt       puts@plt  0x1030  0x1030  0x10
symbol    counter   0x401c  -       0x4
symbol    main      0x1139  0x1139  0x1a
```

The first line gives the format's version. After a name come its vaddr, its offset in
the file, and its size. A *-* stands for no build ID, or for no place in the file. In
a relocatable file, a vaddr is relative to its section. Names are mangled, and end in
*@@*_VERSION_ or *@*_VERSION_ where they have one. Blanks, control characters and
invalid UTF-8 in a name are escaped, and only its first 64 KiB count.

*--expect* checks each line, and allows names that the record lacks. So you may cut a
record down to the symbols that matter. Without its *build-id* line, it passes any
build that leaves those in place. Lines may be in any order, and those that start with
*#* are comments.

A stripped binary has only its exports and stubs. Give its debug file with
*--debug-dir* or *--fetch* to record or check the rest. Without that, *--record* warns.
*--expect* then warns if the build ID is the recorded one, and otherwise fails.

# ENVIRONMENT

*TMPDIR*
	Where files over 8 MiB are unpacked, under no name. It needs room for a package's
	largest file, once for each thread. The default is _/var/tmp_.

# EXIT STATUS

0 when there is no error. 1 when there is one, or with *--strict* a warning. 2 for bad
usage, or when a baseline, a record or the binary of a record cannot be used.

# LIMITS

Besides those in *elfbox*(1): a package may unpack to 64 GiB, where each entry counts
for about 4 KiB more than its size. A compressed file may unpack to 1 GiB. Of files
with one build ID or one name, the first 64 are compared.

libarchive reads an entry's name whole before its length can be checked, so a crafted
cpio or rpm can take several GiB of memory. Under *ulimit -v* such a package is reported
as corrupt.

# SEE ALSO

*elfbox*(1), *elf-buildid*(1), *elf-cache*(1), *elf-plt*(1), *dh_strip*(1)
