#include "registry/access/node_rules.h"

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})
#define READS WORDS("get", "list", "watch")

typedef struct {
    Arena *arena;
    const char *node;
    const Deed *deed;
    NodeConcern *concerns;
    void *context;
} Plea;

static const Ruling allowed = {true};

static Ruling refused(const char *reason)
{
    return (Ruling){false, reason};
}

static bool asks(const Plea *plea, const char *subresource, const char *const *verbs)
{
    return g_str_equal(plea->deed->subresource, subresource) && g_strv_contains(verbs, plea->deed->verb);
}

static Ruling judge_concern(const Plea *plea)
{
    if (!*plea->deed->name)
        return refused("No Object name found");
    if (plea->concerns(plea->context, plea->node, plea->deed))
        return allowed;
    return refused(arena_printf(plea->arena, "no relationship found between node '%s' and this object", plea->node));
}

static Ruling judge_get(const Plea *plea)
{
    if (!g_str_equal(plea->deed->verb, "get"))
        return refused("can only get individual resources of this type");
    return *plea->deed->subresource ? refused("cannot get subresource") : judge_concern(plea);
}

static Ruling judge_configuration(const Plea *plea)
{
    if (!g_strv_contains(READS, plea->deed->verb))
        return refused("can only read resources of this type");
    if (*plea->deed->subresource)
        return refused("cannot read subresource");
    return *plea->deed->namespace ? judge_concern(plea) : refused("can only read namespaced object of this type");
}

static Ruling judge_claim(const Plea *plea)
{
    if (!g_str_equal(plea->deed->subresource, "status"))
        return judge_get(plea);
    return asks(plea, "status", WORDS("update", "patch")) ? judge_concern(plea)
                                                          : refused("can only get/update/patch this type");
}

/* Unlike a kubelet, berth's agent keeps volumes in folders of its own, and removes those that are released. */
static Ruling judge_volume(const Plea *plea)
{
    return asks(plea, "", WORDS("delete")) && judge_concern(plea).is_allowed ? allowed : judge_get(plea);
}

static Ruling judge_account(const Plea *plea)
{
    if (asks(plea, "", WORDS("get")))
        return judge_concern(plea);
    if (!g_str_equal(plea->deed->verb, "create") || !*plea->deed->name)
        return refused("can only create tokens for individual service accounts");
    return asks(plea, "token", WORDS("create")) ? judge_concern(plea)
                                                : refused("can only create token subresource of serviceaccount");
}

/* The name of a new one is in the body, and node_restrict sees to that. */
static Ruling judge_namesake(const Plea *plea, const char *noun)
{
    if (g_str_equal(plea->deed->verb, "create") || g_str_equal(plea->deed->name, plea->node))
        return allowed;
    return refused(arena_printf(plea->arena, "can only access %s with the same name as the requesting node", noun));
}

static bool asks_of_one(const Plea *plea)
{
    return asks(plea, "", WORDS("get", "create", "update", "patch", "delete"));
}

static Ruling judge_lease(const Plea *plea)
{
    if (!asks_of_one(plea))
        return refused("can only get, create, update, patch, or delete a node lease");
    if (!g_str_equal(plea->deed->namespace, NAMESPACE_NODE_LEASES))
        return refused("can only access leases in the \"" NAMESPACE_NODE_LEASES "\" system namespace");
    return judge_namesake(plea, "node lease");
}

static Ruling judge_csi_node(const Plea *plea)
{
    return asks_of_one(plea) ? judge_namesake(plea, "CSINode")
                             : refused("can only get, create, update, patch, or delete a CSINode");
}

static Ruling judge_node(const Plea *plea)
{
    const char *name = plea->deed->name;
    if (!asks(plea, "", READS))
        return (Ruling){asks(plea, "", WORDS("create", "update", "patch")) ||
                        asks(plea, "status", WORDS("update", "patch"))};
    if (g_str_equal(name, plea->node))
        return allowed;
    return refused(arena_printf(plea->arena, "node '%s' cannot read %s, only its own Node object", plea->node,
                                *name ? arena_printf(plea->arena, "'%s'", name) : "all nodes"));
}

static Ruling judge_pod(const Plea *plea)
{
    if (!asks(plea, "", READS))
        return (Ruling){asks(plea, "", WORDS("create", "delete")) || asks(plea, "status", WORDS("update", "patch")) ||
                        asks(plea, "eviction", WORDS("create"))};
    if (asks(plea, "", WORDS("get")))
        return judge_concern(plea);
    if (g_strcmp0(plea->deed->node, plea->node) == 0)
        return allowed;
    return *plea->deed->name ? judge_concern(plea)
                             : refused("can only list/watch pods with spec.nodeName field selector");
}

/* Each has a judge, or else the verbs that every node has on all of it. */
static const struct {
    const char *group, *resource;
    Ruling (*judge)(const Plea *plea);
    const char *const *verbs;
} resources[] = {
    {"", "nodes", judge_node},
    {"", "pods", judge_pod},
    {"coordination.k8s.io", "leases", judge_lease},
    {"", "secrets", judge_configuration},
    {"", "configmaps", judge_configuration},
    {"", "serviceaccounts", judge_account},
    {"", "persistentvolumeclaims", judge_claim},
    {"", "persistentvolumes", judge_volume},
    {"resource.k8s.io", "resourceclaims", judge_get},
    {"storage.k8s.io", "volumeattachments", judge_get},
    {"storage.k8s.io", "csinodes", judge_csi_node},
    {"", "events", .verbs = WORDS("create", "update", "patch")},
    {"", "services", .verbs = READS},
    {"", "endpoints", .verbs = WORDS("get")},
    {"storage.k8s.io", "csidrivers", .verbs = READS},
    {"node.k8s.io", "runtimeclasses", .verbs = READS},
    {"authentication.k8s.io", "tokenreviews", .verbs = WORDS("create")},
    {"authorization.k8s.io", "subjectaccessreviews", .verbs = WORDS("create")},
    {"authorization.k8s.io", "localsubjectaccessreviews", .verbs = WORDS("create")},
    {"certificates.k8s.io", "certificatesigningrequests", .verbs = WORDS("create", "get", "list", "watch")},
};

Ruling node_judge(Arena *arena, const char *node, const Deed *deed, NodeConcern *concerns, void *context)
{
    if (!*node)
        return refused("unknown node for user \"" USER_NODE_PREFIX "\"");
    const Plea plea = {arena, node, deed, concerns, context};
    for (size_t i = 0; !deed->path && i < G_N_ELEMENTS(resources); i++) {
        if (g_str_equal(resources[i].resource, deed->resource) && g_str_equal(resources[i].group, deed->group))
            return resources[i].judge ? resources[i].judge(&plea) : (Ruling){asks(&plea, "", resources[i].verbs)};
    }
    return refused(NULL);
}
