/* Counters, gauges and histograms, printed in Prometheus's text format. */
#pragma once
#include <glib.h>

typedef struct Metrics Metrics;
typedef struct Series Series;

typedef enum { METRIC_COUNTER, METRIC_GAUGE, METRIC_HISTOGRAM } MetricType;

/* Static, and told apart by its address. */
typedef struct {
    const char *name, *help;
    MetricType type;
    const char *labels[4];
    /* A histogram's upper bounds: first, first * factor, and so on. */
    struct {
        double first, factor;
        int n;
        const double *bounds; /* Or these n, in place of first and factor. */
    } buckets;
} Metric;

Metrics *metrics_new(void);
void metrics_free(Metrics *metrics); /* Accepts NULL. */

/* Takes a value for each of the metric's labels. A series is made at zero when first asked for, and lasts as long as
 * metrics does: so a value must come from a small set. With NULL for metrics, or past a metric's thousandth series, it
 * is NULL, which all below accept. */
Series *metrics_series(Metrics *metrics, const Metric *metric, ...);

void series_add(Series *series, double amount);
void series_set(Series *series, double value);
void series_observe(Series *series, double value);

/* The second adds the process's own: process_cpu_seconds_total and the like. */
void metrics_print_series(const Metrics *metrics, GString *out);
void metrics_print(const Metrics *metrics, GString *out);

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Metrics, metrics_free)
