#include "net/health.h"

static const Metric last_result = {
    "kubernetes_healthcheck", "1 if the check last passed, else 0.", METRIC_GAUGE, {"name", "type"}};
static const Metric all_results = {
    "kubernetes_healthchecks_total", "Checks made, by their result.", METRIC_COUNTER, {"name", "status", "type"}};

typedef struct {
    const char *name;
    unsigned bit;
} Probe;

static const Probe *find_probe(const char *name)
{
    static const Probe probes[] = {{"healthz", PROBE_HEALTHZ}, {"livez", PROBE_LIVEZ}, {"readyz", PROBE_READYZ}};
    for (size_t i = 0; i < G_N_ELEMENTS(probes); i++) {
        if (g_str_equal(probes[i].name, name))
            return &probes[i];
    }
    return NULL;
}

static const HealthCheck *find_check(const Health *health, const Probe *probe, const char *name)
{
    for (const HealthCheck *check = health->checks; check->name; check++) {
        if (check->probes & probe->bit && g_str_equal(check->name, name))
            return check;
    }
    return NULL;
}

static bool run_check(const Health *health, const Probe *probe, const HealthCheck *check)
{
    bool passes = !check->passes || check->passes(health->context);
    series_set(metrics_series(health->results, &last_result, check->name, probe->name), passes);
    series_add(metrics_series(health->results, &all_results, check->name, passes ? "success" : "error", probe->name),
               1);
    return passes;
}

static bool is_excluded(const Target *target, const char *name)
{
    SPAN_EACH (parameter, target->parameters) {
        if (g_str_equal(parameter->name, "exclude") && g_str_equal(parameter->value, name))
            return true;
    }
    return false;
}

static bool run_probe(const Health *health, const Probe *probe, const Target *target, GString *report)
{
    bool is_well = true;
    for (const HealthCheck *check = health->checks; check->name; check++) {
        if (!(check->probes & probe->bit))
            continue;
        if (is_excluded(target, check->name)) {
            g_string_append_printf(report, "[+]%s excluded: ok\n", check->name);
        } else if (run_check(health, probe, check)) {
            g_string_append_printf(report, "[+]%s ok\n", check->name);
        } else {
            g_string_append_printf(report, "[-]%s failed: reason withheld\n", check->name);
            is_well = false;
        }
    }
    g_string_append_printf(report, "%s check %s\n", probe->name, is_well ? "passed" : "failed");
    return is_well;
}

static void reply(Exchange *exchange, bool is_well, const char *text)
{
    exchange_reply(exchange, is_well ? 200 : 500, "text/plain; charset=utf-8", bytes_of_text(text));
}

bool health_answer(const Health *health, Exchange *exchange, const Target *target)
{
    const Probe *probe = target->segments.n > 0 ? find_probe(target->segments.items[0]) : NULL;
    if (probe && target->segments.n == 1) {
        g_autoptr(GString) report = g_string_new(NULL);
        bool is_well = run_probe(health, probe, target, report);
        reply(exchange, is_well, is_well && !target_parameter(target, "verbose") ? "ok" : report->str);
        return true;
    }
    const HealthCheck *check =
        probe && target->segments.n == 2 ? find_check(health, probe, target->segments.items[1]) : NULL;
    if (!check)
        return false;
    bool passes = run_check(health, probe, check);
    reply(exchange, passes, passes ? "ok" : "internal server error: reason withheld\n");
    return true;
}
