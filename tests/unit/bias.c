/* Biases of made-up objects, laid out as linkers do and mapped as loaders do, with any page size.
 */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "random.h"
#include "space/bias.h"

#define TRIALS 20000
#define MOST_SEGMENTS 5

struct model {
    struct elf_segment segments[MOST_SEGMENTS + 1];
    struct elf_layout layout;
    uint64_t page, bias;

    struct mapping mappings[2 * MOST_SEGMENTS];
    size_t mapping_count;
    size_t mapping_of[MOST_SEGMENTS];
};

static uint64_t round_up(uint64_t value, uint64_t unit)
{
    return (value + unit - 1) & -unit;
}

/* Either packed in the file, as by lld, or each on pages of its own. */
static void link_object(struct model *model, uint64_t *seed)
{
    static const uint32_t flags[] = {PF_R, PF_R | PF_X, PF_R, PF_R | PF_W, PF_R | PF_W};
    uint64_t alignment = model->page << random_below(seed, 3);
    bool packed = random_below(seed, 2);
    uint64_t vaddr = random_below(seed, 2) << 28;
    uint64_t offset = 0;

    for (size_t i = 0; i < MOST_SEGMENTS; i++) {
        uint64_t size = 1 + random_bits(seed, 4 + random_below(seed, 15));
        uint64_t bss = i == MOST_SEGMENTS - 1 ? random_bits(seed, 16) : 0;

        offset = packed ? offset : round_up(offset, alignment);
        vaddr = round_up(vaddr, alignment) + offset % alignment;
        model->segments[i] =
            (struct elf_segment){PT_LOAD, flags[i], offset, vaddr, size, size + bss};
        offset += size;
        vaddr += size;
    }

    model->segments[MOST_SEGMENTS] = model->segments[3];
    model->segments[MOST_SEGMENTS].type = PT_GNU_RELRO;
    model->layout = (struct elf_layout){ET_DYN, EM_AARCH64, .segments = model->segments,
                                        .segment_count = MOST_SEGMENTS + 1};
}

/* glibc maps the whole span from the file, and leaves the gaps without permissions. */
static void load_object(struct model *model)
{
    uint64_t first = model->bias + model->segments[0].vaddr;
    uint64_t reached = first;

    for (size_t i = 0; i < MOST_SEGMENTS; i++) {
        const struct elf_segment *segment = &model->segments[i];
        uint64_t start = (model->bias + segment->vaddr) & -model->page;
        unsigned flags = MAPPING_HAS_PERMISSIONS | (i == 3 ? PF_R : segment->flags);

        if (reached < start)
            model->mappings[model->mapping_count++] =
                (struct mapping){reached, start, reached - first, MAPPING_HAS_PERMISSIONS};

        reached = round_up(model->bias + segment->vaddr + segment->file_size, model->page);
        model->mapping_of[i] = model->mapping_count;
        model->mappings[model->mapping_count++] =
            (struct mapping){start, reached, segment->offset & -model->page, flags};
    }
}

static void make_model(struct model *model, uint64_t *seed)
{
    *model = (struct model){.page = UINT64_C(4096) << 2 * random_below(seed, 3)};
    model->bias = random_bits(seed, 46) & -model->page;
    link_object(model, seed);
    load_object(model);
}

static void the_neighbours_give_the_bias_with_or_without_permissions(void **state)
{
    uint64_t seed = 1;
    struct placement placement;
    struct model model;
    struct error error;

    (void)state;
    for (size_t trial = 0; trial < TRIALS; trial++) {
        make_model(&model, &seed);
        for (size_t i = 0; trial % 2 && i < model.mapping_count; i++)
            model.mappings[i].flags = 0;

        size_t own = model.mapping_of[random_below(&seed, MOST_SEGMENTS)];

        assert_true(bias_among_neighbours(&model.layout, &model.mappings[own], model.mappings,
                                          model.mapping_count, &placement, &error));
        assert_int_equal(placement.bias, model.bias);
    }
}

static void one_mapping_and_an_address_give_the_bias(void **state)
{
    uint64_t seed = 2;
    struct placement placement;
    struct model model;
    struct error error;

    (void)state;
    for (size_t trial = 0; trial < TRIALS; trial++) {
        make_model(&model, &seed);

        size_t number = random_below(&seed, MOST_SEGMENTS);
        const struct elf_segment *segment = &model.segments[number];
        struct mapping mapping = model.mappings[model.mapping_of[number]];
        uint64_t address = model.bias + segment->vaddr + random_below(&seed, segment->file_size);

        mapping.flags = trial % 2 ? mapping.flags : 0;
        assert_true(bias_of_mapping(&model.layout, &mapping, &address, &placement, &error));
        assert_int_equal(placement.bias, model.bias);

        /* Without the address it may refuse, but is never wrong. */
        if (bias_of_mapping(&model.layout, &mapping, NULL, &placement, &error))
            assert_int_equal(placement.bias, model.bias);
    }
}

static void offsets_and_vaddrs_go_there_and_back(void **state)
{
    uint64_t seed = 3;
    struct model model;
    struct error error;

    (void)state;
    for (size_t trial = 0; trial < TRIALS; trial++) {
        make_model(&model, &seed);

        const struct elf_segment *segment = &model.segments[random_below(&seed, MOST_SEGMENTS)];
        uint64_t distance = random_below(&seed, segment->memory_size);
        uint64_t offset = 0;
        uint64_t vaddr = 0;

        assert_int_equal(
            layout_vaddr_to_offset(&model.layout, segment->vaddr + distance, &offset, &error),
            distance < segment->file_size);
        if (distance >= segment->file_size)
            continue;

        assert_true(layout_offset_to_vaddr(&model.layout, offset, &vaddr, &error));
        assert_int_equal(vaddr, segment->vaddr + distance);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_neighbours_give_the_bias_with_or_without_permissions),
        cmocka_unit_test(one_mapping_and_an_address_give_the_bias),
        cmocka_unit_test(offsets_and_vaddrs_go_there_and_back),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
