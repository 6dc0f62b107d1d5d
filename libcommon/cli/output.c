#include "cli/output.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/file.h"
#include "base/report.h"
#include "cli/align.h"
#include "cli/messages.h"

#define FLUSH_SIZE ((size_t)60 << 10)
#define WORTH_GATHERING 128

static struct buffer pending;
static bool aligned;

static _Noreturn void fail_to_write(void)
{
    struct error error;

    /* End as a broken pipe always does, even when our parent left the signal ignored. */
    if (errno == EPIPE) {
        signal(SIGPIPE, SIG_DFL);
        raise(SIGPIPE);
        _exit(128 + SIGPIPE);
    }

    error_set_errno(&error, "standard output");
    pending.size = 0;
    cli_fatal(&error);
}

bool output_has_colour(void)
{
    const char *no_color = getenv("NO_COLOR");

    return !(no_color && *no_color) && !text_is(text_of(getenv("TERM")), "dumb") &&
           isatty(STDOUT_FILENO);
}

void output_flush(void)
{
    CLEANUP(buffer_deinit) struct buffer columns = {0};
    struct text lines = buffer_text(&pending);

    if (aligned && lines.size) {
        align_columns(&columns, lines, output_has_colour());
        lines = buffer_text(&columns);
        report_progress_end();
    }

    if (!file_write_all(STDOUT_FILENO, lines.data, lines.size))
        fail_to_write();
    pending.size = 0;
}

struct buffer *output_buffer(void)
{
    return &pending;
}

void output_end_record(void)
{
    if (pending.size >= FLUSH_SIZE)
        output_flush();
}

static void write_pieces(const struct text *pieces, size_t count)
{
    struct iovec vectors[OUTPUT_MOST_PIECES];

    for (size_t i = 0; i < count; i++)
        vectors[i] = (struct iovec){(void *)pieces[i].data, pieces[i].size};

    ssize_t result = writev(STDOUT_FILENO, vectors, (int)count);
    size_t written = result < 0 ? 0 : (size_t)result;

    /* What was not written goes the usual way, which also reports why. */
    for (size_t i = 0; i < count; i++) {
        if (written < pieces[i].size)
            buffer_add_text(&pending, text_skip(pieces[i], written));
        written -= MIN_OF(written, pieces[i].size);
    }
}

void output_add_pieces(const struct text *pieces, size_t count)
{
    if (count >= WORTH_GATHERING && !aligned) {
        output_flush();
        write_pieces(pieces, count);
    } else {
        for (size_t i = 0; i < count; i++)
            buffer_add_text(&pending, pieces[i]);
    }
    output_end_record();
}

void output_use_columns(void)
{
    aligned = isatty(STDOUT_FILENO);
}

void output_add_columns(struct text lines)
{
    if (isatty(STDOUT_FILENO))
        align_columns(&pending, lines, output_has_colour());
    else
        buffer_add_text(&pending, lines);
}

void output_salvage(void)
{
    while (pending.size && pending.data[pending.size - 1] != '\n')
        pending.size--;
    (void)file_write_all(STDOUT_FILENO, pending.data, pending.size);
}

void output_close(void)
{
    output_flush();
    buffer_deinit(&pending);

    if (close(STDOUT_FILENO) != 0 && errno != EBADF)
        fail_to_write();
}
