#include "agent/cri/state.h"
#include "net/log.h"

enum { WARNINGS_AT_ONCE = 10 };

void cri_warn(Cri *cri, const char *message, const char *id, const GrpcResult *result)
{
    if (!cri_is_down(result) && bucket_take(&cri->warnings, loop_uptime()) == 0)
        log_warning(message, "id", id, "error", result->message);
}

void cri_pod_tell(const CriPod *pod, News news)
{
    if (pod->on_news)
        pod->on_news(pod->context, &news);
}

void cri_pod_advance(CriPod *pod)
{
    CRI_SLOT_EACH (container, pod) {
        cri_image_advance(container);
        cri_container_advance(container);
    }
    cri_sandbox_advance(pod);
}

static void obey(Sandbox *sandbox, const Order *order)
{
    CriPod *pod = sandbox;
    CriSlot *container = &pod->containers[order->container];
    switch (order->kind) {
    case ORDER_RUN_SANDBOX:
        pod->wish = WISH_RUN;
        cri_sandbox_advance(pod);
        break;
    case ORDER_STOP_SANDBOX:
        cri_sandbox_wind_up(pod, order->frees_disk);
        break;
    case ORDER_FIND_IMAGE:
        cri_image_begin(container, IMAGE_FIND);
        break;
    case ORDER_PULL_IMAGE:
        cri_image_begin(container, IMAGE_PULL);
        break;
    case ORDER_START_CONTAINER:
        container->step = RUN_CREATE;
        container->restarts = order->restarts;
        cri_container_advance(container);
        break;
    case ORDER_STOP_CONTAINER:
        cri_container_stop(container, order->grace);
        break;
    case ORDER_PROBE:
        cri_check_probe(container, order->probe);
        break;
    case ORDER_RUN_HOOK:
        cri_check_hook(container, order->hook);
        break;
    case ORDER_RESIZE_CONTAINER:
        cri_container_resize(container);
        break;
    }
}

static void on_setup_changed(void *pod)
{
    cri_pod_tell(pod, (News){NEWS_SUPPLIED});
    cri_pod_advance(pod);
}

static void on_setup_warning(void *pod, const char *reason, const char *message)
{
    cri_pod_tell(pod, (News){NEWS_WARNING, .reason = reason, .message = message});
}

static void judge(CriPod *pod, const Value *document)
{
    g_auto(Arena) arena = {0};
    const char *reason = NULL;
    cri_keep(&pod->refusal, setup_refusal(pod->cri->setup, document, &arena, &reason));
    cri_keep(&pod->refusal_reason, reason);
}

static const char *refusal(const Sandbox *sandbox, const char **reason)
{
    const CriPod *pod = sandbox;
    *reason = pod->refusal_reason;
    return pod->refusal;
}

static Sandbox *attach(Runtime *runtime, const Value *document, const Recipe *recipe, NewsHandler *on_news,
                       void *context)
{
    Cri *cri = (Cri *)runtime;
    const char *uid = value_text_at(document, "metadata.uid");
    CriPod *pod = g_hash_table_lookup(cri->pods, uid);
    if (pod) /* It was not gone after all, so its logs stay. */
        cri_pod_free(pod, false);

    pod = g_malloc0(sizeof *pod + MAX(recipe->containers.n, 1) * sizeof *pod->containers);
    *pod = (CriPod){cri, symbol_new(uid), recipe_ref(recipe), on_news, context};
    pod->setup = pod_setup_new(cri->setup, document, (SetupListener){on_setup_changed, on_setup_warning, pod});
    cri_sandbox_init(pod);
    for (size_t i = 0; i < recipe->containers.n; i++)
        cri_container_init(&pod->containers[i], pod, i);
    judge(pod, document);
    g_hash_table_insert(cri->pods, (void *)pod->uid, pod);
    cri_survey_within(cri->survey, 0);
    return pod;
}

static void update(Sandbox *sandbox, const Value *document, const Recipe *recipe)
{
    CriPod *pod = sandbox;
    recipe_ref(recipe);
    recipe_unref(pod->recipe);
    pod->recipe = recipe;
    pod_setup_update(pod->setup, document);
}

void cri_pod_free(CriPod *pod, bool is_gone)
{
    g_hash_table_remove(pod->cri->pods, pod->uid);
    cri_census_free(pod->census);
    CRI_SLOT_EACH (container, pod)
        cri_container_clear(container);
    cri_sandbox_clear(pod);
    pod_setup_free(pod->setup, is_gone);
    recipe_unref(pod->recipe);
    symbol_unref(pod->uid);
    g_free(pod->refusal);
    g_free(pod->refusal_reason);
    g_free(pod);
}

/* A pod that is gone keeps its volumes until a survey finds nothing of it. */
static void detach(Sandbox *sandbox, bool is_pod_gone)
{
    CriPod *pod = sandbox;
    if (!is_pod_gone) {
        cri_pod_free(pod, false);
        return;
    }
    pod->on_news = NULL;
    cri_survey_within(pod->cri->survey, 0);
}

Cri *cri_new(Loop *loop, GrpcChannel *channel, Setup *setup, const char *node_name, const char *node_ip)
{
    static const RuntimeOps ops = {attach, update, obey, detach, refusal, .is_real = true};
    Cri *cri = g_new(Cri, 1);
    *cri = (Cri){{&ops},
                 loop,
                 channel,
                 setup,
                 symbol_new(node_name),
                 symbol_new(node_ip),
                 .pods = g_hash_table_new(g_str_hash, g_str_equal),
                 .disposals = cri_sweep_disposals_new(),
                 .warnings = bucket_of(0.1, WARNINGS_AT_ONCE)};
    cri->survey = cri_survey_new(cri);
    return cri;
}

void cri_free(Cri *cri)
{
    if (!cri)
        return;
    g_autoptr(GList) gone = g_hash_table_get_values(cri->pods);
    for (const GList *link = gone; link; link = link->next)
        cri_pod_free(link->data, false);
    cri_survey_free(cri->survey);
    g_hash_table_unref(cri->disposals);
    g_hash_table_unref(cri->pods);
    symbol_unref(cri->node_name);
    symbol_unref(cri->node_ip);
    g_free(cri->scheme);
    g_free(cri);
}

Runtime *cri_runtime(Cri *cri)
{
    return &cri->runtime;
}

void cri_begin_sweeping(Cri *cri)
{
    cri->is_sweeping = cri->may_have_stray_files = true;
    cri_survey_within(cri->survey, 0);
}

void cri_set_pod_subnet(Cri *cri, Subnet subnet)
{
    if (!subnets_equal(cri->pod_subnet, subnet))
        cri_survey_within(cri->survey, 0);
    cri->pod_subnet = subnet;
}

static CriContainer describe(const CriSlot *container, const HeldRun *run)
{
    return (CriContainer){run->id, run->log_path, container->pod->id,
                          run == &container->last && container->step == RUN_LIVE};
}

static CriContainers list_runs(const Cri *cri, Arena *arena)
{
    CriContainers runs = {0};
    g_autoptr(GList) pods = g_hash_table_get_values(cri->pods);
    for (const GList *link = pods; link; link = link->next) {
        CRI_SLOT_EACH (container, (CriPod *)link->data) {
            if (container->last.id)
                span_append(arena, runs, describe(container, &container->last));
            if (container->previous.id)
                span_append(arena, runs, describe(container, &container->previous));
        }
    }
    return runs;
}

bool cri_find_container(const Cri *cri, const char *id, CriContainer *found)
{
    g_auto(Arena) arena = {0};
    if (cri->scheme && g_str_has_prefix(id, cri->scheme))
        id += strlen(cri->scheme);
    CriContainers runs = list_runs(cri, &arena);
    SPAN_EACH (run, runs) {
        if (g_str_equal(run->id, id)) {
            *found = *run;
            return true;
        }
    }
    return false;
}

CriContainers cri_running_containers(const Cri *cri, Arena *arena)
{
    CriContainers runs = list_runs(cri, arena), running = {0};
    SPAN_EACH (run, runs) {
        if (run->is_running)
            span_append(arena, running, *run);
    }
    return running;
}
