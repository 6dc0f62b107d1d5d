elf-buildid(1) "elfbox" "elfbox Manual"

# NAME

elf-buildid - print build IDs, and find debug files

# SYNOPSIS

*elf-buildid* _FILE_...

*elf-buildid -r* _DIR_...

*elf-buildid* *-p* _PID_ | *--maps* _FILE_ | *--core* _FILE_

*elf-buildid --kernel*

*elf-buildid --find-debug* _FILE_|_ID_...

# DESCRIPTION

*elf-buildid* prints the GNU build ID and the path of each ELF file. The file
may be of any class, byte order and machine, may be compressed, and needs no
section headers. A file that has neither a GNU nor a Go build ID is an error.

# OPTIONS

*-r*, *--recursive*
	Read every ELF file below each directory. Other files are passed over, links
	are not followed, and a file without an ID is no error.

*-p*, *--pid* _PID_
	Every object that a running process has loaded, with the vDSO. A file that was
	deleted or replaced since gives the ID of the one that is mapped.

*--maps* _FILE_
	The same for a saved _/proc/PID/maps_. It holds no IDs, so these are those of
	the files that are at its paths now.

*--core* _FILE_
	The same for a core dump. The IDs are the dumped ones, and the files need not
	be there.

*--kernel*
	The running kernel and each loaded module, or those under *--root*. Their
	paths are _[kernel]_ and the module's name in brackets.

*--find-debug*
	Print the path of each input's debug file, after checking that it belongs, and
	fetch it if need be. An input is a file if there is one of that name, and else
	a build ID. A file that has its own DWARF is its own debug file.

These are described in *elfbox*(1): *--debug-dir*, *--search*, *--root*, *--offline*,
*--fetch-timeout*, *--refetch*, *--no-cache*, *--json*, *--output*, *--header*,
*--null*, *--jobs*, *--verbose*, *--help*, *--version*.

# COLUMNS

*build_id*, *path*
	The GNU build ID in lower-case hex, and the file. Text has these by default.

*go_build_id*
	The ID that Go's linker writes.

*debuglink*, *altlink*
	The names of the debug file and of the dwz file.

*package*
	The JSON object in _.note.package_.

*debug_path*
	With *--find-debug*: the debug file. Text then has only this.

*error*
	Why there is no answer.

# EXIT STATUS

0 when all was answered, 1 when some input was not, and 2 for bad usage or a
process, core or kernel that cannot be read.

# EXAMPLES

One file's ID alone, and all that is known of a tree:

```
$ elf-buildid -o build_id ./app
$ elf-buildid -r --json ./release
```

What this shell has loaded, and what a crashed program had:

```
$ elf-buildid -p $$
$ elf-buildid --core core
```

Where a program's debug information is:

```
$ elf-buildid --find-debug ./app
```

# SEE ALSO

*elfbox*(1), *elf-base*(1), *elf-sym*(1), *kaddr*(1)
