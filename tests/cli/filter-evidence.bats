#!/usr/bin/env bats
# elf-sym --filter, where a line does not say all: what the rest of the log shows, and what it rules
# out. Producers that need large packages are in tests/real/logs.bats.

load helpers
load crash
load report

setup_file() {
    common_setup
    build_report app
    mkdir rebuilt
    (cd rebuilt && build_report app -DREBUILT)
    build_crash crash gcc -rdynamic
}

setup() {
    common_setup
    cp -r "$BATS_FILE_TMPDIR"/{app,ship,rebuilt,crash} .
    faulted=$(lines_of load faulty pay visit main)
}

@test "every form gives the right lines, and none with another build or shifted numbers" {
    [[ $(uname -m) == x86_64 ]] || skip "stack.c pads its functions with x86's nop"

    for flags in -pie -no-pie; do
        for seed in 0 1 2; do
            mkdir -p $seed
            gcc -g -rdynamic $flags -DSEED=$seed "$REPORTS/stack.c" -o $seed/app
        done
        "$REPORTS/forms.py" "$PWD/0/app" "$REPORTS/stack.c" "${SEED:-1}" {1,2}/app
    done
}

@test "gdb: in colour, placed by its tables, by the program it started, or by the calls alone" {
    need gdb script
    cat >commands <<'END'
set style enabled on
set pagination off
set debuginfod enabled off
set disable-randomization off
run
bt
info sharedlibrary
info proc mappings
quit
END
    TERM=xterm script -qec "gdb -q -nx -ex 'set confirm off' -x commands --args ship/app fault" /dev/null >log </dev/null
    grep -q '#1 ' log || skip "this machine allows no ptrace"
    grep -q $'\e\\[34[;m]' log

    # The first is the line that says where it stopped.
    assert_same "$(lines_given -e app log)" "$(lines_of load) $faulted"
    assert_same "$(lines_given --search app log)" "$(lines_of load) $faulted"
    assert_same "$(grep -a '^#' log | lines_given -e app)" "$faulted"
    assert_same "$(grep -aE '^#0|r-xp' log | lines_given --search app)" "$(lines_of load)"
    assert_refused rebuilt/app log
}

@test "gdb: a library by info sharedlibrary, and the exact frame below a signal handler" {
    need gdb
    build_crash libcrash.so gcc -shared -fPIC -Dmain=entry
    strip libcrash.so -o ship/libcrash.so
    gcc -x c - -x none "$PWD/ship/libcrash.so" -o host <<<'int entry(int, char **); int main(int n, char **v) { return entry(n, v) + 1; }'

    gdb -q -nx -batch -iex 'set debuginfod enabled off' -ex 'handle SIGSEGV nostop' -ex 'set breakpoint pending on' \
        -ex 'break _exit' -ex run -ex bt -ex 'info sharedlibrary' --args ./host signal >log 2>&1 || true
    grep -q 'signal handler called' log || skip "this machine allows no ptrace"

    assert_contains "$(elf-sym --filter -e libcrash.so log | crash_frames)" "$(marked fault leaf outer exported)"
    assert_contains "$(sed 's/ from /\n   from /' log | elf-sym --filter -e libcrash.so | crash_frames)" "$(marked fault leaf outer)"
    assert_equal "$(elf-sym --filter -e crash log | crash_frames)" ""
}

@test "LLVM's crash handler, with a symbolizer and without" {
    need llvm-symbolizer-19
    build_report llvm -DLLVM "$(gcc -print-file-name=libLLVM.so.19.1)"

    LLVM_SYMBOLIZER_PATH=$BUILD/compat/llvm-symbolizer log_of log ship/llvm fault
    LLVM_DISABLE_SYMBOLIZATION=1 log_of dump ship/llvm fault

    assert_same "$(lines_given -e llvm log)" "$faulted"
    assert_same "$(lines_given -e llvm dump)" "$faulted"
}

@test "Rust: a stripped program's addresses, and a rebuilt one" {
    need rustc
    marked_source=$REPORTS/report.rs
    rustc -g -O "$marked_source" -o app
    rustc -g -O --cfg rebuilt "$marked_source" -o rebuilt/app
    strip app -o ship/app
    RUST_BACKTRACE=full log_of log ship/app
    sed -i /panicked/d log

    assert_same "$(lines_given -e app log)" "$(lines_of pick pay main)"
    assert_refused rebuilt/app log
}

@test "Go: the fault gets its line, and arguments and offsets are no places" {
    need go
    marked_source=$REPORTS/report.go
    go build -o app "$marked_source"
    log_of log ./app

    expect 0 elf-sym --filter -e app log
    assert_contains "$(diff log - <<<"$output" | grep '^>')" "<main.load at $marked_source:$(lines_of load)>]"
    assert_equal "$(diff log - <<<"$output" | grep -c '^>')" 1
    assert_same "$(elf-sym --filter -e app -o line log | uniq | xargs)" "$(lines_of load main)"

    sed -i "s/report.go:$(lines_of main) /report.go:99 /" log
    assert_refused app log
}

@test "a C++ name that another build has elsewhere is refused, however it is spelled" {
    read -r start return < <(objdump -d --no-show-raw-insn --disassemble=_ZN4shop5visitEb app |
        awk '/>:$/ { start = $1 } found { print "0x" start, "0x" $1; exit } /call|\tbl\t/ { found = 1 }' | tr -d :)

    for name in _ZN4shop5visitEb 'shop::visit(bool)' shop::visit; do
        printf '\t%16x %s+%#x (%s)\n' $((0x55d000000000 + return - 1)) "$name" $((return - 1 - start)) /opt/app >log
        assert_same "$(lines_given -e app log)" "$(lines_of visit)"
        assert_refused rebuilt/app log
    done
}

@test "perf script: functions that perf has listed as inlined get their own lines, once" {
    gcc -O2 -g -x c - -o fib <<'END'
volatile int n = 39;
long fib(int n) { return n < 2 ? n : fib(n - 1) + fib(n - 2); }
int main(void) { return fib(n) == 0; }
END
    record_profile data -F 49 --call-graph dwarf,2048 -- ./fib
    HOME=$PWD perf script -i data >log 2>/dev/null

    assert_same "$(elf-sym --filter log | grep -c ' fib.* at .*:2')" "$(grep -c ' fib+.*/fib)' log)"
}

@test "perf script: a first frame stays exact below its inlined functions, with addresses too" {
    place=$(objdump -dl --disassemble=fault crash | grep -A1 "crash.c:$(marked fault | cut -d: -f2)" | awk 'END { print $1 }' | tr -d :)
    printf '\t%16x inner+0x0 (inlined)\n\t%16x fault+%#x (/opt/crash)\n' \
        $((0x55d000000000 + 0x$place)){,} $((0x$place - $(vaddr_of crash fault))) >log

    assert_contains "$(elf-sym --filter -e crash log)" "crash.c:$(marked fault | cut -d: -f2):"
}

@test "a process title stands for the program" {
    for title in "$PWD/crash 127.0.0.1:7000" 'crash: alice shop [local] SELECT' 'crash unixsocket:/run/a.sock' 'saver *:7000'; do
        (exec -a "$title" ./crash) >log
        assert_contains "$(elf-sym --filter -e crash log | crash_frames)" "$(marked leaf outer exported main)"
        [[ $title == saver* ]] ||
            assert_contains "$(elf-sym --filter --search crash log | crash_frames)" "$(marked leaf outer exported main)"
    done
}

@test "a fault is not blamed on the instruction before it when the log's libc is not here" {
    ./crash signal | sed 's,^/[^(]*libc.so.6,/elsewhere/libc.so.6,' >log

    assert_contains "$(elf-sym --filter log | crash_frames)" "$(marked fault leaf outer)"
    assert_same "$({ echo EIP: && sed -n 4p log; } | elf-sym --filter | crash_frames)" "$(marked fault)"
}

@test "a deleted file's path needs evidence, and -e serves no other library" {
    ./crash | sed -nE "s,^./crash\(\+(0x\w+)\) ?\[(0x\w+)\],#1  \2 n/a ($PWD/crash (deleted) + \1),p" >log

    assert_contains "$(elf-sym --filter log | crash_frames)" "$(marked leaf outer)"
    expect 1 elf-sym --filter <(sed '1s/#1/#0/; 1q' log)
    assert_contains "$stderr" "deleted or replaced"

    for other in /opt/libother.so 'frame #3: helper' 'LOG: helper'; do
        ./crash | sed -n "s,^./crash,$other,p" >log
        expect 1 elf-sym --filter -e crash log
        assert_same "$output" "$(<log)"
        assert_contains "$stderr" "crash: not used"
    done
}

@test "where a log's mappings overlap, a frame gets the nearest above, or else below, or its own file's" {
    local start=$((0x555555555000)) program offset vaddr size
    local -A mapping event address

    for program in crash app; do
        read -r offset vaddr size < <(readelf -lW $program | awk '$1 == "LOAD" && / R E / { print $2, $3, $6 }')
        size=$(((vaddr % 4096 + size + 4095) & -4096)) offset=$((offset & -4096))
        mapping[$program]=$(printf '%x-%x r-xp %08x 00:00 0 %s' $start $((start + size)) $offset "$PWD/$program")
        event[$program]=$(printf 'PERF_RECORD_MMAP2 7/7: [%#x(%#x) @ %#x 00:00 0 0]: r-xp %s' $start $size $offset "$PWD/$program")
        address[$program]=$(printf %x $((start + $(vaddr_of $program main) - (vaddr & -4096))))
    done

    expect 0 elf-sym --filter --no-inlines -o path,place <<END
#0  0x0000${address[crash]} in ?? ()
${mapping[crash]}
${mapping[app]}
#0  0x0000${address[app]} in ?? ()
END
    assert_equal "$(xargs <<<"$output")" "$PWD/crash main+0x0 $PWD/app main+0x0"

    expect 0 elf-sym --filter --no-inlines -o path,place <<END
${event[crash]}
${event[app]}
crash 7 1.0: 1 cpu-clock: ${address[crash]} [unknown] ($PWD/crash)
END
    assert_equal "$(xargs <<<"$output")" "$PWD/crash main+0x0"
}

@test "two files of the logged name are told apart by the frames, or are both refused by name" {
    mkdir -p kept/a kept/b
    ./crash | grep -m 1 -F './crash(+' >one
    cp crash kept/b
    cp app kept/a/crash

    assert_contains "$(./crash | elf-sym --filter --search kept | crash_frames)" "$(marked leaf outer exported)"

    # The same code but for its last byte, which no frame is near.
    cp crash kept/a/crash
    objcopy --remove-section .note.gnu.build-id kept/a/crash
    read -r offset size < <(readelf -lW kept/a/crash | awk '$1 == "LOAD" && / R E / { print $2, $5 }')
    printf '\x55' | dd of=kept/a/crash bs=1 seek=$((offset + size - 1)) conv=notrunc status=none

    expect 1 elf-sym --filter --search kept one
    assert_same "$output" "$(<one)"
    assert_contains "$stderr" kept/a/crash
    assert_contains "$stderr" kept/b/crash
}

@test "a file that changed after the log was written is not used in silence" {
    ./crash | grep -F ./crash >log
    touch -d '+1 hour' log
    expect 0 elf-sym --filter log
    assert_equal "$stderr" ""

    touch -d '-1 hour' log
    expect 0 elf-sym --filter log
    assert_contains "$stderr" "crash: has changed since"

    expect 0 elf-sym --filter -e crash log
    assert_equal "$stderr" ""
}

@test "a run-time address of a PIE is not read as a vaddr" {
    for line in '==7==    by 0x%X: ??? (in /opt/crash)' '#1  0x%016x in ?? ()' '    @           0x%x  (unknown)'; do
        # shellcheck disable=SC2059 # each is a format
        printf "$line\n" "$(vaddr_of crash exported 9)" >log
        expect 1 elf-sym --filter -e crash log
        assert_same "$output" "$(<log)"
    done

    printf '%#x\n' $((0x55d0c0a00000 + $(vaddr_of crash exported 9))) >log
    assert_same "$(elf-sym --filter -e crash log)" "$(<log)"
}

@test "a number in a report's prose gets no line if it may be a return address" {
    build_crash fixed gcc -no-pie
    ./fixed | grep -F ./fixed >log
    prose="at pc $(sed -n '2s/.*\[\(.*\)\]/\1/p' log) here"

    assert_contains "$(elf-sym --filter -e fixed <<<"$prose")" crash.c
    assert_same "$({ echo "$prose" && cat log; } | elf-sym --filter -e fixed | head -n 1)" "$prose"
}

@test "a stack in JSON stays valid JSON, whatever the names hold" {
    g++ -g -x c++ - -o quoted <<'END'
#include <execinfo.h>
unsigned long long operator""_km(unsigned long long x) { void *b[2]; backtrace_symbols_fd(b, backtrace(b, 2), 1); return x; }
int main() { return 0_km; }
END
    ./quoted >log
    assert_contains "$(elf-sym --filter log)" '"" _km'

    assert_same "$(jq -Rc '{log: .}' log | elf-sym --filter | jq -r .log)" "$(elf-sym --filter log)"
    assert_same "$(jq -Rsc '{log: .}' log | jq -Rc '{outer: .}' | elf-sym --filter | jq -r .outer | jq -r .log)" "$(elf-sym --filter log)"
}

@test "one frame that does not fit refuses the others in its file, and is told once" {
    ./crash | grep -F ./crash >log
    sed -i '$s/+0x[0-9a-f]*)/+0x3)/' log

    expect 1 elf-sym --filter log
    assert_same "$output" "$(<log)"
    assert_equal "$(grep -c 'another build' <<<"$stderr")" 1
}

@test "--json gives an object for each frame" {
    { echo text && ./crash | grep exported && echo '/opt/libgone.so(+0x1139)[0x7f0000001139]'; } >log

    expect 1 elf-sym --filter --json log
    assert_equal "$(jq -c '[.log_line, .form, .symbol, .frames[0].line, .error != null]' <<<"$output")" \
        "[2,\"glibc\",\"exported\",$(marked exported | cut -d: -f2),false]"$'\n''[3,"glibc",null,null,true]'
    assert_same "$(jq -r .input <<<"$output")" "$(tail -n 2 log)"
    assert_same "$(jq -r '.build_id, .vaddr' <<<"${lines[0]}" | xargs)" "$(build_id_of crash) $(vaddr_of crash exported 9)"
}

@test "--perf-map names generated code" {
    printf '7f0000001000 40 old\n7f0000001000 20 js::first\n7f0000001020 20 js::second' >jit.map

    expect 0 elf-sym --filter --perf-map jit.map <<<$'\t    7f0000001020 [unknown] (/tmp/perf-7.map)\n0x7f0000001020;0x7f0000001020 3'
    assert_contains "${lines[0]}" " js::second (/tmp/perf-7.map)"
    assert_equal "${lines[1]}" "js::first;js::second 3"

    expect 2 elf-sym --filter --perf-map crash /dev/null
}
