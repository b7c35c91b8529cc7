/* kubectl rollout restart, pause, resume, undo and status */
#include "control/documents.h"
#include "plan/steps/verb.h"

#define ANNOTATION_RESTARTED_AT "kubectl.kubernetes.io/restartedAt"

static bool parse_rollout(const Parse *parse, Words arguments)
{
    return selection_parse(parse, arguments, TYPE_MEANS_ALL);
}

static bool check_can_roll(const Run *run, const Object *object)
{
    if (object->kind < KIND_DEPLOYMENT || object->kind > KIND_DAEMON_SET)
        return run_fail(run, "%s has no rollouts: only Deployments, StatefulSets and DaemonSets do",
                        lookup_name(run->arena, object));
    return !((const Workload *)object)->paused ||
           run_fail(run, "%s is paused: run rollout resume first", lookup_name(run->arena, object));
}

static bool restart(const Run *run, const Object *object, Value *document)
{
    if (!check_can_roll(run, object))
        return false;
    Value *annotations = document_map(run->arena, document, "spec.template.metadata.annotations");
    /* The virtual clock may not have moved since the last restart. */
    Instant last = value_instant(value_get(annotations, ANNOTATION_RESTARTED_AT));
    value_set_text(run->arena, annotations, ANNOTATION_RESTARTED_AT,
                   instant_format(run->arena, MAX(run->world->now, instant_after(last, 1))));
    return true;
}

static bool run_restart(const Run *run)
{
    return update_selected(run, restart);
}

static bool set_paused(const Run *run, const Object *object, Value *document)
{
    bool pauses = run->step->verb == &pause_verb;
    if (object->kind != KIND_DEPLOYMENT)
        return run_fail(run, "%s cannot be paused: only a Deployment can", lookup_name(run->arena, object));
    if (((const Workload *)object)->paused == pauses)
        return run_fail(run, "%s is %s paused", lookup_name(run->arena, object), pauses ? "already" : "not");
    value_set_bool(run->arena, document_map(run->arena, document, "spec"), "paused", pauses);
    return true;
}

static bool run_pause(const Run *run)
{
    return update_selected(run, set_paused);
}

static int64_t number_of(const Object *version)
{
    return version->kind == KIND_REPLICA_SET ? ((const Workload *)version)->deployed.revision
                                             : ((const Revision *)version)->number;
}

/* The ReplicaSet or ControllerRevision with that number; for 0, the last but one. */
static const Object *find_version(const Catalog *catalog, const Object *workload, int64_t wanted)
{
    Kind kind = workload->kind == KIND_DEPLOYMENT ? KIND_REPLICA_SET : KIND_CONTROLLER_REVISION;
    const Object *last = NULL, *previous = NULL;
    CATALOG_EACH (Object, version, catalog_owned_by(catalog, kind, workload)) {
        if (wanted && number_of(version) == wanted)
            return version;
        if (!last || number_of(version) > number_of(last)) {
            previous = last;
            last = version;
        } else if (!previous || number_of(version) > number_of(previous)) {
            previous = version;
        }
    }
    return wanted ? NULL : previous;
}

static bool undo(const Run *run, const Object *object, Value *document)
{
    if (!check_can_roll(run, object))
        return false;
    int64_t wanted = flags_number(run->step, OPTION_TO_REVISION, 0);
    const Object *version = find_version(run->world->catalog, object, wanted);
    if (!version)
        return run_fail(run, "%s has no %s in the input", lookup_name(run->arena, object),
                        wanted ? arena_printf(run->arena, "revision %" G_GINT64_FORMAT, wanted) : "earlier revision");
    Value *template = value_copy(run->arena, template_of(run->arena, version));
    value_remove(template, "$patch");
    value_remove(value_at(template, "metadata.labels"), LABEL_TEMPLATE_HASH);
    value_set(document_map(run->arena, document, "spec"), "template", template);
    return true;
}

static bool run_undo(const Run *run)
{
    return update_selected(run, undo);
}

/* kubectl waits for the rollout to end, as berth has done after the step that began it. */
static bool await(const Run *run, const Object *object, G_GNUC_UNUSED Value *document)
{
    return check_can_roll(run, object);
}

static bool run_status(const Run *run)
{
    return update_selected(run, await);
}

enum { ROLLOUT_OPTIONS = TAKES(SELECTOR) | TAKES_FILES };

const StepVerb restart_verb = {"rollout restart", "TYPE/NAME", ROLLOUT_OPTIONS, parse_rollout, run_restart};
const StepVerb pause_verb = {"rollout pause", "deployment/NAME", ROLLOUT_OPTIONS, parse_rollout, run_pause};
const StepVerb resume_verb = {"rollout resume", "deployment/NAME", ROLLOUT_OPTIONS, parse_rollout, run_pause};
const StepVerb status_verb = {"rollout status", "TYPE/NAME", ROLLOUT_OPTIONS, parse_rollout, run_status};
const StepVerb undo_verb = {"rollout undo", "TYPE/NAME", ROLLOUT_OPTIONS | TAKES(TO_REVISION), parse_rollout, run_undo};
