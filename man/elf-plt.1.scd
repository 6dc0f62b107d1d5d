elf-plt(1) "elfbox" "elfbox Manual"

# NAME

elf-plt - list the PLT stubs of ELF files

# SYNOPSIS

*elf-plt* [_OPTION_]... _FILE_...

# DESCRIPTION

A call into a shared library, or to an IFUNC, lands in a stub that has no
symbol. *elf-plt* decodes each stub to the GOT slot that it jumps through, and
names it after that slot's relocation. *elf-sym*(1) gives the same names.

The code that only lazy binding runs is listed as _.plt_. That is the header,
or with IBT, where calls land in _.plt.sec_, the whole of _.plt_.

The stub of an IFUNC is named after the IFUNC's symbol. In a stripped file that
may need the debug file, which is then looked for, and fetched if need be.

_FILE_ is the run-time file: a separate debug file holds no stubs. It may lack
section headers, even if it is static. With no _FILE_, or for *-*, paths are
read from standard input.

It knows these layouts, of GNU ld, gold, lld and mold:

*x86-64*, *x32*, *i386*
	_.plt_, _.plt.sec_, _.plt.bnd_, _.plt.got_ and _.iplt_; lazy and *-z now*;
	IBT and retpolines.

*AArch64*
	Plain, BTI and PAC.

*ARM*
	Short, long and Thumb entries. An entry for both modes starts at its Thumb
	part, so that ARM code calls four bytes into it.

*RISC-V*, *s390x*
	The standard entries, and mold's own.

*ppc64*
	The call stubs in _.text_, with a TOC or without, for ELFv2 and ELFv1.

Bytes in any other layout are listed with no name, and reported.

# OPTIONS

*--no-demangle*
	Print names as they are stored.

*--short-names*
	Print names without return type, parameters or template arguments, as
	*elf-sym*(1) does.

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
	The vaddr of its slot, and the type of that slot's relocation.

*landing_pad*
	*ibt* or *bti*, when the stub starts with that instruction.

*resolver*
	For an IFUNC, the vaddr of its resolver.

*error*
	Why a stub has no name, or a file no list.

# EXIT STATUS

0 when every stub has a name, or there is no PLT. 1 when a stub has none, an
import has no stub, or a file could not be read. 2 for bad usage.

# LIMITS

On ppc64, stubs that use the TOC are not found in a file that has several, or
whose TOC cannot be told. A static PIE may have a stub for a weak function that
was never defined; no relocation names it. Each of these is reported.

# EXAMPLES

List a program's stubs:

```
$ elf-plt ./app
```

Find where to put a probe on the calls that it makes to fn4:

```
$ elf-plt -o offset,name ./app | grep -w fn4@plt
```

Count the stubs that start with a landing pad, and those that do not:

```
$ elf-plt -o landing_pad,name ./app | grep @plt | cut -f1 | sort | uniq -c
```

# SEE ALSO

*elfbox*(1), *elf-sym*(1), *elf-verify*(1)
