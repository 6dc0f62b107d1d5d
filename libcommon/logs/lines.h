/* The forms of frame that take up a whole line. Each function fills a zeroed frame. */
#pragma once

#include "logs/frame.h"

/* "\t  11b4 outer+0x44 (/path)" in a call chain, or a sample's line that ends so. */
bool log_parse_perf(struct text line, struct log_frame *frame);

/* A line of a call chain that perf has marked "(inlined)". */
bool log_is_perf_inlined(struct text line);

/* "segfault at 8 ip 55e8... sp ... in app[11b4,55e8...+1000]", and the traps like it. */
bool log_parse_kernel(struct text line, struct log_frame *frame);

/* "    [BUILD_ID]@0x400000+0x11b4" */
bool log_parse_eu_stack_id(struct text line, struct log_frame *frame);
