/*
 * A kernel as a boot loader gets it: an x86 bzImage, or an arm64 Image, which may be compressed or
 * wrapped for EFI (zboot). Either, or a vmlinux, may be the .linux section of a PE file, as in a
 * UKI. Unpacked, the first holds a stripped vmlinux, and the second is the kernel's memory from
 * _text on. All zero is an empty image.
 */
#pragma once

#include "elf/elf_file.h"

struct kernel_image {
    struct elf_file *elf; /* the vmlinux, or NULL for an arm64 Image */
    struct span bytes;    /* unpacked */
    uint16_t machine;
    char *build_id; /* or NULL */

    struct buffer unpacked;
    struct mapped_file mapping;
};

/* Tells by the headers alone, so it is cheap. An ELF file, compressed or not, is not recognised. */
bool kernel_image_recognise(struct span bytes);

/* True for zboot and for a UKI, which can be nothing else. */
bool kernel_image_is_wrapped(struct span bytes);

/*
 * Borrows the bytes, which must outlive the image. `name` is for messages. Bytes that are no kernel
 * image fail with the code ENOEXEC, and one of a kind that we do not read with ENOTSUP.
 * The image must be empty, and needs its deinit after a failure too.
 */
bool kernel_image_unpack(struct kernel_image *image, struct span bytes, const char *name,
                         struct error *error);

/* The same for a file, which may also be a vmlinux. After a failure the image is empty. */
bool kernel_image_open(struct kernel_image *image, const char *path, struct error *error);
void kernel_image_deinit(struct kernel_image *image);

/* False for a plain vmlinux, which has its mapping in its ELF file. */
static inline bool kernel_image_is_vmlinuz(const struct kernel_image *image)
{
    return image->mapping.bytes.data != NULL;
}

/* Fails when its file has shrunk since, so that what was read from `bytes` may be zeros. */
bool kernel_image_check_intact(const struct kernel_image *image, struct error *error);

/* What `uname -r` would say, from the kernel's banner, or unknown. Borrowed. */
struct text kernel_image_release(const struct kernel_image *image);

/* In an arm64 Image: how far _stext lies from the start. Only one with an EFI header says. */
bool kernel_image_stext_offset(const struct kernel_image *image, uint64_t *offset);

/* The release in "Linux version 6.1.0-59-amd64 (...", wherever in the text that is, or unknown. */
struct text kernel_banner_release(struct text text);

/* True for a word that can be a release, and is safe as part of a path. */
bool kernel_release_is_valid(struct text release);
