#include "elf-stack/operands.h"

#include <limits.h>
#include <unistd.h>

#include "cli/messages.h"

static bool is_pid(const char *operand, uint64_t *pid)
{
    struct stat status;

    return text_parse_decimal(text_of(operand), pid) && *pid && *pid <= INT_MAX &&
           (stat(operand, &status) != 0 || S_ISDIR(status.st_mode));
}

/* Only a regular file is opened, since what is read from a pipe is lost. */
static bool is_program(const char *path)
{
    uint8_t start[EI_NIDENT + sizeof(Elf32_Half)];
    struct stat status;
    struct error ignored;
    AUTO_CLOSE int descriptor = file_open_regular(path, &status, &ignored);

    if (descriptor < 0 || pread(descriptor, start, sizeof start, 0) != sizeof start ||
        memcmp(start, ELFMAG, SELFMAG) != 0)
        return false;

    struct cursor type = cursor_over((struct span){start + EI_NIDENT, sizeof(Elf32_Half)},
                                     start[EI_DATA] == ELFDATA2MSB);

    return cursor_u16(&type) != ET_CORE;
}

void sort_operands(struct operands operands, struct space_request *request,
                   struct string_list *cores)
{
    for (size_t i = 0; i < operands.count; i++) {
        const char *operand = operands.items[i];
        uint64_t pid;

        if (is_pid(operand, &pid)) {
            if (request->pid)
                cli_usage_error("%s: give one process at a time", operand);
            request->pid = (unsigned)pid;
        } else if (is_program(operand)) {
            if (request->executable)
                cli_usage_error("%s and %s: both are programs; give one, and a core or a PID",
                                request->executable, operand);
            request->executable = operand;
        } else {
            string_list_add(cores, operand);
        }
    }
}
