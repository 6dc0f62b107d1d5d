#include "logs/load_bias.h"

#include "base/memory.h"

/* The odds against an answer by chance, as powers of two. A named file needs only its place. */
#define MARGIN 9
#define MARGIN_WHEN_NAMED 3

#define LOWEST_LOAD 0x100000
#define MOST_ANCHORS 16
#define MOST_PAGES (1 << 20)
#define PASSES_FOR_A_STRAY 8

struct bias_search {
    const struct bias_question *question;
    bool is_whole;   /* no frame may lie outside the object */
    bool is_sampled; /* a few may be no frames at all */

    uint64_t tries;
    uint64_t best;
    unsigned best_weight, next_weight; /* plus one, so that 0 is none */
};

/* The weight of the evidence for a bias, plus one; or 0 when there is some against it. */
static unsigned weight_of(const struct bias_search *search, uint64_t bias)
{
    const struct bias_question *question = search->question;
    struct log_object *object = question->object;
    size_t strays_left = search->is_sampled ? question->count / PASSES_FOR_A_STRAY : 0;
    unsigned weight = 1;

    for (size_t i = 0; i < question->count; i++) {
        uint64_t vaddr = question->frames[i]->address - bias;

        if (!search->is_whole && vaddr - object->first_page >= object->limit - object->first_page)
            continue;

        struct log_finding finding = log_try_vaddr(object, question->frames[i], vaddr);

        if (finding.misfit == FITS)
            weight += finding.weight;
        else if (finding.misfit >= FIRST_STRONG_MISFIT ||
                 (finding.misfit >= FIRST_WEAK_MISFIT && strays_left-- == 0))
            return 0;
    }
    return weight;
}

/* Tries each place from `start` to `limit` that ends as the anchor's address does. */
static void try_pages(struct bias_search *search, const struct log_frame *anchor, uint64_t start,
                      uint64_t limit)
{
    uint64_t vaddr = start + (anchor->address - start) % LOG_PAGE;

    for (size_t i = 0; vaddr >= start && vaddr <= limit && i < MOST_PAGES; vaddr += LOG_PAGE, i++) {
        uint64_t bias = anchor->address - vaddr;

        if (search->best_weight && bias == search->best)
            continue;

        bool fits = log_try_vaddr(search->question->object, anchor, vaddr).misfit == FITS;
        unsigned weight = fits ? weight_of(search, bias) : 0;

        search->tries++;
        search->next_weight = MAX_OF(search->next_weight, MIN_OF(weight, search->best_weight));
        if (weight > search->best_weight) {
            search->best = bias;
            search->best_weight = weight;
        }
    }
}

/* A name that the file has leaves only a page or two. */
static bool try_by_name(struct bias_search *search)
{
    const struct bias_question *question = search->question;
    struct log_object *object = question->object;
    size_t anchors = 0;

    for (size_t i = 0; i < question->count && anchors < MOST_ANCHORS; i++) {
        const struct log_frame *frame = question->frames[i];

        if (!frame->symbol.size || frame->is_answered)
            continue;

        const struct log_symbols *symbols = log_names_find(&object->names, frame->symbol);
        struct index_symbol symbol =
            symbols->count == 1 ? symbols->items[0] : (struct index_symbol){0};

        if (symbol.size) {
            try_pages(search, frame, symbol.vaddr, symbol.vaddr + symbol.size);
            anchors += search->is_whole && !search->is_sampled ? MOST_ANCHORS : 1;
        }
    }
    return anchors > 0;
}

static void try_by_calls(struct bias_search *search)
{
    const struct bias_question *question = search->question;
    size_t anchors = !search->is_whole ? MOST_ANCHORS : search->is_sampled ? 2 : 1;
    size_t first = 0;

    /* A return address rules out most pages at once. */
    while (search->is_whole && first + 1 < question->count &&
           question->frames[first]->is_return == RETURN_NEVER)
        first++;

    size_t stride = MAX_OF((question->count - first) / anchors, 1);

    for (size_t i = first; i < question->count && anchors-- > 0; i += stride)
        try_pages(search, question->frames[i], question->object->code_start,
                  question->object->code_limit);
}

/* Where a program lies without ASLR, as under gdb, and where Valgrind puts one. */
static bool try_usual(const struct bias_search *search, uint64_t *bias)
{
    static const uint64_t without_aslr[] = {0x555555554000, 0xaaaaaaaa0000, 0x56555000, 0};
    static const uint64_t under_valgrind[] = {0x108000, 0x4000000, 0};
    const struct bias_question *question = search->question;
    const uint64_t *usual =
        question->frames[0]->form->traits & FORM_LOADS_LOW ? under_valgrind : without_aslr;

    for (; question->object->is_program && *usual; usual++) {
        *bias = *usual;
        if (question->frames[0]->address - *bias < question->object->code_limit &&
            weight_of(search, *bias))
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

enum bias_answer log_find_bias(const struct bias_question *question, uint64_t *bias)
{
    struct bias_search search = {question, question->is_named || question->object->is_program,
                                 question->frames[0]->form->traits & FORM_SAMPLED};
    unsigned needed = question->is_named ? MARGIN_WHEN_NAMED : MARGIN;

    /* No library lies where the program does. */
    if (!may_be_loaded_at(question->object, question->frames[0]) ||
        (!search.is_whole && log_is_program_address(question->frames[0]->address)))
        return BIAS_NONE_FITS;
    if (try_usual(&search, bias))
        return BIAS_FOUND;
    if (!try_by_name(&search))
        try_by_calls(&search);
    if (!search.best_weight)
        return BIAS_NONE_FITS;

    *bias = search.best;
    if (question->is_named && search.tries == 1)
        return BIAS_FOUND;

    for (uint64_t tries = search.tries; tries > 1; tries /= 2)
        needed++;

    /* Where any frames may be another object's, two that fit by chance are no rival to ten. */
    bool has_rival =
        search.next_weight && (search.is_whole || search.next_weight + MARGIN > search.best_weight);

    return search.best_weight > needed && !has_rival ? BIAS_FOUND : BIAS_OPEN;
}
