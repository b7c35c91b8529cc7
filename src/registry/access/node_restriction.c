#include "api/pod.h"
#include "registry/access/node_rules.h"
#include "registry/access/pod_references.h"

/* Says what the writer may or may not do. */
#define NODE_MAY(format, ...) arena_printf(arena, "node \"%s\" " format, write->node, ##__VA_ARGS__)

static bool is_within(const char *domain, const char *parent)
{
    size_t length = strlen(domain), tail = strlen(parent);
    return g_str_has_suffix(domain, parent) && (length == tail || domain[length - tail - 1] == '.');
}

bool node_may_set_label(const char *key)
{
    static const char *const own[] = {LABEL_HOSTNAME,
                                      LABEL_ZONE,
                                      LABEL_REGION,
                                      LABEL_BETA_ZONE,
                                      LABEL_BETA_REGION,
                                      "kubernetes.io/os",
                                      "kubernetes.io/arch",
                                      "beta.kubernetes.io/os",
                                      "beta.kubernetes.io/arch",
                                      "beta.kubernetes.io/instance-type",
                                      NULL};
    g_autofree char *domain = g_strndup(key, strchr(key, '/') ? strcspn(key, "/") : 0);
    return (!is_within(domain, "kubernetes.io") && !is_within(domain, "k8s.io")) || g_strv_contains(own, key) ||
           is_within(domain, "kubelet.kubernetes.io") || is_within(domain, "node.kubernetes.io");
}

/* An empty list or map is as good as none. */
static bool changes(const NodeWrite *write, const char *path)
{
    const Value *after = value_at(write->object, path), *before = value_at(write->old, path);
    return (value_first(after) || value_first(before)) && !value_equal(after, before);
}

static void note_reserved(GTree *keys, const Value *labels, const Value *others)
{
    VALUE_EACH (label, labels) {
        if (!value_equal(label, value_get(others, label->key)) && !node_may_set_label(label->key))
            g_tree_insert(keys, (char *)label->key, NULL);
    }
}

/* NULL for none. */
static const char *reserved_labels_changed(Arena *arena, const NodeWrite *write)
{
    const Value *after = value_at(write->object, "metadata.labels"), *before = value_at(write->old, "metadata.labels");
    g_autoptr(GTree) keys = g_tree_new((GCompareFunc)strcmp);
    note_reserved(keys, after, before);
    note_reserved(keys, before, after);
    g_autoptr(GString) text = g_string_new(NULL);
    for (GTreeNode *node = g_tree_node_first(keys); node; node = g_tree_node_next(node))
        g_string_append_printf(text, "%s%s", text->len ? ", " : "", (char *)g_tree_node_key(node));
    return text->len ? arena_strdup(arena, text->str) : NULL;
}

static const char *name_written(const NodeWrite *write)
{
    return value_text_at(write->old ? write->old : write->object, "metadata.name");
}

static const char *restrict_node(Arena *arena, const NodeWrite *write)
{
    if (!g_str_equal(name_written(write), write->node))
        return NODE_MAY("is not allowed to modify node \"%s\"", name_written(write));
    if (!write->object)
        return NULL;
    if (value_at(write->object, "spec.configSource") && changes(write, "spec.configSource"))
        return NODE_MAY("is not allowed to update configSource to a new non-nil configSource");
    const char *labels = reserved_labels_changed(arena, write);
    if (!write->old)
        return labels ? NODE_MAY("is not allowed to set the following labels: %s", labels) : NULL;
    /* Either would let it draw pods that are not meant for it: the second by being deleted, and registering anew. */
    if (changes(write, "spec.taints"))
        return NODE_MAY("is not allowed to modify taints");
    if (changes(write, "metadata.ownerReferences"))
        return NODE_MAY("is not allowed to modify ownerReferences");
    return labels ? arena_printf(arena, "is not allowed to modify labels: %s", labels) : NULL;
}

static const char *restrict_mirror_owner(Arena *arena, const NodeWrite *write)
{
    const Value *owners = value_at(write->object, "metadata.ownerReferences"), *owner = value_first(owners);
    if (value_count(owners) > 1)
        return NODE_MAY("can only create pods with a single owner reference set to itself");
    if (!value_text_is(value_get(owner, "apiVersion"), "v1") || !value_text_is(value_get(owner, "kind"), "Node") ||
        !value_text_is(value_get(owner, "name"), write->node))
        return NODE_MAY("can only create pods with an owner reference set to itself");
    if (!value_bool(value_get(owner, "controller"), false))
        return NODE_MAY("can only create pods with a controller owner reference set to itself");
    if (value_bool(value_get(owner, "blockOwnerDeletion"), false))
        return NODE_MAY("must not set blockOwnerDeletion on an owner reference");
    if (g_strcmp0(write->node_uid, value_text_at(owner, "uid")) != 0)
        return arena_printf(arena, "node %s UID mismatch: expected %s got %s", write->node, value_text_at(owner, "uid"),
                            write->node_uid ? write->node_uid : "none");
    return NULL;
}

/* A pod of its own making must not open anything to the node. */
static const char *restrict_new_pod(Arena *arena, const NodeWrite *write)
{
    static const char *const closed[] = {"serviceaccounts", "secrets", "configmaps", "resourceclaims",
                                         "persistentvolumeclaims"};
    const Value *pod = write->object;
    if (!document_is_mirror_pod(pod))
        return arena_printf(
            arena, "pod does not have \"" ANNOTATION_MIRROR "\" annotation, node \"%s\" can only create mirror pods",
            write->node);
    if (!value_text_is(value_at(pod, "spec.nodeName"), write->node))
        return NODE_MAY("can only create pods with spec.nodeName set to itself");
    const char *refusal = restrict_mirror_owner(arena, write);
    for (size_t i = 0; !refusal && i < G_N_ELEMENTS(closed); i++) {
        if (pod_refers_to(pod, closed[i], NULL))
            refusal = NODE_MAY("can not create pods that reference %s", closed[i]);
    }
    if (!refusal && pod_mounts_token(pod, NULL))
        return NODE_MAY("can not create pods that reference serviceaccounts (via projected volumes)");
    return refusal;
}

static const char *restrict_pod(Arena *arena, const NodeWrite *write)
{
    if (!write->old)
        return restrict_new_pod(arena, write);
    bool is_own = value_text_is(value_at(write->old, "spec.nodeName"), write->node);
    if (!write->object && is_own)
        return NULL;
    if (!write->object && *write->subresource)
        return arena_printf(arena, "node %s can only evict pods with spec.nodeName set to itself", write->node);
    if (!write->object)
        return NODE_MAY("can only delete pods with spec.nodeName set to itself");
    if (!*write->subresource)
        return arena_printf(
            arena, "unexpected operation \"UPDATE\", node \"%s\" can only create and delete mirror pods", write->node);
    if (!g_str_equal(write->subresource, "status"))
        return arena_printf(arena, "unexpected pod subresource \"%s\", only 'status' and 'eviction' are allowed",
                            write->subresource);
    if (!is_own)
        return NODE_MAY("can only update pod status for pods with spec.nodeName set to itself");
    if (changes(write, "metadata.labels"))
        return NODE_MAY("cannot update labels through pod status");
    return changes(write, "status.resourceClaimStatuses") ? NODE_MAY("cannot update resource claim statues") : NULL;
}

static Value *without_expansion(Arena *arena, const Value *claim)
{
    static const char *const keys[] = {"capacity", "conditions", "allocatedResources", "allocatedResourceStatuses"};
    Value *copy = value_copy(arena, claim);
    for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
        value_remove(value_ensure(arena, copy, "status", VALUE_MAP), keys[i]);
    value_remove(value_get(copy, "metadata"), "resourceVersion");
    value_remove(value_get(copy, "metadata"), "managedFields");
    return copy;
}

static const char *restrict_claim(Arena *arena, const NodeWrite *write)
{
    if (!g_str_equal(write->subresource, "status"))
        return "may only update PVC status";
    return value_equal(without_expansion(arena, write->object), without_expansion(arena, write->old))
               ? NULL
               : NODE_MAY("is not allowed to update fields other than status.quantity and status.conditions");
}

static const char *restrict_to_namesake(Arena *arena, const NodeWrite *write, const char *noun)
{
    return g_str_equal(name_written(write), write->node)
               ? NULL
               : arena_printf(arena, "can only access %s with the same name as the requesting node", noun);
}

static const char *restrict_lease(Arena *arena, const NodeWrite *write)
{
    if (!value_text_is(value_at(write->old ? write->old : write->object, "metadata.namespace"), NAMESPACE_NODE_LEASES))
        return "can only access leases in the \"" NAMESPACE_NODE_LEASES "\" system namespace";
    return restrict_to_namesake(arena, write, "node lease");
}

const char *node_restrict(Arena *arena, const NodeWrite *write)
{
    if (g_str_equal(write->kind, "Node"))
        return restrict_node(arena, write);
    if (g_str_equal(write->kind, "Pod"))
        return restrict_pod(arena, write);
    if (g_str_equal(write->kind, "Lease"))
        return restrict_lease(arena, write);
    if (g_str_equal(write->kind, "PersistentVolumeClaim"))
        return restrict_claim(arena, write);
    return g_str_equal(write->kind, "CSINode") ? restrict_to_namesake(arena, write, "CSINode") : NULL;
}

const char *node_restrict_token(Arena *arena, const char *node, const Value *request, const Value *pod)
{
    const Value *bond = value_at(request, "spec.boundObjectRef"), *audiences = value_at(request, "spec.audiences");
    const char *uid = value_text_at(bond, "uid"), *audience = value_text(value_first(audiences));
    if (!pod)
        return "node requested token not bound to a pod";
    if (!*uid)
        return "node requested token with a pod binding without a uid";
    if (!value_text_is(value_at(pod, "metadata.uid"), uid))
        return arena_printf(arena,
                            "the UID in the bound object reference (%s) does not match the UID in record (%s). "
                            "The object might have been deleted and then recreated",
                            uid, value_text_at(pod, "metadata.uid"));
    if (!value_text_is(value_at(pod, "spec.nodeName"), node))
        return "node requested token bound to a pod scheduled on a different node";
    if (value_count(audiences) > 1)
        return "node may only request 0 or 1 audiences";
    if (!pod_mounts_token(pod, audience))
        return arena_printf(arena,
                            "audience \"%s\" not found in pod spec volume, " USER_NODE_PREFIX
                            "%s is not authorized to request tokens for this audience",
                            audience, node);
    return NULL;
}
