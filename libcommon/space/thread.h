/* A thread, as it stood when its process was dumped or stopped. */
#pragma once

#include "arch/value_abi.h"
#include "elf/elf_file.h"

struct system_call {
    bool is_known;
    long number;
    uint64_t arguments[6];
};

struct thread {
    uint32_t id;
    uint16_t signal; /* only the thread that was killed has one */
    char name[64];   /* or empty */
    struct registers registers;

    /* NT_PRSTATUS's registers in the kernel's order, for those that DWARF has no number for. */
    uint64_t saved[44];
    uint8_t saved_count;
    uint64_t thread_pointer; /* the base of its thread-local storage, or 0 */

    /* The start of the note that has its floating-point registers: see arch/value_abi.h. */
    uint8_t floats[LARGEST_FLOAT_NOTE];
    uint16_t floats_size;

    char state;              /* the letter that ps shows, or 0 */
    struct system_call call; /* that it was sleeping in */

    /* For a task in a kernel's dump. One that was not running has the processor that it last ran
     * on. */
    uint32_t cpu;
    bool has_cpu, is_running, has_panicked;

    /* In a live process. After either of these, at most its sp and pc are known. */
    bool is_stuck;        /* it could not be stopped */
    bool was_left_asleep; /* a stop would have disturbed its call */
};

/* Adds the registers of a note, such as NT_PRSTATUS. `process` gives the class and machine. */
bool thread_read_registers(struct thread *thread, const struct elf_file *process,
                           uint32_t note_type, struct span bytes);

/* The kernel keeps 15 bytes of a name, so a longer one is matched by its start. */
bool thread_has_name(const struct thread *thread, const char *name);

/* All zero is an empty list. */
struct thread_list {
    struct thread *items;
    size_t count, capacity;
};
