/* From a frame to its caller on arm64, by frame records, as arch/arm64/kernel/stacktrace.c does. */
#include <inttypes.h>

#include "dump/processors.h"
#include "dump/step.h"

/* The second half of the table of exception vectors is for those from user mode. */
#define VECTORS_SIZE 0x800
#define VECTORS_FROM_USER 0x400

enum { FP = 29, LR = 30 };

/* Since Linux 6.13, a record of zeros is followed by one of these. */
enum { FRAME_META_TYPE_FINAL = 1, FRAME_META_TYPE_PT_REGS = 2 };

/* Pointer authentication puts a signature in the bits that are all ones in a kernel's address. */
static uint64_t unsigned_address(const struct kernel_walk *walk, uint64_t address)
{
    uint64_t mask = walk->signature_bits;

    return address >> 55 & 1 ? address | mask : address;
}

/*
 * An interrupted function may have made no record yet. Once it has called anything, the link
 * register points into the function itself, so one that points elsewhere is its return address.
 */
static bool step_by_link(struct kernel_walk *walk, const struct kernel_frame_state *frame,
                         struct kernel_site site, struct kernel_frame_state *caller)
{
    uint64_t fp = frame->registers.values[FP];
    uint64_t link = unsigned_address(walk, frame->registers.values[LR]);

    if (!register_is_known(&frame->registers, LR) || site.entry >= ENTRY_FIRST_FRAME ||
        link == unsigned_address(walk, dump_member(walk->dump, fp, 8, 8)) ||
        (site.is_code &&
         kernel_site_at(walk, link, false)->function_start == site.function_start) ||
        kernel_call_before(walk, link).kind < CALL_INDIRECT)
        return false;

    caller->method = METHOD_CALL;
    register_set(&caller->registers, REGISTER_PC, link);
    register_set(&caller->registers, FP, fp);
    return true;
}

/* The entry code makes a record inside the struct pt_regs that it saves. */
static bool read_saved_registers(struct kernel_walk *walk, uint64_t record,
                                 struct registers *registers, enum saved_mode *mode)
{
    uint8_t bytes[PT_REGS_SIZE(EM_AARCH64)];

    if (walk->regs_record == NO_MEMBER)
        return FAIL(
            &walk->stop,
            "the registers that an exception saved cannot be found without the kernel's types");
    if (!kernel_walk_read(walk, record - walk->regs_record, bytes, sizeof bytes))
        return false;

    *mode = read_pt_regs(EM_AARCH64, (struct span){bytes, sizeof bytes}, registers);
    return true;
}

static enum kernel_step step_at_empty_record(struct kernel_walk *walk, uint64_t record,
                                             struct kernel_site site,
                                             struct kernel_frame_state *caller)
{
    uint64_t type = record ? dump_member(walk->dump, record, 16, 8) : 0;
    bool may_have_type = walk->regs_record == NO_MEMBER || walk->has_record_types;
    enum saved_mode mode;

    if (may_have_type && type == FRAME_META_TYPE_PT_REGS && site.entry != ENTRY_FROM_USER &&
        site.entry != ENTRY_FIRST_FRAME) {
        caller->is_exact = true;
        if (!read_saved_registers(walk, record, &caller->registers, &mode))
            return STEP_FAILED;
        return mode == MODE_KERNEL ? STEP_TO_CALLER : STEP_AT_END;
    }

    /* A stack that was wiped has such records too. */
    if (site.entry || (walk->has_record_types && type == FRAME_META_TYPE_FINAL))
        return STEP_AT_END;

    error_set(&walk->stop, 0, "the frame record at 0x%" PRIx64 " is empty: the stack is damaged",
              record);
    return STEP_FAILED;
}

enum kernel_step step_arm64(struct kernel_walk *walk, const struct kernel_frame_state *frame,
                            struct kernel_frame_state *caller)
{
    struct kernel_site site =
        *kernel_site_at(walk, frame->registers.values[REGISTER_PC], frame->is_exact);
    uint64_t record = frame->registers.values[FP];
    uint64_t fp = 0;
    uint64_t address = 0;
    enum saved_mode mode;

    /* Just after an exception, the interrupted pc is still in ELR_EL1, which no dump has. */
    bool is_in_vectors = frame->is_exact && text_ends_with(site.name, "vectors");

    if (is_in_vectors &&
        (site.code.address - site.function_start) % VECTORS_SIZE >= VECTORS_FROM_USER)
        return STEP_AT_END;

    caller->has_gap = is_in_vectors;
    if (frame->is_exact && step_by_link(walk, frame, site, caller))
        return STEP_TO_CALLER;

    /* Here the frame pointer may still be user code's. */
    if (site.entry == ENTRY_FROM_USER || site.entry == ENTRY_FIRST_FRAME)
        return STEP_AT_END;
    if (record && (!kernel_walk_read_word(walk, record, &fp) ||
                   !kernel_walk_read_word(walk, record + 8, &address)))
        return STEP_FAILED;

    caller->method = METHOD_FRAME_POINTER;
    if (fp == 0 && address == 0)
        return step_at_empty_record(walk, record, site, caller);

    /* Before Linux 6.13, an exception's record is a copy of the saved frame pointer and pc. */
    if (!walk->has_record_types && read_saved_registers(walk, record, &caller->registers, &mode) &&
        mode == MODE_KERNEL && caller->registers.values[FP] == fp &&
        caller->registers.values[REGISTER_PC] == address) {
        caller->is_exact = true;
        return STEP_TO_CALLER;
    }

    /* Entry code that was itself interrupted had not made its record. */
    caller->has_gap |= site.entry == ENTRY_INTERRUPT && frame->is_exact;
    caller->is_exact = site.entry == ENTRY_INTERRUPT && !frame->is_exact;
    caller->registers = (struct registers){0};
    address = untraced_return_address(walk, unsigned_address(walk, address), fp);
    register_set(&caller->registers, REGISTER_PC, unsigned_address(walk, address));
    register_set(&caller->registers, FP, fp);
    return STEP_TO_CALLER;
}
