/* The log filter leaves other text alone. The logs are random, from fixed seeds. */
#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

#include "logs/filter.h"

#define ROUNDS 2000

static const struct settings settings = {
    .root = "/dev/null", .offline = true, .no_cache = true, .symbols_only = true};

/* Pieces of every form. Whatever frames they make up name no file that is there. */
static const char *const pieces[] = {
    "(",    ")",     "[",          "]",       "{{{",        "}}}",     "#1 ",
    "#0  ", "pc ",   "0x",         "+0x",     " + 0x",      "1f",      "7fff00001000",
    " ",    "\t",    "\n",         "\r\n",    "\n\t",       ";",       ":",
    "/",    "./app", "libx.so",    " (/x)",   " [unknown]", "bt:1:",   " ip ",
    " sp ", " in ",  "(BuildId: ", "Module ", "@",          "\033[0m", "\xef\xbb\xbf",
    "\xff", "é"};

static void add_noise(struct buffer *log, unsigned short *seed)
{
    for (long count = nrand48(seed) % 40; count > 0; count--) {
        if (nrand48(seed) % 8)
            buffer_add_string(log, pieces[(size_t)nrand48(seed) % COUNT_OF(pieces)]);
        else
            buffer_add_char(log, (char)nrand48(seed));
    }
}

static void ignore(enum log_message kind, const struct error *message)
{
    (void)kind;
    (void)message;
}

static void assert_filtered(const struct buffer *log, const struct buffer *expected)
{
    CLEANUP(context_deinit) struct context context = {settings};
    CLEANUP(line_reader_deinit) struct line_reader reader;
    CLEANUP(buffer_deinit) struct buffer out = {0};
    CLEANUP(log_filter_deinit)
    struct log_filter filter = {
        .resolver.objects = {&context}, .kernel.decoder = {{&context}, .say = ignore}, .out = &out};

    line_reader_init_memory(&reader, buffer_span(log), "log");
    log_filter_run(&filter, &reader);

    assert_int_equal(out.size, expected->size);
    assert_memory_equal(out.data, expected->data, out.size);
}

static void text_without_known_frames_is_unchanged(void **state)
{
    unsigned short seed[3] = {1};

    (void)state;
    for (int round = 0; round < ROUNDS; round++) {
        CLEANUP(buffer_deinit) struct buffer log = {0};

        buffer_add_char(&log, '\n'); /* so that it cannot start as UTF-16 does */
        add_noise(&log, seed);
        assert_filtered(&log, &log);
    }
}

static void text_around_a_frame_is_unchanged(void **state)
{
    unsigned short seed[3] = {2};

    (void)state;
    for (int round = 0; round < ROUNDS; round++) {
        CLEANUP(buffer_deinit) struct buffer log = {0};
        CLEANUP(buffer_deinit) struct buffer expected = {0};

        buffer_add_char(&log, '\n');
        add_noise(&log, seed);
        buffer_add_string(&log, "\nin ");
        buffer_add_text(&expected, buffer_text(&log));

        buffer_add_string(&log, "{{{symbol:_ZN4shop4openEv}}}");
        buffer_add_string(&expected, "shop::open()");

        size_t after = log.size;

        buffer_add_string(&log, ", ");
        add_noise(&log, seed);
        buffer_add_text(&expected, text_skip(buffer_text(&log), after));
        assert_filtered(&log, &expected);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(text_without_known_frames_is_unchanged),
        cmocka_unit_test(text_around_a_frame_is_unchanged),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
