/* Takes over what the runtime has of a pod: its newest sandbox, and the last two runs of each container. It asks for
 * one status after the other. If any cannot be had it gives up, and the next survey begins it again. */
#include "agent/cri/state.h"

/* How containerd ends the message of a start whose caller has died. */
#define ABANDONED "context canceled"

static const Duration longest_start = 3 * INSTANT_SECOND;

typedef struct {
    CriSlot *container;
    const char *id;
    RunRecord *record;
} Question;

typedef struct Census {
    CriPod *pod;
    GrpcCall *call;
    SPAN(Question) questions;
    size_t n_answered;
    Recount recount;
    Arena arena;
} Census;

void cri_census_free(Census *census)
{
    if (!census)
        return;
    grpc_cancel(census->call);
    arena_clear(&census->arena);
    g_free(census);
}

static void give_up(CriPod *pod)
{
    g_clear_pointer(&pod->census, cri_census_free);
    CRI_SLOT_EACH (container, pod) {
        cri_container_clear(container);
        cri_container_init(container, pod, container - pod->containers);
    }
    cri_sandbox_clear(pod);
    cri_sandbox_init(pod);
}

static void on_container(void *context, const GrpcResult *result);

static void ask_next(Census *census)
{
    CriPod *pod = census->pod;
    if (census->n_answered < census->questions.n) {
        const char *id = census->questions.items[census->n_answered].id;
        census->call = cri_ask_container(pod->cri, id, false, on_container, census);
        return;
    }
    pod->is_recounted = true;
    cri_pod_tell(pod, (News){NEWS_RECOUNT, .recount = &census->recount});
    g_clear_pointer(&pod->census, cri_census_free);
    if (pod->state == BOX_LIVE)
        cri_sandbox_inspect(pod);
    CRI_SLOT_EACH (container, pod)
        cri_container_inspect(container);
    cri_pod_advance(pod);
}

/* The end of the agent must not fail a container that has never run. */
static bool was_abandoned(const Runtime__V1__ContainerStatus *status)
{
    return !status->started_at && strstr(status->message, ABANDONED);
}

static void on_container(void *context, const GrpcResult *result)
{
    Census *census = context;
    const Question *question = &census->questions.items[census->n_answered++];
    const Runtime__V1__ContainerStatusResponse *answer = result->answer;
    census->call = NULL;
    if (!answer || !answer->status) {
        cri_warn(census->pod->cri, "cannot read a container's status; trying again", question->id, result);
        give_up(census->pod);
    } else if (was_abandoned(answer->status)) {
        cri_sweep_container(census->pod->cri, question->id);
        give_up(census->pod);
    } else {
        bool is_of_older_sandbox = question->record->is_of_older_sandbox;
        *question->record = cri_record(question->container, answer->status, &census->arena);
        question->record->is_of_older_sandbox = is_of_older_sandbox;
        cri_container_adopt(question->container, answer->status);
        ask_next(census);
    }
}

static void on_sandbox(void *context, const GrpcResult *result)
{
    Census *census = context;
    CriPod *pod = census->pod;
    const Runtime__V1__PodSandboxStatusResponse *answer = result->answer;
    census->call = NULL;
    if (!answer || !answer->status) {
        cri_warn(pod->cri, "cannot read a sandbox's status; trying again", pod->id, result);
        give_up(pod);
        return;
    }
    cri_sandbox_adopt(pod, answer->status);
    census->recount.is_sandbox_ready = pod->state == BOX_LIVE;
    census->recount.ip = pod->ip;
    ask_next(census);
}

/* Of the container called name, or of the sandbox for NULL. One that was never started is no run. */
static const Sighting *newest(Sightings sightings, const char *name, const Sighting *before)
{
    const Sighting *found = NULL;
    SPAN_EACH (sighting, sightings) {
        if (g_strcmp0(sighting->name, name) == 0 && !sighting->is_unstarted &&
            (!before || sighting->attempt < before->attempt) && (!found || sighting->attempt > found->attempt))
            found = sighting;
    }
    return found;
}

static uint32_t first_free_attempt(Sightings sightings, const char *name)
{
    uint32_t attempt = 0;
    SPAN_EACH (sighting, sightings) {
        if (g_strcmp0(sighting->name, name) == 0)
            attempt = MAX(attempt, sighting->attempt + 1);
    }
    return attempt;
}

static void plan_question(Census *census, CriSlot *container, const Sighting *run, RunRecord *record)
{
    if (!run)
        return;
    record->is_of_older_sandbox = g_strcmp0(run->sandbox_id, census->pod->id) != 0;
    span_append(&census->arena, census->questions,
                (Question){container, arena_strdup(&census->arena, run->id), record});
}

/* A start that the last agent ordered may still be under way. To sweep that container would run its command twice. */
static bool may_be_starting(CriPod *pod, Sightings sightings)
{
    SPAN_EACH (sighting, sightings) {
        if (sighting->is_unstarted) {
            pod->settled_by = pod->settled_by ?: loop_uptime() + longest_start;
            return loop_uptime() < pod->settled_by;
        }
    }
    return false;
}

void cri_census_begin(CriPod *pod, Sightings sightings)
{
    if (pod->census || may_be_starting(pod, sightings))
        return;
    const Sighting *sandbox = newest(sightings, NULL, NULL);
    Census *census = pod->census = g_new(Census, 1);
    *census = (Census){pod, .recount.has_sandbox = sandbox};
    census->recount.containers = arena_new(&census->arena, RunHistory, pod->recipe->containers.n);
    pod->id = sandbox ? g_strdup(sandbox->id) : NULL;
    pod->attempt = sandbox ? sandbox->attempt : 0;
    pod->next_attempt = first_free_attempt(sightings, NULL);
    CRI_SLOT_EACH (container, pod) {
        const char *name = cri_container_recipe(container)->name;
        const Sighting *last = newest(sightings, name, NULL);
        RunHistory *history = &census->recount.containers[container->index];
        container->attempt = first_free_attempt(sightings, name);
        plan_question(census, container, newest(sightings, name, last), &history->previous);
        plan_question(census, container, last, &history->last);
    }
    if (sandbox)
        census->call = cri_ask_sandbox(pod->cri, pod->id, false, on_sandbox, census);
    else
        ask_next(census);
}
