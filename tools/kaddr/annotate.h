/* Decodes the lines of a kernel log, one at a time, to standard output. */
#pragma once

#include "base/line_reader.h"
#include "logs/kernel_boots.h"

struct annotator;

struct annotator *annotator_create(void);

/* Ends the process if a file that the user named is unusable, even though no line needed it. */
void annotator_finish(struct annotator *annotator);

/* The boot's strings must outlive the annotator. */
void annotate_line(struct annotator *annotator, const struct line *line, uint64_t number,
                   const struct log_boot *boot);
