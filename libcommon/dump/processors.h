/* The registers that each processor had when the dump was taken. */
#pragma once

#include "dump/state.h"

struct processor {
    uint32_t number;
    bool has_number, is_online;
    uint64_t per_cpu_offset;

    bool has_registers, is_in_user_mode;
    struct registers registers;
    uint32_t note_pid;
};

struct processor_list {
    struct processor *items;
    size_t count, capacity;
};

/* One for each NT_PRSTATUS note. This needs no symbols. */
void dump_read_saved_processors(struct dump *dump, struct processor_list *processors);

/* One for each that the kernel knew of. */
void dump_read_processors(struct dump *dump, struct processor_list *processors);

/* The registers at the start of a struct pt_regs, which is laid out as NT_PRSTATUS's are. */
#define PT_REGS_SIZE(machine)                                                                      \
    ((machine) == EM_X86_64 ? 21 * sizeof(uint64_t) : 34 * sizeof(uint64_t))

enum saved_mode { MODE_DAMAGED, MODE_KERNEL, MODE_USER };

enum saved_mode read_pt_regs(uint16_t machine, struct span bytes, struct registers *registers);
