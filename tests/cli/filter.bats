#!/usr/bin/env bats
# elf-sym --filter. The logs come from their real producers, where those can run here.

load helpers
load crash

setup_file() {
    common_setup
    build_crash app gcc -rdynamic
    build_crash fixed gcc -no-pie
    build_crash asan clang-19 -fsanitize=address
    build_crash other gcc -rdynamic -falign-functions=4096
}

setup() {
    common_setup
    cp "$BATS_FILE_TMPDIR"/{app,fixed} .
    asan=$BATS_FILE_TMPDIR/asan
    other=$BATS_FILE_TMPDIR/other
    callers=$(marked leaf outer exported main)

    mkdir root empty
}

teardown() {
    stop_waiting
}

frames_of() { # ARGUMENT...
    elf-sym --filter "$@" 2>messages | crash_frames
}

# The vaddr that the call of action() returns to, and that of the store that faults.
return_vaddr() { # PROGRAM
    objdump -d --no-show-raw-insn --disassemble=outer "$1" | awk 'found { print "0x" $1; exit } /call|blr/ { found = 1 }' | tr -d :
}

fault_vaddr() { # PROGRAM
    objdump -dl --disassemble=fault "$1" | grep -A1 "crash.c:$(marked fault | cut -d: -f2)" | awk 'END { print "0x" $1 }' | tr -d :
}

@test "glibc: both functions, with and without PIE" {
    for program in app fixed; do
        assert_equal "$(./$program | frames_of)" "$(marked print_trace) $callers"
        assert_equal "$(./$program strings | frames_of)" "$(marked print_strings) $callers"
    done
}

@test "glibc: the frame that a signal came to is exact, even where libc has no symbols" {
    ./app signal >log
    assert_contains "$(frames_of log)" "$(marked fault) $callers"

    libc=$(grep -o '^/.*libc\.so\.6' log | head -n 1)
    install -D "$libc" "root$libc"
    assert_contains "$(frames_of --root root -e app log)" "$(marked fault) $callers"
}

@test "glibc: inside other text, in a path with spaces, and with no address" {
    frame=$(./app | grep exported)
    line=$(marked exported | cut -d: -f2)

    assert_equal "$(elf-sym --filter <<<"{\"bt\":[\"$frame\"]}" | jq -r '.bt[0]')" "$frame in exported at $CRASH:$line:5"
    assert_same "$(frames_of <<<"${frame%%[*}")" "$(marked exported)"
    assert_same "$(frames_of <<<$'\e[1;31m'"$frame"$'\e[0m')" "$(marked exported)"

    mkdir 'my things'
    mv app 'my things'
    assert_contains "$('./my things/app' | frames_of)" "$callers"
}

@test "a program that is elsewhere is given by -e or --search" {
    ./app | grep '^./app' | grep -v _start >log
    mkdir -p builds/1
    objcopy --only-keep-debug app app.debug
    mv app builds/1

    expect 1 elf-sym --filter log
    assert_same "$output" "$(cat log)"
    assert_contains "$stderr" "./app: No such file"

    assert_contains "$(frames_of -e app.debug log)" "$callers"
    assert_contains "$(frames_of --search builds log)" "$callers"
}

@test "a symbol that another build has elsewhere is refused" {
    ./app | grep exported >log
    cp "$other" app

    expect 1 elf-sym --filter log
    assert_same "$output" "$(cat log)"
    assert_contains "$stderr" "another build"
}

@test "sanitizers: plain frames and markup" {
    with_asan_options symbolize=0 "$asan" overflow 2>plain || true
    with_asan_options enable_symbolizer_markup=1 "$asan" overflow 2>markup || true

    # The last is the summary's.
    assert_same "$(frames_of plain)" "$(marked overflow) $callers $(marked overflow)"
    assert_same "$(frames_of markup)" "$(marked overflow) $callers $(marked overflow)"
    assert_contains "$("$BUILD/compat/llvm-symbolizer" --filter-markup <markup 2>messages |
        sed -nE 's/.* (\w+) [^ ]*crash\.c:([0-9]+).*/\1:\2/p' | xargs)" "$callers"
}

@test "a build ID must match, and finds the file when the path does not" {
    frame="    #1 0x55d0c0a011b3  ($PWD/app+$(printf 0x%x $(($(return_vaddr app) - 1)))) (BuildId: $(build_id_of app))"
    install_debug_file app debug
    cp "$other" app
    install -D app "root$PWD/app"

    expect 1 elf-sym --filter --root root -e app <<<"$frame"
    assert_contains "$stderr" "has build ID $(build_id_of app)"
    assert_same "$output" "$frame"
    assert_same "$(frames_of --root root --debug-dir debug <<<"$frame")" "$(marked leaf outer)"
}

@test "markup: each element, and reset" {
    start=$((0x7f0000000000))
    printf '{{{module:7:app:elf:%s}}}\n{{{mmap:%#x:0x10000:load:7:rwx:0x0}}}\n' "$(build_id_of app)" $start >context
    printf '<{{{pc:%#x:ra}}}> <{{{data:%#x}}}> <{{{symbol:_Z1fv}}}> {{{other:1}}}\n{{{reset}}}\n{{{data:%#x}}}\n' \
        $((start + $(return_vaddr app))) $((start + $(vaddr_of app table 4))){,} >log

    expect 1 elf-sym --filter --no-inlines -e app <(cat context log)
    assert_equal "$output" "$(cat context)
<outer at $CRASH:$(marked outer | cut -d: -f2):5> <table+0x4> <f()> {{{other:1}}}
$(tail -n 2 log)"
}

@test "perf script: call chains hold offsets, and a stripped program gets its names" {
    install_debug_file fixed debug
    strip fixed
    record_profile chains.data -F 300 --call-graph dwarf,512 -- ./fixed spin
    HOME=$PWD perf script -i chains.data --no-inline >log
    elf-sym --filter --debug-dir debug log >filtered || true

    chain=$(sed -nE 's/^\t +[0-9a-f]+ (\w+)[^ ]* \([^ ]*\) at .*crash\.c:([0-9]+).*/\1:\2/p' filtered | xargs)
    assert_same "$(sed 's/$/  /' log | elf-sym --filter --debug-dir debug | sed 's/ *$//')" "$(sed 's/ *$//' filtered)"
    assert_contains "$chain" "$(marked spin) $callers"
    assert_lacks "$(grep -F "$PWD/fixed" filtered)" '[unknown]'
}

@test "perf script: frame pointers give return addresses, and a sample gives an address" {
    record_profile chains.data -F 300 -g -- ./app spin
    HOME=$PWD perf script -i chains.data | elf-sym --filter >chains || true
    HOME=$PWD perf script -i chains.data -G | elf-sym --filter >samples || true

    assert_contains "$(cat chains)" "exported+0x9 ($PWD/app) at $CRASH:$(marked exported | cut -d: -f2)"
    assert_contains "$(cat samples)" "($PWD/app) at $CRASH:$(marked spin | cut -d: -f2)"
}

@test "eu-stack: by build ID, by its table of modules, and by the process" {
    need eu-stack
    start_waiting ./app
    eu-stack -p "$waiting" >plain || skip "this machine allows no ptrace"
    eu-stack -b -m -p "$waiting" >by-id
    eu-stack -l -q -p "$waiting" >by-table

    assert_contains "$(frames_of -p "$waiting" plain)" "$callers"
    assert_contains "$(frames_of by-id)" "$callers"
    assert_contains "$(frames_of by-table)" "$callers"
    assert_same "$(elf-sym --filter plain)" "$(cat plain)"

    stop_waiting
    start_waiting ./fixed
    eu-stack -m -a -p "$waiting" >by-path
    eu-stack -m -b -p "$waiting" >by-id
    assert_contains "$(frames_of by-path)" "$callers"

    rm fixed
    gcc -O2 -g -no-pie "$CRASH" -o fixed
    assert_equal "$(ELFBOX_CACHE=empty frames_of --root empty -e fixed by-id)" ""
    assert_contains "$(<messages)" "build ID"
}

@test "systemd-coredump: offsets count from the first page, and all but frame 0 are return addresses" {
    for program in app fixed; do
        first=$(readelf -lW $program | awk '$1 == "LOAD" { print $3; exit }')
        printf '#%d  0x%016x n/a (%s + %#x)\n' \
            0 "$(fault_vaddr $program)" $program $(($(fault_vaddr $program) - first)) \
            1 "$(return_vaddr $program)" $program $(($(return_vaddr $program) - first)) >frames

        assert_same "$(frames_of frames)" "$(marked fault leaf outer)"
        assert_contains "$(cat messages)" "by its name alone"

        echo "Module $program with build-id $(build_id_of $program)" | cat - frames >log
        mv $program root
        assert_same "$(frames_of --search root log)" "$(marked fault leaf outer)"
        assert_equal "$(sed 's/build-id /&00/' log | frames_of --root empty --search root)" ""
        assert_contains "$(<messages)" "00$(build_id_of root/$program)"
        assert_same "$(echo "    Executable: $PWD/root/$program" | cat - frames | frames_of)" "$(marked fault leaf outer)"
    done
}

@test "Android: a pc is a vaddr that is already adjusted, in a file or in an archive" {
    pc=$(printf %016x $(($(return_vaddr app) - 1)))
    install -D app root/system/lib64/libapp.so
    { head -c 8192 /dev/zero && cat app; } >root/base.apk

    for place in "/system/lib64/libapp.so (outer(int)+12) (BuildId: $(build_id_of app))" \
        "/system/lib64/libapp.so" "/base.apk!libapp.so (offset 0x2000)"; do
        assert_same "$(frames_of --root root <<<"F DEBUG   :       #01 pc $pc  $place")" "$(marked leaf outer)"
    done
}

@test "the kernel: both spellings of a segfault, and a trap" {
    for program in app fixed; do
        read -r offset vaddr size < <(readelf -lW $program | awk '$1 == "LOAD" && / R E / { print $2, $3, $6 }')
        inside=$(($(fault_vaddr $program) - vaddr))
        start=$((vaddr < 0x400000 ? 0x55b85cac3000 : vaddr))
        mapping=$(printf '%x+%x' $start $(((size + 4095) & -4096)))
        ip=$(printf %016x $((start + inside)))

        cat >log <<END
[  713.406831] ${program}[15125]: segfault at 8 ip $ip sp 00007ffe68fef928 error 6 in ${program}[$mapping]
[  713.406831] ${program}[15125]: segfault at 8 ip $ip sp 00007ffe68fef928 error 6 in ${program}[$(printf %x $((offset + inside))),$mapping] likely on CPU 1 (core 1, socket 0)
traps: ${program}[15125] general protection fault ip:$ip sp:7ffe68fef928 error:0 in ${program}[$mapping]
END
        assert_same "$(frames_of -e $program log)" "$(marked fault fault fault)"
    done

    cp "$other" fixed
    expect 1 elf-sym --filter log
    assert_contains "$stderr" "another build"
}

@test "bare addresses: folded stacks, lists and prose" {
    start_waiting ./app
    cp "/proc/$waiting/maps" maps
    inner=${returns[0]} caller=${returns[1]}
    before=$(printf %#x $((inner - 1)))

    assert_equal "$(elf-sym --filter -p "$waiting" <<<"app;$caller;$inner;0x10;puts 25")" "app;exported;outer;leaf;0x10;puts 25"
    assert_equal "$(elf-sym --filter --maps maps <<<"$caller;$before 1")" "exported;outer;leaf 1"
    assert_equal "$(printf '@[\n    0x10\n    %s\n    %s\n]: 2\n' "$inner" "$caller" | elf-sym --filter --maps maps)" \
        $'@[\n    0x10\n    leaf\n    outer\n    exported\n]: 2'

    table=$(vaddr_of fixed table 4)
    assert_equal "$(elf-sym --filter -e fixed <<<"at $table, not x+$table")" "at $table <table+0x4>, not x+$table"
    assert_equal "$(elf-sym --filter <<<"at $table")" "at $table"
}

@test "all else passes unchanged: binary data, a huge line, and text that looks like a frame" {
    { echo && cat "$other" && head -c 1500000 /dev/zero | tr '\0' '(' && printf '\nbuf[0x10] f(x+0x1) #1 0x2\r\nend'; } >log

    elf-sym --filter log | cmp - log
}

@test "a log saved on Windows gives the same frames, and keeps its line ends" {
    ./app | grep -F ./app >log
    elf-sym --filter log >expected

    sed 's/$/\r/' log | elf-sym --filter | cmp - <(sed 's/$/\r/' expected)
    assert_same "$(iconv -t UTF-16 log | frames_of)" "$(crash_frames <expected)"
}

@test "each line is answered before the next is waited for" {
    coproc filter { elf-sym --filter -e fixed; }
    pid=$!

    echo "#0  $(fault_vaddr fixed)" >&"${filter[1]}"
    read -rt 20 answer <&"${filter[0]}"
    eval "exec ${filter[1]}>&-"
    wait "$pid"
    assert_same "$(crash_frames <<<"$answer")" "$(marked fault)"
}

@test "a log that cannot be read costs only itself" {
    echo text >log

    expect 1 elf-sym --filter absent log
    assert_equal "$output" text
    assert_contains "$stderr" "absent: No such file"
}
