/* Types from BTF, through libbpf. */
#include <bpf/btf.h>
#include <bpf/libbpf.h>
#include <pthread.h>
#include <stdlib.h>

#include "base/hash.h"
#include "base/map.h"
#include "kernel/types.h"

#define HEADER_SIZE 24

struct btf_types {
    struct type_source base;
    struct btf *btf;

    /* Chains of the structs, unions and typedefs whose names have the same hash. */
    struct number_map first_named;
    uint32_t *next_named;
};

static const struct btf *btf_of(const struct type_source *source)
{
    return ((const struct btf_types *)source)->btf;
}

static struct text name_of(const struct btf *btf, uint64_t type)
{
    return text_of(btf__name_by_offset(btf, btf__type_by_id(btf, (uint32_t)type)->name_off));
}

static bool next_named(struct type_source *source, struct text name, uint64_t *type)
{
    const struct btf_types *types = (struct btf_types *)source;

    do
        *type = *type ? types->next_named[*type]
                      : number_map_get(&types->first_named, hash64(name.data, name.size, 0));
    while (*type && !text_equal(name, name_of(types->btf, *type)));
    return *type != 0;
}

static void index_names(struct btf_types *types)
{
    types->next_named = must_calloc(btf__type_cnt(types->btf), sizeof *types->next_named);

    for (uint32_t id = btf__type_cnt(types->btf) - 1; id > 0; id--) {
        const struct btf_type *entry = btf__type_by_id(types->btf, id);

        if (!btf_is_composite(entry) && !btf_is_typedef(entry))
            continue;

        struct text name = name_of(types->btf, id);
        uint64_t key = hash64(name.data, name.size, 0);

        types->next_named[id] = (uint32_t)number_map_get(&types->first_named, key);
        number_map_put(&types->first_named, key, id);
    }
}

static struct type_facts resolve(struct type_source *source, uint64_t *type)
{
    const struct btf *btf = btf_of(source);

    *type = (uint32_t)btf__resolve_type(btf, (uint32_t)*type);

    const struct btf_type *entry = btf__type_by_id(btf, (uint32_t)*type);

    if (entry && btf_is_array(entry)) {
        const struct btf_array *array = btf_array(entry);
        int64_t size = btf__resolve_size(btf, array->type);

        return (struct type_facts){TYPE_ARRAY, array->type, (uint64_t)MAX_OF(size, 0),
                                   array->nelems};
    }
    if (entry && btf_is_ptr(entry))
        return (struct type_facts){TYPE_POINTER};
    return (struct type_facts){entry && btf_is_composite(entry) ? TYPE_RECORD : TYPE_OTHER};
}

static bool next_member(struct type_source *source, uint64_t record, uint64_t *position,
                        struct type_member *member)
{
    const struct btf *btf = btf_of(source);
    const struct btf_type *entry = btf__type_by_id(btf, (uint32_t)record);
    uint32_t number = (uint32_t)(*position)++;

    if (number >= btf_vlen(entry))
        return false;

    *member = (struct type_member){
        .name = text_of(btf__name_by_offset(btf, btf_members(entry)[number].name_off)),
        .type = btf_members(entry)[number].type,
        .bit_offset = btf_member_bit_offset(entry, number),
        .is_bit_field = btf_member_bitfield_size(entry, number) != 0,
    };
    return true;
}

static void close_types(struct type_source *source)
{
    struct btf_types *types = (struct btf_types *)source;

    btf__free(types->btf);
    number_map_deinit(&types->first_named);
    free(types->next_named);
    free(source);
}

/* How many bytes the header claims, or 0 when it is none. */
static uint64_t claimed_size(struct span bytes)
{
    struct cursor cursor = cursor_over(bytes, span_starts_with(bytes, "\xeb\x9f", 2));
    bool is_btf = cursor_u16(&cursor) == BTF_MAGIC && cursor_u8(&cursor) == BTF_VERSION;

    cursor_skip(&cursor, 1);

    uint64_t header_size = cursor_u32(&cursor);
    uint64_t types_start = cursor_u32(&cursor);
    uint64_t types_end = types_start + cursor_u32(&cursor);
    uint64_t strings_start = cursor_u32(&cursor);
    uint64_t size = header_size + strings_start + cursor_u32(&cursor);

    if (!is_btf || cursor.failed || header_size < HEADER_SIZE || header_size % 4 ||
        types_end > strings_start || size > bytes.size || size > UINT32_MAX)
        return 0;
    return size;
}

/* libbpf has one printer for the whole process, and a program that links us may have set it. */
static struct btf *parse_quietly(const void *bytes, uint32_t size)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

    pthread_mutex_lock(&lock);

    libbpf_print_fn_t printer = libbpf_set_print(NULL);
    struct btf *btf = btf__new(bytes, size);

    libbpf_set_print(printer);
    pthread_mutex_unlock(&lock);
    return btf;
}

struct type_source *btf_types_open(struct span bytes, struct error *error)
{
    uint64_t size = claimed_size(bytes);

    struct btf *btf = size ? parse_quietly(bytes.data, (uint32_t)size) : NULL;

    if (!btf || libbpf_get_error(btf)) {
        error_set(error, 0, "its BTF is damaged, or newer than this libbpf");
        return NULL;
    }

    struct btf_types *types = must_alloc(sizeof *types);

    *types = (struct btf_types){{next_named, resolve, next_member, close_types, METHOD_BTF}, btf};
    index_names(types);
    return &types->base;
}

/* Built-in BPF programs bring small ones of their own. */
struct span btf_search(struct span bytes)
{
    static const char headers[][9] = {"\x9f\xeb\1\0\x18\0\0\0", "\xeb\x9f\1\0\0\0\0\x18"};
    struct span largest = {0};

    for (size_t i = 0; i < COUNT_OF(headers) && !largest.data; i++) {
        struct span rest = bytes;
        const uint8_t *hit;

        while (rest.size &&
               (hit = memmem(rest.data, rest.size, headers[i], sizeof headers[i] - 1))) {
            rest = span_from(rest, (size_t)(hit - rest.data));
            if (claimed_size(rest) > largest.size)
                largest = span_part(rest, 0, claimed_size(rest));
            rest = span_from(rest, 1);
        }
    }
    return largest;
}
