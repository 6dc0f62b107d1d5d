#!/usr/bin/env bats
# elf-stack on cores: one program, built and dumped in every way. tests/real has the other machines.
# shellcheck disable=SC2154 # bats sets stderr

load helpers
load stack

setup_file() {
    common_setup
    build_scenes app gcc -Wl,--build-id=sha1
}

setup() {
    common_setup
    need_cores
    export ELFBOX_CACHE=$BATS_FILE_TMPDIR/.cache
    cp "$BATS_FILE_TMPDIR/app" .
}

methods() {
    elf-stack --core core --json | jq -r 'select(.signal) | .stack[].method' | sort -u | xargs
}

@test "every scene gives the source's calls" {
    assert_scenes app inlined "${FATAL_SCENES[@]}"
}

@test "other compilers, linkers and tables give them too" {
    build_scenes app clang-19 -fuse-ld=lld
    assert_scenes app signal aligned

    build_scenes app gcc -static -fuse-ld=mold -Wl,--no-eh-frame-hdr
    assert_scenes app abort fiber

    build_scenes app gcc -g0 -fno-asynchronous-unwind-tables -fno-omit-frame-pointer
    assert_scenes app abort
    assert_contains "$(methods)" frame_pointer

    build_scenes app gcc -fno-asynchronous-unwind-tables
    objcopy --only-keep-debug --compress-debug-sections app app.debug
    objcopy --strip-all --add-gnu-debuglink=app.debug app
    assert_scenes app abort
    assert_contains "$(methods)" debug_frame
}

@test "a program with no section headers" {
    need llvm-objcopy-19
    objcopy --only-keep-debug app app.debug
    llvm-objcopy-19 --strip-sections app
    dump app signal
    assert_scene signal --no-cache --search app.debug
}

@test "Go, stripped, and across its stack switches" {
    need go
    cp -r "$TESTBINS/scenes/go" source
    (cd source && GOFLAGS=-mod=mod CGO_ENABLED=1 go build -ldflags=-w -o ../app .)
    export GOTRACEBACK=crash STACK_KB=1024

    for scene in 'plain:fault outer main' 'overflow:deep outer main' 'c:crash c outer main' \
        'callback:fault callback c outer main' 'nested:crash c callback c outer main'; do
        dump app "${scene%:*}"
        run elf-stack --core core --json --max-frames 10000
        assert_contains "$(grep '^{' <<<"$output" | while read -r thread; do own_functions <<<"$thread"; done)" "${scene#*:}"
    done
}

@test "the text says what happened, and folds recursion that JSON has whole" {
    dump app abort
    expect 0 elf-stack --core core
    assert_contains "${lines[0]}" "was killed by SIGABRT"
    assert_contains "$output" "step_compare: Assertion \`a == b' failed."

    dump app inlined
    expect 0 elf-stack --core core
    assert_contains "${lines[0]}" "SIGSEGV (Segmentation fault) at address 0x0"
    assert_contains "$output" "scenes.c:$(grep -n @fault "$TESTBINS/scenes/scenes.c" | cut -d: -f1):"
    assert_contains "$output" "step_inlined (inlined)"

    STACK_KB=4096 dump app overflow
    expect 0 elf-stack --core core
    ((${#lines[@]} < 20))
    assert_contains "$output" "more frames repeat"
    (($(elf-stack --core core -o symbol | grep -c step_deep) > 80000))
}

@test "--group, --thread and --max-frames" {
    dump app threads
    assert_equal "$(elf-stack --core core --json --group | jq '.threads | length' | sort | xargs)" "1 1 3"

    last=$(elf-stack --core core --json | jq .thread | tail -n 1)
    assert_same "$(elf-stack --core core --json --thread "$last" | jq .thread)" "$last"
    expect 1 elf-stack --core core --thread 1

    expect 0 elf-stack --core core --json --max-frames 1
    assert_equal "$(jq -c '[.complete, (.stack | length)]' <<<"$output" | uniq)" "[false,1]"
}

@test "a core that is compressed, piped, made by gcore, or of over 65,535 segments" {
    need zstd xz gdb python3
    dump app signal
    elf-stack --core core >plain
    assert_same_files plain <(zstd -q core && elf-stack --core core.zst)
    assert_same_files plain <(xz -0 <core | elf-stack --core -)

    python3 "$BATS_TEST_DIRNAME/widen_core.py" core wide.core
    assert_same_files plain <(elf-stack --core wide.core)

    gdb -q -nx -batch -iex 'set auto-load off' -iex 'set debug-file-directory' -ex 'handle SIGUSR1 nostop' \
        -ex run -ex 'gcore core' --args ./app signal &>gdb.log || skip "this machine allows no ptrace"
    assert_scene signal
}

@test "a cut core says so, and invents nothing" {
    dump app plain
    truncate -s $(($(stat -c %s core) / 2)) core

    expect 1 elf-stack --core core --json
    assert_equal "$(own_functions <<<"$output")" "fault !"
    assert_contains "$(jq -r .error <<<"$output")" "ulimit -c"
}

@test "a program that is gone is asked for by its ID, and is found by it or in the cache" {
    dump app abort
    id=$(build_id_of app)
    assert_scene abort
    mkdir elsewhere
    mv app elsewhere/renamed
    build_scenes app gcc -O0

    expect 1 elf-stack --core core --no-cache --json
    assert_equal "$(own_functions <<<"$output")" "!"
    assert_contains "$(jq -r .error <<<"$output")" "$id"
    assert_scene abort --no-cache --search elsewhere

    install -D elsewhere/renamed "server/buildid/$id/executable"
    install -D elsewhere/renamed "server/buildid/$id/debuginfo"
    rm -r elsewhere
    assert_scene abort
    DEBUGINFOD_URLS=file://$PWD/server assert_scene abort --no-cache
}
