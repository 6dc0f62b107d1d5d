/* One look at a core or a running process: its threads' stacks, and why they are as they are. */
#pragma once

#include "inspect/crash.h"
#include "inspect/waits.h"

/* All of it is borrowed. With no IDs and no names, every thread is wanted. */
struct survey_request {
    struct stop_request stop; /* the IDs, and whether registers are kept */
    struct string_list thread_names;
    bool only_crashed;
    size_t most_frames; /* 0 means all */
};

/* All zero is an empty one. */
struct survey {
    struct stack_list stacks; /* the thread that caused a crash comes first, and has the signal */
    size_t thread_count;      /* of the process, or 0 when only some were looked at */
    char *command;            /* or NULL */
    struct crash crash;
    struct wait_list waits;
    struct python python;
};

/* It may read more than was asked for, where the answer needs that. */
bool survey_read(struct survey *survey, struct space *space, const struct survey_request *request,
                 struct error *error);

/* Keeps only the threads and the frames that were asked for. */
void survey_narrow(struct survey *survey, const struct survey_request *request);

/* Groups the stacks, but not those that wait for different locks or run different scripts. */
void survey_group(struct survey *survey);

/* A thread's system call, if it waits in one. */
struct system_call survey_call_of(struct space *space, const struct thread *thread);

/* Its name, which the caller frees; or NULL. A wait that was resumed keeps the name that it had. */
char *survey_call_name(struct space *space, const struct stack *stack,
                       const struct system_call *call);

void survey_deinit(struct survey *survey);
