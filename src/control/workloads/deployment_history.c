#include "control/workloads/deployment_history.h"

#include "control/documents.h"

#define ANNOTATION_HISTORY "deployment.kubernetes.io/revision-history"

enum { LONGEST_HISTORY = 2000 }; /* In characters. */

int64_t history_last_revision(const Catalog *catalog, const Workload *deployment, const Workload *but)
{
    int64_t last = 0;
    CATALOG_EACH (Workload, set, catalog_owned_by(catalog, KIND_REPLICA_SET, &deployment->meta))
        last = set == but ? last : MAX(last, set->deployed.revision);
    return last;
}

static const Value *annotations_of(Arena *arena, const Workload *workload)
{
    return value_at(object_document(arena, &workload->meta), "metadata.annotations");
}

/* Puts into document those of the Deployment's annotations that present lacks. */
static void pass_on_annotations(Arena *arena, const Workload *deployment, const Value *present, Value *document)
{
    static const char *const kept_back[] = {
        ANNOTATION_LAST_APPLIED,
        ANNOTATION_REVISION,
        ANNOTATION_HISTORY,
        ANNOTATION_DESIRED_REPLICAS,
        ANNOTATION_MAX_REPLICAS,
        "deprecated.deployment.rollback.to",
        NULL,
    };
    VALUE_EACH (annotation, annotations_of(arena, deployment)) {
        if (!g_strv_contains(kept_back, annotation->key) &&
            !value_text_is(value_get(present, annotation->key), value_text(annotation)))
            document_annotate(arena, document, annotation->key, value_text(annotation));
    }
}

void history_annotate_new(Arena *arena, const Workload *deployment, Value *set)
{
    pass_on_annotations(arena, deployment, NULL, set);
}

/* "1,3" and 5 make "1,3,5", less the oldest if that is too long. */
static const char *with_revision(Arena *arena, const char *history, int64_t revision)
{
    const char *text = arena_printf(arena, "%s%s%" G_GINT64_FORMAT, history, *history ? "," : "", revision);
    while (strlen(text) > LONGEST_HISTORY)
        text = strchr(text, ',') + 1;
    return text;
}

void history_update(Pass *pass, const Workload *deployment, const Workload *current)
{
    Arena *arena = pass->arena;
    const Value *present = annotations_of(arena, current);
    Value *patch = value_new(arena, VALUE_MAP);
    pass_on_annotations(arena, deployment, present, patch);
    int64_t revision = current->deployed.revision, last = history_last_revision(pass->catalog, deployment, current);
    if (revision <= last)
        document_annotate_number(arena, patch, ANNOTATION_REVISION, last + 1);
    if (revision <= last && revision > 0)
        document_annotate(arena, patch, ANNOTATION_HISTORY,
                          with_revision(arena, value_text(value_get(present, ANNOTATION_HISTORY)), revision));
    if (current->min_ready_seconds != deployment->min_ready_seconds)
        value_set_int(arena, document_map(arena, patch, "spec"), "minReadySeconds", deployment->min_ready_seconds);
    if (value_first(patch))
        *pass_patch(pass, &current->meta) = *patch;
}

bool history_was_rolled_back_to(Arena *arena, const Workload *set)
{
    return value_get(annotations_of(arena, set), ANNOTATION_HISTORY);
}

static int compare_revisions(const void *a, const void *b)
{
    const Workload *x = *(const Workload *const *)a, *y = *(const Workload *const *)b;
    if (x->deployed.revision != y->deployed.revision)
        return x->deployed.revision < y->deployed.revision ? -1 : 1;
    return object_compare_age(&x->meta, &y->meta);
}

void history_prune(Pass *pass, const Workload *deployment, const Workload *current)
{
    SPAN(const Workload *) old = {0};
    CATALOG_EACH (Workload, set, catalog_owned_by(pass->catalog, KIND_REPLICA_SET, &deployment->meta)) {
        if (set != current && !set->meta.deleted)
            span_append(pass->arena, old, set);
    }
    if (old.n == 0 || old.n <= (size_t)deployment->history_limit)
        return;
    qsort(old.items, old.n, sizeof *old.items, compare_revisions);
    for (size_t i = 0; i < old.n - deployment->history_limit; i++) {
        const Workload *set = old.items[i];
        if (set->replicas == 0 && set->reported.replicas == 0 && set->reported.generation >= set->meta.generation)
            pass_delete(pass, &set->meta, CAUSE_CLEANUP, "")->is_exact = true;
    }
}
