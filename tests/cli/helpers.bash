# shellcheck shell=bash
# What every command test shares. A file calls common_setup from setup(), and from setup_file().

bats_require_minimum_version 1.5.0

PROJECT=$(realpath "$BATS_TEST_DIRNAME/../..")
BUILD=${ELFBOX_BUILD:-$PROJECT/build}
export TESTBINS=$PROJECT/testbins
FIXTURES=${ELFBOX_FIXTURES:-$BATS_RUN_TMPDIR/fixtures}

# Debian 12's rustc has black_box and Backtrace only as unstable features.
export RUSTC_BOOTSTRAP=1

# Moves to an empty folder, with empty caches and no server.
common_setup() {
    local scratch=${BATS_TEST_TMPDIR:-$BATS_FILE_TMPDIR}

    export PATH=$BUILD/bin:$PATH LC_ALL=C.UTF-8 DEBUGINFOD_URLS=''
    export ELFBOX_CACHE=$scratch/.cache DEBUGINFOD_CACHE_PATH=$scratch/.downloads
    export ELFBOX_STORE=$scratch/.store GOCACHE=$FIXTURES/go-cache
    unset ELFBOX_CACHE_SIZE NO_COLOR
    cd "$scratch" || return
}

# Runs a command in the empty folder $FIXTURES/NAME, once for all test files. Only read that folder.
make_fixture() { # NAME COMMAND...
    local folder=$FIXTURES/$1 lock

    mkdir -p "$FIXTURES"
    exec {lock}>"$folder.lock"
    flock "$lock"

    if [[ ! -f $folder.done ]]; then
        rm -rf "$folder"
        mkdir "$folder"
        (cd "$folder" && "${@:2}")
        touch "$folder.done"
    fi
    exec {lock}>&-
}

# In CI a missing package is a fault of `make deps`, not a reason to skip.
skip_unless_ci() { # REASON
    [[ ${CI:-} != true ]] || fail "$1"
    skip "$1"
}

need() { # COMMAND...
    local tool

    for tool; do
        command -v "$tool" >/dev/null || skip_unless_ci "$tool is missing"
    done
}

# What the kernel forbids is a reason to skip, even in CI. A missing tool must not pass for that.
need_namespaces() { # UNSHARE-FLAGS
    need unshare
    unshare "$1" true || skip "this machine allows no such namespaces"
}

need_profiling() {
    need perf
    HOME=$PWD perf record -q -N -e cpu-clock:u -o trial.data true || skip "this machine allows no profiling"
}

is_sanitized() {
    grep -q '__[at]san_init' "$BUILD/bin/elf-sym"
}

fail() {
    echo "$*" >&2
    return 1
}

assert_equal() { # ACTUAL EXPECTED
    [[ $1 == "$2" ]] || fail "expected: $2"$'\n'"     got: $1"
}

# For an expected value that is computed: two commands that both fail print the same nothing.
assert_same() { # ACTUAL EXPECTED
    [[ $2 ]] || fail "the expected value is empty; got: $1" || return
    assert_equal "$@"
}

assert_same_files() { # EXPECTED ACTUAL; either may be a pipe
    cat "$1" >.expected
    [[ -s .expected ]] || fail "the expected text is empty" || return
    diff .expected "$2"
}

assert_contains() { # TEXT PART
    [[ $2 && $1 == *"$2"* ]] || fail "expected to find: $2"$'\n'"in: $1"
}

assert_lacks() { # TEXT PART
    [[ $1 != *"$2"* ]] || fail "did not expect: $2"$'\n'"in: $1"
}

# Runs a command, checks its exit status, and sets $output and $stderr.
expect() { # STATUS COMMAND...
    local wanted=$1
    shift
    run --separate-stderr "$@"
    ((status == wanted)) || fail "exit status $status, not $wanted: $*"$'\n'"$stderr" || return

    # A mistyped option must not pass for a refusal. One that is meant to be unknown is --nonsense.
    [[ $* == *--nonsense* || ! $stderr =~ :\ unknown\ (or\ ambiguous\ )?option ]] || fail "$stderr"
}

# A symbol's vaddr by nm, as 0x1139. Loading the compilers' plugins would take nm 30 ms.
vaddr_of() { # FILE NAME [DISTANCE]
    local value
    value=$(nm --plugin /dev/null "$1" | awk -v name="$2" '$3 == name && !found++ { print $1 }')
    [[ $value ]] || fail "$1 has no symbol $2" || return
    printf '0x%x\n' $((0x$value + ${3:-0}))
}

build_id_of() { # FILE
    readelf -n "$1" 2>/dev/null | awk '/Build ID/ { print $3 }'
}

flip_bit() { # FILE OFFSET
    local byte
    byte=$(od -An -tu1 -j "$2" -N 1 "$1")
    printf '%b' "\\0$(printf %o $((byte ^ 4)))" | dd of="$1" bs=1 seek="$2" conv=notrunc status=none
}

# Puts a debug file where a search by build ID finds it.
install_debug_file() { # FILE DEBUG-DIR
    local id
    id=$(build_id_of "$1")
    install -D -m 644 "$1" "$2/.build-id/${id:0:2}/${id:2}.debug"
}

# Runs a page's examples here, and checks the output that it shows. tests/examples has the rules.
check_examples() { # PAGE [--only REGEX] [--skip REGEX] [--replace SHOWN REAL]...
    need python3
    "$PROJECT/tests/examples" "$PROJECT/$1" "${@:2}"
}

# Builds testbins/chain, which prints a vaddr of its own and the inline frames that are there.
build_chain() { # OUTPUT COMPILER [FLAG...]
    local name=$1 probe=$BATS_FILE_TMPDIR/probe.o
    shift

    need gcc "$1"
    [[ -f $probe ]] || gcc -O1 -c "$TESTBINS/chain/probe.c" -o "$probe"
    "$@" -O2 "$TESTBINS/chain/chain.c" "$probe" -Wl,--build-id=sha1 -o "$name"
}

# The same with gcc, stripped, and with its debug information in OUTPUT.debug.
build_split_chain() { # OUTPUT [FLAG...]
    build_chain "$1" gcc -g "${@:2}"
    objcopy --only-keep-debug "$1" "$1.debug"
    strip "$1"
}

# Turns elf-sym's JSON into "leaf@chain.h:12 < middle@chain.h:18 < outer@chain.c:5".
as_chain() {
    jq -r '[.frames[] | "\(.function)@\(.source // "?" | sub(".*/"; "")):\(.line)"] | join(" < ")'
}

# Checks elf-sym against what a chain program says of itself.
assert_chain() { # PROGRAM [ELF-SYM-ARGUMENT...]; the default is -e PROGRAM
    local program=$1 vaddr truth
    shift
    (($#)) || set -- -e "$program"

    IFS=$'\t' read -r vaddr truth <<<"$("$(realpath "$program")")"
    expect 0 elf-sym --json "$@" "$vaddr"
    assert_same "$(as_chain <<<"$output")" "$truth"
}
