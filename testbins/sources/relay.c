/* One link of a chain of calls. NAME is set when it is compiled. */
#include "relay.h"

__attribute__((noinline)) void NAME(const struct step *step)
{
    step->run(step + 1); /* @relay */
    __asm__ volatile("");
}
