/* Variables of several shapes, for FRAME and DATA. Run under HWASan, it writes to a dead one. */
#include "locals.h"

struct pair {
    long key;
    char name[9];
};

int tagged_table[5];
static char *volatile kept;

__attribute__((noinline)) void keep(void *address)
{
    kept = address;
}

__attribute__((noinline)) int crowded(int count)
{
    typedef struct pair pair_type;
    const pair_type pairs[2][3] = {{{count}}};
    int (*volatile callback)(int) = crowded;

    for (int i = 0; i < count; i++) {
        short inner[3];

        keep(inner);
    }
    keep((void *)pairs);
    return borrow(count) + (callback != 0) + tagged_table[count];
}

__attribute__((noinline)) static void leave_behind(void)
{
    char bystander[32];
    char victim[48]; /* @victim */

    keep(bystander);
    keep(victim);
}

int main(int argc, char **argv)
{
    (void)argv;
    crowded(argc);
    leave_behind();
    kept[5] = 1;
    return 0;
}
