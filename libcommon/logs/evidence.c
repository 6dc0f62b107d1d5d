#include "logs/evidence.h"

#include "arch/call_site.h"
#include "logs/forms.h"
#include "logs/words.h"

#define LARGEST_PAGE 65536
#define NAME_WEIGHT 9
#define LONGEST_ECHO 200

_Static_assert(MISFIT_COUNT <= LOG_MOST_REASONS, "an object has room for each reason");

static bool is_x86(const struct log_object *object)
{
    return object->layout->machine == EM_X86_64 || object->layout->machine == EM_386;
}

static bool is_code(const struct log_object *object, uint64_t vaddr)
{
    const struct elf_segment *segment = layout_segment_at(object->layout, vaddr);

    return segment && segment->flags & PF_X;
}

/* Calls */

static enum call_kind call_ending_at(const struct log_object *object, uint64_t vaddr)
{
    const struct elf_file *file = log_object_code(object);
    uint16_t machine = object->layout->machine;

    if (machine == EM_ARM)
        vaddr &= ~UINT64_C(1);
    if (!file || !elf_bytes_from(file, vaddr - 1).size)
        return CALL_UNKNOWN;
    if ((machine == EM_AARCH64 || machine == EM_PPC64) && vaddr % 4)
        return CALL_NONE;

    size_t size = MIN_OF(LONGEST_CALL, vaddr - object->code_start);
    struct span code = elf_bytes_from(file, vaddr - size);

    if (code.size < size)
        return CALL_UNKNOWN;

    struct call call =
        call_before(machine, file->big_endian, (struct span){code.data, size}, vaddr);

    /* Such a byte is part of some other instruction. */
    return call.kind == CALL_DIRECT && !is_code(object, call.target) ? CALL_NONE : call.kind;
}

/* The first kind that is not CALL_NONE, of calls that end from `first` to `last`. */
static enum call_kind call_ending_in(const struct log_object *object, uint64_t first, uint64_t last)
{
    enum call_kind kind = CALL_NONE;

    for (uint64_t i = 0; kind == CALL_NONE && i <= last - first; i++)
        kind = is_code(object, first + i - 1) ? call_ending_at(object, first + i) : CALL_NONE;
    return kind;
}

static bool is_trampoline(const struct log_object *object, uint64_t vaddr)
{
    const struct elf_file *file = log_object_code(object);

    return file && code_is_sigreturn(object->layout->machine, elf_bytes_from(file, vaddr));
}

/* Coroutines and Go start a stack with a return address that no call has pushed. */
static enum log_misfit check_planted(struct log_object *object, uint64_t vaddr)
{
    struct resolution resolution;
    struct error ignored;

    if (!module_symbolize(object->module, vaddr, &resolution, &ignored) ||
        !resolution.symbol.name.data)
        return MISFIT_NO_CALL;

    struct text name = resolution.symbol.name;

    if (text_starts_with(name, "runtime.goexit") || log_contains(name, "make_fcontext") ||
        log_contains(name, "start_context") || log_contains(name, "startcontext") ||
        is_trampoline_name(name))
        return FITS;
    return resolution.symbol.vaddr == vaddr ? MISFIT_PLANTED : MISFIT_NO_CALL;
}

/* Settles the step. Tools take off one byte, or on other machines than x86 up to an instruction. */
static enum log_misfit check_call(struct log_object *object, const struct log_frame *frame,
                                  struct log_finding *finding)
{
    uint64_t vaddr = finding->vaddr;
    bool may_be_found = frame->is_return != RETURN_LESSENED;
    bool may_be_lessened = frame->is_return != RETURN_AS_FOUND;
    enum call_kind kind = may_be_found ? call_ending_in(object, vaddr, vaddr) : CALL_NONE;

    finding->step = may_be_found ? -1 : 0;
    if (kind == CALL_NONE && may_be_lessened) {
        kind = call_ending_in(object, vaddr + 1, vaddr + (is_x86(object) ? 1 : 4));
        if (kind != CALL_NONE)
            finding->step = 0;
    }

    /* No call came before a trampoline, but one may end the function before it. */
    for (int step = !may_be_found; step <= may_be_lessened; step++) {
        if (is_trampoline(object, vaddr + (uint64_t)step)) {
            finding->is_trampoline = true;
            finding->step = (int8_t)step;
            return FITS;
        }
    }

    finding->follows_call = kind == CALL_DIRECT || kind == CALL_INDIRECT;
    if (finding->follows_call)
        finding->weight += is_x86(object) ? 5 : 3;
    if (kind != CALL_NONE || frame->is_unchecked)
        return FITS;

    finding->step = 0;
    if (frame->may_be_exact)
        return FITS;

    /* A call chain from the last branch record holds the calls themselves. */
    if (frame->style == STYLE_PERF && frame->has_symbol_offset && is_x86(object) &&
        call_ending_at(object, vaddr + 5) == CALL_DIRECT)
        return FITS;
    return check_planted(object, vaddr);
}

/* Names */

static bool symbol_fits(const struct index_symbol *symbol, const struct log_frame *frame,
                        uint64_t vaddr)
{
    uint64_t offset = vaddr - symbol->vaddr;

    if (frame->has_symbol_offset && offset != frame->symbol_offset)
        return false;
    return vaddr >= symbol->vaddr && (offset <= symbol->size || symbol->size == 0);
}

/* With no offset the name may be one from the debug information, or a sanitizer's stand-in. */
static bool is_named_so(const struct resolution *resolution, const struct log_frame *frame,
                        uint64_t vaddr)
{
    struct text name = resolution->symbol.name;

    if (frame->has_symbol_offset)
        return symbol_fits(&resolution->symbol, frame, vaddr) &&
               log_name_matches(frame->symbol, name);

    for (size_t i = 0; i < resolution->frame_count; i++) {
        if (log_name_matches(frame->symbol, resolution->frames[i].function))
            return true;
    }
    return log_name_matches(frame->symbol, name) ||
           (log_take_through(&name, "__interceptor_") && text_equal(name, frame->symbol));
}

static enum log_misfit explain_absence(const struct log_object *object, struct text name)
{
    return module_has_lines(object->module) && log_name_is_plain(name) ? MISFIT_NO_NAME
                                                                       : MISFIT_STRIPPED;
}

static enum log_misfit check_name(struct log_object *object, const struct log_frame *frame,
                                  struct log_finding *finding)
{
    struct resolution resolution;
    struct error ignored;

    /* perf's own names for PLT stubs are often wrong. */
    if (!module_symbolize(object->module, finding->vaddr + (uint64_t)finding->step, &resolution,
                          &ignored) ||
        (resolution.symbol.name.data && resolution.symbol.type == SYMBOL_PLT) ||
        text_ends_with(frame->symbol, "@plt"))
        return FITS;

    bool fits = is_named_so(&resolution, frame, finding->vaddr);
    const struct log_symbols *symbols = fits ? NULL : log_names_find(&object->names, frame->symbol);

    for (size_t i = 0; !fits && i < symbols->count; i++)
        fits = symbol_fits(&symbols->items[i], frame, finding->vaddr);

    if (fits)
        finding->weight += NAME_WEIGHT;
    else if (symbols->count)
        return MISFIT_SYMBOL;
    else if (explain_absence(object, frame->symbol) == MISFIT_NO_NAME)
        return MISFIT_NO_NAME;
    return FITS;
}

/* Go gives the line, which also tells a return address from an exact one. */
static enum log_misfit check_line(struct log_object *object, const struct log_frame *frame,
                                  struct log_finding *finding)
{
    struct resolution resolution;
    struct error ignored;

    for (int step = -1; step <= 0; step++) {
        if (!module_symbolize(object->module, finding->vaddr + (uint64_t)step, &resolution,
                              &ignored) ||
            resolution.frame_count == 0)
            continue;

        finding->step = (int8_t)step;
        if (resolution.frames[resolution.frame_count - 1].line == frame->line)
            return FITS;
    }
    return module_has_lines(object->module) ? MISFIT_LINE : FITS;
}

/* One place */

/* An object is loaded by whole pages, and one that is not position-independent stays put. */
static bool fits_address(const struct log_object *object, const struct log_frame *frame,
                         uint64_t vaddr)
{
    /* A build ID and a call say more than an address that may have been masked. */
    if (!frame->address || (frame->build_id.size && frame->is_return != RETURN_NEVER &&
                            frame->meanings == MEANS_VADDR))
        return true;
    if (object->layout->type == ET_EXEC)
        return frame->address == vaddr;
    return (frame->address - vaddr) % LOG_PAGE == 0;
}

static struct log_finding try_place(struct log_object *object, const struct log_frame *frame,
                                    uint64_t vaddr, bool name_is_checked)
{
    struct log_finding finding = {vaddr};
    uint64_t inside = vaddr - (frame->is_return == RETURN_AS_FOUND && !is_code(object, vaddr));

    if (frame->may_be_data ? !layout_segment_at(object->layout, inside) : !is_code(object, inside))
        finding.misfit = MISFIT_NO_CODE;
    else if (!fits_address(object, frame, vaddr))
        finding.misfit = MISFIT_PAGE;
    else if (frame->line)
        finding.misfit = check_line(object, frame, &finding);
    else if (frame->is_return != RETURN_NEVER)
        finding.misfit = check_call(object, frame, &finding);

    if (name_is_checked) {
        finding.weight += NAME_WEIGHT;
    } else if (frame->symbol.size && !frame->is_answered && finding.misfit < MISFIT_NO_CODE) {
        enum log_misfit misfit = check_name(object, frame, &finding);

        finding.misfit = MAX_OF(finding.misfit, misfit);
    }
    return finding;
}

struct log_finding log_try_vaddr(struct log_object *object, const struct log_frame *frame,
                                 uint64_t vaddr)
{
    return try_place(object, frame, vaddr, false);
}

/* Readings */

/* Keeps a reading that fits, or else the one that came nearest. */
static void weigh(struct log_finding *best, struct log_finding other)
{
    if (best->misfit == FITS && other.misfit == FITS && best->vaddr != other.vaddr)
        best->misfit = MISFIT_AMBIGUOUS;
    else if (best->misfit == FITS || best->misfit == MISFIT_AMBIGUOUS)
        return;
    else if (other.misfit == FITS || best->misfit == MISFIT_COUNT || best->misfit == MISFIT_NO_CODE)
        *best = other;
}

static struct log_finding read_symbol(struct log_object *object, const struct log_frame *frame)
{
    const struct log_symbols *symbols = log_names_find(&object->names, frame->symbol);
    struct log_finding best = {.misfit = MISFIT_COUNT};

    for (size_t i = 0; i < symbols->count; i++) {
        uint64_t vaddr = symbols->items[i].vaddr + frame->symbol_offset;

        if (symbol_fits(&symbols->items[i], frame, vaddr) && fits_address(object, frame, vaddr))
            weigh(&best, try_place(object, frame, vaddr, true));
    }

    if (best.misfit == MISFIT_COUNT)
        best.misfit = symbols->count ? MISFIT_SYMBOL : explain_absence(object, frame->symbol);
    return best;
}

/* The size of a mapping tells the segment, and often the build. */
static bool find_mapped_code(const struct elf_layout *layout, uint64_t size, uint64_t *start)
{
    for (uint64_t page = LOG_PAGE; page <= LARGEST_PAGE; page *= 4) {
        for (size_t i = 0; i < layout->segment_count; i++) {
            const struct elf_segment *segment = &layout->segments[i];
            uint64_t limit = (segment->vaddr + segment->memory_size + page - 1) & -page;

            *start = segment->vaddr & -page;
            if (segment->type == PT_LOAD && segment->flags & PF_X && limit - *start == size)
                return true;
        }
    }
    return false;
}

static bool spans(const struct log_object *object, uint64_t size)
{
    return size >= object->code_limit - object->first_page &&
           size <= object->limit - object->first_page + LARGEST_PAGE;
}

static enum log_misfit from_file_offset(const struct log_object *object,
                                        const struct log_frame *frame, uint64_t *vaddr)
{
    const struct elf_layout *layout =
        object->stripped ? module_layout(object->stripped) : object->layout;
    uint64_t back = frame->is_return == RETURN_AS_FOUND || frame->is_return == RETURN_EITHER;
    struct error ignored;

    if (layout->offsets_rewritten)
        return MISFIT_NO_OFFSETS;
    if (!layout_offset_to_vaddr(layout, frame->number - back, vaddr, &ignored))
        return MISFIT_NO_CODE;

    *vaddr += back;
    return FITS;
}

static enum log_misfit translate(const struct log_object *object, const struct log_frame *frame,
                                 enum log_meaning meaning, uint64_t *vaddr)
{
    const struct elf_section *text;
    uint64_t size = frame->mapping_size;
    uint64_t start = 0;

    switch (meaning) {
    case MEANS_ADDRESS:
        *vaddr = frame->address ? frame->address : frame->number;
        return object->layout->type == ET_EXEC ? FITS : MISFIT_NO_ADDRESS;
    case MEANS_FIRST_PAGE:
        *vaddr = object->first_page + frame->number;
        return !size || (frame->meanings & MEANS_TEXT
                             ? spans(object, size)
                             : find_mapped_code(object->layout, size, &start))
                   ? FITS
                   : MISFIT_MAPPING;
    case MEANS_TEXT:
        text = layout_find_section(object->layout, ".text");
        *vaddr = text ? text->vaddr + frame->number : 0;
        return text && text->size == size ? FITS : MISFIT_MAPPING;
    case MEANS_MAPPING:
    case MEANS_FILE_OFFSET:
        if (size && !find_mapped_code(object->layout, size, &start))
            return MISFIT_MAPPING;

        *vaddr = start + frame->number;
        return meaning == MEANS_MAPPING ? FITS : from_file_offset(object, frame, vaddr);
    default:
        *vaddr = frame->number;
        return FITS;
    }
}

struct log_finding log_read_frame(struct log_object *object, const struct log_frame *frame)
{
    struct log_finding best = {.misfit = MISFIT_COUNT};

    if (frame->meanings == MEANS_SYMBOL)
        return read_symbol(object, frame);

    for (unsigned meaning = MEANS_TEXT; meaning; meaning >>= 1) {
        struct log_finding finding = {0};

        if (!(frame->meanings & meaning))
            continue;

        finding.misfit = translate(object, frame, meaning, &finding.vaddr);
        if (finding.misfit == FITS)
            finding = log_try_vaddr(object, frame, finding.vaddr);

        finding.meaning = (uint8_t)meaning;
        if (finding.misfit != MISFIT_NO_ADDRESS || best.misfit == MISFIT_COUNT)
            weigh(&best, finding);
    }

    /* A symbol and its offset place a frame where its number cannot. */
    if ((best.misfit == MISFIT_NO_ADDRESS || best.misfit == MISFIT_NO_OFFSETS) &&
        frame->has_symbol_offset && !text_ends_with(frame->symbol, "@plt")) {
        struct log_finding by_symbol = read_symbol(object, frame);

        return by_symbol.misfit == MISFIT_STRIPPED ? best : by_symbol;
    }
    return best;
}

const char *log_explain_misfit(struct log_object *object, enum log_misfit misfit,
                               const struct log_frame *frame)
{
    static const char *const causes[MISFIT_COUNT] = {
        [MISFIT_STRIPPED] = "does not have the symbol of a frame; is its debug file missing?",
        [MISFIT_AMBIGUOUS] = "a frame fits several places in it, and the log does not say which",
        [MISFIT_NO_ADDRESS] = "where it was loaded is unknown; give -p, --maps or --core",
        [MISFIT_PLANTED] = "a return address is the start of a function, and follows no call",
        [MISFIT_NO_CALL] = "a return address follows no call",
        [MISFIT_NO_CODE] = "has no code where a frame is",
        [MISFIT_NO_NAME] = " is not in it",
        [MISFIT_PAGE] = "a frame's address does not fit its place in the file",
        [MISFIT_MAPPING] = "has no code of the mapping's size",
        [MISFIT_SYMBOL] = " is not where the log has it",
        [MISFIT_LINE] = " has other lines than in the log",
        [MISFIT_BIAS] = "no one load address fits its frames",
    };
    const char *cause = causes[misfit];
    struct error error;

    if (object->reasons[misfit])
        return object->reasons[misfit];

    if (misfit == MISFIT_NO_OFFSETS) {
        layout_check_offsets(object->layout, &error);
        cause = error.message;
    }

    struct text name = text_head(frame->symbol, cause[0] == ' ' ? LONGEST_ECHO : 0);

    object->reasons[misfit] =
        must_format("%s: %.*s%s%s", module_path(object->module), TEXT_ARGS(name), cause,
                    misfit >= FIRST_WEAK_MISFIT ? "; is the log from another build?" : "");
    return object->reasons[misfit];
}
