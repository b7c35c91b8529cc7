#include "net/metrics.h"

#include <math.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/span.h"
#include "net/loop.h"

enum { MOST_LABELS = G_N_ELEMENTS(((Metric *)0)->labels), MOST_SERIES = 1000 };

struct Series {
    const Metric *metric;
    const char *values[MOST_LABELS];
    double value;      /* A histogram's sum. */
    uint64_t counts[]; /* Of each bucket alone, then of what is above them all. */
};

typedef struct {
    const Metric *metric;
    SPAN(Series *) series;
} Family;

struct Metrics {
    Arena arena;
    SPAN(Family) families;
    Instant started;
};

Metrics *metrics_new(void)
{
    Metrics *metrics = g_new0(Metrics, 1);
    metrics->started = loop_now();
    return metrics;
}

void metrics_free(Metrics *metrics)
{
    if (!metrics)
        return;
    arena_clear(&metrics->arena);
    g_free(metrics);
}

static Family *family_of(Metrics *metrics, const Metric *metric)
{
    SPAN_EACH (family, metrics->families) {
        if (family->metric == metric)
            return family;
    }
    span_append(&metrics->arena, metrics->families, (Family){.metric = metric});
    return &metrics->families.items[metrics->families.n - 1];
}

static bool has_values(const Series *series, const char *const *values)
{
    for (size_t i = 0; i < MOST_LABELS && values[i]; i++) {
        if (!g_str_equal(series->values[i], values[i]))
            return false;
    }
    return true;
}

Series *metrics_series(Metrics *metrics, const Metric *metric, ...)
{
    if (!metrics)
        return NULL;
    const char *values[MOST_LABELS] = {0};
    va_list arguments;
    va_start(arguments, metric);
    for (size_t i = 0; i < MOST_LABELS && metric->labels[i]; i++)
        values[i] = va_arg(arguments, const char *); // NOLINT: clang-tidy 14 sees va_start only in its first file.
    va_end(arguments);

    Family *family = family_of(metrics, metric);
    SPAN_EACH (series, family->series) {
        if (has_values(*series, values))
            return *series;
    }
    if (family->series.n == MOST_SERIES)
        return NULL;
    Series *series = arena_alloc(&metrics->arena, sizeof *series + (metric->buckets.n + 1) * sizeof *series->counts);
    series->metric = metric;
    for (size_t i = 0; i < MOST_LABELS && values[i]; i++)
        series->values[i] = arena_strdup(&metrics->arena, values[i]);
    span_append(&metrics->arena, family->series, series);
    return series;
}

void series_add(Series *series, double amount)
{
    if (series)
        series->value += amount;
}

void series_set(Series *series, double value)
{
    if (series)
        series->value = value;
}

static double upper_bound(const Metric *metric, int bucket, double previous)
{
    if (bucket == metric->buckets.n)
        return INFINITY;
    if (metric->buckets.bounds)
        return metric->buckets.bounds[bucket];
    return bucket == 0 ? metric->buckets.first : previous * metric->buckets.factor;
}

void series_observe(Series *series, double value)
{
    if (!series)
        return;
    int bucket = 0;
    for (double bound = 0; value > (bound = upper_bound(series->metric, bucket, bound));)
        bucket++;
    series->counts[bucket]++;
    series->value += value;
}

/* The fewest digits that read back the same, as Go prints them: queries match a bucket's bound by its text. */
static const char *format_number(char text[static G_ASCII_DTOSTR_BUF_SIZE], double number)
{
    static const char *const formats[] = {"%.15g", "%.16g", "%.17g"};
    if (!isfinite(number))
        return isnan(number) ? "NaN" : number > 0 ? "+Inf" : "-Inf";
    for (size_t i = 0; i < G_N_ELEMENTS(formats); i++) {
        if (g_ascii_strtod(g_ascii_formatd(text, G_ASCII_DTOSTR_BUF_SIZE, formats[i], number), NULL) == number)
            break;
    }
    return text;
}

static void print_label(GString *out, bool is_first, const char *name, const char *value)
{
    g_autofree char *valid = g_utf8_make_valid(value, -1);
    g_string_append_printf(out, "%c%s=\"", is_first ? '{' : ',', name);
    for (const char *next = valid; *next; next++) {
        if (strchr("\"\\\n", *next))
            g_string_append_c(out, '\\');
        g_string_append_c(out, *next == '\n' ? 'n' : *next);
    }
    g_string_append_c(out, '"');
}

/* bound is NULL but for a bucket. */
static void print_sample(GString *out, const Series *series, const char *suffix, const char *bound, double value)
{
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    g_string_append_printf(out, "%s%s", series->metric->name, suffix);
    size_t n = 0;
    for (; n < MOST_LABELS && series->values[n]; n++)
        print_label(out, n == 0, series->metric->labels[n], series->values[n]);
    if (bound)
        print_label(out, n++ == 0, "le", bound);
    g_string_append_printf(out, "%s %s\n", n ? "}" : "", format_number(text, value));
}

static void print_histogram(GString *out, const Series *series)
{
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    double bound = 0, count = 0;
    for (int bucket = 0; bucket <= series->metric->buckets.n; bucket++) {
        bound = upper_bound(series->metric, bucket, bound);
        count += series->counts[bucket];
        print_sample(out, series, "_bucket", format_number(text, bound), count);
    }
    print_sample(out, series, "_sum", NULL, series->value);
    print_sample(out, series, "_count", NULL, count);
}

static void print_heading(GString *out, const Metric *metric)
{
    static const char *const types[] = {"counter", "gauge", "histogram"};
    g_string_append_printf(out, "# HELP %s %s\n", metric->name, metric->help);
    g_string_append_printf(out, "# TYPE %s %s\n", metric->name, types[metric->type]);
}

static void print_single(GString *out, const char *name, MetricType type, const char *help, double value)
{
    Metric metric = {name, help, type};
    print_heading(out, &metric);
    print_sample(out, &(Series){.metric = &metric}, "", NULL, value);
}

static void print_memory(GString *out)
{
    g_autofree char *statm = NULL;
    if (!g_file_get_contents("/proc/self/statm", &statm, NULL, NULL))
        return;
    char *rest;
    double page = sysconf(_SC_PAGESIZE), mapped = g_ascii_strtod(statm, &rest), resident = g_ascii_strtod(rest, NULL);
    print_single(out, "process_resident_memory_bytes", METRIC_GAUGE, "Memory in use.", resident * page);
    print_single(out, "process_virtual_memory_bytes", METRIC_GAUGE, "Address space in use.", mapped * page);
}

static void print_descriptors(GString *out)
{
    g_autoptr(GDir) folder = g_dir_open("/proc/self/fd", 0, NULL);
    if (!folder)
        return;
    int n = 0;
    while (g_dir_read_name(folder))
        n++;
    print_single(out, "process_open_fds", METRIC_GAUGE, "Open file descriptors.", n);
    print_single(out, "process_max_fds", METRIC_GAUGE, "The limit on file descriptors.", sysconf(_SC_OPEN_MAX));
}

static void print_process(const Metrics *metrics, GString *out)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    Duration used = (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * INSTANT_SECOND + usage.ru_utime.tv_usec +
                    usage.ru_stime.tv_usec;
    print_single(out, "process_cpu_seconds_total", METRIC_COUNTER, "User and system time.",
                 (double)used / INSTANT_SECOND);
    print_single(out, "process_start_time_seconds", METRIC_GAUGE, "When it started, in seconds since 1970.",
                 (double)metrics->started / INSTANT_SECOND);
    print_memory(out);
    print_descriptors(out);
}

void metrics_print_series(const Metrics *metrics, GString *out)
{
    SPAN_EACH (family, metrics->families) {
        print_heading(out, family->metric);
        SPAN_EACH (series, family->series) {
            if (family->metric->type == METRIC_HISTOGRAM)
                print_histogram(out, *series);
            else
                print_sample(out, *series, "", NULL, (*series)->value);
        }
    }
}

void metrics_print(const Metrics *metrics, GString *out)
{
    metrics_print_series(metrics, out);
    print_process(metrics, out);
}
