/* Data in the middle of a function makes the AArch64 assembler add $d and $x symbols. */
    .globl with_pool, no_size
    .type with_pool, %function
with_pool:
    b 1f
    .word 0x12345678
1:  nop
    nop
    ret
    .size with_pool, . - with_pool

    .type no_size, %function
no_size:
    b 1f
    .word 0x12345678
1:  nop
    nop
    ret
