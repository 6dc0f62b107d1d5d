elf-cache(1) "elfbox" "elfbox Manual"

# NAME

elf-cache - fill, list and empty the index cache

# SYNOPSIS

*elf-cache add* _FILE_|_DIR_...

*elf-cache list* | *prune* | *clear* | *dir*

# DESCRIPTION

The elfbox commands read a file's symbols and debug information once, and keep
the result as an entry in the cache. They look after the cache by themselves;
*elf-cache* is for doing that work ahead of time, and for seeing what is there.

*add* _FILE_|_DIR_...
	Index each file, and every ELF file below each directory. An entry is found
	by its build ID too, so *elf-sym --frames* can use it after the file is gone,
	until it is evicted.

*list*
	Show the entries, the least recently used first.

*prune*
	Remove what killed processes left, entries of other versions, and the least
	recently used entries beyond the bound.

*clear*
	Remove all of the cache's files. Other files in its folder are left alone.

*dir*
	Print the cache's folder.

The cache is disposable. An entry is keyed by the contents that it was made
from, and each page of it is checked before use. One that is damaged, or is of
another version, is built again. A cache that is full or read-only changes no
answer.

The commands keep a running total of the cache's size, and list its folder only
when that passes the bound, or is a day old. They remove leftovers then too.
After copying files into the folder, run *prune* to have them counted at once.

# OPTIONS

These are described in *elfbox*(1): *--debug-dir*, *--search*, *--root*, *--offline*,
*--fetch-timeout*, *--refetch*, *--json*, *--output*, *--header*, *--null*,
*--jobs*, *--verbose*, *--help*, *--version*.

# COLUMNS

*path*, *build_id*
	The file that the entry was made from.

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

# EXIT STATUS

0 on success, 1 when some file could not be indexed or stored, and 2 for bad
usage or a cache that cannot be used.

# EXAMPLES

Index a release before it is deployed, and see what is held:

```
$ elf-cache add ./release
$ elf-cache list -o size,content,path
```

Shrink the cache to 100 MiB:

```
$ ELFBOX_CACHE_SIZE=100M elf-cache prune
```

# SEE ALSO

*elfbox*(1), *elf-sym*(1)
