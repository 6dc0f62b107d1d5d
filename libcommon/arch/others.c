/* Architectures of which we read symbols and DWARF, but neither stubs nor registers. */
#include "arch/arch.h"
#include "arch/elf_names.h"
#include "base/memory.h"

/* Newer than the <elf.h> of glibc 2.36, or not in it. */
#define MIPS_PC32 248
#define LARCH_32_PCREL 99
#define LARCH_ADD6 105
#define LARCH_SUB6 106
#define LARCH_ADD_ULEB128 107
#define LARCH_SUB_ULEB128 108
#define LARCH_64_PCREL 109
#define BPF_64_ABS64 2
#define BPF_64_ABS32 3

static const struct debug_relocation mips[] = {
    {R_MIPS_32, RELOCATION_SET, 32},
    {R_MIPS_64, RELOCATION_SET, 64},
    {MIPS_PC32, RELOCATION_SET_PC_RELATIVE, 32},
    {R_MIPS_TLS_DTPREL32, RELOCATION_IGNORE, 32},
    {R_MIPS_TLS_DTPREL64, RELOCATION_IGNORE, 64},
    {0},
};

/* As on RISC-V, the linker may shrink code, so a distance is a pair of relocations. */
static const struct debug_relocation loongarch[] = {
    {R_LARCH_32, RELOCATION_SET, 32},
    {R_LARCH_64, RELOCATION_SET, 64},
    {LARCH_ADD6, RELOCATION_ADD, 6},
    {R_LARCH_ADD8, RELOCATION_ADD, 8},
    {R_LARCH_ADD16, RELOCATION_ADD, 16},
    {R_LARCH_ADD24, RELOCATION_ADD, 24},
    {R_LARCH_ADD32, RELOCATION_ADD, 32},
    {R_LARCH_ADD64, RELOCATION_ADD, 64},
    {LARCH_ADD_ULEB128, RELOCATION_ADD, RELOCATION_ULEB128},
    {LARCH_SUB6, RELOCATION_SUBTRACT, 6},
    {R_LARCH_SUB8, RELOCATION_SUBTRACT, 8},
    {R_LARCH_SUB16, RELOCATION_SUBTRACT, 16},
    {R_LARCH_SUB24, RELOCATION_SUBTRACT, 24},
    {R_LARCH_SUB32, RELOCATION_SUBTRACT, 32},
    {R_LARCH_SUB64, RELOCATION_SUBTRACT, 64},
    {LARCH_SUB_ULEB128, RELOCATION_SUBTRACT, RELOCATION_ULEB128},
    {LARCH_32_PCREL, RELOCATION_SET_PC_RELATIVE, 32},
    {LARCH_64_PCREL, RELOCATION_SET_PC_RELATIVE, 64},
    {R_LARCH_TLS_DTPREL32, RELOCATION_IGNORE, 32},
    {R_LARCH_TLS_DTPREL64, RELOCATION_IGNORE, 64},
    {0},
};

static const struct debug_relocation powerpc[] = {
    {R_PPC_ADDR32, RELOCATION_SET, 32},
    {R_PPC_UADDR32, RELOCATION_SET, 32},
    {R_PPC_REL32, RELOCATION_SET_PC_RELATIVE, 32},
    {R_PPC_DTPREL32, RELOCATION_IGNORE, 32},
    {0},
};

static const struct debug_relocation sparc[] = {
    {R_SPARC_32, RELOCATION_SET, 32},
    {R_SPARC_UA32, RELOCATION_SET, 32},
    {R_SPARC_64, RELOCATION_SET, 64},
    {R_SPARC_UA64, RELOCATION_SET, 64},
    {R_SPARC_DISP32, RELOCATION_SET_PC_RELATIVE, 32},
    {R_SPARC_TLS_DTPOFF32, RELOCATION_IGNORE, 32},
    {R_SPARC_TLS_DTPOFF64, RELOCATION_IGNORE, 64},
    {0},
};

static const struct debug_relocation alpha[] = {
    {R_ALPHA_REFLONG, RELOCATION_SET, 32},
    {R_ALPHA_REFQUAD, RELOCATION_SET, 64},
    {R_ALPHA_SREL32, RELOCATION_SET_PC_RELATIVE, 32},
    {R_ALPHA_DTPREL64, RELOCATION_IGNORE, 64},
    {0},
};

/* What is relative to a section here points into a debug section, whose vaddr is 0. */
static const struct debug_relocation parisc[] = {
    {R_PARISC_DIR32, RELOCATION_SET, 32},
    {R_PARISC_DIR64, RELOCATION_SET, 64},
    {R_PARISC_SECREL32, RELOCATION_SET, 32},
    {R_PARISC_SECREL64, RELOCATION_SET, 64},
    {R_PARISC_TLS_DTPOFF32, RELOCATION_IGNORE, 32},
    {R_PARISC_TLS_DTPOFF64, RELOCATION_IGNORE, 64},
    {0},
};

static const struct debug_relocation ia64[] = {
    {R_IA64_DIR32LSB, RELOCATION_SET, 32},       {R_IA64_DIR64LSB, RELOCATION_SET, 64},
    {R_IA64_SECREL32LSB, RELOCATION_SET, 32},    {R_IA64_SECREL64LSB, RELOCATION_SET, 64},
    {R_IA64_DTPREL64LSB, RELOCATION_IGNORE, 64}, {0},
};

static const struct debug_relocation m68k[] = {
    {R_68K_32, RELOCATION_SET, 32},
    {R_68K_PC32, RELOCATION_SET_PC_RELATIVE, 32},
    {R_68K_TLS_LDO32, RELOCATION_IGNORE, 32},
    {0},
};

/* Its tables are RELA, yet the assembler leaves the addend at the place. */
static const struct debug_relocation superh[] = {
    {R_SH_DIR32, RELOCATION_ADD, 32},
    {R_SH_TLS_LDO_32, RELOCATION_IGNORE, 32},
    {0},
};

static const struct debug_relocation arc[] = {
    {R_ARC_32, RELOCATION_SET, 32},
    {R_ARC_TLS_DTPOFF, RELOCATION_IGNORE, 32},
    {0},
};

static const struct debug_relocation bpf[] = {
    {BPF_64_ABS32, RELOCATION_SET, 32},
    {BPF_64_ABS64, RELOCATION_SET, 64},
    {0},
};

static const struct {
    uint16_t machine;
    struct arch arch;
} others[] = {
    {EM_MIPS, {.name = "MIPS", .debug_relocations = mips}},
    {EM_LOONGARCH, {.name = "LoongArch", .debug_relocations = loongarch}},
    {EM_PPC, {.name = "PowerPC", .debug_relocations = powerpc}},
    {EM_SPARC, {.name = "SPARC", .debug_relocations = sparc}},
    {EM_SPARC32PLUS, {.name = "SPARC", .debug_relocations = sparc}},
    {EM_SPARCV9, {.name = "SPARC", .debug_relocations = sparc}},
    {EM_ALPHA, {.name = "Alpha", .debug_relocations = alpha}},
    {EM_PARISC, {.name = "PA-RISC", .debug_relocations = parisc}},
    {EM_IA_64, {.name = "IA-64", .debug_relocations = ia64}},
    {EM_68K, {.name = "m68k", .debug_relocations = m68k}},
    {EM_SH, {.name = "SuperH", .debug_relocations = superh}},
    {EM_ARCV2, {.name = "ARC", .debug_relocations = arc}},
    {EM_BPF, {.name = "BPF", .debug_relocations = bpf}},
};

const struct arch *arch_among_others(uint16_t machine)
{
    static const struct arch unknown = {.name = "an unknown architecture"};

    for (size_t i = 0; i < COUNT_OF(others); i++) {
        if (others[i].machine == machine)
            return &others[i].arch;
    }
    return &unknown;
}
