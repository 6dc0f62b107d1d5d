/* The vDSO of this process, which all processes of our kind on this kernel share. */
#pragma once

#include "base/cursor.h"

#define VDSO_NAME "[vdso]"

/* Empty when there is none. */
struct span own_vdso(void);
