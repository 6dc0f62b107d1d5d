#!/usr/bin/env bats
# elf-prof, on what perf records here.
# shellcheck disable=SC2154 # bats sets stderr

load helpers
load profile

setup_file() {
    common_setup
    command -v perf >/dev/null && HOME=$PWD perf record -q -N -e cpu-clock -o trial.data true || return 0

    build_profiled
    record perf.data --call-graph dwarf
}

setup() {
    common_setup
    need_profiling

    # The recording names the files where they were.
    export ELFBOX_CACHE=$BATS_FILE_TMPDIR/.cache HOME=$PWD
    cp -p "$BATS_FILE_TMPDIR"/{profiled,again,*.so,perf*} .
}

need_kernel_samples() {
    perf script -G -F ip -i perf.data | grep -q '^ *ffff' || skip "this machine allows no profiling of the kernel"
    grep -qv '^0* ' /proc/kallsyms || skip "this machine hides the kernel's symbols"
}

@test "copied stacks give the source's calls, through threads, dlopen, JIT code, fork and exec" {
    assert_recording perf.data
    assert_contains "$stderr" "samples of cpu-clock"
    assert_equal "$(grep ';leaf ' <<<"$output" | grep -F '[truncated]')" ""
}

@test "copied stacks lead through a signal handler and a realigned frame" {
    gcc -O2 -fno-ipa-cp "$TESTBINS/profiled/detours.c" -o detours
    perf record -q -N -e cpu-clock:u -F 2500 --call-graph dwarf,32768 -m 8M -o detours.data ./detours

    elf-prof --symbols-only detours.data | grep ';step_leaf ' >folded
    assert_equal "$(grep -oE '\[(truncated|gap)|;main\>|step_\w+' folded | xargs)" \
        ';main step_outer step_realigned step_raise step_handler step_spin step_leaf'
    (($(count_samples <folded) > 20))
}

@test "frame pointers give them too" {
    build_profiled -fno-omit-frame-pointer
    record fp.data -g
    assert_recording fp.data
}

@test "each way to record gives the same stacks" {
    for way in -z --threads '--threads -z' --buildid-mmap '-z --buildid-mmap' '-e task-clock --sample-identifier'; do
        rm -rf way.data
        # shellcheck disable=SC2086 # several options
        record way.data --call-graph dwarf,2048 $way

        if [[ $way == -e* ]]; then
            expect 0 elf-prof --search . way.data --event task-clock
            assert_leaf_stacks <<<"$output"
            assert_same "$(count_samples <<<"$output")" "$(perf script -G -F event -i way.data | grep -c task-clock)"
            assert_equal "$(elf-prof --json way.data | jq -r .event | uniq | cut -d: -f1)" cpu-clock
        else
            assert_recording way.data
        fi
    done
}

@test "a pipe is read as it comes, when it was saved, and when a file is sent through one" {
    record - --call-graph dwarf,2048 | tee saved.data | elf-prof --search . - >live.folded
    assert_recording saved.data
    assert_same "$(count_samples <live.folded)" "$(count_samples <<<"$output")"

    elf-prof perf.data >plain.folded
    assert_same_files plain.folded <(gzip -1 <perf.data | elf-prof --search . -)
}

@test "a process that perf attached to, and the whole machine" {
    mkfifo go control acknowledged
    for way in pid all; do
        ./profiled 12 wait <>go 3>&- &
        program=$!
        target=(-p "$program")
        [[ $way == pid ]] || target=(-a)
        perf record -q -N -o trial.data -e cpu-clock "${target[@]}" true || {
            echo >go
            skip "this machine allows no such profiling"
        }

        perf record -q -N -e cpu-clock -F 2500 -m 8M --call-graph dwarf,2048 -o $way.data "${target[@]}" \
            --delay=-1 --control fifo:control,acknowledged 3>&- &
        echo enable >control
        read -r <acknowledged
        echo >go
        wait $program
        kill -INT $! 2>/dev/null || true
        wait $! || true

        # Other programs on the machine may be gone by now.
        children=$(perf script -G -F comm,pid -i $way.data --show-task-events |
            sed -nE "s/.*FORK\(([0-9]+):[0-9]+\):\($program:.*/\1/p" | paste -sd,)
        expect 0 elf-prof --search . --pid "$program,$children" $way.data
        assert_leaf_stacks <<<"$output"
    done
}

@test "without call chains each sample is one frame" {
    record flat.data
    expect 0 elf-prof flat.data
    assert_contains "$output" $'\nworker;leaf '
    assert_contains "$stderr" "record with --call-graph"
    assert_equal "$(elf-prof --json flat.data | jq '.complete, (.stack | length)' | sort -u | xargs)" "1 false"
}

@test "a stack that the copy cuts short says so, and is no failure" {
    record short.data --call-graph dwarf,64
    expect 0 elf-prof short.data
    assert_contains "$output" $'\nworker;[truncated];leaf '
    assert_equal "$(grep ';leaf ' <<<"$output" | grep -vF '[truncated]')" ""
}

@test "kernel frames are perf's own, and follow the user's" {
    need_kernel_samples
    expect 0 elf-prof --annotate perf.data
    grep -qE '^profiled;.*;main;in_kernel;.*read(_\[i\])?;(\w*syscall_cancel[^;]*;)*(\w+_\[k\];)+vfs_read_\[k\]' <<<"$output"

    perf script -F ip,sym --no-inline -i perf.data | awk '$1 ~ /^ffff/ && length($1) == 16 { print "0x" $1, $2 }' |
        sort -u >theirs
    elf-prof --json perf.data | jq -r '.stack[] | select(.method == "recorded") | "\(.address) \(.symbol)"' | sort -u >ours
    (($(comm -12 theirs ours | wc -l) * 10 >= $(wc -l <theirs) * 9))
}

@test "prune keeps the cached functions of the kernel, unless they are damaged" {
    need_kernel_samples
    [[ $(perf buildid-list -k) ]] || skip "this kernel has no build ID"
    export ELFBOX_CACHE=$PWD/own
    elf-prof --symbols-only perf.data >/dev/null
    entry=$(echo own/*.kernel)

    expect 0 elf-cache prune
    [[ -f $entry ]]

    echo >>"$entry"
    expect 0 elf-cache prune
    [[ ! -e $entry ]]
}

@test "--annotate, --lines, --no-inlines and --periods" {
    line=$(grep -n @inlined "$TESTBINS/profiled/profiled.c" | cut -d: -f1)

    expect 0 elf-prof --search . --annotate --lines
    grep -qE ";outer:[0-9]+;inlined:${line}_\[i\];leaf:[0-9]+ [0-9]+$" <<<"$output"
    [[ $(uname -m) != x86_64 ]] || assert_contains "$output" ";generated_[j];"

    expect 0 elf-prof --no-inlines
    assert_contains "$output" ";main;outer;leaf "

    assert_same "$(elf-prof --periods | count_samples)" "$(perf script -G -F period | awk '{ n += $1 } END { print n }')"
}

@test "JSON has perf's samples in time order, and each option chooses among them" {
    elf-prof --json >samples
    assert_same_files <(perf script -G --ns -F pid,tid,time | awk -F'[ /.:]+' '{ print $(NF - 4), $(NF - 3), $(NF - 2) $(NF - 1) }' | sort) \
        <(jq -r '"\(.pid) \(.thread) \(.time)"' samples | sort)
    jq .time samples | sort -nc

    read -r pid thread < <(jq -r 'select(.name == "worker") | "\(.pid) \(.thread)"' samples | head -n 1)
    assert_same "$(elf-prof --thread "$thread" | count_samples)" "$(grep -c "\"thread\":$thread," samples)"
    assert_same "$(elf-prof --pid "$pid" | count_samples)" "$(grep -c "\"pid\":$pid," samples)"

    mapfile -t seconds < <(perf script -G --ns -F time | tr -d ' :')
    assert_equal "$(elf-prof --time "${seconds[10]},${seconds[29]}" | count_samples)" 20
    assert_equal "$(elf-prof --time ",${seconds[4]}" | count_samples)" 5

    expect 2 elf-prof --event nonesuch
    assert_contains "$stderr" "only cpu-clock"
    expect 2 elf-prof --time 5,4
}

@test "a rebuilt library is refused by name, and the right one is found by its ID" {
    record ids.data --call-graph dwarf,2048 --buildid-all
    record - --call-graph dwarf,2048 >none.data
    mkdir kept
    cp first.so kept/
    gcc -O1 -g -shared -fPIC -DINSIDE=rebuilt "$TESTBINS/profiled/library.c" -o new.so
    mv new.so first.so

    for recording in ids.data none.data; do
        expect 1 elf-prof --no-cache $recording
        assert_contains "$stderr" "$PWD/first.so"
        assert_contains "$output" "profiled;[truncated];[first.so];outer;inlined;leaf "
        assert_lacks "$output" rebuilt

        expect 0 elf-prof --no-cache --search kept $recording
        assert_contains "$output" ";main;in_library;entry;in_first;outer;"
    done
}

@test "perf's own copies serve when the files are gone" {
    perf record -q -e cpu-clock:u -F 2500 --call-graph dwarf,2048 --buildid-all -o kept.data ./profiled 12
    rm profiled again ./*.so
    assert_recording kept.data --no-cache

    HOME=/nonexistent expect 0 elf-prof --no-cache kept.data
    assert_contains "$output" "worker;[truncated];[profiled] "
    assert_contains "$stderr" "$PWD/profiled"
}

@test "a cut, killed or damaged recording gives what came before, and status 1" {
    # Each processor's records are written together, so on two the mappings may all follow the cut.
    need taskset
    taskset -pc "$(awk '$1 == "Cpus_allowed_list:" { print $2 + 0 }' /proc/self/status)" $BASHPID
    record perf.data --call-graph dwarf

    elf-prof --json | jq .time >all
    size=$(stat -c %s perf.data)

    head -c $((size / 2)) perf.data >cut.data
    cp cut.data killed.data
    dd if=/dev/zero of=killed.data bs=1 seek=48 count=8 conv=notrunc status=none
    cp perf.data zeroed.data
    dd if=/dev/zero of=zeroed.data bs=1K seek=$((size / 2048)) count=64 conv=notrunc status=none

    for recording in cut killed zeroed; do
        expect 1 elf-prof --json $recording.data
        assert_contains "$stderr" "elf-prof: $recording.data: "
        assert_equal "$(jq .time <<<"$output" | grep -vxFf all)" ""
        ((${#lines[@]} > $(wc -l <all) / 3))
        assert_contains "$output" '"function":"leaf"'
    done
}

@test "what is no recording is refused, and no recording is overwritten" {
    : >empty
    for file in empty profiled missing; do
        expect 2 elf-prof $file
        assert_contains "$stderr" "$file: "
    done

    expect 2 elf-prof --svg perf.data
    cmp perf.data "$BATS_FILE_TMPDIR/perf.data"
    expect 2 elf-prof --svg no/such/folder.svg
}

@test "pprof opens the profile with no binaries at hand" {
    need go
    elf-prof --search . --pprof cpu.pb.gz
    elf-prof --search . >folded
    pprof() { PPROF_BINARY_PATH=/nonexistent go tool pprof -symbolize=none "$@" cpu.pb.gz; }

    expect 0 pprof -top
    assert_contains "$output" "Total samples = $(count_samples <folded) "
    assert_contains "$output" "inlined (inline)"
    assert_same "$(awk '$6 == "leaf" { print $1 }' <<<"$output")" "$(grep ';leaf [0-9]' folded | count_samples)"

    expect 0 pprof -raw
    assert_contains "$output" "/nanoseconds"
    assert_contains "$output" "/first.so $(build_id_of first.so)" || assert_contains "$output" "/profiled $(build_id_of profiled)"
    assert_contains "$output" "profiled.c:$(grep -n @inlined "$TESTBINS/profiled/profiled.c" | cut -d: -f1)"
}

@test "a terminal gets the hottest functions, and how to get the graph" {
    need script
    expect 0 script -qec elf-prof /dev/null
    assert_contains "$output" "elf-prof --html"

    share=$(elf-prof | awk '{ all += $NF } !/^again/ && /;leaf [0-9]+$/ { leaf += $NF } END { printf "%.2f%%", 100 * leaf / all }')
    assert_equal "$(awk '/Self/ { getline; print $1, $NF }' <<<"${output//$'\r'/}")" "$share leaf"
}

@test "the table of a whole machine shows the command, and that of one program does not" {
    expect 0 elf-prof --top
    assert_equal "$(xargs <<<"${lines[0]}")" "Self Total Module Function"

    record all.data -a 2>/dev/null || skip "this machine allows no profiling of all its processes"
    run elf-prof --top -n all all.data
    assert_equal "$(xargs <<<"${lines[0]}")" "Self Total Command Module Function"
    grep -E ' worker +profiled +leaf$' <<<"$output"
}
