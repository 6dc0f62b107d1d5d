#include "base/name_memo.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "base/arena.h"
#include "base/hash.h"
#include "base/parallel.h"
#include "base/runtime.h"

#define USUAL_NAME_ROOM 1000
#define MEMO_BYTES ((size_t)64 << 20)
#define MEMO_SLOTS ((size_t)1 << 18)
#define MEMO_NAMES (MEMO_SLOTS / 2)

/* The stored name follows it, and then the spelling. */
struct __attribute__((packed)) known_name {
    uint32_t stored_size, size;
    char bytes[];
};

typedef const struct known_name *_Atomic name_slot;

struct spelling_memo {
    name_slot slots[MEMO_SLOTS];
    atomic_bool is_full;

    /* Threads write these, so they are kept off the cache line that every lookup reads. */
    char apart[64];
    atomic_size_t count;
    pthread_mutex_t lock;
    struct arena names;       /* under the lock */
    struct arena older_names; /* forgotten, but a caller may still hold some */
};

static struct spelling_memo *memo_of(enum name_memo which)
{
    struct spelling_memo *_Atomic *memo = &runtime_current()->memos[which];
    struct spelling_memo *none = NULL;

    if (!*memo) {
        /* must_alloc gives huge pages, which random reads need. */
        struct spelling_memo *made = memset(must_alloc(sizeof *made), 0, sizeof *made);

        if (!atomic_compare_exchange_strong(memo, &none, made))
            free(made);
    }
    return *memo;
}

void name_memos_free(struct spelling_memo *_Atomic memos[MEMO_COUNT])
{
    for (size_t i = 0; i < MEMO_COUNT; i++) {
        if (memos[i]) {
            arena_deinit(&memos[i]->names);
            arena_deinit(&memos[i]->older_names);
        }
        free(memos[i]);
    }
}

/* From `slot` on, the first that holds this name or is empty. */
static const struct known_name *find_from(name_slot *slots, size_t *slot, struct text name)
{
    for (;; *slot = (*slot + 1) % MEMO_SLOTS) {
        const struct known_name *known = slots[*slot];

        if (!known || text_equal(name, (struct text){known->bytes, known->stored_size}))
            return known;
    }
}

static void *allocate(struct spelling_memo *memo, size_t size)
{
    pthread_mutex_lock(&memo->lock);

    void *room = arena_alloc(&memo->names, size);

    if (memo->count >= MEMO_NAMES || memo->names.total >= MEMO_BYTES)
        memo->is_full = true;

    pthread_mutex_unlock(&memo->lock);
    return room;
}

static const struct known_name *remember(struct spelling_memo *memo, size_t slot, struct text name,
                                         struct text result)
{
    struct known_name *known = allocate(memo, sizeof *known + name.size + result.size + 1);
    const struct known_name *empty = NULL;

    *known = (struct known_name){(uint32_t)name.size, (uint32_t)result.size};
    memcpy(known->bytes, name.data, name.size);
    memcpy(known->bytes + name.size, result.data, result.size);
    known->bytes[name.size + result.size] = '\0';

    /* If another thread took the slot meanwhile, the name is only spelled again next time. */
    if (memo->count < MEMO_NAMES &&
        atomic_compare_exchange_strong(&memo->slots[slot], &empty, known))
        memo->count++;
    return known;
}

static void make_room(struct spelling_memo *memo)
{
    if (!memo->is_full || parallel_is_inside_loop())
        return;

    arena_deinit(&memo->older_names);
    memo->older_names = memo->names;
    memo->names = (struct arena){0};
    memset((void *)memo->slots, 0, sizeof memo->slots);
    memo->count = 0;
    memo->is_full = false;
}

void name_memo_make_room(void)
{
    for (size_t i = 0; i < MEMO_COUNT; i++) {
        if (runtime_current()->memos[i])
            make_room(runtime_current()->memos[i]);
    }
}

struct text name_memo_get(enum name_memo which, struct text name, name_speller *spell)
{
    struct spelling_memo *memo = memo_of(which);

    make_room(memo);

    size_t slot = hash64(name.data, name.size, 0) % MEMO_SLOTS;
    const struct known_name *known = find_from(memo->slots, &slot, name);

    if (!known) {
        CLEANUP(buffer_deinit) struct buffer scratch = {0};

        buffer_room(&scratch, USUAL_NAME_ROOM);
        known = remember(memo, slot, name, spell(name, &scratch));
    }
    return (struct text){known->bytes + known->stored_size, known->size};
}
