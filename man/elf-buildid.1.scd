elf-buildid(1) "elfbox" "elfbox Manual"

# NAME

elf-buildid - print build IDs, and find the files that belong to them

# SYNOPSIS

*elf-buildid* _FILE_...

*elf-buildid -r* _DIR_...

*elf-buildid* *-p* _PID_ | *--maps* _FILE_ | *--core* _FILE_

*elf-buildid --kernel*

*elf-buildid* *--find-debug* | *--find-executable* _FILE_|_ID_...

*elf-buildid --find-source* _FILE_|_ID_ _PATH_...

# DESCRIPTION

A build ID is a hash that the linker puts into a binary. The binary's debug file has
the same ID, and a core dump records it. *elf-buildid* prints these IDs, and finds
the files that match one.

Print the ID of a file:

```
$ elf-buildid ./app
56e30fc40d5e0b6ebfc161b7553383adf0e9c2e2  ./app
```

List everything that a crashed program had loaded:

```
$ elf-buildid --core core
56e30fc40d5e0b6ebfc161b7553383adf0e9c2e2  /src/app
...
93ac61ec5a8eb1396f9fbd350e3169a558528a40  .../libc.so.6
...
```

Find the debug file of a stripped program. It is checked against the build ID, and
is downloaded if *DEBUGINFOD_URLS* is set and no local file has that ID.

```
$ elf-buildid --find-debug --search ./symbols ./app-stripped
./symbols/app.debug
```

The output of one run can be piped into the next. Use *-z* to pass paths safely to
*xargs*(1). This copies the binaries that a core needs:

```
$ mkdir bundle
$ elf-buildid --core core | grep -vF '[vdso]' |
    elf-buildid --find-executable -z | xargs -0 cp -t bundle
$ ls bundle
app
...
libc.so.6
...
```

# OPTIONS

*-r*, *--recursive*
	Read every ELF file below each directory. Other files are skipped, and symbolic
	links are not followed.

*-p*, *--pid* _PID_
	List the objects of a running process, chosen by PID or name. If a file was
	deleted or replaced, you get the ID of the one that is mapped.

*--maps* _FILE_
	List the objects in a saved _/proc/PID/maps_. That holds no IDs, so you get
	those of the files that are at its paths now.

*--core* _FILE_
	List the objects in a core dump. The IDs come from the core, so the files need
	not be there. For a kernel's crash dump, list the kernel and its modules.

*--kernel*
	List the running kernel and its loaded modules, or those under *--root*. Their
	paths are _[kernel]_ and each module's name in brackets.

*--find-debug*
	Print the path of each input's debug file. A file that has its own DWARF is its
	own debug file.

*--find-executable*
	Print the path of the program or library that has each input's build ID.

*--find-source*
	Print where each source _PATH_ of one build can be read. Give the path as
	*elf-sym*(1) prints it.

*-e*, *--exe* _FILE_
	The same as giving _FILE_ as an operand.

*-z*, *--zero*
	End each record with NUL, not a newline, and print paths without escapes.

These are described in *elfbox*(1): *--debug-dir*, *--search*, *--root*, *--offline*,
*--fetch-timeout*, *--refetch*, *--no-cache*, *--json*, *--output*, *--header*,
*--null*, *--jobs*, *--verbose*, *--help*, *--version*.

# COLUMNS

*build_id*, *path*
	The GNU build ID in lower-case hex, and the file. These are the default.

*go_build_id*
	The ID that Go's linker writes.

*debuglink*, *altlink*
	The names of the debug file and of the dwz file, as the binary records them.

*package*
	The JSON object in _.note.package_.

*debug_path*, *executable_path*, *source_path*
	What *--find-debug*, *--find-executable* or *--find-source* found. It is then
	the only default column.

*error*
	Why there is no answer.

# EXIT STATUS

0 when every input was answered, and 1 when some input was not. 2 for bad usage, or
for a process, core or kernel that cannot be read.

# NOTES

A file may be for any machine, may be compressed, and needs no section headers. A
file with neither a GNU nor a Go build ID is an error, except under *-r*.

With *--find-debug* or *--find-executable*, an input is a file if one has that name.
Otherwise it is a build ID. A line of *elf-buildid*'s own output has both, and
then the ID decides. *elfbox*(1) lists
the places that are searched.

Source files have no build ID. So *--find-source* asks debuginfod first, which files
them by the build's ID. Otherwise it uses the file at _PATH_, under *--root*. That
file must be named in the build's line tables, and must be no newer than the file
that holds them. Its contents cannot be verified.

# SEE ALSO

*elfbox*(1), *elf-base*(1), *elf-sym*(1), *kaddr*(1), *debuginfod-find*(1)
