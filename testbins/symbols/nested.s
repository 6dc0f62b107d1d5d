# A function whose debug entries nest 100,000 deep.
    .text
    .globl deep
    .type deep, @function
deep:
.Lstart:
    .fill 16, 1, 0
    .size deep, 16

.macro abbreviation code, tag
    .byte \code, \tag, 1        # it has children
    .byte 0x11, 0x01            # DW_AT_low_pc, DW_FORM_addr
    .byte 0x12, 0x0b            # DW_AT_high_pc, DW_FORM_data1
    .byte 0, 0
.endm

.macro entry code
    .byte \code
    .quad .Lstart
    .byte 16
.endm

    .section .debug_abbrev, "", @progbits
    abbreviation 1, 0x11        # DW_TAG_compile_unit
    abbreviation 2, 0x2e        # DW_TAG_subprogram
    abbreviation 3, 0x1d        # DW_TAG_inlined_subroutine
    .byte 0

    .section .debug_info, "", @progbits
    .long .Lend - . - 4
    .short 4
    .long 0
    .byte 8
    entry 1
    entry 2
    .rept 100000
    entry 3
    .endr
    .fill 100002, 1, 0
.Lend:

    .section .debug_line, "", @progbits
    .long 0

    .section .note.GNU-stack, "", @progbits
