elfbox-store(5) "elfbox" "elfbox Manual"

# NAME

elfbox-store - the folder in which elf-cache keeps added packages

# DESCRIPTION

*elf-cache add* unpacks the ELF files of a package into the store, and every elfbox
command searches it. The store may hold the only copy of those files, so its format
is versioned, and later releases of elfbox will read it. This page describes
version 1.

You can back the store up or move it with *cp -a*. The files in it are ordinary
ELF files, which a debugger can open. *elf-cache list -o file,path* shows where each
one is.

```
format
lock
packages/KEY/manifest
packages/KEY/NUMBER/NAME
index/HH/HASH.KEY.N -> ../../packages/KEY/NUMBER/NAME
```

_format_
	Holds the line "elfbox store 1". A store with any other text is neither read
	nor changed.

_packages/KEY_
	One package. _KEY_ is the hash of the package's contents.

_packages/KEY/NUMBER/NAME_
	A file, with the bytes and the base name that it had in the package. Files from
	one folder of the package share a _NUMBER_. A file is no more readable than its
	package was.

_packages/KEY/manifest_
	A list of fields, each of which ends with a NUL byte. The first is the path that
	the package was added from. Four follow for each file: _NUMBER/NAME_; its kind,
	which is *binary*, *debug*, *dwz*, *dwo* or *dwp*; its build ID, which may be
	empty; and the absolute path where it installs. A file that is listed but
	missing has been removed.

_index_
	Symbolic links that lead from a search term to the files that match it. _HASH_
	is the hash of the term, and _HH_ is its first two digits. _N_ counts the
	package's files from 1. A link is only a hint: readers check the file.

A hash is XXH3 with 64 bits and no seed, written as 16 lower-case hex digits.

# SEARCH TERMS

[[ *Term*
:[ *Leads to*
|  binary-id _ID_
:  A program, a library or a kernel module
|  debug-id _ID_
:  A debug file, a dwz file, or a binary that has its symbols
|  binary-path _PATH_
:  A binary, by where it installs, without a leading /usr
|  binary-name _NAME_
:  A binary, by its base name or its soname
|  debug-name _NAME_
:  A debug file that has no build ID
|  dwo-unit _UNIT_
:  The .dwo file that holds a split DWARF unit
|  dwp-unit _UNIT_
:  The .dwp file that holds one

_ID_ is a build ID in lower-case hex, less any zero bytes that pad it to 20 bytes.
_UNIT_ is a DWO ID, in 16 hex digits.

# CHANGES TO THE STORE

A writer holds *flock*(2) on _lock_. Readers take no lock.

A package is unpacked in _.elfbox-transit_, and its links are made. Then the data is
flushed to disk, and one *rename*(2) moves the package into _packages_. Until then its
links lead nowhere, and readers skip them. A package is removed by the opposite
rename.

A writer that finds _.elfbox-transit_ deletes the links that lead nowhere, and then
that folder. So the next *add* or *remove* cleans up after one that was killed.

# SEE ALSO

*elf-cache*(1), *elfbox*(1)
