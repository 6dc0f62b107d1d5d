/* A space that its caller feeds, and the modules that spaces share. This program is the binary. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <stdlib.h>

#include "space/space.h"

static const struct settings settings = {.offline = true, .no_cache = true, .symbols_only = true};
static const char constant[] = "as the file has it";

static struct space *copy_own_space(struct context *context)
{
    CLEANUP(mapping_table_deinit) struct mapping_table mappings = {0};
    CLEANUP(line_reader_deinit) struct line_reader reader;
    struct space *space = space_create(context, "copy");
    struct error error;

    assert_true(line_reader_open(&reader, "/proc/self/maps", &error));
    assert_true(mapping_table_read(&mappings, &reader, &error));

    for (const struct mapping *mapping = mapping_table_before(&mappings, UINT64_MAX); mapping;
         mapping = mapping_table_before(&mappings, mapping->start))
        space_add_mapping(space, *mapping);
    return space;
}

static struct module *assert_named(struct space *space, uint64_t address, const char *name)
{
    static struct resolution resolution;
    struct location location;
    struct error error;

    assert_true(space_locate(space, address, &location, &error));

    struct module *module = space_module(space, location.object, &error);

    assert_non_null(module);
    assert_true(module_symbolize(module, location.vaddr, &resolution, &error));
    assert_true(text_is(resolution.symbol.name, name));
    return module;
}

static void forked_spaces_share_a_module_and_one_can_unmap_it(void **state)
{
    CLEANUP(context_deinit) struct context context = {settings};
    AUTO_SPACE struct space *parent = copy_own_space(&context);
    AUTO_SPACE struct space *child = space_create(&context, "child");
    uint64_t address = (uintptr_t)copy_own_space;
    struct location location;
    struct error error;

    (void)state;
    space_copy_mappings(child, parent);
    assert_ptr_equal(assert_named(parent, address, "copy_own_space"),
                     assert_named(child, address, "copy_own_space"));

    space_remove_mappings(child, 0, UINT64_MAX);
    assert_false(space_locate(child, address, &location, &error));
    assert_named(parent, address, "copy_own_space");
}

static void memory_comes_from_the_caller_or_else_from_the_file(void **state)
{
    CLEANUP(context_deinit) struct context context = {settings};
    AUTO_SPACE struct space *space = copy_own_space(&context);
    struct buffer bytes = {0};
    char text[sizeof constant];

    (void)state;
    assert_true(space_read(space, (uintptr_t)constant, text, sizeof text));
    assert_string_equal(text, constant);
    assert_false(space_read(space, (uintptr_t)text, text, 1));

    buffer_add_string(&bytes, "def");
    space_add_memory(space, 0x1003, &bytes);
    buffer_add_string(&bytes, "abc");
    space_add_memory(space, 0x1000, &bytes);

    assert_true(space_read(space, 0x1001, text, 5));
    assert_memory_equal(text, "bcdef", 5);
    assert_false(space_read(space, 0x1001, text, 6));
}

/* The right answer is an array with an element for each page. */
static void a_new_mapping_cuts_what_it_overlaps(void **state)
{
    CLEANUP(mapping_table_deinit) struct mapping_table list = {0};
    unsigned short seed[3] = {1};
    uint64_t offsets[64] = {0};

    (void)state;
    for (uint64_t round = 1; round < 500; round++) {
        uint64_t start = (uint64_t)nrand48(seed) % 56;
        uint64_t limit = start + (uint64_t)nrand48(seed) % 9;

        mapping_table_add(&list, (struct mapping){start, limit, round * 100});
        for (uint64_t page = start; page < limit; page++)
            offsets[page] = round * 100 + page - start;

        for (uint64_t page = 0; page < COUNT_OF(offsets); page++) {
            const struct mapping *found = mapping_table_find(&list, page);

            assert_int_equal(found ? found->offset + page - found->start : 0, offsets[page]);
        }
    }
}

static void a_copy_of_a_table_keeps_what_the_original_loses(void **state)
{
    enum { COUNT = 200000 };
    CLEANUP(mapping_table_deinit) struct mapping_table table = {0};

    (void)state;
    for (uint64_t i = COUNT; i-- > 0;)
        mapping_table_add(&table, (struct mapping){2 * i, 2 * i + 2, i});

    CLEANUP(mapping_table_deinit) struct mapping_table copy = mapping_table_copy(&table);

    assert_true(mapping_table_cut(&table, 1, 2 * COUNT - 1));
    assert_int_equal(table.count, 2);
    assert_null(mapping_table_find(&table, COUNT));

    for (uint64_t i = 0; i < COUNT; i++)
        assert_int_equal(mapping_table_find(&copy, 2 * i + 1)->offset, i);
}

static void a_held_module_outlasts_eviction(void **state)
{
    CLEANUP(context_deinit) struct context context = {settings};
    struct module_origin origin = {.path = "/proc/self/exe"};
    struct error error;
    AUTO_MODULE struct module *held = module_open(&context, &origin, &error);

    (void)state;
    assert_non_null(held);

    for (unsigned i = 0; i < 60000; i++) {
        AUTO_FREE char *path = must_format("/nonexistent/%u", i);

        assert_null(module_open(&context, &(struct module_origin){.path = path}, &error));
    }

    AUTO_MODULE struct module *again = module_open(&context, &origin, &error);

    assert_ptr_equal(again, held);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(forked_spaces_share_a_module_and_one_can_unmap_it),
        cmocka_unit_test(memory_comes_from_the_caller_or_else_from_the_file),
        cmocka_unit_test(a_new_mapping_cuts_what_it_overlaps),
        cmocka_unit_test(a_copy_of_a_table_keeps_what_the_original_loses),
        cmocka_unit_test(a_held_module_outlasts_eviction),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
