/* A vmlinux or a dump as an operand, as faddr2line and decode_stacktrace.sh take theirs. */
#include "base/path.h"
#include "cli/messages.h"
#include "dump/dump.h"
#include "kaddr/settings.h"
#include "kernel/image.h"
#include "space/kernel_bias.h"

static void take(const char **setting, const char *operand, const char *what)
{
    if (*setting)
        cli_usage_error("%s and %s: both are %s; give one", *setting, operand, what);
    *setting = operand;
}

/* A file that merely has a function's name, such as ./schedule, leaves that name a query. */
static bool take_file(const char *operand)
{
    struct kernel_request *request = &kaddr_settings.request;
    CLEANUP(mapped_file_deinit) struct mapped_file file = {0};
    struct error ignored;

    if (!mapped_file_open(&file, operand, &ignored))
        return false;
    if (dump_recognise(operand)) {
        take(&request->dump, operand, "crash dumps");
        return true;
    }

    bool is_packed_image = kernel_image_recognise(file.bytes);
    AUTO_ELF struct elf_file *elf = is_packed_image ? NULL : elf_file_open(operand, &ignored);

    if (is_packed_image || (elf && elf_is_kernel(elf))) {
        take(&request->image, operand, "kernel images");
        return true;
    }

    if (elf && layout_find_section(&elf->layout, ".modinfo"))
        cli_usage_error(
            "%s: is a module; give it with --search, and ask for 'NAME+OFFSET [MODULE]'", operand);
    if (elf && (strchr(operand, '/') || text_starts_with(text_of(operand), "vmlinu")))
        cli_usage_error("%s: is not a kernel; elf-sym reads programs and libraries", operand);
    return false;
}

void take_kernel_operands(struct operands *operands)
{
    size_t kept = 0;

    for (size_t i = 0; i < operands->count; i++) {
        const char *operand = operands->items[i];
        struct stat status;

        /* The rest must not be answered from the running kernel because of a mistyped path. */
        if (i == 0 && text_starts_with(text_of(path_name(operand)), "vmlinu") &&
            (strchr(operand, '/') || text_is(text_of(operand), "vmlinux")) &&
            !strpbrk(operand, ":+*") && stat(operand, &status) != 0)
            cli_usage_error("%s: %s", operand, strerror(errno));

        if (!take_file(operand))
            operands->items[kept++] = operands->items[i];
    }
    operands->count = kept;
}
