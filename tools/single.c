/* The main() of one command's own executable. The Makefile says which. */
#include "commands.h"

#ifndef COMMAND_MAIN
#define COMMAND_MAIN elf_sym_main
#endif

int main(int argc, char **argv)
{
    return COMMAND_MAIN(argc, argv);
}
