#include "control/workloads/revision.h"

#include "control/documents.h"

const Revision *revision_current(const Catalog *catalog, const Workload *set)
{
    const Revision *newest = NULL;
    CATALOG_EACH (Revision, revision, catalog_owned_by(catalog, KIND_CONTROLLER_REVISION, &set->meta)) {
        if (revision->template_hash != set->template_hash)
            continue;
        if (revision->meta.name == set->stateful.update_revision)
            return revision;
        if (!newest || revision->number > newest->number ||
            (revision->number == newest->number && revision->meta.serial > newest->meta.serial))
            newest = revision;
    }
    return newest;
}

static int64_t last_number(const Catalog *catalog, const Workload *set)
{
    int64_t last = 0;
    CATALOG_EACH (Revision, revision, catalog_owned_by(catalog, KIND_CONTROLLER_REVISION, &set->meta))
        last = MAX(last, MIN(revision->number, INT64_MAX - 1));
    return last;
}

static int compare_keys(const void *a, const void *b)
{
    return strcmp((*(Value *const *)a)->key, (*(Value *const *)b)->key);
}

/* kube-controller-manager knows a revision for its own only if the bytes of its data are those that it would write. */
static void sort_members(Arena *arena, Value *value)
{
    SPAN(Value *) members = {0};
    VALUE_EACH (child, value) {
        sort_members(arena, child);
        span_append(arena, members, child);
    }
    if (value->type != VALUE_MAP || members.n < 2)
        return;
    qsort(members.items, members.n, sizeof *members.items, compare_keys);
    value->first = value->last = NULL;
    SPAN_EACH (member, members) {
        value_add(value, (*member)->key, *member);
    }
}

static void create_revision(Pass *pass, const Workload *set)
{
    Arena *arena = pass->arena;
    VersionName next =
        document_version_name(arena, pass->catalog, KIND_CONTROLLER_REVISION, &set->meta, pass_version_seed(pass, set));
    Value *revision = document_revision(arena, set, template_of(arena, &set->meta), next.name, next.hash,
                                        last_number(pass->catalog, set) + 1);
    if (pass_is_live(pass)) {
        sort_members(arena, value_get(revision, "data"));
        VALUE_EACH (annotation, value_at(object_document(arena, &set->meta), "metadata.annotations"))
            document_annotate(arena, revision, annotation->key, value_text(annotation));
    }
    pass_create(pass, KIND_CONTROLLER_REVISION, revision, 1);
    pass_on_failure(pass, &set->meta, "FailedCreate", "Error creating ControllerRevision {name}: {error}");
}

const Revision *revision_ensure(Pass *pass, const Workload *set)
{
    const Revision *current = revision_current(pass->catalog, set);
    if (!current) {
        create_revision(pass, set);
        return NULL;
    }
    int64_t last = pass_is_live(pass) ? last_number(pass->catalog, set) : INT64_MIN;
    if (current->number >= last)
        return current;
    value_set_int(pass->arena, pass_patch(pass, &current->meta), "revision", last + 1);
    return NULL;
}

static int compare_numbers(const void *a, const void *b)
{
    const Revision *x = *(const Revision *const *)a, *y = *(const Revision *const *)b;
    if (x->number != y->number)
        return x->number < y->number ? -1 : 1;
    return object_compare_age(&x->meta, &y->meta);
}

static bool is_in_use(const Revision *revision, Pods pods)
{
    SPAN_EACH (pod, pods) {
        if (revision_made(revision, *pod))
            return true;
    }
    return false;
}

void revision_prune(Pass *pass, const Workload *set, Pods pods, const Revision *update, const Revision *current)
{
    const CatalogList *revisions = catalog_owned_by(pass->catalog, KIND_CONTROLLER_REVISION, &set->meta);
    size_t limit = set->history_limit, in_use = 0;
    if (revisions->n <= limit + 1)
        return;
    SPAN(const Revision *) idle = {0};
    CATALOG_EACH (Revision, revision, revisions) {
        if (revision == update || revision->meta.deleted)
            continue;
        if (revision == current || is_in_use(revision, pods))
            in_use++;
        else
            span_append(pass->arena, idle, revision);
    }
    if (idle.n > 1)
        qsort(idle.items, idle.n, sizeof *idle.items, compare_numbers);
    size_t kept = idle.n + (set->meta.kind == KIND_DAEMON_SET ? in_use : 0); /* A StatefulSet counts only the idle. */
    for (size_t i = 0; i < idle.n && kept > limit; i++, kept--)
        pass_delete(pass, &idle.items[i]->meta, CAUSE_CLEANUP, "")->is_exact = true;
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
