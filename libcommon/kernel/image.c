#include "kernel/image.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>

#include "base/decompress.h"
#include "elf/build_id.h"

/* The x86 boot protocol, which has the payload's place since version 2.08. */
#define BZIMAGE_SETUP_SECTORS 0x1f1
#define BZIMAGE_MAGIC 0x202
#define BZIMAGE_VERSION 0x206
#define BZIMAGE_PAYLOAD 0x248
#define BZIMAGE_SECTOR_SIZE 512

#define ZBOOT_MAGIC 4
#define ZBOOT_PAYLOAD 8

#define ARM64_FLAGS 0x18
#define ARM64_MAGIC 0x38
#define ARM64_HEADER_SIZE 0x40

#define PE_HEADER 0x3c
#define PE_SECTION_COUNT 6
#define PE_OPTIONAL_HEADER_SIZE 20
#define PE_OPTIONAL_HEADER 24
#define PE_SECTION_MEMORY_SIZE 8
#define PE_SECTION_ADDRESS 12
#define PE_SECTION_FILE_SIZE 16
#define PE_SECTION_OFFSET 20
#define PE_SECTION_HEADER_SIZE 40

#define MOST_EMBEDDED_FILES 64
#define LONGEST_RELEASE 64

static bool has_magic(struct span bytes, uint64_t offset, const char *magic)
{
    return span_starts_with(span_from(bytes, offset), magic, strlen(magic));
}

/* All of these headers are little-endian. A field that is cut off reads as 0. */
static uint64_t field(struct span bytes, uint64_t offset, size_t size)
{
    struct cursor cursor = cursor_over(span_from(bytes, offset), false);

    return cursor_uint(&cursor, size);
}

static bool is_bzimage(struct span bytes)
{
    return has_magic(bytes, BZIMAGE_MAGIC, "HdrS") && field(bytes, BZIMAGE_VERSION, 2) >= 0x208;
}

static bool is_zboot(struct span bytes)
{
    return has_magic(bytes, 0, "MZ") && has_magic(bytes, ZBOOT_MAGIC, "zimg");
}

static bool is_arm64_image(struct span bytes)
{
    return has_magic(bytes, ARM64_MAGIC, "ARM\x64");
}

/* The header of a PE file's .linux section. Its data is NULL when there is none. */
static struct span linux_section_header(struct span bytes)
{
    struct span header = span_from(bytes, field(bytes, PE_HEADER, 4));
    struct span section =
        span_from(header, PE_OPTIONAL_HEADER + field(header, PE_OPTIONAL_HEADER_SIZE, 2));
    uint64_t count = has_magic(bytes, 0, "MZ") && has_magic(header, 0, "PE")
                         ? field(header, PE_SECTION_COUNT, 2)
                         : 0;

    for (; count && !span_starts_with(section, ".linux", sizeof ".linux"); count--)
        section = span_from(section, PE_SECTION_HEADER_SIZE);
    return count ? section : (struct span){0};
}

/* Its size in the file is padded. The data is NULL when it lies outside. */
static struct span linux_section(struct span bytes)
{
    struct span header = linux_section_header(bytes);
    uint64_t size = field(header, PE_SECTION_FILE_SIZE, 4);
    uint64_t memory_size = field(header, PE_SECTION_MEMORY_SIZE, 4);

    return span_part(bytes, field(header, PE_SECTION_OFFSET, 4),
                     memory_size ? MIN_OF(size, memory_size) : size);
}

bool kernel_image_is_wrapped(struct span bytes)
{
    return is_zboot(bytes) || linux_section_header(bytes).data;
}

bool kernel_image_recognise(struct span bytes)
{
    CLEANUP(buffer_deinit) struct buffer start = {0};
    struct error ignored;

    if (compression_detect(bytes) == COMPRESSION_NONE)
        return is_bzimage(bytes) || kernel_image_is_wrapped(bytes) || is_arm64_image(bytes);

    return decompress_start(bytes, ARM64_HEADER_SIZE, &start, &ignored) &&
           is_arm64_image(buffer_span(&start));
}

/* Its data is NULL when the header points outside the file. */
static struct span payload_of(struct span bytes)
{
    if (compression_detect(bytes) != COMPRESSION_NONE)
        return bytes;

    /* Versions differ on whether zboot's size counts the stream's trailer. */
    if (is_zboot(bytes))
        return span_from(bytes, field(bytes, ZBOOT_PAYLOAD, 4));
    if (!is_bzimage(bytes))
        return bytes;

    uint64_t setup_sectors = field(bytes, BZIMAGE_SETUP_SECTORS, 1);
    uint64_t start = ((setup_sectors ? setup_sectors : 4) + 1) * BZIMAGE_SECTOR_SIZE;

    return span_part(bytes, start + field(bytes, BZIMAGE_PAYLOAD, 4),
                     field(bytes, BZIMAGE_PAYLOAD + 4, 4));
}

/* True when the nearest ELF header before `position` starts a file with this ID. */
static bool belongs_to_embedded_file(struct span bytes, size_t position, const char *build_id)
{
    struct error ignored;

    for (size_t start = position & ~(size_t)7; start > 0; start -= 8) {
        if (memcmp(bytes.data + start, ELFMAG, SELFMAG) != 0)
            continue;

        AUTO_ELF struct elf_file *elf = elf_file_open_span(span_from(bytes, start), "", &ignored);

        return elf && build_id_matches(elf->build_id, build_id);
    }
    return false;
}

/* The vDSOs' notes come before the kernel's own, and those of a built-in initramfs after it. */
static char *find_raw_build_id(struct span bytes)
{
    bool big_endian = field(bytes, ARM64_FLAGS, 1) & 1;
    const char *type_and_owner = big_endian ? "\0\0\0\3GNU" : "\3\0\0\0GNU";
    size_t position = ARM64_HEADER_SIZE;

    for (unsigned tries = 0; tries < MOST_EMBEDDED_FILES && position < bytes.size; tries++) {
        const uint8_t *hit =
            memmem(bytes.data + position, bytes.size - position, type_and_owner, 8);

        if (!hit)
            break;
        position = (size_t)(hit - bytes.data);

        struct cursor cursor = cursor_over(span_from(bytes, position - 8), big_endian);
        uint32_t owner_size = cursor_u32(&cursor);
        uint32_t size = cursor_u32(&cursor);
        AUTO_FREE char *build_id = owner_size == 4 && size <= 64
                                       ? build_id_of_bytes(span_part(bytes, position + 8, size))
                                       : NULL;

        if (build_id && !belongs_to_embedded_file(bytes, position, build_id))
            return take_pointer(&build_id);
        position += 8;
    }
    return NULL;
}

static bool adopt_elf(struct kernel_image *image, struct elf_file *elf)
{
    if (!elf)
        return false;

    image->elf = elf;
    image->bytes = elf->bytes;
    image->machine = elf->layout.machine;
    image->build_id = elf->build_id ? must_strdup(elf->build_id) : NULL;
    return true;
}

/* lzo or lzma, or the PE file of another architecture's kernel. */
static bool is_foreign(struct span payload)
{
    return has_magic(payload, 0, "\x89LZO") || span_starts_with(payload, "\x5d\0\0", 3) ||
           has_magic(payload, 0, "MZ");
}

bool kernel_image_unpack(struct kernel_image *image, struct span bytes, const char *name,
                         struct error *error)
{
    if (!kernel_image_recognise(bytes)) {
        error_set(error, ENOEXEC, "%s: not a kernel image", name);
        return false;
    }

    if (linux_section_header(bytes).data)
        bytes = linux_section(bytes);

    struct span payload = payload_of(bytes);

    if (!payload.data)
        return FAIL(error, "%s: truncated kernel image", name);

    if (!is_arm64_image(payload) && !has_magic(payload, 0, ELFMAG)) {
        if (is_foreign(payload))
            return FAIL_UNSUPPORTED(
                error, "%s: its kernel is packed in a format that is not supported", name);
        if (!decompress(payload, &image->unpacked, error)) {
            error_prefix(error, name);
            return false;
        }
        payload = buffer_span(&image->unpacked);
    }

    if (has_magic(payload, 0, ELFMAG))
        return adopt_elf(image, elf_file_open_span(payload, name, error));
    if (!is_arm64_image(payload))
        return FAIL_UNSUPPORTED(error, "%s: holds neither a vmlinux nor an arm64 Image", name);

    image->bytes = payload;
    image->machine = EM_AARCH64;
    image->build_id = find_raw_build_id(payload);
    return true;
}

bool kernel_image_open(struct kernel_image *image, const char *path, struct error *error)
{
    *image = (struct kernel_image){0};
    if (adopt_elf(image, elf_file_open(path, error)))
        return true;
    if (error->code != ENOEXEC || !mapped_file_open(&image->mapping, path, error))
        return false;

    if (kernel_image_unpack(image, image->mapping.bytes, path, error) &&
        (!mapped_file_changed(&image->mapping, path) ||
         FAIL(error, "%s: changed while it was being read", path)))
        return true;

    kernel_image_deinit(image);
    return false;
}

void kernel_image_deinit(struct kernel_image *image)
{
    elf_file_close(image->elf);
    free(image->build_id);
    buffer_deinit(&image->unpacked);
    mapped_file_deinit(&image->mapping);
    *image = (struct kernel_image){0};
}

bool kernel_image_check_intact(const struct kernel_image *image, struct error *error)
{
    if (mapped_file_torn(&image->mapping))
        return FAIL(error, "the kernel image changed while it was being read");
    return !image->elf || elf_file_check_unchanged(image->elf, error);
}

bool kernel_release_is_valid(struct text release)
{
    for (size_t i = 0; i < release.size; i++) {
        if (!isgraph((unsigned char)release.data[i]) || release.data[i] == '/')
            return false;
    }
    return release.size >= 3 && release.size <= LONGEST_RELEASE &&
           isdigit((unsigned char)release.data[0]) && memchr(release.data, '.', release.size);
}

struct text kernel_banner_release(struct text text)
{
    static const char banner[] = "Linux version ";

    while (text.size) {
        text = text_skip(text, text_find(text, banner) + strlen(banner));

        struct text rest = text_head(text, LONGEST_RELEASE + 2);
        struct text release = text_take_field(&rest, ' ');

        if (kernel_release_is_valid(release) && text_starts_with(rest, "("))
            return release;
    }
    return (struct text){0};
}

struct text kernel_image_release(const struct kernel_image *image)
{
    struct span bytes = image->elf ? elf_named_section_bytes(image->elf, ".rodata") : image->bytes;

    return kernel_banner_release((struct text){(const char *)bytes.data, bytes.size});
}

bool kernel_image_stext_offset(const struct kernel_image *image, uint64_t *offset)
{
    struct span header = span_from(image->bytes, field(image->bytes, PE_HEADER, 4));
    struct span section =
        span_from(header, PE_OPTIONAL_HEADER + field(header, PE_OPTIONAL_HEADER_SIZE, 2));

    *offset = field(section, PE_SECTION_ADDRESS, 4);
    return has_magic(header, 0, "PE") && has_magic(section, 0, ".text") && *offset;
}
