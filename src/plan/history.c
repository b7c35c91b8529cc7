/* Controllers tell current pods from outdated ones by ReplicaSets and ControllerRevisions. Where a dump has the pods
 * and their workload but not these, they are rebuilt before anything runs, so that a healthy cluster stays as it is
 * and a changed template still rolls out. So are the priority classes that its new pods would need. */
#include "plan/history.h"

#include "api/pod_essence.h"
#include "control/documents.h"
#include "plan/world_state.h"

typedef enum { UNTOLD, CURRENT, OUTDATED } Testimony;

/* Whether whole has all that part has, and perhaps more. Admission and webhooks mostly add to a pod. */
static bool includes(const Value *whole, const Value *part)
{
    if (!value_is(part, VALUE_MAP) && !value_is(part, VALUE_LIST))
        return value_equal(whole, part);
    VALUE_EACH (child, part) {
        bool is_found = part->type == VALUE_MAP && includes(value_get(whole, child->key), child);
        VALUE_EACH (item, part->type == VALUE_LIST ? whole : NULL)
            is_found = is_found || includes(item, child);
        if (!is_found)
            return false;
    }
    return true;
}

/* A pod's view keeps only what bears on scheduling, so this cannot see a change of environment or command. */
static bool could_have_made(Arena *arena, const Workload *workload, const Pod *pod)
{
    Value *spec = document_map(arena, template_of(arena, &workload->meta), "spec");
    if (workload->meta.kind == KIND_DAEMON_SET) { /* Its controller rewrites these. */
        value_remove(value_at(spec, "affinity.nodeAffinity"), "requiredDuringSchedulingIgnoredDuringExecution");
        VALUE_EACH (toleration, value_get(spec, "tolerations"))
            value_remove(toleration, "tolerationSeconds");
    }
    return labels_include(pod->meta.labels, workload->template_labels) &&
           includes(packed_open(arena, pod->spec->document), pod_essence(arena, spec, NULL));
}

/* What the workload's real controller left on record about the pod's version. */
static Testimony testimony_on(Arena *arena, const Workload *workload, const Pod *pod)
{
    const Value *document = object_document(arena, &workload->meta), *status = value_get(document, "status");
    if (value_int(value_get(status, "observedGeneration"), -1) !=
        value_int(value_at(document, "metadata.generation"), 0))
        return UNTOLD;
    const char *current, *own;
    if (workload->meta.kind == KIND_DEPLOYMENT) {
        /* ReplicaSet "web-5d56f9c6b7" has successfully progressed. */
        const Value *progress = value_find(value_get(status, "conditions"), "type", "Progressing");
        const char *quote =
            strstr(value_text_at(progress, "message"), arena_printf(arena, "\"%s-", workload->meta.name));
        current = quote ? arena_strndup(arena, quote + 1, strcspn(quote + 1, "\"")) : "";
        own = pod->meta.owner.name;
    } else if (workload->meta.kind == KIND_STATEFUL_SET) {
        current = value_text_at(status, "updateRevision");
        own = labels_find(pod->meta.labels, LABEL_REVISION_HASH);
    } else {
        current = value_text(value_get(value_at(document, "metadata.annotations"), ANNOTATION_TEMPLATE_GENERATION));
        own = labels_find(pod->meta.labels, "pod-template-generation");
    }
    return !*current || !own ? UNTOLD : g_str_equal(current, own) ? CURRENT : OUTDATED;
}

/* The version of the workload that the pod was made from, or NULL for one that the input does not have. */
static const Workload *origin_of(World *world, const Workload *workload, const Pod *pod)
{
    Arena *arena = &world->scratch;
    const Workload *dumped = workload->applied_over ? workload->applied_over : workload;
    Testimony testimony = testimony_on(arena, dumped, pod);
    bool resembles = could_have_made(arena, dumped, pod);
    if (testimony == CURRENT && !resembles && dumped->template_hash == workload->template_hash)
        world_remark(world, key_of(&workload->meta),
                     "its pods differ from its template, but its status calls them current, so they stay; to preview "
                     "a change, give it after the dump instead of editing the dump");
    if (testimony == CURRENT || (testimony == UNTOLD && resembles))
        return dumped;
    return testimony == UNTOLD && could_have_made(arena, workload, pod) ? workload : NULL;
}

/* The API server has merged these into the pod's selectors, and would refuse to do so twice. */
static void drop_label_keys(Value *value)
{
    value_remove(value, "matchLabelKeys");
    value_remove(value, "mismatchLabelKeys");
    VALUE_EACH (child, value)
        drop_label_keys(child);
}

static Value *template_behind(World *world, const Workload *workload, const Pod *pod)
{
    Arena *arena = &world->scratch;
    const Workload *origin = origin_of(world, workload, pod);
    if (origin)
        return template_of(arena, &origin->meta);
    Value *template = value_new(arena, VALUE_MAP);
    value_set(document_map(arena, template, "metadata"), "labels", labels_value(arena, pod->meta.labels));
    document_annotate(arena, template, ANNOTATION_REBUILT_FROM, pod->meta.name); /* So that it equals no other. */
    drop_label_keys(value_set(template, "spec", packed_open(arena, pod->spec->document)));
    return template;
}

static void store_rebuilt(World *world, Kind kind, Value *document, const Pod *pod, const char *uid)
{
    Value *metadata = value_get(document, "metadata");
    value_set_text(&world->scratch, metadata, "uid", uid);
    value_set_text(&world->scratch, metadata, "creationTimestamp", instant_format(&world->scratch, pod->meta.created));
    world_store(world, object_new(kind, document));
}

/* A Deployment calls its ReplicaSets NAME-HASH. */
static void rebuild_replica_set(World *world, const Workload *deployment, const Pod *pod)
{
    Arena *arena = &world->scratch;
    const Owner *owner = &pod->meta.owner;
    Object set = {.kind = KIND_REPLICA_SET, .namespace = pod->meta.namespace, .name = owner->name};
    if (owner->kind != KIND_REPLICA_SET || catalog_get(world->catalog, set.kind, set.namespace, set.name) ||
        !g_str_has_prefix(set.name, deployment->meta.name) ||
        strrchr(set.name, '-') != set.name + strlen(deployment->meta.name))
        return;
    int64_t replicas = 0;
    CATALOG_EACH (Pod, sibling, catalog_owned_by(world->catalog, KIND_POD, &set))
        replicas += pod_is_active(sibling);
    Value *document = document_replica_set(arena, deployment, template_behind(world, deployment, pod), set.name,
                                           labels_find(pod->meta.labels, LABEL_TEMPLATE_HASH));
    value_set_int(arena, value_get(document, "spec"), "replicas", replicas);
    const Workload *dumped = deployment->applied_over ? deployment->applied_over : deployment;
    document_annotate(arena, document, ANNOTATION_DESIRED_REPLICAS, arena_printf(arena, "%d", dumped->replicas));
    store_rebuilt(world, KIND_REPLICA_SET, document, pod, owner->uid);
}

/* A pod written by hand may name its owner and leave the revision out. Returns the label that it gets, or NULL. */
static const char *label_as_given(World *world, const Workload *set, const Pod *pod)
{
    Arena *arena = &world->scratch;
    const Workload *origin = *pod->meta.owner.name ? origin_of(world, set, pod) : NULL;
    if (!origin)
        return NULL;
    const char *version = origin == set ? "given" : "dumped";
    const char *label =
        set->meta.kind == KIND_DAEMON_SET ? version : arena_printf(arena, "%s-%s", set->meta.name, version);
    Value *patch = value_new(arena, VALUE_MAP);
    document_label(arena, patch, LABEL_REVISION_HASH, label);
    requests_patch(world, &pod->meta, patch);
    return label;
}

static void rebuild_revision(World *world, const Workload *set, const Pod *given)
{
    Arena *arena = &world->scratch;
    AUTO_UNREF const Pod *pod = pod_ref(given);
    if (*pod->meta.owner.name && !key_equal(key_of_owner(&pod->meta), key_of(&set->meta)))
        return;
    const char *label = labels_find(pod->meta.labels, LABEL_REVISION_HASH);
    if (!label && !(label = label_as_given(world, set, pod)))
        return;
    const char *name = set->meta.kind == KIND_DAEMON_SET ? arena_printf(arena, "%s-%s", set->meta.name, label) : label;
    if (!catalog_find(world->catalog, KIND_CONTROLLER_REVISION, set->meta.namespace, name))
        store_rebuilt(world, KIND_CONTROLLER_REVISION,
                      document_revision(arena, set, template_behind(world, set, pod), name, label, 0), pod, name);
}

/* Each pod tells its class's value. A dump that lists classes has the built-in ones, with a uid, and one that it lacks
 * is then truly gone. */
static void rebuild_priority_classes(World *world)
{
    const Object *built_in = catalog_find(world->catalog, KIND_PRIORITY_CLASS, "", "system-node-critical");
    if (built_in && *built_in->uid)
        return;
    Arena *arena = &world->scratch;
    CATALOG_EACH (Pod, pod, catalog_all(world->catalog, KIND_POD)) {
        const PodSpec *spec = pod->spec;
        if (!*spec->priority_class ||
            catalog_get(world->catalog, KIND_PRIORITY_CLASS, SYMBOL_EMPTY, spec->priority_class))
            continue;
        Value *class = document_new(arena, KIND_PRIORITY_CLASS, "", spec->priority_class, NULL);
        value_set_int(arena, class, "value", spec->priority);
        value_set_text(arena, class, "preemptionPolicy", spec->never_preempts ? "Never" : "PreemptLowerPriority");
        world_store(world, object_new(KIND_PRIORITY_CLASS, class));
    }
}

void history_rebuild(World *world)
{
    rebuild_priority_classes(world);
    g_auto(Arena) arena = {0};
    for (Kind kind = KIND_DEPLOYMENT; kind <= KIND_DAEMON_SET; kind++) {
        Objects workloads = catalog_by_arrival(catalog_all(world->catalog, kind), &arena);
        SPAN_EACH (object, workloads) {
            const Workload *workload = (const Workload *)*object;
            Pods pods = catalog_pods_selected(world->catalog, workload->meta.namespace, &workload->selector, &arena);
            SPAN_EACH (pod, pods) {
                if (pod_is_active(*pod))
                    (kind == KIND_DEPLOYMENT ? rebuild_replica_set : rebuild_revision)(world, workload, *pod);
                arena_reset(&world->scratch);
            }
        }
    }
}
