#!/usr/bin/env bats
# The cache never changes an answer. The right answers are the program's own, or an uncached run's.

load helpers
load packages

# `large` has enough debug information to be indexed a unit at a time: it is elf-sym itself.
setup_file() {
    common_setup
    cp "$BUILD/bin/elf-sym" large
    nm large | awk '$2 ~ /^[tT]$/ && $3 !~ /etext/ { print $1 }' >vaddrs
    elf-sym --no-cache -e large <vaddrs >answers
    grep -q run_as_elf_sym answers
}

setup() {
    common_setup
    cp "$BATS_FILE_TMPDIR"/{large,vaddrs,answers} .
}

assert_same_answers() { # [COMMAND-BEFORE...]
    (set -o pipefail && "$@" elf-sym -e large <vaddrs | cmp - answers)
}

entries() {
    find "$ELFBOX_CACHE" -name '*.index' | sort
}

@test "the second run, and a copy at another path, come from the cache" {
    build_chain app gcc -g
    assert_chain app -v -e app
    assert_contains "$stderr" "app: indexed"

    cp app copy
    for file in app copy; do
        assert_chain app -v -e $file
        assert_contains "$stderr" "$file: from the cache"
    done
}

@test "a large file gives only the units asked for at first, and is warm by its third run" {
    grep -q 'main\.c' answers || skip_unless_ci "elfbox was built without -g"

    for stage in "only the units" indexed "from the cache"; do
        expect 0 elf-sym -v -e large "$(head -n 1 vaddrs)" "$(vaddr_of large run_as_elf_sym)"
        assert_contains "$stderr" "$stage"
        assert_same "$output" "${first:=$output}"
    done
}

@test "answers are the same unit by unit, whole, and from the cache, on any number of threads" {
    split -l 200 vaddrs part.
    for part in part.*; do elf-sym --no-cache -e large <"$part"; done | cmp - answers

    for jobs in 1 3 2; do
        elf-sym -j $jobs -e large <vaddrs | cmp - answers
    done
}

@test "a rebuilt binary with the same path, size, mtime and build ID gets new answers" {
    for name in leaf twig stem; do
        build_chain next gcc -g -Dleaf=$name
        objcopy --remove-section .note.gnu.build-id next
        truncate -s 32K next
        cat next >app
        chmod +x app
        touch -d @1600000000 app

        assert_chain app
        assert_chain app
    done
}

@test "a debug file that is installed later is used, and is missed when it goes" {
    build_split_chain app
    vaddr=$(./app | cut -f1)
    expect 1 elf-sym -e app --debug-dir debug "$vaddr"

    install_debug_file app.debug debug
    assert_chain app -e app --debug-dir debug

    rm -r debug
    expect 1 elf-sym -e app --debug-dir debug "$vaddr"
}

@test "a run with --symbols-only does not hide the lines" {
    build_chain app gcc -g
    expect 0 elf-sym -e app --symbols-only "$(./app | cut -f1)"

    assert_chain app
}

@test "a truncated or bit-flipped entry is rebuilt" {
    elf-cache add large
    entry=$(entries)
    size=$(stat -c %s "$entry")

    for keep in 0 100 $((size / 2)) $((size - 1)); do
        truncate -s $keep "$entry"
        assert_same_answers
        assert_same "$(stat -c %s "$(entries)")" "$size"
    done

    for at in 0 9 30 70 $(seq 200 $((size / 12)) $((size - 1))) $((size - 1)); do
        flip_bit "$entry" "$at"
        assert_same_answers
    done
}

@test "damaged records change no answer" {
    build_chain twin gcc -g -Dleaf=impostor
    build_chain app gcc -g
    sleep 0.1 # a file that has only just changed gets no key in its record
    elf-cache add twin
    other=$(echo "$ELFBOX_CACHE"/*.id | cut -d' ' -f1)
    cp "$other" other
    rm "$ELFBOX_CACHE"/*.{file,id}

    assert_chain app
    assert_chain app --build-id "$(build_id_of app)"
    cp -a "$ELFBOX_CACHE" sound

    # The key is the 16 bytes after the sum and the version. The twin's leads to a sound entry.
    take_twins_key() { dd if=other of="$1" bs=16 skip=1 seek=1 count=1 conv=notrunc status=none; }
    flip_sum() { flip_bit "$1" 0; }
    flip_last() { flip_bit "$1" $(($(stat -c %s "$1") - 1)); }
    cut_short() { truncate -s 20 "$1"; }

    for damage in take_twins_key flip_sum flip_last cut_short; do
        cp -a sound/. "$ELFBOX_CACHE"
        for record in "$ELFBOX_CACHE"/*.{file,id}; do
            [[ -s $record ]] || fail "there is no $record"
            $damage "$record"
        done

        run ! elf-sym --build-id "$(build_id_of app)" "$(./app | cut -f1)"
        assert_contains "$output" "$(build_id_of app)"
        assert_lacks "$output" impostor
        assert_chain app
    done
}

@test "an entry that is cut short under a co-process is rebuilt in mid-stream" {
    elf-cache add large
    vaddr=$(vaddr_of large run_as_elf_sym)
    coproc elf-sym -e large --no-inlines 3>&-

    head -n 1 vaddrs >&"${COPROC[1]}"
    read -r -t 60 <&"${COPROC[0]}"
    truncate -s 4096 "$(entries)"
    echo "$vaddr" >&"${COPROC[1]}"
    read -r -t 60 answer <&"${COPROC[0]}"

    assert_same "$answer" "$(elf-sym --no-cache -e large --no-inlines "$vaddr")"
}

@test "16 concurrent cold runs agree" {
    runs=()
    for _ in {1..16}; do
        assert_same_answers 3>&- &
        runs+=($!)
    done
    for run in "${runs[@]}"; do wait "$run"; done

    assert_equal "$(entries | wc -l)" 1
}

@test "kill -9 while writing loses nothing, and its leftovers are swept" {
    need strace
    strace true 2>/dev/null || skip "this machine allows no tracing"

    for calls in write rename,renameat,renameat2; do
        rm -rf "$ELFBOX_CACHE"
        expect 137 strace -o /dev/null -e inject=$calls:signal=KILL elf-cache add large
        assert_equal "$(entries)" ""

        assert_same_answers
        assert_same_answers
        assert_equal "$(find "$ELFBOX_CACHE" -type f | grep -vE '\.(index|file|id|elfbox-usage)$')" ""
    done
}

@test "a full disk changes no answer, and leaves no part of a file" {
    need_namespaces -rm
    mkdir "$ELFBOX_CACHE"

    expect 0 unshare -rm bash -e <<'SCRIPT'
mount -t tmpfs -o size=16k none "$ELFBOX_CACHE"
for _ in 1 2 3; do elf-sym -e large <vaddrs | cmp - answers; done
find "$ELFBOX_CACHE" -type f ! -name '*.file' ! -name .elfbox-usage
! elf-cache add large >/dev/null
SCRIPT
    assert_equal "$output" ""
    assert_contains "$stderr" "No space left on device"
}

@test "a read-only cache still serves, and changes no answer" {
    need_namespaces -rm
    build_chain app gcc -g
    elf-cache add app

    expect 0 unshare -rm bash -e <<'SCRIPT'
mount --bind -o ro "$ELFBOX_CACHE" "$ELFBOX_CACHE"
for _ in 1 2; do elf-sym -e large <vaddrs | cmp - answers; done
elf-sym -v -e app --lookup main
SCRIPT
    assert_contains "$stderr" "app: from the cache"
}

@test "--no-cache writes nothing, and a cache that cannot be made changes no answer" {
    elf-sym --no-cache -e large <vaddrs | cmp - answers
    [[ ! -e $ELFBOX_CACHE ]]

    assert_same_answers env ELFBOX_CACHE=/dev/null/cache
    assert_same_answers env -u ELFBOX_CACHE -u XDG_CACHE_HOME -u HOME
}

@test "root does not trust a cache that belongs to another user" {
    ((EUID == 0)) || skip "only root can give a folder away"
    build_chain app gcc -g
    elf-cache add app
    chown -R 12345 "$ELFBOX_CACHE"

    assert_chain app -v -e app
    assert_contains "$stderr" "belongs to user 12345"
    assert_lacks "$stderr" "from the cache"
}

@test "after elf-cache add, a build ID is enough, and a poorer file does not replace the entry" {
    mkdir release
    build_chain release/app gcc -g
    strip release/app -o app
    echo text >release/notes.txt

    expect 0 elf-cache add release app -o content,path
    assert_equal "$output" $'lines\trelease/app\nsymbols\tapp'

    rm -r release
    assert_chain app --build-id "$(build_id_of app)"
}

@test "elf-cache dir, and clear, which leaves other files alone" {
    elf-cache add large
    touch "$ELFBOX_CACHE/keep.txt"

    expect 0 elf-cache clear
    assert_equal "$(ls -A "$(elf-cache dir)")" keep.txt
    assert_equal "$(ELFBOX_CACHE='' XDG_CACHE_HOME=$PWD/x elf-cache dir)" "$PWD/x/elfbox"
    assert_equal "$(ELFBOX_CACHE='' XDG_CACHE_HOME='' HOME=$PWD elf-cache dir)" "$PWD/.cache/elfbox"
}

@test "the man page's examples run" {
    mkdir -p release root/usr/bin
    build_app root/usr/bin/app -Wl,--build-id=0x5f1c09e2a47b3d68
    cp root/usr/bin/app release
    split_off root/usr/bin/app
    make_debs

    check_examples man/elf-cache.1.scd
}
