# Two copies of one COMDAT section, of the same size but with their functions laid out otherwise.
# GNU ld keeps the first, and points the second's debug information at it too.
.ifdef KEPT
    .file 1 "kept.c"
    .set FIRST_SIZE, 8
.else
    .file 1 "dropped.c"
    .set FIRST_SIZE, 24
.endif

.macro function name, size
    .weak \name
    .type \name, @function
\name:
.Lstart_\name:
    .loc 1 1
    nop
    .fill \size - 1, 1, 0
.Lend_\name:
    .size \name, \size
.endm

    .section .text.both, "axG", @progbits, both, comdat
    function first, FIRST_SIZE
    function second, (32-FIRST_SIZE)

    .section .debug_abbrev, "", @progbits
.Labbreviations:
    .byte 1, 0x11, 0            # DW_TAG_compile_unit
    .byte 0x10, 0x17            # DW_AT_stmt_list, DW_FORM_sec_offset
    .byte 0x55, 0x17            # DW_AT_ranges, DW_FORM_sec_offset
    .byte 0x11, 0x01            # DW_AT_low_pc, DW_FORM_addr
    .byte 0, 0, 0

    .section .debug_ranges, "", @progbits
.Lranges:
    .quad .Lstart_first, .Lend_first, .Lstart_second, .Lend_second, 0, 0

    .section .debug_line, "", @progbits
.Llines:

    .section .debug_info, "", @progbits
    .long .Lend - . - 4
    .short 4
    .long .Labbreviations
    .byte 8, 1
    .long .Llines, .Lranges
    .quad 0
.Lend:
