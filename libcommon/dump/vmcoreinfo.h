/* VMCOREINFO: the lines of KEY=VALUE in which a kernel describes itself for a dump's readers. */
#pragma once

#include "base/text.h"

/* Unknown when the key is absent. The value is borrowed. */
struct text vmcoreinfo_text(struct text info, const char *key);

/* For keys such as "SYMBOL(_stext)" or "OFFSET(list_head.next)". An absent one fails, with 0. */
bool vmcoreinfo_number(struct text info, const char *key, uint64_t *value);
