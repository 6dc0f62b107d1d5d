#!/usr/bin/env bats
# The last commit, built as a user and as a distribution would build it.

load ../cli/helpers

setup() {
    common_setup
    need git
    git clone -q "file://$PROJECT" checkout
    unset MAKEFLAGS
}

# Installs, removes the source, and does the main job with what is left.
assert_works_once_installed() { # SOURCE
    make -C "$1" -j"$(nproc)" install PREFIX="$PWD/installed" >/dev/null
    rm -rf "$1"

    build_chain app gcc -g
    PATH=$PWD/installed/bin:$PATH assert_chain app
}

@test "a clone builds, installs and works" {
    assert_works_once_installed checkout
}

@test "make dist gives the same bytes every time, and they build, install and work" {
    make -C checkout dist
    (umask 077 && git clone -q "file://$PROJECT" later && make -C later dist)
    cmp checkout/build/*.tar.gz later/build/*.tar.gz

    tar xf checkout/build/*.tar.gz
    assert_works_once_installed elfbox-*
}

@test "the Debian package builds without a network, and passes lintian and elf-verify" {
    need dpkg-buildpackage lintian
    need_namespaces -rn
    (cd checkout && unshare -rn dpkg-buildpackage -us -uc >../build.log 2>&1) || fail "$(tail build.log)"

    # The maintainer is a placeholder, for whoever uploads it to fill in.
    expect 0 lintian --fail-on error --suppress-tags bogus-mail-host,bogus-mail-host-in-debian-changelog ./*.changes

    # Debian's static libiberty has no DWARF, and is much of the smaller commands.
    expect 0 elf-verify --strict --min-coverage 50 ./*.deb
}
