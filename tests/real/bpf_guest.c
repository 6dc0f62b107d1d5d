/* Attaches an empty BPF program to the exit of a kernel function, and waits. Its trampoline then
 * calls that function. */
#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <stdio.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    struct bpf_insn code[] = {{.code = BPF_ALU64 | BPF_MOV | BPF_K}, {.code = BPF_JMP | BPF_EXIT}};
    struct bpf_prog_load_opts options = {
        .sz = sizeof options,
        .expected_attach_type = BPF_TRACE_FEXIT,
        .attach_btf_id = (unsigned)libbpf_find_vmlinux_btf_id(argv[argc - 1], BPF_TRACE_FEXIT),
    };
    int program = bpf_prog_load(BPF_PROG_TYPE_TRACING, "hook", "GPL", code, 2, &options);

    if (program < 0 || bpf_raw_tracepoint_open(NULL, program) < 0) {
        perror("bpf");
        return 1;
    }
    return pause();
}
