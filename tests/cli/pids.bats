#!/usr/bin/env bats
# elf-sym --pids: one stream for processes that come and go.

load helpers
load process

setup_file() {
    common_setup
    build_resident app
    build_plugin tiny.so
    build_plugin other.so -DNAME=other

    # Two programs that have different functions at one address.
    for name in first second; do
        gcc -g -no-pie -Dtarget=$name -w "$TESTBINS/resident/resident.c" -o $name
    done
}

setup() {
    common_setup
    cp "$BATS_FILE_TMPDIR"/{app,first,second,*.so} .
}

teardown() {
    stop_asking
    stop_resident
}

@test "each line has its own process, and a bad one costs only itself" {
    start_resident ./app
    tell show target
    own=$(awk '/\[vdso\]/ { sub(/-.*/, ""); print }' /proc/$$/maps)

    printf '%s\n' "$pid $address" "$pid,${address#0x}" $'\t'"$pid"$'\t'"$address"$'\r' "4194305 $address" \
        "$address" "$pid 0x10" "-1 $address" "$pid $address $address" "$pid $address" >lines
    expect 1 elf-sym --pids --json <lines
    assert_equal "$(jq -r '.symbol' <<<"$output" | xargs)" 'target target target null null null null null target'
    assert_equal "$(jq -c '[.pid, .address, .vaddr]' <<<"${lines[0]}")" "[$pid,\"$address\",\"$vaddr\"]"
    assert_contains "$stderr" 'process 4194305: no such process'

    [[ $own ]] || return 0
    run --separate-stderr elf-sym --pids -o pid,path "$$ $own" "$pid $address"
    assert_equal "$output" "$$"$'\t[vdso]\n'"$pid"$'\t'"$PWD/app"
}

@test "--stacks takes callers less one" {
    start_resident ./app
    tell show after

    expect 0 elf-sym --pids --stacks -o symbol < <(printf '%s\n' "$pid $address"{,} '' "$pid $address")
    assert_equal "$output" $'after\nmoved\n\nafter'
}

@test "a process is followed through dlopen and exec, and still answers when it has gone" {
    start_asking elf-sym --pids -o symbol
    start_resident ./first
    tell show target
    place=$address
    ask "$pid $place"
    assert_equal "$answer" first

    tell exec ./second
    ask "$pid $place"
    assert_equal "$answer" second

    tell load ./tiny.so
    tell find plugin
    ask "$pid $address"
    assert_equal "$answer" plugin

    stop_resident
    ask "$pid $place"
    assert_equal "$answer" second
}

@test "a PID that is used again is the new process's" {
    need_namespaces -Urpf
    unshare -Urpf --mount-proc sh -c 'echo 99 >/proc/sys/kernel/ns_last_pid' || skip "PIDs cannot be chosen here"

    expect 0 timeout 60 unshare -Urpf --mount-proc bash -s "$(vaddr_of first first)" <<'SCRIPT'
coproc elf-sym --pids -o pid,symbol
for program in first second first; do
    rm -f commands replies && mkfifo commands replies
    echo 499 >/proc/sys/kernel/ns_last_pid
    ./$program <commands >replies &
    exec 5>commands 6<replies
    echo pid >&5 && read -r pid <&6
    echo "$pid $1" >&"${COPROC[1]}"
    read -r answer <&"${COPROC[0]}" && echo "$answer"
    exec 5>&- 6<&-
    wait "$pid"
done
SCRIPT
    assert_equal "$(xargs <<<"$output")" '500 first 500 second 500 first'
}

@test "two containers have different files at one path" {
    need_namespaces -Urm
    mkdir inside
    start_asking elf-sym --pids -o function,path

    for library in tiny:plugin other:other; do
        start_resident unshare -Urm sh -c "mount -t tmpfs none inside && cp ${library%:*}.so inside/lib.so && exec ./app"
        tell load ./inside/lib.so
        tell find "${library#*:}"
        ask "$pid $address"
        assert_equal "$answer" "${library#*:}"$'\t'"$PWD/inside/lib.so"
    done
}

@test "more processes than there are descriptors, twice over" {
    gcc -O1 -g "$TESTBINS/resident/crowd.c" -o crowd

    # shellcheck disable=SC2016 # for the inner shell
    expect 0 ./crowd 150 bash -c 'ulimit -n 64 && cat crowd.txt crowd.txt | elf-sym --pids -o pid,symbol'
    assert_same "$output" "$(sed 's/ .*/\tmain/' crowd.txt crowd.txt)"
}
