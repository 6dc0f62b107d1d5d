/*
 * Errors are values. A function that can fail returns false or NULL and fills a struct error that
 * its caller owns, usually on the stack. Nothing in it needs freeing.
 *
 * A message reads "subject: cause", where the subject is the file or input at fault. It names no
 * flag: see base/setting.h.
 */
#pragma once

#include <errno.h>
#include <stdbool.h>

/* What a program can act on. Unless FAIL_AS says otherwise, it follows from the code. */
enum error_kind {
    ERROR_INVALID, /* the input is damaged, or is not what it was taken for */
    ERROR_NOT_FOUND,
    ERROR_DENIED,
    ERROR_MISMATCH, /* a file was found, but it is another build, or cannot be told from one */
    ERROR_UNSUPPORTED,
    ERROR_LIMIT,
    ERROR_CANCELLED,
    ERROR_SYSTEM,
    ERROR_PENDING, /* the caller would not wait for a download, which has been queued */
};

struct error {
    enum error_kind kind;
    int code; /* an errno value, or 0 when the cause is not the system's */
    char message[1024];
};

void error_set(struct error *error, int code, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* Sets the message to "subject: " and the text of errno. */
void error_set_errno(struct error *error, const char *subject);

/* Puts "subject: " before the message that is there. */
void error_prefix(struct error *error, const char *subject);

static inline bool error_result(void)
{
    return false;
}

/* These are false, so that a function can end with `return FAIL(error, ...)`. */
#define FAIL(error, ...) (error_set((error), 0, __VA_ARGS__), error_result())
#define FAIL_ERRNO(error, subject) (error_set_errno((error), (subject)), error_result())

#define FAIL_AS(error, its_kind, ...)                                                              \
    (error_set((error), 0, __VA_ARGS__), (error)->kind = (its_kind), error_result())

/* The input may well be sound, but uses something that we cannot read. The message names it. */
#define FAIL_UNSUPPORTED(error, ...) (error_set((error), ENOTSUP, __VA_ARGS__), error_result())
