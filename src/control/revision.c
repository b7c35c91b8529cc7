#include "control/revision.h"

#include "control/documents.h"

const Revision *revision_current(const Catalog *catalog, const Workload *set)
{
    const Revision *newest = NULL;
    CATALOG_EACH (Revision, revision, catalog_owned_by(catalog, KIND_CONTROLLER_REVISION, &set->meta)) {
        if (revision->template_hash != set->template_hash)
            continue;
        if (!newest || revision->number > newest->number ||
            (revision->number == newest->number && revision->meta.serial > newest->meta.serial))
            newest = revision;
    }
    return newest;
}

const Revision *revision_ensure(Pass *pass, const Workload *set)
{
    const Revision *current = revision_current(pass->catalog, set);
    if (current)
        return current;
    int64_t last = 0;
    CATALOG_EACH (Revision, revision, catalog_owned_by(pass->catalog, KIND_CONTROLLER_REVISION, &set->meta))
        last = MAX(last, MIN(revision->number, INT64_MAX - 1));
    Arena *arena = pass->arena;
    const char *hash =
        document_free_hash(arena, pass->catalog, KIND_CONTROLLER_REVISION, &set->meta, set->template_hash);
    const char *name = arena_printf(arena, "%s-%s", set->meta.name, hash);
    pass_create(pass, KIND_CONTROLLER_REVISION,
                document_revision(arena, set, template_of(arena, &set->meta), name, hash, last + 1), 1);
    return NULL;
}

Symbol revision_label(const Revision *revision)
{
    Symbol hash = labels_find(revision->meta.labels, LABEL_REVISION_HASH);
    return hash && revision->meta.owner.kind == KIND_DAEMON_SET ? hash : revision->meta.name;
}

bool revision_made(const Revision *revision, const Pod *pod)
{
    return labels_find(pod->meta.labels, LABEL_REVISION_HASH) == revision_label(revision);
}
