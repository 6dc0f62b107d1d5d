#include "common/id_options.h"

#include <limits.h>

#include "base/memory.h"
#include "cli/command.h"
#include "cli/messages.h"
#include "space/process_names.h"

static bool is_name(const char *value)
{
    return value[strspn(value, "0123456789, -")] != '\0';
}

void choose_ids(struct chosen_ids *ids, const char *option, const char *list)
{
    struct text rest = text_of(list);
    uint64_t id;

    if (is_name(list)) {
        string_list_add(&ids->names, list);
        return;
    }

    do {
        if (!text_parse_decimal(text_trim(text_take_field(&rest, ',')), &id) || id > UINT32_MAX)
            cli_usage_error("%s: '%s' is not an ID, or a list of them", option, list);
        *ARRAY_PUSH(ids) = (uint32_t)id;
    } while (rest.size);
}

unsigned choose_process(const char *value)
{
    struct error error;
    uint64_t number;
    unsigned pid;

    if (is_name(value)) {
        if (!process_find_by_name(command_context.settings.root, value, &pid, &error))
            cli_fatal(&error);
        return pid;
    }

    if (!text_parse_decimal(text_trim(text_of(value)), &number) || number == 0 || number > INT_MAX)
        cli_usage_error("--pid: '%s' is not one PID, or a process's name", value);
    return (unsigned)number;
}
