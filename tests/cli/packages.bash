# shellcheck shell=bash disable=SC2154 # bats sets output and stderr
# Makes the trees and packages that elf-verify is tried on.

DEBUG=root/usr/lib/debug

build_app() { # OUTPUT [FLAG...]
    gcc -O1 -g "$TESTBINS/package/app.c" "$TESTBINS/package/greet.c" -Wl,--build-id=sha1 -o "$@"
}

debug_path_of() { # BINARY
    local id
    id=$(build_id_of "$1")
    echo "$DEBUG/.build-id/${id:0:2}/${id:2}.debug"
}

# Splits a binary as dh_strip does.
split_off() { # BINARY [DEBUG-FILE]
    local debug=${2:-$(debug_path_of "$1")}

    mkdir -p "$(dirname "$debug")"
    objcopy --only-keep-debug --compress-debug-sections "$1" "$debug"
    objcopy --strip-all --add-gnu-debuglink="$debug" "$1"
}

# A sound tree, `root`: a program and a library, their debug files, and a dwz file.
make_root() {
    need gcc dwz objcopy
    mkdir -p root/usr/{bin,lib} "$DEBUG/.dwz"
    build_app root/usr/bin/app
    gcc -O1 -g -shared -fPIC "$TESTBINS/package/greet.c" -Wl,--build-id=sha1 -o root/usr/lib/libgreet.so
    dwz -m "$DEBUG/.dwz/app.debug" -M /usr/lib/debug/.dwz/app.debug root/usr/bin/app root/usr/lib/libgreet.so
    split_off root/usr/bin/app
    split_off root/usr/lib/libgreet.so
}

# These make app.EXT and app-dbgsym.EXT from `root`.
make_debs() { # [DPKG-DEB-OPTION...]
    local name

    need dpkg-deb
    rm -rf staged
    mkdir -p staged/app-dbgsym/usr/lib
    cp -a root staged/app
    mv staged/app/usr/lib/debug staged/app-dbgsym/usr/lib

    for name in app app-dbgsym; do
        mkdir -m 755 "staged/$name/DEBIAN"
        printf '%s\n' "Package: $name" 'Version: 1' 'Architecture: all' \
            'Maintainer: Nobody <nobody@example.invalid>' 'Description: a test' >"staged/$name/DEBIAN/control"
        dpkg-deb --root-owner-group -z1 "$@" --build "staged/$name" "$name.deb" >/dev/null
    done
}

run_rpmbuild() { # SPEC [OPTION...]
    need rpmbuild
    HOME=$PWD rpmbuild -bb --nodeps --define "_topdir $PWD/rpm" --define "_tmppath $PWD/rpm" \
        --define "_rpmdir $PWD" --define '_rpmfilename %%{NAME}.rpm' "$@" >rpm.log 2>&1 ||
        fail "$(cat rpm.log)"
}

make_rpms() { # [PAYLOAD]
    cat >app.spec <<SPEC
%global __os_install_post %{nil}
%global debug_package %{nil}
%global _build_id_links none
%global _binary_payload ${1:-w1.gzdio}
Name: app
Version: 1
Release: 1
Summary: A test
License: MIT
AutoReqProv: no
%description
%package dbgsym
Summary: Its debug files
AutoReqProv: no
%description dbgsym
%install
cp -a "$PWD/root/." %{buildroot}
%files
/usr
%exclude /usr/lib/debug
%files dbgsym
/usr/lib/debug
SPEC
    run_rpmbuild app.spec
}

# Runs elf-verify, and compares all that it finds with lines of "SEVERITY CHECK PATH".
assert_findings() { # FINDINGS ARGUMENT...
    local wanted=$1 wanted_status=0
    shift

    [[ $wanted != *'error '* ]] || wanted_status=1
    expect $wanted_status elf-verify -o severity,check,path,message "$@"
    assert_equal "$(cut -f 1-3 <<<"$output" | tr '\t' ' ')" "$wanted"
    [[ $wanted ]] || assert_lacks "$stderr" ": 0 binaries"
}

# Prints the Nth block of the packaging recipe that names its language.
recipe() { # N
    awk -v wanted="$1" '/^```/ { inside = /[a-z]/ && ++blocks == wanted; next } inside' "$PROJECT/docs/recipes/packaging.md"
}
