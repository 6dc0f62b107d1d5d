#include "base/demangle.h"

#include <pthread.h>
#include <setjmp.h>
#include <stdatomic.h>
#include <stdlib.h>

#define HAVE_DECL_BASENAME 1 /* or libiberty.h declares its own */
#include <libiberty/demangle.h>

#include "base/arena.h"
#include "base/buffer.h"
#include "base/hash.h"
#include "base/limits.h"
#include "base/parallel.h"

#define USUAL_NAME_ROOM 1000
#define MEMO_BYTES ((size_t)64 << 20)
#define MEMO_SLOTS ((size_t)1 << 18)
#define MEMO_NAMES (MEMO_SLOTS / 2)

/* With its recursion limit off, libiberty takes a few hundred bytes of stack for each character. */
#define LONGEST_MANGLED_NAME 16384

struct sink {
    struct buffer *buffer;
    jmp_buf too_long;
};

/* The mangled name follows it, and then the demangled one. */
struct __attribute__((packed)) known_name {
    uint32_t mangled_size, size;
    char bytes[];
};

static struct {
    const struct known_name *_Atomic *slots;
    atomic_bool is_full;
} memo;

/* Threads write this, so it is kept off the cache line that every lookup reads. */
static _Alignas(64) struct {
    atomic_size_t count;
    struct arena names;       /* under the lock */
    struct arena older_names; /* forgotten, but a caller may still hold some */
} store;

static pthread_once_t first_use = PTHREAD_ONCE_INIT;
static pthread_mutex_t memo_lock = PTHREAD_MUTEX_INITIALIZER;

/* Back-references let a short name expand without bound, and only a jump stops libiberty. */
static void collect(const char *piece, size_t size, void *context)
{
    struct sink *sink = context;

    if (sink->buffer->size + size > LIMIT_NAME_LENGTH)
        longjmp(sink->too_long, 1);
    buffer_add(sink->buffer, piece, size);
}

static bool demangle_d(const char *mangled, struct buffer *out)
{
    AUTO_FREE char *name = dlang_demangle(mangled, DMGL_PARAMS);

    if (name)
        buffer_add_text(out, text_head(text_of(name), LIMIT_NAME_LENGTH));
    return name != NULL;
}

/* Rust's older names are valid C++ names too, and end in a hash. */
static bool may_be_rust(const char *mangled)
{
    return mangled[1] == 'R' || strstr(mangled, "17h");
}

static bool demangle_into(const char *mangled, struct buffer *out)
{
    struct sink sink = {.buffer = out};

    out->size = 0;
    if (mangled[1] == 'D')
        return demangle_d(mangled, out);

    if (setjmp(sink.too_long))
        return false;
    if (may_be_rust(mangled) && rust_demangle_callback(mangled, 0, collect, &sink))
        return true;

    out->size = 0;
    return cplus_demangle_v3_callback(mangled, DMGL_PARAMS | DMGL_ANSI | DMGL_NO_RECURSE_LIMIT,
                                      collect, &sink);
}

static struct text demangle_anew(struct text name, struct buffer *scratch)
{
    size_t suffix_start = text_find(name, "@");
    AUTO_FREE char *mangled = text_copy(text_head(name, suffix_start));

    if (!demangle_into(mangled, scratch))
        return name;

    buffer_add_text(scratch, text_skip(name, suffix_start));
    return buffer_text(scratch);
}

/* From `slot` on, the first that holds this name or is empty. */
static const struct known_name *find_from(size_t *slot, struct text name)
{
    for (;; *slot = (*slot + 1) % MEMO_SLOTS) {
        const struct known_name *known = memo.slots[*slot];

        if (!known || text_equal(name, (struct text){known->bytes, known->mangled_size}))
            return known;
    }
}

static void *allocate(size_t size)
{
    pthread_mutex_lock(&memo_lock);

    void *room = arena_alloc(&store.names, size);

    if (store.count >= MEMO_NAMES || store.names.total >= MEMO_BYTES)
        memo.is_full = true;

    pthread_mutex_unlock(&memo_lock);
    return room;
}

static const struct known_name *remember(size_t slot, struct text name, struct text result)
{
    struct known_name *known = allocate(sizeof *known + name.size + result.size + 1);
    const struct known_name *empty = NULL;

    *known = (struct known_name){(uint32_t)name.size, (uint32_t)result.size};
    memcpy(known->bytes, name.data, name.size);
    memcpy(known->bytes + name.size, result.data, result.size);
    known->bytes[name.size + result.size] = '\0';

    /* If another thread took the slot meanwhile, the name is only demangled again next time. */
    if (store.count < MEMO_NAMES &&
        atomic_compare_exchange_strong(&memo.slots[slot], &empty, known))
        store.count++;
    return known;
}

static void empty_the_slots(void)
{
    /* must_alloc gives huge pages, which random reads need. */
    if (!memo.slots)
        memo.slots = must_alloc(MEMO_SLOTS * sizeof *memo.slots);
    memset((void *)memo.slots, 0, MEMO_SLOTS * sizeof *memo.slots);
    store.count = 0;
    memo.is_full = false;
}

void demangle_make_room(void)
{
    if (!memo.is_full || parallel_is_inside_loop())
        return;

    arena_deinit(&store.older_names);
    store.older_names = store.names;
    store.names = (struct arena){0};
    empty_the_slots();
}

struct text demangle(struct text name)
{
    if (name.size < 3 || name.size > LONGEST_MANGLED_NAME || name.data[0] != '_' ||
        (name.data[1] != 'Z' && name.data[1] != 'R' && name.data[1] != 'D'))
        return name;

    pthread_once(&first_use, empty_the_slots);
    demangle_make_room();

    size_t slot = hash64(name.data, name.size, 0) % MEMO_SLOTS;
    const struct known_name *known = find_from(&slot, name);

    if (!known) {
        CLEANUP(buffer_deinit) struct buffer scratch = {0};

        buffer_room(&scratch, USUAL_NAME_ROOM);
        known = remember(slot, name, demangle_anew(name, &scratch));
    }
    return (struct text){known->bytes + known->mangled_size, known->size};
}
