#!/usr/bin/env bats
# Files that the commands write: nothing that the user had is lost, or shown to more people.
# shellcheck disable=SC2154 # bats sets stderr

load helpers

setup_file() {
    common_setup
    need python3
    echo 'int main(void) { return 0; }' | gcc -g -xc - -o app
    "$BATS_TEST_DIRNAME/recording.py" perf.data <<<'sample(1, USER, 0x1000)'
    "$BATS_TEST_DIRNAME/recording.py" stream <<<'for _ in range(100): sample(1, USER, 0x1000)'
    "$BATS_TEST_DIRNAME/recording.py" no-samples <<<'comm(1, "app")'
}

setup() {
    common_setup
    umask 022
    cp "$BATS_FILE_TMPDIR"/{app,perf.data,stream,no-samples} .
    chmod 644 perf.data
    echo earlier >out
    writers=('elf-prof perf.data --svg' 'elf-prof perf.data --pprof' 'elf-verify app --junit')
}

assert_earlier_is_kept() {
    assert_equal "$(<out)" earlier
    assert_equal "$(find . -maxdepth 1 -name '.elfbox-tmp*')" ""
}

@test "a failed write leaves the earlier file, and the other outputs are still written" {
    for writer in "${writers[@]}"; do
        expect 2 bash -c "set -o pipefail; (ulimit -f 0; $writer out) 2>&1 | cat"
        assert_contains "$output" "out: File too large"
        assert_earlier_is_kept
    done

    expect 2 elf-prof --svg /dev/full --pprof good.pb.gz
    gzip -t good.pb.gz
}

@test "an output that cannot be made is refused before the input is read" {
    mkfifo silent
    mkdir folder
    ln -s loop loop
    ln -s missing/file dangling

    for path in missing/file folder new/ loop dangling out/file /proc/new ''; do
        expect 2 timeout 60 elf-prof --svg "$path" - 0<>silent
        assert_contains "$stderr" "--svg: "
    done
}

@test "no recording, core, binary or package is overwritten, however it is packed" {
    need xz zstd
    cp app core
    tail -c +105 perf.data >data.0
    tar -cf app.tar app
    ar rc lib.a out
    gzip -k perf.data app app.tar
    xz -k perf.data
    zstd -q core
    local files=(stream core* data.0 app.* lib.a perf.data.*)
    cksum "${files[@]}" >before

    for file in "${files[@]}"; do
        expect 2 elf-prof --pprof "$file"
        assert_contains "$stderr" "not overwritten"
    done
    cksum "${files[@]}" | diff before -
}

@test "an output replaces neither an input nor another output, under any name" {
    ln -s out link
    ln out hard
    ln -s new dangling

    for pair in 'out out' 'out link' 'hard ./out' 'new ../*/new' 'dangling new'; do
        read -r one other <<<"${pair/\*/${PWD##*/}}"
        expect 2 elf-prof --svg "$one" --pprof "$other"
        assert_contains "$stderr" "another output"
    done

    expect 2 elf-prof --kallsyms out --svg link
    assert_contains "$stderr" "an input"
    expect 2 elf-verify --expect out --junit hard app
    assert_contains "$stderr" "an input"
    expect 2 bash -c 'elf-verify --junit out app >>out'
    assert_earlier_is_kept
    [[ ! -e new ]]
}

@test "an earlier output is replaced, through links, and keeps its mode" {
    mkdir real
    ln -s ../out real/link
    ln -s real/link link
    chmod 640 out

    for writer in "${writers[@]}"; do
        $writer direct
        $writer link
        cmp direct out
    done
    [[ -L link && -L real/link ]]
    assert_equal "$(stat -c %a out direct | xargs)" "640 644"
}

@test "a pipe, a device and the shell's descriptors are written directly" {
    elf-prof --svg expected
    mkfifo pipe
    cat pipe >piped 3>&- &
    elf-prof --svg pipe
    wait $!
    cmp expected piped
    [[ -p pipe ]]

    elf-prof --svg /dev/null --pprof /dev/null
    elf-prof --svg /dev/stdout >>out
    elf-prof --svg /dev/fd/5 5>>out
    cmp out <(echo earlier; cat expected expected)
}

@test "an output is no more readable than its input" {
    for mode in 600 640 644; do
        chmod $mode perf.data
        chmod 644 out
        elf-prof --svg out --pprof new-$mode
        assert_equal "$(stat -c %a out new-$mode | xargs)" "$mode $mode"
    done

    elf-prof --svg piped - < <(cat stream)
    assert_equal "$(stat -c %a piped)" 600
}

@test "a perf that fails in the pipe leaves the earlier file" {
    expect 2 elf-prof --svg out - < <(:)
    expect 1 elf-prof --svg out - < <(cat no-samples)
    assert_contains "$stderr" "out: left as it was"
    expect 1 elf-prof --svg out - < <(head -c 5000 stream)
    assert_contains "$stderr" out.partial
    assert_earlier_is_kept
    grep -q '<svg' out.partial
}

@test "bidirectional controls and line separators in a name are escaped" {
    local code name

    for code in 061c 200e 200f 2028 2029 202a 202e 2066 2069; do
        printf -v name 'a%bb' "\\u$code"
        objcopy --redefine-sym "main=$name" app renamed
        expect 0 elf-sym -e renamed -o symbol "$(vaddr_of app main)"
        assert_equal "$output" "a$(printf %b "\\u$code" | od -An -tx1 | sed 's/ /\\x/g')b"

        expect 0 elf-sym -e renamed --json "$(vaddr_of app main)"
        assert_lacks "$output" "$name"
        assert_equal "$(jq -r .symbol <<<"$output")" "$name"
    done
}
