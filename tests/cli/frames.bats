#!/usr/bin/env bats
# elf-sym --frames: build IDs and file offsets, as BPF gives them.

load helpers
load process

setup_file() {
    common_setup
    build_resident app -fuse-ld=lld
    build_plugin short.so -fuse-ld=lld -Wl,--build-id=0x0123456789abcdef
}

# The system's folders are those of an empty tree, unless a test is about them.
setup() {
    common_setup
    export HOME=$PWD/home
    mkdir empty files
    cp "$BATS_FILE_TMPDIR"/{app,short.so} files
    id=$(build_id_of files/app)

    start_resident files/app
    tell show target
}

teardown() {
    stop_asking
    stop_resident
}

frames() {
    elf-sym --frames --root empty "$@"
}

assert_found() { # OPTION...
    expect 0 frames -o vaddr,function "$@" "$id $offset"
    assert_equal "$output" "$vaddr"$'\ttarget'
}

@test "elf-base | elf-sym --frames names the same functions as -p, also once the process has gone" {
    tell load files/short.so
    for place in 'show target' 'find plugin' 'show getpid' 'show after'; do
        tell "$place"
        echo "$address"
    done >addresses

    elf-sym --symbols-only -p "$pid" -o symbol <addresses >live
    elf-base -p "$pid" -o build_id,offset - <addresses >saved
    stop_resident

    assert_equal "$(sed 's/^_*//' live | xargs)" 'target plugin getpid after'
    expect 0 elf-sym --symbols-only --no-cache --frames --search files -o symbol <saved
    assert_same "$output" "$(cat live)"
}

@test "every separator, either case, padded IDs and paths" {
    cp files/app 'g++, a'
    cp files/app c++
    printf '%s\n' "$id $offset" "$id"$'\t'"${offset#0x}" "$id,$offset" "${id^^}+$offset" \
        " $id , $offset "$'\r' "0x$id + $offset" "g++, a $offset" "c++ $offset" "c+++$offset" >all

    expect 0 elf-sym --frames --search files -o vaddr,function <all
    assert_equal "$(uniq -c <<<"$output" | xargs)" "9 $vaddr target"

    tell load files/short.so
    tell find plugin
    expect 0 frames --search files -o build_id,function "0123456789abcdef000000000000000000000000 $offset"
    assert_equal "$output" $'0123456789abcdef\tplugin'
}

@test "each bad frame gets its cause, and costs only itself" {
    expect 1 frames --search files --json <<<"$id
${id}0 10
?? ??
abcdef12 10
$id ffffff
nowhere 10
0000000000000000000000000000000000000000 $address
$id $offset"

    causes=('followed by a hexadecimal offset' 'odd number' 'hexadecimal' '--search DIR' 'in no load segment'
        'No such file' 'give -p or --maps' '"function":"target"')
    for i in "${!causes[@]}"; do
        assert_contains "${lines[i]}" "${causes[i]}"
    done
}

@test "a zero ID is a run-time address, and --stacks takes callers less one" {
    assert_equal "$(elf-sym --frames -p "$pid" -o function "$(printf %040d 0) $address")" target

    # The end of one function is the start of the next.
    tell show moved
    expect 0 frames --search files --stacks -o function,vaddr <<<"$id $offset
$id $offset

$id $offset"
    assert_same "$output" "$(printf '%s\t%s\n%s\t%s\n\n%s\t%s' moved "$vaddr" target "$vaddr" moved "$vaddr")"
    assert_equal "$(elf-sym -p "$pid" --return-addresses -o function "$address")" target
}

@test "found in the cache, after the file is gone" {
    elf-cache add files
    rm -r files
    assert_found

    elf-cache clear
    expect 1 frames "$id $offset"
}

@test "found by a .build-id link, in perf's cache, and through debuginfod" {
    mkdir -p "debug/.build-id/${id:0:2}"
    ln -s "$PWD/files/app" "debug/.build-id/${id:0:2}/${id:2}"
    assert_found --no-cache --debug-dir debug

    install -D files/app "server/buildid/$id/executable"
    DEBUGINFOD_URLS=file://$PWD/server assert_found --no-cache
    rm -r "$DEBUGINFOD_CACHE_PATH"

    install -D files/app "home/.debug/.build-id/${id:0:2}/${id:2}/elf"
    assert_found --no-cache
}

@test "found in the system's folders, whose IDs are remembered and kept up to date" {
    install -D files/short.so empty/usr/lib/x86_64-linux-gnu/libshort.so.1
    install -D files/short.so empty/usr/bin/tool
    expect 1 frames -v "$id $offset"
    assert_contains "$stderr" 'usr/bin: searched; 1 files were new'
    expect 1 frames -v "$id $offset"
    assert_contains "$stderr" 'usr/bin: searched; 0 files were new'

    cp files/app empty/usr/bin/tool
    assert_found
}

@test "a stripped binary under --search meets its debug file there, or its unstripped twin" {
    mkdir -p release/{bin,symbols}
    strip files/app -o release/bin/app
    objcopy --only-keep-debug files/app release/symbols/any-name

    assert_found --search release
    assert_found --no-cache --search release/bin --search files
}

@test "with only a debug file: the right vaddr, or a refusal" {
    need eu-strip llvm-objcopy-19

    for linker in bfd lld; do
        build_resident app -fuse-ld=$linker
        start_resident ./app
        tell show target
        id=$(build_id_of app)

        eu-strip -f kept.debug -o stripped app
        assert_found --no-cache --search kept.debug

        for tool in objcopy llvm-objcopy-19; do
            $tool --only-keep-debug app rewritten.debug
            install_debug_file rewritten.debug debug
            expect 1 frames --no-cache --debug-dir debug -o vaddr "$id $offset"
            assert_equal "$output" '??'
            assert_contains "$stderr" 'the executable is needed'
        done
        stop_resident
    done
}

@test "a long stream keeps its order, with few descriptors" {
    first="$id $offset"
    tell load files/short.so
    tell find plugin
    awk -v a="$first" -v b="0123456789abcdef $offset" 'BEGIN {
        for (i = 0; i < 30000; i++) {
            kind = int(rand() * 20)
            print (kind == 0 ? "abcdef12 10" : kind < 9 ? a : b) >"stream"
            print (kind == 0 ? "??" : kind < 9 ? "target" : "plugin") >"wanted"
        }
    }'

    (ulimit -n 32 && frames --search files -j 3 -o function <stream >got 2>errors) || (($? == 1))
    cmp got wanted
}

@test "more objects than are ever open at once" {
    awk -v offset="$offset" 'BEGIN {
        for (i = 0; i < 4300; i++) {
            path = "files/"
            for (bits = i; bits; bits = int(bits / 2))
                path = path (bits % 2 ? "./" : ".//")
            print path "app", offset
        }
    }' >stream

    elf-sym --frames -o function <stream >got
    assert_equal "$(uniq -c got | xargs)" '4300 target'
}

@test "a co-process notices a file that was rebuilt" {
    start_asking elf-sym --frames -o build_id
    stop_resident
    ask "files/app $offset"
    assert_same "$answer" "$id"

    cp files/short.so files/app
    ask 'files/app 0'
    assert_equal "$answer" 0123456789abcdef
}

@test "with --vaddr, any debug file will do, and so will a path" {
    objcopy --only-keep-debug files/app app.debug
    install_debug_file app.debug debug

    for where in '--debug-dir debug' '--search app.debug' '--search files'; do
        # shellcheck disable=SC2086 # an option and its argument
        expect 0 frames --vaddr --no-cache $where -o vaddr,function "$id $vaddr"
        assert_equal "$output" "$vaddr"$'\ttarget'
    done

    # An offset is given only where it is the executable's.
    expect 0 elf-sym --frames --vaddr --json "files/app $vaddr" "app.debug $vaddr"
    assert_equal "$(jq -r .offset <<<"$output" | xargs)" "$offset null"

    expect 0 frames --vaddr --stacks --debug-dir debug -o symbol <<<"$id $vaddr"$'\n'"$id $(vaddr_of files/app after)"
    assert_equal "$output" $'target\nmoved'

    expect 1 frames --vaddr --debug-dir debug "$id 0x7fffffff"
    expect 2 elf-sym -e files/app --vaddr "$vaddr"
}
