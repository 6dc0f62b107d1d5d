elf-cache(1) "elfbox" "elfbox Manual"

# NAME

elf-cache - fill, list and empty the index cache

# SYNOPSIS

*elf-cache add* _FILE_|_DIR_|_PACKAGE_...

*elf-cache list* | *prune* | *clear* | *dir*

# DESCRIPTION

The elfbox commands read a file's symbols and debug information once, and keep
the result as an entry in the cache. They look after the cache by themselves;
*elf-cache* is for doing that work ahead of time, and for seeing what is there.

*add* _FILE_|_DIR_|_PACKAGE_...
	Index each file, every ELF file below each directory, and the binaries in
	each package, and store their unwind rules. An entry is found by its build ID
	too, so it serves after the file is gone, until it is evicted.

*list*
	Show the entries, the least recently used first.

*prune*
	Remove what killed processes left, entries that are damaged or of other
	versions, and the least recently used entries beyond the bound.

*clear*
	Remove all of the cache's files. Other files in its folder are left alone.

*dir*
	Print the cache's folder.

The cache is disposable. An entry is keyed by the contents that it was made
from, and each page of it is checked before use. One that is damaged, or is of
another version, is built again. A cache that is full or read-only changes no
answer.

For a binary with many C++ or Rust names, the first long run that finds its
entry also stores those names demangled. They may take twice the room of the
entry. *list* does not show them.

The commands keep a running total of the cache's size, and list its folder only
when that passes the bound, or is a day old. They remove leftovers then too.
After copying files into the folder, run *prune* to have them counted at once.

# PACKAGES

A _PACKAGE_ is any that *elf-verify*(1) reads: .deb, .rpm, .conda, or a tar, cpio
or zip archive. Packages inside a directory or another package are not opened.
Once they are added, a core, a log, BPF frames or a profile of that build
resolves, stacks included, on a machine that never had the program.

Give the packages of one build together. They are indexed after the last input,
and each binary is paired with its debug, dwz, .dwo and .dwp files, wherever
those lie in them; what they lack is sought as usual. A debug file without its
binary is indexed by itself. A package that cannot be read to its end adds
nothing, and neither does a binary without a build ID.

[[ *What asks*
:[ *What it gets*
|  A build ID
:  The binary's entry.
|  A stripped copy of the binary
:  The lines from the debug package, unless a debug file is found.
|  A path with no ID and no file
:  The binary of that name or soname, with a warning. If the cache has two builds of it, neither is used.

These entries cannot be built again without the packages. Add them again after
an upgrade of elfbox, or once they have been evicted. What needs the files
themselves, such as *elf-sym --sites* and *elf-plt*(1), needs them unpacked.

# OPTIONS

*--max-unpacked* _SIZE_
	Refuse a package that unpacks to more than this. The default is *64G*.

These are described in *elfbox*(1): *--debug-dir*, *--search*, *--root*, *--offline*,
*--fetch-timeout*, *--refetch*, *--json*, *--output*, *--header*, *--null*,
*--jobs*, *--verbose*, *--help*, *--version*.

# COLUMNS

*path*, *build_id*
	The file that the entry was made from. In a package it is _PACKAGE_*!/*_PATH_.

*content*
	*lines*; *partial*, when a dwz or .dwo file was missing; *symbols*, when there
	was no debug information; or *unusable*.

*key*, *size*, *used*
	With *list*: the entry's name, its size in bytes, and its last use, in UTC.

*error*
	With *add*: why the file was not indexed.

# ENVIRONMENT

*ELFBOX_CACHE*
	The folder. The default is _$XDG_CACHE_HOME/elfbox_, or _~/.cache/elfbox_.
	A folder that belongs to another user, other than root, is not used.

*ELFBOX_CACHE_SIZE*
	The bound on the disk blocks that the cache's folder takes, such as *500M* or
	*10G*. The default is *2G*. A write that passes it evicts the least recently
	used entries, down to nine tenths of it.

*TMPDIR*
	Where *add* unpacks, into one temporary file with no name. It needs room for
	all the ELF files of the packages. The default is _/var/tmp_.

# EXIT STATUS

0 on success; 1 when some file could not be indexed or stored, or no package
held one; and 2 for bad usage or a cache that cannot be used.

# EXAMPLES

Index a release before it is deployed, and see what is held:

```
$ elf-cache add ./release
$ elf-cache list -o size,content,path
```

Get ready for a core from another machine:

```
$ elf-cache add app.deb app-dbgsym.deb
```

Shrink the cache to 100 MiB:

```
$ ELFBOX_CACHE_SIZE=100M elf-cache prune
```

# SEE ALSO

*elfbox*(1), *elf-prof*(1), *elf-stack*(1), *elf-sym*(1), *elf-verify*(1)
