#include "inspect/value_query.h"

#include <ctype.h>
#include <inttypes.h>

#include "inspect/value_global.h"
#include "inspect/value_location.h"
#include "inspect/value_printer.h"

#define DEEPEST_EXPRESSION 256

struct query {
    struct value_reader *reader;
    const struct stack_list *stacks;
    size_t depth;
    struct text rest;
    unsigned nesting;
    struct error *error;

    /* What the expression is worth so far. */
    struct value value;
    struct text type;
};

/* Names */

static void take_variable(struct query *query, const struct value_frame *frame,
                          const struct variable *variable)
{
    struct value_frame *kept = arena_new(&query->reader->scratch, 1, sizeof *kept);

    *kept = *frame;
    query->value = value_of_variable(kept, variable);
    query->type = variable->type_name;
}

static bool take_member(struct query *query, struct value whole, struct text name)
{
    Dwarf_Die die;

    if (!value_find_declared(query->reader, whole, name, &query->value, &die))
        return false;

    query->type = type_name_of_entry(query->reader, whole.type->object, whole.type->language, &die);
    return true;
}

/* A local hides an argument, and both hide a member of `this`. */
static bool find_in_function(struct query *query, const struct value_frame *frame,
                             struct function_scope *function, struct text name)
{
    const struct variable *found = NULL;
    const struct variable *self = NULL;

    scope_list_variables(query->reader, frame->scopes, function);

    for (size_t i = 0; i < function->variable_count; i++) {
        const struct variable *variable = &function->variables[i];

        if (text_equal(variable->name, name) && (!found || found->is_argument))
            found = variable;
        if (text_is(variable->name, "this") && variable->type->kind == TYPE_POINTER)
            self = variable;
    }

    if (found || self)
        take_variable(query, frame, found ? found : self);
    return found ||
           (self && take_member(query, value_dereference(query->reader, query->value), name));
}

static bool find_in_stack(struct query *query, const struct stack *stack, struct text name)
{
    bool is_any = query->depth == ANY_DEPTH;
    size_t end = is_any ? stack->frames.count : query->depth + 1;
    struct value_frame frame;

    for (size_t depth = is_any ? 0 : query->depth; depth < end; depth++) {
        if (!frame_init(&frame, query->reader, stack, depth))
            continue;

        for (size_t level = frame.scopes->function_count; level-- > 0;) {
            if (find_in_function(query, &frame, &frame.scopes->functions[level], name))
                return true;
        }
    }
    return false;
}

static bool find_global(struct query *query, struct text name)
{
    const struct stack *first = query->stacks->count ? query->stacks->items : NULL;
    struct value_frame near = {query->reader, first};
    struct value_frame frame;
    struct variable variable;

    if (query->depth != ANY_DEPTH)
        frame_init(&near, query->reader, first, query->depth);
    if (!global_find(&near, name, &frame, &variable, query->error))
        return false;

    take_variable(query, &frame, &variable);
    if (!query->value.contents && !query->value.reason)
        global_follow_copy(&frame, &variable, &query->value.address);
    return true;
}

static bool find_name(struct query *query, struct text name)
{
    const struct stack_list *stacks = query->stacks;

    if (text_take_prefix(&name, "::"))
        return find_global(query, name);
    if ((stacks->count && find_in_stack(query, stacks->items, name)) || find_global(query, name))
        return true;

    for (size_t i = 1;
         query->error->kind == ERROR_NOT_FOUND && query->depth == ANY_DEPTH && i < stacks->count;
         i++) {
        if (find_in_stack(query, &stacks->items[i], name))
            return true;
    }
    return false;
}

/* Steps */

static void set_value(struct query *query, struct value value)
{
    query->value = value;
    query->type = value.type->die.addr ? type_name(query->reader, value.type) : value.type->name;
}

static void follow_reference(struct query *query)
{
    if (query->value.type->kind == TYPE_REFERENCE)
        set_value(query, value_dereference(query->reader, query->value));
}

static bool as_pointer(struct query *query, struct value *pointer)
{
    follow_reference(query);
    *pointer = query->value;
    return pointer->type->kind == TYPE_POINTER ||
           cxx_as_pointer(query->reader, query->value, pointer);
}

static void follow_pointer(struct query *query, struct value pointer)
{
    struct type *type = pointer.type;

    set_value(query, value_dereference(query->reader, pointer));
    type_complete(query->reader, query->value.type);
    if (query->value.type->kind != TYPE_VOID)
        query->type = type_name_of_entry(query->reader, type->object, type->language, &type->die);
}

static bool go_as_sequence(struct value_reader *reader, struct value slice,
                           struct sequence *elements)
{
    struct value pointer;

    if (!text_starts_with(slice.type->name, "[]") ||
        !value_find_member(reader, slice, text_of("array"), &pointer))
        return false;

    *elements = (struct sequence){value_dereference(reader, pointer)};
    if (!value_member_number(reader, slice, "len", &elements->count))
        elements->first.reason = reader->reason;
    return true;
}

static bool as_sequence(struct query *query, struct sequence *elements)
{
    struct value value = query->value;

    if (value.type->kind != TYPE_ARRAY && value.type->language == LANGUAGE_GO)
        return go_as_sequence(query->reader, value, elements);
    if (value.type->kind != TYPE_ARRAY)
        return value.type->language == LANGUAGE_RUST
                   ? rust_as_sequence(query->reader, value, elements)
                   : cxx_as_sequence(query->reader, value, elements);

    /* A last member of no elements, or of one, often stands for as many as were allocated. */
    *elements = (struct sequence){value, value.type->count > 1 ? value.type->count : UINT64_MAX};
    elements->first.type = value.type->target;
    if (value.type->target->has_variable_count)
        elements->first.reason = "its length is not known";
    return true;
}

/* For `*` and for [N]. In Rust, the second looks through a reference. */
static bool take_element(struct query *query, int64_t index, bool is_subscript)
{
    struct sequence elements;
    struct value pointer;

    if (as_pointer(query, &pointer)) {
        follow_pointer(query, pointer);

        if (!is_subscript || pointer.type->language != LANGUAGE_RUST ||
            !as_sequence(query, &elements)) {
            query->value = value_step(query->value, (uint64_t)index);
            return index == 0 || query->value.type->size ||
                   FAIL(query->error, "the size of %.*s is not known", TEXT_ARGS(query->type));
        }
    }

    if (!as_sequence(query, &elements))
        return FAIL(query->error, "%.*s is neither a pointer nor an array", TEXT_ARGS(query->type));
    if ((uint64_t)index >= elements.count && !elements.first.reason)
        return FAIL(query->error, "there is no element %" PRId64 " among %" PRIu64, index,
                    elements.count);

    set_value(query, value_step(elements.first, (uint64_t)index));
    return true;
}

/* As in gdb, `.` and `->` both follow a pointer. A smart pointer's own members come first. */
static bool select_member(struct query *query, struct text name)
{
    AUTO_FREE char *field = must_format("__%.*s", TEXT_ARGS(name)); /* of a Rust tuple */
    struct value pointer;

    follow_reference(query);
    if (take_member(query, query->value, name))
        return true;
    if (as_pointer(query, &pointer))
        follow_pointer(query, pointer);

    return take_member(query, query->value, isdigit((uint8_t)*name.data) ? text_of(field) : name) ||
           FAIL(query->error, "%.*s %s %.*s", TEXT_ARGS(query->type),
                query->value.type->is_incomplete ? "is only declared, so nothing is known of"
                                                 : "has no member",
                TEXT_ARGS(name));
}

/* The grammar */

static bool take(struct query *query, const char *token)
{
    query->rest = text_trim(query->rest);
    return text_take_prefix(&query->rest, token);
}

static bool fail_to_parse(struct query *query, const char *expected)
{
    if (query->rest.size)
        return FAIL(query->error, "expected %s at \"%.*s\"", expected, TEXT_ARGS(query->rest));
    return FAIL(query->error, "expected %s at its end", expected);
}

static bool take_name(struct query *query, struct text *name)
{
    struct text rest = query->rest = text_trim(query->rest);
    size_t size = 0;

    while (size < rest.size && (isalnum((uint8_t)rest.data[size]) || rest.data[size] & 0x80 ||
                                strchr("_$:", rest.data[size])))
        size++;

    *name = text_head(rest, size);
    query->rest = text_skip(rest, size);
    return size || fail_to_parse(query, "a name");
}

static bool take_index(struct query *query, int64_t *index)
{
    bool is_negative = take(query, "-");
    struct text digits = text_trim(text_head(query->rest, text_find(query->rest, "]")));
    uint64_t number;

    if (!text_parse_c_number(digits, &number))
        return fail_to_parse(query, "a number");

    *index = (int64_t)(is_negative ? -number : number);
    query->rest = text_skip(query->rest, text_find(query->rest, "]"));
    return take(query, "]") || fail_to_parse(query, "]");
}

static bool parse_suffixes(struct query *query)
{
    struct text name;
    int64_t index = 0;

    for (;;) {
        if (take(query, ".") || take(query, "->")) {
            if (!take_name(query, &name))
                return false;
            if (take(query, "("))
                return FAIL(query->error, "functions cannot be called; print the whole object");
            if (!select_member(query, name))
                return false;
        } else if (!take(query, "[")) {
            return true;
        } else if (!take_index(query, &index) || !take_element(query, index, true)) {
            return false;
        }
    }
}

/* A Go global's name has its package and a dot before it. */
static bool parse_name(struct query *query)
{
    struct text name;

    if (!take_name(query, &name))
        return false;
    if (find_name(query, name))
        return true;

    struct error first = *query->error;
    struct text rest;

    if (first.kind == ERROR_NOT_FOUND && take(query, ".") && take_name(query, &rest) &&
        find_global(query, (struct text){name.data, (size_t)(rest.data - name.data) + rest.size}))
        return true;

    *query->error = first;
    return false;
}

static bool parse_expression(struct query *query)
{
    if (++query->nesting > DEEPEST_EXPRESSION)
        return FAIL_AS(query->error, ERROR_LIMIT, "it is nested deeper than the limit of %d",
                       DEEPEST_EXPRESSION);
    if (take(query, "*"))
        return parse_expression(query) && take_element(query, 0, false);

    if (!take(query, "("))
        return parse_name(query) && parse_suffixes(query);
    return parse_expression(query) && (take(query, ")") || fail_to_parse(query, ")")) &&
           parse_suffixes(query);
}

bool query_evaluate(struct value_reader *reader, const struct stack_list *stacks, size_t depth,
                    struct text expression, struct value *value, struct text *type,
                    struct error *error)
{
    struct query query = {reader, stacks, depth, expression, .error = error};

    if (!parse_expression(&query))
        return false;

    *value = query.value;
    *type = query.type;
    return query.rest.size == 0 || fail_to_parse(&query, "., -> or [");
}
