#include "profile/function_choice.h"

#include <stdlib.h>

#include "base/brackets.h"
#include "profile/hot_rows.h"

#define MOST_OFFERED 5

#define ANY_MODULE UINT32_MAX

struct choice {
    struct number_map *chosen;
    const struct call_tree *tree;

    /* The file whose symbols are being visited. */
    const struct code_file *file;
    uint32_t module;
};

static void choose_named(const struct choice *choice, struct text name, uint32_t module)
{
    const struct call_tree *tree = choice->tree;
    const uint64_t *text = text_map_find(&tree->texts.numbers, name);

    for (size_t i = 0; text && i < tree->labels.count; i++) {
        const struct call_label *label = &tree->labels.items[i];

        if (label->kind != FRAME_TASK && label->key.name == *text - 1 &&
            (module == ANY_MODULE || label->key.module == module))
            number_map_put(choice->chosen, function_of_label(label), true);
    }
}

static void choose_symbol(const struct choice *choice, const struct index_symbol *symbol)
{
    AUTO_RESOLUTION struct resolution found = {0};
    struct error ignored;

    /* A stub in the PLT is known by the name of its target, but is not that function. */
    if (!module_symbolize(choice->file->module, symbol->vaddr, &found, &ignored) ||
        text_ends_with(found.symbol.name, "@plt"))
        return;

    struct text name =
        found.frame_count ? found.frames[found.frame_count - 1].function : (struct text){0};

    name = name.size ? name : found.symbol.name;
    if (name.size)
        choose_named(choice, shown_function(&choice->tree->naming, choice->file, name),
                     choice->module);
}

static void choose_by_symbols(struct choice *choice, enum side side, struct text name)
{
    const struct call_tree *tree = choice->tree;
    const struct locations *locations = &tree->set->profiles[side]->locations;
    struct error ignored;

    for (size_t i = 0; i < locations->files.count; i++) {
        CLEANUP(symbol_matches_deinit) struct symbol_matches matches = {0};
        const uint64_t *module = text_map_find(&tree->texts.numbers, tree->set->modules[side][i]);

        choice->file = &locations->files.items[i];
        if (!module || !choice->file->module || !choice->file->uses)
            continue;

        choice->module = (uint32_t)*module - 1;
        module_find_symbols(choice->file->module, name, &matches, &ignored);
        for (size_t j = 0; j < matches.count; j++)
            choose_symbol(choice, &matches.items[j]);
    }
}

/* Names that are not exact */

static struct text without_brackets(struct text name, struct buffer *scratch)
{
    return drop_cxx_brackets(name, scratch) && scratch->size ? buffer_text(scratch) : name;
}

static bool ends_with_name(struct text shown, struct text name)
{
    CLEANUP(buffer_deinit) struct buffer scratch = {0};
    struct text whole = without_brackets(shown, &scratch);

    if (whole.size < name.size)
        return false;

    size_t start = whole.size - name.size;

    return (start == 0 || strchr(":./ ", whole.data[start - 1])) &&
           text_equal(text_skip(whole, start), name);
}

static bool contains_name(struct text shown, struct text name)
{
    AUTO_FREE char *wanted = text_copy(name);

    return strcasestr(shown.data, wanted) != NULL;
}

struct found_names {
    struct text items[MOST_OFFERED + 1];
    size_t count;
};

/* The rows are in order, so the hottest are found. */
static struct found_names find_names(const struct call_tree *tree, const struct hot_rows *rows,
                                     bool (*matches)(struct text, struct text), struct text name)
{
    struct found_names found = {0};

    for (size_t i = 0; i < rows->count && found.count < COUNT_OF(found.items); i++) {
        struct text shown = call_tree_name(tree, rows->items[i].frame);
        bool is_new = rows->items[i].frame != 0;

        for (size_t j = 0; j < found.count; j++)
            is_new &= !text_equal(found.items[j], shown);
        if (is_new && matches(shown, name))
            found.items[found.count++] = shown;
    }
    return found;
}

static bool choose_nearly_named(const struct choice *choice, struct text name, struct error *error)
{
    const struct call_tree *tree = choice->tree;
    CLEANUP(hot_rows_deinit) struct hot_rows rows = {0};
    CLEANUP(buffer_deinit) struct buffer scratch = {0};
    CLEANUP(buffer_deinit) struct buffer offer = {0};

    hot_rows_by_task(&rows, tree, true);

    struct found_names found =
        find_names(tree, &rows, ends_with_name, without_brackets(name, &scratch));
    const char *cause =
        found.count ? "several functions have that name" : "no sample has a function of that name";

    if (found.count == 1) {
        choose_named(choice, found.items[0], ANY_MODULE);
        return true;
    }
    if (found.count == 0)
        found = find_names(tree, &rows, contains_name, name);

    for (size_t i = 0; i < found.count; i++)
        buffer_format(&offer, "%s%s", i ? ", " : "; try ",
                      i < MOST_OFFERED ? found.items[i].data : "...");
    return FAIL_AS(error, ERROR_NOT_FOUND, "%.*s: %s%s", TEXT_ARGS(name), cause,
                   buffer_string(&offer));
}

bool choose_functions(struct number_map *chosen, const struct call_tree *tree, struct text name,
                      struct error *error)
{
    struct choice choice = {chosen, tree};

    choose_named(&choice, name, ANY_MODULE);
    for (enum side side = AFTER; side < SIDE_COUNT && tree->set->profiles[side]; side++)
        choose_by_symbols(&choice, side, name);

    return chosen->count || choose_nearly_named(&choice, name, error);
}
