#include "logs/kernel_match.h"

#include <inttypes.h>
#include <stdlib.h>

#include "arch/call_site.h"
#include "base/hash.h"

#define MOST_CHECKS (1 << 18)
#define LONGEST_ECHO 256

/* KASLR moves a kernel by at least this much. */
#define SMALLEST_SLIDE ((uint64_t)2 << 20)

/* x86 patches a call of a thunk into a shorter one, so the return address is inside the old. */
#define LONGEST_PATCH_GAP 4

struct probe {
    struct kernel_match *match;
    const struct kernel_entry *entry;
    struct kernel_check check;
    uint64_t vaddr; /* of an answer that fits, in the kernel itself; or 0 */
    bool has_wrong_page_offset;
};

void kernel_match_deinit(struct kernel_match *match)
{
    text_map_deinit(&match->reason_by_module);
    string_list_deinit(&match->reasons);
    number_map_deinit(&match->by_frame);
    free(match->checks.items);
    *match = (struct kernel_match){0};
}

void kernel_match_trim(struct kernel_match *match, unsigned epoch)
{
    if (match->epoch != epoch || match->checks.count > MOST_CHECKS) {
        number_map_clear(&match->by_frame);
        match->checks.count = 0;
    }
    match->epoch = epoch;
}

static bool follows_call(const struct kernel_answer *answer)
{
    const struct elf_file *file = module_runtime_file(answer->binary);
    uint16_t machine = module_layout(answer->binary)->machine;
    uint64_t last = answer->binary_vaddr + (machine == EM_X86_64 ? LONGEST_PATCH_GAP : 0);

    for (uint64_t end = answer->binary_vaddr; file && end <= last; end++) {
        size_t size = MIN_OF(LONGEST_CALL, answer->symbol_offset + end - answer->binary_vaddr);
        struct span code = elf_bytes_from(file, end - size);

        if (code.size < size ||
            call_before(machine, file->big_endian, (struct span){code.data, size}, end).kind !=
                CALL_NONE)
            return true;
    }
    return !file;
}

static bool has_wrong_page_offset(const struct kernel_query *query,
                                  const struct kernel_answer *answer)
{
    return query->has_address && answer->has_vaddr && !answer->module &&
           (query->address - answer->vaddr) % LOG_PAGE != 0;
}

bool kernel_answer_matches(const struct kernel_entry *entry, const struct kernel_answer *answer)
{
    const struct kernel_query *query = &entry->frame.query;

    if (!entry->traced)
        return true;
    if (has_wrong_page_offset(query, answer))
        return false;

    /* A name and an address that agree are proof enough, even below an interrupt. */
    return !query->is_return || !answer->binary || entry->traced->frame.may_be_exact ||
           (query->has_address && query->name.data && !answer->module) || follows_call(answer);
}

static void visit(void *context, const struct kernel_answer *answer)
{
    struct probe *probe = context;

    probe->check.answers++;
    probe->has_wrong_page_offset |=
        probe->entry->traced && has_wrong_page_offset(&probe->entry->frame.query, answer);

    if (kernel_answer_matches(probe->entry, answer)) {
        probe->check.matching++;
        probe->vaddr = answer->has_vaddr && !answer->module ? answer->vaddr : 0;
    }
}

void kernel_entry_explain(const struct kernel_entry *entry, const char *cause, struct error *error)
{
    error_set(error, 0, "line %" PRIu64 ": %.*s: %s", entry->line_number,
              TEXT_ARGS(text_head(text_trim(entry->frame.text), LONGEST_ECHO)), cause);
}

/* Only the first of each module is kept. */
static void note_mismatch(const struct probe *probe, const char *cause)
{
    struct kernel_match *match = probe->match;
    struct text module = probe->entry->frame.query.module;
    uint64_t *position =
        text_map_insert(&match->reason_by_module, module.data ? module : text_of(""));
    struct error reason;

    if (*position)
        return;

    kernel_entry_explain(probe->entry, cause, &reason);
    string_list_add(&match->reasons, reason.message);
    *position = match->reasons.count;
}

/* A line that is cut short in the size has the first digits of the right one. */
static bool is_truncated(uint64_t logged, uint64_t size)
{
    while (size > logged)
        size >>= 4;
    return size == logged;
}

static void note_slide(const struct probe *probe)
{
    struct kernel_match *match = probe->match;
    uint64_t slide = probe->entry->frame.query.address - probe->vaddr;
    uint64_t change = MIN_OF(slide - match->slide, match->slide - slide);

    if (match->has_slide && change && change < SMALLEST_SLIDE)
        note_mismatch(probe, "no one slide fits it and the frames before it: the wrong kernel");

    match->has_slide = true;
    match->slide = slide;
}

static void count_frame(struct probe *probe, const struct kernel_visitor *visitor,
                        const struct error *failure)
{
    const struct kernel_query *query = &probe->entry->frame.query;
    struct kernel_match *match = probe->match;
    const struct kernel_check *check = &probe->check;

    probe->check.is_known = check->answers || visitor->has_other_size;
    match->matching += check->matching > 0;
    match->calls += check->matching && query->is_return;

    if (!query->name.data)
        return;
    if (check->matching == 1 && query->has_address && probe->vaddr && probe->entry->traced)
        note_slide(probe);
    if (check->matching || probe->entry->may_be_user_code)
        return;

    if (visitor->has_other_size &&
        !(query->has_size && is_truncated(query->size, visitor->other_size)))
        note_mismatch(probe, failure->message);
    else if (probe->has_wrong_page_offset)
        note_mismatch(probe, "its address does not fit its place in the image: the wrong kernel");
    else if (check->answers && !query->module.data)
        match->missing_calls++;
}

static uint64_t hash_of_frame(const struct kernel_entry *entry)
{
    const struct kernel_query *query = &entry->frame.query;
    uint64_t numbers[] = {query->address, query->offset, query->size,
                          query->is_return | entry->may_be_user_code << 1 |
                              (entry->traced ? 4 | entry->traced->frame.may_be_exact << 3 : 0),
                          query->module.size ? hash64(query->module.data, query->module.size, 0)
                                             : 0};

    return hash64(numbers, sizeof numbers,
                  query->name.size ? hash64(query->name.data, query->name.size, 0) : 0);
}

struct kernel_check *kernel_match_add(struct kernel_match *match, struct kernel *kernel,
                                      const struct kernel_entry *entry)
{
    uint64_t key = hash_of_frame(entry);
    size_t position = number_map_get(&match->by_frame, key);

    if (position)
        return &match->checks.items[position - 1];

    struct probe probe = {match, entry};
    struct kernel_visitor visitor = {visit, &probe, .skips_addresses = true};
    struct error failure = {0};

    /* Where a bare address lies may depend on the slide that the named frames show. */
    if (entry->frame.query.name.data)
        kernel_lookup(kernel, &entry->frame.query, &visitor, &failure);
    count_frame(&probe, &visitor, &failure);

    *ARRAY_PUSH(&match->checks) = probe.check;
    number_map_put(&match->by_frame, key, match->checks.count);
    return &match->checks.items[match->checks.count - 1];
}

const char *kernel_match_mismatch(const struct kernel_match *match, struct text module)
{
    const uint64_t *position =
        text_map_find(&match->reason_by_module, module.data ? module : text_of(""));

    if (position)
        return match->reasons.items[*position - 1];
    return !module.data && match->missing_calls * MATCHES_PER_BAD_FRAME > match->calls
               ? "many of the kernel's return addresses follow no call: the wrong kernel"
               : NULL;
}
