/* The index reader, on an entry whose page sums someone has made to match. */
#include "base/hash.h"
#include "fuzz.h"
#include "index/reader.h"

#define SYMBOLS_TRIED 64

static volatile uint64_t sink;

static void touch(struct text text)
{
    sink = hash64(text.data, text.size, 0);
}

static void look_up(const struct image *image, struct index_hint *hint, uint64_t vaddr)
{
    static struct resolution resolution;
    uint32_t missing_unit;

    if (reader_symbol_at(image, hint, vaddr, &resolution.symbol))
        touch(resolution.symbol.name);
    if (!reader_frames_at(image, hint, vaddr, &resolution, &missing_unit))
        return;

    for (size_t i = 0; i < resolution.frame_count; i++) {
        touch(resolution.frames[i].function);
        touch(resolution.frames[i].source);
    }
}

static void read_all(const struct image *image)
{
    CLEANUP(arena_deinit) struct arena names = {0};
    struct index_hint hint = {0};
    struct elf_layout layout;
    struct index_symbol symbol;
    struct index_symbol match;

    (void)reader_layout(image, &layout, &names);
    free(layout.segments);
    free(layout.sections);

    for (size_t i = 0; i < SYMBOLS_TRIED && reader_symbol(image, i, &symbol); i++) {
        touch(symbol.version);
        (void)reader_symbol_named(image, &(struct name_hint){0}, symbol.name, 0, &match);
        look_up(image, &hint, symbol.vaddr);
        look_up(image, &hint, symbol.vaddr + symbol.size / 2);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct image image;

    (void)image_init_checked(&image, (struct span){data, size});
    image_deinit(&image);

    if (size >= sizeof image.header) {
        image_init_trusted(&image, (struct span){data, size});
        read_all(&image);
    }
    return 0;
}
