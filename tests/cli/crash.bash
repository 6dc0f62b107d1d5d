# shellcheck shell=bash
# What the tests of testbins/compat/crash.c share. The right lines are those that its markers are on.

CRASH=$TESTBINS/compat/crash.c

build_crash() { # OUTPUT COMPILER [FLAG...]
    need "$2"
    "${@:2}" -O2 -g -fno-omit-frame-pointer -Wl,--build-id=sha1 "$CRASH" -o "$1"
}

# For a program of the tests' own that is meant to report. ASan reads both variables.
with_asan_options() { # OPTIONS COMMAND...
    ASAN_OPTIONS=$1 UBSAN_OPTIONS='' "${@:2}"
}

# Each MARKER as "function:line". A marker is named for the function that it is in.
marked() { # MARKER...
    local marker

    for marker; do
        echo "$marker:$(grep -n "@$marker " "$CRASH" | cut -d: -f1)"
    done | xargs
}

# The same, from a filter's "in leaf at /src/crash.c:22:5".
crash_frames() {
    sed -nE 's/.*(in|by\)) (\w+) at [^ ]*crash\.c:([0-9]+).*/\2:\3/p' | xargs
}

# The same, from elf-stack's text.
stack_frames() {
    sed -nE 's/^#\w+\t\w+\t(\w+).*crash\.c:([0-9]+).*/\1:\2/p' | xargs
}

record_profile() { # OUTPUT PERF-OPTION... -- COMMAND...
    need_profiling
    HOME=$PWD perf record -q -N -e cpu-clock:u -o "$@"
}

# Leaves the program waiting, as $waiting, with two of its return addresses in $returns.
start_waiting() { # PROGRAM
    mkfifo ready
    "$1" wait >ready 3>&- &
    waiting=$!
    read -ra returns <ready
    rm ready
    ((${#returns[@]} == 2))
}

stop_waiting() {
    [[ -z ${waiting:-} ]] || kill "$waiting"
    waiting=
}
