/* The PLTs of x86-64, x32 and i386. */
#include <elf.h>

#include "arch/plt_decoder.h"

#define INT3 "\xcc"
#define RETPOLINE_TRAP "\xf3\x90\x0f\xae\xe8\xeb\xf9" /* 1: pause; lfence; jmp 1b */

/* The ModRM byte of a memory operand, without its register field. */
#define OPERAND_DISPLACEMENT 0x05 /* from %rip, or on i386 from 0 */
#define OPERAND_FROM_EBX 0x83

struct decoding {
    struct plt_context *context;
    struct cursor code;
    uint64_t vaddr;
    bool is_i386;
    uint64_t slot; /* of the last memory operand */
};

static bool take_operand(struct decoding *d, uint8_t reg)
{
    struct cursor after = d->code;
    uint8_t mode = cursor_u8(&after) ^ (uint8_t)(reg << 3);
    uint64_t displacement = (uint64_t)sign_extend(cursor_u32(&after), 32);
    uint64_t base;

    if (mode == OPERAND_DISPLACEMENT)
        base = d->is_i386 ? 0 : d->vaddr + after.position;
    else if (mode == OPERAND_FROM_EBX && d->is_i386)
        base = d->context->pltgot;
    else
        return false;

    /* Only mold pads a jump with int3, and its %ebx points at .got, not at DT_PLTGOT. */
    if (mode == OPERAND_FROM_EBX &&
        span_starts_with(span_from(after.bytes, after.position), INT3, 1))
        base = d->context->base ? d->context->base : d->context->got;

    d->slot = base + displacement;
    d->code = after;
    return !after.failed;
}

/* An opcode with four bytes of operand that do not matter. */
#define TAKE_WITH_OPERAND(d, opcode) (CODE_TAKE(&(d)->code, opcode) && code_take_any(&(d)->code, 4))

static bool take_push_slot(struct decoding *d)
{
    return CODE_TAKE(&d->code, "\xff") && take_operand(d, 6);
}

static bool take_jump_through_slot(struct decoding *d)
{
    CODE_TAKE(&d->code, "\xf2"); /* bnd */
    return CODE_TAKE(&d->code, "\xff") && take_operand(d, 4);
}

static bool take_jump(struct decoding *d)
{
    CODE_TAKE(&d->code, "\xf2");
    return TAKE_WITH_OPERAND(d, "\xe9");
}

/* mov SLOT, %r11, or: push %eax; mov SLOT, %eax */
static bool take_retpoline_load(struct decoding *d)
{
    if (!d->is_i386)
        return CODE_TAKE(&d->code, "\x4c\x8b") && take_operand(d, 3);
    if (CODE_TAKE(&d->code, "\x50\x8b"))
        return take_operand(d, 0);
    if (!CODE_TAKE(&d->code, "\x50\xa1"))
        return false;

    d->slot = cursor_u32(&d->code);
    return !d->code.failed;
}

static bool take_filler(struct cursor *code)
{
    return CODE_TAKE(code, "\x90") || CODE_TAKE(code, INT3) || CODE_TAKE(code, "\x66\x90") ||
           CODE_TAKE(code, "\x0f\x1f\x00") || CODE_TAKE(code, "\x0f\x1f\x40\x00") ||
           CODE_TAKE(code, "\x0f\x1f\x44\x00\x00") || CODE_TAKE(code, "\x66\x0f\x1f\x44\x00\x00") ||
           CODE_TAKE(code, "\x0f\x1f\x04\x00") || CODE_TAKE(code, "\x00\x00\x00\x00");
}

/* An entry takes 8 bytes, or a multiple of 16. */
static bool take_padding(struct decoding *d)
{
    size_t size = d->code.position <= 8 ? 8 : (d->code.position + 15) & ~(size_t)15;

    while (d->code.position < size && take_filler(&d->code))
        continue;
    return d->code.position == size;
}

/* The forms. Each starts after any endbr, and ends before the padding. */

/* push $INDEX; jmp HEADER */
static bool lazy_trampoline(struct decoding *d)
{
    return TAKE_WITH_OPERAND(d, "\x68") && take_jump(d);
}

static bool lazy_stub(struct decoding *d)
{
    return take_jump_through_slot(d) && lazy_trampoline(d);
}

/* mov $INDEX, %r11d or %ecx; jmp *SLOT */
static bool mold_stub(struct decoding *d)
{
    return (d->is_i386 ? TAKE_WITH_OPERAND(d, "\xb9") : TAKE_WITH_OPERAND(d, "\x41\xbb")) &&
           take_jump_through_slot(d);
}

static bool retpoline_lazy_stub(struct decoding *d)
{
    return take_retpoline_load(d) && TAKE_WITH_OPERAND(d, "\xe8") && take_jump(d) &&
           lazy_trampoline(d);
}

static bool retpoline_now_stub(struct decoding *d)
{
    return take_retpoline_load(d) && take_jump(d);
}

/* The lazy TLS descriptor trampoline has this form too. */
static bool header(struct decoding *d)
{
    CODE_TAKE(&d->code, "\x41\x53"); /* mold: push %r11 */
    return take_push_slot(d) && take_jump_through_slot(d);
}

/* push %ecx; lea PLTGOT+4, %ecx; push (%ecx); jmp *4(%ecx) */
static bool mold_i386_header(struct decoding *d)
{
    bool from_ebx = CODE_TAKE(&d->code, "\x51\x8d\x8b");

    if (!d->is_i386 || (!from_ebx && !CODE_TAKE(&d->code, "\x51\xb9")))
        return false;

    uint32_t displacement = cursor_u32(&d->code);

    if (!CODE_TAKE(&d->code, "\xff\x31\xff\x61\x04"))
        return false;
    if (from_ebx)
        d->context->base = d->context->pltgot + 4 - displacement;
    return true;
}

static bool retpoline_thunk(struct decoding *d)
{
    return TAKE_WITH_OPERAND(d, "\xe8") && CODE_TAKE(&d->code, RETPOLINE_TRAP) && take_padding(d) &&
           (CODE_TAKE(&d->code, "\x4c\x89\x1c\x24\xc3") ||
            CODE_TAKE(&d->code, "\x89\x0c\x24\x8b\x4c\x24\x04\x89\x44\x24\x04\x89\xc8\x59\xc3"));
}

static bool retpoline_header(struct decoding *d)
{
    return take_push_slot(d) && take_retpoline_load(d) && retpoline_thunk(d);
}

static bool decode(struct plt_context *context, struct cursor *code, uint64_t vaddr,
                   struct plt_piece *piece)
{
    static const struct form {
        bool (*take)(struct decoding *d);
        bool is_stub;
    } forms[] = {
        {lazy_stub, true},
        {take_jump_through_slot, true},
        {mold_stub, true},
        {retpoline_lazy_stub, true},
        {retpoline_now_stub, true},
        {lazy_trampoline, false},
        {header, false},
        {mold_i386_header, false},
        {retpoline_header, false},
        {retpoline_thunk, false},
        {0},
    };
    struct decoding start = {context, *code, vaddr, context->machine == EM_386};
    bool has_endbr = start.is_i386 ? CODE_TAKE(&start.code, "\xf3\x0f\x1e\xfb")
                                   : CODE_TAKE(&start.code, "\xf3\x0f\x1e\xfa");

    for (const struct form *form = forms; form->take; form++) {
        struct decoding attempt = start;

        if (form->take(&attempt) && take_padding(&attempt)) {
            *piece = (struct plt_piece){form->is_stub, attempt.slot, has_endbr ? "ibt" : NULL};
            *code = attempt.code;
            return true;
        }
    }
    return false;
}

static const struct slot_relocation x86_64_relocations[] = {
    SLOT_RELOCATION(R_X86_64_JUMP_SLOT, SLOT_JUMP),
    SLOT_RELOCATION(R_X86_64_GLOB_DAT, SLOT_DATA),
    SLOT_RELOCATION(R_X86_64_IRELATIVE, SLOT_IFUNC),
    {0},
};

static const struct slot_relocation i386_relocations[] = {
    {R_386_JMP_SLOT, SLOT_JUMP, "R_386_JUMP_SLOT"}, /* as readelf spells it */
    SLOT_RELOCATION(R_386_GLOB_DAT, SLOT_DATA),
    SLOT_RELOCATION(R_386_IRELATIVE, SLOT_IFUNC),
    {0},
};

const struct plt_decoder plt_decoder_x86_64 = {
    .relocations = x86_64_relocations,
    .alignment = 8,
    .decode = decode,
};

const struct plt_decoder plt_decoder_i386 = {
    .relocations = i386_relocations,
    .alignment = 8,
    .decode = decode,
};
