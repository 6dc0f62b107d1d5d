elf-prof(1) "elfbox" "elfbox Manual"

# NAME

elf-prof - show where the time went in a recording by perf

# SYNOPSIS

*elf-prof* [*--top*] [*--by* _KEY_,...] [*--sort* *self*|*total*] [*-n* _N_] [_FILE_...]

*elf-prof --callers* _NAME_ | *--callees* _NAME_ [_FILE_...]

*elf-prof --html* _OUT_ | *--svg* _OUT_ | *--pprof* _OUT_ [_FILE_...]

*elf-prof --folded* | *--json* [_FILE_...]

*elf-prof --base* _BEFORE_ [_OPTION_...] [_AFTER_...]

# DESCRIPTION

*elf-prof* reads what *perf record* wrote, and tells you which functions used the
time and who called them. It unwinds and names the stacks itself, and does not run
perf. The default file is _perf.data_, and *-* is standard input. Several files are
added together.

Record a program, and list its hottest functions. The program needs no frame
pointers.

```
$ perf record -q --call-graph dwarf ./app
$ elf-prof --top
   Self    Total  Module  Function
 59.58%   59.58%  app     hash
 27.71%   68.83%  app     parse
 12.71%   31.17%  app     store

Shares are of 1707 samples of cpu-clock.
```

*Self* is the share of the samples that fell in the function itself. *Total* adds
the functions that it called. On a terminal you can leave out *--top*. In a pipe,
the default is folded stacks.

Ask where a function was called from. Each line is called by the lines that are
indented below it.

```
$ elf-prof --callers hash
  Total  Module  Function
 59.58%  app     hash
 41.12%  app       parse
 41.12%  app         main
 18.45%  app       store
 18.45%  app         main

Shares are of 1707 samples of cpu-clock.
```

Ask which lines are hot:

```
$ elf-prof --by line,function -n 3
   Self    Total  Line           Function
 41.12%   41.12%  /src/app.c:16  hash
 27.71%   27.71%  /src/app.c:23  parse
 18.45%   18.45%  /src/app.c:17  hash

Shares are of 1707 samples of cpu-clock.
5 more rows are left out; -n all shows them.
```

Compare two recordings. The rows that changed the most come first.

```
$ elf-prof --top --base before.data after.data
   Self    Total   Before   Change  Module  Function
 59.58%   59.58%   78.30%   -18.72  app     hash
 27.71%   68.83%   15.19%   +12.52  app     parse
 12.71%   31.17%    6.51%    +6.21  app     store

Shares are of 1707 samples of cpu-clock. Before is Self, of 3212 samples of cpu-clock.
```

The shares of each recording add up to 100%. So when one function gets faster, the
others' shares grow, even if they take the same time as before.

Write a flame graph and a table into one page, and open that in a browser:

```
$ elf-prof --html profile.html
```

# OPTIONS

## Questions

*--top*
	Print the table of the hottest functions.

*--by* _KEY_,...
	Print the table with a row for each *command*, *pid*, *thread*, *cpu*, *module*,
	*function*, *line* or *address*, or for each combination of them. The default
	is *module,function*. For a recording of the whole machine (*perf record -a*),
	it has *command* too.

*--sort* *self*|*total*
	Print the table in the order of this column. The default is *self*.

*-n*, *--rows* _N_
	Print this many rows, or *all*. The default is 25 for the table, 50 for a tree,
	and all for JSON.

*--callers* _NAME_, *--callees* _NAME_
	Print a tree of the calls that lead to this function, or that it makes. You may
	leave out the name's namespace if that is not ambiguous.

*--base* _FILE_
	Show what changed since this recording. It works with the table, the trees, the
	folded stacks, the page and the flame graph.

## Formats

*--html* _FILE_
	Write a page to explore the profile in. See THE PAGE.

*--svg* _FILE_
	Write a flame graph alone, which also works as a picture.

*--pprof* _FILE_
	Write a gzipped profile for pprof, or for *go build -pgo*.

*--folded*
	Print folded stacks, even to a terminal.

*--json*
	Print an object for each sample, in time order. With an option that asks for the
	table or a tree, such as *--top*, print an object for each row instead.

*--title* _TEXT_
	The title of the page or the flame graph.

One run can write all three files, and print one other format. A _FILE_ of *-* is
standard output. A recording is never overwritten: see OUTPUT FILES in *elfbox*(1).

## Choosing samples

*-i*, *--input* _FILE_
	Read this recording. It is the same as naming the file.

*--event* _NAME_
	Show this event. You may leave out modifiers such as *:u*. The default is the
	first event that has samples.

*--off-cpu*
	Show where threads waited, and for how long. See WAITING.

*-p*, *--pid* _PID_; *--thread* _TID_
	Keep only this process or thread. Give a number, a name, or a list with commas.

*--comm* _NAME_
	Keep only the threads with this name. The kernel keeps 15 bytes of a name.

*--cpu* _N_
	Keep only this processor. The recording needs *perf record -a* or
	*perf record --sample-cpu*.

*--time* _START_*,*_END_
	Keep only the samples from _START_ to _END_. They are in seconds, as the summary
	and *perf script* print them, and either may be left out. A whole number of
	eleven digits or more is in nanoseconds.

You can repeat *--pid*, *--thread*, *--comm* and *--cpu*. With *--base*, the choice
applies to both recordings.

## Weights and names

*--samples*
	Count the samples, even where their periods differ. See WEIGHTS.

*--periods*
	Add up the periods, even where they are all equal.

*--lines*
	Add *:*_LINE_ to each name, so that each line of a function is counted apart.

*--annotate*
	In folded stacks, add *\_[k]*, *\_[i]* and *\_[j]* to kernel, inlined and JIT frames.

*--full-names*
	Keep parameters and template arguments. Without this, the overloads of a function
	are counted as one.

*--vmlinux* _FILE_
	The kernel's image, for its inlined functions and source lines.

*--kallsyms* _FILE_
	The kernel's symbols: a copy of _/proc/kallsyms_ from any boot, or a System.map.

These are described in *elf-sym*(1): *--no-inlines*, *--no-demangle*,
*--short-names*, *--symbols-only*.

These are described in *elfbox*(1): *--perf-map*, *--debug-dir*, *--search*, *--root*,
*--offline*, *--fetch-timeout*, *--refetch*, *--no-cache*, *-j*, *--jobs*, *-v*,
*--verbose*, *-h*, *--help*, *--version*.

# THE PAGE

The page is one file, and needs no network. It has three views:

*Flame graph*
	Each function stands on its caller. A box's width is its share of the profile.
	Click a box to zoom.

*Inverse*
	The top row is where the samples fell. Below each function are its callers.

*Table*
	The self and total of each function. Click a heading to sort.

The inverse and the table show the part that the flame graph is zoomed to. The panel
at the bottom gives a function's shares, module, busiest line and whole name. Its
buttons show all the callers or callees of that function, or copy its name.

A search for text ignores case, and gives the share of the stacks that have a match.
Put a regular expression between slashes: */^std::/*, or */alloc|free/i* to ignore
case.

The view, the zoom and the search are in the URL. So Back works, and so does a link
that you send with the file. The keys are listed at the bottom of the page.

Stacks that were cut are striped. With *--base*, red marks a larger share than before
and blue a smaller one. To see code that no longer runs, choose *Draw the earlier
profile*.

The SVG has only the flame graph. Click to zoom, press */* to search, and press Escape
to undo both. Add *?s=*_TEXT_ to its URL to open it with a search.

# THE SUMMARY

Standard error says what was counted, and over which seconds. It also lists the other
events of the recording, and each file that was missing or refused.

If 1% of the stacks or more were cut, the summary gives the commonest causes and how
to cure each. *-v* lists them all. The usual cause is that perf copied too little of
the stack: *perf record --call-graph dwarf,32768* copies four times as much.

Some frames are marks, and not functions:

*[truncated]*
	The stack was cut, so its outer callers are unknown.

*[gap]*
	A frame may be missing here. With *perf record -g*, the kernel skips the caller
	of a function that keeps no frame pointer. That caller is restored where the call
	instruction proves it.

*[libfoo.so+0x1a20]*
	A function with no name, by where it starts in the file's unwind table. Code that
	is not in that table is *[libfoo.so]*, and code in no file is *[unknown]*.

# WEIGHTS

A sample stands for some number of events, such as cycles or page faults. That number
is its period, and perf varies it to keep a steady rate. So each sample is weighed by
its period, as in *perf report*. Where all periods are equal, the counts are numbers of
samples. The summary, the table and the graphs name the unit.

Two events are never added together, with one exception. A processor with two kinds of
core has an event for each, such as *cpu_core/cycles/* and *cpu_atom/cycles/*. Those are
shown together as *cycles*. Give the full name to see one kind.

In a group that only its leader samples, *--event* can name any member.

# WAITING

*--off-cpu* weighs each stack by the nanoseconds that its thread then spent off the
processor, asleep or preempted. Record in either of these ways:

```
perf record --off-cpu ./app
perf record -e sched:sched_switch --switch-events --call-graph dwarf ./app
```

Without access to tracepoints, *-e context-switches -c 1* serves in place of the
second event. A thread that still waits at the end is counted until the last record. A
wait that began before the recording is not seen.

# OUTPUT

## The table and the trees

An inlined function has its own row. *--no-inlines* gives its samples to the function
that it was inlined into, as *perf report* does. Two functions of one name in two
modules are two rows, and two trees.

A module is shown by its file's name, or by its path if two have one name. All
generated code is the module *[JIT]*. An address is a vaddr in its module.

A sample counts once in a total, however often the function recurs. In a tree, the calls
of _NAME_ to itself are part of the first line. A long tree keeps its heavy lines, and
those near _NAME_.

With *--base*, each share is of its own recording. *Before* and *Change* are of the
column that the rows are sorted by, and *Change* is in percentage points. Functions are
matched by name and module, wherever the files lay, and whatever a library's version. If
the program was renamed, as from _app-old_ to _app-new_, the two are matched, and the
summary says so. Both recordings must have the event. To compare *cycles* with *cycles:u*
all the same, give *--event cycles*.

## Folded stacks

This is the format that flamegraph.pl, inferno and speedscope read. Each line is a
command, its frames from the outermost on, and a count.

```
$ elf-prof --folded
app;main;parse 473
app;main;parse;hash 702
app;main;store 217
app;main;store;hash 315
```

With *--base*, a line has two counts: before, and then after. The lines are sorted by
their bytes, and every sample is in exactly one. In a name, a semicolon becomes a colon,
and a space before a last number becomes an underscore.

## JSON of the table and the trees

```
$ elf-prof --top --json -n 1
{"module":"app","function":"hash","samples":1017,"self":0.595782074,"total":0.595782074,"weight":1017,"unit":"samples"}
$ elf-prof --callers hash --json -n 2
{"functions":["hash"],"module":"app","total":0.595782074,"weight":1017,"unit":"samples"}
{"functions":["hash","parse"],"module":"app","total":0.411247803,"weight":702,"unit":"samples"}
```

A row has the keys of *--by*, each null if it is unknown. *line* comes with *source*.

*self*, *total*
	Shares, as fractions of 1. A tree has only *total*.

*samples*
	The number of samples in *self*.

*weight*, *unit*
	The amount in the column that the rows are sorted by, and what it counts.

*before*, *after*
	With *--base*: the share in each recording, by that same column.

*functions*
	In a tree: the path from _NAME_ to this line. *module* is that of the last one.

## JSON of the samples

*pid*, *thread*, *name*, *cpu*
	The process, the thread, the thread's name and the processor. Each may be null.

*event*, *time*, *period*
	The time is a number, in nanoseconds. With *--off-cpu*, the samples come in the
	order in which their waits ended.

*complete*
	True when the stack is known to be whole.

*cut*
	Null, or why the stack was cut: *copy_too_small*, *not_copied*, *no_file*,
	*no_rule*, *damaged*, *no_frame_pointer*, *max_stack*, *lbr_depth*, *no_user_part*
	or *unexplained*.

*stack*
	As in *elf-stack*(1), with the kernel's frames first. An entry's *method* is
	*recorded* where the kernel walked the frame, and *call* where a call instruction
	restored it. Its *gap* is true when a frame may be missing before it.

## pprof

The profile has counts and periods, source lines, inlined functions and build IDs. Each
thread's name is the label *comm*. An address is a vaddr, so one mapping serves all
processes. For *go build -pgo*, add *--full-names*, so that generic functions keep the
names that the compiler knows.

# WHAT IS READ

A recording may be a file, a pipe (*perf record -o -*) or the folder of
*perf record --threads*. It may be compressed, or come from another kind of machine, or
from Android's simpleperf. Its stacks may be of any form that *perf record --call-graph*
has: *dwarf*, *fp* or *lbr*.

When you press Ctrl-C on a pipe, perf ends and *elf-prof* still writes its output. A
second Ctrl-C ends it at once. A whole file that comes through a pipe, or through gzip
or the like, is first saved in *$TMPDIR*, or else in _/var/tmp_.

Each binary is checked against the build ID in the recording. If it is gone or is
another build, it is sought by that ID, in perf's _~/.debug_ too. See FINDING DEBUG
FILES in *elfbox*(1), and GENERATED CODE there for JIT compilers.

perf leaves out build IDs in a pipe and with *-z*, and often for a file in which no
sample fell. *perf record --buildid-mmap* keeps them all. Without an ID, a file is refused
if it is not the inode that was mapped, or if it is newer than the recording. A file
under *--search* or *--root* is then matched by name, and cannot be verified.

The kernel is named from the vmlinux that has its build ID. Without one, it is named
from *--kallsyms*, from _/proc/kallsyms_ if the same kernel is running, from perf's copy
of that, or from a System.map. A kernel module needs its _.ko_, or symbols from the same
boot. BPF programs are named by the recording.

# EXIT STATUS

*0*
	The recording was read to its end. Stacks may be cut, files missing, or no samples
	chosen: the summary says so.

*1*
	The recording is damaged or ends early, and what came before was shown. Or a file
	was refused as another build, or no function has the _NAME_ that you gave.

*2*
	Bad usage, or the file is not a recording, or it lacks what you asked for.

# LIMITS

Memory grows with the number of distinct stacks, and not with the samples. Copied stacks
are walked on up to 8 threads, and the output is the same for any *-j*.

A page or an SVG stays near or under 20 MB. Past some 500,000 boxes, the lightest calls of
each caller become one *[merged]* box, and the page says how much that is. Its table of
the whole profile stays exact. A search then gives a range where it cannot be exact.

At most a million records are held back to put them in time order, or 65,536 when the
recording is a folder. With
*--json*, a sample waits for its deferred call chain behind at most 8 million frames.

Hardware traces, such as Intel PT, are not read.

# SEE ALSO

*elfbox*(1), *elf-stack*(1), *elf-sym*(1), *perf-record*(1)
