#include "cli/suggest.h"

#include <stdio.h>

#include "base/memory.h"

#define LONGEST_WORD 32
#define SHORTEST_PART 3

/* Edits that turn one into the other: a letter added, dropped, changed, or swapped with the next.
 */
static size_t edit_distance(struct text a, struct text b)
{
    size_t cost[LONGEST_WORD + 1][LONGEST_WORD + 1];

    for (size_t i = 0; i <= a.size; i++) {
        for (size_t j = 0; j <= b.size; j++) {
            size_t best = i + j;

            if (i && j) {
                best = MIN_OF(cost[i - 1][j], cost[i][j - 1]) + 1;
                best = MIN_OF(best, cost[i - 1][j - 1] + (a.data[i - 1] != b.data[j - 1]));
            }
            if (i > 1 && j > 1 && a.data[i - 1] == b.data[j - 2] && a.data[i - 2] == b.data[j - 1])
                best = MIN_OF(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = best;
        }
    }
    return cost[a.size][b.size];
}

static bool contains(struct text whole, struct text part)
{
    return whole.data && part.data && part.size >= SHORTEST_PART &&
           memmem(whole.data, whole.size, part.data, part.size);
}

void suggestion_offer(struct suggestion *suggestion, const char *word)
{
    struct text typed = text_head(suggestion->typed, LONGEST_WORD);
    struct text known = text_head(text_of(word), LONGEST_WORD);
    size_t distance = edit_distance(typed, known);
    bool is_near = 3 * distance <= MAX_OF(typed.size, known.size) || contains(known, typed) ||
                   contains(typed, known);

    if (is_near && (!suggestion->nearest || distance < suggestion->distance)) {
        suggestion->nearest = word;
        suggestion->distance = distance;
    }
}

const char *suggestion_text(const struct suggestion *suggestion, const char *prefix)
{
    static char text[2 * LONGEST_WORD];

    if (!suggestion->nearest)
        return "";

    snprintf(text, sizeof text, "; did you mean %s%s?", prefix, suggestion->nearest);
    return text;
}
