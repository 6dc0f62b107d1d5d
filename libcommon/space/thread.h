/* A thread, as it stood when its process was dumped or stopped. */
#pragma once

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

    char state;              /* the letter that ps shows, or 0 */
    struct system_call call; /* that it was sleeping in */

    /* In a live process. After either of these, at most its sp and pc are known. */
    bool is_stuck;        /* it could not be stopped */
    bool was_left_asleep; /* a stop would have disturbed its call */
};

/* Adds the registers of a note, such as NT_PRSTATUS. `process` gives the class and machine. */
bool thread_read_registers(struct thread *thread, const struct elf_file *process,
                           uint32_t note_type, struct span bytes);

/* All zero is an empty list. */
struct thread_list {
    struct thread *items;
    size_t count, capacity;
};
