/* Expressions that the user types: a name, with *, ., ->, [N] and parentheses. */
#pragma once

#include "inspect/value.h"

/* See value_of_expression(). `type` is as the source spells it. The error gives only a cause. */
bool query_evaluate(struct value_reader *reader, const struct stack_list *stacks, size_t depth,
                    struct text expression, struct value *value, struct text *type,
                    struct error *error);
