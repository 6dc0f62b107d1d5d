/* "Did you mean": finds the known word that is nearest to a mistyped one. */
#pragma once

#include "base/text.h"

/* Set `typed`, and zero the rest. The words are borrowed. */
struct suggestion {
    struct text typed;
    const char *nearest; /* NULL while no word is near enough */
    size_t distance;
};

void suggestion_offer(struct suggestion *suggestion, const char *word);

/* "; did you mean PREFIXword?", or "". It lasts until the next call. */
const char *suggestion_text(const struct suggestion *suggestion, const char *prefix);
