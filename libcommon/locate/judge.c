#include "locate/judge.h"

#include <glob.h>
#include <linux/fs.h>
#include <stdlib.h>
#include <sys/ioctl.h>

#include "archive/zip.h"
#include "base/hash.h"
#include "base/map.h"
#include "base/path.h"
#include "base/report.h"
#include "base/setting.h"
#include "elf/notes.h"
#include "locate/proof.h"

/* overlayfs puts a layer's number in the top bits of the inode that stat gives. */
#define INODE_BITS ((UINT64_C(1) << 48) - 1)

struct trial {
    struct context *context;
    const struct evidence *evidence;
    bool has_id;       /* GNU's or Go's, which proves a file: two builds may share their headers */
    const char *doubt; /* of the file at the path; or NULL */
};

void judgement_deinit(struct judgement *judgement)
{
    elf_file_close(judgement->elf);
    free(judgement->file);
    free(judgement->container_root);
    free(judgement->member);
    string_list_deinit(&judgement->namesakes);
    *judgement = (struct judgement){0};
}

static void replace(struct judgement *judgement, struct judgement *better)
{
    judgement_deinit(judgement);
    *judgement = *better;
    *better = (struct judgement){0};
}

/* The reason has been set. */
static bool refuse(struct judgement *judgement)
{
    elf_file_close_pointee(&judgement->elf);
    judgement->verdict = FILE_REFUSED;
    judgement->reason.kind = ERROR_MISMATCH;
    return false;
}

/* Opening a candidate */

static void open_member(uint64_t offset, struct judgement *found)
{
    CLEANUP(mapped_file_deinit) struct mapped_file archive;
    struct zip_reader reader;
    struct zip_member member;
    struct error ignored;

    if (!mapped_file_open(&archive, found->file, &ignored) ||
        !zip_reader_init(&reader, archive.bytes))
        return;

    found->part_offset = offset;
    found->part_size = 1;

    while (!found->member && zip_next_elf(&reader, &member)) {
        if (offset - member.offset >= member.size)
            continue;

        found->member = text_copy(member.name);
        found->part_offset = member.offset;
        found->part_size = member.size;
        found->elf = elf_file_open_part(found->file, member.offset, member.size, &found->reason);
    }
}

static bool open_file(const struct evidence *evidence, const char *file, struct judgement *found)
{
    found->file = must_strdup(file);
    found->elf = elf_file_open(file, &found->reason);

    if (!found->elf && found->reason.code == ENOEXEC && !evidence->headers)
        open_member(evidence->offset, found);

    found->verdict = found->elf                      ? FILE_LIKELY
                     : found->reason.code == ENOENT  ? FILE_MISSING
                     : found->reason.code == ENOEXEC ? FILE_NOT_ELF
                                                     : FILE_REFUSED;
    return found->elf;
}

/* Opens it, and tests its contents. */
static bool examine(const struct trial *trial, const char *file, struct judgement *found)
{
    const struct evidence *evidence = trial->evidence;
    struct request request = {WANT_EXECUTABLE, .build_id = evidence->build_id,
                              .headers = evidence->headers, .accepts = evidence->fits,
                              .argument = evidence->argument};

    if (!open_file(evidence, file, found)) {
        if (found->verdict == FILE_NOT_ELF && (evidence->headers || evidence->is_deleted))
            refuse(found);
        return false;
    }

    if (!proof_check(&request, found->elf, &found->reason)) {
        error_prefix(&found->reason, found->elf->path);
        return refuse(found);
    }

    found->verdict = trial->has_id ? FILE_PROVEN : FILE_LIKELY;
    return true;
}

/* The file at the path, when there is no build ID */

/* An inode's number is soon reused, but not with its generation. */
static bool has_other_generation(const char *file, uint32_t generation)
{
    struct stat status;
    struct error ignored;
    AUTO_CLOSE int descriptor = generation ? file_open_regular(file, &status, &ignored) : -1;
    long now = 0;

    return descriptor >= 0 && ioctl(descriptor, FS_IOC_GETVERSION, &now) == 0 && now &&
           (uint32_t)now != generation;
}

static bool is_after(uint64_t time_ns, uint64_t limit_ns)
{
    return limit_ns && time_ns > limit_ns;
}

/* `cp` keeps the inode, and `cp -p` the mtime too. The ctime shows both, but so does a new link. */
static bool weigh_inode_and_times(struct trial *trial, struct judgement *found)
{
    const struct evidence *evidence = trial->evidence;
    const struct witness *witness = &evidence->witness;
    struct file_identity file = file_identity_at(found->file);

    /* On overlayfs and btrfs, the kernel's records and stat give one file two devices. */
    bool same_device = evidence->inode && file.device == evidence->device;
    bool other_inode = evidence->inode && (file.inode ^ evidence->inode) & INODE_BITS;
    bool was_written =
        is_after(witness->is_live ? file.changed_ns : file.modified_ns, witness->saved_ns);

    if ((witness->trusts_inodes && (other_inode || was_written)) ||
        (same_device && (was_written || has_other_generation(found->file, evidence->generation))))
        return FAIL(&found->reason,
                    "%s: is not the file that was mapped, and its build ID was not recorded; give "
                    "the right one by %s",
                    found->file, setting_name(SETTING_SEARCH));

    if (other_inode)
        trial->doubt = "has another inode than in the maps; if it is not a copy of that file, its "
                       "answers are wrong";
    else if (is_after(file.changed_ns, witness->saved_ns) ||
             is_after(file.changed_ns, witness->running_ns))
        trial->doubt = "has changed since it was mapped; its answers may be wrong";
    else if (same_device)
        found->verdict = FILE_PROVEN;
    return true;
}

static bool examine_path(struct trial *trial, const char *file, struct judgement *found)
{
    if (!examine(trial, file, found) || trial->has_id)
        return found->elf;

    if (trial->evidence->is_deleted) {
        error_set(&found->reason, 0, "%s: was deleted or replaced while it was mapped", file);
        return refuse(found);
    }

    /* A copy of another machine's tree has its own inodes and times. */
    return (trial->context->settings.root && !trial->evidence->container) ||
           weigh_inode_and_times(trial, found) || refuse(found);
}

/* One process stands for each mount namespace other than ours. */
static void list_containers(struct containers *containers)
{
    CLEANUP(number_map_deinit) struct number_map seen = {0};
    CLEANUP(globfree) glob_t processes = {0};

    containers->is_listed = true;
    number_map_put(&seen, file_identity_at("/proc/self/ns/mnt").inode, true);
    glob("/proc/[1-9]*", GLOB_NOSORT, NULL, &processes);

    for (size_t i = 0; i < processes.gl_pathc; i++) {
        AUTO_FREE char *mounts = path_join(processes.gl_pathv[i], "ns/mnt");
        AUTO_FREE char *root = path_join(processes.gl_pathv[i], "root");
        uint64_t namespace = file_identity_at(mounts).inode;

        if (namespace && !number_map_get(&seen, namespace))
            string_list_add(&containers->roots, root);
        number_map_put(&seen, namespace, true);
    }
}

static void try_containers(struct trial *trial, struct judgement *judgement)
{
    const struct evidence *evidence = trial->evidence;
    struct containers *containers = evidence->containers;

    if (!containers || trial->context->settings.root || evidence->path[0] != '/' ||
        !(trial->has_id || (evidence->inode && evidence->witness.trusts_inodes)))
        return;
    if (!containers->is_listed)
        list_containers(containers);

    for (size_t i = 0; !judgement->elf && i < containers->roots.count; i++) {
        AUTO_FREE char *path = path_in_root(containers->roots.items[i], evidence->path);
        CLEANUP(judgement_deinit) struct judgement found = {0};

        if (examine_path(trial, path, &found)) {
            found.container_root = must_strdup(containers->roots.items[i]);
            replace(judgement, &found);
        }
    }
}

static void try_paths(struct trial *trial, struct judgement *found)
{
    const struct evidence *evidence = trial->evidence;
    AUTO_FREE char *path = path_in_root(trial->context->settings.root, evidence->path);
    CLEANUP(judgement_deinit) struct judgement outside = {0};

    if (evidence->container && examine_path(trial, evidence->container, found))
        return;
    if (examine_path(trial, path, &outside) || found->verdict == FILE_MISSING)
        replace(found, &outside);
    if (!found->elf)
        try_containers(trial, found);
}

/* Files by name */

/* A stripped copy has the same code, and a debug file has the same segments with no bytes. */
static bool have_same_code(const struct elf_file *a, const struct elf_file *b)
{
    if (a->layout.segment_count != b->layout.segment_count ||
        (a->build_id && b->build_id && strcmp(a->build_id, b->build_id) != 0))
        return false;

    for (size_t i = 0; i < a->layout.segment_count; i++) {
        const struct elf_segment *ours = &a->layout.segments[i];
        const struct elf_segment *theirs = &b->layout.segments[i];

        if (ours->type != PT_LOAD || !(ours->flags & PF_X))
            continue;
        if (ours->vaddr != theirs->vaddr || ours->memory_size != theirs->memory_size)
            return false;

        /* The ELF header may lie in the segment, and strip changes it. */
        size_t skipped = ours->offset ? 0 : sizeof(Elf64_Ehdr);
        struct span code = span_from(elf_segment_bytes(a, ours), skipped);

        if (!a->debug_only && !b->debug_only && code.size &&
            !span_starts_with(span_from(elf_segment_bytes(b, theirs), skipped), code.data,
                              code.size))
            return false;
    }
    return true;
}

/* Equal code may have other names. `names` is the hash of those met so far, or 0. */
static bool agrees_on_names(const struct elf_file *elf, uint64_t *names)
{
    struct span strings = elf_named_section_bytes(elf, ".strtab");
    uint64_t hash = strings.size ? hash64(strings.data, strings.size, 0) : *names;

    *names = *names ? *names : hash;
    return hash == *names;
}

/* `proven` may be NULL. True when a file was found, or several that nothing tells apart. */
static bool try_namesakes(const struct trial *trial, enum reach reach,
                          const struct elf_file *proven, struct judgement *judgement)
{
    const char *path = trial->evidence->path;
    struct request request = {WANT_EXECUTABLE, reach, .name = path_name(path), .path = path};
    CLEANUP(search_deinit) struct search search = {trial->context};
    CLEANUP(candidates_deinit) struct candidates candidates = {&search, &request};
    CLEANUP(judgement_deinit) struct judgement first = {0};
    uint64_t names = 0;

    if (proven)
        agrees_on_names(proven, &names);

    /* Only the first source that has any: a later one's files are no rivals of these. */
    candidates_next(&candidates);
    for (size_t i = 0; i < candidates.count; i++) {
        CLEANUP(judgement_deinit) struct judgement next = {0};

        if (!examine(trial, candidates.items[i].place.path, &next))
            report_note("%s; not used", next.reason.message);
        else if (proven && !(have_same_code(proven, next.elf) && agrees_on_names(next.elf, &names)))
            report_note("%s: has other code than %s; not used", next.file, proven->path);
        else if (!agrees_on_names(next.elf, &names) ||
                 (first.elf && !have_same_code(first.elf, next.elf)))
            string_list_add(&first.namesakes, next.file);
        else if (!first.elf)
            replace(&first, &next);
    }

    if (!first.elf)
        return false;

    first.found_by = reach == REACH_NAMED   ? FOUND_UNDER_SEARCH
                     : reach == REACH_STORE ? FOUND_IN_STORE
                                            : FOUND_BY_BARE_NAME;
    if (proven)
        first.verdict = FILE_PROVEN;

    if (first.namesakes.count) {
        error_set(&first.reason, 0, "%s: may be %s or %s; choose with %s or %s", path, first.file,
                  first.namesakes.items[0], setting_name(SETTING_FILE),
                  setting_name(SETTING_SEARCH));
        refuse(&first);
    }

    replace(judgement, &first);
    return true;
}

/* The order */

static bool try_given(const struct trial *trial, struct judgement *judgement)
{
    const struct evidence *evidence = trial->evidence;

    if (!evidence->given)
        return false;

    bool same_name = strcmp(path_name(evidence->given), path_name(evidence->path)) == 0;

    if ((same_name || trial->has_id) && examine(trial, evidence->given, judgement))
        return true;
    if (same_name)
        report_warning("%s; not used", judgement->reason.message);

    judgement_deinit(judgement);
    return false;
}

static bool try_handle(const struct evidence *evidence, struct judgement *judgement)
{
    if (!evidence->handle)
        return false;

    /* A device is no regular file, and has no errno value to show for it. */
    if (open_file(evidence, evidence->handle, judgement))
        judgement->verdict = FILE_PROVEN;
    else if (judgement->reason.code == 0 || judgement->verdict == FILE_NOT_ELF)
        judgement->verdict = FILE_NOT_ELF;
    else
        judgement_deinit(judgement);
    return judgement->verdict != FILE_MISSING;
}

static bool try_added(const struct trial *trial, struct judgement *judgement)
{
    if (try_namesakes(trial, REACH_STORE, NULL, judgement) && judgement->verdict == FILE_LIKELY)
        report_warning("%s: chosen by its name alone; it must be the build that ran",
                       judgement->file);
    return judgement->elf;
}

bool judge_added_file(struct context *context, const char *path, struct judgement *judgement)
{
    *judgement = (struct judgement){0};
    return try_added(&(struct trial){context, &(struct evidence){path}}, judgement);
}

bool judge_file(struct context *context, const struct evidence *evidence,
                struct judgement *judgement)
{
    const struct elf_file *headers = evidence->headers;
    bool has_gnu_id = evidence->build_id || (headers && headers->build_id);
    struct trial trial = {context, evidence,
                          has_gnu_id || (headers && elf_go_build_id(headers).size)};

    *judgement = (struct judgement){0};
    if (try_given(&trial, judgement) || try_handle(evidence, judgement))
        return judgement->elf;

    try_paths(&trial, judgement);

    const struct elf_file *proven = judgement->verdict == FILE_PROVEN ? judgement->elf : NULL;

    /* Given the headers and an ID, the layout is known, and the file is later sought by ID. */
    bool needs_namesake = !has_gnu_id || (!headers && !judgement->elf);

    if (needs_namesake && try_namesakes(&trial, REACH_NAMED, proven, judgement))
        return judgement->elf;

    if (trial.doubt)
        report_warning("%s: %s", judgement->file, trial.doubt);
    if (!has_gnu_id && judgement->verdict != FILE_PROVEN && !strchr(evidence->path, '/'))
        try_namesakes(&trial, REACH_LOCAL, NULL, judgement);
    if (!has_gnu_id && judgement->verdict == FILE_MISSING && !evidence->is_deleted)
        try_added(&trial, judgement);
    return judgement->elf;
}
