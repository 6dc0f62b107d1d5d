#include "logs/kernel_survey.h"

#include <inttypes.h>
#include <stdlib.h>

#include "arch/call_site.h"
#include "base/hash.h"

#define MOST_FINDINGS (1 << 18)
#define LONGEST_ECHO 256

/* KASLR moves a kernel by at least this much. */
#define SMALLEST_SLIDE ((uint64_t)2 << 20)

/* x86 patches a call of a thunk into a shorter one, so the return address is inside the old. */
#define LONGEST_PATCH_GAP 4

struct probe {
    struct kernel_survey *survey;
    const struct kernel_entry *entry;
    struct kernel_finding finding;
    uint64_t vaddr; /* of an answer that fits, in the kernel itself; or 0 */
    bool has_size, is_off_page;
    uint64_t size;
};

void kernel_survey_deinit(struct kernel_survey *survey)
{
    text_map_deinit(&survey->refusals);
    string_list_deinit(&survey->reasons);
    number_map_deinit(&survey->by_claim);
    free(survey->findings.items);
    *survey = (struct kernel_survey){0};
}

void kernel_survey_trim(struct kernel_survey *survey, unsigned epoch)
{
    if (survey->epoch != epoch || survey->findings.count > MOST_FINDINGS) {
        number_map_clear(&survey->by_claim);
        survey->findings.count = 0;
    }
    survey->epoch = epoch;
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

static bool is_off_page(const struct kernel_query *query, const struct kernel_answer *answer)
{
    return query->has_address && answer->has_vaddr && !answer->module &&
           (query->address - answer->vaddr) % LOG_PAGE != 0;
}

bool kernel_answer_fits(const struct kernel_entry *entry, const struct kernel_answer *answer)
{
    const struct kernel_query *query = &entry->frame.query;

    if (!entry->traced)
        return true;
    if (is_off_page(query, answer))
        return false;

    /* A name and an address that agree are proof enough, even below an interrupt. */
    return !query->is_return || !answer->binary || entry->traced->frame.may_be_exact ||
           (query->has_address && query->name.data && !answer->module) || follows_call(answer);
}

static void visit(void *context, const struct kernel_answer *answer)
{
    struct probe *probe = context;

    probe->finding.answers++;
    probe->is_off_page |= probe->entry->traced && is_off_page(&probe->entry->frame.query, answer);

    if (kernel_answer_fits(probe->entry, answer)) {
        probe->finding.fits++;
        probe->vaddr = answer->has_vaddr && !answer->module ? answer->vaddr : 0;
    }
}

static void note_size(void *context, uint64_t size)
{
    struct probe *probe = context;

    probe->has_size = true;
    probe->size = size;
}

static void refuse(const struct probe *probe, const char *cause)
{
    const struct kernel_entry *entry = probe->entry;
    struct kernel_survey *survey = probe->survey;
    struct text module = entry->frame.query.module;
    uint64_t *position = text_map_insert(&survey->refusals, module.data ? module : text_of(""));

    if (*position)
        return;

    AUTO_FREE char *reason =
        must_format("line %" PRIu64 ": %.*s: %s", entry->line_number,
                    TEXT_ARGS(text_head(text_trim(entry->frame.text), LONGEST_ECHO)), cause);

    string_list_add(&survey->reasons, reason);
    *position = survey->reasons.count;
}

/* A line that is cut short in the size has the first digits of the right one. */
static bool is_cut_short(uint64_t logged, uint64_t size)
{
    while (size > logged)
        size >>= 4;
    return size == logged;
}

static void note_slide(const struct probe *probe)
{
    struct kernel_survey *survey = probe->survey;
    uint64_t slide = probe->entry->frame.query.address - probe->vaddr;
    uint64_t change = MIN_OF(slide - survey->slide, survey->slide - slide);

    if (survey->has_slide && change && change < SMALLEST_SLIDE)
        refuse(probe, "no one slide fits it and the frames before it: the wrong kernel");

    survey->has_slide = true;
    survey->slide = slide;
}

static void judge(struct probe *probe, const struct error *failure)
{
    const struct kernel_query *query = &probe->entry->frame.query;
    struct kernel_survey *survey = probe->survey;
    const struct kernel_finding *finding = &probe->finding;

    probe->finding.is_known = finding->answers || probe->has_size;
    survey->fits += finding->fits > 0;
    survey->calls += finding->fits && query->is_return;

    if (!query->name.data)
        return;
    if (finding->fits == 1 && query->has_address && probe->vaddr && probe->entry->traced)
        note_slide(probe);
    if (finding->fits || probe->entry->may_be_users)
        return;

    if (probe->has_size && !(query->has_size && is_cut_short(query->size, probe->size)))
        refuse(probe, failure->message);
    else if (probe->is_off_page)
        refuse(probe, "its address does not fit its place in the image: the wrong kernel");
    else if (finding->answers && !query->module.data)
        survey->missing_calls++;
}

static uint64_t hash_of_claim(const struct kernel_entry *entry)
{
    const struct kernel_query *query = &entry->frame.query;
    uint64_t numbers[] = {query->address, query->offset, query->size,
                          query->is_return | entry->may_be_users << 1 |
                              (entry->traced ? 4 | entry->traced->frame.may_be_exact << 3 : 0),
                          query->module.size ? hash64(query->module.data, query->module.size, 0)
                                             : 0};

    return hash64(numbers, sizeof numbers,
                  query->name.size ? hash64(query->name.data, query->name.size, 0) : 0);
}

struct kernel_finding *kernel_survey_add(struct kernel_survey *survey, struct kernel *kernel,
                                         const struct kernel_entry *entry)
{
    uint64_t key = hash_of_claim(entry);
    size_t position = number_map_get(&survey->by_claim, key);

    if (position)
        return &survey->findings.items[position - 1];

    struct probe probe = {survey, entry};
    struct kernel_visitor visitor = {visit, &probe, true, note_size};
    struct error failure = {0};

    /* Where a bare address lies may depend on what the survey finds. */
    if (entry->frame.query.name.data)
        kernel_lookup(kernel, &entry->frame.query, &visitor, &failure);
    judge(&probe, &failure);

    *ARRAY_PUSH(&survey->findings) = probe.finding;
    number_map_put(&survey->by_claim, key, survey->findings.count);
    return &survey->findings.items[survey->findings.count - 1];
}

const char *kernel_survey_refusal(const struct kernel_survey *survey, struct text module)
{
    const uint64_t *position =
        survey->reasons.count ? text_map_find(&survey->refusals, module.data ? module : text_of(""))
                              : NULL;

    if (position)
        return survey->reasons.items[*position - 1];
    return !module.data && survey->missing_calls * MATCHES_PER_BAD_FRAME > survey->calls
               ? "many of the kernel's return addresses follow no call: the wrong kernel"
               : NULL;
}
