#include "arch/x86_frame.h"

#include "arch/x86_decode.h"
#include "base/memory.h"

#define MOST_PENDING_PATHS 128
#define MOST_INSTRUCTIONS 20000
#define CALL_ALIGNMENT 16
#define LONGEST_UNNAMED_FUNCTION ((size_t)2048)

/* A value is an offset from what sp or the frame pointer held where the flow began. */
enum origin { UNKNOWN, FIRST_SP, FIRST_FP };

struct value {
    enum origin origin;
    int32_t offset;
};

struct path {
    size_t at;
    struct value sp, fp;
    struct value fp_slot;   /* where the first frame pointer was stored */
    struct value fp_source; /* where the frame pointer was last loaded from, if not from there */
    struct value call_sp;   /* sp at the last call */
    bool has_set_return;    /* the last instruction wrote the top of the stack */
};

enum event { GOES_ON, RETURNS, JUMPS_ANYWHERE, ENDS };

struct flow {
    struct x86_code code;
    int32_t word;
    size_t instructions;
    bool is_partial;       /* some path could not be followed */
    size_t first_variable; /* the lowest offset at which sp was moved by an unknown amount */

    /* Branches come before what follows a call, since the call may never return. */
    struct path branches[MOST_PENDING_PATHS], after_calls[MOST_PENDING_PATHS];
    size_t branch_count, after_call_count;
    uint8_t visited[X86_FLOW_REACH / 8];
};

/* Values */

static struct value plus(struct value value, int64_t addend)
{
    int64_t sum = value.offset + addend;

    return sum > -(1 << 28) && sum < 1 << 28 ? (struct value){value.origin, (int32_t)sum}
                                             : (struct value){UNKNOWN};
}

static bool are_equal(struct value a, struct value b)
{
    return a.origin != UNKNOWN && a.origin == b.origin && a.offset == b.offset;
}

static struct value register_value(const struct path *path, uint8_t number)
{
    return number == X86_SP ? path->sp : number == X86_BP ? path->fp : (struct value){UNKNOWN};
}

static void assign(struct path *path, uint8_t number, struct value value)
{
    if (number == X86_SP)
        path->sp = value;
    else if (number == X86_BP)
        path->fp = value;
}

static void store(struct path *path, struct value address, uint8_t number)
{
    if (number == X86_BP && path->fp_slot.origin == UNKNOWN &&
        are_equal(path->fp, (struct value){FIRST_FP}))
        path->fp_slot = address;
    path->has_set_return = are_equal(address, path->sp);
}

static void load(struct path *path, uint8_t number, struct value address)
{
    assign(path, number, (struct value){UNKNOWN});
    if (number != X86_BP)
        return;

    path->fp_source = address;
    if (are_equal(address, path->fp_slot))
        path->fp = (struct value){FIRST_FP};
}

/* Instructions */

static void push(const struct flow *flow, struct path *path, uint8_t number)
{
    path->sp = plus(path->sp, -flow->word);
    store(path, path->sp, number);
}

static void pop(const struct flow *flow, struct path *path, uint8_t number)
{
    struct value top = path->sp;

    path->sp = plus(top, flow->word);
    load(path, number, top);
}

static void follow_data(const struct flow *flow, struct path *path,
                        const struct x86_instruction *instruction)
{
    struct value address = plus(register_value(path, instruction->base), instruction->displacement);
    unsigned opcode = instruction->opcode;
    unsigned extension = instruction->reg & 7;
    uint8_t reg = instruction->reg;
    uint8_t rm = instruction->rm;

    if (opcode >> 4 == 5) {
        (opcode & 8 ? pop : push)(flow, path, (opcode & 7) | instruction->rex_b);
    } else if (opcode == 0x68 || opcode == 0x6a || opcode == 0x9c ||
               (opcode == 0xff && extension == 6)) {
        push(flow, path, rm);
    } else if (opcode == 0x8f || opcode == 0x9d) {
        pop(flow, path, rm);
    } else if (opcode == 0xc9) { /* leave */
        path->sp = path->fp;
        pop(flow, path, X86_BP);
    } else if ((opcode == 0x81 || opcode == 0x83) && extension != 7) { /* arithmetic, but not cmp */
        struct value sum = plus(register_value(path, rm),
                                extension ? -instruction->immediate : instruction->immediate);

        assign(path, rm, extension == 0 || extension == 5 ? sum : (struct value){UNKNOWN});
    } else if (opcode == 0x8d) { /* lea */
        assign(path, reg, address);
    } else if (opcode == 0x89) { /* mov, to r/m */
        if (rm == X86_NO_REGISTER)
            store(path, address, reg);
        assign(path, rm, register_value(path, reg));
    } else if (opcode == 0x8b && rm == X86_NO_REGISTER) {
        load(path, reg, address);
    } else if (opcode == 0x8b) {
        assign(path, reg, register_value(path, rm));
    } else if ((opcode < 0x38 && (opcode & 5) == 1) || opcode == 0x87) { /* arithmetic; xchg */
        assign(path, opcode & 2 ? reg : rm, (struct value){UNKNOWN});
    } else if ((opcode | 2) == 0x3b && rm != X86_NO_REGISTER && (reg == X86_SP || rm == X86_SP)) {
        /* This comparison ends a loop that probes the stack, a page each time. */
        path->sp.origin = UNKNOWN;
    }
}

static void postpone(struct flow *flow, struct path *paths, size_t *count, struct path path)
{
    if (*count < MOST_PENDING_PATHS)
        paths[(*count)++] = path;
    else
        flow->is_partial = true;
}

/* nop in its lengths, and endbr, which starts the next function. */
static bool is_padding(const struct flow *flow, size_t at)
{
    struct x86_instruction next;

    return flow->code.is_padded &&
           x86_decode(span_from(flow->code.bytes, at), flow->code.is_64, &next) &&
           (next.opcode == 0x90 || next.opcode == 0x11f || next.opcode == 0x11e);
}

static enum event follow_instruction(struct flow *flow, struct path *path)
{
    struct x86_instruction instruction;
    bool had_set_return = path->has_set_return;
    size_t at = path->at;

    if (!x86_decode(span_from(flow->code.bytes, at), flow->code.is_64, &instruction))
        return JUMPS_ANYWHERE;

    unsigned opcode = instruction.opcode;
    unsigned extension = opcode == 0xff ? instruction.reg & 7 : 0;

    path->at += instruction.size;
    path->has_set_return = false;

    if (opcode == 0xc3 || opcode == 0xc2)
        return had_set_return ? JUMPS_ANYWHERE : RETURNS;
    if (extension == 4 || extension == 5)
        return JUMPS_ANYWHERE;
    if (opcode == 0xcc || opcode == 0xf4 || opcode == 0x10b) /* int3, hlt, ud2 */
        return ENDS;

    if (opcode == 0xe8 && instruction.immediate == 0) { /* to learn its own address */
        push(flow, path, X86_NO_REGISTER);
    } else if (opcode == 0xe8 || extension == 2) {
        path->call_sp = path->sp;
        if (!is_padding(flow, path->at))
            postpone(flow, flow->after_calls, &flow->after_call_count, *path);
        else
            flow->is_partial = true;
        return ENDS;
    } else if (opcode == 0xe9 || opcode == 0xeb) {
        path->at += (size_t)instruction.immediate;
    } else if (opcode >> 4 == 7 || opcode >> 4 == 0x18 || opcode >> 2 == 0xe0 >> 2) {
        struct path taken = *path;

        taken.at += (size_t)instruction.immediate;
        postpone(flow, flow->branches, &flow->branch_count, taken);
    } else {
        follow_data(flow, path, &instruction);
    }

    if (path->sp.origin == UNKNOWN)
        flow->first_variable = MIN_OF(flow->first_variable, at);
    return GOES_ON;
}

/* Paths */

static void flow_init(struct flow *flow, struct x86_code code, size_t at)
{
    code.bytes.size = MIN_OF(code.bytes.size, X86_FLOW_REACH);

    flow->code = code;
    flow->word = code.is_64 ? 8 : 4;
    flow->instructions = flow->after_call_count = 0;
    flow->is_partial = false;
    flow->first_variable = SIZE_MAX;
    flow->branches[0] = (struct path){at, {FIRST_SP}, {FIRST_FP}};
    flow->branch_count = 1;
    memset(flow->visited, 0, (code.bytes.size + 7) / 8);
}

/* Moves to an instruction that no path has reached yet. After ENDS, the path is a pending one. */
static bool next_instruction(struct flow *flow, struct path *path, enum event last)
{
    for (bool has_path = last == GOES_ON; flow->instructions < MOST_INSTRUCTIONS;
         has_path = false) {
        if (!has_path && flow->branch_count)
            *path = flow->branches[--flow->branch_count];
        else if (!has_path && flow->after_call_count)
            *path = flow->after_calls[--flow->after_call_count];
        else if (!has_path)
            return false;

        if (path->at >= flow->code.bytes.size) {
            flow->is_partial = true;
        } else if (!(flow->visited[path->at / 8] >> path->at % 8 & 1)) {
            flow->visited[path->at / 8] |= (uint8_t)(1 << path->at % 8);
            flow->instructions++;
            return true;
        }
    }

    flow->is_partial = true;
    return false;
}

static void set_saved_fp(struct x86_frame *frame, struct value fp, struct value slot,
                         struct value cfa)
{
    int32_t distance = slot.offset - cfa.offset;

    if (are_equal(fp, (struct value){FIRST_FP}) && slot.origin == UNKNOWN)
        return;
    if (slot.origin == cfa.origin && distance < 0 && distance >= INT16_MIN)
        frame->saved_fp = (int16_t)distance;
    else
        frame->has_lost_fp = true;
}

struct x86_frame x86_frame_by_prologue(struct x86_code code)
{
    struct x86_frame frame = {0};
    struct path found = {0};
    struct path path;
    struct flow flow;

    flow_init(&flow, code, code.entry);
    for (enum event event = ENDS; next_instruction(&flow, &path, event);) {
        struct path before = path;

        event = follow_instruction(&flow, &path);

        /* A return address is known by its call: what follows may be another block, or nothing. */
        if (code.is_return_address ? event == ENDS && path.at == code.pc : before.at == code.pc)
            found = before;
    }

    struct value cfa = {FIRST_SP, flow.word};

    frame.has_record = are_equal(found.fp, found.fp_slot) && found.fp.offset == -flow.word;
    frame.cfa_is_from_fp = found.sp.origin != FIRST_SP ||
                           flow.first_variable < (code.pc < code.entry ? SIZE_MAX : code.pc);

    struct value base = frame.cfa_is_from_fp ? found.fp : found.sp;

    if (base.origin == FIRST_SP && base.offset <= 0 && (frame.has_record || !frame.cfa_is_from_fp))
        frame.cfa_offset = cfa.offset - base.offset;

    /* Once it has been popped, its slot lies below sp. */
    if (!frame.cfa_is_from_fp && found.fp_slot.offset < found.sp.offset)
        found.fp_slot.origin = UNKNOWN;
    set_saved_fp(&frame, found.fp, found.fp_slot, cfa);
    return frame;
}

/* A return, a jump, a call that may never return, a trap, or padding. */
static bool may_end_function(const struct x86_instruction *instruction)
{
    static const uint16_t opcodes[] = {0xc3, 0xe9, 0xeb, 0xe8, 0xcc, 0xf4, 0x10b, 0x90, 0x11f};

    for (size_t i = 0; i < COUNT_OF(opcodes); i++) {
        if (instruction->opcode == opcodes[i])
            return true;
    }
    return instruction->opcode == 0xff && (instruction->reg & 7) == 4;
}

/* sp is aligned at every call. So from a start inside the function, the frame's size is not. */
struct x86_frame x86_frame_by_likely_prologue(struct x86_code code)
{
    size_t first = code.pc - MIN_OF(code.pc, LONGEST_UNNAMED_FUNCTION);
    bool may_start[LONGEST_UNNAMED_FUNCTION + X86_LONGEST_INSTRUCTION] = {0};
    struct x86_instruction instruction;

    /* Decoding from any byte soon falls into step with the real instructions. */
    for (size_t at = first; code.is_64 && code.is_return_address && at < code.pc;) {
        bool is_known = x86_decode(span_from(code.bytes, at), true, &instruction);

        at += is_known ? instruction.size : 1;
        may_start[at - first] = is_known && may_end_function(&instruction);
    }

    for (size_t start = code.pc; start-- > first;) {
        struct x86_code from_start = {span_from(code.bytes, start), code.pc - start, true, true,
                                      true};

        from_start.bytes.size = MIN_OF(from_start.bytes.size, 2 * LONGEST_UNNAMED_FUNCTION);

        struct x86_frame frame =
            may_start[start - first] ? x86_frame_by_prologue(from_start) : (struct x86_frame){0};

        if (frame.cfa_offset && frame.cfa_offset % CALL_ALIGNMENT == 0)
            return frame;
    }
    return (struct x86_frame){0};
}

/* A path that runs past a call that never returns ends with the next function's return. */
static bool returns_from_own_frame(const struct flow *flow, const struct path *path)
{
    int32_t size = path->sp.offset + flow->word - path->call_sp.offset;

    if (path->sp.origin == UNKNOWN || path->sp.offset < 0)
        return false;
    if (path->call_sp.origin != path->sp.origin)
        return true;
    return flow->code.is_64 ? size > 0 && size % CALL_ALIGNMENT == 0 : size > flow->word;
}

struct x86_frame x86_frame_by_epilogue(struct x86_code code)
{
    struct path path;
    struct flow flow;

    flow_init(&flow, code, code.pc);
    if (code.is_return_address && is_padding(&flow, code.pc))
        return (struct x86_frame){0};
    if (code.is_return_address)
        flow.branches[0].call_sp.origin = FIRST_SP;

    for (enum event event = ENDS; next_instruction(&flow, &path, event);) {
        event = follow_instruction(&flow, &path);
        if (event != RETURNS || !returns_from_own_frame(&flow, &path))
            continue;

        struct value cfa = plus(path.sp, flow.word);
        struct x86_frame frame = {cfa.offset, .cfa_is_from_fp = cfa.origin == FIRST_FP};
        bool is_same = are_equal(path.fp, (struct value){FIRST_FP});

        set_saved_fp(&frame, path.fp, is_same ? (struct value){UNKNOWN} : path.fp_source, cfa);
        frame.has_record = frame.cfa_is_from_fp;
        return frame;
    }
    return (struct x86_frame){0};
}

bool x86_may_jump_to(struct x86_code code, size_t start, size_t size)
{
    struct path path;
    struct flow flow;

    flow_init(&flow, code, code.pc);
    for (enum event event = ENDS; next_instruction(&flow, &path, event);) {
        if (path.at - start < size)
            return true;

        event = follow_instruction(&flow, &path);
        if (event == JUMPS_ANYWHERE || (event == RETURNS && path.sp.origin != FIRST_SP))
            return true;
    }
    return flow.is_partial;
}
