#!/usr/bin/env bats
# The one search: every mode uses every source, and the user's word beats the cache's.

load helpers

setup() {
    common_setup
    build_split_chain app
    IFS=$'\t' read -r vaddr truth <<<"$(./app)"
}

# Files that were written a moment ago get no shortcut in the cache, so a warm run needs a pause.
warm_up() { # COMMAND...
    sleep 0.05
    "$@" >/dev/null 2>&1 || true
}

@test "a debug file under --search serves every mode, whatever it is called" {
    mkdir -p dbg/deep
    mv app.debug dbg/deep/anything
    offset=$(elf-base -e app -o offset "$vaddr")

    assert_chain app -e app --search dbg --no-cache
    assert_chain app --build-id "$(build_id_of app)" --search dbg --no-cache

    expect 0 elf-sym --frames --json --no-cache --search dbg "./app $offset"
    assert_same "$(as_chain <<<"$output")" "$truth"
    expect 0 elf-sym --frames --json --no-cache --search dbg --search app "$(build_id_of app) $offset"
    assert_same "$(as_chain <<<"$output")" "$truth"

    expect 0 elf-sym --filter --no-cache --search dbg <<<"    #0 $(printf %#x $((0x55d000000000 + vaddr)))  (./app+$vaddr)"
    assert_contains "$output" chain.h
    expect 0 "$BUILD/compat/addr2line" --no-cache --search dbg -e app "$vaddr"
    assert_contains "$output" chain.h
    expect 0 elf-buildid --find-debug --search dbg app
    assert_equal "$output" dbg/deep/anything
    expect 0 elf-cache add -o content --search dbg app
    assert_equal "$output" lines
}

@test "one that is put under --search later is noticed, and so is its removal" {
    mkdir dbg
    warm_up elf-sym -e app --search dbg "$vaddr"

    mv app.debug dbg
    warm_up elf-sym -e app --search dbg "$vaddr"
    assert_chain app -e app --search dbg

    rm dbg/app.debug
    expect 1 elf-sym -e app --search dbg "$vaddr"
}

@test "without a build ID, the debuglink's name and CRC find it under --search" {
    objcopy --remove-section .note.gnu.build-id app.debug
    objcopy --remove-section .note.gnu.build-id --add-gnu-debuglink=app.debug app
    mkdir -p dbg/a dbg/b
    (cat app.debug && echo) >dbg/a/app.debug
    mv app.debug dbg/b

    assert_chain app -e app --search dbg
    assert_equal "$stderr" ""
}

@test "dwz, .dwo and .dwp files are found under --search" {
    need dwz llvm-dwp-19
    mkdir parts

    build_chain one gcc -g
    cp one two
    dwz -m common -M /nowhere/common one two
    mv common parts/renamed
    assert_chain one -e one --search parts

    build_chain split gcc -g -gsplit-dwarf -gdwarf-4
    llvm-dwp-19 -e split -o package
    mv ./*.dwo parts
    assert_chain split -e split --search parts

    rm parts/*.dwo
    mv package parts/split.dwp
    assert_chain split -e split --search parts
}

@test "a maps file's binary is found under --search by its name" {
    mkdir moved
    mv app.debug moved
    cp app moved
    read -r offset size < <(readelf -lW app | awk '$1 == "LOAD" && /R E/ { print $2, $5 }')
    printf '%x-%x r-xp %x /gone/app\n' $((0x10000000 + offset)) \
        $((0x10000000 + (offset + size + 0xfff & ~0xfff))) "$offset" >maps

    expect 0 elf-sym --maps maps --search moved --json "$(printf %x $((0x10000000 + vaddr)))"
    assert_same "$(as_chain <<<"$output")" "$truth"
}

@test "a debuglink is sought beside a symbolic link, and beside its target" {
    mkdir store tree other
    objcopy --add-gnu-debuglink=app.debug app store/1111
    mv app.debug store/2222
    ln -s ../store/1111 tree/app
    ln -s ../store/1111 other/app
    ln -s ../store/2222 tree/app.debug

    warm_up elf-sym -e other/app "$vaddr"
    assert_chain app -e tree/app
    expect 0 elf-buildid --find-debug tree/app

    mv store/2222 store/app.debug
    assert_chain app -e other/app
}

@test "a .dwo whose compilation folder is . or gone is found from the working folder" {
    mkdir objects bin
    gcc -O1 -c "$TESTBINS/chain/probe.c"

    for folder in . /gone; do
        gcc -O2 -g -gsplit-dwarf "-fdebug-prefix-map=$PWD=$folder" -c "$TESTBINS/chain/chain.c" \
            -o objects/chain.o
        gcc objects/chain.o probe.o -o bin/split

        (cd bin && warm_up elf-sym -e split 0)
        assert_chain bin/split
    done
}

@test "a file that the user names wins over the cache's memory of its build ID" {
    need patchelf
    mkdir ship
    build_chain built gcc -g -fno-pie -no-pie
    cp built ship/app
    patchelf --set-rpath "/$(printf %0300d 0)" ship/app
    IFS=$'\t' read -r vaddr truth <<<"$(ship/app)"

    read -r offset start < <(readelf -lW ship/app | awk '$1 == "LOAD" && /R E/ { print $2, $3 }')
    frame="$(build_id_of built) $(printf %x $((vaddr - start + offset)))"
    assert_lacks "$(readelf -lW built | grep 'R E')" "$offset $start"

    elf-cache add built
    expect 0 elf-sym --frames --json --search ship "$frame"
    assert_same "$(as_chain <<<"$output")" "$truth"

    run --separate-stderr elf-sym --frames --search ship --search built "$frame"
    assert_contains "$stderr" "have one build ID, but their code at different offsets"
}

@test "a download that we cannot use stays in the shared cache" {
    kept=$DEBUGINFOD_CACHE_PATH/$(build_id_of app)/debuginfo
    export DEBUGINFOD_URLS=file://$PWD/empty
    mkdir empty

    install -D app "$kept"
    expect 1 elf-sym -e "$kept" "$vaddr"
    cmp app "$kept"

    for contents in 'in a format of the future' "$(head -c 4 app)"; do
        echo "$contents" >"$kept"
        expect 1 elf-sym -e app "$vaddr"
        assert_contains "$stderr" "not used"
        assert_equal "$(<"$kept")" "$contents"
    done
}

@test "a file that no server has stays warm, until one has it" {
    export DEBUGINFOD_URLS=file://$PWD/served
    mkdir served
    warm_up elf-sym -e app "$vaddr"
    warm_up elf-sym -e app "$vaddr"

    # Only a search that really runs says where it looked.
    expect 1 elf-sym -v -e app "$vaddr"
    assert_contains "$stderr" "from the cache"
    assert_lacks "$stderr" ".build-id/"

    install -D app.debug "served/buildid/$(build_id_of app)/debuginfo"
    assert_chain app -e app --refetch
}
