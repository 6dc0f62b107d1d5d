#include "logs/kernel_line.h"

#include <ctype.h>
#include <elf.h>

#include "base/hash.h"
#include "base/memory.h"
#include "kernel/entry_points.h"
#include "logs/words.h"

/* The kernel's own lines have at most 1024 bytes. So much is read on each side of a frame. */
#define LONGEST_CONTEXT 1024

enum role { ROLE_NONE, ROLE_EXACT, ROLE_RETURN, ROLE_TRACE };

static bool ends_with_word(struct text text, const char *word)
{
    if (!log_drop_suffix(&text, word))
        return false;
    return text.size == 0 || !is_symbol_character(text.data[text.size - 1]);
}

/* "RIP: 0010:", "pc :" and their kin on other architectures. */
static enum role role_by_register(struct text lead, uint16_t *machine)
{
    static const struct {
        const char *name;
        uint16_t machine;
    } counters[] = {{"RIP", EM_X86_64},   {"EIP", EM_386},   {"IP", EM_NONE},  {"pc", EM_AARCH64},
                    {"PC is at", EM_ARM}, {"epc", EM_RISCV}, {"NIP", EM_PPC64}};
    static const char *const links[] = {"lr", "LR is at", "LR", "ra"};

    /* 0033 is user space's code segment. */
    if (log_drop_suffix(&lead, "0010:") || log_drop_suffix(&lead, "e030:") ||
        log_drop_suffix(&lead, "0060:"))
        lead = text_trim(lead);
    if (log_drop_suffix(&lead, ":"))
        lead = text_trim(lead);

    for (size_t i = 0; i < COUNT_OF(counters); i++) {
        if (!ends_with_word(lead, counters[i].name))
            continue;

        /* 32-bit Arm has a "pc :" too, after its "PC is at". */
        if (counters[i].machine && !(*machine == EM_ARM && counters[i].machine == EM_AARCH64))
            *machine = counters[i].machine;
        return ROLE_EXACT;
    }
    for (size_t i = 0; i < COUNT_OF(links); i++) {
        if (ends_with_word(lead, links[i]))
            return ROLE_RETURN;
    }
    return ROLE_NONE;
}

/* "at", or "at mm/slub.c:12" */
static bool ends_with_at(struct text lead)
{
    struct text last = text_skip(lead, log_find_last(lead, " "));

    return ends_with_word(lead, "at") ||
           (text_contains(last, ":") && ends_with_word(log_up_to(lead, last), "at"));
}

static enum role role_by_heading(struct text lead)
{
    if ((text_contains(lead, "WARNING: ") && ends_with_at(lead)) ||
        ends_with_word(lead, "idling at"))
        return ROLE_EXACT;

    /* KFENCE learns of a bad access by a page fault, and of all else in a call. */
    if (text_contains(lead, "BUG: KFENCE: ") &&
        (ends_with_word(lead, "read in") || ends_with_word(lead, "write in")))
        return ROLE_EXACT;
    if ((text_contains(lead, "BUG: K") && ends_with_word(lead, "in")) || text_is(lead, "/"))
        return ROLE_RETURN;
    if (ends_with_word(lead, "at:") || ends_with_word(lead, "caller is"))
        return ROLE_RETURN;
    return ROLE_NONE;
}

/* "13:44:37", or "13:44:37.123Z" */
static bool ends_with_time(struct text text)
{
    size_t colons = 0;

    log_drop_suffix(&text, "Z");
    for (size_t at = text.size; at-- > 0 && strchr("0123456789:.,+-", text.data[at]);)
        colons += text.data[at] == ':';
    return colons >= 2;
}

/* True when all that comes before can be a prefix, and no message. */
static bool is_only_prefix(struct text lead, bool is_indented)
{
    if (lead.size == 0 || is_indented || ends_with_word(lead, "kernel:") || ends_with_time(lead) ||
        text_ends_with(lead, "Call Trace:") || text_ends_with(lead, "Call trace:"))
        return true;

    bool is_label = log_drop_suffix(&lead, ":");
    unsigned char last = lead.size ? (unsigned char)lead.data[lead.size - 1] : ' ';

    return is_label ? last == ']' || last == ' ' : strchr("]>;|", last) != NULL;
}

/* arm64 adds (P) to an interrupted place, and a few more such marks. */
static bool ends_frame(struct text rest, bool *is_interrupted)
{
    rest = text_trim(rest);

    struct text mark = text_head(rest, text_find(rest, " "));

    *is_interrupted = text_starts_with(mark, "(") && mark.size <= 6 && text_contains(mark, "P");
    return rest.size == 0 || text_is(rest, "(unreliable)") ||
           (rest.size <= 6 && text_starts_with(rest, "(") && text_ends_with(rest, ")"));
}

static bool is_kernel_address(uint64_t address, size_t digits)
{
    if (digits == 8)
        return address >> 31 && address != UINT32_MAX;
    return digits == 16 && address >> 63 && address != UINT64_MAX;
}

/* A frame's three spellings: [<ADDRESS>] with or without a symbol, a symbol, and a bare address. */
struct token {
    struct kernel_frame frame;
    bool is_bracketed, has_hex_prefix;
};

static bool take_symbol(struct text *text, struct kernel_query *query)
{
    struct kernel_query taken = *query;
    struct text rest = *text;

    if (!query_take_symbol(&rest, &taken) || !taken.has_size ||
        isdigit((unsigned char)taken.name.data[0]))
        return false;

    *query = taken;
    *text = rest;
    return true;
}

static bool take_bracketed(struct text *text, struct token *token)
{
    struct kernel_query *query = &token->frame.query;
    size_t size_before = text->size;

    if (!query_take_bracketed_address(text, &query->address))
        return false;

    size_t digits = size_before - text->size - strlen("[<>]");
    struct text rest = text_trim(*text);
    uint64_t again;

    token->is_bracketed = true;
    query->has_address = is_kernel_address(query->address, digits);

    /* Old kernels print the address twice in a RIP line. */
    if (query_take_bracketed_address(&rest, &again) && again != query->address)
        return query->has_address;

    rest = text_trim(rest);
    token->frame.is_unreliable = text_take_prefix(&rest, "? ");
    if (!take_symbol(&rest, query))
        return query->has_address;

    *text = text_skip(*text, (size_t)(rest.data - text->data));
    return true;
}

static bool take_bare_address(struct text *text, struct token *token)
{
    struct kernel_query *query = &token->frame.query;
    struct text rest = *text;

    token->has_hex_prefix = text_starts_with(rest, "0x");
    if (!text_take_hex(&rest, &query->address) || (rest.size && is_symbol_character(rest.data[0])))
        return false;

    size_t digits = text->size - rest.size - (token->has_hex_prefix ? 2 : 0);

    if (digits != 16 || !is_kernel_address(query->address, digits))
        return false;

    query->has_address = true;
    *text = rest;
    return true;
}

/* Moves on by a token, a word or a character. */
static bool take_token(struct text *text, struct token *token)
{
    struct text start = *text;
    struct text near = text_head(start, LONGEST_CONTEXT);
    size_t skipped = 1;

    *token = (struct token){.frame.query.is_logged = true};

    if (take_bracketed(&near, token) ||
        (near.data == start.data &&
         (take_symbol(&near, &token->frame.query) || take_bare_address(&near, token)))) {
        token->frame.text = log_up_to(start, near);
        *text = text_skip(start, token->frame.text.size);
        return true;
    }

    while (is_symbol_character(start.data[0]) && skipped < start.size &&
           is_symbol_character(start.data[skipped]))
        skipped++;

    *text = text_skip(start, skipped);
    return false;
}

/* `before` goes back to the last frame. */
static enum role role_of(struct kernel_trace *context, struct token *token, struct text before,
                         struct text after, bool lost_newlines)
{
    const struct kernel_query *query = &token->frame.query;
    bool is_bare = !query->name.data && !token->is_bracketed;
    bool is_interrupted;

    struct text lead = text_trim(before);
    enum role role = role_by_register(lead, &context->machine);

    if (role || (!is_bare && (role = role_by_heading(lead))))
        return role;

    bool is_indented = text_ends_with(before, "  ");

    if (log_drop_suffix(&lead, "?")) {
        token->frame.is_unreliable = true;
        is_indented = true;
    }

    bool is_last = ends_frame(after, &is_interrupted) || lost_newlines;

    if (!token->is_bracketed &&
        !(is_last && is_only_prefix(lead, is_indented) && (!is_bare || token->has_hex_prefix)))
        return ROLE_NONE;
    return is_interrupted ? ROLE_EXACT : ROLE_TRACE;
}

static uint64_t hash_of_place(const struct kernel_query *query)
{
    return query->name.data ? hash64(query->name.data, query->name.size, query->offset)
                            : query->address;
}

/* arm64 lists an interrupted place among the return addresses, after the exception's entry. */
static bool is_return_address(struct kernel_trace *context, const struct kernel_frame *frame,
                              enum role role)
{
    const struct kernel_query *query = &frame->query;
    uint64_t place = hash_of_place(query);

    if (role == ROLE_EXACT)
        context->program_counter = place;
    if (role != ROLE_TRACE)
        return role == ROLE_RETURN;

    bool is_exact = context->next_is_exact || place == context->program_counter;
    bool is_pointer = frame->is_unreliable && query->name.data && query->offset == 0;

    /* x86 prints the interrupted place on a RIP line instead. */
    context->next_is_exact = kernel_entry_point(query->name) == ENTRY_INTERRUPT &&
                             !text_starts_with(query->name, "asm_");
    return !is_exact && !is_pointer;
}

/* What the text between two frames means for the second. */
static void read_between(struct kernel_trace *context, struct text text)
{
    if (text_contains(text, "---[ end ") || text_contains(text, "</TASK>"))
        *context = (struct kernel_trace){.machine = context->machine};

    /* KASAN names the owner of a stack frame by its first byte. KFENCE starts at the access. */
    context->next_is_exact |=
        text_contains(text, " in frame:") ||
        ((text_contains(text, " read at 0x") || text_contains(text, " write at 0x")) &&
         (text_contains(text, "kfence-#") || text_contains(text, "Invalid ")));
}

static bool has_lost_newlines(struct text line)
{
    size_t first = text_find(line, "/0x");
    struct text before = text_head(line, first);

    return first < line.size &&
           (text_contains(before, "Call Trace:") || text_contains(before, "Call trace:") ||
            (text_contains(text_skip(line, first + 1), "/0x") &&
             !text_contains(line, "KCSAN: data-race in ")) ||
            text_contains(text_skip(line, first), "Call "));
}

void kernel_line_frames(struct kernel_trace *context, struct text line,
                        struct kernel_frames *frames)
{
    bool may_have_frames =
        text_contains(line, "/0x") || text_contains(line, "ff") || text_contains(line, "[<");
    struct text unread = line;
    struct token token;

    frames->count = 0;

    /* Such text may have been wrapped anew, and leave its last frame alone on a line. */
    bool lost_newlines = has_lost_newlines(line);

    frames->lost_newlines = lost_newlines || context->had_lost_newlines;

    for (struct text rest = line; may_have_frames && rest.size;) {
        struct text before = log_up_to(unread, rest);

        if (!take_token(&rest, &token))
            continue;

        struct text near = text_skip(before, before.size - MIN_OF(before.size, LONGEST_CONTEXT));
        enum role role =
            role_of(context, &token, near, text_head(rest, LONGEST_CONTEXT), frames->lost_newlines);

        if (role != ROLE_NONE) {
            read_between(context, before);
            token.frame.query.is_return = is_return_address(context, &token.frame, role);
            *ARRAY_PUSH(frames) = token.frame;
            unread = rest;
        }
    }
    read_between(context, unread);
    context->had_lost_newlines = lost_newlines;
}
