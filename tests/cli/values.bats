#!/usr/bin/env bats
# elf-stack's values and tail calls. tests/real has the other machines, and the comparison with gdb.
# shellcheck disable=SC2154 # bats sets stderr

load helpers
load stack
load values

build_values() { # COMPILER [FLAG...]
    need "$1"
    "$@" -g -w -Wl,--build-id=sha1 "$VALUES/values.c" -o app
}

setup_file() {
    common_setup
    build_values gcc -O2
    g++ -std=c++17 -g "$VALUES/objects.cc" -o objects
}

setup() {
    common_setup
    need_cores
    export ELFBOX_CACHE=$BATS_FILE_TMPDIR/.cache
    cp "$BATS_FILE_TMPDIR"/{app,objects} .
}

teardown() {
    [[ -z ${pid:-} ]] || kill -KILL "$pid" 2>/dev/null || true
}

# One key of each variable with this name, in the first thread.
variable() { # NAME KEY [OPTION...]
    elf-stack --locals --json "${@:3}" | jq -r --arg name "$1" --arg key "$2" \
        '.stack[].frames[] | (.arguments + .locals)[]? | select(.name == $name)[$key]'
}

assert_prints() { # EXPRESSION VALUE [OPTION...]
    expect 0 elf-stack core --print "$1" "${@:3}"
    assert_equal "$(sed -E 's/0x[0-9a-f]{5,}/ADDRESS/g' <<<"$output")" "$1 = $2"
}

assert_refuses() { # EXPRESSION CAUSE [OPTION...]
    expect 1 elf-stack core --print "$1" "${@:3}"
    assert_equal "$output" ""
    assert_contains "$stderr" "$1: $2"
}

@test "C's values are the source's, with and without optimisation" {
    for compiler in 'gcc -O0' 'gcc -O2' 'clang-19 -O0' 'clang-19 -O2'; do
        # shellcheck disable=SC2086
        build_values $compiler
        dump app plain
        assert_values values.c "=$([[ $compiler == *O2 ]] || echo '?')$([[ $compiler == clang* ]] || echo gnu)"
    done
}

@test "and in each form of DWARF" {
    for compiler in 'gcc -gdwarf-2' 'gcc -gdwarf-4 -gsplit-dwarf' 'gcc -gdwarf-4 -fdebug-types-section' \
        'gcc -gdwarf64 -gz -flto' 'clang-19 -gsplit-dwarf' 'clang-19 -gdwarf-4'; do
        # shellcheck disable=SC2086
        build_values $compiler -O2
        dump app plain
        assert_values values.c =
    done
}

@test "and by way of a .dwp, a dwz file, or the build ID alone" {
    need dwz llvm-dwp-19
    clang-19 -O2 -g -w -gsplit-dwarf -c "$VALUES/values.c" "$VALUES/tail.c" -DLIBRARY
    clang-19 tail.o values.o -o app
    llvm-dwp-19 -e app -o app.dwp
    rm ./*.dwo
    dump app plain
    assert_values values.c =

    cp "$BATS_FILE_TMPDIR/app" app
    cp app twin
    dwz -m common.dwz -M "$PWD/common.dwz" app twin
    dump app plain
    assert_values values.c =gnu

    # The cache remembers the program by its ID, at a path where it no longer is.
    mkdir elsewhere
    mv app elsewhere
    assert_values values.c = --search elsewhere
}

@test "values are shown only when asked for, and say their types" {
    dump app plain
    expect 0 elf-stack core --json
    assert_lacks "$output" '"arguments"'

    expect 0 elf-stack core --args --json
    assert_contains "$output" '"arguments":[{"name":"ticket","type":"int","value":"77"}]'
    assert_lacks "$output" '"locals"'

    expect 0 elf-stack core --args
    assert_contains "$(grep -A 2 step_saved <<<"$output")" $'\n\toffset = -40\n\tstate = READING'
    assert_lacks "$output" "limit ="

    assert_equal "$(variable action type core)" 'void (* volatile)(int, double, float)'
    assert_equal "$(variable points type core)" 'struct point [2]'
    assert_equal "$(variable wild type core)" 'const char * volatile'
    assert_equal "$(variable shadow value core | xargs)" '2 1'
    assert_equal "$(variable elsewhere value core)" ''
    assert_equal "$(variable size value core --no-inlines)" ''
}

@test "a signal's frame has the floating-point registers of the fault" {
    dump app handled
    assert_values values.c =
    assert_equal "$(variable ratio value core | head -n 1) $(variable small value core | head -n 1)" '0.5 0.25'
}

@test "a register that the call destroyed, or a slot that is not filled yet, has no value" {
    cat >stale.c <<'END'
volatile int sink, one = 1, *volatile nowhere;
struct link { struct link *next; } second, first = {&second}, *volatile head = &first;
__attribute__((noinline)) void drop(struct link *link) { __asm__ volatile("" : : "r"(link) : "memory"); *nowhere = 1; }
int main(void) { for (struct link *at = head, *next; at; at = next) { next = at->next; drop(at); } }
END
    for compiler in gcc clang-19; do
        $compiler -O2 -g stale.c -o app
        dump app plain
        [[ $(variable at value core) =~ ^(null|0x.*\<first\>)$ ]]
    done

    # The stack overflows on the first store of an argument.
    echo 'void huge(long number) { char room[1 << 24]; huge(number + room[0]); }
          int main(void) { huge(1); }' >huge.c
    gcc -g -fno-stack-clash-protection huge.c -o app
    dump app plain
    assert_equal "$(variable number reason core)" "the function has not stored it yet"

    # This one faults on its first instruction, but its caller has stored its argument.
    echo 'struct big { long a[8]; }; __attribute__((noinline)) long first(long *nowhere, struct big big) { return *nowhere + big.a[1]; }
          long *volatile none; int main(void) { return first(none, (struct big){{1, 2}}) > 0; }' >first.c
    clang-19 -O2 -g first.c -o app
    dump app plain
    assert_prints 'big.a[1]' 2
}

@test "C++, with libstdc++ and with libc++" {
    dump objects plain
    assert_values objects.cc =gnu
    assert_equal "$(variable key type core)" 'const std::string &'

    need clang++-19
    clang++-19 -std=c++17 -g "$VALUES/objects.cc" -o objects
    dump objects plain
    assert_values objects.cc =gnu

    clang++-19 -std=c++17 -g -stdlib=libc++ "$VALUES/objects.cc" -o objects
    dump objects plain
    assert_values objects.cc =
}

@test "Rust" {
    need rustc
    rustc -g "$VALUES/values.rs" -o app
    dump app plain
    assert_values values.rs =

    assert_prints 'numbers[1]' 2
    assert_prints tuple.1 true
    assert_prints GREETING '"hello"'
}

@test "Go" {
    need go
    cat >main.go <<'END'
package main

var Names = []string{"one", "two"}

func fault(number int, nowhere *int) { *nowhere = number }
func relay(count int)                { fault(count+1, nil) }
func main()                          { relay(len(Names)) }
END
    go build -gcflags='-N -l' -o app main.go
    GOTRACEBACK=crash STACK_KB=1024 dump app plain

    assert_prints count 2
    [[ $(variable number value core) =~ ^(3|null)$ ]] # the runtime has used its register since
    assert_prints 'main.Names[1]' '"two"'
}

@test "--print follows pointers, members and indexes" {
    dump app plain
    assert_prints 'points[0].y' -4
    assert_prints ' ( *node.next ) . name[1]' "105 'i'"
    assert_prints 'node.next->next->id' 7
    assert_prints '*node.next' '{next = ADDRESS <ring>, {id = 7, raw = 7}, name = ADDRESS "ring"}'
    assert_prints 'grid[1]' '{4, 5, 6}'
    assert_prints 'many[0x102]' 258
    assert_prints shadow 2
    assert_prints per_thread 12
    assert_prints ticket 77 --frame 4
    assert_prints seed 40 --frame '#0'

    expect 0 elf-stack core --json --print bits.level --print 'grid[0]'
    assert_equal "$output" '{"input":"bits.level","type":"int","value":"-3"}
{"input":"grid[0]","type":"int [3]","value":"{1, 2, 3}"}'

    dump objects plain
    assert_prints owner '"a name too long to fit in place"'
    assert_prints 'words[1]' '"two"'
    assert_prints 'owned->id' 12
    assert_prints '*shared' 21
    assert_prints 'fixed[1]' 2
    assert_prints left.id 12
    assert_prints shop::Job::started 4
}

@test "--print says what is wrong, and goes on" {
    dump app plain
    assert_refuses absent "no variable is called absent"
    assert_refuses ticket "no variable is called ticket" --frame 0
    assert_refuses node.absent "struct node has no member absent"
    assert_refuses 'node.size()' "functions cannot be called"
    assert_refuses 'points[2]' "there is no element 2 among 2"
    assert_refuses '*code' "int is neither a pointer nor an array"
    assert_refuses '*wild' "error: Cannot access memory at address 0x10"
    assert_refuses 'code + 1' 'expected ., -> or [ at "+ 1"'
    assert_refuses '(code' 'expected ) at its end'
    assert_refuses '' 'expected a name at its end'

    expect 1 elf-stack core --json --print absent --print code
    assert_equal "$(jq -c '[.value, .reason]' <<<"$output" | xargs)" '[null,no variable is called absent] [42,null]'

    expect 2 elf-stack core --print code --frame 99
    expect 2 elf-stack core --frame 1
    expect 2 elf-stack core --print code --locals
}

@test "--print finds a library's variables: copied, thread-local, or of a type from another file" {
    echo 'struct hidden { int inner; } secret = {5}, *handle = &secret; int level = 1; static int twin = 1;
          int *twin_one = &twin; __thread int own[2] = {8, 9};' >library.c
    echo 'static int twin = 2; int *twin_two = &twin; extern struct hidden *handle; struct hidden *opaque;
          void open_it(void) { opaque = handle; }' >other.c
    echo 'extern int level; void open_it(void); int main(void) { open_it(); level = 2; return *(volatile int *)0; }' >main.c
    gcc -g -shared -fPIC library.c other.c -o library.so
    gcc main.c "$PWD/library.so" -o app
    dump app plain

    assert_prints level 2
    assert_prints own '{8, 9}'
    assert_prints 'opaque->inner' 5
    assert_refuses twin "$PWD/library.so has several variables called twin"
}

@test "a unit that was first opened for a global variable still has its frames' locals" {
    echo 'int crash(void) { return *(volatile int *)0; }' >crash.c
    echo 'int level = 1; int crash(void); int main(void) { int own = 7; return crash() + own; }' >main.c
    gcc -g crash.c main.c -o app
    dump app plain

    expect 0 elf-stack core --print ::level --print own
    assert_equal "$output" $'::level = 1\nown = 7'
}

@test "--string needs only symbols" {
    strip -g app
    dump app plain

    expect 0 elf-stack core --string motto --string banner
    assert_equal "$output" $'two\nlines\nin here'
    expect 0 elf-stack core --string motto --json
    assert_equal "$(jq -c . <<<"$output")" '{"input":"motto","type":"char *","value":"two\nlines"}'

    expect 1 elf-stack core --print node
    assert_contains "$stderr" 'no debug file for app'

    for refusal in 'no_motto: it is a null pointer' 'grid: it is neither text nor a pointer' \
        'absent: no symbol table has'; do
        expect 1 elf-stack core --string "${refusal%%:*}"
        assert_contains "$stderr" "$refusal"
    done
    assert_refuses motto "$PWD/app has the symbol motto, but no DWARF for it"
}

@test "in a running process, what lies beyond the stack is marked as later" {
    [[ $EUID == 0 || $(cat /proc/sys/kernel/yama/ptrace_scope 2>/dev/null) != [23] ]] ||
        skip "this machine allows no ptrace of other processes"
    gcc -O2 -g "$VALUES/running.c" -o running
    mkfifo out
    ./running >out 3>&- &
    pid=$!
    cat out

    for _ in {1..200}; do
        [[ $(variable on_stack value -p "$pid") != 7 ]] || break
        sleep 0.02
    done

    expect 0 elf-stack -p "$pid" --locals --max-frames 1
    assert_equal "$(sed -nE 's/0x[0-9a-f]+ //; s/^\t//p' <<<"$output")" 'ratio = 0.5
constant = "constant"
heap = "heap" (read later)
on_stack = 7'

    expect 0 elf-stack -p "$pid" --string status --json
    assert_equal "$(jq -c '[.value, .later]' <<<"$output")" '["running",true]'
}

@test "tail calls are shown where the chain is certain, and nowhere else" {
    for compiler in gcc 'gcc -gdwarf-4 -fno-plt' clang-19; do
        # shellcheck disable=SC2086
        build_tail_calls $compiler

        for scene in 'chain:fault spent [second] [first] main' 'library:hidden [relay] [outward] main' \
            'fork:fault spent main' 'indirect:fault main' 'cycle:fault spent main'; do
            dump app "${scene%%:*}"
            assert_equal "$compiler: $(functions_with_tail_calls)" "$compiler: ${scene#*:}"
        done
    done

    dump app ifunc
    assert_equal "$(functions_with_tail_calls)" '[measure] main'
}

@test "a tail call has its jump's line and no address, and lasts in the cache" {
    build_tail_calls gcc
    dump app chain

    expect 0 elf-stack core --json
    assert_same "$(jq -c '[.stack[].tail_calls[]? | [.address, .frames[0].line]]' <<<"$output")" \
        "[[null,$(grep -n 'second jump' "$VALUES/tail.c" | cut -d: -f1)],[null,$(grep -n 'first jump' "$VALUES/tail.c" | cut -d: -f1)]]"

    expect 0 elf-stack core
    assert_contains "$output" $'\n#2\t\tstep_first (tail call)\t'
    assert_equal "$(functions_with_tail_calls --no-cache)" 'fault spent [second] [first] main'
}

@test "an entry value passes through a certain chain, and through no other" {
    build_tail_calls gcc

    for scene in 'chain ticket 73' 'fork ticket null' 'again count null'; do
        read -r name argument right <<<"$scene"
        dump app "$name"
        assert_equal "$name: $(variable "$argument" value core)" "$name: $right"
    done
}

@test "and down a recursion of any depth" {
    echo 'volatile int sink; __attribute__((noipa)) void deep(int kept, int depth) { sink = kept; deep(kept, depth + 1); sink++; }
          int main(void) { deep(7, 0); }' >deep.c
    gcc -O2 -g deep.c -o app
    STACK_KB=64 dump app plain

    assert_equal "$(variable kept value core | uniq)" 7
    variable depth value core | tac | awk '$1 != NR - 1 { exit 1 } END { exit NR < 1000 }'
}

@test "damaged DWARF and damaged memory cost only their own values" {
    need python3
    dump objects plain
    mv core objects.core
    dump app plain

    expect 0 python3 "$BATS_TEST_DIRNAME/mutate.py" "${MUTANTS:-10}" app <<<"elf-stack --locals --core core -e {} --no-cache --debug-dir none"
    expect 0 python3 "$BATS_TEST_DIRNAME/scramble_core.py" "${MUTANTS:-10}" objects.core elf-stack --locals --json
}

@test "an array counts from 1 where its language does" {
    echo 'int primes[4] = {2, 3, 5, 7}; int main(void) { __builtin_trap(); }' |
        gcc -g -dA -S -x c - -o table.s

    # Read as Fortran 95, the bound of 3 leaves three elements.
    sed -E 's/0x[0-9a-f]+(\s.*DW_AT_language)$/0xe\1/' table.s | gcc -x assembler - -o app
    dump app plain
    assert_prints primes '{2, 3, 5}'
}
