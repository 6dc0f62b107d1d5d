libelfbox(3) "elfbox" "elfbox Manual"

# NAME

libelfbox - symbolize addresses and unwind stacks from a program

# SYNOPSIS

*#include <elfbox.h>*

*cc* _program.c_ *$(pkg-config --cflags --libs elfbox)*

# DESCRIPTION

libelfbox is for profilers, tracers and crash reporters. It turns addresses into
functions, inlined calls and source lines, and turns registers into a stack. It is
the engine of the elfbox commands. It finds debug files as they do, and shares their
cache and their added packages.

This page is an introduction. The header, _elfbox.h_, describes every call.

# EXAMPLES

This program, _where.c_, asks where its own function is called from:

```
#include <elfbox.h>
#include <stdio.h>
#include <unistd.h>

static void print_caller(struct elfbox_space *self)
{
    uint64_t address = (uintptr_t)__builtin_return_address(0);
    struct elfbox_result *result;

    if (elfbox_space_symbolize(self, &address, 1,
                               ELFBOX_RETURN_ADDRESSES, &result))
        return;

    const struct elfbox_answer *answer = elfbox_result_get(result, 0);

    if (answer->status == ELFBOX_OK)
        printf("%s, line %u\\n", answer->frame->function,
               answer->frame->line);
    else
        puts(answer->reason);
    elfbox_result_free(result);
}

int main(void)
{
    struct elfbox_context *context;
    struct elfbox_space *self;

    if (elfbox_context_new(NULL, &context) == ELFBOX_OK &&
        elfbox_space_open_pid(context, getpid(), NULL, &self) == ELFBOX_OK)
        print_caller(self);
    else
        puts(elfbox_context_error(context));
    elfbox_context_free(context);
}
```

```
$ cc -g where.c $(pkg-config --cflags --libs elfbox) -o where
$ ./where
main, line 31
```

The source has more, in _docs/examples_: a symbolizer in C and in Python, a
backtrace of a core, and a sampling profiler.

# CALLS

A *context* has the options, and keeps files open between calls. A *module* is one
ELF file. A *space* is an address space. A *result* is a list of answers, which you
free with one call.

[[ *To*
:[ *Call*
|  Start and end
:  elfbox_context_new, elfbox_context_free
|  Open a file or a build ID
:  elfbox_module_open, elfbox_module_open_id
|  Name vaddrs or file offsets
:  elfbox_module_symbolize
|  Find a function, a line or a probe
:  elfbox_module_find
|  Open a process, core or kernel
:  elfbox_space_open_pid, elfbox_space_open_core, elfbox_space_open_kernel
|  Supply mappings yourself
:  elfbox_space_new, elfbox_space_map, elfbox_space_unmap
|  Name run-time addresses
:  elfbox_space_symbolize
|  Get build IDs and offsets only
:  the same, with ELFBOX_NO_NAMES
|  Go back to an address
:  elfbox_space_address_of
|  Read memory
:  elfbox_space_read
|  Get a thread's stack
:  elfbox_space_threads, elfbox_unwind_thread
|  Unwind your own sample
:  elfbox_unwind
|  Demangle a name
:  elfbox_demangle
|  See new files and mappings
:  elfbox_context_refresh
|  Stop a long call
:  elfbox_context_cancel

# ERRORS

A call that fails returns the kind of error, such as *ELFBOX_NOT_FOUND*, and
*elfbox_context_error*() gives the text. A null argument or a damaged file is an
error, and not a crash.

An address without a name is not an error. Its answer has a *status* and a *reason*,
and whatever else is known, such as the build ID and the offset. A stack that ends
early is not an error either: ask *elfbox_result_status*().

If memory runs out, the library calls *abort*(3).

# THREADS AND SIGNALS

Use any number of contexts, on any threads. Each context serves one thread at a
time. A thread with a 128 KiB stack is enough: the library then works on a stack of
its own, which costs three system calls for each call.

The library prints nothing. It changes no limit, locale, environment variable or
signal handler, and its descriptors close on exec. Only these options make it start
anything:

*threads*
	Indexes large files on several threads.

*ELFBOX_CONTEXT_FETCH*
	Reads *DEBUGINFOD_URLS*, and starts a helper process to download. The helper is
	_libelfbox0/fetch_, in the library's folder.

*ELFBOX_SPACE_MAY_STOP*
	Stops a thread of another process by *ptrace*(2), from a thread of its own.

The library maps the files that it reads. If one is truncated meanwhile, your
process gets SIGBUS. Call *elfbox_guard_mapped_files*() once to get an error instead.

The calls are not async-signal-safe. In a signal handler, save the registers and
copy the stack. Unwind them later, or in another process.

# ENVIRONMENT

*ELFBOX_CACHE*, *ELFBOX_CACHE_SIZE* and *ELFBOX_STORE* are read as *elf-cache*(1)
describes. The cache is not used by a process that has a limit on file size, since a
write could then raise SIGXFSZ.

# VERSIONS

The soname is _libelfbox.so.0_. A program that is built against it works with every
later release that has this soname. Calls may be added, and structs may grow at
their end.

For a static link, use *pkg-config --static* and _libelfbox.a_. It defines no global
name but those in the header.

# SEE ALSO

*elfbox*(1), *elf-cache*(1), *elf-stack*(1), *elf-sym*(1)
