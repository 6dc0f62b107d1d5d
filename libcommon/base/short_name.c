#include "base/short_name.h"

#include <ctype.h>

#define HAVE_DECL_BASENAME 1 /* or libiberty.h declares its own */
#include <libiberty/demangle.h>

#include "base/brackets.h"
#include "base/demangle.h"
#include "base/limits.h"
#include "base/name_memo.h"

/* Back-references make the tree a graph, in which a short name can be endless. */
#define MOST_NODES 2000

typedef struct demangle_component node;

struct printer {
    struct buffer *out;
    const node *arguments; /* of the template whose name is being printed */
    unsigned nodes;
};

static node *left(const node *tree)
{
    return tree->u.s_binary.left;
}

static node *right(const node *tree)
{
    return tree->u.s_binary.right;
}

static void collect(const char *piece, size_t size, void *out)
{
    buffer_add(out, piece, size);
}

static bool add(struct printer *printer, const char *words)
{
    buffer_add_string(printer->out, words);
    return true;
}

static bool add_numbered(struct printer *printer, const char *what, long number)
{
    buffer_format(printer->out, "{%s#%ld}", what, number + 1);
    return true;
}

static node *template_argument(const node *list, long number)
{
    for (; list && number > 0; number--)
        list = right(list);
    return list ? left(list) : NULL;
}

static const char *words_before(const node *tree)
{
    switch (tree->type) {
    case DEMANGLE_COMPONENT_THUNK:
        return "non-virtual thunk to ";
    case DEMANGLE_COMPONENT_VIRTUAL_THUNK:
        return "virtual thunk to ";
    case DEMANGLE_COMPONENT_COVARIANT_THUNK:
        return "covariant return thunk to ";
    case DEMANGLE_COMPONENT_CONVERSION:
        return "operator ";
    case DEMANGLE_COMPONENT_TYPED_NAME:
    case DEMANGLE_COMPONENT_TAGGED_NAME:
    case DEMANGLE_COMPONENT_CONST_THIS:
    case DEMANGLE_COMPONENT_VOLATILE_THIS:
    case DEMANGLE_COMPONENT_RESTRICT_THIS:
    case DEMANGLE_COMPONENT_REFERENCE_THIS:
    case DEMANGLE_COMPONENT_RVALUE_REFERENCE_THIS:
        return "";
    default:
        return NULL;
    }
}

/* These are met in the type that a conversion operator is named after. */
static const char *words_after(const node *tree)
{
    switch (tree->type) {
    case DEMANGLE_COMPONENT_POINTER:
        return "*";
    case DEMANGLE_COMPONENT_REFERENCE:
        return "&";
    case DEMANGLE_COMPONENT_RVALUE_REFERENCE:
        return "&&";
    case DEMANGLE_COMPONENT_CONST:
        return " const";
    case DEMANGLE_COMPONENT_VOLATILE:
        return " volatile";
    default:
        return NULL;
    }
}

/* False for a tree that has more in it than the names of functions do. */
static bool print(struct printer *printer, node *tree)
{
    if (!tree || ++printer->nodes > MOST_NODES || printer->out->size > LIMIT_NAME_LENGTH)
        return false;
    if (words_before(tree))
        return add(printer, words_before(tree)) && print(printer, left(tree));
    if (words_after(tree))
        return print(printer, left(tree)) && add(printer, words_after(tree));

    switch (tree->type) {
    case DEMANGLE_COMPONENT_NAME:
        buffer_add(printer->out, tree->u.s_name.s, (size_t)tree->u.s_name.len);
        return true;
    case DEMANGLE_COMPONENT_SUB_STD:
        buffer_add(printer->out, tree->u.s_string.string, strcspn(tree->u.s_string.string, "<"));
        return true;
    case DEMANGLE_COMPONENT_QUAL_NAME:
    case DEMANGLE_COMPONENT_LOCAL_NAME: {
        const node *arguments = printer->arguments;

        if (!print(printer, left(tree)))
            return false;
        printer->arguments = arguments;
        return add(printer, "::") && print(printer, right(tree));
    }
    case DEMANGLE_COMPONENT_TEMPLATE:
        printer->arguments = right(tree);
        return print(printer, left(tree));
    case DEMANGLE_COMPONENT_TEMPLATE_PARAM:
        return print(printer, template_argument(printer->arguments, tree->u.s_number.number));
    case DEMANGLE_COMPONENT_CTOR:
        return print(printer, tree->u.s_ctor.name);
    case DEMANGLE_COMPONENT_DTOR:
        return add(printer, "~") && print(printer, tree->u.s_dtor.name);
    case DEMANGLE_COMPONENT_LAMBDA:
        return add_numbered(printer, "lambda", tree->u.s_unary_num.num);
    case DEMANGLE_COMPONENT_DEFAULT_ARG:
        return add_numbered(printer, "default arg", tree->u.s_unary_num.num) &&
               add(printer, "::") && print(printer, tree->u.s_unary_num.sub);
    case DEMANGLE_COMPONENT_CLONE:
        return print(printer, left(tree)) && add(printer, " [clone ") &&
               print(printer, right(tree)) && add(printer, "]");
    case DEMANGLE_COMPONENT_OPERATOR:
    case DEMANGLE_COMPONENT_BUILTIN_TYPE:
    case DEMANGLE_COMPONENT_UNNAMED_TYPE:
        return cplus_demangle_print_callback(DMGL_ANSI, tree, collect, printer->out);
    default:
        return false;
    }
}

static bool shorten_tree(const char *mangled, struct buffer *out)
{
    AUTO_FREE void *memory = NULL;
    struct printer printer = {.out = out};
    int options = DMGL_PARAMS | DMGL_ANSI | DMGL_NO_RECURSE_LIMIT;

    return print(&printer, cplus_demangle_v3_components(mangled, options, &memory));
}

/* For what `print` leaves, such as vtables, and for expressions that get no tree from libiberty. */
static bool shorten_printed_cxx(const char *mangled, struct buffer *out)
{
    CLEANUP(buffer_deinit) struct buffer printed = {0};

    out->size = 0;
    if (!demangle_cxx_name(mangled, &printed) || !drop_cxx_brackets(buffer_text(&printed), out))
        return false;

    if (strchr(mangled, '.')) {
        struct text whole = demangle(text_of(mangled));

        buffer_add_text(out, text_skip(whole, text_find(whole, " [clone ")));
    }
    return true;
}

static bool shorten_mangled(struct text name, struct buffer *out)
{
    size_t suffix_start = text_find(name, "@");
    AUTO_FREE char *mangled = text_copy(text_head(name, suffix_start));
    CLEANUP(buffer_deinit) struct buffer printed = {0};
    bool is_done;

    if (mangled[1] == 'D')
        is_done = demangle_d(mangled, &printed) && drop_d_brackets(buffer_text(&printed), out);
    else if (demangle_rust(mangled, &printed))
        is_done = drop_rust_brackets(buffer_text(&printed), out);
    else
        is_done = shorten_tree(mangled, out) || shorten_printed_cxx(mangled, out);

    buffer_add_text(out, text_skip(name, suffix_start));
    return is_done;
}

static bool has(struct text name, char character)
{
    return name.size && memchr(name.data, character, name.size);
}

static bool starts_with_operator(struct text name)
{
    return text_take_prefix(&name, "operator") && (!name.size || !is_in_identifier(name.data[0]));
}

/*
 * DWARF has "swap<int>" or "operator< <T>" for a function that has no linkage name, and the index
 * may put "ns::box<int>::" before that.
 */
static bool is_bare_template(struct text name)
{
    struct text stem = text_head(name, text_find(name, "<"));
    size_t size = 0;

    while (size < stem.size) {
        struct text rest = text_skip(stem, size);

        if (size == 0 && starts_with_operator(stem))
            return true;

        if (text_take_prefix(&rest, "::") || text_take_prefix(&rest, "(anonymous namespace)::") ||
            text_take_prefix(&rest, "{unnamed type}::")) {
            stem = rest;
            size = 0;
        } else if (is_in_identifier(stem.data[size]) || strchr("~{}", stem.data[size]) ||
                   (stem.data[size] == '#' && stem.data[0] == '{')) {
            size++;
        } else {
            return false;
        }
    }
    return stem.size && (text_ends_with(name, ">") || text_contains(name, ">::"));
}

/*
 * "example.com/a.(*List[int]).Push": a package's path, a dot, and a name with types in brackets.
 * Java's "a.b(int[])", C#'s "a.List`1[T]::Add" and WebAssembly's "a.function[12]" are not that.
 */
static bool is_go_generic(struct text name)
{
    struct text stem = text_head(name, text_find(name, "["));

    struct text types = text_skip(name, stem.size + 1);
    const char *close = types.size ? memrchr(types.data, ']', types.size) : NULL;
    struct text tail = close ? text_skip(types, (size_t)(close - types.data) + 1) : types;
    size_t receiver = text_find(stem, "(");

    for (size_t i = 0; i < stem.size; i++) {
        if (strchr(" :;`#<", stem.data[i]))
            return false;
    }

    return close && types.data[0] != ']' && !isdigit((unsigned char)types.data[0]) &&
           has(stem, '.') && (receiver == stem.size || text_find(stem, ".(") + 1 == receiver) &&
           (!tail.size || strchr(".)-@\xc2", tail.data[0])) && !text_starts_with(stem, "type.") &&
           !text_starts_with(stem, "go.itab.");
}

struct text demangle_short_into(struct text name, struct buffer *scratch)
{
    scratch->size = 0;

    if (is_mangled(name))
        return shorten_mangled(name, scratch) && scratch->size ? buffer_text(scratch)
                                                               : demangle(name);
    if (has(name, '<') && is_bare_template(name) && drop_cxx_brackets(name, scratch))
        return buffer_text(scratch);

    scratch->size = 0;
    if (has(name, '[') && is_go_generic(name) && drop_go_brackets(name, scratch))
        return buffer_text(scratch);
    return name;
}

struct text demangle_short(struct text name)
{
    if (name.size > LIMIT_NAME_LENGTH || text_starts_with(name, "[") ||
        (!is_mangled(name) && !has(name, '<') && !has(name, '[')))
        return name;
    return name_memo_get(MEMO_OF_SHORT_NAMES, name, demangle_short_into);
}

/* "f.cold", "f.constprop.0" and Go's "f.func1" are parts of f, and are known by its name. */
static bool is_part_of_function(struct text rest)
{
    static const char *const parts[] = {"cold",      "part.",      "isra.",      "constprop.",
                                        "lto_priv.", "llvm.",      "localalias", "abi0",
                                        "{",         "operator()", NULL};

    if (text_starts_with_any(rest, parts))
        return true;

    text_take_prefix(&rest, "func");
    return !rest.size || isdigit((unsigned char)rest.data[0]);
}

size_t name_scope_size(struct text name)
{
    bool has_return_type = text_contains(name, "::") || text_ends_with(name, ")");
    size_t scope = 0;
    size_t depth = 0;

    for (struct text rest = name; rest.size;) {
        char next = rest.data[0];

        /* Operators have unpaired brackets, and a JIT compiler may add its source file. */
        if (depth == 0 && (starts_with_operator(rest) || text_starts_with(rest, ":/") ||
                           text_starts_with(rest, " /") || (next == ' ' && !has_return_type)))
            break;

        if (depth == 0 && (text_take_prefix(&rest, "::") || text_take_prefix(&rest, "."))) {
            if (is_part_of_function(rest))
                break;
            scope = name.size - rest.size;
            continue;
        }

        depth += strchr("<([{", next) != NULL;
        depth -= depth && strchr(">)]}", next);
        rest = text_skip(rest, 1);
    }
    return scope;
}
