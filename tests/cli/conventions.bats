#!/usr/bin/env bats
# The rules that every command shares: input, output, messages, exit statuses and limits.

load helpers

setup_file() {
    common_setup
    build_chain app gcc -g
}

setup() {
    common_setup
    cp "$BATS_FILE_TMPDIR/app" .
    outer=$(vaddr_of app outer 10)
    main=$(vaddr_of app main 1)
}

places() {
    elf-sym -e app --no-inlines -o place "$@"
}

@test "a missing, empty, truncated or non-ELF file, a directory and a FIFO are each named" {
    : >empty
    head -c 40 app >stump
    echo 'just text' >text
    mkdir directory
    mkfifo fifo
    declare -A causes=([missing]='No such file' [empty]=empty [stump]=truncated
        [text]='not an ELF file' [directory]=directory [fifo]=FIFO)

    for file in "${!causes[@]}"; do
        expect 2 timeout 20 elf-sym -e "$file" 0x1000
        assert_contains "${stderr#"elf-sym: $file: "}" "${causes[$file]}"
        assert_contains "$stderr" "elf-sym: $file: "

        expect 1 timeout 20 elf-buildid "$file" app
        assert_contains "${stderr#"elf-buildid: $file: "}" "${causes[$file]}"
        assert_contains "$output" "$(build_id_of app)"
    done

    head -c 6000 app >half
    expect 2 elf-sym -e half "$outer"
    assert_contains "$stderr" "half: truncated"
}

@test "one bad line costs that line only" {
    expect 1 elf-sym -e app --json < <(printf '%s\n' "$outer" '$ cat list' 0x1ffffffffffffffff 0xfffff0 "$main")

    assert_equal "$(jq -r '.symbol' <<<"$output" | xargs)" "outer null null null main"
    assert_equal "$(jq -r 'has("error")' <<<"$output" | xargs)" "false true true true false"
    assert_contains "$stderr" "line 2: '\$ cat list': not a hexadecimal number"
    assert_contains "$stderr" "vaddr 0xfffff0: it is in no load segment"
}

@test "a list as people save it gives the same answers" {
    printf '%s\n' "$outer" "$main" >clean
    sed 's/$/\r/' clean >crlf
    { printf '\xef\xbb\xbf' && cat clean; } >bom
    iconv -t UTF-16 crlf >utf16
    { printf '\xfe\xff' && iconv -t UTF-16BE crlf; } >utf16be
    tr '[:lower:]' '[:upper:]' <clean >upper
    sed 's/^0x/0000/' clean >bare
    printf '# title\n\n\t%s \t# first\n \n  %s' "$outer" "$main" >untidy

    for list in clean crlf bom utf16 utf16be upper bare untidy; do
        expect 0 places <$list
        assert_equal "$output" $'outer+0xa\nmain+0x1'
    done

    expect 1 places < <(tr '\n' '\r' <clean)
    assert_contains "$stderr" "line 1: holds a CR"
}

@test "operands and standard input mix in order" {
    expect 0 places "$main" - "$main" <<<"$outer"
    assert_equal "$output" $'main+0x1\nouter+0xa\nmain+0x1'
}

@test "a long batch comes out in input order" {
    awk -v start=$((outer - 10)) 'BEGIN { for (i = 0; i < 30000; i++) printf "0x%x\n", start + i * 7 % 23 }' >vaddrs

    elf-sym -j 3 -e app --no-inlines -o vaddr <vaddrs >echoed
    cmp echoed vaddrs
}

@test "a co-process gets each answer before it sends the next" {
    coproc places - 3>&-

    for pair in "$outer outer+0xa" "$main main+0x1"; do
        echo "${pair% *}" >&"${COPROC[1]}"
        read -r -t 60 answer <&"${COPROC[0]}"
        assert_equal "$answer" "${pair#* }"
    done
}

@test "a closed pipe ends it quietly, and any other failed write is an error" {
    for signals in --default-signal=PIPE --ignore-signal=PIPE; do
        yes "$outer" 2>/dev/null | env $signals elf-sym -e app 2>errors | head -n 1 >first
        assert_contains "$(cat first)" outer+0xa
        assert_equal "$(cat errors)" ""
    done

    expect 2 bash -c "elf-sym -e app $outer >/dev/full"
    assert_contains "$stderr" "No space left on device"
}

@test "-o picks columns, --header names them, and JSON has the fixed keys and types" {
    expect 0 elf-sym -e app --header --no-inlines -o symbol_offset,symbol "$outer"
    assert_equal "$output" $'symbol_offset\tsymbol\n0xa\touter'

    expect 0 elf-sym -e app --json "$(./app | cut -f1)"
    assert_equal "$(jq -c 'map_values(type)' <<<"$output")" \
        '{"path":"string","build_id":"string","vaddr":"string","symbol":"string","symbol_offset":"string","frames":"array"}'
    assert_equal "$(jq -c '.frames[0] | map_values(type)' <<<"$output")" \
        '{"function":"string","source":"string","line":"number","column":"number"}'
}

@test "bad usage is status 2, with a message" {
    for arguments in '' --nonsense '-e' '-e app -o nonsense 0' '-e app -j 0 0' '-e app --list --lookup'; do
        # shellcheck disable=SC2086 # the words are meant to split
        expect 2 elf-sym $arguments </dev/null
        assert_contains "$stderr" "elf-sym: "
        assert_equal "$output" ""
    done
}

@test "on a terminal: a hint in place of a wait, and colour unless NO_COLOR is set" {
    need script
    export TERM=xterm

    expect 2 script -qec 'elf-sym -e app' /dev/null </dev/null
    assert_contains "$output" --help

    expect 0 script -qec "elf-sym -e app $outer" /dev/null </dev/null
    assert_contains "$output" $'\e['
    assert_lacks "$output" $'\t'

    NO_COLOR=1 expect 0 script -qec "elf-sym -e app $outer" /dev/null </dev/null
    assert_lacks "$output" $'\e'
}

@test "names and paths stay text" {
    name=$'a\e[2J\nforged\t\xff\xc2\x9b"\\'
    objcopy --redefine-sym "outer=$name" app "$name"

    expect 0 elf-sym -e "$name" --symbols-only -o symbol,path "$outer"
    assert_equal "$(tr -cd '\t\n\033\233' <<<"$output" | od -An -c | xargs -d '\n' | tr -d ' ')" '\t\n'

    expect 0 elf-sym -e "$name" --json "$outer"
    iconv -f UTF-8 -t UTF-8 <<<"$output"
    assert_equal "$(jq -r .symbol <<<"$output")" "${name/$'\xff'/�}"

    expect 1 elf-sym -e "$name" 0xfffff0 $'\e[2J'
    assert_lacks "$stderr" $'\e'
}

@test "elfbox is every command, by its first argument or by its name" {
    for command in "$BUILD"/bin/{elf-*,kaddr}; do
        name=$(basename "$command")
        ln -s "$BUILD/bin/elfbox" "$name"

        assert_same "$(elfbox "$name" --help)" "$("$command" --help)"
        assert_same "$("./$name" --version)" "$("$command" --version)"
    done

    expect 2 elfbox nonsense
    assert_contains "$stderr" "nonsense: no such command"
}
