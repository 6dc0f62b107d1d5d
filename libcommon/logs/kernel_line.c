#include "logs/kernel_line.h"

#include <ctype.h>

#include "base/hash.h"
#include "base/memory.h"
#include "kernel/image.h"

#define BUILD_ID_DIGITS 40

/* The kernel's own lines have at most 1024 bytes. The work on one is not always linear. */
#define LONGEST_FRAME_LINE 4096

enum role { ROLE_NONE, ROLE_EXACT, ROLE_RETURN, ROLE_TRACE };

static bool contains(struct text text, const char *part)
{
    return text_find(text, part) < text.size;
}

static bool drop_suffix(struct text *text, const char *suffix)
{
    if (!text_ends_with(*text, suffix))
        return false;

    text->size -= strlen(suffix);
    return true;
}

/* Drops blanks and colour codes from the end. */
static struct text trim_end(struct text text)
{
    for (;;) {
        text = text_trim(text);

        size_t at = text.size - text_ends_with(text, "m");

        if (at == text.size)
            return text;
        while (at && (isdigit((unsigned char)text.data[at - 1]) || text.data[at - 1] == ';'))
            at--;

        struct text before = text_head(text, at);

        if (!drop_suffix(&before, "\033["))
            return text;
        text = before;
    }
}

static bool ends_with_word(struct text text, const char *word)
{
    if (!drop_suffix(&text, word))
        return false;
    return text.size == 0 || !is_symbol_character(text.data[text.size - 1]) ||
           trim_end(text).size < text.size;
}

/* "RIP: 0010:", "pc :" and their kin on other architectures. */
static enum role role_by_register(struct text lead)
{
    static const char *const counters[] = {"RIP", "EIP", "IP", "pc", "PC is at", "epc", "NIP"};
    static const char *const links[] = {"lr", "LR is at", "LR", "ra"};

    /* 0033 is user space's code segment. */
    if (drop_suffix(&lead, "0010:") || drop_suffix(&lead, "e030:") || drop_suffix(&lead, "0060:"))
        lead = trim_end(lead);
    if (drop_suffix(&lead, ":"))
        lead = trim_end(lead);

    for (size_t i = 0; i < COUNT_OF(counters); i++) {
        if (ends_with_word(lead, counters[i]))
            return ROLE_EXACT;
    }
    for (size_t i = 0; i < COUNT_OF(links); i++) {
        if (ends_with_word(lead, links[i]))
            return ROLE_RETURN;
    }
    return ROLE_NONE;
}

static enum role role_by_heading(struct text lead)
{
    if ((contains(lead, "WARNING: ") && contains(lead, " at")) || ends_with_word(lead, "idling at"))
        return ROLE_EXACT;
    if (contains(lead, "BUG: K") && (ends_with_word(lead, "in") || ends_with_word(lead, "/")))
        return ROLE_RETURN;
    if (ends_with_word(lead, "at:") || ends_with_word(lead, "caller is"))
        return ROLE_RETURN;
    return ROLE_NONE;
}

/* "13:44:37", or "13:44:37.123Z" */
static bool ends_with_time(struct text text)
{
    size_t colons = 0;

    drop_suffix(&text, "Z");
    for (size_t at = text.size; at-- > 0 && strchr("0123456789:.,+-", text.data[at]);)
        colons += text.data[at] == ':';
    return colons >= 2;
}

/* True when all that comes before can be a prefix, and no message. */
static bool is_only_prefix(struct text lead, bool is_indented)
{
    if (lead.size == 0 || is_indented || ends_with_word(lead, "kernel:") || ends_with_time(lead))
        return true;

    bool is_label = drop_suffix(&lead, ":");
    unsigned char last = lead.size ? (unsigned char)lead.data[lead.size - 1] : ' ';

    return is_label ? last == ']' || last == ' ' : strchr("]>;|", last) != NULL;
}

/* arm64 adds (P) to an interrupted place, and a few more such marks. */
static bool ends_frame(struct text rest, bool *is_interrupted)
{
    rest = trim_end(rest);
    *is_interrupted = text_starts_with(rest, "(") && rest.size <= 6 && contains(rest, "P");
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

/* Moves on by a token, a colour code, a word or a character. */
static bool take_token(struct text *text, struct token *token)
{
    struct text start = *text;
    size_t skipped = 1;

    *token = (struct token){.frame.query.is_logged = true};

    if (take_bracketed(text, token) ||
        (text->size == start.size &&
         (take_symbol(text, &token->frame.query) || take_bare_address(text, token)))) {
        token->frame.text = text_head(start, start.size - text->size);
        return true;
    }

    if (text_starts_with(start, "\033["))
        skipped = text_find(text_head(start, 16), "m") + 1;
    while (is_symbol_character(start.data[0]) && skipped < start.size &&
           is_symbol_character(start.data[skipped]))
        skipped++;

    *text = text_skip(start, skipped);
    return false;
}

static enum role role_of(struct token *token, struct text before, struct text after)
{
    const struct kernel_query *query = &token->frame.query;
    bool is_bare = !query->name.data && !token->is_bracketed;
    bool is_interrupted;

    struct text lead = trim_end(before);
    enum role role = role_by_register(lead);

    if (role || (!is_bare && (role = role_by_heading(lead))))
        return role;

    bool is_indented = text_ends_with(before, "  ");

    if (drop_suffix(&lead, "?")) {
        token->frame.is_unreliable = true;
        is_indented = true;
    }

    bool is_last = ends_frame(after, &is_interrupted);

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

    context->next_is_exact =
        text_starts_with(query->name, "el1h_64_") && !text_ends_with(query->name, "_handler");
    return !is_exact && !is_pointer;
}

void kernel_line_frames(struct kernel_trace *context, struct text line,
                        struct kernel_frames *frames)
{
    struct text rest = line;
    struct token token;

    frames->count = 0;
    if (contains(line, "---[ end ") || contains(line, "</TASK>"))
        *context = (struct kernel_trace){0};

    /* KASAN names the owner of a stack frame by its first byte. */
    context->next_is_exact |= contains(line, " in frame:");

    if (line.size > LONGEST_FRAME_LINE ||
        !(contains(line, "+0x") || contains(line, "ff") || contains(line, "[<")))
        return;

    while (rest.size && frames->count < LOG_MOST_FRAMES) {
        struct text before = text_head(line, line.size - rest.size);

        if (!take_token(&rest, &token))
            continue;

        enum role role = role_of(&token, before, rest);

        if (role != ROLE_NONE) {
            token.frame.query.is_return = is_return_address(context, &token.frame, role);
            frames->items[frames->count++] = token.frame;
        }
    }
}

/* Facts */

static bool is_build_id(struct text word)
{
    bool is_zero = true;

    for (size_t i = 0; i < word.size; i++) {
        if (hex_digit_value(word.data[i]) < 0)
            return false;
        is_zero &= word.data[i] == '0';
    }
    return word.size == BUILD_ID_DIGITS && !is_zero;
}

/* "CPU: 0 PID: 1 Comm: init Not tainted 6.1.0-59-amd64 #1 Debian 6.1.195-1 BUILD_ID" */
static void read_process_line(struct text line, struct log_facts *facts)
{
    struct text previous = {0};
    struct text word;

    line = text_skip(line, text_find(line, "ainted"));

    while (!facts->release.data && (word = text_take_word(&line)).size) {
        if (text_starts_with(word, "#") && kernel_release_is_valid(previous))
            facts->release = previous;
        previous = word;
    }

    while ((word = text_take_word(&line)).size) {
        if (is_build_id(trim_end(word)))
            facts->build_id = trim_end(word);
    }
}

/* "Kernel Offset: 0xc000000 from 0xffffffff81000000", or "Kernel Offset: disabled" */
static void read_offset_line(struct text line, struct log_facts *facts)
{
    line = text_skip(line, text_find(line, "Kernel Offset:") + strlen("Kernel Offset:"));
    line = text_trim(text_skip(line, text_starts_with(line, " \033[0m") ? strlen(" \033[0m") : 0));

    /* Without its "from", the line may have been cut in the middle of the number. */
    facts->has_slide =
        text_starts_with(line, "disabled") ||
        (text_take_hex(&line, &facts->slide) && text_is(text_take_word(&line), "from"));

    line = text_trim(line);
    if (!text_take_hex(&line, &facts->base) || !is_kernel_address(facts->base, 16))
        facts->base = 0;
}

void log_line_facts(struct text line, struct log_facts *facts)
{
    *facts = (struct log_facts){.release = kernel_banner_release(line)};
    facts->starts_boot = facts->release.data != NULL;
    facts->starts_report = contains(line, "BUG: ") || contains(line, "WARNING: ");

    if (!facts->starts_boot && (contains(line, "Not tainted") || contains(line, "Tainted: ")))
        read_process_line(line, facts);
    else if (contains(line, "Kernel Offset:"))
        read_offset_line(line, facts);
}
