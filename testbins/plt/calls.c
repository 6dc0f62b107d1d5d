/*
 * Each via_NAME makes one call, to NAME, so that call's target is NAME's stub. It needs no headers
 * and no C library, and so builds for any architecture. It is never run.
 */
#ifdef TAIL
#define VIA(name) int name(void); int via_##name(void) { return name(); }
#else
#define VIA(name) int name(void); int via_##name(void) { return name() + 1; }
#endif

#ifndef STATIC
VIA(fn4)
VIA(fn1)
VIA(fn2)
VIA(fn3)
VIA(_ZN5shape4areaEv)

/* With its address taken too, bfd and mold move its stub to .plt.got. */
VIA(taken)
void *address_of_taken(void) { return taken; }
#endif

#ifndef NO_IFUNC
/* In assembly, so that the compiler calls it as it would any import. */
#define IFUNC(name, value) \
    static int name##_body(void) { return value; } \
    __attribute__((used)) static void *name##_resolver(void) { return name##_body; } \
    __asm__(".globl " #name "; .hidden " #name "; .type " #name ", %gnu_indirect_function;" \
            ".set " #name ", " #name "_resolver"); \
    VIA(name)

IFUNC(picked, 7)
IFUNC(chosen, 8)
#endif

#ifdef IFUNC_ADDRESS
/* The stub's address then stands for the function, and lld moves the symbol there. */
void *address_of_chosen(void) { return chosen; }
#endif

#ifdef TLS
/* A TLS descriptor adds a trampoline to the PLT, and a relocation that no stub uses. */
extern __thread int counter;
int read_counter(void) { return counter; }
#endif

void _start(void) { __builtin_trap(); }
