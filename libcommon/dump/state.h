/* What a dump is made of. For the files of this folder alone. */
#pragma once

#include "dump/dump.h"
#include "dump/memory.h"
#include "kernel/offsets.h"
#include "kernel/state.h"

struct address_range {
    uint64_t start, limit;
};

static inline bool range_holds(struct address_range range, uint64_t address)
{
    return address >= range.start && address < range.limit;
}

/* Where the two arrays of ORC entries lie. */
struct orc_table {
    uint64_t addresses, entries, count;
};

struct dump_module {
    uint64_t address; /* of its struct module */
    char name[64];
    struct address_range code, init_code;
    struct orc_table orc;
    size_t loaded; /* its position in the kernel's list */
};

/* A BPF program or trampoline, or one of ftrace's trampolines. */
struct generated_code {
    struct address_range range;
    char *name;
    uint64_t copy_of; /* ftrace: the code in the image that it was copied from; otherwise 0 */
};

struct dump;

/* What needs libdw, which elf-buildid does without so as to start sooner. */
struct debug_readers {
    typeof(kernel_types_open) *open_types;
    void (*add_indexed_symbols)(struct dump *dump);
};

extern const struct debug_readers dump_debug_readers;

struct dump {
    char *path, *release, *build_id;
    struct dump_memory memory;
    struct kernel *kernel; /* which owns the dump */
    uint64_t slide, stext;

    /* The symbols of the kernel itself, at this boot's addresses. */
    struct kallsyms kallsyms, vmlinux_symbols;
    struct attempt kallsyms_attempt, vmlinux_attempt;

    struct type_source *types; /* the dump's own BTF, or else the vmlinux's types */
    struct attempt types_attempt;
    const struct debug_readers *readers; /* or NULL */

    struct {
        struct dump_module *items;
        size_t count, capacity;
    } modules;
    struct attempt modules_attempt;

    struct {
        struct generated_code *items; /* by address */
        size_t count, capacity;
    } generated;
    bool has_read_generated;

    struct dump_report report;
};

struct dump *dump_of_kernel(const struct kernel *kernel);

/* Symbols and types: symbols.c */

/* The dump's kallsyms, or failing that, the vmlinux's symbols. NULL when there are neither. */
struct kallsyms *dump_symbols(struct dump *dump, struct error *error);

/* Its address. A variable may be only in the vmlinux, which this then looks for. */
bool dump_symbol(struct dump *dump, const char *name, uint64_t *address, struct error *error);

/* The same, for what a kernel may well lack: 0 for none. It starts no search for the vmlinux. */
uint64_t dump_optional_symbol(struct dump *dump, const char *name);

bool dump_read_btf(struct dump *dump, struct buffer *bytes, struct error *error);

/* The offset of a member, such as "task_struct.pid", or NO_MEMBER. */
#define NO_MEMBER UINT64_MAX
uint64_t dump_offset(struct dump *dump, const char *path);

/* True for a bit-field too. */
bool dump_has_member(struct dump *dump, const char *path);

/* The same for a member that must be there. `error` keeps the first failure, and starts empty. */
uint64_t dump_required_offset(struct dump *dump, const char *path, struct error *error);

/* Reads a member of up to 8 bytes. One that is absent or cannot be read gives 0. */
uint64_t dump_member(struct dump *dump, uint64_t base, uint64_t offset, size_t size);

/* Lists: list.c */

struct address_list {
    uint64_t *items;
    size_t count, capacity;
};

/*
 * Appends the nodes of a circular list_head list. Where a link is broken, it goes round the other
 * way for the rest, and returns false.
 */
bool dump_read_list(struct dump *dump, uint64_t head, struct address_list *nodes);

/* Code outside the image: modules.c */

/* Fills in `modules`, and the kernel's list of them. */
bool dump_read_modules(struct dump *dump, struct error *error);
const struct dump_module *dump_module_at(struct dump *dump, uint64_t address);
const struct generated_code *dump_generated_code_at(struct dump *dump, uint64_t address);

/* Adds the symbols of the modules and of generated code. */
void dump_add_module_symbols(struct dump *dump, struct kallsyms *table);
