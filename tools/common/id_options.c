#include "common/id_options.h"

#include "base/memory.h"
#include "base/text.h"
#include "cli/messages.h"

void choose_ids(struct chosen_ids *ids, const char *option, const char *list)
{
    struct text rest = text_of(list);
    uint64_t id;

    do {
        if (!text_parse_decimal(text_trim(text_take_field(&rest, ',')), &id) || id > UINT32_MAX)
            cli_usage_error("%s: '%s' is not an ID, or a list of them", option, list);
        *ARRAY_PUSH(ids) = (uint32_t)id;
    } while (rest.size);
}
