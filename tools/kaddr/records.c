#include "kaddr/records.h"

#include "cli/output.h"

const struct column kaddr_columns[] = {
    FRAME_COLUMNS,
    [KADDR_INPUT] = {"input", "what was typed, or the frame as the log spells it", 0},
    [KADDR_ADDRESS] = {"address", "the run-time address", 0},
    [KADDR_VADDR] = {"vaddr", "the link-time address; in a module, from its section's start", 0},
    [KADDR_MODULE] = {"module", "the module; in text, kernel for the kernel itself", 0},
    [KADDR_SECTION] = {"section", "in a module: what the vaddr counts from", COLUMN_OPTIONAL},
    [KADDR_LOG_LINE] = {"log_line", "with --decode: the frame's line in the log", COLUMN_OF_MODE},
    [KADDR_RELIABLE] = {"reliable", "with --decode: false for a frame that is marked ?",
                        COLUMN_OF_MODE},
    [KADDR_SLIDE] = {"slide", "with --kaslr: what was added to each link-time address",
                     COLUMN_OF_MODE},
    [KADDR_TPBASE] = {"tpbase", "with --tpbase: the thread pointer's offset in task_struct",
                      COLUMN_OF_MODE},
    [KADDR_METHOD] = {"method", "where an offset came from: btf, dwarf or code", COLUMN_OF_MODE},
    [KADDR_MEMBER] = {"member", "with --offsetof: the member's path", COLUMN_OF_MODE},
    [KADDR_OFFSET] = {"offset", "with --offsetof: its offset in bytes", COLUMN_OF_MODE},
    [KADDR_KIND] = {"kind", "with --sites: entry, clone, inlined or line", COLUMN_OF_MODE},
    [KADDR_COPIES] = {"copies", "with --sites: how many calls or runs one hit stands for",
                      COLUMN_OF_MODE},
    [KADDR_ERROR] = {"error", "why there is no answer, or what is wrong with it", COLUMN_OPTIONAL},
    {0},
};

void print_answer(const struct table *table, struct cell *cells, const struct kernel_answer *answer)
{
    cells[KADDR_ADDRESS] = cell_hex_if(answer->has_address, answer->address);
    cells[KADDR_VADDR] = cell_hex_if(answer->has_vaddr, answer->vaddr);
    cells[KADDR_MODULE] = cell_string(answer->module || table->json ? answer->module : "kernel");
    cells[KADDR_SECTION] = cell_string(answer->section);
    cells[KADDR_ERROR] = cell_string(answer->problem);

    add_resolved_record(table, output_buffer(), cells, answer->resolution, answer->symbol_offset);
    output_end_record();
}

void print_unanswered(const struct table *table, struct cell *cells,
                      const struct kernel_query *query, const char *cause)
{
    cells[KADDR_ADDRESS] = cell_hex_if(query->has_address, query->address);
    cells[KADDR_MODULE] = cell_text(query->module);
    cells[KADDR_ERROR] = cell_string(cause);
    table_print(table, cells);
}
