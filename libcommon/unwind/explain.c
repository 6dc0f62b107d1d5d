/* The words for how a frame was reached, and for why a walk stopped. */
#include <inttypes.h>

#include "base/setting.h"
#include "unwind/step.h"

const char *frame_method_name(enum frame_method method)
{
    static const char *const names[] = {"eh_frame",  "debug_frame", "exidx",         "go",
                                        "registers", "signal",      "frame_pointer", "call",
                                        "recorded",  "orc"};

    return names[method];
}

static const char *path_of(const struct site *site)
{
    return site->object ? site->object->path : "code of no file";
}

void walk_explain_no_file(const struct walk *walk, const struct site *site, struct error *error)
{
    const char *build_id = site->object ? site->object->build_id : NULL;
    struct code_address code;
    struct error cause;

    if (site->module && module_layout(site->module)->machine != walk->start.target.arch->machine)
        error_set(&cause, 0, "%s: is for another machine", path_of(site));
    else if (site->module)
        error_set(&cause, 0,
                  "%s: only its debug file was found, and the unwind rules are in the file itself",
                  path_of(site));
    else
        space_resolve(walk->start.space, site->address, !site->rule.is_exact, &code, &cause);

    if (build_id)
        error_set(error, 0, "%s; give the file with build ID %s by %s, %s or debuginfod",
                  cause.message, build_id, setting_name(SETTING_SEARCH),
                  setting_name(SETTING_ROOT));
    else
        error_set(error, 0, "%s; give the file by %s, %s or %s", cause.message,
                  setting_name(SETTING_FILE), setting_name(SETTING_SEARCH),
                  setting_name(SETTING_ROOT));
}

static void explain_no_call(struct walk *walk, struct error *error)
{
    const struct site *site = walk_site(walk, walk->end_address, false);

    error_set(error, 0, "the return address 0x%" PRIx64 " follows no call in %s: %s",
              walk->end_address, path_of(site),
              site->object && site->object->is_verified
                  ? "the stack is damaged, or was switched by hand"
                  : "the file is another build, or the stack is damaged");
}

static void explain_no_rule(const struct site *site, struct error *error)
{
    if (!site->module || site->object->is_generated)
        error_set(error, 0,
                  "0x%" PRIx64 " is in code of no ELF file, and no frame pointer leads on from it",
                  site->address);
    else
        error_set(error, 0,
                  "%s: no unwind rule covers vaddr 0x%" PRIx64
                  ", and no frame pointer leads on from it; %s",
                  path_of(site), site->vaddr,
                  module_has_lines(site->module) ? "build it with -fasynchronous-unwind-tables"
                                                 : "its debug file may have one");
}

void walk_explain(struct walk *walk, struct error *error)
{
    const char *path = walk->depth ? path_of(&walk->current) : "the thread";
    uint64_t address = walk->end_address;

    switch (walk->end) {
    case WALK_NO_MEMORY:
        space_explain_unreadable(walk->start.space, address, error);
        break;
    case WALK_NO_FILE:
        walk_explain_no_file(walk, &walk->current, error);
        break;
    case WALK_NO_CALL:
        explain_no_call(walk, error);
        break;
    case WALK_ZERO:
        error_set(
            error, 0,
            "%s: a return address is 0, but no stack starts here: it is damaged, or was smashed",
            path);
        break;
    case WALK_NO_RULE:
        explain_no_rule(&walk->current, error);
        break;
    case WALK_NO_REGISTER:
        error_set(error, 0, "%s: its unwind rule needs a register whose value is not known", path);
        break;
    case WALK_NOT_CODE:
        error_set(error, 0, "0x%" PRIx64 " is in no code: the stack is damaged, or was smashed",
                  address);
        break;
    case WALK_LOOP:
        error_set(error, 0, "the stack leads back to 0x%" PRIx64 ", in a loop: it is damaged",
                  address);
        break;
    case WALK_STACK_SWITCH:
        error_set(error, 0, "%s: Go's runtime switched stacks here, and the way back is not known",
                  path);
        break;
    case WALK_TOO_DEEP:
        error_set(error, 0, "more than the limit of %d frames", LIMIT_FRAMES);
        break;
    default:
        error_set(error, 0, "%s: its unwind rule for vaddr 0x%" PRIx64 " is damaged", path,
                  walk->current.vaddr);
    }
}
