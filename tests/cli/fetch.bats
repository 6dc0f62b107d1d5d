#!/usr/bin/env bats
# Fetching from debuginfod: the real server, and small ones on loopback that misbehave.

load helpers

setup() {
    common_setup
    unset http_proxy HTTP_PROXY https_proxy HTTPS_PROXY all_proxy ALL_PROXY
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
    assert_equal "$(find "$DEBUGINFOD_CACHE_PATH" -type f -empty)" ""
}

made_up_ids() { # COUNT
    seq -f '77%038g' "$1"
}

# Asks for more IDs than are fetched at once.
assert_told_once() { # CAUSE [OPTION...]
    expect 1 elf-buildid --find-debug "${@:2}" < <(made_up_ids 20)
    assert_contains "$stderr" "$1"
    assert_equal "$(grep -c 127.0.0.1 <<<"$stderr")" 1
    assert_no_miss_is_remembered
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
    IFS=$'\t' read -r vaddr truth <<<"$(./one)"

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
    serve 404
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

    expect 1 elf-buildid --find-debug --fetch-timeout 1 < <(made_up_ids 40 && echo local)
    assert_equal "$(uniq <<<"$output")" $'??\nlocal'
    assert_equal "$(grep -c 'no answer in 1 s' <<<"$stderr")" 1
    assert_lacks "$(cat requests)" "$(made_up_ids 17 | tail -n 1)"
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

@test "a refusal or a server error is told once, and is not remembered as a miss" {
    for code in 401 403 429 500; do
        DEBUGINFOD_URLS=''
        serve $code
        assert_told_once "HTTP status $code"
    done
}

@test "a redirect is followed, and a loop of them is told once" {
    serve looping
    assert_told_once "redirect loop"

    DEBUGINFOD_URLS=''
    serve redirecting
    assert_chain app
}

@test "a TLS failure is told once: an unknown certificate, or a server that speaks plain HTTP" {
    need openssl
    openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=127.0.0.1 \
        -keyout key.pem -out certificate.pem 2>/dev/null
    serve self-signed
    assert_told_once "TLS failure"

    DEBUGINFOD_URLS=''
    serve healthy
    DEBUGINFOD_URLS=${DEBUGINFOD_URLS/http/https}
    assert_told_once "TLS failure"
}

@test "an answer that is not understood is not remembered" {
    serve 204
    assert_told_once "not understood"
}

@test "of several servers the one at fault is named, and the others' 404 is not remembered" {
    serve 404
    DEBUGINFOD_URLS="$DEBUGINFOD_URLS $DEBUGINFOD_URLS/"

    innocent=$DEBUGINFOD_URLS
    for fault in '401:HTTP status 401' 'looping:redirect loop'; do
        DEBUGINFOD_URLS=$innocent
        serve "${fault%:*}"
        assert_told_once "${DEBUGINFOD_URLS##* }: ${fault#*:}"
    done
}

@test "a server that refuses what it lacks is still asked for the rest" {
    serve bucket

    expect 1 elf-buildid --find-debug < <(made_up_ids 40 && echo "$id")
    assert_equal "${lines[40]}" "$DEBUGINFOD_CACHE_PATH/$id/debuginfo"
}

@test "a URL with no scheme serves, and is under the same time limit" {
    serve silent
    DEBUGINFOD_URLS=${DEBUGINFOD_URLS#*://}
    assert_told_once "no answer in 1 s" --fetch-timeout 1

    DEBUGINFOD_URLS=''
    serve healthy
    DEBUGINFOD_URLS=${DEBUGINFOD_URLS#*://}
    assert_chain app
}

@test "a pause in mid-download is waited for, though the server answers nothing else meanwhile" {
    for behaviour in pausing pausing-after-headers; do
        DEBUGINFOD_URLS=''
        serve $behaviour

        expect 1 elf-buildid --find-debug --fetch-timeout 1 "$id" 1111111111111111
        assert_lacks "$stderr" "going on without"
        cmp app.debug "$DEBUGINFOD_CACHE_PATH/$id/debuginfo"
        rm -r "$DEBUGINFOD_CACHE_PATH"
    done
}

@test "IDs are asked for 16 at a time, once each, and are answered in order" {
    serve gathering

    expect 1 elf-buildid --find-debug -o build_id < <(made_up_ids 30 && echo "$id" && made_up_ids 60)
    assert_equal "$output" "$(made_up_ids 30 && echo "$id" && made_up_ids 60)"
    assert_equal "$(sort -n requests.at-once | tail -n 1)" 16
    assert_equal "$(grep -c -e /77 -e "$id" requests)" 61
    cmp app.debug "$DEBUGINFOD_CACHE_PATH/$id/debuginfo"
}

@test "a server that limits requests is asked for fewer at a time" {
    serve limiting

    expect 1 elf-buildid --find-debug < <(made_up_ids 15 && echo "$id")
    assert_equal "${lines[15]}" "$DEBUGINFOD_CACHE_PATH/$id/debuginfo"
}

@test "a fetched answer is flushed before a wait for more input" {
    serve healthy
    coproc elf-buildid --find-debug 3>&-

    echo "$id" >&"${COPROC[1]}"
    read -r -t 60 answer <&"${COPROC[0]}"
    assert_equal "$answer" "$DEBUGINFOD_CACHE_PATH/$id/debuginfo"
}

@test "an ID that failed is not asked for again in the same run, even with --refetch" {
    for code in 404 403; do
        DEBUGINFOD_URLS=''
        serve $code
        : >requests

        expect 1 elf-buildid --find-debug --refetch "$id" app "$id"
        assert_equal "$(times_asked)" 1
    done
}

@test "a broken file in the shared cache is left there, until --refetch replaces it" {
    install -D app.debug "served/buildid/$id/debuginfo"
    DEBUGINFOD_URLS=file://$PWD/served
    head -c 2000 app.debug >truncated
    echo "not ELF" >text

    for broken in truncated text; do
        install -D $broken "$DEBUGINFOD_CACHE_PATH/$id/debuginfo"
        expect 1 elf-buildid --find-debug app
        cmp $broken "$DEBUGINFOD_CACHE_PATH/$id/debuginfo"

        assert_chain app -e app --refetch
        cmp app.debug "$DEBUGINFOD_CACHE_PATH/$id/debuginfo"
    done
}

@test "with no home to fetch into, one message says so" {
    DEBUGINFOD_URLS=file://$PWD expect 1 env -u HOME -u XDG_CACHE_HOME -u DEBUGINFOD_CACHE_PATH \
        elf-buildid --find-debug app "$id"
    assert_equal "$(grep -c 'nothing is fetched, since HOME is not set' <<<"$stderr")" 1
}
