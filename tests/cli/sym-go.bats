#!/usr/bin/env bats
# Stripped Go programs. The right frames are those that the program's own runtime reports.

load helpers
load go

setup() {
    common_setup
    go_setup
}

# Links testbins/go/model, and sets $outer to the vaddr of its first function.
build_model() { # FLAG...
    need clang-19 ld.lld-19
    clang-19 --target=x86_64-linux-gnu -c "$@" "$TESTBINS/go/model/table.S"
    ld.lld-19 -shared table.o -o model
    outer=$(vaddr_of model outer)
    ld.lld-19 -shared -s table.o -o model
}

model_chain() { # DISTANCE
    elf-sym -e model --json "$(printf %x $((outer + $1)))" | as_chain
}

@test "a plain program, unit by unit and then from the cache, and without section headers" {
    need go eu-strip
    build_go app '-s -w'

    assert_go_frames app
    assert_contains "$(<stack.truth)" 'main.(*box[...]).open'
    assert_contains "$(elf-cache list -o content)" lines

    eu-strip --strip-sections -o bare app
    assert_go_frames app bare
}

@test "a program with cgo, linked by lld as PIE, whose pointers are all left to relocations" {
    need go clang-19 ld.lld-19
    CGO_ENABLED=1 build_go app '-s -w -extld=clang-19 -extldflags=-fuse-ld=lld' -buildmode=pie

    assert_go_frames app
}

@test "symbols, --lookup and --list are those of the symbol table that was stripped" {
    need go eu-strip
    build_go full -w
    eu-strip -o app full

    for name in main.outer runtime.main; do
        read -r vaddr size < <(nm -S full | awk -v name=$name '$4 == name { print $1, $2 }')
        expect 0 elf-sym -e app --lookup $name -o vaddr,size,type
        assert_same "$output" "$(printf '0x%x\t0x%x\tfunc' "0x$vaddr" "0x$size")"
        assert_equal "$(elf-sym -e app -o place --symbols-only "$vaddr")" $name+0x0
    done

    # Go's table has no size for the linker's one-byte markers.
    nm full | sed -nE 's/^0*(\w+) . go:textfips.*/\t0x\1$/p' >markers
    functions() {
        elf-sym -e "$1" --list -o type,size,vaddr | grep -P '^func\t(?!0x0\t)' | grep -vf markers | sort -u
    }
    assert_same_files <(functions full) <(functions app)
}

@test "each format of the table" {
    for release in 116 118 120 126 127; do
        build_model -DGO=$release

        assert_equal "$(model_chain 3)" main.outer@main.go:10
        assert_equal "$(model_chain 8)" "main.leaf@leaf.go:3 < main.outer@main.go:11"
        assert_equal "$(model_chain 12)" ""
        assert_equal "$(model_chain 19)" main.next@main.go:20
    done
}

@test "a changed table is not answered from the cache" {
    build_model -DGO=120
    assert_equal "$(model_chain 0)" main.outer@main.go:10

    sed -i s/main.go/mine.go/ model
    assert_equal "$(model_chain 0)" main.outer@mine.go:10
}

@test "a call that is inlined into itself is reported, and costs only itself" {
    build_model -DGO=120 -DCALL_SITE=8

    expect 0 elf-sym -e model -o place,location "$(printf %x $((outer + 8)))" "$(printf %x $((outer + 16)))"
    assert_equal "$output" $'main.outer+0x8\t??\nmain.next+0x0\tmain.go:20'
    assert_contains "$stderr" "the Go table is damaged"
}

@test "a table of another format is reported, and not guessed at" {
    build_model -DGO=120
    LC_ALL=C sed -i 's/\xf1\xff\xff\xff\x00\x00\x01\x08/\xfb\xff\xff\xff\x00\x00\x01\x08/' model

    expect 1 elf-sym -e model "$outer"
    assert_contains "$stderr" "its Go table is older than Go 1.16"
}

@test "a layout that moves the function data again is reported" {
    for words in 1 2 5; do
        build_model -DGO=127 -DMOVED=$words

        run --separate-stderr elf-sym -e model "$(printf %x $((outer + 8)))"
        assert_contains "$stderr" "of a new format"
        assert_lacks "$output" main.go
    done
}

@test "with DWARF for only its C code, a program's Go table serves for the rest" {
    need go
    echo 'int in_c(int value) { return value + 1; }' >part.c
    gcc -g -c part.c
    # Go would have the linker strip the C code's DWARF too.
    cat >linker <<'SCRIPT'
#!/bin/bash
for word; do [[ $word == -Wl,-S ]] || kept+=("$word"); done
exec gcc "${kept[@]}"
SCRIPT
    chmod +x linker
    CGO_ENABLED=1 build_go app "-w -extld=$PWD/linker -extldflags=$PWD/part.o"

    assert_go_frames app
    assert_equal "$(elf-sym -e app -o function,source,line "$(vaddr_of app in_c)")" "in_c"$'\t'"$PWD/part.c"$'\t1'
}
