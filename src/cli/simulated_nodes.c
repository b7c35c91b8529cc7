#include "cli/simulated_nodes.h"

#include <inttypes.h>

#include "api/resources.h"
#include "api/taint.h"
#include "api/validation/syntax.h"
#include "base/error.h"

#define CONTROL_PLANE "node-role.kubernetes.io/control-plane"

enum { MOST_NODES = 100000, FEWEST_WITH_CONTROL_PLANE = 3 };

const Setting simulated_node_settings[] = {
    {FLAG_SIMULATED_NODES, "NUMBER",
     "Create this many simulated nodes: cp, n1, n2, ... Those that exist stay as they are.", SETTING_NUMBER, 0,
     MOST_NODES},
    {"simulated-control-plane", NULL, "Make the first one a tainted control-plane node (default: with three or more).",
     SETTING_SWITCH},
    {"simulated-capacity", "LIST", "Their size (default: cpu=4,memory=8Gi,pods=110,ephemeral-storage=100Gi)."},
    {"simulated-labels", "LIST", "Their labels: KEY=VALUE,..."},
    {"simulated-taints", "LIST", "Their taints: KEY[=VALUE]:EFFECT,..."},
    {"node-heartbeat-period", "DURATION", "How often a node renews its lease (default: 10s).", SETTING_DURATION},
    {"min-container-restart-period", "DURATION", "The first wait in a crash loop (default: 10s).", SETTING_DURATION},
    {"max-container-restart-period", "DURATION", "The longest wait in a crash loop (default: 5m).", SETTING_DURATION},
    {0},
};

/* Puts one item of a flag's list into a node. Returns NULL, or what is wrong with it. */
typedef const char *ItemReader(Arena *arena, Value *node, char *item);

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

static const char *read_amount(Arena *arena, Value *node, char *name)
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

static const char *read_label(Arena *arena, Value *node, char *key)
{
    const char *value = cut_at(key, '=');
    if (!value)
        return "it must be KEY=VALUE";
    if (g_str_equal(key, LABEL_SIMULATED))
        return "berth sets that label";
    value_set_text(arena, part(arena, node, "metadata", "labels", VALUE_MAP), key, value);
    return check_pair(arena, key, value);
}

static const char *read_taint(Arena *arena, Value *node, char *key)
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

static Value *read_template(Settings settings, Arena *arena, GError **error)
{
    static const struct {
        const char *flag;
        ItemReader *read;
    } lists[] = {
        {"simulated-capacity", read_amount}, {"simulated-labels", read_label}, {"simulated-taints", read_taint}};
    Value *node = value_new(arena, VALUE_MAP);
    value_set_text(arena, node, "apiVersion", "v1");
    value_set_text(arena, node, "kind", "Node");
    value_set_text(arena, part(arena, node, "metadata", "labels", VALUE_MAP), LABEL_SIMULATED, "true");
    for (size_t i = 0; i < G_N_ELEMENTS(lists); i++) {
        SettingList items = settings_list(settings, lists[i].flag, arena);
        SPAN_EACH (item, items) {
            const char *fault = lists[i].read(arena, node, arena_strdup(arena, *item));
            if (fault) {
                error_set(error, BERTH_ERROR_USAGE, "--%s cannot take \"%s\": %s", lists[i].flag, *item, fault);
                return NULL;
            }
        }
    }
    return node;
}

static Value *add_node(Arena *arena, Value *nodes, const Value *template, const char *name)
{
    Value *node = value_append(nodes, value_copy(arena, template));
    value_set_text(arena, value_get(node, "metadata"), "name", name);
    return node;
}

bool simulated_nodes_read(Settings settings, int64_t usual_count, Arena *arena, SimulationOptions *options,
                          GError **error)
{
    const Value *template = read_template(settings, arena, error);
    if (!template)
        return false;
    int64_t count = settings_number(settings, FLAG_SIMULATED_NODES, usual_count);
    Value *nodes = value_new(arena, VALUE_LIST);
    if (count > 0 && settings_switch(settings, "simulated-control-plane", count >= FEWEST_WITH_CONTROL_PLANE)) {
        Value *node = add_node(arena, nodes, template, "cp");
        read_label(arena, node, arena_strdup(arena, CONTROL_PLANE "="));
        read_taint(arena, node, arena_strdup(arena, CONTROL_PLANE ":NoSchedule"));
        count--;
    }
    for (int64_t i = 1; i <= count; i++)
        add_node(arena, nodes, template, arena_printf(arena, "n%" PRId64, i));
    options->nodes = nodes;
    options->heartbeat = settings_number(settings, "node-heartbeat-period", 0);
    options->first_backoff = settings_number(settings, "min-container-restart-period", 0);
    options->longest_backoff = settings_number(settings, "max-container-restart-period", 0);
    return true;
}
