#!/usr/bin/env bats
# If elf-verify --strict passes a set, gdb loads its debug files. CASES sets how many are tried.

load helpers
load packages

setup_file() {
    common_setup
    make_root
}

setup() {
    common_setup
    cp -a "$BATS_FILE_TMPDIR/root" .
    app_debug=$(debug_path_of root/usr/bin/app)
}

# Makes the tree NAME of the program `app`. The debug file is at PLACE, or else filed by its ID.
lay_out() { # NAME linked|unlinked [PLACE]
    local by_id file
    by_id=$(debug_path_of app)
    file=$1/${3:-${by_id#root/}}

    mkdir -p "$1/opt/app/bin" "${file%/*}"
    objcopy --only-keep-debug app "$file"
    objcopy --strip-all app "$1/opt/app/bin/app"
    [[ $2 == unlinked ]] || objcopy --add-gnu-debuglink="$file" "$1/opt/app/bin/app"
}

@test "one thing is damaged or moved at random, and gdb is the judge" {
    need gdb gdb-add-index clang-19 llvm-dwp-19 setpriv python3
    need_namespaces -rm
    [[ -d /usr/lib/debug && -d /opt && $(getconf LONG_BIT) == 64 ]] || skip "there is nowhere to install"

    build_app app
    cp app twin
    dwz -m common.debug -M /usr/lib/debug/.dwz/common.debug app twin
    lay_out debian linked
    install -D -m 644 common.debug debian/usr/lib/debug/.dwz/common.debug

    build_app app -gdwarf-4
    gdb-add-index app
    lay_out indexed linked usr/lib/debug/opt/app/bin/app.debug

    clang-19 -O1 -g "$TESTBINS"/package/{app,greet}.c -Wl,--build-id=sha1 -o app
    lay_out clang unlinked

    build_app app -gsplit-dwarf -gdwarf-4 -fdebug-prefix-map="$PWD=/build"
    lay_out split linked
    llvm-dwp-19 app-*.dwo -o split/opt/app/bin/app.dwp

    expect 0 python3 "$BATS_TEST_DIRNAME/damage_package.py" "${SEED:-1}" "${CASES:-12}" debian indexed clang split
    echo "# $output" >&3
}

@test "a stale CRC is an error where only the debuglink leads to the file" {
    mkdir -p "$DEBUG/usr/bin"
    mv "$app_debug" "$DEBUG/usr/bin"
    assert_findings '' root

    echo >>"$DEBUG/usr/bin/${app_debug##*/}"
    assert_findings "error debuglink-crc usr/bin/app" root
}

@test "a debug file or a dwz file that is compressed as a whole" {
    for file in "$app_debug" "$DEBUG/.dwz/app.debug"; do
        cp "$file" plain
        gzip <plain >"$file"
        expect 1 elf-verify --strict root
        assert_contains "$output" "is compressed as a whole"
        cp plain "$file"
    done
}

@test "modes that keep an ordinary user out, in a tree and in each kind of package" {
    local mode path

    for path in "600 $app_debug" "750 ${app_debug%/*}"; do
        read -r mode path <<<"$path"
        rm -r root && cp -a "$BATS_FILE_TMPDIR/root" .
        chmod "$mode" "$path"
        make_debs
        make_rpms

        for set in root 'app.deb app-dbgsym.deb' 'app.rpm app-dbgsym.rpm'; do
            # shellcheck disable=SC2086 # the words are meant to split
            expect 1 elf-verify --strict $set
            assert_contains "$output" $'warning\tprivate-debug-file'
            assert_contains "$output" "the mode of ${path#root/};"
        done
    done

    chmod 755 "$path"
    chmod 640 "$DEBUG/.dwz/app.debug"
    expect 1 elf-verify --strict -o check root
    assert_equal "$(xargs <<<"$output")" "private-debug-file private-debug-file"
}

@test "a .deb says where its files lie, though it has no usr" {
    make_debs
    mkdir staged/app-dbgsym/build
    mv staged/app-dbgsym/{usr,build}
    dpkg-deb -z1 --build staged/app-dbgsym misplaced.deb

    expect 1 elf-verify app.deb misplaced.deb
    assert_contains "$output" "lies where no debugger looks"
}

@test "every table that the entries refer to is there" {
    need clang-19
    build_app gcc -O2
    clang-19 -O1 -g "$TESTBINS"/package/{app,greet}.c -Wl,--build-id=sha1 -o clang
    build_app types -gdwarf-4 -fdebug-types-section

    for cut in gcc:{str,line_str,loclists,rnglists} clang:{str,str_offsets,addr} types:types; do
        objcopy -R ".debug_${cut#*:}" "${cut%:*}" cut
        assert_findings "error corrupt cut" cut --ignore unstripped
        assert_contains "$output" ".debug_${cut#*:}"
    done

    build_app split -gsplit-dwarf -gdwarf-4
    objcopy --dump-section .debug_addr=addresses split
    truncate -s $(($(readelf -wN -wi split | awk '/GNU_addr_base/ { base = $NF } END { print base }'))) addresses
    for change in --update-section=.debug_addr=addresses --remove-section=.debug_addr; do
        objcopy $change split cut
        assert_findings "error corrupt cut" cut split-*.dwo --ignore unstripped
    done

    LC_ALL=C sed -i 's/\.debug_str\x00/.other_str\x00/' "$DEBUG/.dwz/app.debug"
    expect 1 elf-verify root
    assert_contains "$output" $'error\tcorrupt'
}

@test "symbol tables and MiniDebugInfo are read, and a file without them is no better" {
    need xz eu-strip
    build_app full
    objcopy --only-keep-debug full app.debug
    objcopy -g app.debug mini
    strip full
    xz mini
    head -c -30 mini.xz >short.xz
    objcopy --add-section .gnu_debugdata=mini.xz full sound
    objcopy --add-section .gnu_debugdata=short.xz full short

    assert_findings '' sound app.debug
    assert_findings "error corrupt short" short app.debug

    objcopy --strip-all --keep-section='.debug_*' app.debug nameless.debug
    assert_findings "warning no-symbol-table full" full nameless.debug

    # eu-strip -g leaves the symbols in the binary, and the coverage is measured over those.
    gcc -c -x c - -o bare.o <<<"void bare(volatile int *p) { $(printf '*p += %d;' {1..50}) }"
    build_app named bare.o
    eu-strip -g -f named.debug named
    assert_findings "warning low-line-coverage named" named named.debug
    assert_findings '' named named.debug --min-coverage 1
}

@test "one finding hides no other" {
    build_app root/usr/bin/tool -O0 -fno-asynchronous-unwind-tables
    objcopy -R .debug_frame root/usr/bin/tool
    split_off root/usr/bin/tool root/usr/share/tool.debug
    objcopy -R .debug_aranges root/usr/share/tool.debug

    assert_findings "warning debuglink-crc usr/bin/tool
error no-debug-file usr/bin/tool
warning low-unwind-coverage usr/bin/tool" root
}
