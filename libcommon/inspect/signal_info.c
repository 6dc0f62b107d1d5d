/* Every architecture whose stacks we walk numbers its signals and their codes alike. */
#include "inspect/signal_info.h"

#include <signal.h>

static bool may_be_fault(unsigned number)
{
    return number == SIGSEGV || number == SIGBUS || number == SIGILL || number == SIGFPE ||
           number == SIGTRAP || number == SIGSYS;
}

bool signal_is_fault(const struct signal_info *signal)
{
    return signal->has_code && signal->code > 0 && may_be_fault(signal->number);
}

bool signal_was_sent(const struct signal_info *signal)
{
    return signal->has_code &&
           (signal->code == SI_USER || signal->code == SI_TKILL || signal->code == SI_QUEUE);
}

struct signal_info signal_info_parse(const struct elf_file *process, struct span bytes)
{
    struct cursor cursor = elf_cursor(process, bytes);
    struct signal_info signal = {.number = cursor_u32(&cursor), .has_code = true};

    cursor_skip(&cursor, sizeof(int32_t));
    signal.code = (int32_t)cursor_u32(&cursor);
    cursor_align(&cursor, elf_word_size(process));

    if (signal_is_fault(&signal)) {
        signal.address = elf_read_word(process, &cursor);
        signal.has_address = signal.code != SI_KERNEL && signal.number != SIGSYS;
        signal.call_number = cursor_u32(&cursor);
        signal.call_audit_id = cursor_u32(&cursor);
    } else {
        signal.sender = cursor_u32(&cursor);
        signal.sender_user = cursor_u32(&cursor);
    }
    return cursor.failed ? (struct signal_info){0} : signal;
}

/* sigabbrev_np() is glibc's alone. */
char *signal_name(unsigned number)
{
    struct text names = text_of("HUP INT QUIT ILL TRAP ABRT BUS FPE KILL USR1 SEGV USR2 PIPE ALRM "
                                "TERM STKFLT CHLD CONT STOP TSTP TTIN TTOU URG XCPU XFSZ VTALRM "
                                "PROF WINCH POLL PWR SYS");

    for (unsigned i = 1; names.size; i++) {
        struct text name = text_take_word(&names);

        if (i == number)
            return must_format("SIG%.*s", TEXT_ARGS(name));
    }
    return must_format("signal %u", number);
}
