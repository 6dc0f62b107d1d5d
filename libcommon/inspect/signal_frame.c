/*
 * The signal that a running handler was called for. The kernel stores a siginfo in the handler's
 * frame only under SA_SIGINFO, and otherwise leaves old bytes there. x86's trap number and fault
 * address may be of an earlier fault too. So each is believed only where the instruction agrees.
 */
#include <signal.h>

#include "inspect/death.h"
#include "inspect/peek.h"
#include "inspect/system_call.h"

#define SIGINFO_START_SIZE 32
#define MOST_HANDLERS 64
#define WIDEST_ACCESS 256
#define PAGE_BYTES 4096

#define ARM_STATUS 16
#define ARM_THUMB_BIT 0x20

enum x86_trap {
    TRAP_DIVIDE = 0,
    TRAP_INVALID_OPCODE = 6,
    TRAP_STACK_SEGMENT = 12,
    TRAP_PROTECTION = 13,
    TRAP_PAGE = 14,
};

/* Offsets count from the trampoline's sp, and positions count registers from the context's start.
 */
struct frame_layout {
    uint16_t machine;
    bool is_64;
    uint16_t info_offset, context_offset;
    uint16_t old_context_offset; /* in the frame that has no siginfo, where there is such a one */
    uint8_t pc_position, trap_position, address_position;
};

static const struct frame_layout layouts[] = {
    {EM_X86_64, true, 304, 40, 0, 16, 20, 22}, {EM_X86_64, false, 288, 24, 0, 16, 20, 22},
    {EM_386, false, 12, 160, 4, 14, 12, 21},   {EM_AARCH64, true, 0, 312, 0, 32},
    {EM_ARM, false, 0, 160, 32, 15},           {EM_RISCV, true, 0, 304, 0, 0},
    {EM_S390, true, 168, 336, 176, 1},         {EM_PPC64, true, 0, 360, 0, 32},
};

struct signal_frame {
    struct space *space;
    const struct frame_layout *layout;
    uint64_t info, context; /* `info` may be 0 */
};

static uint64_t saved_register(const struct signal_frame *frame, size_t position)
{
    size_t size = frame->layout->machine == EM_X86_64 ? 8 : peek_word_size(frame->space);

    return peek_number(frame->space, frame->context + position * size, size);
}

/* Its place depends on the kernel's configuration, but a pointer to it lies two words before. */
static uint64_t find_ppc64_info(struct space *space, uint64_t sp)
{
    for (uint64_t at = sp + 1024; at - sp < 4096; at += 8) {
        if (peek_word(space, at, 0) == at + 16)
            return at + 16;
    }
    return 0;
}

static bool find_frame(struct signal_frame *frame, struct space *space, uint64_t sp, uint64_t pc)
{
    const struct elf_file *process = space_process_header(space);

    for (const struct frame_layout *layout = layouts; layout < layouts + COUNT_OF(layouts);
         layout++) {
        if (layout->machine != process->arch->machine || layout->is_64 != process->is_64)
            continue;

        *frame = (struct signal_frame){space, layout, sp + layout->info_offset,
                                       sp + layout->context_offset};
        if (layout->machine == EM_PPC64)
            frame->info = find_ppc64_info(space, sp);
        if (layout->old_context_offset && saved_register(frame, layout->pc_position) != pc)
            *frame = (struct signal_frame){space, layout, 0, sp + layout->old_context_offset};
        return true;
    }
    return false;
}

static bool dumps_core(unsigned number)
{
    return number == SIGQUIT || number == SIGILL || number == SIGTRAP || number == SIGABRT ||
           number == SIGBUS || number == SIGFPE || number == SIGSEGV || number == SIGSYS ||
           number == SIGXCPU || number == SIGXFSZ;
}

static struct signal_info read_info(const struct signal_frame *frame)
{
    uint8_t bytes[SIGINFO_START_SIZE];
    struct signal_info signal = {0};

    if (frame->info && space_read(frame->space, frame->info, bytes, sizeof bytes) &&
        (peek_number(frame->space, frame->info + 4, 4) == 0 ||
         peek_number(frame->space, frame->info, 4) == SIGSYS))
        signal = signal_info_parse(space_process_header(frame->space),
                                   (struct span){bytes, sizeof bytes});

    bool is_sound =
        signal_is_fault(&signal)
            ? signal.code < 16 || signal.code == SI_KERNEL
            : signal.code == SI_KERNEL || (signal_was_sent(&signal) && signal.sender < 1 << 22);

    return is_sound && signal.number < NSIG ? signal : (struct signal_info){0};
}

static struct signal_info read_x86_trap(const struct signal_frame *frame, const struct death *death)
{
    uint64_t address = saved_register(frame, frame->layout->address_position);
    const struct mapping *mapping = space_mapping_at(frame->space, address);
    uint64_t error_code = saved_register(frame, frame->layout->trap_position +
                                                    (frame->layout->machine == EM_386 ? 1U : -1U));
    unsigned needed = error_code & 16  ? MAPPING_EXECUTE
                      : error_code & 2 ? MAPPING_WRITE
                                       : MAPPING_READ;
    uint64_t pc = death->registers.values[REGISTER_PC];

    switch (saved_register(frame, frame->layout->trap_position)) {
    case TRAP_PAGE:
        if (mapping && mapping->flags & needed && mapping_has_file(mapping))
            return (struct signal_info){SIGBUS, true, BUS_ADRERR, true, address};
        return (struct signal_info){SIGSEGV, true, mapping ? SEGV_ACCERR : SEGV_MAPERR, true,
                                    address};
    case TRAP_PROTECTION:
        return (struct signal_info){SIGSEGV, true, SI_KERNEL};
    case TRAP_STACK_SEGMENT:
        return (struct signal_info){SIGBUS, true, SI_KERNEL};
    case TRAP_INVALID_OPCODE:
        return (struct signal_info){SIGILL, true, ILL_ILLOPN, true, pc};
    default:
        return (struct signal_info){0};
    }
}

enum fit { FIT_NONE, FIT_POSSIBLE, FIT_CERTAIN };

static enum fit fit_to_instruction(const struct death *death, const struct signal_info *signal,
                                   bool is_in_call)
{
    struct access access = death_access(death);

    if (!signal_is_fault(signal))
        return FIT_NONE;
    if (signal->number == SIGSYS)
        return is_in_call ? FIT_CERTAIN : FIT_NONE;

    /* s390x tells only the page, and a wide access may fail at its end. */
    for (size_t i = 0; signal->has_address && i < access.address_count; i++) {
        if (signal->address - access.addresses[i] + PAGE_BYTES < PAGE_BYTES + WIDEST_ACCESS)
            return FIT_CERTAIN;
    }

    if (is_in_call)
        return FIT_NONE;
    if (!signal->has_address || signal->address == death->registers.values[REGISTER_PC])
        return FIT_POSSIBLE;
    return access.address_count || access.reaches_no_memory ? FIT_NONE : FIT_POSSIBLE;
}

/* `death` has the interrupted registers. The surest evidence comes first. */
static struct signal_info read_signal(const struct signal_frame *frame, struct death *death)
{
    struct space *space = frame->space;
    struct signal_info stored = read_info(frame);
    struct signal_info trap =
        frame->layout->trap_position ? read_x86_trap(frame, death) : (struct signal_info){0};
    bool is_in_call = system_call_at(space, &death->registers, death->is_thumb).is_known;
    unsigned raised =
        system_call_raises(space, &death->registers, death->is_thumb, death->stack->thread.id);

    if (raised)
        return (struct signal_info){raised, true, SI_TKILL, .sender = space_core(space)->pid};
    if (fit_to_instruction(death, &stored, is_in_call) != FIT_NONE)
        return stored;

    enum fit trap_fit = fit_to_instruction(death, &trap, is_in_call);
    bool was_sent = stored.number && !signal_is_fault(&stored);

    if (trap_fit == FIT_CERTAIN || (trap_fit == FIT_POSSIBLE && !was_sent))
        return trap;

    death->signal = (struct signal_info){0};
    if (!is_in_call && death_infer_fault(death))
        return death->signal;
    return was_sent ? stored : (struct signal_info){0};
}

static bool read_handled_signal(struct death *death, const struct stack *detailed, size_t depth)
{
    const struct stack_frame *frames = detailed->frames.items;
    struct signal_frame frame;

    if (!find_frame(&frame, death->space, frames[depth - 1].sp, frames[depth].code.address))
        return false;

    death->first = depth;
    death->registers = detailed->registers[depth];
    death->is_thumb =
        frame.layout->machine == EM_ARM && saved_register(&frame, ARM_STATUS) & ARM_THUMB_BIT;
    death->signal = read_signal(&frame, death);
    return dumps_core(death->signal.number);
}

bool death_find_handled_signal(struct death *death)
{
    const struct stack *stack = death->stack;
    struct stop_request request = {&stack->thread.id, 1, .keeps_registers = true};
    CLEANUP(stacks_deinit) struct stack_list detailed = {0};
    size_t count = MIN_OF(stack->frames.count, CRASH_FRAMES);
    size_t tried = 0;
    struct error ignored;

    while (count && stack->frames.items[count - 1].method != METHOD_SIGNAL)
        count--;
    if (!count || !stacks_read(&detailed, death->space, request, count, &ignored) ||
        !detailed.count)
        return false;

    for (size_t depth = detailed.items->frames.count; depth-- > 1 && tried < MOST_HANDLERS;) {
        struct death earlier = *death;

        if (detailed.items->frames.items[depth].method != METHOD_SIGNAL)
            continue;

        tried++;
        if (read_handled_signal(&earlier, detailed.items, depth)) {
            *death = earlier;
            return true;
        }
    }
    return false;
}
