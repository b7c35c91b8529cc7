#include "server/access.h"

#include "api/node_subnet.h"
#include "api/storage.h"
#include "registry/access/escalation.h"
#include "registry/access/node_rules.h"
#include "registry/access/pod_references.h"
#include "server/status.h"

static bool is_rbac(const Resource *resource)
{
    return g_str_equal(resource->group, RBAC_API_GROUP);
}

static void learn(Rbac *rbac, const Record *before, const Record *after)
{
    g_auto(Arena) arena = {0};
    Value *object = record_print(&arena, after ? after : before, 0);
    value_remove(value_get(object, "metadata"), "managedFields");
    value_remove(value_get(object, "metadata"), "annotations");
    (after ? rbac_put : rbac_remove)(rbac, object);
}

const Rbac *access_rbac(Server *server)
{
    if (server->rbac)
        return server->rbac;
    server->rbac = rbac_new();
    RESOURCE_EACH (resource) {
        GTreeNode *node = is_rbac(resource) ? g_tree_node_first(server_collection(server, resource)->by_path) : NULL;
        for (; node; node = g_tree_node_next(node))
            learn(server->rbac, NULL, g_tree_node_value(node));
    }
    return server->rbac;
}

void access_observe(Server *server, const Change *change)
{
    if (server->rbac && is_rbac(change->collection->resource))
        learn(server->rbac, change->before, change->after);
}

void access_forget(Server *server)
{
    g_clear_pointer(&server->rbac, rbac_free);
}

static const Value *find_in(Server *server, const Collection *collection, const char *namespace, const char *name)
{
    const Record *record = collection_get(collection, record_path(&server->scratch, namespace, name));
    return record ? record_print(&server->scratch, record, 0) : NULL;
}

const Value *access_find(void *server, const char *kind, const char *namespace, const char *name)
{
    return find_in(server, server_core_collection(server, kind), namespace, name);
}

/* A node has few pods and seldom asks, so they are searched, and no index is kept. */
static bool is_needed_on(Server *server, const char *node, const char *resource, const char *namespace,
                         const char *name)
{
    Arena *arena = &server->scratch;
    const Collection *pods = server_core_collection(server, "Pod");
    Query query = {.node = symbol_in(arena, node)};
    query_require(arena, &query, (FieldTest){selectable_find(pods->resource, SELECTABLE_NODE), query.node});
    query_require(arena, &query, (FieldTest){TEST_NAMESPACE, symbol_in(arena, namespace)});
    const Records records = collection_scan(pods, &(Scan){&query, INT64_MAX}, arena);
    SPAN_EACH (record, records) {
        g_auto(Arena) for_one = {0};
        const Value *pod = record_print(&for_one, *record, 0);
        if (!document_is_mirror_pod(pod) && pod_refers_to(pod, resource, name))
            return true;
    }
    return false;
}

static bool volume_concerns(Server *server, const char *node, const Deed *deed)
{
    const Value *volume = access_find(server, "PersistentVolume", "", deed->name);
    if (g_str_equal(deed->verb, "delete"))
        return value_text_is(value_get(value_at(volume, "metadata.annotations"), ANNOTATION_KEPT_ON), node) &&
               value_text_is(value_at(volume, "status.phase"), "Released");
    const Value *claim = value_at(volume, "spec.claimRef");
    return claim && is_needed_on(server, node, "persistentvolumeclaims", value_text_at(claim, "namespace"),
                                 value_text_at(claim, "name"));
}

static bool concerns_node(void *context, const char *node, const Deed *deed)
{
    Server *server = context;
    if (g_str_equal(deed->resource, "persistentvolumes"))
        return volume_concerns(server, node, deed);
    if (!g_str_equal(deed->resource, "pods") && !g_str_equal(deed->resource, "volumeattachments"))
        return is_needed_on(server, node, deed->resource, deed->namespace, deed->name);
    const Collection *collection = server_collection(server, schema_resource_named(deed->resource));
    return value_text_is(value_at(find_in(server, collection, deed->namespace, deed->name), SELECTABLE_NODE), node);
}

Ruling access_judge(Server *server, const User *user, const Deed *deed)
{
    if (user_is_in(user, GROUP_MASTERS))
        return (Ruling){true};
    Arena *arena = &server->scratch;
    const char *node = user_node(user);
    const Ruling as_node = node ? node_judge(arena, node, deed, concerns_node, server) : (Ruling){0};
    if (as_node.is_allowed)
        return as_node;
    const Ruling by_role = rbac_judge(access_rbac(server), arena, user, deed);
    if (by_role.is_allowed || !as_node.reason)
        return by_role;
    return by_role.reason ? (Ruling){false, arena_printf(arena, "%s\n%s", as_node.reason, by_role.reason)} : as_node;
}

/* A list by metadata.name is about that object. What is wrong with the selector is reported later. */
static void narrow_by_fields(Call *call, Deed *deed)
{
    const char *fields = call_parameter(call, "fieldSelector");
    Query query = {0};
    if (!fields || !query_add_fields(call->scratch, &query, call->route.resource, fields, NULL))
        return;
    deed->node = query.node;
    if (!*deed->name && query.name)
        deed->name = query.name;
}

Deed access_deed(Call *call)
{
    const Route *route = &call->route;
    const RouteWords *words = &route->words;
    if (!words->plural)
        return (Deed){route->verb, route->path, "", "", "", "", ""};
    Deed deed = {words->verb, NULL, words->group, words->plural, words->part, words->namespace, words->name};
    if (route->resource == kind_resource(KIND_NAMESPACE)) /* A namespace counts as being within itself. */
        deed.namespace = route->name;
    if (route->resource && (route_is(route, "list") || route_is(route, "watch")))
        narrow_by_fields(call, &deed);
    return deed;
}

bool access_require(Call *call, const Deed *deed)
{
    const Ruling ruling = call->exchange ? access_judge(call->server, &call->user, deed) : (Ruling){true};
    if (ruling.is_allowed)
        return true;
    Arena *arena = call->scratch;
    const char *why = deed_refusal(arena, &call->user, deed, ruling.reason);
    if (deed->path)
        call_refuse(call, REASON_FORBIDDEN, "forbidden: %s", why);
    else
        call_refuse(call, REASON_FORBIDDEN, "%s%s%s%s is forbidden: %s", deed->resource, *deed->group ? "." : "",
                    deed->group, *deed->name ? arena_printf(arena, " \"%s\"", deed->name) : "", why);
    call_name_subject(call, deed->group, deed->resource, deed->name);
    return false;
}

static bool admit_role(Call *call, const Value *object, const Value *old)
{
    const Route *route = &call->route;
    const Escalation escalation = escalation_check(access_rbac(call->server), call->scratch, &call->user,
                                                   route->resource, route->name, object, old);
    if (escalation.lacks_role)
        return call_refuse_missing(call, route->resource, value_text_at(object, "roleRef.name"));
    return !escalation.refusal ||
           call_refuse_forbidden(call, value_text_at(object, "metadata.name"), escalation.refusal);
}

/* Agents route by these subnets, so a node that took another's would get the traffic of that one's pods. */
static const char *refuse_taken_subnet(const Call *call, const Value *node, const Value *old)
{
    const Subnet wanted =
        call->collection->kind == KIND_NODE && !node_has_subnet(old) ? node_subnet(node) : (Subnet){0};
    GTreeNode *each = wanted.prefix ? g_tree_node_first(call->collection->by_path) : NULL;
    for (; each; each = g_tree_node_next(each)) {
        g_auto(Arena) for_one = {0};
        const Record *other = g_tree_node_value(each);
        const Subnet taken = node_subnet(record_print(&for_one, other, 0));
        if (taken.prefix && subnets_overlap(wanted, taken) &&
            !value_text_is(value_at(node, "metadata.name"), other->name))
            return arena_printf(call->scratch, "spec.podCIDR overlaps that of node \"%s\"", other->name);
    }
    return NULL;
}

static bool admit_node_write(Call *call, const char *node, const Value *object, const Value *old)
{
    const Value *own = call->collection->kind == KIND_POD && !old ? access_find(call->server, "Node", "", node) : NULL;
    const NodeWrite write = {node,
                             own ? value_text_at(own, "metadata.uid") : NULL,
                             call->route.resource->kind,
                             route_part(&call->route),
                             object,
                             old};
    const char *refusal = node_restrict(call->scratch, &write) ?: refuse_taken_subnet(call, object, old);
    return !refusal || call_refuse_forbidden(call, value_text_at(old ? old : object, "metadata.name"), refusal);
}

bool access_admit(Call *call, const Value *object, const Value *old)
{
    if (!call->user.name)
        return true;
    const char *node = user_node(&call->user);
    if (node && !admit_node_write(call, node, object, old))
        return false;
    return !object || !is_rbac(call->route.resource) || user_is_in(&call->user, GROUP_MASTERS) ||
           admit_role(call, object, old);
}
