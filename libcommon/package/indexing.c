#include "package/indexing.h"

#include <errno.h>
#include <stdlib.h>

#include "base/file.h"
#include "elf/build_id.h"
#include "elf/notes.h"
#include "locate/held.h"
#include "module/packaged.h"
#include "module/rules.h"
#include "package/set.h"

struct survey {
    enum role role;
    const char *build_id, *soname; /* or NULL */
};

struct indexing {
    struct context *context;
    const struct spool *spool;
    indexed_visitor *visit;
    void *argument;
    size_t visited;

    struct held_files held;
    struct text_map binary_ids;
    struct arena strings;
    struct string_list entries; /* their files in the cache */
};

static void indexing_deinit(struct indexing *indexing)
{
    indexing->context->held = NULL;
    held_files_deinit(&indexing->held);
    text_map_deinit(&indexing->binary_ids);
    arena_deinit(&indexing->strings);
    string_list_deinit(&indexing->entries);
}

static void tell(struct indexing *indexing, const struct spooled_member *member,
                 const struct module *module, const struct error *error)
{
    indexing->visit(indexing->argument, member->name, module, module ? NULL : error);
    indexing->visited++;
}

static const char *keep(struct indexing *indexing, struct text text)
{
    return text.size ? arena_copy(&indexing->strings, text).data : NULL;
}

static struct survey survey_member(struct indexing *indexing, const struct spooled_member *member)
{
    struct span bytes = spool_bytes(indexing->spool, member);
    struct error error;
    AUTO_ELF struct elf_file *elf = elf_file_open_span(bytes, member->name, &error);

    if (!elf) {
        if (error.code != ENOEXEC)
            tell(indexing, member, NULL, &error);
        return (struct survey){ROLE_NONE};
    }

    AUTO_FREE char *identity = build_id_of_bytes(elf_alt_identity(elf));
    bool among_debug_files =
        member_is_among_debug_files(&(struct member){.location = member->location});
    struct survey survey = {role_of(elf, among_debug_files), keep(indexing, text_of(elf->build_id)),
                            keep(indexing, soname_of(elf))};

    held_files_add(&indexing->held, (struct held_file){member->name, identity, bytes});
    if (survey.role == ROLE_BINARY && survey.build_id)
        text_map_insert(&indexing->binary_ids, text_of(survey.build_id));
    return survey;
}

static void index_member(struct indexing *indexing, const struct spooled_member *member,
                         struct survey survey)
{
    struct module_origin origin = {member->name, .bytes = spool_bytes(indexing->spool, member),
                                   .borrows_bytes = true};
    struct error error;

    if (!survey.build_id) {
        error_set(&error, 0,
                  "%s: has no build ID, by which the cache could find it; unpack the package, and "
                  "give the file with -e or --search",
                  member->name);
        tell(indexing, member, NULL, &error);
        return;
    }

    AUTO_MODULE struct module *module = module_load(indexing->context, &origin, &error);
    bool is_stored = module && module_store_rules(module, &error);

    if (is_stored) {
        *ARRAY_PUSH(&indexing->entries) = module_entry_path(module);
        module_remember_packaged(module, survey.role == ROLE_BINARY ? member->location : NULL,
                                 survey.soname);
    }
    tell(indexing, member, is_stored ? module : NULL, &error);
}

static bool is_orphan(const struct indexing *indexing, struct survey survey)
{
    return survey.role == ROLE_DEBUG && survey.build_id &&
           !text_map_find(&indexing->binary_ids, text_of(survey.build_id));
}

/* Nothing can build these again, so it matters if the later ones pushed out the earlier. */
static void check_all_are_kept(struct indexing *indexing)
{
    size_t evicted = 0;
    struct error error;

    for (size_t i = 0; i < indexing->entries.count; i++)
        evicted += file_identity_at(indexing->entries.items[i]).inode == 0;

    error_set(
        &error, ENOSPC,
        "the cache is too small for these packages, and has evicted %zu of their %zu entries; "
        "raise ELFBOX_CACHE_SIZE",
        evicted, indexing->entries.count);
    if (evicted)
        indexing->visit(indexing->argument, NULL, NULL, &error);
}

size_t index_spooled(struct context *context, const struct spool *spool, indexed_visitor *visit,
                     void *argument)
{
    CLEANUP(indexing_deinit) struct indexing indexing = {context, spool, visit, argument};
    AUTO_FREE struct survey *surveys = must_calloc(spool->members.count + 1, sizeof *surveys);

    for (size_t i = 0; i < spool->members.count; i++)
        surveys[i] = survey_member(&indexing, &spool->members.items[i]);

    context->held = &indexing.held;
    for (size_t i = 0; i < spool->members.count; i++) {
        if (surveys[i].role == ROLE_BINARY || is_orphan(&indexing, surveys[i]))
            index_member(&indexing, &spool->members.items[i], surveys[i]);
    }

    check_all_are_kept(&indexing);
    return indexing.visited;
}
