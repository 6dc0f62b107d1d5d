/* A thread, as it stood when its process was dumped or stopped. */
#pragma once

#include "elf/elf_file.h"

struct thread {
    uint32_t id;
    uint16_t signal; /* only the thread that was killed has one */
    bool is_stuck;   /* it could not be stopped, so at most its sp and pc are known */
    char name[64];   /* or empty */
    struct registers registers;
};

/* Adds the registers of an NT_PRSTATUS or NT_FPREGSET set. `process` gives the class and machine.
 */
bool thread_read_registers(struct thread *thread, const struct elf_file *process,
                           uint32_t note_type, struct span bytes);

/* All zero is an empty list. */
struct thread_list {
    struct thread *items;
    size_t count, capacity;
};
