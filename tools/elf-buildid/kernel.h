/* elf-buildid --kernel. */
#pragma once

/* Prints a record for the running kernel, or the one under --root, and one for each module. */
void identify_kernel(void);

/* The same for the kernel in a crash dump. */
void identify_dump(const char *path);
