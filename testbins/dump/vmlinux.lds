/* BASE and MODULES come from the command line. Symbols that start with L_ are later taken out. */
SECTIONS
{
    . = BASE;
    .text : { _text = .; _stext = .; . += 16; *(.text) . = ALIGN(16); _etext = .; }
    .rodata : { *(.rodata .rodata.*) }
    .notes : { __start_notes = .; *(.note.*) __stop_notes = .; }
    .orc_unwind_ip : { __start_orc_unwind_ip = .; *(.orc_unwind_ip) __stop_orc_unwind_ip = .; }
    .orc_unwind : { __start_orc_unwind = .; *(.orc_unwind) }
    .orc_header : { *(.orc_header) }
    .BTF ALIGN(4096) : { __start_BTF = .; *(.BTF) __stop_BTF = .; }
    .data ALIGN(4096) : { *(.data) *(.bss) }
    .stacks : { *(.stacks) }
    _end = .;

    . = MODULES;
    .module_text : { *(.module_text) }
    .module_data : { L_module_orc_ip = .; *(.module_orc_ip) L_module_orc = .; *(.module_orc) LONG(0) }
    .bpf_text ALIGN(4096) : { *(.bpf_text) }
    /DISCARD/ : { *(.eh_frame .comment) }
}
