#include "space/thread.h"

#define LONGEST_KERNEL_NAME 15

static uint64_t find_thread_pointer(const struct thread *thread, uint16_t machine)
{
    const uint64_t *saved = thread->saved;

    switch (machine) {
    case EM_X86_64:
        return saved[21]; /* fs_base */
    case EM_RISCV:
        return saved[4]; /* tp */
    case EM_PPC64:
        return saved[13];
    case EM_S390:
        return saved[18]; /* the first two access registers */
    default:
        return thread->thread_pointer;
    }
}

static void keep_saved_registers(struct thread *thread, const struct elf_file *process,
                                 struct span bytes, size_t size)
{
    struct cursor cursor = elf_cursor(process, bytes);

    thread->saved_count = (uint8_t)MIN_OF(bytes.size / size, COUNT_OF(thread->saved));
    for (size_t i = 0; i < thread->saved_count; i++)
        thread->saved[i] = cursor_uint(&cursor, size);
    thread->thread_pointer = find_thread_pointer(thread, process->arch->machine);
}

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

    if (note_type == NT_ARM_TLS) {
        struct cursor cursor = elf_cursor(process, bytes);

        thread->thread_pointer = elf_read_word(process, &cursor);
        return !cursor.failed;
    }

    if (note_type == value_abi_of(arch)->float_note) {
        thread->floats_size = (uint16_t)MIN_OF(bytes.size, sizeof thread->floats);
        if (bytes.size)
            memcpy(thread->floats, bytes.data, thread->floats_size);
    }
    if (note_type != NT_PRSTATUS && note_type != NT_FPREGSET)
        return false;

    const struct register_run *order =
        note_type == NT_PRSTATUS ? arch->unwind->core_registers : arch->unwind->float_registers;
    size_t size =
        arch->unwind->register_size ? arch->unwind->register_size : elf_word_size(process);
    struct registers registers = thread->registers;

    if (!order || !registers_read(&registers, order, elf_cursor(process, bytes), size))
        return false;

    thread->registers = registers;
    if (note_type == NT_PRSTATUS)
        keep_saved_registers(thread, process, bytes, size);
    return true;
}

bool thread_has_name(const struct thread *thread, const char *name)
{
    struct text own = text_of(thread->name);

    return own.size == LONGEST_KERNEL_NAME ? text_starts_with(text_of(name), thread->name)
                                           : own.size && text_is(own, name);
}
