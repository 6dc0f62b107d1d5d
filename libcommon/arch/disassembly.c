#include "arch/disassembly.h"

#include <capstone/capstone.h>
#include <elf.h>

#include "base/report.h"

#define BYTES_COLUMN_WIDTH 31

static const struct instruction_set {
    uint16_t machine;
    cs_arch arch;
    cs_mode mode;
    size_t unit; /* the size of the smallest instruction */
} instruction_sets[] = {
    {EM_X86_64, CS_ARCH_X86, CS_MODE_64, 1},
    {EM_386, CS_ARCH_X86, CS_MODE_32, 1},
    {EM_AARCH64, CS_ARCH_ARM64, CS_MODE_LITTLE_ENDIAN, 4},
    {EM_ARM, CS_ARCH_ARM, CS_MODE_ARM, 4},
    {EM_PPC64, CS_ARCH_PPC, CS_MODE_64, 4},
};

struct listing {
    const struct instruction_set *set;
    csh handle;
    cs_insn *instruction;
    struct span code;
};

/* The size of the instruction at `at`, or 0 when there is none that ends by `limit`. */
static size_t decode(const struct listing *listing, size_t at, size_t limit)
{
    const uint8_t *bytes = listing->code.data + at;
    size_t size = limit - at;
    uint64_t address = at;

    return cs_disasm_iter(listing->handle, &bytes, &size, &address, listing->instruction)
               ? listing->instruction->size
               : 0;
}

/* On x86 the bytes may begin in mid-instruction. The right start leads to the fault. */
static size_t first_instruction(const struct listing *listing, size_t fault)
{
    for (size_t start = 0; listing->set->unit == 1 && start <= fault; start++) {
        size_t at = start;

        for (size_t size; at < fault && (size = decode(listing, at, fault));)
            at += size;
        if (at == fault)
            return start;
    }
    return 0;
}

/* As the kernel prints them: bytes, or whole words. */
static void add_bytes(const struct listing *listing, size_t at, size_t size, struct buffer *out)
{
    size_t column = out->size + BYTES_COLUMN_WIDTH;

    for (size_t i = 0; i < size; i++) {
        if (listing->set->unit == 1)
            buffer_format(out, "%02x ", listing->code.data[at + i]);
        else
            buffer_format(out, "%02x", listing->code.data[at + size - 1 - i]);
    }
    while (out->size < column)
        buffer_add_char(out, ' ');
}

/* capstone 5 prints some negative immediates unsigned, as $18446744073709551615. */
static void add_operands(struct text operands, struct buffer *out)
{
    size_t dollar = text_find(operands, "$");
    struct text rest = text_skip(operands, dollar + 1);
    uint64_t value;

    if (!text_take_decimal(&rest, &value) || value <= INT64_MAX) {
        buffer_add_text(out, operands);
        return;
    }

    buffer_add_text(out, text_head(operands, dollar + 1));
    if (-value > INT32_MAX)
        buffer_add_hex(out, value);
    else
        buffer_format(out, -value < 10 ? "-%ju" : "-0x%jx", (uintmax_t)-value);
    buffer_add_text(out, rest);
}

static void add_lines(const struct listing *listing, size_t fault, struct text newline,
                      struct buffer *out)
{
    const cs_insn *instruction = listing->instruction;
    size_t first = first_instruction(listing, fault);

    for (size_t at = 0, size; at < listing->code.size; at += size) {
        size_t limit = at < fault ? fault : listing->code.size;
        size_t decoded = at < first ? 0 : decode(listing, at, limit);

        size = decoded ? decoded : MIN_OF(listing->set->unit, limit - at);
        buffer_add_text(out, newline);
        buffer_format(out, "%4zx:%c ", at, at == fault ? '*' : ' ');
        add_bytes(listing, at, size, out);

        buffer_add_string(out, decoded ? instruction->mnemonic : "(unknown)");
        if (decoded && instruction->op_str[0]) {
            buffer_add_char(out, ' ');
            add_operands(text_of(instruction->op_str), out);
        }
        if (at == fault)
            buffer_add_string(out, "  <-- trapping instruction");
    }
}

bool disassemble_fault(uint16_t machine, struct span code, size_t fault, struct text newline,
                       struct buffer *out)
{
    struct listing listing = {.code = code};

    for (size_t i = 0; i < COUNT_OF(instruction_sets); i++) {
        if (instruction_sets[i].machine == machine)
            listing.set = &instruction_sets[i];
    }
    if (!listing.set || cs_open(listing.set->arch, listing.set->mode, &listing.handle) != CS_ERR_OK)
        return false;

    if (listing.set->arch == CS_ARCH_X86)
        cs_option(listing.handle, CS_OPT_SYNTAX, CS_OPT_SYNTAX_ATT);
    if (!(listing.instruction = cs_malloc(listing.handle)))
        report_out_of_memory();

    add_lines(&listing, fault, newline, out);
    cs_free(listing.instruction, 1);
    cs_close(&listing.handle);
    return true;
}
