/* BASE, HEAD and PER_CPU come from the command line. x86-64 links per-CPU variables at 0. */
SECTIONS
{
    . = BASE;
    _text = .;
    .head.text : { . += HEAD; }
    .text : { _stext = .; *(.text .text.*) _etext = .; }
    .rodata ALIGN(0x100) : { *(.rodata .rodata.*) }
    .notes : { *(.note.*) }
    .BTF ALIGN(8) : { *(.BTF) }
    .data ALIGN(0x100) : { *(.data) *(.bss) }
    .init.text ALIGN(0x100) : { _sinittext = .; *(.init.text) _einittext = .; }
    . = ALIGN(0x100);
    _end = .;
    .data..percpu (PER_CPU ? _end : 0) : AT(_end) { *(.data..percpu) }
    /DISCARD/ : { *(.eh_frame .comment) }
}
