/*
 * Standard error, and the exit status that the messages add up to. A message is printed as
 * "command: subject: cause", with control characters escaped.
 */
#pragma once

#include <stdbool.h>

#include "base/error.h"

enum exit_status {
    STATUS_ANSWERED = 0,
    STATUS_UNANSWERED = 1, /* some input was not answered; the rest was */
    STATUS_UNUSABLE = 2,   /* bad usage, or the target cannot be used */
};

/* Also enters the command's context, and becomes its reporter. */
void messages_start(const char *command_name);

/* Set by -v. */
extern bool messages_show_notes;

/* Returns the exit status. */
int messages_finish(void);

/* Says something and leaves the status alone. */
void cli_say(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* One input was bad. The command goes on, and ends with STATUS_UNANSWERED. */
void cli_fail(const struct error *error);

/* One input was sound but has no answer. As cli_fail, but only the first few are spelled out. */
void cli_miss(const struct error *error);

/* Raises the exit status without a message. */
void cli_raise_status(enum exit_status raised);

/* These write out the answers so far, then end the process with STATUS_UNUSABLE. */
_Noreturn void cli_fatal(const struct error *error);
_Noreturn void cli_usage_error(const char *format, ...) __attribute__((format(printf, 1, 2)));
