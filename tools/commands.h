/* Each command's entry point. The Makefile links one of them, or all of them, to a main(). */
#pragma once

int elf_base_main(int argc, char **argv);
int elf_buildid_main(int argc, char **argv);
int elf_cache_main(int argc, char **argv);
int elf_plt_main(int argc, char **argv);
int elf_prof_main(int argc, char **argv);
int elf_stack_main(int argc, char **argv);
int elf_sym_main(int argc, char **argv);
int elf_verify_main(int argc, char **argv);
int kaddr_main(int argc, char **argv);

typedef int command_main(int argc, char **argv);

/* The front end for the tool of this name, such as addr2line, or NULL. */
command_main *stand_in_named(const char *name);
