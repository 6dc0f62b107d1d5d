/* Chooses what elf-sym is, by the name that it is run under. */
#include "base/path.h"
#include "commands.h"
#include "compat/compat.h"
#include "elf-sym/settings.h"

int elf_sym_main(int argc, char **argv)
{
    const char *name = argc > 0 ? path_name(argv[0]) : "";

    /* Toolchains add a target before these names, or a version after. */
    if (strstr(name, "addr2line"))
        return run_as_addr2line(argc, argv);
    if (strstr(name, "llvm-symbolizer"))
        return run_as_llvm_symbolizer(argc, argv);
    return run_as_elf_sym(argc, argv);
}
