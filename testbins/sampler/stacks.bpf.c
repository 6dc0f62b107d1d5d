/* Sends the user stack of each sample, as build IDs and file offsets. */
#include <linux/bpf.h>

#include <bpf/bpf_helpers.h>

struct {
    __uint(type, BPF_MAP_TYPE_RINGBUF);
    __uint(max_entries, 1 << 20);
} stacks SEC(".maps");

SEC("perf_event")
int sample(void *context)
{
    struct bpf_stack_build_id frames[12];
    long size = bpf_get_stack(context, frames, sizeof frames, BPF_F_USER_STACK | BPF_F_USER_BUILD_ID);

    if (size > 0 && size <= sizeof frames)
        bpf_ringbuf_output(&stacks, frames, size, 0);
    return 0;
}

char _license[] SEC("license") = "Dual MIT/GPL";
