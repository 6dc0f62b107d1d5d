/* The memory of demangled names: shared by threads, and bounded. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>

#include <cmocka.h>

#include "base/demangle.h"
#include "base/parallel.h"

/* Over the batches, more names than are ever remembered at once. */
#define BATCHES 3
#define NAMES_IN_BATCH 150000

struct trial {
    size_t first;
    atomic_size_t wrong;
};

/* Two tasks in a row ask for the same name, so that threads meet on it. */
static void demangle_one(void *context, size_t item, unsigned worker)
{
    struct trial *trial = context;
    char mangled[32];
    char plain[32];

    (void)worker;
    snprintf(mangled, sizeof mangled, "_Z8f%07zui", trial->first + item / 2);
    snprintf(plain, sizeof plain, "f%07zu(int)", trial->first + item / 2);
    trial->wrong += !text_is(demangle(text_of(mangled)), plain);
}

static void names_stay_right_while_old_ones_are_forgotten(void **state)
{
    struct trial trial = {0};

    (void)state;
    parallel_set_jobs(4);

    for (size_t batch = 0; batch < BATCHES; batch++) {
        trial.first = batch * NAMES_IN_BATCH;
        demangle_make_room();
        parallel_for((size_t)2 * NAMES_IN_BATCH, demangle_one, &trial);
    }
    assert_int_equal(trial.wrong, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(names_stay_right_while_old_ones_are_forgotten),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
