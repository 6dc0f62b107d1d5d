/* Sorting, steps and packed tables, each against the slow and obvious way. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

#include "base/sort.h"
#include "base/steps.h"
#include "index/packed.h"
#include "random.h"

#define ROUNDS 200
#define MOST_ROWS 150
#define COLUMNS 3

static int compare_keyed(const void *left, const void *right)
{
    const struct keyed *a = left;
    const struct keyed *b = right;

    if (a->key != b->key)
        return a->key < b->key ? -1 : 1;
    return a->position < b->position ? -1 : 1;
}

static void the_sort_is_stable_and_agrees_with_qsort(void **state)
{
    (void)state;

    for (uint64_t round = 0, seed = 1; round < ROUNDS; round++) {
        size_t count = random_bits(&seed, 1 + round % 13);
        AUTO_FREE struct keyed *ours = must_calloc(count, sizeof *ours);
        AUTO_FREE struct keyed *theirs = must_calloc(count, sizeof *theirs);
        uint64_t base = random_next(&seed);

        for (size_t i = 0; i < count; i++)
            ours[i] = theirs[i] = (struct keyed){base + random_bits(&seed, round % 65), i};

        sort_by_key(ours, count, sizeof *ours);
        qsort(theirs, count, sizeof *theirs, compare_keyed);
        assert_memory_equal(ours, theirs, count * sizeof *ours);
    }
}

static void steps_give_the_range_of_the_highest_priority(void **state)
{
    (void)state;

    for (uint64_t round = 0, seed = 2; round < ROUNDS; round++) {
        struct range_list ranges = {0};
        struct step_list steps = {0};
        uint32_t painted[256] = {0};

        for (uint32_t value = 1; value <= round % 20; value++) {
            uint64_t start = random_below(&seed, 128);
            uint64_t end = start + random_below(&seed, 100);

            *ARRAY_PUSH(&ranges) = (struct range){start, end, value, value};
            for (uint64_t at = start; at < end; at++)
                painted[at] = value;
        }

        steps_from_ranges(&steps, &ranges);
        for (uint64_t at = 0; at < COUNT_OF(painted); at++)
            assert_int_equal(steps_value_at(&steps, at), painted[at]);

        free(ranges.items);
        free(steps.items);
    }
}

struct plain_row {
    uint64_t key;
    uint32_t columns[COLUMNS];
};

static void assert_finds(const struct packed_table *table, const struct plain_row *rows,
                         uint64_t key)
{
    struct packed_match match = {0};
    struct plain_row found = {0};
    size_t count = 0;

    while (count < table->row_count && rows[count].key <= key)
        count++;

    assert_true(packed_find(table, key, &match, &found));
    assert_int_equal(match.count, count);
    if (count) {
        assert_int_equal(found.key, rows[count - 1].key);
        assert_memory_equal(found.columns, rows[count - 1].columns, sizeof found.columns);
    }
}

static void a_packed_table_gives_back_its_rows(void **state)
{
    (void)state;

    for (uint64_t round = 0, seed = 3; round < ROUNDS; round++) {
        CLEANUP(buffer_deinit) struct buffer bytes = {0};
        struct plain_row rows[MOST_ROWS] = {0};
        size_t count = random_below(&seed, MOST_ROWS);
        struct image image;

        for (size_t i = 0; i < count; i++) {
            rows[i].key = random_bits(&seed, round % 65);
            for (size_t column = 0; column < COLUMNS; column++)
                rows[i].columns[column] = (uint32_t)random_bits(&seed, (round + 11 * column) % 33);
        }
        sort_by_key(rows, count, sizeof *rows);

        buffer_add(&bytes, &(struct index_header){0}, sizeof(struct index_header));

        struct row_shape shape = {sizeof *rows, COLUMNS, true};
        struct table_place place = packed_write(&bytes, rows, count, shape);
        struct packed_table table = {&image, place.offset, place.row_count, shape};

        image_init_trusted(&image, buffer_span(&bytes));
        assert_finds(&table, rows, UINT64_MAX);

        for (size_t i = 0; i < count; i++) {
            assert_finds(&table, rows, rows[i].key);
            assert_finds(&table, rows, rows[i].key - 1);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_sort_is_stable_and_agrees_with_qsort),
        cmocka_unit_test(steps_give_the_range_of_the_highest_priority),
        cmocka_unit_test(a_packed_table_gives_back_its_rows),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
