/*
 * One stack that passes through every kind of code: the program, a library, a library in a zip,
 * generated code, a deleted library, and a library with no build ID. At the top it prints its PID,
 * then the return addresses that the compiler reports, and then spins until it is ended.
 *
 * Usage: sources ZIP MEMBER-OFFSET VADDR [SPINS]. With SPINS it ends by itself.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "relay.h"

static unsigned long spins = -1UL;

static void *load(const char *path, const char *function)
{
    void *library = dlopen(path, RTLD_NOW);

    if (!library)
        abort();
    return dlsym(library, function);
}

/* As Android's loader does. */
static char *load_from_zip(const char *path, off_t member)
{
    int file = open(path, O_RDONLY);
    char *base = mmap(NULL, 1 << 20, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    ElfW(Ehdr) header;
    ElfW(Phdr) segment;

    pread(file, &header, sizeof header, member);

    for (int i = 0; i < header.e_phnum; i++) {
        pread(file, &segment, sizeof segment, member + header.e_phoff + i * sizeof segment);
        size_t slack = segment.p_vaddr % getpagesize();

        if (segment.p_type == PT_LOAD)
            mmap(base + segment.p_vaddr - slack, segment.p_filesz + slack,
                 PROT_READ | (segment.p_flags & PF_X ? PROT_EXEC : 0), MAP_PRIVATE | MAP_FIXED,
                 file, member + segment.p_offset - slack);
    }
    close(file);
    return base;
}

static void *generate(void)
{
#ifdef __x86_64__
    /* push %rbp; mov %rsp,%rbp; mov (%rdi),%rax; add $8,%rdi; call *%rax; pop %rbp; ret */
    static const char code[] = "\x55\x48\x89\xe5\x48\x8b\x07\x48\x83\xc7\x08\xff\xd0\x5d\xc3";
#else
    /* stp x29,x30,[sp,-16]!; mov x29,sp; ldr x1,[x0],8; blr x1; ldp x29,x30,[sp],16; ret */
    static const unsigned code[] = {0xa9bf7bfd, 0x910003fd, 0xf8408401,
                                    0xd63f0020, 0xa8c17bfd, 0xd65f03c0};
#endif
    char *place = mmap(NULL, sizeof code, PROT_READ | PROT_WRITE | PROT_EXEC,
                       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    char path[64];

    memcpy(place, code, sizeof code);
    __builtin___clear_cache(place, place + sizeof code);
    snprintf(path, sizeof path, "/tmp/perf-%d.map", getpid());

    FILE *map = fopen(path, "w");

    fprintf(map, "%lx %zx in_generated\n", (unsigned long)place, sizeof code);
    fclose(map);
    return place;
}

__attribute__((noinline)) static void top(const struct step *rest)
{
    printf("%d %p %p %p %p %p %p\n", getpid(), __builtin_return_address(0),
           __builtin_return_address(1), __builtin_return_address(2), __builtin_return_address(3),
           __builtin_return_address(4), __builtin_return_address(5));
    fflush(stdout);

    for (volatile unsigned long i = 0; i < spins; i++)
        continue;
}

int main(int argc, char **argv)
{
    const struct step steps[] = {
        {load("./library.so", "in_library")},
        {(void *)(load_from_zip(argv[1], atol(argv[2])) + strtol(argv[3], NULL, 16))},
        {generate()},
        {load("./deleted.so", "in_deleted")},
        {load("./no-id.so", "in_no_id")},
        {top},
    };

    if (argc > 4)
        spins = atol(argv[4]);
    unlink("deleted.so");

    /* Under Yama, only this lets the test read our memory. */
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    steps[0].run(steps + 1); /* @main */
    return 0;
}
