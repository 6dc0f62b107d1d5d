#!/usr/bin/env bats
# kaddr's lookups, its search for files, and its snapshots.

load helpers
load kernel

setup_file() {
    common_setup
    boot_kernel x86_64
    boot_kernel aarch64
    "$KERNEL/build" x86_64 rebuilt -O0 -falign-functions=64
}

setup() {
    common_setup
    use_kernel x86_64
    rebuilt=$BATS_FILE_TMPDIR/rebuilt
}

# Checks the frames of each answer, under --root root.
assert_frames() { # EXPECTED ARGUMENT...
    expect 0 kaddr --root root --json "${@:2}"
    assert_equal "$(as_chain <<<"$output")" "$1"
}

@test "an address gives its symbol, vaddr and line, on both architectures" {
    for arch in x86_64 aarch64; do
        use_kernel $arch
        install_kernel root/usr/lib/debug

        assert_frames "innocent@$(line_of innocent)" "$(address_of innocent 4)"
        assert_equal "$(jq -c '[.symbol, .symbol_offset, .vaddr, .module]' <<<"$output")" \
            "[\"innocent\",\"0x4\",\"$(vaddr_of build/vmlinux innocent 4)\",null]"

        expect 0 kaddr --root root --kaslr
        assert_same "$output" "$SLIDE"
    done
}

@test "every listed symbol resolves to itself or an alias, with and without debug files" {
    for arch in x86_64 aarch64; do
        use_kernel $arch
        awk '$2 ~ /[tTdB]/ { print $1 }' root/proc/kallsyms >addresses

        for debug_dir in nowhere build; do
            expect 0 kaddr --root root --debug-dir $debug_dir --no-cache -o address,symbol <addresses
            assert_same "$(wc -l <<<"$output")" "$(wc -l <addresses)"
            while read -r address symbol; do
                grep -qP "^${address#0x} . $symbol(\t|$)" root/proc/kallsyms || fail "$address is not $symbol"
            done <<<"$output"
        done
    done
}

@test "a name gives each of its addresses, modules' too" {
    for debug_dir in nowhere build; do
        expect 0 kaddr --root root --debug-dir $debug_dir -o address,module helper
        assert_same "$(cut -f1 <<<"$output")" "$(address_of helper)"
        assert_equal "$(cut -f2 <<<"$output" | xargs)" "kernel kernel demo_net other"
    done
}

@test "the size picks among namesakes, and all are listed when it does not" {
    install_kernel root/usr/lib/debug
    local size=$(($(address_of handle_crash) - $(address_of helper | sed -n 2p)))

    assert_frames "helper@$(line_of crash-helper)" "$(printf 'helper+0x0/0x%x' $size)"
    assert_frames "helper@$(line_of main-helper)" helper+0x0/0x10
    assert_frames "twin@$(line_of main-twin)"$'\n'"twin@$(line_of crash-twin)" twin+0x0/0x10
    assert_frames "helper@$(line_of module-helper)" 'helper+0x0/0x10 [demo-net]'

    expect 1 kaddr --root root --json twin+0x0/0x44
    assert_contains "$stderr" "is 0x10, not 0x44: the wrong kernel"
    assert_equal "$(grep -c '"error"' <<<"$output")" 2

    expect 1 kaddr --root root innocent+0x10
    assert_contains "$stderr" "past its end"
}

@test "--return-addresses looks at the call, even when that ends the function before" {
    use_kernel aarch64
    install_kernel root/usr/lib/debug

    assert_frames "innocent@$(line_of innocent)" innocent+0x0
    assert_frames "handle_crash@$(line_of handle-crash)" --return-addresses innocent+0x0
    assert_frames "handle_crash@$(line_of handle-crash)" --return-addresses "$(address_of innocent)"
}

@test "gcc's patchable entry belongs to its function" {
    cat >entry.c <<'SOURCE'
void first(void) {}
void second(void) {}
SOURCE
    gcc -g -O1 -fpatchable-function-entry=4 -fcf-protection=none -nostdlib -static -Wl,-e,first entry.c -o image

    expect 0 kaddr -e image --json second
    assert_equal "$(as_chain <<<"$output")" second@entry.c:2
}

@test "kallsyms alone names BPF programs and trampolines, and nothing far from them" {
    expect 0 kaddr --root root -o place,module ffffffffc0020010 ffffffffc0020108 ffffffffc0080020
    assert_equal "$output" $'bpf_prog_6deef7357e7b4530_filter+0x10\tbpf
bpf_trampoline_6442453466+0x8\tbpf\nftrace_trampoline+0x20\t__builtin__ftrace'

    for debug_dir in nowhere build; do
        expect 1 kaddr --root root --debug-dir $debug_dir -o symbol ffffffffc0070000 ffffffffc0081000 \
            ffffffffc0004000 "$(address_of _etext 4)" "$(address_of _end 4096)" ffff888000001000
        assert_lacks "$stderr" "''"
        assert_equal "$(sort -u <<<"$output")" '??'
    done
}

@test "per-CPU symbols are not addresses near zero" {
    for debug_dir in nowhere build; do
        expect 1 kaddr --root root --debug-dir $debug_dir -o symbol 0x0 0x8 0x9 $((SLIDE + 8))
        assert_equal "$(sort -u <<<"$output")" '??'

        expect 1 kaddr --root root --debug-dir $debug_dir -o address,vaddr current_task
        assert_equal "$output" $'??\t0x8'
        assert_contains "$stderr" per-CPU
    done

    expect 1 kaddr -e build/vmlinux -o symbol 0x8
    assert_equal "$output" '??'
}

@test "each section of a module is at its own address, by sysfs or by kallsyms" {
    install_kernel root/usr/lib/debug
    local exit data init
    exit=$(address_of demo_exit) data=$(address_of demo_count) init=$(<root/sys/module/demo_net/sections/.init.text)

    for missing in nothing proc/kallsyms sys/module; do
        [[ $missing == nothing ]] || mv root/$missing aside

        assert_frames "demo_exit@$(line_of module-exit)" "$exit"
        assert_equal "$(jq -c '[.module, .section, .vaddr]' <<<"$output")" '["demo_net",".exit.text","0x0"]'

        expect 0 kaddr --root root -o symbol,module,section "$data" "$init"
        assert_equal "$output" $'demo_count\tdemo_net\t.data\nhelper\tother\t.text'

        [[ $missing == nothing ]] || mv aside root/$missing
    done
}

@test "a freed .init.text serves NAME+OFFSET only" {
    install_kernel root/usr/lib/debug

    assert_frames "demo_init@$(line_of module-init)" 'demo_init+0x1 [demo_net]'
    assert_equal "$(jq .address <<<"$output")" null

    expect 1 kaddr --root root -o symbol "$(<root/sys/module/other/sections/.init.text)"
    assert_equal "$output" '??'

    sed -i '/^other/s/Live/Loading/' root/proc/modules
    assert_frames "other_init@$(line_of module-init)" "$(<root/sys/module/other/sections/.init.text)"
}

@test "modules are found compressed, and split as Fedora splits them" {
    local modules=root/lib/modules/$RELEASE/kernel
    mkdir -p "$modules"

    for packer in xz:xz zstd:zst gzip:gz; do
        ${packer%:*} <build/demo-net.ko >"$modules/demo-net.ko.${packer#*:}"
        assert_frames "demo_exit@$(line_of module-exit)" --no-cache "$(address_of demo_exit)"
        rm "$modules"/*
    done

    mkdir -p root/usr/lib/debug/lib/modules/"$RELEASE"/kernel
    llvm-objcopy-19 --only-keep-debug build/demo-net.ko "root/usr/lib/debug/${modules#root/}/demo-net.ko.debug"
    llvm-objcopy-19 -g build/demo-net.ko "$modules"/demo-net.ko
    assert_frames "demo_exit@$(line_of module-exit)" --no-cache "$(address_of demo_exit)"
}

@test "vmlinux is found in each usual place, by build ID, and through debuginfod" {
    local id places
    id=$(build_id_of build/vmlinux)
    places=(usr/lib/debug/{boot/vmlinux-$RELEASE,lib/modules/$RELEASE/vmlinux} boot/vmlinux-"$RELEASE"
        lib/modules/"$RELEASE"/build/vmlinux "usr/lib/debug/.build-id/${id:0:2}/${id:2}.debug")

    for place in "${places[@]}"; do
        install -D build/vmlinux "root/$place"
        assert_frames "report@$(line_of report)" --no-cache report
        rm "root/$place"
    done

    assert_frames '' --no-cache report
    install -D build/vmlinux "server/buildid/$id/debuginfo"
    DEBUGINFOD_URLS=file://$PWD/server assert_frames "report@$(line_of report)" report
}

@test "a build tree's modules are found by its modules.order" {
    mkdir build/drivers
    mv build/demo-net.ko build/drivers
    echo drivers/demo-net.o >build/modules.order

    expect 0 kaddr -e build/vmlinux --json 'demo_exit+0x0 [demo_net]'
    assert_equal "$(as_chain <<<"$output")" "demo_exit@$(line_of module-exit)"
}

@test "files of another build are refused, and kallsyms still answers" {
    install -D "$rebuilt/vmlinux" root/usr/lib/debug/boot/vmlinux-"$RELEASE"
    install -D -t root/lib/modules/"$RELEASE" "$rebuilt/demo-net.ko"

    expect 0 kaddr --root root -o symbol,line "$(address_of innocent)" "$(address_of demo_xmit)"
    assert_equal "$output" $'innocent\t??\ndemo_xmit\t??'
    assert_contains "$stderr" "vmlinux-$RELEASE: has build ID $(build_id_of "$rebuilt/vmlinux")"
    assert_contains "$stderr" "demo-net.ko: has build ID"

    expect 2 kaddr --root root -e "$rebuilt/vmlinux" report
    assert_contains "$stderr" "$(build_id_of build/vmlinux)"

    rm -r root/sys/kernel/notes root/sys/module/*/notes
    expect 0 kaddr --root root -o symbol,line "$(address_of innocent)" "$(address_of demo_xmit)"
    assert_equal "$output" $'innocent\t??\ndemo_xmit\t??'

    expect 2 kaddr --kallsyms root/proc/kallsyms -e "$rebuilt/vmlinux" report
    assert_contains "$stderr" "is not the kernel that root/proc/kallsyms lists"
}

@test "hidden addresses get the remedy and never a name, and NAME+OFFSET still works" {
    local address
    address=$(address_of report)
    hide_addresses

    for debug_dir in nowhere build; do
        expect 1 kaddr --root root --debug-dir $debug_dir -o symbol "$address" 0x0 ffffffffc0001000
        assert_equal "$(sort -u <<<"$output")" '??'
        assert_equal "$(grep -c 'kptr_restrict; run as root' <<<"$stderr")" 3

        expect 1 kaddr --root root --debug-dir $debug_dir -o address report demo_xmit
        assert_equal "$output" $'??\n??'
        expect 0 kaddr --root root --debug-dir $debug_dir -o address,place report+0x1
        assert_equal "$output" $'??\treport+0x1'
        expect 2 kaddr --root root --debug-dir $debug_dir --kaslr
        assert_contains "$stderr" kptr_restrict
    done

    assert_frames "demo_exit@$(line_of module-exit)" --debug-dir build 'demo_exit+0x1 [demo_net]'
    assert_frames "report@$(line_of report)" --debug-dir build --slide "$SLIDE" "$address"
}

@test "addresses can be given by hand" {
    for arch in x86_64 aarch64; do
        use_kernel $arch

        while read -r options; do
            # shellcheck disable=SC2086 # several words
            expect 0 kaddr $options -o place "$(address_of panic 4)"
            assert_equal "$output" panic+0x4
        done <<OPTIONS
-e build/vmlinux --slide $SLIDE
-e build/vmlinux --kallsyms root/proc/kallsyms
-e build/vmlinux --kallsyms build/System.map --slide $SLIDE
--kallsyms root/proc/kallsyms
--kallsyms root/proc/kallsyms --slide $SLIDE
--kallsyms build/System.map --slide $SLIDE
OPTIONS

        expect 0 kaddr -e build/vmlinux -o address panic
        assert_same "$output" "$(vaddr_of build/vmlinux panic)"
        expect 1 kaddr -e build/vmlinux "$(address_of panic)"
        assert_contains "$stderr" "give --slide"
    done
}

@test "another boot's slide moves the kernel, and leaves modules unknown" {
    expect 1 kaddr --root root --debug-dir build --slide 0x200000 -o symbol \
        "$(vaddr_of build/vmlinux panic 0x200000)" "$(address_of demo_xmit)"
    assert_equal "$output" $'panic\n??'
}

@test "the slide is measured at _text too, and against a System.map" {
    use_kernel aarch64
    expect 2 kaddr --root root --kaslr
    assert_contains "$stderr" "without a vmlinux or a System.map"

    install -D build/System.map root/boot/System.map-"$RELEASE"
    sed -i '/ _stext$/d' root/proc/kallsyms
    expect 0 kaddr --root root --kaslr --json
    assert_equal "$output" "{\"slide\":\"$SLIDE\"}"
}

@test "kallsyms and inputs read the same as people save them" {
    local address clean
    address=$(address_of demo_xmit 2)
    clean=$(kaddr --kallsyms root/proc/kallsyms "$address" panic)

    { echo '# cat /proc/kallsyms' && tac root/proc/kallsyms && printf 'host:~$ '; } |
        sed 's/^[0-9a-f]\{16\}/\U&/; s/\t/    /; s/$/\r/' | iconv -t UTF-16 >saved
    expect 0 kaddr --kallsyms saved <<<$'\xef\xbb\xbf  '"${address^^}"$'\r\n\r\n# note\npanic'
    assert_same "$output$stderr" "$clean"

    sed '5s/ /,/' root/proc/kallsyms >damaged
    expect 0 kaddr --kallsyms damaged panic
    assert_contains "$stderr" "damaged: line 5 is not a symbol"

    echo 'ffffffffffffffff B The real System.map is in the linux-image-<version>-dbg package' >System.map
    expect 2 kaddr --kallsyms System.map panic
    assert_contains "$stderr" placeholder
}

@test "a bad input costs only itself, and a bad target ends it" {
    expect 1 kaddr --root root --json panic+1c 0x12345678123456789 'a b' nothing panic
    assert_equal "$(jq -r '.error != null' <<<"$output" | xargs)" "true true true true false"
    assert_contains "$stderr" "in hexadecimal"

    mkdir empty
    mkfifo fifo
    head -c 2000 build/vmlinux >short
    for options in '--root empty' '-e root/proc/version' '-e fifo' '-e short' '-e build/other.ko' \
        '--kallsyms missing' '--slide zz' '--kaslr' '--method btf'; do
        # shellcheck disable=SC2086 # several words
        expect 2 kaddr $options panic
        assert_equal "$output" ""
    done
}

@test "a snapshot answers as its source does, and is private" {
    expect 0 kaddr --root root --snapshot saved
    diff -r -x panic.log root saved
    assert_equal "$(find saved -perm /077)" ""

    expect 2 kaddr --root root --snapshot saved
    assert_contains "$stderr" "not empty"

    hide_addresses
    expect 1 kaddr --root root --snapshot hidden
    assert_contains "$stderr" kptr_restrict
}

@test "a snapshot that failed, or was killed, does not block the retry" {
    need strace
    expect 2 bash -c 'set -o pipefail; (ulimit -f 0; kaddr --root root --snapshot saved) 2>&1 | cat'
    assert_equal "$(ls -A saved)" ""

    expect 137 strace -o /dev/null -e inject=/^rename:signal=KILL:when=3 kaddr --root root --snapshot saved
    echo stale >saved/proc/stale
    expect 0 kaddr --root root --snapshot saved
    diff -r -x panic.log root saved
}

# The files under testbins/kernel/snapshot-0.1 are never to change.
@test "a snapshot of release 0.1 still opens" {
    local snapshot=$KERNEL/snapshot-0.1

    expect 0 kaddr --root "$snapshot" -o place,module ffffffff9f0000d4 ffffffffc0005012
    assert_equal "$output" $'innocent+0x4\tkernel\nother_xmit+0x2\tother'

    expect 0 kaddr --root "$snapshot" --debug-dir build --kaslr
    assert_equal "$output$stderr" 0x1e000000
    expect 0 kaddr --root "$snapshot" --debug-dir build -o function,section ffffffffc0001800
    assert_equal "$output$stderr" $'demo_exit\t.exit.text'
    expect 0 kaddr --root "$snapshot" --tpbase
    assert_equal "$output" 0xbf8
}

@test "the running kernel agrees with its own kallsyms, and with its snapshot" {
    local address
    address=$(awk '$3 == "schedule" && $1 !~ /^0*$/ { print $1; exit }' /proc/kallsyms) || true
    [[ $address ]] || skip "this machine does not show its kernel's addresses"

    expect 0 kaddr -o place "$address"
    assert_equal "${output%%$'\n'*}" schedule+0x0

    kaddr --snapshot saved || (($? == 1))
    expect 0 kaddr --root saved -o address schedule
    assert_equal "${output%%$'\n'*}" "0x$address"
}

@test "elf-buildid --kernel lists the kernel and its modules" {
    expect 0 elf-buildid --kernel --root root
    assert_equal "$output" "$(build_id_of build/vmlinux)"$'\t[kernel]\n'"$(
        build_id_of build/demo-net.ko)"$'\t[demo_net]\n'"$(build_id_of build/other.ko)"$'\t[other]'

    rm -r root/sys/module/other
    expect 1 elf-buildid --kernel --root root --json
    assert_equal "$(jq -r '.error != null' <<<"$output" | xargs)" "false false true"

    mkdir empty
    expect 2 elf-buildid --kernel --root empty
}

@test "--sites finds inlined copies, namesakes and lines, in the kernel and in modules" {
    for arch in x86_64 aarch64; do
        use_kernel $arch
        install_kernel root/usr/lib/debug

        assert_frames "check_key@$(line_of check-key) < write_trigger@$(line_of write-trigger)" --sites check_key
        assert_equal "$(jq -r '.kind, .symbol' <<<"$output" | xargs)" 'inlined write_trigger'
        assert_same "$(jq -r .address <<<"$output")" "$(address_of write_trigger "$(jq -r .symbol_offset <<<"$output")")"

        expect 0 kaddr --root root --sites -o address helper
        assert_same "$(sort <<<"$output")" "$(address_of helper | sort)"

        expect 0 kaddr --root root --sites -o kind,symbol,module "$(line_of module-xmit)"
        assert_equal "$(sort <<<"$output" | xargs)" 'line demo_xmit demo_net line other_xmit other'

        expect 0 kaddr --root root --sites -o place,module '*_xmit [demo-net]' other:helper
        assert_equal "$(xargs <<<"$output")" 'demo_xmit+0x0 demo_net helper+0x0 other'
    done

    expect 1 kaddr --root root --sites missing 'usdt:*:*'
}

@test "--sites with only kallsyms gives the entries, and says what is lost" {
    expect 0 kaddr --root root --sites -o address helper
    assert_same "$(sort <<<"$output")" "$(address_of helper | sort)"
    assert_contains "$stderr" 'inlined copies cannot be found'

    expect 1 kaddr --root root --sites "$(line_of report)"
}

@test "an operand that is a kernel is the image, and a file that is none leaves its name a query" {
    right=$(kaddr -e build/vmlinux panic+0x8)
    llvm-objcopy-19 -S build/vmlinux - | gzip | "$KERNEL/pack.py" bzimage >vmlinuz
    echo text >panic

    assert_same "$(kaddr build/vmlinux panic+0x8)" "$right"
    assert_same "$(echo panic+0x8 | kaddr build/vmlinux)" "$right"
    assert_same "$(kaddr --search build vmlinuz panic+0x8)" "$right"
    assert_same "$(kaddr build/vmlinux panic)" "$(kaddr -e build/vmlinux panic)"
    assert_same "$(kaddr --decode build/vmlinux root/panic.log)" "$(kaddr --decode -e build/vmlinux <root/panic.log)"

    for wrong in build/other.ko missing/vmlinux "$(type -P jq)" '-e vmlinuz build/vmlinux'; do
        # shellcheck disable=SC2086 # an option and an operand
        expect 2 kaddr $wrong panic
        assert_equal "$output" ''
    done
}

@test "an option that the job does not use is reported" {
    for option in --return-addresses --full-paths --any-release '-o tpbase'; do
        # shellcheck disable=SC2086 # an option and its value
        expect 0 kaddr --root root --kaslr $option
        assert_contains "$stderr" "${option#-o }"
    done
}

# What the examples of the manual and of the recipe use.
lay_out_examples() {
    rm -r build root
    "$KERNEL/build" x86_64 build "-fdebug-prefix-map=$KERNEL=linux" -fdebug-compilation-dir=.
    "$KERNEL/boot.py" build "$SLIDE" root
    install_kernel dbg/usr/lib/debug
    cp build/{vmlinux,System.map} root/panic.log .
    llvm-objcopy-19 -S vmlinux - | gzip | "$KERNEL/pack.py" bzimage >vmlinuz
    cp -r root sosreport
}

@test "the examples of kaddr(1) are what it prints" {
    lay_out_examples
    check_examples man/kaddr.1.scd --skip vmcore
}

@test "the examples of the recipe for a kernel panic are what it prints" {
    lay_out_examples
    check_examples docs/recipes/kernel-panic.md
}