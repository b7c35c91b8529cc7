#include "control/documents.h"

#include "api/condition.h"
#include "base/hash.h"

Value *document_map(Arena *arena, Value *document, const char *dotted_path)
{
    for (const char *dot; (dot = strchr(dotted_path, '.')); dotted_path = dot + 1)
        document = value_ensure(arena, document, arena_strndup(arena, dotted_path, dot - dotted_path), VALUE_MAP);
    return value_ensure(arena, document, dotted_path, VALUE_MAP);
}

Value *document_append_map(Arena *arena, Value *parent, const char *key)
{
    return value_append(value_ensure(arena, parent, key, VALUE_LIST), value_new(arena, VALUE_MAP));
}

void document_label(Arena *arena, Value *document, const char *key, const char *value)
{
    value_set_text(arena, document_map(arena, document, "metadata.labels"), key, value);
}

void document_annotate(Arena *arena, Value *document, const char *key, const char *value)
{
    value_set_text(arena, document_map(arena, document, "metadata.annotations"), key, value);
}

void document_annotate_number(Arena *arena, Value *document, const char *key, int64_t number)
{
    document_annotate(arena, document, key, arena_printf(arena, "%" G_GINT64_FORMAT, number));
}

Value *document_owner_references(Arena *arena, const Object *owner)
{
    Value *list = value_new(arena, VALUE_LIST), *reference = value_append(list, value_new(arena, VALUE_MAP));
    value_set_text(arena, reference, "apiVersion", kind_api_version(owner->kind));
    value_set_text(arena, reference, "kind", kind_name(owner->kind));
    value_set_text(arena, reference, "name", owner->name);
    value_set_text(arena, reference, "uid", owner->uid);
    value_set_bool(arena, reference, "controller", true);
    value_set_bool(arena, reference, "blockOwnerDeletion", true);
    return list;
}

Value *document_owner_patch(Arena *arena, const Action *action)
{
    Value *patch = value_new(arena, VALUE_MAP), *metadata = document_map(arena, patch, "metadata");
    if (action->owner)
        value_set(metadata, "ownerReferences", document_owner_references(arena, action->owner));
    if (*action->target->owner.name) {
        Value *former = document_append_map(arena, metadata, "ownerReferences");
        value_set_text(arena, former, "$patch", "delete");
        value_set_text(arena, former, "uid", action->target->owner.uid);
    }
    if (action->detail)
        value_append(value_ensure(arena, metadata, "finalizers", VALUE_LIST), value_new_text(arena, action->detail));
    return patch;
}

Value *document_finalizer_patch(Arena *arena, const char *finalizer)
{
    Value *patch = value_new(arena, VALUE_MAP), *metadata = document_map(arena, patch, "metadata");
    value_append(value_ensure(arena, metadata, "$deleteFromPrimitiveList/finalizers", VALUE_LIST),
                 value_new_text(arena, finalizer));
    return patch;
}

Value *document_new(Arena *arena, Kind kind, const char *namespace, const char *name, const Object *owner)
{
    Value *document = value_new(arena, VALUE_MAP);
    value_set_text(arena, document, "apiVersion", kind_api_version(kind));
    value_set_text(arena, document, "kind", kind_name(kind));
    Value *metadata = document_map(arena, document, "metadata");
    if (name)
        value_set_text(arena, metadata, "name", name);
    if (*namespace)
        value_set_text(arena, metadata, "namespace", namespace);
    if (owner)
        value_set(metadata, "ownerReferences", document_owner_references(arena, owner));
    return document;
}

Value *document_condition(Arena *arena, Value *status, Condition condition, Instant now)
{
    Value *entry = condition_set(arena, status, condition.type, condition.status, now);
    value_set_text(arena, entry, "reason", condition.reason);
    value_set_text(arena, entry, "message", condition.message);
    return entry;
}

Value *document_reference(Arena *arena, const Object *object)
{
    Value *reference = value_new(arena, VALUE_MAP);
    value_set_text(arena, reference, "kind", kind_name(object->kind));
    value_set_text(arena, reference, "namespace", object->namespace);
    value_set_text(arena, reference, "name", object->name);
    value_set_text(arena, reference, "uid", object->uid);
    return reference;
}

Value *document_delete_options(Arena *arena, const char *propagation_policy)
{
    Value *options = value_new(arena, VALUE_MAP);
    value_set_text(arena, options, "apiVersion", "v1");
    value_set_text(arena, options, "kind", "DeleteOptions");
    value_set_text(arena, options, "propagationPolicy", propagation_policy);
    return options;
}

Value *document_map_patch(Arena *arena, const Value *current, const Value *wanted)
{
    Value *patch = value_new(arena, VALUE_MAP);
    VALUE_EACH (member, current) {
        if (member->type != VALUE_NULL && !value_get(wanted, member->key))
            value_add(patch, member->key, value_new(arena, VALUE_NULL));
    }
    VALUE_EACH (member, wanted) {
        const Value *former = value_get(current, member->key);
        if (member->type == VALUE_NULL || value_equal(member, former))
            continue;
        bool are_maps = value_is(former, VALUE_MAP) && value_is(member, VALUE_MAP);
        value_add(patch, member->key,
                  are_maps ? document_map_patch(arena, former, member) : value_alias(arena, member));
    }
    return patch;
}

static void move_member(Value *to, Value *from, const char *key)
{
    if (value_get(from, key))
        value_set(to, key, value_remove(from, key));
}

Value *document_from_template(Arena *arena, Kind kind, Value *template, const char *name, const Object *owner)
{
    Value *document = document_new(arena, kind, owner->namespace, name, owner);
    Value *metadata = value_get(document, "metadata"), *given = value_get(template, "metadata");
    if (!name)
        value_set_text(arena, metadata, "generateName", arena_printf(arena, "%s-", owner->name));
    move_member(metadata, given, "labels");
    move_member(metadata, given, "annotations");
    move_member(metadata, given, "finalizers");
    move_member(document, template, "spec");
    return document;
}

VersionName document_version_name(Arena *arena, const Catalog *catalog, Kind kind, const Object *owner, uint64_t hash)
{
    static const char alphabet[] = "456789bcdf"; /* The characters of Kubernetes' own hashes. */
    char *text = arena_alloc(arena, 11);
    for (int32_t collisions = 0;; collisions++) {
        uint64_t digits = hash = hash_mix(hash, 1);
        for (size_t i = 0; i < 10; i++, digits /= 10)
            text[i] = alphabet[digits % 10];
        const char *name = arena_printf(arena, "%.242s-%s", owner->name, text);
        if (!catalog_find(catalog, kind, owner->namespace, name))
            return (VersionName){name, text, collisions};
    }
}

static Value *versioned_child(Arena *arena, Kind kind, const Workload *owner, const Value *template, const char *name)
{
    Value *document = document_new(arena, kind, owner->meta.namespace, name, &owner->meta);
    const Value *labels = value_at(template, "metadata.labels");
    if (labels)
        value_set(value_get(document, "metadata"), "labels", value_copy(arena, labels));
    return document;
}

Value *document_replica_set(Arena *arena, const Workload *deployment, Value *template, const char *name,
                            const char *hash)
{
    Value *selector =
        value_copy(arena, document_map(arena, object_document(arena, &deployment->meta), "spec.selector"));
    if (hash) {
        document_label(arena, template, LABEL_TEMPLATE_HASH, hash);
        value_set_text(arena, document_map(arena, selector, "matchLabels"), LABEL_TEMPLATE_HASH, hash);
    }
    Value *document = versioned_child(arena, KIND_REPLICA_SET, deployment, template, name);
    Value *spec = document_map(arena, document, "spec");
    value_set(spec, "selector", selector);
    value_set(spec, "template", template);
    if (deployment->min_ready_seconds)
        value_set_int(arena, spec, "minReadySeconds", deployment->min_ready_seconds);
    return document;
}

Value *document_revision(Arena *arena, const Workload *set, Value *template, const char *name, const char *hash,
                         int64_t number)
{
    Value *document = versioned_child(arena, KIND_CONTROLLER_REVISION, set, template, name);
    bool is_daemon = set->meta.kind == KIND_DAEMON_SET;
    document_label(arena, document, is_daemon ? LABEL_REVISION_HASH : "controller.kubernetes.io/hash", hash);
    value_set_text(arena, template, "$patch", "replace");
    value_set(document_map(arena, document, "data.spec"), "template", template);
    value_set_int(arena, document, "revision", number);
    return document;
}
