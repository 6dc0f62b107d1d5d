#include "logs/load_bias.h"

#include <stdlib.h>

#include "logs/build_check.h"
#include "logs/symbol_names.h"

/* The evidence bits that a bias needs. It needs fewer when the log names the file. */
#define MARGIN 9
#define MARGIN_WHEN_NAMED 3

#define LOWEST_LOAD 0x100000
#define MOST_ANCHORS 16
#define MOST_PAGES (1 << 20)
#define FRAMES_PER_BAD_FRAME 8

/* Linux maps no other object this close to a program. */
#define ROOM_AROUND_A_PROGRAM ((uint64_t)16 << 20)

/* The search for one load of an object. */
struct bias_search {
    struct log_object *object;
    const struct log_frame **frames; /* by address, and no two at the same */
    size_t count;
    bool is_named;   /* the log says that they are all in this object */
    bool all_inside; /* no frame may lie outside the object */
    bool is_sampled; /* a few may be no frames at all */

    uint64_t tries;
    uint64_t best;
    unsigned best_score, runner_up_score; /* plus one, so that 0 is none */
};

/* The evidence bits for a bias, plus one; or 0 when a frame rules it out. */
static unsigned score_bias(const struct bias_search *search, uint64_t bias)
{
    struct log_object *object = search->object;
    size_t bad_frames_left = search->is_sampled ? search->count / FRAMES_PER_BAD_FRAME : 0;
    unsigned score = 1;

    for (size_t i = 0; i < search->count; i++) {
        uint64_t vaddr = search->frames[i]->address - bias;

        if (!search->all_inside && vaddr - object->first_page >= object->limit - object->first_page)
            continue;

        struct frame_match match = log_match_vaddr(object, search->frames[i], vaddr);

        if (match.mismatch == MATCHES)
            score += match.evidence_bits;
        else if (match.mismatch >= FIRST_STRONG_MISMATCH ||
                 (match.mismatch >= FIRST_WEAK_MISMATCH && bad_frames_left-- == 0))
            return 0;
    }
    return score;
}

/* Tries each vaddr from `start` to `limit` that has the anchor's offset in its page. */
static void try_pages(struct bias_search *search, const struct log_frame *anchor, uint64_t start,
                      uint64_t limit)
{
    uint64_t vaddr = start + (anchor->address - start) % LOG_PAGE;

    for (size_t i = 0; vaddr >= start && vaddr <= limit && i < MOST_PAGES; vaddr += LOG_PAGE, i++) {
        uint64_t bias = anchor->address - vaddr;

        if (search->best_score && bias == search->best)
            continue;

        bool fits = log_match_vaddr(search->object, anchor, vaddr).mismatch == MATCHES;
        unsigned score = fits ? score_bias(search, bias) : 0;

        search->tries++;
        search->runner_up_score =
            MAX_OF(search->runner_up_score, MIN_OF(score, search->best_score));
        if (score > search->best_score) {
            search->best = bias;
            search->best_score = score;
        }
    }
}

/* A frame whose function is in the file can lie in only a page or two. */
static bool try_by_name(struct bias_search *search)
{
    struct log_object *object = search->object;
    size_t anchors = 0;

    for (size_t i = 0; i < search->count && anchors < MOST_ANCHORS; i++) {
        const struct log_frame *frame = search->frames[i];

        if (!frame->symbol.size || frame->has_source)
            continue;

        const struct symbol_matches *symbols = log_find_symbols(object, frame->symbol);
        struct index_symbol symbol =
            symbols->count == 1 ? symbols->items[0] : (struct index_symbol){0};

        if (symbol.size) {
            try_pages(search, frame, symbol.vaddr, symbol.vaddr + symbol.size);
            anchors += search->all_inside && !search->is_sampled ? MOST_ANCHORS : 1;
        }
    }
    return anchors > 0;
}

static void try_by_calls(struct bias_search *search)
{
    size_t anchors = !search->all_inside ? MOST_ANCHORS : search->is_sampled ? 2 : 1;
    size_t first = 0;

    /* A return address rules out most pages at once. */
    while (search->all_inside && first + 1 < search->count &&
           search->frames[first]->pc_kind == PC_EXACT)
        first++;

    size_t stride = MAX_OF((search->count - first) / anchors, 1);

    for (size_t i = first; i < search->count && anchors-- > 0; i += stride)
        try_pages(search, search->frames[i], search->object->code_start,
                  search->object->code_limit);
}

/* Where a program lies without ASLR, as under gdb, and where Valgrind puts one. */
static bool try_usual(const struct bias_search *search, uint64_t *bias)
{
    static const uint64_t without_aslr[] = {0x555555554000, 0xaaaaaaaa0000, 0x56555000, 0};
    static const uint64_t under_valgrind[] = {0x108000, 0x4000000, 0};
    const uint64_t *usual =
        search->frames[0]->form->traits & FORM_LOADS_LOW ? under_valgrind : without_aslr;

    for (; search->object->is_program && *usual; usual++) {
        *bias = *usual;
        if (search->frames[0]->address - *bias < search->object->code_limit &&
            score_bias(search, *bias))
            return true;
    }
    return false;
}

/* A lower address belongs to a program that is not position-independent. */
static bool may_be_loaded_at(const struct log_object *object, const struct log_frame *frame)
{
    bool is_32 = object->layout->machine == EM_386 || object->layout->machine == EM_ARM;

    if (frame->form->traits & FORM_LOADS_LOW || is_32)
        return frame->address >= LOWEST_LOAD + object->code_start;
    return frame->address > UINT32_MAX;
}

/* True where Linux puts a position-independent program, and nothing else. */
static bool is_program_address(uint64_t address)
{
    return (address >= 0x550000000000 && address < 0x660000000000) || /* x86-64 */
           (address >= 0xaaaa00000000 && address < 0xab0000000000);   /* arm64 */
}

static enum frame_mismatch find_bias(struct bias_search *search, uint64_t *bias)
{
    unsigned needed = search->is_named ? MARGIN_WHEN_NAMED : MARGIN;

    /* No library lies where the program does. */
    if (!may_be_loaded_at(search->object, search->frames[0]) ||
        (!search->all_inside && is_program_address(search->frames[0]->address)))
        return MISMATCH_NO_BIAS_FITS;
    if (try_usual(search, bias))
        return MATCHES;
    if (!try_by_name(search))
        try_by_calls(search);
    if (!search->best_score)
        return MISMATCH_NO_BIAS_FITS;

    *bias = search->best;
    if (search->is_named && search->tries == 1)
        return MATCHES;

    for (uint64_t tries = search->tries; tries > 1; tries /= 2)
        needed++;

    /* If frames may belong to other objects, a few match by chance: only a close score counts. */
    bool has_rival = search->runner_up_score &&
                     (search->all_inside || search->runner_up_score + MARGIN > search->best_score);

    return search->best_score > needed && !has_rival ? MATCHES : MISMATCH_BIAS_UNKNOWN;
}

/* Grouping the frames by load */

static bool is_in_object(const struct log_entry *entry, uint64_t bias)
{
    uint64_t vaddr = entry->frame.address - bias;

    return vaddr >= entry->object->first_page && vaddr < entry->object->limit;
}

static bool is_surely_inside(const struct log_entry *entry)
{
    return entry->candidates || (entry->object->is_program && !entry->frame.may_be_prose &&
                                 is_program_address(entry->frame.address));
}

static void place_neighbours(struct log_resolver *resolver, struct log_entry **entries,
                             size_t count)
{
    struct log_entry *first = entries[0];
    AUTO_FREE const struct log_frame **frames = must_calloc(count, sizeof(void *));
    struct bias_search search = {first->object, frames, .is_named = is_surely_inside(first),
                                 .is_sampled = first->frame.form->traits & FORM_SAMPLED};
    const struct load_tally *tally = log_tally_of(resolver, first);
    enum frame_mismatch mismatch = MISMATCH_BIAS_UNKNOWN;
    uint64_t bias = tally->bias;

    for (size_t i = 0; i < count; i++) {
        if (tally->has_bias && is_in_object(entries[i], bias))
            mismatch = MATCHES;
        if (i == 0 || entries[i - 1]->frame.address != entries[i]->frame.address)
            frames[search.count++] = &entries[i]->frame;
    }

    search.all_inside = search.is_named || search.object->is_program;
    if (mismatch != MATCHES)
        mismatch = find_bias(&search, &bias);

    for (size_t i = 0; i < count; i++) {
        struct log_entry *entry = entries[i];

        if (mismatch == MATCHES && (entry->candidates || is_in_object(entry, bias))) {
            place_at_bias(entry, bias);
            continue;
        }

        entry->failure = is_surely_inside(entry)
                             ? log_explain_mismatch(entry->object, mismatch, &entry->frame)
                             : resolver->no_object.message;
        entry->object = NULL;
    }
}

/* How many of the sorted entries may be in the same load as the first. */
static size_t count_neighbours(struct log_entry *const *entries, size_t count)
{
    const struct log_entry *first = entries[0];
    uint64_t reach = first->object->limit - first->object->first_page +
                     (first->candidates ? 0 : ROOM_AROUND_A_PROGRAM);
    size_t taken = 1;

    while (taken < count && entries[taken]->object == first->object &&
           entries[taken]->position.process == first->position.process &&
           entries[taken]->frame.address - entries[taken - 1]->frame.address <= reach)
        taken++;
    return taken;
}

/* By object, by process, by address, and then in the order of the log. */
static int compare_entries(const void *first, const void *second)
{
    const struct log_entry *a = *(struct log_entry *const *)first;
    const struct log_entry *b = *(struct log_entry *const *)second;

    if (a->object != b->object)
        return (uintptr_t)a->object < (uintptr_t)b->object ? -1 : 1;
    if (a->position.process != b->position.process)
        return a->position.process < b->position.process ? -1 : 1;
    if (a->frame.address != b->frame.address)
        return a->frame.address < b->frame.address ? -1 : 1;
    return (a > b) - (a < b);
}

void log_infer_biases(struct log_resolver *resolver, struct log_entries *entries)
{
    AUTO_FREE struct log_entry **sorted = must_calloc(entries->count, sizeof(void *));
    size_t count = 0;

    for (size_t i = 0; i < entries->count; i++) {
        if (entries->items[i].needs_bias)
            sorted[count++] = &entries->items[i];
    }

    qsort(sorted, count, sizeof(void *), compare_entries);
    for (size_t i = 0, taken; i < count; i += taken) {
        taken = count_neighbours(sorted + i, count - i);
        place_neighbours(resolver, sorted + i, taken);
    }
}
