/* What a public space is made of. For the files of this folder alone. */
#pragma once

#include "api/result.h"
#include "kernel/kernel.h"
#include "unwind/stacks.h"

enum space_origin { FROM_CALLER, FROM_PROCESS, FROM_CORE, FROM_KERNEL };

struct elfbox_space {
    struct handle handle;
    enum space_origin origin;
    struct elfbox_space_options options; /* it owns the strings */
    char *path;
    unsigned refreshes; /* the context's, when missing files were last sought */

    struct space *space;   /* NULL for the running kernel, whose space a refresh replaces */
    struct kernel *kernel; /* or NULL. A dump's space owns it. */

    struct frame_target target; /* found on first need */

    /* The last list of threads. */
    struct thread_list threads;
    struct stack_list dumped; /* a kernel dump's tasks, which are found by walking them all */
    struct elfbox_thread *shown_threads;
    const struct elfbox_thread **thread_pointers;
};

struct space *space_of(const struct api_call *call);

/* As a code_finder does, for an address in the call's space. */
bool find_address(struct naming *naming, uint64_t address, bool is_return_address,
                  struct code_address *code, struct elfbox_answer *answer);
