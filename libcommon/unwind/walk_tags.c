/* The commonest step of walk.c, with its state in registers: a profile takes it millions of times.
 */
#include "unwind/step.h"

#define WORD sizeof(uint64_t)

static inline uint64_t load_word(struct span window, uint64_t offset)
{
    uint64_t word;

    memcpy(&word, window.data + offset, WORD);
    return le64toh(word);
}

static bool is_plain_walk(const struct walk *walk)
{
    return walk->end == WALK_GOES_ON && walk->depth && !walk->is_thorough &&
           walk->start.target.is_64 && !walk->start.target.big_endian &&
           walk->window.bytes.size >= WORD && register_is_known(&walk->registers, walk->abi->sp) &&
           register_is_known(&walk->registers, walk->abi->fp);
}

size_t walk_next_tags(struct walk *walk, uint32_t *tags, size_t room, struct memory_window next)
{
    if (!is_plain_walk(walk))
        return 0;

    const struct memory_window window = walk->window;
    const uint64_t last_offset = window.bytes.size - WORD;
    const uint64_t key = site_key(walk->generation, false);
    struct site *site = &walk->current;
    uint64_t sp = walk->registers.values[walk->abi->sp];
    uint64_t fp = walk->registers.values[walk->abi->fp];
    struct short_rule last_rule = {0};
    size_t count = 0;

    for (room = MIN_OF(room, LIMIT_FRAMES - walk->depth); count < room; count++) {
        struct short_rule rule = site->rule;
        uint64_t cfa = (rule.cfa_is_from_fp ? fp : sp) + rule.cfa_offset;
        uint64_t pc_offset = cfa + (uint64_t)rule.return_address - window.start;
        uint64_t fp_offset = rule.fp ? cfa + (uint64_t)rule.fp - window.start : pc_offset;

        if (rule.kind != SITE_SHORT || !rule.return_address || pc_offset > last_offset ||
            fp_offset > last_offset || cfa <= sp || cfa >= walk->ceiling)
            break;

        uint64_t pc = load_word(window.bytes, pc_offset) & walk->code_mask;
        uint64_t saved_fp = load_word(window.bytes, fp_offset);
        struct site *caller = site_slot(walk->start.cache, pc, key);
        uint64_t next_offset = pc_offset + window.start - next.start;

        if (next_offset < next.bytes.size)
            __builtin_prefetch(next.bytes.data + next_offset, 0, 0);

        if (caller->address != pc || caller->key != key || !caller->tag ||
            caller->rule.kind > SITE_OUTERMOST || caller->rule.call == CALL_NONE)
            break;

        tags[count] = caller->tag;
        site = caller;
        last_rule = rule;
        sp = cfa;
        fp = rule.fp ? saved_fp : fp;
    }

    if (count) {
        walk->registers.known = 0;
        register_set(&walk->registers, walk->abi->sp, sp);
        register_set(&walk->registers, walk->abi->fp, fp);
        register_set(&walk->registers, REGISTER_PC, site->address);

        walk->site = site;
        walk->current = *site;
        walk->method = (enum frame_method)last_rule.source;
        walk->has_gap = false;
        walk->has_forgotten = true;
        walk->mode = (enum code_mode)(site->address & 1);
        walk->depth += count;
        walk->last_sp = sp;
    }
    return count;
}
