/*
 * Stacks that begin, or are broken, in unusual ways. For x86-64. It dies or waits in the scene that
 * its argument names, and the right stack is this file's order of calls.
 */
#include <linux/io_uring.h>
#include <linux/userfaultfd.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#define STEP __attribute__((noinline, used))
#define STACK_SIZE (1 << 16)

volatile int sink, *volatile nowhere;

STEP void step_fault(void)
{
    *nowhere = 1;
    sink++;
}

STEP void step_wait(void)
{
    puts("waiting");
    fflush(stdout);
    while (sink >= 0)
        pause();
}

/* Fibers, as coroutine libraries make them */

STEP void step_fiber(void)
{
    step_fault();
    sink++;
}

STEP void step_finish(void)
{
    _exit(0);
}

STEP void step_enter(char *stack, void (*function)(void), void (*return_address)(void))
{
    __asm__ volatile("mov %0, %%rsp; push %2; jmp *%1" ::"r"(stack), "r"(function), "r"(return_address));
}

/* Damage */

STEP void step_clear(void)
{
    char bytes[16];
    char *volatile start = bytes;

    memset(start, 0, 200 + sink);
    step_fault();
    sink += bytes[0];
}

STEP void *step_worker(void *unused)
{
    step_clear();
    sink++;
    return unused;
}

STEP void step_fiber_clear(void)
{
    step_clear();
    sink++;
}

/* Generated code */

STEP void step_run(const char *code, size_t size)
{
    void *page = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    ((void (*)(void (*)(void)))memcpy(page, code, size))(step_fault);
    sink++;
}

/* sub $24, %rsp; call *%rdi; and then add $24, %rsp; ret, or a jump that tells nothing. */
#define RETURNS "\x48\x83\xec\x18\xff\xd7\x48\x83\xc4\x18\xc3"
#define JUMPS "\x48\x83\xec\x18\xff\xd7\xff\xe0"

/* clone, with no CFI. The child faults at once, and its stack holds only a stale return address. */
STEP void step_clone(void)
{
    void **stack = (void **)((char *)calloc(1, STACK_SIZE) + STACK_SIZE / 2);
    extern void raw_clone(long flags, void *stack);

    stack[0] = __builtin_return_address(0);
    raw_clone(CLONE_VM | CLONE_SIGHAND | CLONE_THREAD, stack);
    pause();
}

__asm__(".text\n.type raw_clone, @function\nraw_clone: mov $56, %eax; syscall\n"
        "test %eax, %eax; jnz 1f; movl $1, (%rax)\n1: ret\n.size raw_clone, . - raw_clone");

/* Processes to look at */

static pthread_barrier_t all_started;

STEP void *step_idle(void *unused)
{
    pthread_barrier_wait(&all_started);
    while (sink >= 0)
        pause();
    return unused;
}

STEP void step_unguarded(void)
{
    pthread_attr_t attributes;
    pthread_t thread;

    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    pthread_attr_setguardsize(&attributes, 0);
    pthread_barrier_init(&all_started, NULL, 301);

    for (int i = 0; i < 300; i++)
        pthread_create(&thread, &attributes, step_idle, NULL);
    pthread_barrier_wait(&all_started);
    step_wait();
}

STEP void *step_serve(void *descriptor)
{
    struct uffd_msg message;

    puts("waiting");
    fflush(stdout);
    sink += read((int)(long)descriptor, &message, sizeof message);
    return NULL;
}

/* This thread then sleeps on a stack whose upper half the other would have to serve. */
STEP void step_userfault(void)
{
    long descriptor = syscall(SYS_userfaultfd, 0);
    char *stack = mmap(NULL, 2 * STACK_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    struct uffdio_register range = {{(long)stack, 2 * STACK_SIZE}, UFFDIO_REGISTER_MODE_MISSING};
    pthread_t thread;

    memset(stack, 0, STACK_SIZE);
    if (ioctl(descriptor, UFFDIO_API, &(struct uffdio_api){UFFD_API}) || ioctl(descriptor, UFFDIO_REGISTER, &range))
        exit(puts("refused"));

    pthread_create(&thread, NULL, step_serve, (void *)descriptor);
    step_enter(stack + STACK_SIZE, (void (*)(void))pause, NULL);
}

#define SCENE(name, call)                                                                          \
    if (strcmp(scene, name) == 0)                                                                  \
    call

STEP void step_outer(const char *scene)
{
    char *top = (char *)calloc(1, STACK_SIZE) + STACK_SIZE;
    struct io_uring_params polled = {.flags = IORING_SETUP_SQPOLL};
    pthread_t thread;

    SCENE("fiber-zero", step_enter(top, step_fiber, NULL));
    SCENE("fiber-finish", step_enter(top, step_fiber, step_finish));
    SCENE("newborn", step_clone());
    SCENE("zeroed", step_clear());
    SCENE("zeroed-thread", (pthread_create(&thread, NULL, step_worker, NULL), pause()));
    SCENE("zeroed-fiber", step_enter(top - 1024, step_fiber_clear, NULL));
    SCENE("returns", step_run(RETURNS, sizeof RETURNS));
    SCENE("jumps", step_run(JUMPS, sizeof JUMPS));
    SCENE("unguarded", step_unguarded());
    SCENE("uring", (syscall(SYS_io_uring_setup, 8, &polled), usleep(50000), step_wait()));
    SCENE("userfault", step_userfault());
    sink++;
}

int main(int argc, char **argv)
{
    step_outer(argv[argc - 1]);
    sink++;
    return 0;
}
