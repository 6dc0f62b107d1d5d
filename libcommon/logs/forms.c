#include "logs/forms.h"

#include "base/memory.h"
#include "kernel/entry_points.h"
#include "logs/keywords.h"
#include "logs/parsers.h"

#define TRAMPOLINE_ALIGNMENT 16

/* Where two could read the same text, the first wins. */
static const struct log_form whole_lines[] = {
    {"valgrind", 0, KEYWORD_HEX, parse_valgrind, PC_DECREMENTED,
     FORM_LOADS_LOW | FORM_REPEATS_INLINED},
    {"perf", 0, KEYWORD_OBJECT, parse_perf, PC_MAYBE_DECREMENTED,
     FORM_SAMPLED | FORM_REPEATS_INLINED},
    {"segfault", 0, KEYWORD_SEGFAULT, parse_segfault, PC_EXACT},
    {"eu-stack", 0, KEYWORD_HEX, parse_eu_stack_id, PC_EXACT,
     FORM_CONTINUES_FRAME | FORM_REPEATS_INLINED},
    {"gdb", 0, KEYWORD_HEX, parse_gdb_stop, PC_EXACT},
    {"go", 0, KEYWORD_HEX, parse_go, PC_MAYBE_DECREMENTED},
    {"hotspot", 0, KEYWORD_HEX, parse_hotspot, PC_RETURN},
    {"rust", 0, KEYWORD_HEX, parse_rust, PC_MAYBE_DECREMENTED},
    {"llvm", 0, KEYWORD_HEX, parse_llvm_dump, PC_RETURN},
    {"bpf", 0, KEYWORD_OFFSET | KEYWORD_HEX, parse_bpf, PC_RETURN, FORM_SAMPLED},
};

static const struct log_form within_lines[] = {
    {"tombstone", '#', KEYWORD_PC, parse_tombstone, PC_DECREMENTED, FORM_STARTS_EXACT},
    {"systemd-coredump", '#', KEYWORD_HEX, parse_systemd, PC_RETURN,
     FORM_LISTS_MODULES | FORM_STARTS_EXACT},
    {"pytorch", '#', KEYWORD_HEX, parse_pytorch, PC_RETURN},
    {"boost", '#', KEYWORD_HEX, parse_boost, PC_RETURN},
    {"envoy", '#', KEYWORD_HEX, parse_envoy, PC_RETURN, FORM_SKIPS_FAULT},
    {"llvm", '#', KEYWORD_HEX, parse_llvm, PC_MAYBE_DECREMENTED},
    {"sanitizer", '#', KEYWORD_HEX, parse_sanitizer, PC_DECREMENTED,
     FORM_DECREMENTS_ALL | FORM_STARTS_EXACT},
    {"gdb", '#', KEYWORD_HEX, parse_gdb, PC_RETURN, FORM_STARTS_EXACT},
    {"eu-stack", '#', KEYWORD_HEX, parse_eu_stack, PC_RETURN, FORM_REPEATS_INLINED},
    {"glibc", '(', KEYWORD_HEX, parse_glibc, PC_RETURN},
    {"glibc", '[', KEYWORD_HEX, parse_glibc, PC_RETURN},
    {"sanitizer", '(', KEYWORD_HEX, parse_sanitizer_place, PC_DECREMENTED,
     FORM_DECREMENTS_ALL | FORM_STARTS_EXACT},
    {"glog", '@', KEYWORD_HEX, parse_glog, PC_RETURN},
    {"markup", '{', KEYWORD_MARKUP, parse_markup, PC_EXACT},
    {"seastar", '+', KEYWORD_HEX, parse_path_offset, PC_MAYBE_DECREMENTED, FORM_DECREMENTS_ALL},
    {"seastar", '0', KEYWORD_HEX, parse_backtrace_list, PC_MAYBE_DECREMENTED, FORM_DECREMENTS_ALL},
    {"jemalloc", '0', KEYWORD_HEX, parse_heap_profile, PC_RETURN},
    {"address", '0', KEYWORD_HEX | KEYWORD_NUMBER, parse_bare, PC_EXACT, FORM_SAMPLED},
};

static const bool starts_a_form[256] = {['#'] = true, ['('] = true, ['['] = true, ['@'] = true,
                                        ['{'] = true, ['+'] = true, ['0'] = true};

/* Signals */

bool is_trampoline_name(struct text name)
{
    static const char *const names[] = {"__restore_rt",
                                        "__restore",
                                        "__kernel_rt_sigreturn",
                                        "__kernel_sigreturn",
                                        "__vdso_rt_sigreturn",
                                        "__kernel_sigtramp_rt64",
                                        "__default_rt_sa_restorer",
                                        "__default_sa_restorer",
                                        NULL};

    return text_starts_with(name, "__") && text_is_any(name, names);
}

/* It is in the vDSO, or at an aligned place in libc that has no public name. */
static bool looks_like_trampoline(const struct log_frame *frame)
{
    uint64_t place = frame->address ? frame->address : frame->number;

    if (frame->symbol.size && !text_starts_with(frame->symbol, "__sigaction") &&
        !text_is(frame->symbol, "killpg"))
        return is_trampoline_name(frame->symbol);
    if (frame->pc_kind == PC_EXACT || (!frame->object.size && frame->form->traits & FORM_SAMPLED))
        return false;

    struct text name = log_file_name(frame->object);
    bool is_aligned = (frame->pc_kind != PC_DECREMENTED && place % TRAMPOLINE_ALIGNMENT == 0) ||
                      (frame->pc_kind != PC_RETURN && (place + 1) % TRAMPOLINE_ALIGNMENT == 0);

    if (text_contains(name, "vdso") || text_contains(name, "linux-gate"))
        return true;
    return is_aligned && (!name.size || text_starts_with(name, "libc.") ||
                          text_starts_with(name, "libc-") || text_starts_with(name, "libpthread"));
}

/* Stacks */

static bool continues_stack(const struct log_scanner *scanner, const struct log_frame *frame)
{
    const struct log_frame *last = &scanner->last;

    if (!last->form ||
        (last->form != frame->form && !(last->form->traits & frame->form->traits & FORM_SAMPLED) &&
         strcmp(last->form->name, frame->form->name) != 0))
        return false;
    if (frame->has_depth && last->has_depth)
        return frame->depth > last->depth;
    return scanner->stack_is_open;
}

static void place_in_stack(struct log_scanner *scanner, struct log_frame *frame)
{
    const struct log_frame *last = &scanner->last;
    bool continues = continues_stack(scanner, frame);

    bool repeats = continues && last->form->traits & frame->form->traits & FORM_REPEATS_INLINED &&
                   ((frame->address && last->address == frame->address) ||
                    (frame->number && last->number == frame->number));
    bool repeats_exact = repeats && last->pc_kind == PC_EXACT &&
                         (frame->style != STYLE_PERF || last->is_inlined || frame->is_inlined);

    /* Where perf does not say so, it may as well be a function that has called itself. */
    frame->may_be_exact |= repeats && (last->pc_kind == PC_EXACT || last->may_be_exact);

    if (scanner->next_is_exact && frame->address)
        scanner->fault_address = frame->address;
    if (scanner->next_is_exact || repeats_exact ||
        (frame->address && frame->address == scanner->fault_address) ||
        (continues && (scanner->last_enters_kernel ||
                       (last->is_kernel && !frame->is_kernel && frame->style == STYLE_PERF))))
        frame->pc_kind = PC_EXACT;

    frame->stack = last->stack + !continues;
    frame->in_signal_stack = scanner->after_signal || (continues && last->in_signal_stack);
    frame->fault_is_known = scanner->fault_address != 0;
    frame->may_be_trampoline = looks_like_trampoline(frame);
    frame->may_be_exact |= !continues && frame->form->traits & FORM_DECREMENTS_ALL;

    scanner->last = *frame;
    scanner->last_enters_kernel =
        frame->form->traits & FORM_SAMPLED && kernel_entry_point(frame->symbol) >= ENTRY_FROM_USER;
    scanner->next_is_exact = scanner->after_signal = false;
    scanner->stack_is_open = true;
}

static void read_heading(struct log_scanner *scanner)
{
    struct text line = scanner->line;

    if (text_contains(line, "Backtrace:"))
        scanner->list = LIST_BACKTRACE;
    else if (text_starts_with(line, "goroutine ") && text_ends_with(line, ":"))
        scanner->list = LIST_GOROUTINE;
    else if (text_starts_with(line, "@") && text_ends_with(line, "["))
        scanner->list = LIST_BPF_MAP;
}

/* What the line that has gone by means for the next. */
static void end_line(struct log_scanner *scanner)
{
    bool had_frame = scanner->frame_end > 0;
    bool was_indented = scanner->is_indented;

    scanner->above_had_frame = had_frame;
    scanner->follows_entry = was_indented || (had_frame && scanner->last.style == STYLE_NAMES);

    /* Source lines stand inside a stack, indented. A frame inside other text is often alone. */
    if (had_frame ? scanner->lists_addresses || scanner->last.style == STYLE_FOLDED ||
                        scanner->last.needs_no_call
                  : !was_indented && scanner->list != LIST_GOROUTINE)
        scanner->stack_is_open = false;

    if (scanner->line.size == 0 ||
        (!had_frame && !was_indented && !(scanner->keywords & KEYWORD_HEADING) &&
         scanner->list == LIST_BACKTRACE))
        scanner->list = LIST_NONE;
}

void log_scan_line(struct log_scanner *scanner, struct text line, unsigned keywords)
{
    struct text words = text_trim(line);

    end_line(scanner);
    scanner->next_is_exact = scanner->is_exact_heading;

    line.size = words.size ? log_up_to(line, words).size + words.size : 0;
    scanner->line = line;
    scanner->is_indented = log_is_indented(line);
    scanner->indentation = line.size - words.size;
    scanner->keywords = keywords;
    scanner->at = scanner->frame_end = 0;
    scanner->is_numbered = scanner->lists_addresses = false;
    scanner->is_exact_heading = keywords & KEYWORD_EXACT_NEXT &&
                                (!text_contains(line, "EIP:") || text_ends_with(line, "EIP:"));

    scanner->after_signal |= (keywords & KEYWORD_SIGNAL) != 0;
    if (keywords & KEYWORD_NEW_PROCESS)
        scanner->fault_address = 0;
    if (keywords & KEYWORD_HEADING || text_starts_with(line, "@"))
        read_heading(scanner);
}

static bool try_form(struct log_scanner *scanner, const struct log_form *form,
                     struct log_frame *frame)
{
    struct text rest = text_skip(scanner->line, scanner->at);

    *frame = (struct log_frame){form, rest, .number_kinds = NUMBER_IS_ADDRESS,
                                .pc_kind = (uint8_t)form->pc_kind};
    if (!form->parse(scanner, &rest, frame))
        return false;
    if (form->traits & FORM_STARTS_EXACT && frame->depth == 0)
        frame->pc_kind = PC_EXACT;

    frame->text.size = (size_t)(rest.data - frame->text.data);
    scanner->at = scanner->frame_end = (size_t)(rest.data - scanner->line.data);
    place_in_stack(scanner, frame);
    return true;
}

bool log_scan_next(struct log_scanner *scanner, struct log_frame *frame)
{
    struct text line = scanner->line;

    for (size_t i = 0; scanner->at == 0 && line.size && i < COUNT_OF(whole_lines); i++) {
        if (whole_lines[i].keywords & scanner->keywords &&
            try_form(scanner, &whole_lines[i], frame))
            return true;
    }

    if (!(scanner->keywords & (KEYWORD_HEX | KEYWORD_NUMBER | KEYWORD_PC | KEYWORD_MARKUP)))
        return false;

    for (; scanner->at < line.size; scanner->at++) {
        char first = line.data[scanner->at];

        /* Every number that starts a frame has its 0x. */
        if (!starts_a_form[(unsigned char)first] ||
            (first == '0' &&
             (scanner->at + 1 == line.size || (line.data[scanner->at + 1] | 0x20) != 'x')))
            continue;

        for (size_t i = 0; i < COUNT_OF(within_lines); i++) {
            const struct log_form *form = &within_lines[i];

            if (form->first == first && form->keywords & scanner->keywords &&
                try_form(scanner, form, frame))
                return true;
        }
    }
    return false;
}
