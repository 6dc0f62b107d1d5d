#!/usr/bin/env bats
# elf-sym --filter on the real output of crash handlers, checkers and runtimes.

load ../cli/helpers
load ../cli/report

setup() {
    common_setup
    faulted=$(lines_of load faulty pay visit main)
    printed=$(lines_of add pay visit main)
}

# Builds app, and another build of it in rebuilt/.
build_both() { # FLAG...
    mkdir -p rebuilt
    (cd rebuilt && build_report app -DREBUILT "$@")
    build_report app "$@"
}

assert_lines() { # LOG LINES
    assert_same "$(lines_given -e app "$1")" "$2"
    assert_refused rebuilt/app "$1"
}

@test "glog: a fault and a failed check, with and without symbols and PIE" {
    for flags in -pie -no-pie; do
        build_both -DGLOG $flags -lglog

        for program in ./app ship/app; do
            log_of fault $program fault
            log_of check $program
            assert_lines fault "$faulted"
            assert_lines check "$printed"
        done
    done
}

@test "Abseil: the PC is exact" {
    read -ra libraries < <(pkg-config --libs absl_failure_signal_handler)
    build_both -DABSEIL "${libraries[@]}"

    for program in ./app ship/app; do
        log_of log $program fault
        assert_same "$(lines_given -e app log | cut -d' ' -f1)" "$(lines_of load)"
    done
}

@test "Boost.Stacktrace" {
    for flags in -pie -no-pie; do
        build_both -DBOOST $flags -ldl
        log_of log ship/app
        assert_lines log "$printed"
    done
}

@test "PyTorch, with and without exported names" {
    for flags in -pie -no-pie -rdynamic; do
        build_both -DTORCH $flags -l:libc10.so.1.13
        log_of log ship/app
        assert_lines log "$printed"
    done
}

@test "Valgrind: a program that it loads low" {
    need valgrind

    for flags in -pie -no-pie; do
        build_both $flags -Wl,-z,separate-code
        log_of log valgrind -q --vex-guest-chase=no ship/app fault
        sed -i '/Process terminating/,$d' log

        # Valgrind's own walk may miss the caller of a function that has no frame.
        assert_contains "$(lines_given -e app log)" "$(lines_of pay visit main)"
        assert_same "$(lines_given -e app log | cut -d' ' -f1)" "$(lines_of load)"
        assert_refused rebuilt/app log
    done
}

@test "jemalloc: a heap profile is placed by the mappings at its end" {
    build_both
    MALLOC_CONF=prof:true,prof_final:true,lg_prof_sample:0,prof_prefix:heap LD_PRELOAD=libjemalloc.so.2 ship/app

    assert_lines heap.*.heap "$printed"
    assert_same "$(lines_given --search app heap.*.heap)" "$printed"
}

@test "the JVM's hs_err" {
    need java javac
    marked_source=$REPORTS/native.c
    mkdir rebuilt
    gcc -g -O1 -fno-toplevel-reorder -shared -fPIC "$marked_source" -o libnative.so
    gcc -g -O1 -fno-toplevel-reorder -shared -fPIC -DREBUILT "$marked_source" -o rebuilt/libnative.so
    echo 'class App { static native void go(); public static void main(String[] a) { System.load(a[0]); go(); } }' >App.java
    javac App.java
    log_of out java -XX:-CreateCoredumpOnCrash -XX:-UsePerfData -XX:ErrorFile=log App "$PWD/libnative.so"

    # The heading repeats the first frame. The walk may skip the caller of a function with no frame.
    assert_contains "$(lines_given log)" "$(lines_of load load)"
    assert_lacks "$(<messages)" "name alone"
    assert_refused rebuilt/libnative.so log
}

@test "Redis: its title, and its EIP" {
    need redis-server redis-cli
    timeout 20 redis-server --port 0 --unixsocket "$PWD/socket" --enable-debug-command yes --save '' >log 3>&- &
    until [[ -S socket ]]; do sleep 0.1; done
    redis-cli -s socket debug segfault || true
    wait || true

    run elf-sym --filter --json -e "$(command -v redis-server)" log
    assert_contains "$(grep '^{' <<<"$output" | jq -r 'select(.path | test("redis")) | .symbol' | xargs)" \
        "debugCommand debugCommand call processCommand"
}

@test "PostgreSQL: its title, in the backtrace of an error" {
    programs=${POSTGRESQL:-/usr/lib/postgresql/15}/bin
    need "$programs/postgres" setpriv
    ((EUID == 0)) || skip "it takes root to become another user"

    folder=$(mktemp -d /tmp/postgres.XXXXXX)
    chown 65534 "$folder"
    as_nobody=(env -C "$folder" setpriv --reuid 65534 --regid 65534 --clear-groups)
    "${as_nobody[@]}" "$programs/initdb" -N -U tester --no-locale data
    timeout 20 "${as_nobody[@]}" "$programs/postgres" -D data -h '' -k "$folder" -c backtrace_functions=int4div 2>log 3>&- &
    until grep -q 'ready to accept' log; do kill -0 $! && sleep 0.1; done
    "$programs/psql" -h "$folder" -U tester -c 'select 1/0' postgres || true
    kill $!
    wait || true
    rm -r "$folder"

    grep -q 'postgres: tester postgres .*(evaluate_expr+0x' log
    run elf-sym --filter --json -e "$programs/postgres" log
    assert_same "$(grep '^{' <<<"$output" | jq -r 'select(.symbol == "evaluate_expr") | .vaddr')" \
        "$(printf '0x%x' $((0x$(nm -D "$programs/postgres" | awk '$3 ~ /^evaluate_expr(@|$)/ { print $1 }') + $(grep -oP '\(evaluate_expr\+\K\w+' log))))"
}

@test "bpftrace: names with decimal offsets, and its perf shape" {
    need bpftrace
    build_both
    bpftrace -e 'BEGIN { exit(); }' || skip "this machine allows no BPF"

    for shape in ustack 'ustack(perf)'; do
        # bpftrace 0.17 aborts if the program ends just as it reads /proc/PID/exe.
        for _ in 1 2 3; do
            ! bpftrace -e "uprobe:./app:*basket* { printf(\"%s\\n\", $shape); }" -c ./app >log || break
        done

        # It prints bare addresses if the program has ended by then.
        assert_contains "$(elf-sym --filter -e app -o line log | xargs)" "$(lines_of pay visit main)"
        assert_lacks "$(elf-sym --filter -e rebuilt/app -o location log)" report.cc
    done
}
