#include "plan/capacity/obstacles.h"

typedef struct {
    Arena *arena;
    Obstacles *obstacles;
    GHashTable *numbers; /* From a rule to its obstacle, counted from 1. */
} Count;

/* Volumes run out as room does, though no eviction brings one back. */
static bool is_lasting(const Objection *objection)
{
    return !objection->preemption_helps && objection->plugin != PLUGIN_VOLUME_BINDING;
}

static const char *resource_in(const char *reason)
{
    static const char prefix[] = "Insufficient ";
    if (g_str_has_prefix(reason, prefix))
        return reason + strlen(prefix);
    return g_str_equal(reason, "Too many pods") ? "pods" : NULL;
}

static void count_objection(Count *count, const Objection *objection)
{
    size_t number = GPOINTER_TO_SIZE(g_hash_table_lookup(count->numbers, objection->rule));
    if (number == 0) {
        char *reason = arena_strdup(count->arena, objection->reason),
             *rule = arena_strdup(count->arena, objection->rule);
        span_append(count->arena, *count->obstacles, (Obstacle){objection->plugin, reason, rule, resource_in(reason)});
        number = count->obstacles->n;
        g_hash_table_insert(count->numbers, rule, GSIZE_TO_POINTER(number));
    }
    count->obstacles->items[number - 1].nodes++;
}

/* Of two as common, a pod's own anti-affinity comes before its mirror image in the pods that it would meet. */
static int compare_obstacles(const void *a, const void *b)
{
    const Obstacle *x = a, *y = b;
    if (x->nodes != y->nodes)
        return x->nodes > y->nodes ? -1 : 1;
    if (x->plugin != y->plugin)
        return x->plugin < y->plugin ? -1 : 1;
    int order = strcmp(x->reason, y->reason);
    return order ? order : strcmp(x->rule, y->rule);
}

static void sort(Obstacles obstacles)
{
    if (obstacles.n > 1)
        qsort(obstacles.items, obstacles.n, sizeof(Obstacle), compare_obstacles);
}

void obstacles_count(Capacity *capacity, const Explanation *explanation, Arena *arena)
{
    g_autoptr(GHashTable) exhausted_rules = g_hash_table_new(g_str_hash, g_str_equal);
    g_autoptr(GHashTable) unsuitable_rules = g_hash_table_new(g_str_hash, g_str_equal);
    Count exhausted = {arena, &capacity->exhausted, exhausted_rules};
    Count unsuitable = {arena, &capacity->unsuitable, unsuitable_rules};
    SPAN_EACH (node, explanation->nodes) {
        bool suits = true;
        SPAN_EACH (objection, node->objections)
            suits = suits && !is_lasting(objection);
        SPAN_EACH (objection, node->objections) {
            if (suits || is_lasting(objection))
                count_objection(suits ? &exhausted : &unsuitable, objection);
        }
    }
    sort(capacity->exhausted);
    sort(capacity->unsuitable);
}
