/* Which lines of a kernel log hold frames, and what a log says of its boots. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

#include "base/buffer.h"
#include "logs/kernel_boots.h"
#include "logs/kernel_line.h"
#include "random.h"

#define ID "0123456789abcdef0123456789abcdef01234567"

struct example {
    const char *log;
    const char *frames; /* each with = before it when it is exact, or < for a return address */
};

/* As the kernel's own format strings have them. */
static const struct example examples[] = {
    {" panic+0x118/0x2f4", "<panic"},
    {" ? __handle_sysrq.cold+0x44/0x11c", "<?__handle_sysrq.cold"},
    {" ? kthread+0x0/0x100", "=?kthread"},
    {" loop_probe+0x1/0x2 [loop]", "<loop_probe[loop]"},
    {" loop_probe+0x1/0x2 [loop " ID "]", "<loop_probe[loop " ID "]"},
    {"[<0>] do_wait+0x1/0x2", "<do_wait"},
    {" [<ffffffff81000010>] ? dump_stack+0x63/0x81", "<?dump_stack"},
    {" [<ffffffff81000010>] [<ffffffff81000020>]", "<0xffffffff81000010 <0xffffffff81000020"},
    {" 0xffffffffc0001010", "<0xffffffffc0001010"},
    {" => vfs_read+0x1/0x2", "<vfs_read"},
    {"[<c010e0a4>] (unwind) from [<c010b1c0>] (show)", "<0xc010e0a4 <0xc010b1c0"},

    {"RIP: 0010:oops+0x1/0x2 [m]", "=oops[m]"},
    {"RIP: 0010:0xffffffffc0001010", "=0xffffffffc0001010"},
    {"RIP: 0010:[<ffffffff81000010>]  [<ffffffff81000010>] oops+0x1/0x2", "=oops"},
    {"pc : oops+0x0/0x8\nlr : caller+0x4/0x8", "=oops <caller"},
    {"pc : [<ffff000008081000>] lr : [<ffff000008082000>] pstate: 60000145",
     "=0xffff000008081000 <0xffff000008082000"},
    {"pc : oops+0x0/0x8\nCall trace:\n oops+0x0/0x8\n next+0x0/0x8", "=oops =oops <next"},
    {" el1h_64_irq_handler+0x4/0x8\n el1h_64_irq+0x4/0x8\n idle+0x0/0x8\n do_idle+0x4/0x8",
     "<el1h_64_irq_handler <el1h_64_irq =idle <do_idle"},
    {" idle+0x4/0x8 (P)\n caller+0x4/0x8 (L)", "=idle <caller"},

    {"WARNING: CPU: 0 PID: 1 at mm/slub.c:12 kfree+0x1/0x2", "=kfree"},
    {"WARNING: mm/slub.c:12 at kfree+0x1/0x2, CPU#0: init/1", "=kfree"},
    {"BUG: KASAN: slab-use-after-free in uaf+0x1/0x2 [test]", "<uaf[test]"},
    {"is located in stack of task a/1 at offset 8 in frame:\n owner+0x0/0x8", "=owner"},
    {"13:44:37.5 unindented+0x1/0x2", "<unindented"},
    {"NMI backtrace for cpu 1 skipped: idling at halt+0x1/0x2", "=halt"},
    {"BUG: KFENCE: out-of-bounds write in bad+0x1/0x2\n bad+0x1/0x2\n up+0x1/0x2", "=bad =bad <up"},
    {"Invalid read at 0x00000000deadbeef:\n bad+0x1/0x2\n up+0x1/0x2", "=bad <up"},
    {"BUG: KFENCE: invalid free in bad+0x1/0x2\nInvalid free of 0x1 (in kfence-#3):\n bad+0x1/0x2",
     "<bad <bad"},
    {"BUG: KCSAN: data-race in one+0x1/0x2 / two+0x1/0x2", "<one <two"},
    {"RIP: 0010:a+0x1/0x2 Code: 0f 0b Call Trace: <TASK> ? b+0x1/0x2 [m] c+0x1/0x2 </TASK>",
     "=a <?b[m] <c"},
    {"[ 1.0] a+0x1/0x2 [ 1.1] b+0x1/0x2 [m] [ 1.2] calling c+0x0/0x2 @ 1", "<a <b[m]"},
    {"Allocated by task 1:\n kasan_save_stack+0x1/0x2", "<kasan_save_stack"},
    {" #0: ffff888100000000 (&lock){+.+.}-{3:3}, at: take+0x1/0x2", "<take"},

    {"RIP: 0033:0x47b7a0", ""},
    {"pc : 0000ffff8a2b1c40", ""},
    {"[<0>] 0xffffffffffffffff", ""},
    {"[<00007f0000001000>]", ""},
    {"calling  init_fs+0x0/0x10 @ 1", ""},
    {"initcall init_fs+0x0/0x10 returned 0 after 1 usecs", ""},
    {"timer: tick+0x0/0x10", ""},
    {"RAX: ffffffff81000010 RBX: ffffffff81000020", ""},
    {" ffffffff81000010 ffffffff81000020", ""},
    {"Kernel Offset: 0xc000000 from 0xffffffff81000000", ""},
    {" panic+0x118/0x", ""},
};

static void describe(struct buffer *out, const struct kernel_frame *frame)
{
    const struct kernel_query *query = &frame->query;

    buffer_format(out, "%s%c%s%.*s", out->size ? " " : "", query->is_return ? '<' : '=',
                  frame->is_unreliable ? "?" : "", TEXT_ARGS(query->name));
    if (!query->name.data)
        buffer_add_hex(out, query->address);
    if (query->module.data)
        buffer_format(out, "[%.*s%s%.*s]", TEXT_ARGS(query->module),
                      query->module_build_id.size ? " " : "", TEXT_ARGS(query->module_build_id));
}

static void check_example(const struct example *example, const char *prefix)
{
    CLEANUP(buffer_deinit) struct buffer found = {0};
    struct text rest = text_of(example->log);
    struct kernel_trace context = {0};
    struct kernel_frames frames = {0};

    while (rest.size) {
        struct text text = text_take_field(&rest, '\n');
        AUTO_FREE char *line = must_format("%s%.*s", prefix, TEXT_ARGS(text));

        kernel_line_frames(&context, text_of(line), &frames);
        for (size_t i = 0; i < frames.count; i++)
            describe(&found, &frames.items[i]);
    }

    free(frames.items);
    if (strcmp(buffer_string(&found), example->frames) != 0)
        fail_msg("'%s%s' gives '%s'", prefix, example->log, buffer_string(&found));
}

static void frames_are_found_under_any_prefixes(void **state)
{
    static const char *const prefixes[] = {
        "",
        "> ",
        "<4>",
        "[   50.288735] ",
        "[    T1] ",
        "[Fri Dec 25 13:44:37 2026] ",
        "Dec 25 13:44:37 host-ff kernel: ",
        "2026-12-25T13:44:37,123456+00:00 ",
        "kern  :warn  : ",
        "4,1234,5678,-;",
    };
    uint64_t seed = 1;

    (void)state;

    for (size_t i = 0; i < COUNT_OF(examples); i++) {
        check_example(&examples[i], "");

        for (unsigned round = 0; round < 200; round++) {
            CLEANUP(buffer_deinit) struct buffer prefix = {0};

            for (unsigned depth = 0; depth < 3; depth++)
                buffer_add_string(&prefix, prefixes[random_below(&seed, COUNT_OF(prefixes))]);
            check_example(&examples[i], buffer_string(&prefix));
        }
    }
}

static void each_line_has_its_boot(void **state)
{
    static const struct {
        const char *line, *release, *build_id;
        uint64_t slide; /* 1 for none */
    } lines[] = {
        {" early+0x1/0x2", "6.1.0-1", NULL, 0x200000},
        {"CPU: 0 PID: 1 Comm: a #1 Not tainted 6.1.0-1 #1 Debian 6.1.9-1", "6.1.0-1", NULL,
         0x200000},
        {"Kernel Offset: 0x200000 from 0xffffffff81000000 (relocation", "6.1.0-1", NULL, 0x200000},
        {" later+0x1/0x2", "6.1.0-1", NULL, 0},
        {"Kernel Offset: disabled", "6.1.0-1", NULL, 0},
        {"Linux version 6.1.0-1 (a@b) #1", "6.1.0-1", NULL, 1},
        {"Kernel Offset: 0x2000", "6.1.0-1", NULL, 1},
        {"WARNING: CPU: 0 PID: 1 at a.c:1 f+0x1/0x2", "6.12.0+", ID, 1},
        {"CPU: 1 UID: 0 PID: 2 Comm: b Tainted: G    W  O  6.12.0+ #7 " ID, "6.12.0+", ID, 1},
        {"Tainted: [W]=WARN", "6.12.0+", ID, 1},
        {"CPU: 0 PID: 1 Comm: a Not tainted 6.1/../../x #1", "6.12.0+", ID, 1},
    };
    CLEANUP(log_boots_deinit) struct log_boots boots = {0};

    (void)state;

    for (size_t i = 0; i < COUNT_OF(lines); i++)
        log_boots_scan(&boots, text_of(lines[i].line), i + 1);

    for (size_t i = 0; i < COUNT_OF(lines); i++) {
        struct log_boot boot = log_boot_at(&boots, i + 1);

        assert_string_equal(boot.release, lines[i].release);
        assert_true(text_equal(text_of(boot.build_id), text_of(lines[i].build_id)));
        assert_int_equal(boot.has_slide ? boot.slide : 1, lines[i].slide);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(frames_are_found_under_any_prefixes),
        cmocka_unit_test(each_line_has_its_boot),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
