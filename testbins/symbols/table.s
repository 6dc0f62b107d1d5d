# Every shape that a symbol table has: static, sizeless, aliased, and a label inside a function.
    .text
.macro function name
    .type \name, @function
\name:
    .fill 32, 1, 0
    .size \name, 32
.endm

    .globl sized, sizeless, big, __public_name
    function sized
    function static_after_sized

    .type sizeless, @function
sizeless:
    .fill 32, 1, 0
    function static_after_sizeless

    .weak public_name
    .type __GI_public_name, @function
    .type __public_name, @function
__GI_public_name:
__public_name:
    .size __GI_public_name, 32
    .size __public_name, 32
    function public_name

    .type big, @function
big:
    .fill 16, 1, 0
inner_label:
    .fill 16, 1, 0
    .size big, 32

    .data
    .globl table
    .type table, @object
table:
    .fill 64, 1, 0
    .size table, 64

    .section .tbss, "awT", @nobits
    .globl per_thread
    .type per_thread, @object
per_thread:
    .zero 0x10000
    .size per_thread, 0x10000

    .globl absolute
    .set absolute, 0x10

    .section .note.GNU-stack, "", @progbits
