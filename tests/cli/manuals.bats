#!/usr/bin/env bats
# --help, the man pages and the completions say the same, and work where people use them.

load helpers

setup() {
    common_setup
    commands=("$BUILD"/bin/*)
    commands=("${commands[@]##*/}")
    touch some-file
    mkdir some-folder
}

help_options() { # COMMAND
    "$1" --help | grep -oP '^  (-\w, |    )\K--[\w-]+' | sort -u
}

# The long options that a page sets in bold, under one heading or under all.
manual_options() { # PAGE [HEADING]
    sed -n "/^# ${2:-NAME}/,/^# ${2:+[A-Z]}${2:-SEE ALSO}/p" "$PROJECT/man/$1.scd" |
        grep -oP '\*\K--[a-z][\w-]*' | sort -u
}

# What each shell offers after a command line.
bash_offers() { # LINE
    XDG_DATA_DIRS=$PWD/share bash -s "$1" <<'SCRIPT'
source /usr/share/bash-completion/bash_completion
COMP_LINE=$1 COMP_POINT=${#1}
read -ra COMP_WORDS <<<"$1"
[[ $1 != *' ' ]] || COMP_WORDS+=('')
COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
__load_completion "${COMP_WORDS[0]}"
"_${COMP_WORDS[0]//-/_}" "${COMP_WORDS[0]}" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}" 2>/dev/null
printf '%s\n' "${COMPREPLY[@]}"
SCRIPT
}

fish_offers() { # LINE
    fish --no-config -c "set -p fish_complete_path $PROJECT/completions/fish; complete -C '$1'" | cut -f1
}

zsh_offers() { # LINE
    zsh -f "$BATS_TEST_DIRNAME/complete.zsh" "$PROJECT/completions/zsh" "$1"
}

assert_completes() { # SHELL
    local command

    for command in "${commands[@]}"; do
        assert_same "$("$1_offers" "$command --" | grep -oP '^--[\w-]+' | sort -u)" "$(help_options "$command")"
    done

    assert_contains "$("$1_offers" 'elf-sym -e some-fi')" some-file
    assert_contains "$("$1_offers" 'elf-sym --debug-dir some')" some-folder
    assert_lacks "$("$1_offers" 'elf-sym --debug-dir some')" some-file
    assert_contains "$("$1_offers" 'elf-buildid -o path,debugl')" debuglink
    assert_contains "$("$1_offers" 'elf-cache pru')" prune
    assert_contains "$("$1_offers" 'elfbox elf-ca')" elf-cache
    assert_contains "$("$1_offers" 'elfbox elf-sym --no-dem')" --no-demangle
}

@test "--help fits 80 columns" {
    for command in "${commands[@]}"; do
        expect 0 "$command" --help
        assert_contains "$output" --version
        assert_equal "$(awk 'length > 80' <<<"$output")" ""
    done
}

@test "each man page has the options and the columns of --help, and no other option" {
    for command in "${commands[@]}"; do
        assert_contains "$(help_options "$command")" --version
        assert_equal "$(comm -23 <(help_options "$command") <(manual_options "$command.1"))" ""
        assert_equal "$(comm -13 <(help_options "$command") <(manual_options "$command.1" OPTIONS))" ""

        columns=$("$command" --help | sed -n '/^Columns:/,/^$/s/^  \([a-z_]\+\) .*/\1/p')
        [[ $columns || $command == elfbox || $command == elf-prof ]] || fail "$command --help lists no columns"

        for column in $columns; do
            grep -qF "*${column}*" "$PROJECT/man/$command.1.scd" || fail "$command.1 lacks $column"
        done
    done
}

@test "the man pages are clean" {
    need mandoc

    expect 0 mandoc -Tlint "$BUILD"/man/*
}

@test "the committed completions are those that --help gives" {
    need python3
    "$PROJECT/completions/generate" "$BUILD/bin" made

    diff -r -x generate made "$PROJECT/completions"
}

@test "completions in bash" {
    [[ -f /usr/share/bash-completion/bash_completion ]] || skip_unless_ci "bash-completion is missing"
    mkdir -p share/bash-completion
    ln -s "$PROJECT/completions/bash" share/bash-completion/completions

    assert_completes bash
}

@test "completions in zsh" {
    need zsh
    HOME=$PWD assert_completes zsh
}

@test "completions in fish" {
    need fish
    HOME=$PWD assert_completes fish
}

@test "the demo shows inline frames in libc, and an entry in the cache" {
    elf-buildid --find-debug "$(gcc -print-file-name=libc.so.6)" ||
        skip_unless_ci "libc's debug file is not installed"

    expect 0 "$PROJECT/docs/demo" "$BUILD/bin"
    (($(grep -c '+0x.*\.[ch]:[0-9]' <<<"$output") >= 4))
    assert_contains "${output##*elf-cache list}" lines
}

@test "make install gives commands that work on their own, and uninstall takes all of it away" {
    build_chain app gcc -g
    make -C "$PROJECT" -o all -o library install BUILD="$BUILD" DESTDIR="$PWD/staged here" PREFIX=/opt/box
    mv "staged here/opt/box" moved

    PATH=$PWD/moved/bin:$PATH assert_chain app
    assert_equal "$(moved/libexec/elfbox/addr2line -fe app "$(vaddr_of app main)" | head -n 1)" main
    assert_equal "$(moved/libexec/elfbox/llvm-addr2line -fe app main | head -n 1)" main

    for command in "${commands[@]}"; do
        ls moved/{bin/"$command",share/{man/man1/"$command".1,bash-completion/completions/"$command"}}
        ls moved/share/{zsh/site-functions/_"$command",fish/vendor_completions.d/"$command".fish}
    done

    make -C "$PROJECT" uninstall BUILD="$BUILD" PREFIX="$PWD/moved"
    assert_equal "$(find moved ! -type d)" ""
}
