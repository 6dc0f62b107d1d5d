#include "archive/format.h"

#include "base/decompress.h"
#include "base/mapped_file.h"

#define TAR_HEADER_SIZE 512
#define TAR_MAGIC 257

#define HAS_MAGIC(bytes, literal) span_starts_with(bytes, literal, sizeof(literal) - 1)

static bool is_tar_or_cpio(struct span start)
{
    return HAS_MAGIC(span_from(start, TAR_MAGIC), "ustar") || HAS_MAGIC(start, "07070");
}

enum package_format package_format_of(struct span start)
{
    CLEANUP(buffer_deinit) struct buffer unpacked = {0};
    struct error ignored;

    if (HAS_MAGIC(start, "!<arch>\ndebian-binary"))
        return FORMAT_DEB;
    if (HAS_MAGIC(start, "!<arch>\n"))
        return FORMAT_STATIC_LIBRARY;
    if (HAS_MAGIC(start, "\xed\xab\xee\xdb"))
        return FORMAT_RPM;
    if (HAS_MAGIC(start, "PK\3\4") || HAS_MAGIC(start, "PK\5\6"))
        return FORMAT_ZIP;

    if (decompress_start(start, TAR_HEADER_SIZE, &unpacked, &ignored))
        start = buffer_span(&unpacked);
    return is_tar_or_cpio(start) ? FORMAT_TAR : FORMAT_UNKNOWN;
}

enum package_format package_format_at(const char *path)
{
    CLEANUP(mapped_file_deinit) struct mapped_file file = {0};
    struct error ignored;

    return mapped_file_open(&file, path, &ignored) ? package_format_of(file.bytes) : FORMAT_UNKNOWN;
}

const char *unsupported_format_name(struct span start)
{
    static const struct {
        const char *magic, *name;
    } formats[] = {
        {"LZIP", "lzip"},          {"\x89LZO", "lzop"},          {"\x1f\x9d", "compress"},
        {"LRZI", "lrzip"},         {"7z\xbc\xaf\x27\x1c", "7z"}, {"Rar!\x1a\x07", "rar"},
        {"xar!", "xar"},           {"hsqs", "squashfs"},         {"ADB.", "apk version 3"},
        {"ADBd", "apk version 3"}, {"ADBc", "apk version 3"},    {"0.93", "deb version 0"},
        {"!<thin>\n", "thin ar"},
    };

    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        if (span_starts_with(start, formats[i].magic, strlen(formats[i].magic)))
            return formats[i].name;
    }
    return NULL;
}
