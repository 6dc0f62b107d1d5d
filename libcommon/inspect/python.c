#include "inspect/python.h"

#include <stdlib.h>

#include "base/path.h"
#include "base/report.h"
#include "base/sort.h"
#include "inspect/peek.h"

/* Far above real use. They bound the work that damaged memory can cause. */
#define MOST_LINKS 1000000
#define LARGEST_LINE_TABLE ((uint64_t)16 << 20)
#define MOST_BYTES_READ ((size_t)256 << 20)
#define LARGEST_C_FRAME ((uint64_t)1 << 20)

#define FIRST_C_OWNER 3 /* FRAME_OWNED_BY_CSTACK, and from 3.14 FRAME_OWNED_BY_INTERPRETER too */
#define STACK_REFERENCE_TAGS UINT64_C(3)
#define TYPE_NAME_AFTER_TYPE 16
#define THREAD_SIZE_3_10 280

/* As it stood. It has no padding, since it is a key. */
struct python_frame {
    uint64_t code, instruction, tlbc_index;
};

/* The frames that one call of the interpreter's loop runs. */
struct python_run {
    uint64_t record; /* an address in that call's C frame */
    size_t first, count;
};

void script_deinit(struct script *script)
{
    free(script->items);
    *script = (struct script){0};
}

void python_deinit(struct python *python)
{
    number_map_deinit(&python->objects_seen);
    free(python->runs.items);
    free(python->frames.items);
    free(python->named.items);
    text_map_deinit(&python->named_by_frame);
    arena_deinit(&python->strings);
    *python = (struct python){0};
}

static uint64_t pointer_at(const struct python *python, uint64_t object, uint32_t offset)
{
    return object ? peek_number(python->space, object + offset, sizeof(uint64_t)) : 0;
}

/* Following the chains */

struct reading {
    struct python *python;
    struct number_map seen;
    size_t run_start; /* the first frame that is in no run yet */
};

/* False at a chain's end, or where it leads in a circle. */
static bool is_new(struct reading *reading, uint64_t address)
{
    if (!address || number_map_get(&reading->seen, address) || reading->seen.count >= MOST_LINKS)
        return false;

    number_map_put(&reading->seen, address, true);
    return true;
}

static void add_frame(struct python *python, uint64_t frame)
{
    const struct python_layout *layout = &python->layout;
    bool has_copies = layout->is_free_threaded && layout->tlbc_index;

    *ARRAY_PUSH(&python->frames) = (struct python_frame){
        pointer_at(python, frame, layout->executable) & ~STACK_REFERENCE_TAGS,
        peek_number(python->space, frame + layout->instruction, layout->minor == 10 ? 4 : 8),
        has_copies ? peek_number(python->space, frame + layout->tlbc_index, 4) : 0,
    };
}

static void end_run(struct reading *reading, uint64_t record)
{
    struct python *python = reading->python;

    *ARRAY_PUSH(&python->runs) =
        (struct python_run){record, reading->run_start, python->frames.count - reading->run_start};
    reading->run_start = python->frames.count;
}

/*
 * Each call has one frame and one CFrame, in two chains. The newest CFrame is linked a moment
 * before its frame is, so they are paired from the outer end.
 */
static void read_thread_3_10(struct reading *reading, uint64_t thread)
{
    struct python *python = reading->python;
    const struct python_layout *layout = &python->layout;
    size_t first_run = python->runs.count;

    for (uint64_t frame = pointer_at(python, thread, layout->current_frame); is_new(reading, frame);
         frame = pointer_at(python, frame, layout->previous))
        add_frame(python, frame);

    /* The last CFrame is a part of the thread's state, and stands for no call. */
    for (uint64_t record = pointer_at(python, thread, layout->cframe);
         record - thread >= THREAD_SIZE_3_10 && is_new(reading, record);
         record = pointer_at(python, record, 8))
        *ARRAY_PUSH(&python->runs) = (struct python_run){record};

    for (size_t run = python->runs.count, frame = python->frames.count;
         run > first_run && frame > reading->run_start; run--) {
        python->runs.items[run - 1].first = --frame;
        python->runs.items[run - 1].count = 1;
    }
}

/* Each _PyCFrame leads to its newest frame, and its oldest is marked as the entry. */
static void read_thread_3_11(struct reading *reading, uint64_t thread)
{
    struct python *python = reading->python;
    const struct python_layout *layout = &python->layout;

    for (uint64_t record = pointer_at(python, thread, layout->cframe); is_new(reading, record);
         record = pointer_at(python, record, 16)) {
        for (uint64_t frame = pointer_at(python, record, layout->current_frame);
             is_new(reading, frame); frame = pointer_at(python, frame, layout->previous)) {
            add_frame(python, frame);
            if (peek_number(python->space, frame + layout->owner, 1))
                break;
        }
        end_run(reading, record);
    }
}

/* One chain, in which a shim frame that lies on the C stack ends each run. */
static void read_thread_3_12(struct reading *reading, uint64_t thread)
{
    struct python *python = reading->python;
    const struct python_layout *layout = &python->layout;
    uint64_t holder = layout->cframe ? pointer_at(python, thread, layout->cframe) : thread;

    for (uint64_t frame = pointer_at(python, holder, layout->current_frame); is_new(reading, frame);
         frame = pointer_at(python, frame, layout->previous)) {
        if (peek_number(python->space, frame + layout->owner, 1) >= FIRST_C_OWNER)
            end_run(reading, frame);
        else
            add_frame(python, frame);
    }
}

void python_read_threads(struct python *python)
{
    const struct python_layout *layout = &python->layout;
    struct reading reading = {python};

    python->runs.count = python->frames.count = 0;
    for (uint64_t interpreter = pointer_at(python, python->runtime, layout->interpreters_head);
         is_new(&reading, interpreter);
         interpreter = pointer_at(python, interpreter, layout->interpreter_next)) {
        for (uint64_t thread = pointer_at(python, interpreter, layout->threads_head);
             is_new(&reading, thread); thread = pointer_at(python, thread, layout->thread_next)) {
            reading.run_start = python->frames.count;
            if (layout->minor == 10)
                read_thread_3_10(&reading, thread);
            else if (layout->minor == 11)
                read_thread_3_11(&reading, thread);
            else
                read_thread_3_12(&reading, thread);
        }
    }

    sort_by_key(python->runs.items, python->runs.count, sizeof *python->runs.items);
    number_map_deinit(&reading.seen);
}

/* Finding the interpreter */

/* The section spares every other object a search of its symbols. It is there from 3.10 on. */
static bool is_interpreter(const struct code_address *code)
{
    return (layout_find_section(module_layout(code->module), ".PyRuntime") ||
            strstr(path_name(code->object->path), "python")) &&
           peek_symbol(code, "Py_GetVersion");
}

static void try_object(struct python *python, struct space *space, const struct code_address *code)
{
    struct error error;

    if (!code->module || number_map_get(&python->objects_seen, (uintptr_t)code->object))
        return;

    number_map_put(&python->objects_seen, (uintptr_t)code->object, true);
    if (!is_interpreter(code))
        return;

    uint64_t runtime = peek_symbol(code, "_PyRuntime");

    python->space = space;
    python->interpreter = code->object;
    if (python_layout_read(&python->layout, space, code, runtime, &error))
        python->runtime = runtime;
    else
        report_warning("%s: Python's frames are not shown: %s", code->object->path, error.message);
}

void python_find(struct python *python, struct space *space, const struct stack *stack)
{
    const struct stack_frame *frames = stack->frames.items;

    for (size_t i = 0; !python->interpreter && i < stack->frames.count; i++) {
        if (i && frames[i].code.object == frames[i - 1].code.object)
            continue;

        try_object(python, space, &frames[i].code);
        if (python_is_readable(python))
            python_read_threads(python);
    }
}

void python_find_by_name(struct python *python, struct space *space)
{
    struct code_address code;
    struct error ignored;
    uint64_t address = 0;

    for (const struct mapping *mapping;
         !python->interpreter && (mapping = mapping_table_from(space_mappings(space), address));) {
        const char *slash =
            mapping->name.size ? memrchr(mapping->name.data, '/', mapping->name.size) : NULL;
        struct text name =
            text_skip(mapping->name, slash ? (size_t)(slash - mapping->name.data) : 0);

        address = mapping->limit;
        if (mapping->flags & MAPPING_EXECUTE &&
            (text_starts_with(name, "/python") || text_starts_with(name, "/libpython")) &&
            space_open_program(space, &ignored) &&
            space_resolve(space, mapping->start, false, &code, &ignored))
            try_object(python, space, &code);
    }
}

/* Naming frames */

static const char *read_name(struct python *python, uint64_t code, uint32_t offset)
{
    CLEANUP(buffer_deinit) struct buffer text = {0};

    if (!python_read_text(&python->layout, python->space, pointer_at(python, code, offset), &text))
        return "??";

    python->bytes_read += text.size;
    return arena_copy(&python->strings, buffer_text(&text)).data;
}

/* Without the GIL, each thread may run a copy of the bytecode. */
static int64_t instruction_number(const struct python *python, const struct python_frame *frame)
{
    const struct python_layout *layout = &python->layout;
    uint64_t start = frame->code + layout->bytecode;

    if (layout->minor == 10)
        return (int32_t)frame->instruction;
    if (frame->tlbc_index)
        start = peek_word(python->space, pointer_at(python, frame->code, layout->tlbc),
                          1 + (int64_t)frame->tlbc_index);
    return (int64_t)(frame->instruction - start) / 2;
}

static uint32_t read_line(struct python *python, const struct python_frame *frame)
{
    const struct python_layout *layout = &python->layout;
    uint64_t table = pointer_at(python, frame->code, layout->linetable);
    uint64_t size = pointer_at(python, table, layout->bytes_size);
    AUTO_FREE uint8_t *bytes = size <= LARGEST_LINE_TABLE ? must_alloc(size + 1) : NULL;

    python->bytes_read += bytes ? size : 0;
    if (!bytes || !space_read(python->space, table + layout->bytes_data, bytes, size))
        return 0;

    return python_find_line(
        layout, (struct span){bytes, size},
        (uint32_t)peek_number(python->space, frame->code + layout->firstlineno, 4),
        instruction_number(python, frame));
}

/* A frame that the interpreter made for its own ends gets no function, and is not shown. */
static struct script_frame name_frame(struct python *python, const struct python_frame *frame)
{
    const struct python_layout *layout = &python->layout;
    uint64_t type = pointer_at(python, frame->code, layout->ob_type);
    AUTO_FREE char *type_name = peek_string(
        python->space, pointer_at(python, type, layout->ob_type + TYPE_NAME_AFTER_TYPE), 16);
    bool is_code = text_is(text_of(type_name), "code");

    if (!frame->code || text_is(text_of(type_name), "NoneType"))
        return (struct script_frame){0};
    if (!is_code || python->bytes_read > MOST_BYTES_READ)
        return (struct script_frame){0, "??", "??", "??"};

    struct script_frame named = {
        .function = read_name(python, frame->code, layout->name),
        .qualified_name = read_name(python, frame->code, layout->qualname),
        .source = read_name(python, frame->code, layout->filename),
        .line = read_line(python, frame),
    };

    return !named.line && strcmp(named.source, "__init__") == 0 ? (struct script_frame){0} : named;
}

static void add_run(struct python *python, const struct python_run *run, size_t depth,
                    struct script *script)
{
    for (size_t i = run->first; i < run->first + run->count; i++) {
        const struct python_frame *frame = &python->frames.items[i];
        uint64_t *known =
            text_map_insert(&python->named_by_frame, (struct text){(char *)frame, sizeof *frame});

        if (!*known) {
            *ARRAY_PUSH(&python->named) = name_frame(python, frame);
            *known = python->named.count;
        }

        struct script_frame named = python->named.items[*known - 1];

        named.depth = depth;
        if (named.function && python->frames_given++ < LIMIT_FRAMES)
            *ARRAY_PUSH(script) = named;
    }
}

static void add_runs(struct python *python, uint64_t start, uint64_t end, size_t depth,
                     struct script *script)
{
    const struct python_run *runs = python->runs.items;

    for (size_t i = count_keys_up_to(runs, python->runs.count, sizeof *runs, start - 1);
         i < python->runs.count && runs[i].record < end && python->frames_given < LIMIT_FRAMES; i++)
        add_run(python, &runs[i], depth, script);
}

void python_frames_of(struct python *python, const struct stack *stack, struct script *script)
{
    const struct stack_frame *frames = stack->frames.items;
    size_t count = stack->frames.count;

    if (!python->runs.count || !count)
        return;

    for (size_t depth = 0; depth + 1 < count; depth++) {
        uint64_t start = frames[depth].sp;
        uint64_t end = frames[depth + 1].sp;

        if (start && end - start < LARGEST_C_FRAME && frames[depth + 1].method != METHOD_SIGNAL &&
            (frames[depth].code.object == python->interpreter || frames[depth + 1].has_gap))
            add_runs(python, start, end, depth, script);
    }

    /* The rest of the thread's stack still says what Python was doing. */
    uint64_t last = frames[count - 1].sp;

    if (stack->error && space_is_thread_stack(python->space, last) &&
        space_mapping_at(python->space, last))
        add_runs(python, last, space_mapping_at(python->space, last)->limit, count, script);
}
