#!/usr/bin/env bats
# Addresses from real profilers, a real JIT compiler and real kernels, and very many binaries.

load ../cli/helpers
load ../cli/process

setup() {
    common_setup
}

teardown() {
    stop_resident
    [[ -z ${perf_map:-} ]] || rm -f "$perf_map"
}

build_busy() {
    link_with busy -g -O0 -fuse-ld=lld "$TESTBINS/sampler/busy.c"
}

# Reads a name a line, with blank lines between stacks. Checks that nine in ten start so.
assert_mostly() { # NAMES
    awk -v RS= -v wanted="$1" '{ $1 = $1; found += index($0 " ", wanted " ") == 1 }
        END { print found " of " NR " stacks"; exit !(NR >= 50 && found >= 0.9 * NR) }'
}

@test "addresses from perf record resolve to the functions that ran" {
    need_profiling
    build_busy
    perf record -q -N -e cpu-clock:u -o perf.data ./busy maps

    perf script -i perf.data -F ip,sym >samples
    awk '{ print $1 }' samples | elf-sym --maps maps --no-inlines -o symbol >ours || (($? == 1))
    sed G ours | assert_mostly inner

    # In the program itself, perf and we agree on every sample.
    awk '{ print $2 }' samples | paste - ours | awk '/inner|outer/ && $1 != $2 { exit 1 }'
}

@test "stacks from bpf_get_stack, of a program linked by lld, resolve after it has gone" {
    need clang-19
    build_busy
    clang-19 -target bpf -g -O2 -I"/usr/include/$(gcc -dumpmachine)" -c "$TESTBINS/sampler/stacks.bpf.c"
    gcc "$TESTBINS/sampler/sampler.c" -lbpf -o sampler

    ./sampler stacks.bpf.o ./busy >frames || { (($? == 77)) && skip "BPF is not permitted"; } ||
        fail "the sampler failed"
    mkdir release
    mv busy release/any-name

    elf-sym --frames --stacks --search release --no-inlines -o symbol <frames >names || (($? == 1))
    assert_mostly 'inner outer main' <names

    # The offsets are no vaddrs here, and the caller of main is in libc, which needs no flag.
    elf-sym --frames --stacks --no-inlines -o symbol,offset,vaddr,path <frames >places || (($? == 1))
    awk '$1 == "inner" && $2 == $3 { exit 1 }' places
    assert_contains "$(grep -m 1 -A 1 ^main places)" libc.so
}

@test "JIT code in node, at addresses that perf sampled" {
    need node
    need_profiling
    cat >hot.js <<'SCRIPT'
function hotLoop(n) {
    let sum = 0;
    for (let i = 0; i < n; i++) sum = (sum * 31 + i) | 0;
    return sum;
}
require('readline').createInterface({input: process.stdin}).on('line', line => {
    for (const end = Date.now() + 500; Date.now() < end;) hotLoop(1e6);
    console.log('compiled');
    for (const end = Date.now() + 60000; Date.now() < end;) hotLoop(1e6);
});
SCRIPT
    start_resident node --perf-basic-prof hot.js
    perf_map=/tmp/perf-$pid.map

    perf record -q -N -e cpu-clock:u -o perf.data -t "$pid" sleep 1
    perf script -i perf.data -F ip | elf-sym -p "$pid" --symbols-only -o symbol >ours || (($? == 1))

    sed -E 's/^.*[*~^](hotLoop) .*hot.js.*/\1/; G' ours | assert_mostly hotLoop
}

@test "kernels under KASLR: a mapping from _stext leads to the vaddrs of vmlinux" {
    for arch in amd64 arm64; do
        kallsyms=$ELFBOX_CORPUS/vm-$arch/proc/kallsyms
        files=("$ELFBOX_CORPUS/$arch"/usr/lib/debug/boot/vmlinux-*)
        wanted=$(vaddr_of "${files[0]}" schedule)
        [[ $arch != amd64 ]] || files+=("$ELFBOX_CORPUS"/amd64/boot/vmlinuz-*)

        running() { awk -v name="$1" '$3 == name { print $1; exit }' "$kallsyms"; }
        assert_lacks "0x$(running schedule)" "$wanted"

        for file in "${files[@]}"; do
            expect 0 elf-base -e "$file" -m "$(running _stext)-$(running _etext) 0" -o vaddr,kind "$(running schedule)"
            assert_equal "$output" "$wanted"$'\tcode'
        done
    done
}

@test "10,000 binaries in one stream take few descriptors and bounded memory" {
    build_plugin model.so -Wl,--build-id=0xfeedfacefeedfacefeedface00000001
    offset=$(elf-base -e model.so -o offset "$(vaddr_of model.so plugin)")
    mkdir many

    python3 - "$offset" >stream <<'PYTHON'
import random, sys

model = open("model.so", "rb").read()
stem = "feedface" * 3
frames = []
for number in range(10000):
    build_id = f"{stem}{number:06x}01"
    image = model.replace(bytes.fromhex(stem + "00000001"), bytes.fromhex(build_id))
    open(f"many/{number}", "wb").write(image.replace(b"plugin\0", b"f%05d\0" % number))
    frames += [f"{build_id} {sys.argv[1]} # f{number:05d}"] * 3
random.Random(1).shuffle(frames)
print("\n".join(frames))
PYTHON

    (ulimit -n 32 && /usr/bin/time -f %M -o memory elf-sym --frames --search many -o function <stream >got)
    cut -d ' ' -f 4 stream | cmp - got
    is_sanitized || (($(cat memory) < 300000))
}
