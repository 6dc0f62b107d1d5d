#!/usr/bin/env bats
# elf-cache add PACKAGE: the program runs, is packaged, and is gone before anything is asked.

load helpers
load crash
load packages
load process

CHAIN=(leaf outer exported main)

# Only its debug package has the rules of crash.c, and some of the names are in a dwz file.
setup_file() {
    common_setup
    need dwz objcopy
    mkdir -p root/usr/bin "$DEBUG/.dwz"
    build_crash root/usr/bin/app gcc -fomit-frame-pointer -fno-asynchronous-unwind-tables
    build_crash root/usr/bin/twin gcc -rdynamic
    dwz -m "$DEBUG/.dwz/app.debug" -M /usr/lib/debug/.dwz/app.debug root/usr/bin/{app,twin}
    cp root/usr/bin/app full
    split_off root/usr/bin/app
    split_off root/usr/bin/twin
    make_debs
}

setup() {
    common_setup
    cp -a "$BATS_FILE_TMPDIR"/{root,full,app.deb,app-dbgsym.deb} .
    id=$(build_id_of full)
}

teardown() {
    stop_waiting
}

assert_added() { # CONTENT PACKAGE...
    expect 0 elf-cache add -o content,build_id "${@:2}"
    assert_contains "$output" "$1"$'\t'"$id"
    assert_equal "$(cut -f 1 <<<"$output" | sort -u)$stderr" "$1"
}

assert_exported_has_lines() { # ELF-SYM-OPTION...
    expect 0 elf-sym "$@" "$(vaddr_of full exported)"
    assert_contains "$output" "exported"
    assert_contains "$output" "crash.c"
}

@test "a stripped program's core gives a full stack with lines from its two .deb files alone" {
    start_waiting root/usr/bin/app
    pid=$waiting write_core
    stop_waiting
    rm -r root full
    expect 1 elf-stack --core core

    mkdir temporary
    TMPDIR=$PWD/temporary assert_added lines app.deb app-dbgsym.deb
    rm ./*.deb
    rmdir temporary

    expect 0 elf-stack --core core --json
    assert_equal "$(jq .complete <<<"$output")" true
    assert_equal "$(jq -r '.stack[].frames[]? | select(.source // "" | endswith("crash.c")) | "\(.function):\(.line)"' \
        <<<"$output" | tail -n 4 | xargs)" "$(marked "${CHAIN[@]}")"
}

@test "a log without build IDs goes by the name, with a warning, while only one build has it" {
    root/usr/bin/twin | sed 's,^root,/opt/gone,' >log
    rm -r root
    assert_added lines app.deb app-dbgsym.deb

    for edit in '' 's,^/opt/gone/usr/bin/,,'; do
        expect 0 elf-sym --filter < <(sed "$edit" log)
        assert_equal "$(crash_frames <<<"$output")" "$(marked print_trace "${CHAIN[@]}")"
        assert_equal "$(grep -c 'twin: chosen by its name alone' <<<"$stderr")" 1
    done

    mkdir -p usr/bin
    build_crash usr/bin/twin gcc -O0 -DANOTHER -fno-pie -no-pie
    tar -cf another.tar usr
    elf-cache add another.tar
    expect 1 elf-sym --filter log
    assert_contains "$stderr" "the cache has 2 builds of this name"
}

@test "BPF frames resolve, from any kind of package, in any order, together or apart" {
    need xz zstd
    local offset=$(($(vaddr_of full exported) - $(readelf -lW full | awk '$1 == "LOAD" && / E / { print $3 " + " $2 }')))

    make_rpms
    tar -C root -c --zstd . >pkg-app-1-0.tar.zst
    python3 -m zipfile -c app.conda pkg-app-1-0.tar.zst
    find root -type f -exec xz {} +
    (cd root && python3 -m zipfile -c ../packed.zip usr)
    rm -r root

    for runs in 'app-dbgsym.rpm app.rpm' app.conda packed.zip app.deb,app-dbgsym.deb app-dbgsym.deb,app.deb; do
        elf-cache clear
        tr , '\n' <<<"$runs" | xargs -L 1 elf-cache add
        expect 0 elf-sym --frames "$(printf '%s+0x%x' "$id" $offset)"
        assert_contains "$output" "exported"
        assert_contains "$output" "crash.c"
    done
}

@test "a stripped copy that is installed gets its lines from the debug package" {
    expect 1 elf-sym -e root/usr/bin/app "$(vaddr_of full exported)"
    assert_added lines app-dbgsym.deb
    assert_exported_has_lines -e root/usr/bin/app
    expect 1 elf-sym --no-cache -e root/usr/bin/app "$(vaddr_of full exported)"
}

@test ".dwo and .dwp files in a package are found, and one that is missing shows" {
    need llvm-dwp-19
    mkdir -p usr/bin
    build_crash usr/bin/app gcc -gsplit-dwarf
    cp usr/bin/app full
    id=$(build_id_of full)
    llvm-dwp-19 usr/bin/*.dwo -o usr/bin/app.dwp
    tar -cf dwo.tar usr/bin/app usr/bin/*.dwo
    tar -cf dwp.tar usr/bin/app usr/bin/app.dwp
    tar -cf bare.tar usr/bin/app
    rm -r usr

    expect 0 elf-cache add -o content bare.tar
    assert_equal "$output" partial
    assert_added lines dwo.tar
    assert_added lines dwp.tar
}

@test "a package that is damaged, too large or empty costs only itself" {
    cp app-dbgsym.deb bad.deb
    flip_bit bad.deb $(($(stat -c %s bad.deb) - 20))
    expect 1 elf-cache add -o content,path bad.deb app.deb
    assert_contains "$stderr" "bad.deb: truncated or malformed package"
    assert_contains "$output" $'symbols\tapp.deb!/usr/bin/app'

    expect 1 elf-cache add --max-unpacked 10K app.deb
    assert_contains "$stderr" "raise --max-unpacked"
    ELFBOX_CACHE=$PWD/small ELFBOX_CACHE_SIZE=28K expect 1 elf-cache add app.deb app-dbgsym.deb
    assert_contains "$stderr" "ELFBOX_CACHE_SIZE"

    echo text >text
    objcopy -R .note.gnu.build-id full nameless
    tar -cf text.tar text
    tar -cf nameless.tar nameless
    for case in 'text: not an ELF file' 'text.tar: holds no binary' 'nameless.tar!/nameless: has no build ID'; do
        expect 1 elf-cache add "${case%%[:!]*}"
        assert_contains "$stderr" "$case"
    done
}

@test "a package given to --debug-dir or --search gets a message that names elf-cache add" {
    for option in --debug-dir --search; do
        expect 1 elf-sym $option app-dbgsym.deb -e root/usr/bin/app "$(vaddr_of full exported)"
        assert_contains "$stderr" "elf-cache add app-dbgsym.deb"
    done
    expect 2 elf-verify --debug-dir app-dbgsym.deb app.deb
    assert_contains "$stderr" "elf-cache add"

    build_apk app.apk full
    assert_exported_has_lines --search app.apk --build-id "$id"
    assert_lacks "$stderr" "elf-cache"
}

@test "add stores a file's unwind rules, and prune removes those that are damaged" {
    elf-cache add root/usr/bin/{app,twin}
    local rules=("$ELFBOX_CACHE"/*.rules)

    flip_bit "${rules[0]}" 200
    elf-cache prune
    assert_equal "$(echo "$ELFBOX_CACHE"/*.rules)" "${rules[1]}"
}
