#include "plan/audit/survey.h"

#include "api/container.h"
#include "api/names.h"
#include "plan/outcome_parts.h"

Objects survey_by_name(const Catalog *catalog, Kind kind, Arena *arena)
{
    Objects objects;
    span_reserve(arena, objects, catalog_all(catalog, kind)->n);
    CATALOG_EACH (Object, object, catalog_all(catalog, kind))
        *span_next(objects) = object;
    qsort(objects.items, objects.n, sizeof(void *), names_compare_objects);
    return objects;
}

const char *survey_subject_of(Arena *arena, const Catalog *catalog, const Pod *pod)
{
    const Object *meta = &pod->meta;
    if (!*meta->owner.name || meta->owner.kind == KIND_NODE || meta->owner.kind == KIND_POD)
        return ledger_subject(arena, meta->namespace, "Pod", meta->name);
    Key top = outcome_top_owner(catalog, key_of_owner(meta));
    return ledger_subject(arena, top.namespace, top.kind == KIND_OTHER ? meta->owner.kind_name : kind_name(top.kind),
                          top.name);
}

bool survey_belongs_to_node(const Pod *pod)
{
    const Owner *owner = &pod->meta.owner;
    return pod->is_mirror || owner->kind == KIND_NODE || g_str_has_suffix(owner->kind_name, "DaemonSet");
}

/* A dump may have a Deployment and its pods without the ReplicaSet between them, which is called NAME-HASH. */
static bool has_owner_in_input(Survey *survey, const Object *object)
{
    const Owner *owner = &object->owner;
    if (owner->kind < KIND_REPLICATION_CONTROLLER || owner->kind > KIND_CRON_JOB)
        return false;
    if (catalog_get(survey->catalog, owner->kind, object->namespace, owner->name))
        return true;
    const char *hyphen = owner->kind == KIND_REPLICA_SET ? strrchr(owner->name, '-') : NULL;
    return hyphen && catalog_find(survey->catalog, KIND_DEPLOYMENT, object->namespace,
                                  arena_strndup(&survey->arena, owner->name, hyphen - owner->name));
}

/* A finished Job, or an old revision of something that the input lacks, will make no more pods. */
static bool is_history(const Object *object)
{
    const Workload *workload = kind_is_workload(object->kind) ? (const Workload *)object : NULL;
    return object->deleted ||
           (workload && (workload->job.is_finished ||
                         (object->kind == KIND_REPLICA_SET && *object->owner.name && workload->replicas == 0)));
}

static const char *subject_of_object(Arena *arena, const Object *object)
{
    return ledger_subject(arena, object->namespace, kind_name(object->kind), object->name);
}

static void add_workload(Survey *survey, const Object *object)
{
    if (is_history(object))
        return;
    Arena *arena = &survey->arena;
    const char *subject = subject_of_object(arena, object);
    const Value *document = object_document(arena, object);
    const Value *template = pod_template_within(document);
    const Value *spec = value_get(template, "spec");
    ledger_waive(survey->ledger, subject, value_get(document, "metadata"));
    ledger_waive(survey->ledger, subject, value_get(template, "metadata"));
    if (spec && !has_owner_in_input(survey, object))
        span_append(arena, survey->templates,
                    (Template){subject, pod_spec_in(arena, spec), spec, value_text_at(spec, "nodeName"),
                               object->kind == KIND_DAEMON_SET});
}

static void add_pod(Survey *survey, const Pod *pod, const PodManifests *manifests)
{
    if (!pod_is_active(pod) || has_owner_in_input(survey, &pod->meta))
        return;
    Arena *arena = &survey->arena;
    const char *subject = survey_subject_of(arena, survey->catalog, pod);
    const Value *document = pod_manifests_of(manifests, pod, arena);
    ledger_waive(survey->ledger, subject, value_get(document, "metadata"));
    span_append(arena, survey->templates,
                (Template){subject, pod->spec, value_get(document, "spec"), pod->node, survey_belongs_to_node(pod)});
}

/* seen holds each pair of key and value that uses has met. */
static void add_use(Survey *survey, KeyUses *uses, GHashTable *seen, const Node *node, Label pair)
{
    Arena *arena = &survey->arena;
    KeyUse *use = g_hash_table_lookup(uses->by_key, pair.key);
    if (!use) {
        use = arena_copy(arena, &(KeyUse){.key = pair.key}, sizeof *use);
        g_hash_table_insert(uses->by_key, (char *)pair.key, use);
        span_append(arena, uses->uses, use);
    }
    if (use->nodes.n == 0 || use->nodes.items[use->nodes.n - 1] != node)
        span_append(arena, use->nodes, node);
    if (g_hash_table_add(seen, g_strconcat(pair.key, "=", pair.value, NULL)))
        span_append(arena, use->values, pair.value);
}

static void add_nodes(Survey *survey)
{
    g_autoptr(GHashTable) labels = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GHashTable) taints = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    survey->nodes = survey_by_name(survey->catalog, KIND_NODE, &survey->arena);
    SPAN_EACH (object, survey->nodes) {
        const Node *node = (const Node *)*object;
        SPAN_EACH (label, *node->meta.labels)
            add_use(survey, &survey->labels, labels, node, *label);
        SPAN_EACH (taint, node->taints)
            add_use(survey, &survey->taints, taints, node, (Label){taint->key, taint->value});
    }
}

static void read_waivers(Survey *survey, Kind kind)
{
    Arena *arena = &survey->arena;
    Objects objects = survey_by_name(survey->catalog, kind, arena);
    SPAN_EACH (object, objects)
        ledger_waive(survey->ledger, subject_of_object(arena, *object),
                     value_get(object_document(arena, *object), "metadata"));
}

Survey *survey_new(const Catalog *catalog, const PodManifests *manifests, Ledger *ledger)
{
    Survey *survey = g_new(Survey, 1);
    *survey = (Survey){
        .catalog = catalog,
        .ledger = ledger,
        .labels.by_key = g_hash_table_new(NULL, NULL),
        .taints.by_key = g_hash_table_new(NULL, NULL),
    };
    add_nodes(survey);
    read_waivers(survey, KIND_NAMESPACE);
    read_waivers(survey, KIND_BUDGET);
    for (Kind kind = KIND_REPLICATION_CONTROLLER; kind <= KIND_CRON_JOB; kind++) {
        Objects workloads = survey_by_name(catalog, kind, &survey->arena);
        SPAN_EACH (workload, workloads)
            add_workload(survey, *workload);
    }
    Objects pods = survey_by_name(catalog, KIND_POD, &survey->arena);
    SPAN_EACH (pod, pods)
        add_pod(survey, (const Pod *)*pod, manifests);
    return survey;
}

void survey_free(Survey *survey)
{
    g_hash_table_unref(survey->labels.by_key);
    g_hash_table_unref(survey->taints.by_key);
    arena_clear(&survey->arena);
    g_free(survey);
}
