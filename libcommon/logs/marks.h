/*
 * One quick pass over a line, for the words without which it holds no frame and tells of none. Most
 * of a log has none, and is copied with no parser run.
 */
#pragma once

#include "base/text.h"

enum log_mark {
    MARK_HEX = 1 << 0,    /* a 0x where some form has one */
    MARK_OFFSET = 1 << 1, /* a + and a digit */
    MARK_OBJECT = 1 << 2, /* a path in parentheses, as perf has it */
    MARK_PC = 1 << 3,
    MARK_SEGFAULT = 1 << 4,
    MARK_MARKUP = 1 << 5,
    MARK_COLOUR = 1 << 6, /* in a line so long that its codes may hide other words */

    MARK_MODULES = 1 << 7, /* it may say what a process had loaded */
    MARK_NEW_PROCESS = 1 << 8,
    MARK_EXACT_NEXT = 1 << 9, /* the frame below it is no return address */
    MARK_SIGNAL = 1 << 10,    /* the stack below it was taken in a signal handler */
    MARK_HEADING = 1 << 11,   /* it may say what kind of list follows */

    MARK_WHOLE_STACK = 1 << 12, /* only all of these frames together tell where a file lay */
    MARK_MAPS_FOLLOW = 1 << 13, /* mappings may come, far below */

    MARK_KERNEL = 1 << 14,
    MARK_KERNEL_FACT = 1 << 15,

    MARK_NUMBER = 1 << 16, /* any 0x, if the finder wants them */
};

#define MARK_PAIR_COUNT 4096
#define MARK_MOST_WORDS 96

/* The words, by their first two characters. All zero is ready for use. */
struct mark_finder {
    bool wants_numbers, is_made;
    uint8_t first[MARK_PAIR_COUNT], next[MARK_MOST_WORDS]; /* a word's position, plus one */
};

unsigned log_marks(struct mark_finder *finder, struct text line);

/* The size of the terminal code at the front, or 0. */
size_t terminal_code_size(struct text text);
