#include "arch/call_site.h"

#include <elf.h>

#include "arch/x86_decode.h"

#define AFTER_CLONE_SIZE 16

/* The number of `size` bytes that starts `distance` bytes before the end, or 0. */
static uint32_t number_before(struct span code, size_t distance, size_t size, bool big_endian)
{
    struct cursor cursor = cursor_over(span_from(code, code.size - distance), big_endian);

    return (uint32_t)cursor_uint(&cursor, size);
}

static struct call direct(uint64_t from, uint64_t distance, unsigned bits)
{
    return (struct call){CALL_DIRECT, from + (uint64_t)sign_extend(distance, bits)};
}

static struct call indirect_if(bool is_call)
{
    return (struct call){is_call ? CALL_INDIRECT : CALL_NONE};
}

static struct call x86_call(struct span code, bool is_64, uint64_t vaddr)
{
    struct x86_instruction call;

    if (number_before(code, 5, 1, false) == 0xe8)
        return direct(vaddr, number_before(code, 4, 4, false), 32);

    for (size_t length = 2; length <= 7; length++) {
        if (number_before(code, length, 1, false) == 0xff &&
            x86_decode(span_from(code, code.size - length), is_64, &call) && (call.reg & 7) == 2 &&
            call.size == length)
            return indirect_if(true);
    }
    return indirect_if(false);
}

/* bl; blr, also with authentication */
static struct call aarch64_call(uint32_t word, uint64_t vaddr)
{
    if ((word & 0xfc000000) == 0x94000000)
        return direct(vaddr - 4, (uint64_t)word << 2, 28);
    return indirect_if((word & 0xfefff000) == 0xd63f0000);
}

/* The mode is not known here, so a call of either will do. */
static struct call arm_call(struct span code, uint64_t vaddr)
{
    uint32_t first = number_before(code, 4, 2, false);
    uint32_t second = number_before(code, 2, 2, false);
    uint32_t word = vaddr % 4 ? 0 : second << 16 | first;

    /* Thumb's bl and blx */
    if ((first & 0xf800) == 0xf000 && (second & 0xc000) == 0xc000) {
        uint32_t sign = first >> 10 & 1;
        uint32_t distance = sign << 24 | (~(second >> 13 ^ sign) & 1) << 23 |
                            (~(second >> 11 ^ sign) & 1) << 22 | (first & 0x3ff) << 12 |
                            (second & 0x7ff) << 1;

        return direct(second & 0x1000 ? vaddr : vaddr & ~UINT64_C(3), distance, 25);
    }

    if (word >> 25 == 0x7d)
        return direct(vaddr + 4, word << 2 | (word >> 23 & 2), 26);
    if ((word & 0x0f000000) == 0x0b000000)
        return direct(vaddr + 4, word << 2, 26);

    /* blx with a register, in each mode; and before ARMv5, "mov lr, pc" and then any jump */
    return indirect_if((second & 0xff87) == 0x4780 || (word & 0x0ffffff0) == 0x012fff30 ||
                       (number_before(code, 8, 4, false) & 0x0fffffff) == 0x01a0e00f);
}

/* jal and jalr that link, and c.jalr */
static struct call riscv_call(struct span code, uint64_t vaddr)
{
    uint32_t word = number_before(code, 4, 4, false);
    uint32_t before = number_before(code, 8, 4, false);
    bool links = word >> 7 & 0x1f;

    if ((word & 0x7f) == 0x6f && links)
        return direct(
            vaddr - 4,
            (word >> 31) << 20 | (word & 0xff000) | (word >> 9 & 0x800) | (word >> 20 & 0x7fe), 21);
    if ((word & 0xfffff) == 0x080e7 && (before & 0xfff) == 0x097)
        return direct(vaddr - 8 + (uint64_t)sign_extend(before & ~0xfffU, 32), word >> 20, 12);

    return indirect_if(((word & 0x707f) == 0x67 && links) ||
                       (number_before(code, 2, 2, false) & 0xf07f) == 0x9002);
}

/* brasl, bras; basr, bas */
static struct call s390_call(struct span code, uint64_t vaddr)
{
    if ((number_before(code, 6, 2, true) & 0xff0f) == 0xc005)
        return direct(vaddr - 6, (uint64_t)number_before(code, 4, 4, true) << 1, 33);
    if ((number_before(code, 4, 2, true) & 0xff0f) == 0xa705)
        return direct(vaddr - 4, number_before(code, 2, 2, true) << 1, 17);

    return indirect_if(number_before(code, 2, 1, true) == 0x0d ||
                       number_before(code, 4, 1, true) == 0x4d);
}

/* bl; and bcl, bclrl and bcctrl */
static struct call ppc_call(uint32_t word, uint64_t vaddr)
{
    if ((word & 0xfc000003) == 0x48000001)
        return direct(vaddr - 4, word & ~3U, 26);
    return indirect_if(word & 1 && (word >> 26 == 16 || word >> 26 == 19));
}

struct call call_before(uint16_t machine, bool big_endian, struct span code, uint64_t vaddr)
{
    switch (code.size ? machine : EM_NONE) {
    case EM_X86_64:
    case EM_386:
        return x86_call(code, machine == EM_X86_64, vaddr);
    case EM_AARCH64:
        return aarch64_call(number_before(code, 4, 4, false), vaddr);
    case EM_ARM:
        return arm_call(code, vaddr);
    case EM_RISCV:
        return riscv_call(code, vaddr);
    case EM_S390:
        return s390_call(code, vaddr);
    case EM_PPC64:
        return ppc_call(number_before(code, 4, 4, big_endian), vaddr);
    default:
        return (struct call){CALL_UNKNOWN};
    }
}

const struct sigreturn *find_sigreturn(const struct arch *arch, bool is_64, struct span code)
{
    const struct sigreturn *form = arch->unwind ? arch->unwind->sigreturns : NULL;

    for (; form && form->code; form++) {
        if (form->word_size != (is_64 ? 4 : 8) && code.size &&
            code.data[0] == (uint8_t)form->code[0] &&
            span_starts_with(code, form->code, form->code_size))
            return form;
    }
    return NULL;
}

bool code_is_sigreturn(uint16_t machine, struct span code)
{
    const struct arch *arch = arch_for_machine(machine);

    return find_sigreturn(arch, true, code) || find_sigreturn(arch, false, code);
}

static bool holds(struct span code, const char *bytes)
{
    return code.size && memmem(code.data, code.size, bytes, strlen(bytes));
}

bool code_may_set_frame_pointer(uint16_t machine, struct span code)
{
    /* mov %rsp, %rbp, in both spellings; lea N(%rsp), %rbp */
    if (machine == EM_X86_64 || machine == EM_386)
        return holds(code, "\x89\xe5") || holds(code, "\x8b\xec") || holds(code, "\x8d\x6c\x24") ||
               holds(code, "\x8d\xac\x24");
    if (machine != EM_AARCH64)
        return true;

    /* add x29, sp, #N; sub x29, sp, #N */
    for (struct cursor cursor = cursor_over(code, false); cursor_left(&cursor);) {
        if ((cursor_u32(&cursor) & 0xbfc003ff) == 0x910003fd)
            return true;
    }
    return false;
}

/* A push is not looked for: what it leaves on top is hardly ever a return address. */
bool x86_code_may_move_sp(struct span code)
{
    /* sub $N, %rsp; and $N, %rsp; add $-128, %rsp */
    return holds(code, "\x83\xec") || holds(code, "\x81\xec") || holds(code, "\x83\xe4") ||
           holds(code, "\x83\xc4\x80") || code_may_set_frame_pointer(EM_X86_64, code);
}

/* syscall or int $0x80, after clone's or clone3's number was put in eax or al */
bool x86_code_has_just_cloned(struct span code, bool is_64)
{
    return holds(span_from(code, code.size - AFTER_CLONE_SIZE), is_64 ? "\x0f\x05" : "\xcd\x80") &&
           (holds(code, "\xb8\xb3\x01") ||
            memmem(code.data, code.size, is_64 ? "\xb8\x38\0\0\0" : "\xb8\x78\0\0\0", 5) ||
            holds(code, is_64 ? "\x31\xc0\xb0\x38" : "\x31\xc0\xb0\x78"));
}
