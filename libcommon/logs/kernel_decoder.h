/* Resolves the frames in the lines of a kernel log, each with the kernel of its own boot. */
#pragma once

#include "base/map.h"
#include "kernel/lookup.h"
#include "logs/kernel_boots.h"
#include "logs/kernel_survey.h"
#include "logs/write.h"

enum log_message {
    LOG_REMARK, /* no answer is the worse for it */
    LOG_MISS,   /* about one frame */
    LOG_FAULT,  /* about a file, however many frames it costs */
};

/* A frame and one of its answers, or why it has none. All of it is borrowed for one call. */
struct kernel_record {
    const struct kernel_entry *entry;
    const struct kernel_answer *answer; /* or NULL */
    const char *cause;
};

/* Set what comes before the blank line, and zero the rest. */
struct kernel_decoder {
    struct kernel_request request;
    bool full_paths, no_inlines, no_demangle, short_names;
    bool any_release; /* use a kernel even where the log shows it to be another */
    void (*say)(enum log_message kind, const struct error *message);
    void (*record)(void *context, const struct kernel_record *record); /* in place of the log */
    void *context;

    bool lacks_lines;     /* a named frame had nothing more to tell */
    bool lacks_kernel;    /* one could not be opened */
    struct text_map said; /* a log repeats itself, and we should not */

    /* The kernel of the current boot, which is opened for its first frame. */
    struct log_boot boot;
    struct kernel *kernel;
    bool has_boot, kernel_tried;
    struct error no_kernel;
    char *source_prefix, *only_image;
    struct kernel_survey survey;

    /* The frame at hand. */
    const struct kernel_entry *entry;
    const struct log_answer *wording;
    bool is_slid;
    size_t shown_count; /* of its answers */
    struct buffer *out;
};

void kernel_decoder_deinit(struct kernel_decoder *decoder);

/* Takes in frames of one boot before they are decoded. The boot's strings must outlive it. */
void kernel_decoder_follow(struct kernel_decoder *decoder, const struct log_boot *boot,
                           const struct kernel_entry *entries, size_t count);

/* For a stack of names alone. Many a function has a namesake in the kernel, but hardly most. */
bool kernel_decoder_owns(struct kernel_decoder *decoder, const struct kernel_entry *stack,
                         size_t count);

/*
 * Appends a note for the frame or, given a wording that lacks only the answer, what takes the
 * place of its text. With no answer it appends nothing.
 */
void kernel_decode_frame(struct kernel_decoder *decoder, const struct kernel_entry *entry,
                         const struct log_answer *wording, struct buffer *out);

/* Fails if a file that the user named is unusable, even though no line needed it. */
bool kernel_decoder_check(struct kernel_decoder *decoder, struct error *error);
