elf-plt(1) "elfbox" "elfbox Manual"

# NAME

elf-plt - list the PLT stubs of ELF files

# SYNOPSIS

*elf-plt* [_OPTION_]... _FILE_...

# DESCRIPTION

A call into a shared library first lands in a small stub in the procedure linkage
table (PLT). The stubs have no symbols, so many tools show them as unknown code.
*elf-plt* lists each stub with the function that it leads to. *elf-sym*(1) uses the
same names.

```
$ elf-plt ./app
0x1020  0x10  .plt      .plt
0x1030  0x10  .plt      backtrace_symbols_fd@plt
0x1040  0x10  .plt      backtrace@plt
0x1050  0x10  .plt      printf@plt
0x1060  0x10  .plt      strcmp@plt
0x1070  0x10  .plt      pause@plt
0x1080  0x8   .plt.got  __cxa_finalize@plt
```

The columns are the stub's link-time address, its size, its section and its name.
The entry _.plt_ is the code that only lazy binding runs.

To trace just this program's calls to a function, put a uprobe at the stub's file
offset:

```
$ elf-plt -o offset,name ./app | grep -w printf@plt
0x1050  printf@plt
```

With no _FILE_, or for *-*, paths are read from standard input.

# OPTIONS

*--no-demangle*
	Print names as they are stored.

*--short-names*
	Print names without return types, parameters or template arguments.

*-e*, *--exe* _FILE_
	The same as giving _FILE_ as an operand.

These are described in *elfbox*(1): *--debug-dir*, *--search*, *--root*, *--offline*,
*--fetch-timeout*, *--refetch*, *--no-cache*, *--json*, *--output*, *--header*,
*--null*, *--verbose*, *--help*, *--version*.

# COLUMNS

The default is *vaddr*, *size*, *section* and *name*. Unless the only operand is
one file, *path* comes before them.

*path*
	The file.

*vaddr*, *offset*, *size*, *section*
	Where the stub is, in memory and in the file.

*name*
	Such as _puts@plt_.

*version*
	The symbol version that the stub asks for.

*got*, *relocation*
	The vaddr of the GOT slot that it jumps through, and the type of that slot's relocation.

*landing_pad*
	*ibt* or *bti*, when the stub starts with that instruction.

*resolver*
	For an IFUNC, the vaddr of its resolver.

*error*
	Why a stub has no name, or why a file cannot be read.

# EXIT STATUS

0 when every stub has a name, or there is no PLT. 1 when a stub has none, an
import has no stub, or a file could not be read. 2 for bad usage.

# NOTES

Each stub is decoded to find its GOT slot, and is named after that slot's
relocation. So give the run-time file: a separate debug file holds no stubs. The
file needs no section headers, and may be static.

The stub of an IFUNC is named after the IFUNC's symbol. In a stripped file, that may
need the debug file, which is then sought and fetched.

These layouts of GNU ld, gold, lld and mold are known. A stub in any other layout is
listed without a name, and reported.

*x86-64*, *x32*, *i386*
	_.plt_, _.plt.sec_, _.plt.bnd_, _.plt.got_ and _.iplt_; lazy and *-z now*; IBT
	and retpolines. With IBT, calls land in _.plt.sec_, and all of _.plt_ is one
	entry.

*AArch64*
	Plain, BTI and PAC.

*ARM*
	Short, long and Thumb entries. An entry for both modes starts at its Thumb part,
	so ARM code calls four bytes into it.

*RISC-V*, *s390x*
	The standard entries, and mold's own.

*ppc64*
	The call stubs in _.text_, for ELFv2 and ELFv1. Stubs that use the TOC are not
	found if the file has several TOCs, or if its TOC is unknown.

A static PIE may have a stub for a weak function that was never defined. No
relocation names that stub, so it is reported.

# SEE ALSO

*elfbox*(1), *elf-sym*(1), *elf-verify*(1)
