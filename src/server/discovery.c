#include "server/discovery.h"

#define AGGREGATED "g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList"

/* Clients take the first group that has a name, so the order decides what `kubectl get events` means. This is
 * kube-apiserver's; a group that is not here follows. */
static const char *const group_order[] = {
    "apiregistration.k8s.io",
    "apps",
    "events.k8s.io",
    "authentication.k8s.io",
    "authorization.k8s.io",
    "autoscaling",
    "batch",
    "certificates.k8s.io",
    "networking.k8s.io",
    "policy",
    "rbac.authorization.k8s.io",
    "storage.k8s.io",
    "admissionregistration.k8s.io",
    "apiextensions.k8s.io",
    "scheduling.k8s.io",
    "coordination.k8s.io",
    "node.k8s.io",
    "discovery.k8s.io",
    "resource.k8s.io",
    "flowcontrol.apiserver.k8s.io",
    NULL,
};

typedef struct {
    Arena *arena;
    const Discovery *discovery;
} Survey;

static Value *new_map(const Survey *survey)
{
    return value_new(survey->arena, VALUE_MAP);
}

static Value *new_document(const Survey *survey, const char *kind, const char *api_version)
{
    Value *document = new_map(survey);
    value_set_text(survey->arena, document, "kind", kind);
    if (api_version)
        value_set_text(survey->arena, document, "apiVersion", api_version);
    return document;
}

static void add_words(const Survey *survey, Value *map, const char *key, const char *const *words)
{
    for (; words && *words; words++)
        value_append(value_ensure(survey->arena, map, key, VALUE_LIST), value_new_text(survey->arena, *words));
}

/* NULL when none is served. */
static Value *served_verbs(const Survey *survey, const Resource *resource, const Subresource *subresource)
{
    Value *verbs = value_new(survey->arena, VALUE_LIST);
    for (const char *const *verb = subresource ? subresource->verbs : resource->verbs; *verb; verb++) {
        if (survey->discovery->serves(resource, subresource, *verb))
            value_append(verbs, value_new_text(survey->arena, *verb));
    }
    return verbs->first ? verbs : NULL;
}

/* Names the group and version of a subresource's body where they are not the resource's, and else leaves both "". */
static void add_kind(const Survey *survey, Value *map, const char *api_version, const char *kind, bool with_blanks)
{
    const char *slash = api_version ? strchr(api_version, '/') : NULL;
    if (slash || with_blanks) {
        value_set_text(survey->arena, map, "group",
                       slash ? arena_strndup(survey->arena, api_version, slash - api_version) : "");
        value_set_text(survey->arena, map, "version", slash ? slash + 1 : "");
    }
    value_set_text(survey->arena, map, "kind", kind);
}

static const char *foreign_version(const Resource *resource, const Subresource *subresource)
{
    return subresource && !g_str_equal(subresource->api_version, resource->api_version) ? subresource->api_version
                                                                                        : NULL;
}

static void add_legacy_entry(const Survey *survey, Value *list, const Resource *resource, const Subresource *sub)
{
    Arena *arena = survey->arena;
    Value *verbs = served_verbs(survey, resource, sub);
    if (!verbs)
        return;
    Value *entry = value_append(list, new_map(survey));
    value_set_text(arena, entry, "name",
                   sub ? arena_printf(arena, "%s/%s", resource->plural, sub->name) : resource->plural);
    value_set_text(arena, entry, "singularName", sub ? "" : resource->singular);
    value_set_bool(arena, entry, "namespaced", resource->namespaced);
    add_kind(survey, entry, foreign_version(resource, sub), sub ? sub->kind : resource->kind, false);
    value_add(entry, "verbs", verbs);
    add_words(survey, entry, "shortNames", sub ? NULL : resource->short_names);
    add_words(survey, entry, "categories", sub ? NULL : resource->categories);
}

static Value *resource_list(const Survey *survey, const char *api_version)
{
    Value *document = new_document(survey, "APIResourceList", strchr(api_version, '/') ? "v1" : NULL);
    value_set_text(survey->arena, document, "groupVersion", arena_strdup(survey->arena, api_version));
    Value *list = value_ensure(survey->arena, document, "resources", VALUE_LIST);
    RESOURCE_EACH (resource) {
        if (!g_str_equal(resource->api_version, api_version))
            continue;
        add_legacy_entry(survey, list, resource, NULL);
        for (size_t i = 0; i < resource->n_subresources; i++)
            add_legacy_entry(survey, list, resource, &resource->subresources[i]);
    }
    return list->first ? document : NULL;
}

/* The first served resource of each version of a group, the preferred version first. Ends in NULL. */
static const Resource **versions_of(const Survey *survey, const char *group)
{
    const Resource **versions = arena_new(survey->arena, const Resource *, schema_n_resources + 1);
    size_t n = 0;
    for (int preferred = 1; preferred >= 0; preferred--) {
        RESOURCE_EACH (resource) {
            bool is_new = n == 0 || !g_str_equal(versions[n - 1]->api_version, resource->api_version);
            if (is_new && resource->is_preferred == preferred && g_str_equal(resource->group, group) &&
                served_verbs(survey, resource, NULL))
                versions[n++] = resource;
        }
    }
    return versions;
}

static Value *version_entry(const Survey *survey, const Resource *resource)
{
    Value *entry = new_map(survey);
    value_set_text(survey->arena, entry, "groupVersion", resource->api_version);
    value_set_text(survey->arena, entry, "version", schema_version(resource));
    return entry;
}

/* Fills and returns map; NULL for a group that is not served. */
static Value *describe_group(const Survey *survey, Value *map, const char *group)
{
    const Resource **versions = versions_of(survey, group);
    if (!*versions)
        return NULL;
    value_set_text(survey->arena, map, "name", versions[0]->group);
    Value *list = value_ensure(survey->arena, map, "versions", VALUE_LIST);
    for (const Resource **version = versions; *version; version++)
        value_append(list, version_entry(survey, *version));
    value_add(map, "preferredVersion", version_entry(survey, versions[0]));
    return map;
}

static Value *legacy_group(const Survey *survey, const char *group)
{
    return describe_group(survey, new_map(survey), group);
}

static Value *aggregated_kind(const Survey *survey, const Resource *resource, const Subresource *sub)
{
    Value *kind = new_map(survey);
    add_kind(survey, kind, foreign_version(resource, sub), sub ? sub->kind : resource->kind, true);
    return kind;
}

static void add_aggregated_entry(const Survey *survey, Value *list, const Resource *resource)
{
    Arena *arena = survey->arena;
    Value *verbs = served_verbs(survey, resource, NULL);
    if (!verbs)
        return;
    Value *entry = value_append(list, new_map(survey));
    value_set_text(arena, entry, "resource", resource->plural);
    value_add(entry, "responseKind", aggregated_kind(survey, resource, NULL));
    value_set_text(arena, entry, "scope", resource->namespaced ? "Namespaced" : "Cluster");
    value_set_text(arena, entry, "singularResource", resource->singular);
    value_add(entry, "verbs", verbs);
    add_words(survey, entry, "shortNames", resource->short_names);
    add_words(survey, entry, "categories", resource->categories);
    for (size_t i = 0; i < resource->n_subresources; i++) {
        const Subresource *sub = &resource->subresources[i];
        Value *sub_verbs = served_verbs(survey, resource, sub);
        if (!sub_verbs)
            continue;
        Value *item = value_append(value_ensure(arena, entry, "subresources", VALUE_LIST), new_map(survey));
        value_set_text(arena, item, "subresource", sub->name);
        value_add(item, "responseKind", aggregated_kind(survey, resource, sub));
        value_add(item, "verbs", sub_verbs);
    }
}

static Value *aggregated_group(const Survey *survey, const char *group)
{
    Arena *arena = survey->arena;
    const Resource **versions = versions_of(survey, group);
    if (!*versions)
        return NULL;
    Value *item = new_map(survey), *metadata = value_ensure(arena, item, "metadata", VALUE_MAP);
    if (*group)
        value_set_text(arena, metadata, "name", group);
    for (; *versions; versions++) {
        Value *version = value_append(value_ensure(arena, item, "versions", VALUE_LIST), new_map(survey));
        value_set_text(arena, version, "version", schema_version(*versions));
        Value *list = value_ensure(arena, version, "resources", VALUE_LIST);
        RESOURCE_EACH (resource) {
            if (g_str_equal(resource->api_version, (*versions)->api_version))
                add_aggregated_entry(survey, list, resource);
        }
        value_set_text(arena, version, "freshness", "Current");
    }
    return item;
}

static void add_groups(const Survey *survey, Value *list, Value *(*describe)(const Survey *, const char *))
{
    Value *entry;
    for (const char *const *group = group_order; *group; group++) {
        if ((entry = describe(survey, *group)))
            value_append(list, entry);
    }
    const char *last = "";
    RESOURCE_EACH (resource) {
        bool is_new = !g_str_equal(resource->group, last) && !g_strv_contains(group_order, resource->group);
        if (is_new && (entry = describe(survey, resource->group)))
            value_append(list, entry);
        last = resource->group;
    }
}

static Value *aggregated(const Survey *survey, bool is_core)
{
    Value *document = new_document(survey, "APIGroupDiscoveryList", "apidiscovery.k8s.io/v2");
    value_ensure(survey->arena, document, "metadata", VALUE_MAP);
    Value *items = value_ensure(survey->arena, document, "items", VALUE_LIST);
    if (is_core)
        value_append(items, aggregated_group(survey, ""));
    else
        add_groups(survey, items, aggregated_group);
    return document;
}

static Value *core_versions(const Survey *survey)
{
    Arena *arena = survey->arena;
    Value *document = new_document(survey, "APIVersions", NULL);
    add_words(survey, document, "versions", (const char *const[]){"v1", NULL});
    Value *addresses = value_ensure(arena, document, "serverAddressByClientCIDRs", VALUE_LIST);
    Value *address = value_append(addresses, new_map(survey));
    value_set_text(arena, address, "clientCIDR", "0.0.0.0/0");
    value_set_text(arena, address, "serverAddress", survey->discovery->address ? survey->discovery->address : "");
    return document;
}

static Value *group_list(const Survey *survey)
{
    Value *document = new_document(survey, "APIGroupList", "v1");
    add_groups(survey, value_ensure(survey->arena, document, "groups", VALUE_LIST), legacy_group);
    return document;
}

Value *discovery_answer(Arena *arena, const Discovery *discovery, const char *path, const char *accept,
                        const char **content_type)
{
    const Survey survey = {arena, discovery};
    if (g_str_has_suffix(path, "/"))
        path = arena_strndup(arena, path, strlen(path) - 1);
    bool is_core = g_str_equal(path, "/api"), is_root = is_core || g_str_equal(path, "/apis");
    if (is_root && accept && strstr(accept, AGGREGATED)) {
        *content_type = "application/json;" AGGREGATED;
        return aggregated(&survey, is_core);
    }
    *content_type = "application/json";
    if (is_root)
        return is_core ? core_versions(&survey) : group_list(&survey);
    if (g_str_equal(path, "/api/v1"))
        return resource_list(&survey, "v1");
    const char *rest = g_str_has_prefix(path, "/apis/") ? path + strlen("/apis/") : "";
    if (!*rest)
        return NULL;
    if (strchr(rest, '/'))
        return resource_list(&survey, rest);
    return describe_group(&survey, new_document(&survey, "APIGroup", "v1"), rest);
}
