#!/usr/bin/env bats
# elf-prof beside perf on real programs, and its flame graph in a browser.

load ../cli/helpers

setup() {
    common_setup
    need_profiling
    recordings=$ELFBOX_CORPUS/recordings
}

@test "99% of the stacks that perf walks to the end are the same" {
    for name in python cxx build; do
        "$BATS_TEST_DIRNAME/recordings" "$recordings" $name.data
        expect 0 "$BATS_TEST_DIRNAME/perf_stacks.py" "$recordings/$name.data"
        echo "# $name: $output" >&3
    done
}

@test "the flame graph zooms, searches and tells, and a name in it stays text" {
    need chromedriver
    "$BATS_TEST_DIRNAME/recordings" "$recordings" cxx.data
    elf-prof --svg flame.svg --folded "$recordings/cxx.data" >folded
    "$BATS_TEST_DIRNAME/flame_browser.py" flame.svg folded std::stable_sort

    name='</title></metadata><script>alert(1)</script>]]>"&'
    printf '1000 10 %s\n2000 10 other\n' "$name" >perf-5.map
    "$PROJECT/tests/cli/recording.py" perf.data <<<'comm(5, "app"); sample(5, USER, 0x1000); sample(5, USER, 0x2000)'
    elf-prof --search . --svg flame.svg --folded >folded
    "$BATS_TEST_DIRNAME/flame_browser.py" flame.svg folded "$name"
}
