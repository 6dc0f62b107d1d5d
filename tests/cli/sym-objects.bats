#!/usr/bin/env bats
# Object files and modules, whose DWARF is not yet relocated.

load helpers

setup() {
    common_setup
    need clang-19 llvm-symbolizer-19
}

outer_vaddrs() { # FILE
    local start size

    read -r start size < <(readelf -sW "$1" | awk '$NF == "outer" { print $2, $3 }')
    seq $((0x$start)) 4 $((0x$start + size - 1)) | xargs printf '0x%x\n'
}

assert_object() { # FILE [TWIN]; the peer reads the twin
    outer_vaddrs "$1" >vaddrs

    expect 0 elf-sym -e "$1" -o location <vaddrs
    assert_equal "$stderr" ""
    assert_same "$output" "$(llvm-symbolizer-19 -e "${2:-$1}" --functions=none <vaddrs | sed '/^$/d; s/:0\(:[0-9]*\)\?$//')"

    expect 0 elf-sym -e "$1" -o function <vaddrs
    assert_equal "$(sort -u <<<"$output" | xargs)" "leaf middle outer"
}

compile() { # TARGET [FLAG...]
    echo '__thread int per_thread;' >tls.h
    clang-19 --target="$1" -O2 -g -include tls.h -c "$TESTBINS/chain/chain.c" "${@:2}"
}

@test "each architecture" {
    for target in x86_64 i686 aarch64 armv7 riscv64 s390x powerpc{,64,64le} mips{,el,64,64el} loongarch64 sparc{,v9}; do
        compile "$target-linux-gnu" -fintegrated-as
        assert_object chain.o
    done

    # The peer cannot relocate this one, so the linker does.
    compile mips64el-linux-gnuabin32
    ld.lld-19 -Ttext=0 -e 0 --unresolved-symbols=ignore-all chain.o -o linked
    assert_object chain.o linked
}

@test "LoongArch code that the linker may shrink, where each distance is two relocations" {
    compile loongarch64-linux-gnu -Xclang -target-feature -Xclang +relax -mcmodel=medium -falign-loops=16
    llvm-readelf-19 -r chain.o | grep -q R_LARCH_SUB
    assert_object chain.o
}

@test "CREL relocations" {
    for target in x86_64 i686 aarch64 riscv64 powerpc64; do
        compile $target-linux-gnu -o plain.o
        compile $target-linux-gnu -Wa,--crel,--allow-experimental-crel
        grep -q '\.crel\.debug_info' chain.o
        assert_object chain.o plain.o
    done
}

@test "an unknown relocation is named, and the symbols still serve" {
    compile x86_64-linux-gnu
    offset=$(readelf -SW chain.o | sed -n 's/.*\.rela\.debug_info *RELA *[0-9a-f]* \([0-9a-f]*\).*/\1/p')
    printf '\310' | dd of=chain.o bs=1 seek=$((0x$offset + 8)) conv=notrunc status=none

    for _ in cold warm; do
        expect 0 elf-sym -e chain.o -o symbol 0
        assert_equal "$output" outer
        assert_contains "$stderr" "relocation type 200 of x86-64"
    done
}

@test "elf-verify passes a module of another architecture, and calls no relocation corrupt" {
    cat >probe.c <<'C'
const char info[] __attribute__((section(".modinfo"))) = "license=GPL";
char self[64] __attribute__((section(".gnu.linkonce.this_module"))) = {1};
int probe(void) { return 1; }
C
    clang-19 --target=mipsel-linux-gnu -g -c probe.c
    ld.lld-19 -r --build-id probe.o -o probe.ko
    llvm-objcopy-19 --only-keep-debug probe.ko probe.ko.debug
    llvm-strip-19 -g probe.ko

    expect 0 elf-verify probe.ko probe.ko.debug
    assert_contains "$stderr" "1 binary, 1 debug file"

    offset=$(readelf -SW probe.ko.debug | sed -n 's/.*\.rel\.debug_info *REL *[0-9a-f]* \([0-9a-f]*\).*/\1/p')
    printf '\310' | dd of=probe.ko.debug bs=1 seek=$((0x$offset + 4)) conv=notrunc status=none

    run elf-verify probe.ko probe.ko.debug
    assert_contains "$output" "relocation type 200 of MIPS"
    assert_lacks "$output" corrupt
}

@test "--section chooses what a vaddr counts from" {
    gcc -O2 -g -ffunction-sections -c "$TESTBINS/chain/chain.c"

    expect 0 elf-sym -e chain.o --section .text.startup.main -o section,symbol,function 0
    assert_equal "$output" $'.text.startup.main\tmain\tmain'

    expect 2 elf-sym -e chain.o --section .nowhere 0
    assert_contains "$stderr" .nowhere
}

@test "what --lookup prints leads back, where sections share a name, empty or not" {
    echo 'int one(void) { return 1; } int two(void) { return 2; } int three(void) { return 3; }' >three.c
    clang-19 -g -ffunction-sections -fno-unique-section-names -c three.c
    (($(readelf -SW three.o | grep -c ' \.text ') == 4))

    for name in one two three; do
        read -r section vaddr < <(elf-sym -e three.o --lookup -o section,vaddr $name)
        expect 0 elf-sym -e three.o --section "$section" -o symbol,function "$vaddr"
        assert_equal "$output" "$name"$'\t'"$name"
    done

    expect 0 elf-sym -e three.o -o symbol 0
    assert_equal "$output" one
}
