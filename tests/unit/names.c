/* The memory of demangled names: shared by threads, and bounded. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>

#include <cmocka.h>

#include "base/demangle.h"
#include "base/name_memo.h"
#include "base/parallel.h"
#include "base/runtime.h"
#include "base/short_name.h"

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
    trial->wrong += !text_equal(demangle_short(text_of(mangled)), text_head(text_of(plain), 8));
}

static void names_stay_right_while_old_ones_are_forgotten(void **state)
{
    struct trial trial = {0};

    (void)state;
    runtime_current()->jobs = 4;

    for (size_t batch = 0; batch < BATCHES; batch++) {
        trial.first = batch * NAMES_IN_BATCH;
        name_memo_make_room();
        parallel_for((size_t)2 * NAMES_IN_BATCH, demangle_one, &trial);
    }
    assert_int_equal(trial.wrong, 0);
}

static void names_that_are_not_mangled_lose_only_their_arguments(void **state)
{
    static const char *const cases[][2] = {
        {"swap<std::pair<int, char> >", "swap"},
        {"~box<(1 > 2), '>'>", "~box"},
        {"operator<< <char>", "operator<<"},
        {"operator()<int>", "operator()"},
        {"operator<", "operator<"},
        {"operator[]", "operator[]"},
        {"{closure#0}<fn() -> u8>", "{closure#0}"},
        {"example.com/a.(*List[go.shape.[]int]).Push.func1", "example.com/a.(*List).Push.func1"},
        {"_D3std5stdio__T7writelnTiZQlFiZv", "std.stdio.writeln.writeln"},
        {"type:.eq.[2]string", NULL},
        {"parse.constprop.0", NULL},
        {"_Reset", NULL},
        {"-[NSArray count]", NULL},
        {"Ljava/lang/String;::<init>", NULL},
        {"py::<module>:/srv/a.py", NULL},
        {"broken<int", NULL},
        {"main.Map[...]", "main.Map"},
        {"java.util.Arrays.sort(int[])", NULL},
        {"java.util.List.toArray(java.lang.Object[])", NULL},
        {"System.Collections.Generic.List`1[System.__Canon]::Add(!0)", NULL},
        {"System.Linq.Enumerable.Sum[int](int)", NULL},
        {"module.wasm-function[12]", NULL},
        {"Integer#<=>", NULL},
        {"Object#<main>", NULL},
        {"operators.py::<lambda>", NULL},
        {"operatorList <anonymous>", NULL},
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_FREE char *name = text_copy(demangle_short(text_of(cases[i][0])));

        assert_string_equal(name, cases[i][1] ? cases[i][1] : cases[i][0]);
    }
}

static void a_name_is_parted_from_its_namespace(void **state)
{
    static const char *const cases[][2] = {
        {"std::vector::", "size"},
        {"void a::", "f<b::c>(d::e) const"},
        {"std::", "less::operator()"},
        {"std::", "operator<<"},
        {"(anonymous namespace)::", "run::{lambda#1}::operator()"},
        {"<a::B as c::D>::", "next"},
        {"example.com/a.(*List).", "Push.func1"},
        {"int java.lang.String.", "hashCode()"},
        {"py::", "work:/srv/a.py"},
        {"", "JS:*work /srv/a.js:1:2"},
        {"", "parse.constprop.0"},
        {"", "[libc.so.6+0x20]"},
    };

    (void)state;
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        AUTO_FREE char *name = must_format("%s%s", cases[i][0], cases[i][1]);

        assert_string_equal(name + name_scope_size(text_of(name)), cases[i][1]);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_name_is_parted_from_its_namespace),
        cmocka_unit_test(names_stay_right_while_old_ones_are_forgotten),
        cmocka_unit_test(names_that_are_not_mangled_lose_only_their_arguments),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
