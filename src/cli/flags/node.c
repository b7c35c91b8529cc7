#include "cli/flags/node.h"

#include "api/labels.h"
#include "api/resources.h"
#include "api/taint.h"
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

static char *cut_at(char *text, char separator)
{
    char *found = strchr(text, separator);
    if (found)
        *found++ = '\0';
    return found;
}

static Value *part(Arena *arena, Value *node, const char *section, const char *key, ValueType type)
{
    return value_ensure(arena, value_ensure(arena, node, section, VALUE_MAP), key, type);
}

static const char *check_pair(Arena *arena, const char *key, const char *value)
{
    const char *of_key = syntax_label_key(key), *of_value = syntax_label_value(value);
    return of_key || of_value ? arena_printf(arena, "its %s %s", of_key ? "key" : "value", of_key ?: of_value) : NULL;
}

const char *node_read_amount(Arena *arena, Value *node, char *name)
{
    static const char *const plain[] = {"cpu", "memory", "pods", "ephemeral-storage", NULL};
    const char *text = cut_at(name, '=');
    Quantity amount;
    if (!text || !quantity_parse(text, &amount) || amount.nanos < 0)
        return "it must be NAME=QUANTITY, such as cpu=8 or memory=16Gi";
    if (syntax_label_key(name) || !(g_strv_contains(plain, name) || resource_is_scalar(name)))
        return "a resource is cpu, memory, pods, ephemeral-storage, hugepages-SIZE or DOMAIN/NAME";
    if (amount.nanos % NANOS_PER_UNIT != 0 && (g_str_equal(name, "pods") || resource_is_extended(name)))
        return "it must be a whole number";
    value_set_text(arena, part(arena, node, "status", "capacity", VALUE_MAP), name, quantity_format(arena, amount));
    return NULL;
}

const char *node_read_label(Arena *arena, Value *node, char *key)
{
    const char *value = cut_at(key, '=');
    if (!value)
        return "it must be KEY=VALUE";
    if (g_str_equal(key, LABEL_SIMULATED))
        return "berth sets that label";
    value_set_text(arena, part(arena, node, "metadata", "labels", VALUE_MAP), key, value);
    return check_pair(arena, key, value);
}

const char *node_read_taint(Arena *arena, Value *node, char *key)
{
    const char *effect = cut_at(key, ':'), *value = cut_at(key, '=') ?: "";
    if (!effect || effect_named(effect) == EFFECT_ANY || effect_named(effect) == EFFECT_UNKNOWN)
        return "it must end in :NoSchedule, :PreferNoSchedule or :NoExecute";
    Value *taints = part(arena, node, "spec", "taints", VALUE_LIST);
    VALUE_EACH (earlier, taints) {
        if (value_text_is(value_get(earlier, "key"), key) && value_text_is(value_get(earlier, "effect"), effect))
            return "an earlier one has the same key and effect";
    }
    Value *taint = value_append(taints, value_new(arena, VALUE_MAP));
    value_set_text(arena, taint, "key", key);
    value_set_text(arena, taint, "value", value);
    value_set_text(arena, taint, "effect", effect);
    return check_pair(arena, key, value);
}

bool node_list_read(Settings settings, const char *flag, ItemReader *read, Arena *arena, Value *node, GError **error)
{
    SettingList items = settings_list(settings, flag, arena);
    SPAN_EACH (item, items) {
        const char *fault = read(arena, node, arena_strdup(arena, *item));
        if (fault)
            return error_set(error, BERTH_ERROR_USAGE, "--%s cannot take \"%s\": %s", flag, *item, fault);
    }
    return true;
}
