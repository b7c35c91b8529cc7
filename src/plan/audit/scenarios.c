#include "plan/audit/scenarios.h"

#include "api/workload.h"
#include "plan/audit/survey.h"
#include "plan/step.h"

/* What a node upgrade passes, so that only a budget can hold the drain up. */
#define DRAIN_FLAGS "--ignore-daemonsets --delete-emptydir-data --force"

static void add_nodes(Scenarios *scenarios, Objects nodes, Arena *arena)
{
    SPAN_EACH (node, nodes) {
        const char *name = arena_strdup(arena, (*node)->name), *word = step_quote(arena, name);
        span_append(arena, *scenarios,
                    (Scenario){SCENARIO_NODE_LOSS, arena_printf(arena, "fail nodes %s", word), name});
        span_append(arena, *scenarios,
                    (Scenario){SCENARIO_DRAIN, arena_printf(arena, "drain %s " DRAIN_FLAGS, word), name});
    }
}

static int compare_texts(const void *a, const void *b)
{
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}

/* The zone of each node that has the label, sorted. */
static Symbols zones_by(const char *key, Objects nodes, Arena *arena)
{
    Symbols zones;
    span_reserve(arena, zones, nodes.n);
    SPAN_EACH (node, nodes) {
        Symbol zone = labels_find((*node)->labels, key);
        if (zone)
            *span_next(zones) = zone;
    }
    qsort(zones.items, zones.n, sizeof(Symbol), compare_texts);
    return zones;
}

static void add_zones(Scenarios *scenarios, Objects nodes, Ledger *ledger)
{
    Arena *arena = ledger->arena;
    const char *key = LABEL_ZONE;
    Symbols zones = zones_by(key, nodes, arena);
    if (zones.n == 0)
        zones = zones_by(key = LABEL_BETA_ZONE, nodes, arena);
    if (zones.n > 0 && zones.n == nodes.n && zones.items[0] == zones.items[zones.n - 1]) {
        ledger_note(
            ledger, "",
            arena_printf(arena, "all nodes are in zone %s, so losing it would take everything down", zones.items[0]));
        return;
    }
    SPAN_EACH (zone, zones) {
        if (zone > zones.items && zone[-1] == *zone)
            continue;
        const char *selector = step_quote(arena, arena_printf(arena, "%s=%s", key, *zone));
        span_append(arena, *scenarios,
                    (Scenario){SCENARIO_ZONE_LOSS, arena_printf(arena, "fail nodes -l %s", selector),
                               arena_strdup(arena, *zone), key});
    }
}

static void add_rollout(Scenarios *scenarios, const Workload *workload, Ledger *ledger)
{
    Arena *arena = ledger->arena;
    const Object *meta = &workload->meta;
    const char *subject = ledger_subject(arena, meta->namespace, kind_name(meta->kind), meta->name);
    if (workload->paused)
        ledger_note(ledger, subject, "it is paused, so no rollout was tried");
    if (workload->paused || meta->deleted)
        return;
    g_autofree char *type = g_ascii_strdown(kind_name(meta->kind), -1);
    const char *step = arena_printf(arena, "rollout restart %s -n %s",
                                    step_quote(arena, arena_printf(arena, "%s/%s", type, meta->name)),
                                    step_quote(arena, meta->namespace));
    span_append(arena, *scenarios, (Scenario){SCENARIO_ROLLOUT, step, subject});
}

Scenarios scenarios_list(const Catalog *catalog, Ledger *ledger)
{
    g_auto(Arena) scratch = {0};
    Scenarios scenarios = {0};
    Objects nodes = survey_by_name(catalog, KIND_NODE, &scratch);
    add_nodes(&scenarios, nodes, ledger->arena);
    add_zones(&scenarios, nodes, ledger);
    for (Kind kind = KIND_DEPLOYMENT; kind <= KIND_DAEMON_SET; kind++) {
        Objects workloads = survey_by_name(catalog, kind, &scratch);
        SPAN_EACH (workload, workloads)
            add_rollout(&scenarios, (const Workload *)*workload, ledger);
    }
    return scenarios;
}

bool scenario_takes(const Scenario *scenario, const Node *node)
{
    if (scenario->kind == SCENARIO_ZONE_LOSS)
        return g_strcmp0(labels_find(node->meta.labels, scenario->zone_key), scenario->target) == 0;
    return scenario->kind != SCENARIO_ROLLOUT && g_str_equal(node->meta.name, scenario->target);
}

const char *scenario_event(Arena *arena, const Scenario *scenario)
{
    static const char *const events[SCENARIO_KIND_COUNT] = {
        [SCENARIO_NODE_LOSS] = "losing node",
        [SCENARIO_ZONE_LOSS] = "losing zone",
        [SCENARIO_DRAIN] = "draining node",
        [SCENARIO_ROLLOUT] = "rolling out",
    };
    return arena_printf(arena, "%s %s", events[scenario->kind], scenario->target);
}
