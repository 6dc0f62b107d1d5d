#include "dump/orc.h"

#include "elf/build_id.h"

#define ENTRY_SIZE 6
#define HEADER_SIZE 20

/* An entry is two 16-bit offsets and 16 bits of flags. The low eight flags are the two bases. */
struct orc_format {
    const char *header; /* the hash in .orc_header, where kernels of this format have one */
    const enum orc_base *bases;
    uint16_t signal_bit;
    uint16_t end_bit; /* 0 where the end is a type of its own */
};

static const enum orc_base first_bases[16] = {
    ORC_NONE, ORC_PREVIOUS_SP, ORC_DX,          ORC_DI,          ORC_BP, ORC_SP,
    ORC_R10,  ORC_R13,         ORC_BP_INDIRECT, ORC_SP_INDIRECT, ORC_AX,
};
static const enum orc_base renumbered_bases[16] = {
    ORC_NONE, ORC_AX,  ORC_DX,          ORC_SP,          ORC_BP,          ORC_DI,
    ORC_R10,  ORC_R13, ORC_PREVIOUS_SP, ORC_SP_INDIRECT, ORC_BP_INDIRECT,
};

enum { SINCE_4_14, SINCE_6_3, SINCE_6_4, SINCE_7_1 };

static const struct orc_format formats[] = {
    [SINCE_4_14] = {NULL, first_bases, 0, 1 << 10},
    [SINCE_6_3] = {"db84aed4103b31dd51e017f8f79783ca985c2c51", first_bases, 1 << 10, 1 << 11},
    [SINCE_6_4] = {"fe5d32bf581bd63b2ca9a5c65ba5a625eab3fe24", first_bases, 1 << 11},
    [SINCE_7_1] = {"137c36ad7627c4dd55932176bb0ecdbd5041fc82", renumbered_bases, 1 << 11},
};

static bool is_older_than(const char *release, uint64_t major, uint64_t minor)
{
    struct text text = text_of(release);
    uint64_t its_major;
    uint64_t its_minor;

    return text_take_decimal(&text, &its_major) && text_take_prefix(&text, ".") &&
           text_take_decimal(&text, &its_minor) &&
           (its_major < major || (its_major == major && its_minor < minor));
}

/* Distributions backport formats without the header, so the types outweigh the release. */
static const struct orc_format *format_without_header(struct dump *dump)
{
    const char *release = dump->report.release;
    bool has_types = dump_has_member(dump, "orc_entry.sp_offset");

    if (!(has_types ? dump_has_member(dump, "orc_entry.signal") : !is_older_than(release, 6, 3)))
        return &formats[SINCE_4_14];
    if (has_types ? dump_has_member(dump, "orc_entry.end") : is_older_than(release, 6, 4))
        return &formats[SINCE_6_3];
    return &formats[is_older_than(release, 7, 1) ? SINCE_6_4 : SINCE_7_1];
}

bool orc_reader_init(struct orc_reader *reader, struct dump *dump, struct error *error)
{
    uint64_t addresses = dump_optional_symbol(dump, "__start_orc_unwind_ip");
    uint64_t header = dump_optional_symbol(dump, "__start_orc_header");
    uint8_t hash[HEADER_SIZE];

    *reader = (struct orc_reader){dump};
    if (!addresses)
        return true;

    reader->image = (struct orc_table){
        addresses, dump_optional_symbol(dump, "__start_orc_unwind"),
        (dump_optional_symbol(dump, "__stop_orc_unwind_ip") - addresses) / sizeof(int32_t)};
    reader->has_old_indirection = is_older_than(dump->report.release, 5, 12);

    if (!header || !dump_read(&dump->memory, header, hash, sizeof hash)) {
        reader->format = format_without_header(dump);
        return true;
    }

    AUTO_FREE char *spelled = build_id_of_bytes((struct span){hash, sizeof hash});

    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        if (formats[i].header && text_is(text_of(spelled), formats[i].header))
            reader->format = &formats[i];
    }
    return reader->format || FAIL_UNSUPPORTED(error,
                                              "the kernel's ORC is in a format that this version "
                                              "does not know, with the header %s",
                                              spelled ? spelled : "0");
}

static struct orc_rule decode(const struct orc_reader *reader, uint64_t entry)
{
    const struct orc_format *format = reader->format;
    uint16_t flags = (uint16_t)(entry >> 32);
    struct orc_rule rule = {
        .type = flags >> 8 & 7,
        .sp_base = format->bases[flags & 15],
        .bp_base = format->bases[flags >> 4 & 15],
        .sp_offset = (int16_t)entry,
        .bp_offset = (int16_t)(entry >> 16),
        .is_signal = flags & format->signal_bit,
    };

    if (format->end_bit && rule.sp_base == ORC_NONE)
        rule.type = flags & format->end_bit ? ORC_END : ORC_UNDEFINED;
    else if (format->end_bit)
        rule.type = ORC_CALL + (flags >> 8 & 3);

    if (!format->signal_bit)
        rule.is_signal = rule.type != ORC_CALL;
    if (rule.sp_base == ORC_SP_INDIRECT && reader->has_old_indirection)
        rule.sp_base = ORC_OLD_SP_INDIRECT;
    return rule;
}

/* The kernel has sorted its tables, so that of several entries for one address the last counts. */
static enum orc_search search(const struct orc_reader *reader, struct orc_table table,
                              uint64_t address, struct orc_rule *rule)
{
    struct dump_memory *memory = &reader->dump->memory;
    uint64_t low = 0;
    uint64_t high = MIN_OF(table.count, UINT32_MAX);
    uint64_t value;

    while (low < high) {
        uint64_t middle = low + (high - low) / 2;
        uint64_t place = table.addresses + middle * sizeof(int32_t);

        if (!dump_read_number(memory, place, sizeof(int32_t), &value))
            return ORC_UNREADABLE;
        if (place + (uint64_t)sign_extend(value, 32) <= address)
            low = middle + 1;
        else
            high = middle;
    }

    if (low == 0)
        return ORC_NO_TABLE;
    if (!dump_read_number(memory, table.entries + (low - 1) * ENTRY_SIZE, ENTRY_SIZE, &value))
        return ORC_UNREADABLE;

    *rule = decode(reader, value);
    return ORC_FOUND;
}

enum orc_search orc_find(const struct orc_reader *reader, uint64_t address, struct orc_rule *rule)
{
    if (!reader->format)
        return ORC_NO_TABLE;

    const struct dump_module *module = dump_module_at(reader->dump, address);
    const struct generated_code *code = dump_generated_code_at(reader->dump, address);

    if (module)
        return search(reader, module->orc, address, rule);
    if (code && !code->copy_of)
        return ORC_NO_TABLE;
    return search(reader, reader->image,
                  code ? code->copy_of + (address - code->range.start) : address, rule);
}
