#include "api/object.h"

#include <stdlib.h>

#include "api/cron_job.h"
#include "api/node.h"
#include "api/pod.h"
#include "api/policy.h"
#include "api/replica.h"
#include "api/storage.h"
#include "api/workload.h"
#include "base/pool.h"
#include "base/text.h"

typedef void ViewReader(Object *object, const Value *document);

static const struct {
    const char *name, *api_version;
    size_t size;
    ViewReader *read;
} kinds[] = {
    [KIND_NAMESPACE] = {"Namespace", "v1", sizeof(Object)},
    [KIND_PRIORITY_CLASS] = {"PriorityClass", "scheduling.k8s.io/v1", sizeof(PriorityClass), priority_class_read},
    [KIND_RUNTIME_CLASS] = {"RuntimeClass", "node.k8s.io/v1", sizeof(Object)},
    [KIND_LIMIT_RANGE] = {"LimitRange", "v1", sizeof(Object)},
    [KIND_RESOURCE_QUOTA] = {"ResourceQuota", "v1", sizeof(Object)},
    [KIND_STORAGE_CLASS] = {"StorageClass", "storage.k8s.io/v1", sizeof(StorageClass), storage_class_read},
    [KIND_CSI_DRIVER] = {"CSIDriver", "storage.k8s.io/v1", sizeof(CsiDriver), csi_driver_read},
    [KIND_CSI_NODE] = {"CSINode", "storage.k8s.io/v1", sizeof(CsiNode), csi_node_read},
    [KIND_CSI_STORAGE_CAPACITY] = {"CSIStorageCapacity", "storage.k8s.io/v1", sizeof(StorageCapacity),
                                   storage_capacity_read},
    [KIND_VOLUME_ATTACHMENT] = {"VolumeAttachment", "storage.k8s.io/v1", sizeof(Attachment), attachment_read},
    [KIND_VOLUME] = {"PersistentVolume", "v1", sizeof(Volume), volume_read},
    [KIND_CLAIM] = {"PersistentVolumeClaim", "v1", sizeof(Claim), claim_read},
    [KIND_NODE] = {"Node", "v1", sizeof(Node), node_read},
    [KIND_SERVICE] = {"Service", "v1", sizeof(Service), service_read},
    [KIND_BUDGET] = {"PodDisruptionBudget", "policy/v1", sizeof(Budget), budget_read},
    [KIND_CONTROLLER_REVISION] = {"ControllerRevision", "apps/v1", sizeof(Revision), revision_read},
    [KIND_REPLICATION_CONTROLLER] = {"ReplicationController", "v1", sizeof(Workload), workload_read},
    [KIND_REPLICA_SET] = {"ReplicaSet", "apps/v1", sizeof(Workload), workload_read},
    [KIND_DEPLOYMENT] = {"Deployment", "apps/v1", sizeof(Workload), workload_read},
    [KIND_STATEFUL_SET] = {"StatefulSet", "apps/v1", sizeof(Workload), workload_read},
    [KIND_DAEMON_SET] = {"DaemonSet", "apps/v1", sizeof(Workload), workload_read},
    [KIND_JOB] = {"Job", "batch/v1", sizeof(Workload), workload_read},
    [KIND_CRON_JOB] = {"CronJob", "batch/v1", sizeof(CronJob)},
    [KIND_AUTOSCALER] = {"HorizontalPodAutoscaler", "autoscaling/v2", sizeof(Object)},
    [KIND_POD] = {"Pod", "v1", sizeof(Pod), pod_read},
    [KIND_OTHER] = {"", "", sizeof(Object)},
    [KIND_LEASE] = {"Lease", "coordination.k8s.io/v1", sizeof(Lease), lease_read},
    [KIND_SERVICE_ACCOUNT] = {"ServiceAccount", "v1", sizeof(Object)},
    [KIND_CONFIG_MAP] = {"ConfigMap", "v1", sizeof(Object)},
    [KIND_ENDPOINTS] = {"Endpoints", "v1", sizeof(Object)},
    [KIND_ENDPOINT_SLICE] = {"EndpointSlice", "discovery.k8s.io/v1", sizeof(Object)},
};

Kind kind_named(const char *name)
{
    for (Kind kind = KIND_OTHER; kind-- > 0;) {
        if (text_equal(name, kinds[kind].name))
            return kind;
    }
    return KIND_OTHER;
}

const char *kind_name(Kind kind)
{
    return kinds[kind].name;
}

const char *kind_api_version(Kind kind)
{
    return kinds[kind].api_version;
}

const Resource *kind_resource(Kind kind)
{
    return schema_resource(kinds[kind].api_version, kinds[kind].name);
}

static Owner read_owner(const Value *references)
{
    const Value *controller = NULL;
    VALUE_EACH (reference, references) {
        if (!controller && value_bool(value_get(reference, "controller"), false))
            controller = reference;
    }
    Owner owner = {
        .api_version = symbol_new(value_text_at(controller, "apiVersion")),
        .kind_name = symbol_new(value_text_at(controller, "kind")),
        .name = symbol_new(value_text_at(controller, "name")),
        .uid = symbol_new(value_text_at(controller, "uid")),
    };
    Kind kind = controller ? kind_named(owner.kind_name) : KIND_OTHER;
    owner.kind = g_str_equal(owner.api_version, kinds[kind].api_version) ? kind : KIND_OTHER;
    return owner;
}

static void release_metadata(const Object *object)
{
    const Owner *owner = &object->owner;
    Symbol symbols[] = {object->namespace, object->name, object->uid, owner->api_version,
                        owner->kind_name,  owner->name,  owner->uid};
    for (size_t i = 0; i < G_N_ELEMENTS(symbols); i++)
        symbol_unref(symbols[i]);
    labels_unref(object->labels);
}

void object_retain_metadata(Object *copy)
{
    symbol_ref(copy->namespace);
    symbol_ref(copy->name);
    symbol_ref(copy->uid);
    symbol_ref(copy->owner.api_version);
    symbol_ref(copy->owner.kind_name);
    symbol_ref(copy->owner.name);
    symbol_ref(copy->owner.uid);
    labels_ref(copy->labels);
}

void object_read_metadata(Object *object, const Value *metadata)
{
    Object old = *object; /* metadata may borrow its text from here. */
    object->namespace = symbol_new(value_text(value_get(metadata, "namespace")));
    object->name = symbol_new(value_text(value_get(metadata, "name")));
    object->uid = symbol_new(value_text(value_get(metadata, "uid")));
    object->labels = labels_new(value_get(metadata, "labels"));
    object->owner = read_owner(value_get(metadata, "ownerReferences"));
    object->version = strtoll(value_text(value_get(metadata, "resourceVersion")), NULL, 10);
    object->generation = value_int(value_get(metadata, "generation"), 0);
    object->created = value_instant(value_get(metadata, "creationTimestamp"));
    object->deleted = value_instant(value_get(metadata, "deletionTimestamp"));
    release_metadata(&old);
}

Packed object_pack(Arena *arena, const Value *document)
{
    if (!value_get(value_get(document, "metadata"), "managedFields"))
        return packed_new(arena, document);
    g_auto(Arena) scratch = {0};
    Value *copy = value_copy(&scratch, document);
    value_remove(value_get(copy, "metadata"), "managedFields");
    return packed_new(arena, copy);
}

/* packed is the document's, or has no bytes. */
static const Object *make(Kind kind, const Value *document, Packed packed)
{
    Object *object = pool_alloc(kinds[kind].size);
    object->kind = kind;
    object->refs = 1;
    object_read_metadata(object, value_get(document, "metadata"));
    if (kind != KIND_POD)
        object->document = packed.bytes ? packed_copy(&object->arena, packed) : object_pack(&object->arena, document);
    if (kinds[kind].read)
        kinds[kind].read(object, document);
    return object;
}

const Object *object_new(Kind kind, const Value *document)
{
    return make(kind, document, (Packed){0});
}

const Object *object_of_packed(Kind kind, Packed packed, Arena *scratch)
{
    return make(kind, packed_open(scratch, packed), packed);
}

const Object *object_ref(const Object *object)
{
    ((Object *)object)->refs++;
    return object;
}

void object_unref(const Object *object)
{
    Object *last = (Object *)object;
    if (!last || --last->refs > 0)
        return;
    if (last->kind == KIND_POD)
        pod_release((Pod *)last);
    else if (last->kind == KIND_NODE)
        object_unref(((Node *)last)->model);
    release_metadata(last);
    arena_clear(&last->arena);
    pool_give(last, kinds[last->kind].size);
}

Value *object_document(Arena *arena, const Object *object)
{
    if (object->kind == KIND_POD)
        return pod_document(arena, (const Pod *)object);
    Value *document = packed_open(arena, object->document);
    if (object->kind == KIND_NODE && ((const Node *)object)->model)
        replica_sign(arena, document, object);
    return document;
}

const char *object_key(Arena *arena, const Object *object)
{
    size_t namespace_length = strlen(object->namespace);
    char *key = arena_take(arena, namespace_length + strlen(object->name) + 2);
    g_stpcpy(g_stpcpy(g_stpcpy(key, object->namespace), namespace_length ? "/" : ""), object->name);
    return key;
}

int object_compare_age(const Object *a, const Object *b)
{
    if (a->created != b->created)
        return a->created < b->created ? -1 : 1;
    return (a->serial > b->serial) - (a->serial < b->serial);
}
