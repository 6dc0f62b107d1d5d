/*
 * Copies a log through, resolving the frames in it. Any byte that is no part of a frame, and any
 * frame that cannot be resolved, comes out as it went in. elf-sym-filter(7) lists the forms.
 *
 * A line that has one of keywords.h's words is held in a batch (batch.h). Then rewrite.c has the
 * batch's frames found (forms.h), resolved (resolver.h) and written (write.h). The kernel's frames
 * take their own way, through kernel_log.h.
 */
#pragma once

#include "logs/forms.h"
#include "logs/kernel_log.h"
#include "logs/resolver.h"
#include "space/space.h"
#include "space/symbolize.h"

/* A frame in user space, with its answer or why it has none. It is borrowed for one call. */
struct log_record {
    const struct log_entry *entry;
    struct text input;
    const struct resolution *resolution; /* or NULL */
    struct module *module;               /* or NULL, as for generated code */
    uint64_t vaddr;
    const char *cause; /* or NULL */
};

/*
 * Set what comes before the blank line, and zero the rest. The kernel's decoder has the settings
 * for names and messages, which serve all frames.
 */
struct log_filter {
    struct log_resolver resolver;
    struct kernel_log kernel;
    struct space *process; /* optional: it names generated code, and may have no mappings */
    bool kernel_only;
    bool return_addresses;                                          /* every bare address is one */
    void (*record)(void *context, const struct log_record *record); /* in place of the log */
    struct buffer *out;
    void (*end_line)(void);    /* optional: `out` may be emptied */
    void (*before_wait)(void); /* optional too: all that has been read is in `out` */

    struct log_batch batch;
    struct log_scanner scanner;
    struct log_entries entries;
    struct buffer words;
    struct resolution resolution;

    int descriptor;
    double held_since, answered_at;
    unsigned prompt_replies;
};

void log_filter_deinit(struct log_filter *filter);

/* Reads one log to its end. It takes over the reader's before_wait. */
void log_filter_run(struct log_filter *filter, struct line_reader *reader);

/* The frame as the log spells it. */
struct text log_entry_text(const struct log_entry *entry);

/* For logs/filter.c: resolves and writes the lines that are held. */
void log_filter_rewrite(struct log_filter *filter);
