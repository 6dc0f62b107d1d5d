#!/usr/bin/env bats
# What elf-prof counts a sample as: its event, its weight and its stack. The right stacks are the
# calls in testbins/profiled/calls.c, at addresses that objdump gives.
# shellcheck disable=SC2154 # bats sets stderr

load helpers

setup_file() {
    common_setup
    need clang-19 llvm-objdump-19 python3
    for machine in x86_64 aarch64 powerpc64le; do
        clang-19 "--target=$machine-linux-gnu" -g -O1 -fno-omit-frame-pointer -momit-leaf-frame-pointer \
            -fasynchronous-unwind-tables -fno-optimize-sibling-calls -nostdlib -static -fuse-ld=lld \
            -Wl,--build-id=sha1,--eh-frame-hdr,-e,0,-z,max-page-size=4096,-z,separate-code,--image-base=0 \
            "$TESTBINS/profiled/calls.c" -o $machine
        llvm-objdump-19 -d --no-show-raw-insn $machine >$machine.code
    done
}

setup() {
    common_setup
    export HOME=$PWD
    machine=x86_64
    cp "$BATS_FILE_TMPDIR"/{x86_64,aarch64,powerpc64le}* .
}

# Process 5 runs the program. entry(F) is where F starts, and back(F, G) where its call of G returns.
write_recording() { # [FILE]; standard input has the script
    "$BATS_TEST_DIRNAME/recording.py" "${1:-perf.data}" <<PYTHON
import re
BASE = 0x7f0000000000
def code(name): return re.search(r"(?ms)^\w+ <%s>:\n(.*?)(^$|\Z)" % name, open("$machine.code").read())[1].splitlines()
def address(line): return BASE + int(line.split(":")[0], 16)
def entry(name): return address(code(name)[0])
def back(name, callee):
    lines = code(name)
    return next(address(lines[i + 1]) for i, line in enumerate(lines) if re.search(r"\t(call|bl).*" + callee, line))
def start(pid, name="app"):
    comm(pid, name)
    mmap(pid, BASE + 0x1000, 0x1000, 0x1000, "$PWD/$machine", "$(build_id_of "$machine")")
settings.update(machine="${machine/powerpc/ppc}")
start(5)
in_middle = (USER, back("middle", "leaf"), back("main", "middle"))
in_twice = (USER, back("twice", "leaf"), back("main", "twice"))
$(cat)
PYTHON
}

assert_folded() { # EXPECTED [OPTION...]
    expect 0 elf-prof --folded "${@:2}"
    assert_equal "$output" "$1"
}

@test "samples weigh their periods where those differ" {
    write_recording <<<'event("page-faults", 1, 2); sample(5, *in_middle, period=990); sample(5, *in_twice); sample(5, *in_twice)'
    assert_folded $'app;main;middle 990\napp;main;twice 20'
    assert_contains "$stderr" 'weighed by their periods: 1010 page-faults in all'
    assert_folded $'app;main;middle 1\napp;main;twice 2' --samples
}

@test "the events of two kinds of core are one, and the others are counted" {
    write_recording <<'PYTHON'
for name in "cpu_atom/cycles/P", "cpu_atom/instructions/", "cpu_core/cycles/P", "cpu_core/instructions/": event(name)
for number in 3, 3, 1, 2, 2: sample(5, *in_twice, of=number)
sample(5, *in_middle)
PYTHON
    for choice in '' --event=cycles --event=cycles:P; do
        assert_folded $'app;main;middle 1\napp;main;twice 2' ${choice:+"$choice"}
        assert_contains "$stderr" '3 samples of cycles:P,'
        assert_contains "$stderr" '--event: instructions (3 samples)'
    done

    assert_folded 'app;main;twice 2' --event cpu_core/cycles
    assert_contains "$stderr" 'cpu_atom/cycles/P (1 sample)'
}

@test "a group's member has a profile of its own counter" {
    write_recording <<'PYTHON'
event("cycles"); event("page-faults", 1, 2)
sample(5, *in_middle, group={1: 7}); sample(5, *in_twice, group={1: 0}); sample(5, *in_twice, group={1: 2})
PYTHON
    assert_folded $'app;main;middle 7\napp;main;twice 2' --event page-faults
    assert_folded 'app;main;twice 2' --event page-faults --periods --time 0.000001004,
    assert_folded $'app;main;middle 1\napp;main;twice 2'
    assert_contains "$stderr" 'page-faults (2 samples)'
}

@test "a precise event is charged to its own address, wherever the interrupt came" {
    write_recording <<'PYTHON'
event("cycles:P", flags=[PRECISE + 1])
sample(5, *in_middle, ip=back("middle", "leaf") - 5)
sample(5, *in_middle, ip=entry("leaf"))
sample(5, USER, back("twice", "leaf"), back("main", "twice"), ip=back("main", "middle"))
sample(5, USER, back("twice", "leaf"), back("main", "twice"), ip=back("middle", "leaf"))
sample(5, KERNEL, 0xffffffff81000000, *in_middle, ip=back("middle", "leaf"), in_kernel=False)
sample(5, *in_middle, ip=entry("unrelated"))
PYTHON
    expect 0 elf-prof --json
    assert_equal "$(jq -r '[.stack[] | (if .gap then "?" else "" end) + .symbol] | join("<")' <<<"$output" | xargs)" \
        'middle<main leaf<middle<main main middle<main middle<main unrelated<?middle<main'
    assert_equal "$(jq '.stack[0].frames[0].line' <<<"${lines[0]}")" "$(line_of 'the only call')"
}

line_of() { # COMMENT
    grep -n "$1" "$TESTBINS/profiled/calls.c" | cut -d: -f1
}

@test "the caller that a leaf without a frame loses is restored where that is certain" {
    write_recording <<'PYTHON'
for outer in "middle", "twice", "by_pointer", "leaf", r"\*": sample(5, USER, entry("leaf"), back("main", outer))
PYTHON
    expect 0 elf-prof --json
    assert_equal "$(jq -r '[.stack[] | (if .gap then "?" else "" end) + .symbol] | join("<")' <<<"$output" | xargs)" \
        'leaf<middle<main leaf<twice<main leaf<?by_pointer<main leaf<main leaf<?main'
    assert_equal "$(jq .complete <<<"$output" | xargs)" 'true true false true false'
    assert_equal "$(jq '.stack[1].frames[0].line' <<<"$output" | head -n 2 | xargs)" "$(line_of 'the only call') null"

    expect 0 elf-prof --folded
    assert_contains "$output" 'app;main;by_pointer;[gap];leaf 1'
    assert_contains "$stderr" '40.0% of stacks may lack a caller of x86_64 (as in leaf)'
}

@test "words that follow no call are dropped, and the summary says why each stack ends" {
    write_recording <<'PYTHON'
sample(5, *in_middle, entry("unrelated")); sample(5, *in_middle, 0x1234)
sample(5, USER, entry("leaf"), entry("unrelated"), back("main", "middle"))
sample(5, USER, *[back("middle", "leaf")] * 127)
PYTHON
    expect 0 elf-prof --json
    assert_equal "$(jq -r '"\(.stack | length):\(.cut)"' <<<"$output" | xargs)" '2:null 2:null 1:no_frame_pointer 127:max_stack'
    assert_contains "$stderr" '25.0% of stacks are cut in x86_64 (as in leaf), which keeps no frame pointer'
    assert_contains "$stderr" '25.0% of stacks are deeper than the kernel follows'
}

@test "the link register is used only where it has the caller" {
    machine=aarch64
    write_recording <<'PYTHON'
settings.update(register_mask=1 << 30)
from_middle, from_main = back("middle", "leaf"), back("main", "middle")
sample(5, USER, entry("leaf"), from_main, registers=[from_middle | 0x5d << 48])
sample(5, USER, from_middle, from_main, registers=[from_middle])
sample(5, USER, from_middle - 4, from_main, registers=[from_main])
PYTHON
    assert_folded $'app;main;middle 2\napp;main;middle;leaf 1'

    machine=powerpc64le
    write_recording <<'PYTHON'
from_middle, from_main = back("middle", ""), back("main", "")
sample(5, USER, entry("leaf"), from_middle, from_main)
sample(5, USER, from_middle, from_middle, from_main)
sample(5, USER, from_middle - 4, from_main, from_main)
PYTHON
    assert_folded $'app;main;middle 2\napp;main;middle;leaf 1'
}

@test "a copied arm64 stack is walked from its link register, without the signatures" {
    machine=aarch64
    write_recording <<'PYTHON'
settings.update(register_mask=0b1111 << 29)  # x29, the link register, sp and pc
SP, SIGNATURE = 0x7ffc00000000, 0x5d << 48
for _ in range(3):
    sample(5, registers=[SP, back("middle", "leaf") | SIGNATURE, SP, entry("leaf")],
           stack=words([SP + 64, back("main", "middle") | SIGNATURE]))
PYTHON
    assert_folded 'app;[truncated];main;middle;leaf 3'
    assert_contains "$stderr" "outgrow perf's copy"
}

@test "the processor's own records of calls make a stack" {
    write_recording <<'PYTHON'
event("cycles", branch_type=BRANCH_TYPE | CALL_STACK)
calls = [back("middle", "leaf") - 5, back("main", "middle") - 5]
sample(5, USER, entry("leaf"), 0x1234, calls=calls); sample(5, USER, entry("leaf"), calls=calls[:1])
PYTHON
    assert_folded $'app;[truncated];middle;leaf 1\napp;main;middle;leaf 1'
    assert_contains "$stderr" 'branch records'
}

@test "--off-cpu reads both forms of perf's totals, and switches" {
    for raw in False True; do
        write_recording <<PYTHON
event("cycles"); event("offcpu-time", 1, 10, without=READ | (0 if $raw else RAW))
sample(5, *in_twice); leave(5)
for pid in range(100, 300): start(pid); leave(pid)
at(2**64 - 2**32)
for chain, ns in (in_middle, 900), (in_twice, 100):
    data = pack("II", 5, 5) + words([ns, len(chain), *chain, 0]) + bytes(4)
    sample(0, KERNEL, 1, of=1, raw=data) if $raw else sample(5, *chain, of=1, period=ns)
PYTHON
        assert_folded $'app;main;middle 900\napp;main;twice 100' --off-cpu
    done

    write_recording <<'PYTHON'
event("sched:sched_switch", 2, flags=[SWITCHES]); start(6); start(7)
at(1999); sample(5, *in_middle, period=1)
at(2099); sample(6, *in_twice, period=1); leave(7); sample(7, *in_twice, period=1)
at(2499); switch_in(5); at(2599); sample(5, *in_middle, period=1); at(2999); switch_in(5)
PYTHON
    assert_folded $'app;main;middle 900\napp;main;twice 900' --off-cpu
    assert_contains "$stderr" '1800 ns in all'

    write_recording <<<'event("sched:sched_switch", 2); sample(5, *in_middle)'
    expect 2 elf-prof --off-cpu
    assert_contains "$stderr" '--switch-events'
}

@test "filters choose by name and processor, and say when nothing is left" {
    write_recording <<'PYTHON'
start(6, "a_very_long_nam"); fork(6, 6, tid=7); comm(6, "worker", tid=7)
sample(5, *in_middle, cpu=1); sample(6, *in_twice, cpu=2); sample(6, *in_middle, tid=7, cpu=1)
PYTHON
    assert_folded $'app;main;middle 1\nworker;main;middle 1' --cpu 1,3
    assert_folded 'a_very_long_nam;main;twice 1' --comm a_very_long_name
    assert_folded 'worker;main;middle 1' --pid a_very_long_nam --thread worker
    assert_equal "$(elf-prof --json | jq .cpu | xargs)" '1 2 1'

    assert_folded '' --comm absent
    assert_contains "$stderr" "none of the event's 3 samples is among those chosen"

    write_recording <<<'add(71, words([8, 0, 0, 0, 0])); records.append(bytes(8))'
    assert_folded ''
    assert_contains "$stderr" 'hardware trace'
}

@test "several recordings are added, if they have the same event" {
    write_recording first.data <<<'event("cycles"); sample(5, *in_middle)'
    write_recording second.data <<<'event("instructions"); event("cycles"); sample(5, *in_twice); sample(5, *in_middle, of=1, period=5)'
    write_recording third.data <<<'event("instructions"); sample(5, *in_twice)'

    assert_folded 'app;main;middle 15' first.data second.data
    expect 2 elf-prof first.data third.data
    assert_contains "$stderr" 'third.data: has no event cycles, only instructions'
}

@test "stripped code has a name for each function of its unwind table" {
    write_recording <<<'sample(5, *in_middle); sample(5, USER, in_middle[1] - 5, in_middle[2])'
    right=$(printf 'app;[x86_64+%s];[x86_64+%s] 2' "$(vaddr_of x86_64 main)" "$(vaddr_of x86_64 middle)")
    llvm-strip-19 x86_64
    assert_folded "$right"
}

@test "simpleperf's recordings are named from the symbols in them, in both forms" {
    for form in 128 132; do
        write_recording <<PYTHON
def varint(n): return bytes([n]) if n < 128 else bytes([n & 127 | 128]) + varint(n >> 7)
def message(**fields): return b"".join(
    varint(int(key[1:]) << 3) + varint(value) if isinstance(value, int) else
    varint(int(key[1:]) << 3 | 2) + varint(len(value)) + value for key, value in fields.items())
def listed(path, kind, vaddr, name, min_vaddr=0, min_offset=0):
    body = (path + pack("xIQIQI", kind, min_vaddr, 1, vaddr, 32) + name + b"\0" + pack("Q" if kind == 2 else "I", min_offset)
            if $form == 128 else
            message(f1=path, f2=kind, f3=min_vaddr, f4=message(f1=vaddr, f2=32, f3=name), f6=message(f1=min_offset)))
    return pack("I", len(body)) + body
JIT = b"/data/perf.data_jit_app_cache:0-400"
files = (listed(b"/system/libc.so", 2, 0x5100, b"read", 0x5000, 0x4000) + listed(JIT, 2, 0x9000, b"App.hot") +
         listed(b"/data/base.vdex", 3, 0x220, b"App.run"))
more_features.update(sorted({$form: files, 129: b"event_type_info\0sched:sched_wakeup,2,9\0"}.items()))
event("unnamed", 2, 9)
add(66, pack("I", 64) + bytes(68))
mmap(5, 0x1000, 0x1000, 0x4000, "/system/libc.so"); mmap(5, 0x9000, 32, 0, JIT)
mmap(5, 0x3000, 0x1000, 0x200, "/data/base.vdex", misc=2 | 1 << 13)
sample(5, USER, 0x1104, 0x9008, 0x3024, back("main", "middle"))
PYTHON
        assert_folded 'app;main;App.run;App.hot_[j];read 1' --annotate
        assert_contains "$stderr" '1 sample of sched:sched_wakeup'
    done
}

@test "one Ctrl-C leaves it to read what its pipe still brings" {
    write_recording <<<'sample(5, *in_middle)'
    python3 - <<'PYTHON'
import signal, subprocess, time
def is_caught(pid):
    return int(next(line for line in open(f"/proc/{pid}/status") if line.startswith("SigCgt")).split()[1], 16) & 2

reader = subprocess.Popen(["elf-prof", "-"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE,
                          preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
deadline = time.time() + 60
while not is_caught(reader.pid) and time.time() < deadline:
    time.sleep(0.02)
reader.send_signal(signal.SIGINT)
assert reader.communicate(open("perf.data", "rb").read())[0] == b"app;main;middle 1\n" and reader.returncode == 0
PYTHON
}

@test "shares are perf report's, with two events at once" {
    need_profiling
    gcc -g -O1 "$TESTBINS/profiled/faults.c" -o faults
    perf record -q -N -e cpu-clock:u -e page-faults:u -F 2000 -o perf.data ./faults
    "$BATS_TEST_DIRNAME/perf_shares.py" perf.data
}
