# Written by completions/generate.
complete -c elfbox -l list -d 'print the commands, one a line'
complete -c elfbox -s v -l verbose -d 'say where each file was looked for, and which was used'
complete -c elfbox -s h -l help -d 'show this help'
complete -c elfbox -s V -l version -d 'show the version'
complete -c elfbox -n __fish_use_subcommand -f -a 'help elf-buildid elf-base elf-plt elf-sym kaddr elf-stack elf-prof elf-verify elf-cache'
complete -c elfbox -n 'not __fish_use_subcommand' -x -a '(__fish_complete_subcommand)'
