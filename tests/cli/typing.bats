#!/usr/bin/env bats
# What people type first, and each pipeline from one command into another.
# shellcheck disable=SC2154 # bats sets output and stderr

load helpers
load process

setup_file() {
    common_setup
    cat >app.c <<'END'
#include <stdio.h>
#include <unistd.h>
int table[4] = {1};
__attribute__((noinline)) int add(int a) { return a + table[0]; }
int main(int argc, char **argv) { printf("%p\n", (void *)add); fflush(stdout); if (argc > 1) pause(); return add(-1); }
END
    gcc -g -O1 -no-pie -Wl,--build-id "$PWD/app.c" -o app
    gcc -g -O1 -fPIE -pie -Wl,--build-id "$PWD/app.c" -o pie
    gcc -g -O1 -c -ffunction-sections app.c -o app.o
}

setup() {
    common_setup
    cp -p "$BATS_FILE_TMPDIR"/{app,pie,app.o} .
    add=$(vaddr_of app add)
    running=()
}

teardown() {
    ((${#running[@]} == 0)) || kill "${running[@]}"
}

# Sets $pid, and $address to that of add().
start() { # PROGRAM
    mkfifo ready
    "$1" wait >ready 3>&- &
    pid=$!
    running+=("$pid")
    read -r address <ready
    rm ready
}

assert_means() { # TYPED RELEASED
    expect 0 bash -c "$1"
    assert_same "$output" "$(bash -c "$2")"
    assert_equal "$stderr" ""
}

@test "a file as an operand, and -e where a file is an operand" {
    assert_means "elf-sym app $add ${add#0x}" "elf-sym -e app $add $add"
    assert_means "elf-sym app+$add app+$add" "elf-sym -e app $add $add"
    assert_means "elf-sym app <<<$add" "elf-sym -e app $add"
    assert_means "elf-sym --list app" "elf-sym -e app --list"
    assert_means "elf-sym $add app" "elf-sym -e app $add"
    assert_means "elf-sym -Cfpie app $add" "elf-sym -e app $add"
    assert_means "elf-sym -f -p -e app $add" "elf-sym -e app $add"
    assert_means "elf-sym -afCie app $add" "elf-sym -e app $add"
    assert_means "elf-sym app add+1 add+0x1/$(printf %#x "0x$(nm -S app | awk '$4 == "add" { print $2 }')")" \
        "elf-sym -e app $(vaddr_of app add 1){,}"
    assert_means "elf-base app $add" "elf-base -e app $add"
    assert_means "elf-plt -e app" "elf-plt app"
    assert_means "elf-buildid -e app -e pie" "elf-buildid app pie"

    expect 0 elf-sym -o path,symbol "app+$add" "pie+$(vaddr_of pie main)"
    assert_equal "$output" $'app\tadd\npie\tmain'
}

@test "without 0x, a symbol of that name wins, and comes with its source line" {
    expect 0 elf-sym app add
    assert_contains "$output" "$(elf-sym -e app --lookup add)"$'\t'"$BATS_FILE_TMPDIR/app.c:4"

    expect 1 elf-sym app --json main "$add" table 0xadd absent
    assert_equal "$(jq -r '"\(.symbol):\(.frames[0].line)"' <<<"$output" | xargs)" "main:5 add:4 table:null null:null null:null"
    assert_contains "$stderr" "vaddr 0xadd"
    assert_contains "$stderr" "'absent': no such symbol"

    expect 1 elf-sym -e app main
    assert_contains "$stderr" "give --lookup"
    expect 2 elf-sym "$BATS_FILE_TMPDIR/app.c"
    assert_contains "$stderr" "give --filter"

    # With -e, it is the number that it always was.
    expect 1 elf-sym -e app add
    assert_contains "$stderr" "vaddr 0xadd"
}

@test "elfbox takes short names, help, --list and -V" {
    assert_means "elfbox sym -e app $add" "elf-sym -e app $add"
    assert_means "elfbox help stack" "elf-stack --help"
    assert_means "elfbox help" "elfbox --help"
    assert_means "elfbox -V" "elfbox --version"
    assert_means "elf-plt -V" "elf-plt --version"
    assert_same "$(elfbox --list | sort)" "$(cd "$BUILD/bin" && printf '%s\n' elf-* kaddr | sort)"
}

@test "a mistyped option, column or command suggests the nearest" {
    while IFS='|' read -r typed advice; do
        # shellcheck disable=SC2086 # the words are meant to split
        run --separate-stderr $typed </dev/null
        assert_equal "$status" 2
        assert_contains "$stderr" "did you mean $advice?"
    done <<END
elf-sym --fitler|--filter
elf-sym app --serch=x|--search
elf-sym -json app|--json
elf-sym --debug-directory x|--debug-dir
elf-buildid --find|--find-debug or --find-executable or --find-source
elf-sym -e app -o fucntion $add|function
elfbox stak --core x|stack
elfbox help elf-porf|prof
END

    expect 2 elf-sym --nonsense
    assert_lacks "$stderr" "did you mean"
}

@test "with no arguments on a terminal, each command shows two examples, and --help leads with them" {
    need script

    for command in $(elfbox --list) elfbox; do
        [[ $command != elf-prof ]] || continue
        expect 2 script -qec "$command" /dev/null </dev/null
        assert_equal "$command $(grep -c '^  # ' <<<"$output")" "$command 2"
        assert_equal "$("$command" --help | grep -m 1 -xE 'Examples:|Usage:|Options:')" Examples:
    done
}

@test "nothing that was given is dropped in silence" {
    start ./pie

    expect 0 elf-sym -e pie -e app "$add"
    assert_contains "$stderr" "'pie' is ignored"
    assert_contains "$output" add+0x0

    expect 0 elf-sym -e app -e app --search . --search . "$add"
    assert_equal "$stderr" ""

    expect 0 elf-sym -p "$pid" -e app "$address"
    assert_contains "$stderr" "-e app: not used"
    cp pie renamed
    expect 0 elf-sym -p "$pid" -e renamed "$address"
    assert_equal "$stderr" ""

    for typed in "elf-sym -e app -o address $add" "elf-sym -e app --symbols-only -o line $add" \
        "elf-base -e app -o bias $add" "elf-buildid -o debug_path app"; do
        # shellcheck disable=SC2086 # the words are meant to split
        expect 0 $typed
        assert_contains "$stderr" "cannot fill"
    done

    # The loop's own input stays unread.
    printf '%s\n' "$pid" "$pid" | while read -r each; do elf-base -p "$each"; done >listed 2>said
    assert_same "$(<listed)" "$(elf-base -p "$pid" </dev/null && elf-base -p "$pid" </dev/null)"
    assert_contains "$(<said)" "standard input was not read"
    expect 0 elf-base -p "$pid" </dev/null
    assert_equal "$stderr" ""
}

@test "the stand-ins take a repeated option as their originals do" {
    expect 0 "$BUILD/compat/addr2line" -e pie -e app -f "$add"
    assert_equal "${lines[0]}$stderr" add
}

@test "-p takes a name that one process has" {
    name=a-rather-long-name-$$
    cp pie "$name"
    start "./$name"

    assert_means "elf-sym -p $name $address" "elf-sym -p $pid $address"
    assert_means "elf-buildid -p $PWD/$name" "elf-buildid -p $pid"

    if elf-stack -p "$pid" >by-pid; then
        assert_same "$(elf-stack -p "$name")" "$(<by-pid)"
        assert_contains "$(elf-stack -p "$name" -e app 2>&1)" "-e app: not used"
    fi

    expect 2 elf-base -p "${name}x"
    assert_contains "$stderr" "no process has this name"

    start "./$name"
    expect 2 elf-base -p "$name"
    assert_contains "$stderr" "${running[0]}"
    assert_contains "$stderr" "${running[1]}"
}

@test "elf-plt and elf-sym --list into elf-sym" {
    for file in app pie; do
        for mode in '' --offset; do
            assert_same "$(elf-plt $file | elf-sym -e $file $mode -o symbol | grep @plt | sort | xargs)" \
                "$(objdump -d $file | sed -n 's/.*<\(\w*@plt\)>:$/\1/p' | sort | xargs)"
            assert_same "$(elf-sym -e $file --list | grep -wE 'add|main' | elf-sym -e $file $mode -o line | xargs)" "4 5"
        done
    done

    assert_same "$(elf-plt app pie | grep pause | elf-sym --frames --vaddr -o path,symbol | xargs)" "app pause@plt pie pause@plt"
    expect 1 elf-sym -e app -o symbol < <(elf-plt app pie | grep pause)
    assert_equal "$output" $'pause@plt\n??'
    assert_contains "$stderr" "is in another file than app"

    # Each function is at 0 of its own section.
    elf-sym -e app.o --list | grep -wE 'add|main' >listed
    assert_same "$(elf-sym -e app.o --offset -o symbol <listed | xargs)" "add main"
    expect 1 elf-sym -e app.o --section .text.main -o symbol <listed
    assert_equal "$output" $'??\nmain'
}

@test "elf-base into elf-sym" {
    offset=$(elf-base -e app -o offset "$add")
    [[ $offset != "$add" ]]

    for mode in '' --offset; do
        assert_same "$(elf-base -e app "$add" | elf-sym -e app $mode -o place)" add+0x0
        assert_same "$(elf-base -e app --offset "$offset" | elf-sym -e app $mode -o place)" add+0x0
    done

    start ./pie
    elf-base -p "$pid" "$address" >record
    for mode in "-p $pid" '-e pie' '-e pie --offset' --frames '--frames --vaddr'; do
        # shellcheck disable=SC2086 # the words are meant to split
        assert_same "$(elf-sym $mode -o place <record)" add+0x0
    done

    # Neither a list of mappings nor a vaddr is a run-time address.
    expect 1 elf-sym -p "$pid" -o place < <(elf-base -p "$pid" </dev/null | head -n 1 && elf-plt pie | head -n 1)
    assert_equal "$output" $'??\n??'
}

@test "elf-buildid into --find-debug, --find-executable and elf-plt, with and without -z" {
    name=$'two\nlines and\ttab'
    objcopy --only-keep-debug app app.debug
    install_debug_file app.debug debug
    debug=$(find debug -type f)
    strip app -o "$name"
    elf-buildid "$name" >listed

    assert_same "$(elf-buildid --debug-dir debug --find-debug <listed)" "$debug"
    assert_same "$(elf-buildid -z "$name" | elf-buildid -0 --debug-dir debug --find-debug)" "$debug"
    assert_same "$(elf-plt -o name <listed)" "$(elf-plt -o name app)"
    elf-buildid --find-executable -z <listed | xargs -0 cmp "$name"
    assert_same_files <(printf '%s\t%s\0' "$(build_id_of app)" "$name") <(elf-buildid -z "$name")

    # The listed path now has another build, so only the ID counts.
    cp pie "$name"
    assert_same "$(elf-buildid --debug-dir debug --find-debug <listed)" "$debug"

    mkdir kept
    mv app kept/renamed
    for input in "$(build_id_of app.debug)" app.debug; do
        assert_same "$(elf-buildid --search kept --find-executable "$input")" kept/renamed
        expect 1 elf-buildid --search debug --find-executable "$input"
    done

    build_apk bundle.apk kept/renamed
    expect 1 elf-buildid -v --search bundle.apk --find-executable app.debug
    assert_contains "$stderr" "bundle.apk: has the binary, but not as a file"
}

@test "--find-executable and --find-source fetch from a server" {
    id=$(build_id_of app)
    install -D app "server/buildid/$id/executable"
    install -D <(echo served) "server/buildid/$id/source/src/app.c"
    mv app elsewhere
    export DEBUGINFOD_URLS=file://$PWD/server

    cmp "$(elf-buildid --find-executable "$id")" elsewhere
    expect 1 elf-buildid --find-source "$id" /src/app.c /src/other.c
    assert_equal "$(<"${lines[0]}") ${lines[1]}" "served ??"

    rm -r server
    assert_same "$(elf-buildid --find-source "$id" /src/app.c)" "${lines[0]}"
}

@test "--find-source takes a local file only if the build names it, and it has not changed since" {
    cp "$BATS_FILE_TMPDIR/app.c" .
    touch other.c

    for version in 4 5; do
        touch -d '-1 hour' app.c other.c
        gcc -gdwarf-$version -Wl,--build-id app.c -o built
        assert_same "$(elf-buildid --find-source built "$PWD/app.c")" "$PWD/app.c"
        assert_same "$(elf-buildid --search built --find-source "$(build_id_of built)" <<<"$PWD/app.c")" "$PWD/app.c"

        touch -d '+1 hour' app.c
        expect 1 elf-buildid --find-source built "$PWD/app.c" "$PWD/other.c"
        assert_contains "$stderr" "app.c: has changed since"
        assert_contains "$stderr" "was not built from this path"
    done
}

@test "an inlined C++ function without a linkage name has its scope, but not in the stand-ins" {
    need g++
    g++ -g -O2 -x c++ - -o scoped <<'END'
namespace billing {
namespace { template <class T> struct Worker { T *p; void flush() { *p = 1; } }; }
static inline void step(int *p) { Worker<int> w{p}; w.flush(); }
__attribute__((noinline)) void run(int *p) { step(p); }
}
int main() { int n; billing::run(&n); return n; }
END
    place=$(objdump -dl scoped | grep -A1 -m1 '<stdin>:2' | awk 'END { print "0x" $1 }' | tr -d :)

    assert_equal "$(elf-sym scoped -o function "$place")" \
        $'billing::(anonymous namespace)::Worker<int>::flush\nbilling::step\nbilling::run(int*)'
    assert_equal "$(elf-sym scoped --short-names -o function "$place" | head -n 1)" 'billing::(anonymous namespace)::Worker::flush'

    for stand_in in 'addr2line -fi' llvm-symbolizer; do
        # shellcheck disable=SC2086 # the words are meant to split
        assert_equal "$("$BUILD/compat/"$stand_in -e scoped "$place" | sed -n '1p; 3p' | xargs)" "flush step"
    done
}
