#!/usr/bin/env bats
# elf-verify on the code itself: unwind rules, frame pointers, and what each toolchain adds.

load helpers
load packages

setup() {
    common_setup
    need gcc objcopy
    cat >frames.c <<'C'
__attribute__((noinline)) int inner(volatile int *p) { return *p + 1; }
__attribute__((noinline)) int outer(int n) { volatile int b[50]; b[1] = n; return inner(b) + b[3] * n; }
int main(int n, char **v) { return outer(n) + outer(n + 1); }
C
}

# Splits `app` into the tree `root`, and checks that.
assert_app() { # FINDINGS [OPTION...]
    rm -rf root
    install -D app root/usr/bin/app
    mkdir -p "$(dirname "$(debug_path_of app)")"
    "${OBJCOPY:-objcopy}" --only-keep-debug app "$(debug_path_of app)"
    "${OBJCOPY:-objcopy}" --strip-all root/usr/bin/app
    assert_findings "$@" root
}

assemble() { # [DIRECTIVE-BEFORE DIRECTIVE-AFTER]
    printf '%s\n' .text '.globl crunch' '.type crunch, @function' crunch: "${1:-}" '.rept 2000' nop .endr ret "${2:-}" \
        '.size crunch, . - crunch' '.section .note.GNU-stack, "", @progbits' >crunch.s
}

@test "low-unwind-coverage: assembly without CFI" {
    assemble
    gcc -g -O2 -Wl,--build-id frames.c crunch.s -o app
    assert_app "warning low-unwind-coverage usr/bin/app"
    assert_contains "$output" "crunch (2001 bytes)"
    assert_app '' --min-coverage 1

    for bare in '/^.size/d; s/^.rept/loop: &/' '/^.size/d; /^.type/d'; do
        sed "$bare" crunch.s >bare.s
        gcc -g -O2 -Wl,--build-id frames.c bare.s -o app
        assert_app "warning low-unwind-coverage usr/bin/app"
        assert_contains "$output" "gaps are crunch (20"
    done

    assemble .cfi_startproc .cfi_endproc
    gcc -g -O2 -Wl,--build-id frames.c crunch.s -o app
    assert_app '' --min-coverage 100
}

@test "low-unwind-coverage: the debug file's .debug_frame counts" {
    gcc -g -O2 -fno-asynchronous-unwind-tables -Wl,--build-id frames.c -o app
    assert_app ''
    objcopy -R .debug_frame app
    assert_app "warning low-unwind-coverage usr/bin/app"
}

@test "--require frame-pointer, on each architecture whose rules show it" {
    need clang-19 ld.lld-19 llvm-objcopy-19

    for compiler in gcc 'clang-19 -fuse-ld=lld -nostdlib -shared -fPIC --target='{i686,aarch64,riscv64,arm}-linux-gnu; do
        $compiler -g -O2 -fno-omit-frame-pointer -Wl,--build-id frames.c -o app
        OBJCOPY=llvm-objcopy-19 assert_app '' --require frame-pointer

        $compiler -g -O2 -fomit-frame-pointer -Wl,--build-id frames.c -o app
        OBJCOPY=llvm-objcopy-19 assert_app ''
        [[ $compiler != *aarch64* ]] || continue # clang saves x29 beside x30 all the same
        OBJCOPY=llvm-objcopy-19 assert_app "error missing-property usr/bin/app" --require frame-pointer
        assert_contains "$output" "outer ("
    done
}

@test "--require frame-pointer needs no symbols" {
    gcc -s -O2 -fno-omit-frame-pointer -Wl,--build-id frames.c -o app
    assert_findings '' app --require frame-pointer --ignore no-debug-file
    gcc -s -O2 -Wl,--build-id frames.c -o app
    assert_findings "error missing-property app" app --require frame-pointer --ignore no-debug-file
}

@test "--require gcs" {
    need clang-19 ld.lld-19 llvm-objcopy-19
    local compiler='clang-19 -fuse-ld=lld -nostdlib -shared -fPIC --target=aarch64-linux-gnu -g -Wl,--build-id'

    $compiler -mbranch-protection=standard frames.c -o app
    llvm-readelf-19 -n app | grep -q GCS
    OBJCOPY=llvm-objcopy-19 assert_app '' --require bti,gcs
    $compiler -mbranch-protection=bti frames.c -o app
    OBJCOPY=llvm-objcopy-19 assert_app "error missing-property usr/bin/app" --require bti,gcs
}

@test "what the toolchain links in does not count, and a program's own code beside it does" {
    need g++ ld.lld-19 mold
    cat >runtime.cc <<'C'
#include <cmath>
#include <cstdio>
#include <stdexcept>
volatile __int128 wide = 7;
volatile __float128 quad = 3;
int main(int n, char **) {
    try { if (n > 5) throw std::runtime_error("no"); } catch (...) {}
    return printf("%f", sin(n)) + (int)(wide / n) + (int)(quad / n) + __builtin_cpu_supports("avx2");
}
C
    assemble .cfi_startproc .cfi_endproc
    gcc -c crunch.s
    g++ -g -O2 -fno-omit-frame-pointer -c runtime.cc
    mkdir lld
    ln -s "$(command -v ld.lld-19)" lld/ld

    for flags in '' -static -static-pie '-static-libgcc -static-libstdc++' '-static -Blld' '-static -fuse-ld=mold'; do
        # shellcheck disable=SC2086 # several flags
        g++ $flags -Wl,--build-id runtime.o -o app
        assert_app '' --require frame-pointer
        # shellcheck disable=SC2086
        g++ $flags -Wl,--build-id runtime.o crunch.o -o app
        assert_app "warning low-line-coverage $(debug_path_of app | sed 's,root/,,')"
        assert_contains "$output" "gaps are crunch (2001 bytes)"
    done
}

@test "a Go program is advised in Go's terms" {
    need go
    echo 'package main; func main() {}' >main.go
    go build -ldflags=-B=0x01020304 -o app main.go
    assert_app '' --require frame-pointer

    go build -ldflags='-w -B=0x01020304' -o app main.go
    assert_app "error no-dwarf $(debug_path_of app | sed 's,root/,,')"
    assert_contains "$output" "-ldflags"
    assert_lacks "$output" " -g"
}

@test "a Rust program is advised in Cargo's terms, and C++ is not taken for it" {
    gcc -Wl,--build-id frames.c -Dinner=_ZN3app5inner17h0123456789abcdefE -o app
    assert_app "error no-dwarf $(debug_path_of app | sed 's,root/,,')"
    assert_contains "$output" "Cargo"
    assert_lacks "$output" " -g"

    gcc -Wl,--build-id frames.c -Dinner=_ZN6limits17has_signaling_NaNE -o app
    assert_app "error no-dwarf $(debug_path_of app | sed 's,root/,,')"
    assert_contains "$output" "build with -g"
}

@test "Rust's standard library counts neither for coverage nor against it" {
    need rustc
    echo 'fn main() { println!("{}", std::env::args().count()); }' >main.rs

    rustc -g -C force-frame-pointers=yes -C link-arg=-Wl,--build-id main.rs -o app
    assert_findings "warning unstripped app" app --require frame-pointer
    rustc -C link-arg=-Wl,--build-id main.rs -o app
    assert_findings "warning low-line-coverage app" app --ignore unstripped
    assert_contains "$output" "gaps are main::main"
}

@test "libiberty, which distributions ship only stripped and static, does not count against the coverage" {
    gcc -g -Wl,--build-id -x c - -liberty -o app <<<'char *cplus_demangle(const char *, int);
        int main(int count, char **names) { return !cplus_demangle(names[0], count); }'
    assert_findings '' app --ignore unstripped
}
