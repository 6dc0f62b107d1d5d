#include "unwind/site.h"

#include "module/rules.h"

#define LARGEST_SHORT_FRAME (INT64_C(1) << 22)

/* The code at an entry point is a few instructions and a call or two. */
#define LONGEST_START_CODE 128

_Static_assert(sizeof(struct short_rule) == sizeof(uint64_t), "a module's memo holds one word");

struct call site_call(const struct site *site, struct frame_target target)
{
    struct span code = {0};

    for (size_t size = LONGEST_CALL; site->module && !code.data && size >= 2; size -= 2)
        code = span_part(module_code_from(site->module, site->vaddr - size), 0, size);

    struct call call = call_before(target.arch->machine, target.big_endian, code, site->vaddr);

    call.target = target.is_64 ? call.target : (uint32_t)call.target;
    return call;
}

struct index_symbol site_symbol(const struct site *site)
{
    struct index_symbol symbol = {0};
    struct error ignored; /* whoever names the frame meets it again */

    if (site->module && !module_symbol_at(site->module, site_lookup_vaddr(site), &symbol, &ignored))
        symbol = (struct index_symbol){0};
    return symbol;
}

bool site_has_file_code(const struct site *site)
{
    return site->module && !site->object->is_generated && site->rule.kind != SITE_NO_FILE;
}

struct function_range site_function(const struct site *site)
{
    struct index_symbol symbol = site_symbol(site);
    struct frame_row row;

    if (symbol.name.data && symbol.size)
        return (struct function_range){symbol.vaddr, symbol.size,
                                       symbol.type != SYMBOL_PLT &&
                                           !text_contains(symbol.name, ".cold")};

    if (!site->module || !module_find_row(site->module, site_lookup_vaddr(site), &row) ||
        row.source == RULES_GO)
        return (struct function_range){0};

    /* A cold part starts with its frame made. On x86, an entry has only the return address. */
    uint64_t start = row.function_start;
    bool is_entry = module_find_row(site->module, start, &row) &&
                    row.cfa.kind == RULE_IN_REGISTER &&
                    row.cfa.offset == -row.registers[row.return_address].offset;

    return (struct function_range){start, 0, is_entry};
}

const struct sigreturn *site_sigreturn(const struct site *site, struct space *space,
                                       struct frame_target target)
{
    uint8_t bytes[LONGEST_SIGRETURN];
    struct span code = {bytes, sizeof bytes};

    if (site->module && !site->object->is_generated)
        return find_sigreturn(target.arch, target.is_64,
                              module_code_from(site->module, site->vaddr));

    while (code.size && !space_read(space, site->address, bytes, code.size))
        code.size -= 2;
    return find_sigreturn(target.arch, target.is_64, code);
}

static bool shorten_saved(struct rule rule, int16_t *offset)
{
    *offset = (int16_t)(rule.kind == RULE_AT_OFFSET ? rule.offset : 0);
    return rule.kind == RULE_SAME || (*offset != 0 && *offset == rule.offset);
}

static enum site_kind shorten(const struct unwind_abi *abi, const struct frame_row *row,
                              struct short_rule *rule)
{
    struct rule return_address = row->registers[row->return_address];

    if (return_address.kind == RULE_UNDEFINED)
        return SITE_OUTERMOST;

    if (row->is_signal_frame || row->go_role != GO_PLAIN || row->source == RULES_EXIDX ||
        abi->cfa_above_sp || row->cfa.kind != RULE_IN_REGISTER ||
        (row->cfa.base != abi->sp && row->cfa.base != abi->fp) || row->cfa.offset < 0 ||
        row->cfa.offset >= LARGEST_SHORT_FRAME || row->registers[abi->sp].kind != RULE_SAME ||
        (return_address.kind == RULE_SAME && row->return_address != abi->link) ||
        !shorten_saved(return_address, &rule->return_address) ||
        !shorten_saved(row->registers[abi->fp], &rule->fp))
        return SITE_GENERAL;

    rule->cfa_offset = (uint32_t)row->cfa.offset;
    rule->cfa_is_from_fp = row->cfa.base == abi->fp;
    return SITE_SHORT;
}

static bool is_named_one_of(struct index_symbol symbol, const char *const *names)
{
    while (text_take_prefix(&symbol.name, "_"))
        continue;
    return text_is_any(symbol.name, names);
}

/* makecontext has a function return to the very start of this, from which no call was made. */
static bool starts_a_context(const struct site *site, const struct unwind_abi *abi)
{
    static const char *const names[] = {"start_context", "startcontext", "makecontext_ret", NULL};
    struct span code = module_code_from(site->module, site->vaddr);
    struct site exact = *site;

    /* A landing pad may come first. */
    for (size_t i = 0; i < COUNT_OF(abi->outermost_code) && abi->outermost_code[i].size; i++) {
        struct text known = abi->outermost_code[i];

        if (span_starts_with(code, known.data, known.size) ||
            (site->rule.call == CALL_NONE &&
             span_starts_with(span_from(code, 4), known.data, known.size)))
            return true;
    }

    exact.rule.is_exact = true;

    struct index_symbol symbol = site_symbol(&exact);

    return symbol.vaddr == site->vaddr && is_named_one_of(symbol, names);
}

/* A coroutine library's own such function says so in its CFI. So does a thread's entry code. */
static bool starts_outermost_function(const struct site *site)
{
    struct frame_row row;

    return module_find_row(site->module, site->vaddr, &row) && row.function_start == site->vaddr &&
           row.registers[row.return_address].kind == RULE_UNDEFINED;
}

bool site_is_in_clone(const struct site *site)
{
    static const char *const names[] = {"clone", "clone3", "thread_start", NULL};

    return is_named_one_of(site_symbol(site), names);
}

/* The loader's entry has no rules on most machines, nor has a thread's on ARM. */
bool site_starts_a_thread(const struct site *site)
{
    struct index_symbol symbol = site_symbol(site);
    uint64_t entry = module_entry(site->module);

    if (entry && site_lookup_vaddr(site) - entry < LONGEST_START_CODE)
        return !symbol.name.data || symbol.vaddr == entry || symbol.type == SYMBOL_LABEL;
    return !site->rule.is_exact && site_is_in_clone(site);
}

static void study_in_module(struct site *site, struct space *space, struct frame_target target)
{
    struct short_rule *rule = &site->rule;
    struct frame_row row;
    bool has_row = module_find_row(site->module, site_lookup_vaddr(site), &row);

    site->function_vaddr = has_row ? row.function_start : 0;

    /* Go's runtime makes up return addresses, such as that of goexit. */
    if (!rule->is_exact && !(has_row && row.source == RULES_GO))
        rule->call = site_call(site, target).kind;

    /* The code comes first: RISC-V's vDSO marks a signal frame, and gives no rules for it. */
    if (rule->call != CALL_DIRECT && site_sigreturn(site, space, target)) {
        *rule = (struct short_rule){.kind = SITE_SIGRETURN, .is_exact = true};
    } else if (has_row && row.is_signal_frame) {
        *rule = (struct short_rule){.kind = SITE_GENERAL, .source = row.source, .is_exact = true};
    } else if (!rule->is_exact && (rule->call == CALL_NONE || !has_row) &&
               starts_a_context(site, target.arch->unwind)) {
        *rule = (struct short_rule){.kind = SITE_OUTERMOST, .is_exact = true};
    } else if (!rule->is_exact && (rule->call == CALL_NONE || !has_row) &&
               starts_outermost_function(site)) {
        *rule = (struct short_rule){.kind = SITE_OUTERMOST, .call = rule->call, .is_exact = true};
    } else if (has_row) {
        rule->kind = shorten(target.arch->unwind, &row, rule);
        rule->source = row.source;
    } else if (!module_has_rules(site->module)) {
        rule->kind = SITE_NO_FILE;
    } else {
        rule->kind = site_starts_a_thread(site) ? SITE_OUTERMOST : SITE_NO_RULE;
    }
}

bool site_try_study(struct site *site, struct frame_target target, bool is_exact)
{
    struct frame_row row;

    /* The code and the tables are both far from any cache, and can be fetched at once. */
    __builtin_prefetch(module_code_from(site->module, site->vaddr).data);

    site->rule = (struct short_rule){.is_exact = is_exact};
    if (!module_try_find_row(site->module, site_lookup_vaddr(site), &row))
        return false;
    if (!is_exact)
        site->rule.call = site_call(site, target).kind;
    if (site->rule.call == CALL_NONE ||
        (site->rule.call != CALL_DIRECT && site_sigreturn(site, NULL, target)))
        return false;

    site->function_vaddr = row.function_start;
    site->rule.source = row.source;
    site->rule.kind = shorten(target.arch->unwind, &row, &site->rule);
    return site->rule.kind == SITE_SHORT;
}

static void fill_from_module(struct site *site, struct space *space, struct frame_target target)
{
    struct number_map *memo = module_unwind_memo(site->module);
    uint64_t key = memo_key(MEMO_RULE, site->vaddr << 1 | site->rule.is_exact);
    uint64_t known = number_map_get(memo, key);

    if (known) {
        memcpy(&site->rule, &known, sizeof known);
        return;
    }

    study_in_module(site, space, target);
    memcpy(&known, &site->rule, sizeof known);
    number_map_put(memo, key, known);
}

/* No ELF file is known to have code here: it may be a JIT compiler's, or a page of trampolines. */
static void fill_without_module(struct site *site, struct space *space, struct frame_target target)
{
    const struct mapping *mapping = space_mapping_at(space, site->address);
    bool may_execute = mapping && mapping_may_execute(mapping);

    if (may_execute && site_sigreturn(site, space, target)) {
        *site = (struct site){site->address, site->key, {.kind = SITE_SIGRETURN, .is_exact = true}};
    } else if (site->object && site->object->is_generated) {
        site->rule.kind = SITE_NO_RULE;
    } else if (!may_execute || site->is_placed) {
        site->rule.kind = SITE_NOT_CODE;
    } else {
        site->rule.kind = object_may_be_generated(site->object) ? SITE_NO_RULE : SITE_NO_FILE;
    }
}

void site_fill(struct site *site, struct space *space, struct frame_target target, bool is_exact)
{
    struct code_address code;
    struct error ignored; /* it is asked for again, by whoever has to explain it */

    site->rule.is_exact = is_exact;
    site->is_placed = space_place(space, site->address, !is_exact, &code, &ignored);
    site->object = code.object;
    site->vaddr = code.vaddr;

    if (code.is_code)
        site->module = space_module(space, code.object, &ignored);

    if (site->module && module_layout(site->module)->machine == target.arch->machine)
        fill_from_module(site, space, target);
    else if (code.is_code && code.has_vaddr)
        site->rule.kind = SITE_NO_FILE;
    else
        fill_without_module(site, space, target);
}

struct code_address site_code(const struct site *site)
{
    struct code_address code = {
        .address = site->address,
        .object = site->object,
        .module = site->module,
        .vaddr = site->vaddr,
        .has_vaddr = site->is_placed && !site->object->is_generated,
        .is_return_address = !site->rule.is_exact,
        .is_code = site->rule.kind != SITE_NOT_CODE,
    };

    if (code.has_vaddr)
        code_find_offset(&code, site->object->layout);
    return code;
}
