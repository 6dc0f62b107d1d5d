/*
 * Making a result: answers with copies of all their strings, so that it outlasts its modules and
 * its context. For the files of this folder alone.
 */
#pragma once

#include "api/call.h"
#include "base/arena.h"
#include "space/symbolize.h"

#define NAMING_FLAGS (ELFBOX_NO_NAMES | ELFBOX_MANGLED | ELFBOX_SHORT_NAMES)
#define BATCH_FLAGS (NAMING_FLAGS | ELFBOX_RETURN_ADDRESSES | ELFBOX_STACK)

#define RECENT_COPIES 32

struct elfbox_result {
    struct elfbox_answer *items;
    size_t count, capacity;
    enum elfbox_status status;
    const char *reason;

    /* Strings and frames come from here. The first room lies in the result's own block. */
    char *room, *room_end;
    struct arena more;
};

/* A result in the making. Set it up with naming_init(). */
struct naming {
    struct api_call *call;
    struct elfbox_result *result;
    struct lookup_hint hint;

    /* The file of the last answer, with the result's copies of its strings. */
    const struct mapped_object *object;
    const struct module *module;
    const struct elf_layout *relocatable; /* or NULL */
    const char *path, *build_id;

    /* In a sorted batch, neighbouring answers share most names. The keys are a module's own texts.
     */
    bool shares_names;
    struct recent_copy {
        struct text original;
        const char *copy;
    } recent[RECENT_COPIES];
};

/* The result has room for `count` answers, and none yet. */
void naming_init(struct naming *naming, struct api_call *call, size_t count);
void naming_deinit(struct naming *naming);

/* Hands the result to the caller, unless the call was cancelled. */
bool naming_finish(struct naming *naming, struct error *error);

void naming_enter_file(struct naming *naming, const struct code_address *code);

/* Fills in an answer with only what `code` says. Libcommon makes up a relocatable file's vaddrs. */
static inline void naming_place(struct naming *naming, struct elfbox_answer *answer,
                                const struct code_address *code)
{
    if (code->object != naming->object || code->module != naming->module)
        naming_enter_file(naming, code);

    const struct elf_section *section =
        naming->relocatable ? layout_section_at(naming->relocatable,
                                                lookup_byte(code->vaddr, code->is_return_address))
                            : NULL;

    *answer = (struct elfbox_answer){
        .flags = code->is_return_address ? ELFBOX_ANSWER_RETURN_ADDRESS : 0,
        .address = code->address,
        .vaddr = code->has_vaddr ? code->vaddr - (section ? section->vaddr : 0) : ELFBOX_UNKNOWN,
        .offset = code->has_offset ? code->offset : ELFBOX_UNKNOWN,
        .path = naming->path,
        .build_id = naming->build_id,
    };
}

/* The same, in one more answer. The earlier ones move when the result outgrows its `count`. */
static inline struct elfbox_answer *naming_add(struct naming *naming,
                                               const struct code_address *code)
{
    struct elfbox_answer *answer = ARRAY_PUSH(naming->result);

    naming_place(naming, answer, code);
    return answer;
}

/* Copies the symbol and the frames. */
void naming_copy(struct naming *naming, struct elfbox_answer *answer,
                 const struct code_address *code, const struct resolution *resolution);

/* Looks it up in its module, and fills in its names or why it has none. */
void naming_look_up(struct naming *naming, struct elfbox_answer *answer,
                    const struct code_address *code);

void naming_miss(struct naming *naming, struct elfbox_answer *answer, enum elfbox_status status,
                 const char *reason);
void naming_fall_short(struct naming *naming, enum elfbox_status status, const char *reason);

/* Fills in what is known of the input of this index, or else the answer's miss, and is false. */
typedef bool code_finder(struct naming *naming, size_t index, struct code_address *code,
                         struct elfbox_answer *answer);

/* The work of a symbolize call, whose `input` has `number` numbers. */
bool name_batch(struct api_call *call, code_finder *find, struct error *error);

static inline bool batch_is_return_address(const struct api_call *call, size_t index)
{
    return call->flags & ELFBOX_STACK ? index > 0 : call->flags & ELFBOX_RETURN_ADDRESSES;
}
