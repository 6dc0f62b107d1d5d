#!/usr/bin/env bats
# The last commit, built and installed as a user and as a distribution would, in clean Debian trees,
# as an rpm, against musl, and as one static file.
# shellcheck disable=SC2016 # a hook's $1 is the tree, which mmdebstrap fills in

load ../cli/helpers
load ../cli/crash

setup() {
    common_setup
    need git
    git clone -q "file://$PROJECT" checkout
    unset MAKEFLAGS
}

# Makes a tree with only apt, runs the hooks on it, and throws it away.
in_clean_tree() { # MMDEBSTRAP-OPTION...
    local as_host

    need mmdebstrap
    need_namespaces -rmn

    # A machine that uses a snapshot of the archive has this set.
    as_host=$(apt-config dump Acquire::Check-Valid-Until)

    env -i PATH=/usr/sbin:/usr/bin:/sbin:/bin TMPDIR="${TMPDIR:-/tmp}" \
        mmdebstrap --variant=apt --format=null ${as_host:+"--aptopt=$as_host"} "$@" "${SUITE:-bookworm}" \
        >tree.log 2>&1 || fail "$(grep -A 8 '^ *not ok' tree.log || tail -n 30 tree.log)"
}

# Leaves a core and a recording in `job`. The program is static, since the tree's libc may be another build.
make_job() {
    need gdb
    mkdir job
    build_crash job/app gcc -static
    gdb -nx -batch -ex run -ex 'gcore job/core' --args job/app fault &>gdb.log
    record_profile job/perf.data --call-graph dwarf -- job/app spin

    cat >job/run <<'SCRIPT'
set -e
cd /job
elf-stack --core core -e app >stack
elf-prof --search . >folded
elf-prof --search . --svg flame.svg
SCRIPT
}

RUN_JOB=(
    --customize-hook='copy-in job /'
    --customize-hook='test ! -e "$1/checkout" && chroot "$1" env PATH=/usr/local/bin:/usr/bin sh /job/run'
    --customize-hook='sync-out /job job'
)

assert_job_done() {
    assert_same "$(stack_frames <job/stack)" "$(marked fault leaf outer exported main)"
    assert_contains "$(<job/folded)" ';main;exported;outer;leaf;spin '
    grep -q '<title>spin ' job/flame.svg
}

@test "a clone builds with the packages of build.txt alone, and once installed gives a stack and a flame graph" {
    make_job
    in_clean_tree --customize-hook='copy-in checkout /' \
        --customize-hook='chroot "$1" sh -c "cd /checkout && tests/install-deps all && make -j$(nproc) install"' \
        --customize-hook='rm -r "$1/checkout"' "${RUN_JOB[@]}"
    assert_job_done
}

@test "the Debian package builds with its Build-Depends and no network, passes the checkers, and works with its Depends" {
    need lintian
    mkdir packages
    in_clean_tree --customize-hook='copy-in checkout /srv' \
        --customize-hook='chroot "$1" apt-get -qqy build-dep /srv/checkout' \
        --customize-hook='unshare -n chroot "$1" sh -c "cd /srv/checkout && dpkg-buildpackage -us -uc"' \
        --customize-hook='rm -r "$1/srv/checkout"' --customize-hook='sync-out /srv packages'

    # The maintainer is a placeholder, for whoever uploads it to fill in.
    expect 0 lintian --fail-on error,warning --suppress-tags bogus-mail-host,bogus-mail-host-in-debian-changelog \
        packages/*.changes

    expect 0 elf-verify --strict --error build-path packages/*.changes
    assert_equal "$output" ""
    assert_same "$(dpkg-deb -f packages/libelfbox0_*.deb Version)" "$(elfbox --version | grep -oE '[0-9.]+$')"

    make_job
    in_clean_tree --customize-hook='copy-in packages /' \
        --customize-hook='chroot "$1" sh -c "apt-get -qqy install /packages/elfbox_*.deb"' "${RUN_JOB[@]}"
    assert_job_done
}

check_in() { # SUITE
    SUITE=$1 in_clean_tree --customize-hook='copy-in checkout /' \
        --customize-hook='chroot "$1" sh -c "cd /checkout && tests/install-deps check && make check"'
    grep -E '^[0-9]+ passed, 0 failed' tree.log
}

@test "make check passes on bookworm" {
    check_in bookworm
}

@test "make check passes on trixie" {
    check_in trixie
}

@test "make check passes on sid" {
    check_in sid
}

@test "the rpm packages build, and pass our own gate" {
    need rpmbuild find-debuginfo

    # Before 4.20, only a distribution's own macros make the debug packages.
    # shellcheck disable=SC1003 # the backslashes are rpm's
    printf '%s\n' '%install %{!?_enable_debug_packages:%{?buildsubdir:%{debug_package}}}\' '%%install\' '%{nil}' \
        '%_debugsource_packages 1' >.rpmmacros
    HOME=$PWD make -C checkout rpm RPMBUILD_FLAGS=--nodeps >rpm.log 2>&1 || fail "$(tail -n 30 rpm.log)"

    expect 0 elf-verify --strict --error build-path,missing-source checkout/build/rpm/RPMS
    assert_equal "$output" ""
    assert_lacks "$stderr" ": 0 binaries"
}

# Debian builds none of our libraries for musl, so only their headers are borrowed, and nothing is linked.
@test "every file compiles against musl" {
    local packages header
    need musl-gcc
    read -ra packages < <(grep -o '[^ ]*-dev' checkout/tests/packages/build.txt | grep -vx libc6-dev | xargs)
    mkdir include

    for header in $(dpkg -L linux-libc-dev "${packages[@]}" | grep -E "^/usr/include/($(gcc -dumpmachine)/)?[^/]+$"); do
        [[ $header == */$(gcc -dumpmachine) ]] || ln -sfn "$header" include
    done
    make -s -C checkout -j"$(nproc)" CC=musl-gcc CFLAGS=-Werror CPPFLAGS="-isystem $PWD/include" \
        build/libcommon.a build/libtools.a
}

@test "the static elfbox works in a tree that holds nothing else" {
    need_namespaces -r
    make -s -C checkout -j"$(nproc)" static
    make_job
    cp checkout/build/static/elfbox job

    in_job() { unshare -r chroot job /elfbox "$@"; }
    in_job elf-stack --core core -e app >job/stack
    in_job elf-prof --search . >job/folded
    in_job elf-prof --search . --svg flame.svg
    assert_job_done
}

@test "make dist gives the same bytes every time, and they build, install and work" {
    make -C checkout dist
    (umask 077 && git clone -q "file://$PROJECT" later && make -C later dist)
    cmp checkout/build/*.tar.gz later/build/*.tar.gz

    tar xf checkout/build/*.tar.gz
    make -C elfbox-* -j"$(nproc)" install PREFIX="$PWD/installed" >/dev/null
    rm -r elfbox-*

    build_chain app gcc -g
    PATH=$PWD/installed/bin:$PATH assert_chain app
}
