/* Chooses what elf-sym is, by the name that it is run under. */
#include "commands.h"
#include "elf-sym/settings.h"

int elf_sym_main(int argc, char **argv)
{
    return run_as_elf_sym(argc, argv);
}
