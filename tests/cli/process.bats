#!/usr/bin/env bats
# Live processes and saved maps, in elf-base, elf-sym and elf-buildid.

load helpers
load process

setup_file() {
    common_setup
    link_with app -g -O1 -w -fno-toplevel-reorder -DPAGE_A_FUNCTION "$TESTBINS/resident/resident.c"
    build_plugin tiny.so -fuse-ld=lld
    build_plugin other.so -fuse-ld=lld -DNAME=other
    build_plugin gaps.so -fuse-ld=lld -Wl,-z,max-page-size=65536
}

setup() {
    common_setup
    cp "$BATS_FILE_TMPDIR"/{app,*.so} .
}

teardown() {
    stop_asking
    stop_resident
    [[ -z ${perf_map:-} ]] || rm -f "$perf_map"
}

@test "code, data and the anonymous tail of .bss, live and from saved maps" {
    mv app 'my app'
    start_resident './my app'
    cat "/proc/$pid/maps" >maps
    cat "/proc/$pid/smaps" >smaps

    for name in target datum tail; do
        tell show $name
        assert_place $name -p "$pid"
        assert_place $name --maps maps
    done
    assert_lacks "$mapping" app
    assert_place tail --maps smaps

    mkdir -p "tree/proc/$pid" "tree$PWD"
    mv maps "tree/proc/$pid"
    mv 'my app' "tree$PWD"
    assert_place tail --root tree -p "$pid"
}

@test "with no address, each mapping's bias; and each object's build ID" {
    start_resident ./app
    tell load ./gaps.so
    tell map "$PWD/app"
    tell find plugin

    expect 0 elf-base -p "$pid" -o bias,path
    assert_equal "$(grep gaps.so <<<"$output" | uniq -c | xargs)" "$(readelf -lW gaps.so | grep -c LOAD) $bias $PWD/gaps.so"

    expect 0 elf-buildid -p "$pid"
    assert_contains "$output" '[vdso]'
    assert_equal "$(grep -c / <<<"$output")" 4
    while read -r id path; do
        assert_same "$id" "$(build_id_of "$path")"
    done < <(grep / <<<"$output")
}

@test "the vDSO" {
    start_resident ./app
    grep -qF '[vdso]' "/proc/$pid/maps" || skip "there is no vDSO"
    tell show vdso

    expect 0 elf-sym -p "$pid" -o path,vaddr,symbol "$address"
    [[ $output == $'[vdso]\t'"$vaddr"$'\t'*clock_getres ]]
    assert_contains "$(elf-base -p "$pid" -o build_id,offset "$address" | elf-sym --no-cache --frames)" clock_getres

    sed -E 's/ [0-9]+( +\/)/ 1\1/' "/proc/$pid/maps" >elsewhere
    expect 1 elf-sym --maps elsewhere "$address"
    assert_contains "$stderr" "may be another kernel's"
}

@test "text that was moved to anonymous memory, private or shared" {
    for sharing in '' shared; do
        start_resident ./app
        tell move-text $sharing

        for name in target after moved; do
            tell show $name
            assert_place $name -p "$pid"
        done
        assert_lacks "$mapping" app
    done
}

@test "a library in one page, loaded twice, and one with gaps" {
    start_resident ./app

    for command in 'load ./tiny.so' 'load-again ./tiny.so' 'load ./gaps.so'; do
        tell "$command"
        sed -E 's/ [-r][-w][-x]p / /' "/proc/$pid/maps" >no-permissions

        for name in plugin plugin_datum; do
            tell find $name
            assert_place $name -p "$pid"
            assert_place $name --maps no-permissions
        done
    done
}

@test "what belongs to no object says what it is" {
    start_resident ./app
    tell allocate
    expect 1 elf-sym -p "$pid" --json "$reply" 10
    assert_contains "${lines[0]}" 'is in anonymous memory'
    assert_contains "${lines[1]}" '0x10 is not mapped'

    tell map "$PWD/app"
    expect 1 elf-base -p "$pid" "$reply"
    assert_contains "$stderr" 'plain data'

    tell map "$TESTBINS/resident/plugin.c"
    expect 1 elf-base -p "$pid" "$reply"
    assert_contains "$stderr" 'plugin.c: not an ELF file'
}

@test "a program and a library that were replaced while mapped" {
    start_resident ./app
    tell load ./tiny.so
    tell find plugin
    id=$(build_id_of tiny.so)
    mv other.so tiny.so
    mv gaps.so app

    assert_place plugin -p "$pid"
    assert_contains "$(elf-buildid -p "$pid")" "$id"$'\t'"$PWD/tiny.so"

    cat "/proc/$pid/maps" >maps
    expect 1 elf-sym --maps maps "$address"
    assert_contains "$stderr" 'tiny.so: was deleted or replaced while it was mapped'
    assert_place plugin --maps maps -e "$BATS_FILE_TMPDIR/tiny.so"

    tell show target
    assert_place target -p "$pid"
}

@test "without root: a deleted program by its exe link, a library by its ID, or else out of memory" {
    drop_privilege
    start_resident "${as_user[@]}" ./app
    tell load ./tiny.so
    tell find plugin
    rm app
    mv other.so tiny.so

    assert_place plugin -p "$pid" --no-cache
    assert_contains "$stderr" "exported symbols from the process's memory"

    expect 0 "${as_user[@]}" elf-sym -p "$pid" --search "$BATS_FILE_TMPDIR" -o function "$address"
    assert_equal "$output $stderr" 'plugin '

    tell show target
    assert_place target -p "$pid"
}

@test "without root: a replaced library that has no ID is not taken for its successor" {
    drop_privilege
    build_plugin old.so -DNAME=older -Wl,--build-id=none
    build_plugin new.so -DNAME=newer -Wl,--build-id=none
    cmp -n 400 old.so new.so

    start_resident "${as_user[@]}" ./app
    tell load ./old.so
    tell find older
    mv new.so old.so
    assert_place older -p "$pid"
}

@test "saved maps whose file has been rebuilt since do not pass in silence" {
    start_resident ./app
    tell load ./tiny.so
    tell find plugin
    cat "/proc/$pid/maps" >maps

    mv other.so tiny.so
    run --separate-stderr elf-sym --maps maps "$address"
    assert_contains "$stderr" 'has another inode'

    mv app tiny.so
    expect 1 elf-sym --maps maps "$address"
}

@test "another mount namespace, with its own debug files" {
    need_namespaces -Urm
    mkdir inside
    cp other.so inside/plugin.so
    objcopy --only-keep-debug tiny.so plugin.debug
    objcopy --strip-all --add-gnu-debuglink=plugin.debug tiny.so plugin.so

    start_resident unshare -Urm sh -c 'mount -t tmpfs none inside && mv plugin.* inside && exec ./app'
    tell load ./inside/plugin.so
    tell find plugin
    assert_place plugin -p "$pid"
    assert_equal "$(elf-sym -p "$pid" -o function "$address")" plugin

    drop_privilege
    assert_place plugin -p "$pid" --no-cache
}

@test "a chroot, with its own debug files" {
    need_namespaces -Ur
    mkdir jail
    objcopy --only-keep-debug tiny.so tiny.debug
    install_debug_file tiny.debug jail/usr/lib/debug
    strip tiny.so -o jail/plugin.so

    start_resident unshare -Ur ./app
    tell load ./jail/plugin.so
    tell find plugin
    place=$address
    tell chroot jail
    assert_equal "$reply $(elf-sym -p "$pid" -o function,path "$place")" $'0 plugin\t'"$PWD/jail/plugin.so"
}

@test "a library that is mapped from inside an APK" {
    need python3
    start_resident ./app
    tell load-from-zip "$(build_apk base.apk tiny.so)" base.apk
    address=$(printf %x $((reply + $(vaddr_of tiny.so plugin))))

    expect 0 elf-sym -p "$pid" -o function,path,build_id "$address"
    assert_equal "$output" $'plugin\t'"$PWD/base.apk!/lib/libplugin.so"$'\t'"$(build_id_of tiny.so)"

    rm ./*.so
    for columns in build_id,offset path,offset; do
        elf-base -p "$pid" -o $columns "$address" >frame
        assert_equal "$(elf-sym --no-cache --frames --search . -o function <frame)" plugin
    done
}

@test "a co-process follows libraries as they come and go, and then the exit" {
    start_resident ./app
    start_asking elf-sym -p "$pid" -o symbol
    tell show target
    ask "$address"
    assert_equal "$answer" target

    tell load ./tiny.so
    tell find plugin
    ask "$address"
    assert_equal "$answer" plugin

    # The same path, and most likely the same inode number and address.
    tell unload
    rm tiny.so
    cp other.so tiny.so
    tell load ./tiny.so
    tell find other
    ask "$address"
    assert_equal "$answer" other

    stop_resident
    ask "$address"
    assert_equal "$answer" other
    assert_contains "$(cat tool.err)" "process $pid: has exited"
}

@test "a process whose first thread has ended" {
    start_resident ./app
    tell end-first-thread
    until grep -q zombie "/proc/$pid/status"; do sleep 0.01; done
    tell show getpid

    assert_same "$(elf-base -p "$pid" -o vaddr "$address")" "$vaddr"
}

@test "a process that is not there, or that we may not read" {
    drop_privilege
    start_resident ./app
    tell hide
    expect 2 "${as_user[@]}" elf-sym -p "$pid" 10
    assert_contains "$stderr" "process $pid: permission denied"

    stop_resident
    expect 2 elf-buildid -p "$pid"
    assert_contains "$stderr" "process $pid: no such process"
}

@test "maps as people save them" {
    start_resident ./app
    tell show target
    cat "/proc/$pid/maps" >maps

    { printf '\xef\xbb\xbf$ cat /proc/1/maps\r\n' && sed 's/$/\r/; s/ \+/\t/g' maps; } >windows
    iconv -t UTF-16 maps >wide
    tac maps | head -c -1 >reversed
    grep r-xp maps >code-only
    for file in windows wide reversed code-only; do
        assert_place target --maps $file
    done

    expect 2 elf-base --maps "$TESTBINS/resident/plugin.c"
    assert_contains "$stderr" 'holds no mapping'
    expect 2 elf-base --maps <(tr '\n' '\r' <maps)
    assert_contains "$stderr" 'end in CR alone'
    expect 2 elf-base --maps <(cat maps && echo '1000-ffffffffffff r-xp 0 0:0 0')
    assert_contains "$stderr" 'mappings overlap'
}

@test "JIT code is named by the perf map, as it grows; later entries win" {
    start_resident ./app
    tell allocate
    code=${reply#0x} perf_map=/tmp/perf-$pid.map
    inside=$(printf %x $((reply + 0x18)))

    echo "$code 100 first version" >"$perf_map"
    start_asking elf-sym -p "$pid" -o place,path
    ask "$inside"
    assert_equal "$answer" $'first version+0x18\t'"$perf_map"

    printf '%x 10 JS:*second a.js:1\n%s 100 half writ' $((reply + 0x10)) "$code" >>"$perf_map"
    ask "$inside"
    assert_equal "$answer" $'JS:*second a.js:1+0x8\t'"$perf_map"

    { echo ten && seq -f '%g 1 filler' 1000; } >>"$perf_map"
    ask "$inside"
    assert_equal "$answer" $'half written+0x18\t'"$perf_map"
}

@test "a perf map is read through the process's own namespaces" {
    need_namespaces -Urmpf
    mkdir -p own/tmp
    start_resident unshare -Urmpf --kill-child ./app
    inner=$(pgrep -P "$pid")
    tell allocate
    code=$reply
    tell chroot own

    echo "$code 100 contained" >own/tmp/perf-1.map
    assert_equal "$(elf-sym -p "$inner" -o symbol "$code")" contained
}

@test "a perf map that is stale, a link, or a stranger's is not believed" {
    start_resident ./app
    tell allocate
    perf_map=/tmp/perf-$pid.map
    echo "$reply 100 planted" >planted

    ln -s "$PWD/planted" "$perf_map"
    expect 1 elf-sym -p "$pid" "$reply"
    assert_contains "$stderr" 'is a symbolic link; not used'

    mv planted "$perf_map"
    touch -d '1 hour ago' "$perf_map"
    expect 1 elf-sym -p "$pid" "$reply"
    assert_contains "$stderr" 'is older than the process; not used'

    touch "$perf_map"
    expect 0 elf-sym -p "$pid" "$reply"
    chown 54321 "$perf_map" 2>/dev/null || skip "only root can give a file away"
    expect 1 elf-sym -p "$pid" "$reply"
    assert_contains "$stderr" 'belongs to user 54321'
}
