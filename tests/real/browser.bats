#!/usr/bin/env bats
# elf-prof's page and its SVG, used in Chromium as a person would use them. browser.py has the steps.

load ../cli/helpers
load ../cli/views

setup() {
    common_setup
    need chromedriver clang-19
    build_called app
    build_called libother.so.1 -DOTHER
}

browse() { # SCENE FILE
    "$BATS_TEST_DIRNAME/browser.py" "$@"
}

# browser.py knows these counts. The last stack is cut, and taller than a window.
write_usual() {
    printf '%s\n' '1000 10 _ZNK7company7storage5TableINS_3KeyEEclEi' '2000 10 operator' '3000 10 </pre></metadata><script>alert(1)</script>]]>"&' >perf-5.map
    write_stacks perf.data <<'PYTHON'
stacks(40, in_hash, from_parse, to_parse)
stacks(10, later_in_hash, from_store, to_store)
stacks(20, in_parse, to_parse)
stacks(15, in_hash + OTHER, from_store, to_store)
stacks(6, 0x1000, from_parse, to_parse)
stacks(3, 0x2000, from_store, to_store)
stacks(2, 0x3000, from_store, to_store)
stacks(4, in_hash, from_walk, *[in_walk] * 125)
PYTHON
}

@test "the page searches, zooms, links its views, keeps its state in the URL, and works by keyboard" {
    write_usual
    elf-prof --search . --html page.html --title 'A <b>title'
    browse page page.html
}

@test "the SVG fills the window, zooms and searches" {
    write_usual
    elf-prof --search . --svg flame.svg
    browse svg flame.svg
}

@test "a comparison colours the change, and can draw what is gone" {
    write_stacks before.data <<<'stacks(9, in_hash, from_parse, to_parse); stacks(1, in_store, to_store)'
    write_stacks perf.data <<<'stacks(12, in_hash, from_parse, to_parse); stacks(8, in_parse, to_parse)'
    elf-prof --base before.data --html page.html
    browse comparison page.html
}

@test "an empty profile is explained" {
    write_usual
    elf-prof --search . --comm nobody --html page.html
    browse empty page.html
}

@test "boxes that are too narrow to draw can be zoomed to" {
    for ((i = 0; i < 1000; i++)); do printf '%x 10 step_%03d\n' $((0x1000 + 16 * i)) $i; done >perf-5.map
    write_stacks perf.data <<<'for i in range(1000): stacks(1, 0x1000 + 16 * i, to_parse)'
    elf-prof --search . --html page.html
    browse narrow page.html
}

@test "a million distinct stacks give a page and an SVG under 20 MB, which say what was merged" {
    for ((i = 0; i < 100; i++)); do printf '%x 10 step_%02d\n' $((0x1000 + 16 * i)) $i; done >perf-5.map
    write_stacks perf.data <<'PYTHON'
step = [0x1008 + 16 * i for i in range(100)]
for n in range(1000000): stacks(1, step[n % 7], step[n % 100], step[n // 100 % 100], step[n // 10000], to_parse)
PYTHON

    assert_equal "$(elf-prof --search . --folded --html page.html --svg flame.svg | wc -l)" 1000000
    echo "# $(wc -c page.html flame.svg | xargs)" >&3
    assert_equal "$(find page.html flame.svg -size +19999999c)" ""
    grep -q 'are merged' flame.svg
    browse million page.html
}
