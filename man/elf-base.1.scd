elf-base(1) "elfbox" "elfbox Manual"

# NAME

elf-base - translate between run-time addresses, link-time addresses and file offsets

# SYNOPSIS

*elf-base* *-p* _PID_ | *--maps* _FILE_ | *--core* _FILE_ [_ADDRESS_...]

*elf-base* [*-e*] _FILE_ _VADDR_...

*elf-base* [*-e*] _FILE_ *--offset* _OFFSET_...

*elf-base -e* _FILE_ *-m* _MAPPING_ [_ADDRESS_...]

# DESCRIPTION

One instruction has three numbers. Its _address_ is where it lies at run time. Its
_vaddr_ is the link-time address, which *nm* and *objdump* print. Its _offset_ is
its position in the file, which a uprobe takes. *elf-base* translates between
them. It reads only ELF headers, so it needs no debug information.

Find the file that an address of a process is in, and the place in that file:

```
$ elf-base -p 4711 --header 0x55d0c0a01179
address         vaddr   offset  bias            kind  path
0x55d0c0a01179  0x1179  0x1179  0x55d0c0a00000  code  /src/app
```

The _bias_ is the address minus the vaddr. Give no address, and it lists the
mappings of every ELF file, each with its bias:

```
$ elf-base -p 4711 --header | head -n 3
start           limit           offset  bias            kind  path
0x55d0c0a00000  0x55d0c0a01000  0x0     0x55d0c0a00000  data  /src/app
0x55d0c0a01000  0x55d0c0a02000  0x1000  0x55d0c0a00000  code  /src/app
```

Turn a vaddr into a file offset. They differ here, because the program is not
position-independent:

```
$ elf-base ./app-no-pie 0x401166
0x401166  0x1166  code
```

To read addresses from standard input, give *-*. The output can be piped into
*elf-sym*(1):

```
$ echo 0x55d0c0a01179 | elf-base -p 4711 - | elf-sym ./app --no-inlines
0x1179  total+0x0  total  /src/app.c:17:20
```

# OPTIONS

*-p*, *--pid* _PID_
	The inputs are addresses in a running process. Give its PID or its name.

*--maps* _FILE_
	The inputs are addresses in a saved copy of _/proc/PID/maps_ or _smaps_.

*--core* _FILE_
	The inputs are addresses in a core dump, which may be compressed. The mapped
	files need not be there.

*-e*, *--exe* _FILE_
	The inputs are vaddrs in this file. With *-p*, *--maps* or *--core*, the file is
	used for the mapped object that has its build ID, or else its name.

*--offset*
	The inputs are file offsets.

*-m*, *--mapping* _MAPPING_
	The inputs are addresses in this one mapping of the file. Write it as
	_START_-_LIMIT_ [_PERMS_] _OFFSET_, in hexadecimal, or paste a line of
	_/proc/PID/maps_.

*--reloc-symbol* _NAME_
	With *-m*: the mapping is a kernel's, and starts at this symbol.

*--section* _NAME_
	In an object file or a kernel module, vaddrs count from the start of this
	section. The default is _.text_.

These are described in *elfbox*(1): *--debug-dir*, *--search*, *--root*, *--offline*,
*--fetch-timeout*, *--refetch*, *--no-cache*, *--json*, *--output*, *--header*,
*--verbose*, *--help*, *--version*.

# COLUMNS

*address*, *vaddr*, *offset*, *bias*
	The numbers above. _.bss_ has no offset. In a list of mappings, the vaddr and
	the offset are those of the mapping's first byte.

*kind*
	*code* or *data*. The section decides, or else the segment.

*start*, *limit*
	The mapping's first address, and the one just past its end.

*path*, *build_id*
	The mapped file.

*section*
	In an object file: the section that the vaddr counts from.

*input*, *error*
	A line that is not a number, and why an input has no answer.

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

0 when every input or mapping was answered, and 1 when some was not. 2 for bad
usage, or for a file or process that cannot be used.

# HOW THE BIAS IS FOUND

The bias is start - offset + p_offset - p_vaddr, for the load segment that was
mapped. lld and mold put several segments in one page of the file, so the offset
alone does not identify the segment. The mapping's permissions decide first, then
its size, then the address. If no segment fits, or several do, that is an error.

In a process, a maps file or a core, the neighbouring mappings of the file help to
decide. Anonymous memory inside a loaded object belongs to that object: the end of
_.bss_, and code that was moved to huge pages. A file that is mapped as plain data
has no bias. *elf-sym*(1) says how the file behind a mapping is found and checked.

A library that is mapped from a zip or an APK has a path such as
_base.apk!/lib/x.so_. Its offsets count from the library's start.

## Special mappings for -m

A mapping that starts at 0, with offset 0 and a limit of 0 or all ones, means that
the addresses are vaddrs already.

The bias of an object file is the mapping's start, and the offset must be 0. The
bias of a shared object without segments is start - offset.

A kernel may be a vmlinux or an x86 vmlinuz. Its mapping starts at *\_stext*, at the
symbol that perf appends to _[kernel.kallsyms]_, or at *--reloc-symbol*. Let S be
that symbol's vaddr, and T the vaddr of the segment that holds _.text_. As in pprof,
the bias is the first of these that applies:

. the offset, when start - offset is T;
. start - S, when the start is 0, or is as far into a page as S is;
. start - T, when the offset is 0, the start, or 0xc000000000000000.

# SEE ALSO

*elfbox*(1), *elf-sym*(1), *elf-buildid*(1), *proc*(5)
