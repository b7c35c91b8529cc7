#include "net/health.h"

static bool is_excluded(const Target *target, const char *name)
{
    SPAN_EACH (parameter, target->parameters) {
        if (g_str_equal(parameter->name, "exclude") && g_str_equal(parameter->value, name))
            return true;
    }
    return false;
}

bool health_answer(Exchange *exchange, const Target *target, const HealthCheck *checks, void *context)
{
    static const char *const probes[] = {"healthz", "livez", "readyz", NULL};
    if (target->segments.n < 1 || target->segments.n > 2 || !g_strv_contains(probes, target->segments.items[0]))
        return false;
    const char *probe = target->segments.items[0], *only = target->segments.n == 2 ? target->segments.items[1] : NULL;
    g_autoptr(GString) report = g_string_new(NULL);
    bool is_well = true;
    for (const HealthCheck *check = checks; check->name; check++) {
        if ((check->is_for_readiness && !g_str_equal(probe, "readyz")) || (only && !g_str_equal(only, check->name)))
            continue;
        if (is_excluded(target, check->name)) {
            g_string_append_printf(report, "[+]%s excluded: ok\n", check->name);
        } else if (!check->passes || check->passes(context)) {
            g_string_append_printf(report, "[+]%s ok\n", check->name);
        } else {
            g_string_append_printf(report, "[-]%s failed: reason withheld\n", check->name);
            is_well = false;
        }
    }
    if (only && report->len == 0)
        return false;
    g_string_append_printf(report, "%s check %s\n", probe, is_well ? "passed" : "failed");
    if (is_well && !target_parameter(target, "verbose"))
        g_string_assign(report, "ok");
    exchange_reply(exchange, is_well ? 200 : 500, "text/plain; charset=utf-8", bytes_of_string(report));
    return true;
}
