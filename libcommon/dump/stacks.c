/* Walks every task's kernel stack. */
#include <inttypes.h>
#include <stdlib.h>

#include "base/report.h"
#include "dump/step.h"
#include "dump/vmcoreinfo.h"
#include "module/rules.h"

/* A task's own stack, the interrupt stack, and those of NMIs and a few exceptions. */
#define MOST_STACK_SWITCHES 16
#define MOST_KERNEL_FRAMES 8192

/* The registers that a call preserves, by their DWARF numbers. */
#define X86_CALLEE_SAVED UINT64_C(0xf008)
#define ARM64_CALLEE_SAVED UINT64_C(0x1ff80000)

struct kernel_site *kernel_site_at(struct kernel_walk *walk, uint64_t address, bool is_exact)
{
    uint64_t position = number_map_get(&walk->by_address[is_exact], address);

    if (position)
        return &walk->sites.items[position - 1];

    struct kernel_site site = {0};
    struct kernel_symbol symbol;
    struct error ignored;

    if (space_resolve(kernel_space(walk->dump->kernel), address, !is_exact, &site.code, &ignored) &&
        kernel_symbol_at(site.code.module, lookup_byte(site.code.vaddr, !is_exact), &symbol,
                         &ignored)) {
        site.is_code = symbol.is_code && symbol.entry.name.data;
        site.function_start = address - (site.code.vaddr - symbol.entry.vaddr);
        site.entry = kernel_entry_point(symbol.entry.name);
        site.name = symbol.entry.name;

        /* Up to Linux 6.5 this was the assembly where a task starts, and on arm64 it still is. */
        if (text_is(site.name, "ret_from_fork") &&
            !dump_optional_symbol(walk->dump, "ret_from_fork_asm"))
            site.entry = ENTRY_FIRST_FRAME;
    }

    *ARRAY_PUSH(&walk->sites) = site;
    number_map_put(&walk->by_address[is_exact], address, walk->sites.count);
    return &walk->sites.items[walk->sites.count - 1];
}

bool kernel_walk_read(struct kernel_walk *walk, uint64_t address, void *bytes, size_t size)
{
    if (dump_read(&walk->dump->memory, address, bytes, size))
        return true;

    dump_explain_failure(&walk->dump->memory, &walk->stop);
    return false;
}

bool kernel_walk_read_word(struct kernel_walk *walk, uint64_t address, uint64_t *value)
{
    bool is_read = kernel_walk_read(walk, address, value, sizeof *value);

    *value = is_read ? le64toh(*value) : 0;
    return is_read;
}

struct call kernel_call_before(struct kernel_walk *walk, uint64_t address)
{
    struct dump_memory *memory = &walk->dump->memory;
    uint8_t code[LONGEST_CALL];

    if (!kernel_site_at(walk, address, false)->is_code ||
        !dump_read(memory, address - sizeof code, code, sizeof code))
        return (struct call){CALL_NONE};
    return call_before(memory->file.machine, false, (struct span){code, sizeof code}, address);
}

/*
 * ORC and frame records give only sp, the frame pointer and pc. Values need the other registers
 * too, and the debug file's CFI says where each function saved them.
 */
static void restore_saved_registers(struct kernel_walk *walk, struct kernel_frame_state *frame,
                                    struct kernel_frame_state *caller)
{
    const struct unwind_abi *abi = walk->abi;
    struct registers *registers = &frame->registers;
    const struct code_address *code =
        &kernel_site_at(walk, registers->values[REGISTER_PC], frame->is_exact)->code;
    uint64_t preserved = abi == &unwind_x86_64 ? X86_CALLEE_SAVED : ARM64_CALLEE_SAVED;
    struct frame_row row;
    uint64_t cfa;

    if (caller->is_exact || !code->module ||
        !module_find_row(code->module, lookup_byte(code->vaddr, code->is_return_address), &row) ||
        row.cfa.kind != RULE_IN_REGISTER)
        return;

    if (register_is_known(&caller->registers, abi->sp))
        cfa = caller->registers.values[abi->sp];
    else if (register_is_known(registers, row.cfa.base))
        cfa = registers->values[row.cfa.base] + (uint64_t)row.cfa.offset;
    else if (caller->method == METHOD_FRAME_POINTER &&
             row.registers[abi->fp].kind == RULE_AT_OFFSET)
        cfa = registers->values[abi->fp] - (uint64_t)row.registers[abi->fp].offset;
    else
        return;

    if (!register_is_known(registers, row.cfa.base))
        register_set(registers, row.cfa.base, cfa - (uint64_t)row.cfa.offset);
    register_set(&caller->registers, abi->sp, cfa);

    for (unsigned number = 0; preserved >> number; number++) {
        const struct rule *rule = &row.registers[number];
        uint64_t value = registers->values[number];

        if (preserved >> number & 1 &&
            (rule->kind == RULE_SAME
                 ? register_is_known(registers, number)
                 : rule->kind == RULE_AT_OFFSET &&
                       dump_read_number(&walk->dump->memory, cfa + (uint64_t)rule->offset, 8,
                                        &value)))
            register_set(&caller->registers, number, value);
    }
}

/* How far down its stack a frame lies. */
static uint64_t depth_mark(const struct kernel_walk *walk, const struct kernel_frame_state *frame)
{
    return frame->registers.values[walk->abi == &unwind_x86_64 ? walk->abi->sp : walk->abi->fp];
}

static bool check_caller(struct kernel_walk *walk, const struct kernel_frame_state *frame,
                         const struct kernel_frame_state *caller, size_t *switches)
{
    uint64_t pc = caller->registers.values[REGISTER_PC];
    uint64_t from = depth_mark(walk, frame);
    uint64_t to = depth_mark(walk, caller);
    bool is_same_place = to == from && pc == frame->registers.values[REGISTER_PC];

    if (is_same_place || (to < from && ++*switches > MOST_STACK_SWITCHES))
        return FAIL(&walk->stop, "the frames go round in a loop: the stack is damaged");
    if (pc && (pc == walk->probe_trampoline || pc == walk->graph_trampoline) && !caller->is_exact)
        return FAIL(&walk->stop,
                    "a tracer has replaced the return address, and its copy was not found");
    if (caller->is_exact || kernel_site_at(walk, pc, false)->is_code)
        return true;

    /* Without the list of modules, their code is as unknown as any other address. */
    if (!dump_read_modules(walk->dump, NULL) && pc >> 63)
        return FAIL(&walk->stop,
                    "0x%" PRIx64 " is not in the kernel's own code, and its modules are not known",
                    pc);
    return FAIL(&walk->stop, "the return address 0x%" PRIx64 " is in no code: the stack is damaged",
                pc);
}

static void add_frame(struct kernel_walk *walk, struct stack *stack,
                      const struct kernel_frame_state *frame)
{
    const struct registers *registers = &frame->registers;

    *ARRAY_PUSH(&stack->frames) = (struct stack_frame){
        kernel_site_at(walk, registers->values[REGISTER_PC], frame->is_exact)->code, frame->method,
        frame->has_gap,
        .sp = register_is_known(registers, walk->abi->sp) ? registers->values[walk->abi->sp] : 0};
}

static bool find_first_frame(struct kernel_walk *walk, struct kernel_frame_state *frame)
{
    const struct task *task = walk->task;
    uint64_t pc = task->thread.registers.values[REGISTER_PC];

    *frame = (struct kernel_frame_state){task->thread.registers, METHOD_REGISTERS, true};

    if (task->start == START_NOT_SAVED)
        return FAIL(&walk->stop,
                    "it was running, and the dump does not have its processor's registers");

    if (!walk->has_symbols)
        return FAIL(&walk->stop, "the kernel's symbols are not known");

    if (task->start == START_UNREADABLE) {
        walk->dump->memory.failure = task->failure;
        walk->dump->memory.failed_address = task->failed_address;
        dump_explain_failure(&walk->dump->memory, &walk->stop);
        return false;
    }
    if (task->start != START_SWITCH)
        return true;

    /* A task that has never run is at the very start of ret_from_fork. */
    const struct kernel_site *site = kernel_site_at(walk, pc, true);

    frame->is_exact = site->entry && site->function_start == pc;
    return kernel_site_at(walk, pc, frame->is_exact)->is_code ||
           FAIL(&walk->stop, "its saved pc, 0x%" PRIx64 ", is in no code: the task is damaged", pc);
}

static void walk_task(struct kernel_walk *walk, struct stack *stack, bool keeps_registers,
                      size_t most_frames)
{
    struct kernel_frame_state frame;
    struct kernel_frame_state caller;
    enum kernel_step step = walk->task->start == START_NONE  ? STEP_AT_END
                            : find_first_frame(walk, &frame) ? STEP_TO_CALLER
                                                             : STEP_FAILED;
    bool has_gap = false;
    size_t switches = 0;
    size_t capacity = 0;

    for (; step == STEP_TO_CALLER && stack->frames.count != most_frames; frame = caller) {
        caller = (struct kernel_frame_state){0};
        step = (walk->abi == &unwind_x86_64 ? step_x86_64 : step_arm64)(walk, &frame, &caller);

        if (step == STEP_TO_CALLER && !check_caller(walk, &frame, &caller, &switches))
            step = STEP_FAILED;
        if (step == STEP_TO_CALLER &&
            (stack->frames.count == MOST_KERNEL_FRAMES || walk->frames_left == 0)) {
            error_set(&walk->stop, 0, "it has more frames than a kernel's stack can hold");
            step = STEP_FAILED;
        }

        if (keeps_registers) {
            if (step == STEP_TO_CALLER)
                restore_saved_registers(walk, &frame, &caller);
            stack->registers = array_reserve(stack->registers, &capacity, stack->frames.count + 1,
                                             sizeof *stack->registers);
            stack->registers[stack->frames.count] = frame.registers;
        }

        add_frame(walk, stack, &frame);
        has_gap |= frame.has_gap;
        walk->frames_left -= walk->frames_left > 0;
    }

    stack->is_complete = step == STEP_AT_END && !has_gap;
    if (step == STEP_FAILED)
        stack->error = must_strdup(walk->stop.message);
}

/* The frames above the faulting code are the kernel's way of dying. */
static size_t find_faulting_frame(struct kernel_walk *walk, const struct stack *stack)
{
    static const char *const reporters[] = {"panic", "vpanic",      "nmi_panic",     "oops_end",
                                            "die",   "crash_kexec", "__crash_kexec", NULL};
    size_t first = 0;

    for (size_t depth = 0; depth + 1 < stack->frames.count; depth++) {
        const struct code_address *code = &stack->frames.items[depth].code;
        struct text name = kernel_site_at(walk, code->address, !code->is_return_address)->name;

        if (text_is_any(text_head(name, text_find(name, ".")), reporters))
            first = depth + 1;
    }

    for (size_t depth = first; walk->dump->report.is_oops && depth < stack->frames.count; depth++) {
        if (!stack->frames.items[depth].code.is_return_address)
            return depth;
    }
    return first;
}

static void start_walks(struct kernel_walk *walk)
{
    static const char *const probes[] = {"arch_rethook_trampoline", "__kretprobe_trampoline",
                                         "kretprobe_trampoline"};
    struct dump *dump = walk->dump;

    walk->abi = arch_for_machine(dump->memory.file.machine)->unwind;
    walk->frames_left = MOST_KERNEL_FRAMES + dump->memory.file.stream.identity.size / 8;
    walk->graph_trampoline = dump_optional_symbol(dump, "return_to_handler");
    for (size_t i = 0; i < COUNT_OF(probes) && !walk->probe_trampoline; i++)
        walk->probe_trampoline = dump_optional_symbol(dump, probes[i]);

    if (walk->abi == &unwind_aarch64) {
        walk->regs_record = dump_offset(dump, "pt_regs.stackframe");
        walk->has_record_types = dump_offset(dump, "pt_regs.stackframe.type") != NO_MEMBER;
        if (!vmcoreinfo_number(dump->memory.info, "NUMBER(KERNELPACMASK)", &walk->signature_bits))
            vmcoreinfo_number(dump->memory.info, "KERNELPACMASK", &walk->signature_bits);
    } else if (orc_reader_init(&walk->orc, dump, &walk->no_orc) && !walk->orc.format &&
               dump_optional_symbol(dump, "unwind_module_init")) {
        error_set(&walk->no_orc, 0, "the kernel's ORC table cannot be found without its vmlinux");
    }
}

static void kernel_walk_deinit(struct kernel_walk *walk)
{
    free(walk->sites.items);
    number_map_deinit(&walk->by_address[false]);
    number_map_deinit(&walk->by_address[true]);
}

bool dump_read_stacks(void *kernel, struct stack_list *stacks, const struct stop_request *request,
                      size_t most_frames, struct error *error)
{
    struct dump *dump = dump_of_kernel(kernel);
    CLEANUP(kernel_walk_deinit) struct kernel_walk walk = {dump};
    struct task_list tasks = {0};

    walk.has_symbols = dump_symbols(dump, error) != NULL;
    if (!walk.has_symbols && error->kind == ERROR_MISMATCH)
        return false;

    /* Every frame needs the vmlinux, and its types can be read sooner than the dump's. */
    kernel_binary(kernel);
    dump_read_tasks(dump, &tasks);
    start_walks(&walk);

    for (size_t i = 0; i < tasks.count; i++) {
        walk.task = &tasks.items[i];
        if (!stop_request_wants(*request, walk.task->thread.id))
            continue;

        struct stack *stack = ARRAY_PUSH(stacks);

        *stack = (struct stack){walk.task->thread};
        stack->thread.has_panicked = i == 0 && dump->report.has_culprit;
        stack->distinction = (uint64_t)stack->thread.state << 1 | stack->thread.has_panicked;
        walk_task(&walk, stack, request->keeps_registers, most_frames ? most_frames : SIZE_MAX);

        if (stack->thread.has_panicked)
            dump->report.faulting_frame = find_faulting_frame(&walk, stack);
        report_progress("walking the tasks", i, tasks.count);
    }

    report_progress_end();
    free(tasks.items);

    if (tasks.count == 0)
        return FAIL(error, "%s", dump->report.shortfall);
    if (!dump_read_modules(dump, error) && !dump->report.shortfall)
        dump->report.shortfall = must_strdup(error->message);
    return dump_stream_check_unchanged(&dump->memory.file.stream, error);
}
