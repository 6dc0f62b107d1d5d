/* Built once for each module, with NAME set. */
#include "../kernel.h"

#define JOIN(a, b) a##b
#define NAMED(name, ending) JOIN(name, ending)

SECTION(".modinfo") static const char vermagic[] = "vermagic=" RELEASE " SMP";

int NAMED(NAME, _count) = 1;

static NOINLINE void helper(void) { sink = 9; } /* module-helper */

NOINLINE void NAMED(NAME, _xmit)(void)
{
    report(10); /* module-xmit */
    sink = 11;
}

SECTION(".init.text") void NAMED(NAME, _init)(void) { sink = 12; } /* module-init */
SECTION(".exit.text") void NAMED(NAME, _exit)(void) { sink = 13; } /* module-exit */
