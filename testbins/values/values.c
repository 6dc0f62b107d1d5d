/*
 * Dies with variables whose values this source dictates. A comment with "=>" gives a function, a
 * variable and its value, in which * stands for any text. With "?>", optimisation may lose it.
 * "gnu>" holds only for GNU's compiler or library.
 */
#include <complex.h>
#include <signal.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define STEP __attribute__((noinline, used))
#define KEEP(pointer) __asm__ volatile("" : : "r"(pointer) : "memory")

enum state { IDLE, READING = 5, CLOSED, BROKEN = -2 };
enum mode { READ = 1, WRITE = 2, APPEND = 4 };

struct point {
    int x, y;
};

struct pair {
    long low, high;
};

struct bits {
    unsigned urgent : 1;
    int level : 4;
    long long wide : 40;
    enum mode mode : 3;
};

struct node {
    struct node *next;
    union {
        short id;
        unsigned short raw;
    };
    const char *name;
};

volatile long sink, *volatile nowhere;
volatile int seed = 40;
volatile double half = 0.5;

struct node ring = {&ring, {7}, "ring"};
int grid[2][3] = {{1, 2, 3}, {4, 5, 6}};
const char *motto = "two\nlines", *no_motto;
char banner[8] = "in here";
__thread int per_thread = 11;

STEP void step_fault(int code, double ratio, float small)
{
    /* => step_fault code 42 */
    /* ?> step_fault ratio 0.5 */
    /* ?> step_fault small 0.25 */
    *nowhere = code;
    sink += code + (long)(half * ratio + (float)half * small);
}

/* The compiler cannot see which registers a call through these destroys. */
void (*volatile fault)(int, double, float) = step_fault;

/* It needs a preserved floating-point register, if the machine has any, and so saves its caller's. */
STEP void step_between(int code, double ratio)
{
    fault(code, ratio, (float)ratio / 2);
    sink += (long)(ratio * half);
}

void (*volatile between)(int, double) = step_between;

static inline __attribute__((always_inline)) void step_inlined(long size)
{
    /* => step_inlined size -40 */
    /* gnu> step_inlined calls 3 */
    static volatile int calls = 3;

    between(seed + 2, half);
    sink += size + calls;
}

STEP void step_saved(int64_t offset, enum state state, double share)
{
    /* => step_saved offset -40 */
    /* => step_saved state READING */
    /* ?> step_saved share 1.5 */
    /* => step_saved limit 9 */
    const int limit = 9;

    step_inlined((long)offset);
    sink += offset + state + limit + (long)(share * half);
}

STEP void step_pieces(int first)
{
    /* => step_pieces pair {low = 41, high = 80} */
    struct pair pair = {seed + first, seed * 2};

    step_saved(-seed, seed - 35, half * 3);
    sink += pair.low;
    sink += pair.high;
}

STEP void step_spent(int ticket)
{
    /* Once it is optimised, only its caller's call site knows it. */
    /* ?> step_spent ticket 77 */
    sink = ticket;
    step_pieces(seed - 39);
    sink++;
}

STEP void step_scopes(int count)
{
    /* ?> step_scopes lengths {10, 11, 12} */
    /* => step_scopes shadow 2 */
    volatile int shadow = 1;
    int lengths[count];

    for (int i = 0; i < count; i++)
        lengths[i] = 10 + i;
    KEEP(lengths);

    if (seed) {
        volatile int shadow = 2;

        step_spent(77);
        sink += shadow;
    } else {
        volatile int elsewhere = 3;

        sink += elsewhere;
    }

    KEEP(lengths);
    sink += shadow + count;
}

STEP void step_types(void)
{
    /* => step_types points {{x = 3, y = -4}, {x = 0, y = 0}} */
    /* => step_types bits {urgent = 1, level = -3, wide = -5000000000, mode = (READ | APPEND)} */
    /* => step_types node {next = 0x* <ring>, {id = 9, raw = 9}, name = 0x* "tab\there \"é\" \377"} */
    /* => step_types states {BROKEN, 3} */
    /* => step_types name "short", '\000' <repeats 26 times> */
    /* => step_types wide L"wïde" */
    /* => step_types zeros {1, 0 <repeats 99 times>} */
    /* => step_types many {0, 1, 2, *, 198, 199...} */
    /* => step_types wild 0x10 <error: Cannot access memory at address 0x10> */
    /* => step_types action 0x* <*step_fault> */
    /* => step_types letter 10 '\n' */
    /* => step_types truth true */
    /* => step_types largest 18446744073709551615 */
    /* => step_types precise -1.25 */
    /* => step_types turn 1 + -2i */
    struct point points[2] = {{3, -4}};
    struct bits bits = {1, -3, -5000000000, READ | APPEND};
    struct node node = {&ring, {9}, "tab\there \"é\" \377"};
    enum state states[] = {BROKEN, 3};
    char name[32] = "short";
    wchar_t wide[] = L"wïde";
    int zeros[100] = {1};
    short many[300];
    const char *volatile wild = (const char *)16;
    void (*volatile action)(int, double, float) = step_fault;
    volatile char letter = '\n';
    volatile bool truth = true;
    volatile uint64_t largest = UINT64_MAX;
    volatile long double precise = -1.25L;
    double complex turn = 1 - 2 * I;
    void *all[] = {points, &bits, &node, states, name, wide, zeros, many, &turn};

    for (short i = 0; i < 300; i++)
        many[i] = i;

    KEEP(all);
    step_scopes(seed - 37);
    KEEP(all);
    sink += letter + truth + !largest + !precise + !wild + !action;
}

static void handle(int number)
{
    half = half * number;
    abort();
}

int main(int argc, char **argv)
{
    if (strcmp(argv[argc - 1], "handled") == 0)
        signal(SIGSEGV, handle);

    per_thread++;
    step_types();
    return per_thread;
}
