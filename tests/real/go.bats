#!/usr/bin/env bats
# Stripped programs from each release of Go that changed its table, as conda-forge builds them.

load ../cli/helpers
load ../cli/go

setup() {
    common_setup
    go_setup
}

use_go() { # RELEASE
    local prefix=${GO_RELEASES:-$ELFBOX_CORPUS/go}/$1

    if [[ ! -d $prefix/go ]]; then
        need micromamba
        micromamba create -y -q -p "$prefix" -c conda-forge "go-nocgo=$1"
    fi
    PATH=$prefix/go/bin:$PATH
    assert_contains "$(go version)" "go$1"
}

assert_release() { # RELEASE
    use_go "$1"

    for mode in exe pie; do
        build_go app '-s -w' -buildmode=$mode
        assert_go_frames app

        for linker in bfd lld; do
            CGO_ENABLED=1 build_go app "-s -w -extld=clang-19 -extldflags=-fuse-ld=$linker" -buildmode=$mode
            assert_go_frames app
        done
    done
}

@test "Go 1.16" { assert_release 1.16; }
@test "Go 1.17" { assert_release 1.17; }
@test "Go 1.18" { assert_release 1.18; }
@test "Go 1.20" { assert_release 1.20; }
@test "Go 1.21" { assert_release 1.21; }
@test "Go 1.24" { assert_release 1.24; }
@test "Go 1.26" { assert_release 1.26; }

@test "32 bits, big-endian, and instructions of fixed size" {
    need qemu-arm qemu-aarch64 qemu-s390x

    for release in 1.16 1.26; do
        use_go $release

        for target in arm:arm arm64:aarch64 s390x:s390x; do
            GOARCH=${target%:*} build_go app '-s -w'
            EMULATOR=qemu-${target#*:} assert_go_frames app
        done
    done
}

@test "code that the linker split into several sections" {
    for release in 1.18 1.26; do
        use_go $release
        CGO_ENABLED=1 build_go app '-s -w -debugtextsize=200000 -linkmode=external -extldflags=-Wl,--unique=.text'

        (($(readelf -SW app | grep -c ' \.text') > 2))
        assert_go_frames app
    done
}

@test "go build -pgo takes elf-prof's profile, of a stripped program too, and inlines the hot call" {
    need_profiling
    use_go 1.26
    cp "$TESTBINS/go/hot/"* .

    for flags in '' '-s -w'; do
        go build -ldflags="$flags" -o app .
        HOME=$PWD perf record -q -N -e cpu-clock:u --call-graph dwarf -o perf.data ./app
        elf-prof --full-names --pprof cpu.pgo

        assert_lacks "$(go build -gcflags=-m -o /dev/null . 2>&1)" "inlining call to churn"
        expect 0 go build -pgo=cpu.pgo -gcflags=-m -o /dev/null .
        assert_contains "$stderr" "inlining call to churn"
    done
}
