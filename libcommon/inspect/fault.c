/* The cause of a signal that the processor or seccomp raised. */
#include <inttypes.h>
#include <signal.h>

#include "inspect/death.h"
#include "inspect/peek.h"
#include "inspect/system_call.h"

#define NULL_PAGE 4096
#define LARGEST_MEMBER_OFFSET ((uint64_t)1 << 20)

/* How far below sp a function may reach: its pushes, or the probes of -fstack-check and the JVM. */
#define PROBE_REACH ((uint64_t)256 << 10)

/* How far below its stack a large frame may leave sp, where no caller shows which stack it was. */
#define LONGEST_LEAP ((uint64_t)1 << 20)

#define WIDEST_ACCESS 64

enum { SEGV_PROTECTION_KEY = 4, SEGV_LATE_TAG = 8, SEGV_TAG = 9, SEGV_SHADOW_STACK = 10 };

static uint64_t pc_of(const struct death *death)
{
    return death->registers.values[REGISTER_PC];
}

static uint64_t sp_of(const struct death *death)
{
    return death->registers.values[space_process_header(death->space)->arch->unwind->sp];
}

struct access death_access(const struct death *death)
{
    const struct elf_file *process = space_process_header(death->space);
    uint8_t code[LONGEST_INSTRUCTION];
    struct access_site site = {process->arch,   process->is_64,    process->big_endian,
                               death->is_thumb, &death->registers, {code, sizeof code}};

    /* The last instruction of a mapping has fewer bytes after it. */
    while (site.code.size && !space_read(death->space, pc_of(death), code, site.code.size))
        site.code.size--;
    return instruction_access(&site);
}

static bool lacks(const struct mapping *mapping, unsigned permission)
{
    return !mapping || (mapping->flags & MAPPING_HAS_PERMISSIONS && !(mapping->flags & permission));
}

/* Inferring what no siginfo tells */

static bool set_fault(struct death *death, unsigned number, int code, uint64_t address)
{
    if (death->signal.number && death->signal.number != number)
        return false;

    death->signal = (struct signal_info){number, true, code, true, address};
    return true;
}

static bool infer_bad_access(struct death *death, const struct access *access, unsigned permission)
{
    for (size_t i = 0; i < access->address_count; i++) {
        uint64_t address = access->addresses[i];
        const struct mapping *mapping = space_mapping_at(death->space, address);

        if (lacks(mapping, permission))
            return set_fault(death, SIGSEGV, mapping ? SEGV_ACCERR : SEGV_MAPERR, address);
    }
    return false;
}

/* The files of the program and its libraries are whole, so only another can have fallen short. */
static bool infer_bus_error(struct death *death, const struct access *access)
{
    for (size_t i = 0; i < access->address_count; i++) {
        const struct mapping *mapping = space_mapping_at(death->space, access->addresses[i]);
        struct location location;
        struct error ignored;

        if (mapping && mapping_has_file(mapping) &&
            !space_locate(death->space, access->addresses[i], &location, &ignored))
            return set_fault(death, SIGBUS, BUS_ADRERR, access->addresses[i]);
    }
    return false;
}

static bool read_operand(const struct death *death, const struct access *access, uint64_t *value)
{
    *value = access->operand;
    return access->has_operand ||
           (access->address_count && (access->kind != INSTRUCTION_JUMP || access->addresses[0]) &&
            peek_try(death->space, access->addresses[0], access->operand_size, value));
}

bool death_infer_fault(struct death *death)
{
    const struct mapping *code = space_mapping_at(death->space, pc_of(death));
    struct access access = death_access(death);
    uint64_t divisor;

    if (lacks(code, MAPPING_EXECUTE))
        return set_fault(death, SIGSEGV, code ? SEGV_ACCERR : SEGV_MAPERR, pc_of(death));
    if (access.kind == INSTRUCTION_DIVIDE && read_operand(death, &access, &divisor) && !divisor)
        return set_fault(death, SIGFPE, FPE_INTDIV, pc_of(death));
    if (access.kind == INSTRUCTION_TRAP)
        return set_fault(death, death->signal.number == SIGTRAP ? SIGTRAP : SIGILL, ILL_ILLOPC,
                         pc_of(death));

    if (death->signal.number == SIGBUS)
        return infer_bus_error(death, &access);

    /* Only a write can fail on memory that may be read, but only the signal shows that it did. */
    return infer_bad_access(death, &access, MAPPING_READ) ||
           (death->signal.number == SIGSEGV && infer_bad_access(death, &access, MAPPING_WRITE));
}

/* Stack overflows */

/* The mapping that the thread's frames lie in, though sp may have left it. */
static const struct mapping *find_stack(const struct death *death)
{
    const struct stack *stack = death->stack;
    uint64_t sp = sp_of(death);
    const struct mapping *above = mapping_table_from(space_mappings(death->space), sp);

    for (size_t i = death->first; i < stack->frames.count && i < death->first + 4; i++) {
        if (peek_is_writable(death->space, stack->frames.items[i].sp))
            return space_mapping_at(death->space, stack->frames.items[i].sp);
    }

    if (above && !(above->flags & MAPPING_WRITE))
        above = mapping_table_from(space_mappings(death->space), above->limit);
    return above && above->flags & MAPPING_WRITE && sp >= LONGEST_LEAP &&
                   above->start - MIN_OF(sp, above->start) < LONGEST_LEAP
               ? above
               : NULL;
}

/* Without an address, sp must be at the very end: the kernel had no room for a signal frame. */
static bool explain_overflow(struct crash *crash, const struct death *death)
{
    const struct mapping *stack = find_stack(death);
    const struct signal_info *signal = &death->signal;
    uint64_t sp = sp_of(death);

    if (!stack ||
        (signal->has_address ? signal->address >= stack->start || signal->address < NULL_PAGE ||
                                   add_or_saturate(signal->address, PROBE_REACH) < sp
                             : sp >= stack->start + NULL_PAGE))
        return false;

    if (add_or_saturate(sp, PROBE_REACH) < stack->start)
        crash_set_cause(crash, CAUSE_STACK_OVERFLOW,
                        "a stack overflow: one large frame took the stack to %" PRIu64 " KiB",
                        (stack->limit - sp) >> 10);
    else
        crash_set_cause(crash, CAUSE_STACK_OVERFLOW,
                        "a stack overflow: the thread used up its %" PRIu64 " KiB of stack",
                        (stack->limit - stack->start) >> 10);
    return true;
}

/* Bad addresses */

/* "0x1234 (table, in /bin/app)". The caller frees it. */
static char *describe_address(struct space *space, uint64_t address)
{
    const struct mapping *mapping = space_mapping_at(space, address);
    AUTO_FREE char *path = mapping && mapping_has_file(mapping) ? mapping_path(mapping) : NULL;
    AUTO_FREE char *name = path ? peek_name(space, address) : NULL;

    if (name)
        return must_format("0x%" PRIx64 " (%s, in %s)", address, name, path);
    return path ? must_format("0x%" PRIx64 " (in %s)", address, path)
                : must_format("0x%" PRIx64, address);
}

static void explain_bad_jump(struct crash *crash, const struct death *death, const char *where)
{
    if (death->signal.address == 0)
        crash_set_cause(crash, CAUSE_NULL_POINTER, "a call through a null pointer");
    else if (death->signal.code == SEGV_ACCERR)
        crash_set_cause(crash, CAUSE_NOT_EXECUTABLE, "a jump to %s, which is not executable",
                        where);
    else
        crash_set_cause(crash, CAUSE_BAD_ADDRESS, "a jump to %s, where nothing is mapped", where);
}

static void explain_bad_access(struct crash *crash, const struct death *death)
{
    uint64_t address = death->signal.address;
    const struct mapping *mapping = space_mapping_at(death->space, address);
    AUTO_FREE char *where = describe_address(death->space, address);
    struct access access = death_access(death);
    bool is_member = access.has_null_base && address < LARGEST_MEMBER_OFFSET &&
                     address - access.addresses[0] < WIDEST_ACCESS;

    if (address == pc_of(death))
        explain_bad_jump(crash, death, where);
    else if (address == 0)
        crash_set_cause(crash, CAUSE_NULL_POINTER, "a null pointer was dereferenced");
    else if (address < NULL_PAGE || (is_member && !mapping))
        crash_set_cause(crash, CAUSE_NULL_POINTER,
                        "a null pointer was dereferenced, at offset 0x%" PRIx64, address);
    else if (death->signal.code == SEGV_MAPERR)
        crash_set_cause(crash, CAUSE_BAD_ADDRESS, "an access to %s, where nothing is mapped",
                        where);
    else if (mapping && lacks(mapping, MAPPING_READ))
        crash_set_cause(crash, CAUSE_BAD_ADDRESS,
                        "an access to %s, which allows none, as a guard page does", where);
    else if (mapping && !(mapping->flags & MAPPING_WRITE))
        crash_set_cause(crash, CAUSE_READ_ONLY, "a write to read-only memory at %s", where);
    else
        crash_set_cause(crash, CAUSE_BAD_ADDRESS, "an access to %s, which its mapping forbade",
                        where);
}

static bool is_canonical(uint64_t address)
{
    return (uint64_t)sign_extend(address, 48) == address;
}

/* x86 tells no address for these, so the instruction must. */
static void explain_protection_fault(struct crash *crash, const struct death *death)
{
    const char *fault = "a general protection fault";
    struct access access = death_access(death);
    uint64_t target;

    for (size_t i = 0; i < access.address_count; i++) {
        if (is_canonical(access.addresses[i]))
            continue;

        crash_set_cause(crash, CAUSE_BAD_ADDRESS,
                        "%s: an access to 0x%" PRIx64 ", which is no valid address", fault,
                        access.addresses[i]);
        return;
    }

    if ((access.kind == INSTRUCTION_RETURN || access.kind == INSTRUCTION_JUMP) &&
        read_operand(death, &access, &target) && !is_canonical(target))
        crash_set_cause(crash, CAUSE_BAD_ADDRESS,
                        "%s: a %s to 0x%" PRIx64 ", which is no valid address", fault,
                        access.kind == INSTRUCTION_JUMP ? "jump" : "return", target);
    else if (access.kind == INSTRUCTION_HALT)
        crash_set_cause(crash, CAUSE_TRAP, "%s: the program stopped itself with hlt", fault);
    else if (explain_overflow(crash, death))
        return;
    else if (access.address_count && access.addresses[0] % 16)
        crash_set_cause(crash, CAUSE_GENERAL_PROTECTION,
                        "%s, in an access to 0x%" PRIx64 ", which is not aligned to 16 bytes",
                        fault, access.addresses[0]);
    else
        crash_set_cause(crash, CAUSE_GENERAL_PROTECTION, "%s", fault);
}

static void explain_segmentation_fault(struct crash *crash, const struct death *death)
{
    const struct signal_info *signal = &death->signal;

    if (signal->code == SEGV_PROTECTION_KEY)
        crash_set_cause(crash, CAUSE_BAD_ADDRESS,
                        "an access to 0x%" PRIx64 ", which a protection key forbids",
                        signal->address);
    else if (signal->code == SEGV_TAG || signal->code == SEGV_LATE_TAG)
        crash_set_cause(crash, CAUSE_BAD_ADDRESS, "a pointer's tag did not match its memory's");
    else if (signal->code == SEGV_SHADOW_STACK)
        crash_set_cause(crash, CAUSE_GENERAL_PROTECTION,
                        "a control protection fault: a return or a jump went astray");
    else if (signal->code <= SEGV_ACCERR && !explain_overflow(crash, death))
        explain_bad_access(crash, death);
}

static void explain_bus_error(struct crash *crash, const struct death *death)
{
    const struct signal_info *signal = &death->signal;
    const struct mapping *mapping = space_mapping_at(death->space, signal->address);

    if (signal->code == BUS_ADRALN) {
        crash_set_cause(crash, CAUSE_MISALIGNED, "a misaligned access");
    } else if (signal->code == BUS_MCEERR_AR || signal->code == BUS_MCEERR_AO) {
        crash_set_cause(crash, CAUSE_HARDWARE_ERROR, "a hardware error in the memory at 0x%" PRIx64,
                        signal->address);
    } else if (signal->code == BUS_ADRERR && mapping && mapping_has_file(mapping)) {
        AUTO_FREE char *path = mapping_path(mapping);

        crash_set_cause(crash, CAUSE_PAST_END_OF_FILE,
                        "an access past the end of the mapped file %s, at offset %" PRIu64
                        " (or its file system was full, or failed)",
                        path, signal->address - mapping->start + mapping->offset);
    }
}

/* Other faults */

static void explain_arithmetic(struct crash *crash, const struct death *death)
{
    struct access access = death_access(death);
    int code = death->signal.code;
    uint64_t divisor;

    /* x86 raises one fault for both. */
    if (code == FPE_INTDIV && access.kind == INSTRUCTION_DIVIDE &&
        read_operand(death, &access, &divisor) && divisor)
        crash_set_cause(crash, CAUSE_ARITHMETIC, "an integer division by %" PRId64 " overflowed",
                        sign_extend(divisor, 8U * access.operand_size));
    else if (code == FPE_INTDIV || code == FPE_FLTDIV)
        crash_set_cause(crash, CAUSE_DIVISION_BY_ZERO, "%s division by zero",
                        code == FPE_INTDIV ? "an integer" : "a floating-point");
    else
        crash_set_cause(crash, CAUSE_ARITHMETIC, "%s",
                        code == FPE_INTOVF   ? "an integer overflow"
                        : code == FPE_FLTOVF ? "a floating-point overflow"
                        : code == FPE_FLTUND ? "a floating-point underflow"
                        : code == FPE_FLTRES ? "an inexact floating-point result"
                        : code == FPE_FLTINV ? "an invalid floating-point operation"
                                             : "an arithmetic exception");
}

static void explain_seccomp(struct crash *crash, const struct signal_info *signal)
{
    AUTO_FREE char *name = system_call_name_in(signal->call_audit_id, signal->call_number);

    crash_set_cause(crash, CAUSE_SECCOMP, "seccomp forbids the system call %s (%u)",
                    name ? name : "of this number", signal->call_number);
}

static bool is_x86(const struct death *death)
{
    uint16_t machine = space_process_header(death->space)->arch->machine;

    return machine == EM_X86_64 || machine == EM_386;
}

void explain_fault(struct crash *crash, const struct death *death)
{
    const struct signal_info *signal = &death->signal;
    bool is_of_memory = signal->number == SIGSEGV || signal->number == SIGBUS;

    if (is_of_memory && signal->code == SI_KERNEL && is_x86(death))
        explain_protection_fault(crash, death);
    else if (signal->number == SIGSEGV && !signal->has_address)
        explain_overflow(crash, death);
    else if (signal->number == SIGSEGV)
        explain_segmentation_fault(crash, death);
    else if (signal->number == SIGBUS)
        explain_bus_error(crash, death);
    else if (signal->number == SIGFPE)
        explain_arithmetic(crash, death);
    else if (signal->number == SIGSYS && signal->has_code)
        explain_seccomp(crash, signal);
    else if (signal->number == SIGTRAP)
        crash_set_cause(crash, CAUSE_TRAP, "a breakpoint or a trap instruction");
    else if (signal->number == SIGILL && death_access(death).kind == INSTRUCTION_TRAP)
        crash_set_cause(crash, CAUSE_ILLEGAL_INSTRUCTION,
                        "an illegal instruction that was placed as a trap, as by __builtin_trap()");
    else if (signal->number == SIGILL)
        crash_set_cause(crash, CAUSE_ILLEGAL_INSTRUCTION,
                        "an illegal instruction: this processor lacks it, or it is no code");
}
