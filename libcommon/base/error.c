#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static enum error_kind kind_of(int code)
{
    switch (code) {
    case 0:
    case EINVAL:
    case ENOEXEC:
        return ERROR_INVALID;
    case ENOENT:
    case ESRCH:
        return ERROR_NOT_FOUND;
    case EACCES:
    case EPERM:
        return ERROR_DENIED;
    case ENOTSUP:
        return ERROR_UNSUPPORTED;
    case EFBIG:
        return ERROR_LIMIT;
    case ECANCELED:
        return ERROR_CANCELLED;
    case EINPROGRESS:
        return ERROR_PENDING;
    default:
        return ERROR_SYSTEM;
    }
}

void error_set(struct error *error, int code, const char *format, ...)
{
    char full[16384];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(full, sizeof full, format, arguments);
    va_end(arguments);

    size_t length = strlen(full);
    size_t half = sizeof error->message / 2 - 2;

    /* The cause comes last, so a long message loses its middle. */
    if (length >= sizeof error->message) {
        memcpy(full + half, "...", 4);
        memmove(full + half + 3, full + length - half, half + 1);
        length = strlen(full);
    }

    memcpy(error->message, full, length + 1);
    error->code = code;
    error->kind = kind_of(code);
}

void error_set_errno(struct error *error, const char *subject)
{
    int code = errno;

    error_set(error, code, "%s: %s", subject, strerror(code));
}

void error_prefix(struct error *error, const char *subject)
{
    enum error_kind kind = error->kind;

    error_set(error, error->code, "%s: %s", subject, error->message);
    error->kind = kind;
}
