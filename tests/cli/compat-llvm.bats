#!/usr/bin/env bats
# Each option of llvm-symbolizer and llvm-addr2line, beside LLVM 19 where that has it.

load helpers
load compat

setup_file() {
    common_setup
    need clang-19 ld.lld-19
    mkdir src
    cp "$TESTBINS"/compat/locals.[ch] src

    clang-19 -O1 -g -fdebug-info-for-profiling -Wl,--build-id=sha1 src/locals.c -o app
    clang-19 -O1 -g -fPIC --target=aarch64-linux-gnu -fsanitize=hwaddress -c src/locals.c -o tagged.o
    ld.lld-19 -shared tagged.o -o tagged.so
}

setup() {
    common_setup
    need llvm-symbolizer-19 llvm-addr2line-19
    cp -r "$BATS_FILE_TMPDIR"/{src,app,tagged.o,tagged.so} .
    vaddrs_in app 'main|crowded' >requests
}

symbolize() { # ARGUMENT...
    "$ours/llvm-symbolizer" "$@"
}

@test "llvm-addr2line has its own defaults, and reads hexadecimal" {
    sed -i '1~2s/^0x//' requests
    printf '%s\n' , main crowded+4 >>requests

    for flags in '' -f -afip -Cfis '--output-style=LLVM -i' --output-style=JSON; do
        # shellcheck disable=SC2086
        as_llvm_addr2line $flags -e app
    done
    assert_same "$(elfbox llvm-addr2line -fe app main)" "$(llvm-addr2line-19 -fe app main)"
}

@test "a long stream over two modules is answered in order" {
    { vaddrs_in app 'main|crowded|leave_behind' | sed 's/^/app /' && echo "app $(vaddr_of app frame_dummy)"; } >some
    for _ in {1..40}; do cat some; done >run
    { cat run && echo "tagged.so $(vaddr_of tagged.so main)" && echo "DATA app $(vaddr_of app kept)" && cat run; } >requests

    as_llvm -a
    as_llvm --output-style=JSON
}

@test "options from the environment come first" {
    export LLVM_SYMBOLIZER_OPTS='--no-inlines "--obj=app" -p' LLVM_ADDR2LINE_OPTS='-fa -e app'

    as_llvm
    as_llvm --inlines
    as_llvm_addr2line -i
}

@test "each function's declaration and start, and the forms of paths" {
    for flags in --verbose '--verbose --no-inlines -s' '--verbose --relativenames' '-s --relativenames' \
        --output-style=JSON '--output-style=JSON -p' --output-style=GNU; do
        # shellcheck disable=SC2086
        as_llvm $flags -e app
    done

    # None of that has changed what the cache holds for others.
    as_llvm -e app
}

@test "an ELF file's image base is 0, also where it is not PIE" {
    clang-19 -O1 -g -no-pie src/locals.c -o fixed
    { vaddr_of fixed main && vaddr_of fixed main -0x400000; } >requests
    as_llvm --relative-address -e fixed
}

@test "C++: short names, clones, and namesakes" {
    cat >one.cpp <<'END'
namespace shop { inline int tax(int x) { return x * 7; } int price(int x) { return tax(x) + 1; } }
__attribute__((used)) static void twin() {}
__attribute__((used)) static void part() __asm__("_Z4partv.isra.0.cold");
static void part() {}
END
    echo '__attribute__((used)) static int twin() { return 2; } int main() {}' >two.cpp
    clang-19 -O1 -g one.cpp two.cpp -o names
    { vaddrs_in names '_ZN4shop.*|_Z4part.*' && echo _ZL4twinv; } >requests

    as_llvm -e names
    as_llvm -e names --functions=short
    as_llvm -e names --functions=short --no-inlines
    assert_equal "$(symbolize -e names _ZL4twinv | grep -c '\.cpp:')" 2
}

@test "--print-source-context-lines, from the file and from the DWARF" {
    for flags in =1 '=4 -p' '=30 --output-style=GNU' '=3 --output-style=JSON'; do
        # shellcheck disable=SC2086
        as_llvm -e app --print-source-context-lines$flags
    done

    clang-19 -O1 -gdwarf-5 -gembed-source src/locals.c -o embedded
    rm -r src
    as_llvm -e embedded --no-inlines --print-source-context-lines=3
    assert_contains "$(symbolize -e embedded --print-source-context-lines=1 "$(vaddr_of embedded main)")" '>: {'
}

@test "--skip-line-zero borrows a line only within its sequence" {
    cat >zero.s <<'END'
.file 1 "/src/zero.c"
.section .text.a,"ax"
a: .loc 1 7 3
   nop
   .loc 1 0 0
   nop
   .loc 1 0 0
   nop
.section .text.b,"ax"
b: .loc 1 0 0
   nop
   .loc 1 9 1
   nop
.section .debug_abbrev
   .byte 1, 0x11, 0, 0x10, 0x17, 0x11, 1, 0x12, 6, 0, 0, 0
.section .debug_info
   .long 2f - 1f
1: .short 4
   .long 0
   .byte 8, 1
   .long 0
   .quad a
   .long 5
2:
END
    clang-19 --target=x86_64-linux-gnu -gdwarf-4 -g0 -c zero.s
    ld.lld-19 -e 0 -Ttext=0x1000 zero.o -o zero

    assert_equal "$(symbolize -e zero -f=none -s --skip-line-zero 0x100{0,1,2,3,4} | xargs)" \
        'zero.c:7:3 zero.c:7:3 (approximate) zero.c:7:3 (approximate) zero.c:0:0 zero.c:9:1'
    assert_equal "$(symbolize -e zero -f=none -s 0x1001)" zero.c:0:0
    assert_equal "$(symbolize -e zero --skip-line-zero --output-style=JSON 0x100{0,1} | jq -c 'map(.Symbol[0].Approximate)')" '[null,true]'
    assert_contains "$(symbolize -e zero --skip-line-zero --verbose 0x1001)" '  Approximate: true'
}

@test "FRAME lists the variables of a function and of what is inlined into it" {
    local flags

    for flags in '-O0 -g' '-O1 -gdwarf-4' '-O2 -g -fdebug-types-section'; do
        # shellcheck disable=SC2086
        clang-19 $flags src/locals.c -o variant
        vaddrs_in variant 'crowded|leave_behind' | sed -n '1~4s/^/FRAME /p' >requests
        as_llvm -e variant
    done
    as_llvm -e variant --output-style=JSON

    vaddrs_in tagged.so 'crowded|leave_behind' | sed -n '1~9s/^/FRAME /p' >requests
    as_llvm -e tagged.so
    symbolize -e tagged.so <requests | grep -A2 -x victim | grep -qE '^-?[0-9]+ 48 [0-9]+$'
}

@test "--dwp names the package, which also serves FRAME" {
    need llvm-dwp-19
    clang-19 -O1 -g src/locals.c -o whole
    clang-19 -O1 -g -gsplit-dwarf -c src/locals.c
    clang-19 locals.o -o split
    llvm-dwp-19 locals.dwo -o elsewhere
    rm locals.dwo
    vaddrs_in split crowded >requests

    assert_lacks "$(symbolize -e split <requests)" borrow
    as_llvm -e split --dwp=elsewhere
    assert_contains "$(symbolize -e split --dwp=elsewhere <requests)" borrow

    # LLVM has no answer here, so the program without a split stands in.
    assert_same "$(symbolize -e split --dwp=elsewhere "FRAME $(vaddr_of split crowded)")" \
        "$(llvm-symbolizer-19 -e whole "FRAME $(vaddr_of whole crowded)")"
}

@test "AArch64: a tag in a symbol or in a request is disregarded" {
    local table code
    table=$(vaddr_of tagged.so tagged_table)
    code=$(vaddr_of tagged.so crowded)
    ((table >> 56))

    printf 'DATA 0x%x\n' $((table & (1 << 56) - 1)) >requests
    as_llvm -e tagged.so --output-style=JSON
    assert_equal "$(symbolize -e tagged.so --no-untag-addresses <requests | head -n 1)" '??'
    assert_equal "$("$ours/llvm-addr2line" -e tagged.so <requests | head -n 1)" '??'

    assert_same "$(symbolize -e tagged.so "DATA $table" | head -n 1)" tagged_table
    assert_same "$(symbolize -e tagged.so "$(printf 0x%x $((code | 0x2a << 56)))")" "$(llvm-symbolizer-19 -e tagged.so "$code")"
}

@test "without DWARF, a local symbol has the file that the symbol table gives" {
    strip -g --keep-file-symbols app -o bare
    vaddrs_in bare 'leave_behind|main' >requests
    echo "DATA $(vaddr_of bare kept)" >>requests
    as_llvm -e bare
}

@test "DATA gives the file that declares a variable, in any unit" {
    echo 'int first = 1; int main(void) { return first; }' >first.c
    printf '\n\nint second = 2;\n' >second.c
    gcc -g first.c second.c -o two

    assert_equal "$(symbolize -e two "DATA $(vaddr_of two second)" | sed -n 3p)" "$PWD/second.c:3"
}

@test "a member of a static library, in each format" {
    need llvm-ar-19
    local format name=a-name-too-long-for-a-header.o
    clang-19 -O1 -g -c src/locals.c -o $name
    mkdir other
    cp tagged.o other/$name

    for format in gnu bsd bigarchive; do
        llvm-ar-19 --format=$format qc $format.a tagged.o $name other/$name

        assert_same "$(symbolize -e "$format.a(tagged.o)" main)" "$(symbolize -e tagged.o main)"
        assert_same "$(symbolize -e "$format.a($name):aarch64" 'FRAME main')" "$(symbolize -e tagged.o 'FRAME main')"
        expect 1 symbolize -e "$format.a($name)" main
        assert_contains "$stderr" "no matching member"
    done

    truncate -s -9 gnu.a
    expect 1 symbolize -e 'gnu.a(tagged.o)' main
    assert_contains "$stderr" truncated
}

@test "a GSYM file stands in for DWARF, if it is the binary's" {
    need llvm-gsymutil-19
    mkdir gsyms
    llvm-gsymutil-19 --convert app -o gsyms/bare.gsym >/dev/null
    strip app -o bare

    llvm-addr2line-19 -fie app <requests | sed 's/ (discriminator.*//; s|/\./|/|' >truth
    "$ours/llvm-addr2line" -fie bare --gsym-file-directory=gsyms <requests | sed 's|/\./|/|' | assert_same_files truth /dev/stdin

    cp gsyms/bare.gsym .
    assert_contains "$(symbolize -e bare <requests)" locals.h
    assert_lacks "$(symbolize -e bare --disable-gsym <requests)" locals.h

    flip_bit bare.gsym 30
    expect 0 symbolize -e bare <requests
    assert_lacks "$output" locals.h
    assert_contains "$stderr" "bare.gsym: made from a file with another build ID"
}

@test "bad options are named, and nothing is answered" {
    local words cause

    while IFS='|' read -r words cause; do
        # shellcheck disable=SC2086
        expect 2 symbolize 0 $words
        assert_contains "$stderr" "$cause"
        assert_equal "$output" ''
    done <<'END'
-aq|unknown argument '-q'
--pretty|did you mean '--pretty-print'?
-e|-e: missing argument
--adjust-vma=ten|expected a non-negative integer
--build-id=xyz|expected a build ID
--build-id=abcd -e app|cannot specify both
END
}

markup_of_app() {
    local address

    echo '{{{reset}}}'
    echo "prefix {{{module:7:not-here:elf:$(build_id_of app)}}} dropped"
    echo '{{{mmap:0x50000:0x10000:load:7:rWx:0}}}'
    echo '{{{mmap:0x1000:0x10:load:7:r:0}}}'

    while read -r address; do
        printf '{{{bt:%d:0x%x}}} {{{pc:0x%x:ra}}}\n' $((address % 1000)) $((address + 0x50001)){,}
    done <requests

    printf '\e[1m{{{data:0x%x}}} \e[34m{{{symbol:_Z1fv}}} {{{other:a}}} {{{}}}\r\n' "$(vaddr_of app tagged_table 0x50004)"
    printf '%s\n' '{{{mmap:0x2000:0x10:load:7:r:0}}}' '{{{bt:0:0x1001:pc}}}' '{{{reset}}}' '{{{pc:0x50001}}}'
}

@test "--filter-markup, with and without --color" {
    install_debug_file app debug
    markup_of_app >log
    mv log requests

    as_llvm --filter-markup --debug-file-directory=debug
    as_llvm --filter-markup --debug-file-directory=debug --color
    as_llvm --filter-markup --debug-file-directory=debug --color=never -s
}

@test "--filter-markup points at each fault, and goes on" {
    printf '{{{%s}}}\n' module:0:a:elf:abcd{,} module:1 module:1:a:{coff,elf,elf:xy} module:z:a:elf:ab \
        mmap:0x10:0x10:load:0:r:0 mmap:0x1f:1:load:0:r:0 mmap:0x90:1:{file,load:5:r:0,load:0:xr:0} \
        mmap:90:1:load:0:r:0 pc pc:0x1:up bt:0 bt:x:0 data:0x1 symbol symbol:a:b Tag >requests

    as_llvm --filter-markup
    assert_same_files <(llvm-symbolizer-19 --filter-markup <requests 2>&1 >/dev/null) \
        <(symbolize --filter-markup <requests 2>&1 >/dev/null | sed 's/^llvm-symbolizer: //')
}
