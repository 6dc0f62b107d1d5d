/* A made-up kernel. The tests find its lines by the marks in its comments. */
#pragma once

#define SECTION(name) __attribute__((section(name), used))
#define NOINLINE __attribute__((noinline, used))
#define INLINE static inline __attribute__((always_inline))

typedef struct {
    int counter;
} atomic_t;

struct thread_struct {
    unsigned long context[13];
#ifdef ARM64
    struct {
        unsigned long tp_value, tp2_value;
    } uw;
#else
    unsigned long fsbase, gsbase;
#endif
};

struct task_struct {
    unsigned long flags;
    unsigned in_execve : 1, in_iowait : 3;
    struct task_struct *parent;
    union {
        struct {
            int pid;
            const volatile atomic_t usage;
        };
        char packed[8];
    };
    struct {
        long start, end;
    } ranges[4];
    char comm[16];
    short grid[3][5];
    char filler[0xb00];
    struct thread_struct thread;
};

extern volatile int sink;

void panic(void) __attribute__((noreturn));
void report(int value);
