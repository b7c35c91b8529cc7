#include "agent/machine/description.h"

#include "api/condition.h"
#include "base/error.h"

static Nanos held_back(const Value *capacity, const char *name, const PressureRules *rules)
{
    int64_t size = quantity_units(quantity_of(value_get(capacity, name)));
    if (g_str_equal(name, "ephemeral-storage"))
        return threshold_at(rules->of[SIGNAL_NODE_BYTES].hard, size).nanos;
    if (!g_str_equal(name, "memory"))
        return 0;
    Nanos held = threshold_at(rules->of[SIGNAL_MEMORY].hard, size).nanos;
    VALUE_EACH (amount, capacity)
        held += resource_is_huge_pages(amount->key) ? quantity_of(amount).nanos : 0;
    return held;
}

Value *description_allocatable(Arena *arena, const Value *capacity, const Value *reserved, const PressureRules *rules,
                               GError **error)
{
    Value *allocatable = value_new(arena, VALUE_MAP);
    VALUE_EACH (amount, capacity) {
        Quantity left = quantity_of(amount);
        left.nanos -= quantity_of(value_get(reserved, amount->key)).nanos;
        if (left.nanos < 0) {
            error_set(error, BERTH_ERROR_USAGE, "cannot reserve %s of %s: this machine has %s",
                      value_text(value_get(reserved, amount->key)), amount->key, value_text(amount));
            return NULL;
        }
        left.nanos = MAX(left.nanos - held_back(capacity, amount->key, rules), 0);
        value_set_text(arena, allocatable, amount->key, quantity_format(arena, left));
    }
    return allocatable;
}

typedef bool Equality(const Value *a, const Value *b);

static bool is_same_text(const Value *a, const Value *b)
{
    return g_str_equal(value_text(a), value_text(b));
}

static bool is_same_quantity(const Value *a, const Value *b)
{
    return a && b && quantity_of(a).nanos == quantity_of(b).nanos;
}

/* Puts into the map under key in patch what that map in stored lacks of wanted. */
static void amend(Arena *arena, Value *patch, const Value *stored, const char *key, const Value *wanted,
                  Equality *is_same)
{
    VALUE_EACH (member, wanted) {
        if (!is_same(member, value_get(value_get(stored, key), member->key)))
            value_set(value_ensure(arena, patch, key, VALUE_MAP), member->key, value_alias(arena, member));
    }
}

static void replace_amounts(Arena *arena, Value *patch, const Value *status, const char *key, const Value *wanted)
{
    amend(arena, patch, status, key, wanted, is_same_quantity);
    VALUE_EACH (amount, value_get(status, key)) {
        if (!value_get(wanted, amount->key))
            value_set(value_ensure(arena, patch, key, VALUE_MAP), amount->key, value_new(arena, VALUE_NULL));
    }
}

/* An extended resource that a user has patched into the capacity stays, and is all for pods. */
static void compare_resources(Arena *arena, Value *patch, const Description *description, const Value *stored)
{
    const Value *listed = value_get(value_at(stored, "metadata.annotations"), ANNOTATION_EXTENDED_RESOURCES);
    g_auto(GStrv) own = g_strsplit(value_text(listed), ",", -1);
    Value *capacity = value_copy(arena, description->capacity);
    Value *allocatable = value_copy(arena, description->allocatable);
    VALUE_EACH (amount, value_at(stored, "status.capacity")) {
        if (!resource_is_extended(amount->key) || value_get(capacity, amount->key) ||
            g_strv_contains((const char *const *)own, amount->key))
            continue;
        value_set(capacity, amount->key, value_alias(arena, amount));
        value_set(allocatable, amount->key, value_alias(arena, amount));
    }
    replace_amounts(arena, patch, value_get(stored, "status"), "capacity", capacity);
    replace_amounts(arena, patch, value_get(stored, "status"), "allocatable", allocatable);
}

static Value *wanted_annotations(Arena *arena, const Description *description)
{
    Value *annotations = value_copy(arena, description->annotations) ?: value_new(arena, VALUE_MAP);
    const char *names = "";
    VALUE_EACH (amount, description->capacity) {
        if (resource_is_extended(amount->key))
            names = arena_printf(arena, "%s%s%s", names, *names ? "," : "", amount->key);
    }
    value_set(annotations, ANNOTATION_EXTENDED_RESOURCES,
              *names ? value_new_text(arena, names) : value_new(arena, VALUE_NULL));
    return annotations;
}

static Value *compare_metadata(Arena *arena, const Description *description, const Value *stored)
{
    const Value *metadata = value_get(stored, "metadata");
    Value *patch = value_new(arena, VALUE_MAP);
    Value *labels = node_usual_labels(arena, description->name, value_text_at(description->info, "operatingSystem"),
                                      value_text_at(description->info, "architecture"));
    VALUE_EACH (label, description->labels) {
        if (!stored || value_get(labels, label->key))
            value_set(labels, label->key, value_alias(arena, label));
    }
    amend(arena, patch, metadata, "labels", labels, value_equal);
    amend(arena, patch, metadata, "annotations", wanted_annotations(arena, description), is_same_text);
    return patch;
}

static void compare_address(Arena *arena, NodeReport *report, const Value *status, const char *type,
                            const char *address)
{
    if (!value_text_is(value_get(value_find(value_get(status, "addresses"), "type", type), "address"), address))
        node_report_address(arena, report, type, address);
}

static void compare_facts(Arena *arena, NodeReport *report, const Description *description, const Value *status)
{
    amend(arena, report->status, status, "nodeInfo", description->info, is_same_text);
    compare_address(arena, report, status, "InternalIP", description->address);
    compare_address(arena, report, status, "Hostname", description->name);
    if (value_int(value_at(status, "daemonEndpoints.kubeletEndpoint.Port"), 0) != description->port) {
        Value *endpoints = value_ensure(arena, report->status, "daemonEndpoints", VALUE_MAP);
        value_set_int(arena, value_ensure(arena, endpoints, "kubeletEndpoint", VALUE_MAP), "Port", description->port);
    }
    const Value *images = value_get(status, "images");
    if (description->images && (value_first(images) || value_first(description->images)) &&
        !value_equal(images, description->images))
        value_add(report->status, "images", value_alias(arena, description->images));
}

/* Returns whether it changes. */
static bool compare_condition(Arena *arena, NodeReport *report, const Description *description, const Value *node,
                              NodeCondition kind, Instant now)
{
    const Value *stored = node_stored_condition(node, kind);
    bool is_troubled =
        kind == NODE_READY ? description->fault != NULL : description->pressures & NODE_CONDITION_BIT(kind);
    if (kind == NODE_READY && description->is_starting && condition_is_true(stored))
        is_troubled = false;
    Wording wording = node_wording(kind, is_troubled);
    if (kind == NODE_READY && is_troubled)
        wording.message = description->fault;
    node_report_condition(arena, report, kind, stored, &wording, now);
    if (!stored && !(kind == NODE_READY && is_troubled))
        span_append(arena, report->changes, wording.event);
    return !value_text_is(value_get(stored, "status"), wording.status) ||
           !value_text_is(value_get(stored, "reason"), wording.reason) ||
           !value_text_is(value_get(stored, "message"), wording.message);
}

static void make_whole(Arena *arena, Value *node, const Description *description)
{
    value_set_text(arena, node, "apiVersion", "v1");
    value_set_text(arena, node, "kind", "Node");
    value_set_text(arena, value_get(node, "metadata"), "name", description->name);
    if (description->taints)
        value_add(value_ensure(arena, node, "spec", VALUE_MAP), "taints", value_alias(arena, description->taints));
}

NodeChange description_compare(Arena *arena, const Description *description, const Value *stored, Instant now)
{
    static const NodeCondition order[] = {NODE_MEMORY_PRESSURE, NODE_DISK_PRESSURE, NODE_PID_PRESSURE, NODE_READY};
    NodeReport report = {value_new(arena, VALUE_MAP), .next = node_report_due(stored)};
    Value *metadata = compare_metadata(arena, description, stored);
    compare_resources(arena, report.status, description, stored);
    compare_facts(arena, &report, description, value_get(stored, "status"));
    bool is_due = description->is_news || value_first(metadata) || value_first(report.status) || report.next <= now;
    for (size_t i = 0; i < G_N_ELEMENTS(order); i++)
        is_due |= compare_condition(arena, &report, description, stored, order[i], now);
    if (!is_due)
        return (NodeChange){.report.next = report.next};
    Value *body = value_new(arena, VALUE_MAP);
    value_add(body, "metadata", metadata);
    value_add(body, "status", report.status);
    if (!stored)
        make_whole(arena, body, description);
    return (NodeChange){body, report};
}
