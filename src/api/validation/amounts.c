/* Requests, limits and other lists of resources. */
#include "api/resources.h"
#include "api/validation/areas.h"
#include "base/spelling.h"
#include "base/text.h"

bool amount_exceeds(const Value *a, const Value *b)
{
    return a && b && !value_equal(a, b) && quantity_of(a).nanos > quantity_of(b).nanos;
}

bool resource_is_counted(const char *name)
{
    return g_strv_contains(WORDS("pods", "resourcequotas", "services", "replicationcontrollers", "secrets",
                                 "configmaps", "persistentvolumeclaims", "services.nodeports",
                                 "services.loadbalancers"),
                           name);
}

static bool is_cpu_or_memory(const char *name)
{
    return text_equal(name, "cpu") || text_equal(name, "memory");
}

void check_amount(const Checker *checker, const Field *amount)
{
    const char *text = value_text(amount->value);
    if (*text == '-' && quantity_of(amount->value).nanos < 0)
        refuse(checker, amount, "must not be negative");
    else if (!is_cpu_or_memory(amount->key) && strpbrk(text, "mun-.") &&
             (resource_is_extended(amount->key) || resource_is_counted(amount->key)) &&
             quantity_of(amount->value).nanos % NANOS_PER_UNIT)
        refuse(checker, amount, "must be a whole number, not %s", text);
}

void check_positive(const Checker *checker, const Field *amount)
{
    if (quantity_of(amount->value).nanos <= 0)
        refuse(checker, amount, "must be more than zero");
}

void check_amounts(const Checker *checker, const Field *list)
{
    FIELD_EACH (amount, list)
        check_amount(checker, &amount);
}

const char *syntax_container_resource(const char *name)
{
    if (is_cpu_or_memory(name) || g_str_equal(name, "ephemeral-storage"))
        return NULL;
    if (!strchr(name, '/') && !resource_is_huge_pages(name))
        return "is not cpu, memory, ephemeral-storage or hugepages-SIZE, so it needs a domain, as in nvidia.com/gpu";
    if (g_str_has_prefix(name, "requests.") && !strstr(name, "kubernetes.io/"))
        return "must not start with `requests.`";
    return syntax_label_key(name);
}

static void check_resource_name(const Checker *checker, const Field *amount, Syntax *syntax)
{
    if (!syntax(amount->key))
        return;
    Spelling spelling = {.typed = amount->key};
    spelling_consider(&spelling, "cpu");
    spelling_consider(&spelling, "memory");
    spelling_consider(&spelling, "ephemeral-storage");
    if (spelling.best && !syntax(spelling.best))
        refuse(checker, amount, "`%s` is not a resource: did you mean `%s`?", amount->key, spelling.best);
    else
        check_text(checker, amount, amount->key, syntax);
}

static void check_whole_pages(const Checker *checker, const Field *amount)
{
    Quantity page;
    const char *size = amount->key + strlen("hugepages-");
    if (!quantity_parse(size, &page) || page.nanos <= 0 || page.nanos % NANOS_PER_UNIT)
        refuse(checker, amount, "`%s` is not the size of a page", size);
    else if (quantity_units(quantity_of(amount->value)) % quantity_units(page))
        refuse(checker, amount, "%s is not a whole number of %s pages", value_text(amount->value), size);
}

typedef struct {
    bool huge_pages, cpu_or_memory;
} Mentions;

static void check_side(const Checker *checker, const Field *list, Syntax *syntax, Mentions *mentions)
{
    FIELD_EACH (amount, list) {
        check_resource_name(checker, &amount, syntax);
        check_amount(checker, &amount);
        if (is_cpu_or_memory(amount.key)) {
            mentions->cpu_or_memory = true;
        } else if (resource_is_huge_pages(amount.key)) {
            mentions->huge_pages = true;
            check_whole_pages(checker, &amount);
        }
    }
}

static void check_against_limit(const Checker *checker, const Field *request, const Field *limits)
{
    const char *name = request->key;
    const Value *limit = value_get(limits->value, name);
    bool is_exact = resource_is_huge_pages(name) || (strchr(name, '/') && !strstr(name, "kubernetes.io/"));
    if (is_exact && !limit)
        refuse(checker, limits, "%s cannot be overcommitted, so it needs a limit equal to its request", name);
    else if (is_exact && amount_exceeds(limit, request->value))
        refuse(checker, request, "%s cannot be overcommitted, so the request of %s must equal the limit of %s", name,
               value_text(request->value), value_text(limit));
    else if (amount_exceeds(request->value, limit))
        refuse(checker, request, "the request of %s is above the limit of %s", value_text(request->value),
               value_text(limit));
}

static void check_requirements(const Checker *checker, const Field *resources, Syntax *syntax)
{
    const Field *limits = FIELD(resources, "limits"), *requests = FIELD(resources, "requests");
    Mentions mentions = {0};
    check_side(checker, limits, syntax, &mentions);
    check_side(checker, requests, syntax, &mentions);
    FIELD_EACH (request, requests)
        check_against_limit(checker, &request, limits);
    if (mentions.huge_pages && !mentions.cpu_or_memory)
        refuse(checker, resources, "huge pages need a request or a limit of cpu or memory beside them");
}

static void check_claim_uses(const Checker *checker, const Field *uses)
{
    g_auto(Seen) whole = {0}, in_part = {0}, parts = {0};
    FIELD_EACH (use, uses) {
        const Field *name = FIELD(&use, "name"), *request = FIELD(&use, "request");
        const char *text = value_text(name->value);
        if (!check_required(checker, name))
            continue;
        if (!seen_find(&checker->pod->claims, text))
            refuse_unknown_name(checker, name, value_get(checker->pod->spec, "resourceClaims"), "resource claim");
        bool is_new = !seen_find(&whole, text);
        if (request->value) {
            check_syntax(checker, request, syntax_dns_label);
            seen_add(&in_part, text, use.value);
            is_new &=
                seen_add(&parts, arena_printf(checker->arena, "%s/%s", text, value_text(request->value)), use.value);
        } else {
            seen_add(&whole, text, use.value);
            is_new &= !seen_find(&in_part, text);
        }
        if (!is_new)
            refuse(checker, &use, "`%s` is given twice", text);
    }
}

void check_container_resources(const Checker *checker, const Field *resources)
{
    check_requirements(checker, resources, syntax_container_resource);
    if (field_has(resources, "claims"))
        check_claim_uses(checker, FIELD(resources, "claims"));
}

void check_overhead(const Checker *checker, const Field *overhead)
{
    Mentions mentions = {0};
    check_side(checker, &(Field){overhead, overhead->value, "limits", 0}, syntax_container_resource, &mentions);
    if (mentions.huge_pages && !mentions.cpu_or_memory)
        refuse(checker, overhead, "huge pages need cpu or memory beside them");
}

static const char *syntax_pod_resource(const char *name)
{
    return resource_is_pod_level(name) ? NULL
                                       : "cannot be set for a whole pod: only cpu, memory and hugepages-SIZE can";
}

static void check_covers_containers(const Checker *checker, const Field *list, bool only_huge_pages)
{
    Totals totals = resources_of_containers(checker->arena, checker->pod->spec, list->key, NULL);
    SPAN_EACH (total, totals) {
        const Field *own = FIELD(list, total->name);
        if (own->value && (!only_huge_pages || resource_is_huge_pages(total->name)) &&
            quantity_of(own->value).nanos < total->quantity.nanos)
            refuse(checker, own, "%s is less than the %s that the containers add up to", value_text(own->value),
                   quantity_format(checker->arena, total->quantity));
    }
}

void check_pod_resources(const Checker *checker, const Field *resources)
{
    if (value_text_is(value_at(checker->pod->spec, "os.name"), "windows")) {
        refuse(checker, resources, "cannot be set for a Windows pod");
        return;
    }
    check_absent(checker, FIELD(resources, "claims"), "can be set only for a container");
    check_requirements(checker, resources, syntax_pod_resource);
    check_covers_containers(checker, FIELD(resources, "requests"), false);
    check_covers_containers(checker, FIELD(resources, "limits"), true);
    const Field *containers = MOVED(FIELD(resources->parent, "containers"), resources);
    FIELD_EACH (container, containers) {
        const Field *limits = MOVED(FIELD(FIELD(&container, "resources"), "limits"), &container);
        FIELD_EACH (limit, limits) {
            const Value *own = value_get(value_get(resources->value, "limits"), limit.key);
            if (amount_exceeds(limit.value, own))
                refuse(checker, &limit, "the limit of %s is above the pod's limit of %s", value_text(limit.value),
                       value_text(own));
        }
    }
}
