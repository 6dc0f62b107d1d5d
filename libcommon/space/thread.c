#include "space/thread.h"

bool thread_read_registers(struct thread *thread, const struct elf_file *process,
                           uint32_t note_type, struct span bytes)
{
    const struct arch *arch = process->arch;

    if (!arch->unwind)
        return false;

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
