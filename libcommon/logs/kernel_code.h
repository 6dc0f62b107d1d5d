/* The instructions around a fault, as an oops prints them after "Code:". */
#pragma once

#include "base/buffer.h"

struct oops_code {
    uint16_t machine;
    uint8_t bytes[256]; /* each word with its low byte first */
    size_t size, fault;
};

/* `machine` is what the log has suggested, or 0. False when the text lists no instructions. */
bool oops_code_parse(struct text text, uint16_t machine, struct oops_code *code);
