/* The sources of candidates.c that follow debug files' conventions. For this folder alone. */
#pragma once

#include "locate/candidates.h"

void from_build_id_folders(struct candidates *candidates);
void from_outside_root(struct candidates *candidates);
void from_own_name(struct candidates *candidates);
void from_debuglink(struct candidates *candidates);
void from_altlink(struct candidates *candidates);
void from_dwp_name(struct candidates *candidates);
void from_dwo_name(struct candidates *candidates);
