/* All that a plan does not cover, so that it never gives a false all-clear. */
#include "plan/outcome_parts.h"

typedef struct {
    Outcome *outcome;
    const World *world;
    Arena *arena;
    GHashTable *seen;
} Notebook;

static const char *subject_of(Arena *arena, const char *namespace, const char *kind, const char *name)
{
    return arena_printf(arena, "%s%s%s/%s", namespace, *namespace ? "/" : "", kind, name);
}

static void note_subject(const Notebook *notes, const char *subject, bool is_bad_news, const char *message)
{
    if (g_hash_table_add(notes->seen, g_strconcat(subject, "\n", message, NULL)))
        span_append(notes->arena, notes->outcome->notes, (Note){subject, message, is_bad_news});
}

const char *outcome_subject(const Catalog *catalog, Key key, Arena *arena)
{
    key = outcome_top_owner(catalog, key);
    return *key.name ? subject_of(arena, key.namespace, kind_name(key.kind), key.name) : "";
}

static void note(const Notebook *notes, Key key, bool is_bad_news, const char *message)
{
    note_subject(notes, outcome_subject(notes->world->catalog, key, notes->arena), is_bad_news, message);
}

/* On the pod's controller if it has one, so that replicas share the note. */
static void note_pod(const Notebook *notes, const Pod *pod, bool is_bad_news, const char *message)
{
    const Object *meta = &pod->meta;
    if (*meta->owner.name && meta->owner.kind == KIND_OTHER)
        note_subject(notes, subject_of(notes->arena, meta->namespace, meta->owner.kind_name, meta->owner.name),
                     is_bad_news, message);
    else
        note(notes, kind_is_workload(meta->owner.kind) ? key_of_owner(meta) : key_of(meta), is_bad_news, message);
}

static void note_the_run(const Notebook *notes)
{
    Loops loops = watchdog_loops(notes->world->watchdog);
    SPAN_EACH (loop, loops)
        note(notes, loop->key, true, loop->message);
    for (size_t i = 0; i < notes->world->remarks->len; i++) {
        const Remark *remark = &g_array_index(notes->world->remarks, Remark, i);
        note(notes, remark->subject, false, remark->message);
    }
}

static void note_idle_object(const Notebook *notes, const Object *object)
{
    g_auto(Arena) scratch = {0};
    const Value *spec = value_get(object_document(&scratch, object), "spec");
    if (object->kind == KIND_CRON_JOB && !value_bool(value_get(spec, "suspend"), false))
        note(notes, key_of(object), false,
             "berth does not run CronJobs: the pods of its future Jobs are not in the plan");
    else if (object->kind == KIND_AUTOSCALER)
        note(notes, key_of(object), false,
             arena_printf(notes->arena,
                          "berth does not run autoscalers: %s %s keeps its replicas here, but may have from "
                          "%" G_GINT64_FORMAT " to %" G_GINT64_FORMAT,
                          value_text_at(spec, "scaleTargetRef.kind"), value_text_at(spec, "scaleTargetRef.name"),
                          value_int(value_get(spec, "minReplicas"), 1), value_int(value_get(spec, "maxReplicas"), 1)));
    else if (object->kind == KIND_JOB && ((const Workload *)object)->job.is_managed_elsewhere)
        note(notes, key_of(object), false,
             arena_printf(notes->arena, "it is managed by %s, which berth does not run",
                          value_text_at(spec, "managedBy")));
}

static void note_what_is_not_run(const Notebook *notes)
{
    for (Kind kind = KIND_JOB; kind <= KIND_AUTOSCALER; kind++) {
        Objects objects = catalog_by_arrival(catalog_all(notes->world->catalog, kind), notes->arena);
        SPAN_EACH (object, objects)
            note_idle_object(notes, *object);
    }
    static const char foreign[] =
        "berth does not run its controller: its pods are taken as given, and none is replaced";
    SPAN_EACH (workload, notes->outcome->workloads) {
        if (workload->pods.n > 0 && workload->pods.items[0]->meta.owner.kind == KIND_OTHER)
            note_pod(notes, workload->pods.items[0], false, foreign);
    }
    SPAN_EACH (removal, notes->outcome->removed) {
        if (*removal->pod->meta.owner.name && removal->pod->meta.owner.kind == KIND_OTHER)
            note_pod(notes, removal->pod, false, foreign);
    }
}

static void note_pending_pods(const Notebook *notes)
{
    const Control *control = notes->world->control;
    SPAN_EACH (row, notes->outcome->pods) {
        if (row->decision == DECISION_NOT_MODELLED)
            note_pod(notes, row->pod, false, "berth cannot tell where this goes, so it holds no room in the plan");
        const char *refusal = row->message && control ? control_refusal(control, key_of(&row->pod->meta)) : NULL;
        if (refusal)
            note_pod(notes, row->pod, true, arena_strdup(notes->arena, refusal));
    }
}

/* Controllers would have deleted these. */
static void note_pods_on_missing_nodes(const Notebook *notes)
{
    const Catalog *catalog = notes->world->catalog;
    const CatalogList *all = catalog_all(catalog, KIND_POD);
    if (notes->outcome->scheduled + notes->outcome->pending == all->n)
        return;
    Objects pods = catalog_by_arrival(all, notes->arena);
    SPAN_EACH (object, pods) {
        const Pod *pod = (const Pod *)*object;
        if (*pod->node && !pod_is_finished(pod) && !catalog_get(catalog, KIND_NODE, SYMBOL_EMPTY, pod->node))
            note_pod(notes, pod, true, arena_printf(notes->arena, "it names node %s, which does not exist", pod->node));
    }
}

/* Nothing replaces these, since to their controllers they are still there. A daemon has nowhere else to go. */
static void note_pods_on_lost_nodes(const Notebook *notes)
{
    size_t stranded = 0;
    SPAN_EACH (row, notes->outcome->nodes) {
        if (!notes->world->control || !node_is_lost(row->node))
            continue;
        CATALOG_EACH (Pod, pod, catalog_on_node(notes->world->catalog, KIND_POD, row->node->meta.name))
            stranded += pod_is_active(pod) && !pod->is_mirror && pod->meta.owner.kind != KIND_DAEMON_SET;
    }
    if (stranded > 0)
        note_subject(notes, "", true,
                     arena_printf(notes->arena, "%zu %s, not Ready and not evicted", stranded,
                                  stranded == 1 ? "pod stays on a lost node" : "pods stay on lost nodes"));
}

void outcome_add_notes(Outcome *outcome, const World *world, Arena *arena)
{
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    Notebook notes = {outcome, world, arena, seen};
    note_the_run(&notes);
    note_pods_on_missing_nodes(&notes);
    note_pods_on_lost_nodes(&notes);
    note_pending_pods(&notes);
    note_what_is_not_run(&notes);
}
