#include "agent/simulation/script.h"

#define ANNOTATION_WARM_UP ANNOTATION_PREFIX "warm-up"
#define ANNOTATION_FAIL_PROBE ANNOTATION_PREFIX "fail-probe"
#define ANNOTATION_BREAK_PROBE ANNOTATION_PREFIX "break-probe"
#define ANNOTATION_PROBE_TIME ANNOTATION_PREFIX "probe-time"

enum { UNSET = -1 };

/* Long enough to be seen Running, and short enough to wait for. */
static const Duration job_run_time = 5 * INSTANT_SECOND;

static const char *const probe_words[] = {
    [PROBE_STARTUP] = "startup", [PROBE_LIVENESS] = "liveness", [PROBE_READINESS] = "readiness", NULL};

static const AnnotationRule rules[] = {
    {ANNOTATION_PREFIX "exit-after", offsetof(Script, exit_after), TAKES_DURATION_OR_NEVER},
    {ANNOTATION_PREFIX "exit-code", offsetof(Script, exit_code), TAKES_NUMBER, 0, 255},
    {ANNOTATION_PREFIX "stop-time", offsetof(Script, stop_time), TAKES_DURATION_OR_NEVER},
    {ANNOTATION_PREFIX "pull-time", offsetof(Script, pull_time), TAKES_DURATION_OR_NEVER},
    {ANNOTATION_FAIL_PULL, offsetof(Script, fails_pull), TAKES_SWITCH},
    {ANNOTATION_WARM_UP, offsetof(Script, warm_up), TAKES_DURATION},
    {ANNOTATION_FAIL_PROBE, offsetof(Script, failing_probes), TAKES_WORDS, .words = probe_words},
    {ANNOTATION_FAIL_PROBE "-after", offsetof(Script, fail_probe_after), TAKES_DURATION},
    {ANNOTATION_BREAK_PROBE, offsetof(Script, broken_probes), TAKES_WORDS, .words = probe_words},
    {ANNOTATION_PROBE_TIME, offsetof(Script, probe_time), TAKES_DURATION_OR_NEVER},
    {ANNOTATION_PREFIX "http-status", offsetof(Script, http_status), TAKES_NUMBER, 100, 599},
    {0},
};

static const Script unscripted = {.exit_after = UNSET, .exit_code = UNSET, .http_status = 200};

/* helm waits for the end of a pod that is a chart's hook or test. */
static bool is_meant_to_finish(const Value *pod)
{
    return value_find(value_at(pod, "metadata.ownerReferences"), "kind", "Job") ||
           (value_get(value_at(pod, "metadata.annotations"), "helm.sh/hook") &&
            !value_text_is(value_at(pod, "spec.restartPolicy"), "Always"));
}

static void complete(Script *script, Role role, bool finishes)
{
    Duration usual = role == ROLE_INIT ? 0 : finishes && role == ROLE_MAIN ? job_run_time : INSTANT_NEVER;
    if (script->exit_after == UNSET)
        script->exit_after = script->exit_code != UNSET && usual == INSTANT_NEVER ? INSTANT_SECOND : usual;
    script->exit_code = MAX(script->exit_code, 0);
    script->has_work = usual != INSTANT_NEVER || script->exit_after != INSTANT_NEVER;
}

/* berth/exit-code.NAME is for the container NAME. */
static void read_for_one(AnnotationReader *reader, const Value *annotation, const Recipe *recipe, Script *scripts)
{
    const char *key = annotation->key, *dot = strchr(key, '.');
    const AnnotationRule *rule =
        dot ? annotations_find_rule(reader, arena_strndup(reader->arena, key, dot - key)) : NULL;
    if (!rule)
        return;
    SPAN_EACH (container, recipe->containers) {
        if (g_str_equal(container->name, dot + 1)) {
            annotations_read(reader, rule, annotation, &scripts[container - recipe->containers.items]);
            return;
        }
    }
    annotations_complain(reader, key, arena_printf(reader->arena, "the pod has no container \"%s\"", dot + 1));
}

static void check_probes(AnnotationReader *reader, const Recipe *recipe, const Script *scripts)
{
    for (ProbeKind kind = 0; kind < PROBE_KINDS; kind++) {
        bool is_wanted = false, is_there = false;
        for (size_t i = 0; i < recipe->containers.n; i++) {
            bool fails = scripts[i].failing_probes >> kind & 1;
            is_wanted |= fails;
            is_there |= fails && recipe->containers.items[i].probes[kind].spec;
        }
        if (is_wanted && !is_there)
            annotations_complain(reader, ANNOTATION_FAIL_PROBE,
                                 arena_printf(reader->arena, "there is no %s probe to fail", probe_words[kind]));
    }
}

const char *script_read(Arena *arena, const Value *pod, const Recipe *recipe, Script *scripts)
{
    const Value *annotations = value_at(pod, "metadata.annotations");
    AnnotationReader reader = {arena, rules};
    Script of_main = unscripted;
    VALUE_EACH (annotation, annotations) {
        const AnnotationRule *rule =
            strchr(annotation->key, '.') ? NULL : annotations_find_rule(&reader, annotation->key);
        if (rule)
            annotations_read(&reader, rule, annotation, &of_main);
    }
    for (size_t i = 0; i < recipe->containers.n; i++)
        scripts[i] = i < recipe->n_init ? unscripted : of_main;
    VALUE_EACH (annotation, annotations)
        read_for_one(&reader, annotation, recipe, scripts);
    for (size_t i = 0; i < recipe->containers.n; i++)
        complete(&scripts[i], recipe->containers.items[i].role, is_meant_to_finish(pod));
    check_probes(&reader, recipe, scripts);

    const char *lines = NULL;
    SPAN_EACH (complaint, reader.complaints) {
        const char *line = g_strdelimit(arena_strdup(arena, *complaint), "\n", ' ');
        lines = lines ? arena_printf(arena, "%s\n%s", lines, line) : line;
    }
    return lines;
}

Result script_probe(const Script *script, ProbeKind kind, const Probe *probe, Duration age, Arena *arena,
                    const char **output)
{
    bool will_fail = script->failing_probes >> kind & 1;
    *output = NULL;
    if (script->broken_probes >> kind & 1) {
        *output = "simulated by the annotation " ANNOTATION_BREAK_PROBE;
        return RESULT_UNKNOWN;
    }
    if (script->probe_time > probe->timeout)
        *output = arena_printf(arena, "timed out after %s, simulated by the annotation " ANNOTATION_PROBE_TIME,
                               duration_format(arena, probe->timeout));
    else if (age < script->warm_up)
        *output = "simulated by the annotation " ANNOTATION_WARM_UP;
    else if (will_fail && age >= script->fail_probe_after)
        *output = "simulated by the annotation " ANNOTATION_FAIL_PROBE;
    else if (value_get(probe->spec, "httpGet") && !probe_accepts_http_status((int)script->http_status))
        *output = arena_printf(arena, "HTTP probe failed with statuscode: %d", (int)script->http_status);
    return *output ? RESULT_FAILURE : will_fail ? RESULT_SUCCESS : RESULT_STEADY;
}
