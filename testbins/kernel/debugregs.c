/* What an x86-64 kernel before 4.7 has in place of x86_fsbase_write_task and thread.fsbase. */
#include <stddef.h>

struct breakpoint {
    unsigned long address;
    int is_off, kind;
};

struct task_struct {
    char others[0xa40];
    struct {
        unsigned short fsindex, gsindex;
        unsigned long fs, gs;
        struct breakpoint *ptrace_bps[4];
        unsigned long debugreg6;
    } thread;
};

#ifdef SHOW_OFFSET
#include <stdio.h>

int main(void) { printf("0x%zx\n", offsetof(struct task_struct, thread.fs)); }
#else
struct dump {
    char others[0x350];
    unsigned long registers[8];
};

unsigned long control_bits(int number, int kind);

void aout_dump_debugregs(struct dump *dump)
{
    struct task_struct *task;
    unsigned long control = 0;

    __asm__("movq %%gs:0x15c00, %0" : "=r"(task));

    for (int i = 0; i < 4; i++) {
        const struct breakpoint *set = task->thread.ptrace_bps[i];

        dump->registers[i] = set && !set->is_off ? set->address : 0;
        if (set && !set->is_off)
            control |= control_bits(i, set->kind);
    }
    dump->registers[6] = task->thread.debugreg6;
    dump->registers[7] = control;
}
#endif
