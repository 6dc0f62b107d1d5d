/*
 * One quick pass over a line, for keywords that every frame or list of mappings contains. Most
 * lines have none, and are copied without running a parser.
 */
#pragma once

#include "base/text.h"

enum log_keyword {
    KEYWORD_HEX = 1 << 0,    /* a 0x in a position where some form has one */
    KEYWORD_OFFSET = 1 << 1, /* a + and a digit */
    KEYWORD_OBJECT = 1 << 2, /* a path in parentheses, as perf has it */
    KEYWORD_PC = 1 << 3,
    KEYWORD_SEGFAULT = 1 << 4,
    KEYWORD_MARKUP = 1 << 5,
    KEYWORD_COLOUR = 1 << 6, /* in a line so long that its codes may hide other words */

    KEYWORD_MODULES = 1 << 7, /* it may say what a process had loaded */
    KEYWORD_NEW_PROCESS = 1 << 8,
    KEYWORD_EXACT_NEXT = 1 << 9, /* the next frame has an exact PC */
    KEYWORD_SIGNAL = 1 << 10,    /* the stack below it was taken in a signal handler */
    KEYWORD_HEADING = 1 << 11,   /* it may say what kind of list follows */

    KEYWORD_WHOLE_STACK = 1 << 12, /* wait for the whole stack, to infer a load bias */
    KEYWORD_MAPS_FOLLOW = 1 << 13, /* mappings may come, far below */

    KEYWORD_KERNEL = 1 << 14,
    KEYWORD_KERNEL_FACT = 1 << 15,

    KEYWORD_NUMBER = 1 << 16, /* any 0x, if the finder wants them */
};

#define KEYWORD_PAIR_COUNT 4096
#define KEYWORD_MOST_WORDS 96

/* The words, by their first two characters. All zero is ready for use. */
struct keyword_finder {
    bool wants_numbers, is_made;
    uint8_t first[KEYWORD_PAIR_COUNT], next[KEYWORD_MOST_WORDS]; /* a word's position, plus one */
};

unsigned log_find_keywords(struct keyword_finder *finder, struct text line);

/* The size of the terminal code at the front, or 0. */
size_t terminal_code_size(struct text text);
