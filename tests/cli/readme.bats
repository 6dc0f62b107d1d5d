#!/usr/bin/env bats
# The README's examples print what it shows.

load helpers
load stack

setup() {
    common_setup
}

@test "the crash" {
    need_cores
    need g++
    cp "$TESTBINS/manual/billing.cc" .
    g++ -g -pthread "$PWD/billing.cc" -o billing
    (ulimit -s 1024 && ./billing; :) 2>/dev/null || true
    check_examples README.md --only '^elf-stack'
}

@test "the flame graph" {
    need_profiling
    printf 'int main(void) { for (volatile long i = 0; i < 30000000; i++); }' | gcc -xc - -o app
    HOME=$PWD check_examples README.md --only '^(perf|elf-prof)' --replace 'record -q' 'record -q -e cpu-clock:u'
    grep -q '>main' flame.svg
}
