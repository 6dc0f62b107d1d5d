/* With greet.c, the program and the library of the packages that elf-verify is tried on. */
#include <stdio.h>

#include "greet.h"

int main(int argc, char **argv)
{
    struct greeting greeting = {"hello", argv[0], argc, stdout};

#ifdef VARIANT
    puts("another build");
#endif
    return greet(&greeting) < 0;
}
