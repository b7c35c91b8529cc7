#include "cli/flags/node.h"

#include "api/labels.h"
#include "api/pair_syntax.h"
#include "api/resources.h"
#include "api/validation/syntax.h"
#include "base/error.h"

const Setting node_timing_settings[] = {
    {"node-heartbeat-period", "DURATION", "How often a node renews its lease (default: 10s).", SETTING_DURATION},
    {"min-container-restart-period", "DURATION", "The first wait in a crash loop (default: 10s).", SETTING_DURATION},
    {"max-container-restart-period", "DURATION", "The longest wait in a crash loop (default: 5m).", SETTING_DURATION},
    {0},
};

NodeTimings node_timings_read(Settings settings)
{
    return (NodeTimings){settings_number(settings, "node-heartbeat-period", 10 * INSTANT_SECOND),
                         {settings_number(settings, "min-container-restart-period", 10 * INSTANT_SECOND),
                          settings_number(settings, "max-container-restart-period", 300 * INSTANT_SECOND)}};
}

static Value *part(Arena *arena, Value *node, const char *section, const char *key, ValueType type)
{
    return value_ensure(arena, value_ensure(arena, node, section, VALUE_MAP), key, type);
}

const char *node_read_amount(Arena *arena, Value *node, const char *item)
{
    static const char *const plain[] = {"cpu", "memory", "pods", "ephemeral-storage", NULL};
    PairText pair = pair_split(arena, item);
    const char *name = pair.key;
    Quantity amount;
    if (!pair.value || !quantity_parse(pair.value, &amount) || amount.nanos < 0)
        return "it must be NAME=QUANTITY, such as cpu=8 or memory=16Gi";
    if (syntax_label_key(name) || !(g_strv_contains(plain, name) || resource_is_scalar(name)))
        return "a resource is cpu, memory, pods, ephemeral-storage, hugepages-SIZE or DOMAIN/NAME";
    if (amount.nanos % NANOS_PER_UNIT != 0 && (g_str_equal(name, "pods") || resource_is_extended(name)))
        return "it must be a whole number";
    value_set_text(arena, part(arena, node, "status", "capacity", VALUE_MAP), name, quantity_format(arena, amount));
    return NULL;
}

const char *node_read_label(Arena *arena, Value *node, const char *item)
{
    PairText pair = pair_split(arena, item);
    if (!pair.value)
        return "it must be KEY=VALUE";
    if (g_str_equal(pair.key, LABEL_SIMULATED))
        return "berth sets that label";
    value_set_text(arena, part(arena, node, "metadata", "labels", VALUE_MAP), pair.key, pair.value);
    return pair_check(arena, pair);
}

const char *node_read_taint(Arena *arena, Value *node, const char *item)
{
    PairText pair = pair_split_taint(arena, item);
    if (!pair_has_effect(pair))
        return "it must end in :NoSchedule, :PreferNoSchedule or :NoExecute";
    Value *taints = part(arena, node, "spec", "taints", VALUE_LIST);
    VALUE_EACH (earlier, taints) {
        if (value_text_is(value_get(earlier, "key"), pair.key) &&
            value_text_is(value_get(earlier, "effect"), pair.effect))
            return "an earlier one has the same key and effect";
    }
    Value *taint = value_append(taints, value_new(arena, VALUE_MAP));
    value_set_text(arena, taint, "key", pair.key);
    value_set_text(arena, taint, "value", pair.value ?: "");
    value_set_text(arena, taint, "effect", pair.effect);
    return pair_check(arena, pair);
}

bool node_list_read(Settings settings, const char *flag, ItemReader *read, Arena *arena, Value *node, GError **error)
{
    SettingList items = settings_list(settings, flag, arena);
    SPAN_EACH (item, items) {
        const char *fault = read(arena, node, *item);
        if (fault)
            return error_set(error, BERTH_ERROR_USAGE, "--%s cannot take \"%s\": %s", flag, *item, fault);
    }
    return true;
}
