#include "api/redaction.h"

#include "api/apparmor.h"
#include "api/condition.h"
#include "api/storage.h"
#include "api/workload.h"
#include "base/hash.h"
#include "doc/reader.h"
#include "doc/writer.h"

/* Holds what ANNOTATION_LAST_APPLIED did, redacted in turn. kubectl must not take that for the real manifest. */
#define ANNOTATION_REDACTED_MANIFEST "berth/redacted-manifest"
#define REDACTED "redacted"

typedef struct {
    const char *holder; /* The kind of the message that has the field; NULL for any. */
    const char *field;
    const char *stand_in; /* For a field that a valid pod needs, or that has a default. NULL to remove it. */
} Rule;

/* The first that matches counts. */
static const Rule rules[] = {
    /* What a container runs. */
    {"ExecAction", "command", REDACTED},
    {NULL, "command"},
    {NULL, "args"},
    {NULL, "workingDir"},
    {NULL, "env"},
    {NULL, "envFrom"},
    {NULL, "ephemeralContainers"},
    {"HTTPGetAction", "path", "/"},
    {"HTTPGetAction", "httpHeaders"},
    {"GRPCAction", "service", ""},
    /* Credentials, and where they are. */
    {NULL, "gmsaCredentialSpec"},
    {NULL, "imagePullSecrets"},
    {NULL, "secretName", REDACTED},
    {"SecretProjection", "name", REDACTED},
    {"SecretReference", "name", REDACTED},
    {"LocalObjectReference", "name", REDACTED},
    {"StorageOSPersistentVolumeSource", "secretRef"},
    /* What is handed to a storage driver. */
    {"StorageClass", "parameters"},
    {NULL, "mountOptions"},
    {NULL, "volumeAttributes"},
    {NULL, "options"},
    {NULL, "attachmentMetadata"},
    {"GitRepoVolumeSource", "repository", REDACTED},
    /* Free text, which may quote any of the above. */
    {NULL, "message"},
    {NULL, "description"},
    {"ContainerStatus", "state"},
    {"ContainerStatus", "lastState"},
    {"NodeStatus", "config"},
    {"HorizontalPodAutoscalerSpec", "metrics"},
    {"HorizontalPodAutoscalerStatus", "currentMetrics"},
    {NULL, "managedFields"},
    /* Where machines are. */
    {"NodeSpec", "providerID"},
    {"NodeStatus", "addresses"},
    {"NodeSystemInfo", "machineID"},
    {"NodeSystemInfo", "systemUUID"},
    {"NodeSystemInfo", "bootID"},
    {"PodSpec", "hostAliases"},
    {"PodStatus", "hostIP"},
    {"PodStatus", "hostIPs"},
    {"PodStatus", "podIP"},
    {"PodStatus", "podIPs"},
    {"ContainerStatus", "containerID"},
    {"ContainerStatus", "imageID"},
    {"ContainerStatus", "volumeMounts"},
    {"ServiceStatus", "loadBalancer"},
};

/* Those that a plan reads. One that ends in a slash is a prefix. */
static const char *const kept_annotations[] = {
    ANNOTATION_APPARMOR_PREFIX,
    ANNOTATION_BIND_COMPLETED,
    ANNOTATION_DESIRED_REPLICAS,
    ANNOTATION_MAX_REPLICAS,
    ANNOTATION_PROVISIONED_BY,
    ANNOTATION_PROVISIONER,
    ANNOTATION_REVISION,
    ANNOTATION_SELECTED_NODE,
    "batch.kubernetes.io/job-completion-index",
    "berth/audit-ignore",
    "container.seccomp.security.alpha.kubernetes.io/",
    "controller.kubernetes.io/pod-deletion-cost",
    "deprecated.daemonset.template.generation",
    "kubectl.kubernetes.io/restartedAt",
    "kubernetes.io/config.mirror",
    "pv.kubernetes.io/bound-by-controller",
    "seccomp.security.alpha.kubernetes.io/pod",
    "storage.alpha.kubernetes.io/migrated-plugins",
    "storageclass.beta.kubernetes.io/is-default-class",
    "storageclass.kubernetes.io/is-default-class",
    "volume.beta.kubernetes.io/storage-class",
    "volume.beta.kubernetes.io/storage-provisioner",
};

struct Redactor {
    GHashTable *numbers; /* From the digest of what a template lost to its number. */
};

typedef struct {
    Redactor *redactor; /* NULL in a manifest, whose templates are compared with none. */
    Arena *arena;
    uint64_t digest; /* Of each value taken out, with its place. A sum, since the order of members does not count. */
} Walk;

static uint64_t place_of(uint64_t parent, const Value *member)
{
    return hash_mix(parent, hash_bytes(member->key, strlen(member->key)));
}

static void note_loss(Walk *walk, const Value *value, uint64_t place)
{
    uint64_t hash = template_hash(value);
    if (hash)
        walk->digest += hash_mix(place, 3 * hash);
}

static void take_out(Walk *walk, Value *parent, Value *child, uint64_t place)
{
    note_loss(walk, child, place);
    value_unlink(parent, child);
}

static void replace(Walk *walk, Value *map, Value *member, const char *stand_in, uint64_t place)
{
    note_loss(walk, member, place);
    Value *text = value_new_text(walk->arena, stand_in), *replacement = text;
    if (member->type == VALUE_LIST)
        value_append(replacement = value_new(walk->arena, VALUE_LIST), text);
    value_set(map, member->key, replacement);
}

static const Rule *rule_for(const Message *message, const char *field)
{
    for (const Rule *rule = rules; rule < rules + G_N_ELEMENTS(rules); rule++) {
        if (g_str_equal(rule->field, field) && (!rule->holder || g_str_equal(rule->holder, schema_kind_of(message))))
            return rule;
    }
    return NULL;
}

static bool is_kept_annotation(const char *key)
{
    for (size_t i = 0; i < G_N_ELEMENTS(kept_annotations); i++) {
        const char *kept = kept_annotations[i];
        if (g_str_equal(key, kept) || (g_str_has_suffix(kept, "/") && g_str_has_prefix(key, kept)))
            return true;
    }
    return false;
}

static void redact_annotations(Walk *walk, Value *annotations, uint64_t place)
{
    VALUE_EACH (annotation, annotations) {
        if (annotation->type != VALUE_STRING || !is_kept_annotation(annotation->key))
            take_out(walk, annotations, annotation, place_of(place, annotation));
    }
}

static void redact_message(Walk *walk, const Message *message, Value *map, uint64_t place);

static void redact_template(Walk *walk, const Message *message, Value *template)
{
    Walk inner = {walk->redactor, walk->arena};
    bool is_patch = value_text_is(value_remove(template, "$patch"), "replace"); /* As in a ControllerRevision. */
    redact_message(&inner, message, template, 0);
    if (is_patch)
        value_set_text(walk->arena, template, "$patch", "replace");
    if (!inner.digest || !walk->redactor)
        return;
    GHashTable *numbers = walk->redactor->numbers;
    unsigned number = GPOINTER_TO_UINT(g_hash_table_lookup(numbers, &inner.digest));
    if (!number) {
        number = g_hash_table_size(numbers) + 1;
        g_hash_table_insert(numbers, g_memdup2(&inner.digest, sizeof inner.digest), GUINT_TO_POINTER(number));
    }
    Value *metadata = value_ensure(walk->arena, template, "metadata", VALUE_MAP);
    value_set_text(walk->arena, value_ensure(walk->arena, metadata, "annotations", VALUE_MAP), ANNOTATION_REDACTED,
                   arena_printf(walk->arena, "%u", number));
}

/* A value of another shape than its field's could hide anything. */
static void redact_item(Walk *walk, const SchemaField *field, Value *parent, Value *item, uint64_t place)
{
    if (field->type == TYPE_MESSAGE ? item->type != VALUE_MAP : value_first(item) != NULL)
        take_out(walk, parent, item, place);
    else if (field->type == TYPE_MESSAGE && g_str_equal(field->message->name, "core.v1.PodTemplateSpec"))
        redact_template(walk, field->message, item);
    else if (field->type == TYPE_MESSAGE)
        redact_message(walk, field->message, item, place);
}

static void redact_field(Walk *walk, const SchemaField *field, Value *map, Value *member, uint64_t place)
{
    if (field->holds == HOLDS_ONE) {
        redact_item(walk, field, map, member, place);
    } else if (member->type != (field->holds == HOLDS_LIST ? VALUE_LIST : VALUE_MAP)) {
        take_out(walk, map, member, place);
    } else if (g_str_equal(field->name, "annotations")) {
        redact_annotations(walk, member, place);
    } else {
        VALUE_EACH (item, member)
            redact_item(walk, field, member, item, place = hash_mix(place, 1));
    }
}

static void redact_message(Walk *walk, const Message *message, Value *map, uint64_t place)
{
    VALUE_EACH (member, map) {
        const SchemaField *field = schema_member(message, member->key);
        const Rule *rule = rule_for(message, member->key);
        if (!field || member->type == VALUE_NULL || (rule && !rule->stand_in))
            take_out(walk, map, member, place_of(place, member));
        else if (rule)
            replace(walk, map, member, rule->stand_in, place_of(place, member));
        else
            redact_field(walk, field, map, member, place_of(place, member));
    }
}

/* NULL for an object that has none. */
static const char *redacted_manifest(Arena *arena, const Resource *resource, const Value *object)
{
    const Value *annotation = value_get(value_at(object, "metadata.annotations"), ANNOTATION_LAST_APPLIED);
    Value *manifest = annotation ? reader_parse(arena, value_text(annotation), NULL) : NULL;
    if (!value_is(manifest, VALUE_MAP))
        return NULL;
    redact_message(&(Walk){.arena = arena}, resource->message, manifest, 0);
    g_autoptr(GString) text = g_string_new(NULL);
    writer_json(text, manifest, JSON_COMPACT);
    return arena_strdup(arena, text->str);
}

/* Any controller may keep anything in a revision. Only a pod template is of use. NULL for one that has none. */
static Value *redacted_revision_data(Walk *walk, const Value *revision)
{
    Value *template = value_remove(value_at(revision, "data.spec"), "template");
    if (!value_is(template, VALUE_MAP))
        return NULL;
    redact_template(walk, schema_message("core.v1.PodTemplateSpec"), template);
    Value *data = value_new(walk->arena, VALUE_MAP);
    value_set(value_ensure(walk->arena, data, "spec", VALUE_MAP), "template", template);
    return data;
}

static Value *progress_of(const Value *deployment)
{
    return condition_of(deployment, "Progressing");
}

/* Only this message tells which ReplicaSet a Deployment's controller holds for the current one. Or NULL. */
static const char *redacted_progress(Arena *arena, const Value *deployment)
{
    const char *start = arena_printf(arena, "\"%s-", value_text_at(deployment, "metadata.name"));
    const char *quote = strstr(value_text_at(progress_of(deployment), "message"), start);
    return quote ? arena_printf(arena, "ReplicaSet \"%.*s\"", (int)strcspn(quote + 1, "\""), quote + 1) : NULL;
}

void redactor_apply(Redactor *redactor, Arena *arena, const Resource *resource, Value *object)
{
    Walk walk = {redactor, arena};
    Kind kind = kind_named(resource->kind);
    const char *manifest = redacted_manifest(arena, resource, object);
    const char *progress = kind == KIND_DEPLOYMENT ? redacted_progress(arena, object) : NULL;
    Value *data = kind == KIND_CONTROLLER_REVISION ? redacted_revision_data(&walk, object) : NULL;
    value_remove(object, "data");
    redact_message(&walk, resource->message, object, 0);
    if (manifest)
        value_set_text(arena, value_at(object, "metadata.annotations"), ANNOTATION_REDACTED_MANIFEST, manifest);
    if (progress && progress_of(object))
        value_set_text(arena, progress_of(object), "message", progress);
    if (data)
        value_set(object, "data", data);
}

void redaction_restore_manifest(Value *object)
{
    Value *annotations = value_at(object, "metadata.annotations");
    Value *manifest = value_remove(annotations, ANNOTATION_REDACTED_MANIFEST);
    if (manifest)
        value_set(annotations, ANNOTATION_LAST_APPLIED, manifest);
}

Redactor *redactor_new(void)
{
    Redactor *redactor = g_new(Redactor, 1);
    redactor->numbers = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    return redactor;
}

void redactor_free(Redactor *redactor)
{
    if (!redactor)
        return;
    g_hash_table_unref(redactor->numbers);
    g_free(redactor);
}
