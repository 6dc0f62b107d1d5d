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
    expect 1 elf-sym --frames /opt/gone/usr/bin/twin+0x1200
    assert_contains "$stderr" "twin: may be $ELFBOX_STORE"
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
        rm -rf "$ELFBOX_CACHE" "$ELFBOX_STORE"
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
    assert_exported_has_lines --no-cache -e root/usr/bin/app

    elf-cache remove app-dbgsym.deb
    expect 1 elf-sym -e root/usr/bin/app "$(vaddr_of full exported)"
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
    elf-cache remove dwo.tar

    # Another build's file of the same name comes first.
    mkdir -p usr/bin
    build_crash usr/bin/app gcc -gsplit-dwarf -O0
    llvm-dwp-19 usr/bin/*.dwo -o usr/bin/app.dwp
    tar -cf other.tar usr/bin/app.dwp
    rm -r usr
    tar -xf dwp.tar usr/bin/app.dwp
    tar -cf apart.tar usr
    rm -r usr
    elf-cache add other.tar apart.tar
    assert_added lines bare.tar
}

@test "a package that is damaged, too large or empty costs only itself" {
    cp app-dbgsym.deb bad.deb
    flip_bit bad.deb $(($(stat -c %s bad.deb) - 20))
    expect 1 elf-cache add -o content,path bad.deb app.deb
    assert_contains "$stderr" "bad.deb: truncated or malformed package"
    assert_contains "$output" $'symbols\tapp.deb!/usr/bin/app'

    expect 1 elf-cache add --max-unpacked 10K app.deb
    assert_contains "$stderr" "raise --max-unpacked"

    echo text >text
    tar -cf text.tar text
    for case in 'text: not an ELF file' 'text.tar: holds no binary'; do
        expect 1 elf-cache add "${case%%[:!]*}"
        assert_contains "$stderr" "$case"
    done
}

@test "added packages outlast eviction, prune and clear, and --sites works from them" {
    local sites
    sites=$(elf-sym -e full --debug-dir "$DEBUG" --sites -o kind,vaddr,location leaf)
    ELFBOX_CACHE_SIZE=28K assert_added lines app.deb app-dbgsym.deb
    rm -r root ./*.deb

    for action in prune clear; do
        expect 0 elf-cache $action
        assert_contains "$stderr" "kept 2 added packages"
    done
    assert_exported_has_lines --build-id "$id"
    assert_same "$(elf-sym --build-id "$id" --sites -o kind,vaddr,location leaf)" "$sites"
    assert_same "$(elf-buildid "$(elf-buildid --find-debug "$id")" -o build_id)" "$id"
}

@test "a core's values are read from the added packages alone" {
    mkdir -p usr/bin
    gcc -g -O0 -Wl,--build-id -xc - -o usr/bin/valued <<'C'
#include <stdio.h>
#include <unistd.h>
void rest(int ticket) { puts("1 2"); fflush(stdout); pause(); }
int main(void) { rest(4711); }
C
    objcopy --only-keep-debug usr/bin/valued valued.debug
    strip usr/bin/valued
    tar -cf program.tar usr
    tar -cf debug.tar valued.debug
    start_waiting usr/bin/valued
    pid=$waiting write_core
    elf-cache add program.tar debug.tar
    rm -r usr ./*.tar valued.debug

    expect 0 elf-stack --args core
    assert_contains "$output" "ticket = 4711"
}

@test "list shows the added files, and remove takes them out by package, key or build ID" {
    in_store() { elf-cache list --json | jq -r 'select(.place == "store") | "\(.content) \(.path)"' | sort; }
    assert_added lines app.deb app-dbgsym.deb
    assert_added lines app.deb
    assert_equal "$(in_store | cut -d! -f1 | uniq -c | xargs)" \
        "2 binary app.deb 2 debug app-dbgsym.deb 1 dwz app-dbgsym.deb"

    expect 0 elf-cache remove -o content "${id^^}"
    assert_equal "$(sort <<<"$output" | xargs)" "binary debug"
    assert_contains "$(in_store)" "binary app.deb!/usr/bin/twin"
    expect 1 elf-cache remove "$id"
    run ! elf-sym --build-id "$id" "$(vaddr_of full exported)"

    assert_added lines app.deb app-dbgsym.deb
    mv app.deb renamed.deb
    rm app-dbgsym.deb
    expect 0 elf-cache remove renamed.deb app-dbgsym.deb
    assert_equal "$(cd "$ELFBOX_STORE" && find . ! -type d | sort | xargs)" "./format ./lock"
}

@test "a list of paths whose lines end in CR is refused for that, unless a file has the name" {
    for command in 'elf-cache remove' 'elf-cache add' elf-buildid elf-plt; do
        # shellcheck disable=SC2086 # a command and its action
        expect 1 $command < <(printf 'app.deb\rapp-dbgsym.deb\r')
        assert_contains "$stderr" 'line 1: holds a CR'
    done

    cp root/usr/bin/app $'a\rb'
    expect 0 elf-buildid -o build_id <<<$'a\rb'
    assert_equal "$output" "$id"
}

@test "remove refuses a name that two packages have" {
    for name in app twin; do
        tar -C root -cf release.tar usr/bin/$name
        elf-cache add release.tar
    done
    rm release.tar

    expect 1 elf-cache remove release.tar
    assert_contains "$stderr" "several added packages"
    expect 0 elf-cache remove -o path "$(elf-cache list -o key,path | awk '/!.*twin/ { print $1 }')"
    assert_equal "$output" release.tar!/usr/bin/twin
}

@test "an add that is killed, or finds no room, leaves the store whole" {
    need strace
    assert_added symbols app.deb
    local before
    before=$(find "$ELFBOX_STORE" ! -type d | sort)

    for point in /^symlink:when=2 syncfs /^rename:when=2; do
        expect 137 strace -f -o /dev/null -e "inject=$point:signal=KILL" elf-cache add app-dbgsym.deb
        assert_lacks "$(elf-cache list)" app-dbgsym
        expect 1 elf-buildid --find-debug "$id"
    done

    expect 1 bash -c 'set -o pipefail; (ulimit -f 2; elf-cache add app-dbgsym.deb) 2>&1 | cat'
    assert_contains "$output" ELFBOX_STORE
    assert_equal "$(find "$ELFBOX_STORE" ! -type d | sort)" "$before"
    assert_added lines app-dbgsym.deb
}

@test "no name in a package leads out of the store, and namesakes are all kept" {
    objcopy -R .note.gnu.build-id full nameless
    tar -cPf odd.tar --transform 's,.*,../../../../escaped,' full root/usr/bin/twin nameless
    chmod 600 odd.tar

    expect 0 elf-cache add -o file odd.tar
    assert_equal "$(grep -c "^$ELFBOX_STORE/packages/[0-9a-f]*/[0-9]/escaped$" <<<"$output")" 3
    assert_equal "$(find "$ELFBOX_STORE"/packages/*/* -perm /077)" ""
    assert_exported_has_lines --build-id "$id"
}

@test "the store lies in the XDG data folder, and one of another format is left alone" {
    ELFBOX_STORE='' XDG_DATA_HOME=$PWD/data elf-cache add app.deb
    ELFBOX_STORE='' XDG_DATA_HOME='' HOME=$PWD elf-cache add app.deb
    cmp {data,.local/share}/elfbox/format

    export ELFBOX_STORE=$PWD/data/elfbox
    echo 'elfbox store 2' >data/elfbox/format
    for action in add remove; do
        expect 2 elf-cache $action app.deb
        assert_contains "$stderr" "not a format that this version"
    done
    expect 1 elf-buildid --find-debug "$id"
    assert_equal "$(grep -c 'added packages are not used' <<<"$stderr")" 1
}

# The hashes are libxxhash's XXH3_64bits() of "binary-id 0123456789abcdef" and "binary-name libold.so".
@test "a store that is laid out as elfbox-store(5) gives version 1 still opens" {
    local package=$ELFBOX_STORE/packages/00000000000000aa hash
    mkdir -p "$package/1"
    echo 'int old(void) { return 1; }' |
        gcc -g -shared -xc - -Wl,--build-id=0x0123456789abcdef -o "$package/1/libold.so"
    printf '%s\0' old.deb 1/libold.so binary 0123456789abcdef /usr/lib/libold.so >"$package/manifest"
    echo 'elfbox store 1' >"$ELFBOX_STORE/format"

    for hash in 9254f1c68367870b 622b46035321ad23; do
        mkdir -p "$ELFBOX_STORE/index/${hash:0:2}"
        ln -s ../../packages/00000000000000aa/1/libold.so "$ELFBOX_STORE/index/${hash:0:2}/$hash.00000000000000aa.1"
    done

    assert_equal "$(elf-cache list -o content,path)" $'binary\told.deb!/usr/lib/libold.so'
    for file in 0123456789abcdef /gone/libold.so; do
        expect 0 elf-sym --frames --vaddr -o symbol "$file+$(vaddr_of "$package/1/libold.so" old)"
        assert_equal "$output" old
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
