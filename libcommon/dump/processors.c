#include "dump/processors.h"

#include <stdlib.h>

#include "dump/vmcoreinfo.h"
#include "elf/notes.h"

#define MOST_PROCESSORS 8192

/* In a 64-bit struct elf_prstatus. */
#define PRSTATUS_PID 32
#define PRSTATUS_REGISTERS 112
#define CRASH_NOTE_SIZE 416

/* Positions in struct pt_regs. */
#define X86_CS 17
#define ARM64_PSTATE 33

enum saved_mode read_pt_regs(uint16_t machine, struct span bytes, struct registers *registers)
{
    struct cursor cursor = cursor_over(bytes, false);

    *registers = (struct registers){0};
    if (!registers_read(registers, arch_for_machine(machine)->unwind->core_registers, cursor, 8))
        return MODE_DAMAGED;

    cursor_seek(&cursor, sizeof(uint64_t) * (machine == EM_X86_64 ? X86_CS : ARM64_PSTATE));

    uint16_t status = cursor_u16(&cursor);

    if (machine == EM_X86_64)
        return status == 0 ? MODE_DAMAGED : (status & 3) == 3 ? MODE_USER : MODE_KERNEL;
    return status & 0xc ? MODE_KERNEL : MODE_USER;
}

static void take_status(const struct dump *dump, struct span status, struct processor *processor)
{
    struct cursor pid = cursor_over(span_from(status, PRSTATUS_PID), false);
    enum saved_mode mode = read_pt_regs(
        dump->memory.file.machine, span_from(status, PRSTATUS_REGISTERS), &processor->registers);

    processor->note_pid = cursor_u32(&pid);
    processor->has_registers = mode != MODE_DAMAGED;
    processor->is_in_user_mode = mode == MODE_USER;
}

void dump_read_saved_processors(struct dump *dump, struct processor_list *processors)
{
    struct cursor notes = cursor_over(buffer_span(&dump->memory.file.notes), false);
    bool is_from_qemu = !vmcoreinfo_text(dump->memory.info, "CRASHTIME").data;
    struct note note;

    while (processors->count < MOST_PROCESSORS && note_next(&notes, 4, &note)) {
        if (note.type != NT_PRSTATUS || !text_is(note.owner, "CORE"))
            continue;

        struct processor *processor = ARRAY_PUSH(processors);

        *processor = (struct processor){(uint32_t)processors->count - 1};
        take_status(dump, note.description, processor);
        is_from_qemu &= processor->note_pid == processors->count;
    }

    /* QEMU puts the processor's number, plus one, in place of a PID. */
    for (size_t i = 0; is_from_qemu && i < processors->count; i++) {
        processors->items[i].has_number = true;
        processors->items[i].note_pid = 0;
    }
}

static bool is_in_mask(struct dump *dump, uint64_t mask, uint32_t number)
{
    return !mask || dump_member(dump, mask, number / 8, 1) >> number % 8 & 1;
}

/* kdump leaves out the notes of offline processors, so each processor's own copy is read. */
static bool read_crash_notes(struct dump *dump, struct processor_list *processors)
{
    uint64_t notes = dump_member(dump, dump_optional_symbol(dump, "crash_notes"), 0, 8);
    uint8_t bytes[CRASH_NOTE_SIZE];
    bool has_any = false;

    for (size_t i = 0; notes && i < processors->count; i++) {
        struct processor *processor = &processors->items[i];

        if (dump_read(&dump->memory, notes + processor->per_cpu_offset, bytes, sizeof bytes))
            take_status(
                dump, notes_find((struct span){bytes, sizeof bytes}, false, 4, "CORE", NT_PRSTATUS),
                processor);
        has_any |= processor->has_registers;
    }
    return has_any;
}

static void take_saved_registers(struct dump *dump, struct processor_list *processors)
{
    struct processor_list saved = {0};

    dump_read_saved_processors(dump, &saved);

    for (size_t i = 0; i < processors->count; i++) {
        struct processor *processor = &processors->items[i];
        size_t position = saved.count == processors->count ? i : processor->number;

        if (position >= saved.count ||
            (saved.count != processors->count && !saved.items[position].has_number))
            continue;

        processor->has_registers = saved.items[position].has_registers;
        processor->is_in_user_mode = saved.items[position].is_in_user_mode;
        processor->registers = saved.items[position].registers;
    }
    free(saved.items);
}

void dump_read_processors(struct dump *dump, struct processor_list *processors)
{
    uint64_t offsets = dump_optional_symbol(dump, "__per_cpu_offset");
    uint64_t present = dump_optional_symbol(dump, "__cpu_present_mask");
    uint64_t online = dump_optional_symbol(dump, "__cpu_online_mask");
    uint64_t count = dump_member(dump, dump_optional_symbol(dump, "nr_cpu_ids"), 0, 4);

    /* The count may be a constant, and a kernel for one processor has no offsets. */
    count = !offsets ? 1 : count ? MIN_OF(count, MOST_PROCESSORS) : 64;

    for (uint32_t number = 0; number < count; number++) {
        if (is_in_mask(dump, present, number))
            *ARRAY_PUSH(processors) = (struct processor){
                number, true, is_in_mask(dump, online, number),
                offsets ? dump_member(dump, offsets, UINT64_C(8) * number, 8) : 0};
    }

    if (!read_crash_notes(dump, processors))
        take_saved_registers(dump, processors);
}
