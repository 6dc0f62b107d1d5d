#include "package/record.h"

#include <stdlib.h>

#include "base/escape.h"
#include "base/limits.h"
#include "base/report.h"
#include "base/setting.h"
#include "base/sort.h"
#include "elf/build_id.h"
#include "elf/plt.h"

#define TITLE "# elf-verify record"
#define FORMAT_VERSION 1

/* A longer name is cut, so that its line stays within the limit however it is escaped. */
#define LONGEST_NAME (LIMIT_LINE_LENGTH / 16)

#define MOST_ALIASES 32

void record_deinit(struct record *record)
{
    free(record->build_id);
    free(record->items);
    arena_deinit(&record->keys);
    *record = (struct record){0};
}

/* From a file */

/* With spaces escaped too, a record survives an editor that turns its TABs into them. */
static void add_name(struct buffer *key, struct text name)
{
    for (name = text_head(name, LONGEST_NAME); name.size;) {
        size_t size = MAX_OF(utf8_character_size(name), 1);

        if (text_trim(text_head(name, size)).size == 0) {
            for (size_t i = 0; i < size; i++)
                buffer_format(key, "\\x%02x", (uint8_t)name.data[i]);
        } else {
            escape_text(key, text_head(name, size));
        }
        name = text_skip(name, size);
    }
}

static void add_place(struct record *record, const struct elf_layout *layout, const char *kind,
                      const struct symbol *symbol)
{
    CLEANUP(buffer_deinit) struct buffer key = {0};
    struct record_entry entry = {.vaddr = symbol->vaddr,
                                 .size = symbol->size,
                                 .is_function = symbol_type_is_code(symbol->type)};
    struct error ignored;

    buffer_format(&key, "%s\t", kind);
    add_name(&key, symbol->name);
    if (symbol->version.size) {
        buffer_add_string(&key, symbol->old_version ? "@" : "@@");
        add_name(&key, symbol->version);
    }

    if (!layout_vaddr_to_offset(layout, symbol->vaddr, &entry.offset, &ignored))
        entry.offset = RECORD_NO_OFFSET;

    /* The vaddrs that we make up for an ET_REL file are no part of the format. */
    for (size_t i = layout->section_count; layout->type == ET_REL && i-- > 0;) {
        const struct elf_section *section = &layout->sections[i];

        if (section->flags & SHF_ALLOC && section->vaddr <= entry.vaddr) {
            entry.vaddr -= section->vaddr;
            break;
        }
    }

    entry.key = arena_copy(&record->keys, buffer_text(&key)).data;
    *ARRAY_PUSH(record) = entry;
}

static void add_stub_aliases(struct record *record, const struct elf_layout *layout,
                             const struct symbol_set *symbols, const struct plt_entry *stub)
{
    size_t end =
        count_keys_up_to(symbols->items, symbols->count, sizeof *symbols->items, stub->resolver);

    for (size_t i = end; i-- > 0 && end - i <= MOST_ALIASES;) {
        const struct symbol *alias = &symbols->items[i];

        if (alias->vaddr != stub->resolver || alias->type != SYMBOL_IFUNC)
            continue;

        AUTO_FREE char *name =
            must_format("%.*s@plt", TEXT_ARGS(text_head(alias->name, LONGEST_NAME)));

        add_place(record, layout, "plt", &(struct symbol){stub->vaddr, stub->size, text_of(name)});
    }
}

bool record_of_file(struct record *record, const struct elf_file *elf, const struct elf_file *debug,
                    enum record_purpose purpose, struct error *error)
{
    CLEANUP(symbol_set_deinit) struct symbol_set symbols = {0};
    CLEANUP(plt_deinit) struct plt plt = {0};

    if (elf->truncated)
        return FAIL(error, "%s: truncated", elf->path);
    if (elf->debug_only)
        return FAIL(error, "%s: a debug file has no offsets or stubs; give the binary", elf->path);

    record->has_build_id_line = true;
    record->build_id = elf->build_id ? must_strdup(elf->build_id) : NULL;

    symbol_set_add_file(&symbols, elf, elf, 0);
    if (debug)
        symbol_set_add_file(&symbols, debug, elf, 0);
    symbol_set_finish(&symbols);
    record->is_stripped = !symbols.has_static_table;

    for (size_t i = 0; i < symbols.count; i++) {
        if (symbols.items[i].name.size)
            add_place(record, &elf->layout, "symbol", &symbols.items[i]);
    }

    if (!plt_read(&plt, elf, &symbols, error))
        report_warning("%s; its stubs are left out", error->message);

    for (size_t i = 0; i < plt.count; i++) {
        const struct plt_entry *stub = &plt.items[i];

        if (stub->kind == PLT_STUB && stub->name.size)
            add_place(record, &elf->layout, "plt",
                      &(struct symbol){stub->vaddr, stub->size, stub->name});
        if (stub->resolver && purpose == RECORD_TO_CHECK)
            add_stub_aliases(record, &elf->layout, &symbols, stub);
    }
    return elf_file_check_unchanged(elf, error);
}

/* Writing */

void record_add_offset(struct buffer *out, uint64_t offset)
{
    if (offset == RECORD_NO_OFFSET)
        buffer_add_char(out, '-');
    else
        buffer_add_hex(out, offset);
}

char *record_line_of(const struct record_entry *entry)
{
    CLEANUP(buffer_deinit) struct buffer line = {0};

    buffer_format(&line, "%s\t0x%jx\t", entry->key, (uintmax_t)entry->vaddr);
    record_add_offset(&line, entry->offset);
    buffer_format(&line, "\t0x%jx\n", (uintmax_t)entry->size);
    return text_copy(buffer_text(&line));
}

void record_write(const struct record *record, struct buffer *out)
{
    CLEANUP(string_list_deinit) struct string_list lines = {0};

    *ARRAY_PUSH(&lines) = must_format(TITLE " %d\n", FORMAT_VERSION);
    if (record->has_build_id_line)
        *ARRAY_PUSH(&lines) =
            must_format("build-id\t%s\n", record->build_id ? record->build_id : "-");
    for (size_t i = 0; i < record->count; i++)
        *ARRAY_PUSH(&lines) = record_line_of(&record->items[i]);

    string_list_sort(&lines);

    for (size_t i = 0; i < lines.count; i++)
        buffer_add_string(out, lines.items[i]);
}

/* Reading. The errors of one line give only a cause. */

static bool read_build_id(struct record *record, struct text rest, struct error *error)
{
    struct text id = text_take_word(&rest);

    if (record->has_build_id_line)
        return FAIL(error, "a second build-id line; a record is of one binary");

    record->has_build_id_line = true;
    record->build_id = build_id_parse(id);

    /* build_id_parse() refuses an ID of one byte, which a linker will write if told to. */
    if (id.size == 2 && text_is_hex(id))
        record->build_id =
            must_format("%x%x", hex_digit_value(id.data[0]), hex_digit_value(id.data[1]));

    if ((!record->build_id && !text_is(id, "-")) || text_trim(rest).size)
        return FAIL(error, "expected a build ID in hexadecimal, or -");
    return true;
}

static bool read_entry(struct record *record, struct text kind, struct text rest,
                       struct error *error)
{
    struct record_entry entry = {.offset = RECORD_NO_OFFSET};
    struct text name = text_take_word(&rest);
    struct text vaddr = text_take_word(&rest);
    struct text offset = text_take_word(&rest);

    if (!text_parse_hex(vaddr, &entry.vaddr) || !text_parse_hex(text_trim(rest), &entry.size) ||
        (!text_is(offset, "-") && !text_parse_hex(offset, &entry.offset)))
        return FAIL(error, "expected a name, then a vaddr, an offset and a size in hexadecimal");

    AUTO_FREE char *key = must_format("%.*s\t%.*s", TEXT_ARGS(kind), TEXT_ARGS(name));

    entry.key = arena_copy(&record->keys, text_of(key)).data;
    *ARRAY_PUSH(record) = entry;
    return true;
}

static bool read_title(struct text rest, bool *titled, struct error *error)
{
    uint64_t version;

    *titled = true;
    if (!text_parse_decimal(text_trim(rest), &version))
        return FAIL(error, "expected the version, and then the end of the line (LF or CRLF)");
    if (version != FORMAT_VERSION)
        return FAIL(error,
                    "a record of a version that this release does not know; use a later elfbox");
    return true;
}

/* The title with any blanks between its words. */
static bool take_title(struct text *line)
{
    struct text rest = *line;

    for (struct text title = text_of(TITLE); title.size;) {
        if (!text_equal(text_take_word(&title), text_take_word(&rest)))
            return false;
    }
    *line = rest;
    return true;
}

static bool read_line(struct record *record, struct text line, bool *titled, struct error *error)
{
    if (line.size && memchr(line.data, '\0', line.size))
        return FAIL(error,
                    "holds NUL bytes, so this is no record; %s takes the record, then the binary",
                    setting_name(SETTING_EXPECT));
    if (take_title(&line))
        return read_title(line, titled, error);
    if (line.size == 0 || line.data[0] == '#')
        return true;
    if (!*titled)
        return FAIL(error, "expected '" TITLE " 1' first; make a record with %s",
                    setting_name(SETTING_RECORD));

    struct text kind = text_take_word(&line);

    if (text_is(kind, "build-id"))
        return read_build_id(record, line, error);
    if (text_is(kind, "symbol") || text_is(kind, "plt"))
        return read_entry(record, kind, line, error);
    return FAIL(error, "expected build-id, plt or symbol");
}

bool record_read(struct record *record, struct line_reader *reader, struct error *error)
{
    struct line line;
    bool titled = false;

    while (line_reader_next(reader, &line)) {
        if (line.overlong)
            return FAIL(error, "%s: line %zu: longer than the limit of 1 MiB", reader->name,
                        reader->number);
        if (!read_line(record, text_trim(line.text), &titled, error))
            return FAIL(error, "%s: line %zu: %s", reader->name, reader->number, error->message);
    }

    if (!line_reader_check(reader, error))
        return false;
    return record->has_build_id_line || record->count ||
           FAIL(error, "%s: holds nothing to expect; make a record with %s", reader->name,
                setting_name(SETTING_RECORD));
}

bool record_load(struct record *record, const char *path, struct error *error)
{
    CLEANUP(line_reader_deinit) struct line_reader reader;

    return line_reader_open(&reader, path, error) && record_read(record, &reader, error);
}
