elf-cache(1) "elfbox" "elfbox Manual"

# NAME

elf-cache - keep packages for later lookups, and look after the index cache

# SYNOPSIS

*elf-cache add* _PACKAGE_|_FILE_|_DIR_...

*elf-cache remove* _PACKAGE_|_BUILD_ID_...

*elf-cache list* | *prune* | *clear* | *dir*

# DESCRIPTION

Give *elf-cache* the packages of a build, and every elfbox command can resolve that
build's cores, logs and profiles. Nothing has to be installed.

It looks after two folders:

- The *store* keeps the binaries and debug files of the packages that you add. They
  stay until you remove them.
- The *cache* keeps an index of each binary that a command has read, so that the next
  run is fast. It has a size limit, and you can delete it at any time.

# EXAMPLES

Add a program's package together with its debug package. Each line shows a binary,
and "lines" means that its debug information was found:

```
$ elf-cache add app.deb app-dbgsym.deb
5f1c09e2a47b3d68	lines	app.deb!/usr/bin/app
```

Its build ID now resolves, even after you delete the packages:

```
$ elf-sym --build-id 5f1c09e2a47b3d68 --lookup -o symbol main
main
```

Empty the cache. The added packages stay:

```
$ elf-cache clear 2>/dev/null
$ elf-cache list -o place,content,path | sort
store	binary	app.deb!/usr/bin/app
store	debug	app-dbgsym.deb!/usr/lib/debug/.build-id/5f/1c09e2a47b3d68.debug
```

Take a package out of the store:

```
$ elf-cache remove app.deb
5f1c09e2a47b3d68	binary	app.deb!/usr/bin/app
```

Index a folder ahead of time, so that the first lookup is fast:

```
$ elf-cache add -o content,path release
lines	release/app
```

# ACTIONS

*add* _PACKAGE_...
	Copy the package's binaries and its debug, dwz, .dwo and .dwp files into the
	store, and index the binaries. A package is a .deb, .rpm or .conda file, or a
	tar, cpio or zip archive. Packages can be added in any order, together or apart.

*add* _FILE_|_DIR_...
	Index a file, or every ELF file below a folder, into the cache. The files are
	not copied. Their build IDs resolve even after the files are gone, but only until
	the cache evicts them. To keep them for good, add a tar archive of them.

*list*
	Show the files in the store. Then show the cache's entries, the least recently
	used first.

*remove* _PACKAGE_|_BUILD_ID_...
	Take a package out of the store, or the files that have a build ID. Name a
	package by its file name or by its *key*. The package file need not exist any
	more.

*prune*
	Shrink the cache to its size limit. Also remove damaged entries, entries of other
	versions of elfbox, and files that killed commands left behind.

*clear*
	Empty the cache. Files that elfbox did not write are left alone.

*dir*
	Print the cache's folder.

Without operands, *add* and *remove* read them from standard input, one a line.

# OPTIONS

*--max-unpacked* _SIZE_
	Refuse a package that unpacks to more than this. The default is *64G*.

These are described in *elfbox*(1): *--debug-dir*, *--search*, *--root*, *--offline*,
*--fetch-timeout*, *--refetch*, *--json*, *--output*, *--header*, *--null*,
*--jobs*, *--verbose*, *--help*, *--version*.

# COLUMNS

*path*
	The file. In a package it is _PACKAGE_*!/*_PATH_.

*build_id*
	Its build ID.

*content*
	What an index has: *lines*; *partial*, when a dwz or .dwo file was missing;
	*symbols*, when there was no debug information; or *unusable*. For a file in the
	store, *list* and *remove* give its kind: *binary*, *debug*, *dwz*, *dwo* or *dwp*.

*place*
	*store* or *cache*.

*file*
	The path of the stored file, or of the cache entry.

*key*
	The name of the package in the store, or of the entry in the cache.

*size*
	The size of that file in bytes.

*used*
	When a cache entry was last used, or when a file was added to the store, in UTC.

*error*
	Why *add* could not add the file.

# ENVIRONMENT

*ELFBOX_STORE*
	The store's folder. The default is _$XDG_DATA_HOME/elfbox_, or
	_~/.local/share/elfbox_. The default is not used if it belongs to anyone but
	you or root.

*ELFBOX_CACHE*
	The cache's folder. The default is _$XDG_CACHE_HOME/elfbox_, or _~/.cache/elfbox_.
	It is not used if it belongs to anyone but you or root.

*ELFBOX_CACHE_SIZE*
	The most disk space that the cache may take, such as *500M* or *10G*. The default
	is *2G*. Past it, the least recently used entries are evicted until a tenth is
	free. The store has no limit.

# EXIT STATUS

0 on success. 1 when some operand could not be added or removed, or no package held
a binary or a debug file. 2 for bad usage, or a cache or store that cannot be used.

# NOTES

A file in the store is found by its build ID. A log or a profile may give only a
path. If no file is there, a stored binary with that name or soname is used, with a
warning. If the store has several builds that nothing tells apart, none is used.

A package that cannot be read to its end adds nothing. An interrupted *add* leaves
the store as it was. Adding a package again restores its files. Packages inside a
folder or inside another package are not opened.

Each page of a cache entry is checked before use, and a damaged entry is built
again. A cache that is full or read-only changes no answer.

The cache also holds unwind rules, and the demangled names of large C++ and Rust
binaries. The names may take twice the room of the index. *list* shows neither.

The commands keep a running total of the cache's size, and measure the folder at
most once a day unless that total passes the limit. If you copy files into the
cache, run *prune* to have them counted.

# SEE ALSO

*elfbox*(1), *elf-prof*(1), *elf-stack*(1), *elf-sym*(1), *elf-verify*(1), *elfbox-store*(5)
