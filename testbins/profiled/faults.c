/* Takes page faults at two very different rates, so that perf gives its samples different periods. */
#include <sys/mman.h>
#include <unistd.h>

#define PAGE_SIZE 4096

static volatile char *map_pages(long count)
{
    char *pages = mmap(NULL, count * PAGE_SIZE, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    madvise(pages, count * PAGE_SIZE, MADV_NOHUGEPAGE);
    return pages;
}

__attribute__((noinline)) void trickle(volatile char *pages)
{
    for (long i = 0; i < 100; i++) {
        pages[i * PAGE_SIZE] = 1;
        usleep(1000);
    }
}

__attribute__((noinline)) void burst(volatile char *pages)
{
    for (long i = 0; i < 20000; i++)
        pages[i * PAGE_SIZE] = 1;
}

int main(void)
{
    trickle(map_pages(100));
    burst(map_pages(20000));
    return 0;
}
