#!/usr/bin/env bats
# libelfbox as it is installed: the examples, what it exports and imports, its ABI, and its downloads.
# shellcheck disable=SC2154 # bats sets stderr

load helpers
load crash
load process

EXAMPLES=$PROJECT/docs/examples

compile() { # COMPILER OUTPUT ARGUMENT...
    local sanitize=()

    ! is_sanitized || sanitize=('-fsanitize=address,undefined')
    "$1" -Wall -Wextra -Werror "${sanitize[@]}" -o "${@:2}"
}

setup_file() {
    local libdir name flags

    common_setup
    need pkg-config make
    libdir=$(<"$BUILD/obj/libdir")
    make -s -C "$PROJECT" -o library install-library BUILD="$BUILD" DESTDIR="$PWD/root" LIBDIR="$libdir"
    export LIB=$PWD/root$libdir PKG_CONFIG_SYSROOT_DIR=$PWD/root
    export PKG_CONFIG_PATH=$LIB/pkgconfig LD_LIBRARY_PATH=$LIB

    read -ra flags < <(pkg-config --cflags --libs elfbox)
    for name in symbolize backtrace profile; do
        compile gcc $name "$EXAMPLES/$name.c" "${flags[@]}"
    done
    build_chain app gcc -g
}

setup() {
    common_setup
    PATH=$BATS_FILE_TMPDIR:$PATH
    cp "$BATS_FILE_TMPDIR/app" .
    IFS=$'\t' read -r vaddr truth <<<"$(./app)"
}

teardown() {
    stop_waiting
}

assert_gives_chain() { # COMMAND...
    expect 0 "$@" "$vaddr"
    assert_same "$(sed -E 's, .*/,@,' <<<"$output" | paste -sd'<' | sed 's/</ < /g')$stderr" "$truth"
}

need_ctypes() {
    need python3
    ! is_sanitized || skip "Python cannot load a sanitized library"
}

@test "symbolize gives the frames that the program gives, and says why there are none" {
    assert_gives_chain symbolize app

    expect 1 symbolize app 0xfffffff
    assert_contains "$stderr" "no load segment"
    expect 2 symbolize missing 1
    assert_contains "$stderr" "missing: No such file"
}

@test "so does symbolize.py" {
    need_ctypes
    assert_gives_chain "$EXAMPLES/symbolize.py" app
}

@test "the static library links by pkg-config, beside a host that has its inner names" {
    local flags
    read -ra flags < <(pkg-config --static --cflags --libs elfbox | sed 's/-lelfbox/-l:libelfbox.a/')
    echo 'int demangle, error_set, module_open, xmalloc, cplus_demangle_v3_callback;' >clash.c
    compile gcc static "$EXAMPLES/symbolize.c" clash.c "${flags[@]}"

    LD_LIBRARY_PATH='' assert_gives_chain ./static app
}

@test "backtrace gives the stack in a core" {
    build_crash crash gcc
    start_waiting ./crash
    pid=$waiting write_core

    expect 0 backtrace core
    assert_equal "$(sed -nE 's,^(\w+) .*/crash\.c:,\1:,p' <<<"$output" | tail -n 4 | xargs)" \
        "$(marked leaf outer exported main)"
    expect 2 backtrace crash
    assert_contains "$stderr" "not a core"
}

@test "backtrace gives the stack of the task that crashed a kernel" {
    need clang-19 ld.lld-19 llvm-objcopy-19 llvm-nm-19 python3
    make_fixture dump-x86 "$TESTBINS/dump/build" x86_64 . 414
    "$TESTBINS/dump/write.py" "$FIXTURES/dump-x86" >vmcore

    expect 0 backtrace vmcore
    assert_equal "$(cut -d' ' -f1 <<<"$output" | xargs)" \
        "__crash_kexec panic handle_irq common_interrupt asm_common_interrupt copy_page vfs_write entry_SYSCALL_64"
}

@test "a kernel is opened under a root, and its addresses are named" {
    need_ctypes
    mkdir -p machine/proc
    printf '%s\n' 'ffffffff9a000000 T _stext' 'ffffffff9a000100 T schedule' 'ffffffff9a000200 T _etext' >machine/proc/kallsyms

    PYTHONPATH=$EXAMPLES PYTHONDONTWRITEBYTECODE=1 expect 0 python3 - <<'PYTHON'
import struct
from ctypes import addressof, byref, c_size_t, c_uint64, c_void_p, create_string_buffer
from symbolize import elfbox

context, kernel, result, root = c_void_p(), c_void_p(), c_void_p(), create_string_buffer(b"machine")
options = struct.Struct("N4I6P")
elfbox.elfbox_context_new(options.pack(options.size, 0, 0, 0, 0, 0, addressof(root), 0, 0, 0, 0), byref(context))
elfbox.elfbox_space_open_kernel(context, None, None, byref(kernel))
for _ in range(2):
    elfbox.elfbox_space_symbolize(kernel, byref(c_uint64(0xffffffff9a000110)), c_size_t(1), 0, byref(result))
    answer = elfbox.elfbox_result_get(result, c_size_t(0)).contents
    print(answer.symbol.decode(), answer.symbol_offset)
    elfbox.elfbox_context_refresh(context)
PYTHON
    assert_equal "$output" $'schedule 16\nschedule 16'
}

@test "a kernel's labels and variables are named as its kallsyms has them, in a batch of any size" {
    local dump=$FIXTURES/dump-x86 function variable

    need_ctypes
    need clang-19 ld.lld-19 llvm-objcopy-19 llvm-nm-19
    make_fixture dump-x86 "$TESTBINS/dump/build" x86_64 . 414
    "$TESTBINS/dump/write.py" "$dump" >vmcore

    # To the kernel, a label ends the function that it lies in.
    function=$(llvm-nm-19 "$dump/vmlinux" | awk '$3 == "vfs_write" { print $1 }')
    llvm-objcopy-19 --add-symbol "inner_label=.text:$((0x$function + 2 - 0xffffffff81000000)),global" "$dump/vmlinux" vmlinux
    function=$(llvm-nm-19 "$dump/booted" | awk '$3 == "vfs_write" { print $1 }')
    variable=$(llvm-nm-19 "$dump/booted" | awk '$3 == "init_task" { print $1 }')

    PYTHONPATH=$EXAMPLES PYTHONDONTWRITEBYTECODE=1 expect 0 python3 - "$function" "$variable" <<'PYTHON'
import struct, sys
from ctypes import addressof, byref, c_size_t, c_uint64, c_void_p, create_string_buffer
from symbolize import elfbox

context, kernel, result, image = c_void_p(), c_void_p(), c_void_p(), create_string_buffer(b"vmlinux")
options = struct.Struct("NI4P")
function, variable = (int(word, 16) for word in sys.argv[1:])
elfbox.elfbox_context_new(None, byref(context))
elfbox.elfbox_space_open_kernel(context, b"vmcore", options.pack(options.size, 0, addressof(image), 0, 0, 0), byref(kernel))
for batch in ([function + 1, function + 3, variable + 8, 0x1000] * copies for copies in (1, 100)):
    elfbox.elfbox_space_symbolize(kernel, (c_uint64 * len(batch))(*batch), c_size_t(len(batch)), 0, byref(result))
    answers = (elfbox.elfbox_result_get(result, c_size_t(index)).contents for index in range(4))
    print(*(f"{each.symbol.decode()}+{each.symbol_offset}" if each.symbol else "unknown" for each in answers))
PYTHON
    assert_equal "${#lines[@]}" 2
    assert_equal "$(uniq <<<"$output")" "vfs_write+1 inner_label+1 init_task+8 unknown"
}

@test "profile unwinds perf's samples, with no frame pointers, in under 150 lines" {
    need_profiling
    gcc -O2 -g -fomit-frame-pointer -xc - -o spin <<'C'
#include <stdio.h>
volatile int sink;
static inline __attribute__((always_inline)) void inner(void) { for (int i = 0; i < 1000000; i++) sink++; }
__attribute__((noinline)) void outer(void) { inner(); }
int main(void) { puts("1 2"); fflush(stdout); for (;;) outer(); }
C
    start_waiting ./spin

    expect 0 profile "$waiting" 10
    assert_equal "$(grep -c '^_start;.*;main' <<<"$output")" 10
    assert_contains "$output" ";main;outer;inner"
    (($(wc -l <"$EXAMPLES/profile.c") < 150))
}

@test "the header is C99 and C++, and needs no other" {
    need g++
    local flags
    read -ra flags < <(pkg-config --cflags --libs elfbox)
    printf '#include <elfbox.h>\n#include <stdio.h>\nint main(void) { return puts(elfbox_version()) < 0; }\n' >main.c

    compile gcc c99 -std=c99 -pedantic main.c "${flags[@]}"
    compile g++ c++ -std=c++11 -pedantic -xc++ main.c "${flags[@]}"
    assert_same "$(./c99) $(./c++)" "$(pkg-config --modversion elfbox) $(elf-sym --version | awk '{ print $NF }')"
}

@test "both libraries export the header's calls and no other, and neither can fork or change its host" {
    grep -oP '^[a-z].*?\b\Kelfbox_\w+(?=\()' "$PROJECT/libcommon/api/elfbox.h" | sort -u >declared
    nm -D --defined-only "$LIB/libelfbox.so" | awk '$2 != "A" { print $3 }' | sed 's/@@ELFBOX_.*//' | sort >shared
    nm -g --defined-only "$LIB/libelfbox.a" | awk 'NF == 3 { print $3 }' | sort >static

    assert_same_files declared shared
    assert_same_files declared static
    assert_contains "$(readelf -d "$LIB/libelfbox.so")" "soname: [libelfbox.so.0]"
    assert_equal "$(nm -u "$LIB/libelfbox.a" |
        grep -owE 'v?fork|setenv|putenv|setrlimit(64)?|setlocale|signal|chdir|umask|alarm|printf|puts|perror')" ""
}

@test "the ABI is the stored one, but for added calls" {
    need abidiff
    [[ $(getconf LONG_BIT) == 64 ]] || skip "the stored ABI is of a 64-bit build"
    readelf -wi "$LIB/libelfbox.so" 2>/dev/null | grep -qm 1 DW_TAG_member || skip "this build has no types"

    make -s -C "$PROJECT" -o library abi BUILD="$BUILD" ABI_FILE="$PWD/built.abi"
    [[ $(abidiff "$PROJECT/libcommon/api/libelfbox.abi" built.abi 2>&1) != *'incompatible format'* ]] ||
        skip "this abidiff reads another format than the stored one"
    expect 0 abidiff --no-added-syms "$PROJECT/libcommon/api/libelfbox.abi" built.abi

    # The comparison must see into the structs, and the enums.
    for change in "s/'vaddr'/'other'/; s/'address'/'vaddr'/" "/ELFBOX_DENIED/s/'4'/'44'/"; do
        sed "$change" built.abi >changed.abi
        run ! abidiff --no-added-syms built.abi changed.abi
    done
}

@test "a debug file is fetched by the helper, and only when the host asks for that" {
    install -d "served/buildid/$(build_id_of app)"
    objcopy --only-keep-debug app "served/buildid/$(build_id_of app)/debuginfo"
    strip app
    export DEBUGINFOD_URLS=file://$PWD/served

    if ! is_sanitized; then
        assert_equal "$("$EXAMPLES/symbolize.py" app "$vaddr")" "?? ??:0"
        [[ ! -e $DEBUGINFOD_CACHE_PATH ]]
    fi
    assert_gives_chain symbolize app
}

@test "a download from a silent server is cancelled, and is not remembered as a miss" {
    need_ctypes
    install -d "served/buildid/$(build_id_of app)"
    mv app "served/buildid/$(build_id_of app)/debuginfo"

    expect 0 timeout 120 python3 - "$(build_id_of "$BATS_FILE_TMPDIR/app")" <<'PYTHON'
import http.server, os, struct, sys, threading
from ctypes import CDLL, byref, c_void_p

elfbox, context, module, asked = CDLL("libelfbox.so.0"), c_void_p(), c_void_p(), []

class Handler(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *_): pass
    def do_GET(self):
        asked.append(self.path)
        if len(asked) > 1:
            return super().do_GET()
        elfbox.elfbox_context_cancel(context)
        self.rfile.read()

os.chdir("served")
server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler)
threading.Thread(target=server.serve_forever, daemon=True).start()
os.environ.update(DEBUGINFOD_URLS=f"http://127.0.0.1:{server.server_port}", no_proxy="*")

options = struct.Struct("N4I6P")
elfbox.elfbox_context_new(options.pack(options.size, 1, 0, 0, 600, *[0] * 6), byref(context))
print(*(elfbox.elfbox_module_open_id(context, sys.argv[1].encode(), 0, byref(module)) for _ in range(2)))
PYTHON
    assert_equal "$output" "8 0"
}

@test "the man page's example builds and runs" {
    # shellcheck disable=SC2016
    sed -n '/^#include <elfbox.h>/,/^`/{ /^[^`]/p; /^$/p }' "$PROJECT/man/libelfbox.3.scd" | sed 's/\\\\/\\/g' >where.c
    ! is_sanitized || skip "the page's command does not link a sanitized library"
    check_examples man/libelfbox.3.scd
}
