/*
 * The code of a made-up kernel, with its ORC in the format that ORC names; 0 is for frame pointers.
 * It is never run. Each function has 16 bytes of locals below its frame record, and L_NAME is the
 * address that NAME's call returns to. With MODULE, this is only the module.
 */
#if ORC == 701
#define SP 3
#define BP 4
#define PREVIOUS_SP 8
#else
#define SP 5
#define BP 4
#define PREVIOUS_SP 1
#endif
#define SP_INDIRECT 9

#if ORC == 414
#define CALL 0
#define REGS 0x100
#define END 0x400
#elif ORC == 603
#define CALL 0
#define REGS 0x500
#define END 0x800
#else
#define CALL 0x200
#define REGS 0xb00
#define END 0x100
#endif

.macro orc table, type, base=0, offset=0, bp_base=0
#if ORC
.Lorc\@:
    .pushsection .\table\()_ip, "a"
    .long .Lorc\@ - .
    .popsection
    .pushsection .\table, "a"
    .short \offset, -16, \type | \base | (\bp_base << 4)
    .popsection
#endif
.endm

.macro start name
    .balign 16
    .globl \name, L_\name
    .type \name, %function
\name:
.endm

.macro call_and_end name
#ifdef ARM64
    blr x0
L_\name:
    ret
#else
    call *%rax
L_\name:
    ud2
#endif
    .size \name, . - \name
.endm

.macro function name, base=SP, offset=32, table=orc_unwind, type=CALL
    start \name
#ifdef ARM64
    stp x29, x30, [sp, -16]!
    mov x29, sp
    sub sp, sp, 16
#else
    .ifnc \table, none
    orc \table, CALL, SP, 8
    .endif
    push %rbp
    mov %rsp, %rbp
    sub $16, %rsp
    .ifnc \table, none
    orc \table, \type, \base, \offset, PREVIOUS_SP
    .endif
#endif
    call_and_end \name
.endm

/* It has saved a struct pt_regs, or is where a task starts. */
.macro entry name, type, base=0
    start \name
    orc orc_unwind, \type, \base
    call_and_end \name
.endm

    .section .module_text, "ax"
    function demo_wait, table=module_orc

#ifndef MODULE
    .section .bpf_text, "ax"
    function bpf_program, table=none

    .text
#ifdef ARM64
    entry el0t_64_sync, 0
    entry el1h_64_irq, 0
    function call_on_irq_stack
#else
    entry entry_SYSCALL_64, REGS, SP
    entry asm_common_interrupt, REGS, SP
    function common_interrupt, SP_INDIRECT
#endif
    entry ret_from_fork, END
    function __schedule
    function schedule, BP, 16
    function do_idle
    function do_nanosleep
    function vfs_read, BP, 16
    function vfs_write
    function copy_page
    function handle_irq
    function panic

    /* Like the real one, it has no ORC. */
    function __crash_kexec, 0, 0, type=0

#ifdef ARM64
    .balign 2048
    start vectors
    .skip 2048
#endif
#endif
