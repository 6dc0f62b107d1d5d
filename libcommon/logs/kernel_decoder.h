/* Resolves the frames in the lines of a kernel log, each with the kernel of its own boot. */
#pragma once

#include "base/map.h"
#include "kernel/lookup.h"
#include "logs/kernel_boots.h"
#include "logs/kernel_match.h"
#include "logs/write.h"

enum log_message {
    LOG_MISS,  /* about one frame */
    LOG_FAULT, /* about a file, however many frames it costs */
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
    struct log_naming naming;
    bool full_paths;
    bool any_release;          /* use a kernel even where the log shows it to be another */
    typeof(kernel_open) *open; /* optional: in place of kernel_open() */
    void (*say)(enum log_message kind, const struct error *message);
    void (*record)(void *context, const struct kernel_record *record); /* in place of the log */
    void *context;

    bool lacks_lines;  /* a frame had a name, but no source line was found */
    bool lacks_kernel; /* a boot's kernel could not be opened */
    struct text_map given_messages;

    /* The kernel of the current boot, which is opened for its first frame. */
    struct log_boot boot;
    struct kernel *kernel;
    bool has_boot, kernel_tried;
    struct error no_kernel;
    char *source_prefix, *only_image;
    struct kernel_match match;

    /* The frame at hand. */
    const struct kernel_entry *entry;
    const struct log_answer *layout;
    bool uses_inferred_slide;
    size_t shown_count; /* of its answers */
    struct buffer *out;
};

void kernel_decoder_deinit(struct kernel_decoder *decoder);

/* Checks a boot's frames against its kernel, before any is decoded. It borrows the boot's texts. */
void kernel_decoder_add_boot(struct kernel_decoder *decoder, const struct log_boot *boot,
                             const struct kernel_entry *entries, size_t count);

/* For a stack that has only names: true when most are the kernel's. A few may match by chance. */
bool kernel_decoder_is_kernel_stack(struct kernel_decoder *decoder,
                                    const struct kernel_entry *stack, size_t count);

/*
 * Appends the frame's source line as a note. With a `layout`, it appends the frame rewritten in
 * that format instead. A frame with no answer adds nothing.
 */
void kernel_decode_frame(struct kernel_decoder *decoder, const struct kernel_entry *entry,
                         const struct log_answer *layout, struct buffer *out);

/* True only the first time, so that a message is given once. */
bool log_message_is_new(struct kernel_decoder *decoder, const char *message);

/* Fails if a file that the user named is unusable, even though no line needed it. */
bool kernel_decoder_check(struct kernel_decoder *decoder, struct error *error);
