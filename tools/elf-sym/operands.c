/* elf-sym FILE INPUT... and FILE+0xVADDR: the forms without -e, where vaddrs and names may mix. */
#include <inttypes.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/messages.h"
#include "elf-sym/settings.h"

/* Where "+0xVADDR" starts at the end of an operand that is no file's name, or NULL. */
static char *find_vaddr_suffix(char *operand)
{
    char *plus = strrchr(operand, '+');
    uint64_t vaddr;

    return plus && plus > operand && text_starts_with(text_of(plus), "+0x") &&
                   text_parse_hex(text_of(plus + 1), &vaddr) && access(operand, F_OK) != 0
               ? plus
               : NULL;
}

static bool starts_with_file(const char *operand, const char *file, size_t size)
{
    return strncmp(operand, file, size) == 0 && operand[size] == '+';
}

void drop_pretty_print_flags(int argc, char **argv)
{
    for (int i = 1; i < argc && strcmp(argv[i], "--") != 0; i++) {
        char *letters = argv[i] + (argv[i][0] == '-');
        char *rest = letters + strspn(letters, "aCfip");
        char *flag = letters > argv[i] ? memchr(letters, 'p', (size_t)(rest - letters)) : NULL;

        /* Our own -p has a value: it is followed by neither "e" nor another option. */
        if (flag && (strcmp(rest, "e") == 0 || (!*rest && i + 1 < argc && argv[i + 1][0] == '-')))
            *flag = 'f';
    }
}

static void check_is_binary(const char *path)
{
    struct error error;
    AUTO_ELF struct elf_file *elf = elf_file_open(path, &error);

    if (elf && elf->layout.type == ET_CORE)
        cli_usage_error("%s: a core dump; give it with --core, or to elf-stack", path);
    if (!elf && error.code == ENOEXEC)
        cli_usage_error("%s; if it is a log, give --filter", error.message);
}

bool take_file_operand(struct operands *operands)
{
    char *first = operands->count ? operands->items[0] : NULL;
    char *plus = first ? find_vaddr_suffix(first) : NULL;
    uint64_t number;

    if (!first || strcmp(first, "-") == 0)
        return false;

    /* The file may also come last. */
    if (text_parse_hex(text_of(first), &number) && access(first, F_OK) != 0) {
        if (access(operands->items[operands->count - 1], F_OK) != 0)
            return false;

        sym_settings.file = operands->items[--operands->count];
        check_is_binary(sym_settings.file);
        return true;
    }

    if (!plus) {
        check_is_binary(first);
        sym_settings.file = first;
        *operands = (struct operands){operands->items + 1, operands->count - 1};
        return true;
    }

    size_t size = (size_t)(plus - first);

    /* Places in several files are what --frames takes. */
    for (size_t i = 1; i < operands->count; i++) {
        if (find_vaddr_suffix(operands->items[i]) &&
            !starts_with_file(operands->items[i], first, size)) {
            sym_settings.frames = true;
            sym_settings.vaddrs = !sym_settings.offsets;
            sym_settings.offsets = false;
            return false;
        }
    }

    for (size_t i = operands->count; i-- > 0;) {
        if (starts_with_file(operands->items[i], first, size))
            operands->items[i] += size + 1;
    }
    *plus = '\0';
    sym_settings.file = first;
    return true;
}

/* Names with an offset */

/* Takes "NAME+0x1c", or "NAME+0x1c/0x40" as the kernel prints it. */
static bool add_offset_places(struct module *module, struct text operand,
                              struct string_list *vaddrs)
{
    const char *plus = memrchr(operand.data, '+', operand.size);
    CLEANUP(symbol_matches_deinit) struct symbol_matches matches = {0};
    const struct index_symbol *last = NULL;
    uint64_t offset;
    uint64_t size = 0; /* when none is given */
    struct error error;

    /* In an ET_REL file, a vaddr would not say which section it is in. */
    if (!plus || module_layout(module)->type == ET_REL)
        return false;

    struct text rest = text_skip(operand, (size_t)(plus + 1 - operand.data));

    if (!text_parse_c_number(text_take_field(&rest, '/'), &offset) ||
        (rest.size && !text_parse_c_number(rest, &size)))
        return false;
    if (!module_find_symbols(module, text_head(operand, (size_t)(plus - operand.data)), &matches,
                             &error))
        cli_fatal(&error);

    for (size_t i = 0; i < matches.count; i++) {
        const struct index_symbol *symbol = &matches.items[i];

        if ((size && size != symbol->size) || (symbol->size && offset > symbol->size) ||
            (last && last->vaddr == symbol->vaddr))
            continue;

        *ARRAY_PUSH(vaddrs) = must_format("0x%" PRIx64, symbol->vaddr + offset);
        last = symbol;
    }
    return last;
}

/* Without its 0x, "add" is a function if the file has one of that name. */
static bool is_vaddr(struct module *module, struct text operand)
{
    struct error ignored;
    CLEANUP(symbol_matches_deinit) struct symbol_matches matches = {0};
    uint64_t number;

    if (text_is(operand, "-") || (operand.size && operand.data[0] >= '0' && operand.data[0] <= '9'))
        return true;
    if (!text_parse_hex(operand, &number))
        return false;

    module_find_symbols_loosely(module, operand, &matches, &ignored);
    return matches.count == 0;
}

/* Answers the operands that were gathered, which are all names or all vaddrs. */
static void answer_run(struct string_list *run, bool has_names)
{
    struct operands operands = {run->items, run->count};

    if (run->count && has_names)
        look_up_names(operands, true);
    else if (run->count)
        resolve_in_file(operands);

    string_list_deinit(run);
    *run = (struct string_list){0};
}

void resolve_operands(struct operands operands)
{
    AUTO_MODULE struct module *module = open_named_module();
    struct string_list names = {0};
    struct string_list vaddrs = {0};

    for (size_t i = 0; i < operands.count; i++) {
        struct text operand = text_trim(text_of(operands.items[i]));

        if (is_vaddr(module, operand)) {
            string_list_add(&vaddrs, operands.items[i]);
        } else if (!add_offset_places(module, operand, &vaddrs)) {
            answer_run(&vaddrs, false);
            string_list_add(&names, operands.items[i]);
            continue;
        }
        answer_run(&names, true);
    }

    answer_run(&names, true);
    answer_run(&vaddrs, false);
}
