#include "logs/load_bias.h"

#include "base/memory.h"

/* The evidence bits that a bias needs. It needs fewer when the log names the file. */
#define MARGIN 9
#define MARGIN_WHEN_NAMED 3

#define LOWEST_LOAD 0x100000
#define MOST_ANCHORS 16
#define MOST_PAGES (1 << 20)
#define FRAMES_PER_BAD_FRAME 8

struct bias_search {
    const struct bias_query *query;
    bool all_inside; /* no frame may lie outside the object */
    bool is_sampled; /* a few may be no frames at all */

    uint64_t tries;
    uint64_t best;
    unsigned best_score, runner_up_score; /* plus one, so that 0 is none */
};

/* The evidence bits for a bias, plus one; or 0 when a frame rules it out. */
static unsigned score_bias(const struct bias_search *search, uint64_t bias)
{
    const struct bias_query *query = search->query;
    struct log_object *object = query->object;
    size_t bad_frames_left = search->is_sampled ? query->count / FRAMES_PER_BAD_FRAME : 0;
    unsigned score = 1;

    for (size_t i = 0; i < query->count; i++) {
        uint64_t vaddr = query->frames[i]->address - bias;

        if (!search->all_inside && vaddr - object->first_page >= object->limit - object->first_page)
            continue;

        struct frame_match match = log_match_vaddr(object, query->frames[i], vaddr);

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

        bool fits = log_match_vaddr(search->query->object, anchor, vaddr).mismatch == MATCHES;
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

/* A name that the file has leaves only a page or two. */
static bool try_by_name(struct bias_search *search)
{
    const struct bias_query *query = search->query;
    struct log_object *object = query->object;
    size_t anchors = 0;

    for (size_t i = 0; i < query->count && anchors < MOST_ANCHORS; i++) {
        const struct log_frame *frame = query->frames[i];

        if (!frame->symbol.size || frame->has_source)
            continue;

        const struct log_symbols *symbols = log_names_find(&object->names, frame->symbol);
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
    const struct bias_query *query = search->query;
    size_t anchors = !search->all_inside ? MOST_ANCHORS : search->is_sampled ? 2 : 1;
    size_t first = 0;

    /* A return address rules out most pages at once. */
    while (search->all_inside && first + 1 < query->count &&
           query->frames[first]->pc_kind == PC_EXACT)
        first++;

    size_t stride = MAX_OF((query->count - first) / anchors, 1);

    for (size_t i = first; i < query->count && anchors-- > 0; i += stride)
        try_pages(search, query->frames[i], query->object->code_start, query->object->code_limit);
}

/* Where a program lies without ASLR, as under gdb, and where Valgrind puts one. */
static bool try_usual(const struct bias_search *search, uint64_t *bias)
{
    static const uint64_t without_aslr[] = {0x555555554000, 0xaaaaaaaa0000, 0x56555000, 0};
    static const uint64_t under_valgrind[] = {0x108000, 0x4000000, 0};
    const struct bias_query *query = search->query;
    const uint64_t *usual =
        query->frames[0]->form->traits & FORM_LOADS_LOW ? under_valgrind : without_aslr;

    for (; query->object->is_program && *usual; usual++) {
        *bias = *usual;
        if (query->frames[0]->address - *bias < query->object->code_limit &&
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

bool log_is_program_address(uint64_t address)
{
    return (address >= 0x550000000000 && address < 0x660000000000) || /* x86-64 */
           (address >= 0xaaaa00000000 && address < 0xab0000000000);   /* arm64 */
}

enum bias_result log_find_bias(const struct bias_query *query, uint64_t *bias)
{
    struct bias_search search = {query, query->is_named || query->object->is_program,
                                 query->frames[0]->form->traits & FORM_SAMPLED};
    unsigned needed = query->is_named ? MARGIN_WHEN_NAMED : MARGIN;

    /* No library lies where the program does. */
    if (!may_be_loaded_at(query->object, query->frames[0]) ||
        (!search.all_inside && log_is_program_address(query->frames[0]->address)))
        return BIAS_NONE_FITS;
    if (try_usual(&search, bias))
        return BIAS_FOUND;
    if (!try_by_name(&search))
        try_by_calls(&search);
    if (!search.best_score)
        return BIAS_NONE_FITS;

    *bias = search.best;
    if (query->is_named && search.tries == 1)
        return BIAS_FOUND;

    for (uint64_t tries = search.tries; tries > 1; tries /= 2)
        needed++;

    /* If frames may belong to other objects, a few match by chance: only a close score counts. */
    bool has_rival = search.runner_up_score &&
                     (search.all_inside || search.runner_up_score + MARGIN > search.best_score);

    return search.best_score > needed && !has_rival ? BIAS_FOUND : BIAS_AMBIGUOUS;
}
