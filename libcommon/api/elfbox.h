/*
 * libelfbox turns addresses into functions and source lines, and registers into stacks. It is the
 * engine of the elfbox commands, and shares their cache. Build with `pkg-config --cflags --libs
 * elfbox`. This header is the reference; libelfbox(3) is an introduction.
 *
 * There are three kinds of handle:
 *
 *   - A context has the options, and keeps files open between calls.
 *   - A module is one ELF file, with its debug information.
 *   - A space is an address space: a process, a core, a kernel, or mappings that you supply.
 *
 * An ADDRESS is a run-time address, a VADDR is a link-time address, and an OFFSET is a position in
 * the file.
 *
 * Errors. A call that can fail returns ELFBOX_OK or the kind of error, and elfbox_context_error()
 * has the text. After a failure, the handle or result that it should have made is NULL. An address
 * that has no name is not an error: its answer says why. If memory runs out, the library aborts.
 *
 * Threads. Contexts share nothing, so use any number of them at once. One context, with its modules
 * and spaces, serves one thread at a time. A result belongs to no context.
 *
 * Your process. The library prints nothing, and changes no limit, locale, environment variable or
 * signal handler. Its descriptors close on exec. It starts a thread or a process only under an
 * option that says so. A call needs 32 KiB of your stack. If your thread has less than 7 MiB to
 * spare, the work and your callbacks run on a stack that the context owns. No call is
 * async-signal-safe, except elfbox_context_cancel().
 *
 * Compatibility. Structs grow only at their end. In one that you fill in, set `size` to its sizeof,
 * and zero what you do not use. The library copies what it needs. Structs that it fills in are
 * reached only by pointer. Later versions may add kinds of status.
 */
#ifndef ELFBOX_H
#define ELFBOX_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#pragma GCC visibility push(default)

struct elfbox_context;
struct elfbox_module;
struct elfbox_space;
struct elfbox_result;

enum elfbox_status {
    ELFBOX_OK = 0,
    ELFBOX_BAD_ARGUMENT = 1, /* a null pointer, an unknown flag, or a call from a callback */
    ELFBOX_BAD_DATA = 2,     /* a file is damaged, or is not of the kind that was asked for */
    ELFBOX_NOT_FOUND = 3,    /* no such file, process, thread or name */
    ELFBOX_DENIED = 4,       /* no permission */
    ELFBOX_MISMATCH = 5,     /* a file was found, but it is not the build that ran */
    ELFBOX_UNSUPPORTED = 6,  /* a sound input that this version cannot read */
    ELFBOX_LIMIT = 7,        /* past one of the limits in elfbox(1) */
    ELFBOX_CANCELLED = 8,
    ELFBOX_SYSTEM = 9,     /* a system call failed in some other way */
    ELFBOX_UNMAPPED = 10,  /* the address is in no file, or its memory cannot be read */
    ELFBOX_NO_SYMBOL = 11, /* the file is known, but nothing in it names the address */
    ELFBOX_INCOMPLETE = 12 /* a stack could not be followed to its start, or lacks a frame */
};

/* Such as "0.3.0". */
const char *elfbox_version(void);

/* A short fixed text, such as "not found". Never NULL. */
const char *elfbox_status_name(enum elfbox_status status);

/*
 * The library maps the files that it reads. If another process truncates one meanwhile, as `cp`
 * over it does, your process gets SIGBUS. This call installs a handler that turns that into an
 * error. Any other SIGBUS goes to the handler that was there before. Call it before opening
 * anything. Calling it again does nothing.
 */
void elfbox_guard_mapped_files(void);

/* Contexts */

/* Fetch missing files from the servers in DEBUGINFOD_URLS. That starts a helper process, and waits
 * for it by its PID. */
#define ELFBOX_CONTEXT_FETCH 0x1u
#define ELFBOX_CONTEXT_NO_CACHE 0x2u     /* neither read nor write the index cache */
#define ELFBOX_CONTEXT_SYMBOLS_ONLY 0x4u /* read no DWARF, and give no lines */
#define ELFBOX_CONTEXT_VERBOSE 0x8u      /* also tell `on_message` where each file was sought */

enum elfbox_message_level { ELFBOX_MESSAGE_NOTE = 0, ELFBOX_MESSAGE_WARNING = 1 };

struct elfbox_context_options {
    size_t size;
    unsigned flags; /* ELFBOX_CONTEXT_... */

    /* Above 1, indexing uses this many threads, and may go on in the background between calls. */
    unsigned threads;

    /* How many modules stay open for reuse; the default is 4096. One that a handle or a space still
     * uses is never closed. */
    unsigned max_modules;

    unsigned fetch_timeout; /* seconds to wait for a silent server; the default is 8 */

    /* The default is the commands' cache: see elf-cache(1). */
    const char *cache_directory;

    /* Read /proc, binaries and debug files under this folder, such as a container's tree. */
    const char *root;

    /* Lists that end with NULL. A debug directory is laid out as /usr/lib/debug is. A search path
     * is a file, or a folder with binaries and debug files anywhere below it. */
    const char *const *debug_directories;
    const char *const *search_paths;

    /* Gets warnings, such as "its debug file is of another build". With `threads`, any thread may
     * call it, but only one at a time. */
    void (*on_message)(void *argument, enum elfbox_message_level level, const char *text);
    void *message_argument;
};

/* `options` may be NULL. */
enum elfbox_status elfbox_context_new(const struct elfbox_context_options *options,
                                      struct elfbox_context **context);

/* Also frees the modules and spaces that are still open. NULL is allowed. */
void elfbox_context_free(struct elfbox_context *context);

/* Why the last call that failed did so. It lasts until the next call. Never NULL. */
const char *elfbox_context_error(const struct elfbox_context *context);

/* Says that time has passed. Files that were missing or have changed are then sought again, and a
 * process's mappings are read again. A build ID is sought at most every two seconds. An open module
 * stays as it is. */
void elfbox_context_refresh(struct elfbox_context *context);

/*
 * Makes the running call, or else the next one, fail with ELFBOX_CANCELLED. Indexing, downloads,
 * batches and unwinding stop early. The context stays usable. Any thread or signal handler may call
 * this.
 */
void elfbox_context_cancel(struct elfbox_context *context);

/* Results */

/* For the calls that make a result. */
#define ELFBOX_NO_NAMES 0x1u         /* only translate: give path, build ID, vaddr and offset */
#define ELFBOX_MANGLED 0x2u          /* do not demangle */
#define ELFBOX_SHORT_NAMES 0x4u      /* drop parameters and template arguments */
#define ELFBOX_RETURN_ADDRESSES 0x8u /* each number follows a call: name that call */
#define ELFBOX_STACK 0x10u           /* the same, but the first number is exact */
#define ELFBOX_OFFSETS 0x20u         /* a module's numbers are file offsets, not vaddrs */

/* A number that is not known. */
#define ELFBOX_UNKNOWN (~(uint64_t)0)

/*
 * One function at an address. Strings come from the files that were read, so they need not be
 * UTF-8, and may hold control characters.
 */
struct elfbox_frame {
    const char *function;  /* or NULL */
    const char *source;    /* or NULL */
    uint32_t line, column; /* or 0 */

    /* The function that this one was inlined into, with the place of the call; or NULL. */
    const struct elfbox_frame *inlined_into;
};

#define ELFBOX_ANSWER_RETURN_ADDRESS 0x1u /* it was named as the byte before it */
#define ELFBOX_ANSWER_AFTER_GAP 0x2u      /* in a stack, a frame may be missing before this one */

/* What is known of one address. Even without a name it may have a path, a build ID and an offset.
 */
struct elfbox_answer {
    enum elfbox_status status; /* ELFBOX_OK, or why there is no name */
    unsigned flags;            /* ELFBOX_ANSWER_... */
    const char *reason;        /* the same in words; NULL with ELFBOX_OK */

    /* Each may be ELFBOX_UNKNOWN. In a kernel module or an object file, a vaddr counts from the
     * start of its section. */
    uint64_t address, vaddr, offset;

    const char *path;     /* or NULL */
    const char *build_id; /* in lower-case hex; or NULL */
    const char *symbol;   /* from the symbol table; or NULL */
    uint64_t symbol_offset;

    /* The innermost function. With ELFBOX_OK there is one, except under ELFBOX_NO_NAMES. */
    const struct elfbox_frame *frame;
};

/* These take NULL as an empty result. What they return lasts until the result is freed. */
size_t elfbox_result_count(const struct elfbox_result *result);

/* NULL past the last. */
const struct elfbox_answer *elfbox_result_get(const struct elfbox_result *result, size_t index);

/*
 * ELFBOX_OK, or why the list is short: ELFBOX_INCOMPLETE for a stack, and ELFBOX_NOT_FOUND for a
 * name with no sites. If `reason` is not NULL, it gets the text, or NULL.
 */
enum elfbox_status elfbox_result_status(const struct elfbox_result *result, const char **reason);

void elfbox_result_free(struct elfbox_result *result);

/* Modules */

/* Opens an ELF file, and finds its debug information as elfbox(1) describes. */
enum elfbox_status elfbox_module_open(struct elfbox_context *context, const char *path,
                                      struct elfbox_module **module);

/* Finds the binary with this build ID, which is in hex. If you will ask by offset, pass
 * ELFBOX_OFFSETS: a debug file alone is then not enough. */
enum elfbox_status elfbox_module_open_id(struct elfbox_context *context, const char *build_id,
                                         unsigned flags, struct elfbox_module **module);

/* NULL is allowed. */
void elfbox_module_free(struct elfbox_module *module);

/* These last as long as the module. The build ID may be NULL. */
const char *elfbox_module_path(const struct elfbox_module *module);
const char *elfbox_module_build_id(const struct elfbox_module *module);

/* Gives one answer for each vaddr, in the same order. A batch is faster than a call for each. */
enum elfbox_status elfbox_module_symbolize(struct elfbox_module *module, const uint64_t *vaddrs,
                                           size_t count, unsigned flags,
                                           struct elfbox_result **result);

/*
 * Gives every site of a name, by vaddr: each entry and inlined copy of "FUNCTION", each start of
 * "FILE:LINE", or each probe "usdt:PROVIDER:NAME". See --sites in elf-sym(1).
 */
enum elfbox_status elfbox_module_find(struct elfbox_module *module, const char *name,
                                      unsigned flags, struct elfbox_result **result);

/* Spaces */

/* Let elfbox_unwind_thread() stop a thread of the process, briefly. It does that by ptrace, from a
 * thread that it starts. Your process gets SIGCHLD, and must not wait for "any child" meanwhile. */
#define ELFBOX_SPACE_MAY_STOP 0x1u

struct elfbox_space_options {
    size_t size;
    unsigned flags; /* ELFBOX_SPACE_... */

    /* The program of a process or a core, or a kernel's vmlinux, if it would not be found. */
    const char *executable;

    /* Names for JIT code, in place of /tmp/perf-PID.map. */
    const char *perf_map;

    /* For elfbox_space_new(): reads the target's memory. It returns 0 when it has read all. */
    int (*read)(void *argument, uint64_t address, void *bytes, size_t size);
    void *read_argument;
};

/* In these four, `options` may be NULL. */

/* A running process, which may be your own. The space follows the libraries that it loads. */
enum elfbox_status elfbox_space_open_pid(struct elfbox_context *context, uint32_t pid,
                                         const struct elfbox_space_options *options,
                                         struct elfbox_space **space);

/* A process's core, which may be compressed. A kernel's crash dump is taken too. */
enum elfbox_status elfbox_space_open_core(struct elfbox_context *context, const char *path,
                                          const struct elfbox_space_options *options,
                                          struct elfbox_space **space);

/* A kernel's crash dump or, if `dump` is NULL, the running kernel. */
enum elfbox_status elfbox_space_open_kernel(struct elfbox_context *context, const char *dump,
                                            const struct elfbox_space_options *options,
                                            struct elfbox_space **space);

/* An empty space, for elfbox_space_map() to fill. */
enum elfbox_status elfbox_space_new(struct elfbox_context *context,
                                    const struct elfbox_space_options *options,
                                    struct elfbox_space **space);

/* NULL is allowed. */
void elfbox_space_free(struct elfbox_space *space);

/* A line of /proc/PID/maps, or a PERF_RECORD_MMAP2. */
struct elfbox_mapping {
    size_t size;
    uint64_t start, end, offset;
    const char *path;     /* NULL for anonymous memory */
    const char *build_id; /* in hex, or NULL. With it, the right file is found wherever it is. */
    uint64_t device;      /* as makedev() gives it, or 0 */
    uint64_t inode;       /* or 0. Without a build ID, a file with another inode is refused. */
    int protection;       /* PROT_READ and so on, or 0 when it is not known */
};

/* These change a space from elfbox_space_new(), as mmap() and munmap() would. */
enum elfbox_status elfbox_space_map(struct elfbox_space *space,
                                    const struct elfbox_mapping *mapping);
enum elfbox_status elfbox_space_unmap(struct elfbox_space *space, uint64_t start, uint64_t end);

/* Gives one answer for each address, in the same order. */
enum elfbox_status elfbox_space_symbolize(struct elfbox_space *space, const uint64_t *addresses,
                                          size_t count, unsigned flags,
                                          struct elfbox_result **result);

/* The way back: where this offset of the file with this build ID lies. If it lies at several
 * addresses, that of its code is preferred, and then the lowest. */
enum elfbox_status elfbox_space_address_of(struct elfbox_space *space, const char *build_id,
                                           uint64_t offset, uint64_t *address);

/* Reads all of it, or fails with ELFBOX_UNMAPPED. */
enum elfbox_status elfbox_space_read(struct elfbox_space *space, uint64_t address, void *bytes,
                                     size_t size);

/* Threads and stacks */

struct elfbox_thread {
    uint32_t id;
    int signal;       /* the one that killed it, or 0 */
    const char *name; /* or NULL */
};

/*
 * Lists the threads of a process, a core or a kernel dump. The one that crashed comes first. The
 * list ends with NULL, and lasts until the next such call on this space. Nothing is stopped.
 */
enum elfbox_status elfbox_space_threads(struct elfbox_space *space,
                                        const struct elfbox_thread *const **threads, size_t *count);

/*
 * Takes a thread from that list, and gives one answer for each frame of its stack, the innermost
 * first. A frame is never guessed: elfbox_result_status() says whether the stack is whole, and if
 * not, why.
 */
enum elfbox_status elfbox_unwind_thread(struct elfbox_space *space,
                                        const struct elfbox_thread *thread, unsigned flags,
                                        struct elfbox_result **result);

struct elfbox_register {
    uint64_t number; /* DWARF's, for the target's architecture */
    uint64_t value;
};

/* A thread's state, as you captured it. Give the registers in one of the two forms. */
struct elfbox_sample {
    size_t size;

    /* The stack pointer is needed, and the frame pointer and the link register often are. */
    uint64_t pc;
    const struct elfbox_register *registers;
    size_t register_count;

    /* From perf_event_open(): sample_regs_user, and the values that PERF_SAMPLE_REGS_USER gave. */
    uint64_t perf_mask;
    const uint64_t *perf_registers;

    /*
     * A copy of the stack, from `stack_address` or, if that is 0, from the stack pointer. Without a
     * copy, the stack is read from the space. With one, a running process's stack is not read,
     * since it has moved on.
     */
    const void *stack;
    size_t stack_size;
    uint64_t stack_address;
};

/* As elfbox_unwind_thread(), but from your sample. */
enum elfbox_status elfbox_unwind(struct elfbox_space *space, const struct elfbox_sample *sample,
                                 unsigned flags, struct elfbox_result **result);

/* Names */

/*
 * Demangles a C++, Rust or D name. Any other comes back as it is. The only flag is
 * ELFBOX_SHORT_NAMES. The text lasts until the next call of this function on this context.
 */
enum elfbox_status elfbox_demangle(struct elfbox_context *context, const char *name, unsigned flags,
                                   const char **demangled);

#pragma GCC visibility pop

#ifdef __cplusplus
}
#endif

#endif
