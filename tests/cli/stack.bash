# shellcheck shell=bash disable=SC2154 # bats sets output and stderr
# What the tests of elf-stack share. The right stacks are the calls in testbins/scenes.

# shellcheck disable=SC2034 # for the files that load this
FATAL_SCENES=(plain signal timer null wild caught abort vdso noreturn overflow aligned fiber smash threads)

# The functions of our own, innermost first. "!" is where the stack is damaged.
scene_stack() { # SCENE
    case $1 in
    plain) echo fault outer main ;;
    inlined) echo fault inlined outer main ;;
    signal) echo fault handler raise outer main ;;
    timer) echo fault handler spin timer outer main ;;
    null | wild) echo call outer main ;;
    caught) echo fault handler call outer main ;;
    abort) echo compare sort outer main ;;
    vdso) echo clock outer main ;;
    noreturn) echo fault never last outer main ;;
    overflow) echo deep outer main ;;
    aligned) echo fault aligned outer main ;;
    fiber) echo fault fiber ;;
    smash) echo fault smash ${SPARES_OUTER:+outer} '!' ;;
    threads) echo fault worker ;;
    handling) echo wait handler raise outer main ;;
    esac
}

build_scenes() { # OUTPUT COMPILER [FLAG...]
    need "$2"
    "$2" -O2 -g -w -pthread -D_GNU_SOURCE -fno-stack-protector "${@:3}" "$TESTBINS/scenes/scenes.c" -o "$1"
}

build_restless() { # [FLAG...]
    local source=$TESTBINS/scenes/restless.c

    gcc -O2 -g -pthread -D_GNU_SOURCE "$@" "$source" -o restless -ldl
    gcc -O2 -shared -fPIC -DPLUGIN=step_inred "$source" -o red.so
    gcc -O2 -shared -fPIC -DPLUGIN=step_inblue "$source" -o blue.so
}

build_origins() { # [FLAG...]
    [[ $(uname -m) == x86_64 ]] || skip "this program holds x86-64 code"
    gcc -O2 -g -w -pthread -D_GNU_SOURCE -fno-stack-protector "$@" "$TESTBINS/scenes/origins.c" -o origins
}

need_cores() {
    [[ $(</proc/sys/kernel/core_pattern) == core ]] || skip "this machine writes no core into the working folder"
    ulimit -c unlimited || skip "this machine allows no cores"
}

# Leaves `core`. An emulator dumps its guest and then itself, which a folder named core prevents.
dump() { # PROGRAM SCENE [EMULATOR...]
    rm -rf core dumping
    mkdir dumping
    (($# == 2)) || mkdir dumping/core

    (cd dumping && ulimit -c unlimited -s "${STACK_KB:-256}" && timeout -s KILL 10 "${@:3}" "../$1" "$2"; :) &>dump.log || true
    mv "$(find dumping -type f -name '*core*')" core
}

# Turns a thread's JSON into what scene_stack prints. Recursion counts once.
own_functions() {
    jq -r '[.stack[] | if .frames == [] then .symbol else .frames[].function end | values
            | capture("(?:^|step_|main\\.)(?<name>(?<=step_)[a-z]+|main$)").name]
           + if .complete then [] else ["!"] end | .[]' | uniq | xargs
}

assert_scene() { # SCENE [OPTION...]; for `core`
    local right
    right=$(scene_stack "$1")

    run --separate-stderr elf-stack --core core --json "${@:2}"
    assert_same "$1: $(own_functions <<<"${lines[0]}")" "$1: $right" || fail "$stderr" || return
    assert_equal "$1: $status" "$1: $([[ $right == *! ]] && echo 1 || echo 0)" || fail "$stderr"
}

assert_scenes() { # PROGRAM SCENE...
    local scene

    for scene in "${@:2}"; do
        dump "$1" "$scene"
        assert_scene "$scene"
    done
}
