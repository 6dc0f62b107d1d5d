/*
 * Generates one function that keeps no frame pointer, and describes it in a jitdump. main calls it,
 * and it calls step_callback, which spins or, given an argument, replies and waits. For x86-64.
 */
#include <fcntl.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

#define NAME "step_generated"
#define SOURCE "script.js"

enum { LOAD = 0, LINES = 2, UNWINDING = 4 };

/* push %rbp; xor %ebp,%ebp; call *%rdi; pop %rbp; ret */
static const uint8_t code[] = {0x55, 0x31, 0xed, 0xff, 0xd7, 0x5d, 0xc3};

/* It counts as lying 8 bytes after the start of the code. */
static const uint8_t unwinding[] = {
    /* The CIE: the CFA is rsp + 8, and the return address lies just below it. */
    20, 0, 0, 0, 0, 0, 0, 0, 1, 'z', 'R', 0, 1, 0x78, 16, 1, 0x1b, 0x0c, 7, 8, 0x90, 1, 0, 0,
    /* The FDE: from the push to the pop, the CFA is rsp + 16 and rbp is saved. */
    24, 0, 0, 0, 28, 0, 0, 0, 0xd8, 0xff, 0xff, 0xff, sizeof code, 0, 0, 0, 0,
    0x41, 0x0e, 16, 0x86, 2, 0x45, 0x0e, 8, 0, 0, 0, 0, 0, 0, 0,
    /* .eh_frame_hdr, with its one row. */
    1, 0x1b, 3, 0x3b, 0xc4, 0xff, 0xff, 0xff, 1, 0, 0, 0, 0xc0, 0xff, 0xff, 0xff, 0xe0, 0xff, 0xff, 0xff,
};

static FILE *dump;
static int waits;

static void put(uint64_t value, size_t size)
{
    fwrite(&value, size, 1, dump);
}

static void start_record(uint32_t kind, size_t size)
{
    struct timespec now;

    clock_gettime(CLOCK_MONOTONIC, &now);
    put(kind, 4), put(16 + size, 4), put(now.tv_sec * 1000000000 + now.tv_nsec, 8);
}

static void describe(uint64_t address)
{
    char path[32];

    sprintf(path, "jit-%d.dump", getpid());
    dump = fopen(path, "w+");
    put(0x4A695444, 4), put(1, 4), put(40, 4), put(62, 4), put(0, 4), put(getpid(), 4), put(0, 8), put(0, 8);
    mmap(NULL, 4096, PROT_READ | PROT_EXEC, MAP_PRIVATE, fileno(dump), 0);

    start_record(LINES, 32 + sizeof SOURCE);
    put(address, 8), put(1, 8), put(address, 8), put(42, 4), put(0, 4);
    fwrite(SOURCE, sizeof SOURCE, 1, dump);

    start_record(UNWINDING, 24 + sizeof unwinding);
    put(sizeof unwinding, 8), put(20, 8), put(sizeof unwinding, 8);
    fwrite(unwinding, sizeof unwinding, 1, dump);

    start_record(LOAD, 40 + sizeof NAME + sizeof code);
    put(getpid(), 4), put(getpid(), 4), put(address, 8), put(address, 8), put(sizeof code, 8), put(1, 8);
    fwrite(NAME, sizeof NAME, 1, dump);
    fwrite(code, sizeof code, 1, dump);
    fflush(dump);
}

static void step_callback(void)
{
    if (waits) {
        puts("ready");
        fflush(stdout);
        pause();
    }

    for (volatile long turns = 0; turns < 30000000; turns++)
        continue;
}

int main(int argc, char **argv)
{
    void (*generated)(void (*)(void)) =
        mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    waits = argv[argc - 1] != argv[0];
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    describe((uintptr_t)memcpy(generated, code, sizeof code));
    generated(step_callback);
    return 0;
}
