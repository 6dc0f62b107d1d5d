/* The program of the manual's examples. It prints a backtrace, and then waits or crashes if told. */
#include <execinfo.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

int rates[4] = {7, 19};
int *volatile ledger = rates;

static inline __attribute__((always_inline)) int tax(int price)
{
    return price * *ledger / 100;
}

__attribute__((noinline)) int total(int price)
{
    return price + tax(price);
}

__attribute__((noinline)) void report(void)
{
    void *frames[2];

    backtrace_symbols_fd(frames, backtrace(frames, 2), STDERR_FILENO);
}

int main(int argc, char **argv)
{
    report();
    if (argc > 1 && strcmp(argv[1], "wait") == 0)
        pause();
    if (argc > 1 && strcmp(argv[1], "crash") == 0)
        ledger = NULL;
    printf("%d\n", total(argc * 100));
    return 0;
}
