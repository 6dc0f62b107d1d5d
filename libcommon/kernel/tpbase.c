/* kernel_tpbase(). It is apart from offsets.c, since only this needs a disassembler. */
#include <inttypes.h>

#include "base/report.h"
#include "kernel/code.h"
#include "kernel/offsets.h"

/* task_struct starts with thread_info, and is a few pages long. */
#define LEAST_TPBASE 64
#define TPBASE_BOUND 65536

static bool tpbase_from_types(struct kernel *kernel, enum offset_method method, uint64_t *offset,
                              struct error *error)
{
    /* x86-64's, arm64's, and arm64's before 4.17. No other architecture has such a member. */
    static const char *const paths[] = {
        "task_struct.thread.fsbase",
        "task_struct.thread.uw.tp_value",
        "task_struct.thread.tp_value",
    };
    AUTO_TYPES struct type_source *types = kernel_types_try(kernel, method, error);

    if (!types)
        return false;

    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        if (kernel_member_offset(types, text_of(paths[i]), offset, error))
            return true;
    }

    /* Before 4.7 x86-64 called it fs. So does i386, where it is a selector, and has no fsindex. */
    if (kernel_member_offset(types, text_of("task_struct.thread.fsindex"), offset, error) &&
        kernel_member_offset(types, text_of("task_struct.thread.fs"), offset, error))
        return true;
    return FAIL(error, "its %s has no task_struct with x86-64's or arm64's thread pointer",
                method == METHOD_BTF ? "BTF" : "DWARF");
}

struct accessor {
    uint16_t machine;
    const char *function;
    bool (*read)(struct span code, uint64_t *offset, struct error *error);
};

static bool read_accessor(struct kernel *kernel, const struct accessor *accessor,
                          struct function_place place, uint64_t *offset, struct error *error)
{
    struct function_code code;
    bool found = kernel_function_code(kernel, place, &code, error) &&
                 (code.machine == accessor->machine ||
                  FAIL(error, "only the code of x86-64 and arm64 can be read")) &&
                 accessor->read((struct span){code.bytes, code.size}, offset, error);

    if (!found)
        error_prefix(error, accessor->function);
    return found;
}

/* A static function may have namesakes. */
static bool read_namesakes(struct kernel *kernel, const struct accessor *accessor, uint64_t *offset,
                           struct error *error)
{
    struct function_place place;
    size_t found = 0;
    uint64_t each;

    for (size_t at = 0; kernel_next_function(kernel, accessor->function, &at, &place);) {
        if (!read_accessor(kernel, accessor, place, &each, error))
            continue;
        if (found++ && each != *offset)
            return FAIL(error, "several functions are named %s, and they disagree",
                        accessor->function);
        *offset = each;
    }
    return found > 0;
}

static bool tpbase_from_code(struct kernel *kernel, uint64_t *offset, struct error *error)
{
    static const struct accessor accessors[] = {
        {EM_X86_64, "x86_fsbase_write_task", tpbase_from_x86_64},
        {EM_X86_64, "aout_dump_debugregs", tpbase_from_old_x86_64},
        {EM_AARCH64, "tls_set", tpbase_from_arm64},
    };
    struct error later;

    if (!kernel_check_symbols(kernel, error))
        return false;

    /* The first failure is the one to report. */
    *error = (struct error){0};
    for (size_t i = 0; i < COUNT_OF(accessors); i++) {
        if (read_namesakes(kernel, &accessors[i], offset, error->message[0] ? &later : error))
            return true;
    }
    return !error->message[0] &&
           FAIL(error, "it has none of x86_fsbase_write_task, aout_dump_debugregs and tls_set");
}

static bool check_plausible(uint64_t offset, enum offset_method method, struct error *error)
{
    return (offset >= LEAST_TPBASE && offset < TPBASE_BOUND && offset % 8 == 0) ||
           FAIL(error, "the %s method gives %" PRId64 ", which is implausible",
                offset_method_name(method), (int64_t)offset);
}

bool kernel_tpbase(struct kernel *kernel, enum offset_method method, uint64_t *offset,
                   enum offset_method *used, struct error *error)
{
    CLEANUP(buffer_deinit) struct buffer causes = {0};

    for (*used = METHOD_BTF; *used < METHOD_COUNT; ++*used) {
        if (method != METHOD_ANY && method != *used)
            continue;

        bool read = *used == METHOD_CODE ? tpbase_from_code(kernel, offset, error)
                                         : tpbase_from_types(kernel, *used, offset, error);

        if (read && check_plausible(*offset, *used, error))
            return true;

        report_note("%s", error->message);
        buffer_format(&causes, "%s%s", causes.size ? "; " : "", error->message);
    }
    return FAIL(error, "the thread pointer's offset is unknown: %s", buffer_string(&causes));
}
