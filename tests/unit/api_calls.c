/* Each call of libelfbox gives the right answer, or the right kind of error. */
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unwind.h>

#include "api.h"

#define BATCH 300

/* Programs have these numbers compiled in, and the ABI's description does not hold macros. */
_Static_assert(ELFBOX_CONTEXT_FETCH == 1 && ELFBOX_CONTEXT_NO_CACHE == 2 &&
                   ELFBOX_CONTEXT_SYMBOLS_ONLY == 4 && ELFBOX_CONTEXT_VERBOSE == 8,
               "released");
_Static_assert(ELFBOX_NO_NAMES == 1 && ELFBOX_MANGLED == 2 && ELFBOX_SHORT_NAMES == 4 &&
                   ELFBOX_RETURN_ADDRESSES == 8 && ELFBOX_STACK == 16 && ELFBOX_OFFSETS == 32,
               "released");
_Static_assert(ELFBOX_ANSWER_RETURN_ADDRESS == 1 && ELFBOX_ANSWER_AFTER_GAP == 2, "released");
_Static_assert(ELFBOX_SPACE_MAY_STOP == 1, "released");

static struct elfbox_context *context;

static struct elfbox_space *open_self(void)
{
    struct elfbox_space *space;

    assert_ok(elfbox_space_open_pid(context, (uint32_t)getpid(), NULL, &space));
    return space;
}

static void a_batch_keeps_its_order_and_its_misses(void **state)
{
    struct elfbox_context *own = new_context((struct elfbox_context_options){0});
    struct mark mark = make_mark();
    uint64_t addresses[BATCH];
    struct elfbox_space *space;
    struct elfbox_result *result;

    (void)state;
    for (size_t i = 0; i < BATCH; i++)
        addresses[i] = i % 3 == 0 ? (uintptr_t)make_mark : i % 3 == 1 ? mark.address : 16;

    assert_ok(elfbox_space_open_pid(own, (uint32_t)getpid(), NULL, &space));
    assert_ok(elfbox_space_symbolize(space, addresses, BATCH, ELFBOX_STACK, &result));
    elfbox_context_free(own);

    assert_int_equal(elfbox_result_count(result), BATCH);
    assert_null(elfbox_result_get(result, BATCH));
    assert_string_equal(elfbox_result_get(result, 0)->frame->function, "make_mark");
    assert_int_equal(elfbox_result_get(result, 0)->symbol_offset, 0);

    for (size_t i = 0; i < BATCH; i += 3) {
        const struct elfbox_answer *hit = elfbox_result_get(result, i + 1);
        const struct elfbox_answer *miss = elfbox_result_get(result, i + 2);

        assert_true(names_mark(hit, mark));
        assert_int_equal(hit->vaddr, mark.address - own_bias());
        assert_string_equal(hit->path, own_path());
        assert_int_equal(miss->status, ELFBOX_UNMAPPED);
        assert_non_null(strstr(miss->reason, "is not mapped"));
    }
    elfbox_result_free(result);
}

static void an_address_goes_to_a_build_id_and_offset_and_back(void **state)
{
    struct elfbox_space *space = open_self();
    struct mark mark = make_mark();
    struct elfbox_result *place;
    struct elfbox_result *named;
    struct elfbox_module *module;
    uint64_t address;

    (void)state;
    assert_ok(elfbox_space_symbolize(space, &mark.address, 1, ELFBOX_NO_NAMES, &place));

    const struct elfbox_answer *answer = elfbox_result_get(place, 0);

    assert_null(answer->frame);
    assert_ok(elfbox_space_address_of(space, answer->build_id, answer->offset, &address));
    assert_int_equal(address, mark.address);
    assert_int_equal(elfbox_space_address_of(space, "00112233", 0, &address), ELFBOX_NOT_FOUND);
    assert_int_equal(elfbox_space_address_of(space, answer->build_id, UINT32_MAX, &address),
                     ELFBOX_UNMAPPED);

    struct elfbox_context *other = new_context(
        (struct elfbox_context_options){.search_paths = (const char *[]){own_path(), NULL}});

    assert_ok(elfbox_module_open_id(other, answer->build_id, ELFBOX_OFFSETS, &module));
    assert_string_equal(elfbox_module_build_id(module), answer->build_id);
    assert_ok(elfbox_module_symbolize(module, &answer->offset, 1,
                                      ELFBOX_OFFSETS | ELFBOX_RETURN_ADDRESSES, &named));
    assert_true(names_mark(elfbox_result_get(named, 0), mark));

    elfbox_context_free(other);
    elfbox_result_free(named);
    elfbox_result_free(place);
    elfbox_space_free(space);
}

static void a_name_leads_to_its_sites(void **state)
{
    struct elfbox_module *module;
    struct elfbox_result *sites;
    const char *reason;

    (void)state;
    assert_ok(elfbox_module_open(context, own_path(), &module));
    assert_ok(elfbox_module_find(module, "make_mark", 0, &sites));
    assert_int_equal(elfbox_result_count(sites), 1);
    assert_int_equal(elfbox_result_get(sites, 0)->vaddr, (uintptr_t)make_mark - own_bias());
    elfbox_result_free(sites);

    assert_ok(elfbox_module_find(module, "no_function_has_this_name", 0, &sites));
    assert_int_equal(elfbox_result_status(sites, &reason), ELFBOX_NOT_FOUND);
    assert_non_null(reason);
    elfbox_result_free(sites);
    elfbox_module_free(module);
}

static int read_own_memory(void *reads, uint64_t address, void *bytes, size_t size)
{
    int memory = open("/proc/self/mem", O_RDONLY | O_CLOEXEC);
    ssize_t got = pread(memory, bytes, size, (off_t)address);

    close(memory);
    ++*(size_t *)reads;
    return got == (ssize_t)size ? 0 : -1;
}

static int map_object(struct dl_phdr_info *object, size_t size, void *space)
{
    (void)size;
    for (size_t i = 0; i < object->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &object->dlpi_phdr[i];
        uint64_t start = object->dlpi_addr + segment->p_vaddr;
        uint64_t page = (uint64_t)getpagesize();
        struct elfbox_mapping mapping = {
            sizeof mapping, start & -page, (start + segment->p_filesz + page - 1) & -page,
            segment->p_offset & -page, *object->dlpi_name ? object->dlpi_name : own_path()};

        if (segment->p_type == PT_LOAD && segment->p_filesz)
            assert_ok(elfbox_space_map(space, &mapping));
    }
    return 0;
}

static void a_space_of_ones_own_follows_map_and_unmap(void **state)
{
    struct mark mark = make_mark();
    struct elfbox_mapping gone = {sizeof gone, 0x1000, 0x3000, 0x5000, "/gone/lib.so", "00112233"};
    struct elfbox_mapping other = {sizeof other, 0x3000, 0x4000, 0, own_path(), "00112244"};
    uint64_t addresses[] = {mark.address, 0x2010, 0x3010};
    struct elfbox_space *space;
    struct elfbox_result *result;

    (void)state;
    assert_ok(elfbox_space_new(context, NULL, &space));
    dl_iterate_phdr(map_object, space);
    assert_ok(elfbox_space_map(space, &gone));
    assert_ok(elfbox_space_map(space, &other));

    assert_ok(elfbox_space_symbolize(space, addresses, 3, ELFBOX_RETURN_ADDRESSES, &result));
    assert_true(names_mark(elfbox_result_get(result, 0), mark));
    assert_int_equal(elfbox_result_get(result, 1)->status, ELFBOX_NOT_FOUND);
    assert_string_equal(elfbox_result_get(result, 1)->build_id, "00112233");
    assert_int_equal(elfbox_result_get(result, 1)->offset, 0x6010);
    assert_int_equal(elfbox_result_get(result, 2)->status, ELFBOX_MISMATCH);
    elfbox_result_free(result);

    assert_ok(elfbox_space_unmap(space, 0, UINT64_MAX));
    assert_ok(elfbox_space_symbolize(space, addresses, 1, 0, &result));
    assert_int_equal(elfbox_result_get(result, 0)->status, ELFBOX_UNMAPPED);
    elfbox_result_free(result);
    elfbox_space_free(space);
}

static enum elfbox_status status_at(struct elfbox_space *space, uint64_t address)
{
    struct elfbox_result *result;

    assert_ok(elfbox_space_symbolize(space, &address, 1, 0, &result));

    enum elfbox_status status = elfbox_result_get(result, 0)->status;

    elfbox_result_free(result);
    return status;
}

static void a_file_that_comes_later_is_found_after_a_refresh(void **state)
{
    char folder[] = "/tmp/elfbox-test-XXXXXX";
    char path[64];
    uint64_t address = (uintptr_t)make_mark;
    struct elfbox_space *space = open_self();
    struct elfbox_result *place;

    (void)state;
    assert_non_null(mkdtemp(folder));
    snprintf(path, sizeof path, "%s/late", folder);
    assert_ok(elfbox_space_symbolize(space, &address, 1, ELFBOX_NO_NAMES, &place));

    struct elfbox_mapping mapping = {sizeof mapping,
                                     address & -4096ULL,
                                     (address | 4095) + 1,
                                     elfbox_result_get(place, 0)->offset & -4096ULL,
                                     path,
                                     .protection = PROT_READ | PROT_EXEC};

    elfbox_result_free(place);
    assert_ok(elfbox_space_new(context, NULL, &space));
    assert_ok(elfbox_space_map(space, &mapping));

    for (int i = 0; i < 2; i++) {
        assert_int_equal(status_at(space, address), ELFBOX_NOT_FOUND);
        elfbox_context_refresh(context);
    }

    assert_int_equal(symlink(own_path(), path), 0);
    assert_ok(status_at(space, address));
    unlink(path);
    rmdir(folder);
}

static struct elfbox_sample sample_of(const ucontext_t *saved, struct elfbox_register registers[3])
{
#if defined __x86_64__
    const greg_t *values = saved->uc_mcontext.gregs;

    registers[0] = (struct elfbox_register){7, (uint64_t)values[REG_RSP]};
    registers[1] = (struct elfbox_register){6, (uint64_t)values[REG_RBP]};
    registers[2] = (struct elfbox_register){3, (uint64_t)values[REG_RBX]};
    return (struct elfbox_sample){sizeof(struct elfbox_sample), (uint64_t)values[REG_RIP],
                                  registers, 3};
#elif defined __aarch64__
    registers[0] = (struct elfbox_register){31, saved->uc_mcontext.sp};
    registers[1] = (struct elfbox_register){29, saved->uc_mcontext.regs[29]};
    registers[2] = (struct elfbox_register){30, saved->uc_mcontext.regs[30]};
    return (struct elfbox_sample){sizeof(struct elfbox_sample), saved->uc_mcontext.regs[30],
                                  registers, 3};
#else
    (void)saved, (void)registers;
    skip();
    return (struct elfbox_sample){0};
#endif
}

struct callers {
    uint64_t addresses[64];
    size_t count;
};

static _Unwind_Reason_Code add_caller(struct _Unwind_Context *frame, void *argument)
{
    struct callers *callers = argument;

    if (_Unwind_GetIP(frame) && callers->count < 64)
        callers->addresses[callers->count++] = _Unwind_GetIP(frame);
    return _URC_NO_REASON;
}

/* The two stacks start at different places, so they are compared from their outer ends. */
static void assert_unwinds_as(struct elfbox_space *space, const struct elfbox_sample *sample,
                              const struct callers *callers)
{
    struct elfbox_result *stack;

    assert_ok(elfbox_unwind(space, sample, 0, &stack));
    assert_ok(elfbox_result_status(stack, NULL));
    assert_string_equal(elfbox_result_get(stack, 0)->frame->function,
                        "a_sample_unwinds_as_libgcc_does");

    size_t depth = elfbox_result_count(stack);

    assert_in_range(depth, 4, callers->count);
    for (size_t i = 1; i < depth; i++)
        assert_int_equal(elfbox_result_get(stack, depth - i)->address,
                         callers->addresses[callers->count - i]);
    elfbox_result_free(stack);
}

static void a_sample_unwinds_as_libgcc_does(void **state)
{
    static char copy[1 << 20];
    size_t reads = 0;
    struct elfbox_space_options options = {sizeof options, .read = read_own_memory,
                                           .read_argument = &reads};
    struct elfbox_space *live = open_self();
    struct elfbox_register registers[3];
    struct elfbox_space *fed;
    struct elfbox_result *stack;
    struct callers callers = {0};
    ucontext_t saved;

    (void)state;
    _Unwind_Backtrace(add_caller, &callers);
    getcontext(&saved);

    struct elfbox_sample sample = sample_of(&saved, registers);

    assert_ok(elfbox_space_new(context, &options, &fed));
    dl_iterate_phdr(map_object, fed);
    assert_unwinds_as(fed, &sample, &callers);
    assert_true(reads > 0);
    assert_unwinds_as(live, &sample, &callers);

    sample.stack = copy;
    sample.stack_size = (uintptr_t)environ - registers[0].value;
    assert_ok(elfbox_space_read(live, registers[0].value, copy, sample.stack_size));
    assert_unwinds_as(live, &sample, &callers);

    sample.stack_size = 8;
    assert_ok(elfbox_unwind(live, &sample, ELFBOX_NO_NAMES, &stack));
    assert_int_equal(elfbox_result_status(stack, NULL), ELFBOX_INCOMPLETE);
    assert_int_equal(elfbox_result_count(stack), 1);

    elfbox_result_free(stack);
    elfbox_space_free(fed);
    elfbox_space_free(live);
}

static volatile int counter;

static __attribute__((noinline)) void count_for_ever(int ready)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    prctl(PR_SET_NAME, "counting");
    close(ready);
    for (counter = 0; counter >= 0; counter = (counter + 1) & 0xffff)
        continue;
}

static void a_process_is_stopped_only_when_that_is_allowed(void **state)
{
    struct elfbox_space_options options = {sizeof options, ELFBOX_SPACE_MAY_STOP};
    const struct elfbox_thread *const *threads;
    struct elfbox_space *space;
    struct elfbox_result *stack;
    bool has_frame = false;
    size_t count;
    int ready[2];

    (void)state;
    assert_int_equal(pipe(ready), 0);

    pid_t child = fork();

    if (child == 0) {
        count_for_ever(ready[1]);
        _exit(0);
    }

    close(ready[1]);
    assert_int_equal(read(ready[0], &count, 1), 0);
    close(ready[0]);

    assert_ok(elfbox_space_open_pid(context, (uint32_t)child, NULL, &space));
    assert_ok(elfbox_space_threads(space, &threads, &count));
    assert_int_equal(count, 1);
    assert_int_equal(threads[0]->id, child);
    assert_string_equal(threads[0]->name, "counting");
    assert_int_equal(elfbox_unwind_thread(space, threads[0], 0, &stack), ELFBOX_BAD_ARGUMENT);

    assert_ok(elfbox_space_open_pid(context, (uint32_t)child, &options, &space));
    assert_int_equal(elfbox_unwind_thread(space, threads[0], 0, &stack), ELFBOX_BAD_ARGUMENT);
    assert_ok(elfbox_space_threads(space, &threads, NULL));
    assert_ok(elfbox_unwind_thread(space, threads[0], 0, &stack));
    assert_ok(elfbox_result_status(stack, NULL));
    for (size_t i = 0; i < elfbox_result_count(stack); i++) {
        const char *symbol = elfbox_result_get(stack, i)->symbol;

        has_frame |= symbol && strstr(symbol, "count_for_ever");
    }
    assert_true(has_frame);
    elfbox_result_free(stack);

    kill(child, SIGKILL);
    assert_int_equal(waitpid(child, NULL, 0), child);
    assert_int_equal(elfbox_unwind_thread(space, threads[0], 0, &stack), ELFBOX_NOT_FOUND);
}

static void names_are_demangled(void **state)
{
    const char *name;

    (void)state;
    assert_ok(elfbox_demangle(context, "_ZN2ns1fIiEEvT_", 0, &name));
    assert_string_equal(name, "void ns::f<int>(int)");
    assert_ok(elfbox_demangle(context, name, 0, &name));
    assert_string_equal(name, "void ns::f<int>(int)");
    assert_ok(elfbox_demangle(context, "_ZN2ns1fIiEEvT_", ELFBOX_SHORT_NAMES, &name));
    assert_string_equal(name, "ns::f");
}

static void errors_have_a_kind_and_a_text(void **state)
{
    struct elfbox_module *module;
    struct elfbox_space *space;

    (void)state;
    assert_int_equal(elfbox_module_open(context, "/no/such/file", &module), ELFBOX_NOT_FOUND);
    assert_non_null(strstr(elfbox_context_error(context), "/no/such/file: "));
    assert_null(module);
    assert_int_equal(elfbox_module_open(context, "/etc/passwd", &module), ELFBOX_BAD_DATA);
    assert_int_equal(elfbox_module_open_id(context, "00112255", 0, &module), ELFBOX_NOT_FOUND);
    assert_int_equal(elfbox_space_open_core(context, own_path(), NULL, &space), ELFBOX_BAD_DATA);
    assert_int_equal(elfbox_space_open_pid(context, INT32_MAX, NULL, &space), ELFBOX_NOT_FOUND);
    assert_int_equal(elfbox_space_read(open_self(), 16, &space, 1), ELFBOX_UNMAPPED);
    assert_string_equal(elfbox_status_name((enum elfbox_status)99), "unknown status");
}

static void null_and_malformed_arguments_are_errors(void **state)
{
    struct {
        struct elfbox_context_options known;
        uint64_t newer;
    } longer = {{sizeof longer}};
    struct elfbox_space *space = open_self();
    struct elfbox_context *other;
    struct elfbox_module *module;
    struct elfbox_module *none;
    struct elfbox_space *no_space;
    struct elfbox_result *result;
    const char *name;
    uint64_t number = 0;

    (void)state;
    assert_ok(elfbox_context_new(&longer.known, &other));
    elfbox_context_free(other);
    longer.newer = 1;
    assert_ok(elfbox_module_open(context, own_path(), &module));

    const enum elfbox_status statuses[] = {
        elfbox_context_new(&longer.known, &other),
        elfbox_context_new(&(struct elfbox_context_options){0}, &other),
        elfbox_context_new(NULL, NULL),
        elfbox_module_open(NULL, "x", &none),
        elfbox_module_open(context, NULL, &none),
        elfbox_module_open(context, "x", NULL),
        elfbox_module_open_id(context, NULL, 0, &none),
        elfbox_module_open_id(context, "xyz", 0, &none),
        elfbox_module_symbolize(NULL, &number, 1, 0, &result),
        elfbox_module_symbolize(module, NULL, 1, 0, &result),
        elfbox_module_symbolize(module, &number, SIZE_MAX, 0, &result),
        elfbox_module_symbolize(module, &number, 1, 1U << 31, &result),
        elfbox_module_symbolize(module, &number, 1, 0, NULL),
        elfbox_module_find(module, NULL, 0, &result),
        elfbox_space_open_pid(NULL, 1, NULL, &no_space),
        elfbox_space_open_core(context, NULL, NULL, &no_space),
        elfbox_space_open_kernel(context, NULL, NULL, NULL),
        elfbox_space_new(context, &(struct elfbox_space_options){0}, &no_space),
        elfbox_space_map(space, NULL),
        elfbox_space_map(space, &(struct elfbox_mapping){sizeof(struct elfbox_mapping), 0, 1}),
        elfbox_space_unmap(NULL, 0, 1),
        elfbox_space_symbolize(space, NULL, 1, 0, &result),
        elfbox_space_symbolize(space, &number, 1, ELFBOX_OFFSETS, &result),
        elfbox_space_address_of(space, NULL, 0, &number),
        elfbox_space_address_of(space, "0011", 0, NULL),
        elfbox_space_read(space, 0, NULL, 1),
        elfbox_space_threads(NULL, NULL, NULL),
        elfbox_unwind_thread(space, NULL, 0, &result),
        elfbox_unwind(space, NULL, 0, &result),
        elfbox_unwind(space, &(struct elfbox_sample){sizeof(struct elfbox_sample)}, 0, &result),
        elfbox_unwind(space, &(struct elfbox_sample){sizeof(struct elfbox_sample), .perf_mask = 1},
                      0, &result),
        elfbox_demangle(context, NULL, 0, &name),
        elfbox_result_status(NULL, &name),
    };

    for (size_t i = 0; i < sizeof statuses / sizeof *statuses; i++) {
        if (statuses[i] != ELFBOX_BAD_ARGUMENT)
            fail_msg("call %zu gave: %s", i, elfbox_status_name(statuses[i]));
    }

    assert_null(elfbox_result_get(NULL, 0));
    assert_null(elfbox_module_path(NULL));
    assert_non_null(elfbox_context_error(NULL));
    elfbox_context_refresh(NULL);
    elfbox_context_cancel(NULL);
    elfbox_context_free(NULL);
    elfbox_module_free(NULL);
    elfbox_space_free(NULL);
    elfbox_result_free(NULL);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_batch_keeps_its_order_and_its_misses),
        cmocka_unit_test(an_address_goes_to_a_build_id_and_offset_and_back),
        cmocka_unit_test(a_name_leads_to_its_sites),
        cmocka_unit_test(a_space_of_ones_own_follows_map_and_unmap),
        cmocka_unit_test(a_file_that_comes_later_is_found_after_a_refresh),
        cmocka_unit_test(a_sample_unwinds_as_libgcc_does),
        cmocka_unit_test(a_process_is_stopped_only_when_that_is_allowed),
        cmocka_unit_test(names_are_demangled),
        cmocka_unit_test(errors_have_a_kind_and_a_text),
        cmocka_unit_test(null_and_malformed_arguments_are_errors),
    };

    if (elfbox_context_new(NULL, &context) != ELFBOX_OK)
        return 1;

    int failures = cmocka_run_group_tests(tests, NULL, NULL);

    elfbox_context_free(context);
    return failures;
}
