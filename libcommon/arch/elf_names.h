/* <elf.h>, and the names that some C libraries' versions of it lack. */
#pragma once

#include <elf.h>

#ifndef R_AARCH64_P32_ABS32
#define R_AARCH64_P32_ABS32 1
#endif

#ifndef R_AARCH64_IRELATIVE
#define R_AARCH64_IRELATIVE 1032
#endif

#ifndef R_RISCV_IRELATIVE
#define R_RISCV_IRELATIVE 58
#endif

#ifndef R_390_IRELATIVE
#define R_390_IRELATIVE 61
#endif

#ifndef R_LARCH_32
#define R_LARCH_32 1
#define R_LARCH_64 2
#define R_LARCH_TLS_DTPREL32 8
#define R_LARCH_TLS_DTPREL64 9
#define R_LARCH_ADD8 47
#define R_LARCH_ADD16 48
#define R_LARCH_ADD24 49
#define R_LARCH_ADD32 50
#define R_LARCH_ADD64 51
#define R_LARCH_SUB8 52
#define R_LARCH_SUB16 53
#define R_LARCH_SUB24 54
#define R_LARCH_SUB32 55
#define R_LARCH_SUB64 56
#endif

#ifndef R_ARC_32
#define R_ARC_32 0x4
#define R_ARC_TLS_DTPOFF 0x43
#endif

#ifndef EM_ARCV2
#define EM_ARCV2 195
#endif

#ifndef EM_LOONGARCH
#define EM_LOONGARCH 258
#endif
