/*
 * Prints each of its return addresses in every way that a log may give it, and then the mapping of
 * its code. SEED decides how much code stands around each call, so each gives another build.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <execinfo.h>
#include <link.h>
#include <stdio.h>
#include <string.h>

#define DEPTH 6
#define PAD(n) __asm__ volatile(".skip %c0, 0x90" ::"i"(((SEED * 7919 + 13) * (n * 31 + 7) % 61 + 1) * 4))

volatile int sink;

static void print_frames(void **frames)
{
    unsigned long start, offset;
    char line[4096];
    FILE *maps = fopen("/proc/self/maps", "r");

    while (fgets(line, sizeof line, maps) && !strstr(line, " r-xp "))
        continue;
    sscanf(line, "%lx-%*x %*s %lx", &start, &offset);

    for (int i = 0; i < DEPTH; i++) {
        unsigned long address = (unsigned long)frames[i];
        struct link_map *map;
        Dl_info info;

        dladdr1(frames[i], &info, (void **)&map, RTLD_DL_LINKMAP);
        printf("{\"address\":%lu,\"bias\":%lu,\"first_page\":%lu,\"offset\":%lu,\"symbol\":\"%s\","
               "\"symbol_offset\":%lu}\n",
               address, (unsigned long)map->l_addr, (unsigned long)info.dli_fbase,
               address - start + offset, info.dli_sname, address - (unsigned long)info.dli_saddr);
    }
    fputs(line, stdout);
}

static void *frames[DEPTH];

/* clang-format off */
void step_1(void) { PAD(1); backtrace(frames, DEPTH); /* @step_1 */
                    sink = 1; }
void step_2(void) { PAD(2); step_1(); /* @step_2 */
                    sink = 2; }
void step_3(void) { PAD(3); step_2(); /* @step_3 */
                    sink = 3; }
void step_4(void) { PAD(4); step_3(); /* @step_4 */
                    sink = 4; }
void step_5(void) { PAD(5); step_4(); /* @step_5 */
                    sink = 5; }
void step_6(void) { PAD(6); step_5(); /* @step_6 */
                    sink = 6; }
/* clang-format on */

/* It catches a number that is misread. */
void never_called(void)
{
    __asm__ volatile(".skip 0x8000, 0x90");
}

int main(void)
{
    step_6();
    print_frames(frames);
}
