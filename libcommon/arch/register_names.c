#include "arch/register_names.h"

#include <elf.h>

#include "base/memory.h"

static const struct register_names {
    uint16_t machine;
    const char *numbered; /* in DWARF's order; "-" is not shown */
    const char *pc, *link;
    struct {
        const char *name;
        uint8_t position;
    } saved[4];
} all_names[] = {
    {EM_X86_64, "rax rdx rcx rbx rsi rdi rbp rsp r8 r9 r10 r11 r12 r13 r14 r15", "rip",
     .saved = {{"eflags", 18}, {"fs_base", 21}, {"gs_base", 22}}},
    {EM_386, "eax ecx edx ebx esp ebp esi edi", "eip", .saved = {{"eflags", 14}}},
    {EM_AARCH64,
     "x0 x1 x2 x3 x4 x5 x6 x7 x8 x9 x10 x11 x12 x13 x14 x15 x16 x17 x18 x19 x20 x21 x22 x23 x24 "
     "x25 x26 x27 x28 x29 x30 sp",
     "pc", .saved = {{"cpsr", 33}}},
    {EM_ARM, "r0 r1 r2 r3 r4 r5 r6 r7 r8 r9 r10 r11 r12 sp lr", "pc", .saved = {{"cpsr", 16}}},
    {EM_RISCV,
     "- ra sp gp tp t0 t1 t2 fp s1 a0 a1 a2 a3 a4 a5 a6 a7 s2 s3 s4 s5 s6 s7 s8 s9 s10 s11 t3 t4 "
     "t5 t6",
     "pc"},
    {EM_PPC64,
     "r0 r1 r2 r3 r4 r5 r6 r7 r8 r9 r10 r11 r12 r13 r14 r15 r16 r17 r18 r19 r20 r21 r22 r23 r24 "
     "r25 r26 r27 r28 r29 r30 r31",
     "pc",
     "lr",
     {{"msr", 33}, {"ctr", 35}, {"xer", 37}, {"cr", 38}}},
    {EM_S390, "r0 r1 r2 r3 r4 r5 r6 r7 r8 r9 r10 r11 r12 r13 r14 r15", "pc",
     .saved = {{"pswm", 0}}},
};

static void add_if_known(struct register_list *list, struct text name,
                         const struct registers *registers, unsigned number)
{
    if (name.size && !text_is(name, "-") && register_is_known(registers, number))
        list->items[list->count++] = (struct named_register){name, registers->values[number]};
}

struct register_list registers_name(const struct arch *arch, const struct registers *registers,
                                    const uint64_t *saved, size_t saved_count)
{
    const struct register_names *names = all_names;
    struct register_list list = {.count = 0};

    while (names->machine != arch->machine) {
        if (++names == all_names + COUNT_OF(all_names))
            return list;
    }

    struct text numbered = text_of(names->numbered);

    for (unsigned number = 0; numbered.size; number++)
        add_if_known(&list, text_take_word(&numbered), registers, number);
    add_if_known(&list, text_of(names->link), registers, REGISTER_EXTRA);
    add_if_known(&list, text_of(names->pc), registers, REGISTER_PC);

    for (size_t i = 0; i < COUNT_OF(names->saved) && names->saved[i].name; i++) {
        if (names->saved[i].position < saved_count)
            list.items[list.count++] = (struct named_register){text_of(names->saved[i].name),
                                                               saved[names->saved[i].position]};
    }
    return list;
}
