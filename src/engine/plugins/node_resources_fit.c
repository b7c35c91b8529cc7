/* NodeResourcesFit keeps a pod off nodes that lack room for its requests, and scores the rest by how full they would
 * be. */
#include <math.h>

#include "engine/column.h"
#include "engine/demand.h"
#include "engine/plugins/loads.h"

typedef struct {
    Column *column;
    int64_t request;
} Need;

typedef SPAN(Need) Needs;

static void describe_shortage(Cycle *cycle, const Host *host, const Finding *finding, Objection *objection)
{
    Arena *arena = cycle->arena;
    const Need *need = finding->culprit;
    Symbol name = need->column->name;
    int64_t allocatable = need->column->allocatable[host->slot], room = finding->amount;
    const char *request = amount_format(arena, name, need->request);
    objection->culprit = (Culprit){CULPRIT_RESOURCE, name, room};
    if (allocatable == 0) {
        objection->rule = arena_printf(arena, "no %s on the node: the pod needs %s", name, request);
        return;
    }
    objection->rule = arena_printf(arena, "not enough %s: the pod needs %s%s", name, request,
                                   need->request > allocatable ? ", more than the whole node" : "");
    objection->fact =
        arena_printf(arena, "%s of %s free, %s short", amount_format(arena, name, MAX(room, 0)),
                     amount_format(arena, name, allocatable), amount_format(arena, name, need->request - room));
}

static void describe_crowd(Cycle *cycle, const Host *host, const Finding *finding, Objection *objection)
{
    int64_t allowed = cycle->cluster->pod_count->allocatable[host->slot];
    objection->culprit = (Culprit){CULPRIT_RESOURCE, cycle->cluster->pod_count->name, finding->amount};
    objection->rule = allowed ? "the node has all the pods that it allows"
                              : "the node allows no pods: status.allocatable.pods is 0 or missing";
    if (allowed)
        objection->fact = arena_printf(cycle->arena, "%" G_GINT64_FORMAT " of %" G_GINT64_FORMAT " pods",
                                       allowed - finding->amount, allowed);
}

static const char insufficient[] = "Insufficient ";
static const Reason crowded = {.text = "Too many pods", .preemption_helps = true, .describe = describe_crowd};
static const Reason too_full = {.text = insufficient, .preemption_helps = true, .describe = describe_shortage};
static const Reason too_small = {.text = insufficient, .describe = describe_shortage};

static bool is_ignored(const Profile *profile, Symbol name)
{
    if (!resource_is_extended(name))
        return false;
    SPAN_EACH (group, profile->fit.ignored_groups) {
        if (g_str_has_prefix(name, *group) && name[strlen(*group)] == '/')
            return true;
    }
    return symbols_contain(profile->fit.ignored_resources, name);
}

static Column *column_to_check(Cycle *cycle, Symbol name)
{
    Cluster *cluster = cycle->cluster;
    if (name == cluster->cpu->name || name == cluster->memory->name)
        return name == cluster->cpu->name ? cluster->cpu : cluster->memory;
    bool counts =
        g_str_equal(name, "ephemeral-storage") || (resource_is_scalar(name) && !is_ignored(cycle->profile, name));
    return counts ? column_get(cluster, name) : NULL;
}

static const void *study_filter(Cycle *cycle)
{
    Needs *needs = arena_new(cycle->lasting, Needs, 1);
    span_reserve(cycle->lasting, *needs, cycle->spec->requests.n + 1);
    *span_next(*needs) = (Need){cycle->cluster->pod_count, 1};
    SPAN_EACH (request, cycle->spec->requests) {
        Column *column = request->value > 0 ? column_to_check(cycle, request->name) : NULL;
        if (column)
            *span_next(*needs) = (Need){column, request->value};
    }
    return needs;
}

static void filter(Cycle *cycle, const void *state, const Site *site)
{
    const Cluster *cluster = cycle->cluster;
    SPAN_EACH (need, *(const Needs *)state) {
        const Column *column = need->column;
        int64_t allocatable = column->allocatable[site->host->slot];
        int64_t room = allocatable - column->requested[site->host->slot];
        SPAN_EACH (change, site->changes)
            room -= change->sign * column_request(cluster, column, change->resident->pod->spec);
        if (need->request <= room)
            continue;
        if (column == cluster->pod_count)
            cycle_object(cycle, (Finding){&crowded, need, room});
        else
            cycle_object(cycle,
                         (Finding){need->request > allocatable ? &too_small : &too_full, need, room, column->name});
    }
}

static void keep_fitting(Cycle *cycle, const Needs *needs, Bitset nodes)
{
    SPAN_EACH (need, *needs)
        column_keep_fitting(cycle->cluster, need->column, need->request, nodes, cycle->arena);
}

static void check_again(const Needs *needs, Slots changed, Bitset fitting)
{
    SPAN_EACH (slot, changed)
        bitset_put(fitting, *slot, true);
    SPAN_EACH (need, *needs) {
        if (need->request <= need->column->least_room)
            continue;
        const Load load = column_load(need->column, need->request, false);
        SPAN_EACH (slot, changed)
            fitting.words[*slot / BITSET_WORD] &= ~((uint64_t)!load_fits(load, *slot) << *slot % BITSET_WORD);
    }
}

static Bitset fitting_for(Cycle *cycle, const Needs *needs, Demand *demand)
{
    const Cluster *cluster = cycle->cluster;
    if (demand_is_worth_patching(cluster, demand->fitting_at)) {
        check_again(needs, cluster_changed_since(cluster, demand->fitting_at, cycle->arena), demand->fitting);
    } else {
        if (!demand->fitting.words)
            demand->fitting = bitset_new(&demand->entry.arena, cluster->width);
        bitset_assign(demand->fitting, cluster->present);
        keep_fitting(cycle, needs, demand->fitting);
    }
    demand->fitting_at = cluster->n_changes;
    return demand->fitting;
}

static void narrow(Cycle *cycle, const void *state, Bitset nodes)
{
    const Needs *needs = state;
    bool fits_everywhere = true;
    SPAN_EACH (need, *needs)
        fits_everywhere &= need->request <= need->column->least_room;
    if (fits_everywhere)
        return;
    Demand *demand = demand_of(cycle);
    if (demand && demand->is_frequent)
        bitset_intersect(nodes, fitting_for(cycle, needs, demand));
    else
        keep_fitting(cycle, needs, nodes);
}

static void part_by_reason(Cycle *cycle, const void *state, Partition *nodes)
{
    const Cluster *cluster = cycle->cluster;
    SPAN_EACH (need, *(const Needs *)state) {
        Bitset passing = bitset_clone(cycle->arena, cluster->present);
        if (need->request > need->column->least_allocatable && need->request <= need->column->most_allocatable) {
            Load when_empty = column_load(need->column, need->request, false);
            when_empty.requested = arena_new(cycle->arena, int64_t, cluster->width);
            cluster->kernels->keep_fitting(passing, when_empty);
            partition_by_set(nodes, passing);
            bitset_assign(passing, cluster->present);
        }
        column_keep_fitting(cluster, need->column, need->request, passing, cycle->arena);
        partition_by_set(nodes, passing);
    }
}

static const void *study_score(Cycle *cycle)
{
    Loads *loads = loads_new(cycle, cycle->profile->fit.weights.n);
    SPAN_EACH (weight, cycle->profile->fit.weights)
        loads_add(cycle, loads, weight->name, (int32_t)weight->value, true);
    return loads;
}

/* The curve is straight between its points and level beyond them. */
static int64_t curve_at(const Profile *profile, int64_t utilization)
{
    const CurvePoint *before = NULL;
    SPAN_EACH (point, profile->fit.curve) {
        if (utilization <= point->utilization && before)
            return before->score + (point->score - before->score) * (utilization - before->utilization) /
                                       (point->utilization - before->utilization);
        if (utilization <= point->utilization)
            return point->score;
        before = point;
    }
    return before ? before->score : 0;
}

static int64_t ratio_score(const Profile *profile, const Loads *loads, size_t slot)
{
    int64_t sum = 0, weights = 0;
    SPAN_EACH (load, *loads) {
        int64_t allocatable = load->allocatable[slot];
        int64_t points = allocatable > 0 ? curve_at(profile, load_used(*load, slot) * 100 / allocatable) : 0;
        if (points > 0) {
            sum += points * load->weight;
            weights += load->weight;
        }
    }
    return weights ? llround((double)sum / (double)weights) : 0;
}

static int64_t score(Cycle *cycle, const void *state, const Host *host)
{
    const Loads *loads = state;
    Strategy strategy = cycle->profile->fit.strategy;
    if (strategy == STRATEGY_RATIO)
        return ratio_score(cycle->profile, loads, host->slot);
    return load_allocation_score(loads->items, loads->n, host->slot, strategy == STRATEGY_MOST_ALLOCATED);
}

static bool score_all(Cycle *cycle, const void *state, int32_t *column, int32_t factor)
{
    const Loads *loads = state;
    Strategy strategy = cycle->profile->fit.strategy;
    if (strategy == STRATEGY_RATIO || loads->beyond_kernels)
        return false;
    cycle->cluster->kernels->allocation(column, cycle->cluster->width, factor, loads->items, loads->n,
                                        strategy == STRATEGY_MOST_ALLOCATED);
    return true;
}

static bool add_to_formula(Cycle *cycle, const void *state, Formula *formula, int32_t factor)
{
    const Cluster *cluster = cycle->cluster;
    const Loads *loads = state;
    Strategy strategy = cycle->profile->fit.strategy;
    if (strategy == STRATEGY_RATIO || !loads_suit_tree(cluster, loads))
        return false;
    formula->allocation_factor = factor;
    formula->favors_used = strategy == STRATEGY_MOST_ALLOCATED;
    SPAN_EACH (load, *loads) {
        formula->weights[loads_axis(cluster, load)] += load->weight;
        formula->padded_requests[loads_axis(cluster, load)] = load->request;
    }
    if (cycle_filters_by(cycle, PLUGIN_NODE_RESOURCES_FIT)) {
        formula->needs[AXIS_CPU] = column_request(cluster, cluster->cpu, cycle->spec);
        formula->needs[AXIS_MEMORY] = column_request(cluster, cluster->memory, cycle->spec);
    }
    return true;
}

const Plugin node_resources_fit_plugin = {
    .basis = BASIS_REQUESTS,
    .study_filter = study_filter,
    .filter = filter,
    .narrow = narrow,
    .reports_every_finding = true,
    .part_by_reason = part_by_reason,
    .study_score = study_score,
    .score = score,
    .score_all = score_all,
    .add_to_formula = add_to_formula,
};
