/* elf-prof for a person. */
#include <inttypes.h>

#include "base/escape.h"
#include "cli/messages.h"
#include "cli/output.h"
#include "elf-prof/report.h"

#define MOST_HOTTEST 25

static double percent(uint64_t part, uint64_t whole)
{
    return whole ? 100 * (double)part / (double)whole : 0;
}

void print_hottest(const struct profile *profile, const struct call_tree *tree, const char *path)
{
    AUTO_FREE struct hot_function *functions = call_tree_hottest(tree);
    struct buffer *out = output_buffer();
    bool has_colour = output_has_colour();
    uint64_t all = tree->items[0].total;

    if (profile->samples == 0)
        return;

    buffer_format(out, "%s   Self    Total  Function%s\n", has_colour ? "\033[1m" : "",
                  has_colour ? "\033[0m" : "");

    for (size_t i = 0; i < MIN_OF(tree->labels.count, MOST_HOTTEST) && functions[i].self; i++) {
        buffer_format(out, "%6.2f%%  %6.2f%%  ", percent(functions[i].self, all),
                      percent(functions[i].total, all));
        buffer_add_text(out, call_tree_label(tree, functions[i].label));
        buffer_add_char(out, '\n');
    }

    buffer_add_string(out, "\nFor a flame graph: elf-prof --svg flame.svg");
    buffer_add_string(out, path ? " " : "");
    escape_text(out, text_of(path));
    buffer_add_char(out, '\n');
    output_end_record();
}
