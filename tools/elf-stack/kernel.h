/* elf-stack on a kernel's crash dump, whose tasks are shown as a process's threads are. */
#pragma once

#include "elf-stack/report.h"

/* As report_read(). */
bool report_read_dump(struct report *report, const struct report_request *request,
                      struct error *error);

/* ", state D, last on CPU 3", for a task's title. Nothing for a process's thread. */
void add_task_state(struct buffer *line, const struct stack *stack);
