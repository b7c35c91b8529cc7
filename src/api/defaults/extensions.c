/* Defaults of the kinds that berth stores and does not act on: webhooks, policies, devices and flow control. */
#include "api/defaults/preset.h"

static const Preset service_reference[] = {{"port", INT(443)}, {0}};
static const Preset scoped_rule[] = {{"scope", TEXT("*")}, {0}};

static const Preset request_match[] = {
    {"matchPolicy", TEXT("Equivalent")},
    {"namespaceSelector", ENSURE(NULL)},
    {"objectSelector", ENSURE(NULL)},
    {"resourceRules", WITHIN(scoped_rule)},
    {"excludeResourceRules", WITHIN(scoped_rule)},
    {0},
};

static const Preset webhook[] = {
    {"failurePolicy", TEXT("Fail")},
    {"timeoutSeconds", INT(10)},
    {"rules", WITHIN(scoped_rule)},
    {"clientConfig", WITHIN(PRESETS({"service", WITHIN(service_reference)}))},
    {0},
};

const Preset validating_webhook_presets[] = {{"webhooks", WITHIN(webhook)}, {"webhooks", WITHIN(request_match)}, {0}};

const Preset mutating_webhook_presets[] = {
    {ITSELF, WITHIN(validating_webhook_presets)},
    {"webhooks", WITHIN(PRESETS({"reinvocationPolicy", TEXT("Never")}))},
    {0},
};

const Preset admission_policy_presets[] = {
    {"spec", ENSURE(PRESETS({"failurePolicy", TEXT("Fail")}, {"matchConstraints", WITHIN(request_match)}))},
    {0},
};

const Preset policy_binding_presets[] = {{"spec", WITHIN(PRESETS({"matchResources", WITHIN(request_match)}))}, {0}};

const Preset api_service_presets[] = {{"spec", WITHIN(PRESETS({"service", WITHIN(service_reference)}))}, {0}};

static void default_device_count(Arena *arena, Value *request)
{
    if (value_text_is(value_get(request, "allocationMode"), "ExactCount") && !value_get(request, "count"))
        value_set_int(arena, request, "count", 1);
}

static const Preset device_amount[] = {
    {"allocationMode", TEXT("ExactCount")},
    {ITSELF, STEP(default_device_count)},
    {0},
};

static const Preset device_request[] = {
    {"exactly", WITHIN(device_amount)},
    {"firstAvailable", WITHIN(device_amount)},
    {0},
};

const Preset resource_claim_presets[] = {
    {"spec", WITHIN(PRESETS({"devices", WITHIN(PRESETS({"requests", WITHIN(device_request)}))}))},
    {0},
};

/* For a number that is not optional, so that decoding has made it 0. */
static void replace_zero(Arena *arena, Value *map, const char *key, int64_t number)
{
    if (!value_int(value_get(map, key), 0))
        value_set_int(arena, map, key, number);
}

static void default_precedence(Arena *arena, Value *spec)
{
    replace_zero(arena, spec, "matchingPrecedence", 1000);
}

const Preset flow_schema_presets[] = {{"spec", STEP(default_precedence)}, {0}};

static void default_queuing(Arena *arena, Value *queuing)
{
    replace_zero(arena, queuing, "queues", 64);
    replace_zero(arena, queuing, "handSize", 8);
    replace_zero(arena, queuing, "queueLengthLimit", 50);
}

static const Preset limited_level[] = {
    {"nominalConcurrencyShares", INT(30)},
    {"lendablePercent", INT(0)},
    {"limitResponse", WITHIN(PRESETS({"queuing", STEP(default_queuing)}))},
    {0},
};

static const Preset exempt_level[] = {{"nominalConcurrencyShares", INT(0)}, {"lendablePercent", INT(0)}, {0}};

const Preset priority_level_presets[] = {
    {"spec", WITHIN(PRESETS({"limited", WITHIN(limited_level)}, {"exempt", WITHIN(exempt_level)}))},
    {0},
};
