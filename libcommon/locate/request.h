/* What is wanted of a search, and what is known of it. A request borrows all that it holds. */
#pragma once

#include "elf/elf_file.h"
#include "locate/place.h"

enum wanted {
    WANT_EXECUTABLE = 1 << 0, /* the run-time file: a program or a library */
    WANT_DEBUG_FILE = 1 << 1,
    WANT_ALT_FILE = 1 << 2, /* dwz */
    WANT_DWO = 1 << 3,
    WANT_DWP = 1 << 4,

    /* No ELF files: the caller opens their candidates. */
    WANT_VMLINUZ = 1 << 5,
    WANT_SYSTEM_MAP = 1 << 6,
    WANT_KALLSYMS = 1 << 7, /* a copy from some boot of the kernel with this build ID */
};

/* How far a search goes. */
enum reach {
    REACH_LOCAL,   /* all that is on this machine */
    REACH_NAMED,   /* only what the user named with --search, or added with its ID */
    REACH_STORE,   /* only the added packages, by name */
    REACH_SERVERS, /* this machine, and then debuginfod */
};

/* Whatever is not known is NULL. */
struct request {
    enum wanted wanted;
    enum reach reach;

    const char *build_id; /* of the binary, for a .dwp */
    const char *name;     /* a debuglink, an altlink, a .dwo file's name, or a binary's */
    const char *path;     /* where it was last seen */
    const char *compilation_directory;
    uint64_t unit_id; /* of a split unit that a .dwo or .dwp file holds */

    bool has_crc; /* the debuglink's */
    uint32_t crc;
    const struct elf_file *headers; /* its first page, out of a process's memory */

    /* The file that names it, which is never the answer, and the places where that lies. */
    const struct elf_file *referrer;
    const struct place_list *referrer_places;

    /* A kernel's debug file is its vmlinux, and a kernel module's referrer is that vmlinux. */
    const char *release;
    bool is_vmlinux;
    const char *kernel_module;                    /* its name, with _ for - */
    struct kernel_module_folders *module_folders; /* where their listings are kept */

    /* A further test, for what only the caller can read. Its error gives only a cause. */
    bool (*accepts)(void *argument, const struct elf_file *candidate, struct error *error);
    void *argument;
};
