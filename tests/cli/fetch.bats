#!/usr/bin/env bats
# Fetching from debuginfod: the real server, and small ones on loopback that misbehave.

load helpers

setup() {
    common_setup
    unset http_proxy HTTP_PROXY all_proxy ALL_PROXY
    build_split_chain app
    id=$(build_id_of app)
    servers=()
    : >requests
}

teardown() {
    ((${#servers[@]} == 0)) || kill "${servers[@]}" 2>/dev/null || true
}

# Adds a server to DEBUGINFOD_URLS.
serve() { # BEHAVIOUR [FILE]
    local url
    need python3
    mkfifo pipe
    python3 "$BATS_TEST_DIRNAME/mock_server.py" "$1" "$id" "${2:-app.debug}" requests >pipe 3>&- &
    servers+=($!)
    read -r url <pipe
    rm pipe
    DEBUGINFOD_URLS="$DEBUGINFOD_URLS $url"
}

times_asked() {
    grep -c "$id" requests || true
}

assert_no_miss_is_remembered() {
    assert_equal "$(find "$DEBUGINFOD_CACHE_PATH" -name debuginfo -empty)" ""
}

@test "the real server gives the debug file, its dwz file, and the executable" {
    need debuginfod dwz ip unshare
    unshare -rn true || skip "this machine allows no network namespace"

    mkdir served
    build_chain one gcc -g
    build_chain two gcc -g -Douter=second
    dwz -m served/common.dwz -M /nowhere/common.dwz one two
    objcopy --only-keep-debug one served/one.debug
    strip one
    cp one served
    IFS=$'\t' read -r vaddr truth < <(./one)

    # The server listens on every interface, so it gets a network of its own.
    expect 0 unshare -rn bash -s "$vaddr" "$(build_id_of one)" <<'SCRIPT'
ip link set lo up
debuginfod -F served -d :memory: -p 8002 -t 0 -g 0 >server.log 2>&1 3>&- &
trap 'kill -9 $!' EXIT
export DEBUGINFOD_URLS=http://127.0.0.1:8002

for _ in {1..300}; do
    elf-sym --refetch --no-cache -e one "$1" 2>/dev/null | grep -q leaf &&
        elf-sym --refetch --no-cache --build-id "$2" --offset "$1" &>/dev/null && break
    sleep 0.1
done

rm -r "$DEBUGINFOD_CACHE_PATH"
elf-sym --no-cache --json -e one "$1"
elf-sym --no-cache --json --build-id "$2" --offset "$1"
SCRIPT
    assert_equal "$(as_chain <<<"$output")" "$truth"$'\n'"$truth"
}

@test "a file:// URL needs no server" {
    install -D app.debug "served/buildid/$id/debuginfo"

    DEBUGINFOD_URLS=file://$PWD/served assert_chain app
}

@test "nothing is asked with --offline or --symbols-only, and a file is fetched once" {
    serve healthy
    expect 1 elf-sym -e app --offline "$(./app | cut -f1)"
    expect 1 elf-sym -e app --symbols-only "$(./app | cut -f1)"
    assert_equal "$(times_asked)" 0

    assert_chain app
    assert_chain app
    assert_equal "$(times_asked)" 1
}

@test "a download with another ID is refused, and is not kept" {
    build_split_chain other -Dleaf=impostor
    serve healthy other.debug

    expect 1 elf-sym -e app "$(./app | cut -f1)"
    assert_contains "$stderr" "has build ID $(build_id_of other), not $id"
    [[ ! -s $DEBUGINFOD_CACHE_PATH/$id/debuginfo ]]
}

@test "a miss is remembered until --refetch" {
    serve missing
    expect 1 elf-buildid --find-debug app
    expect 1 elf-buildid --find-debug app
    assert_equal "$(times_asked)" 1

    serve healthy
    assert_chain app -e app --refetch
}

@test "a broken transfer and a busy server get another try" {
    for behaviour in cut-once busy-once; do
        DEBUGINFOD_URLS=''
        serve $behaviour
        assert_chain app -e app --no-cache
        cmp app.debug "$DEBUGINFOD_CACHE_PATH/$id/debuginfo"
        rm -r "$DEBUGINFOD_CACHE_PATH"
    done
}

@test "a server error is told, and is not remembered as a miss" {
    serve failing

    expect 1 elf-buildid --find-debug app
    assert_contains "$stderr" "HTTP status 503"
    assert_no_miss_is_remembered
}

@test "a silent server is waited for once, and the answers come from what is local" {
    serve silent
    build_chain local gcc -g

    expect 1 elf-buildid --find-debug --fetch-timeout 1 app 1111111111111111 2222222222222222 local
    assert_equal "$output" $'??\n??\n??\nlocal'
    assert_equal "$(grep -c 'no answer in 1 s' <<<"$stderr")" 1
    assert_lacks "$(cat requests)" 1111111111111111
    assert_no_miss_is_remembered
}

@test "a server that is down is told once, and a healthy one beside it serves" {
    serve healthy
    kill "${servers[0]}"
    wait "${servers[0]}" || true

    expect 1 elf-buildid --find-debug app 1111111111111111
    assert_equal "$(grep -c 'going on without this server' <<<"$stderr")" 1

    serve healthy
    assert_chain app
}

@test "a server that is alive while it unpacks is waited for" {
    serve unpacking

    assert_chain app -e app --fetch-timeout 1
}

@test "a slow download that makes progress is waited for, with a progress line on a terminal" {
    need script
    serve slow

    expect 0 script -qec "elf-sym -e app --fetch-timeout 1 $(./app | cut -f1)" /dev/null </dev/null
    assert_contains "$output" "fetching ${id:0:16}"
    assert_contains "$output" leaf
}
