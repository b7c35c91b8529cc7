/* With no startupProbe, only the readiness probe tells how long a container is expected to take to start. */
#include "plan/audit/mistakes.h"

enum { DEFAULT_PERIOD = 10, DEFAULT_FAILURES = 3 };

typedef struct {
    int64_t delay, period, failures;
} Timing;

static int64_t setting(const Value *probe, const char *key, int64_t fallback)
{
    int64_t given = value_int(value_get(probe, key), 0);
    return given > 0 ? MIN(given, INT32_MAX) : fallback;
}

static Timing timing_of(const Value *container, const char *probe_name)
{
    const Value *probe = value_get(container, probe_name);
    return (Timing){setting(probe, "initialDelaySeconds", 0), setting(probe, "periodSeconds", DEFAULT_PERIOD),
                    setting(probe, "failureThreshold", DEFAULT_FAILURES)};
}

/* The earliest moment of the failure that counts, in seconds from the container's start. */
static int64_t gives_up_at(Timing timing)
{
    return timing.delay + (timing.failures - 1) * timing.period;
}

static bool fires_early(const Value *container)
{
    if (!value_get(container, "livenessProbe") || value_get(container, "startupProbe"))
        return false;
    Timing readiness = timing_of(container, "readinessProbe");
    bool states_allowance = readiness.delay > 0 || readiness.failures > DEFAULT_FAILURES;
    return states_allowance && gives_up_at(timing_of(container, "livenessProbe")) < gives_up_at(readiness);
}

static const char *const container_lists[] = {"initContainers", "containers"};

bool probes_fire_early(const Value *spec)
{
    for (size_t i = 0; i < G_N_ELEMENTS(container_lists); i++) {
        VALUE_EACH (container, value_get(spec, container_lists[i])) {
            if (fires_early(container))
                return true;
        }
    }
    return false;
}

static void report(Survey *survey, const Template *template, const Value *container)
{
    const char *name = value_text_at(container, "name");
    Timing readiness = timing_of(container, "readinessProbe");
    int64_t kill = gives_up_at(timing_of(container, "livenessProbe"));
    bool is_never_asked = kill <= readiness.delay;
    const char *message = arena_printf(
        &survey->arena, "the liveness probe can kill container %s %" G_GINT64_FORMAT " s after it starts", name, kill);
    const char *cause =
        arena_printf(&survey->arena, "it has no startupProbe, and its readiness probe %s %" G_GINT64_FORMAT " s",
                     is_never_asked ? "does not expect it up before" : "allows it",
                     is_never_asked ? readiness.delay : gives_up_at(readiness));
    ledger_add(survey->ledger, RULE_EARLY_LIVENESS, template->subject, name,
               is_never_asked ? SEVERITY_WARNING : SEVERITY_INFO, message, cause);
}

void probes_check(Survey *survey, const Template *template)
{
    for (size_t i = 0; i < G_N_ELEMENTS(container_lists); i++) {
        VALUE_EACH (container, value_get(template->document, container_lists[i])) {
            if (fires_early(container))
                report(survey, template, container);
        }
    }
}
