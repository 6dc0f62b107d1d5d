#!/usr/bin/env bats
# elf-sym --sites. The programs in testbins/sites count their own calls, and uprobes count ours.

load helpers
load process

setup_file() {
    common_setup
    need gcc
    gcc -O1 "$TESTBINS/sites/count.c" -o count
    gcc -g -O3 "$TESTBINS/sites/calls.c" -Wl,--build-id -o calls
}

setup() {
    common_setup
    cp "$BATS_FILE_TMPDIR/calls" .
}

# Sets $output to the hits of uprobes on all the sites.
count_hits() { # PROGRAM SPEC
    elf-sym -e "$1" --sites -o offset,copies,semaphore "$2" >sites
    run "$BATS_FILE_TMPDIR/count" "./$1" <sites
    ((status != 77)) || skip "this machine allows no uprobes"
}

assert_counts() { # PROGRAM
    local spec

    "./$1" >truth
    while read -r spec _; do
        count_hits "$1" "$spec"
        echo "$spec $output"
    done <truth >counted
    assert_same_files truth counted
}

line_of() { # TEXT
    grep -n -F -m 1 "$1" "$TESTBINS/sites/calls.c" | cut -d : -f 1
}

@test "uprobes count every call at -O3, under bfd, lld and mold" {
    for linker in bfd lld mold; do
        link_with "by-$linker" -g -O3 "$TESTBINS/sites/calls.c" -fuse-ld=$linker
        assert_counts "by-$linker"
    done
}

@test "and so they do with clang, LTO, split DWARF, DWARF 4 and no optimising" {
    need clang-19
    clang-19 -g -O3 "$TESTBINS/sites/calls.c" -o by-clang
    assert_counts by-clang

    for flags in '-O3 -flto' '-O3 -gsplit-dwarf' '-O2 -gdwarf-4 -no-pie -ffunction-sections -Wl,--gc-sections' -O0; do
        # shellcheck disable=SC2086 # several flags
        gcc -g $flags "$TESTBINS/sites/calls.c" -o other
        assert_counts other
    done
}

@test "C++ functions are found by short, whole and mangled names" {
    need g++ clang++-19

    for compiler in 'g++ -O3' 'g++ -O0' 'clang++-19 -O2'; do
        $compiler -g "$TESTBINS/sites/methods.cc" -o methods
        assert_counts methods
    done

    g++ -g "$TESTBINS/sites/methods.cc" -o methods
    for mode in --sites --lookup; do
        expect 0 elf-sym -e methods $mode -o vaddr 'shop::Cart<int>::total<int>' 'shop::Cart<int>::total<int>(int) const'
        assert_same "$(uniq <<<"$output")" "$(vaddr_of methods _ZNK4shop4CartIiE5totalIiEEiT_)"
    done

    expect 0 elf-sym -e methods --lookup -o vaddr shop::Cart::total
    assert_equal "${#lines[@]}" 2

    expect 0 elf-sym -e methods --sites -o vaddr total
    assert_equal "${#lines[@]}" 2
    assert_contains "$stderr" 'in any scope, as in shop::Cart::total'
}

@test "an entry, a clone and an inlined copy say what they are, and a cold part is none" {
    nm calls | grep ' rare.cold$'
    expect 0 elf-sym -e calls --sites -o kind,vaddr rare
    assert_same "$output" "entry"$'\t'"$(vaddr_of calls rare)"

    expect 0 elf-sym -e calls --sites -o kind,symbol 'clon*'
    assert_same "$(sort <<<"$output")" "$(nm calls | awk '$3 ~ /^cloned\./ { print "clone\t" $3 }')"

    expect 0 elf-sym -e calls --sites --json nested
    assert_same "$(as_chain <<<"$output" | sort -u)" "$(for call in 'nested(i)' 'nested(sink'; do
        echo "nested@calls.c:$(line_of 'int nested(') < main@calls.c:$(line_of "$call")"
    done)"

    expect 1 elf-sym -e calls --sites rare.cold
    assert_contains "$stderr" 'no entry'
}

@test "of inlined calls that start at one instruction, the outermost is shown" {
    echo 'volatile int sink; static void INNER(void) { sink = 1; } static void OUTER(void) { INNER(); }
          int main(void) { OUTER(); }' >nested.c

    for names in 'step_a step_b' 'step_b step_a'; do
        gcc -g -O2 -DOUTER="${names% *}" -DINNER="${names#* }" nested.c -o nested
        expect 0 elf-sym -e nested --sites -o copies,function 'step_*'
        assert_equal "$output" "2"$'\t'"${names% *}"
    done
}

@test "a line is found by any ending of its path, and moves to the next with code" {
    local line
    line=$(line_of 'counts[RARE]++')

    expect 0 elf-sym -e calls --sites -o kind,line,function {,sites/,./,"$TESTBINS/sites/"}"calls.c:$line" "calls.c:$line:5"
    assert_equal "$(uniq -c <<<"$output" | tr -s ' \t' ' ')" " 5 line $line rare"
    assert_equal "$stderr" ''

    expect 0 elf-sym -e calls --sites -o line calls.c:2
    assert_contains "$stderr" "using the next that has, line ${lines[0]}"

    for spec in "alls.c:$line" "other/calls.c:$line" calls.c:9999 calls.c:0 missing usdt: 'usdt:*:*'; do
        expect 1 elf-sym -e calls --sites --json "$spec"
        jq -e .error <<<"$output"
    done
}

@test "without markers, a line is found in copies that adjoin, and where it is only an inlined call" {
    need clang-19
    printf '%s\n' 'volatile int n;' 'static void bump(void) { n++; }' 'int main(void) {' \
        'bump();' 'bump();' '}' >twice.c
    clang-19 -g -O2 twice.c -o twice

    expect 0 elf-sym -e twice --sites -o line,function twice.c:{2,4,5}
    assert_equal "$(xargs <<<"$output")" '2 bump 2 bump 4 main 5 main'
    assert_equal "$stderr" ''
}

@test "a thunk is no site, but may hide one, and a near name is offered" {
    need g++
    echo 'struct A { virtual void a() {} }; struct B { virtual void b() {} };
        struct C : A, B { void b(); int c(int) const; }; void C::b() {} int C::c(int) const { return 1; }' >thunk.cc
    g++ -g -O2 -fPIC -shared thunk.cc -o thunk.so

    expect 0 elf-sym -e thunk.so --sites -o vaddr C::b '::C::c(int)'
    assert_same "$output" "$(vaddr_of thunk.so _ZN1C1bEv; vaddr_of thunk.so _ZNK1C1cEi)"
    assert_contains "$stderr" "'non-virtual thunk to C::b'"

    expect 1 elf-sym -e thunk.so --sites 'C::c(long)'
    assert_contains "$stderr" 'C::c(int) const'
}

@test "a Rust method has one name in both manglings" {
    need rustc
    echo 'struct Cart; impl Cart { fn total(&self) {} } fn main() { Cart.total() }' >shop.rs

    for flags in -g -Csymbol-mangling-version=v0; do
        rustc -Cprefer-dynamic $flags shop.rs
        expect 0 elf-sym -e shop --sites -o vaddr shop::Cart::total
        assert_same "$output" "$(vaddr_of shop "$(nm shop | grep -o '_.*Cart5total.*')")"
    done
}

@test "a stripped program has the sites of its debug file, and without one says what is lost" {
    elf-sym -e calls --sites -o kind,offset scale >whole
    objcopy --only-keep-debug calls calls.debug
    strip -g calls

    expect 0 elf-sym -e calls --sites -o kind scale
    assert_equal "$output" entry
    assert_contains "$stderr" 'inlined copies'

    install_debug_file calls.debug debug
    assert_same_files whole <(elf-sym -e calls --debug-dir debug --sites -o kind,offset scale)
}

@test "the site index is stored on first need, and rebuilt when it is damaged" {
    elf-sym -e calls --lookup main
    run ! ls "$ELFBOX_CACHE"/*.sites

    elf-sym -e calls --sites --json '*' >first
    expect 0 elf-sym -v -e calls --sites --json '*'
    assert_lacks "$stderr" written

    local entry=("$ELFBOX_CACHE"/*.sites)
    flip_bit "${entry[0]}" $(($(stat -c %s "${entry[0]}") - 100))
    assert_same_files first <(elf-sym -e calls --sites --json '*')
    assert_same_files first <(elf-sym -e calls --no-cache --sites --json '*')
}

@test "USDT probes fire, with their semaphores, in stripped and prelinked files" {
    gcc -O2 -s "$TESTBINS/sites/probes.c" -o probes

    expect 0 elf-sym -e probes --sites -o provider,probe,arguments 'usdt:sh*:sale'
    assert_same "$output" "shop"$'\t'"sale"$'\t'"$(readelf -n probes | sed -n 's/.*Arguments: \(..*\)/\1/p')"

    # As prelink leaves them: the notes still have the old vaddrs.
    python3 - <<'PYTHON'
import re, struct
data = bytearray(open("probes", "rb").read())
for note in re.finditer(b"\3\0\0\0stapsdt\0", bytes(data)):
    struct.pack_into("<3Q", data, note.end(), *(word + 0x50000 for word in struct.unpack_from("<3Q", data, note.end())))
open("moved", "wb").write(data)
PYTHON
    chmod +x moved
    run ! cmp -s probes moved

    for program in probes moved; do
        count_hits $program usdt:shop:sale
        assert_equal "$output" 5
        count_hits $program 'usdt:*:*'
        assert_equal "$output" 8
    done
}
