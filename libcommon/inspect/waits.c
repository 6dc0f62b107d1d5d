/* From glibc's pthread_mutex_lock.c, pthread_rwlock_common.c and pthread_join_common.c. */
#include "inspect/waits.h"

#include <linux/futex.h>
#include <stdlib.h>

#include "inspect/calls.h"
#include "inspect/peek.h"
#include "inspect/system_call.h"
#include "space/live_threads.h"

#define LOCK_PI2 13
#define LARGEST_ID (1 << 22)
#define FRAMES_LOOKED_AT 4

/* In the 64-bit struct pthread of glibc 2.43, how far joinstate lies after tid. */
#define ID_TO_JOIN_STATE 856

enum { JOINABLE = 2 };
enum { CONTENDED = 2, WAITED_FOR = 3 };

enum mutex_kind {
    MUTEX_ROBUST = 16,
    MUTEX_INHERITS = 32,
    MUTEX_SHARED = 128,
    MUTEX_KNOWN_BITS = 0x3f3,
};

enum rwlock_word { READERS, WRITERS, PHASE_FUTEX, WRITERS_FUTEX, FIRST_PAD, SECOND_PAD, WRITER };
enum { WRITE_PHASE = 1, WRITE_LOCKED = 2, READERS_WAIT = 4, READER_SHIFT = 3 };

/* What the names of a sleeper's innermost functions say of it. */
enum waiter {
    IN_MUTEX = 1 << 0,
    IN_RWLOCK = 1 << 1,
    IN_PLAIN_LOCK = 1 << 2,
    IN_CONDITION = 1 << 3,
    IN_OTHER_WAIT = 1 << 4,
    WAITER_IS_KNOWN = 1 << 5,
};

static const struct {
    enum waiter waiter;
    const char *functions;
} waiters[] = {
    {IN_MUTEX, "pthread_mutex_*|__pthread_mutex_*|___pthread_mutex_*|mtx_*"},
    {IN_RWLOCK, "pthread_rwlock_*|__pthread_rwlock_*|___pthread_rwlock_*"},
    {IN_PLAIN_LOCK, "__lll_lock_wait_private|__lock|__lockfile"},
    {IN_CONDITION, "pthread_cond_*|__pthread_cond_*"},
    {IN_OTHER_WAIT, "sem_*|__new_sem_*|do_futex_wait|pthread_barrier_wait|syscall|runtime.*"},
};

void waits_deinit(struct wait_list *waits)
{
    for (size_t i = 0; i < waits->count; i++)
        free(waits->items[i].name);

    free(waits->items);
    number_map_deinit(&waits->by_thread);
    *waits = (struct wait_list){0};
}

const struct wait *waits_of(const struct wait_list *waits, uint32_t thread)
{
    uint64_t position = number_map_get(&waits->by_thread, thread);

    return position && waits->items[position - 1].kind ? &waits->items[position - 1] : NULL;
}

/* Copying */

static unsigned operation_of(const struct system_call *call)
{
    return (unsigned)call->arguments[1] & (unsigned)FUTEX_CMD_MASK;
}

static bool is_inheriting(const struct system_call *call)
{
    return operation_of(call) == FUTEX_LOCK_PI || operation_of(call) == LOCK_PI2;
}

/* Most sleepers wait for a value of 0, as no lock's do. A restarted call keeps its arguments. */
static bool may_wait_for_another(const struct space *space, const struct system_call *call)
{
    bool waits = operation_of(call) == FUTEX_WAIT || operation_of(call) == FUTEX_WAIT_BITSET;

    if (!call->is_known || call->arguments[0] % 4 ||
        !((waits && (uint32_t)call->arguments[2] >= CONTENDED) || is_inheriting(call)))
        return false;

    AUTO_FREE char *name = system_call_name(space, call);

    return name && name_is_among(name, "futex|futex_time64|restart_syscall");
}

static bool copy_words(struct space *space, struct wait *wait)
{
    uint8_t bytes[sizeof wait->words] = {0};
    size_t before = WORDS_BEFORE_FUTEX * sizeof(uint32_t);
    struct cursor cursor =
        elf_cursor(space_process_header(space), (struct span){bytes, sizeof bytes});

    /* A lock may lie at either end of a mapping. */
    bool is_whole = space_read(space, wait->address - before, bytes, sizeof bytes);

    for (size_t i = 0; i < FUTEX_WORDS; i++)
        wait->words[i] = is_whole ? cursor_u32(&cursor)
                                  : (uint32_t)peek_number(space, wait->address - before + 4 * i, 4);
    return wait->words[WORDS_BEFORE_FUTEX];
}

/* Registers are of the stop itself. But some kernels overwrite the first argument there. */
static struct system_call call_of(struct space *space, const struct thread *thread)
{
    struct system_call call = system_call_of(space, thread);

    return thread->saved_count && call.arguments[0] != UINT64_MAX ? call : thread->call;
}

void waits_copy(struct wait_list *waits, struct space *space)
{
    const struct thread_list *threads = space_threads(space);

    waits_deinit(waits);
    for (size_t i = 0; i < threads->count; i++) {
        const struct thread *thread = &threads->items[i];
        struct wait wait = {thread->id, .call = call_of(space, thread)};

        wait.address = wait.call.arguments[0];
        wait.has_timeout = wait.call.arguments[3];
        if (!thread->id || !may_wait_for_another(space, &wait.call) || !copy_words(space, &wait))
            continue;

        *ARRAY_PUSH(waits) = wait;
        number_map_put(&waits->by_thread, thread->id, waits->count);
    }
}

/* A join, which most programs are in, waits on a thread's ID and is not private. */
bool thread_may_wait_for_lock(struct space *space, const struct thread *thread)
{
    struct system_call call = call_of(space, thread);
    uint32_t awaited = (uint32_t)call.arguments[2];

    return (awaited <= WAITED_FOR || awaited & FUTEX_WAITERS || is_inheriting(&call) ||
            (call.arguments[1] & FUTEX_PRIVATE_FLAG && awaited & READERS_WAIT &&
             awaited & WRITE_LOCKED)) &&
           may_wait_for_another(space, &call);
}

/* Threads' IDs */

/* glibc tells debuggers where its struct pthread has the ID: the third of three 32-bit numbers. */
static bool find_id_offset(struct space *space, const struct stack_list *stacks, uint64_t *offset)
{
    uint16_t machine = space_process_header(space)->arch->machine;

    for (size_t i = 0; (machine == EM_X86_64 || machine == EM_AARCH64) && i < stacks->count; i++) {
        const struct stack_frame *frame = stacks->items[i].frames.items;
        uint64_t field = frame && code_is_in_runtime_library(&frame->code)
                             ? peek_symbol(&frame->code, "_thread_db_pthread_tid")
                             : 0;

        if (!field)
            continue;

        *offset = peek_number(space, field + 8, 4);
        if (machine == EM_AARCH64)
            *offset -=
                peek_number(space, peek_symbol(&frame->code, "_thread_db_sizeof_pthread"), 4);
        return true;
    }
    return false;
}

/* A lock records the ID that a thread knows itself by. In a container, we see it by another. */
static void map_own_ids(struct number_map *ids, struct space *space,
                        const struct stack_list *stacks)
{
    const struct live_process *live = space_live(space);
    const struct thread_list *threads = space_threads(space);
    uint64_t offset; /* of a thread's ID, from its thread pointer */
    bool is_contained = live && live_thread_own_id(live, threads->items->id) != threads->items->id;

    for (size_t i = 0; i < threads->count; i++) {
        uint32_t id = threads->items[i].id;

        if (id)
            number_map_put(ids, is_contained ? live_thread_own_id(live, id) : id, id);
    }

    /* gcore, run outside the container, writes the outer IDs. */
    if (live || !find_id_offset(space, stacks, &offset))
        return;

    for (size_t i = 0; i < threads->count; i++) {
        const struct thread *thread = &threads->items[i];
        uint64_t own =
            thread->thread_pointer ? peek_number(space, thread->thread_pointer + offset, 4) : 0;

        if (own && thread->id)
            number_map_put(ids, own, thread->id);
    }
}

/* Telling the kinds apart. Where no function's name vouches for one, its owner must. */

struct suspect {
    struct wait *wait;
    const struct elf_file *process;
    const struct number_map *own_ids;
    unsigned waiter;  /* enum waiter */
    uint32_t awaited; /* the value that it sleeps on */
};

static bool is_thread(const struct suspect *suspect, uint32_t own_id)
{
    return own_id && number_map_get(suspect->own_ids, own_id);
}

static bool take_as_mutex(struct suspect *suspect)
{
    struct wait *wait = suspect->wait;
    const uint32_t *words = wait->words + WORDS_BEFORE_FUTEX;
    bool is_wide = suspect->process->is_64 || suspect->process->arch->machine == EM_X86_64;
    uint32_t kind = words[is_wide ? 4 : 3];
    uint32_t users = words[is_wide ? 3 : 4];
    bool has_id_in_futex = kind & (MUTEX_ROBUST | MUTEX_INHERITS);
    uint32_t owner = has_id_in_futex ? words[0] & FUTEX_TID_MASK : words[2];
    bool is_named = suspect->waiter & IN_MUTEX;

    if (kind & ~(uint32_t)MUTEX_KNOWN_BITS || owner >= LARGEST_ID ||
        (has_id_in_futex ? !is_inheriting(&wait->call) && !(suspect->awaited & FUTEX_WAITERS)
                         : suspect->awaited != CONTENDED || words[0] > CONTENDED))
        return false;

    /* pthread_cond_wait() takes its mutex again by a plain wait, and sleeps by the other kind. */
    bool is_other = suspect->waiter & IN_OTHER_WAIT ||
                    (suspect->waiter & IN_CONDITION && operation_of(&wait->call) != FUTEX_WAIT);

    if (!is_named && (is_other || !is_thread(suspect, owner) || !users || users >= LARGEST_ID))
        return false;

    wait->kind = WAIT_MUTEX;
    wait->owner = owner;
    wait->is_shared = kind & MUTEX_SHARED;
    return true;
}

/* A waiter sleeps on one of three words. Only the right start makes them all agree. */
static bool take_as_rwlock(struct suspect *suspect, enum rwlock_word futex)
{
    struct wait *wait = suspect->wait;
    const uint32_t *words = wait->words + WORDS_BEFORE_FUTEX - futex;
    bool is_wide = suspect->process->is_64 || suspect->process->arch->machine == EM_X86_64;
    uint32_t writer = words[WRITER + !is_wide];

    if (words[FIRST_PAD] || words[SECOND_PAD] || words[PHASE_FUTEX] > WAITED_FOR ||
        !(words[READERS] & WRITE_LOCKED) || (words[WRITERS_FUTEX] | 2) != WAITED_FOR ||
        words[futex] != suspect->awaited || (futex == READERS && !(words[READERS] & READERS_WAIT)))
        return false;
    if (!(suspect->waiter & IN_RWLOCK) &&
        (suspect->waiter & (IN_CONDITION | IN_OTHER_WAIT) || !is_thread(suspect, writer)))
        return false;

    bool reads = futex == READERS || (futex == PHASE_FUTEX && suspect->awaited == WAITED_FOR);

    wait->kind = reads ? WAIT_TO_READ : WAIT_TO_WRITE;
    wait->address -= futex * sizeof(uint32_t);
    wait->owner = writer;
    wait->readers = words[READERS] & WRITE_PHASE ? 0 : words[READERS] >> READER_SHIFT;
    wait->is_shared = !(wait->call.arguments[1] & FUTEX_PRIVATE_FLAG);
    return true;
}

/*
 * When a thread ends, the kernel clears a word of its struct pthread, and wakes whoever sleeps on
 * that. It holds the thread's ID or, since glibc 2.43, a state.
 */
static bool take_as_join(struct suspect *suspect, struct space *space)
{
    struct wait *wait = suspect->wait;

    if (wait->call.arguments[1] & FUTEX_PRIVATE_FLAG ||
        wait->words[WORDS_BEFORE_FUTEX] != suspect->awaited || suspect->waiter != WAITER_IS_KNOWN)
        return false;

    uint32_t beside_state = suspect->awaited == JOINABLE && suspect->process->is_64
                                ? (uint32_t)peek_number(space, wait->address - ID_TO_JOIN_STATE, 4)
                                : 0;
    uint32_t joined = is_thread(suspect, beside_state) ? beside_state : suspect->awaited;

    if (!is_thread(suspect, joined))
        return false;

    wait->kind = WAIT_JOIN;
    wait->owner = joined;
    return true;
}

/* musl's mutex has its type before the futex, and its owner in it unless it is a plain one.
 * Its rwlock starts with the futex. Both set the top bit for a waiter. */
static bool take_as_other_lock(struct suspect *suspect)
{
    struct wait *wait = suspect->wait;
    bool is_musl_mutex = suspect->waiter & IN_MUTEX && suspect->awaited & FUTEX_WAITERS &&
                         !(suspect->awaited & FUTEX_OWNER_DIED);

    if (is_musl_mutex) {
        wait->kind = WAIT_MUTEX;
        wait->address -= sizeof(uint32_t);
        if (wait->words[WORDS_BEFORE_FUTEX - 1] & 15)
            wait->owner = suspect->awaited & FUTEX_TID_MASK;
    } else if (suspect->waiter & IN_PLAIN_LOCK ||
               (suspect->waiter & IN_RWLOCK && suspect->awaited & FUTEX_WAITERS)) {
        wait->kind = WAIT_LOCK;
    }
    return wait->kind;
}

/* `known` has the answer for each address that was looked at. */
static unsigned find_waiter(struct number_map *known, const struct stack *stack, size_t depth)
{
    uint64_t address = stack->frames.items[depth].code.address;
    uint64_t waiter = number_map_get(known, address);
    CLEANUP(calls_deinit) struct call_list calls = {0};

    if (waiter)
        return (unsigned)waiter;

    calls_add_frame(&calls, stack, depth);
    for (size_t i = 0; i < COUNT_OF(waiters); i++)
        waiter |= calls_find(&calls, waiters[i].functions) ? waiters[i].waiter : 0;

    /* Rust's locks have moved between modules, but all wait in a function with this ending. */
    for (size_t i = 0; i < calls.count; i++) {
        if (calls.items[i].is_runtime && text_ends_with(text_of(calls.items[i].name), "_contended"))
            waiter |= IN_PLAIN_LOCK;
    }

    number_map_put(known, address, waiter | WAITER_IS_KNOWN);
    return (unsigned)waiter | WAITER_IS_KNOWN;
}

static void explain_wait(struct wait *wait, struct space *space, unsigned waiter,
                         const struct number_map *own_ids)
{
    struct suspect suspect = {wait, space_process_header(space), own_ids, waiter,
                              (uint32_t)wait->call.arguments[2]};
    bool is_known = take_as_rwlock(&suspect, PHASE_FUTEX) ||
                    take_as_rwlock(&suspect, WRITERS_FUTEX) || take_as_rwlock(&suspect, READERS) ||
                    take_as_mutex(&suspect) || take_as_other_lock(&suspect) ||
                    take_as_join(&suspect, space);

    if (is_known && wait->kind != WAIT_JOIN)
        wait->name = peek_name(space, wait->address);
    if (is_known && wait->owner)
        wait->holder = (uint32_t)number_map_get(own_ids, wait->owner);
}

/* Each thread waits for at most one other, so a walk that meets its own trail has found a cycle. */
static void find_deadlocks(struct wait_list *waits)
{
    AUTO_FREE size_t *trail = must_calloc(waits->count + 1, sizeof *trail);

    for (size_t start = 1; start <= waits->count; start++) {
        size_t at = start;

        for (; at && !trail[at];
             at = number_map_get(&waits->by_thread, waits->items[at - 1].holder))
            trail[at] = start;
        if (!at || trail[at] != start)
            continue;

        waits->deadlock_count++;
        for (; !waits->items[at - 1].deadlock;
             at = number_map_get(&waits->by_thread, waits->items[at - 1].holder))
            waits->items[at - 1].deadlock = waits->deadlock_count;
    }
}

void waits_explain(struct wait_list *waits, struct space *space, const struct stack_list *stacks)
{
    CLEANUP(number_map_deinit) struct number_map own_ids = {0};
    CLEANUP(number_map_deinit) struct number_map waiter_by_address = {0};

    if (waits->count)
        map_own_ids(&own_ids, space, stacks);

    for (size_t i = 0; i < stacks->count; i++) {
        const struct stack *stack = &stacks->items[i];
        uint64_t position = number_map_get(&waits->by_thread, stack->thread.id);
        unsigned waiter = WAITER_IS_KNOWN;

        if (!position || waits->items[position - 1].kind)
            continue;

        for (size_t depth = 0; depth < MIN_OF(stack->frames.count, FRAMES_LOOKED_AT); depth++)
            waiter |= find_waiter(&waiter_by_address, stack, depth);
        explain_wait(&waits->items[position - 1], space, waiter, &own_ids);
    }
    find_deadlocks(waits);
}
