#include "elf/build_id.h"

#include <ctype.h>

#include "elf/notes.h"

#define PADDED_LENGTH 40
#define SHORTEST_LENGTH 4
#define GO_NOTE_REACH 256

char *build_id_of_bytes(struct span bytes)
{
    static const char digits[] = "0123456789abcdef";

    if (bytes.size == 0)
        return NULL;

    char *hex = must_alloc(2 * bytes.size + 1);

    for (size_t i = 0; i < bytes.size; i++) {
        hex[2 * i] = digits[bytes.data[i] >> 4];
        hex[2 * i + 1] = digits[bytes.data[i] & 15];
    }
    hex[2 * bytes.size] = '\0';
    return hex;
}

/* Go's linker puts the GNU note just before its own, outside PT_NOTE. */
static struct span find_before_go_note(const struct elf_file *elf)
{
    const struct elf_segment *go_note = layout_find_segment(&elf->layout, PT_NOTE);

    if (!go_note || !elf_go_build_id(elf).data)
        return (struct span){0};

    for (uint64_t back = 16; back <= GO_NOTE_REACH && back <= go_note->offset; back += 4) {
        struct cursor cursor = elf_cursor(elf, span_part(elf->bytes, go_note->offset - back, back));
        struct note note;

        if (note_next(&cursor, 4, &note) && note.type == NT_GNU_BUILD_ID &&
            text_is(note.owner, "GNU"))
            return note.description;
    }
    return (struct span){0};
}

char *build_id_of_file(const struct elf_file *elf)
{
    struct span bytes = elf_find_note(elf, "GNU", NT_GNU_BUILD_ID);

    if (bytes.size == 0 && elf->layout.section_count == 0)
        bytes = find_before_go_note(elf);
    return build_id_of_bytes(bytes);
}

char *build_id_parse(struct text text)
{
    if (text.size < SHORTEST_LENGTH || text.size % 2 != 0 || !text_is_hex(text))
        return NULL;

    char *hex = text_copy(text);

    for (char *digit = hex; *digit; digit++)
        *digit = (char)tolower((unsigned char)*digit);
    return hex;
}

struct text build_id_unpadded(const char *build_id)
{
    struct text id = text_of(build_id);

    while (id.size <= PADDED_LENGTH && id.size > SHORTEST_LENGTH && text_ends_with(id, "00"))
        id.size -= 2;
    return id;
}

bool build_id_matches(const char *a, const char *b)
{
    return a && b && text_equal(build_id_unpadded(a), build_id_unpadded(b));
}

void build_id_add_spellings(const char *build_id, struct string_list *spellings)
{
    size_t length = strlen(build_id);
    size_t shortest = build_id_unpadded(build_id).size;

    string_list_add(spellings, build_id);

    /* Besides the shortest, the lengths that linkers write: MD5 or a UUID, and xxhash. */
    for (size_t shorter = length; length == PADDED_LENGTH && shorter > shortest;) {
        shorter -= 2;
        if (shorter == shortest || shorter == 32 || shorter == 16)
            *ARRAY_PUSH(spellings) = text_copy((struct text){build_id, shorter});
    }
}
