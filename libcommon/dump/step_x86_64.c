/* From a frame to its caller on x86-64, as arch/x86/kernel/unwind_orc.c and unwind_frame.c do. */
#include <inttypes.h>

#include "arch/x86_frame.h"
#include "dump/processors.h"
#include "dump/step.h"

#define CODE_AFTER_PC 1024

enum { AX = 0, DX = 1, DI = 5, BP = 6, SP = 7, R10 = 10, R13 = 13 };

/* What the processor pushes. It is the end of a struct pt_regs. */
struct iret_frame {
    uint64_t ip, cs, flags, sp, ss;
};

static bool get_register(struct kernel_walk *walk, const struct kernel_frame_state *frame,
                         unsigned number, uint64_t *value)
{
    *value = frame->registers.values[number];
    return register_is_known(&frame->registers, number) ||
           FAIL(&walk->stop, "the rule for 0x%" PRIx64 " needs a register that was not saved",
                frame->registers.values[REGISTER_PC]);
}

static enum kernel_step return_to(struct kernel_walk *walk, uint64_t sp,
                                  struct kernel_frame_state *caller)
{
    uint64_t address;

    if (!kernel_walk_read_word(walk, sp - 8, &address))
        return STEP_FAILED;

    register_set(&caller->registers, REGISTER_PC, untraced_return_address(walk, address, sp - 8));
    register_set(&caller->registers, SP, sp);
    return STEP_TO_CALLER;
}

static enum kernel_step step_by_mode(struct kernel_walk *walk, enum saved_mode mode,
                                     uint64_t address)
{
    if (mode != MODE_DAMAGED)
        return mode == MODE_USER ? STEP_AT_END : STEP_TO_CALLER;

    error_set(&walk->stop, 0, "the registers that were saved at 0x%" PRIx64 " are damaged",
              address);
    return STEP_FAILED;
}

static enum kernel_step resume_from_regs(struct kernel_walk *walk, uint64_t address,
                                         struct kernel_frame_state *caller)
{
    uint8_t bytes[PT_REGS_SIZE(EM_X86_64)];

    if (!kernel_walk_read(walk, address, bytes, sizeof bytes))
        return STEP_FAILED;
    return step_by_mode(
        walk, read_pt_regs(EM_X86_64, (struct span){bytes, sizeof bytes}, &caller->registers),
        address);
}

/* The entry code has saved nothing yet, so the other registers are still the interrupted code's. */
static enum kernel_step resume_from_iret(struct kernel_walk *walk, uint64_t address,
                                         const struct kernel_frame_state *frame,
                                         struct kernel_frame_state *caller)
{
    struct iret_frame pushed;

    if (!kernel_walk_read(walk, address, &pushed, sizeof pushed))
        return STEP_FAILED;

    uint16_t segment = (uint16_t)le64toh(pushed.cs);

    caller->registers = frame->registers;
    register_set(&caller->registers, REGISTER_PC, le64toh(pushed.ip));
    register_set(&caller->registers, SP, le64toh(pushed.sp));
    return step_by_mode(walk,
                        !segment             ? MODE_DAMAGED
                        : (segment & 3) == 3 ? MODE_USER
                                             : MODE_KERNEL,
                        address);
}

/* ORC */

static bool find_previous_sp(struct kernel_walk *walk, const struct kernel_frame_state *frame,
                             const struct orc_rule *rule, uint64_t *sp)
{
    static const uint8_t registers[] = {
        [ORC_SP] = SP,          [ORC_BP] = BP,   [ORC_SP_INDIRECT] = SP, [ORC_OLD_SP_INDIRECT] = SP,
        [ORC_BP_INDIRECT] = BP, [ORC_AX] = AX,   [ORC_DX] = DX,          [ORC_DI] = DI,
        [ORC_R10] = R10,        [ORC_R13] = R13,
    };
    uint64_t offset = (uint64_t)rule->sp_offset;

    if (!get_register(walk, frame, registers[rule->sp_base], sp))
        return false;
    if (rule->sp_base == ORC_OLD_SP_INDIRECT || rule->sp_base == ORC_BP_INDIRECT)
        return kernel_walk_read_word(walk, *sp + offset, sp);
    if (rule->sp_base == ORC_SP_INDIRECT && !kernel_walk_read_word(walk, *sp, sp))
        return false;

    *sp += rule->sp_base <= ORC_SP_INDIRECT ? offset : 0;
    return true;
}

static enum kernel_step step_by_orc(struct kernel_walk *walk,
                                    const struct kernel_frame_state *frame, struct orc_rule rule,
                                    struct kernel_frame_state *caller)
{
    uint64_t bp = frame->registers.values[BP];
    uint64_t sp;

    if (rule.type == ORC_END)
        return STEP_AT_END;
    if (rule.type == ORC_UNDEFINED || rule.type > ORC_PARTIAL_REGS || rule.sp_base < ORC_SP) {
        error_set(&walk->stop, 0, "ORC has no rule for 0x%" PRIx64,
                  frame->registers.values[REGISTER_PC]);
        return STEP_FAILED;
    }
    if (!find_previous_sp(walk, frame, &rule, &sp))
        return STEP_FAILED;

    *caller = (struct kernel_frame_state){.method = METHOD_ORC, .is_exact = rule.is_signal};
    if (register_is_known(&frame->registers, BP))
        register_set(&caller->registers, BP, bp);

    enum kernel_step step = rule.type == ORC_CALL   ? return_to(walk, sp, caller)
                            : rule.type == ORC_REGS ? resume_from_regs(walk, sp, caller)
                                                    : resume_from_iret(walk, sp, frame, caller);

    if (step != STEP_TO_CALLER || (rule.bp_base != ORC_PREVIOUS_SP && rule.bp_base != ORC_BP))
        return step;
    if (!kernel_walk_read_word(walk, (rule.bp_base == ORC_BP ? bp : sp) + (uint64_t)rule.bp_offset,
                               &bp))
        return STEP_FAILED;

    register_set(&caller->registers, BP, bp);
    return STEP_TO_CALLER;
}

/* Without ORC */

static struct x86_frame study_prologue(struct kernel_walk *walk,
                                       const struct kernel_frame_state *frame,
                                       struct kernel_site *site)
{
    uint64_t distance = frame->registers.values[REGISTER_PC] - site->function_start;
    CLEANUP(buffer_deinit) struct buffer code = {0};

    /* The way to the pc may lead through code that lies after it. */
    if (!site->has_studied_prologue && site->entry < ENTRY_FIRST_FRAME &&
        !text_contains(site->name, ".cold") && distance < X86_FLOW_REACH &&
        (dump_read_table(&walk->dump->memory, site->function_start, distance + CODE_AFTER_PC,
                         &code) ||
         dump_read_table(&walk->dump->memory, site->function_start, distance, &code)))
        site->prologue = x86_frame_by_prologue(
            (struct x86_code){buffer_span(&code), distance, true, !frame->is_exact});

    site->has_studied_prologue = true;
    return site->prologue;
}

/* The result counts only if it follows a call. */
static bool step_by_layout(struct kernel_walk *walk, const struct kernel_frame_state *frame,
                           struct x86_frame layout, struct kernel_frame_state *caller)
{
    unsigned base = layout.cfa_is_from_fp ? BP : SP;
    uint64_t sp = frame->registers.values[base] + (uint64_t)layout.cfa_offset;
    uint64_t bp = frame->registers.values[BP];

    *caller = (struct kernel_frame_state){.method = METHOD_CALL};

    if (!layout.cfa_offset || !register_is_known(&frame->registers, base) ||
        return_to(walk, sp, caller) != STEP_TO_CALLER ||
        kernel_call_before(walk, caller->registers.values[REGISTER_PC]).kind < CALL_INDIRECT)
        return false;

    if (layout.saved_fp ? kernel_walk_read_word(walk, sp + (uint64_t)layout.saved_fp, &bp)
                        : !layout.has_lost_fp && register_is_known(&frame->registers, BP))
        register_set(&caller->registers, BP, bp);
    return true;
}

static enum kernel_step step_by_frame_pointer(struct kernel_walk *walk,
                                              const struct kernel_frame_state *frame,
                                              struct kernel_site *site,
                                              struct kernel_frame_state *caller)
{
    uint64_t bp;
    uint64_t saved;

    if (site->entry == ENTRY_FROM_USER || site->entry == ENTRY_FIRST_FRAME)
        return STEP_AT_END;

    /* Interrupted code may not have made its frame yet, and a leaf may have none. */
    if (frame->is_exact && !study_prologue(walk, frame, site).has_record &&
        step_by_layout(walk, frame, site->prologue, caller))
        return STEP_TO_CALLER;
    if (!get_register(walk, frame, BP, &bp))
        return STEP_FAILED;

    /* The entry code points to the registers that it saved, and marks that with the low bit. */
    *caller = (struct kernel_frame_state){.method = METHOD_FRAME_POINTER, .is_exact = bp & 1};
    if (bp & 1)
        return resume_from_regs(walk, bp - 1, caller);
    if (!kernel_walk_read_word(walk, bp, &saved))
        return STEP_FAILED;

    register_set(&caller->registers, BP, saved);
    return return_to(walk, bp + 16, caller);
}

enum kernel_step step_x86_64(struct kernel_walk *walk, const struct kernel_frame_state *frame,
                             struct kernel_frame_state *caller)
{
    uint64_t pc = frame->registers.values[REGISTER_PC];
    struct kernel_site *site = kernel_site_at(walk, pc, frame->is_exact);

    /* A call through a bad pointer has pushed its return address, and nothing else. */
    if (!site->is_code) {
        if (step_by_layout(walk, frame, (struct x86_frame){.cfa_offset = 8}, caller))
            return STEP_TO_CALLER;
        error_set(&walk->stop, 0, "0x%" PRIx64 " is in no code of the kernel or its modules", pc);
        return STEP_FAILED;
    }
    if (walk->no_orc.message[0]) {
        walk->stop = walk->no_orc;
        return STEP_FAILED;
    }

    if (!site->has_sought_rule)
        site->search = orc_find(&walk->orc, lookup_byte(pc, !frame->is_exact), &site->rule);
    site->has_sought_rule = site->search != ORC_UNREADABLE;

    /* objtool is told to pass over a few functions, such as __crash_kexec(), where kdump begins. */
    struct orc_rule rule = site->rule;
    enum orc_search search = site->search;

    if (search == ORC_FOUND && rule.type == ORC_UNDEFINED &&
        step_by_layout(walk, frame, study_prologue(walk, frame, site), caller))
        return STEP_TO_CALLER;
    if (search == ORC_FOUND)
        return step_by_orc(walk, frame, rule, caller);
    if (search == ORC_NO_TABLE)
        return step_by_frame_pointer(walk, frame, site, caller);

    dump_explain_failure(&walk->dump->memory, &walk->stop);
    error_prefix(&walk->stop, "the ORC table cannot be read");
    return STEP_FAILED;
}
