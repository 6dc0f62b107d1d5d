#include "common/package_options.h"

#include "base/text.h"
#include "cli/messages.h"

uint64_t max_unpacked = UINT64_C(64) << 30;

static void set_max_unpacked(const char *argument)
{
    if (!text_parse_size(text_of(argument), &max_unpacked))
        cli_usage_error("--max-unpacked: '%s' is not a size, such as 500M or 100G", argument);
}

const struct option_spec max_unpacked_option[] = {
    {"max-unpacked", 0, "SIZE", "refuse a package that unpacks to more (default: 64G)",
     .action = set_max_unpacked},
    {0},
};
