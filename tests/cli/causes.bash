# shellcheck shell=bash disable=SC2154 # bats sets output
# What the tests of causes share. The right answers are in the sources under testbins/causes.

build_faults() { # OUTPUT COMPILER [FLAG...]
    need "$2"
    "$2" -O2 -g -w -pthread -D_GNU_SOURCE -fstack-protector-explicit "${@:3}" "$TESTBINS/causes/faults.c" -o "$1"
}

# Dumps a scene, and leaves the crashed thread's JSON in $output.
explain() { # PROGRAM SCENE
    dump "$1" "$2" "${emulator[@]}"
    run --separate-stderr elf-stack --json --crashed --max-frames 40 "$1" core "${stack_options[@]}"
    ((status < 2)) || fail "$stderr"
}

# The culprit is the scene's own function, unless another is given.
assert_cause() { # PROGRAM SCENE CAUSE TEXT [CULPRIT]
    local culprit=${5:-step_${2#*-}}

    explain "$1" "$2"
    assert_equal "$2: $(jq -r .cause <<<"$output")" "$2: $3" || return
    assert_contains "$(jq -r .cause_text <<<"$output")" "$4" || return
    assert_contains "$(jq -r '.stack[.culprit] | [.symbol, .frames[].function] | join(" ")' <<<"$output")" "$culprit"
}

assert_first_fault() { # SIGNAL ADDRESS
    assert_equal "$(jq -r '.first_fault | "\(.signal_name) \(.address)"' <<<"$output")" "$*"
}

assert_thrown() { # PROGRAM SCENE TYPE MESSAGE [CULPRIT]
    assert_cause "$1" "$2" exception "uncaught $3" "${5:-}" || return
    assert_equal "$(jq -r '.exception | "\(.type): \(.message)"' <<<"$output")" "$3: $4"
}

assert_exceptions() { # PROGRAM
    local -x STACK_KB=1024

    assert_thrown "$1" plain shop::no_stock 'item 7 is sold out'
    assert_thrown "$1" thread shop::no_stock 'item 7 is sold out' step_plain
    assert_thrown "$1" handler shop::no_stock 'item 7 is sold out' step_plain
    assert_thrown "$1" noexcept shop::no_stock 'item 8 is sold out' step_
    assert_thrown "$1" future shop::no_stock 'item 10 is sold out'
    assert_thrown "$1" nested std::range_error 'the second'
    assert_thrown "$1" bases shop::late 'too late'
    assert_thrown "$1" bare shop::bare null
    assert_thrown "$1" text 'char const*' 'a literal'

    for scene in caught terminate; do
        assert_cause "$1" $scene abort 'was called'
        assert_equal "$(jq .exception <<<"$output")" null
    done
}

# Compares elf-stack's JSON with what testbins/causes/frames.py wrote of its waiting threads.
assert_python_frames() { # TRUTH
    local ours
    ours=$(jq -r '[.thread, (.stack[].script[]? | "\(.function):\(.line)")] | join(" ")' <<<"$output")

    assert_equal "$(wc -l <"$1")" 3
    assert_same_files <(sort "$1") <(grep produce <<<"$ours" | sort)
}

assert_python_crash() { # PYTHON
    local script=$TESTBINS/causes/frames.py

    # shellcheck disable=SC2016 # for the inner shell
    printf '#!/bin/sh\nexec %s -X faulthandler "$1"\n' "$1" | install /dev/stdin python
    STACK_KB=1024 dump python "$script"
    expect 0 elf-stack --json --debug-dir /nonexistent core
    assert_python_frames dumping/truth

    assert_equal "$(jq -r '.cause, ([.stack[].script[]?][1:][] | "\(.function):\(.line)")' <<<"${lines[0]}" | xargs)" \
        "null_pointer $(grep -no '# @.*' "$script" | sed -E 's/(.*):# @(.*)/\2:\1/' | xargs)"
}
