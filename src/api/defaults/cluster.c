/* Defaults of namespaces, nodes, and the kinds that set policy. */
#include "api/defaults/preset.h"
#include "base/base64.h"

#define RBAC_GROUP "rbac.authorization.k8s.io"

static void label_with_name(Arena *arena, Value *metadata)
{
    const Value *name = value_get(metadata, "name");
    if (name)
        value_set(value_ensure(arena, metadata, "labels", VALUE_MAP), "kubernetes.io/metadata.name",
                  value_alias(arena, name));
}

const Preset namespace_presets[] = {
    {"metadata", STEP(label_with_name)},
    {"status", ENSURE(PRESETS({"phase", TEXT("Active")}))},
    {0},
};

/* podCIDR is the first of podCIDRs, and wins where they disagree. */
static void mirror_pod_ranges(Arena *arena, Value *spec)
{
    const Value *only = value_get(spec, "podCIDR"), *first = value_first(value_get(spec, "podCIDRs"));
    if (only && !value_equal(only, first))
        value_append(value_set(spec, "podCIDRs", value_new(arena, VALUE_LIST)), value_alias(arena, only));
    else if (!only && first)
        value_set(spec, "podCIDR", value_alias(arena, first));
}

static void default_allocatable(Arena *arena, Value *status)
{
    if (!value_get(status, "allocatable"))
        preset_fill(arena, status, "allocatable", value_get(status, "capacity"));
}

static const Preset node_status[] = {
    {"capacity", STEP(preset_round_amounts)},
    {"allocatable", STEP(preset_round_amounts)},
    {ITSELF, STEP(default_allocatable)},
    {0},
};

const Preset node_presets[] = {{"spec", STEP(mirror_pod_ranges)}, {"status", WITHIN(node_status)}, {0}};

const Preset priority_class_presets[] = {{"preemptionPolicy", TEXT("PreemptLowerPriority")}, {0}};

static void complete_limit(Arena *arena, Value *limit)
{
    if (value_text_is(value_get(limit, "type"), "Container")) {
        preset_fill(arena, limit, "default", value_get(limit, "max"));
        preset_fill(arena, limit, "defaultRequest", value_get(limit, "default"));
        preset_fill(arena, limit, "defaultRequest", value_get(limit, "min"));
    }
    VALUE_EACH (member, limit)
        preset_round_amounts(arena, member);
}

const Preset limit_range_presets[] = {
    {"spec", ENSURE(PRESETS({"limits", WITHIN(PRESETS({ITSELF, STEP(complete_limit)}))}))},
    {0},
};

const Preset quota_presets[] = {{"spec", ENSURE(PRESETS({"hard", STEP(preset_round_amounts)}))}, {0}};

static void encode_string_data(Arena *arena, Value *secret)
{
    VALUE_EACH (entry, value_remove(secret, "stringData")) {
        Bytes bytes = {value_text(entry), value_is(entry, VALUE_STRING) ? entry->length : 0};
        Value *data = value_ensure(arena, secret, "data", VALUE_MAP);
        value_set_text(arena, data, entry->key, base64_encode(arena, bytes))->line = entry->line;
    }
}

const Preset secret_presets[] = {{ITSELF, STEP(encode_string_data)}, {"type", TEXT("Opaque")}, {0}};

static void default_rbac_group(Arena *arena, Value *reference)
{
    if (!*value_text_at(reference, "apiGroup") && !value_text_is(value_get(reference, "kind"), "ServiceAccount"))
        value_set_text(arena, reference, "apiGroup", RBAC_GROUP);
}

static const Preset rbac_reference[] = {{ITSELF, STEP(default_rbac_group)}, {0}};

const Preset role_binding_presets[] = {{"subjects", WITHIN(rbac_reference)}, {"roleRef", ENSURE(rbac_reference)}, {0}};
