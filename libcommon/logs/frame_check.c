#include "logs/frame_check.h"

#include "arch/call_site.h"
#include "logs/forms.h"
#include "logs/symbol_names.h"
#include "logs/words.h"
#include "space/symbolize.h"

#define LARGEST_PAGE 65536
#define NAME_EVIDENCE_BITS 9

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

    /* A call to no code is really a byte of some other instruction. */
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
static enum frame_mismatch check_synthetic_return(struct log_object *object, uint64_t vaddr)
{
    struct index_symbol symbol;
    struct error ignored;

    if (!module_symbol_at(object->module, vaddr, &symbol, &ignored) || !symbol.name.data)
        return MISMATCH_NO_CALL;

    struct text name = symbol.name;

    if (text_starts_with(name, "runtime.goexit") || text_contains(name, "make_fcontext") ||
        text_contains(name, "start_context") || text_contains(name, "startcontext") ||
        is_trampoline_name(name))
        return MATCHES;
    return symbol.vaddr == vaddr ? MISMATCH_FUNCTION_ENTRY : MISMATCH_NO_CALL;
}

/* Sets lookup_delta. Loggers subtract one byte on x86, and up to one instruction elsewhere. */
static enum frame_mismatch check_call(struct log_object *object, const struct log_frame *frame,
                                      struct frame_match *match)
{
    uint64_t vaddr = match->vaddr;
    bool may_be_unchanged = frame->pc_kind != PC_DECREMENTED;
    bool may_be_decremented = frame->pc_kind != PC_RETURN;
    enum call_kind kind = may_be_unchanged ? call_ending_in(object, vaddr, vaddr) : CALL_NONE;

    match->lookup_delta = may_be_unchanged ? -1 : 0;
    if (kind == CALL_NONE && may_be_decremented) {
        kind = call_ending_in(object, vaddr + 1, vaddr + (is_x86(object) ? 1 : 4));
        if (kind != CALL_NONE)
            match->lookup_delta = 0;
    }

    /* No call came before a trampoline, but one may end the function before it. */
    for (int lookup_delta = !may_be_unchanged; lookup_delta <= may_be_decremented; lookup_delta++) {
        if (is_trampoline(object, vaddr + (uint64_t)lookup_delta)) {
            match->is_trampoline = true;
            match->lookup_delta = (int8_t)lookup_delta;
            return MATCHES;
        }
    }

    match->follows_call = kind == CALL_DIRECT || kind == CALL_INDIRECT;
    if (match->follows_call)
        match->evidence_bits += is_x86(object) ? 5 : 3;
    if (kind != CALL_NONE || frame->needs_no_call)
        return MATCHES;

    match->lookup_delta = 0;
    if (frame->may_be_exact)
        return MATCHES;

    /* A call chain from the last branch record holds the calls themselves. */
    if (frame->style == STYLE_PERF && frame->has_symbol_offset && is_x86(object) &&
        call_ending_at(object, vaddr + 5) == CALL_DIRECT)
        return MATCHES;
    return check_synthetic_return(object, vaddr);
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

/* With no offset the name may be one from the debug information, or a sanitizer's interceptor. */
static bool has_logged_name(const struct resolution *resolution, const struct log_frame *frame,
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

static enum frame_mismatch classify_missing_symbol(const struct log_object *object,
                                                   struct text name)
{
    return module_has_lines(object->module) && log_name_is_plain(name) ? MISMATCH_NO_NAME
                                                                       : MISMATCH_STRIPPED;
}

static enum frame_mismatch check_name(struct log_object *object, const struct log_frame *frame,
                                      struct frame_match *match)
{
    AUTO_RESOLUTION struct resolution resolution = {0};
    struct error ignored;

    /* perf's own names for PLT stubs are often wrong. */
    if (!module_symbolize(object->module, match->vaddr + (uint64_t)match->lookup_delta, &resolution,
                          &ignored) ||
        (resolution.symbol.name.data && resolution.symbol.type == SYMBOL_PLT) ||
        text_ends_with(frame->symbol, "@plt"))
        return MATCHES;

    bool fits = has_logged_name(&resolution, frame, match->vaddr);
    const struct symbol_matches *symbols = fits ? NULL : log_find_symbols(object, frame->symbol);

    for (size_t i = 0; !fits && i < symbols->count; i++)
        fits = symbol_fits(&symbols->items[i], frame, match->vaddr);

    if (fits)
        match->evidence_bits += NAME_EVIDENCE_BITS;
    else if (symbols->count)
        return MISMATCH_SYMBOL;
    else if (classify_missing_symbol(object, frame->symbol) == MISMATCH_NO_NAME)
        return MISMATCH_NO_NAME;
    return MATCHES;
}

/* Go gives the line, which also tells a return address from an exact one. */
static enum frame_mismatch check_line(struct log_object *object, const struct log_frame *frame,
                                      struct frame_match *match)
{
    AUTO_RESOLUTION struct resolution resolution = {0};
    struct error ignored;

    for (int lookup_delta = -1; lookup_delta <= 0; lookup_delta++) {
        if (!module_symbolize(object->module, match->vaddr + (uint64_t)lookup_delta, &resolution,
                              &ignored) ||
            resolution.frame_count == 0)
            continue;

        match->lookup_delta = (int8_t)lookup_delta;
        if (resolution.frames[resolution.frame_count - 1].line == frame->line)
            return MATCHES;
    }
    return module_has_lines(object->module) ? MISMATCH_LINE : MATCHES;
}

/* One vaddr */

/* The bias is a whole number of pages, and 0 for a file that is not position-independent. */
static bool fits_address(const struct log_object *object, const struct log_frame *frame,
                         uint64_t vaddr)
{
    /* A build ID and a call say more than an address that may have been masked. */
    if (!frame->address || (frame->build_id.size && frame->pc_kind != PC_EXACT &&
                            frame->number_kinds == NUMBER_IS_VADDR))
        return true;
    if (object->layout->type == ET_EXEC)
        return frame->address == vaddr;
    return (frame->address - vaddr) % LOG_PAGE == 0;
}

struct frame_match log_match_vaddr(struct log_object *object, const struct log_frame *frame,
                                   uint64_t vaddr)
{
    struct frame_match match = {vaddr};
    uint64_t inside = lookup_byte(vaddr, frame->pc_kind == PC_RETURN && !is_code(object, vaddr));

    if (frame->may_be_data ? !layout_segment_at(object->layout, inside) : !is_code(object, inside))
        match.mismatch = MISMATCH_NO_CODE;
    else if (!fits_address(object, frame, vaddr))
        match.mismatch = MISMATCH_PAGE;
    else if (frame->line)
        match.mismatch = check_line(object, frame, &match);
    else if (frame->pc_kind != PC_EXACT)
        match.mismatch = check_call(object, frame, &match);

    if (frame->symbol.size && !frame->has_source && match.mismatch < MISMATCH_NO_CODE) {
        enum frame_mismatch mismatch = check_name(object, frame, &match);

        match.mismatch = MAX_OF(match.mismatch, mismatch);
    }
    return match;
}

/* Each kind of number */

/* Keeps the result that matches, or else the most telling mismatch. */
static void keep_best(struct frame_match *best, struct frame_match other)
{
    if (best->mismatch == MATCHES && other.mismatch == MATCHES && best->vaddr != other.vaddr)
        best->mismatch = MISMATCH_AMBIGUOUS;
    else if (best->mismatch == MATCHES || best->mismatch == MISMATCH_AMBIGUOUS)
        return;
    else if (other.mismatch == MATCHES || best->mismatch == MISMATCH_COUNT ||
             best->mismatch == MISMATCH_NO_CODE)
        *best = other;
}

static struct frame_match match_by_symbol(struct log_object *object, const struct log_frame *frame)
{
    const struct symbol_matches *symbols = log_find_symbols(object, frame->symbol);
    struct frame_match best = {.mismatch = MISMATCH_COUNT};
    struct log_frame nameless = *frame; /* its name needs no second check */

    nameless.symbol = (struct text){0};
    for (size_t i = 0; i < symbols->count; i++) {
        uint64_t vaddr = symbols->items[i].vaddr + frame->symbol_offset;

        if (symbol_fits(&symbols->items[i], frame, vaddr) && fits_address(object, frame, vaddr))
            keep_best(&best, log_match_vaddr(object, &nameless, vaddr));
    }

    best.evidence_bits += NAME_EVIDENCE_BITS;
    if (best.mismatch == MISMATCH_COUNT)
        best.mismatch =
            symbols->count ? MISMATCH_SYMBOL : classify_missing_symbol(object, frame->symbol);
    return best;
}

/* Finds the code segment whose mapping has this size. Another build often has none. */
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

/* True when a mapping of this size may be all of the object. */
static bool is_whole_size(const struct log_object *object, uint64_t size)
{
    return size >= object->code_limit - object->first_page &&
           size <= object->limit - object->first_page + LARGEST_PAGE;
}

static enum frame_mismatch from_file_offset(const struct log_object *object,
                                            const struct log_frame *frame, uint64_t *vaddr)
{
    const struct elf_layout *layout =
        object->stripped ? module_layout(object->stripped) : object->layout;
    bool is_return_address = frame->pc_kind == PC_RETURN || frame->pc_kind == PC_MAYBE_DECREMENTED;
    struct error ignored;

    if (layout->offsets_rewritten)
        return MISMATCH_NO_OFFSETS;
    if (!layout_offset_to_vaddr(
            layout, lookup_byte(frame->number - object->offset_in_zip, is_return_address), vaddr,
            &ignored))
        return MISMATCH_NO_CODE;

    *vaddr += is_return_address;
    return MATCHES;
}

static enum frame_mismatch translate(const struct log_object *object, const struct log_frame *frame,
                                     enum number_kind number_kind, uint64_t *vaddr)
{
    const struct elf_section *text;
    uint64_t size = frame->mapping_size;
    uint64_t start = 0;

    switch (number_kind) {
    case NUMBER_IS_ADDRESS:
        *vaddr = frame->address ? frame->address : frame->number;
        return object->layout->type == ET_EXEC ? MATCHES : MISMATCH_BIAS_UNKNOWN;
    case NUMBER_FROM_FIRST_PAGE:
        *vaddr = object->first_page + frame->number;
        return !size || (frame->number_kinds & NUMBER_FROM_TEXT
                             ? is_whole_size(object, size)
                             : find_mapped_code(object->layout, size, &start))
                   ? MATCHES
                   : MISMATCH_MAPPING;
    case NUMBER_FROM_TEXT:
        text = layout_find_section(object->layout, ".text");
        *vaddr = text ? text->vaddr + frame->number : 0;
        return text && text->size == size ? MATCHES : MISMATCH_MAPPING;
    case NUMBER_FROM_MAPPING:
    case NUMBER_IS_FILE_OFFSET:
        if (size && !find_mapped_code(object->layout, size, &start))
            return MISMATCH_MAPPING;

        *vaddr = start + frame->number;
        return number_kind == NUMBER_FROM_MAPPING ? MATCHES
                                                  : from_file_offset(object, frame, vaddr);
    default:
        *vaddr = frame->number;
        return MATCHES;
    }
}

struct frame_match log_match_frame(struct log_object *object, const struct log_frame *frame)
{
    struct frame_match best = {.mismatch = MISMATCH_COUNT};

    if (frame->number_kinds == NUMBER_FROM_SYMBOL)
        return match_by_symbol(object, frame);

    for (unsigned number_kind = NUMBER_FROM_TEXT; number_kind; number_kind >>= 1) {
        struct frame_match match = {0};

        if (!(frame->number_kinds & number_kind))
            continue;

        match.mismatch = translate(object, frame, number_kind, &match.vaddr);
        if (match.mismatch == MATCHES)
            match = log_match_vaddr(object, frame, match.vaddr);

        match.number_kind = (uint8_t)number_kind;
        if (match.mismatch != MISMATCH_BIAS_UNKNOWN || best.mismatch == MISMATCH_COUNT)
            keep_best(&best, match);
    }

    /* A symbol and its offset place a frame where its number cannot. */
    if ((best.mismatch == MISMATCH_BIAS_UNKNOWN || best.mismatch == MISMATCH_NO_OFFSETS) &&
        frame->has_symbol_offset && !text_ends_with(frame->symbol, "@plt")) {
        struct frame_match by_symbol = match_by_symbol(object, frame);

        return by_symbol.mismatch == MISMATCH_STRIPPED ? best : by_symbol;
    }
    return best;
}
