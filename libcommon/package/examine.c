#include "package/examine.h"

#include <errno.h>
#include <pthread.h>
#include <unistd.h>

#include "archive/format.h"
#include "base/decompress.h"
#include "base/path.h"
#include "kernel/image.h"
#include "package/library.h"

/* Examining a file takes about four times its size, so large ones wait for their turn. */
#define LARGE_FILE ((size_t)4 << 20)
#define LARGE_FILES_AT_ONCE ((size_t)320 << 20)

/* A compressed module or kernel is unpacked into memory. */
#define LARGEST_UNPACKED_FILE ((size_t)1 << 30)

/* The name that errors from opening a member start with. */
#define SUBJECT "it"

/* Enough to tell a static library from a .deb. */
#define MAGIC_SIZE 24

static pthread_mutex_t turn_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t turn_ended = PTHREAD_COND_INITIALIZER;
static size_t bytes_in_hand;

static size_t begin_turn(size_t size)
{
    if (size < LARGE_FILE)
        return 0;

    pthread_mutex_lock(&turn_lock);
    while (bytes_in_hand && bytes_in_hand + size > LARGE_FILES_AT_ONCE)
        pthread_cond_wait(&turn_ended, &turn_lock);
    bytes_in_hand += size;
    pthread_mutex_unlock(&turn_lock);
    return size;
}

static void end_turn(const size_t *size)
{
    pthread_mutex_lock(&turn_lock);
    bytes_in_hand -= *size;
    pthread_cond_broadcast(&turn_ended);
    pthread_mutex_unlock(&turn_lock);
}

void member_unreadable(struct member *member, const char *cause)
{
    findings_add(&member->findings, CHECK_UNREADABLE, SEVERITY_ERROR, "%s", cause);
}

static void condemn(struct member *member, const struct error *error)
{
    struct text cause = text_of(error->message);

    text_take_prefix(&cause, SUBJECT ": ");
    if (error->code == ENOTSUP)
        findings_add_unsupported(&member->findings, cause.data);
    else if (error->code == EFBIG || error->code == ENOMEM)
        member_unreadable(member, cause.data);
    else
        facts_condemn(&member->facts, cause.data, &member->findings);
}

static struct text name_of(const struct member *member)
{
    return text_of(path_name(member->location));
}

static bool has_kernel_name(const struct member *member)
{
    struct text name = name_of(member);

    return text_starts_with(name, "vmlinu") || text_starts_with(name, "bzImage") ||
           text_is(name, "Image") || text_starts_with(name, "Image.") ||
           text_starts_with(name, "Image-");
}

/* Outside a folder of modules, a .ko file may well be Korean text. */
static bool must_be_elf(const struct member *member)
{
    static const char *const modules[] = {".ko", ".ko.xz", ".ko.zst", ".ko.gz", NULL};

    return (member_id_path(member) && text_ends_with(name_of(member), ".debug")) ||
           (text_ends_with_any(name_of(member), modules) &&
            strstr(member->location, "lib/modules/"));
}

static bool is_code_file(struct span start)
{
    return span_starts_with(start, ELFMAG, SELFMAG) ||
           package_format_of(start) == FORMAT_STATIC_LIBRARY;
}

/* Syslinux loads these itself, before there is a system that could run a debugger. */
static bool is_boot_loader_module(const struct member *member)
{
    struct text name = name_of(member);

    return text_ends_with(name, ".c32") || text_is(name, "ldlinux.e32") ||
           text_is(name, "ldlinux.e64");
}

/* Its name says that it holds code, and it is packed in a way that we know only the name of. */
static const char *unsupported_packing(const struct member *member, struct span start)
{
    static const char *const marks[] = {".ko.", ".so.", ".debug.", ".a.", NULL};
    static const char *const endings[] = {".ko", ".debug", ".a", NULL};
    bool holds_code = has_kernel_name(member) || text_contains_any(name_of(member), marks) ||
                      text_ends_with_any(name_of(member), endings) ||
                      strstr(member->location, "bin/");

    return holds_code ? unsupported_format_name(start) : NULL;
}

bool is_worth_examining(const struct member *member, struct span start)
{
    CLEANUP(buffer_deinit) struct buffer unpacked = {0};
    struct error ignored;

    if (is_code_file(start) || must_be_elf(member) || has_kernel_name(member) ||
        unsupported_packing(member, start))
        return true;
    if (compression_detect(start) == COMPRESSION_NONE)
        return kernel_image_recognise(start);

    /* Some formats give nothing until a whole block is there. */
    return !decompress_start(start, MAGIC_SIZE, &unpacked, &ignored) ||
           is_code_file(buffer_span(&unpacked));
}

void member_pass_over(struct member *member, struct span start)
{
    member->is_package = format_is_package(package_format_of(start));
    member->facts.passed_over =
        member->is_package ? "an archive, which is opened only as an operand" : "not an ELF file";
}

/* Failing its banner, its path tells: boot/vmlinuz-RELEASE, or lib/modules/RELEASE/vmlinuz. */
static void note_release(struct member *member, const struct kernel_image *image)
{
    AUTO_FREE char *directory = path_directory(member->location);
    struct text release = kernel_image_release(image);
    const char *dash = strchr(path_name(member->location), '-');

    if (!release.size)
        release = text_of(dash ? dash + 1 : path_name(directory));
    if (kernel_release_is_valid(release))
        member->facts.release = arena_copy(&member->facts.names, release).data;
}

/* Where there is a vmlinuz, there may be its signature and its sum too. */
static bool must_be_kernel(const struct member *member, struct span bytes)
{
    struct text name = name_of(member);

    return (text_is(name, "vmlinuz") || text_starts_with(name, "vmlinuz-")) &&
           bytes.size > FORMAT_START_SIZE && memchr(bytes.data, '\0', FORMAT_START_SIZE) &&
           !format_is_package(package_format_of(bytes));
}

static bool examine_kernel(struct member *member, struct span bytes)
{
    CLEANUP(kernel_image_deinit) struct kernel_image image = {0};
    struct error error;

    if (!kernel_image_unpack(&image, bytes, SUBJECT, &error)) {
        /* Boot loaders and memory testers have a bzImage's header too. */
        bool is_meant =
            has_kernel_name(member) || !member->package || kernel_image_is_wrapped(bytes);

        if (error.code == ENOEXEC && must_be_kernel(member, bytes))
            error_set(&error, ENOTSUP, "its form of kernel image is not x86's or arm64's");
        if (error.code == ENOEXEC || !is_meant)
            return false;

        condemn(member, &error);
        return true;
    }

    member->facts.role = ROLE_KERNEL;
    member->facts.is_kernel = member->facts.needs_dwarf = true;
    note_release(member, &image);
    member->facts.build_id = take_pointer(&image.build_id);
    if (!member->facts.build_id)
        facts_miss_build_id(&member->facts, &member->findings);
    return true;
}

/* Leaves the buffer empty when the start shows that it holds no code. */
static bool unpack(const struct member *member, struct span packed, size_t limit,
                   struct buffer *out, struct error *error)
{
    /* Damage matters only where the name, or what can be unpacked, says that it holds code. */
    bool started = decompress_start(packed, MAGIC_SIZE, out, error);
    bool holds_code = is_code_file(buffer_span(out));

    out->size = 0;
    if (!started && must_be_elf(member))
        return false;
    if (!holds_code)
        return true;

    bool is_too_large = decompress_declared_size(packed) > limit;

    if (!is_too_large && !decompress_start(packed, limit + 1, out, error))
        return false;
    if (!is_too_large && out->size <= limit)
        return true;

    error_set(error, EFBIG, "unpacks to more than the limit of %zu bytes", limit);
    return false;
}

static bool examine_other(struct member *member, struct span bytes)
{
    const char *packing = unsupported_packing(member, bytes);

    if (packing) {
        AUTO_FREE char *what = must_format("it is in the format %s", packing);

        findings_add_unsupported(&member->findings, what);
    } else if (must_be_elf(member)) {
        facts_condemn(&member->facts, bytes.size ? "not an ELF file" : "empty file",
                      &member->findings);
    } else if (examine_kernel(member, bytes)) {
        return true;
    } else if (!member->package &&
               (span_starts_with(bytes, "MZ", 2) || kernel_image_recognise(bytes))) {
        member_unreadable(member, "a PE file or a boot image that holds no Linux kernel; only ELF "
                                  "files, kernels and packages can be checked");
    } else {
        member_pass_over(member, bytes);
        return false;
    }
    return true;
}

bool examine_bytes(struct member *member, struct span bytes, const struct verify_settings *settings)
{
    CLEANUP(buffer_deinit) struct buffer unpacked = {0};
    size_t limit = (size_t)MIN_OF(settings->max_unpacked, LARGEST_UNPACKED_FILE);
    struct span contents = bytes;
    struct error error;

    if (compression_detect(bytes) != COMPRESSION_NONE) {
        if (!unpack(member, bytes, limit, &unpacked, &error)) {
            condemn(member, &error);
            return true;
        }
        contents = buffer_span(&unpacked);
        member->is_packed = true;
    }

    if (!is_code_file(contents))
        return examine_other(member, bytes);

    if (!span_starts_with(contents, ELFMAG, SELFMAG)) {
        library_examine(&member->facts, contents, settings, &member->findings);
        return true;
    }

    if (is_boot_loader_module(member)) {
        member->facts.passed_over = "a module of a boot loader";
        return true;
    }

    CLEANUP(end_turn) size_t turn = begin_turn(contents.size);
    AUTO_ELF struct elf_file *elf = elf_file_open_span(contents, SUBJECT, &error);

    if (elf)
        facts_examine(&member->facts, elf, member_is_among_debug_files(member), settings,
                      &member->findings);
    else
        condemn(member, &error);

    if (member->facts.is_kernel && member_is_binary(member))
        note_release(member, &(struct kernel_image){.elf = elf});
    return true;
}

bool examine_descriptor(struct member *member, int descriptor, const char *path,
                        const struct verify_settings *settings)
{
    CLEANUP(mapped_file_deinit) struct mapped_file file = {0};
    struct error error;

    if (!mapped_file_init(&file, descriptor, "cannot be mapped", &error)) {
        member_unreadable(member, error.message);
        return true;
    }
    if (!examine_bytes(member, file.bytes, settings))
        return false;

    if (mapped_file_changed(&file, path)) {
        facts_deinit(&member->facts);
        findings_deinit(&member->findings);
        member_unreadable(member, "changed while it was being read");
    }
    return true;
}

int member_open(struct member *member, const char *path)
{
    struct stat status;
    struct error error;
    int descriptor = file_open_regular(path, &status, &error);

    if (descriptor < 0) {
        struct text cause = text_of(error.message);

        if (text_take_prefix(&cause, path))
            text_take_prefix(&cause, ": ");
        member_unreadable(member, cause.data);
    }
    return descriptor;
}

void examine_path(struct member *member, const char *path, const struct verify_settings *settings)
{
    AUTO_CLOSE int descriptor = member_open(member, path);
    uint8_t start[FORMAT_START_SIZE];

    if (descriptor < 0)
        return;

    ssize_t got = pread(descriptor, start, sizeof start, 0);

    if (got < 0)
        member_unreadable(member, strerror(errno));
    else if (is_worth_examining(member, (struct span){start, (size_t)got}))
        examine_descriptor(member, descriptor, path, settings);
    else
        member_pass_over(member, (struct span){start, (size_t)got});
}
