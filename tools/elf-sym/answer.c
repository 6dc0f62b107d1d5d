#include "elf-sym/answer.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/parallel.h"
#include "cli/messages.h"
#include "common/lookup_options.h"
#include "common/section_vaddr.h"
#include "elf-sym/settings.h"

#define LONGEST_ECHO 256

const struct column answer_columns[] = {
    FRAME_COLUMNS,
    [COLUMN_ADDRESS] = {"address", "the run-time address", COLUMN_OF_MODE},
    [COLUMN_PATH] = {"path", "the object's file", 0},
    [COLUMN_BUILD_ID] = {"build_id", "the object's build ID", 0},
    [COLUMN_VADDR] = {"vaddr", "the link-time address", 0},
    [COLUMN_OFFSET] = {"offset", "the position in the file", 0},
    [COLUMN_SECTION] = {"section", "in an ET_REL file: what the vaddr counts from",
                        COLUMN_OPTIONAL},
    [COLUMN_SIZE] = {"size", "the symbol's size", COLUMN_OF_MODE},
    [COLUMN_TYPE] = {"type", "func, ifunc, object, plt or notype", COLUMN_OF_MODE},
    [COLUMN_VERSION] = {"version", "the symbol's version", COLUMN_OF_MODE},
    [COLUMN_THREAD] = {"thread", "with --threads: the thread's ID", COLUMN_OF_MODE},
    [COLUMN_SIGNAL] = {"signal", "with --threads: the signal that killed this thread",
                       COLUMN_OF_MODE},
    [COLUMN_PID] = {"pid", "with --pids: the process", COLUMN_OF_MODE},
    [COLUMN_KIND] = {"kind", "with --sites: entry, clone, inlined, line or usdt", COLUMN_OF_MODE},
    [COLUMN_COPIES] = {"copies", "with --sites: how many calls or runs one hit stands for",
                       COLUMN_OF_MODE},
    [COLUMN_PROVIDER] = {"provider", "a USDT probe's provider", COLUMN_OPTIONAL | COLUMN_OF_MODE},
    [COLUMN_PROBE] = {"probe", "a USDT probe's name", COLUMN_OPTIONAL | COLUMN_OF_MODE},
    [COLUMN_ARGUMENTS] = {"arguments", "where a USDT probe's arguments are",
                          COLUMN_OPTIONAL | COLUMN_OF_MODE},
    [COLUMN_SEMAPHORE] = {"semaphore", "the file offset of a USDT probe's semaphore",
                          COLUMN_OPTIONAL | COLUMN_OF_MODE},
    [COLUMN_LOG_LINE] = {"log_line", "with --filter: the frame's line in the log", COLUMN_OF_MODE},
    [COLUMN_FORM] = {"form", "with --filter: what printed the frame", COLUMN_OF_MODE},
    [COLUMN_INPUT] = {"input", "the name or the frame that was looked up, or a bad line",
                      COLUMN_OPTIONAL},
    [COLUMN_ERROR] = {"error", "why there is no answer", COLUMN_OPTIONAL},
    {0},
};

void answer_table_init(struct table *table, const char *number, const char *numbers)
{
    AUTO_FREE char *text =
        must_format("%s,%s", number,
                    command_context.settings.symbols_only ? "place" : "place,function,location");
    AUTO_FREE char *json = must_format("input,%s,section,symbol,symbol_offset,frames", numbers);

    table_init(table, answer_columns, text, json);
    if (command_context.settings.symbols_only)
        table_warn_unfilled(table, answer_columns, "function,source,line,column,location");
}

struct answer_worker *answer_workers_create(void)
{
    return must_calloc(parallel_jobs(), sizeof(struct answer_worker));
}

void answer_set_module(struct cell *cells, const struct module *module)
{
    cells[COLUMN_PATH] = cell_string(module_path(module));
    cells[COLUMN_BUILD_ID] = cell_string(module_build_id(module));
}

void answer_set_vaddr(const struct table *table, struct cell *cells, const struct module *module,
                      uint64_t vaddr)
{
    const struct elf_layout *layout = module_layout(module);
    struct user_vaddr shown = vaddr_for_user(layout, vaddr);
    struct error ignored;
    uint64_t offset;

    cells[COLUMN_VADDR] = cell_hex(shown.vaddr);
    cells[COLUMN_SECTION] = cell_string(shown.section);

    if (table_shows(table, COLUMN_OFFSET))
        cells[COLUMN_OFFSET] = layout_vaddr_to_offset(layout, vaddr, &offset, &ignored)
                                   ? cell_hex(offset)
                                   : (struct cell){0};
}

void answer_explain_miss(const struct module *module, const char *path, uint64_t vaddr,
                         struct error *error)
{
    const struct elf_layout *layout = module_layout(module);

    error_set(error, 0, "%s: vaddr 0x%" PRIx64 ": %s", path, vaddr_for_user(layout, vaddr).vaddr,
              module_explain_miss(module, vaddr));
}

void answer_reject(const struct table *table, struct cell *cells, const struct input_item *item,
                   const struct error *error)
{
    cells[COLUMN_INPUT] = cell_text(text_head(item->text, LONGEST_ECHO));
    cells[COLUMN_ERROR] = cell_string(error->message);
    cli_fail(error);
    table_print(table, cells);
}

unsigned stack_input_flags(void)
{
    return sym_settings.stacks ? INPUT_KEEP_BLANKS : 0;
}

bool stack_next_is_return_address(struct stack_position *position)
{
    bool is_caller = sym_settings.stacks && position->depth++ > 0;

    return is_caller || sym_settings.return_addresses;
}

bool stack_ends_at(struct stack_position *position, const struct input_item *item)
{
    if (!sym_settings.stacks || item->text.size || item->overlong)
        return false;

    position->depth = 0;
    return true;
}

void answer_workers_destroy(struct answer_worker *workers)
{
    for (unsigned i = 0; workers && i < parallel_jobs(); i++)
        resolution_deinit(&workers[i].resolution);
    free(workers);
}
