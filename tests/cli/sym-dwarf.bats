#!/usr/bin/env bats
# One program, built every way. The right frames are those that the program reports.

load helpers

setup() {
    common_setup
}

@test "DWARF 2 to 5, from gcc and clang" {
    for version in 2 3 4 5; do
        for compiler in gcc clang-19; do
            build_chain app "$compiler" -gdwarf-$version
            assert_chain app
        done
    done
}

@test "64-bit DWARF, type units, and a program that is not PIE" {
    build_chain app gcc -g -gdwarf64
    assert_chain app
    build_chain app gcc -gdwarf-4 -fdebug-types-section
    assert_chain app
    build_chain app gcc -g -no-pie
    assert_chain app
}

@test "columns are those that llvm-symbolizer reads" {
    need llvm-symbolizer-19
    build_chain app clang-19 -g
    vaddr=$(./app | cut -f1)

    expect 0 elf-sym -e app -o location "$vaddr"
    assert_same "$output" "$(llvm-symbolizer-19 -e app --functions=none "$vaddr")"
}

@test "sections compressed with zlib, zlib-gnu and zstd" {
    build_chain plain gcc -g

    for method in zlib zlib-gnu zstd; do
        objcopy --compress-debug-sections=$method plain $method
        assert_chain $method
    done
}

@test "no .debug_aranges, a partial one, and a whole one" {
    build_chain none clang-19 -g
    assert_chain none

    echo 'int other(void) { return 1; }' | gcc -g -c -xc - -o other.o
    build_chain partial clang-19 -g other.o
    assert_chain partial

    build_chain whole clang-19 -g -gdwarf-aranges
    assert_chain whole
}

@test "link-time optimisation, from gcc and clang" {
    need ld.lld-19
    build_chain app gcc -g -flto
    assert_chain app
    build_chain app clang-19 -g -flto -fuse-ld=lld
    assert_chain app
}

@test "a dwz file, by an absolute and by a relative name" {
    need dwz

    for name in "$PWD/common.dwz" common.dwz; do
        rm -f common.dwz
        build_chain one gcc -g
        build_chain two gcc -g -Douter=second
        dwz -m common.dwz -M "$name" one two
        assert_chain one
    done
}

@test "a supplementary file of DWARF 5, which holds the inlined functions' entries" {
    need dwz
    echo 'volatile int sink;' >many.c
    for i in {1..60}; do
        echo "static inline void shared_$i(int x) { sink += x * $i; } void own_$i(int x) { shared_$i(x); }"
    done >>many.c
    gcc -g -O2 -shared -fPIC many.c -o one
    cp one two
    dwz -5 -m common one two
    readelf --debug-dump=abbrev one | grep -q 'abstract_origin.*ref_sup4'
    for i in {1..60}; do vaddr_of one "own_$i"; done >vaddrs

    expect 0 elf-sym -e one -o function <vaddrs
    assert_same "$output" "$(seq 60 | sed 's/.*/shared_&\nown_&/')"

    expect 0 elf-sym -e one --sites -o kind,symbol shared_7
    assert_equal "$(sort -u <<<"$output")" $'inlined\town_7'

    rm common
    expect 0 elf-sym -e one -o function <vaddrs
    assert_contains "$stderr" common
    assert_equal "$(grep -v '^??$' <<<"$output")" "$(seq -f own_%g 60)"
}

@test "a dwz file of another build is refused, and its names are not guessed" {
    need dwz
    build_chain one gcc -g
    build_chain two gcc -g -Douter=second
    dwz -m common.dwz -M common.dwz one two
    build_chain three gcc -g -Dleaf=impostor
    build_chain four gcc -g -Dleaf=impostor -Douter=second
    dwz -m other.dwz three four
    mv other.dwz common.dwz

    expect 0 elf-sym -e one "$(./one | cut -f1)"
    assert_contains "$stderr" "common.dwz: has build ID"
    assert_lacks "$output" impostor
    assert_contains "$output" outer+0x
}

@test ".dwo files from gcc and clang, in DWARF 4 and 5" {
    for version in 4 5; do
        for compiler in gcc clang-19; do
            rm -f ./*.dwo
            build_chain app "$compiler" -gdwarf-$version -gsplit-dwarf
            assert_chain app
        done
    done
}

@test "a .dwp file" {
    need llvm-dwp-19
    build_chain app clang-19 -g -gsplit-dwarf
    llvm-dwp-19 ./*.dwo -o app.dwp
    rm ./*.dwo

    assert_chain app
    assert_equal "$stderr" ""
}

@test "split DWARF that clang leaves in the object file, linked or not" {
    need clang-19
    gcc -O1 -c "$TESTBINS/chain/probe.c"

    for version in 4 5; do
        clang-19 -O2 -gdwarf-$version -gsplit-dwarf=single -c "$TESTBINS/chain/chain.c"
        gcc chain.o probe.o -o app
        assert_chain app
        assert_equal "$stderr" ""

        expect 0 elf-sym -e chain.o -o function "$(printf %x $(($(./app | cut -f1) - $(vaddr_of app outer))))"
        assert_equal "$(xargs <<<"$output")" "leaf middle outer"
    done
}

@test "a .dwp file over 4 GiB, whose index has wrapped" {
    need llvm-dwp-19
    build_chain app clang-19 -gdwarf-5 -gsplit-dwarf
    llvm-dwp-19 ./*.dwo -o app.dwp
    rm ./*.dwo
    "$TESTBINS/symbols/widen-dwp.py" app.dwp

    # To key the cache would be to read all of it.
    assert_chain app -e app --no-cache
    assert_equal "$stderr" ""
}

@test "without its .dwo file a unit keeps its lines, and one warning names the file" {
    build_chain app gcc -g -gsplit-dwarf
    rm ./*.dwo
    IFS=$'\t' read -r vaddr truth <<<"$(./app)"

    expect 0 elf-sym -e app --json "$vaddr"
    assert_same "$(jq '.frames[0].line' <<<"$output")" "$(grep -oP 'leaf@chain.h:\K\d+' <<<"$truth")"
    assert_contains "$stderr" .dwo
    assert_equal "$(wc -l <<<"$stderr")" 1
}

@test "code that the linker discarded does not hide live code" {
    need clang-19 ld.lld-19 mold
    gcc -O2 -g -ffunction-sections -c "$TESTBINS/chain/dead.c"

    for linker in bfd gold lld mold; do
        build_chain app clang-19 -g -ffunction-sections -fuse-ld=$linker dead.o -Wl,--gc-sections
        assert_chain app

        expect 0 elf-sym -e app --json "$(vaddr_of app _start)"
        assert_equal "$(jq -c '[.symbol, .frames]' <<<"$output")" '["_start",[]]'
    done

    build_chain app gcc -g -ffunction-sections -include "$TESTBINS/chain/dead.c" -Wl,--gc-sections
    assert_chain app
}

@test "under identical code folding, the name and the line are of one function" {
    need clang-19 ld.lld-19

    for linker in gold lld; do
        clang-19 -O1 -g -ffunction-sections -fuse-ld=$linker -Wl,--icf=all \
            "$TESTBINS/symbols/twins.c" -o app
        assert_same "$(vaddr_of app second_twin)" "$(vaddr_of app first_twin)"

        expect 0 elf-sym -e app -o function,line "$(vaddr_of app first_twin)"
        assert_contains "$(sed -n "${output#*$'\t'}p" "$TESTBINS/symbols/twins.c")" "int ${output%$'\t'*}("
    done
}

@test "an inline function has the lines of the copy that the linker kept" {
    as --defsym KEPT=1 "$TESTBINS/symbols/copies.s" -o kept.o
    as "$TESTBINS/symbols/copies.s" -o dropped.o
    ld.bfd -shared kept.o dropped.o -o copies.so

    for step in 0 8 16 20; do
        expect 0 elf-sym -e copies.so -o source "$(vaddr_of copies.so second $step)"
        assert_contains "$output" kept.c
    done
}

@test "a static inlined function has its namespace, under the code of each C++ standard" {
    need g++
    echo 'volatile int sink; namespace shop { static void note() { sink = 1; } }
          int main() { shop::note(); }' >app.cc
    g++ -O1 -g -dA -S app.cc

    for language in 0x4 0x19 0x1a 0x21 0x2a 0x2b 0x3a; do
        sed -E "s/0x[0-9a-f]+(\s.* DW_AT_language)$/$language\1/" app.s >other.s
        g++ other.s -o app
        expect 0 elf-sym -e app -o function "$(nm app | awk '$3 == "main" { print "0x" $1 }')"
        assert_equal "$output" $'shop::note\nmain'
    done
}

@test "--no-inlines, --symbols-only, --return-addresses and --stacks" {
    build_chain app gcc -g
    vaddr=$(./app | cut -f1)
    after=$(printf '0x%x' $((vaddr + 1)))

    expect 0 elf-sym -e app --no-inlines -o function "$vaddr"
    assert_equal "$output" outer

    expect 0 elf-sym -e app --symbols-only --json "$vaddr"
    assert_equal "$(jq -c '[.symbol, .frames]' <<<"$output")" '["outer",[]]'

    expect 0 elf-sym -e app --return-addresses --json "$after"
    assert_same "$(as_chain <<<"$output")" "$(./app | cut -f2)"

    entry=$(vaddr_of app outer)
    expect 0 elf-sym -e app --stacks --no-inlines -o function <<<"$entry"$'\n'"$after"$'\n\n'"$entry"
    assert_equal "$output" $'outer\nouter\n\nouter'
}

@test "the system's stripped libc, through its debug package" {
    libc=$(gcc -print-file-name=libc.so.6)
    elf-buildid --find-debug "$libc" || skip_unless_ci "libc's debug file is not installed"

    expect 0 elf-sym -e "$libc" --json "$(nm -D "$libc" | awk '$3 ~ /^malloc@@/ { print $1 }')"
    assert_equal "$(jq -r '.symbol + " " + (.frames[-1].source | sub(".*/"; ""))' <<<"$output")" \
        "malloc malloc.c"

    expect 0 elf-sym -e "$libc" -o symbol "$(nm -D "$libc" | awk '$3 ~ /^bcmp@/ { print $1 }')"
    assert_equal "$output" memcmp
}
