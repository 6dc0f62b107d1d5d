#include "locate/download_log.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#define MOST_REDIRECTS 20

void reply_set(struct reply *reply, enum reply_kind kind, const char *format, ...)
{
    va_list arguments;

    reply->kind = kind;
    va_start(arguments, format);
    vsnprintf(reply->cause, sizeof reply->cause, format, arguments);
    va_end(arguments);
}

bool download_log_shows_loop(const struct download_log *log)
{
    return log->redirects > MOST_REDIRECTS;
}

static void read_status(uint64_t status, struct reply *reply)
{
    enum reply_kind kind = status == 404 || status == 410   ? REPLY_MISSING
                           : status == 429 || status == 503 ? REPLY_BUSY
                           : status == 408 || status >= 500 ? REPLY_FAILED
                                                            : REPLY_REFUSED;
    const char *meaning = status == 401
                              ? " (unauthorized; DEBUGINFOD_HEADERS_FILE can give a token)"
                          : status == 403 ? " (forbidden)"
                          : status == 429 ? " (too many requests)"
                                          : "";

    reply_set(reply, kind, "HTTP status %" PRIu64 "%s", status, meaning);
}

static void read_failure(const struct download_log *log, struct text detail, struct reply *reply)
{
    static const char marker[] = "returned error: ";
    struct text number = text_skip(detail, text_find(detail, marker) + strlen(marker));
    uint64_t status;

    if (strstr(log->response, "HTTP response code")) {
        if (text_take_decimal(&number, &status))
            read_status(status, reply);
        else
            reply_set(reply, REPLY_UNCLEAR, "%.*s", TEXT_ARGS(detail));
    } else if (strstr(log->response, "read a file:// file")) {
        reply_set(reply, REPLY_MISSING, "no such file");
    } else if (strstr(log->response, "SSL")) {
        reply_set(reply, REPLY_UNREACHABLE, "TLS failure: %.*s", TEXT_ARGS(detail));
    } else if (strstr(log->response, "redirects") || download_log_shows_loop(log)) {
        reply_set(reply, REPLY_UNREACHABLE, "redirect loop");
    } else {
        reply_set(reply, REPLY_UNREACHABLE, "%.*s", TEXT_ARGS(detail));
    }
}

struct text download_log_take(struct download_log *log, int file, char *bytes, size_t capacity)
{
    ssize_t got = pread(file, bytes, capacity, log->position);
    size_t size = got > 0 ? (size_t)got : 0;
    const char *last = memrchr(bytes, '\n', size);

    if (last)
        size = (size_t)(last + 1 - bytes);
    else if (size < capacity)
        size = 0;

    log->position += (off_t)size;
    return (struct text){bytes, size};
}

bool download_log_read(struct download_log *log, struct text line, uint64_t *server,
                       struct reply *reply)
{
    uint64_t status;

    if (log->response[0] && strcmp(log->response, "No error") != 0 &&
        !text_starts_with(line, "url ")) {
        read_failure(log, text_of(log->response), &log->unowned);
        log->unowned_count++;
    }

    if (text_take_prefix(&line, "server response ")) {
        snprintf(log->response, sizeof log->response, "%.*s", TEXT_ARGS(line));
        return false;
    }

    bool is_reply =
        log->response[0] && text_take_prefix(&line, "url ") && text_take_decimal(&line, server);

    if (is_reply) {
        read_failure(log, text_trim(line), reply);
    } else if (text_take_prefix(&line, "header HTTP/")) {
        text_take_word(&line);
        if (text_parse_decimal(text_trim(text_take_word(&line)), &status)) {
            log->redirects += status / 100 == 3;
            log->accepted |= status == 200;
        }
    }

    log->response[0] = '\0';
    return is_reply;
}
