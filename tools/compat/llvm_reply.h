/* llvm-symbolizer's replies, in its three styles. */
#pragma once

#include "compat/llvm_answer.h"

/* In the LLVM or the GNU style. */
void llvm_add_text(struct buffer *out, const struct llvm_request *request,
                   const struct llvm_answer *answer);

/* One object, without a newline. `failure` is NULL when the module was asked. */
void llvm_add_json(struct buffer *out, const struct llvm_request *request,
                   const struct llvm_answer *answer, const char *failure);

/* Appends JSON that has no spaces, with each member on a line of its own. */
void add_indented_json(struct buffer *out, struct text json);
