#include "chain.h"

__attribute__((noinline)) void outer(void)
{
    middle(__func__, __LINE__);
    sink++;
}

int main(void)
{
    outer();
    return 0;
}
