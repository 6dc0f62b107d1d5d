#include "space/thread.h"

bool thread_read_registers(struct thread *thread, const struct elf_file *process,
                           uint32_t note_type, struct span bytes)
{
    const struct arch *arch = process->arch;

    if (!arch->unwind)
        return false;

    /* struct user_sve_header has the length in bytes after two sizes. DWARF's VG counts 8 bytes. */
    if (note_type == arch->unwind->vector_length_note) {
        struct cursor cursor = elf_cursor(process, span_from(bytes, 2 * sizeof(uint32_t)));
        uint16_t length = cursor_u16(&cursor);

        if (length)
            register_set(&thread->registers, REGISTER_EXTRA, length / 8);
        return length;
    }

    const struct register_run *order =
        note_type == NT_PRSTATUS ? arch->core_registers : arch->unwind->float_registers;
    size_t size =
        arch->unwind->register_size ? arch->unwind->register_size : elf_word_size(process);
    struct registers registers = thread->registers;

    if (!order || !registers_read(&registers, order, elf_cursor(process, bytes), size))
        return false;

    thread->registers = registers;
    return true;
}
