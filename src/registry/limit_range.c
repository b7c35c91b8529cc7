/* LimitRanger admission: default requests and limits for containers, and bounds for containers, pods and claims. */
#include "registry/admission.h"

static const struct {
    const char *key, *noun;
} container_lists[] = {{"containers", "container"}, {"initContainers", "init container"}};

static const CatalogList *ranges_over(const Request *request, const Value *object)
{
    const CatalogList *all = catalog_all(request->catalog, KIND_LIMIT_RANGE);
    if (all->n == 0)
        return all;
    return catalog_in_namespace(request->catalog, KIND_LIMIT_RANGE,
                                request_symbol(request, value_text_at(object, "metadata.namespace")));
}

static const Value *limits_of(Arena *arena, const Object *range)
{
    return value_at(object_document(arena, range), "spec.limits");
}

static int compare_keys(const void *a, const void *b)
{
    return strcmp((*(const Value *const *)a)->key, (*(const Value *const *)b)->key);
}

typedef SPAN(const Value *) Defaults;

/* Sorted by name. Within one LimitRange a later item wins. */
static Defaults container_defaults(Arena *arena, const Value *limits, const char *key)
{
    Value *merged = value_new(arena, VALUE_MAP);
    VALUE_EACH (limit, limits) {
        VALUE_EACH (amount, value_text_is(value_get(limit, "type"), "Container") ? value_get(limit, key) : NULL)
            value_set(merged, arena_strdup(arena, amount->key), value_copy(arena, amount));
    }
    Defaults defaults = {0};
    VALUE_EACH (amount, merged)
        span_append(arena, defaults, amount);
    if (defaults.n > 1)
        qsort(defaults.items, defaults.n, sizeof(void *), compare_keys);
    return defaults;
}

/* side is "request" or "limit". Adds what it set to story. */
static void fill_side(Arena *arena, Value *container, const char *noun, const char *side, Defaults defaults,
                      GString *story)
{
    const char *key = g_str_equal(side, "limit") ? "limits" : "requests";
    size_t start = story->len;
    SPAN_EACH (amount, defaults) {
        Value *list = value_ensure(arena, value_ensure(arena, container, "resources", VALUE_MAP), key, VALUE_MAP);
        if (value_get(list, (*amount)->key))
            continue;
        value_set(list, (*amount)->key, value_alias(arena, *amount));
        g_string_append(story, story->len > start ? ", " : start ? "; " : "");
        g_string_append(story, (*amount)->key);
    }
    if (story->len > start)
        g_string_append_printf(story, " %s for %s %s", side, noun, value_text_at(container, "name"));
}

static void apply_defaults(Arena *arena, Value *pod, const Value *limits)
{
    Defaults requests = container_defaults(arena, limits, "defaultRequest");
    Defaults ceilings = container_defaults(arena, limits, "default");
    g_autoptr(GString) story = g_string_new(NULL);
    for (size_t i = 0; i < G_N_ELEMENTS(container_lists); i++) {
        VALUE_EACH (container, value_get(value_get(pod, "spec"), container_lists[i].key)) {
            if (!value_is(container, VALUE_MAP))
                continue;
            fill_side(arena, container, container_lists[i].noun, "request", requests, story);
            fill_side(arena, container, container_lists[i].noun, "limit", ceilings, story);
        }
    }
    if (story->len)
        value_set_text(arena, value_ensure(arena, value_get(pod, "metadata"), "annotations", VALUE_MAP),
                       "kubernetes.io/limit-ranger", arena_printf(arena, "LimitRanger plugin set: %s", story->str));
}

void limit_range_complete_pod(const Request *request, Value *pod)
{
    CATALOG_EACH (Object, range, ranges_over(request, pod))
        apply_defaults(request->arena, pod, limits_of(request->arena, range));
}

/* A container, a pod or a claim, measured against one item of a LimitRange. */
typedef struct {
    Faults *faults;
    const Field *at;
    const char *type;
    const Value *requests, *limits;
} Subject;

static int64_t millis(const Value *amount)
{
    return quantity_millis(quantity_of(amount));
}

static void refuse(const Subject *subject, const char *extreme, const Value *bound, const char *side,
                   const Value *given)
{
    if (given)
        fault_error(subject->faults, subject->at, "%s %s usage per %s is %s, but %s is %s", extreme, bound->key,
                    subject->type, value_text(bound), side, value_text(given));
    else
        fault_error(subject->faults, subject->at, "%s %s usage per %s is %s.  No %s is specified", extreme, bound->key,
                    subject->type, value_text(bound), side);
}

static bool exceeds(const Value *a, const Value *b)
{
    return a && b && quantity_of(a).nanos > quantity_of(b).nanos;
}

static void check_minimum(const Subject *subject, const Value *bound)
{
    const Value *request = value_get(subject->requests, bound->key), *limit = value_get(subject->limits, bound->key);
    if (!request || exceeds(bound, request))
        refuse(subject, "minimum", bound, "request", request);
    else if (exceeds(bound, limit))
        refuse(subject, "minimum", bound, "limit", limit);
}

static void check_maximum(const Subject *subject, const Value *bound)
{
    const Value *request = value_get(subject->requests, bound->key), *limit = value_get(subject->limits, bound->key);
    if (!limit || exceeds(limit, bound))
        refuse(subject, "maximum", bound, "limit", limit);
    else if (exceeds(request, bound))
        refuse(subject, "maximum", bound, "request", request);
}

static void check_ratio(const Subject *subject, const Value *bound)
{
    int64_t request = millis(value_get(subject->requests, bound->key));
    int64_t limit = millis(value_get(subject->limits, bound->key));
    if (request == 0 || limit == 0) {
        const char *side = request == 0 ? "request" : "limit";
        fault_error(subject->faults, subject->at,
                    "%s max limit to request ratio per %s is %s, but no %s is specified or %s is 0", bound->key,
                    subject->type, value_text(bound), side, side);
        return;
    }
    double ratio = (double)limit / (double)request;
    if (ratio * 1000 > (double)millis(bound))
        fault_error(subject->faults, subject->at,
                    "%s max limit to request ratio per %s is %s, but provided ratio is %f", bound->key, subject->type,
                    value_text(bound), ratio);
}

static void check_bounds(const Subject *subject, const Value *limit)
{
    VALUE_EACH (bound, value_get(limit, "min"))
        check_minimum(subject, bound);
    VALUE_EACH (bound, value_get(limit, "max"))
        check_maximum(subject, bound);
    VALUE_EACH (bound, value_get(limit, "maxLimitRequestRatio"))
        check_ratio(subject, bound);
}

static void check_containers(Faults *faults, const Field *spec, const Value *limit)
{
    for (size_t i = 0; i < G_N_ELEMENTS(container_lists); i++) {
        const Field *containers = FIELD(spec, container_lists[i].key);
        FIELD_EACH (container, containers) {
            const Field *at = FIELD(&container, "resources");
            check_bounds(
                &(Subject){faults, at, "Container", value_get(at->value, "requests"), value_get(at->value, "limits")},
                limit);
        }
    }
}

/* The overhead does not count here. */
static const Value *pod_totals(Arena *arena, const Value *spec, const char *side)
{
    Value *list = value_new(arena, VALUE_MAP);
    Totals totals = resources_of_containers(arena, spec, side, NULL);
    SPAN_EACH (total, totals)
        value_set_text(arena, list, total->name, quantity_format(arena, total->quantity));
    VALUE_EACH (amount, value_get(value_get(spec, "resources"), side)) {
        if (resource_is_pod_level(amount->key))
            value_set(list, amount->key, value_alias(arena, amount));
    }
    return list;
}

void limit_range_check_pod(const Request *request, const Value *pod)
{
    const Field *spec = FIELD(&(Field){.value = pod}, "spec");
    CATALOG_EACH (Object, range, ranges_over(request, pod)) {
        VALUE_EACH (limit, limits_of(request->arena, range)) {
            if (value_text_is(value_get(limit, "type"), "Container"))
                check_containers(request->faults, spec, limit);
            else if (value_text_is(value_get(limit, "type"), "Pod"))
                check_bounds(&(Subject){request->faults, spec, "Pod",
                                        pod_totals(request->arena, spec->value, "requests"),
                                        pod_totals(request->arena, spec->value, "limits")},
                             limit);
        }
    }
}

void limit_range_check_claim(const Request *request, const Value *claim)
{
    const Field *at = FIELD(FIELD(FIELD(&(Field){.value = claim}, "spec"), "resources"), "requests");
    Subject subject = {request->faults, at, "PersistentVolumeClaim", at->value, NULL};
    CATALOG_EACH (Object, range, ranges_over(request, claim)) {
        VALUE_EACH (limit, limits_of(request->arena, range)) {
            if (!value_text_is(value_get(limit, "type"), subject.type))
                continue;
            VALUE_EACH (bound, value_get(limit, "min"))
                check_minimum(&subject, bound);
            VALUE_EACH (bound, value_get(limit, "max")) {
                const Value *given = value_get(at->value, bound->key);
                if (!given || exceeds(given, bound))
                    refuse(&subject, "maximum", bound, "request", given);
            }
        }
    }
}
