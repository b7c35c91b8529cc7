#include "runner/scheduling/meters.h"

#include "net/log.h"

static const Metric attempts = {"scheduler_schedule_attempts_total",
                                "Attempts to schedule a pod, by result.",
                                METRIC_COUNTER,
                                {"profile", "result"}};
static const Metric attempt_duration = {"scheduler_scheduling_attempt_duration_seconds",
                                        "How long an attempt took, binding included.",
                                        METRIC_HISTOGRAM,
                                        {"profile", "result"},
                                        {0.001, 2, 15}};
static const Metric algorithm_duration = {"scheduler_scheduling_algorithm_duration_seconds",
                                          "How long a decision took.", METRIC_HISTOGRAM, .buckets = {0.001, 2, 15}};
static const Metric step_duration = {"scheduler_framework_extension_point_duration_seconds",
                                     "How long the steps took that wait for the cluster: PreBind and Bind.",
                                     METRIC_HISTOGRAM,
                                     {"extension_point", "profile", "status"},
                                     {0.0001, 2, 12}};
static const Metric attempts_of_a_pod = {"scheduler_pod_scheduling_attempts",
                                         "How many attempts a pod that was bound had needed.", METRIC_HISTOGRAM,
                                         .buckets = {1, 2, 5}};
static const Metric pod_duration = {"scheduler_pod_scheduling_sli_duration_seconds",
                                    "How long a pod took from its first attempt to its binding.",
                                    METRIC_HISTOGRAM,
                                    {"attempts"},
                                    {0.01, 2, 20}};
static const Metric preemption_attempts = {"scheduler_preemption_attempts_total",
                                           "Times that preemption was considered for a pod that did not fit.",
                                           METRIC_COUNTER};
static const Metric preemption_victims = {"scheduler_preemption_victims", "How many victims a preemption chose.",
                                          METRIC_HISTOGRAM, .buckets = {1, 2, 7}};
static const Metric unschedulable_pods = {"scheduler_unschedulable_pods",
                                          "Waiting pods, each under every plugin that turned it away.",
                                          METRIC_GAUGE,
                                          {"plugin", "profile"}};
static const Metric cache_size = {
    "scheduler_cache_size", "Nodes, pods on nodes, and those of them that are assumed.", METRIC_GAUGE, {"type"}};

/* From here on, kube-scheduler's label for the number of attempts is "15+". */
enum { MANY_ATTEMPTS = 15 };

static double seconds_since(Duration began)
{
    return (double)(loop_uptime() - began) / INSTANT_SECOND;
}

void meters_begin(const Scheduler *scheduler)
{
    static const char *const results[] = {"scheduled", "unschedulable", "error"};
    Metrics *metrics = scheduler->options.metrics;
    SPAN_EACH (profile, scheduler->options.config->profiles) {
        for (size_t i = 0; i < G_N_ELEMENTS(results); i++)
            metrics_series(metrics, &attempts, profile->name, results[i]);
    }
    metrics_series(metrics, &algorithm_duration);
    metrics_series(metrics, &attempts_of_a_pod);
    metrics_series(metrics, &preemption_attempts);
    metrics_series(metrics, &preemption_victims);
}

void meters_measure(const Scheduler *scheduler)
{
    Metrics *metrics = scheduler->options.metrics;
    const Catalog *catalog = scheduler->catalog;
    size_t placed = catalog_all(catalog, KIND_POD)->n - catalog_on_node(catalog, KIND_POD, SYMBOL_EMPTY)->n;
    series_set(metrics_series(metrics, &cache_size, "nodes"), (double)catalog_all(catalog, KIND_NODE)->n);
    series_set(metrics_series(metrics, &cache_size, "pods"), (double)placed);
    series_set(metrics_series(metrics, &cache_size, "assumed_pods"), (double)scheduler->n_assumed);
    backlog_measure(scheduler->backlog);
}

void meters_count_decision(const Waiter *waiter, const Decision *decision)
{
    Metrics *metrics = waiter->scheduler->options.metrics;
    series_observe(metrics_series(metrics, &algorithm_duration), seconds_since(waiter->history.last_tried));
    if (waiter->profile->preempts && (decision->kind == DECISION_NO_FIT || decision->kind == DECISION_PREEMPT))
        series_add(metrics_series(metrics, &preemption_attempts), 1);
    if (decision->kind == DECISION_PREEMPT)
        series_observe(metrics_series(metrics, &preemption_victims), (double)decision->victims.n);
}

void meters_count_attempt(const Scheduler *scheduler, const Pod *pod, const char *result, Duration began)
{
    Metrics *metrics = scheduler->options.metrics;
    series_add(metrics_series(metrics, &attempts, pod->spec->scheduler_name, result), 1);
    series_observe(metrics_series(metrics, &attempt_duration, pod->spec->scheduler_name, result), seconds_since(began));
}

void meters_count_step(const Scheduler *scheduler, const Pod *pod, const char *step, bool went_well, Duration began)
{
    series_observe(metrics_series(scheduler->options.metrics, &step_duration, step, pod->spec->scheduler_name,
                                  went_well ? "Success" : "Error"),
                   seconds_since(began));
}

void meters_count_success(const Scheduler *scheduler, const Pod *pod, const History *history)
{
    Metrics *metrics = scheduler->options.metrics;
    meters_count_attempt(scheduler, pod, "scheduled", history->last_tried);
    series_observe(metrics_series(metrics, &attempts_of_a_pod), (double)history->attempts);
    const char *count = history->attempts < MANY_ATTEMPTS ? LOG_NUMBER(history->attempts) : "15+";
    series_observe(metrics_series(metrics, &pod_duration, count), seconds_since(history->first_tried));
}

void meters_blame(Waiter *waiter, PluginSet objectors)
{
    Metrics *metrics = waiter->scheduler->options.metrics;
    for (PluginSet changed = waiter->objectors ^ objectors; changed; changed &= changed - 1) {
        PluginId id = __builtin_ctz(changed);
        series_add(metrics_series(metrics, &unschedulable_pods, plugin_name(id), waiter->profile->name),
                   objectors & plugin_bit(id) ? 1 : -1);
    }
    waiter->objectors = objectors;
}
