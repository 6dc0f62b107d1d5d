/*
 * Where the kernel lay. Two slides are in play: that of the boot which is asked about, and that of
 * the boot which kallsyms was read from. They differ for an old log, and for a System.map.
 */
#include <inttypes.h>

#include "base/report.h"
#include "base/setting.h"
#include "kernel/state.h"
#include "space/kernel_bias.h"

#define X86_64_USUAL_TEXT UINT64_C(0xffffffff81000000)
#define X86_64_KASLR_RANGE (UINT64_C(1) << 30)
#define X86_64_ALIGNMENT (UINT64_C(2) << 20)

/* _stext is no further than this from _text. */
#define LARGEST_HEADER (UINT64_C(2) << 20)

static bool find_link_address(struct kernel *kernel, const char *anchor, uint64_t *vaddr)
{
    if ((kernel_binary(kernel) && image_symbol_vaddr(kernel->binary, text_of(anchor), vaddr)) ||
        kernel_start_vaddr(kernel->named_image.elf, text_of(anchor), vaddr))
        return true;

    struct kallsyms *map = kernel_system_map(kernel);
    const struct ksym *symbol = map ? kallsyms_core_symbol(map, anchor) : NULL;

    *vaddr = symbol ? symbol->address : 0;
    return symbol || (kernel_vmlinuz(kernel) &&
                      kernel_start_vaddr(kernel_vmlinuz(kernel)->elf, text_of(anchor), vaddr));
}

/* "Kernel Offset: SLIDE from BASE" tells whether a table is that boot's, or at link addresses. */
static bool slide_by_logged_base(const struct kernel_request *request, uint64_t anchor,
                                 uint64_t *slide)
{
    uint64_t distance = anchor - request->logged_base;

    *slide = distance - request->slide < LARGEST_HEADER ? request->slide : 0;
    return request->logged_base && distance - *slide < LARGEST_HEADER;
}

static bool measure_table(struct kernel *kernel, uint64_t *slide, struct error *error)
{
    CLEANUP(kallsyms_deinit) struct kallsyms start = {0};
    const struct kallsyms *table = kernel_table_start(kernel, &start, error);
    uint64_t linked;

    if (!table)
        return false;
    if (table->hidden)
        return kernel_fail_hidden(kernel, error);
    if (!table->anchor)
        return FAIL(error, "kallsyms lists neither _stext nor _text; give %s",
                    setting_name(SETTING_SLIDE));

    uint64_t address = table->anchor_address;

    if (find_link_address(kernel, table->anchor, &linked)) {
        *slide = address - linked;
        return true;
    }
    if (slide_by_logged_base(&kernel->request, address, slide))
        return true;

    *slide = address - X86_64_USUAL_TEXT;
    if (*slide >= X86_64_KASLR_RANGE || *slide % X86_64_ALIGNMENT)
        return FAIL(error,
                    "%s: the slide is unknown without a vmlinux or a System.map; install the "
                    "kernel's debug package, or give %s",
                    kernel_name(kernel), setting_name(SETTING_FILE));

    report_warning("%s: no image was found; assuming x86-64's usual link address, 0x%" PRIx64,
                   kernel_name(kernel), X86_64_USUAL_TEXT);
    return true;
}

static bool table_slide(struct kernel *kernel, uint64_t *slide, struct error *error)
{
    struct attempt *attempt = &kernel->table_slide_attempt;

    if (!attempt->made)
        attempt->succeeded = measure_table(kernel, &kernel->table_slide, &attempt->error);
    attempt->made = true;

    *slide = kernel->table_slide;
    return attempt_result(attempt, error);
}

bool kernel_is_image_alone(const struct kernel *kernel)
{
    const struct kernel_request *request = &kernel->request;

    return request->image && !request->kallsyms && !request->dump && !kernel->has_system;
}

bool kernel_slide(struct kernel *kernel, uint64_t *slide, struct error *error)
{
    *slide = kernel->request.has_slide ? kernel->request.slide : 0;
    if (kernel->request.has_slide || kernel_is_image_alone(kernel))
        return true;

    if (kernel->request.image && !kernel_binary(kernel) &&
        !attempt_result(&kernel->binary_attempt, error))
        return false;
    return table_slide(kernel, slide, error);
}

/* With a slide that was typed and no image to measure by, the user's word is all there is. */
static bool assume_table_slide(struct kernel *kernel, uint64_t *slide, struct error *error)
{
    const struct kernel_request *request = &kernel->request;

    *slide = request->slide - kernel->table_shift;
    if (kernel->source || table_slide(kernel, slide, error))
        return true;

    const struct kallsyms *table = kernel_table(kernel, NULL);

    if (!table || table->hidden || request->slide_is_logged)
        return false;

    *slide = request->kallsyms && !table->has_modules ? 0 : request->slide;
    return true;
}

bool kernel_is_same_boot(struct kernel *kernel)
{
    uint64_t slide;

    if (kernel->source)
        return kernel_table(kernel, NULL) && kernel->table_shift == 0;
    if (!kernel->request.has_slide)
        return true;
    if (assume_table_slide(kernel, &slide, NULL))
        return slide == kernel->request.slide;

    /* A tree with sysfs and no kallsyms has nothing to contradict the user with. */
    return !kernel->request.slide_is_logged && !kernel_table(kernel, NULL);
}

/* False when it has no table, or one whose addresses are hidden. */
static bool start_listing(struct kernel *kernel, struct listing *listing)
{
    listing->kernel = kernel;
    listing->table = kernel_table(kernel, &listing->no_addresses);
    return listing->table &&
           (!listing->table->hidden || kernel_fail_hidden(kernel, &listing->no_addresses));
}

struct listing *kernel_image_listing(struct kernel *kernel)
{
    struct listing *listing = &kernel->image_listing;

    if (listing->kernel)
        return listing;

    bool is_usable = start_listing(kernel, listing);
    uint64_t slide = 0;

    if (is_usable && kernel->request.has_slide) {
        listing->has_addresses = listing->has_vaddrs =
            assume_table_slide(kernel, &slide, &listing->no_addresses);
        listing->to_address = kernel->request.slide - slide;
    } else if (is_usable) {
        /* Vaddrs alone are not worth unpacking a vmlinuz for. */
        listing->has_addresses = true;
        listing->has_vaddrs = kernel->named_image.elf && table_slide(kernel, &slide, NULL);
    }
    listing->to_vaddr = -slide;

    if (!listing->has_addresses && kernel_system_map(kernel)) {
        listing->table = &kernel->system_map;
        listing->has_vaddrs = true;
        listing->to_vaddr = 0;
        listing->has_addresses = kernel->request.has_slide || kernel_is_image_alone(kernel);
        listing->to_address = kernel->request.slide;
    }
    return listing;
}

/* Modules and generated code are where kallsyms says, or nowhere. */
struct listing *kernel_module_listing(struct kernel *kernel)
{
    struct listing *listing = &kernel->module_listing;

    if (!listing->kernel && start_listing(kernel, listing) &&
        !(listing->has_addresses = kernel_is_same_boot(kernel)))
        error_set(&listing->no_addresses, 0, "it is not known where modules lay in that boot");
    return listing;
}
