/* A container's runs: making and starting one, stopping it, and noticing its exit. What came of a start or a stop is
 * read from the status that follows, so it does no harm if their own answers are lost. */
#include "agent/cri/state.h"

enum { EXIT_SIGKILL = 137 };

/* containerd may learn of a kill for memory a moment after the exit. */
static const Duration oom_delay = INSTANT_SECOND / 10;

void cri_container_init(CriSlot *container, CriPod *pod, size_t index)
{
    *container = (CriSlot){pod, index, .watch = {pod->cri->loop, cri_container_inspect, container}};
}

static void end_run(CriSlot *container)
{
    container->step = RUN_NONE;
    container->kill_at = INSTANT_UNSET;
    container->is_exit_in_doubt = false;
    g_clear_pointer(&container->new_id, g_free);
    g_clear_pointer(&container->start_failure, g_free);
    g_clear_pointer(&container->call, grpc_cancel);
    g_clear_pointer(&container->stop, grpc_cancel);
    g_clear_pointer(&container->resize, grpc_cancel);
    exit_watch_end(&container->watch);
    for (ProbeKind kind = 0; kind < PROBE_KINDS; kind++)
        cri_check_cancel(&container->probes[kind]);
    cri_check_cancel(&container->hook);
}

static void let_go(HeldRun *run)
{
    g_free(run->id);
    g_free(run->log_path);
}

void cri_container_clear(CriSlot *container)
{
    end_run(container);
    cri_image_clear(&container->image);
    let_go(&container->last);
    let_go(&container->previous);
}

/* The run before the last one is let go of, and so swept. */
void cri_container_adopt(CriSlot *container, const Runtime__V1__ContainerStatus *status)
{
    let_go(&container->previous);
    container->previous = container->last;
    container->last = (HeldRun){g_strdup(status->id), g_strdup(status->log_path)};
    container->step = status->state == RUNTIME__V1__CONTAINER_STATE__CONTAINER_EXITED ? RUN_NONE : RUN_LIVE;
}

static void conclude(CriSlot *container, News news)
{
    news.container = container->index;
    cri_pod_tell(container->pod, news);
    end_run(container);
    if (container->pod->wish != WISH_NONE)
        cri_sandbox_advance(container->pod);
}

static void fail_start(CriSlot *container, const char *reason, const char *message)
{
    conclude(container, (News){NEWS_STARTED, .result = RESULT_FAILURE, .reason = reason, .message = message});
}

/* Reading its status. */

static void hear_exit(CriSlot *container, const Runtime__V1__ContainerStatus *status)
{
    g_auto(Arena) arena = {0};
    if (status->exit_code == EXIT_SIGKILL && !g_str_equal(status->reason, "OOMKilled") && !container->kill_at &&
        !container->is_exit_in_doubt) {
        container->is_exit_in_doubt = true;
        exit_watch_ask_after(&container->watch, oom_delay);
        return;
    }
    conclude(container, (News){NEWS_EXITED, .run = cri_record(container, status, &arena)});
}

static void hear_live(CriSlot *container, const Runtime__V1__ContainerStatusResponse *answer)
{
    const Runtime__V1__ContainerStatus *status = answer->status;
    if (status->state == RUNTIME__V1__CONTAINER_STATE__CONTAINER_EXITED) {
        hear_exit(container, status);
        return;
    }
    /* The runtime has lost track of it. It must be dead before another takes its place. */
    if (status->state == RUNTIME__V1__CONTAINER_STATE__CONTAINER_UNKNOWN && !container->kill_at)
        cri_container_stop(container, 0);
    exit_watch_learn(&container->watch, answer->info, answer->n_info);
    exit_watch_continue(&container->watch);
}

/* A start that the runtime's own end has cut short is no run, and cannot be repeated. Another container is made. */
static void start_over(CriSlot *container)
{
    g_clear_pointer(&container->new_id, g_free);
    container->step = RUN_CREATE;
}

static void hear_start(CriSlot *container, const Runtime__V1__ContainerStatusResponse *answer)
{
    const Runtime__V1__ContainerStatus *status = answer->status;
    if (!status->started_at && !container->start_failure) {
        start_over(container);
        return;
    }
    if (status->state == RUNTIME__V1__CONTAINER_STATE__CONTAINER_CREATED) {
        fail_start(container, "RunContainerError", container->start_failure ?: "the runtime has not started it");
        return;
    }
    g_auto(Arena) arena = {0};
    News news = {NEWS_STARTED, container->index, .run = cri_record(container, status, &arena)};
    g_clear_pointer(&container->new_id, g_free);
    cri_container_adopt(container, status);
    cri_logs_remove(container->last.log_path, container->restarts - 1);
    if (container->step == RUN_NONE && !status->started_at) {
        news.result = RESULT_FAILURE;
        news.message = container->start_failure;
        conclude(container, news);
        return;
    }
    container->step = RUN_LIVE;
    cri_pod_tell(container->pod, news);
    cri_container_advance(container);
    hear_live(container, answer);
}

static void on_status(void *context, const GrpcResult *result)
{
    CriSlot *container = context;
    const Runtime__V1__ContainerStatusResponse *answer = result->answer;
    bool is_new = container->step == RUN_CONFIRM;
    container->call = NULL;
    if (answer && answer->status) {
        (is_new ? hear_start : hear_live)(container, answer);
    } else if (result->code != GRPC_NOT_FOUND) {
        cri_warn(container->pod->cri, "cannot read a container's status; trying again",
                 container->new_id ?: container->last.id, result);
        exit_watch_continue(&container->watch);
    } else if (is_new) {
        fail_start(container, "RunContainerError", container->start_failure ?: result->message);
    } else {
        conclude(container, (News){NEWS_EXITED, .run = RUN_LOST});
    }
}

void cri_container_inspect(void *context)
{
    CriSlot *container = context;
    if (container->step >= RUN_CONFIRM && !container->call)
        container->call = cri_ask_container(container->pod->cri, container->new_id ?: container->last.id,
                                            !container->watch.has_pid, on_status, container);
}

/* Starting. */

static void on_started(void *context, const GrpcResult *result)
{
    CriSlot *container = context;
    container->call = NULL;
    container->step = RUN_CONFIRM;
    if (result->code != GRPC_OK && !cri_is_down(result))
        cri_keep(&container->start_failure, result->message);
    cri_container_inspect(container);
}

static void on_created(void *context, const GrpcResult *result)
{
    CriSlot *container = context;
    container->call = NULL;
    if (result->code == GRPC_OK) {
        cri_keep(&container->new_id, ((const Runtime__V1__Id *)result->answer)->id);
        container->step = RUN_START;
        cri_container_advance(container);
    } else if (!cri_is_down(result) && !cri_is_name_taken(result)) {
        fail_start(container, "CreateContainerError", result->message);
    }
}

static Runtime__V1__ContainerConfig *configure(CriSlot *container, Arena *arena, const char **failure)
{
    CriPod *pod = container->pod;
    const CriImage *image = &container->image;
    ContainerStart start = {cri_container_recipe(container)->name, (uint32_t)container->restarts, pod->ip, image->id,
                            image->user};
    g_autoptr(GError) error = NULL;
    Runtime__V1__ContainerConfig *config = pod_setup_container(pod->setup, &start, arena, &error);
    if (!config) {
        *failure = arena_strdup(arena, error->message);
        return NULL;
    }
    config->metadata->attempt = MAX(container->attempt, start.attempt);
    container->attempt = config->metadata->attempt + 1;
    cri_add_label(arena, &config->labels, &config->n_labels, CRI_LABEL_NODE, pod->cri->node_name);
    cri_add_label(arena, &config->labels, &config->n_labels, LABEL_IMAGE, image->name);
    cri_add_label(arena, &config->labels, &config->n_labels, LABEL_RESTARTS, arena_printf(arena, "%u", start.attempt));
    return config;
}

static void create(CriSlot *container)
{
    CriPod *pod = container->pod;
    g_auto(Arena) arena = {0};
    const char *failure = NULL;
    Runtime__V1__CreateContainerRequest request = RUNTIME__V1__CREATE_CONTAINER_REQUEST__INIT;
    request.pod_sandbox_id = pod->id;
    request.sandbox_config = cri_sandbox_config(pod, &arena, &failure);
    request.config = request.sandbox_config ? configure(container, &arena, &failure) : NULL;
    if (request.config)
        container->call = cri_call(pod->cri, CRI_RUNTIME("CreateContainer"), &request, &runtime__v1__id__descriptor,
                                   on_created, container);
    else if (failure)
        fail_start(container, "CreateContainerConfigError", failure);
}

/* Resizing. */

static Runtime__V1__LinuxContainerResources *fit_pod(const CriSlot *container, Arena *arena)
{
    return pod_setup_resources(container->pod->setup, cri_container_recipe(container)->name, arena);
}

/* The pod's own limits can fall only after its containers' have. */
static void on_resized(void *context, const GrpcResult *result)
{
    CriSlot *container = context;
    g_auto(Arena) arena = {0};
    container->resize = NULL;
    fit_pod(container, &arena);
    News news = {NEWS_RESIZED, container->index};
    if (result->code != GRPC_OK) {
        news.result = RESULT_FAILURE;
        news.message = result->message;
    }
    cri_pod_tell(container->pod, news);
}

void cri_container_resize(CriSlot *container)
{
    if (container->step != RUN_LIVE)
        return;
    g_auto(Arena) arena = {0};
    Runtime__V1__UpdateContainerResourcesRequest request = RUNTIME__V1__UPDATE_CONTAINER_RESOURCES_REQUEST__INIT;
    request.container_id = container->last.id;
    request.on_linux = fit_pod(container, &arena);
    container->resize = cri_call(container->pod->cri, CRI_RUNTIME("UpdateContainerResources"), &request,
                                 &runtime__v1__empty__descriptor, on_resized, container);
}

/* Stopping. */

static void on_stopped(void *context, const GrpcResult *result)
{
    CriSlot *container = context;
    container->stop = NULL;
    if (result->code != GRPC_OK && result->code != GRPC_NOT_FOUND)
        cri_warn(container->pod->cri, "cannot stop a container; trying again", container->last.id, result);
    cri_container_inspect(container);
}

static void stop(CriSlot *container)
{
    Duration left = MAX(container->kill_at - loop_now(), 0);
    container->stop = cri_stop_container(container->pod->cri, container->last.id,
                                         (left + INSTANT_SECOND - 1) / INSTANT_SECOND, on_stopped, container);
}

void cri_container_stop(CriSlot *container, Duration grace)
{
    if (container->step == RUN_NONE)
        return;
    container->kill_at = MIN(container->kill_at ?: INSTANT_NEVER, loop_now() + grace);
    cri_check_cancel(&container->hook);
    g_clear_pointer(&container->stop, grpc_cancel);
    cri_container_advance(container);
}

void cri_container_advance(CriSlot *container)
{
    if (container->step == RUN_LIVE && container->kill_at && !container->stop)
        stop(container);
    if (container->call || (container->step != RUN_CREATE && container->step != RUN_START))
        return;
    if (container->kill_at)
        fail_start(container, "CreateContainerError", "the pod is over");
    else if (container->step == RUN_CREATE)
        create(container);
    else
        container->call =
            cri_call_on(container->pod->cri, CRI_RUNTIME("StartContainer"), container->new_id, on_started, container);
}
