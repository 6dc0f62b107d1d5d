/*
 * A process to be asked about. It obeys one command a line, and answers each with one line. For a
 * place in its memory that line is the truth, with TABs between:
 *
 *   address, bias (from dl_iterate_phdr), vaddr, file offset (where those bytes are), maps line
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <unistd.h>

#define UNIQUE(name, salt)                                                                         \
    __attribute__((noinline, used)) unsigned long name(unsigned long x)                            \
    {                                                                                              \
        return (x ^ (0x1122334455660000UL + salt)) * (0x0badc0ffee000001UL + salt) + salt;         \
    }

#ifdef PAGE_A_FUNCTION
#define PLACED __attribute__((aligned(65536)))
#else
#define PLACED
#endif

PLACED UNIQUE(target, 1)
PLACED UNIQUE(moved, 2)
PLACED UNIQUE(after, 3)

char datum[32] = "a datum that is unique";
char tail[1 << 18];

static void *library;
static volatile int spinner_id;

struct owner {
    unsigned long address, bias;
    const char *path;
};

static int find_owner(struct dl_phdr_info *object, size_t size, void *context)
{
    struct owner *owner = context;

    for (int i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];

        if (segment->p_type == PT_LOAD &&
            owner->address - object->dlpi_addr - segment->p_vaddr < segment->p_memsz) {
            owner->bias = object->dlpi_addr;
            owner->path = object->dlpi_name[0] ? object->dlpi_name : "/proc/self/exe";
        }
    }
    return 0;
}

static char *map_file(const char *path, size_t *size)
{
    struct stat status = {0};
    int file = open(path, O_RDONLY);

    fstat(file, &status);
    *size = status.st_size;

    char *bytes = mmap(NULL, *size, PROT_READ, MAP_PRIVATE, file, 0);

    close(file);
    return bytes == MAP_FAILED ? NULL : bytes;
}

static void print_offset(const char *path, const void *place)
{
    size_t size;
    char *bytes = map_file(path, &size);
    char *first = bytes ? memmem(bytes, size, place, 16) : NULL;

    if (first && !memmem(first + 1, size - (first + 1 - bytes), place, 16))
        printf("0x%lx\t", (long)(first - bytes));
    else
        printf("??\t");
    if (bytes)
        munmap(bytes, size);
}

static void show(const void *place, struct owner owner)
{
    unsigned long start, limit;
    char line[8192];

    owner.address = (unsigned long)place;
    if (!owner.path)
        dl_iterate_phdr(find_owner, &owner);
    printf("0x%lx\t0x%lx\t0x%lx\t", owner.address, owner.bias, owner.address - owner.bias);
    print_offset(owner.path, place);

    FILE *maps = fopen("/proc/thread-self/maps", "r");

    while (fgets(line, sizeof line, maps)) {
        if (sscanf(line, "%lx-%lx", &start, &limit) == 2 && owner.address - start < limit - start)
            printf("%.*s", (int)strlen(line) - 1, line);
    }
    fclose(maps);
}

static void show_named(const char *name)
{
    void *vdso = dlopen("linux-vdso.so.1", RTLD_NOW | RTLD_NOLOAD);
    void *time = vdso ? dlsym(vdso, "__vdso_clock_getres") : NULL;
    struct {
        const char *name;
        const void *place;
    } places[] = {
        {"target", target}, {"moved", moved}, {"after", after}, {"datum", datum},
        {"tail", tail + sizeof tail - 16},    {"getpid", dlsym(RTLD_NEXT, "getpid")},
        {"vdso", time || !vdso ? time : dlsym(vdso, "__kernel_clock_getres")},
    };

    for (size_t i = 0; i < sizeof places / sizeof *places; i++) {
        if (strcmp(name, places[i].name) == 0 && places[i].place)
            show(places[i].place, (struct owner){0});
    }
}

static void show_in_library(const char *name)
{
    struct link_map *map;

    dlinfo(library, RTLD_DI_LINKMAP, &map);
    show(dlsym(library, name), (struct owner){.bias = map->l_addr, .path = map->l_name});
}

/* As loaders of huge pages do. */
static void move_text(int sharing)
{
    size_t size = getpagesize();
    void *copy = mmap(NULL, size, PROT_READ | PROT_WRITE, sharing | MAP_ANONYMOUS, -1, 0);

    memcpy(copy, moved, size);
    mprotect(copy, size, PROT_READ | PROT_EXEC);
    if (mremap(copy, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, moved) == MAP_FAILED)
        abort();
}

/* As Android's loader does. It prints the bias. */
static void load_from_zip(const char *path, off_t member)
{
    size_t page = getpagesize();
    int file = open(path, O_RDONLY);
    char *base = mmap(NULL, 1 << 20, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    ElfW(Ehdr) header;
    ElfW(Phdr) load;

    pread(file, &header, sizeof header, member);

    for (int i = 0; i < header.e_phnum; i++) {
        pread(file, &load, sizeof load, member + header.e_phoff + i * sizeof load);
        size_t slack = load.p_vaddr % page;
        int access = PROT_READ | (load.p_flags & PF_X ? PROT_EXEC : 0) |
                     (load.p_flags & PF_W ? PROT_WRITE : 0);

        if (load.p_type == PT_LOAD)
            mmap(base + load.p_vaddr - slack, load.p_filesz + slack, access,
                 MAP_PRIVATE | MAP_FIXED, file, member + load.p_offset - slack);
    }
    close(file);
    printf("%p", base);
}

__attribute__((noinline)) static void *spinner(void *unused)
{
    for (int id = gettid();;)
        spinner_id = id;
}

__attribute__((noinline)) static void *crasher(void *nowhere)
{
    *(volatile int *)nowhere = 1;
    return NULL;
}

static void *serve(void *unused)
{
    pthread_t thread;
    size_t size;

    for (char line[4096]; fgets(line, sizeof line, stdin); putchar('\n'), fflush(stdout)) {
        char *verb = strtok(line, " \n");
        char *rest = strtok(NULL, "\n");

        if (strcmp(verb, "show") == 0) {
            show_named(rest);
        } else if (strcmp(verb, "load") == 0) {
            library = dlopen(rest, RTLD_NOW);
        } else if (strcmp(verb, "load-again") == 0) {
            library = dlmopen(LM_ID_NEWLM, rest, RTLD_NOW);
        } else if (strcmp(verb, "unload") == 0) {
            dlclose(library);
        } else if (strcmp(verb, "find") == 0) {
            show_in_library(rest);
        } else if (strcmp(verb, "load-from-zip") == 0) {
            off_t member = strtol(rest, &rest, 0);
            load_from_zip(rest + 1, member);
        } else if (strcmp(verb, "map") == 0) {
            printf("%p", map_file(rest, &size));
        } else if (strcmp(verb, "allocate") == 0) {
            printf("%p", mmap(NULL, 65536, PROT_READ | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
        } else if (strcmp(verb, "move-text") == 0) {
            move_text(rest ? MAP_SHARED : MAP_PRIVATE);
        } else if (strcmp(verb, "chroot") == 0) {
            printf("%d", chroot(rest));
        } else if (strcmp(verb, "exec") == 0) {
            execl(rest, rest, "reply", NULL);
        } else if (strcmp(verb, "hide") == 0) {
            prctl(PR_SET_DUMPABLE, 0);
        } else if (strcmp(verb, "spin") == 0) {
            pthread_create(&thread, NULL, spinner, NULL);
            while (!spinner_id)
                usleep(100);
            printf("%d", spinner_id);
        } else if (strcmp(verb, "crash") == 0) {
            pthread_create(&thread, NULL, crasher, NULL);
            pthread_join(thread, NULL);
        } else if (strcmp(verb, "end-first-thread") == 0) {
            puts("");
            fflush(stdout);
            pthread_create(&thread, NULL, serve, NULL);
            pthread_exit(NULL);
        } else if (strcmp(verb, "pid") == 0) {
            printf("%d", getpid());
        }
    }
    exit(0);
}

int main(int argc, char **argv)
{
    /* To the "exec" that started us. */
    if (argc == 2 && strcmp(argv[1], "reply") == 0)
        dprintf(STDOUT_FILENO, "\n");

    /* Under Yama, only this lets the test read our memory. */
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    serve(NULL);
}
