#include "api/resources.h"

#include "api/container.h"
#include "base/text.h"

static Amount amount_of(Symbol name, Quantity quantity)
{
    return (Amount){name, text_equal(name, "cpu") ? quantity_millis(quantity) : quantity_units(quantity)};
}

static const Value *only_map(const Value *value)
{
    return value_is(value, VALUE_MAP) ? value : NULL;
}

Amounts amounts_read(Arena *arena, const Value *resource_list)
{
    Amounts amounts;
    span_reserve(arena, amounts, value_count(resource_list));
    VALUE_EACH (member, only_map(resource_list))
        *span_next(amounts) = amount_of(symbol_in(arena, member->key), quantity_of(member));
    return amounts;
}

int64_t amounts_get(Amounts amounts, const char *name)
{
    SPAN_EACH (amount, amounts) {
        if (text_equal(amount->name, name))
            return amount->value;
    }
    return 0;
}

const char *amount_format(Arena *arena, const char *name, int64_t value)
{
    if (g_str_equal(name, "cpu") && value % 1000)
        return arena_printf(arena, "%" G_GINT64_FORMAT "m", value);
    if (g_str_equal(name, "cpu"))
        value /= 1000;
    bool is_bytes = g_str_equal(name, "memory") || g_str_has_suffix(name, "storage") || resource_is_huge_pages(name);
    if (!is_bytes || (value < 1024 && value > -1024))
        return arena_printf(arena, "%" G_GINT64_FORMAT, value);
    double scaled = (double)value / 1024;
    const char *prefix = "KMGTPE";
    for (; ABS(scaled) >= 1024; prefix++)
        scaled /= 1024;
    return arena_printf(arena, "%.4g%ci", scaled, *prefix);
}

bool resource_is_extended(const char *name)
{
    return strchr(name, '/') && !strstr(name, "kubernetes.io/") && !g_str_has_prefix(name, "requests.");
}

bool resource_is_huge_pages(const char *name)
{
    return g_str_has_prefix(name, "hugepages-");
}

bool resource_is_scalar(const char *name)
{
    return resource_is_extended(name) || resource_is_huge_pages(name) || strstr(name, "kubernetes.io/") ||
           g_str_has_prefix(name, "attachable-volumes-");
}

bool resource_is_pod_level(const char *name)
{
    return g_str_equal(name, "cpu") || g_str_equal(name, "memory") || resource_is_huge_pages(name);
}

static Total *find_total(Totals totals, const char *name)
{
    SPAN_EACH (total, totals) {
        if (text_equal(total->name, name))
            return total;
    }
    return NULL;
}

static Quantity *total_named(Arena *arena, Totals *totals, const char *name)
{
    Total *total = find_total(*totals, name);
    if (total)
        return &total->quantity;
    span_append(arena, *totals, (Total){.name = name});
    return &totals->items[totals->n - 1].quantity;
}

static void add_quantity(Quantity *sum, Quantity more)
{
    if (sum->nanos == 0)
        sum->format = more.format;
    sum->nanos += more.nanos;
}

static void add_container(Arena *arena, Totals *totals, const Value *container, const char *side, const Value *fallback)
{
    const Value *list = only_map(value_get(value_get(container, "resources"), side));
    VALUE_EACH (member, list)
        add_quantity(total_named(arena, totals, member->key), quantity_of(member));
    VALUE_EACH (member, fallback) {
        if (!value_get(list, member->key))
            add_quantity(total_named(arena, totals, member->key), quantity_of(member));
    }
}

static void raise_to(Arena *arena, Totals *totals, Totals floor)
{
    SPAN_EACH (least, floor) {
        Quantity *quantity = total_named(arena, totals, least->name);
        if (quantity->nanos < least->quantity.nanos)
            *quantity = least->quantity;
    }
}

Totals resources_of_containers(Arena *arena, const Value *pod_spec, const char *side, const Value *fallback)
{
    Totals running = {0}, sidecars = {0}, peak_of_init = {0};
    VALUE_EACH (container, value_get(pod_spec, "containers"))
        add_container(arena, &running, container, side, fallback);
    VALUE_EACH (container, value_get(pod_spec, "initContainers")) {
        if (container_is_sidecar(container)) {
            add_container(arena, &running, container, side, fallback);
            add_container(arena, &sidecars, container, side, fallback);
            continue;
        }
        /* An init container runs beside the sidecars that started before it. */
        Totals step = {0};
        raise_to(arena, &step, sidecars);
        add_container(arena, &step, container, side, fallback);
        raise_to(arena, &peak_of_init, step);
    }
    raise_to(arena, &running, peak_of_init);
    return running;
}

Totals resources_total_of_pod(Arena *arena, const Value *pod_spec, const char *side, const Value *fallback)
{
    Totals totals = resources_of_containers(arena, pod_spec, side, fallback);
    VALUE_EACH (member, only_map(value_get(value_get(pod_spec, "resources"), side))) {
        if (resource_is_pod_level(member->key))
            *total_named(arena, &totals, member->key) = quantity_of(member);
    }
    VALUE_EACH (member, only_map(value_get(pod_spec, "overhead"))) {
        const Total *total = find_total(totals, member->key);
        bool is_unlimited = g_str_equal(side, "limits") && (!total || total->quantity.nanos == 0);
        if (!is_unlimited)
            add_quantity(total_named(arena, &totals, member->key), quantity_of(member));
    }
    return totals;
}

Amounts resources_of_pod(Arena *arena, const Value *pod_spec, const char *side, const Value *fallback)
{
    uint64_t room[64];
    g_auto(Arena) scratch = {.next = (char *)room, .room = sizeof room};
    Totals totals = resources_total_of_pod(&scratch, pod_spec, side, fallback);
    Amounts amounts;
    span_reserve(arena, amounts, totals.n);
    SPAN_EACH (total, totals)
        *span_next(amounts) = amount_of(symbol_in(arena, total->name), total->quantity);
    return amounts;
}

bool resources_are_pod_level(const Value *pod_spec)
{
    VALUE_EACH (side, value_get(pod_spec, "resources")) {
        VALUE_EACH (amount, only_map(side)) {
            if (resource_is_pod_level(amount->key))
                return true;
        }
    }
    return false;
}

typedef struct {
    bool asks, is_bounded; /* Some request or limit is set; every request equals a limit. */
} Quality;

static void judge_quality(Quality *quality, const Value *resources)
{
    static const char *const names[] = {"cpu", "memory"};
    const Value *requests = value_get(resources, "requests"), *limits = value_get(resources, "limits");
    for (size_t i = 0; i < G_N_ELEMENTS(names) && (!quality->asks || quality->is_bounded); i++) {
        Nanos request = quantity_of(value_get(requests, names[i])).nanos;
        Nanos limit = quantity_of(value_get(limits, names[i])).nanos;
        quality->asks = quality->asks || request > 0 || limit > 0;
        quality->is_bounded = quality->is_bounded && limit > 0 && request == limit;
    }
}

const char *resources_qos_class(const Value *pod_spec)
{
    Quality quality = {.is_bounded = true};
    if (value_get(pod_spec, "resources")) { /* Even an empty one hides the containers'. */
        judge_quality(&quality, value_get(pod_spec, "resources"));
    } else {
        VALUE_EACH (container, value_get(pod_spec, "containers"))
            judge_quality(&quality, value_get(container, "resources"));
        VALUE_EACH (container, value_get(pod_spec, "initContainers"))
            judge_quality(&quality, value_get(container, "resources"));
    }
    return !quality.asks ? "BestEffort" : quality.is_bounded ? "Guaranteed" : "Burstable";
}
