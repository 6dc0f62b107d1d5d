/* libelfbox leaves its host as it found it, on any thread, for any number of calls. */
#include <dirent.h>
#include <fcntl.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <sys/wait.h>

#include "api.h"

#define THREADS 8
#define ROUNDS 10000
#define SMALL_STACK ((size_t)128 << 10)
#define NESTING 5000
#define BATCH 2000

static size_t count_entries(const char *folder)
{
    DIR *stream = opendir(folder);
    size_t count = 0;

    assert_non_null(stream);
    while (stream && readdir(stream))
        count++;
    if (stream)
        closedir(stream);
    return count;
}

static size_t count_mappings(const char *name)
{
    FILE *maps = fopen("/proc/self/maps", "re");
    char line[4096];
    size_t count = 0;

    while (maps && fgets(line, sizeof line, maps))
        count += strstr(line, name) != NULL;
    if (maps)
        fclose(maps);
    return count;
}

/* Enough to have the whole index built. */
static enum elfbox_status ask_many(struct elfbox_module *module)
{
    uint64_t vaddrs[BATCH];
    struct elfbox_result *result;

    for (size_t i = 0; i < BATCH; i++)
        vaddrs[i] = (uintptr_t)make_mark - own_bias() + 97 * i;

    enum elfbox_status status = elfbox_module_symbolize(module, vaddrs, BATCH, 0, &result);

    elfbox_result_free(result);
    return status;
}

static void it_starts_nothing_and_leaves_nothing_to_inherit(void **state)
{
    size_t threads = count_entries("/proc/self/task");
    struct sigaction before;
    struct sigaction after;
    bool was_open[256];
    struct elfbox_module *module;
    struct elfbox_space *space;

    (void)state;
    sigaction(SIGBUS, NULL, &before);
    for (int i = 0; i < 256; i++)
        was_open[i] = fcntl(i, F_GETFD) >= 0;

    struct elfbox_context *context = new_context((struct elfbox_context_options){0});

    assert_ok(elfbox_space_open_pid(context, (uint32_t)getpid(), NULL, &space));
    assert_ok(elfbox_module_open(context, own_path(), &module));

    /* A long run of single questions would start a background build in a command. */
    for (int i = 0; i < BATCH; i++) {
        elfbox_context_refresh(context);
        assert_true(module_names_mark(module));
        assert_int_equal(count_entries("/proc/self/task"), threads);
    }

    for (int i = 0; i < 256; i++)
        assert_true(was_open[i] || fcntl(i, F_GETFD) != 0);
    sigaction(SIGBUS, NULL, &after);
    assert_ptr_equal(before.sa_sigaction, after.sa_sigaction);
    elfbox_context_free(context);
}

struct guest {
    pthread_t thread;
    struct elfbox_context *context;
    bool is_right;
};

/* The demangler recurses for each "P", so this needs far more stack than the thread has. */
static bool demangles_deep_name(struct elfbox_context *context)
{
    char deep[NESTING + 8] = "_Z1f";
    const char *name;

    memset(deep + 4, 'P', NESTING);
    deep[4 + NESTING] = 'i';
    return elfbox_demangle(context, deep, 0, &name) == ELFBOX_OK && strlen(name) > NESTING;
}

static void *work_alone(void *argument)
{
    struct guest *guest = argument;
    struct elfbox_module *module;
    char mangled[32];
    char plain[32];
    const char *name;

    guest->is_right = elfbox_module_open(guest->context, own_path(), &module) == ELFBOX_OK &&
                      module_names_mark(module) && ask_many(module) == ELFBOX_OK &&
                      module_names_mark(module) && demangles_deep_name(guest->context);

    for (int i = 0; i < BATCH; i++) {
        snprintf(mangled, sizeof mangled, "_Z5f%04di", i);
        snprintf(plain, sizeof plain, "f%04d(int)", i);
        guest->is_right &= elfbox_demangle(guest->context, mangled, 0, &name) == ELFBOX_OK &&
                           strcmp(name, plain) == 0;
    }

    elfbox_context_free(guest->context);
    return NULL;
}

static void eight_small_threads_work_at_once(void **state)
{
    struct guest guests[THREADS];
    pthread_attr_t attributes;

    (void)state;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, SMALL_STACK);

    /* Two read the DWARF, one of them on threads of its own. The others share the cache. */
    for (unsigned i = 0; i < THREADS; i++) {
        guests[i].context = new_context((struct elfbox_context_options){
            .flags = i < 2 ? ELFBOX_CONTEXT_NO_CACHE : 0, .threads = i % 2 * 3});
        assert_int_equal(pthread_create(&guests[i].thread, &attributes, work_alone, &guests[i]), 0);
    }

    for (unsigned i = 0; i < THREADS; i++)
        pthread_join(guests[i].thread, NULL);
    for (unsigned i = 0; i < THREADS; i++)
        assert_true(guests[i].is_right);
    pthread_attr_destroy(&attributes);
}

static size_t heap_in_use(void)
{
#ifdef __GLIBC__
    return mallinfo2().uordblks + mallinfo2().hblkhd;
#else
    return 0;
#endif
}

static void one_round(void)
{
    struct elfbox_context *context = new_context((struct elfbox_context_options){0});
    struct elfbox_module *module;

    assert_ok(elfbox_module_open(context, own_path(), &module));
    assert_true(module_names_mark(module));
    elfbox_context_free(context);
}

/* Under ASan, the heap is checked for leaks at the end instead. */
static void many_rounds_take_no_more_memory_or_descriptors(void **state)
{
    (void)state;
    for (int i = 0; i < 100; i++)
        one_round();

    size_t descriptors = count_entries("/proc/self/fd");
    size_t files = count_mappings("/");
    size_t heap = heap_in_use();

    for (int i = 0; i < ROUNDS; i++)
        one_round();

    assert_in_range(heap_in_use(), 0, heap + ROUNDS);
    assert_int_equal(count_mappings("/"), files);
    assert_int_equal(count_entries("/proc/self/fd"), descriptors);
}

static void *cancel_soon(void *context)
{
    usleep(2000);
    elfbox_context_cancel(context);
    return NULL;
}

/* Wherever the cancellation lands, exactly one call fails, and the index is still right. */
static void a_cancelled_call_costs_only_itself(void **state)
{
    struct elfbox_context *context =
        new_context((struct elfbox_context_options){.flags = ELFBOX_CONTEXT_NO_CACHE});
    struct elfbox_module *module;
    pthread_t thread;

    (void)state;
    elfbox_context_cancel(context);
    assert_int_equal(elfbox_module_open(context, own_path(), &module), ELFBOX_CANCELLED);
    assert_ok(elfbox_module_open(context, own_path(), &module));

    for (int i = 0; i < 5; i++) {
        enum elfbox_status status = ELFBOX_OK;

        assert_int_equal(pthread_create(&thread, NULL, cancel_soon, context), 0);
        while (status == ELFBOX_OK)
            status = ask_many(module);
        pthread_join(thread, NULL);
        assert_int_equal(status, ELFBOX_CANCELLED);
    }

    assert_true(module_names_mark(module));
    assert_ok(ask_many(module));
    elfbox_context_free(context);
}

/* Returns its descriptor. */
static int copy_own_program(char path[32])
{
    int copy = memfd_create("copy", MFD_CLOEXEC);
    int original = open(own_path(), O_RDONLY | O_CLOEXEC);

    assert_true(copy >= 0 && original >= 0 && sendfile(copy, original, NULL, INT32_MAX) > 0);
    close(original);
    snprintf(path, 32, "/proc/self/fd/%d", copy);
    return copy;
}

static void max_modules_bounds_what_stays_open(void **state)
{
    struct elfbox_context *context = new_context(
        (struct elfbox_context_options){.flags = ELFBOX_CONTEXT_SYMBOLS_ONLY, .max_modules = 2});
    struct elfbox_module *module;
    char path[4200];

    (void)state;
    for (int i = 1; i <= 12; i++) {
        snprintf(path, sizeof path, "%.*s%s", i, "////////////", own_path());
        assert_ok(elfbox_module_open(context, path, &module));
        elfbox_module_free(module);
    }

    assert_in_range(count_mappings(".index"), 1, 2);
    elfbox_context_free(context);
}

static void exit_42(int signal_number)
{
    (void)signal_number;
    _exit(42);
}

static int read_shrunken_file(void)
{
    struct elfbox_context *context =
        new_context((struct elfbox_context_options){.flags = ELFBOX_CONTEXT_NO_CACHE});
    struct elfbox_module *module;
    char path[32];
    int copy = copy_own_program(path);
    const volatile char *hosts_own = mmap(NULL, 1, PROT_READ, MAP_SHARED, copy, 0);

    signal(SIGBUS, exit_42);
    elfbox_guard_mapped_files();

    if (elfbox_module_open(context, path, &module) != ELFBOX_OK || ftruncate(copy, 0) != 0 ||
        module_names_mark(module))
        return 1;
    if (write(STDOUT_FILENO, "survived", 8) != 8)
        return 2;
    return *hosts_own;
}

static void the_guard_takes_our_faults_and_passes_on_the_hosts(void **state)
{
    char said[9] = "";
    int ends[2];
    int status;

    (void)state;
    assert_int_equal(pipe(ends), 0);

    pid_t child = fork();

    if (child == 0)
        _exit(dup2(ends[1], STDOUT_FILENO) < 0 ? 3 : read_shrunken_file());

    close(ends[1]);
    assert_int_equal(read(ends[0], said, 8), 8);
    close(ends[0]);
    waitpid(child, &status, 0);
    assert_string_equal(said, "survived");
    assert_int_equal(status, 42 << 8);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_starts_nothing_and_leaves_nothing_to_inherit),
        cmocka_unit_test(the_guard_takes_our_faults_and_passes_on_the_hosts),
        cmocka_unit_test(eight_small_threads_work_at_once),
        cmocka_unit_test(many_rounds_take_no_more_memory_or_descriptors),
        cmocka_unit_test(a_cancelled_call_costs_only_itself),
        cmocka_unit_test(max_modules_bounds_what_stays_open),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
