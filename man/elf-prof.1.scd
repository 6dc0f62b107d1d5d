elf-prof(1) "elfbox" "elfbox Manual"

# NAME

elf-prof - turn a recording by perf into folded stacks, a flame graph or a pprof profile

# SYNOPSIS

*elf-prof* [_OPTION_...] [_FILE_ | *-*]

*elf-prof --svg* _OUT_ [_OPTION_...] [_FILE_]

*elf-prof --pprof* _OUT_ [_OPTION_...] [_FILE_]

*elf-prof --json* [_OPTION_...] [_FILE_]

# DESCRIPTION

*elf-prof* reads what *perf record* wrote, by default _perf.data_, unwinds and names
each sample, and prints folded stacks. On a terminal it prints the hottest functions
in their place. It does not run perf.

The recording may be a file, a pipe (*perf record -o -*) or a *--threads* folder, with
or without *-z*, from a machine of either byte order. Its stacks may be copied
(*--call-graph dwarf*), which needs no frame pointers, or walked by the kernel (*-g*),
at once or deferred. Copied stacks are walked as *elf-stack*(1) walks a core's. A file
that comes through a pipe, or is compressed as a whole, is first saved in *$TMPDIR*,
or else _/var/tmp_.

Standard error gets a summary: the samples, those that were lost, the shares of whole
stacks and of named frames, and each file that was missing or was refused.

## Which files are used

Each file is checked against the recording's build ID. When it is gone or is another
build, it is sought by that ID, in perf's _~/.debug_ too: see *elfbox*(1).

perf records no IDs in a pipe or with *-z*, nor always for a file in which no sample
fell, unless it is given *--buildid-mmap*. Such a file is refused when it is not the
inode that was mapped, or is newer than the recording. A file of its name under
*--search*, or at its path under *--root*, is taken on your word.

The kernel is named from the vmlinux with its build ID, with inlines and lines, or
else from a list of its symbols: *--kallsyms*, _/proc/kallsyms_ when the same kernel
is running, perf's copy, or a System.map. A module is named from its _.ko_, or from
a list of the same boot. BPF programs are named by the recording.

Code that a JIT compiler made is named as GENERATED CODE in *elfbox*(1) describes.

# OPTIONS

*--svg* _FILE_
	Write a flame graph. *-* is standard output.

*--pprof* _FILE_
	Write a gzipped pprof profile. It may be given with *--svg*.

*--json*
	Print one object a sample, in time order.

*--folded*, *--top*
	Print folded stacks, or the hottest functions, wherever the output goes.

*--title* _TEXT_
	The flame graph's title.

*--periods*
	Add up the samples' periods, not their number.

*--lines*
	Add *:*_LINE_ to each name that has one.

*--annotate*
	In folded stacks, add *\_[k]*, *\_[i]* and *\_[j]* to kernel, inlined and JIT frames.

*--full-names*
	Keep parameters and template arguments. Without it, names are as with
	*--short-names*.

*--event* _NAME_
	This event, named with or without its modifiers. The default is the first that
	has any samples. Two events are never added together.

*-p*, *--pid* _PID_; *--thread* _TID_
	Only this process, or this thread. Each may be repeated, or be a list with commas.

*--time* _START_*,*_END_
	Only the samples from _START_ to _END_, in seconds as *perf script* prints them.
	Either may be left out. A whole number of eleven digits or more is in nanoseconds.

*--vmlinux* _FILE_
	The kernel's image.

*--kallsyms* _FILE_
	The kernel's symbols: a copy of _/proc/kallsyms_ from any boot, or a System.map.

These are described in *elf-sym*(1): *--no-inlines*, *--no-demangle*,
*--short-names*, *--symbols-only*.

These are described in *elfbox*(1): *--perf-map*, *--debug-dir*, *--search*, *--root*,
*--offline*, *--fetch-timeout*, *--refetch*, *--no-cache*, *-j*, *--jobs*, *-v*,
*--verbose*, *-h*, *--help*, *--version*.

# OUTPUT

## Folded stacks

Each line is _command_*;*_outermost_*;*...*;*_innermost_ _COUNT_, as flamegraph.pl, inferno
and speedscope read them, and the lines are sorted by their bytes. Every sample is
in exactly one line. Inlined functions are frames. A frame with no name is
*[libfoo.so]*, or *[unknown]*. In a name, a semicolon becomes a colon, and a space
before a last number becomes an underscore.

A stack that stopped early has *[truncated]* after the command. Most often perf copied
too little of it: *perf record --call-graph dwarf,32768* copies four times as much. A chain of
frame pointers is whole when it reaches *main* or a thread's start.

## The flame graph

It is one SVG file, which needs nothing else. Click a box to zoom, and hover for its
name and count. *Search*, */* or Ctrl-F marks the functions that match a text or a
regular expression, and gives their share of the samples; so does *?s=*_TEXT_ after the
file's URL. Escape undoes both. User, inlined, kernel and JIT code each have a colour.

## pprof

The profile has counts and periods, mappings with build IDs, lines and inlines, and
each thread's name as the label *comm*. An address in it is a vaddr, so that one
mapping serves all processes.

## JSON

*pid*, *thread*, *name*
	The process, the thread and the thread's name, or null.

*event*, *time*, *period*
	The time is a number, in nanoseconds.

*complete*
	True when the stack is known to be whole.

*stack*
	As in *elf-stack*(1), with the kernel's frames first. The *method* is *recorded*
	where the kernel walked the frame.

# EXIT STATUS

*0* when the recording was read to its end, even if stacks were cut or files are
missing. *1* when it is damaged or ends early, after giving what came before, or when
a sampled file or the kernel was refused as another build. *2* for bad usage, or what
is no recording.

# LIMITS

Memory grows with the number of distinct stacks, and not of samples. Records are put
in order among a million at most, or 65,536 in a folder. With *--json*, samples wait
for a deferred chain, or for a sample of the first event, behind at most 8 million
frames.

Stacks in branch records (*perf record --call-graph lbr*) and hardware traces are not read. In a
group that only its leader samples, only the leader has samples.

# EXAMPLES

```
$ perf record -q --call-graph dwarf ./app
$ elf-prof --top
$ elf-prof --svg flame.svg --pprof cpu.pb.gz
$ elf-prof --lines --annotate >stacks.folded
$ perf record -q -o - --buildid-mmap --call-graph dwarf ./app | elf-prof --svg flame.svg -
$ elf-prof --json | jq -r 'select(.complete | not) | .stack[-1].path'
```

# SEE ALSO

*elfbox*(1), *elf-stack*(1), *elf-sym*(1), *perf-record*(1)
