#include "arch/call_site.h"

#include <elf.h>

bool code_is_sigreturn(uint16_t machine, struct span code)
{
    /* mov $SYS_rt_sigreturn, %rax; syscall */
    static const char x86_64[] = "\x48\xc7\xc0\x0f\x00\x00\x00\x0f\x05";

    return machine == EM_X86_64 && span_starts_with(code, x86_64, sizeof x86_64 - 1);
}
