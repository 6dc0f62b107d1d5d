#!/usr/bin/env bats
# Finding the debug file on this machine, and refusing the wrong one.

load helpers

setup() {
    common_setup
    build_split_chain app
}

assert_no_frames() { # ELF-SYM-ARGUMENT...
    run --separate-stderr elf-sym --json "$@" "$(./app | cut -f1)"
    assert_equal "$(jq -c .frames <<<"$output")" '[]'
}

@test "by build ID, under --debug-dir and under --root" {
    assert_no_frames -e app
    install_debug_file app.debug root/usr/lib/debug

    assert_chain app -e app --debug-dir root/usr/lib/debug
    assert_chain app -e app --root root
    assert_chain app --build-id "$(build_id_of app)" --root root
}

@test "by debuglink: beside it, in .debug, and mirrored in the debug folder" {
    objcopy --add-gnu-debuglink=app.debug app
    assert_chain app

    mkdir .debug
    mv app.debug .debug
    assert_chain app

    mkdir -p "debug/$PWD"
    mv .debug/app.debug "debug/$PWD"
    assert_chain app -e app --debug-dir debug
}

@test "without a build ID, the debuglink's CRC decides" {
    objcopy --remove-section .note.gnu.build-id app.debug
    objcopy --remove-section .note.gnu.build-id --add-gnu-debuglink=app.debug app
    assert_chain app

    echo >>app.debug
    assert_no_frames -e app
    assert_contains "$stderr" "app.debug: its CRC is not the one in the debuglink"
}

@test "in the debuginfod client's cache, with no server" {
    install -D app.debug "$DEBUGINFOD_CACHE_PATH/$(build_id_of app)/debuginfo"

    assert_chain app
}

@test "a file with another ID is never used, and the user is told every time" {
    build_split_chain other -Dleaf=impostor
    install_debug_file app.debug debug
    cp other.debug debug/.build-id/*/*.debug

    for _ in cold warm; do
        assert_no_frames -e app --debug-dir debug
        assert_contains "$stderr" "has build ID $(build_id_of other), not $(build_id_of app)"
    done

    install_debug_file app.debug later
    assert_chain app -e app --debug-dir debug --debug-dir later
}

@test "-e with a --build-id that it lacks is refused" {
    expect 2 elf-sym -e app --build-id 0123456789abcdef 0
    assert_contains "$stderr" "not 0123456789abcdef"
}

@test "--find-debug takes files and IDs" {
    install_debug_file app.debug debug
    found=$(echo debug/.build-id/*/*.debug)

    expect 1 elf-buildid --find-debug --debug-dir debug app "$(build_id_of app)" 0123456789abcdef
    assert_equal "$output" "$found"$'\n'"$found"$'\n??'
    assert_contains "$stderr" "0123456789abcdef: no debug file was found"
}

@test "-v says where it looked, and what it used" {
    install_debug_file app.debug second

    assert_chain app -e app -v --debug-dir first --debug-dir second
    assert_contains "$stderr" first/.build-id/
    assert_contains "$stderr" "$(echo second/.build-id/*/*.debug): used"
}

@test "a debuglink, dwz or .dwo name that leads to a FIFO or a device is not read" {
    need dwz
    objcopy --add-gnu-debuglink=app.debug app
    build_chain split gcc -g -gsplit-dwarf
    build_chain one gcc -g
    build_chain two gcc -g -Douter=second
    dwz -m common.dwz -M common.dwz one two

    for plant in mkfifo 'ln -s /dev/zero'; do
        for name in app.debug ./*.dwo common.dwz; do rm "$name" && $plant "$name"; done

        for program in app split one; do
            run timeout 20 elf-sym -e $program "$(./$program | cut -f1)"
            assert_contains "$output" "not a regular file"
        done
    done
}

@test "under --root, this machine's debug file serves a library with its build ID" {
    local libc debug
    libc=$(gcc -print-file-name=libc.so.6)
    debug=$(elf-buildid --find-debug "$libc") || skip_unless_ci "libc's debug file is not installed"
    install -D "$libc" root/lib/libc.so.6

    expect 0 elf-sym --root root -e root/lib/libc.so.6 -o source "$(vaddr_of "$debug" abort)"
    assert_contains "$output" abort.c
}

@test "no name or link leads out of --root" {
    need dwz
    mkdir -p root/bin
    objcopy --add-gnu-debuglink=app.debug app root/bin/app
    ln -s "$PWD/app.debug" root/bin/app.debug
    assert_no_frames -e root/bin/app --root root

    for name in "$PWD/common.dwz" ../../common.dwz; do
        build_chain root/bin/one gcc -g
        build_chain two gcc -g -Douter=second
        dwz -m common.dwz -M "$name" root/bin/one two

        expect 0 elf-sym -e root/bin/one --root root "$(root/bin/one | cut -f1)"
        assert_lacks "$output" leaf
        assert_contains "$stderr" common.dwz
    done
}
