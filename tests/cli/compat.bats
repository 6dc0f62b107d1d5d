#!/usr/bin/env bats
# elf-sym as addr2line and llvm-symbolizer: beside the originals, and under their real clients.

load helpers
load compat
load crash

setup_file() {
    common_setup
    build_crash app gcc
    build_crash fixed gcc -no-pie
    build_crash asan clang-19 -fsanitize=address
    g++ -O1 -g -rdynamic "$TESTBINS/compat/names.cpp" -o names
}

setup() {
    common_setup
    need addr2line llvm-symbolizer-19
    cp "$BATS_FILE_TMPDIR"/{app,fixed,names} .
    asan=$BATS_FILE_TMPDIR/asan
}

teardown() {
    stop_waiting
}

# Puts our links first on PATH, behind scripts that leave a file to show that they ran.
use_ours() {
    local name

    mkdir spy
    for name in addr2line llvm-symbolizer; do
        printf '#!/bin/sh\n: >"%s"\nexec "%s" "$@"\n' "$PWD/ran-$name" "$ours/$name" >spy/$name
        chmod +x spy/$name
    done
    PATH=$PWD/spy:$PATH
}

@test "addr2line: every layout is GNU's" {
    vaddrs_in app 'main|outer|spin|_start' >requests
    printf '%s\n' , '' 0 ffffffffffffffff >>requests
    objdump -d app | awk '/<printf@plt>:/ { print $1 }' >>requests

    for flags in '' -f -i -a -p -s -afi -fip -afips -Cfi '-b elf64-x86-64 -r' \
        '--functions --pretty-print --inlines --addresses --basenames --demangle=auto'; do
        # shellcheck disable=SC2086
        as_gnu $flags -e app
    done
    assert_contains "$("$ours/addr2line" -e app <requests)" "(discriminator "

    cp app a.out
    echo '-f -i' >flags
    as_gnu @flags
}

@test "addr2line: a long stream is answered in order" {
    for _ in {1..20}; do echo "${list:=$(vaddrs_in app 'main|outer')}"$'\n,\nouter+4'; done >requests
    as_gnu -afi -e app
}

@test "addr2line: symbol+offset, sections, and an object of 32 bits" {
    printf '%s\n' outer outer+4 'outer + 0x10' nowhere+4 add >requests
    as_gnu -afi -e app

    printf '%s\n' 0 10 100000 >requests
    as_gnu -afi -e app -j .text

    gcc -O2 -g -ffunction-sections -c "$CRASH" -o crash.o
    echo outer+4 >>requests
    as_gnu -afi --exe=crash.o --section=.text.outer

    echo 'int twice(int x) { return x * 2; }' >small.c
    gcc -m32 -g -fno-pic -c small.c
    printf '%s\n' 3 ffffffffffffffff >requests
    as_gnu -af -e small.o

    # The end of a reply is never taken for the address 0.
    assert_equal "$("$ours/addr2line" -f -e small.o ,)" $'??\n??:0'
}

@test "addr2line: C++ names, either way" {
    ./names | cut -f1 >requests
    as_gnu -f -e names
    as_gnu -Cf -e names

    assert_equal "$("$ours/addr2line" -f -e names 'shop::open()+1' | head -n 1)" _ZN4shop4openEv

    for style in none gnu-v3 java rust dlang; do
        as_gnu -f --demangle=$style -e names
    done
}

@test "addr2line: --recurse-limit leaves a very long name mangled" {
    printf 'void %s() {}\n' "$(printf 'f%.0s' {1..1100})" | g++ -g -c -x c++ - -o long.o
    echo 0 >requests

    as_gnu -CfR -e long.o
    as_gnu -CfRr -e long.o
}

@test "a file that cannot be used ends either with a message and status 1" {
    expect 1 "$ours/addr2line" -e absent 0
    assert_contains "$stderr" "addr2line: absent: No such file"
    expect 1 "$ours/addr2line" -e app -j .absent 0
    assert_contains "$stderr" ".absent"
    expect 1 "$ours/llvm-symbolizer" --obj=absent 0
    assert_contains "$stderr" "llvm-symbolizer: error: 'absent': No such file"
}

@test "llvm-symbolizer: the text styles are LLVM's" {
    vaddrs_in app 'main|outer|spin' >requests
    printf '%s\n' 0 $(($(vaddr_of app outer))) >>requests

    for flags in '' -a -p -aps -fi -f=none '-p --functions=none' --no-inlines --inlining=false \
        '--output-style=GNU' '--output-style=GNU -pa --no-inlines'; do
        # shellcheck disable=SC2086
        as_llvm $flags -e app
    done

    vaddr_of app outer 0x1004 >requests
    as_llvm --adjust-vma=0x1000 --obj app

    ./names | cut -f1 | grep -m 2 . >requests
    as_llvm -e=names -demangle=false
}

@test "llvm-symbolizer: each kind of request gets one reply" {
    cp app 'my app'
    install_debug_file fixed debug
    cat >requests <<END
CODE "my app" $(vaddr_of app outer 4)
'my app' $(vaddr_of app _start)
FILE:fixed $(vaddr_of fixed outer 4)
BUILDID:$(build_id_of fixed) $(vaddr_of fixed main)
DATA "$asan" $(vaddr_of "$asan" table)
DATA app 0x0
FRAME app $(vaddr_of app _start)
app main
absent 0x1
DATA absent 0x1
BUILDID:xyz 0x1
nonsense

END
    as_llvm --demangle --inlines --default-arch=x86_64 --debug-file-directory=debug

    # LLVM 19 finds no declaration in what gcc writes.
    assert_equal "$("$ours/llvm-symbolizer" "DATA app $(vaddr_of app table 4)")" \
        "table"$'\n'"$(($(vaddr_of app table))) 32"$'\n'"$CRASH:$(grep -n '^int table' "$CRASH" | cut -d: -f1)"
}

@test "llvm-symbolizer: JSON is LLVM's" {
    # LLVM misses the file of some declarations in what gcc writes.
    local same='del(.. | .StartFileName?)'

    { vaddrs_in app 'outer|spin' | sed 's/^/CODE app /' &&
        printf '%s\n' "DATA app $(vaddr_of app table 4)" 'app 0' 'app main' 'absent 0x1' 'FRAME app 0x1'; } >requests

    assert_same_files <(llvm-symbolizer-19 --output-style=JSON <requests | jq -c "$same") \
        <("$ours/llvm-symbolizer" --output-style=JSON <requests | jq -c "$same")
    assert_equal "$("$ours/llvm-symbolizer" --output-style=JSON -e app 1 2 | jq length)" 2
}

@test "perf report and perf script" {
    record_profile perf.data -F 500 -g -- ./fixed spin

    show_profile() {
        perf report -i perf.data --stdio --no-children --dsos fixed --sort srcline -g none | grep -v '^#'
        perf script -i perf.data -F +srcline --inline | grep -A1 -F "$PWD/fixed"
    }

    HOME=$PWD perf config addr2line.style=addr2line
    HOME=$PWD show_profile >theirs
    use_ours
    HOME=$PWD show_profile >mine

    assert_same_files theirs mine
    grep -q "$(marked spin | sed s/spin/crash.c/)" mine
    [[ -f ran-addr2line ]]
}

asan_report() { # SYMBOLIZER
    ASAN_SYMBOLIZER_PATH=$1 with_asan_options '' "$asan" overflow 2>&1 |
        grep -E '^ +#|is located|SUMMARY' | sed -E 's/0x[0-9a-f]{9,}//g'
}

@test "an AddressSanitizer report, through either name" {
    asan_report "$(realpath "$(command -v llvm-symbolizer-19)")" >theirs
    asan_report "$ours/llvm-symbolizer" >mine
    assert_same_files theirs mine
    assert_contains "$(cat mine)" "in leaf $CRASH:$(marked leaf | cut -d: -f2):5"

    # The frames of libc, whose debug file may or may not be there, are left out.
    assert_same_files <(asan_report "$(command -v addr2line)" | grep -E '#.*crash\.c') \
        <(asan_report "$ours/addr2line" | grep -E '#.*crash\.c')
}

# The copy of pprof in `go tool pprof` has a reader of its own, and runs neither.
@test "pprof, through either name" {
    need go
    [[ -d /usr/share/gocode/src/github.com/google/pprof ]] || skip_unless_ci "pprof's source is missing"
    export HOME=$PWD GOCACHE=$PWD/go-cache GOPROXY=off GO111MODULE=off GOPATH=/usr/share/gocode
    go build -gcflags='-N -l' -ldflags='-s -w' -o pprof github.com/google/pprof

    # A heap profile in pprof's text format: a count, a size and return addresses.
    start_waiting ./app
    printf '%s\n' 'heap profile: 1: 64 [1: 64] @ heapprofile' "1: 64 [1: 64] @ ${returns[*]}" \
        'MAPPED_LIBRARIES:' "$(cat "/proc/$waiting/maps")" >heap.txt
    stop_waiting

    pprof_with() { # TOOL
        mkdir tools
        ln -s "$(command -v "$1")" "tools/${1%-19}"
        PATH=$PWD/tools ./pprof -traces -lines -symbolize=local app heap.txt
        rm -r tools
    }

    pprof_with llvm-symbolizer-19 >theirs
    assert_contains "$(cat theirs)" "crash.c:$(marked leaf | cut -d: -f2) (inline)"
    use_ours
    assert_same_files theirs <(pprof_with llvm-symbolizer)
    assert_same_files theirs <(pprof_with addr2line)
    ls ran-addr2line ran-llvm-symbolizer
}

@test "C++ names are those of the program's own backtrace" {
    ./names >truth

    (($(wc -l <truth) >= 6))
    assert_same "$(cut -f1 truth | elf-sym -e names --no-inlines -o function)" "$(cut -f2 truth)"
}

@test "Rust and D names" {
    local name spelling

    # The first two are as Rust's backtraces print them, and the last as c++filt -s dlang does.
    while read -r name spelling; do
        printf '.globl "%s"\n.type "%s",@function\n"%s": nop\n.size "%s",1\n' "$name"{,,,} | gcc -c -x assembler - -o one.o
        assert_same "$(elf-sym -e one.o -o symbol 0)" "$spelling"
    done <<'END'
_ZN4core3ops8function6FnOnce9call_once17h3bb11e506e247fa9E core::ops::function::FnOnce::call_once
_RNvMs2_NtCsjrHSEGnQ3l9_3std9backtraceNtB5_9Backtrace6create <std::backtrace::Backtrace>::create
_D4shop5Shelf5visitMFiZv shop.Shelf.visit(int)
END
}

@test "elfbox-compat(7) has every option of --help" {
    for name in addr2line llvm-symbolizer; do
        options=$("$ours/$name" --help | grep -oP '^  (-\w, |    )\K--[\w-]+')

        for option in $options; do
            grep -qF -- "*$option*" "$PROJECT/man/elfbox-compat.7.scd" || fail "it lacks $option"
        done
    done
}
