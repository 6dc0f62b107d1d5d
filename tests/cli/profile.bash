# shellcheck shell=bash disable=SC2154 # bats sets output and stderr
# What the tests of elf-prof share. The right stacks are the calls in testbins/profiled.

PERF=${PERF:-perf}

# Leaves `profiled`, its twin `again`, and its two libraries.
build_profiled() { # [FLAG...]
    local flags=(-O2 -g -D_GNU_SOURCE "-Wl,--build-id=sha1" "$@") name

    gcc "${flags[@]}" -pthread "$TESTBINS/profiled/profiled.c" -o profiled
    gcc "${flags[@]}" -pthread -no-pie "$TESTBINS/profiled/profiled.c" -o again
    for name in first second; do
        gcc "${flags[@]}" -shared -fPIC -DINSIDE="in_$name" "$TESTBINS/profiled/library.c" -o $name.so
    done
}

record() { # OUTPUT [PERF-OPTION...]
    HOME=$PWD "$PERF" record -q -N -e cpu-clock -F 2500 -m 8M -o "$@" -- ./profiled "${SPIN_MS:-12}"
}

leaf_stacks() {
    cat <<'STACKS'
again;main;after_exec;outer;inlined;leaf
profiled;main;in_child;outer;inlined;leaf
profiled;main;in_library;entry;in_first;outer;inlined;leaf
profiled;main;in_library;entry;in_second;outer;inlined;leaf
profiled;main;outer;inlined;leaf
worker;in_thread;outer;inlined;leaf
STACKS
    [[ $(uname -m) != x86_64 ]] || echo 'profiled;main;in_generated_code;generated;outer;inlined;leaf'
}

count_samples() {
    awk '{ total += $NF } END { print total + 0 }'
}

# Of folded lines: all of those stacks are there, and 99% of the leaf's samples have one of them.
assert_leaf_stacks() {
    local found
    found=$(sed -nE '/;leaf [0-9]+$/ { s/;(_start|_*(GI_+)?clone3?|_*libc_start\w*|start_thread|\[libc[^;]*)//g; p }')

    assert_equal "$(comm -23 <(leaf_stacks | sort) <(cut -d' ' -f1 <<<"$found" | sort -u))" ""
    (($(grep -Ff <(leaf_stacks | sed 's/$/ /') <<<"$found" | count_samples) * 100 >=
        $(count_samples <<<"$found") * 99)) || fail "$found"
}

# Every sample that perf counts is in one sorted line, and the leaf's have the source's stacks.
assert_recording() { # FILE [OPTION...]
    expect 0 elf-prof --search . "$@"
    LC_ALL=C sort -c <<<"$output"
    assert_same "$(count_samples <<<"$output")" "$("$PERF" script -G -F tid -i "$1" 2>/dev/null | wc -l)"
    assert_leaf_stacks <<<"$output"
}
