/* The members of the kernel's structs that a dump's reader needs, at offsets of their own. */
#pragma once

typedef unsigned long word;

struct list_head {
    struct list_head *next, *prev;
};

#ifdef ARM64
struct pt_regs {
    word regs[31], sp, pc, pstate, orig_x0;
#ifdef NEW
    struct {
        word fp, lr, type;
    } stackframe;
#else
    word stackframe[2];
#endif
};
#else
struct pt_regs {
    word r15, r14, r13, r12, bp, bx, scratch[10], ip, cs, flags, sp, ss;
};
#endif

struct inactive_task_frame {
    word r15, r14, r13, r12, bx, bp, ret_addr;
};

struct orc_entry {
    short sp_offset, bp_offset;
    unsigned sp_reg : 4, bp_reg : 4;
#if ORC == 414
    unsigned type : 2, end : 1;
#elif ORC == 603
    unsigned type : 2, signal : 1, end : 1;
#else
    unsigned type : 3, signal : 1;
#endif
};

struct signal_struct {
    int count;
    struct list_head thread_head;
};

struct task_struct {
    struct {
        unsigned flags, cpu;
    } thread_info;
    unsigned __state;
    void *stack;
    struct list_head tasks;
    int exit_state, pid;
    struct list_head thread_node;
    char comm[16];
    struct signal_struct *signal;
    struct {
        word sp;
        struct {
            word x19, x20, x21, x22, x23, x24, x25, x26, x27, x28, fp, sp, pc;
        } cpu_context;
    } thread;
};

struct rq {
    int nr_running;
    struct task_struct *curr, *idle;
};

struct bin_attribute {
    word size;
    const void *private;
};

struct module_notes_attrs {
#ifdef NEW
    struct {
        struct bin_attribute **bin_attrs;
    } grp;
#else
    unsigned notes;
#endif
    struct bin_attribute attrs[2];
};

struct elf_symbol {
    unsigned name;
    unsigned char info, other;
    unsigned short section;
    word value, size;
};

struct mod_kallsyms {
    struct elf_symbol *symtab;
    unsigned num_symtab;
    const char *strtab;
};

struct module {
    int state;
    struct list_head list;
    char name[56];
#ifdef NEW
    struct {
        void *base;
        unsigned size;
    } mem[7];
#else
    struct {
        void *base;
        unsigned text_size;
    } core_layout, init_layout;
#endif
    struct {
        unsigned num_orcs;
        void *orc_unwind_ip, *orc_unwind;
    } arch;
    struct mod_kallsyms *kallsyms;
    struct module_notes_attrs *notes_attrs;
};

struct bpf_ksym {
    word start, end;
    char name[64];
    struct list_head lnode;
};

/* So that each has BTF and DWARF. */
struct every_type {
    struct pt_regs regs;
    struct inactive_task_frame frame;
    struct orc_entry entry;
    struct signal_struct signal;
    struct task_struct task;
    struct rq queue;
    struct module_notes_attrs notes;
    struct mod_kallsyms symbols;
    struct module module;
    struct bpf_ksym program;
};
