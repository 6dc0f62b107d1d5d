# shellcheck shell=bash
# What the tests of testbins/logs/report.* share. The right lines are those that the markers are on.

REPORTS=$TESTBINS/logs

# Builds NAME, and in ship/ a stripped copy to run.
build_report() { # NAME [FLAG...]
    need g++
    g++ -O1 -g -fno-omit-frame-pointer -fcf-protection=none "$REPORTS/report.cc" "${@:2}" -o "$1"
    mkdir -p ship
    strip "$1" -o "ship/$1"
}

# The numbers of the lines with these markers.
lines_of() { # MARKER...
    local marker

    for marker; do
        grep -n "@$marker\b" "${marked_source:-$REPORTS/report.cc}" | cut -d: -f1
    done | xargs
}

# The same, from what the filter adds to a log.
lines_given() { # ARGUMENT...
    elf-sym --filter "$@" 2>messages | grep -oE " at [^ ]*/(report\.(cc|rs|go)|native\.c):[0-9]+" | sed 's/.*://' | xargs
}

# Runs a program that is meant to crash.
log_of() { # LOG COMMAND...
    (ulimit -c 0; "${@:2}" >"$1" 2>&1 || true) 2>/dev/null
}

assert_refused() { # FILE LOG
    expect 1 elf-sym --filter -e "$1" "$2"
    assert_equal "$(lines_given -e "$1" "$2")" ""
    assert_contains "$(<messages)" "another build"
}
