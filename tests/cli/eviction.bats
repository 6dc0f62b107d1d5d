#!/usr/bin/env bats
# The cache's bound, which du checks, and what keeping to it costs.

load helpers

# programs/N differ only in their build IDs.
setup_file() {
    common_setup
    need python3
    build_chain app gcc -g
    mkdir programs
    python3 - "$(build_id_of app)" <<'SCRIPT'
import sys
from pathlib import Path

data, build_id = Path("app").read_bytes(), bytes.fromhex(sys.argv[1])
for i in range(1, 201):
    Path(f"programs/{i}").write_bytes(data.replace(build_id, bytes([i]) * len(build_id)))
SCRIPT
}

setup() {
    common_setup
    cd "$BATS_FILE_TMPDIR/programs" || return
}

kib_on_disk() {
    du -sk "$ELFBOX_CACHE" | cut -f1
}

count_files() { # SUFFIX
    find "$ELFBOX_CACHE" -name "*.$1" | wc -l
}

assert_nearly_full() { # KIB
    local used
    used=$(kib_on_disk)
    ((used <= $1 && used >= $1 * 3 / 4)) || fail "$used KiB on disk under a bound of $1"
}

# Prints how many of the cold runs listed the cache's folder.
count_listings() { # PROGRAM...
    local program trace=$BATS_TEST_TMPDIR/trace

    for program; do
        ASAN_OPTIONS=detect_leaks=0 strace -fy -e trace=getdents64 -o "$trace" \
            elf-sym -e "$program" --lookup main >/dev/null
        grep -m 1 -F "$ELFBOX_CACHE" "$trace" || true
    done | wc -l
}

@test "beyond its bound, the least recently used entry goes first" {
    elf-cache add 1 2
    elf-sym -e 1 --lookup main

    ELFBOX_CACHE_SIZE=$(($(kib_on_disk) * 27 / 20))K elf-cache add 3

    expect 0 elf-cache list -o path
    assert_equal "$output" "$PWD/1"$'\n'"$PWD/3"
}

@test "the bound counts disk blocks, and an entry's records go with it" {
    elf-cache add 1
    each=$(count_files id)

    ELFBOX_CACHE_SIZE=400K elf-cache add {2..100} >/dev/null
    assert_nearly_full 400
    assert_equal "$(count_files id)" $(($(count_files index) * each))

    ELFBOX_CACHE_SIZE=200K elf-cache prune
    assert_nearly_full 200
}

@test "the bound holds with concurrent writers" {
    seq 200 | ELFBOX_CACHE_SIZE=400K xargs -P 8 -n 25 elf-cache add >/dev/null
    assert_nearly_full 400
}

@test "an entry that nearly fills the cache is kept" {
    elf-cache add 1
    ELFBOX_CACHE_SIZE=$(kib_on_disk)K elf-cache add 2

    assert_equal "$(elf-cache list -o path)" "$PWD/2"
}

@test "a cold run does not list the folder, and seldom does when the cache is full" {
    need strace
    strace true 2>/dev/null || skip "this machine allows no tracing"

    assert_equal "$(count_listings 1)" 1
    elf-cache add {2..180} >/dev/null
    assert_equal "$(count_listings {181..185})" 0

    ELFBOX_CACHE_SIZE=$(kib_on_disk)K
    export ELFBOX_CACHE_SIZE
    assert_equal "$(count_listings {186..195})" 1
}

@test "a total that is lost or damaged is counted again, and leftovers are swept then" {
    for damage in rm 'truncate -s 5' 'shred -x'; do
        elf-cache clear
        elf-cache add {1..40}
        touch "$ELFBOX_CACHE/.elfbox-tmp-abcdef"
        $damage "$ELFBOX_CACHE/.elfbox-usage"

        ELFBOX_CACHE_SIZE=200K elf-cache add 41
        assert_nearly_full 200
        [[ ! -e $ELFBOX_CACHE/.elfbox-tmp-abcdef ]]
    done
}

@test "the bound holds when the total cannot be stored" {
    mkdir -p "$ELFBOX_CACHE/.elfbox-usage"

    ELFBOX_CACHE_SIZE=200K elf-cache add {1..40}
    assert_nearly_full 200
}

@test "unwind rules are counted and evicted as entries are, and are not listed" {
    rules=$ELFBOX_CACHE/0123456789abcdef0123456789abcdef.rules
    mkdir "$ELFBOX_CACHE"
    head -c 100K /dev/urandom >"$rules"

    ELFBOX_CACHE_SIZE=160K elf-cache add 1
    assert_equal "$(elf-cache list -o path)" "$PWD/1"
    [[ -e $rules ]]

    ELFBOX_CACHE_SIZE=160K elf-cache add {2..6}
    assert_equal "$(elf-cache list | wc -l)" 6
    [[ ! -e $rules ]]
}
