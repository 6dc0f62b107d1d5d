/*
 * Checks that a kernel image is the build that wrote a log, by all the frames of one boot. If one
 * function has another size, it is another build, and sizes that happen to match prove nothing.
 */
#pragma once

#include "base/map.h"
#include "kernel/lookup.h"
#include "logs/kernel_line.h"
#include "logs/resolver.h"

/* A frame of the kernel's, in a batch. */
struct kernel_entry {
    uint64_t piece_number; /* where it ends */
    struct text end;       /* an empty text in that piece: where its note goes */
    uint64_t line_number;  /* where it starts */

    struct kernel_frame frame;
    const struct log_entry *traced; /* a profiler's or a tracer's; NULL for the kernel's own */
    bool may_be_user_code;          /* it has only a name, which may be a program's */
    struct text code;               /* in place of a frame: what follows "Code:" */
    uint16_t machine;
};

/* Puts the frame and its line number before the cause. */
void kernel_entry_explain(const struct kernel_entry *entry, const char *cause, struct error *error);

/* How one frame fares: how many answers it has, and how many of them fit it. */
struct kernel_check {
    uint32_t answers, matching;
    bool is_known;     /* the kernel has a function of this name */
    bool adds_nothing; /* set by the caller, which then skips the lookup next time */
};

/* It starts as zeros. */
struct kernel_match {
    size_t matching;             /* distinct frames that match the image */
    size_t calls, missing_calls; /* return addresses with and without a call before them */
    bool has_slide;
    uint64_t slide;

    struct text_map reason_by_module; /* a position, plus one; the kernel itself is "" */
    struct string_list reasons;

    unsigned epoch;
    struct {
        struct kernel_check *items;
        size_t count, capacity;
    } checks;
    struct number_map by_frame;
};

/* It may be used again. */
void kernel_match_deinit(struct kernel_match *match);

/* Forgets the results if they are many, or from an earlier epoch of the context. */
void kernel_match_trim(struct kernel_match *match, unsigned epoch);

/* A repeated frame counts once. The result lasts until the next call. */
struct kernel_check *kernel_match_add(struct kernel_match *match, struct kernel *kernel,
                                      const struct kernel_entry *entry);

/* Why the file of this module, or of the kernel itself, is another build; or NULL. */
const char *kernel_match_mismatch(const struct kernel_match *match, struct text module);

/* A tracer prints no size, so its frame must fit by its address, and by the call before it. */
bool kernel_answer_matches(const struct kernel_entry *entry, const struct kernel_answer *answer);
