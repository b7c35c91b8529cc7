#include "server/support.h"

#include <glib.h>

typedef struct {
    const char *name, *text;
} Gap;

#define STORED_BUT "it is stored, but berth "

static const Gap subresource_gaps[] = {
    {"proxy", "berth does not proxy to nodes, pods or Services"},
    {0},
};

static const Gap caveats[] = {
    {"admissionregistration.k8s.io", STORED_BUT "calls no webhooks and enforces no admission policies"},
    {"apiregistration.k8s.io", STORED_BUT "serves no aggregated APIs"},
    {"autoscaling", STORED_BUT "has no metrics and scales nothing by itself"},
    {"certificates.k8s.io", STORED_BUT "signs no certificate requests"},
    {"flowcontrol.apiserver.k8s.io", STORED_BUT "has no priority and fairness"},
    {"resource.k8s.io", STORED_BUT "allocates no devices"},
    {"ServiceCIDR", STORED_BUT "takes cluster IPs only from the range that it was started with"},
    {"ephemeralcontainers", STORED_BUT "starts no ephemeral containers"},
    {"NetworkPolicy", STORED_BUT "enforces no network policies"},
    {0},
};

static const Gap deprecations[] = {
    {"Endpoints", "v1 Endpoints is deprecated in v1.33+; use discovery.k8s.io/v1 EndpointSlice"},
    {"ComponentStatus", "v1 ComponentStatus is deprecated in v1.19+"},
    {0},
};

static const char *find_gap(const Gap *gaps, const char *name)
{
    while (gaps->name && !g_str_equal(gaps->name, name))
        gaps++;
    return gaps->text;
}

const char *support_refusal(const Resource *resource, const Subresource *subresource, const char *verb)
{
    static const char *const writes[] = {"create", "update", "patch", NULL};
    if (subresource)
        return find_gap(subresource_gaps, subresource->name);
    if (g_str_equal(resource->kind, "CustomResourceDefinition") && g_strv_contains(writes, verb))
        return "berth serves no custom resources";
    return NULL;
}

const char *support_deprecation(const Resource *resource)
{
    return find_gap(deprecations, resource->kind);
}

const char *support_caveat(const Resource *resource, const Subresource *subresource)
{
    if (subresource)
        return find_gap(caveats, subresource->name);
    const char *of_group = find_gap(caveats, resource->group);
    return of_group ? of_group : find_gap(caveats, resource->kind);
}
