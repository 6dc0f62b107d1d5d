#!/usr/bin/env bats
# Each fault, planted in sound packages that dpkg-deb and rpmbuild make, gives its finding alone.

load helpers
load packages

setup_file() {
    common_setup
    make_root
    build_app plain
    build_app variant -DVARIANT
}

setup() {
    common_setup
    cp -a "$BATS_FILE_TMPDIR"/{root,plain,variant} .
    app_debug=$(debug_path_of root/usr/bin/app)
    tool=root/usr/bin/tool
}

assert_planted() { # FINDINGS [OPTION...]
    make_debs
    make_rpms

    assert_findings "$@" app.deb app-dbgsym.deb
    assert_findings "$@" app.rpm app-dbgsym.rpm
    assert_findings "$@" root
}

# A library without start files, which carry no landing pads on some systems.
add_library() { # TARGET SOURCE [FLAG...]
    need clang-19 ld.lld-19 llvm-objcopy-19
    local library=root/usr/lib/lib$1.so debug

    clang-19 --target="$1-linux-gnu" -fuse-ld=lld -g -O1 -shared -fPIC -nostdlib -Wl,--build-id=sha1 \
        "${@:3}" -x c - -o "$library" <<<"$2"
    debug=$(debug_path_of "$library")
    mkdir -p "$(dirname "$debug")"
    llvm-objcopy-19 --only-keep-debug "$library" "$debug"
    llvm-objcopy-19 --strip-all "$library"
}

remove_fixture() {
    rm -r root/usr/bin/app root/usr/lib/libgreet.so "${DEBUG:?}"/.{build-id,dwz}
}

@test "sound packages, with a hard link, a copy and a .build-id link, give nothing" {
    ln root/usr/bin/app root/usr/bin/linked
    cp root/usr/bin/app root/usr/bin/copied
    ln -s ../../../../bin/app "${app_debug%.debug}"

    assert_planted '' --strict
    assert_contains "$stderr" "4 binaries, 3 debug files: 0 errors, 0 warnings"
}

@test "corrupt: a truncated binary" {
    truncate -s 5000 root/usr/bin/app
    assert_planted "error corrupt usr/bin/app"
}

@test "corrupt: damaged DWARF" {
    local offset
    offset=$(readelf -SW "$app_debug" 2>/dev/null | sed -n 's/.* \.debug_info *PROGBITS *[0-9a-f]* \([0-9a-f]*\) .*/\1/p')
    flip_bit "$app_debug" $((0x$offset + 60))

    assert_planted "error corrupt ${app_debug#root/}"
    assert_contains "$output" "debug file of usr/bin/app: .debug_info"
}

@test "no-build-id" {
    build_app "$tool" -Wl,--build-id=none
    split_off "$tool" "$DEBUG"/usr/bin/tool.debug
    assert_planted "error no-build-id usr/bin/tool"
}

@test "duplicate-build-id" {
    build_app "$tool" -DVARIANT -Wl,--build-id="0x$(build_id_of root/usr/bin/app)"
    split_off "$tool" "$DEBUG"/usr/bin/tool.debug

    assert_planted "error duplicate-build-id usr/bin/tool"
    assert_contains "$output" "as does usr/bin/app"
}

@test "no-debug-file" {
    rm "$app_debug"
    assert_planted "error no-debug-file usr/bin/app"
    assert_contains "$output" "$(build_id_of root/usr/bin/app)"

    assert_findings $'warning no-debug-file usr/bin/app\nwarning no-debug-file usr/lib/libgreet.so' app.deb
}

@test "debug-mismatch: another build at the .build-id path" {
    objcopy --only-keep-debug variant "$app_debug"
    assert_planted "error debug-mismatch usr/bin/app"
    assert_contains "$output" "has $(build_id_of variant)"
}

@test "debug-mismatch: another build at the debuglink name" {
    build_app "$tool" -O0
    split_off "$tool" "$DEBUG"/usr/bin/tool.debug
    objcopy --only-keep-debug variant "$DEBUG"/usr/bin/tool.debug
    assert_planted "error debug-mismatch usr/bin/tool"
}

@test "debug-mismatch: the same ID, but other section addresses" {
    build_app moved -Wl,--build-id="0x$(build_id_of root/usr/bin/app)",-Ttext-segment=0x200000
    objcopy --only-keep-debug moved "$app_debug"
    assert_planted "error debug-mismatch usr/bin/app"
}

@test "debuglink-crc: a warning where the build IDs match" {
    echo >>"$app_debug"
    assert_planted "warning debuglink-crc usr/bin/app"
}

@test "debuglink-crc: an error where they cannot" {
    cp variant "$tool"
    objcopy --only-keep-debug -R .note.gnu.build-id variant tool.debug
    objcopy --strip-all --add-gnu-debuglink=tool.debug "$tool"
    install -D -m 644 tool.debug "$DEBUG"/usr/bin/tool.debug
    assert_findings '' root

    echo >>"$DEBUG"/usr/bin/tool.debug
    assert_planted "error debuglink-crc usr/bin/tool"
}

@test "no-dwarf: built without -g, and stripped twice" {
    build_app "$tool" -g0 -O0
    split_off "$tool" "$DEBUG"/usr/bin/tool.debug
    strip variant -o root/usr/bin/twice
    split_off root/usr/bin/twice "$DEBUG"/usr/bin/twice.debug

    assert_planted "error no-dwarf usr/lib/debug/usr/bin/tool.debug
error no-dwarf usr/lib/debug/usr/bin/twice.debug"
}

@test "missing-altfile: a dwz file that is absent, or is another one" {
    rm root/usr/lib/libgreet.so "$(debug_path_of root/usr/lib/libgreet.so)" "$DEBUG"/.dwz/app.debug
    assert_planted "error missing-altfile ${app_debug#root/}"

    dwz -m "$DEBUG"/.dwz/app.debug plain variant
    assert_planted "error missing-altfile ${app_debug#root/}"
    assert_contains "$output" "but has $(build_id_of "$DEBUG"/.dwz/app.debug)"
}

@test "missing-altfile: a .dwo file that is absent, or is another one" {
    need llvm-dwp-19

    for version in 4 5; do
        build_app tool -gsplit-dwarf -gdwarf-$version -O0
        cp tool "$tool"
        split_off "$tool" "$DEBUG"/usr/bin/tool.debug
        assert_findings '' root ./*.dwo
        llvm-dwp-19 ./*.dwo -o tool.dwp
        assert_findings '' root tool.dwp
    done

    build_app tool -gsplit-dwarf -O0 -DVARIANT
    cp ./*.dwo "$DEBUG"
    assert_planted "error missing-altfile usr/lib/debug/usr/bin/tool.debug"
    assert_contains "$output" "tool-app.dwo"
}

@test "dangling-link, even when this machine has the target" {
    mkdir -p "$DEBUG"/.build-id/00
    ln -s /bin/sh "$DEBUG"/.build-id/00/11
    assert_planted "error dangling-link usr/lib/debug/.build-id/00/11"

    ln -sf "$PWD/root/usr/bin/app" "$DEBUG"/.build-id/00/11
    assert_findings "error dangling-link usr/lib/debug/.build-id/00/11" root
}

@test "low-line-coverage gives the figure and the largest gap" {
    local lined unlined
    gcc -c -x c - -o bare.o <<<"void bare(volatile int *p) { $(printf '*p += %d;' {1..50}) }"
    build_app "$tool" bare.o
    lined=$(nm -S -t d "$tool" | awk '$4 == "main" || $4 == "greet" { sum += $2 } END { print sum }')
    unlined=$(nm -S -t d "$tool" | awk '$4 == "bare" { print $2 + 0 }')
    split_off "$tool" "$DEBUG"/usr/bin/tool.debug

    assert_planted "warning low-line-coverage usr/lib/debug/usr/bin/tool.debug"
    assert_contains "$output" ": $((100 * lined / (lined + unlined)))."
    assert_contains "$output" "bare ($unlined bytes)"
    assert_findings '' root --min-coverage 1
}

@test "unstripped, though its stripped twin is no duplicate" {
    cp variant "$tool"
    strip variant -o root/usr/bin/twin
    assert_planted $'warning unstripped usr/bin/tool\nwarning no-debug-file usr/bin/twin'
}

@test "orphan-debug-file" {
    rm root/usr/bin/app
    assert_planted "warning orphan-debug-file ${app_debug#root/}"
}

@test "plt-unresolved, but not for an IFUNC that the debug file names" {
    local library=root/usr/lib/libx86_64.so offset
    add_library x86_64 'int outside(void); static int real(void) { return 1; }
        static void *pick(void) { return real; } static int picked(void) __attribute__((ifunc("pick")));
        int f(void) { return outside() + picked(); }'
    assert_findings '' root

    offset=$(readelf -SW $library | sed -n 's/.* \.plt *PROGBITS *[0-9a-f]* \([0-9a-f]*\) .*/\1/p')
    printf '\xcc%.0s' {1..16} | dd of=$library bs=1 seek=$((0x$offset + 16)) conv=notrunc status=none
    assert_planted "warning plt-unresolved ${library#root/}"
}

@test "missing-property, for each file's own architecture" {
    local source='int outside(void); int f(void) { return outside() + 1; }'
    remove_fixture
    add_library x86_64 "$source" -fcf-protection
    add_library aarch64 "$source" -mbranch-protection=standard
    assert_findings '' root --require ibt,shstk,bti,pac

    rm -r "$DEBUG"/.build-id
    add_library x86_64 "$source" -fcf-protection=branch
    add_library aarch64 "$source" -mbranch-protection=pac-ret
    assert_findings '' root --require ibt,pac

    assert_planted "error missing-property usr/lib/libaarch64.so
error missing-property usr/lib/libx86_64.so" --require shstk --require bti
}

@test "missing-landing-pad: an error only under --require" {
    local source='int f(void) { return 1; } __attribute__((constructor)) static void early(void) { __asm__("nop"); }'
    remove_fixture
    add_library x86_64 "$source" -fcf-protection=none -Wl,-z,force-ibt 2>/dev/null
    add_library aarch64 "$source" -mbranch-protection=none -Wl,-z,force-bti 2>/dev/null

    assert_planted "warning missing-landing-pad usr/lib/libaarch64.so
error missing-landing-pad usr/lib/libx86_64.so" --require ibt
    assert_equal "$(grep -c '(f at 0x[0-9a-f]*, an init_array entry at' <<<"$output")" 2
}

@test "missing-landing-pad: in a PLT stub" {
    local library=root/usr/lib/libx86_64.so offset
    add_library x86_64 'int outside(void); int f(void) { return outside() + 1; }' -fcf-protection
    offset=$(readelf -SW $library | sed -n 's/.* \.plt.sec *PROGBITS *[0-9a-f]* \([0-9a-f]*\) .*/\1/p')
    printf '\x0f\x1f\x40\x00' | dd of=$library bs=1 seek=$((0x$offset)) conv=notrunc status=none

    assert_findings "warning missing-landing-pad ${library#root/}" root --ignore plt-unresolved
}

@test "missing-landing-pad: a function that is not exported, but whose address is taken" {
    local target protection flags use
    local -A uses=([table]='static int (*volatile table[])(void) = {bare}; int f(void) { return table[0]() + 1; }'
        [code]='int f(void) { int (*volatile chosen)(void) = bare; return chosen() + 1; }'
        [call]='int f(void) { return bare() + 1; }')

    for target in x86_64 'x86_64 -Wl,--pack-dyn-relocs=relr' 'x86_64 -fno-pic' i386 'i386 -fno-pic' aarch64; do
        read -r target flags <<<"$target"
        protection=-fcf-protection
        [[ $target != aarch64 ]] || protection=-mbranch-protection=bti
        [[ $flags == -fno-pic ]] && flags+=' -static -Wl,-e,f' || flags+=' -fPIC -shared'

        for use in table code call; do
            # shellcheck disable=SC2086 # the flags are words
            clang-19 --target="$target-linux-gnu" -fuse-ld=lld -g -O1 -nostdlib -Wl,--build-id $protection $flags \
                -x c - -o full <<<'__asm__(".text; .globl bare; .hidden bare; .type bare, %function; bare: ret; .size bare, . - bare");
                __attribute__((visibility("hidden"))) int bare(void);'"${uses[$use]}"
            llvm-objcopy-19 --strip-all full stripped

            run --separate-stderr elf-verify --require ibt,bti -o check,path,message stripped full
            assert_equal "$target $flags $use: $(grep -c '^missing-landing-pad.*(bare at 0x' <<<"$output")" \
                "$target $flags $use: $([[ $use == call ]] && echo 0 || echo 2)"
        done
    done
}
