#!/usr/bin/env bats
# elf-plt as a command, the frozen binaries, and stubs in elf-sym.

load helpers

setup() {
    common_setup
    frozen=$TESTBINS/frozen
    cp "$frozen/classic-ibt" app
}

# Links a library of x86-64 assembly from standard input.
link_library() { # OUTPUT [LINKER-FLAG...]
    need x86_64-linux-gnu-as x86_64-linux-gnu-ld
    x86_64-linux-gnu-as -o part.o
    x86_64-linux-gnu-ld -shared --build-id part.o -o "$@"
}

overwrite() { # FILE OFFSET BYTES
    printf %b "$3" | dd of="$1" bs=1 seek=$(($2)) conv=notrunc status=none
}

@test "the classic program: with IBT the names go to .plt.sec, and .plt is one entry" {
    expect 0 elf-plt app
    assert_equal "$(tr '\t' ' ' <<<"$output")" "0x1020 0x50 .plt .plt
0x1070 0x10 .plt.got __cxa_finalize@plt
0x1080 0x10 .plt.sec fn1@plt
0x1090 0x10 .plt.sec fn3@plt
0x10a0 0x10 .plt.sec fn4@plt
0x10b0 0x10 .plt.sec fn2@plt"
}

@test "the classic program, linked by this machine's tools" {
    need x86_64-linux-gnu-gcc
    x86_64-linux-gnu-gcc -shared -fPIC "$TESTBINS/plt/library.c" -o libfn.so
    x86_64-linux-gnu-gcc -O1 -fcf-protection "$TESTBINS/plt/classic.c" -L. -lfn -Wl,-z,ibt -o fresh

    assert_same "$(elf-plt -o vaddr,name fresh | grep fn | sort)" "$("$TESTBINS/plt/classic-targets" fresh)"
}

@test "the frozen binaries have their stubs where it is written down" {
    for truth in "$frozen"/*.truth; do
        expect 0 elf-plt --no-demangle -o vaddr,name "${truth%.truth}"
        assert_equal "$(sort <<<"$output" | comm -13 - "$truth")" ""

        expect 0 elf-sym --no-demangle -o vaddr,place -e "${truth%.truth}" < <(cut -f1 "$truth")
        assert_same "${output//+0x0/}" "$(<"$truth")"
    done

    (($(cat "$frozen"/* | wc -c) < 200000))
}

@test "JSON, demangling, and a path column for several files" {
    expect 0 elf-plt --json app
    assert_equal "$(grep fn4 <<<"$output")" '{"path":"app","vaddr":"0x10a0","offset":"0x10a0","size":"0x10","section":".plt.sec","name":"fn4@plt","version":null,"got":"0x4010","relocation":"R_X86_64_JUMP_SLOT","landing_pad":"ibt"}'

    assert_contains "$(elf-plt "$frozen/x86_64-mold2-cet")" 'shape::area()@plt'
    assert_equal "$(elf-plt app app | cut -f1 | uniq -c | xargs)" "12 app"
    assert_same "$(printf 'app\0' | elf-plt -0)" "$(printf '\xef\xbb\xbfapp\r\n' | elf-plt)"
}

@test "elf-sym names a stub in each way of asking, cold and warm, with a separate debug file" {
    need eu-strip
    eu-strip -f app.debug app

    for _ in cold warm; do
        assert_equal "$(elf-sym -e app -o place 10a0 10af 1030 | xargs)" "fn4@plt+0x0 fn4@plt+0xf .plt+0x10"
        assert_equal "$(elf-sym -e app -o place --offset 10a0)" fn4@plt+0x0
        assert_equal "$(elf-sym -e app -o place --symbols-only 10a0)" fn4@plt+0x0
        assert_equal "$(elf-sym -e app -o vaddr,type --lookup fn4@plt)" $'0x10a0\tplt'
        assert_contains "$(elf-sym -e app --list)" fn4@plt
        assert_equal "$(elf-sym -o place --frames <<<"app 0x10a0")" fn4@plt+0x0
    done
}

@test "a stub that was patched is not answered from the cache" {
    assert_equal "$(elf-sym -e app -o symbol 10a0)" fn4@plt

    # The jump now goes through the next slot.
    cp app patched
    overwrite patched 0x10a6 '\x6e'
    assert_equal "$(elf-sym -e patched -o symbol 10a0)" fn2@plt
}

@test "an AArch64 stub whose add became a nop, plain and with PAC" {
    need clang-19 ld.lld-19
    for i in {1..600}; do echo "void f$i(void); void via$i(void) { f$i(); }"; done >calls.c
    clang-19 --target=aarch64-linux-gnu -fPIC -c calls.c

    for flag in now pac-plt; do
        ld.lld-19 -shared -z $flag calls.o -o add.so 2>/dev/null

        # After ldr x17, [x16], GNU ld has nothing to add.
        LC_ALL=C sed 's/\(\x11\x02\x40\xf9\)\x10\x02\x00\x91/\1\x1f\x20\x03\xd5/g' add.so >nop.so
        run ! cmp -s add.so nop.so

        expect 0 elf-plt nop.so
        assert_same "$output" "$(elf-plt add.so)"
        assert_equal "$(grep -c @plt <<<"$output")" 600
    done
}

@test "a layout that is not known is reported, and costs only itself" {
    overwrite app 0x1090 '\x0f\x0b\x0f\x0b\x0f\x0b'

    expect 1 elf-plt -o vaddr,size,name app
    assert_contains "$output" $'0x1090\t0x10\t??\n0x10a0\t0x10\tfn4@plt'
    assert_contains "$stderr" "app: vaddr 0x1090: a PLT layout that is not known"

    expect 1 elf-sym -e app -o symbol 1090
    assert_equal "$output" '??'
}

@test "an architecture that is not known is reported" {
    overwrite app 18 '\x02\x01'

    expect 1 elf-plt app
    assert_equal "$output" ""
    assert_contains "$stderr" "e_machine 258"
}

@test "a debug file, a cut file, and other bad inputs each cost only themselves" {
    need eu-strip
    eu-strip -f app.debug app
    head -c 4200 app >short
    echo text >notes

    expect 1 elf-plt --json app.debug short notes missing app
    assert_contains "$stderr" "app.debug: a debug file, which holds no code; the run-time file is needed"
    assert_contains "$stderr" "short: truncated"
    assert_equal "$(jq -r 'select(.error) | .path' <<<"$output" | xargs)" "app.debug short notes missing"
    assert_contains "$output" fn4@plt
}

@test "a file without a PLT is no error" {
    link_library plain.so <<<ret

    expect 0 elf-plt plain.so
    assert_equal "$output|$stderr" "|elf-plt: plain.so: has no PLT"
}

@test "an IFUNC's stub is unknown without symbols, and named once the debug file is there" {
    need eu-strip
    link_library ifunc.so <<<'.type picked, @gnu_indirect_function; picked: ret; call picked@PLT'
    resolver=$(vaddr_of ifunc.so picked)
    eu-strip -f away.debug ifunc.so
    install_debug_file away.debug debug
    rm away.debug

    expect 1 elf-plt -o name,resolver ifunc.so
    assert_contains "$output" $'??\t'"$resolver"
    assert_contains "$stderr" "the debug file is needed"

    expect 0 elf-plt --debug-dir debug -o name ifunc.so
    assert_equal "$output" $'.plt\npicked@plt'

    install -D debug/.build-id/*/*.debug "server/buildid/$(build_id_of ifunc.so)/debuginfo"
    DEBUGINFOD_URLS=file://$PWD/server expect 1 elf-plt --offline ifunc.so
    DEBUGINFOD_URLS=file://$PWD/server expect 0 elf-plt ifunc.so
    assert_contains "$output" picked@plt
}

@test "without section headers, a function's own jump through the GOT is not taken for a stub" {
    need eu-strip
    link_library mixed.so <<<'call puts@PLT; .balign 64; endbr64; jmp *free@GOTPCREL(%rip); .balign 16'
    eu-strip --strip-sections mixed.so

    expect 0 elf-plt -o section,name mixed.so
    assert_equal "$output" $'??\t.plt\n??\tputs@plt'
}

@test "a name cannot forge a record or reach the terminal" {
    offset=$(grep -abo fn4 app | head -n 1)
    overwrite app "${offset%:*}" '\x1b\n\t'

    expect 0 elf-plt app
    assert_equal "$(awk -F'\t' '{ print NF }' <<<"$output" | uniq -c | xargs)" "6 4"
    assert_lacks "$output" $'\e'
}
