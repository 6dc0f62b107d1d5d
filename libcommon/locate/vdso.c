#include "locate/vdso.h"

#include <link.h>
#include <sys/auxv.h>

struct span own_vdso(void)
{
    /* NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel gives it as a number */
    const ElfW(Ehdr) *header = (const void *)getauxval(AT_SYSINFO_EHDR);

    if (!header)
        return (struct span){0};

    /* The section headers come last. */
    return (struct span){(const uint8_t *)header,
                         header->e_shoff + (size_t)header->e_shnum * header->e_shentsize};
}
