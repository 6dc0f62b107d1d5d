/* What llvm-symbolizer says to a request, before it is put into one of the styles. */
#pragma once

#include "compat/llvm_module.h"
#include "debuginfo/locals.h"

/* Names are demangled, and paths shortened, as they are to be shown. */
struct llvm_frame {
    struct frame frame;
    struct frame_detail detail;
    bool is_approximate;
    struct text context; /* --print-source-context-lines, ready to print */
};

/* Which part is filled in depends on the command. All zero is an empty one. */
struct llvm_answer {
    /* The frames at an address, or the one of each symbol that has the name. */
    struct {
        struct llvm_frame *items;
        size_t count, capacity;
    } frames;

    struct index_symbol variable;
    struct frame declaration;

    struct local_list locals;
    struct arena texts;
};

/* As demangle(), but with LLVM's "f() (.cold)" for "f() [clone .cold]", which goes in `storage`. */
struct text llvm_demangle(struct text name, struct arena *storage);

/* Answers one request after another, and keeps what it has read of their modules. */
struct answerer;

struct answerer *answerer_create(void);
void answerer_destroy(struct answerer *answerer);

/* Only opens the module. The error gives a cause. */
bool answerer_open(struct answerer *answerer, const struct llvm_request *request,
                   struct error *error);

/* The answer is empty after a failure, and lasts until the next call. The error gives a cause. */
bool answerer_run(struct answerer *answerer, const struct llvm_request *request,
                  const struct llvm_answer **answer, struct error *error);

/*
 * Threads can answer CODE at an address in the module that `owner` has open, if that suits them.
 * Each has a `helper` of its own, used for nothing else. NULL means that only answerer_run() can.
 */
bool answerer_suits_threads(const struct answerer *answerer);
void answerer_prepare(struct answerer *answerer, size_t count);
const struct llvm_answer *answerer_try(struct answerer *helper, const struct answerer *owner,
                                       const struct llvm_request *request);
