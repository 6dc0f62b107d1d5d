/* In the static elfbox, these stand for dlopen and dlerror: a library of another glibc would crash.
 */
#include <stddef.h>

void *__wrap_dlopen(const char *name, int flags);
const char *__wrap_dlerror(void);

void *__wrap_dlopen(const char *name, int flags)
{
    (void)name;
    (void)flags;
    return NULL;
}

const char *__wrap_dlerror(void)
{
    return "the static elfbox cannot load libraries";
}
