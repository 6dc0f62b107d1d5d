/* What elf-stack says on standard error once the stacks are printed. Each thing is said once. */
#pragma once

#include "elf-stack/report.h"

/* Why walks stopped early. It raises the exit status, even where the text has said it all. */
void say_why_walks_stopped(const struct report *report, bool is_in_text);

/* Which objects' frames lacked names or lines, and how to get their debug files. */
void say_which_debug_files_lack(const struct report *report);
