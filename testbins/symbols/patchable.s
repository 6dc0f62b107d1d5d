/* Two arm64 functions, at lines 10 and 20, whose debug information starts after two nops. */
.macro function name, line
    .globl \name
    .type \name, %function
\name:
    nop
    nop
.L\name\()_start:
    .loc 1 \line
    mov w0, \line
    .loc 1 99
    ret
.L\name\()_end:
    .size \name, . - \name
.endm

.macro entry name
    .byte 2
    .asciz "\name"
    .quad .L\name\()_start, .L\name\()_end
.endm

    .file 1 "patchable.c"
    .text
    function first, 10
    function second, 20

    .section .debug_abbrev
    .byte 1, 0x11, 1, 0x10, 0x06, 0x11, 0x01, 0x12, 0x01, 0, 0 /* unit: lines, low, high */
    .byte 2, 0x2e, 0, 0x03, 0x08, 0x11, 0x01, 0x12, 0x01, 0, 0 /* function: name, low, high */
    .byte 0

    .section .debug_info
    .long 2f - 1f
1:  .short 3
    .long 0
    .byte 8
    .byte 1
    .long 0
    .quad .Lfirst_start, .Lsecond_end
    entry first
    entry second
    .byte 0
2:
