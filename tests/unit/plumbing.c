/* Streams in pieces of any size, JSON kept as it is spelled, UTF-16, and crashes. */
#include <errno.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

#include "base/decompress.h"
#include "base/json.h"
#include "base/line_reader.h"
#include "cli/align.h"
#include "cli/messages.h"

static const char *const packers[] = {"gzip", "xz -0", "zstd", "lz4", "lz4 -l", "bzip2"};

static FILE *start_shell(const char *script, const char *packer)
{
    AUTO_FREE char *command = must_format("pack() { %s; }; %s", packer, script);
    FILE *output = popen(command, "r"); /* NOLINT(cert-env33-c) */

    assert_non_null(output);
    return output;
}

static struct buffer output_of(const char *script, const char *packer)
{
    struct buffer bytes = {0};
    FILE *output = start_shell(script, packer);

    for (size_t got = 1; got; bytes.size += got)
        got = fread(buffer_room(&bytes, BUFSIZ), 1, BUFSIZ, output);

    assert_int_equal(pclose(output), 0);
    return bytes;
}

static bool next_byte(void *context, struct span *piece, struct error *error)
{
    struct span *rest = context;

    (void)error;
    *piece = (struct span){rest->data, MIN_OF(rest->size, 1)};
    *rest = span_from(*rest, piece->size);
    return true;
}

/* Closes the stream. */
static bool gives(struct decompressor *stream, const struct buffer *wanted)
{
    CLEANUP(buffer_deinit) struct buffer out = {0};
    struct error error;
    ssize_t got;

    while ((got = decompressor_read(stream, buffer_room(&out, 1000), 1000, &error)) > 0)
        out.size += (size_t)got;

    decompressor_close(stream);
    return got == 0 && text_equal(buffer_text(&out), buffer_text(wanted));
}

static void members_join_and_a_cut_is_noticed(void **state)
{
    CLEANUP(buffer_deinit) struct buffer plain = output_of("seq 3000", "cat");

    (void)state;
    assert_true(gives(decompressor_open_span(buffer_span(&plain), NULL), &plain));

    for (size_t i = 0; i < COUNT_OF(packers); i++) {
        CLEANUP(buffer_deinit)
        struct buffer packed = output_of("seq 1000 | pack && seq 1001 3000 | pack", packers[i]);
        struct span rest = buffer_span(&packed);

        assert_true(gives(decompressor_open_span(rest, NULL), &plain));
        assert_true(gives(decompressor_open(next_byte, &rest, NULL), &plain));

        packed.size--;
        assert_false(gives(decompressor_open_span(buffer_span(&packed), NULL), &plain));
    }
}

static void padding_and_skippable_frames_end_nothing(void **state)
{
    static const char *const fillers[] = {
        "xz -0; printf '\\0\\0\\0\\0'",
        "zstd; printf 'P*M\\30\\1\\0\\0\\0x'",
        "lz4; printf 'P*M\\30\\1\\0\\0\\0x'",
    };
    CLEANUP(buffer_deinit) struct buffer plain = output_of("seq 4", "cat");

    (void)state;

    for (size_t i = 0; i < COUNT_OF(fillers); i++) {
        CLEANUP(buffer_deinit)
        struct buffer packed = output_of("seq 2 | pack && seq 3 4 | pack", fillers[i]);

        assert_true(gives(decompressor_open_span(buffer_span(&packed), NULL), &plain));

        buffer_add_string(&packed, "trailer");
        assert_false(gives(decompressor_open_span(buffer_span(&packed), NULL), &plain));
    }
}

/* That is two whole blocks of lz4's legacy format. */
static void a_long_stream_comes_through_a_pipe(void **state)
{
    CLEANUP(buffer_deinit) struct buffer plain = output_of("yes elfbox | head -c 16M", "cat");

    (void)state;

    for (size_t i = 0; strcmp(packers[i], "bzip2") != 0; i++) {
        FILE *output = start_shell("yes elfbox | head -c 16M | pack", packers[i]);
        struct decompress_options options = {.threads = 2, .thread_memory = 64 << 20};

        assert_true(gives(decompressor_open_descriptor(fileno(output), &options), &plain));
        assert_int_equal(pclose(output), 0);
    }
}

static void json_keeps_its_spelling(void **state)
{
    static const char *const refused[] = {
        "", "[]", "{} x", "{\"a\":01}", "{\"a\":\"\xff\"}", "{\"a\":\"\xc2\x9b\"}"};
    CLEANUP(buffer_deinit) struct buffer out = {0};

    (void)state;

    for (size_t i = 0; i < COUNT_OF(refused); i++)
        assert_false(json_add_object(&out, text_of(refused[i])));

    assert_true(json_add_object(&out, text_of("{\"z\": [1.10, 1E2, 99999999999999999999],\r\n"
                                              "\t\"a\" : \"\\u00e9\\/ \\\" \\\\\", \"z\": {} }")));
    assert_string_equal(buffer_string(&out), "{\"z\":[1.10,1E2,99999999999999999999],"
                                             "\"a\":\"\\u00e9\\/ \\\" \\\\\",\"z\":{}}");
}

static void half_a_surrogate_pair_costs_only_itself(void **state)
{
    static const uint8_t wide[] = {0xfe, 0xff, 0xd8, 0x3d, 0xde, 0,    0xd8,
                                   0x3d, 0,    'a',  0xde, 0,    0xd8, 0x3d};
    CLEANUP(line_reader_deinit) struct line_reader reader;
    struct line line;

    (void)state;
    line_reader_init_memory(&reader, (struct span){wide, sizeof wide}, "wide");
    assert_true(line_reader_next(&reader, &line));
    assert_true(text_is(line.text, "\U0001f600\ufffda\ufffd\ufffd"));
}

static void a_wide_character_takes_two_columns(void **state)
{
    CLEANUP(buffer_deinit) struct buffer out = {0};

    (void)state;
    align_columns(&out, text_of("\u540d\tx\nabc\ty\n"), false);
    assert_string_equal(buffer_string(&out), "\u540d   x\nabc  y\n");
}

static void a_crash_stays_one_whatever_errno_holds(void **state)
{
    pid_t child = fork();
    int status;

    (void)state;

    if (child == 0) {
        setrlimit(RLIMIT_CORE, &(struct rlimit){0});
        signal(SIGABRT, SIG_DFL);
        close(STDERR_FILENO);
        messages_start("test");
        errno = ENOMEM;
        raise(SIGABRT);
        _exit(0);
    }

    assert_int_equal(waitpid(child, &status, 0), child);
    assert_true(WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(members_join_and_a_cut_is_noticed),
        cmocka_unit_test(padding_and_skippable_frames_end_nothing),
        cmocka_unit_test(a_long_stream_comes_through_a_pipe),
        cmocka_unit_test(json_keeps_its_spelling),
        cmocka_unit_test(half_a_surrogate_pair_costs_only_itself),
        cmocka_unit_test(a_wide_character_takes_two_columns),
        cmocka_unit_test(a_crash_stays_one_whatever_errno_holds),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
