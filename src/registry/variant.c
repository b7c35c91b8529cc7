#include "registry/variant.h"

#include "api/defaults/preset.h"
#include "registry/admission.h"

static bool is_resources(const Value *part)
{
    return g_str_equal(part->key, "resources");
}

/* Validation knows what its own rules read. This is what defaults and admission add to that. */
static bool is_tied_to_others(const Value *spec, const Value *part)
{
    if (is_resources(part))
        return value_get(spec, "resources");
    if (g_str_equal(part->key, "nodeSelector"))
        return value_get(spec, "runtimeClassName");
    return (g_str_equal(part->key, "affinity") || g_str_equal(part->key, "topologySpreadConstraints")) &&
           registry_spec_takes_labels(spec);
}

static void note_implied_requests(Arena *arena, Pattern *pattern, Value *resources)
{
    VALUE_EACH (limit, value_get(resources, "limits")) {
        if (!value_get(value_get(resources, "requests"), limit->key))
            span_append(arena, pattern->implied, (ImpliedRequest){resources, limit});
    }
}

Pattern variant_pattern(Arena *arena, Value *pod)
{
    Pattern pattern = {pod};
    LocalParts parts = validation_local_parts(arena, pod);
    SPAN_EACH (part, parts) {
        if (is_tied_to_others(value_get(pod, "spec"), part->value))
            continue;
        span_append(arena, pattern.parts, *part);
        if (is_resources(part->value))
            note_implied_requests(arena, &pattern, part->value);
    }
    return pattern;
}

bool variant_create(const Request *request, const Pattern *pattern, const ReplicaIdentity *identity)
{
    SPAN_EACH (implied, pattern->implied) {
        Value *amount = value_get(value_get(implied->resources, "requests"), implied->limit->key);
        amount->text = implied->limit->text;
        amount->length = implied->limit->length;
    }
    SPAN_EACH (part, pattern->parts) {
        if (is_resources(part->value))
            presets_apply(request->arena, requirements_presets, part->value);
    }
    if (!validation_accepts_variant(request->arena, pattern->pod, pattern->parts, identity))
        return false;
    g_auto(Faults) faults = {0};
    Request trial = *request;
    trial.faults = &faults;
    admission_check(&trial, KIND_POD, pattern->pod, NULL);
    return faults.errors.n + faults.warnings.n == 0;
}
