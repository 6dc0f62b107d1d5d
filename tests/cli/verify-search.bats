#!/usr/bin/env bats
# elf-verify passes a layout exactly when elf-sym finds its files there, and warns if gdb would not.

load helpers
load packages

setup_file() {
    common_setup
    need dwz llvm-dwp-19

    build_app linked
    objcopy --only-keep-debug linked app.debug
    objcopy --strip-all linked bare
    objcopy --add-gnu-debuglink=app.debug bare linked
    build_app other -DVARIANT

    build_app shared
    cp shared twin
    dwz -m common.debug -M /usr/lib/debug/.dwz/common.debug shared twin

    build_app split -gsplit-dwarf -fdebug-prefix-map="$PWD=/build"
    llvm-dwp-19 split-*.dwo -o split.dwp
}

setup() {
    common_setup
    cp "$BATS_FILE_TMPDIR"/{linked,bare,other,shared,split,*.debug,*.dw?} .
}

id_path_of() { # FILE
    local id
    id=$(build_id_of "$1")
    echo ".build-id/${id:0:2}/${id:2}"
}

# A dwz or .dwo file that is missing leaves the lines, so its warning tells.
sym_verdict() { # VADDR OPTION...
    run --separate-stderr elf-sym --no-cache --root root -e root/usr/bin/app "${@:2}" "$1"
    [[ $output == *.c:[1-9]* && $stderr != *'not found'* ]] && echo found || echo lost
}

verify_verdict() { # ARGUMENT...
    run --separate-stderr elf-verify "$@"
    ((status < 2)) || fail "$stderr" || return
    if ((status == 0)) && [[ $output == *'where gdb does not look'* ]]; then
        echo ours
    else
        ((status == 0)) && [[ $output != *no-debug-file* ]] && echo found || echo lost
    fi
}

# Each line of the input is: VERDICT FILES FOLDER/[NAME] [LINK TARGET], below root/ or dir/.
# The verdict `ours` is for a place that only elfbox knows.
assert_layouts() { # BINARY FILE-WITH-SYMBOLS
    local vaddr wanted files place link target layout count=0
    vaddr=$(vaddr_of "$2" main)

    while read -r wanted files place link target; do
        layout="$files at $place $link"
        rm -rf root dir
        mkdir -p dir "$(dirname "$place.")"
        install -D "$1" root/usr/bin/app
        # shellcheck disable=SC2086 # a glob
        cp $files "$place"
        [[ ! $link ]] || { mkdir -p "$(dirname "$link")" && ln -s "$target" "$link"; }
        mkdir -p dir/usr/lib/debug
        tar -C root -cf root.tar .

        set -- "$1" "$2" --debug-dir dir --debug-dir dir/usr/lib/debug
        assert_equal "$layout: $(sym_verdict "$vaddr" "${@:3}")" "$layout: ${wanted/ours/found}"
        assert_equal "$layout: $(verify_verdict root "${@:3}")" "$layout: $wanted"
        assert_equal "$layout: $(verify_verdict root.tar "${@:3}")" "$layout: $wanted"
        count=$((count + 1))
    done
    ((count))
}

@test "a debug file that a debuglink names" {
    local id
    id=$(id_path_of linked)

    assert_layouts linked app.debug <<LAYOUTS
found app.debug $DEBUG/$id.debug
found app.debug root/usr/bin/
found app.debug root/usr/bin/.debug/
found app.debug $DEBUG/usr/bin/
ours app.debug $DEBUG/bin/
found app.debug root/opt/x $DEBUG/$id.debug /opt/x
found app.debug root/opt/x $DEBUG/$id.debug ../../../../../opt/x
found app.debug root/opt/debug/usr/bin/ $DEBUG /opt/debug
found app.debug dir/
found app.debug dir/usr/bin/
found app.debug dir/$id.debug
found app.debug dir/opt/x dir/usr/lib/debug/$id.debug /opt/x
lost app.debug $DEBUG/
lost app.debug $DEBUG/usr/lib/
lost app.debug $DEBUG/usr/bin/other.debug
lost app.debug root/usr/lib/$id.debug
lost app.debug root/usr/local/lib/debug/$id.debug
lost app.debug root/usr/share/app/
lost app.debug dir/deeper/
lost other $DEBUG/usr/bin/app.debug
lost other dir/$id.debug
LAYOUTS
}

@test "a debug file of a binary without a debuglink" {
    assert_layouts bare app.debug <<LAYOUTS
found app.debug $DEBUG/$(id_path_of bare).debug
ours app.debug $DEBUG/usr/bin/app
ours app.debug $DEBUG/usr/bin/app.debug
found app.debug dir/usr/bin/app
lost app.debug root/usr/bin/
lost app.debug root/usr/bin/.debug/
lost other $DEBUG/usr/bin/app
LAYOUTS
}

@test "a dwz file" {
    assert_layouts shared shared <<LAYOUTS
found common.debug $DEBUG/.dwz/
found common.debug $DEBUG/$(id_path_of common.debug).debug
ours common.debug root/usr/bin/
found common.debug root/opt/x $DEBUG/.dwz/common.debug /opt/x
found common.debug dir/.dwz/
found common.debug dir/
lost common.debug $DEBUG/
lost common.debug $DEBUG/.dwz/renamed.debug
lost common.debug $DEBUG/.dwz/deeper/
lost app.debug $DEBUG/.dwz/common.debug
LAYOUTS
}

@test "split DWARF" {
    assert_layouts split split <<LAYOUTS
found *.dwo root/build/
found *.dwo root/usr/bin/
found *.dwo dir/
found split.dwp root/usr/bin/app.dwp
found split.dwp $DEBUG/usr/bin/app.dwp
ours split.dwp $DEBUG/$(id_path_of split).dwp
found split.dwp dir/app.dwp
lost *.dwo $DEBUG/
lost *.dwo root/usr/lib/
lost split.dwp root/usr/bin/
lost split.dwp $DEBUG/app.dwp
LAYOUTS
}

@test "a misplaced file is named, with the place for it; one that is typed may lie anywhere" {
    install -D linked root/usr/bin/app
    install -D app.debug root/usr/share/app.debug

    assert_findings "error no-debug-file usr/bin/app" root
    assert_contains "$output" "usr/share/app.debug lies where no debugger looks"
    assert_contains "$output" "/usr/lib/debug/$(id_path_of linked).debug"
    assert_findings '' root app.debug
}

@test "perf's copy of a debug file does not pass a package" {
    install -D linked root/usr/bin/app
    install -D app.debug "home/.debug/$(id_path_of linked)/debug"
    mkdir empty

    HOME=$PWD/home assert_findings "error no-debug-file usr/bin/app" root --debug-dir empty --fetch
}
