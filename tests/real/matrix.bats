#!/usr/bin/env bats
# Each compiler's every form of DWARF. Our frames are those on which llvm-symbolizer and GNU addr2line agree.
# shellcheck disable=SC2086 # flags are words

load ../cli/helpers
load ../cli/go

setup() {
    common_setup
    need llvm-symbolizer-19 x86_64-linux-gnu-addr2line llvm-dwp-19 dwz
    : >counts
}

teardown() {
    awk '{ agreed += $1; different += $2 } END { print "# " NR " files, " agreed " answers, " different " differ" }' counts >&3
}

compare() { # LABEL FILE [TWIN]
    "$PROJECT/tests/cli/peers.py" "$2" 1500 "${@:3}" >>counts || echo "$1" | tee -a failed >&2
}

# Neither peer reads all that dwz writes, so they are shown the file as it was.
compare_dwz() { # LABEL FILE
    for mode in '' '-m common' '-5 -m common'; do
        rm -f common
        cp "$2" one
        cp "$2" two
        dwz $mode one two
        compare "$1, dwz $mode" one "$2"
    done
}

compare_split() { # LABEL COMPILER...; `app` is the same code, unsplit
    rm -f ./*.dwo ./*.dwp
    "${@:2}" -c -o split.o
    "$2" split.o -o split
    compare "$1" split app

    # llvm-dwp 19 does not finish on gcc's DWARF 5.
    [[ -f split.dwo && $1 != g++*-gdwarf-5* ]] || return 0
    llvm-dwp-19 split.dwo -o split.dwp
    rm split.dwo
    compare "$1, packed" split app
}

compare_c_plus_plus() { # COMPILER LEVEL...
    local compiler=$1 source=$TESTBINS/matrix/shapes.cpp flags

    for flags in -gdwarf-{2,3,4,5}' -O2' '-gdwarf-'{2,4}' -gstrict-dwarf -O2' '-gdwarf-5 -O0' '-g -O2 -flto -fuse-ld=gold'; do
        # llvm-symbolizer finds no lines in this one.
        [[ "$compiler $flags" != clang*-2\ -gstrict* ]] || continue

        for level in "${@:2}"; do
            $compiler $flags $level "$source" -o app
            compare "$compiler $flags $level" app
        done
    done

    for flags in -gdwarf-{4,5}' -O2'; do
        $compiler $flags "$source" -o app
        compare_split "$compiler $flags" $compiler $flags -gsplit-dwarf "$source"

        if [[ $compiler == clang* ]]; then
            compare_split "$compiler $flags, single" $compiler $flags -gsplit-dwarf=single "$source"
            compare_split "$compiler $flags, inlining" $compiler $flags -gsplit-dwarf -fsplit-dwarf-inlining "$source"
        fi

        # dwz does not read clang's DWARF 5.
        [[ $compiler$flags == clang*-5* ]] || compare_dwz "$compiler $flags" app
    done
    [[ ! -f failed ]]
}

@test "gcc" {
    compare_c_plus_plus g++ -g1 -g2 -g3
}

@test "clang" {
    compare_c_plus_plus clang++-19 -gline-tables-only -g2
}

@test "rustc" {
    need rustc
    build() { rustc -O "$TESTBINS/matrix/shapes.rs" "$@"; }

    for version in 2 3 4 5; do
        for level in line-tables-only limited full; do
            build -Cdwarf-version=$version -Cdebuginfo=$level -o app
            compare "rustc $version $level" app
        done
    done

    for flags in '-g -Copt-level=0' '-Cdebuginfo='{line-tables-only,full}' -Csymbol-mangling-version=v0'; do
        rustc $flags "$TESTBINS/matrix/shapes.rs" -o app
        compare "rustc $flags" app
    done
    compare_dwz rustc app

    for flags in -Cdwarf-version={4,5}' -Csplit-debuginfo='{unpacked,packed}; do
        rm -f ./*.dwo ./*.dwp
        build -g $flags -o app
        compare "rustc $flags" app
    done
    [[ ! -f failed ]]
}

@test "Go" {
    need go
    go_setup

    for mode in exe pie; do
        build_go app '' -buildmode=$mode
        compare "Go $mode" app
        CGO_ENABLED=1 build_go app -compressdwarf=false -buildmode=$mode
        compare "cgo $mode" app
    done
    [[ ! -f failed ]]
}
