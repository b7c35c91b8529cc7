/* A pod's sandbox: making it, noticing its death, and winding it up. */
#include "agent/cri/state.h"

void cri_sandbox_init(CriPod *pod)
{
    pod->state = BOX_STOPPED;
    pod->watch = (ExitWatch){pod->cri->loop, cri_sandbox_inspect, pod};
}

void cri_sandbox_clear(CriPod *pod)
{
    g_clear_pointer(&pod->call, grpc_cancel);
    g_clear_pointer(&pod->id, g_free);
    g_clear_pointer(&pod->ip, g_free);
    exit_watch_end(&pod->watch);
}

static void fail(CriPod *pod, const char *reason, const char *message)
{
    if (pod->wish != WISH_RUN)
        return;
    pod->wish = WISH_NONE;
    cri_pod_tell(pod, (News){NEWS_SANDBOX, .result = RESULT_FAILURE, .reason = reason, .message = message});
}

static void fail_creation(CriPod *pod, const char *cause)
{
    g_autofree char *message = g_strconcat("Failed to create pod sandbox: ", cause, NULL);
    fail(pod, "FailedCreatePodSandBox", message);
}

bool cri_sandbox_is_stranded(const CriPod *pod)
{
    return pod->ip && !subnet_holds(pod->cri->pod_subnet, address_parse(pod->ip));
}

void cri_sandbox_adopt(CriPod *pod, const Runtime__V1__PodSandboxStatus *status)
{
    const char *ip = status && status->network && !pod->recipe->has_host_network ? status->network->ip : "";
    bool is_ready = status && status->state == RUNTIME__V1__POD_SANDBOX_STATE__SANDBOX_READY;
    if (*ip)
        cri_keep(&pod->ip, ip);
    bool is_in_reach = pod->recipe->has_host_network || (*ip && !cri_sandbox_is_stranded(pod));
    pod->state = is_ready && is_in_reach ? BOX_LIVE : BOX_DEAD;
}

static void on_status(void *context, const GrpcResult *result)
{
    CriPod *pod = context;
    const Runtime__V1__PodSandboxStatusResponse *answer = result->answer;
    bool is_new = pod->state == BOX_UNCONFIRMED;
    pod->call = NULL;
    if (!answer && result->code != GRPC_NOT_FOUND) {
        cri_warn(pod->cri, "cannot read a sandbox's status; trying again", pod->id, result);
        exit_watch_continue(&pod->watch);
        return;
    }
    cri_sandbox_adopt(pod, answer ? answer->status : NULL);
    if (answer && pod->state == BOX_LIVE) {
        exit_watch_learn(&pod->watch, answer->info, answer->n_info);
        exit_watch_continue(&pod->watch);
        if (is_new && pod->wish == WISH_RUN) {
            pod->wish = WISH_NONE;
            cri_pod_tell(pod, (News){NEWS_SANDBOX, .id = pod->ip});
        }
    } else {
        exit_watch_end(&pod->watch);
        if (is_new)
            fail_creation(pod, "it ended as soon as it had started");
        else
            cri_pod_tell(pod, (News){NEWS_SANDBOX_LOST});
    }
    cri_sandbox_advance(pod);
}

void cri_sandbox_inspect(void *context)
{
    CriPod *pod = context;
    if (!pod->call)
        pod->call = cri_ask_sandbox(pod->cri, pod->id, !pod->watch.has_pid, on_status, pod);
}

static void on_run(void *context, const GrpcResult *result)
{
    CriPod *pod = context;
    g_auto(Arena) arena = {0};
    pod->call = NULL;
    if (result->code == GRPC_OK) {
        cri_keep(&pod->id, ((const Runtime__V1__Id *)result->answer)->id);
        pod->state = BOX_UNCONFIRMED;
        cri_sandbox_inspect(pod);
    } else if (!cri_is_down(result) && !cri_is_name_taken(result)) {
        fail_creation(pod, grpc_describe(&arena, result));
        cri_sandbox_advance(pod);
    }
}

Runtime__V1__PodSandboxConfig *cri_sandbox_config(CriPod *pod, Arena *arena, const char **failure)
{
    const char *message = NULL;
    SetupState state = pod_setup_prepare(pod->setup, arena, &message);
    *failure = state == SETUP_FAILED ? message : NULL;
    if (state != SETUP_READY)
        return NULL;
    g_autoptr(GError) error = NULL;
    Runtime__V1__PodSandboxConfig *config = pod_setup_sandbox(pod->setup, pod->attempt, arena, &error);
    if (config)
        cri_add_label(arena, &config->labels, &config->n_labels, CRI_LABEL_NODE, pod->cri->node_name);
    else
        *failure = arena_strdup(arena, error->message);
    return config;
}

static void run(CriPod *pod)
{
    g_auto(Arena) arena = {0};
    const char *failure = NULL;
    if (pod_setup_prepare(pod->setup, &arena, &failure) == SETUP_FAILED) {
        fail(pod, "FailedMount", failure);
        return;
    }
    Runtime__V1__RunPodSandboxRequest request = RUNTIME__V1__RUN_POD_SANDBOX_REQUEST__INIT;
    pod->attempt = pod->next_attempt;
    request.config = cri_sandbox_config(pod, &arena, &failure);
    if (request.config) {
        pod->next_attempt++;
        pod->call =
            cri_call(pod->cri, CRI_RUNTIME("RunPodSandbox"), &request, &runtime__v1__id__descriptor, on_run, pod);
    } else if (failure) {
        fail_creation(pod, failure);
    }
}

static void on_stopped(void *context, const GrpcResult *result)
{
    CriPod *pod = context;
    g_auto(Arena) arena = {0};
    pod->call = NULL;
    if (result->code == GRPC_OK || result->code == GRPC_NOT_FOUND) {
        pod->state = BOX_STOPPED;
        cri_sandbox_advance(pod);
    } else if (!cri_is_down(result)) {
        cri_warn(pod->cri, "cannot stop a sandbox; trying again", pod->id, result);
        fail(pod, "FailedKillPod", arena_printf(&arena, "error killing pod: %s", grpc_describe(&arena, result)));
    }
}

/* A dead one still has its address and its ports. */
static void stop(CriPod *pod)
{
    exit_watch_end(&pod->watch);
    pod->state = BOX_DEAD;
    pod->call = cri_call_on(pod->cri, CRI_RUNTIME("StopPodSandbox"), pod->id, on_stopped, pod);
}

/* What it lets go of is swept. */
static void release(CriPod *pod)
{
    pod->wish = WISH_NONE;
    pod_setup_release(pod->setup);
    if (!pod->frees_disk)
        return;
    CRI_SLOT_EACH (container, pod) {
        cri_logs_remove(container->last.log_path, INT32_MAX);
        cri_container_clear(container);
        cri_container_init(container, pod, container - pod->containers);
    }
    cri_sandbox_clear(pod);
    cri_survey_within(pod->cri->survey, 0);
}

static bool is_empty(CriPod *pod)
{
    CRI_SLOT_EACH (container, pod) {
        if (container->step != RUN_NONE)
            return false;
    }
    return true;
}

/* The volumes of a pod that was taken over are kept up to date only once they have been asked for. */
static void tend_volumes(CriPod *pod)
{
    g_auto(Arena) arena = {0};
    const char *failure = NULL;
    pod_setup_prepare(pod->setup, &arena, &failure);
}

void cri_sandbox_advance(CriPod *pod)
{
    if (pod->wish == WISH_NONE && pod->state == BOX_LIVE && pod->is_recounted)
        tend_volumes(pod);
    if (pod->wish == WISH_NONE || pod->call || pod->state == BOX_UNCONFIRMED || !is_empty(pod))
        return;
    if (pod->state != BOX_STOPPED)
        stop(pod);
    else
        (pod->wish == WISH_RUN ? run : release)(pod);
}

void cri_sandbox_wind_up(CriPod *pod, bool frees_disk)
{
    pod->wish = WISH_STOP;
    pod->frees_disk = frees_disk;
    CRI_SLOT_EACH (container, pod) {
        cri_image_begin(container, IMAGE_IDLE);
        cri_container_stop(container, ORPHAN_GRACE_SECONDS * INSTANT_SECOND);
    }
    cri_sandbox_advance(pod);
}
