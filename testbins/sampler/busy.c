/* Spends its time in inner, called by outer, called by main. Given a path, it saves its maps there. */
#include <stdio.h>
#include <time.h>

static volatile unsigned long sink;

__attribute__((noinline)) void inner(void)
{
    for (int i = 0; i < 5000000; i++)
        sink += i;
}

__attribute__((noinline)) void outer(void)
{
    inner();
}

int main(int argc, char **argv)
{
    while (clock() < CLOCKS_PER_SEC / 2)
        outer();

    if (argc > 1) {
        FILE *maps = fopen("/proc/self/maps", "r");
        FILE *copy = fopen(argv[1], "w");

        for (int character; (character = getc(maps)) != EOF;)
            putc(character, copy);
    }
    return 0;
}
