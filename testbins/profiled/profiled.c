/*
 * Spins at the end of calls that are known: in a thread, in two libraries that take turns at one
 * address, in generated code, in the kernel, in a child, and after exec. No call is a tail call.
 * Usage: profiled MILLISECONDS [wait]. With "wait" it first reads a line, so that perf can attach.
 */
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define STEP __attribute__((noinline))

volatile long sink;
static long budget_ns;

static long thread_ns(void)
{
    struct timespec now;

    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

#define FOR_A_WHILE for (long end = thread_ns() + budget_ns; thread_ns() < end;)

/* The array gives it a frame, without which a walk by frame pointers would miss its caller. */
STEP void leaf(void)
{
    volatile long room[40];

    for (int i = 0; i < 500000; i++)
        room[i & 31] = i;
    sink += room[0];
}

static inline __attribute__((always_inline)) void inlined(void)
{
    leaf(); /* @inlined */
    sink++;
}

STEP void outer(void)
{
    FOR_A_WHILE inlined();
}

STEP void *in_thread(void *unused)
{
    pthread_setname_np(pthread_self(), "worker");
    outer();
    return unused;
}

STEP void in_library(const char *path)
{
    void *library = dlopen(path, RTLD_NOW);
    void (*entry)(void (*)(void)) = (void (*)(void (*)(void)))dlsym(library, "entry");

    entry(outer);
    dlclose(library);
}

STEP void in_generated_code(void)
{
#ifdef __x86_64__
    /* push %rbp; mov %rsp, %rbp; call *%rdi; pop %rbp; ret */
    static const unsigned char code[] = {0x55, 0x48, 0x89, 0xe5, 0xff, 0xd7, 0x5d, 0xc3};
    void *page = mmap(0, 4096, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    char name[32];

    snprintf(name, sizeof name, "perf-%d.map", getpid());

    FILE *map = fopen(name, "w");

    fprintf(map, "%lx %zx generated\n", (unsigned long)page, sizeof code);
    fclose(map);

    memcpy(page, code, sizeof code);
    mprotect(page, 4096, PROT_READ | PROT_EXEC);
    ((void (*)(void (*)(void)))page)(outer);
    sink++;
#endif
}

STEP void in_kernel(void)
{
    static char bytes[1 << 20];
    FILE *zeros = fopen("/dev/zero", "r");

    FOR_A_WHILE sink += read(fileno(zeros), bytes, sizeof bytes);
    fclose(zeros);
}

STEP void in_child(void)
{
    outer();
    sink++;
}

STEP void after_exec(void)
{
    outer();
    sink++;
}

int main(int argc, char **argv)
{
    const char *mode = argc > 2 ? argv[2] : "";
    pthread_t thread;

    budget_ns = atol(argv[1]) * 1000000;
    if (strcmp(mode, "again") == 0) {
        after_exec();
        return 0;
    }
    if (strcmp(mode, "wait") == 0)
        getchar();

    pthread_create(&thread, NULL, in_thread, NULL);
    outer();
    pthread_join(thread, NULL);

    in_library("./first.so");
    in_library("./second.so");
    in_generated_code();
    in_kernel();

    if (fork() == 0) {
        in_child();
        execl("./again", "again", argv[1], "again", NULL);
    }
    return wait(NULL) < 0;
}
