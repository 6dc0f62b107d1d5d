#include "compat/llvm_answer.h"

#include <stdlib.h>

#include "base/demangle.h"
#include "common/lookup_options.h"
#include "common/section_vaddr.h"
#include "compat/compat.h"
#include "compat/llvm_options.h"
#include "compat/llvm_studies.h"
#include "compat/source_context.h"

#define TAG_SHIFT 56
#define CLONE_MARK " [clone "

struct answerer {
    struct module *module; /* of the last request, which the answer borrows from */
    struct file_part part;
    struct buffer module_name; /* as that request gave it */
    bool by_build_id;
    unsigned epoch;

    struct studies studies;
    struct llvm_answer answer;
    struct resolution resolution;

    /* Inside answerer_try(), where nothing may be read from the module's files. */
    bool is_trying, gave_up;
    struct lookup_hint hint;
};

struct vaddr_list {
    uint64_t *items;
    size_t count, capacity;
};

struct answerer *answerer_create(void)
{
    return must_calloc(1, sizeof(struct answerer));
}

static void clear_answer(struct llvm_answer *answer)
{
    answer->frames.count = 0;
    answer->variable = (struct index_symbol){0};
    answer->declaration = (struct frame){0};
    local_list_deinit(&answer->locals);
    arena_deinit(&answer->texts);
}

void answerer_destroy(struct answerer *answerer)
{
    clear_answer(&answerer->answer);
    free(answerer->answer.frames.items);
    resolution_deinit(&answerer->resolution);
    studies_deinit(&answerer->studies);
    module_release(answerer->module);
    buffer_deinit(&answerer->module_name);
    free(answerer);
}

static struct text respell_clones(struct text name, struct text plain, struct arena *storage)
{
    if (plain.data == name.data || !text_ends_with(plain, "]"))
        return plain;

    struct text clones = text_skip(plain, text_find(plain, CLONE_MARK));
    CLEANUP(buffer_deinit) struct buffer spelled = {0};

    if (clones.size == 0)
        return plain;

    buffer_format(&spelled, "%.*s (", TEXT_ARGS(text_head(plain, plain.size - clones.size)));
    while (text_take_prefix(&clones, CLONE_MARK))
        buffer_add_text(&spelled, text_take_field(&clones, ']'));
    buffer_add_char(&spelled, ')');
    return arena_copy(storage, buffer_text(&spelled));
}

struct text llvm_demangle(struct text name, struct arena *storage)
{
    return respell_clones(name, demangle(name), storage);
}

static struct text shown_name(struct answerer *answerer, struct text name)
{
    if (!llvm_settings.demangle)
        return name;
    return respell_clones(name, module_demangle(answerer->module, name), &answerer->answer.texts);
}

static uint64_t without_tag(uint64_t address)
{
    uint64_t tag_bits = UINT64_MAX << TAG_SHIFT;

    /* In the kernel's half they are all ones. */
    return address >> (TAG_SHIFT - 1) & 1 ? address | tag_bits : address & ~tag_bits;
}

static uint64_t shown_vaddr(const struct answerer *answerer, uint64_t vaddr)
{
    const struct elf_layout *layout = module_layout(answerer->module);

    vaddr = vaddr_for_user(layout, vaddr).vaddr;
    return llvm_settings.untag && layout->machine == EM_AARCH64 ? without_tag(vaddr) : vaddr;
}

/* CODE */

static struct text source_context(struct answerer *answerer, uint64_t vaddr,
                                  const struct frame *frame)
{
    struct study *study = studies_dwarf(&answerer->studies, answerer->module, answerer->part);
    struct text embedded = study_embedded_source(study, vaddr, frame->source);
    CLEANUP(buffer_deinit) struct buffer lines = {0};

    if (embedded.data)
        add_source_context(&lines, embedded, frame->line, llvm_settings.context_lines);
    else
        add_source_context_of_file(&lines, frame->source, frame->line, llvm_settings.context_lines);
    return arena_copy(&answerer->answer.texts, buffer_text(&lines));
}

/* So a name may be "f.cold" or "f.isra.0". */
static void name_by_symbol(struct answerer *answerer, struct llvm_frame *shown)
{
    const struct index_symbol *symbol = &answerer->resolution.symbol;

    if (!symbol->name.data || llvm_settings.functions != FUNCTIONS_LINKAGE ||
        !llvm_settings.use_symbol_table)
        return;

    shown->frame.function = symbol->name;
    shown->detail.has_start_vaddr = true;
    shown->detail.start_vaddr = symbol->vaddr;

    if (shown->frame.source.data || symbol->type == SYMBOL_PLT)
        return;

    if (answerer->is_trying)
        answerer->gave_up = true;
    else
        shown->frame.source = studies_symbol_file(&answerer->studies, answerer->module, symbol);
}

/* Adds one frame of the resolution. Frame 0 is always there, even if all of it is unknown. */
static void add_frame(struct answerer *answerer, uint64_t vaddr, size_t number, bool is_outermost)
{
    const struct resolution *resolution = &answerer->resolution;
    struct llvm_frame *shown = ARRAY_PUSH(&answerer->answer.frames);
    struct frame *frame = &shown->frame;

    *shown = (struct llvm_frame){0};
    if (resolution->frame_count)
        *frame = resolution->frames[number];
    frame->function = name_in_dwarf(frame);
    if (resolution->frame_count && resolution->has_details)
        shown->detail = resolution->details[number];

    if (llvm_settings.skip_line_zero) {
        shown->is_approximate = frame->discriminator & APPROXIMATE_LINE;
        frame->discriminator &= ~APPROXIMATE_LINE;
    }
    if (llvm_settings.context_lines && frame->source.data)
        shown->context = source_context(answerer, vaddr, frame);
    if (is_outermost)
        name_by_symbol(answerer, shown);

    frame->function = llvm_settings.functions == FUNCTIONS_NONE
                          ? (struct text){0}
                          : shown_name(answerer, frame->function);
    if (shown->detail.has_start_vaddr)
        shown->detail.start_vaddr = shown_vaddr(answerer, shown->detail.start_vaddr);

    if (llvm_settings.paths == PATHS_BASENAMES) {
        frame->source = source_basename(frame->source);
        shown->detail.start_source = source_basename(shown->detail.start_source);
    }
}

static bool find_frames(struct answerer *answerer, uint64_t vaddr, struct error *error)
{
    if (!module_symbolize(answerer->module, vaddr, &answerer->resolution, error))
        return false;
    if (llvm_settings.disable_gsym || module_has_lines(answerer->module))
        return true;

    return gsym_find_frames(studies_gsym(&answerer->studies, answerer->module), vaddr,
                            &answerer->answer.texts, &answerer->resolution) ||
           FAIL(error, "its GSYM file is damaged");
}

static void add_frames(struct answerer *answerer, uint64_t vaddr)
{
    size_t count = MAX_OF(answerer->resolution.frame_count, 1);

    /* Without inlines, the GNU style names the innermost function, and the others the symbol. */
    if (!llvm_settings.inlines)
        add_frame(answerer, vaddr, 0, count == 1 || llvm_settings.style != STYLE_GNU);

    for (size_t i = 0; llvm_settings.inlines && i < count; i++)
        add_frame(answerer, vaddr, i, i + 1 == count);
}

static bool answer_code(struct answerer *answerer, uint64_t vaddr, struct error *error)
{
    if (!find_frames(answerer, vaddr, error))
        return false;

    add_frames(answerer, vaddr);
    return true;
}

/* Each gets one frame, if its source file is known. */
static bool answer_symbols(struct answerer *answerer, const struct vaddr_list *places,
                           struct error *error)
{
    struct llvm_answer *answer = &answerer->answer;

    for (size_t i = 0; i < places->count; i++) {
        if (!find_frames(answerer, places->items[i], error))
            return false;

        add_frame(answerer, places->items[i], 0, true);
        if (!answer->frames.items[answer->frames.count - 1].frame.source.data)
            answer->frames.count--;
    }
    return true;
}

/* DATA */

/* HWASan puts each global's tag into the value of its symbol. */
static bool find_tagged_variable(struct answerer *answerer, uint64_t vaddr, struct error *error)
{
    const struct index_symbol *found = &answerer->resolution.symbol;
    size_t count = module_symbol_count(answerer->module);
    struct index_symbol last = {0};

    if (count && !module_symbol(answerer->module, count - 1, &last, error))
        return false;

    for (uint64_t tag = last.vaddr >> TAG_SHIFT; tag > 0; tag--) {
        if (!module_symbolize(answerer->module, vaddr ^ tag << TAG_SHIFT, &answerer->resolution,
                              error))
            return false;

        if (found->name.data && found->size) {
            answerer->answer.variable = *found;
            answerer->answer.variable.vaddr = without_tag(found->vaddr);
            break;
        }
    }
    return true;
}

/* A string literal may be declared, and have no symbol. */
static void add_declaration(struct answerer *answerer, uint64_t vaddr)
{
    struct frame *declaration = &answerer->answer.declaration;
    const struct index_symbol *variable = &answerer->answer.variable;
    CLEANUP(buffer_deinit) struct buffer source = {0};

    if (variables_find(studies_dwarf(&answerer->studies, answerer->module, answerer->part),
                       variable->name.data ? variable->vaddr : vaddr, &source,
                       &declaration->line)) {
        declaration->source = arena_copy(&answerer->answer.texts, buffer_text(&source));
        return;
    }

    *declaration = (struct frame){0};
    if (variable->name.data)
        declaration->source = studies_symbol_file(&answerer->studies, answerer->module, variable);
}

static bool answer_data(struct answerer *answerer, uint64_t vaddr, struct error *error)
{
    struct index_symbol *variable = &answerer->answer.variable;

    if (!module_symbolize(answerer->module, vaddr, &answerer->resolution, error))
        return false;
    if (answerer->resolution.symbol.name.data)
        *variable = answerer->resolution.symbol;

    if (llvm_settings.untag && !variable->size && !find_tagged_variable(answerer, vaddr, error))
        return false;
    if (llvm_settings.style != STYLE_JSON)
        add_declaration(answerer, vaddr);

    variable->name = shown_name(answerer, variable->name);
    variable->vaddr = shown_vaddr(answerer, variable->vaddr);
    return true;
}

/* From a request to a vaddr */

static bool find_places(struct module *module, const struct llvm_request *request,
                        struct vaddr_list *places, struct error *error)
{
    CLEANUP(symbol_matches_deinit) struct symbol_matches matches = {0};
    uint64_t vaddr;

    /* Clients send a "," after every address, and a failed search demangles every symbol. */
    if (text_is(request->symbol, ","))
        return true;
    if (!module_find_symbols(module, request->symbol, &matches, error))
        return false;

    /* Versions of one name are one place. */
    for (size_t i = 0; i < matches.count; i++) {
        if (i == 0 || matches.items[i].vaddr != matches.items[i - 1].vaddr)
            *ARRAY_PUSH(places) = matches.items[i].vaddr + request->offset;
    }

    /* A demangled name may be several words. */
    if (!matches.count && find_named_place(module, request->place, &vaddr))
        *ARRAY_PUSH(places) = vaddr;
    return true;
}

static const struct elf_section *first_data_section(const struct elf_layout *layout,
                                                    uint64_t number)
{
    for (size_t i = 0; layout->type == ET_REL && i < layout->section_count; i++) {
        const struct elf_section *section = &layout->sections[i];

        if (section->flags & SHF_WRITE && number < section->size)
            return section;
    }
    for (size_t i = 0; layout->type == ET_REL && i < layout->section_count; i++) {
        const struct elf_section *section = &layout->sections[i];

        if (text_starts_with(text_of(section->name), ".rodata") && number < section->size)
            return section;
    }
    return NULL;
}

static bool locate_address(const struct elf_layout *layout, const struct llvm_request *request,
                           uint64_t *vaddr)
{
    uint64_t number = request->address - llvm_settings.adjustment;

    if (llvm_settings.untag && layout->machine == EM_AARCH64)
        number = without_tag(number);

    if (request->command != LLVM_DATA && locate_number(layout, NULL, number, vaddr))
        return true;
    return locate_number(layout, first_data_section(layout, number), number, vaddr);
}

static bool answer_at(struct answerer *answerer, enum llvm_command command, uint64_t vaddr,
                      struct error *error)
{
    if (command == LLVM_CODE)
        return answer_code(answerer, vaddr, error);
    if (command == LLVM_DATA)
        return answer_data(answerer, vaddr, error);

    locals_find(studies_dwarf(&answerer->studies, answerer->module, answerer->part), vaddr,
                &answerer->answer.locals);
    return true;
}

bool answerer_open(struct answerer *answerer, const struct llvm_request *request,
                   struct error *error)
{
    /* Most requests name the module of the one before. */
    if (answerer->module && answerer->epoch == command_context.epoch &&
        answerer->by_build_id == request->by_build_id &&
        text_equal(buffer_text(&answerer->module_name), request->module))
        return true;

    answerer->epoch = command_context.epoch;
    answerer->by_build_id = request->by_build_id;
    answerer->module_name.size = 0;
    buffer_add_text(&answerer->module_name, request->module);

    module_release(answerer->module);
    answerer->module = llvm_open_module(request, &answerer->part, error);
    return answerer->module != NULL;
}

static bool look_up(struct answerer *answerer, const struct llvm_request *request,
                    struct error *error)
{
    uint64_t vaddr;

    if (!answerer_open(answerer, request, error))
        return false;

    if (request->has_address)
        return !locate_address(module_layout(answerer->module), request, &vaddr) ||
               answer_at(answerer, request->command, vaddr, error);

    struct vaddr_list places = {0};
    bool answered = find_places(answerer->module, request, &places, error);

    if (answered && places.count)
        answered = request->command == LLVM_CODE
                       ? answer_symbols(answerer, &places, error)
                       : answer_at(answerer, request->command, places.items[0], error);
    free(places.items);
    return answered;
}

bool answerer_run(struct answerer *answerer, const struct llvm_request *request,
                  const struct llvm_answer **answer, struct error *error)
{
    *answer = &answerer->answer;
    clear_answer(&answerer->answer);
    studies_make_room(&answerer->studies);

    bool answered = look_up(answerer, request, error);

    if (!answered)
        clear_answer(&answerer->answer);
    return answered;
}

bool answerer_suits_threads(const struct answerer *answerer)
{
    return !llvm_settings.context_lines && module_has_lines(answerer->module);
}

void answerer_prepare(struct answerer *answerer, size_t count)
{
    struct error ignored; /* answerer_run() meets it again */

    if (module_prepare(answerer->module, count, &ignored) && llvm_settings.demangle)
        module_prepare_demangled(answerer->module);
}

const struct llvm_answer *answerer_try(struct answerer *helper, const struct answerer *owner,
                                       const struct llvm_request *request)
{
    uint64_t vaddr;

    if (!locate_address(module_layout(owner->module), request, &vaddr) ||
        !module_try_symbolize(owner->module, &helper->hint, vaddr, &helper->resolution))
        return NULL;

    clear_answer(&helper->answer);
    helper->is_trying = true;
    helper->gave_up = false;

    helper->module = owner->module;
    add_frames(helper, vaddr);
    helper->module = NULL;

    return helper->gave_up ? NULL : &helper->answer;
}
