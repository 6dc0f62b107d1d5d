#include "space/stack_copy.h"

#include <unistd.h>

#include "base/sort.h"
#include "space/state.h"

#define LARGEST_STACK ((uint64_t)256 << 20)

/* A walk that needs more gets it in the next stop. */
#define BUDGET_FOR_OPEN_STACKS ((uint64_t)8 << 20)
#define SMALLEST_SHARE ((uint64_t)8 << 10)
#define LARGEST_SHARE ((uint64_t)256 << 10)

/* Without a guard page, one mapping may hold many stacks. No thread's own is deeper than this. */
#define DEEPEST_UNGUARDED ((uint64_t)16 << 20)

static void copy_memory(struct space *space, uint64_t start, uint64_t end)
{
    CLEANUP(buffer_deinit) struct buffer bytes = {0};
    ssize_t got =
        pread(space->snapshot_memory, buffer_room(&bytes, end - start), end - start, (off_t)start);

    if (got > 0) {
        bytes.size = (size_t)got;
        space_add_memory(space, start, &bytes);
    }
}

static uint64_t share_of(size_t count)
{
    return MIN_OF(MAX_OF(BUDGET_FOR_OPEN_STACKS / MAX_OF(count, 1), SMALLEST_SHARE), LARGEST_SHARE);
}

static uint64_t stack_size(struct space *space, uint64_t sp, uint64_t thread_block, uint64_t share)
{
    /* The first thread's stack may have grown down since the mappings were read. */
    const struct mapping *mapping = mapping_table_from(&space->mappings, sp);

    if (!mapping)
        return share;

    uint64_t size = MIN_OF(mapping->limit - sp, LARGEST_STACK);
    bool is_guarded = space_has_guard_below(space, mapping);

    /* C libraries put the thread control block just above the stack. */
    if (thread_block - sp < MIN_OF(size, is_guarded ? LARGEST_STACK : DEEPEST_UNGUARDED))
        return thread_block - sp;

    /* A heap for coroutines may lie above a guard too, and hold all their stacks. */
    if (text_is(mapping->name, "[stack]") || (is_guarded && !thread_block))
        return size;
    return MIN_OF(size, share);
}

void copy_stack(struct space *space, const struct thread *thread, uint64_t thread_block,
                size_t thread_count)
{
    const struct unwind_abi *abi = space->program->arch->unwind;
    uint64_t sp = thread->registers.values[abi->sp];

    if (!register_is_known(&thread->registers, abi->sp) || !sp)
        return;

    /* The red zone may reach into a page that is not there. */
    uint64_t below = space_mapping_at(space, sp - abi->red_zone) ? abi->red_zone : 0;

    copy_memory(space, sp - below,
                sp + stack_size(space, sp, thread_block, share_of(thread_count)));
}

void copy_uncopied_pages(struct space *space)
{
    const uint64_t *pages = space->uncopied.items;
    size_t count = space->uncopied.count;

    /* The stack has moved on since, so what lies around each page is taken too. */
    uint64_t margin = MIN_OF(share_of(count), LARGEST_SHARE / 8) & -SMALLEST_PAGE;

    sort_by_key(space->uncopied.items, count, sizeof *pages);

    for (size_t i = 0; i < count;) {
        const struct mapping *mapping = space_mapping_at(space, pages[i]);
        uint64_t start = pages[i];
        uint64_t end = pages[i++] + margin;

        for (; mapping && i < count && pages[i] <= end && pages[i] < mapping->limit; i++)
            end = pages[i] + margin;
        if (mapping)
            copy_memory(space, start, MIN_OF(end, mapping->limit));
    }
}
