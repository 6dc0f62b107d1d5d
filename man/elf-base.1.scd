elf-base(1) "elfbox" "elfbox Manual"

# NAME

elf-base - translate between run-time addresses, link-time addresses and file offsets

# SYNOPSIS

*elf-base -e* _FILE_ *-m* _MAPPING_ [_ADDRESS_...]

*elf-base* *-p* _PID_ | *--maps* _FILE_ | *--core* _FILE_ [_ADDRESS_...]

*elf-base -e* _FILE_ _VADDR_...

*elf-base -e* _FILE_ *--offset* _OFFSET_...

# DESCRIPTION

A profiler holds a run-time _address_, or an _offset_ in a file. Symbols are in
link-time addresses, or _vaddrs_. *elf-base* translates between the three, and
gives the _bias_: address minus vaddr. It reads only headers.

With a mapping or an address space and no operand, it prints the bias of each
mapping. Give *-* to read addresses from standard input.

## One mapping

The bias is start - offset + p_offset - p_vaddr, of the load segment that was
mapped. lld and mold put several segments in one page of the file, so the offset
does not say which that is. The permissions decide, then the mapping's extent,
then the address. A mapping may be any piece of a segment.

An address outside the mapping, a mapping that fits no segment, and one that
fits several, are errors. None is guessed at.

A mapping from 0, at offset 0, with a limit of 0 or of all ones, means that its
addresses are vaddrs already. The bias of an ET_REL file is the mapping's start,
and its offset must be 0. That of an ET_DYN file without segments is start -
offset.

A kernel is recognised by its contents, and may be a vmlinux or an x86 vmlinuz.
Its mapping starts at *\_stext*, at the symbol that perf appends to
_[kernel.kallsyms]_, or at *--reloc-symbol*. With S for that symbol and T for
the vaddr of the segment that holds _.text_, the bias is the first of these that
applies, as in pprof:

. the offset, when start - offset is T;
. start - S, when the start is 0, or is as far into a page as S is;
. start - T, when the offset is 0, the start, or 0xc000000000000000.

## An address space

Here the neighbouring mappings of the same file decide too, so the permissions
may be missing. Anonymous memory that lies inside a loaded object belongs to it:
the tail of _.bss_, and text that was moved to huge pages. A library that is
mapped out of a zip or an APK has a path such as _base.apk!/lib/x.so_, and its
offsets count from its own start. An ELF file that is mapped as plain data has
no bias.

*elf-sym*(1) says how the file behind a mapping is found and checked. For a
core, the headers that were dumped are enough, and the files need not be there.

# OPTIONS

*-e*, *--exe* _FILE_
	The ELF file. With an address space: a file to use for the object that has its
	build ID, or where no ID is known, its name.

*-m*, *--mapping* _MAPPING_
	_START_-_LIMIT_ [_PERMS_] _OFFSET_, in hexadecimal. A whole line of
	_/proc/PID/maps_ will do.

*--reloc-symbol* _NAME_
	The mapping is a kernel's, and starts at this symbol.

*--offset*
	The inputs are file offsets.

*--section* _NAME_
	In an ET_REL file, vaddrs and the mapping count from this section. The default
	is _.text_.

*-p*, *--pid* _PID_
	A running process.

*--maps* _FILE_
	A saved copy of _/proc/PID/maps_, or of _smaps_.

*--core* _FILE_
	A core dump, by the kernel or by *gcore*(1). It may be compressed.

These are described in *elfbox*(1): *--debug-dir*, *--search*, *--root*, *--offline*,
*--fetch-timeout*, *--refetch*, *--no-cache*, *--json*, *--output*, *--header*,
*--verbose*, *--help*, *--version*.

# COLUMNS

*address*, *vaddr*, *offset*, *bias*
	_.bss_ has no offset. In a list of mappings, the vaddr and the offset are those
	of the mapping's start, which may lie before its segment does.

*kind*
	*code* or *data*: by the section where there is one, and else by the segment.

*start*, *limit*
	The mapping.

*path*, *build_id*
	The object.

*section*
	In an ET_REL file: what the vaddr counts from.

*input*, *error*
	A line that is no number, and why an input has no answer.

Text has these columns by default:

[[ Addresses
:[ address, vaddr, offset, bias, kind, path
|  A list of mappings
:  start, limit, offset, bias, kind, path
|  Vaddrs
:  vaddr, offset, kind
|  Offsets
:  offset, vaddr, kind

# EXIT STATUS

0 when all was answered, 1 when some input or mapping was not, and 2 for bad
usage or a file or process that cannot be used.

# EXAMPLES

List the biases in this shell:

```
$ elf-base -p $$
```

Translate an address through one line of its maps:

```
$ mapping=$(grep -m 1 'r-xp.*/libc.so' /proc/$$/maps)
$ elf-base -e "${mapping##* }" -m "$mapping" "${mapping%%-*}"
```

Save it in a form that outlasts the process, for *elf-sym --frames*:

```
$ elf-base -p $$ -o build_id,offset "${mapping%%-*}"
```

Find where a program's entry point is in its file:

```
$ readelf -h /bin/sh | awk '/Entry/ { print $4 }' | elf-base -e /bin/sh
```

# SEE ALSO

*elfbox*(1), *elf-sym*(1), *elf-buildid*(1), *proc*(5)
