#!/usr/bin/env bats
# elf-prof, on recordings of other machines and other releases of perf, which recording.py writes.
# shellcheck disable=SC2154 # bats sets stderr

load helpers
load kernel

setup_file() {
    common_setup
    boot_kernel x86_64
}

setup() {
    common_setup
    need python3 zstd
    export HOME=$PWD
    build_program app x86_64
}

# Its code is at vaddr and offset 0x1000.
build_program() { # OUTPUT ARCH [FLAG...]
    echo 'void LEAF(void) {} void main(void) { LEAF(); }' |
        clang-19 "--target=$2-linux-gnu" -DLEAF=leaf -w -g -nostdlib -static -fuse-ld=lld "${@:3}" \
            -Wl,--build-id=sha1,-e,0,-z,max-page-size=4096,-z,separate-code,--image-base=0 -xc - -o "$1"
}

# The script can map a program with load(). It has the entry of `leaf`, and where that returns to `main`.
write_recording() { # standard input has the script
    "$BATS_TEST_DIRNAME/recording.py" perf.data <<PYTHON
BASE = 0x7f0000000000
leaf, main = BASE + $(vaddr_of app leaf), BASE + 0x$(llvm-objdump-19 -d app | grep -EA 1 '<leaf>$|brasl' | awk -F: 'END { print $1 }' | xargs)
def load(pid, name="app", build_id="$(build_id_of app)"):
    offset = $(readelf -lW app | awk '$1 == "LOAD" && / R E / { print $2, "& -4096; vaddr =", $3, "& -4096" }')
    mmap(pid, BASE + vaddr, 4096, offset, "$PWD/" + name, build_id)
$(cat)
PYTHON
}

write_kernel_recording() {
    use_kernel x86_64
    write_recording <<PYTHON
text, report, panic = $(address_of _text), $(address_of report), $(address_of panic 5)
xmit = $(address_of demo_xmit 2)
kernel_mmap(text, 1 << 20, text, "[kernel.kallsyms]_text")
kernel_id("$(build_id_of build/vmlinux)")
kernel_mmap($(<root/sys/module/demo_net/sections/.text), 4096, 0, "/lib/demo-net.ko.xz", "$(build_id_of build/demo-net.ko)")
$(cat)
PYTHON
}

@test "either byte order, any machine, and both forms of -z" {
    for way in 'x86_64 < 0' 'aarch64 < 81' 's390x > 0' 's390x > 83'; do
        read -r machine order packed <<<"$way"
        build_program app "$machine"
        write_recording <<PYTHON
settings.update(machine="$machine", order="$order", packed=$packed)
comm(5, "app"); load(5)
for _ in range(30): sample(5, USER, leaf, main)
PYTHON

        expect 0 elf-prof
        assert_equal "$output" "app;main;leaf 30"
        assert_equal "$(elf-prof --periods)" "app;main;leaf 300"
    done
}

@test "perf reads what the tests write" {
    need perf

    # perf looks for files in the mount namespace of whichever process has the PID now.
    write_recording <<<"comm($$, 'app'); load($$); sample($$, USER, leaf, main)"
    assert_equal "$(perf script --no-inline -F comm,ip,sym | awk 'NF { print $NF }' | xargs)" "app leaf main"
}

@test "records are taken in time order, across rounds, forks, execs and reused IDs" {
    build_program other x86_64 -ULEAF -DLEAF=replaced
    write_recording <<PYTHON
at(500); sample(5, USER, leaf, main); sample(6, USER, leaf, main); round_ends()
at(100); comm(5, "parent"); load(5); fork(6, 5); fork(5, 5, tid=7); leave(5)
at(600); sample(5, USER, leaf, main, tid=7); round_ends()
comm(6, "execed", is_exec=True); sample(6, USER, leaf); leave(6); round_ends()
comm(8, "second"); load(8, "other", "$(build_id_of other)"); fork(6, 8); sample(6, USER, leaf, main)
for pid in range(100, 400): fork(pid, 5); leave(pid)
sample(5, USER, leaf, main, tid=7)
add(55, b"unknown!"); add(9999, b"odd"); add(71, words([24, 0, 0, 0, 0])); records.append(bytes(24))
sample(0, USER, 0x1234)
PYTHON

    expect 0 elf-prof
    assert_equal "$output" "execed;[truncated];[unknown] 1
parent;main;leaf 4
second;main;replaced 1
swapper;[truncated];[unknown] 1"
}

@test "a deferred chain joins each sample that waits for it, and one that never comes loses none" {
    write_kernel_recording <<'PYTHON'
for pid in 5, 6: comm(pid, "app"); load(pid)
sample(6, KERNEL, panic, USER, DEFERRED, 41)
sample(5, KERNEL, report, USER, DEFERRED, 42); sample(5, KERNEL, report, USER, DEFERRED, 42)
deferred(5, 42, leaf, main)
sample(5, KERNEL, report, USER, DEFERRED, 42); sample(5, USER, main)
PYTHON

    expect 0 elf-prof --kallsyms build/System.map
    assert_equal "$output" $'app;[truncated];panic 1\napp;main 1\napp;main;leaf;report 3'
    assert_equal "$(elf-prof --json --kallsyms build/System.map | jq '.stack | length' | xargs)" "1 3 3 3 1"
}

@test "another machine's kernel is named from its vmlinux or its symbols, and never from ours" {
    write_kernel_recording <<'PYTHON'
comm(5, "kthread"); sample(5, KERNEL, report, panic, xmit)
ksymbol(0xffffffffc0700000, 64, "bpf_prog_1_first"); sample(5, KERNEL, 0xffffffffc0700010)
ksymbol(0xffffffffc0700000, 64, "bpf_prog_1_first", True); sample(5, KERNEL, 0xffffffffc0700010)
ksymbol(0xffffffffc0700000, 64, "bpf_prog_2_second"); sample(5, KERNEL, 0xffffffffc0700010)
PYTHON
    right=$'kthread;[kernel.kallsyms] 1\nkthread;bpf_prog_1_first 1\nkthread;bpf_prog_2_second 1\nkthread;demo_xmit;panic;report 1'

    expect 0 elf-prof
    assert_contains "$stderr" "another kernel"
    assert_contains "$output" "kthread;[demo-net.ko.xz];[kernel.kallsyms];[kernel.kallsyms] 1"

    for source in '--kallsyms root/proc/kallsyms' '--root root' '--search build' '--vmlinux build/vmlinux'; do
        # shellcheck disable=SC2086 # an option and its value
        expect 0 elf-prof --no-cache --no-inlines $source
        assert_equal "$output" "$right"
    done

    expect 0 elf-prof --search build --json
    assert_same "$(jq -c '.stack[].frames' <<<"${lines[0]}")" \
        "$(kaddr --root root --search build --json "$(address_of report)" "$(address_of panic 4)" "$(address_of demo_xmit 1)" | jq -c .frames)"

    RELEASE=6.1.0-other "$KERNEL/build" x86_64 other -O0
    expect 1 elf-prof --no-cache --vmlinux other/vmlinux
    assert_contains "$stderr" "other/vmlinux: has build ID"
    assert_lacks "$output" report
}

@test "a program of another machine is not taken for the one at its path" {
    write_recording <<<'settings.update(machine="aarch64"); comm(5, "app"); load(5, build_id=None); sample(5, USER, leaf)'
    expect 1 elf-prof
    assert_contains "$stderr" "$PWD/app: is for another machine"
    assert_lacks "$output" leaf
}

@test "names stay text in folded lines, JSON, pprof and the flame graph" {
    printf '%s\n' '1000 10 a;b</title><script>alert(1)</script>]]>&"' $'2000 10 \e[2J\xff\xef\xbf\xbf 12' \
        '3000 10 a' '4000 10 a.b' '5000 10 a b' >perf-5.map
    write_recording <<'PYTHON'
comm(5, b"x;\ny"); load(5); mmap(5, 0x1000, 0x5000, 0, "//anon")
for address in range(0x1000, 0x6000, 0x1000): sample(5, USER, address, main); sample(5, USER, main, address + 1, main)
PYTHON

    expect 0 elf-prof --search .
    LC_ALL=C sort -c <<<"$output"
    assert_equal "${#lines[@]}" 10
    assert_contains "$output" 'x:\ny;main;a:b</title><script>alert(1)</script>]]>&" 1'
    assert_contains "$output" $'x:\\ny;main;\\x1b[2J\\xff\xef\xbf\xbf_12 1'
    assert_equal "$(elf-prof --search . --json | jq -r .name | head -n 2)" $'x;\ny'

    elf-prof --search . --svg flame.svg --title '<b>'
    python3 - <<'PYTHON'
from xml.dom.minidom import parse
graph = parse("flame.svg")
titles = [title.firstChild.data for title in graph.getElementsByTagName("title")]
assert len(graph.getElementsByTagName("script")) == 1 and not graph.getElementsByTagName("b")
assert 'a;b</title><script>alert(1)</script>]]>&" (2 samples, 20.00%)' in titles, titles
PYTHON

    need go
    elf-prof --search . --pprof cpu.pb.gz
    expect 0 go tool pprof -raw cpu.pb.gz
    assert_contains "$output" '\x1b[2J\xff'
}

@test "lost samples are counted once, and a malformed record costs only itself" {
    write_recording <<'PYTHON'
comm(5, "app"); load(5); add_timed(2, words([EVENT_ID, 7]), 5, 5); add_timed(13, words([7]), 5, 5)
sample(5, USER, leaf, main); records.append(record(9, records[-1][8:120], 2)); sample(5, USER, leaf, main)
PYTHON

    expect 1 elf-prof
    assert_equal "$output" "app;main;leaf 2"
    assert_contains "$stderr" "2 samples of cpu-clock, 7 lost"
    assert_contains "$stderr" "perf.data: is damaged"
}
