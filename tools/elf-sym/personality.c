/* Chooses what elf-sym is, by the name that it is run under. */
#include "base/path.h"
#include "commands.h"
#include "compat/compat.h"
#include "elf-sym/settings.h"

command_main *stand_in_named(const char *name)
{
    /* Toolchains add a target before these names, or a version after. */
    if (strstr(name, "llvm-addr2line"))
        return run_as_llvm_addr2line;
    if (strstr(name, "addr2line"))
        return run_as_addr2line;
    return strstr(name, "llvm-symbolizer") ? run_as_llvm_symbolizer : NULL;
}

int elf_sym_main(int argc, char **argv)
{
    command_main *stand_in = argc > 0 ? stand_in_named(path_name(argv[0])) : NULL;

    return stand_in ? stand_in(argc, argv) : run_as_elf_sym(argc, argv);
}
