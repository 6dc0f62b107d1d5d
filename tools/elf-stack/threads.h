/* What each thread is doing, beside its stack: its state, its call, its lock and its registers. */
#pragma once

#include "elf-stack/report.h"

/* Appends ", sleeping in read(3, ...)" and the like to a thread's title. */
void add_activity(struct buffer *line, const struct report *report, const struct stack *stack);

/* A line for each cycle of threads that wait for each other. */
void print_deadlocks(const struct report *report);

void print_registers(const struct report *report, const struct stack *stack);

/* These append keys to an object, each with its comma. */
void add_activity_keys(struct buffer *out, const struct report *report, const struct stack *stack);
void add_registers_key(struct buffer *out, const struct report *report,
                       const struct registers *registers, const struct thread *thread);
