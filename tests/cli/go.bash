# shellcheck shell=bash disable=SC2154 # bats sets output and stderr
# Building testbins/go, and checking elf-sym against what the program says of itself.

# Go keeps its files in the scratch folder, and contacts nothing.
go_setup() {
    export GOPROXY=off GOTOOLCHAIN=local GOFLAGS=-mod=mod GOENV=off CC=gcc CGO_ENABLED=0
    export GOPATH=$BATS_FILE_TMPDIR/go XDG_CONFIG_HOME=$BATS_FILE_TMPDIR/config
    unset GOROOT

    mkdir -p "$XDG_CONFIG_HOME/go/telemetry"
    echo off >"$XDG_CONFIG_HOME/go/telemetry/mode"
    cp -r "$TESTBINS/go" source
}

build_go() { # OUTPUT LINKER-FLAGS [BUILD-FLAG...]
    (cd source && go build -o "../$1" -ldflags="$2" "${@:3}" .)
}

# Prints the frames at each vaddr of a truth file, in that file's form.
go_frames() { # FILE TRUTH JQ-SLICE
    cut -f1 "$2" | elf-sym -e "$1" --json |
        jq -r '.vaddr + "\t" + ([.frames['"$3"'][] | "\(.function)@\(.source):\(.line)"] | join(" < "))'
}

assert_go_frames() { # PROGRAM [FILE]; EMULATOR may name what runs it
    ${EMULATOR:-} "./$1" stack >stack.truth
    ${EMULATOR:-} "./$1" sweep >sweep.truth
    grep -q 'leaf@.* < main.middle@.* < main.outer@' stack.truth
    (($(wc -l <sweep.truth) > 10000))

    assert_same "$(go_frames "${2:-$1}" stack.truth 0:)" "$(<stack.truth)"
    assert_equal "$(go_frames "${2:-$1}" sweep.truth :1 | diff - sweep.truth | head)" ""
}
