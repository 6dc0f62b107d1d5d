#include "api/result.h"

#include <inttypes.h>
#include <stdalign.h>
#include <stdlib.h>

#include "base/demangle.h"
#include "base/short_name.h"
#include "base/sort.h"

/* A result of one answer then takes one small block. */
#define FIRST_ROOM 640
#define LATER_ROOM ((size_t)15 << 10)

/* A batch is named in parts, each in the order of its code: a lookup starts from the last one. */
#define PART_LENGTH ((size_t)MOST_ROUGHLY_ORDERED)
#define SLICE_LENGTH ((size_t)2048)
#define LOOK_AHEAD 8
#define WORTH_SORTING 64

size_t elfbox_result_count(const struct elfbox_result *result)
{
    return result ? result->count : 0;
}

const struct elfbox_answer *elfbox_result_get(const struct elfbox_result *result, size_t index)
{
    return result && index < result->count ? &result->items[index] : NULL;
}

enum elfbox_status elfbox_result_status(const struct elfbox_result *result, const char **reason)
{
    if (reason)
        *reason = result ? result->reason : NULL;
    return result ? result->status : ELFBOX_BAD_ARGUMENT;
}

void elfbox_result_free(struct elfbox_result *result)
{
    if (!result)
        return;

    arena_deinit(&result->more);
    free(result->items);
    free(result);
}

/* Memory */

static void add_room(struct elfbox_result *result, size_t size)
{
    result->room = arena_alloc(&result->more, size);
    result->room_end = result->room + size;
}

static inline void *take_room(struct elfbox_result *result, size_t size, size_t alignment)
{
    if (size + alignment > (size_t)(result->room_end - result->room))
        add_room(result, MAX_OF(size + alignment, LATER_ROOM));

    char *start = result->room + (-(uintptr_t)result->room & (alignment - 1));

    result->room = start + size;
    return start;
}

static const char *copy_text(struct elfbox_result *result, struct text text)
{
    if (!text.data)
        return NULL;

    char *copy = take_room(result, text.size + 1, 1);

    memcpy(copy, text.data, text.size);
    copy[text.size] = '\0';
    return copy;
}

static struct text spell(const struct naming *naming, struct module *module, struct text name)
{
    unsigned flags = naming->call->flags;

    if (flags & ELFBOX_MANGLED)
        return name;
    if (flags & ELFBOX_SHORT_NAMES)
        return demangle_short(name);
    return starts_as_mangled(name) ? module_demangle(module, name) : name;
}

/* The index may keep a name and a path as one string, so each kind has its own half of the slots.
 */
static inline const char *share(struct naming *naming, struct module *module, struct text text,
                                bool is_name)
{
    if (!text.data)
        return NULL;
    if (!naming->shares_names)
        return copy_text(naming->result, is_name ? spell(naming, module, text) : text);

    size_t hash = (size_t)((uintptr_t)text.data * UINT64_C(0x9e3779b97f4a7c15) >> 40);
    struct recent_copy *recent = &naming->recent[(hash << 1 | is_name) % RECENT_COPIES];

    if (recent->original.data != text.data || recent->original.size != text.size)
        *recent = (struct recent_copy){
            text, copy_text(naming->result, is_name ? spell(naming, module, text) : text)};
    return recent->copy;
}

void naming_init(struct naming *naming, struct api_call *call, size_t count)
{
    struct elfbox_result *result = must_alloc(sizeof *result + FIRST_ROOM);

    *result = (struct elfbox_result){must_realloc(NULL, count, sizeof *result->items), 0, count,
                                     .room = (char *)(result + 1),
                                     .room_end = (char *)(result + 1) + FIRST_ROOM};
    memset(naming, 0, offsetof(struct naming, recent));
    naming->call = call;
    naming->result = result;
}

void naming_deinit(struct naming *naming)
{
    elfbox_result_free(naming->result);
}

bool naming_finish(struct naming *naming, struct error *error)
{
    return runtime_check_cancelled(error) && call_give(naming->call, take_pointer(&naming->result));
}

/* Answers */

void naming_enter_file(struct naming *naming, const struct code_address *code)
{
    const struct mapped_object *object = code->object;
    const struct module *module = code->module;
    const struct elf_layout *layout = object   ? object->layout
                                      : module ? module_layout(module)
                                               : NULL;

    naming->object = object;
    naming->module = module;
    naming->relocatable = layout && layout->type == ET_REL ? layout : NULL;
    naming->path = copy_text(naming->result, text_of(object   ? object->path
                                                     : module ? module_path(module)
                                                              : NULL));
    naming->build_id = copy_text(naming->result, text_of(object   ? object->build_id
                                                         : module ? module_build_id(module)
                                                                  : NULL));
}

void naming_miss(struct naming *naming, struct elfbox_answer *answer, enum elfbox_status status,
                 const char *reason)
{
    answer->status = status;
    answer->reason = copy_text(naming->result, text_of(reason));
}

void naming_fall_short(struct naming *naming, enum elfbox_status status, const char *reason)
{
    naming->result->status = status;
    naming->result->reason = copy_text(naming->result, text_of(reason));
}

void naming_copy(struct naming *naming, struct elfbox_answer *answer,
                 const struct code_address *code, const struct resolution *resolution)
{
    size_t count = MAX_OF(resolution->frame_count, 1);
    struct elfbox_frame *frames =
        take_room(naming->result, count * sizeof *frames, alignof(struct elfbox_frame));

    answer->symbol = share(naming, code->module, resolution->symbol.name, true);
    answer->symbol_offset = answer->symbol ? code->vaddr - resolution->symbol.vaddr : 0;
    answer->frame = frames;
    frames[0] = (struct elfbox_frame){answer->symbol};

    for (size_t i = 0; i < resolution->frame_count; i++) {
        const struct frame *frame = &resolution->frames[i];

        frames[i] = (struct elfbox_frame){
            share(naming, code->module, frame->function, true),
            share(naming, code->module, frame->source, false),
            frame->line,
            frame->column,
            i + 1 < count ? &frames[i + 1] : NULL,
        };
    }
}

static __attribute__((noinline)) bool
look_up_slowly(struct naming *naming, struct elfbox_answer *answer, const struct code_address *code)
{
    struct resolution *resolution = &naming->call->context->resolution;
    struct error error;

    if (!code_symbolize(code, resolution, &error)) {
        naming_miss(naming, answer, status_of(&error), error.message);
    } else if (!resolution_is_known(resolution)) {
        error_set(
            &error, 0, "%s: %s 0x%" PRIx64 ": %s", answer->path,
            code->has_vaddr ? "vaddr" : "address", code->has_vaddr ? answer->vaddr : code->address,
            module_explain_miss(code->module, lookup_byte(code->vaddr, code->is_return_address)));
        naming_miss(naming, answer, ELFBOX_NO_SYMBOL, error.message);
    }
    return answer->status == ELFBOX_OK;
}

void naming_look_up(struct naming *naming, struct elfbox_answer *answer,
                    const struct code_address *code)
{
    struct resolution *resolution = &naming->call->context->resolution;

    if ((naming->shares_names && code_try_symbolize(code, &naming->hint, resolution) &&
         resolution_is_known(resolution)) ||
        look_up_slowly(naming, answer, code))
        naming_copy(naming, answer, code, resolution);
}

/* Batches */

struct found_code {
    struct code_address code;
    struct elfbox_answer *answer;
};

static void name_few(struct naming *naming, code_finder *find, size_t count)
{
    for (size_t i = 0; i < count && !call_is_cancelled(naming->call); i++) {
        struct elfbox_answer *answer = &naming->result->items[i];
        struct code_address code;

        if (find(naming, i, &code, answer))
            naming_look_up(naming, answer, &code);
    }
}

/* `order` has the indexes of its inputs. */
static void name_slice(struct naming *naming, code_finder *find, size_t first,
                       const uint32_t *order, size_t count, struct found_code *found)
{
    CLEANUP(code_batch_deinit) struct code_batch modules = {0};
    const uint64_t *numbers = (const uint64_t *)naming->call->input + first;
    struct elfbox_answer *answers = naming->result->items + first;
    size_t found_count = 0;

    for (size_t i = 0; i < count && !call_is_cancelled(naming->call); i++) {
        size_t ahead = order[MIN_OF(i + LOOK_AHEAD, count - 1)];
        struct found_code *next = &found[found_count];

        __builtin_prefetch(&numbers[ahead]);
        __builtin_prefetch(&answers[ahead], 1);
        __builtin_prefetch(&answers[ahead].frame, 1);

        next->answer = &answers[order[i]];
        if (find(naming, first + order[i], &next->code, next->answer)) {
            code_batch_add(&modules, next->code.module);
            found_count++;
        }
    }

    code_batch_prepare(&modules);
    for (size_t i = 0;
         i < modules.count && !(naming->call->flags & (ELFBOX_MANGLED | ELFBOX_SHORT_NAMES)); i++)
        module_prepare_demangled(modules.items[i].module);

    naming->shares_names = true;
    memset(naming->recent, 0, sizeof naming->recent);
    for (size_t i = 0; i < found_count && !call_is_cancelled(naming->call); i++)
        naming_look_up(naming, found[i].answer, &found[i].code);
    naming->shares_names = false;
}

static void name_many(struct naming *naming, code_finder *find, size_t count)
{
    AUTO_FREE uint32_t *order = must_realloc(NULL, MIN_OF(count, PART_LENGTH), sizeof *order);
    AUTO_FREE struct found_code *found =
        must_realloc(NULL, MIN_OF(count, SLICE_LENGTH), sizeof *found);
    const uint64_t *numbers = naming->call->input;

    /* Large blocks get huge pages. */
    add_room(naming->result, count * sizeof(struct elfbox_frame) * 3 / 2);

    for (size_t first = 0; first < count && !call_is_cancelled(naming->call);
         first += PART_LENGTH) {
        size_t length = MIN_OF(count - first, PART_LENGTH);

        order_roughly(numbers + first, length, sizeof *numbers, order);
        for (size_t done = 0; done < length; done += SLICE_LENGTH)
            name_slice(naming, find, first, order + done, MIN_OF(length - done, SLICE_LENGTH),
                       found);
    }
}

bool name_batch(struct api_call *call, code_finder *find, struct error *error)
{
    size_t count = call->number;

    if (!call->input && count)
        return call_refuse(call, "the numbers are a null pointer");
    if (count > PTRDIFF_MAX / sizeof(struct elfbox_answer))
        return call_refuse(call, "the count is larger than any array");

    CLEANUP(naming_deinit) struct naming naming;

    naming_init(&naming, call, count);
    naming.result->count = count;

    (count < WORTH_SORTING ? name_few : name_many)(&naming, find, count);
    return naming_finish(&naming, error);
}
