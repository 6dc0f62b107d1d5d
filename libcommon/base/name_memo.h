/*
 * Recent spellings of stored names, remembered for each context in bounded memory. The tasks
 * of a parallel loop may use a memo at once.
 */
#pragma once

#include "base/buffer.h"

enum name_memo { MEMO_OF_FULL_NAMES, MEMO_OF_SHORT_NAMES, MEMO_OF_ADA_NAMES, MEMO_COUNT };

/* Returns the spelling, which may lie in `scratch`. */
typedef struct text name_speller(struct text name, struct buffer *scratch);

/* Calls `spell` for a new name. The result lasts until tens of megabytes more have been added. */
struct text name_memo_get(enum name_memo which, struct text name, name_speller *spell);

/* Nothing is forgotten inside a parallel loop, so call this between loops that demangle much. */
void name_memo_make_room(void);

struct spelling_memo;
void name_memos_free(struct spelling_memo *_Atomic memos[MEMO_COUNT]);
