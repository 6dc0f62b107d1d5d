#!/usr/bin/env bats
# What particular compilers, flags and tools leave in a file. The right answers are from the source.

load helpers

setup() {
    common_setup
}

@test "with line tables only, a function has its whole name" {
    need clang++-19 rustc
    echo 'namespace disk { int run(int x) { return x * 3; } }' >run.cc
    echo 'pub mod disk { #[inline(never)] pub fn run(x: usize) -> usize { x * 3 } }' >run.rs

    clang++-19 -O2 -gline-tables-only -shared run.cc -o clang.so
    g++ -O2 -g1 -shared run.cc -o gcc.so
    rustc -O -Cdebuginfo=1 --crate-type=lib --crate-name=app --emit=obj run.rs -o run.o
    gcc -shared run.o -o rust.so

    for case in 'clang.so disk::run(int)' 'gcc.so disk::run(int)' 'rust.so app::disk::run'; do
        expect 0 elf-sym -e "${case% *}" -o function,line "$(nm "${case% *}" | awk '/4disk3run/ { print $1 }')"
        assert_equal "$output" "${case#* }"$'\t1'
    done
}

@test "in strict DWARF 2, code outside the unit's one range has its frames" {
    printf 'int plain(void) { return 1; }\n__attribute__((section(".apart"))) int apart(void) { return 2; }\n' >two.c
    gcc -O2 -gdwarf-2 -gstrict-dwarf -shared two.c -o two.so

    expect 0 elf-sym -e two.so -o function,line "$(vaddr_of two.so plain)" "$(vaddr_of two.so apart)"
    assert_equal "$output" $'plain\t1\napart\t2'
}

@test "C++ in strict DWARF 2, and with line tables only, has the frames that the peers agree on" {
    need clang++-19 llvm-symbolizer-19 x86_64-linux-gnu-addr2line

    for compiler in 'g++ -gdwarf-2 -gstrict-dwarf' 'clang++-19 -gline-tables-only'; do
        $compiler -O2 "$TESTBINS/matrix/shapes.cpp" -o app
        expect 0 "$BATS_TEST_DIRNAME/peers.py" app 500
    done
}

@test "the nops that are left for ftrace have their function's line" {
    need clang-19 ld.lld-19

    # As gcc has it for arm64: the entry and the lines start after the nops.
    clang-19 --target=aarch64-linux-gnu -c "$TESTBINS/symbols/patchable.s"
    ld.lld-19 -shared patchable.o -o patchable.so

    for distance in 0 4 8; do
        expect 0 elf-sym -e patchable.so -o function,line \
            "$(vaddr_of patchable.so first $distance)" "$(vaddr_of patchable.so second $distance)"
        assert_equal "$output" $'first\t10\nsecond\t20'
    done
}

@test "globals that clang merged into one block have their own lines" {
    need clang-19 ld.lld-19
    printf 'static int %s;\n' one two three >merged.c
    echo 'int bump(int x) { return (one += x) * (two += x * x) * (three ^= x); }' >>merged.c
    ln -s "$BUILD/bin/elf-sym" llvm-symbolizer

    for target in aarch64 armv7 armebv7; do
        clang-19 --target=$target-linux-gnu -O3 -gdwarf-5 -mglobal-merge -fPIC -c merged.c
        llvm-dwarfdump-19 merged.o | grep -q 'DW_OP_plus_uconst'
        ld.lld-19 -shared merged.o -o merged.so

        for case in one:1 two:2 three:3; do
            expect 0 ./llvm-symbolizer -e merged.so "DATA $(vaddr_of merged.so "${case%:*}")"
            assert_equal "${lines[0]} ${lines[2]}" "${case%:*} $PWD/merged.c:${case#*:}"
        done
    done
}

@test "the body of a gcc coroutine, whose name holds a dot" {
    g++ -std=c++20 -g -O0 -shared -fPIC "$TESTBINS/names/coroutine.cc" -o serve.so
    read -r vaddr _ name < <(nm serve.so | grep '\.actor$')

    expect 0 elf-sym -e serve.so --no-inlines -o symbol,function "$vaddr"
    assert_same "$output" "$(c++filt "$name")"$'\t'"$(c++filt "$name")"
    [[ $output == 'serve('* ]]
}

@test "Ada's names, under --demangle=gnat" {
    printf 'void %s(void) {}\n' shop__pay _ada_shop shop__Oadd shop__pay__2 Plain >names.c
    gcc -g -shared names.c -o names.so
    ln -s "$BUILD/bin/elf-sym" addr2line
    nm names.so | awk '/shop|Plain/ { print $1 }' >vaddrs

    expect 0 ./addr2line -f --demangle=gnat -e names.so <vaddrs
    assert_contains "$output" 'shop."+"'
    assert_same "$output" "$(x86_64-linux-gnu-addr2line -f --demangle=gnat -e names.so <vaddrs)"
}

@test "a label in .dynsym names its own address, and no more" {
    printf '.globl label\nlabel: nop\nhidden: nop\n' | gcc -shared -xassembler - -o full.so
    strip full.so -o stripped.so
    llvm-objcopy-19 --strip-sections full.so bare.so

    for file in stripped.so bare.so; do
        expect 1 elf-sym -e $file -o place "$(vaddr_of full.so label)" "$(vaddr_of full.so hidden)"
        assert_equal "$output" $'label+0x0\n??'
    done
}

# prelink moves a library after its debug information was set aside. Linking twice does the same.
link_twice() { # FLAG...
    printf 'static int hidden(int x) { return x * 3; }\nint shown(int x) { return hidden(x) + 1; }\n' >moved.c
    gcc -g -fPIC -c moved.c
    objcopy "$@" moved.o
    ld -shared --build-id=0x1122334455667788 moved.o -o old.so
    ld -shared --build-id=0x1122334455667788 moved.o -o new.so -Ttext-segment=0x3000000000
    objcopy --only-keep-debug old.so old.debug
}

@test "a prelinked library's MiniDebugInfo and debug file are at the old vaddrs, with or without .text" {
    need xz

    for section in .text .code; do
        link_twice --rename-section .text=$section
        objcopy -S -K hidden old.debug mini
        xz -f mini
        objcopy -S --add-section .gnu_debugdata=mini.xz new.so mini.so
        expect 0 elf-sym --no-cache -e mini.so -o place "$(vaddr_of new.so hidden 1)"
        assert_equal "$output" hidden+0x1

        objcopy -S --add-gnu-debuglink=old.debug new.so linked.so
        expect 0 elf-sym --no-cache -e linked.so -o place,function,line "$(vaddr_of new.so hidden 1)"
        assert_equal "$output" $'hidden+0x1\thidden\t1'
    done
}
