#!/usr/bin/env bats
# elf-prof's tables, call trees and comparisons, on recordings whose stacks the tests choose.
# shellcheck disable=SC2154 # bats sets stderr

load helpers
load views

setup_file() {
    common_setup
    need clang-19 python3
    build_called app
    build_called libother.so.1 -DOTHER

    write_stacks perf.data <<'PYTHON'
stacks(40, in_hash, from_parse, to_parse)
stacks(10, later_in_hash, from_store, to_store, cpu=1)
stacks(20, in_parse, to_parse, tid=6, cpu=1)
stacks(25, in_hash + OTHER, from_store, to_store, pid=7)
stacks(5, in_hash, from_walk, in_walk, in_walk, to_walk)
PYTHON
}

setup() {
    common_setup
    need clang-19 python3 jq
    export ELFBOX_CACHE=$BATS_FILE_TMPDIR/.cache HOME=$PWD
    cp -p "$BATS_FILE_TMPDIR"/{app,lib*,perf.data} .
}

# The rows of the last output, without their padding and the lines below them.
rows() {
    sed -E '/^$/,$d; s/ +/ /g; s/^ //' <<<"$output"
}

line_of() { # MARK
    grep -n "($1)" "$TESTBINS/profiled/called.c" | cut -d: -f1
}

@test "the table has a row for each function of each module, and counts recursion once" {
    expect 0 elf-prof --top -i perf.data
    assert_equal "$(rows)" "Self Total Module Function
55.00% 55.00% app hash
25.00% 25.00% libother.so.1 hash
20.00% 60.00% app parse"
    assert_contains "$output" "Shares are of 100 samples of cpu-clock."

    expect 0 elf-prof --sort total -n 3
    assert_equal "$(rows | cut -d' ' -f2,4 | xargs)" "Total Function 100.00% main 60.00% parse 55.00% hash"
    assert_contains "$output" "3 more rows"

    expect 0 elf-prof --top --json
    assert_equal "${lines[0]}" '{"module":"app","function":"hash","samples":55,"self":0.55,"total":0.55,"weight":55,"unit":"samples"}'
    assert_equal "$(jq -c 'select(.function == "walk") | [.self, .total]' <<<"$output")" '[0,0.05]'
}

@test "--by takes each key, and keeps the function last" {
    by() { elf-prof --by "$1" --json | jq -c "select(.samples > 0) | [$2, .samples]" | xargs; }

    assert_equal "$(by command .command)" "[app,55] [child,25] [worker,20]"
    assert_equal "$(by pid .pid)" "[5,75] [7,25]"
    assert_equal "$(by thread,cpu '.thread, .cpu')" "[5,0,45] [7,0,25] [6,1,20] [5,1,10]"
    assert_equal "$(by module '.module, .total')" "[app,1,75] [libother.so.1,0.25,25]"
    assert_equal "$(by function .function)" "[hash,80] [parse,20]"
    assert_equal "$(by line '(.source | sub(".*/"; "")), .line')" \
        "[called.c,$(line_of in_hash),70] [called.c,$(line_of in_parse),20] [called.c,$(line_of later_in_hash),10]"
    assert_contains "$(by address '.module, .address')" "[app,$(vaddr_of app in_hash),45]"

    expect 0 elf-prof --by function,pid --by command -n 1
    assert_equal "$(rows)" $'Self Total PID Command Function\n55.00% 55.00% 5 app hash'

    expect 0 elf-prof --top --lines -n 1
    assert_contains "$output" "called.c:$(line_of in_hash)  hash:$(line_of in_hash)"
}

@test "two files of one name are told apart by their paths" {
    mkdir elsewhere
    cp libother.so.1 elsewhere/app
    write_stacks perf.data app elsewhere/app <<<'stacks(3, in_hash, to_parse); stacks(1, in_hash + OTHER, to_parse)'

    expect 0 elf-prof --top
    assert_equal "$(rows | sed 1d)" "75.00% 75.00% $PWD/app hash"$'\n'"25.00% 25.00% $PWD/elsewhere/app hash"
}

@test "--callers and --callees give a tree for each function of that name" {
    expect 0 elf-prof --callers hash
    assert_equal "$(sed '/^$/,$d' <<<"$output")" "  Total  Module         Function
 55.00%  app            hash
 40.00%  app              parse
 40.00%  app                main
 10.00%  app              store
 10.00%  app                main
  5.00%  app              walk
  5.00%  app                walk
  5.00%  app                  walk
  5.00%  app                    main
 25.00%  libother.so.1  hash
 25.00%  app              store
 25.00%  app                main"

    paths() { elf-prof --json "$@" | jq -r '"\(.functions | join(">"))=\(.total)"' | xargs; }
    assert_equal "$(paths --callers walk)" "walk=0.05 walk>main=0.05"
    assert_equal "$(paths --callees walk)" "walk=0.05 walk>hash=0.05"
    assert_equal "$(paths --callees store)" "store=0.35 store>hash=0.25 store>hash=0.1"
    assert_equal "$(paths --callees main -n 3)" "main=1 main>parse=0.6 main>store=0.35"

    expect 0 elf-prof --callers parse --lines
    assert_equal "$(rows | sed 1d)" "60.00% app parse"$'\n'"60.00% app main:$(line_of to_parse)"
}

@test "a function is found by another of its symbols, or by the end of its name" {
    assert_equal "$(elf-prof --callers read_input --json -n 1 | jq -c '[.functions, .total]')" '[["parse"],0.6]'

    printf '%s\n' '1000 10 _ZN2db5Table4findEi' '2000 10 _ZN2db5Table4sizeEv' '3000 10 _ZN2db5Index4sizeEv' >perf-5.map
    write_stacks perf.data <<<'for address in 0x1000, 0x2000, 0x3000: stacks(1, address, to_parse)'

    for name in find Table::find 'db::Table::find(int)'; do
        expect 0 elf-prof --search . --callers "$name"
        assert_contains "${lines[1]}" db::Table::find
    done

    expect 1 elf-prof --search . --callers size
    assert_contains "$stderr" "size: several functions have that name; try db::Index::size, db::Table::size"
    expect 1 elf-prof --search . --callees FIN
    assert_contains "$stderr" "FIN: no sample has a function of that name; try db::Table::find"
    assert_equal "$output" ""
}

@test "--base shows what changed, in the table, the trees, the folded stacks and the graph" {
    write_stacks before.data <<<'stacks(9, in_hash, from_parse, to_parse); stacks(1, in_store, to_store)'
    write_stacks perf.data <<<'stacks(12, in_hash, from_parse, to_parse); stacks(8, in_parse, to_parse)'

    expect 0 elf-prof --base before.data
    assert_equal "$output" $'app;main;parse 0 8\napp;main;parse;hash 9 12\napp;main;store 1 0'
    assert_contains "$stderr" "before: 10 samples"

    expect 0 elf-prof --top --base before.data perf.data
    assert_equal "$(rows)" "Self Total Before Change Module Function
40.00% 100.00% 0.00% +40.00 app parse
60.00% 60.00% 90.00% -30.00 app hash
0.00% 0.00% 10.00% -10.00 app store"

    expect 0 elf-prof --base before.data --sort total --json
    assert_equal "$(jq -c 'select(.function == "parse") | [.before, .after]' <<<"$output")" '[0.9,1]'
    assert_equal "$(elf-prof --base before.data --callers hash --json -n 1 | jq -c '[.before, .after]')" '[0.9,0.6]'

    elf-prof --base before.data --svg flame.svg
    grep '<title>hash (12 samples, 60.00%; 90.00% before).*fill="hsl(215,' flame.svg
}

@test "--base pairs a renamed program and a library's next version, and weighs another rate" {
    cp app app-old
    cp libother.so.1 libother.so.0
    write_stacks before.data app-old libother.so.0 <<<'stacks(1, in_parse, to_parse, period=20); stacks(1, in_hash + OTHER, to_parse, period=20)'
    write_stacks perf.data <<<'stacks(1, in_parse, to_parse); stacks(3, in_hash + OTHER, to_parse)'

    expect 0 elf-prof --base before.data
    assert_equal "$output" $'app;main;hash 20 30\napp;main;parse 20 10'
    assert_contains "$stderr" "app-old is compared with app"

    expect 0 elf-prof --base before.data --top
    assert_equal "$(rows | cut -d' ' -f3- | sed 1d)" $'50.00% +25.00 libother.so.1 hash\n50.00% -25.00 app parse'
    assert_contains "$output" "40 ns of cpu-clock in 4 samples"
}

@test "a JIT compiler's names keep their brackets, and stay text in the table and the page" {
    printf '%s\n' '1000 10 app.Cache.get[hot]' '2000 10 List<init>' $'3000 10 </pre><script>\e[2J\t&' >perf-5.map
    write_stacks perf.data <<<'for address in 0x1000, 0x2000, 0x3000: stacks(1, address, to_parse)'

    expect 0 elf-prof --search . --top --html page.html --title '</title><script>'
    assert_equal "$(rows | cut -d' ' -f3- | sed 1d)" '[JIT] </pre><script>\x1b[2J\t&
[JIT] List<init>
[JIT] app.Cache.get[hot]'
    assert_equal "$(elf-prof --search . --top --json -n 1 | jq -r .function)" $'</pre><script>\e[2J\t&'

    assert_equal "$(grep -o '<script\|</pre\|</title' page.html | xargs)" "</title </pre <script"
    assert_lacks "$(<page.html)" "://"
}

@test "a page's search finds text in any case, and a pattern only between slashes" {
    need node
    elf-prof --html page.html

    expect 0 "$BATS_TEST_DIRNAME/page_shares.js" page.html WALK '[ps]' '/^[ps]/' '/(/'
    assert_equal "$output" $'5.00%\n0.00%\n95.00%\nInvalid pattern: Unterminated group'
}

@test "a page merges the lightest calls when they are too many, and gives no wrong share for it" {
    need node
    for ((i = 0; i < 100; i++)); do printf '%x 10 step_%02d\n' $((0x1000 + 16 * i)) $i; done >perf-5.map
    write_stacks perf.data <<'PYTHON'
step = [0x1008 + 16 * i for i in range(100)]
for n in range(7740): stacks(1, step[90 + n % 10], *[step[89]] * 120, step[n % 88], step[n // 88], to_parse)
PYTHON

    elf-prof --search . --html page.html
    (($(wc -c <page.html) < 1000000))

    # Both searches are among the merged calls. Nothing is left to say whether one stack has both names of the second.
    expect 0 "$BATS_TEST_DIRNAME/page_shares.js" page.html step_95 '/step_9[56]/'
    assert_equal "$output" $'10.00%\n10.00% to 20.00%'
}

@test "pprof has the line at which each function starts, inlined or not" {
    need go
    write_stacks perf.data <<<'stacks(1, in_mix, from_parse, to_parse)'
    elf-prof --pprof cpu.pb.gz

    expect 0 go tool pprof -symbolize=none -raw cpu.pb.gz
    for name in mix hash parse; do
        grep -E " $name .* s=$(grep -n "void $name(void)" "$TESTBINS/profiled/called.c" | cut -d: -f1)\b" <<<"$output"
    done
}

@test "options that cannot be met are refused before anything is read" {
    refused() { # WORDS OPTION...
        expect 2 elf-prof "${@:2}" missing.data
        assert_contains "$stderr" "$1"
    }

    refused "did you mean function?" --by module,funtcion
    refused "not self or total" --sort module
    refused "not a whole number" -n few
    refused "ask for the table" --callers hash --by pid
    refused "only one format" --callers hash --callees hash
    refused "-diff_base" --base perf.data --pprof cpu.pb.gz
    refused "perf.data" --base perf.data --html perf.data
}

@test "the examples of elf-prof(1) and of its recipe" {
    cp "$TESTBINS/profiled/called.c" app.c
    CALLED=$PWD/app.c build_called app

    write_stacks before.data <<'PYTHON'
for count, *chain in (2214, in_hash, from_parse, to_parse), (301, in_hash, from_store, to_store), (488, in_parse, to_parse), (209, in_store, to_store):
    stacks(count, *chain, period=250000)
PYTHON
    write_stacks perf.data <<'PYTHON'
for count, *chain in (702, in_hash, from_parse, to_parse), (315, later_in_hash, from_store, to_store), (473, in_parse, to_parse), (217, in_store, to_store):
    stacks(count, *chain, period=250000)
PYTHON
    cp perf.data after.data

    check_examples man/elf-prof.1.scd --skip '^perf '
    check_examples docs/recipes/perf.md --skip '^perf '
    # shellcheck disable=SC2016 # Markdown's quotes
    grep -oP '^\|.*`\Kelf-prof[^`]*' "$PROJECT/docs/recipes/perf.md" | bash -e
}
