/* llvm-symbolizer --filter-markup. elf-sym --filter reads the same markup, and words it its way. */
#pragma once

/* Copies standard input to standard output, with each element of markup put into words. */
void filter_markup(void);
