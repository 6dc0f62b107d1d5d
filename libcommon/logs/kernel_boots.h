/*
 * The boots that a log spans, and what it says of each. A panic prints its slide after the trace,
 * so a log is scanned as far ahead as it can be before it is decoded. All zero is an empty log.
 */
#pragma once

#include <stdint.h>

#include "base/arena.h"

struct log_boot {
    uint64_t first_line;
    const char *release, *build_id; /* or NULL */
    bool has_slide;
    bool slide_is_assumed; /* it is that of the panic before */
    uint64_t slide, base;
};

struct log_boots {
    struct log_boot *items;
    size_t count, capacity;
    struct arena strings; /* the boots' strings, which last as long as the log */

    uint64_t report_line; /* where the latest report began, if it has not yet named its kernel */
};

void log_boots_deinit(struct log_boots *boots);

/* Lines come in order. */
void log_boots_scan(struct log_boots *boots, struct text line, uint64_t number);

/* What is known so far of the boot that wrote this line. */
struct log_boot log_boot_at(const struct log_boots *boots, uint64_t number);
