#include "space/bias.h"

#include <inttypes.h>

#include "base/setting.h"

#define LARGEST_PAGE UINT64_C(0x10000)

/* Weighing neighbours takes time by the square of this. Linkers write under ten. */
#define MOST_LOADS 64

struct loads {
    const struct elf_segment *items[MOST_LOADS];
    size_t count;
};

struct question {
    const struct elf_layout *layout;
    const struct mapping *mapping;
    const uint64_t *address;
};

static uint64_t end_offset(const struct mapping *mapping)
{
    return add_or_saturate(mapping->offset, mapping->limit - mapping->start);
}

static uint64_t bias_by(const struct elf_segment *segment, const struct mapping *mapping)
{
    return mapping->start - mapping->offset + segment->offset - segment->vaddr;
}

static bool overlaps(const struct elf_segment *segment, const struct mapping *mapping)
{
    return segment->type == PT_LOAD && segment->file_size &&
           segment->offset < end_offset(mapping) &&
           mapping->offset < add_or_saturate(segment->offset, segment->file_size);
}

/* The largest that it can have been made with: p_align does not say. */
static uint64_t page_size(const struct elf_layout *layout, const struct mapping *mapping)
{
    bool is_x86 = layout->machine == EM_X86_64 || layout->machine == EM_386;
    uint64_t bits = mapping->start | mapping->limit | mapping->offset | LARGEST_PAGE;

    return is_x86 ? SMALLEST_PAGE : MAX_OF(bits & -bits, SMALLEST_PAGE);
}

/* Given an offset in the segment's pages, the end of those pages. Otherwise the offset itself. */
static uint64_t end_of_pages(const struct elf_segment *segment, uint64_t page, uint64_t offset)
{
    uint64_t first = segment->offset & -page;
    uint64_t end = add_or_saturate(segment->offset, segment->file_size);

    end = add_or_saturate(end, page - 1) & -page;
    return first <= offset && offset < end ? end : offset;
}

/* How many bytes of the segment are made read-only once it is relocated. */
static uint64_t relro_size(const struct elf_layout *layout, const struct elf_segment *segment)
{
    const struct elf_segment *relro = layout_find_segment(layout, PT_GNU_RELRO);

    return relro && relro->vaddr - segment->vaddr < segment->memory_size ? relro->memory_size : 0;
}

static bool has_permissions(const struct question *question, const struct elf_segment *segment)
{
    unsigned flags = question->mapping->flags;

    if (!(flags & MAPPING_HAS_PERMISSIONS))
        return true;
    if (!(flags & (MAPPING_READ | MAPPING_EXECUTE)) ||
        !(flags & MAPPING_EXECUTE) != !(segment->flags & PF_X))
        return false;
    if (flags & MAPPING_WRITE)
        return segment->flags & PF_W;
    return !(segment->flags & PF_W) || relro_size(question->layout, segment);
}

static bool has_all_pages(const struct question *question, const struct elf_segment *segment)
{
    const struct mapping *mapping = question->mapping;

    return end_of_pages(segment, page_size(question->layout, mapping), mapping->offset) >=
           end_offset(mapping);
}

static bool needs_no_bias(const struct question *question, const struct elf_segment *segment)
{
    return question->layout->type == ET_EXEC && bias_by(segment, question->mapping) == 0;
}

static uint64_t distance_into(const struct question *question, const struct elf_segment *segment)
{
    return *question->address - bias_by(segment, question->mapping) - segment->vaddr;
}

static bool has_address_in_file(const struct question *question, const struct elf_segment *segment)
{
    return question->address && distance_into(question, segment) < segment->file_size;
}

static bool has_address(const struct question *question, const struct elf_segment *segment)
{
    return question->address && distance_into(question, segment) < segment->memory_size;
}

static bool stays_writable(const struct question *question, const struct elf_segment *segment)
{
    return question->mapping->flags & MAPPING_WRITE &&
           relro_size(question->layout, segment) < segment->file_size;
}

typedef bool segment_test(const struct question *question, const struct elf_segment *segment);

/* Keeps those that pass, unless none does. */
static void narrow(struct loads *loads, const struct question *question, segment_test *passes)
{
    size_t kept = 0;

    for (size_t i = 0; i < loads->count; i++) {
        if (passes(question, loads->items[i]))
            loads->items[kept++] = loads->items[i];
    }
    if (kept)
        loads->count = kept;
}

static bool fail_to_fit(const struct mapping *mapping, struct error *error)
{
    return FAIL(
        error, "the mapping at 0x%" PRIx64 ", of offset 0x%" PRIx64 ", fits no %sload segment; %s",
        mapping->start, mapping->offset, mapping->flags & MAPPING_EXECUTE ? "executable " : "",
        mapping->flags & MAPPING_EXECUTE ? "is this the file that was mapped?"
                                         : "it is a gap, plain data, or of another file");
}

static bool fail_to_decide(const struct mapping *mapping, struct error *error)
{
    return FAIL(error,
                "the mapping at 0x%" PRIx64 " fits several load segments; its permissions, an "
                "address in it, or the whole maps file would decide",
                mapping->start);
}

static bool choose_segment(const struct question *question, struct placement *placement,
                           struct error *error)
{
    static segment_test *const tests[] = {needs_no_bias,       has_permissions, has_all_pages,
                                          has_address_in_file, has_address,     stays_writable};
    const struct elf_layout *layout = question->layout;
    const struct mapping *mapping = question->mapping;
    struct loads loads = {0};

    for (size_t i = 0; i < layout->segment_count; i++) {
        const struct elf_segment *segment = &layout->segments[i];

        if (!overlaps(segment, mapping) ||
            (mapping->flags & MAPPING_EXECUTE && !(segment->flags & PF_X)))
            continue;
        if (loads.count == MOST_LOADS)
            return fail_to_decide(mapping, error);
        loads.items[loads.count++] = segment;
    }

    if (loads.count == 0)
        return fail_to_fit(mapping, error);

    for (size_t i = 0; i < COUNT_OF(tests); i++)
        narrow(&loads, question, tests[i]);

    placement->segment = loads.items[0];
    placement->bias = bias_by(loads.items[0], mapping);

    for (size_t i = 1; i < loads.count; i++) {
        if (bias_by(loads.items[i], mapping) != placement->bias)
            return fail_to_decide(mapping, error);
    }
    return true;
}

bool bias_is_already_applied(const struct mapping *mapping)
{
    return mapping->start == 0 && mapping->offset == 0 &&
           (mapping->limit == 0 || mapping->limit == UINT64_MAX);
}

bool bias_of_mapping(const struct elf_layout *layout, const struct mapping *mapping,
                     const uint64_t *address, struct placement *placement, struct error *error)
{
    *placement = (struct placement){0};

    if (bias_is_already_applied(mapping))
        return true;

    if (layout->type == ET_REL) {
        placement->bias = mapping->start;
        return mapping->offset == 0 ||
               FAIL(error, "a relocatable file is not mapped from an offset: give 0");
    }

    if (layout->type != ET_EXEC && layout->type != ET_DYN)
        return FAIL(error, "neither a program, a library nor a relocatable file");

    if (layout->type == ET_DYN && !layout_find_segment(layout, PT_LOAD)) {
        placement->bias = mapping->start - mapping->offset;
        return true;
    }

    if (mapping->flags & MAPPING_NO_INODE && !mapping_has_file(mapping) &&
        !mapping_is_vdso(mapping))
        return FAIL(error, "the mapping is anonymous, so its offset says nothing; give %s or %s",
                    setting_name(SETTING_PID), setting_name(SETTING_MAPS));

    return layout_check_offsets(layout, error) &&
           choose_segment(&(struct question){layout, mapping, address}, placement, error);
}

/* What is weighed: an object's segments, and the mappings of its file around one of them. */
struct survey {
    const struct elf_layout *layout;
    struct loads loads;
    uint64_t lowest_vaddr, end_vaddr;
    const struct mapping *mapping, *neighbours;
    size_t count;
};

/*
 * The segment that a mapping is of, if the object has this bias, or NULL. The kernel joins mappings
 * that follow on in the file, so it may run over several.
 */
static const struct elf_segment *segment_under(const struct survey *survey,
                                               const struct mapping *mapping, uint64_t bias)
{
    struct question question = {survey->layout, mapping, NULL};
    uint64_t page = page_size(survey->layout, mapping);
    uint64_t covered = mapping->offset;
    const struct elf_segment *found = NULL;

    for (size_t i = 0; i < survey->loads.count; i++) {
        const struct elf_segment *segment = survey->loads.items[i];

        if (!overlaps(segment, mapping) || bias_by(segment, mapping) != bias)
            continue;

        covered = end_of_pages(segment, page, covered);
        if (!found || !has_permissions(&question, found))
            found = segment;
    }
    return covered >= end_offset(mapping) ? found : NULL;
}

static bool is_in_span(const struct survey *survey, const struct mapping *mapping, uint64_t bias)
{
    uint64_t first = survey->lowest_vaddr + bias;

    return mapping->start - first < survey->end_vaddr - survey->lowest_vaddr ||
           first - mapping->start < mapping->limit - mapping->start;
}

/* glibc maps the whole span as if it were the first segment, and leaves the gaps so. */
static bool is_gap(const struct survey *survey, const struct mapping *mapping, uint64_t bias)
{
    return !(mapping->flags & (MAPPING_EXECUTE | MAPPING_WRITE)) &&
           bias_by(survey->loads.items[0], mapping) == bias && is_in_span(survey, mapping, bias);
}

static int weigh(const struct survey *survey, uint64_t bias, struct placement *placement)
{
    bool is_fixed = survey->layout->type == ET_EXEC && bias == 0;
    size_t fitting = 0;
    int weight = is_fixed;

    *placement = (struct placement){bias, segment_under(survey, survey->mapping, bias)};

    for (size_t i = 0; i < survey->count; i++) {
        const struct mapping *mapping = &survey->neighbours[i];
        const struct elf_segment *segment = segment_under(survey, mapping, bias);

        if (segment) {
            weight += has_permissions(&(struct question){survey->layout, mapping}, segment) ? 3 : 1;
            fitting++;
        } else if (is_gap(survey, mapping, bias)) {
            weight += 2;
        } else if (mapping->flags & (MAPPING_EXECUTE | MAPPING_WRITE) &&
                   is_in_span(survey, mapping, bias)) {
            weight -= 2;
            placement->contradicted = true;
        }
    }

    placement->corroborated = is_fixed || fitting > 1;
    return weight;
}

static bool collect_loads(struct survey *survey)
{
    const struct elf_layout *layout = survey->layout;

    survey->lowest_vaddr = UINT64_MAX;

    for (size_t i = 0; i < layout->segment_count; i++) {
        const struct elf_segment *segment = &layout->segments[i];

        if (segment->type != PT_LOAD)
            continue;
        if (survey->loads.count == MOST_LOADS)
            return false;

        survey->loads.items[survey->loads.count++] = segment;
        survey->lowest_vaddr = MIN_OF(survey->lowest_vaddr, segment->vaddr);
        survey->end_vaddr =
            MAX_OF(survey->end_vaddr, add_or_saturate(segment->vaddr, segment->memory_size));
    }
    return true;
}

bool bias_among_neighbours(const struct elf_layout *layout, const struct mapping *mapping,
                           const struct mapping *neighbours, size_t count,
                           struct placement *placement, struct error *error)
{
    struct survey survey = {layout, .mapping = mapping, .neighbours = neighbours, .count = count};
    int best = INT32_MIN;

    *placement = (struct placement){0};
    if (!layout_check_offsets(layout, error))
        return false;

    if (!collect_loads(&survey)) {
        placement->ambiguous = true;
        return fail_to_decide(mapping, error);
    }

    for (size_t i = 0; i < count; i++) {
        for (size_t j = 0; j < survey.loads.count; j++) {
            uint64_t bias = bias_by(survey.loads.items[j], &neighbours[i]);
            struct placement candidate;

            if (!overlaps(survey.loads.items[j], &neighbours[i]) ||
                !is_in_span(&survey, mapping, bias))
                continue;

            int weight = weigh(&survey, bias, &candidate);

            if (weight > best)
                *placement = candidate;
            else if (weight == best && bias != placement->bias)
                placement->ambiguous |= placement->segment || candidate.segment;
            best = MAX_OF(best, weight);
        }
    }

    if (placement->ambiguous)
        return fail_to_decide(mapping, error);
    return placement->segment || fail_to_fit(mapping, error);
}

bool vaddr_is_code(const struct elf_layout *layout, uint64_t vaddr)
{
    const struct elf_section *section = layout_section_at(layout, vaddr);
    const struct elf_segment *segment = section ? NULL : layout_segment_at(layout, vaddr);

    return section ? section->flags & SHF_EXECINSTR : segment && segment->flags & PF_X;
}
