#include "plan/target.h"

#include "api/workload.h"
#include "base/error.h"
#include "base/spelling.h"

/* kind may be a custom resource, of which berth knows only the name: then singular or plural, in any case. */
static bool type_means(const char *type, const char *kind)
{
    const Resource *resource = schema_resource_named(type);
    if (resource && g_str_equal(resource->kind, kind))
        return true;
    size_t length = strcspn(type, "."), kind_length = strlen(kind);
    bool is_plural = length == kind_length + 1 && g_ascii_tolower(type[kind_length]) == 's';
    return (length == kind_length || is_plural) && g_ascii_strncasecmp(type, kind, kind_length) == 0;
}

static bool runs_pods(Kind kind)
{
    return kind >= KIND_REPLICATION_CONTROLLER && kind <= KIND_CRON_JOB;
}

static bool allows_kind(const Target *target, const char *kind)
{
    return !target->type || type_means(target->type, kind);
}

/* Whether the first word of A/B is a namespace. It may also be a type that berth knows only as the owner of pods. */
static bool is_namespace(const char *word, const Target *target, const Catalog *catalog)
{
    const Resource *resource = schema_resource_named(word);
    Kind kind = resource ? kind_named(resource->kind) : KIND_OTHER;
    if (kind == KIND_POD || runs_pods(kind))
        return !catalog_find(catalog, kind, target->namespace, target->name) &&
               catalog_find(catalog, KIND_POD, word, target->name);
    CATALOG_EACH (Pod, pod, catalog_all(catalog, KIND_POD)) {
        if (g_str_equal(pod->meta.owner.name, target->name) && type_means(word, pod->meta.owner.kind_name))
            return false;
    }
    return !resource || catalog_find(catalog, KIND_POD, word, target->name);
}

bool target_named(const char *text, const char *namespace, const Catalog *catalog, Arena *arena, Target *target,
                  GError **error)
{
    g_auto(GStrv) words = g_strsplit(text, "/", -1);
    size_t n = g_strv_length(words);
    if (n == 0 || n > 3 || g_strv_contains((const char *const *)words, ""))
        return error_set(error, BERTH_ERROR_USAGE, "\"%s\" is not NAME, TYPE/NAME or NAMESPACE/NAME", text);
    *target = (Target){
        .namespace = namespace ? namespace : "default",
        .name = arena_strdup(arena, words[n - 1]),
        .any_namespace = !namespace,
    };
    bool has_namespace = n == 3 || (n == 2 && is_namespace(words[0], target, catalog));
    if (has_namespace) {
        target->namespace = arena_strdup(arena, words[0]);
        target->any_namespace = false;
    }
    if (n - has_namespace == 2)
        target->type = arena_strdup(arena, words[n - 2]);
    return true;
}

static const Object *find_object(const Target *target, const Catalog *catalog, Kind kind, GError **error)
{
    if (!allows_kind(target, kind_name(kind)))
        return NULL;
    const Object *found = catalog_find(catalog, kind, target->namespace, target->name);
    if (found || !target->any_namespace)
        return found;
    CATALOG_EACH (Object, object, catalog_all(catalog, kind)) {
        if (!g_str_equal(object->name, target->name))
            continue;
        if (found) {
            error_set(error, BERTH_ERROR_USAGE, "%s \"%s\" is in several namespaces: say %s/%s or %s/%s, or use -n",
                      kind_name(kind), target->name, found->namespace, found->name, object->namespace, object->name);
            return NULL;
        }
        found = object;
    }
    return found;
}

const Pod *target_pod(const Target *target, const Catalog *catalog, GError **error)
{
    return (const Pod *)find_object(target, catalog, KIND_POD, error);
}

static const WorkloadOutcome *find_workload(const Target *target, bool any_namespace, const Outcome *outcome,
                                            Arena *arena, GError **error)
{
    const WorkloadOutcome *found = NULL;
    SPAN_EACH (workload, outcome->workloads) {
        if (!g_str_equal(workload->name, target->name) || !allows_kind(target, workload->kind) ||
            (!any_namespace && !g_str_equal(workload->namespace, target->namespace)))
            continue;
        if (found) {
            error_set(error, BERTH_ERROR_USAGE, "several workloads are named \"%s\": say %s or %s", target->name,
                      target_text(arena, found, target->namespace), target_text(arena, workload, target->namespace));
            return NULL;
        }
        found = workload;
    }
    return found;
}

/* An outcome lists only the workloads at the top: a Deployment, but not its ReplicaSets. */
static const WorkloadOutcome *owned_workload(const Catalog *catalog, const Workload *workload, Arena *arena)
{
    const Object *meta = &workload->meta;
    WorkloadOutcome *outcome = arena_new(arena, WorkloadOutcome, 1);
    *outcome = (WorkloadOutcome){meta->namespace, kind_name(meta->kind), meta->name, .desired = workload->replicas};
    CATALOG_EACH (Pod, pod, catalog_owned_by(catalog, KIND_POD, meta)) {
        if (pod_is_finished(pod))
            continue;
        span_append(arena, outcome->pods, pod);
        outcome->ready += pod->ready;
        outcome->pending += !*pod->node;
    }
    return outcome;
}

const WorkloadOutcome *target_workload(const Target *target, const Catalog *catalog, const Outcome *outcome,
                                       Arena *arena, GError **error)
{
    const WorkloadOutcome *found = find_workload(target, false, outcome, arena, error);
    if (!found && !*error && target->any_namespace)
        found = find_workload(target, true, outcome, arena, error);
    for (Kind kind = KIND_REPLICATION_CONTROLLER; !found && !*error && kind <= KIND_JOB; kind++) {
        const Object *object = find_object(target, catalog, kind, error);
        found = object ? owned_workload(catalog, (const Workload *)object, arena) : NULL;
    }
    if (!found && !*error && find_object(target, catalog, KIND_CRON_JOB, error))
        error_set(error, BERTH_ERROR_USAGE, "\"%s\" is a CronJob, and berth does not run those: ask about a Job",
                  target->name);
    return found;
}

const char *target_text(Arena *arena, const WorkloadOutcome *workload, const char *namespace)
{
    Kind kind = kind_named(workload->kind);
    if (!runs_pods(kind))
        return arena_printf(arena, "%s/%s/%s", workload->namespace, workload->kind, workload->name);
    const Resource *resource = kind_resource(kind);
    const char *type = resource->short_names ? resource->short_names[0] : resource->singular;
    if (g_str_equal(workload->namespace, namespace))
        return arena_printf(arena, "%s/%s", type, workload->name);
    return arena_printf(arena, "%s/%s/%s", workload->namespace, type, workload->name);
}

/* Names that controllers generate begin with the owner's, which may itself be missing from the input. */
static void consider(Spelling *spelling, const char *name)
{
    if (!spelling->best && g_str_has_prefix(name, spelling->typed))
        *spelling = (Spelling){spelling->typed, name, SIZE_MAX};
    spelling_consider(spelling, name);
}

/* The closest name, whatever its namespace or type: those may be what was mistyped. NULL when none is close. */
static const char *likely_meaning(const Target *target, const Catalog *catalog, const Outcome *outcome, Arena *arena)
{
    Spelling of_workload = {.typed = target->name}, of_pod = {.typed = target->name};
    const WorkloadOutcome *best_workload = NULL;
    const Pod *best_pod = NULL;
    SPAN_EACH (workload, outcome->workloads) {
        const char *before = of_workload.best;
        consider(&of_workload, workload->name);
        best_workload = of_workload.best != before ? workload : best_workload;
    }
    CATALOG_EACH (Pod, pod, catalog_all(catalog, KIND_POD)) {
        const char *before = of_pod.best;
        consider(&of_pod, pod->meta.name);
        best_pod = of_pod.best != before ? pod : best_pod;
    }
    if (best_workload && (!best_pod || of_workload.distance <= of_pod.distance))
        return target_text(arena, best_workload, target->namespace);
    if (!best_pod)
        return NULL;
    bool needs_namespace = !g_str_equal(best_pod->meta.namespace, target->namespace);
    return needs_namespace ? object_key(arena, &best_pod->meta) : best_pod->meta.name;
}

bool target_not_found(const Target *target, const Catalog *catalog, const Outcome *outcome, GError **error)
{
    g_auto(Arena) arena = {0};
    const Resource *resource = target->type ? schema_resource_named(target->type) : NULL;
    Kind kind = resource ? kind_named(resource->kind) : KIND_POD;
    if (kind != KIND_POD && !runs_pods(kind))
        return error_set(error, BERTH_ERROR_USAGE, "only pods and workloads can be explained, not %s",
                         resource->plural);
    const char *what = resource ? resource->kind : target->type ? target->type : "pod or workload";
    const char *where = target->any_namespace ? "the input" : arena_printf(&arena, "namespace %s", target->namespace);
    const char *meaning = likely_meaning(target, catalog, outcome, &arena);
    return error_set(error, BERTH_ERROR_USAGE, "there is no %s named \"%s\" in %s%s", what, target->name, where,
                     meaning ? arena_printf(&arena, "; did you mean %s?", meaning) : "");
}
